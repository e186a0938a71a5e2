"""The GIL, Ctrl-C and timeouts. The kernel says when it has started, so no test depends on a time."""

import os
import signal
import threading

import numpy as np
import pytest

import wavesmith

WAIT = """
@group(0) @binding(0) var<storage, read_write> flags: array<atomic<u32>>;
@compute @workgroup_size(1) fn main() {
    atomicStore(&flags[0], 1u);
    while atomicLoad(&flags[1]) == 0 {}
}"""


def run_beside(act, **options):
    """Runs the kernel, while another thread calls `act(flags)` once it has started."""
    flags = np.zeros(2, np.uint32)

    def wait_and_act():
        while not flags[0]:
            pass
        act(flags)

    kernel, thread = wavesmith.compile(WAIT, **options), threading.Thread(target=wait_and_act, daemon=True)
    thread.start()
    try:
        kernel.run(1, flags=flags)
    finally:
        thread.join()


def interrupt(_):
    os.kill(os.getpid(), signal.SIGINT)


@pytest.fixture(autouse=True)
def usual_handler():
    """A shell starts a job in the background with the signal ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_other_threads_go_on():
    run_beside(lambda flags: flags.fill(1))


@pytest.mark.parametrize("options", [{}, {"timeout": 600}, {"target": "interp"}, {"sanitize": True}])
def test_ctrl_c_stops_a_run_and_the_next_one_works(options):
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run_beside(interrupt, **options)
    run_beside(lambda flags: flags.fill(1), **options)
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def test_a_run_goes_on_after_a_handler_that_raises_nothing():
    def interrupt_for_release(flags):
        arrays.append(flags)
        interrupt(flags)

    arrays = []
    signal.signal(signal.SIGINT, lambda *_: arrays[0].fill(1))
    run_beside(interrupt_for_release)


def test_a_timeout_stops_a_run():
    with pytest.raises(TimeoutError):
        wavesmith.compile(WAIT).run(1, flags=np.zeros(2, np.uint32), timeout=0.01)

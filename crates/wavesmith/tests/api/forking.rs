//! Dispatches in the child of a `fork`.

#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use wavesmith::{Canceller, ErrorKind, Kernel, Options, Target};

use crate::{assert_error, compile};

/// A workgroup ends only once `count[1]` of them have started, which takes as many threads.
const MEET: &str = "
    @group(0) @binding(0) var<storage, read_write> count: array<atomic<u32>>;
    @compute @workgroup_size(1)
    fn main() {
        atomicAdd(&count[0], 1);
        while atomicLoad(&count[0]) < atomicLoad(&count[1]) {}
    }";

const PATIENCE: Duration = Duration::from_secs(60);

fn meet(kernel: &Kernel, wanted: u32, within: Duration) -> Result<(), wavesmith::Error> {
    kernel.dispatch([2, 1, 1]).bind_mut(0, &mut [0, wanted]).threads(2).deadline(Instant::now() + within).run()
}

/// Whether `work` returns in a child, without a panic or a hang.
fn succeeds_in_child(work: impl FnOnce()) -> bool {
    let mut status = -1;
    // SAFETY: the child never returns into the test harness, and the parent waits for it alone.
    unsafe {
        match libc::fork() {
            -1 => {}
            0 => {
                libc::alarm(PATIENCE.as_secs() as u32);
                libc::_exit(catch_unwind(AssertUnwindSafe(work)).is_err().into());
            }
            child => _ = libc::waitpid(child, &mut status, 0),
        }
    }
    status == 0
}

#[test]
fn a_child_gets_helpers_and_a_watchdog() {
    let kernel = compile(MEET, &Options::new());
    let together = if kernel.target() == Target::Interpreter { 1 } else { 2 };
    let check = || {
        meet(&kernel, together, PATIENCE).unwrap();
        assert_error(meet(&kernel, 3, Duration::from_millis(5)), ErrorKind::TimedOut, "deadline");
    };
    check();
    assert!(succeeds_in_child(|| {
        check();
        assert!(succeeds_in_child(check));
    }));
}

#[test]
fn a_child_dispatches_whatever_other_threads_were_doing() {
    let (kernel, finished) = (compile(MEET, &Options::new()), Canceller::new());
    let dispatch = || meet(&kernel, 1, PATIENCE).unwrap();
    let all_succeed = std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !finished.is_cancelled() {
                    dispatch();
                }
            });
        }
        let all_succeed = (0..100).all(|_| succeeds_in_child(dispatch));
        finished.cancel();
        all_succeed
    });
    assert!(all_succeed);
}

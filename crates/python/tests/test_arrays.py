"""Arrays are used in place, or refused with what the kernel declares."""

import array
import sys
import tracemalloc

import numpy as np
import pytest

import wavesmith

PARTICLES = """
struct Particle { place: vec3f, age: u32, basis: mat2x3f, mass: f32 }
struct List { count: u32, points: array<vec3f> }
@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<storage> list: List;
@group(0) @binding(2) var<storage> pushes: array<vec3f>;
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
    particles[i].place += list.points[i] + pushes[i];
    particles[i].age += list.count;
    particles[i].mass = particles[i].basis[1].z;
}"""


def floats(*values):
    return np.array(values, np.float32)


class Versioned:
    """Offers only DLPack, as a tensor of PyTorch does."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Unversioned(Versioned):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, Versioned, Unversioned, lambda a: memoryview(a).cast("B")])
def test_an_array_is_written_in_place_and_let_go(saxpy, wrap):
    x, y = floats(1, 2, 3), floats(0, 10, 20, 30, 0)
    references = sys.getrefcount(x)
    saxpy.run(1, x=wrap(x), y=wrap(y[1:4]), a=2)
    assert y.tolist() == [0, 12, 24, 36, 0]
    assert sys.getrefcount(x) == references


def test_the_standard_library_will_do(saxpy):
    y = array.array("f", [10, 20])
    saxpy.run((1, 1), x=array.array("f", [1, 2]).tobytes(), y=y, a=0.5)
    y.append(0)
    assert y.tolist() == [10.5, 21, 0]


@pytest.mark.parametrize("wrap", [np.asarray, Versioned])
def test_an_input_may_be_strided_or_read_only(saxpy, wrap):
    x, y = np.arange(12, dtype=np.float32).reshape(3, 4).T[::-2], np.zeros(6, np.float32)
    x.flags.writeable = False
    saxpy.run(1, x=wrap(x), y=y, a=1)
    assert y.tolist() == [3, 7, 11, 1, 5, 9]


def test_overlapping_and_empty_arrays(saxpy):
    both = floats(1, 2)
    saxpy.run(1, x=both, y=both, a=2)
    saxpy.run(1, x=floats(), y=both, a=2)
    saxpy.run(0, x=both, y=both, a=2)
    assert both.tolist() == [3, 6]


@pytest.mark.parametrize("wrap", [np.asarray, Versioned])
@pytest.mark.parametrize(
    ("y", "words"),
    [
        (np.zeros(4), "has float64"),
        (np.zeros(4, np.int32), "has int32"),
        (np.zeros(4, bool), "has bool"),
        (np.zeros(8, np.float32)[::2], "is not contiguous"),
        (np.zeros((2, 2), np.float32).T, "is not contiguous"),
        (np.frombuffer(bytes(16), np.float32), "is not writable"),
    ],
)
def test_an_output_that_does_not_fit_is_refused(saxpy, wrap, y, words):
    with pytest.raises(wavesmith.ArgumentError, match=f"`y` {words}.* declares 0:1 `y` as array<f32>, and writes it"):
        saxpy.run(1, x=floats(1, 1, 1, 1), y=wrap(y), a=1)
    assert not y.any()


@pytest.mark.parametrize(
    ("x", "words"),
    [
        ([1.0], "is a `list`"),
        (None, "is a `NoneType`"),
        (np.zeros(1, ">f4"), "big-endian"),
        (np.zeros(4, np.uint8), "has uint8"),
        (np.array([None]), "the format `O`"),
        (np.broadcast_to(np.float32(0), 2**29), "under 2 GiB"),
    ],
)
def test_an_input_that_does_not_fit_is_refused(saxpy, x, words):
    with pytest.raises(TypeError, match=words):
        saxpy.run(1, x=x, y=floats(0), a=1)


@pytest.fixture
def particles():
    kernel = wavesmith.compile(PARTICLES)
    interface = kernel.interface
    arrays = {
        "particles": np.zeros(2, interface.dtypes["Particle"]),
        "list": np.zeros((), interface["list"].type.to_dtype(length=2)),
        "pushes": np.ones(2, interface["pushes"].dtype),
    }
    return kernel, arrays


def test_each_struct_has_a_dtype(particles):
    kernel, arrays = particles
    records, head = arrays["particles"], arrays["list"]
    assert records.itemsize == 64
    assert kernel.interface["particles"].dtype == records.dtype
    records["basis"][:, 1, 2], head["count"], head["points"][1] = (5, 6), 7, (1, 2, 3, 0)
    kernel.run(1, **arrays)
    assert records["place"].tolist() == [[1, 1, 1], [2, 3, 4]]
    assert (records["age"].tolist(), records["mass"].tolist()) == ([7, 7], [5, 6])


@pytest.mark.parametrize(
    ("name", "given", "words"),
    [
        ("pushes", np.zeros((2, 3), np.float32), "rows of 3.* pads each row to 4"),
        ("list", np.zeros((), "u4,3u4,(2,4)f8"), "no f32 at offset 16"),
        ("list", np.zeros((), "u4,3u4,4f4,2f4,2i4"), "no f32 at offset 40"),
        ("particles", np.zeros(32, np.float32), "records of the binding's `dtype`"),
        ("particles", np.zeros(2, "3f4,u4,8f4,f4"), "has 52 bytes, and an element takes 64"),
        ("particles", np.zeros(2, "3f4,f4,8f4,4f4"), "no u32 at offset 12"),
        ("particles", np.zeros(2, [("mass", "3f4"), ("age", "u4"), ("rest", "12f4")]), "`mass` is at offset 0"),
    ],
)
def test_records_must_have_the_kernels_layout(particles, name, given, words):
    kernel, arrays = particles
    kernel.run(1, **arrays | {"particles": np.zeros(2, "3f4,u4,8f4,4f4")})
    with pytest.raises(ValueError, match=words):
        kernel.run(1, **arrays | {name: given})


def test_checking_a_long_record_takes_little_more_memory_than_it_has(particles):
    kernel, arrays = particles
    head = np.zeros((), kernel.interface["list"].type.to_dtype(length=100_000))
    tracemalloc.start()
    kernel.run(1, **arrays | {"list": head})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * head.nbytes

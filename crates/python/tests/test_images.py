"""Images, samplers and arrays of descriptors."""

import numpy as np
import pytest

import wavesmith

EDGE = """
@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var mixing: sampler;
@group(0) @binding(2) var edge: texture_storage_2d<r32float, write>;
@compute @workgroup_size(1) fn main() {
    textureStore(edge, vec2(1, 0), textureSampleLevel(picture, mixing, vec2(1.0, 0.25), 0));
}"""
PICTURE = np.array([[0, 255], [9, 9]], np.uint8)


@pytest.fixture(scope="module")
def edge():
    return wavesmith.compile(EDGE)


@pytest.mark.parametrize(
    ("picture", "words", "seen"),
    [
        (PICTURE, "linear,clamp", 1),
        (PICTURE, "linear,repeat", 0.5),
        (PICTURE.astype(np.float32)[:, ::-1], "nearest,repeat", 255),
        (np.dstack([PICTURE] * 4), "linear,repeat", 0.5),
        (wavesmith.Image(PICTURE, format="r8snorm"), "nearest", -1 / 127),
    ],
)
def test_an_arrays_type_and_shape_give_its_format(edge, picture, words, seen):
    out = np.zeros((1, 2), np.float32)
    edge.run(1, picture=picture, mixing=words, edge=out)
    assert out.tolist() == [[0, pytest.approx(seen)]]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"picture": np.zeros((2, 2))}, "can't be f64; the kernel declares 0:0 `picture` as a sampled image, 2D"),
        ({"picture": np.zeros(2, np.uint8)}, "needs the shape HEIGHTxWIDTH"),
        ({"picture": "cat.png"}, "takes an array or an `Image`"),
        ({"edge": np.zeros((1, 2), np.uint8)}, "the array is r8unorm .* r32float"),
        ({"edge": np.zeros((2, 2), np.float32).T}, "not contiguous"),
        ({"mixing": "cubic"}, "not a word for a sampler"),
        ({"mixing": 1}, "a sampler is words"),
    ],
)
def test_an_image_that_does_not_fit_is_refused(edge, change, words):
    with pytest.raises(wavesmith.ArgumentError, match=words):
        edge.run(1, **{"picture": PICTURE, "mixing": "linear", "edge": np.zeros((1, 2), np.float32)} | change)


def test_a_report_is_of_the_code_for_the_images_that_are_bound():
    kernel, out = wavesmith.compile(EDGE, target="interp"), np.zeros((1, 2), np.float32)
    assert kernel.interface["edge"].image.format == "r32float"
    measured = kernel.explain(1, picture=PICTURE, mixing="nearest", edge=out).text
    assert "line 6" in measured
    assert measured.splitlines()[0] != kernel.explain().text.splitlines()[0]
    assert not out.any()


def test_an_array_of_descriptors_takes_a_list():
    kernel = wavesmith.compile("""#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 2) in;
        layout(binding = 0) uniform sampler2D planes[2];
        layout(binding = 1) buffer Row { float value; } rows[];
        void main() {
            uint i = gl_LocalInvocationIndex;
            rows[nonuniformEXT(i)].value = texture(planes[nonuniformEXT(i)], vec2(0.5)).r;
        }""")
    planes = [wavesmith.Image(np.full((1, 1), value, np.float32), sampler="nearest") for value in (3, 4)]
    rows = np.zeros((2, 1), np.float32)
    kernel.run(1, planes=planes, rows=list(rows))
    assert rows.tolist() == [[3], [4]]
    with pytest.raises(wavesmith.ArgumentError, match="has a sampler too"):
        kernel.run(1, planes=[plane.array for plane in planes], rows=list(rows))

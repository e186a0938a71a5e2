"""Sources, options, and the description of a kernel."""

import pickle
import subprocess

import numpy as np
import pytest

import wavesmith

GLSL = "#version 450\nlayout(binding = 0) buffer B { uint o[]; };\nvoid main() { o[0] = VALUE; }"
HLSL = "RWStructuredBuffer<uint> o; [numthreads(1, 1, 1)] void Store() { o[0] = VALUE; }"
WGSL = """
@id(4) override value: u32 = 1;
@group(0) @binding(0) var<storage, read_write> o: u32;
@compute @workgroup_size(1) fn first() { o = value; }
@compute @workgroup_size(2, 3) fn second(@builtin(subgroup_size) lanes: u32) { o = lanes; }"""


def stored(source, **options):
    out = np.zeros(1, np.uint32)
    wavesmith.compile(source, **options).run(1, o=out)
    return out[0]


@pytest.mark.parametrize(("name", "text"), [("k.comp", GLSL), ("k.hlsl", HLSL)])
def test_glsl_and_hlsl_come_as_text_or_in_a_file(tmp_path, name, text):
    (tmp_path / name).write_text("\ufeff" + text, newline="\r\n")
    assert [stored(source, defines={"VALUE": 5}) for source in (text, tmp_path / name, str(tmp_path / name))] == [5] * 3


def test_spirv_comes_as_bytes():
    command = ["glslc", "-fshader-stage=compute", "-DVALUE=6", "-o", "-", "-"]
    assert stored(subprocess.run(command, input=GLSL.encode(), capture_output=True, check=True).stdout) == 6


@pytest.mark.parametrize("target", ["native", "interp", "gfx1100"])
def test_constants_go_by_name_or_id_on_any_target(target):
    values = [stored(WGSL, entry="first", target=target, constants=given) for given in (None, {"value": 2}, {4: 3})]
    assert values == [1, 2, 3]


def test_a_kernel_describes_itself(saxpy):
    kernel = wavesmith.compile(WGSL, entry="second", target="interp", subgroup_size=16)
    assert (kernel.target, kernel.subgroup_size, kernel.interface.workgroup_size) == ("interp", 16, (2, 3, 1))
    assert kernel.interface.spec_constants == (wavesmith.SpecConstant(4, "value", "u32", 1),)
    bindings = [(binding.name, binding.written, binding.dtype) for binding in saxpy.interface.bindings]
    assert bindings == [("x", False, np.float32), ("y", True, np.float32)]
    assert saxpy.interface.push_constants == (wavesmith.PushConstant("a", "f32", (0,)),)


def test_an_error_has_its_place():
    with pytest.raises(wavesmith.CompileError, match=r"(?s)<source>:2:.*2 \| fn main\(\) \{ nothing") as caught:
        wavesmith.compile("@compute @workgroup_size(1)\nfn main() { nothing(); }")
    assert pickle.loads(pickle.dumps(caught.value)).location.line == 2
    with pytest.raises(FileNotFoundError):
        wavesmith.compile("missing.wgsl")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"float_mode": "quick"}, "one of strict, default, fast"),
        ({"target": "z80"}, "z80"),
        ({"constants": {"value": -1}}, "not a value of type u32"),
        ({"defines": {"A": 1}}, "only to GLSL"),
        ({"timeout": -1}, "positive number of seconds"),
    ],
)
def test_a_wrong_option_is_named(options, words):
    with pytest.raises(wavesmith.ArgumentError, match=words):
        wavesmith.compile(WGSL, entry="first", **options)


def test_printf_goes_to_sys_stderr(capsys):
    source = """#version 450
        #extension GL_EXT_debug_printf : require
        void main() { debugPrintfEXT("%u", gl_WorkGroupID.x); }"""
    wavesmith.compile(source).run(3)
    assert capsys.readouterr().err == "0\n1\n2\n"

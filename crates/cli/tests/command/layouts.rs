//! What buffers declare: `--set`, `info` and the header's structs.

use serde_json::json;

use crate::Folder;

const LIGHTS: &str = "
    struct Light { colour: vec3f, range: f32, kind: u32 }
    struct Scene { size: vec2u, gain: f32, spare: f32, basis: mat2x3f, lights: array<Light, 2> }
    struct Camera { gain: i32 }
    struct List { count: u32, points: array<vec3f> }
    @group(0) @binding(0) var<uniform> scene: Scene;
    @group(0) @binding(1) var<uniform> camera: Camera;
    @group(0) @binding(2) var<uniform> bias: f32;
    @group(0) @binding(3) var<storage, read_write> out: array<f32>;
    @group(0) @binding(4) var<storage> list: List;
    @compute @workgroup_size(1) fn main() {
        out[0] = f32(scene.size.y) + scene.gain;
        out[1] = scene.basis[1].x + scene.lights[1].range;
        out[2] = f32(camera.gain) + bias + f32(list.count);
    }";
const RUN: &str = "wavesmith run lights.wgsl --bind out=zeros:f32:3 --bind list=zeros:u32:8 --print out";
const MOST: &str = "--set size=1,2 --set scene.gain=0.5 --set basis=1,2,3,4,5,6 --set camera.gain=-3 --set bias=10";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("lights.wgsl", LIGHTS);
    folder
}

#[test]
fn fields_are_set_by_name() {
    let folder = folder();
    assert_eq!(folder.ok(&format!("{RUN} {MOST} --set lights[1].range=20")), "2.5 24.0 7.0\n");
    assert_eq!(folder.ok(&format!("{RUN} {MOST} --set scene.lights[1]=0,0,0,30,1")), "2.5 34.0 7.0\n");
    let on_top = "--bind scene=zeros:f32:28 --set scene.gain=1 --set camera=1 --set 0:2=2";
    assert_eq!(folder.ok(&format!("{RUN} {on_top}")), "1.0 0.0 3.0\n");
}

#[test]
fn a_field_that_is_wrong_or_missing_is_named() {
    let folder = folder();
    for (flags, words) in [
        ("", "reads fields of 0:0 `scene` that are not set: `lights`"),
        ("--set lights[0].range=1", "not set: `lights`"),
        ("--set gain=1", "use one of `scene.gain`, `camera.gain`"),
        ("--set size=1", "`size` is vec2<u32>, and takes 2 values, not 1"),
        ("--set size=1,-1", "`size`: -1 is not a value of type u32"),
        ("--set lights[2].range=1", "no uniform buffer has a field `lights[2].range`; the kernel has `size`, "),
        ("--bind scene=zeros:u32:2", "`scene.gain` lies past its buffer's 8 bytes"),
        ("--set lights[1].range=1 --push bias=1", "set it with --set"),
    ] {
        folder.fails(&format!("{RUN} {MOST} {flags}"), 1, words);
    }
    folder.fails("wavesmith run saxpy.wgsl --set a=1", 1, "set it with --push");
}

#[test]
fn info_has_each_field_with_its_type_and_offset() {
    let folder = folder();
    let listing = Vec::from_iter(folder.ok("wavesmith info lights.wgsl").split_whitespace()).join(" ");
    for words in [
        "0:2 bias uniform read-only f32",
        "fields of 0:0 `scene`, 100 bytes size vec2<u32> offset 0",
        "basis mat2x3<f32> offset 16 column stride 16",
        "lights array<Light, 2> offset 48 stride 32 lights[].colour vec3<f32> offset 48",
        "points array<vec3<f32>> offset 16 stride 16",
    ] {
        assert!(listing.contains(words), "{words}\n{listing}");
    }
    let report = folder.json("wavesmith info lights.wgsl --json");
    let bindings = &report["entry_points"][0]["bindings"];
    let gain =
        json!({"name": "gain", "offset": 8, "type": {"kind": "scalar", "name": "f32", "scalar": "f32", "size": 4}});
    assert_eq!(bindings[0]["type"]["fields"][1], gain);
    assert_eq!((&bindings[3]["type"]["length"], &bindings[3]["type"]["stride"]), (&json!(null), &json!(4)));
    assert_eq!(folder.json("wavesmith info scene.wgsl --json")["entry_points"][0]["spec_constants"][0]["default"], 0.5);
}

#[test]
#[ignore = "needs cc and c++"]
fn the_headers_structs_have_the_kernels_offsets() {
    let folder = folder();
    folder.ok("wavesmith build lights.wgsl --target x86-64-v3 --emit header -o lights.h");
    let facts = [
        "sizeof(lights_Light) == 32",
        "offsetof(lights_Light, kind) == 16",
        "offsetof(lights_Scene, basis[1][0]) == 32",
        "offsetof(lights_Scene, lights[1].range) == 92",
        "offsetof(lights_List, points[2][1]) == 52",
    ];
    let checks =
        facts.iter().enumerate().map(|(number, fact)| format!("typedef char fact_{number}[{fact} ? 1 : -1];\n"));
    folder.write("facts.c", format!("#include <stddef.h>\n#include \"lights.h\"\n{}", String::from_iter(checks)));
    folder.ok("cc -std=c99 -Wall -Wextra -pedantic -fsyntax-only facts.c");
    folder.ok("c++ -x c++ -Wall -Wextra -pedantic -fsyntax-only facts.c");
}

#[test]
#[ignore = "needs glslc"]
fn a_block_may_have_a_row_major_matrix_and_a_specialised_length() {
    let folder = Folder::new();
    let kernel = "#version 450
        layout(constant_id = 0) const int N = 1;
        layout(binding = 0, row_major) uniform Block { mat2x3 m; float table[N]; };
        layout(binding = 1) buffer Out { float o[]; };
        void main() { o[0] = m[1][0]; o[1] = m[0][2]; o[2] = table[N - 1]; }";
    folder.write("block.comp", kernel);
    let run =
        "wavesmith run block.comp --spec N=3 --set m=1,2,3,4,5,6 --set table=7,8,9 --bind o=zeros:f32:3 --print o";
    assert_eq!(folder.ok(run), "4.0 3.0 9.0\n");
}

//! What the sanitizer finds in kernels with images and tables.

use wavesmith::{Format, ImageLayout, Options, Sampler};

use crate::compile;

/// The messages for 4x4 invocations over images of that size. `rows` has its elements 0 and 2, of four words each.
fn findings(body: &str) -> Vec<String> {
    let source = format!(
        "enable wgpu_binding_array;
         struct Row {{ words: array<u32> }}
         @group(0) @binding(0) var picture: texture_2d<f32>;
         @group(0) @binding(1) var mixing: sampler;
         @group(0) @binding(2) var canvas: texture_storage_2d<r32float, read_write>;
         @group(0) @binding(3) var<storage, read_write> rows: binding_array<Row>;
         @compute @workgroup_size(4, 4) fn main(@builtin(local_invocation_id) id: vec3u) {{ {body} }}"
    );
    let kernel = compile(&source, &Options::new().sanitize(true));
    let (layout, mut canvas, mut first, mut third) =
        (ImageLayout::new(Format::R32Float, [4, 4, 1]), [0f32; 16], [0u32; 4], [0u32; 4]);
    let findings = (kernel.dispatch([1, 1, 1]))
        .bind_image("picture", ImageLayout::new(Format::Rgba8UnormSrgb, [4, 4, 1]), &[7u32; 16])
        .bind_sampler("mixing", Sampler::LINEAR)
        .bind_image_mut("canvas", layout, &mut canvas)
        .bind_mut("rows[0]", &mut first)
        .bind_mut("rows[2]", &mut third)
        .sanitize();
    Vec::from_iter(findings.unwrap().into_iter().map(|finding| finding.message))
}

#[track_caller]
fn assert_finds(body: &str, start: &str) {
    let found = findings(body);
    assert!(found.len() == 1 && found[0].starts_with(start), "{found:?}");
}

#[test]
fn right_kernels_have_no_findings() {
    for body in [
        "textureStore(canvas, id.xy, textureSampleLevel(picture, mixing, vec2f(id.xy) - 1, f32(id.x)));",
        "textureStore(canvas, id.xy, vec4f(1)); textureBarrier(); let other = textureLoad(canvas, id.yx);
         textureBarrier(); textureStore(canvas, id.xy, other + 1);",
        "if id.y < 2 { rows[2 * id.y].words[id.x] += 1; }",
    ] {
        assert_eq!(findings(body), [""; 0], "{body}");
    }
}

#[test]
fn a_texel_outside_an_image_is_found() {
    let copy = |from: &str| format!("textureStore(canvas, id.xy, textureLoad(picture, {from}));");
    assert_finds(&copy("vec2i(id.xy) - vec2(1, 0), 0"), "index -1 is out of bounds for `picture`, whose width is 4");
    assert_finds(&copy("vec2(0), id.x"), "index 1 is out of bounds for `picture`, whose number of levels is 1");
    assert_finds(
        "textureStore(canvas, id.xy + vec2(0, 1), vec4f());",
        "index 4 is out of bounds for `canvas`, whose height is 4",
    );
}

#[test]
fn a_race_on_a_texel_is_found() {
    assert_finds("textureStore(canvas, id.xy, textureLoad(canvas, id.yx) + 1);", "data race on `canvas`");
}

#[test]
fn faults_in_a_table_are_found() {
    assert_finds("if id.y == 0 { rows[3].words[id.x] = 1; }", "index 3 is out of bounds for `rows`, whose length is 3");
    assert_finds(
        "if id.y == 0 { rows[2].words[id.x + 1] = 1; }",
        "index 4 is out of bounds for `rows[].words`, whose length is 4",
    );
    assert_finds(
        "if id.y == 0 { rows[1].words[id.x] = 1; }",
        "index 0 is out of bounds for `rows[].words`, whose length is 0",
    );
    assert_finds("rows[2].words[id.x] = id.y + 1;", "data race on `rows[].words`");
}

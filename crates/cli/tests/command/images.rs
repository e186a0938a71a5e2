//! Pictures, samplers and arrays of descriptors.

use crate::Folder;

/// Prints the image's width, and its colour at (x, 0.5).
const PROBE: &str = "
    override x = 0.5;
    @group(0) @binding(0) var image: texture_2d<f32>;
    @group(0) @binding(1) var state: sampler;
    @group(0) @binding(2) var<storage, read_write> found: array<f32, 5>;
    @compute @workgroup_size(1) fn main() {
        let colour = textureSampleLevel(image, state, vec2(x, 0.5), 0);
        found = array(f32(textureDimensions(image).x), colour.r, colour.g, colour.b, colour.a);
    }";
const RUN: &str = "wavesmith run probe.wgsl --bind found=zeros:f32:5 --print found";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("probe.wgsl", PROBE);
    folder
}

fn write_png(folder: &Folder, name: &str, (colour, depth): (png::ColorType, png::BitDepth), row: &[u8]) {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if colour == png::ColorType::Indexed {
        encoder.set_palette(&[9, 9, 9, 255, 51, 0]);
        encoder.set_trns(&[255, 102]);
    }
    encoder.write_header().unwrap().write_image_data(row).unwrap();
    folder.write(name, file);
}

#[test]
fn every_kind_of_png_is_rgba() {
    use png::{BitDepth::*, ColorType::*};
    let folder = folder();
    for (kind, row, second) in [
        ((Rgb, Eight), &[0, 0, 0, 255, 51, 0][..], "1.0 0.2 0.0 1.0"),
        ((Grayscale, One), &[0b0100_0000], "1.0 1.0 1.0 1.0"),
        ((GrayscaleAlpha, Eight), &[0, 0, 51, 102], "0.2 0.2 0.2 0.4"),
        ((Indexed, Two), &[0b0001_0000], "1.0 0.2 0.0 0.4"),
        ((Grayscale, Sixteen), &[0, 0, 0x40, 0x00], "0.2500038 0.2500038 0.2500038 1.0"),
    ] {
        write_png(&folder, "in.png", kind, row);
        let found = folder.ok(&format!("{RUN} --bind image=in.png --bind state=sampler:nearest"));
        assert_eq!(found, format!("2.0 {second}\n"), "{kind:?}");
    }
    let whole = folder.read("in.png");
    folder.write("cut.png", &whole[..whole.len() - 20]);
    folder.fails(&format!("{RUN} --bind image=cut.png --bind state=sampler:nearest"), 1, "can't read cut.png");
}

#[test]
fn a_sampler_and_a_format_are_chosen_by_words() {
    let folder = folder();
    write_png(&folder, "in.png", (png::ColorType::Grayscale, png::BitDepth::Eight), &[0, 102]);
    let red =
        |flags: &str| folder.ok(&format!("{RUN} --bind image=in.png {flags}")).split(' ').nth(1).unwrap().to_owned();
    assert_eq!(red("--bind state=sampler:linear,clamp"), "0.2");
    assert_eq!(red("--bind state=sampler:linear,clamp --spec x=1"), "0.4");
    assert_eq!(red("--bind state=sampler:linear,repeat --spec x=1"), "0.2");
    assert_eq!(red("--bind state=sampler:nearest,mirror --spec x=1.75"), "0.0");
    assert_eq!(red("--sampler state=border,white --spec x=1"), "0.7");
    assert_eq!(red("--bind state=sampler:nearest --format image=rgba8unorm-srgb"), "0.13286832");
}

#[test]
fn mistakes_name_the_binding() {
    let folder = folder();
    let fails = |flags: &str, status, words| folder.fails(&format!("{RUN} {flags}"), status, words);
    fails("--bind image=zeros:u8:2x2", 1, "nothing is bound to 0:1 `state`");
    fails("--bind state=sampler:cubic", 2, "`cubic` is not a word for a sampler");
    fails("--bind state=zeros:u8:2x2", 1, "--bind state: it is a sampler");
    fails("--bind image=sampler:linear", 1, "0:0 `image` is a sampled image, so it takes no sampler");
    fails("--bind image=zeros:u8:4", 1, "--bind image: this image needs the shape HEIGHTxWIDTH[xCHANNELS]");
    fails("--bind image=zeros:u8:2x2x5", 1, "1 to 4 channels, not 5");
    fails("--bind image=zeros:i32:2x2", 1, "can't be i32");
    fails("--bind image=zeros:u8:2x2x4 --format image=rg8unorm", 1, "a texel of rg8unorm has 2 bytes");
    fails("--format imag=rg8unorm", 1, "warning: the kernel has no binding imag");
}

#[test]
fn info_lists_images_and_samplers() {
    let folder = Folder::new();
    let listed =
        Vec::from_iter(folder.ok("wavesmith info sharpen.wgsl").split_whitespace().map(str::to_owned)).join(" ");
    let rows = "input sampled image read-only 2D float 0:1 bilinear sampler read-only 0:2 output storage image writable 2D rgba8unorm";
    assert!(listed.contains(rows), "{listed}");
    let output = &folder.json("wavesmith info sharpen.wgsl --json")["entry_points"][0]["bindings"][2];
    assert_eq!((&output["image"]["format"], &output["image"]["dimension"]), (&"rgba8unorm".into(), &"2D".into()));
}

#[test]
fn the_example_sharpens_an_edge() {
    let folder = Folder::new();
    write_png(&folder, "edge.png", (png::ColorType::Grayscale, png::BitDepth::Eight), &[100, 140]);
    let run = "wavesmith run sharpen.wgsl --bind input=edge.png --bind bilinear=sampler:linear,clamp";
    for target in ["native", "gfx1100", "native --sanitize"] {
        let printed = folder
            .ok(&format!("{run} --bind output=zeros:u8:1x2x4 --print output --save output=out.png --target {target}"));
        assert_eq!(printed, "80 80 80 255\n160 160 160 255\n");
    }
    assert!(
        folder
            .ok("wavesmith explain sharpen.wgsl --format input=rgba16float --sampler bilinear=repeat")
            .contains("`input`")
    );
    // A measured report is of the formats that are bound.
    let explain = |flags: &str| {
        folder.ok(&format!("{} --bind output=zeros:f32:1x2x4 {flags}", run.replace(" run ", " explain ")))
    };
    assert_eq!(explain("").lines().next(), explain("--format output=rgba32float").lines().next());
}

const SHARDS: &str = "
    enable wgpu_binding_array;
    struct Shard { values: array<i32> }
    @group(0) @binding(0) var<storage> shards: binding_array<Shard>;
    @group(0) @binding(1) var<storage, read_write> merged: array<i32>;
    @compute @workgroup_size(6) fn main(@builtin(local_invocation_index) i: u32) { merged[i] = shards[i % 3].values[i / 3]; }";

#[test]
fn an_array_with_no_length_takes_any_elements() {
    let folder = Folder::new();
    folder.write("shards.wgsl", SHARDS);
    let run =
        "wavesmith run shards.wgsl --bind 0[0]=i32:1,2 --bind shards[2]=i32:100,200 --bind 1=zeros:i32:6 --print 1";
    assert_eq!(folder.ok(run), "1 0 100 2 0 200\n");
    assert_eq!(
        folder.ok(&format!("{run} --bind 0[1]=same:0[2] --print 0[1]")),
        "1:\n1 100 100 2 200 200\n0[1]:\n100 200\n"
    );
    folder.fails(&format!("{run} --bind 0[2]=i32:1"), 1, "bound twice");
}

#[test]
#[ignore = "needs cc"]
fn c_passes_images_and_tables() {
    let folder = folder();
    folder.write("shards.wgsl", SHARDS);
    for flags in ["probe.wgsl --format image=r32float --symbol probe", "shards.wgsl --symbol shards"] {
        let name = flags.rsplit(' ').next().unwrap();
        folder.ok(&format!("wavesmith build {flags} -o {name}.o"));
        folder.ok(&format!("wavesmith build {flags} --emit header -o {name}.h"));
    }
    let program = r#"
        #include <stdio.h>
        #include "probe.h"
        #include "shards.h"
        static _Alignas(64) char scratch[PROBE_SCRATCH_BYTES + SHARDS_SCRATCH_BYTES];
        int main(void) {
            float texels[] = {1, 2, 4, 8}, found[5];
            probe_arguments a = {{1, 1, 1}, .image = {texels, 16}, .found = {found, 20},
                .push.image = {.extent = {2, 2, 1}, .row_pitch = 2, .samples = 1, .levels = 1}};
            probe_dispatch(&a, scratch);
            int32_t values[] = {7, 8}, merged[6];
            shards_element table[] = {{0}, {.data = values, .bytes = 8}};
            shards_arguments b = {{1, 1, 1}, .shards = {table, sizeof table}, .merged = {merged, 24}};
            shards_dispatch(&b, scratch);
            printf("%g %g %d %d %d\n", found[0], found[1], merged[1], merged[2], merged[4]);
        }"#;
    folder.write("main.c", program);
    folder.ok("cc -Wall main.c probe.o shards.o -o main");
    assert_eq!(folder.ok("./main"), "2 3.75 7 0 8\n");
}

#[test]
fn a_build_refuses_a_format_of_the_wrong_kind() {
    folder().fails("wavesmith build probe.wgsl --format image=r32uint", 1, "is r32uint, but the kernel takes");
}

#[test]
fn a_build_says_which_number_each_format_and_sampler_of_a_table_has() {
    let folder = folder();
    let source = "@group(0) @binding(0) var images: binding_array<texture_2d<f32>, 8>;
        @group(0) @binding(1) var states: binding_array<sampler, 8>;
        @group(0) @binding(2) var<storage, read_write> found: array<vec4f>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) me: u32) {
            found[me] = textureSampleLevel(images[me], states[me], vec2(2.0), 0);
        }";
    folder.write("tables.wgsl", source);
    let build = "wavesmith build tables.wgsl --format images=r32float --sampler states=border,white --sampler states=border,black";
    let tables = &folder.json(&format!("{build} --target gfx1201 --json"))["tables"];
    assert_eq!(tables[0]["formats"], serde_json::json!(["r32float"]));
    assert_eq!(tables[1]["samplers"], serde_json::json!(["linear,border,black", "linear,border,white"]));
    let header = folder.ok(&format!("{build} --target x86-64-v3 --emit header"));
    assert!(header.contains("sampler 1 is linear,border,black, sampler 2 is linear,border,white"), "{header}");
}

//! Uniform buffers that are shorter than their declarations, and booleans in them.

use crate::Folder;

#[test]
fn a_uniform_buffer_must_hold_the_fields_that_are_read() {
    let folder = Folder::new();
    for (read, needed, field) in [
        ("p.first", 4, "`first`"),
        ("copy.second", 8, "`second`"),
        ("p.inner.basis[out[0]].z", 44, "`inner.basis`"),
        ("p.table[1].x", 68, "`table`"),
        ("p.table[out[0]].w", 112, "`table`"),
    ] {
        let kernel = format!(
            "struct Inner {{ basis: mat2x3f }}
            struct Parameters {{ first: f32, second: f32, @align(16) inner: Inner, table: array<vec4f, 4>, last: f32 }}
            @group(0) @binding(0) var<uniform> p: Parameters;
            @group(0) @binding(1) var<storage, read_write> out: array<u32>;
            @compute @workgroup_size(1) fn main() {{ let copy = p; out[0] = u32({read}); }}"
        );
        folder.write("read.wgsl", kernel);
        let run = |bytes: usize| {
            folder.write("p.bin", &7f32.to_le_bytes().repeat(32)[..bytes]);
            "wavesmith run read.wgsl --bind p=p.bin --bind out=u32:0 --print out"
        };
        assert_eq!(folder.ok(run(needed)), "7\n", "{read}");
        folder.fails(run(needed - 1), 1, &format!("it has {} bytes, and reading {field} needs {needed}", needed - 1));
    }
}

#[test]
fn true_and_false_set_the_words_that_stand_for_booleans() {
    let folder = Folder::new();
    folder.write(
        "flags.wgsl",
        "@group(0) @binding(0) var<uniform> flags: vec2u;
        @group(0) @binding(1) var<storage, read_write> out: vec3u;
        var<immediate> flag: u32;
        @compute @workgroup_size(1) fn main() { out = vec3(flags, flag); }",
    );
    let run = "wavesmith run flags.wgsl --set flags=true,false --push flag=true --bind out=u32:7,7,7 --print out";
    assert_eq!(folder.ok(run), "1 0 1\n");
}

//! `--refs`, in each language.

use spirv::Op;
use wavesmith::internal::spirv_instructions;
use wavesmith::{Compiler, Module, Options, Target};

use super::WALK;
use crate::Folder;

/// [`WALK`] as SPIR-V with names, but without its text.
pub fn bare_module() -> Vec<u8> {
    let module = Module::from_wgsl("walk.wgsl", WALK).unwrap();
    let words = Compiler::new().explain(&module, &Options::new().target(Target::Interpreter)).unwrap().1.spirv;
    let kept = spirv_instructions(&words).filter(|(op, _)| !matches!(op, Some(Op::Source | Op::Line)));
    words[..5].iter().chain(kept.flat_map(|(_, words)| words)).flat_map(|word| word.to_le_bytes()).collect()
}

/// The lines with single spaces, and what the variable became.
fn refs(folder: &Folder, arguments: &str) -> (Vec<String>, String) {
    let printed = folder.ok(&format!("wavesmith explain {arguments}"));
    let (lines, became) = printed.split_once("\n\n").unwrap();
    (lines.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect(), became.to_owned())
}

#[test]
fn wgsl() {
    let folder = Folder::new();
    folder.write("walk.wgsl", WALK);
    let (lines, became) = refs(&folder, "walk.wgsl --target x86-64-v4 --refs sum");
    let want = [
        "walk.wgsl:4 damped argument fn damped(sum: f32, weight: f32) -> f32 {",
        "walk.wgsl:5 damped use return sqrt(sum) + weight;",
        "walk.wgsl:9 main definition var sum = 0.0;",
        "walk.wgsl:12 main definition, argument sum = damped(sum, weights[node]); // not this sum",
        "walk.wgsl:16 main use weights[id.x] = sum;",
    ];
    assert_eq!(lines, want);
    assert!(
        became.starts_with("`sum` became:\n") && became.contains("varying f32 value on line 5, in zmm"),
        "{became}"
    );

    let (lines, became) = refs(&folder, "walk.wgsl --target x86-64-v4 --refs weights");
    assert!(lines[0].starts_with("walk.wgsl:2 (global) definition ") && lines.len() == 3, "{lines:?}");
    assert!(became.contains("a buffer, with 1 load (a gather), 1 store (contiguous)"), "{became}");
    let (_, became) = refs(&folder, "walk.wgsl --target gfx1100 --refs weight");
    assert!(became.contains("1 varying f32 value on line 12, in v"), "{became}");
    let (_, became) = refs(&folder, "walk.wgsl --target interp --refs id");
    assert!(became.contains("affine i32 value (stride 1)"), "{became}");
    folder.fails("wavesmith explain walk.wgsl --refs total", 1, "nothing in walk.wgsl is named `total`");
}

#[test]
fn a_let_keeps_its_name() {
    let folder = Folder::new();
    let source = "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
        fn root(x: f32) -> f32 { return sqrt(x); }
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
            let scaled = data[i] / data[0]; // one statement; really
            let rooted = root(scaled);
            data[i] = rooted;
        }";
    folder.write("k.wgsl", source);
    for (name, line) in [("scaled", 4), ("rooted", 2)] {
        let (_, became) = refs(&folder, &format!("k.wgsl --target x86-64-v4 --refs {name}"));
        assert!(became.contains(&format!(":\n  1 varying f32 value on line {line}, in zmm")), "{became}");
    }
}

#[test]
fn comments_members_and_what_is_compiled_away() {
    let folder = Folder::new();
    let source = "struct Pair { x: u32, y: u32 }
        @group(0) @binding(0) var<storage, read_write> pair: Pair;
        @compute @workgroup_size(1) fn main() {
            /* x /* x */
            x */ var x = pair.y * 3u;
            pair.x = 1u;
            x++;
        }";
    folder.write("k.wgsl", source);
    let (lines, became) = refs(&folder, "k.wgsl --refs x");
    assert_eq!(lines, ["k.wgsl:5 main definition x */ var x = pair.y * 3u;", "k.wgsl:7 main definition x++;"]);
    assert!(became.contains("nothing of its own: the `"), "{became}");
    let (lines, _) = refs(&folder, "k.wgsl --refs y");
    assert!(
        lines[0].starts_with("k.wgsl:1 (global) definition") && lines[1].starts_with("k.wgsl:5 main use"),
        "{lines:?}"
    );
}

#[test]
#[ignore = "needs glslc"]
fn glsl() {
    let folder = Folder::new();
    folder.write("scale.glsl", "void scale(inout float x, float by) {\n    x *= by;\n}\n");
    let source = "#version 450
        #extension GL_GOOGLE_include_directive : require
        #include \"scale.glsl\"
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data { float data[]; };
        void main() {
            float y = 2.0, x;
            x = data[gl_GlobalInvocationID.x];
        #if 1
            if (x > y) {
        #else
            if (y > 0) {
        #endif
                scale(x, y);
            }
            data[gl_GlobalInvocationID.x] = x;
        }
        float after(float x) { return x; }";
    folder.write("k.comp", source);
    let (mut lines, became) = refs(&folder, "k.comp --target gfx1100 --refs x");
    lines.sort();
    let want = [
        "k.comp:10 main use if (x > y) {",
        "k.comp:14 main argument scale(x, y);",
        "k.comp:16 main use data[gl_GlobalInvocationID.x] = x;",
        "k.comp:18 after argument, use float after(float x) { return x; }",
        "k.comp:7 main definition float y = 2.0, x;",
        "k.comp:8 main definition x = data[gl_GlobalInvocationID.x];",
        "scale.glsl:1 scale argument void scale(inout float x, float by) {",
        "scale.glsl:2 scale definition x *= by;",
    ];
    assert_eq!(lines, want);
    assert!(became.contains("1 varying f32 value on k.comp:8, in v"), "{became}");
    assert!(refs(&folder, "k.comp --refs y").1.contains("a constant"));
}

#[test]
fn spirv() {
    let folder = Folder::new();
    folder.write("bare.spv", bare_module());
    let (lines, became) = refs(&folder, "bare.spv --target x86-64-v4 --refs sum");
    for words in [
        " damped argument %sum.",
        "= OpFunctionParameter %f32",
        " damped use %",
        " main definition OpStore %sum ",
        "= OpVariable ",
        "= OpLoad %f32 %sum",
    ] {
        assert!(lines.iter().any(|line| line.starts_with("bare.spv:") && line.contains(words)), "{words}\n{lines:#?}");
    }
    assert!(lines.iter().all(|line| line.contains("%sum") && !line.contains("OpName")), "{lines:#?}");
    assert!(became.contains("varying f32 value"), "{became}");
    let (lines, _) = refs(&folder, "bare.spv --refs %1");
    assert!(lines[0].ends_with("(global) definition %1 = OpExtInstImport \"GLSL.std.450\""), "{lines:?}");
    folder.fails("wavesmith explain bare.spv --refs total", 1, "an id such as %12");
}

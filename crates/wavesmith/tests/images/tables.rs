//! Arrays of descriptors that each lane indexes, also far outside them.

use wavesmith::{AddressMode, Compiler, ErrorKind, Format, Glsl, ImageLayout, Module, Options, Sampler, Slot, Target};

use crate::guarded::Guarded;
use crate::{Random, compile, engines};

const LANES: usize = 64;

fn element(binding: u32, index: usize) -> Slot<'static> {
    Slot::from(binding).with_element(index as u32)
}

/// Each invocation does `statement` at the word `at` of the buffer `which`.
fn with_buffers(length: &str, element: &str, statement: &str) -> String {
    format!(
        "enable wgpu_binding_array;
         struct Shard {{ words: array<{element}> }}
         @group(0) @binding(0) var<storage, read_write> shards: binding_array<Shard{length}>;
         @group(0) @binding(1) var<storage> places: array<vec2u>;
         @group(0) @binding(2) var<storage, read_write> found: array<u32>;
         @compute @workgroup_size({LANES}) fn main(@builtin(local_invocation_index) i: u32) {{ {statement}; }}"
    )
}

#[test]
fn wild_indices_stay_in_the_buffers_that_are_bound() {
    const SHARDS: [(usize, usize); 5] = [(0, 70), (1, 0), (2, 3), (5, 64), (1199, 9)];
    let statements = [
        (
            "u32",
            "found[i] = shards[WHICH].words[AT]; workgroupBarrier(); storageBarrier(); shards[WHICH].words[AT] = 7",
        ),
        (
            "atomic<u32>",
            "found[i] = atomicLoad(&shards[WHICH].words[AT]); storageBarrier(); atomicStore(&shards[WHICH].words[AT], 7u); atomicMax(&shards[WHICH].words[AT], 1u)",
        ),
    ];
    type Place = fn(&[[u32; 2]], usize) -> [u32; 2];
    let patterns: [(&str, &str, Place); 3] = [
        ("places[i].x", "places[i].y", |places, i| places[i]),
        ("places[0].x", "places[0].y + i", |places, i| [places[0][0], places[0][1].wrapping_add(i as u32)]),
        ("places[0].x", "places[0].y", |places, _| places[0]),
    ];
    let mut random = Random(3);
    for ((ty, statement), (which, at, place)) in statements.into_iter().flat_map(|s| patterns.map(|p| (s, p))) {
        let source =
            with_buffers(random.pick(&["", ", 1200"]), ty, &statement.replace("WHICH", which).replace("AT", at));
        for kernel in engines().iter().map(|options| compile(&source, options)) {
            for _ in 0..12 {
                let places = [(); LANES].map(|()| {
                    let which = random.pick(&[0, 0, 0, 1, 2, 3, 5, 5, 1199, 1200, 1 << 19, 1 << 28, u32::MAX]);
                    [which, random.pick(&[0, 0, 2, 8, 30, 63, 69, 70, 1 << 29, u32::MAX - 9, u32::MAX])]
                });
                let mut expected =
                    SHARDS.map(|(index, words)| Vec::from_iter((0..words).map(|at| (index * 100 + at) as u32)));
                let mut memory = expected.each_ref().map(|words| Guarded::new(bytemuck::cast_slice(words)));
                let (mut found, mut dispatch) = ([9u32; LANES], kernel.dispatch([1, 1, 1]));
                for ((index, _), memory) in SHARDS.into_iter().zip(&mut memory) {
                    dispatch.bind_mut(element(0, index), memory.bytes());
                }
                dispatch.bind(1, &places).bind_mut(2, &mut found).run().unwrap();
                drop(dispatch);
                for (lane, found) in found.into_iter().enumerate() {
                    // A byte offset wraps at 2^32.
                    let [which, at] = place(&places, lane).map(|index| index as usize);
                    let (shard, at) = (SHARDS.iter().position(|shard| shard.0 == which), at % (1 << 30));
                    let word = shard.and_then(|shard| expected[shard].get_mut(at));
                    assert_eq!(
                        found as usize,
                        if word.is_some() { which * 100 + at } else { 0 },
                        "{}",
                        kernel.target()
                    );
                    word.into_iter().for_each(|word| *word = 7);
                }
                assert_eq!(memory.map(Guarded::finish), expected.map(|words| bytemuck::cast_slice(&words).to_vec()));
            }
        }
    }
}

#[test]
fn many_loads_from_a_long_array_compile() {
    let loads = Vec::from_iter((0..256).map(|index| format!("shards[i + {index}].words[0]")));
    let sums = String::from_iter(loads.iter().map(|load| format!("sum += {load};")));
    let source =
        with_buffers(", 1023", "u32", &format!("var sum = 0u; {sums} found[i] = sum + arrayLength(&shards[i].words)"));
    let words = [1u32; 3];
    for options in engines() {
        let (kernel, mut found) = (compile(&source, &options), [0u32; LANES]);
        let mut dispatch = kernel.dispatch([1, 1, 1]);
        (0..1023).step_by(2).for_each(|index| _ = dispatch.bind(element(0, index), &words));
        dispatch.bind_mut(2, &mut found).run().unwrap();
        drop(dispatch);
        assert_eq!(found[..], [131, 128].repeat(LANES / 2));
    }
}

#[test]
fn too_many_separate_buffers_for_a_gpu_are_refused_clearly() {
    let each = |text: fn(u32) -> String| String::from_iter((0..1200).map(text));
    let source = format!(
        "{} @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{
            for (var step = 0u; step < b0[0]; step++) {{ switch b0[i + step] {{ {} default {{}} }} }}
        }}",
        each(|n| format!("@group(0) @binding({n}) var<storage, read_write> b{n}: array<u32>;")),
        each(|n| format!("case {n}u {{ b{n}[i] = step; }}")),
    );
    let module = Module::from_wgsl("test.wgsl", &source).unwrap();
    let error = Compiler::new().compile(&module, &Options::new().target(Target::Gfx1100)).unwrap_err();
    assert!(error.kind() == ErrorKind::TooLarge && error.message().contains("buffers in use at once"), "{error}");
}

#[test]
fn buffers_may_overlap_whether_or_not_an_access_to_a_table_is_dead() {
    for wanted in [3, 9] {
        let statement = format!(
            "var sum = 0; for (var step = 0; step < 3; step++) {{ sum += step; }}
             if sum == {wanted} {{ shards[i].words[0] = 1; }}
             if i == 0 {{ found[0] = places[0].x + 5; found[1] = places[0].x; }}"
        );
        for options in engines() {
            let (kernel, mut both) = (compile(&with_buffers("", "u32", &statement), &options), [2u32, 0]);
            let mut shard = [0u32];
            kernel.dispatch([1, 1, 1]).bind_mut("shards[0]", &mut shard).bind_aliased([1, 2], &mut both).run().unwrap();
            assert_eq!(both, [7, 7], "{}", kernel.target());
        }
    }
}

#[test]
fn the_elements_of_a_table_are_checked_as_other_buffers_are() {
    let kernel = compile(&with_buffers(", 40", "u32", "shards[i].words[0] = 1"), &engines()[0]);
    let (mut own, shared) = ([0u32], [0u32]);
    let refusal = |outcome: Result<(), wavesmith::Error>, words| {
        let error = outcome.unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArgument && error.message().contains(words), "{error}");
    };
    refusal(kernel.dispatch([1, 1, 1]).run(), "no buffer is bound to 0:0");
    refusal(kernel.dispatch([1, 1, 1]).bind_mut("shards[0]", &mut own).bind("shards[7]", &shared).run(), "bind_mut");
    refusal(kernel.dispatch([1, 1, 1]).bind_mut("shards[40]", &mut own).run(), "no element 40");
    assert_eq!(own, [0]);
}

#[test]
fn each_element_has_its_own_format_size_and_sampler() {
    let source = "
        enable wgpu_binding_array;
        @group(0) @binding(0) var images: binding_array<texture_2d<f32>>;
        @group(0) @binding(1) var samplers: binding_array<sampler>;
        @group(0) @binding(2) var<storage, read_write> found: array<vec2f>;
        @compute @workgroup_size(4, 3) fn main(@builtin(local_invocation_id) id: vec3u) {
            let red = textureSampleLevel(images[id.x], samplers[id.y], vec2(1.0, 0.5), 0).r;
            found[id.y * 4 + id.x] = vec2(red, f32(textureDimensions(images[id.x]).x));
        }";
    let row = |format, width| ImageLayout::new(format, [width, 1, 1]);
    for options in engines() {
        let mut found = [[9f32; 2]; 12];
        compile(source, &options)
            .dispatch([1, 1, 1])
            .bind_image("images[0]", row(Format::R8Unorm, 2), &[0u8, 255])
            .bind_image("images[2]", row(Format::R32Float, 4), &[2f32, 0.0, 0.0, 4.0])
            .bind_sampler("samplers[0]", Sampler::LINEAR.address(AddressMode::Repeat))
            .bind_sampler("samplers[1]", Sampler::LINEAR)
            .bind_mut("found", &mut found)
            .run()
            .unwrap();
        assert_eq!(found.map(|pair| pair[0]), [0.5, 0.0, 3.0, 0.0, 1.0, 0.0, 4.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        assert_eq!(found.map(|pair| pair[1])[..4], [2.0, 0.0, 4.0, 0.0]);
    }
}

#[test]
fn wild_coordinates_in_a_table_give_what_they_do_in_a_lone_image() {
    let source = |ty: &str, image: &str| {
        format!(
            "enable wgpu_binding_array;
             @group(0) @binding(0) var images: {ty};
             @group(0) @binding(1) var filtering: sampler;
             @group(0) @binding(2) var<storage> start: vec2i;
             @group(0) @binding(3) var<storage, read_write> found: array<array<vec4f, 2>>;
             @compute @workgroup_size({LANES}) fn main(@builtin(local_invocation_index) i: u32) {{
                 let at = start + vec2(i32(i), 0);
                 found[i] = array(textureLoad({image}, at, 0), textureSampleLevel({image}, filtering, vec2f(at) / 64, 0));
             }}"
        )
    };
    let sources = [source("texture_2d<f32>", "images"), source("binding_array<texture_2d<f32>>", "images[i / 64]")];
    let mut random = Random(5);
    for options in engines() {
        let kernels = sources.each_ref().map(|source| compile(source, &options));
        for format in [Format::R8Unorm, Format::Rgb8Unorm, Format::Rg16Unorm, Format::Rgba16Unorm] {
            let layout = ImageLayout::new(format, [67, 2, 1]);
            let mut image = Guarded::new(&random.image(layout));
            for start in [[0, 0], [-1, 0], [3, 1], [4, 1], [40, 64], [-70, -1], [i32::MAX - 9, 1], [1 << 30, i32::MIN]]
            {
                let [lone, in_table] = kernels.each_ref().map(|kernel| {
                    let mut found = [[9f32; 8]; LANES];
                    (kernel.dispatch([1, 1, 1]).bind(2, &start).bind_mut(3, &mut found))
                        .bind_image(0, layout, image.bytes())
                        .bind_sampler(1, Sampler::LINEAR)
                        .run()
                        .unwrap();
                    found
                });
                assert_eq!(lone, in_table, "{format} from {start:?} on {}", kernels[0].target());
            }
        }
    }
}

#[test]
#[ignore = "needs glslc"]
fn glsl_has_combined_samplers_texel_buffers_and_image_atomics() {
    let source = "#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 4) in;
        layout(binding = 0) uniform sampler2D planes[2];
        layout(binding = 1) uniform usamplerBuffer choices;
        layout(binding = 2, r32ui) uniform uimage2D counts[];
        layout(binding = 3) uniform writeonly imageBuffer results;
        float red(sampler2D plane) { return texture(plane, vec2(0.5)).r; }
        void main() {
            int i = int(gl_LocalInvocationIndex), choice = int(texelFetch(choices, i).r);
            imageAtomicAdd(counts[nonuniformEXT(choice)], ivec2(i / 2, 0), 1 << i);
            imageStore(results, i, vec4(red(planes[nonuniformEXT(choice)])));
        }";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kernel.comp"), source).unwrap();
    let module = Glsl::new().load(folder.path().join("kernel.comp")).unwrap();
    let row = |format, width| ImageLayout::new(format, [width, 1, 1]);
    for options in engines() {
        let (mut narrow, mut wide, mut results) = ([0u32], [0u32; 2], [9u8; 4]);
        (Compiler::new().compile(&module, &options).unwrap().dispatch([1, 1, 1]))
            .bind_image("planes[0]", row(Format::R8Unorm, 2), &[10u8, 30])
            .bind_sampler("planes[0]", Sampler::LINEAR)
            .bind_image("planes[1]", row(Format::R32Float, 2), &[0f32, 1.0])
            .bind_sampler("planes[1]", Sampler::NEAREST)
            .bind_image("choices", row(Format::R16Uint, 4), &[0u16, 1, 0, 1])
            .bind_image_mut("counts[0]", row(Format::R32Uint, 1), &mut narrow)
            .bind_image_mut("counts[1]", row(Format::R32Uint, 2), &mut wide)
            .bind_image_mut("results", row(Format::R8Unorm, 3), &mut results)
            .run()
            .unwrap();
        assert_eq!((narrow, wide, results), ([1], [2, 8], [20, 255, 20, 9]));
    }
}

//! Layouts, constants, built-in inputs, SPIR-V versions, and what is refused.

use crate::harness::{Case, Each, cases};

cases! {
    wgsl_layout, glsl_layouts, narrow_storage, push_constants, overrides, specialisation_constants,
    constant_operations, built_in_inputs, subgroup_inputs, subgroups_span_rows,
    one_invocation_in_each_group, chosen_entry_point, every_spirv_version,
    cooperative_matrices_are_refused, other_stages_are_refused,
}

/// Words that each hold their own index, so that a load shows where it read.
fn counting(words: u32) -> Vec<u32> {
    (0..words).collect()
}

fn wgsl_layout() -> Case {
    Each::wgsl(
        "struct Inner { a: vec3u, @size(20) b: u32, @size(32) c: vec2u }
         struct Outer { first: u32, m: mat3x3f, inner: array<Inner, 2>, last: vec2u }
         @group(0) @binding(2) var<storage> items: array<Outer>;
         @group(0) @binding(3) var<uniform> one: Outer;
         @group(0) @binding(4) var<storage, read_write> copies: array<Inner>;
         ---
         let item = items[x % 3];
         put(item.first); put(bitcast<u32>(item.m[2].y)); put(item.inner[y & 1].b); put(item.last.y);
         put(bitcast<u32>(one.m[x % 3][y % 3])); put(one.inner[1].c[x & 1]);
         if me < 2 { copies[me] = one.inner[1 - me]; }",
    )
    .gives(|it| {
        it.put_all([0, 13, 19 + 16 * (it.y & 1), 49].map(|word| 52 * (it.x % 3) + word));
        it.put_all([4 + 4 * (it.x % 3) + it.y % 3, 40 + (it.x & 1)]);
    })
    .buffer(2, &counting(156))
    .buffer(3, &counting(52))
    .buffer(4, &[0_u32; 32])
    // Padding is not written.
    .expect(4, |_| (0..32).map(|i| if matches!(i % 16, 0..4 | 8..10) { 16 + (i ^ 16) } else { 0 }).collect())
}

fn glsl_layouts() -> Case {
    Each::glsl(
        "struct Item { uint a; uvec3 b; uint c[2]; };
         layout(binding = 2, std140) uniform A { Item items[2]; mat2 m; layout(row_major) mat2x3 r; } a;
         layout(binding = 3, std430) buffer B { Item items[2]; mat2 m; layout(row_major) mat2x3 r; } b;
         layout(binding = 4, scalar) buffer C { Item items[2]; mat3 m; layout(row_major) mat2x3 r; } c;
         #define SHOW(s) { Item item = s.items[i]; put(item.b.z); put(item.c[j]); put(floatBitsToUint(s.m[i][j])); \\
             put(floatBitsToUint(s.r[i][j])); vec3 column = s.r[j]; put(floatBitsToUint(column.z)); }
         ---
         uint i = x & 1, j = y & 1;
         SHOW(a) SHOW(b) SHOW(c)",
    )
    .gives(|it| {
        let (i, j) = (it.x & 1, it.y & 1);
        it.put_all([16 * i + 6, 16 * i + 8 + 4 * j, 32 + 4 * i + j, 40 + 4 * j + i, 48 + j]);
        it.put_all([12 * i + 6, 12 * i + 7 + j, 24 + 2 * i + j, 28 + 2 * j + i, 32 + j]);
        it.put_all([6 * i + 3, 6 * i + 4 + j, 12 + 3 * i + j, 21 + 2 * j + i, 25 + j]);
    })
    .buffer(2, &counting(52))
    .buffer(3, &counting(34))
    .buffer(4, &counting(27))
}

/// Narrow stores leave their neighbours alone, in buffers and in workgroup memory.
fn narrow_storage() -> Case {
    Each::glsl(
        "struct Packed { uint8_t tag; int8_t small; uint16_t wide; };
         layout(binding = 2) buffer Items { Packed items[]; };
         shared uint8_t bytes[64];
         ---
         put(int(items[me].small)); put(uint(items[me ^ 1].wide));
         bytes[gl_LocalInvocationIndex] = uint8_t(x);
         barrier();
         if ((x & 256) != 0) items[me].tag = bytes[gl_LocalInvocationIndex ^ 1];",
    )
    .gives(|it| it.put_all([(it.x >> 8) as i8 as u32, it.y >> 16]))
    .buffer(2, &crate::harness::inputs()[..128])
    .expect(2, |_| {
        let words = crate::harness::inputs();
        (0..128).map(|i| if words[i] & 256 == 0 { words[i] } else { words[i] & !255 | words[i ^ 1] & 255 }).collect()
    })
}

fn push_constants() -> Case {
    Each::wgsl(
        "struct Given { a: u32, wide: u64, v: vec4u }
         var<immediate> given: Given;
         ---
         put(given.a); put(u32(given.wide >> 32)); put(given.v[x & 3]); put(given.v[me / 64]);",
    )
    .gives(|it| it.put_all([0, 3, 4 + (it.x & 3), 4 + it.me / 64]))
    .push(&counting(8))
}

fn overrides() -> Case {
    Each::wgsl(
        "override rounds: u32; @id(7) override scale = 1.0; override flip = false; override kept = -3;
         override twice = 2 * rounds;
         var<workgroup> tile: array<u32, twice>;
         ---
         if local < twice { tile[local] = local; }
         workgroupBarrier();
         put(tile[x % twice]); putf(scale); put(select(x, y, flip)); puti(kept);",
    )
    .gives(|it| it.put_all([it.x % 10, 2.5_f32.to_bits(), it.y, -3_i32 as u32]))
    .options(|options| options.specialise("rounds", 5).specialise_id(7, 2.5).specialise("flip", true))
    .beyond_naga()
}

/// They size the workgroup and arrays, one of which is left empty.
fn specialisation_constants() -> Case {
    Case::glsl(
        "#version 450
         #extension GL_EXT_control_flow_attributes : require
         layout(local_size_x_id = 0) in;
         layout(constant_id = 1) const uint count = 1;
         layout(constant_id = 2) const bool flag = false;
         layout(constant_id = 3) const float scale = 1.0;
         layout(constant_id = 4) const uint stride = 1;
         const uint derived = flag ? count * 3 + 1 : 2;
         shared uint tile[gl_WorkGroupSize.x];
         shared uint nothing[stride];
         layout(binding = 0) buffer Out { uint outputs[]; };
         void main() {
             uint me = gl_LocalInvocationID.x, own[derived];
             [[unroll]] for (uint i = 0; i < derived; i++) own[i] = i * uint(scale);
             if (me > 1000) [[unroll]] for (uint i = 0; i < count; i += stride) nothing[i] = 1;
             tile[me] = own[me % derived];
             barrier();
             outputs[me] = tile[gl_WorkGroupSize.x - 1 - me];
         }",
    )
    .options(|options| {
        let sized = options.specialise_id(0, 21).specialise_id(1, 2).specialise_id(4, 0);
        sized.specialise_id(2, true).specialise_id(3, 10.0)
    })
    .buffer(0, &[0_u32; 21])
    .expect(0, |_| (0..21).map(|me| (20 - me) % 7 * 10).collect())
}

fn constant_operations() -> Case {
    Each::assembly(
        "OpDecorate %given SpecId 3
         ---
         %pair    = OpTypeVector %u32 2
         %given   = OpSpecConstant %u32 1
         %negated = OpSpecConstantOp %u32 SNegate %given
         %both    = OpSpecConstantComposite %pair %given %negated
         %swapped = OpSpecConstantOp %pair VectorShuffle %both %both 1 2
         %changed = OpSpecConstantOp %pair CompositeInsert %8 %swapped 1
         %squares = OpSpecConstantOp %pair IMul %changed %changed
         %square  = OpSpecConstantOp %u32 CompositeExtract %squares 0
         %less    = OpSpecConstantOp %bool SLessThan %negated %0
         %third   = OpSpecConstantOp %u32 SDiv %negated %3
         %chosen  = OpSpecConstantOp %u32 Select %less %third %0
         %sum     = OpSpecConstantOp %u32 IAdd %square %chosen
         ---
         %result  = OpBitwiseXor %u32 %x %sum",
    )
    .gives(|it| it.put(it.x ^ (100 - 3)))
    .options(|options| options.specialise_id(3, 10))
}

fn built_in_inputs() -> Case {
    const SIZE: [u32; 3] = [5, 3, 3];
    const GROUPS: [u32; 3] = [3, 2, 2];
    Case::wgsl(
        "@group(0) @binding(0) var<storage, read_write> outputs: array<array<u32, 4>>;
         fn packed(v: vec3u) -> u32 { return v.x | (v.y << 8) | (v.z << 16); }
         @compute @workgroup_size(5, 3, 3)
         fn main(@builtin(global_invocation_id) global: vec3u, @builtin(local_invocation_id) local: vec3u,
                 @builtin(local_invocation_index) index: u32, @builtin(workgroup_id) group: vec3u,
                 @builtin(num_workgroups) groups: vec3u) {
             outputs[(global.z * 6 + global.y) * 15 + global.x] =
                 array(packed(local), index, packed(group), packed(groups));
         }",
    )
    .groups(GROUPS)
    .buffer(0, &[0_u32; 4 * 15 * 6 * 6])
    .expect(0, |_| {
        let packed = |[x, y, z]: [u32; 3]| x | y << 8 | z << 16;
        let invocation = |n: u32| {
            let global = [n % 15, n / 15 % 6, n / 90];
            let (local, group) = ([0, 1, 2].map(|a| global[a] % SIZE[a]), [0, 1, 2].map(|a| global[a] / SIZE[a]));
            [packed(local), (local[2] * 3 + local[1]) * 5 + local[0], packed(group), packed(GROUPS)]
        };
        (0..15 * 6 * 6).flat_map(invocation).collect()
    })
}

fn subgroup_inputs() -> Case {
    Case::wgsl(
        "@group(0) @binding(0) var<storage, read_write> outputs: array<vec4u>;
         @compute @workgroup_size(70)
         fn main(@builtin(local_invocation_index) index: u32, @builtin(subgroup_invocation_id) lane: u32,
                 @builtin(subgroup_size) lanes: u32, @builtin(subgroup_id) wave: u32, @builtin(num_subgroups) waves: u32) {
             outputs[index] = vec4u(lane, lanes, wave, waves);
         }",
    )
    .buffer(0, &[0_u32; 280])
    .expect(0, |run| (0..70).flat_map(|n| [n % run.lanes, run.lanes, n / run.lanes, 70_u32.div_ceil(run.lanes)]).collect())
}

/// Subgroups are consecutive runs of the local index, whatever the workgroup's shape.
fn subgroups_span_rows() -> Case {
    Case::ir(
        "workgroup 5, 3, 3
         region @out = buffer 0
         %index = builtin local_index \n %at = shl %index, 3
         %y = builtin local_y \n %sum = inclusive_scan add %y \n store @out[%at], %sum
         %z = builtin local_z \n %first = read_first %z \n store @out[%at + 4], %first",
    )
    .buffer(0, &[0_u32; 90])
    .expect(0, |run| {
        let words = |n: u32, first: u32| [(first..=n).map(|index| index / 5 % 3).sum(), first / 15];
        (0..45).flat_map(|n| words(n, n - n % run.lanes)).collect()
    })
}

/// Small workgroups may share a wave, but each still has its own control flow and memory.
fn one_invocation_in_each_group() -> Case {
    Each::wgsl(
        "var<workgroup> own: array<u32, 4>;
         ---
         for (var i = 0u; i < (x & 7); i++) { own[(y >> i) & 3] += 1; workgroupBarrier(); }
         put(own[0]); put(local);",
    )
    .size(1)
    .groups(75)
    .gives(|it| it.put_all([(0..it.x & 7).filter(|i| it.y >> i & 3 == 0).count() as u32, 0]))
}

fn chosen_entry_point() -> Case {
    Case::wgsl(
        "@group(0) @binding(0) var<storage, read_write> unused: u32;
         @group(0) @binding(5) var<storage, read_write> outputs: array<u32>;
         @compute @workgroup_size(1) fn first() { unused = 1; }
         @compute @workgroup_size(3) fn second(@builtin(local_invocation_index) i: u32) { outputs[i] = 2; }",
    )
    .options(|options| options.entry("second"))
    .buffer(5, &[0_u32; 4])
    .expect(5, |_| vec![2, 2, 2, 0])
}

/// Also with each kind of debug information, and with a non-semantic instruction.
fn every_spirv_version() -> Case {
    Each::glsl(
        "#extension GL_EXT_debug_printf : require
         struct Pair { uint a; uvec2 b; };
         layout(binding = 2) uniform Given { Pair pair; };
         shared uint tile[64];
         uvec2 choose(Pair p, bool first) { if (first) return uvec2(p.a); return p.b; }
         ---
         tile[me % 64] = x;
         barrier();
         debugPrintfEXT(\"%u\", x);
         put(choose(pair, x < tile[me % 64 ^ 1]).y);",
    )
    .gives(|it| it.put(if it.x < it.y { 0 } else { 3 }))
    .buffer(2, &counting(4))
    .produced_by(&[
        "glslc --target-spv=spv1.0",
        "glslc --target-env=vulkan1.1 --target-spv=spv1.1 -Os",
        "glslc --target-env=vulkan1.1 --target-spv=spv1.2 -g",
        "glslc --target-env=vulkan1.1 --target-spv=spv1.3 -O -g",
        "glslc --target-env=vulkan1.2 --target-spv=spv1.4",
        "glslangValidator --target-env vulkan1.2 -gVS",
        "glslangValidator --target-env vulkan1.3 -g",
    ])
}

fn cooperative_matrices_are_refused() -> Case {
    Each::assembly(
        "OpCapability !6022 ; CooperativeMatrixKHR
         OpExtension \"SPV_KHR_cooperative_matrix\"
         ---
         !0x00071168 %matrix %u32 %3 %8 %8 %2 ; OpTypeCooperativeMatrixKHR
         ---
         %filled  = OpCompositeConstruct %matrix %x
         %result  = OpCompositeExtract %u32 %filled 0",
    )
    .gives(|_| {})
    .refused("cooperative")
}

fn other_stages_are_refused() -> Case {
    Case::glsl("#version 450 \n layout(location = 0) out vec4 colour; void main() { colour = vec4(1); }")
        .produced_by(&["glslc -fshader-stage=fragment"])
        .refused("fragment")
}

//! A kernel for each group of shader features that the device reports.

use std::io::{Cursor, Write};
use std::process::{Command, Stdio};

use ash::vk;

use super::gpu::{Gpu, STORAGE, binding};

/// The kernel has four invocations, `at` for the index of each, and the words at binding 0 as `data`.
pub fn glsl(extensions: &str, declarations: &str, body: &str) -> Vec<u32> {
    let extensions =
        String::from_iter(extensions.split_whitespace().map(|name| format!("#extension GL_{name} : require\n")));
    let source = format!(
        "#version 460
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        {extensions}
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Data {{ uint data[]; }};
        {declarations}
        void main() {{ uint at = gl_LocalInvocationIndex; {body} }}"
    );
    let mut command = Command::new("glslc");
    command.args(["-fshader-stage=compute", "--target-env=vulkan1.2", "-o", "-", "-"]);
    let mut glslc = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    glslc.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = glslc.wait_with_output().unwrap();
    assert!(output.status.success(), "{source}");
    ash::util::read_spv(&mut Cursor::new(output.stdout)).unwrap()
}

/// What the kernel makes of `data`. Binding 1 is the same buffer.
fn run(code: &[u32], data: &[u32], push: &[u32]) -> Vec<u32> {
    let gpu = Gpu::new();
    let (kernel, buffer) = (gpu.kernel_with(code, &[STORAGE; 2], Default::default()).unwrap(), gpu.buffer(data));
    gpu.run_once(kernel, gpu.set(kernel, &[buffer.whole(); 2]), push);
    buffer.read()
}

#[test]
#[ignore = "needs glslc"]
fn narrow_types_work_in_push_constants_and_subgroups() {
    let code = glsl(
        "KHR_shader_subgroup_arithmetic EXT_shader_subgroup_extended_types_int8",
        "layout(push_constant) uniform Push { int8_t a; uint8_t b; float16_t c; };",
        "data[at] = int(subgroupInclusiveAdd(a)) + b + int(c);",
    );
    assert_eq!(run(&code, &[0; 4], &[0x4900_C8FE]), [208, 206, 204, 202]);
}

#[test]
#[ignore = "needs glslc"]
fn wide_and_float_atomics_work_in_buffers_and_workgroups() {
    for (ty, expected) in [
        ("float", [11f32, 1., 4.].map(f32::to_bits).to_vec()),
        ("double", bytemuck::cast_slice(&[11f64, 1., 4.]).to_vec()),
        ("int64_t", bytemuck::cast_slice(&[11i64, 1, 4]).to_vec()),
    ] {
        for place in ["cells", "kept"] {
            let code = glsl(
                "EXT_shader_atomic_float EXT_shader_atomic_float2 EXT_shader_atomic_int64",
                &format!("layout(binding = 1) buffer Cells {{ {ty} cells[3]; }}; shared {ty} kept[3];"),
                &format!(
                    "{ty} value = {ty}(at + 1);
                    if (at < 3) atomicExchange({place}[at], value);
                    memoryBarrier(); barrier();
                    atomicAdd({place}[0], value); atomicMin({place}[1], value); atomicMax({place}[2], value);
                    memoryBarrier(); barrier();
                    if (at < 3) cells[at] = {place}[at];"
                ),
            );
            assert_eq!(run(&code, &vec![0; expected.len()], &[]), expected, "{ty} {place}");
        }
    }
}

#[test]
#[ignore = "needs glslc"]
fn float_controls_choose_the_rounding_and_the_denormals() {
    // An execution mode and its capability; then (1 + 3/4 ulp), and three times the least denormal.
    for (mode, capability, expected) in
        [(4459, 4464, [1, 3]), (4460, 4465, [1, 0]), (4462, 4467, [1, 3]), (4463, 4468, [0, 3])]
    {
        for (ty, bits, fraction) in [("float16_t", 16, 10), ("float", 32, 23), ("double", 64, 52)] {
            let one = ((1u64 << (bits - fraction - 2)) - 1) << fraction;
            let small = one - ((fraction + 1) << fraction) + (1 << (fraction - 1));
            let words = |numbers: [u64; 4]| {
                let bytes = numbers.map(|number| number.to_le_bytes()[..bits as usize / 8].to_vec()).concat();
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)))
            };
            let code = glsl(
                "EXT_spirv_intrinsics",
                &format!(
                    "spirv_execution_mode(capabilities = [{capability}], {mode}, {bits});
                    layout(binding = 1) buffer Cells {{ {ty} cells[4]; }};"
                ),
                "if (at < 2) cells[at] += cells[at + 2];",
            );
            let wanted = words([one + expected[0], expected[1], small, 2]);
            assert_eq!(run(&code, &words([one, 1, small, 2]), &[]), wanted, "{mode} {ty}");
        }
    }
}

#[test]
#[ignore = "needs glslc"]
fn hints_change_nothing() {
    let code = glsl(
        "EXT_spirv_intrinsics",
        r#"spirv_instruction(extensions = ["SPV_KHR_expect_assume"], capabilities = [5629], id = 5630) void assume(bool fact);
        spirv_instruction(id = 5631) uint expect(uint value, uint likely);"#,
        "assume(at < 4); data[at] = expect(at + 1, 2);",
    );
    assert_eq!(run(&code, &[0; 4], &[]), [1, 2, 3, 4]);
}

#[test]
#[ignore = "needs glslc"]
fn each_invocation_may_pick_its_own_descriptor_or_address() {
    let code = glsl(
        "EXT_nonuniform_qualifier EXT_buffer_reference",
        "layout(binding = 1) buffer Output { uint word; } outputs[4];
        layout(binding = 2) uniform Input { uint word; } inputs[4];
        layout(buffer_reference, buffer_reference_align = 4) buffer Far { uint word; };
        layout(push_constant) uniform Push { uint64_t address; };",
        "outputs[nonuniformEXT(at)].word = inputs[nonuniformEXT(3 - at)].word + 100 * Far(address + 4 * at).word;",
    );
    let (gpu, uniform) = (Gpu::new(), vk::DescriptorType::UNIFORM_BUFFER);
    let layout = gpu.set_layout(&[binding(0, STORAGE, 1), binding(1, STORAGE, 4), binding(2, uniform, 4)]);
    let (kernel, set) = (gpu.kernel_for(&code, &[layout], Default::default()).unwrap(), gpu.empty_set(layout));
    let (input, outputs) = (gpu.buffer(&Vec::from_iter(0..16)), [(); 4].map(|()| gpu.buffer(&[0])));
    gpu.write(set, (1, 0), STORAGE, &outputs.each_ref().map(|output| output.whole()));
    gpu.write(set, (2, 0), uniform, &[0, 4, 8, 12].map(|start| input.part(start, 1)));
    let address = gpu.address(&input);
    gpu.run_once(kernel, set, bytemuck::cast_slice(&[address]));
    assert_eq!(outputs.map(|output| output.read()[0]), [12, 108, 204, 300]);
}

//! The ways in which buffers and inline blocks reach a kernel.

use ash::vk;

use super::dispatch::ADD;
use super::gpu::{COMPUTE, Gpu, INLINE, STORAGE, binding, spirv};
use crate::descriptors::Place;

const DYNAMIC_STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER_DYNAMIC;
const DYNAMIC_UNIFORM: vk::DescriptorType = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;
const INFO_BYTES: usize = size_of::<vk::DescriptorBufferInfo>();

fn copy(gpu: &Gpu, source: vk::DescriptorSet, from: Place, target: vk::DescriptorSet, to: Place, count: u32) {
    let copy = vk::CopyDescriptorSet::default().src_set(source).src_binding(from.0).src_array_element(from.1);
    let copy = copy.dst_set(target).dst_binding(to.0).dst_array_element(to.1).descriptor_count(count);
    unsafe { gpu.device.update_descriptor_sets(&[], &[copy]) }
}

fn update<T>(
    gpu: &Gpu,
    layout: vk::DescriptorSetLayout,
    set: vk::DescriptorSet,
    entry: vk::DescriptorUpdateTemplateEntry,
    data: &[T],
) {
    let entries = [entry];
    let info = vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
    unsafe {
        let template = gpu.device.create_descriptor_update_template(&info.descriptor_set_layout(layout), None).unwrap();
        gpu.device.update_descriptor_set_with_template(set, template, data.as_ptr().cast());
        gpu.device.destroy_descriptor_update_template(template, None);
    }
}

#[test]
fn writes_copies_and_templates_run_on_through_arrays_and_empty_bindings() {
    let code = spirv(
        "enable wgpu_binding_array;
        struct Cell { word: u32 }
        @group(0) @binding(0) var<storage, read_write> output: array<u32>;
        @group(0) @binding(1) var<storage> first: binding_array<Cell, 2>;
        @group(0) @binding(3) var<storage> second: binding_array<Cell, 2>;
        @compute @workgroup_size(1) fn main() {
            for (var at = 0; at < 2; at++) { output[at] = first[at].word; output[2 + at] = second[at].word; }
        }",
    );
    let gpu = Gpu::new();
    let layout =
        gpu.set_layout(&[(3, 2), (1, 2), (2, 0), (0, 1)].map(|(number, count)| binding(number, STORAGE, count)));
    let kernel = gpu.kernel_for(&code, &[layout], Default::default()).unwrap();
    let (numbers, output) = (gpu.buffer(&Vec::from_iter((0..40).map(|at| at / 4))), gpu.buffer(&[0; 4]));
    let cell = |number: u64| numbers.part(4 * number, 1);
    let [set, other] =
        [1, 5].map(|at| gpu.set(kernel, &[output.whole(), cell(at), cell(at + 1), cell(at + 2), cell(at + 3)]));
    let seen = || {
        gpu.run_once(kernel, set, &[]);
        output.read()
    };
    assert_eq!(seen(), [1, 2, 3, 4]);
    gpu.write(set, (1, 1), STORAGE, &[cell(9), cell(0)]);
    assert_eq!(seen(), [1, 9, 0, 4]);
    copy(&gpu, other, (1, 0), set, (1, 1), 3);
    assert_eq!(seen(), [1, 5, 6, 7]);
    let entry = vk::DescriptorUpdateTemplateEntry::default().descriptor_type(STORAGE).descriptor_count(2);
    let entry = entry.dst_binding(1).dst_array_element(1).offset(INFO_BYTES).stride(2 * INFO_BYTES);
    update(&gpu, layout, set, entry, &[Default::default(), cell(3), Default::default(), cell(2)]);
    assert_eq!(seen(), [1, 3, 2, 7]);
}

#[test]
fn dynamic_offsets_go_by_set_and_binding_and_each_dispatch_keeps_its_own() {
    let code = spirv(
        "@group(0) @binding(1) var<uniform> first: u32;
        @group(0) @binding(2) var<storage> fixed: array<u32>;
        @group(0) @binding(7) var<storage> second: u32;
        @group(1) @binding(0) var<storage, read_write> output: array<u32>;
        @compute @workgroup_size(1) fn main() {
            output[0] = first; output[1] = second; output[2] = arrayLength(&fixed); output[3] = arrayLength(&output);
        }",
    );
    let gpu = Gpu::new();
    let inputs = [binding(7, DYNAMIC_STORAGE, 1), binding(2, STORAGE, 1), binding(1, DYNAMIC_UNIFORM, 1)];
    let layouts = [gpu.set_layout(&inputs), gpu.set_layout(&[binding(0, DYNAMIC_STORAGE, 1)])];
    let kernel = gpu.kernel_for(&code, &layouts, Default::default()).unwrap();
    let (numbers, output) = (gpu.buffer(&Vec::from_iter(0..17)), gpu.buffer(&[0; 8]));
    let sets = layouts.map(|layout| gpu.empty_set(layout));
    gpu.write(sets[0], (1, 0), DYNAMIC_UNIFORM, &[numbers.part(0, 1)]);
    gpu.write(sets[0], (2, 0), STORAGE, &[numbers.whole().offset(16)]);
    gpu.write(sets[0], (7, 0), DYNAMIC_STORAGE, &[numbers.part(4, 1)]);
    gpu.write(sets[1], (0, 0), DYNAMIC_STORAGE, &[output.part(0, 4)]);
    gpu.run(|device, commands| unsafe {
        device.cmd_bind_pipeline(commands, COMPUTE, kernel.pipeline);
        device.cmd_bind_descriptor_sets(commands, COMPUTE, kernel.layout, 0, &sets, &[16, 48, 16]);
        device.cmd_dispatch(commands, 1, 1, 1);
        // Binding one set leaves the other.
        device.cmd_bind_descriptor_sets(commands, COMPUTE, kernel.layout, 1, &sets[1..], &[0]);
        device.cmd_bind_descriptor_sets(commands, COMPUTE, kernel.layout, 0, &sets[..1], &[32, 0]);
        device.cmd_dispatch(commands, 1, 1, 1);
    });
    assert_eq!(output.read(), [8, 4, 13, 4, 4, 16, 13, 4]);
}

#[test]
fn a_push_leaves_the_descriptors_that_it_does_not_name() {
    let gpu = Gpu::new();
    let bindings = [0, 1].map(|number| binding(number, STORAGE, 1));
    let info =
        vk::DescriptorSetLayoutCreateInfo::default().flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
    let layout = unsafe { gpu.device.create_descriptor_set_layout(&info.bindings(&bindings), None).unwrap() };
    let kernel = gpu.kernel_for(&spirv(ADD), &[layout], Default::default()).unwrap();
    let (input, output) = (gpu.buffer(&[1, 2]), gpu.buffer(&[0; 8]));
    let pusher = ash::khr::push_descriptor::Device::new(&gpu.instance, &gpu.device);
    let entries =
        [vk::DescriptorUpdateTemplateEntry::default().descriptor_type(STORAGE).descriptor_count(2).stride(INFO_BYTES)];
    let info = vk::DescriptorUpdateTemplateCreateInfo::default()
        .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR)
        .pipeline_bind_point(COMPUTE)
        .pipeline_layout(kernel.layout)
        .descriptor_update_entries(&entries);
    gpu.run(|device, commands| unsafe {
        device.cmd_bind_pipeline(commands, COMPUTE, kernel.pipeline);
        gpu.push(commands, kernel, 0, &[0, 10]);
        let (template, data) =
            (device.create_descriptor_update_template(&info, None).unwrap(), [input.whole(), output.part(0, 1)]);
        pusher.cmd_push_descriptor_set_with_template(commands, template, kernel.layout, 0, data.as_ptr().cast());
        device.cmd_dispatch(commands, 1, 1, 1);
        let write = vk::WriteDescriptorSet::default().descriptor_type(STORAGE).dst_binding(1);
        pusher.cmd_push_descriptor_set(commands, COMPUTE, kernel.layout, 0, &[write.buffer_info(&[output.part(4, 2)])]);
        device.cmd_dispatch(commands, 1, 1, 1);
    });
    assert_eq!(output.read(), [11, 0, 0, 0, 11, 12, 0, 0]);
}

/// A program that was given a graphics queue may do this.
#[test]
fn descriptors_pushed_for_graphics_leave_those_for_compute() {
    let gpu = Gpu::new();
    let (kernel, buffer, other) = (gpu.kernel(ADD, &[STORAGE; 2]), gpu.buffer(&[1]), gpu.buffer(&[5]));
    let pusher = ash::khr::push_descriptor::Device::new(&gpu.instance, &gpu.device);
    gpu.run(|device, commands| unsafe {
        gpu.bind(commands, kernel, gpu.set(kernel, &[buffer.whole(); 2]), &[]);
        gpu.push(commands, kernel, 0, &[0, 10]);
        let others = [other.whole(); 2];
        let write = vk::WriteDescriptorSet::default().descriptor_type(STORAGE).buffer_info(&others);
        pusher.cmd_push_descriptor_set(commands, vk::PipelineBindPoint::GRAPHICS, kernel.layout, 0, &[write]);
        device.cmd_dispatch(commands, 1, 1, 1);
    });
    assert_eq!((buffer.read(), other.read()), (vec![11], vec![5]));
}

#[test]
fn inline_blocks_are_written_and_copied_by_the_byte() {
    let code = spirv(
        "struct Five { a: vec4u, b: u32 }
        @group(0) @binding(0) var<uniform> first: vec2u;
        @group(0) @binding(1) var<uniform> second: Five;
        @group(0) @binding(2) var<storage, read_write> output: array<u32>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) at: u32) {
            output[2 + at] = second.a[at];
            if at == 0 { output[0] = first.x; output[1] = first.y; output[6] = second.b; }
        }",
    );
    let gpu = Gpu::new();
    let layout = gpu.set_layout(&[binding(1, INLINE, 20), binding(2, STORAGE, 1), binding(0, INLINE, 8)]);
    let (kernel, output) = (gpu.kernel_for(&code, &[layout], Default::default()).unwrap(), gpu.buffer(&[0; 7]));
    let set = gpu.empty_set(layout);
    let seen = || {
        gpu.run_once(kernel, set, &[]);
        output.read()
    };
    gpu.write(set, (2, 0), STORAGE, &[output.whole()]);
    let mut data =
        vk::WriteDescriptorSetInlineUniformBlock::default().data(bytemuck::cast_slice(&[1u32, 2, 3, 4, 5, 6, 7]));
    let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(INLINE).descriptor_count(28);
    unsafe { gpu.device.update_descriptor_sets(&[write.push_next(&mut data)], &[]) };
    assert_eq!(seen(), [1, 2, 3, 4, 5, 6, 7]);
    copy(&gpu, set, (1, 12), set, (0, 0), 8);
    assert_eq!(seen(), [6, 7, 3, 4, 5, 6, 7]);
    let entry = vk::DescriptorUpdateTemplateEntry::default().descriptor_type(INLINE).descriptor_count(8);
    update(&gpu, layout, set, entry.dst_binding(1).dst_array_element(4).offset(4).stride(99), &[0u32, 8, 9]);
    assert_eq!(seen(), [6, 7, 3, 8, 9, 6, 7]);
}

#[test]
fn null_descriptors_work_even_where_a_pipeline_turns_robustness_off() {
    let code = spirv(
        "@group(0) @binding(0) var<storage, read_write> absent: array<u32>;
        @group(0) @binding(1) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(1) fn main() {
            absent[data[0]] = 5;
            data[0] = absent[data[1]];
            data[1] = arrayLength(&absent);
        }",
    );
    let gpu = Gpu::new();
    let off = vk::PipelineRobustnessBufferBehaviorEXT::DISABLED;
    let mut robustness = vk::PipelineRobustnessCreateInfoEXT::default().storage_buffers(off).uniform_buffers(off);
    let info = vk::ComputePipelineCreateInfo::default().push_next(&mut robustness);
    let (kernel, buffer) = (gpu.kernel_with(&code, &[STORAGE; 2], info).unwrap(), gpu.buffer(&[1, 1 << 28]));
    let null = vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE);
    gpu.run_once(kernel, gpu.set(kernel, &[null, buffer.whole()]), &[]);
    assert_eq!(buffer.read(), [0, 0]);
}

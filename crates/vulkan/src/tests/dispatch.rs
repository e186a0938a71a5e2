//! Pipelines, descriptors and commands.

use ash::vk;

use super::gpu::{COMPUTE, Gpu, STORAGE, spirv};

pub const ADD: &str = "
    @group(0) @binding(0) var<storage> input: array<u32>;
    @group(0) @binding(1) var<storage, read_write> output: array<u32>;
    struct Push { unused: u32, amount: u32 }
    var<immediate> push: Push;
    @compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {
        output[id.x] = input[id.x] + push.amount;
    }";

fn push_amount(gpu: &Gpu, commands: vk::CommandBuffer, layout: vk::PipelineLayout, amount: u32) {
    unsafe { gpu.device.cmd_push_constants(commands, layout, vk::ShaderStageFlags::COMPUTE, 4, &amount.to_le_bytes()) }
}

#[test]
fn robust_access_keeps_to_the_descriptors_ranges() {
    let gpu = Gpu::new();
    let (kernel, input, output) = (gpu.kernel(ADD, &[STORAGE; 2]), gpu.buffer(&[1, 2, 3, 4]), gpu.buffer(&[9; 8]));
    let set = gpu.set(kernel, &[input.part(0, 2), output.part(4, 3)]);
    gpu.run(|device, commands| unsafe {
        gpu.bind(commands, kernel, set, &[]);
        push_amount(&gpu, commands, kernel.layout, 10);
        device.cmd_dispatch(commands, 100, 1, 1);
    });
    assert_eq!(output.read(), [9, 9, 9, 9, 11, 12, 10, 9]);
}

#[test]
fn each_dispatch_keeps_its_dynamic_offsets_and_push_constants() {
    let gpu = Gpu::new();
    let kernel = gpu.kernel(ADD, &[vk::DescriptorType::STORAGE_BUFFER_DYNAMIC; 2]);
    let (input, output) = (gpu.buffer(&[1, 2, 3, 4, 5, 6, 7, 8]), gpu.buffer(&[0; 8]));
    let set = gpu.set(kernel, &[input.part(0, 4), output.part(0, 4)]);
    gpu.run(|device, commands| unsafe {
        for (offsets, amount) in [([0, 16], 10), ([16, 0], 20)] {
            gpu.bind(commands, kernel, set, &offsets);
            push_amount(&gpu, commands, kernel.layout, amount);
            device.cmd_dispatch(commands, 1, 1, 1);
        }
    });
    assert_eq!(output.read(), [25, 26, 27, 28, 11, 12, 13, 14]);
}

#[test]
fn templates_copies_and_push_descriptors_fill_sets() {
    let gpu = Gpu::new();
    let (kernel, input, output) = (gpu.kernel(ADD, &[STORAGE; 2]), gpu.buffer(&[1, 2]), gpu.buffer(&[0; 12]));
    let (first, second) = (gpu.set(kernel, &[]), gpu.set(kernel, &[]));
    let size = size_of::<vk::DescriptorBufferInfo>();
    let entries = [vk::DescriptorUpdateTemplateEntry::default()
        .descriptor_type(STORAGE)
        .descriptor_count(2)
        .offset(size)
        .stride(2 * size)];
    let pusher = ash::khr::push_descriptor::Device::new(&gpu.instance, &gpu.device);
    gpu.run(|device, commands| unsafe {
        let info = vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
        let template = device.create_descriptor_update_template(&info, None).unwrap();
        let data = [Default::default(), input.whole(), Default::default(), output.part(0, 2)];
        device.update_descriptor_set_with_template(first, template, data.as_ptr().cast());
        device.update_descriptor_sets(
            &[],
            &[vk::CopyDescriptorSet::default().src_set(first).dst_set(second).descriptor_count(2)],
        );
        gpu.bind(commands, kernel, second, &[]);
        push_amount(&gpu, commands, kernel.layout, 10);
        device.cmd_dispatch(commands, 1, 1, 1);

        // The second push leaves binding 0 as the first set it.
        let write = vk::WriteDescriptorSet::default().descriptor_type(STORAGE);
        for (binding, buffers) in [(0, &[output.part(0, 2), output.part(4, 1)][..]), (1, &[output.part(8, 2)])] {
            pusher.cmd_push_descriptor_set(
                commands,
                COMPUTE,
                kernel.layout,
                0,
                &[write.dst_binding(binding).buffer_info(buffers)],
            );
            device.cmd_dispatch(commands, 1, 1, 1);
        }
    });
    assert_eq!(output.read(), [11, 12, 0, 0, 21, 0, 0, 0, 21, 22, 0, 0]);
}

#[test]
fn a_base_moves_the_ids_and_not_the_counts() {
    let code = spirv(
        "@group(0) @binding(0) var<storage, read_write> output: array<u32>;
        var<immediate> scale: u32;
        @compute @workgroup_size(2)
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
                @builtin(num_workgroups) count: vec3u) {
            output[id.x] = scale * count.x + 100 * group.z + 10 * group.y + group.x;
        }",
    );
    let gpu = Gpu::new();
    let info = vk::ComputePipelineCreateInfo::default().flags(vk::PipelineCreateFlags::DISPATCH_BASE);
    let (kernel, output) = (gpu.kernel_with(&code, &[STORAGE], info).unwrap(), gpu.buffer(&[0; 10]));
    gpu.run(|device, commands| unsafe {
        gpu.bind(commands, kernel, gpu.set(kernel, &[output.whole()]), &[]);
        device.cmd_push_constants(commands, kernel.layout, vk::ShaderStageFlags::COMPUTE, 0, &1000u32.to_le_bytes());
        device.cmd_dispatch_base(commands, 2, 5, 7, 2, 1, 1);
        device.cmd_dispatch(commands, 1, 1, 1);
    });
    assert_eq!(output.read(), [1000, 1000, 0, 0, 2752, 2752, 2753, 2753, 0, 0]);
}

#[test]
fn an_indirect_dispatch_reads_its_counts_when_it_runs() {
    let gpu = Gpu::new();
    let (kernel, counts, output) = (gpu.kernel(ADD, &[STORAGE; 2]), gpu.buffer(&[0; 4]), gpu.buffer(&[0; 9]));
    gpu.run(|device, commands| unsafe {
        gpu.bind(commands, kernel, gpu.set(kernel, &[counts.whole(), output.whole()]), &[]);
        push_amount(&gpu, commands, kernel.layout, 10);
        device.cmd_dispatch_indirect(commands, counts.handle, 4);
        device.cmd_update_buffer(commands, counts.handle, 4, bytemuck::cast_slice(&[2u32, 1, 1]));
        device.cmd_dispatch_indirect(commands, counts.handle, 4);
    });
    assert_eq!(output.read(), [10, 12, 11, 11, 10, 10, 10, 10, 0]);
}

#[test]
fn fills_and_copies_run_in_order_through_a_secondary_buffer() {
    let gpu = Gpu::new();
    let (from, to) = (gpu.buffer(&[1, 2, 3, 4]), gpu.buffer(&[0; 6]));
    let secondary = gpu.try_record(vk::CommandBufferLevel::SECONDARY, |device, commands| unsafe {
        device.cmd_copy_buffer(
            commands,
            from.handle,
            to.handle,
            &[vk::BufferCopy { src_offset: 4, dst_offset: 8, size: 12 }],
        );
    });
    gpu.run(|device, commands| unsafe {
        device.cmd_fill_buffer(commands, to.handle, 4, vk::WHOLE_SIZE, 7);
        device.cmd_execute_commands(commands, &[secondary.unwrap()]);
        device.cmd_fill_buffer(commands, to.handle, 12, 4, 8);
    });
    assert_eq!(to.read(), [0, 7, 2, 8, 4, 7]);
}

/// Turns the constant that has this value into specialisation constant `id`, which naga can't write.
fn make_specialisable(code: &mut Vec<u32>, value: u32, id: u32) {
    const CONSTANT: u32 = 4 << 16 | 43;
    const SPEC_CONSTANT: u32 = 4 << 16 | 50;
    const DECORATE: u32 = 4 << 16 | 71;
    const SPEC_ID: u32 = 1;
    let constant = code.windows(4).position(|words| words[0] == CONSTANT && words[3] == value).unwrap();
    code[constant] = SPEC_CONSTANT;
    let decorations = code.iter().position(|&word| word == DECORATE).unwrap();
    code.splice(decorations..decorations, [DECORATE, code[constant + 2], SPEC_ID, id]);
}

#[test]
fn constants_are_specialised_and_every_offered_subgroup_size_is_kept() {
    let mut code = spirv(
        "@group(0) @binding(0) var<storage, read_write> output: array<u32>;
        @compute @workgroup_size(64) fn main() { output[0] = 12345u; output[1] = subgroupAdd(1u); }",
    );
    make_specialisable(&mut code, 12345, 7);
    let gpu = Gpu::new();
    let mut sizes = vk::PhysicalDeviceVulkan13Properties::default();
    unsafe {
        gpu.instance.get_physical_device_properties2(
            gpu.physical,
            &mut vk::PhysicalDeviceProperties2::default().push_next(&mut sizes),
        )
    };
    for size in (sizes.min_subgroup_size.ilog2()..=sizes.max_subgroup_size.ilog2()).map(|power| 1 << power) {
        let entries = [vk::SpecializationMapEntry { constant_id: 7, offset: 1, size: 4 }];
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&[9, 1, 2, 0, 0, 9]);
        let mut required =
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(size);
        let stage =
            vk::PipelineShaderStageCreateInfo::default().specialization_info(&constants).push_next(&mut required);
        let kernel = gpu.kernel_with(&code, &[STORAGE], vk::ComputePipelineCreateInfo::default().stage(stage)).unwrap();
        let output = gpu.buffer(&[0; 2]);
        gpu.run(|device, commands| unsafe {
            gpu.bind(commands, kernel, gpu.set(kernel, &[output.whole()]), &[]);
            device.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(output.read(), [0x201, size]);
    }
}

#[test]
fn a_device_address_is_where_the_buffer_is_mapped() {
    let gpu = Gpu::new();
    let buffer = gpu.buffer(&[42]);
    unsafe {
        let address =
            gpu.device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer.handle));
        assert_eq!(*std::ptr::with_exposed_provenance::<u32>(address as usize), 42);
    }
}

#[test]
fn a_pipeline_has_statistics_and_a_listing() {
    let gpu = Gpu::new();
    let info =
        vk::ComputePipelineCreateInfo::default().flags(vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR);
    let pipeline = gpu.kernel_with(&spirv(ADD), &[STORAGE; 2], info).unwrap().pipeline;
    let asker = ash::khr::pipeline_executable_properties::Device::new(&gpu.instance, &gpu.device);
    let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
    unsafe {
        let executables = asker.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline));
        assert_eq!(executables.unwrap()[0].name_as_c_str().unwrap(), c"main");
        let first = asker.get_pipeline_executable_statistics(&info).unwrap()[0];
        assert_eq!(first.name_as_c_str().unwrap(), c"instructions");
        assert!(first.value.u64 > 0);

        let mut listing = vk::PipelineExecutableInternalRepresentationKHR::default();
        let ask = asker.fp().get_pipeline_executable_internal_representations_khr;
        assert_eq!(ask(gpu.device.handle(), &info, &mut 1, &mut listing), vk::Result::SUCCESS);
        let mut text = vec![1u8; listing.data_size];
        listing.p_data = text.as_mut_ptr().cast();
        assert_eq!(ask(gpu.device.handle(), &info, &mut 1, &mut listing), vk::Result::SUCCESS);
        assert!(std::ffi::CStr::from_bytes_with_nul(&text).unwrap().to_str().unwrap().lines().count() > 5);
        listing.data_size = 4;
        assert_eq!(ask(gpu.device.handle(), &info, &mut 1, &mut listing), vk::Result::INCOMPLETE);
        assert_eq!(text[3], 0);
    }
}

//! What the device offers, and how it refuses the rest.

use ash::vk;

use super::dispatch::ADD;
use super::gpu::{Gpu, STORAGE, binding, spirv};

#[test]
fn it_is_a_cpu_that_claims_no_conformance() {
    let gpu = Gpu::new();
    let mut driver = vk::PhysicalDeviceVulkan12Properties::default();
    driver.conformance_version.major = 9;
    let mut second = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut second) };
    assert!(second.properties.device_type == vk::PhysicalDeviceType::CPU);
    assert!(second.properties.device_name_as_c_str().unwrap().to_bytes().starts_with(b"Wavesmith"));
    assert_eq!(driver.conformance_version.major, 0);
    assert!(driver.max_descriptor_set_update_after_bind_storage_buffers >= 4, "validation refuses every layout");
}

#[test]
fn a_device_takes_all_that_is_offered_and_no_more() {
    let gpu = Gpu::new();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    let create = |info| unsafe {
        gpu.instance.create_device(gpu.physical, &info, None).map(|device| device.destroy_device(None))
    };
    let mut offered = vk::PhysicalDeviceVulkan12Features::default().draw_indirect_count(true);
    let mut wrong = offered;
    unsafe {
        gpu.instance.get_physical_device_features2(
            gpu.physical,
            &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut offered),
        )
    };
    assert_eq!((offered.timeline_semaphore, offered.draw_indirect_count), (vk::TRUE, vk::FALSE));
    let ray_query = [ash::khr::ray_query::NAME.as_ptr()];
    assert_eq!(create(info.push_next(&mut offered)), Ok(()));
    assert_eq!(create(info.push_next(&mut wrong)), Err(vk::Result::ERROR_FEATURE_NOT_PRESENT));
    assert_eq!(create(info.enabled_extension_names(&ray_query)), Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
}

#[test]
fn a_short_array_gets_what_fits() {
    let gpu = Gpu::new();
    unsafe {
        let (mut count, mut extensions) = (2, [vk::ExtensionProperties::default(); 3]);
        let list = gpu.instance.fp_v1_0().enumerate_device_extension_properties;
        assert_eq!(list(gpu.physical, std::ptr::null(), &mut count, extensions.as_mut_ptr()), vk::Result::INCOMPLETE);
        assert_eq!((count, extensions.map(|extension| extension.spec_version != 0)), (2, [true, true, false]));

        let cache = gpu.device.create_pipeline_cache(&Default::default(), None).unwrap();
        let mut header = gpu.device.get_pipeline_cache_data(cache).unwrap();
        assert_eq!(header[16..], gpu.instance.get_physical_device_properties(gpu.physical).pipeline_cache_uuid);
        let (mut size, get) = (31, gpu.device.fp_v1_0().get_pipeline_cache_data);
        let outcome = get(gpu.device.handle(), cache, &mut size, header.as_mut_ptr().cast());
        assert_eq!((outcome, size), (vk::Result::INCOMPLETE, 0));
    }
}

#[test]
fn mistakes_give_error_codes() {
    let gpu = Gpu::new();
    assert_eq!(gpu.kernel_with(&spirv(ADD)[..30], &[], Default::default()).err(), Some(vk::Result::ERROR_UNKNOWN));
    let (kernel, buffer) = (gpu.kernel(ADD, &[STORAGE]), gpu.buffer(&[0]));
    unsafe {
        let lacks_a_binding = gpu.try_record(vk::CommandBufferLevel::PRIMARY, |device, commands| {
            gpu.bind(commands, kernel, gpu.set(kernel, &[buffer.whole()]), &[]);
            device.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(lacks_a_binding.err(), Some(vk::Result::ERROR_UNKNOWN));
        let too_much = gpu.device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(u64::MAX), None);
        assert_eq!(too_much.err(), Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
        let bindings = [0, 1].map(|number| binding(number, STORAGE, 1 << 20));
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let mut variable =
            vk::DescriptorSetVariableDescriptorCountLayoutSupport::default().max_variable_descriptor_count(9);
        let mut support = vk::DescriptorSetLayoutSupport::default().supported(true).push_next(&mut variable);
        gpu.device.get_descriptor_set_layout_support(&info, &mut support);
        assert_eq!((support.supported, variable.max_variable_descriptor_count), (vk::FALSE, 0));
        assert_eq!(gpu.device.create_descriptor_set_layout(&info, None), Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
        // This one panics inside the driver.
        assert_eq!(gpu.device.set_event(vk::Event::null()), Err(vk::Result::ERROR_UNKNOWN));

        let commands = gpu.record(|device, commands| device.cmd_fill_buffer(commands, buffer.handle, 0, 4, 1));
        gpu.device.free_memory(buffer.memory, None);
        assert_eq!(gpu.finish(commands), Err(vk::Result::ERROR_DEVICE_LOST));
    }
}

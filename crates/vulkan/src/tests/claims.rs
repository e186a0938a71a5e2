//! What the device only claims, and the faces that it shows.

use std::ffi::CStr;

use ash::{khr, vk};

use super::gpu::{Gpu, entry};
use super::isolated::isolated;
use crate::claims;

#[test]
fn wgpu_and_llama_cpp_each_see_a_device_that_they_accept() {
    let seen = |application: &CStr, engine: &CStr| unsafe {
        let names = vk::ApplicationInfo::default().application_name(application).engine_name(engine);
        let (entry, names) = (entry(), names.api_version(vk::API_VERSION_1_3));
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&names), None).unwrap();
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        let properties = instance.get_physical_device_properties(physical);
        let extensions = instance.enumerate_device_extension_properties(physical).unwrap();
        let mut usual = vk::PhysicalDeviceSubgroupProperties::default();
        let mut range = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut usual).push_next(&mut range);
        instance.get_physical_device_properties2(physical, &mut chain);
        instance.destroy_instance(None);
        let has_driver = extensions.iter().any(|it| it.extension_name_as_c_str() == Ok(khr::driver_properties::NAME));
        let is_only_32 = [usual.subgroup_size, range.min_subgroup_size, range.max_subgroup_size] == [32; 3];
        (vk::api_version_minor(properties.api_version), has_driver, properties.device_type.as_raw(), is_only_32)
    };
    let [cpu, other] = [vk::PhysicalDeviceType::CPU, vk::PhysicalDeviceType::OTHER].map(|kind| kind.as_raw());
    assert_eq!(seen(c"mine", c"slang-rhi"), (3, true, cpu, false));
    assert_eq!(seen(c"mine", c"wgpu-hal"), (1, false, cpu, false));
    assert_eq!(seen(c"ggml-vulkan", c""), (3, true, other, true));
}

#[test]
fn using_a_claim_fails_and_names_it() {
    let said = isolated(&[], || unsafe {
        let (gpu, refused) = (Gpu::new(), Some(vk::Result::ERROR_FEATURE_NOT_PRESENT));
        let families = gpu.instance.get_physical_device_queue_family_properties(gpu.physical);
        assert!(families[0].queue_flags.contains(vk::QueueFlags::GRAPHICS));
        let pipelines = gpu.device.create_graphics_pipelines(vk::PipelineCache::null(), &[Default::default()], None);
        assert_eq!(pipelines.err().map(|(_, code)| code), refused);
        let draw = |device: &ash::Device, commands| device.cmd_draw(commands, 3, 1, 0, 0);
        assert_eq!(gpu.try_record(vk::CommandBufferLevel::PRIMARY, draw).err(), refused);
        let swapchains = khr::swapchain::Device::new(&gpu.instance, &gpu.device);
        assert_eq!(
            swapchains.acquire_next_image(Default::default(), 0, Default::default(), gpu.fence()).err(),
            refused
        );
    });
    let Some(said) = said else { return };
    let named = Vec::from_iter(said.lines().filter_map(|line| line.split('`').nth(1)));
    assert_eq!(named, ["VK_QUEUE_GRAPHICS_BIT", "VK_QUEUE_GRAPHICS_BIT", "VK_KHR_swapchain"], "{said}");
}

#[test]
fn the_manual_lists_every_claim() {
    let table = String::from_iter(claims::ALL.iter().map(|(name, clients)| format!("| {name} | {clients} |\n")));
    assert!(include_str!("../../../../docs/vulkan.md").contains(&format!("|---|---|\n{table}\n")), "{table}");
}

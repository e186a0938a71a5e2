//! Which functions a program is given.

use std::ffi::{CStr, CString};

use ash::{ext, khr, vk};

use super::gpu::{Gpu, entry};

#[test]
fn every_function_of_vulkan_1_3_and_of_the_extensions_is_there() {
    let gpu = Gpu::new();
    let (mut missing, mut device_functions) = (Vec::new(), 0);
    let mut ask = |name: &CStr, is_for_device: bool| unsafe {
        let through_instance = gpu.entry.get_instance_proc_addr(gpu.instance.handle(), name.as_ptr()).is_some();
        let through_device = gpu.instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr()).is_some();
        if !through_instance || through_device != (is_for_device || name == c"vkGetDeviceProcAddr") {
            missing.push(name.to_owned());
        }
        device_functions += usize::from(through_device);
        std::ptr::null()
    };
    macro_rules! load {
        ($is_for_device:literal: $($table:ty),*) => { $(<$table>::load(|name| ask(name, $is_for_device));)* };
    }
    load!(false: ash::InstanceFnV1_0, ash::InstanceFnV1_1, ash::InstanceFnV1_3);
    load!(true: ash::DeviceFnV1_0, ash::DeviceFnV1_1, ash::DeviceFnV1_2, ash::DeviceFnV1_3);
    load!(true: khr::bind_memory2::DeviceFn, khr::buffer_device_address::DeviceFn, khr::copy_commands2::DeviceFn);
    load!(true: khr::descriptor_update_template::DeviceFn, khr::get_memory_requirements2::DeviceFn);
    load!(true: khr::maintenance1::DeviceFn, khr::maintenance3::DeviceFn, khr::maintenance4::DeviceFn);
    load!(true: khr::pipeline_executable_properties::DeviceFn, khr::push_descriptor::DeviceFn);
    load!(true: khr::timeline_semaphore::DeviceFn, ext::host_query_reset::DeviceFn, ext::private_data::DeviceFn);
    assert_eq!(missing, Vec::<CString>::new());
    assert!(device_functions > 200);
}

/// Those of `names` that an instance gives, and those that its device gives.
fn given(version: u32, extensions: [&[&CStr]; 2], names: &str) -> [String; 2] {
    let [for_instance, for_device] = extensions.map(|names| Vec::from_iter(names.iter().map(|name| name.as_ptr())));
    let (entry, application) = (entry(), vk::ApplicationInfo::default().api_version(version));
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    unsafe {
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = entry.create_instance(&info.enabled_extension_names(&for_instance), None).unwrap();
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&for_device);
        let device = instance.create_device(instance.enumerate_physical_devices().unwrap()[0], &info, None).unwrap();
        let having = |find: &dyn Fn(&CStr) -> vk::PFN_vkVoidFunction| {
            let found = names.split_whitespace().filter(|name| find(&CString::new(*name).unwrap()).is_some());
            Vec::from_iter(found).join(" ")
        };
        let given = [
            having(&|name| entry.get_instance_proc_addr(instance.handle(), name.as_ptr())),
            having(&|name| instance.get_device_proc_addr(device.handle(), name.as_ptr())),
        ];
        device.destroy_device(None);
        instance.destroy_instance(None);
        given
    }
}

#[test]
fn names_that_vulkan_lacks_or_the_driver_does_not_offer_give_null() {
    let names = "vkCmdDispatchEXT vkCmdDispatchKHR vkWaitSemaphoresEXT vkCreateRenderPass2KHR vkCmdSetCullModeEXT \
        vkCmdPushDescriptorSet vkGetBufferDeviceAddressEXT vkCreateInstance create_inert vk";
    assert_eq!(given(vk::API_VERSION_1_3, [&[], &[]], names), ["", ""]);
}

#[test]
fn a_version_gives_its_functions_and_no_later_ones() {
    let names = ["vkCmdDispatch", "vkCmdDispatchBase", "vkWaitSemaphores", "vkQueueSubmit2"];
    for minor in 0..4 {
        let expected = names[..=minor].join(" ");
        assert_eq!(given(vk::make_api_version(0, 1, minor as u32, 9), [&[], &[]], &names.join(" ")), [&*expected; 2]);
    }
    assert_eq!(given(0, [&[], &[]], "vkCmdDispatch vkGetPhysicalDeviceFeatures2"), ["vkCmdDispatch"; 2]);
}

#[test]
fn an_extension_gives_its_functions_only_where_it_is_enabled() {
    let (version, physical) = (vk::API_VERSION_1_3, "vkGetPhysicalDeviceFeatures2KHR");
    assert_eq!(given(version, [&[], &[]], physical), ["", ""]);
    assert_eq!(given(version, [&[khr::get_physical_device_properties2::NAME], &[]], physical), [physical, ""]);

    let names = "vkWaitSemaphoresKHR vkQueueSubmit2KHR vkCmdPushDescriptorSetWithTemplateKHR";
    for (extension, expected) in [
        (khr::timeline_semaphore::NAME, "vkWaitSemaphoresKHR"),
        (khr::synchronization2::NAME, "vkQueueSubmit2KHR"),
        (khr::push_descriptor::NAME, "vkCmdPushDescriptorSetWithTemplateKHR"),
        (khr::descriptor_update_template::NAME, ""),
    ] {
        assert_eq!(given(version, [&[], &[extension]], names), [names, expected]);
    }
}

#[test]
fn only_global_functions_are_given_without_an_instance() {
    let names = [c"vkCreateInstance", c"vkEnumerateInstanceVersion", c"vkCreateDevice", c"vkCmdDispatch"];
    let found = names.map(|name| unsafe { entry().get_instance_proc_addr(vk::Instance::null(), name.as_ptr()) });
    assert_eq!(found.map(|function| function.is_some()), [true, true, false, false]);
}

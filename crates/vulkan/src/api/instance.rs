//! The instance, its one physical device, and the making of a device.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;

use ash::vk;

use super::boundary::{Allocator, HEADER_BYTES, Out, array, chained, chained_mut, enumerate, links};
use super::device::{Device, DeviceState, Robustness};
use super::handles::{Dispatchable, Doomed, NewHandle, create};
use super::properties;
use crate::error::{Result, failure};
use crate::features::{self, Booleans, Extensions};
use crate::limits;
use crate::settings::Settings;

type PhysicalDevice = Dispatchable<Settings>;
type Instance = Dispatchable<PhysicalDevice>;

/// Whether the library was loaded through the link that `wavesmith vulkan --graphics-queue` makes.
fn is_named_for_graphics_queue() -> bool {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: when `dladdr` succeeds it fills `info`, with a C string for the file.
    unsafe {
        libc::dladdr(is_named_for_graphics_queue as *const c_void, info.as_mut_ptr()) != 0
            && CStr::from_ptr(info.assume_init().dli_fname).to_bytes().ends_with(b"_graphics_queue.so")
    }
}

/// # Safety
///
/// As for [`enumerate`].
unsafe fn list_extensions(extensions: Extensions, count: &mut u32, out: *mut vk::ExtensionProperties) -> Result {
    // SAFETY: the caller vouches for it.
    unsafe {
        enumerate(extensions, count, out, |place, &(name, spec_version)| {
            *place = vk::ExtensionProperties { extension_name: limits::text(&name.to_string_lossy()), spec_version };
        })
    }
}

/// # Safety
///
/// `names` must point to `count` C strings.
unsafe fn require_extensions(offered: Extensions, names: *const *const c_char, count: u32) -> Result {
    // SAFETY: the caller vouches for it.
    let mut wanted = unsafe { array(names, count).iter().map(|&name| CStr::from_ptr(name)) };
    let missing = wanted.find(|&name| offered.iter().all(|extension| extension.0 != name));
    missing.map_or(Ok(()), |name| Err(failure!(ERROR_EXTENSION_NOT_PRESENT, "{name:?} is not supported")))
}

/// # Safety
///
/// `start` must point to the structure that `booleans` describes, whose first boolean is at `first`.
unsafe fn report_features(booleans: &Booleans, start: *mut u8, first: usize) {
    for (offset, offered) in booleans.values(first) {
        // SAFETY: the structure has a boolean there.
        unsafe { start.add(offset).cast::<vk::Bool32>().write(offered.into()) };
    }
}

/// # Safety
///
/// As for [`report_features`].
unsafe fn require_features(booleans: &Booleans, start: *const u8, first: usize) -> Result {
    // SAFETY: the structure has a boolean there.
    let is_wanted = |offset| unsafe { start.add(offset).cast::<vk::Bool32>().read() } != vk::FALSE;
    let missing = booleans.values(first).position(|(offset, offered)| !offered && is_wanted(offset));
    missing.map_or(Ok(()), |index| {
        let (number, structure) = (index + 1, booleans.structure);
        Err(failure!(ERROR_FEATURE_NOT_PRESENT, "feature number {number} of Vk{structure} is enabled, but not offered"))
    })
}

/// Checks the features that a device is made with, and gives those that call for checked bounds.
///
/// # Safety
///
/// `info` must be valid.
unsafe fn accept_features(info: &vk::DeviceCreateInfo) -> Result<Robustness> {
    // SAFETY: the pointer and the chain are valid, and a link's tag gives its type.
    unsafe {
        let second = chained::<vk::PhysicalDeviceFeatures2>(info.p_next).map(|second| &second.features);
        let core = info.p_enabled_features.as_ref().or(second).copied().unwrap_or_default();
        require_features(&features::CORE, (&raw const core).cast(), 0)?;
        for link in links(info.p_next) {
            features::chained(link.kind).map_or(Ok(()), |known| require_features(known, link.start, HEADER_BYTES))?;
        }
        let more = chained::<vk::PhysicalDeviceRobustness2FeaturesEXT>(info.p_next).copied().unwrap_or_default();
        Ok(Robustness {
            buffers: core.robust_buffer_access | more.robust_buffer_access2 != vk::FALSE,
            null_descriptors: more.null_descriptor != vk::FALSE,
        })
    }
}

entry_points!(
    fn vkEnumerateInstanceVersion(version: Out<u32>) -> Result {
        version.write(vk::API_VERSION_1_3);
        Ok(())
    }

    fn vkEnumerateInstanceExtensionProperties(
        _: *const c_char,
        count: &mut u32,
        out: *mut vk::ExtensionProperties,
    ) -> Result {
        // SAFETY: the array has the size that is given.
        unsafe { list_extensions(features::INSTANCE_EXTENSIONS, count, out) }
    }

    fn vkEnumerateInstanceLayerProperties(count: Out<u32>, _: *mut c_void) -> Result {
        count.write(0);
        Ok(())
    }

    fn vkEnumerateDeviceLayerProperties(_: &PhysicalDevice, count: Out<u32>, _: *mut c_void) -> Result {
        count.write(0);
        Ok(())
    }

    fn vkCreateInstance(info: &vk::InstanceCreateInfo, _: Allocator, out: NewHandle<Instance>) -> Result {
        let (names, count) = (info.pp_enabled_extension_names, info.enabled_extension_count);
        // SAFETY: the array has the size that is given.
        unsafe { require_extensions(features::INSTANCE_EXTENSIONS, names, count) }?;
        let mut settings = Settings::from_environment()?;
        settings.graphics_queue |= is_named_for_graphics_queue();
        create(out, Dispatchable::new(Dispatchable::new(settings)))
    }

    fn vkDestroyInstance(_: Doomed<Instance>, _: Allocator) {}

    fn vkEnumeratePhysicalDevices(instance: &Instance, count: &mut u32, out: *mut *const PhysicalDevice) -> Result {
        // SAFETY: the array has the size that is given.
        unsafe { enumerate(&[&**instance], count, out, |place, &device| *place = device) }
    }

    fn vkEnumeratePhysicalDeviceGroups(
        instance: &Instance,
        count: &mut u32,
        out: *mut vk::PhysicalDeviceGroupProperties,
    ) -> Result {
        let device = vk::Handle::from_raw(std::ptr::from_ref::<PhysicalDevice>(instance).expose_provenance() as u64);
        // SAFETY: the array has the size that is given.
        unsafe {
            enumerate(&[device], count, out, |group, &device| {
                (group.physical_device_count, group.physical_devices[0]) = (1, device);
                group.subset_allocation = vk::FALSE;
            })
        }
    }

    fn vkEnumerateDeviceExtensionProperties(
        device: &PhysicalDevice,
        _: *const c_char,
        count: &mut u32,
        out: *mut vk::ExtensionProperties,
    ) -> Result {
        // SAFETY: the array has the size that is given.
        unsafe { list_extensions(features::device_extensions(device.graphics_queue), count, out) }
    }

    fn vkGetPhysicalDeviceFeatures(_: &PhysicalDevice, out: Out<vk::PhysicalDeviceFeatures>) {
        // SAFETY: it is that structure.
        unsafe { report_features(&features::CORE, out.as_mut_ptr().cast(), 0) }
    }

    fn vkGetPhysicalDeviceFeatures2(_: &PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures2) {
        // SAFETY: the chain is valid, and a link's tag gives its type.
        unsafe {
            report_features(&features::CORE, (&raw mut out.features).cast(), 0);
            for link in links(out.p_next) {
                if let Some(known) = features::chained(link.kind) {
                    report_features(known, link.start, HEADER_BYTES);
                }
            }
        }
    }

    fn vkGetPhysicalDeviceProperties(device: &PhysicalDevice, out: Out<vk::PhysicalDeviceProperties>) {
        out.write(limits::properties(device));
    }

    fn vkGetPhysicalDeviceProperties2(device: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2) {
        out.properties = limits::properties(device);
        // SAFETY: the chain is valid, and is there to be filled.
        unsafe { links(out.p_next).for_each(|link| properties::fill(link, device)) }
    }

    fn vkGetPhysicalDeviceQueueFamilyProperties(
        device: &PhysicalDevice,
        count: &mut u32,
        out: *mut vk::QueueFamilyProperties,
    ) {
        // SAFETY: the array has the size that is given.
        let _ = unsafe { enumerate(&[limits::queue_family(device)], count, out, |place, &family| *place = family) };
    }

    fn vkGetPhysicalDeviceQueueFamilyProperties2(
        device: &PhysicalDevice,
        count: &mut u32,
        out: *mut vk::QueueFamilyProperties2,
    ) {
        let families = [limits::queue_family(device)];
        // SAFETY: the array has the size that is given.
        let _ = unsafe { enumerate(&families, count, out, |place, &family| place.queue_family_properties = family) };
    }

    fn vkGetPhysicalDeviceMemoryProperties(_: &PhysicalDevice, out: Out<vk::PhysicalDeviceMemoryProperties>) {
        out.write(limits::memory());
    }

    fn vkGetPhysicalDeviceMemoryProperties2(_: &PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties2) {
        out.memory_properties = limits::memory();
    }

    fn vkGetPhysicalDeviceFormatProperties(_: &PhysicalDevice, _: vk::Format, out: Out<vk::FormatProperties>) {
        out.write(Default::default());
    }

    fn vkGetPhysicalDeviceFormatProperties2(_: &PhysicalDevice, _: vk::Format, out: &mut vk::FormatProperties2) {
        out.format_properties = Default::default();
        // SAFETY: the chain is valid, and is there to be filled.
        if let Some(third) = unsafe { chained_mut::<vk::FormatProperties3>(out.p_next) } {
            *third = vk::FormatProperties3 { p_next: third.p_next, ..Default::default() };
        }
    }

    fn vkGetPhysicalDeviceImageFormatProperties(
        _: &PhysicalDevice,
        _: vk::Format,
        _: vk::ImageType,
        _: vk::ImageTiling,
        _: vk::ImageUsageFlags,
        _: vk::ImageCreateFlags,
        out: Out<vk::ImageFormatProperties>,
    ) -> Result {
        out.write(Default::default());
        Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
    }

    fn vkGetPhysicalDeviceImageFormatProperties2(
        _: &PhysicalDevice,
        _: *const c_void,
        out: &mut vk::ImageFormatProperties2,
    ) -> Result {
        out.image_format_properties = Default::default();
        Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
    }

    fn vkGetPhysicalDeviceSparseImageFormatProperties(
        _: &PhysicalDevice,
        _: vk::Format,
        _: vk::ImageType,
        _: vk::SampleCountFlags,
        _: vk::ImageUsageFlags,
        _: vk::ImageTiling,
        count: Out<u32>,
        _: *mut c_void,
    ) {
        count.write(0);
    }

    fn vkGetPhysicalDeviceSparseImageFormatProperties2(
        _: &PhysicalDevice,
        _: *const c_void,
        count: Out<u32>,
        _: *mut c_void,
    ) {
        count.write(0);
    }

    fn vkGetPhysicalDeviceExternalBufferProperties(
        _: &PhysicalDevice,
        _: *const c_void,
        out: &mut vk::ExternalBufferProperties,
    ) {
        out.external_memory_properties = Default::default();
    }

    fn vkGetPhysicalDeviceExternalFenceProperties(
        _: &PhysicalDevice,
        _: *const c_void,
        out: &mut vk::ExternalFenceProperties,
    ) {
        *out = vk::ExternalFenceProperties { p_next: out.p_next, ..Default::default() };
    }

    fn vkGetPhysicalDeviceExternalSemaphoreProperties(
        _: &PhysicalDevice,
        _: *const c_void,
        out: &mut vk::ExternalSemaphoreProperties,
    ) {
        *out = vk::ExternalSemaphoreProperties { p_next: out.p_next, ..Default::default() };
    }

    fn vkGetPhysicalDeviceToolProperties(_: &PhysicalDevice, count: Out<u32>, _: *mut c_void) -> Result {
        count.write(0);
        Ok(())
    }

    fn vkCreateDevice(
        device: &PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        _: Allocator,
        out: NewHandle<Device>,
    ) -> Result {
        let offered = features::device_extensions(device.graphics_queue);
        // SAFETY: the structure is valid.
        let robustness = unsafe {
            require_extensions(offered, info.pp_enabled_extension_names, info.enabled_extension_count)?;
            accept_features(info)?
        };
        create(out, Dispatchable::new(DeviceState::new(Settings::clone(device), robustness)))
    }
);

//! The C boundary.
//!
//! An entry point's parameters are Rust types with the layout of Vulkan's own, so a pointer that can't be null is a
//! reference. Calling one is unsafe: the program must keep to Vulkan's valid usage, and every `unsafe` block here rests
//! on a part of that. Allocation callbacks are ignored.

#![allow(unsafe_code, non_snake_case)]

#[macro_use]
mod boundary;

mod descriptors;
mod device;
mod executables;
pub mod float_mode;
mod graphics;
mod handles;
mod instance;
mod memory;
mod pipelines;
mod properties;
mod recording;
mod sync;

use std::ffi::{CStr, c_char};

use ash::vk;

type Table = fn(&str) -> vk::PFN_vkVoidFunction;

const TABLES: [Table; 11] = [
    entry_point,
    descriptors::entry_point,
    device::entry_point,
    executables::entry_point,
    graphics::entry_point,
    graphics::refusal,
    instance::entry_point,
    memory::entry_point,
    pipelines::entry_point,
    recording::entry_point,
    sync::entry_point,
];

fn find(name: &CStr) -> vk::PFN_vkVoidFunction {
    find_in(&TABLES, name)
}

/// A function of an extension that became core is found under both names.
fn find_in(tables: &[Table], name: &CStr) -> vk::PFN_vkVoidFunction {
    let name = name.to_str().ok().filter(|name| name.starts_with("vk"))?;
    let exactly = |name| tables.iter().find_map(|table| table(name));
    exactly(name).or_else(|| exactly(name.strip_suffix("KHR").or(name.strip_suffix("EXT"))?))
}

entry_points!(
    fn vkGetInstanceProcAddr(_: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
        // SAFETY: the name is a C string.
        find(unsafe { CStr::from_ptr(name) })
    }

    fn vkGetDeviceProcAddr(_: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
        // SAFETY: the name is a C string.
        let name = unsafe { CStr::from_ptr(name) };
        find(name).filter(|_| find_in(&[instance::entry_point], name).is_none() && name != c"vkGetInstanceProcAddr")
    }
);

/// The loader's way in.
///
/// # Safety
///
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: it asks the same of its caller.
    unsafe { vkGetInstanceProcAddr(instance, name) }
}

/// The loader asks this only for functions that it doesn't know, and there are none.
#[unsafe(no_mangle)]
pub extern "system" fn vk_icdGetPhysicalDeviceProcAddr(_: vk::Instance, _: *const c_char) -> vk::PFN_vkVoidFunction {
    None
}

/// From version 5, the loader checks the API version that a program asks for.
#[unsafe(no_mangle)]
pub extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: &mut u32) -> vk::Result {
    *version = 5.min(*version);
    vk::Result::SUCCESS
}

//! All that the device claims and can't do. Each claim is here because a compute program refuses a device without it,
//! and only a graphics pipeline or a window could tell that it is false.

use std::ffi::CStr;
use std::mem::offset_of;

use ash::khr;
use ash::vk::{self, FormatFeatureFlags2 as Format};

use crate::error::failure;

pub struct Claim<T> {
    /// What the device reports.
    pub value: T,
    name: &'static str,
    clients: &'static str,
}

impl<T> Claim<T> {
    /// Says that `attempt` relies on this claim, and gives the code to fail with.
    pub fn refuse(&self, attempt: &str) -> vk::Result {
        let Claim { name, clients, .. } = self;
        failure!(ERROR_FEATURE_NOT_PRESENT, "{attempt} is not supported: the device claims {name} only for {clients}")
    }
}

macro_rules! claims {
    ($($constant:ident: $ty:ty = $value:expr, $name:literal for $clients:literal;)*) => {
        $(pub const $constant: Claim<$ty> = Claim { value: $value, name: $name, clients: $clients };)*
        /// Each claim's name and clients.
        #[cfg(test)]
        pub const ALL: &[(&str, &str)] = &[$(($constant.name, $constant.clients)),*];
    };
}

macro_rules! core_features {
    ($($member:ident)*) => { &[$(offset_of!(vk::PhysicalDeviceFeatures, $member)),*] };
}

claims! {
    GRAPHICS_QUEUE: vk::QueueFlags = vk::QueueFlags::GRAPHICS,
        "`VK_QUEUE_GRAPHICS_BIT`" for "wgpu, Dawn, SlangPy and Taichi";
    FRAGMENT_SUBGROUPS: vk::ShaderStageFlags = vk::ShaderStageFlags::FRAGMENT,
        "subgroups in fragment shaders" for "wgpu and Dawn";
    PIPELINE_FEATURES: &[usize] = core_features!(
            depth_bias_clamp fragment_stores_and_atomics full_draw_index_uint32 independent_blend sample_rate_shading
        ),
        "`depthBiasClamp`, `fragmentStoresAndAtomics`, `fullDrawIndexUint32`, `independentBlend` and `sampleRateShading`"
        for "wgpu and Dawn";
    ATTACHMENTS: Format = Format::from_raw(
            Format::COLOR_ATTACHMENT.as_raw() | Format::COLOR_ATTACHMENT_BLEND.as_raw()
                | Format::DEPTH_STENCIL_ATTACHMENT.as_raw()
        ),
        "colour, blending and depth attachments" for "wgpu and Dawn";
    FRAMEBUFFER_SAMPLES: vk::SampleCountFlags = crate::limits::SAMPLE_COUNTS,
        "framebuffers of 4 samples" for "Dawn";
    SURFACE: (&CStr, u32) = (khr::surface::NAME, khr::surface::SPEC_VERSION),
        "`VK_KHR_surface`" for "SlangPy";
    XLIB_SURFACE: (&CStr, u32) = (khr::xlib_surface::NAME, khr::xlib_surface::SPEC_VERSION),
        "`VK_KHR_xlib_surface`" for "SlangPy";
    SWAPCHAIN: (&CStr, u32) = (khr::swapchain::NAME, khr::swapchain::SPEC_VERSION),
        "`VK_KHR_swapchain`" for "SlangPy";
    MUTABLE_SWAPCHAIN: (&CStr, u32) = (khr::swapchain_mutable_format::NAME, khr::swapchain_mutable_format::SPEC_VERSION),
        "`VK_KHR_swapchain_mutable_format`" for "wgpu, which warns without it";
}

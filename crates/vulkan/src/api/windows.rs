//! Surfaces and swapchains, which are only [claimed](crate::claims). The driver makes neither, but a program may ask it
//! about a surface that it made for another driver.

use ash::vk;

use super::boundary::{Out, Unread};
use super::device::Device;
use super::instance::PhysicalDevice;
use crate::claims;
use crate::error::Result;

/// Finds the functions that can only fail, or have nothing to do.
pub fn refusal(name: &str) -> vk::PFN_vkVoidFunction {
    // In the C calling convention a function may ignore its arguments, so one serves for many.
    entry_point(match name {
        "vkGetPhysicalDeviceSurfaceCapabilitiesKHR"
        | "vkGetPhysicalDeviceSurfaceFormatsKHR"
        | "vkGetPhysicalDeviceSurfacePresentModesKHR"
        | "vkGetPhysicalDevicePresentRectanglesKHR"
        | "vkGetDeviceGroupSurfacePresentModesKHR" => "refuse_surface",
        "vkCreateSwapchainKHR"
        | "vkGetSwapchainImagesKHR"
        | "vkAcquireNextImageKHR"
        | "vkAcquireNextImage2KHR"
        | "vkQueuePresentKHR" => "refuse_swapchain",
        "vkDestroySurfaceKHR" | "vkDestroySwapchainKHR" => "destroy_nothing",
        _ => return None,
    })
}

entry_points!(
    fn refuse_surface() -> Result {
        Err(claims::SURFACE.refuse("a surface"))
    }

    fn refuse_swapchain() -> Result {
        Err(claims::SWAPCHAIN.refuse("a swapchain"))
    }

    fn destroy_nothing() {}

    fn vkCreateXlibSurfaceKHR(_: Unread, _: Unread, _: Unread, _: Unread) -> Result {
        Err(claims::XLIB_SURFACE.refuse("a surface"))
    }

    fn vkGetPhysicalDeviceXlibPresentationSupportKHR(_: &PhysicalDevice, _: u32, _: Unread, _: u64) -> vk::Bool32 {
        vk::FALSE
    }

    fn vkGetPhysicalDeviceSurfaceSupportKHR(_: &PhysicalDevice, _: u32, _: Unread, out: Out<vk::Bool32>) -> Result {
        out.write(vk::FALSE);
        Ok(())
    }

    fn vkGetDeviceGroupPresentCapabilitiesKHR(_: &Device, out: Out<vk::DeviceGroupPresentCapabilitiesKHR>) -> Result {
        write_members!(out, present_mask: [0; _], modes: vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
        Ok(())
    }
);

//! Formats, images, views and samplers.

use ash::vk;
use wavesmith_image::Sampler;

use super::boundary::{Allocator, Out, Unread, array, chained, chained_out, clear_after_header};
use super::device::Device;
use super::handles::{Doomed, Handle, NewHandle, create, handle};
use super::instance::PhysicalDevice;
use super::memory::{report_requirements, requirements};
use crate::error::Result;
use crate::formats;
use crate::image::Image;
use crate::memory::Memory;
use crate::view::{self, View};

fn is_supported(limits: Option<vk::ImageFormatProperties>) -> Result {
    limits.map(drop).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
}

entry_points!(
    fn vkGetPhysicalDeviceFormatProperties(_: &PhysicalDevice, format: vk::Format, out: Out<vk::FormatProperties>) {
        out.write(formats::properties(format));
    }

    fn vkGetPhysicalDeviceFormatProperties2(_: &PhysicalDevice, format: vk::Format, out: Out<vk::FormatProperties2>) {
        write_members!(out, format_properties: formats::properties(format));
        // SAFETY: the chain is valid, and is there to be filled.
        if let Some(third) = unsafe { chained_out::<vk::FormatProperties3>(out) } {
            write_members!(
                third,
                linear_tiling_features: formats::image_features(format),
                optimal_tiling_features: formats::image_features(format),
                buffer_features: formats::buffer_features(format),
            );
        }
    }

    fn vkGetPhysicalDeviceImageFormatProperties(
        _: &PhysicalDevice,
        format: vk::Format,
        ty: vk::ImageType,
        tiling: vk::ImageTiling,
        usage: vk::ImageUsageFlags,
        flags: vk::ImageCreateFlags,
        out: Out<vk::ImageFormatProperties>,
    ) -> Result {
        let kind = vk::PhysicalDeviceImageFormatInfo2 { format, ty, tiling, usage, flags, ..Default::default() };
        let limits = formats::image_limits(&kind);
        out.write(limits.unwrap_or_default());
        is_supported(limits)
    }

    fn vkGetPhysicalDeviceImageFormatProperties2(
        _: &PhysicalDevice,
        kind: &vk::PhysicalDeviceImageFormatInfo2,
        out: Out<vk::ImageFormatProperties2>,
    ) -> Result {
        // SAFETY: the chains are valid, and the second is there to be filled.
        let external = unsafe {
            chained_out::<vk::ExternalImageFormatProperties>(out).map(clear_after_header);
            if let Some(conversion) = chained_out::<vk::SamplerYcbcrConversionImageFormatProperties>(out) {
                write_members!(conversion, combined_image_sampler_descriptor_count: 1);
            }
            chained::<vk::PhysicalDeviceExternalImageFormatInfo>(kind.p_next)
        };
        let limits = formats::image_limits(kind).filter(|_| external.is_none_or(|it| it.handle_type.is_empty()));
        write_members!(out, image_format_properties: limits.unwrap_or_default());
        is_supported(limits)
    }

    fn vkGetPhysicalDeviceSparseImageFormatProperties(
        _: &PhysicalDevice,
        _: vk::Format,
        _: vk::ImageType,
        _: vk::SampleCountFlags,
        _: vk::ImageUsageFlags,
        _: vk::ImageTiling,
        count: Out<u32>,
        _: Unread,
    ) {
        count.write(0);
    }

    fn vkGetPhysicalDeviceSparseImageFormatProperties2(_: &PhysicalDevice, _: Unread, count: Out<u32>, _: Unread) {
        count.write(0);
    }

    fn vkCreateImage(_: &Device, info: &vk::ImageCreateInfo, _: Allocator, out: NewHandle<Image>) -> Result {
        create(out, Image::new(info)?)
    }

    fn vkDestroyImage(_: &Device, _: Doomed<Image>, _: Allocator) {}

    fn vkGetImageMemoryRequirements(_: &Device, image: Handle<Image>, out: Out<vk::MemoryRequirements>) {
        out.write(requirements(image.bytes.size));
    }

    fn vkGetImageMemoryRequirements2(
        _: &Device,
        info: &vk::ImageMemoryRequirementsInfo2,
        out: Out<vk::MemoryRequirements2>,
    ) {
        // SAFETY: the handle is live, and the chain is valid.
        unsafe { report_requirements(handle(info.image).bytes.size, out) }
    }

    fn vkGetDeviceImageMemoryRequirements(
        _: &Device,
        info: &vk::DeviceImageMemoryRequirements,
        out: Out<vk::MemoryRequirements2>,
    ) {
        // SAFETY: the pointer and the chain are valid.
        unsafe { report_requirements(Image::new(&*info.p_create_info).map_or(0, |image| image.bytes.size), out) }
    }

    fn vkGetImageSparseMemoryRequirements(_: &Device, _: Handle<Image>, count: Out<u32>, _: Unread) {
        count.write(0);
    }

    fn vkGetImageSparseMemoryRequirements2(_: &Device, _: Unread, count: Out<u32>, _: Unread) {
        count.write(0);
    }

    fn vkGetDeviceImageSparseMemoryRequirements(_: &Device, _: Unread, count: Out<u32>, _: Unread) {
        count.write(0);
    }

    fn vkBindImageMemory(_: &Device, image: Handle<Image>, memory: Handle<Memory>, offset: u64) -> Result {
        image.bytes.bind(&memory.share(), offset)
    }

    fn vkBindImageMemory2(_: &Device, count: u32, infos: *const vk::BindImageMemoryInfo) -> Result {
        // SAFETY: the array has the size that is given, and the handles are live.
        unsafe {
            let mut infos = array(infos, count).iter();
            infos.try_for_each(|info| handle(info.image).bytes.bind(&handle(info.memory).share(), info.memory_offset))
        }
    }

    fn vkGetImageSubresourceLayout(
        _: &Device,
        image: Handle<Image>,
        part: &vk::ImageSubresource,
        out: Out<vk::SubresourceLayout>,
    ) {
        out.write(image.subresource_layout(part).unwrap_or_default());
    }

    fn vkCreateImageView(_: &Device, info: &vk::ImageViewCreateInfo, _: Allocator, out: NewHandle<View>) -> Result {
        // SAFETY: the handle is live.
        create(out, View::of_image(unsafe { handle(info.image) }.share(), info)?)
    }

    fn vkDestroyImageView(_: &Device, view: Doomed<View>, _: Allocator) {
        view.get().into_iter().for_each(View::destroy);
    }

    fn vkCreateBufferView(_: &Device, info: &vk::BufferViewCreateInfo, _: Allocator, out: NewHandle<View>) -> Result {
        // SAFETY: the handle is live.
        create(out, View::of_buffer(&*unsafe { handle(info.buffer) }, info)?)
    }

    fn vkDestroyBufferView(_: &Device, view: Doomed<View>, _: Allocator) {
        view.get().into_iter().for_each(View::destroy);
    }

    fn vkCreateSampler(_: &Device, info: &vk::SamplerCreateInfo, _: Allocator, out: NewHandle<Sampler>) -> Result {
        create(out, view::sampler(info))
    }

    fn vkDestroySampler(_: &Device, _: Doomed<Sampler>, _: Allocator) {}
);

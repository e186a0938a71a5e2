//! The commands that copy, clear, blit and resolve images. The first form of each region becomes the second.

use ash::vk;
use wavesmith_image::Texel;

use super::boundary::array;
use super::handles::{CommandBuffer, Handle, handle};
use crate::error::{Result, lock};
use crate::image::Image;
use crate::memory::Buffer;
use crate::transfer::{Transfer, requests};
use crate::view::filter;

/// `converted!(Structure from region: member ...)` makes the structure from the members of the same names.
macro_rules! converted {
    ($structure:ident from $region:ident: $($member:ident)*) => {
        &vk::$structure { $($member: $region.$member,)* ..Default::default() }
    };
}

macro_rules! image_copy {
    ($region:ident) => {
        converted!(ImageCopy2 from $region: src_subresource src_offset dst_subresource dst_offset extent)
    };
}

macro_rules! buffer_copy {
    ($region:ident) => {
        converted!(BufferImageCopy2 from $region:
            buffer_offset buffer_row_length buffer_image_height image_subresource image_offset image_extent)
    };
}

/// # Safety
///
/// `regions` must point to `count` items.
unsafe fn record<T>(
    commands: &CommandBuffer,
    (regions, count): (*const T, u32),
    request: impl Fn(&T) -> Result<Vec<Transfer>>,
) {
    // SAFETY: the caller vouches for it.
    unsafe { array(regions, count) }.iter().for_each(|region| lock(commands).transfer(request(region)));
}

pub fn words_of(value: &vk::ClearDepthStencilValue) -> Texel {
    [value.depth.to_bits(), value.stencil, 0, 0]
}

entry_points!(
    fn vkCmdCopyImage(
        commands: &CommandBuffer,
        from: Handle<Image>,
        _: vk::ImageLayout,
        to: Handle<Image>,
        _: vk::ImageLayout,
        count: u32,
        regions: *const vk::ImageCopy,
    ) {
        // SAFETY: the array has the size that is given.
        unsafe { record(commands, (regions, count), |it| requests::copy(&from, &to, image_copy!(it))) }
    }

    fn vkCmdCopyImage2(commands: &CommandBuffer, info: &vk::CopyImageInfo2) {
        // SAFETY: the handles are live, and the array has the size that is given.
        unsafe {
            let (from, to) = (handle(info.src_image), handle(info.dst_image));
            record(commands, (info.p_regions, info.region_count), |it| requests::copy(&from, &to, it));
        }
    }

    fn vkCmdResolveImage(
        commands: &CommandBuffer,
        from: Handle<Image>,
        _: vk::ImageLayout,
        to: Handle<Image>,
        _: vk::ImageLayout,
        count: u32,
        regions: *const vk::ImageResolve,
    ) {
        // SAFETY: the array has the size that is given.
        unsafe { record(commands, (regions, count), |it| requests::resolve(&from, &to, image_copy!(it))) }
    }

    fn vkCmdResolveImage2(commands: &CommandBuffer, info: &vk::ResolveImageInfo2) {
        // SAFETY: the handles are live, and the array has the size that is given.
        unsafe {
            let (from, to) = (handle(info.src_image), handle(info.dst_image));
            record(commands, (info.p_regions, info.region_count), |it| requests::resolve(&from, &to, image_copy!(it)));
        }
    }

    fn vkCmdCopyBufferToImage(
        commands: &CommandBuffer,
        from: Handle<Buffer>,
        to: Handle<Image>,
        _: vk::ImageLayout,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        // SAFETY: the array has the size that is given.
        unsafe { record(commands, (regions, count), |it| requests::upload(&from, &to, buffer_copy!(it))) }
    }

    fn vkCmdCopyBufferToImage2(commands: &CommandBuffer, info: &vk::CopyBufferToImageInfo2) {
        // SAFETY: the handles are live, and the array has the size that is given.
        unsafe {
            let (from, to) = (handle(info.src_buffer), handle(info.dst_image));
            record(commands, (info.p_regions, info.region_count), |it| requests::upload(&from, &to, it));
        }
    }

    fn vkCmdCopyImageToBuffer(
        commands: &CommandBuffer,
        from: Handle<Image>,
        _: vk::ImageLayout,
        to: Handle<Buffer>,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        // SAFETY: the array has the size that is given.
        unsafe { record(commands, (regions, count), |it| requests::download(&from, &to, buffer_copy!(it))) }
    }

    fn vkCmdCopyImageToBuffer2(commands: &CommandBuffer, info: &vk::CopyImageToBufferInfo2) {
        // SAFETY: the handles are live, and the array has the size that is given.
        unsafe {
            let (from, to) = (handle(info.src_image), handle(info.dst_buffer));
            record(commands, (info.p_regions, info.region_count), |it| requests::download(&from, &to, it));
        }
    }

    fn vkCmdBlitImage(
        commands: &CommandBuffer,
        from: Handle<Image>,
        _: vk::ImageLayout,
        to: Handle<Image>,
        _: vk::ImageLayout,
        count: u32,
        regions: *const vk::ImageBlit,
        how: vk::Filter,
    ) {
        let request = |it: &vk::ImageBlit| {
            let blit = converted!(ImageBlit2 from it: src_subresource src_offsets dst_subresource dst_offsets);
            requests::blit(&from, &to, blit, filter(how))
        };
        // SAFETY: the array has the size that is given.
        unsafe { record(commands, (regions, count), request) }
    }

    fn vkCmdBlitImage2(commands: &CommandBuffer, info: &vk::BlitImageInfo2) {
        // SAFETY: the handles are live, and the array has the size that is given.
        unsafe {
            let (from, to, how) = (handle(info.src_image), handle(info.dst_image), filter(info.filter));
            record(commands, (info.p_regions, info.region_count), |it| requests::blit(&from, &to, it, how));
        }
    }

    fn vkCmdClearColorImage(
        commands: &CommandBuffer,
        image: Handle<Image>,
        _: vk::ImageLayout,
        colour: &Texel,
        count: u32,
        ranges: *const vk::ImageSubresourceRange,
    ) {
        // SAFETY: the array has the size that is given.
        unsafe { record(commands, (ranges, count), |it| requests::clear(&image, it, *colour)) }
    }

    fn vkCmdClearDepthStencilImage(
        commands: &CommandBuffer,
        image: Handle<Image>,
        _: vk::ImageLayout,
        value: &vk::ClearDepthStencilValue,
        count: u32,
        ranges: *const vk::ImageSubresourceRange,
    ) {
        // SAFETY: the array has the size that is given.
        unsafe { record(commands, (ranges, count), |it| requests::clear(&image, it, words_of(value))) }
    }
);

//! Render passes and framebuffers.

use ash::vk;

use super::boundary::{Allocator, Out, Unread, array};
use super::device::Device;
use super::handles::{CommandBuffer, Doomed, Handle, NewHandle, create, handle};
use crate::error::{Result, lock};
use crate::render_pass::{Framebuffer, RenderPass, Subpass};

/// Both forms of the create info have these members, in structures of different types.
macro_rules! render_pass {
    ($info:expr, $reference:ty) => {
        // SAFETY: the arrays are null or have the sizes that are given.
        unsafe {
            let numbers = |first: *const $reference, count: u32| {
                Vec::from_iter(array(first, count).iter().map(|reference| reference.attachment))
            };
            let subpasses = Vec::from_iter(array($info.p_subpasses, $info.subpass_count).iter().map(|it| {
                Subpass {
                    colours: numbers(it.p_color_attachments, it.color_attachment_count),
                    resolved: numbers(it.p_resolve_attachments, it.color_attachment_count),
                    others: [
                        numbers(it.p_input_attachments, it.input_attachment_count),
                        numbers(it.p_depth_stencil_attachment, 1),
                    ]
                    .concat(),
                }
            }));
            let attachments = array($info.p_attachments, $info.attachment_count).iter();
            RenderPass::new(attachments.map(|it| [it.load_op, it.stencil_load_op]), &subpasses)
        }
    };
}

/// # Safety
///
/// `info` must be valid.
unsafe fn begin(commands: &CommandBuffer, info: &vk::RenderPassBeginInfo) {
    // SAFETY: the handles are live, the array has the size that is given, and the aspect says which member is set.
    let transfers = unsafe {
        let values = array(info.p_clear_values, info.clear_value_count);
        handle(info.render_pass).transfers(&handle(info.framebuffer), info.render_area, |number, aspect| {
            values.get(number as usize).map(|value| match aspect {
                vk::ImageAspectFlags::COLOR => value.color.uint32,
                _ => super::transfers::words_of(&value.depth_stencil),
            })
        })
    };
    lock(commands).transfer(transfers);
}

entry_points!(
    fn vkCreateRenderPass(
        _: &Device,
        info: &vk::RenderPassCreateInfo,
        _: Allocator,
        out: NewHandle<RenderPass>,
    ) -> Result {
        create(out, render_pass!(info, vk::AttachmentReference))
    }

    fn vkCreateRenderPass2(
        _: &Device,
        info: &vk::RenderPassCreateInfo2,
        _: Allocator,
        out: NewHandle<RenderPass>,
    ) -> Result {
        create(out, render_pass!(info, vk::AttachmentReference2))
    }

    fn vkDestroyRenderPass(_: &Device, _: Doomed<RenderPass>, _: Allocator) {}

    fn vkGetRenderAreaGranularity(_: &Device, _: Handle<RenderPass>, out: Out<vk::Extent2D>) {
        out.write(vk::Extent2D { width: 1, height: 1 });
    }

    fn vkCreateFramebuffer(
        _: &Device,
        info: &vk::FramebufferCreateInfo,
        _: Allocator,
        out: NewHandle<Framebuffer>,
    ) -> Result {
        // SAFETY: the array has the size that is given, and the handles are live.
        let views = unsafe { array(info.p_attachments, info.attachment_count).iter().map(|&it| handle(it).share()) };
        create(out, Framebuffer { views: views.collect(), layers: info.layers })
    }

    fn vkDestroyFramebuffer(_: &Device, _: Doomed<Framebuffer>, _: Allocator) {}

    fn vkCmdBeginRenderPass(commands: &CommandBuffer, info: &vk::RenderPassBeginInfo, _: vk::SubpassContents) {
        // SAFETY: the structure is valid.
        unsafe { begin(commands, info) }
    }

    fn vkCmdBeginRenderPass2(commands: &CommandBuffer, info: &vk::RenderPassBeginInfo, _: Unread) {
        // SAFETY: the structure is valid.
        unsafe { begin(commands, info) }
    }
);

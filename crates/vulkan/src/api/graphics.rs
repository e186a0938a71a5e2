//! Images and graphics, which don't work. Their objects can be made and destroyed, since some compute programs make a
//! dummy of each; anything that would use them fails and says why.

use std::mem::MaybeUninit;

use ash::vk;

use super::boundary::{Allocator, Out, Unread, out_array};
use super::device::Device;
use super::handles::{CommandBuffer, Doomed, Handle, Inert, NewHandle, create};
use super::memory::{report_requirements, requirements};
use crate::claims;
use crate::error::{Result, failure, lock};
use crate::limits::BUFFER_ALIGNMENT;

/// An image holds nothing, but programs expect to allocate memory for it.
const IMAGE_BYTES: u64 = BUFFER_ALIGNMENT;

/// Finds the functions that are there only because programs load every core function.
pub fn refusal(name: &str) -> vk::PFN_vkVoidFunction {
    let listed = |names: &str, rest: Option<&str>| rest.is_some_and(|rest| names.split(' ').any(|name| name == rest));
    // In the C calling convention a function may ignore trailing arguments, so one serves for many.
    entry_point(match name {
        _ if listed(IMAGE_COMMANDS, name.strip_prefix("vkCmd")) => "refuse_image_command",
        _ if listed(GRAPHICS_COMMANDS, name.strip_prefix("vkCmd")) => "refuse_graphics_command",
        _ if listed(GRAPHICS_STATE, name.strip_prefix("vkCmdSet")) => "refuse_graphics_command",
        _ if listed(INERT_OBJECTS, name.strip_prefix("vkCreate")) => "create_inert",
        _ if listed(INERT_OBJECTS, name.strip_prefix("vkDestroy")) => "destroy_inert",
        "vkCreateRenderPass2" => "create_inert",
        _ => return None,
    })
}

const INERT_OBJECTS: &str = "BufferView Framebuffer Image ImageView RenderPass Sampler SamplerYcbcrConversion";

const IMAGE_COMMANDS: &str = "BlitImage BlitImage2 ClearColorImage ClearDepthStencilImage CopyBufferToImage \
    CopyBufferToImage2 CopyImage CopyImage2 CopyImageToBuffer CopyImageToBuffer2 ResolveImage ResolveImage2";

const GRAPHICS_COMMANDS: &str = "BeginQuery BeginRenderPass BeginRenderPass2 BeginRendering BindIndexBuffer \
    BindVertexBuffers BindVertexBuffers2 ClearAttachments Draw DrawIndexed DrawIndexedIndirect \
    DrawIndexedIndirectCount DrawIndirect DrawIndirectCount EndQuery EndRenderPass EndRenderPass2 EndRendering \
    NextSubpass NextSubpass2";

const GRAPHICS_STATE: &str = "BlendConstants CullMode DepthBias DepthBiasEnable DepthBounds DepthBoundsTestEnable \
    DepthCompareOp DepthTestEnable DepthWriteEnable FrontFace LineWidth PrimitiveRestartEnable PrimitiveTopology \
    RasterizerDiscardEnable Scissor ScissorWithCount StencilCompareMask StencilOp StencilReference StencilTestEnable \
    StencilWriteMask Viewport ViewportWithCount";

entry_points!(
    fn refuse_image_command(commands: &CommandBuffer) {
        lock(commands).fail(failure!(ERROR_FEATURE_NOT_PRESENT, "commands on images are not supported"));
    }

    fn refuse_graphics_command(commands: &CommandBuffer) {
        lock(commands).fail(claims::GRAPHICS_QUEUE.refuse("a graphics command"));
    }

    fn create_inert(_: &Device, _: Unread, _: Allocator, out: NewHandle<Inert>) -> Result {
        create(out, Inert)
    }

    fn destroy_inert(_: &Device, _: Doomed<Inert>, _: Allocator) {}

    fn vkCreateGraphicsPipelines(
        _: &Device,
        _: Handle<Inert>,
        count: u32,
        _: Unread,
        _: Allocator,
        out: *mut vk::Pipeline,
    ) -> Result {
        // SAFETY: the array has the size that is given.
        unsafe { out_array(out, count) }.fill(MaybeUninit::new(vk::Pipeline::null()));
        Err(claims::GRAPHICS_QUEUE.refuse("a graphics pipeline"))
    }

    fn vkGetImageMemoryRequirements(_: &Device, _: Handle<Inert>, out: Out<vk::MemoryRequirements>) {
        out.write(requirements(IMAGE_BYTES));
    }

    fn vkGetImageMemoryRequirements2(_: &Device, _: Unread, out: Out<vk::MemoryRequirements2>) {
        // SAFETY: the chain is valid.
        unsafe { report_requirements(IMAGE_BYTES, out) }
    }

    fn vkGetDeviceImageMemoryRequirements(_: &Device, _: Unread, out: Out<vk::MemoryRequirements2>) {
        // SAFETY: the chain is valid.
        unsafe { report_requirements(IMAGE_BYTES, out) }
    }

    fn vkBindImageMemory(_: &Device, _: Handle<Inert>, _: vk::DeviceMemory, _: u64) -> Result {
        Ok(())
    }

    fn vkBindImageMemory2(_: &Device, _: u32, _: Unread) -> Result {
        Ok(())
    }

    fn vkGetImageSubresourceLayout(_: &Device, _: Handle<Inert>, _: Unread, out: Out<vk::SubresourceLayout>) {
        out.write(Default::default());
    }

    fn vkGetImageSparseMemoryRequirements(_: &Device, _: Handle<Inert>, count: Out<u32>, _: Unread) {
        count.write(0);
    }

    fn vkGetImageSparseMemoryRequirements2(_: &Device, _: Unread, count: Out<u32>, _: Unread) {
        count.write(0);
    }

    fn vkGetDeviceImageSparseMemoryRequirements(_: &Device, _: Unread, count: Out<u32>, _: Unread) {
        count.write(0);
    }

    fn vkGetRenderAreaGranularity(_: &Device, _: Handle<Inert>, out: Out<vk::Extent2D>) {
        out.write(vk::Extent2D { width: 1, height: 1 });
    }

    fn vkQueueBindSparse(_: vk::Queue, _: u32, _: Unread, _: vk::Fence) -> Result {
        Err(failure!(ERROR_FEATURE_NOT_PRESENT, "sparse resources are not supported"))
    }
);

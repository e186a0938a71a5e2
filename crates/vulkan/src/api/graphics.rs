//! The core functions that don't work, most of which draw. They are there because programs load every core function.

use std::mem::MaybeUninit;

use ash::vk;

use super::boundary::{Allocator, Unread, out_array};
use super::device::Device;
use super::handles::{CommandBuffer, Handle, Inert};
use crate::claims;
use crate::error::{Result, failure, lock};

/// Finds the functions that can only fail, or have nothing to do.
pub fn refusal(name: &str) -> vk::PFN_vkVoidFunction {
    let listed = |names: &str, rest: Option<&str>| rest.is_some_and(|rest| names.split(' ').any(|name| name == rest));
    // In the C calling convention a function may ignore trailing arguments, so one serves for many.
    entry_point(match name {
        _ if listed(DRAWING_COMMANDS, name.strip_prefix("vkCmd")) => "refuse_drawing",
        _ if listed(IDLE_COMMANDS, name.strip_prefix("vkCmd")) => "do_nothing",
        _ if listed(GRAPHICS_STATE, name.strip_prefix("vkCmdSet")) => "do_nothing",
        "vkDestroySamplerYcbcrConversion" => "do_nothing",
        _ => return None,
    })
}

const DRAWING_COMMANDS: &str = "BeginQuery BeginRendering ClearAttachments Draw DrawIndexed DrawIndexedIndirect \
    DrawIndexedIndirectCount DrawIndirect DrawIndirectCount";

/// With nothing drawn, a render pass does all of its work as it begins.
const IDLE_COMMANDS: &str = "BindIndexBuffer BindVertexBuffers BindVertexBuffers2 EndQuery EndRenderPass \
    EndRenderPass2 EndRendering NextSubpass NextSubpass2";

const GRAPHICS_STATE: &str = "BlendConstants CullMode DepthBias DepthBiasEnable DepthBounds DepthBoundsTestEnable \
    DepthCompareOp DepthTestEnable DepthWriteEnable FrontFace LineWidth PrimitiveRestartEnable PrimitiveTopology \
    RasterizerDiscardEnable Scissor ScissorWithCount StencilCompareMask StencilOp StencilReference StencilTestEnable \
    StencilWriteMask Viewport ViewportWithCount";

entry_points!(
    fn refuse_drawing(commands: &CommandBuffer) {
        lock(commands).fail(claims::GRAPHICS_QUEUE.refuse("a graphics command"));
    }

    fn do_nothing() {}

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

    fn vkCreateSamplerYcbcrConversion(_: &Device, _: Unread, _: Allocator, _: Unread) -> Result {
        Err(failure!(ERROR_FEATURE_NOT_PRESENT, "YCbCr conversions are not supported"))
    }

    fn vkQueueBindSparse(_: vk::Queue, _: u32, _: Unread, _: vk::Fence) -> Result {
        Err(failure!(ERROR_FEATURE_NOT_PRESENT, "sparse resources are not supported"))
    }
);

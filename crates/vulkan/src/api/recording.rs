//! Command pools, command buffers, and the commands that they take.

use std::sync::Mutex;

use ash::vk;

use super::boundary::{Allocator, Unread, array, out_array};
use super::descriptors::{Template, apply_write};
use super::device::Device;
use super::handles::{CommandBuffer, Dispatchable, Doomed, Handle, NewHandle, create, handle};
use crate::commands::{Command, Groups};
use crate::descriptors::{PipelineLayout, Set};
use crate::error::{Result, lock};
use crate::memory::Buffer;
use crate::pipeline::Pipeline;
use crate::pool::Pool;
use crate::queries::QueryPool;
use crate::recorder::Recorder;
use crate::sync::Signal;

type CommandPool = Pool<CommandBuffer>;

fn reset(commands: &CommandBuffer) {
    *lock(commands) = Recorder::default();
}

fn copy(from: &Buffer, from_offset: u64, to: &Buffer, to_offset: u64, size: u64) -> Command {
    Command::Copy { from: from.span(from_offset, size), to: to.span(to_offset, size) }
}

fn wait_for(commands: &CommandBuffer, events: &[Handle<Signal>]) {
    events.iter().for_each(|event| lock(commands).record(Command::WaitEvent(event.share())));
}

entry_points!(
    fn vkCreateCommandPool(
        _: &Device,
        _: &vk::CommandPoolCreateInfo,
        _: Allocator,
        out: NewHandle<CommandPool>,
    ) -> Result {
        create(out, Pool::new())
    }

    fn vkDestroyCommandPool(_: &Device, _: Doomed<CommandPool>, _: Allocator) {}

    fn vkResetCommandPool(_: &Device, pool: Handle<CommandPool>, _: u32) -> Result {
        pool.for_each(reset);
        Ok(())
    }

    fn vkTrimCommandPool(_: &Device, _: Handle<CommandPool>, _: u32) {}

    fn vkAllocateCommandBuffers(
        _: &Device,
        info: &vk::CommandBufferAllocateInfo,
        out: *mut *const CommandBuffer,
    ) -> Result {
        // SAFETY: the handle is live, and the array has the size that is given.
        let (pool, out) = unsafe { (handle(info.command_pool), out_array(out, info.command_buffer_count)) };
        pool.add(out, |_| Ok(Dispatchable::new(Mutex::default())))
    }

    fn vkFreeCommandBuffers(_: &Device, pool: Handle<CommandPool>, count: u32, buffers: *const *const CommandBuffer) {
        // SAFETY: the array has the size that is given.
        unsafe { array(buffers, count) }.iter().for_each(|&buffer| pool.remove(buffer));
    }

    fn vkBeginCommandBuffer(commands: &CommandBuffer, _: &vk::CommandBufferBeginInfo) -> Result {
        reset(commands);
        Ok(())
    }

    fn vkResetCommandBuffer(commands: &CommandBuffer, _: u32) -> Result {
        reset(commands);
        Ok(())
    }

    fn vkEndCommandBuffer(commands: &CommandBuffer) -> Result {
        lock(commands).finished().map(drop)
    }

    fn vkCmdExecuteCommands(commands: &CommandBuffer, count: u32, secondaries: *const Handle<CommandBuffer>) {
        // SAFETY: the array has the size that is given.
        for secondary in unsafe { array(secondaries, count) } {
            let recorded = lock(secondary).finished();
            lock(commands).include(recorded);
        }
    }

    fn vkCmdBindPipeline(commands: &CommandBuffer, _: vk::PipelineBindPoint, pipeline: Handle<Pipeline>) {
        lock(commands).bind_pipeline(pipeline.share());
    }

    fn vkCmdBindDescriptorSets(
        commands: &CommandBuffer,
        point: vk::PipelineBindPoint,
        _: Handle<PipelineLayout>,
        first: u32,
        count: u32,
        sets: *const Handle<Set>,
        offset_count: u32,
        offsets: *const u32,
    ) {
        if point == vk::PipelineBindPoint::COMPUTE {
            // SAFETY: the arrays have the sizes that are given.
            let (sets, offsets) = unsafe { (array(sets, count), array(offsets, offset_count)) };
            lock(commands).bind_sets(first, sets.iter().map(Handle::share), offsets);
        }
    }

    fn vkCmdPushDescriptorSetKHR(
        commands: &CommandBuffer,
        point: vk::PipelineBindPoint,
        layout: Handle<PipelineLayout>,
        index: u32,
        count: u32,
        writes: *const vk::WriteDescriptorSet,
    ) {
        if point == vk::PipelineBindPoint::COMPUTE {
            // SAFETY: the array has the size that is given, and valid items.
            let apply = |set: &Set| unsafe { array(writes, count).iter().for_each(|write| apply_write(set, write)) };
            lock(commands).push_descriptors(index, &layout.sets[index as usize], apply);
        }
    }

    fn vkCmdPushDescriptorSetWithTemplateKHR(
        commands: &CommandBuffer,
        template: Handle<Template>,
        layout: Handle<PipelineLayout>,
        index: u32,
        data: *const u8,
    ) {
        if template.bind_point == vk::PipelineBindPoint::COMPUTE {
            // SAFETY: the data is laid out as the template says.
            let apply = |set: &Set| unsafe { template.apply(set, data) };
            lock(commands).push_descriptors(index, &layout.sets[index as usize], apply);
        }
    }

    fn vkCmdPushConstants(
        commands: &CommandBuffer,
        _: Handle<PipelineLayout>,
        stages: vk::ShaderStageFlags,
        offset: u32,
        size: u32,
        bytes: *const u8,
    ) {
        if stages.contains(vk::ShaderStageFlags::COMPUTE) {
            // SAFETY: the data has the size that is given.
            lock(commands).push_constants(offset, unsafe { array(bytes, size) });
        }
    }

    fn vkCmdDispatch(commands: &CommandBuffer, x: u32, y: u32, z: u32) {
        lock(commands).dispatch([0; 3], Groups::Direct([x, y, z]));
    }

    fn vkCmdDispatchBase(commands: &CommandBuffer, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32) {
        lock(commands).dispatch([base_x, base_y, base_z], Groups::Direct([x, y, z]));
    }

    fn vkCmdDispatchIndirect(commands: &CommandBuffer, buffer: Handle<Buffer>, offset: u64) {
        lock(commands).dispatch([0; 3], Groups::Indirect(buffer.span(offset, vk::WHOLE_SIZE)));
    }

    fn vkCmdCopyBuffer(
        commands: &CommandBuffer,
        from: Handle<Buffer>,
        to: Handle<Buffer>,
        count: u32,
        regions: *const vk::BufferCopy,
    ) {
        // SAFETY: the array has the size that is given.
        for region in unsafe { array(regions, count) } {
            lock(commands).record(copy(&from, region.src_offset, &to, region.dst_offset, region.size));
        }
    }

    fn vkCmdCopyBuffer2(commands: &CommandBuffer, info: &vk::CopyBufferInfo2) {
        // SAFETY: the handles are live, and the array has the size that is given.
        let (from, to, regions) =
            unsafe { (handle(info.src_buffer), handle(info.dst_buffer), array(info.p_regions, info.region_count)) };
        for region in regions {
            lock(commands).record(copy(&from, region.src_offset, &to, region.dst_offset, region.size));
        }
    }

    fn vkCmdFillBuffer(commands: &CommandBuffer, buffer: Handle<Buffer>, offset: u64, size: u64, word: u32) {
        lock(commands).record(Command::Fill { to: buffer.span(offset, size), word });
    }

    fn vkCmdUpdateBuffer(commands: &CommandBuffer, buffer: Handle<Buffer>, offset: u64, size: u64, bytes: *const u8) {
        // SAFETY: the data has the size that is given.
        let bytes = unsafe { array(bytes, size) }.into();
        lock(commands).record(Command::Update { to: buffer.span(offset, size), bytes });
    }

    fn vkCmdPipelineBarrier(
        _: &CommandBuffer,
        _: u32,
        _: u32,
        _: u32,
        _: u32,
        _: Unread,
        _: u32,
        _: Unread,
        _: u32,
        _: Unread,
    ) {
    }

    fn vkCmdPipelineBarrier2(_: &CommandBuffer, _: Unread) {}

    fn vkCmdSetDeviceMask(_: &CommandBuffer, _: u32) {}

    fn vkCmdSetEvent(commands: &CommandBuffer, event: Handle<Signal>, _: vk::PipelineStageFlags) {
        lock(commands).record(Command::SetEvent(event.share()));
    }

    fn vkCmdSetEvent2(commands: &CommandBuffer, event: Handle<Signal>, _: Unread) {
        lock(commands).record(Command::SetEvent(event.share()));
    }

    fn vkCmdResetEvent(commands: &CommandBuffer, event: Handle<Signal>, _: vk::PipelineStageFlags) {
        lock(commands).record(Command::ResetEvent(event.share()));
    }

    fn vkCmdResetEvent2(commands: &CommandBuffer, event: Handle<Signal>, _: vk::PipelineStageFlags2) {
        lock(commands).record(Command::ResetEvent(event.share()));
    }

    fn vkCmdWaitEvents(
        commands: &CommandBuffer,
        count: u32,
        events: *const Handle<Signal>,
        _: u32,
        _: u32,
        _: u32,
        _: Unread,
        _: u32,
        _: Unread,
        _: u32,
        _: Unread,
    ) {
        // SAFETY: the array has the size that is given.
        wait_for(commands, unsafe { array(events, count) });
    }

    fn vkCmdWaitEvents2(commands: &CommandBuffer, count: u32, events: *const Handle<Signal>, _: Unread) {
        // SAFETY: the array has the size that is given.
        wait_for(commands, unsafe { array(events, count) });
    }

    fn vkCmdWriteTimestamp(commands: &CommandBuffer, _: vk::PipelineStageFlags, pool: Handle<QueryPool>, query: u32) {
        lock(commands).record(Command::Timestamp { pool: pool.share(), query });
    }

    fn vkCmdWriteTimestamp2(commands: &CommandBuffer, _: vk::PipelineStageFlags2, pool: Handle<QueryPool>, query: u32) {
        lock(commands).record(Command::Timestamp { pool: pool.share(), query });
    }

    fn vkCmdResetQueryPool(commands: &CommandBuffer, pool: Handle<QueryPool>, first: u32, count: u32) {
        lock(commands).record(Command::ResetQueries { pool: pool.share(), range: first..first + count });
    }

    fn vkCmdCopyQueryPoolResults(
        commands: &CommandBuffer,
        pool: Handle<QueryPool>,
        first: u32,
        count: u32,
        buffer: Handle<Buffer>,
        offset: u64,
        stride: u64,
        flags: vk::QueryResultFlags,
    ) {
        let (range, to) = (first..first + count, buffer.span(offset, vk::WHOLE_SIZE));
        lock(commands).record(Command::CopyQueries { pool: pool.share(), range, to, stride, flags });
    }
);

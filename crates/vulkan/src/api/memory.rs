//! Memory and buffers.

use ash::vk;

use super::boundary::{Allocator, Out, Unread, array, chained, chained_out, clear_after_header};
use super::device::Device;
use super::handles::{Doomed, Handle, NewHandle, create, handle};
use crate::error::Result;
use crate::limits::BUFFER_ALIGNMENT;
use crate::memory::{Buffer, Memory, Reach};

pub fn requirements(size: u64) -> vk::MemoryRequirements {
    let size = size.checked_next_multiple_of(BUFFER_ALIGNMENT).unwrap_or(size);
    vk::MemoryRequirements { size, alignment: BUFFER_ALIGNMENT, memory_type_bits: 1 }
}

/// # Safety
///
/// The chain of `out` must be valid.
pub unsafe fn report_requirements(size: u64, out: Out<vk::MemoryRequirements2>) {
    write_members!(out, memory_requirements: requirements(size));
    // SAFETY: the caller vouches for it.
    if let Some(dedicated) = unsafe { chained_out::<vk::MemoryDedicatedRequirements>(out) } {
        clear_after_header(dedicated);
    }
}

fn fitting(device: &Device, size: u64) -> Result<u64> {
    if size <= device.settings.heap_bytes { Ok(size) } else { Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) }
}

entry_points!(
    fn vkAllocateMemory(
        device: &Device,
        info: &vk::MemoryAllocateInfo,
        _: Allocator,
        out: NewHandle<Memory>,
    ) -> Result {
        // SAFETY: the chain is valid.
        let more = unsafe { chained::<vk::MemoryAllocateFlagsInfo>(info.p_next) };
        let has_address = more.is_some_and(|more| more.flags.contains(vk::MemoryAllocateFlags::DEVICE_ADDRESS));
        let reach = if has_address { Reach::DeviceAddresses } else { Reach::Descriptors };
        create(out, Memory::allocate(fitting(device, info.allocation_size)?, reach)?)
    }

    fn vkFreeMemory(_: &Device, _: Doomed<Memory>, _: Allocator) {}

    fn vkMapMemory(_: &Device, memory: Handle<Memory>, offset: u64, _: u64, _: u32, out: Out<*mut u8>) -> Result {
        out.write(memory.pointer(offset));
        Ok(())
    }

    fn vkUnmapMemory(_: &Device, _: Handle<Memory>) {}

    fn vkFlushMappedMemoryRanges(_: &Device, _: u32, _: Unread) -> Result {
        Ok(())
    }

    fn vkInvalidateMappedMemoryRanges(_: &Device, _: u32, _: Unread) -> Result {
        Ok(())
    }

    fn vkGetDeviceMemoryCommitment(_: &Device, _: Handle<Memory>, out: Out<u64>) {
        out.write(0);
    }

    fn vkGetDeviceGroupPeerMemoryFeatures(_: &Device, _: u32, _: u32, _: u32, out: Out<vk::PeerMemoryFeatureFlags>) {
        out.write(vk::PeerMemoryFeatureFlags::COPY_DST);
    }

    fn vkCreateBuffer(device: &Device, info: &vk::BufferCreateInfo, _: Allocator, out: NewHandle<Buffer>) -> Result {
        create(out, Buffer::new(fitting(device, info.size)?))
    }

    fn vkDestroyBuffer(_: &Device, _: Doomed<Buffer>, _: Allocator) {}

    fn vkGetBufferMemoryRequirements(_: &Device, buffer: Handle<Buffer>, out: Out<vk::MemoryRequirements>) {
        out.write(requirements(buffer.size));
    }

    fn vkGetBufferMemoryRequirements2(
        _: &Device,
        info: &vk::BufferMemoryRequirementsInfo2,
        out: Out<vk::MemoryRequirements2>,
    ) {
        // SAFETY: the handle is live, and the chain is valid.
        unsafe { report_requirements(handle(info.buffer).size, out) }
    }

    fn vkGetDeviceBufferMemoryRequirements(
        _: &Device,
        info: &vk::DeviceBufferMemoryRequirements,
        out: Out<vk::MemoryRequirements2>,
    ) {
        // SAFETY: the pointer and the chain are valid.
        unsafe { report_requirements((*info.p_create_info).size, out) }
    }

    fn vkBindBufferMemory(_: &Device, buffer: Handle<Buffer>, memory: Handle<Memory>, offset: u64) -> Result {
        buffer.bind(&memory.share(), offset)
    }

    fn vkBindBufferMemory2(_: &Device, count: u32, infos: *const vk::BindBufferMemoryInfo) -> Result {
        // SAFETY: the array has the size that is given, and the handles are live.
        unsafe {
            let mut infos = array(infos, count).iter();
            infos.try_for_each(|info| handle(info.buffer).bind(&handle(info.memory).share(), info.memory_offset))
        }
    }

    fn vkGetBufferDeviceAddress(device: &Device, info: &vk::BufferDeviceAddressInfo) -> u64 {
        // SAFETY: the handle is live.
        unsafe { handle(info.buffer) }.device_address(device.settings.sanitizer.as_deref())
    }

    fn vkGetBufferOpaqueCaptureAddress(_: &Device, _: Unread) -> u64 {
        0
    }

    fn vkGetDeviceMemoryOpaqueCaptureAddress(_: &Device, _: Unread) -> u64 {
        0
    }
);

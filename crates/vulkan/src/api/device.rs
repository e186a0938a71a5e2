//! The device and its queue.

use ash::vk;
use smallvec::SmallVec;

use super::boundary::{Allocator, Out, array, chained};
use super::handles::{Dispatchable, Doomed, Handle, NewHandle, create, handle};
use super::lookup::Enabled;
use crate::error::{Result, lock};
use crate::heap;
use crate::private_data::Slot;
use crate::queue::{Milestone, Queue, Submission};
use crate::settings::Settings;
use crate::sync::Signal;

pub type Device = Dispatchable<DeviceState>;

pub struct DeviceState {
    pub settings: Settings,
    pub robustness: Robustness,
    pub enabled: Enabled,
    pub queue: Dispatchable<Queue>,
}

/// The features that the program has enabled and that call for checked bounds, whatever the settings say.
#[derive(Clone, Copy)]
pub struct Robustness {
    /// A pipeline may turn this off for itself.
    pub buffers: bool,
    pub null_descriptors: bool,
}

/// # Safety
///
/// The handles must be live. The kernels must keep to the memory that Vulkan allows them.
unsafe fn submission(
    waits: impl Iterator<Item = (vk::Semaphore, u64)>,
    command_buffers: impl Iterator<Item = vk::CommandBuffer>,
    signals: impl Iterator<Item = (vk::Semaphore, u64)>,
) -> Result<Submission> {
    // SAFETY: the caller vouches for it.
    unsafe {
        let milestone = |(semaphore, value)| Milestone::new(handle::<vk::Semaphore>(semaphore).share(), value);
        let command_buffers = command_buffers.map(|buffer| lock(&handle(buffer)).finished()).collect::<Result<_>>()?;
        Ok(Submission::new(waits.map(milestone).collect(), command_buffers, signals.map(milestone).collect()))
    }
}

/// # Safety
///
/// `info` must be valid.
unsafe fn first_form(info: &vk::SubmitInfo) -> Result<Submission> {
    // SAFETY: the chain is valid, the arrays have the sizes that are given, and the handles are live.
    unsafe {
        let values = chained::<vk::TimelineSemaphoreSubmitInfo>(info.p_next).copied().unwrap_or_default();
        let paired = |semaphores, count: u32, values, value_count: u32| {
            let values = array::<u64>(values, value_count).iter().copied().chain(std::iter::repeat(0));
            array::<vk::Semaphore>(semaphores, count).iter().copied().zip(values)
        };
        submission(
            paired(
                info.p_wait_semaphores,
                info.wait_semaphore_count,
                values.p_wait_semaphore_values,
                values.wait_semaphore_value_count,
            ),
            array(info.p_command_buffers, info.command_buffer_count).iter().copied(),
            paired(
                info.p_signal_semaphores,
                info.signal_semaphore_count,
                values.p_signal_semaphore_values,
                values.signal_semaphore_value_count,
            ),
        )
    }
}

/// # Safety
///
/// `info` must be valid.
unsafe fn second_form(info: &vk::SubmitInfo2) -> Result<Submission> {
    let pair = |info: &vk::SemaphoreSubmitInfo| (info.semaphore, info.value);
    // SAFETY: the arrays have the sizes that are given, and the handles are live.
    unsafe {
        submission(
            array(info.p_wait_semaphore_infos, info.wait_semaphore_info_count).iter().map(pair),
            array(info.p_command_buffer_infos, info.command_buffer_info_count).iter().map(|info| info.command_buffer),
            array(info.p_signal_semaphore_infos, info.signal_semaphore_info_count).iter().map(pair),
        )
    }
}

fn submit(queue: &Queue, submissions: impl Iterator<Item = Result<Submission>>, fence: &Handle<Signal>) -> Result {
    let mut submissions = submissions.collect::<Result<SmallVec<[_; 2]>>>()?;
    if fence.get().is_some() {
        let mut last = submissions.pop().unwrap_or_default();
        last.add_fence(fence.share());
        submissions.push(last);
    }
    queue.submit(submissions.into_iter())
}

entry_points!(
    fn vkDestroyDevice(_: Doomed<Device>, _: Allocator) {}

    fn vkGetDeviceQueue(device: &Device, _: u32, _: u32, out: Out<*const Dispatchable<Queue>>) {
        out.write(&device.queue);
    }

    fn vkGetDeviceQueue2(device: &Device, _: &vk::DeviceQueueInfo2, out: Out<*const Dispatchable<Queue>>) {
        out.write(&device.queue);
    }

    fn vkQueueSubmit(
        queue: &Dispatchable<Queue>,
        count: u32,
        infos: *const vk::SubmitInfo,
        fence: Handle<Signal>,
    ) -> Result {
        // SAFETY: the array has the size that is given, and valid items.
        submit(queue, unsafe { array(infos, count).iter().map(|info| first_form(info)) }, &fence)
    }

    fn vkQueueSubmit2(
        queue: &Dispatchable<Queue>,
        count: u32,
        infos: *const vk::SubmitInfo2,
        fence: Handle<Signal>,
    ) -> Result {
        // SAFETY: the array has the size that is given, and valid items.
        submit(queue, unsafe { array(infos, count).iter().map(|info| second_form(info)) }, &fence)
    }

    fn vkQueueWaitIdle(queue: &Dispatchable<Queue>) -> Result {
        queue.wait_until_idle()
    }

    fn vkDeviceWaitIdle(device: &Device) -> Result {
        device.queue.wait_until_idle()
    }

    fn vkCreatePrivateDataSlot(
        _: &Device,
        _: &vk::PrivateDataSlotCreateInfo,
        _: Allocator,
        out: NewHandle<Slot>,
    ) -> Result {
        create(out, Slot::new())
    }

    fn vkDestroyPrivateDataSlot(_: &Device, _: Doomed<Slot>, _: Allocator) {}

    fn vkSetPrivateData(_: &Device, _: vk::ObjectType, object: u64, slot: Handle<Slot>, value: u64) -> Result {
        heap::require_room()?;
        slot.set(object, value);
        Ok(())
    }

    fn vkGetPrivateData(_: &Device, _: vk::ObjectType, object: u64, slot: Handle<Slot>, out: Out<u64>) {
        out.write(slot.value(object));
    }
);

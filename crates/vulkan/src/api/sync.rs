//! Fences, semaphores, events and queries, as the host sees them.

use ash::vk;

use super::boundary::{Allocator, Out, array, array_mut, chained};
use super::device::Device;
use super::handles::{Doomed, Handle, NewHandle, create, handle};
use crate::error::{Result, failure};
use crate::queries::QueryPool;
use crate::sync::{FOR_EVER, Signal};

fn wait<T>(device: &Device, nanoseconds: u64, all: bool, items: &[T], is_met: impl Fn(&T) -> bool) -> Result {
    device.monitor().wait(nanoseconds, || if all { items.iter().all(&is_met) } else { items.iter().any(&is_met) })
}

entry_points!(
    fn vkCreateFence(_: &Device, info: &vk::FenceCreateInfo, _: Allocator, out: NewHandle<Signal>) -> Result {
        create(out, Signal::binary(info.flags.contains(vk::FenceCreateFlags::SIGNALED)))
    }

    fn vkDestroyFence(_: &Device, _: Doomed<Signal>, _: Allocator) {}

    fn vkResetFences(_: &Device, count: u32, fences: *const Handle<Signal>) -> Result {
        // SAFETY: the array has the size that is given.
        unsafe { array(fences, count) }.iter().for_each(|fence| fence.reset());
        Ok(())
    }

    fn vkGetFenceStatus(device: &Device, fence: Handle<Signal>) -> Result {
        if fence.is_set() {
            return Ok(());
        }
        // Programs spin on this, and the queue's thread may need the core.
        std::thread::yield_now();
        device.monitor().status().and(Err(vk::Result::NOT_READY))
    }

    fn vkWaitForFences(
        device: &Device,
        count: u32,
        fences: *const Handle<Signal>,
        all: vk::Bool32,
        timeout: u64,
    ) -> Result {
        // SAFETY: the array has the size that is given.
        wait(device, timeout, all != vk::FALSE, unsafe { array(fences, count) }, |fence| fence.is_set())
    }

    fn vkCreateSemaphore(_: &Device, info: &vk::SemaphoreCreateInfo, _: Allocator, out: NewHandle<Signal>) -> Result {
        // SAFETY: the chain is valid.
        let kind = unsafe { chained::<vk::SemaphoreTypeCreateInfo>(info.p_next) };
        let timeline = kind.filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE);
        create(out, timeline.map_or(Signal::binary(false), |kind| Signal::timeline(kind.initial_value)))
    }

    fn vkDestroySemaphore(_: &Device, _: Doomed<Signal>, _: Allocator) {}

    fn vkGetSemaphoreCounterValue(device: &Device, semaphore: Handle<Signal>, out: Out<u64>) -> Result {
        out.write(semaphore.value());
        device.monitor().status()
    }

    fn vkSignalSemaphore(device: &Device, info: &vk::SemaphoreSignalInfo) -> Result {
        // SAFETY: the handle is live.
        device.monitor().set(&*unsafe { handle(info.semaphore) }, info.value);
        Ok(())
    }

    fn vkWaitSemaphores(device: &Device, info: &vk::SemaphoreWaitInfo, timeout: u64) -> Result {
        let (count, all) = (info.semaphore_count, !info.flags.contains(vk::SemaphoreWaitFlags::ANY));
        // SAFETY: both arrays have the size that is given, and the handles are live.
        let waits = Vec::from_iter(unsafe {
            array(info.p_semaphores, count).iter().map(|&semaphore| handle(semaphore)).zip(array(info.p_values, count))
        });
        wait(device, timeout, all, &waits, |(semaphore, value)| semaphore.value() >= **value)
    }

    fn vkCreateEvent(_: &Device, _: &vk::EventCreateInfo, _: Allocator, out: NewHandle<Signal>) -> Result {
        create(out, Signal::binary(false))
    }

    fn vkDestroyEvent(_: &Device, _: Doomed<Signal>, _: Allocator) {}

    fn vkGetEventStatus(device: &Device, event: Handle<Signal>) -> Result {
        device.monitor().status()?;
        Err(if event.is_set() { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET })
    }

    fn vkSetEvent(device: &Device, event: Handle<Signal>) -> Result {
        device.monitor().set(&event, 1);
        Ok(())
    }

    fn vkResetEvent(_: &Device, event: Handle<Signal>) -> Result {
        event.reset();
        Ok(())
    }

    fn vkCreateQueryPool(
        _: &Device,
        info: &vk::QueryPoolCreateInfo,
        _: Allocator,
        out: NewHandle<QueryPool>,
    ) -> Result {
        if info.query_type != vk::QueryType::TIMESTAMP {
            return Err(failure!(ERROR_FEATURE_NOT_PRESENT, "queries other than timestamps are not supported"));
        }
        create(out, QueryPool::new(info.query_count)?)
    }

    fn vkDestroyQueryPool(_: &Device, _: Doomed<QueryPool>, _: Allocator) {}

    fn vkResetQueryPool(_: &Device, pool: Handle<QueryPool>, first: u32, count: u32) {
        pool.reset(first..first + count);
    }

    fn vkGetQueryPoolResults(
        device: &Device,
        pool: Handle<QueryPool>,
        first: u32,
        count: u32,
        size: usize,
        data: *mut u8,
        stride: u64,
        flags: vk::QueryResultFlags,
    ) -> Result {
        let range = first..first + count;
        let patience = if flags.contains(vk::QueryResultFlags::WAIT) { FOR_EVER } else { 0 };
        let waited = device.monitor().wait(patience, || pool.are_available(range.clone()));
        // SAFETY: the data has the size that is given.
        let data = unsafe { array_mut(data, size) };
        for (offset, bytes) in pool.results(range, stride, flags) {
            data[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        waited.map_err(|code| if code == vk::Result::TIMEOUT { vk::Result::NOT_READY } else { code })
    }
);

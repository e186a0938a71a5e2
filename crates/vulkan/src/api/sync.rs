//! Fences, semaphores, events and queries, as the host sees them.

use ash::vk;
use smallvec::SmallVec;

use super::boundary::{Allocator, Out, array, chained, out_array};
use super::device::Device;
use super::handles::{Doomed, Handle, NewHandle, create, handle};
use crate::error::{Result, failure};
use crate::queries::QueryPool;
use crate::queue::Quorum;
use crate::sync::{Signal, Timeout};

/// Gives `NOT_READY` where a wait would give `TIMEOUT`.
fn readiness(waited: Result) -> Result {
    waited.map_err(|code| if code == vk::Result::TIMEOUT { vk::Result::NOT_READY } else { code })
}

entry_points!(
    fn vkCreateFence(_: &Device, info: &vk::FenceCreateInfo, _: Allocator, out: NewHandle<Signal>) -> Result {
        let is_set = info.flags.contains(vk::FenceCreateFlags::SIGNALED);
        create(out, Signal::binary(if is_set { Signal::SET } else { Signal::UNSET }))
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
        readiness(device.queue.wait(Timeout::AT_ONCE, || fence.is_set()))
    }

    fn vkWaitForFences(
        device: &Device,
        count: u32,
        fences: *const Handle<Signal>,
        all: vk::Bool32,
        timeout: u64,
    ) -> Result {
        // SAFETY: the array has the size that is given.
        let fences = unsafe { array(fences, count) };
        let awaited = SmallVec::<[_; 4]>::from_iter(fences.iter().map(|fence| (&**fence, Signal::SET)));
        let quorum = if all == vk::FALSE { Quorum::Any } else { Quorum::All };
        device.queue.wait_for_signals(Timeout::from_nanoseconds(timeout), quorum, &awaited)
    }

    fn vkCreateSemaphore(_: &Device, info: &vk::SemaphoreCreateInfo, _: Allocator, out: NewHandle<Signal>) -> Result {
        // SAFETY: the chain is valid.
        let kind = unsafe { chained::<vk::SemaphoreTypeCreateInfo>(info.p_next) };
        let timeline = kind.filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE);
        create(out, timeline.map_or(Signal::binary(Signal::UNSET), |kind| Signal::timeline(kind.initial_value)))
    }

    fn vkDestroySemaphore(_: &Device, _: Doomed<Signal>, _: Allocator) {}

    fn vkGetSemaphoreCounterValue(device: &Device, semaphore: Handle<Signal>, out: Out<u64>) -> Result {
        let before = semaphore.value();
        // It counts as a poll, since programs spin on it.
        let _ = device.queue.wait(Timeout::AT_ONCE, || semaphore.value() != before);
        out.write(semaphore.value());
        device.queue.status()
    }

    fn vkSignalSemaphore(device: &Device, info: &vk::SemaphoreSignalInfo) -> Result {
        // SAFETY: the handle is live.
        device.queue.signal_from_host(&*unsafe { handle(info.semaphore) }, info.value);
        Ok(())
    }

    fn vkWaitSemaphores(device: &Device, info: &vk::SemaphoreWaitInfo, timeout: u64) -> Result {
        let (semaphores, count) = (info.p_semaphores.cast::<Handle<Signal>>(), info.semaphore_count);
        // SAFETY: both arrays have the size that is given, and the handles are live.
        let (semaphores, values) = unsafe { (array(semaphores, count), array(info.p_values, count)) };
        let awaited =
            SmallVec::<[_; 4]>::from_iter(semaphores.iter().zip(values).map(|(signal, &value)| (&**signal, value)));
        let quorum = if info.flags.contains(vk::SemaphoreWaitFlags::ANY) { Quorum::Any } else { Quorum::All };
        device.queue.wait_for_signals(Timeout::from_nanoseconds(timeout), quorum, &awaited)
    }

    fn vkCreateEvent(_: &Device, _: &vk::EventCreateInfo, _: Allocator, out: NewHandle<Signal>) -> Result {
        create(out, Signal::binary(Signal::UNSET))
    }

    fn vkDestroyEvent(_: &Device, _: Doomed<Signal>, _: Allocator) {}

    fn vkGetEventStatus(device: &Device, event: Handle<Signal>) -> Result {
        Err(match device.queue.wait(Timeout::AT_ONCE, || event.is_set()) {
            Ok(()) => vk::Result::EVENT_SET,
            Err(vk::Result::TIMEOUT) => vk::Result::EVENT_RESET,
            Err(code) => code,
        })
    }

    fn vkSetEvent(device: &Device, event: Handle<Signal>) -> Result {
        device.queue.signal_from_host(&event, Signal::SET);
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
        let timeout = if flags.contains(vk::QueryResultFlags::WAIT) { Timeout::Never } else { Timeout::AT_ONCE };
        let waited = device.queue.wait(timeout, || pool.are_available(range.clone()));
        // SAFETY: the data has the size that is given.
        let data = unsafe { out_array(data, size) };
        for (offset, bytes) in pool.results(range, stride, flags) {
            data[offset as usize..][..bytes.len()].write_copy_of_slice(&bytes);
        }
        readiness(waited)
    }
);

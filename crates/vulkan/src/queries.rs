//! Timestamp queries.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ash::vk::QueryResultFlags as Flags;
use smallvec::SmallVec;

use crate::error::Result;
use crate::heap;

/// Each query's time in nanoseconds, or 0 until it is available.
pub struct QueryPool(Vec<AtomicU64>);

impl QueryPool {
    pub fn new(count: u32) -> Result<QueryPool> {
        heap::defaults(count as usize).map(QueryPool)
    }

    fn queries(&self, range: Range<u32>) -> impl Iterator<Item = &AtomicU64> {
        self.0.iter().skip(range.start as usize).take(range.len())
    }

    pub fn reset(&self, range: Range<u32>) {
        self.queries(range).for_each(|query| query.store(0, Ordering::Release));
    }

    pub fn stamp(&self, query: u32, time: Duration) {
        self.0[query as usize].store(time.as_nanos() as u64 + 1, Ordering::Release);
    }

    pub fn are_available(&self, range: Range<u32>) -> bool {
        self.queries(range).all(|query| query.load(Ordering::Acquire) != 0)
    }

    /// The numbers that `flags` ask for, each as its byte offset and its bytes.
    pub fn results(
        &self,
        range: Range<u32>,
        stride: u64,
        flags: Flags,
    ) -> impl Iterator<Item = (u64, SmallVec<[u8; 8]>)> {
        let size = if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
        let numbers = self.queries(range).zip(0..).flat_map(move |(query, index)| {
            let (offset, time) = (index * stride, query.load(Ordering::Acquire));
            let availability = (offset + size as u64, u64::from(time != 0));
            [(time != 0).then_some((offset, time)), flags.contains(Flags::WITH_AVAILABILITY).then_some(availability)]
        });
        numbers.flatten().map(move |(offset, number)| (offset, number.to_le_bytes()[..size].into()))
    }
}

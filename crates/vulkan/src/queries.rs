//! Timestamp queries.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use ash::vk::{self, QueryResultFlags as Flags};

use crate::error::Result;

/// Each query's time in nanoseconds, or 0 until it is available.
pub struct QueryPool(Vec<AtomicU64>);

impl QueryPool {
    pub fn new(count: u32) -> Result<QueryPool> {
        let mut queries = Vec::new();
        queries.try_reserve_exact(count as usize).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        queries.resize_with(count as usize, AtomicU64::default);
        Ok(QueryPool(queries))
    }

    fn queries(&self, range: Range<u32>) -> impl Iterator<Item = &AtomicU64> {
        self.0.iter().skip(range.start as usize).take(range.len())
    }

    pub fn reset(&self, range: Range<u32>) {
        self.queries(range).for_each(|query| query.store(0, Ordering::Release));
    }

    pub fn stamp(&self, query: u32) {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        self.0[query as usize].store(EPOCH.elapsed().as_nanos() as u64 + 1, Ordering::Release);
    }

    pub fn are_available(&self, range: Range<u32>) -> bool {
        self.queries(range).all(|query| query.load(Ordering::Acquire) != 0)
    }

    /// The numbers that `flags` ask for, each as its byte offset and its bytes.
    pub fn results(&self, range: Range<u32>, stride: u64, flags: Flags) -> Vec<(u64, Vec<u8>)> {
        let size = if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
        let mut results = Vec::new();
        for (index, query) in self.queries(range).enumerate() {
            let (offset, time) = (index as u64 * stride, query.load(Ordering::Acquire));
            if time != 0 {
                results.push((offset, time.to_le_bytes()[..size].to_vec()));
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                results.push((offset + size as u64, u64::from(time != 0).to_le_bytes()[..size].to_vec()));
            }
        }
        results
    }
}

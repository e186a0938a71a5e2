//! Hands out a dispatch's workgroups in index order.
//!
//! A thread runs its chunk in order too, so the earliest unfinished workgroup is always running, and any workgroup
//! may wait on an earlier one.

use std::num::NonZero;
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// Enough that a clump of slow workgroups is spread over the threads, and few enough that claims cost little.
const CHUNKS_PER_THREAD: u64 = 32;
/// A short dispatch has as few as this, since each chunk starts with a claim and with nothing prefetched.
const LEAST_CHUNKS_PER_THREAD: u64 = 2;
/// A chunk that lasts this long makes up for its start.
const AMPLE_TIME: Duration = Duration::from_micros(50);
/// A thread would spend more on claiming a shorter one than the others would on waiting for it.
const LEAST_TIME: Duration = Duration::from_micros(2);

/// How many workgroups a thread ran in a second in a kernel's latest shared dispatches, or 0 before the first.
#[derive(Default)]
pub(crate) struct Pace(AtomicU64);

impl Pace {
    /// It at most doubles, so that one dispatch with nothing to do leaves the next its small chunks.
    pub(crate) fn note(&self, groups_per_thread: u64, time: Duration) {
        let most = NonZero::new(self.0.load(Ordering::Relaxed)).map_or(u64::MAX, |old| old.get().saturating_mul(2));
        let pace = (groups_per_thread as f64 / time.as_secs_f64()) as u64;
        self.0.store(pace.clamp(1, most), Ordering::Relaxed);
    }

    fn groups_in(&self, time: Duration) -> u64 {
        (self.0.load(Ordering::Relaxed) as f64 * time.as_secs_f64()) as u64
    }
}

/// Has its cache lines to itself, since every thread writes to it.
#[repr(align(128))]
pub(crate) struct Chunks {
    next: AtomicU64,
    total: u64,
    threads: u64,
    sizes: RangeInclusive<u64>,
    unit: u64,
}

impl Chunks {
    /// Every chunk but the last has a multiple of `unit` workgroups.
    pub(crate) fn new(total: u64, threads: usize, unit: u64, pace: &Pace) -> Chunks {
        let threads = threads as u64;
        let [fine, coarse] = [CHUNKS_PER_THREAD, LEAST_CHUNKS_PER_THREAD].map(|chunks| total / chunks / threads);
        let largest = pace.groups_in(AMPLE_TIME).clamp(fine, coarse).max(1);
        let sizes = pace.groups_in(LEAST_TIME).clamp(1, largest)..=largest;
        Chunks { next: AtomicU64::new(0), total, threads, sizes, unit: unit.max(1) }
    }

    pub(crate) fn claim(&self) -> Option<Range<u64>> {
        let claimed = self.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |start| self.end_of_chunk(start));
        claimed.ok().and_then(|start| Some(start..self.end_of_chunk(start)?))
    }

    /// Chunks shrink towards the end, so that the threads finish together.
    fn end_of_chunk(&self, start: u64) -> Option<u64> {
        let left = self.total - start;
        let size = (left / 2 / self.threads).clamp(*self.sizes.start(), *self.sizes.end());
        (left != 0).then(|| start + size.next_multiple_of(self.unit).min(left))
    }
}

/// Splits a range of workgroup indices into `(x range, y, z)` pieces.
pub(crate) fn rows([width, height, _]: [u32; 3], indices: Range<u64>) -> impl Iterator<Item = (Range<u32>, u32, u32)> {
    let row = indices.start / u64::from(width);
    let mut x = (indices.start % u64::from(width)) as u32;
    let (mut y, mut z) = ((row % u64::from(height)) as u32, (row / u64::from(height)) as u32);
    let mut left = indices.end - indices.start;
    std::iter::from_fn(move || {
        let count = NonZero::new(left.min(u64::from(width - x)))?.get();
        let piece = (x..x + count as u32, y, z);
        left -= count;
        (x, y, z) = if y + 1 == height { (0, 0, z + 1) } else { (0, y + 1, z) };
        Some(piece)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_the_grid_once_in_index_order() {
        for (groups @ [width, height, depth], threads, unit) in
            [([1, 1, 1], 2, 0), ([1000, 1, 1], 2, 1), ([7, 5, 30], 3, 1), ([1, 90, 9], 2, 50), ([300, 2, 2], 64, 7)]
        {
            let chunks = Chunks::new(u64::from(width * height * depth), threads, unit, &Pace::default());
            let mut seen = Vec::new();
            while let Some(chunk) = chunks.claim() {
                for (xs, y, z) in rows(groups, chunk) {
                    assert!(!xs.is_empty() && xs.end <= width && y < height);
                    seen.extend(xs.map(|x| (z * height + y) * width + x));
                }
            }
            assert_eq!(seen, Vec::from_iter(0..width * height * depth));
        }
    }

    #[test]
    fn a_few_workgroups_go_out_one_by_one() {
        let chunks = Chunks::new(100, 2, 1, &Pace::default());
        assert_eq!(std::iter::from_fn(|| chunks.claim()).count(), 100);
    }

    #[test]
    fn a_dispatch_that_was_short_goes_out_in_few_chunks() {
        let sizes = |micros| {
            let pace = Pace::default();
            pace.note(320, Duration::from_micros(micros));
            let chunks = Chunks::new(640, 2, 1, &pace);
            Vec::from_iter(std::iter::from_fn(|| chunks.claim()).map(|chunk| chunk.end - chunk.start))
        };
        assert_eq!(sizes(0), [160; 4]);
        assert_eq!(sizes(15), [160, 120, 90, 67, 50, 42, 42, 42, 27]);
        assert_eq!(sizes(10_000)[..50], [10; 50]);
    }

    #[test]
    fn one_empty_dispatch_does_not_make_a_slow_kernel_seem_fast() {
        let pace = Pace::default();
        pace.note(320, Duration::from_secs(1));
        pace.note(320, Duration::ZERO);
        assert_eq!(pace.groups_in(Duration::from_secs(1)), 640);
    }

    #[test]
    fn the_largest_counts_do_not_overflow() {
        let (max, total) = (u32::MAX, u64::from(u32::MAX).pow(2));
        let rows = Vec::from_iter(rows([max, 1, max], total - u64::from(max) - 1..total));
        assert_eq!(rows, [(max - 1..max, 0, max - 2), (0..max, 0, max - 1)]);
    }
}

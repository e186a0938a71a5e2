//! Hands out a dispatch's workgroups in index order.
//!
//! A thread runs its chunk in order too, so the earliest unfinished workgroup is always running, and any workgroup
//! may wait on an earlier one.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// Enough that a clump of slow workgroups is spread over the threads, and few enough that claims cost little.
const CHUNKS_PER_THREAD: u64 = 32;

/// Has its cache lines to itself, since every thread writes to it.
#[repr(align(128))]
pub(crate) struct Chunks {
    next: AtomicU64,
    total: u64,
    threads: u64,
    smallest: u64,
}

impl Chunks {
    /// Every chunk but the last has a multiple of `smallest` workgroups.
    pub(crate) fn new(total: u64, threads: usize, smallest: u64) -> Chunks {
        Chunks { next: AtomicU64::new(0), total, threads: threads as u64, smallest: smallest.max(1) }
    }

    pub(crate) fn claim(&self) -> Option<Range<u64>> {
        let claimed = self.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |start| self.end_of_chunk(start));
        claimed.ok().and_then(|start| Some(start..self.end_of_chunk(start)?))
    }

    /// Chunks shrink towards the end, so that the threads finish together.
    fn end_of_chunk(&self, start: u64) -> Option<u64> {
        let left = self.total - start;
        let size = (self.total / CHUNKS_PER_THREAD).min(left / 4) / self.threads;
        (left != 0).then(|| start + size.max(1).next_multiple_of(self.smallest).min(left))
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
        for (groups @ [width, height, depth], threads, smallest) in
            [([1, 1, 1], 2, 0), ([1000, 1, 1], 2, 1), ([7, 5, 30], 3, 1), ([1, 90, 9], 2, 50), ([300, 2, 2], 64, 7)]
        {
            let chunks = Chunks::new(u64::from(width * height * depth), threads, smallest);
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
        let chunks = Chunks::new(100, 2, 1);
        assert_eq!(std::iter::from_fn(|| chunks.claim()).count(), 100);
    }

    #[test]
    fn the_largest_counts_do_not_overflow() {
        let (max, total) = (u32::MAX, u64::from(u32::MAX).pow(2));
        let rows = Vec::from_iter(rows([max, 1, max], total - u64::from(max) - 1..total));
        assert_eq!(rows, [(max - 1..max, 0, max - 2), (0..max, 0, max - 1)]);
    }
}

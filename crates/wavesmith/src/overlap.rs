//! Finds out whether a dispatch's buffers overlap.
//!
//! A kernel is first compiled for buffers that lie apart, which lets it keep loaded values across stores.

use smallvec::SmallVec;

/// The bytes that are bound to a slot.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub start: u64,
    pub bytes: u64,
    pub is_written: bool,
}

/// Whether a written extent shares a byte with any other.
#[inline]
pub(crate) fn any_written_overlaps(extents: impl Iterator<Item = Extent>) -> bool {
    let mut extents: SmallVec<[Extent; 16]> = extents.filter(|extent| extent.bytes != 0).collect();
    extents.sort_unstable_by_key(|extent| extent.start);
    let (mut end, mut written_end) = (0, 0);
    for extent in &extents {
        if extent.start < if extent.is_written { end } else { written_end } {
            return true;
        }
        end = end.max(extent.start + extent.bytes);
        if extent.is_written {
            written_end = end;
        }
    }
    false
}

#[test]
fn only_shared_bytes_that_are_written_count() {
    let overlaps = |extents: &[(u64, u64, bool)]| {
        any_written_overlaps(extents.iter().map(|&(start, bytes, is_written)| Extent { start, bytes, is_written }))
    };
    assert!(!overlaps(&[(16, 8, true), (8, 8, true), (24, 8, false)]));
    assert!(!overlaps(&[(8, 8, false), (8, 8, false), (16, 8, true)]));
    assert!(!overlaps(&[(8, 8, true), (12, 0, true)]));
    assert!(overlaps(&[(8, 9, true), (16, 8, false)]));
    assert!(overlaps(&[(40, 4, true), (8, 100, false), (12, 4, false)]));
}

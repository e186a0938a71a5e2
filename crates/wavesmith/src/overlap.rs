//! Gives a dispatch whose buffers overlap a cautious form of its kernel.
//!
//! A kernel is first compiled for buffers that lie apart, which lets it keep loaded values across stores.

use once_cell::race::OnceBox;
use smallvec::SmallVec;

use crate::error::Result;
use crate::kernel::Engine;
use crate::{Compiler, Module, Options};

/// The form of a kernel that is right for overlapping buffers. It is compiled when first needed.
pub(crate) struct Cautious {
    module: Module,
    options: Options,
    compiled: OnceBox<Engine>,
}

impl Cautious {
    pub fn new(module: &Module, options: &Options) -> Cautious {
        Cautious { module: module.clone(), options: options.clone(), compiled: OnceBox::new() }
    }

    /// Threads that come at once each compile it, so that none waits on a lock that a `fork` could leave held.
    #[cold]
    pub fn engine(&self) -> Result<&Engine> {
        if let Some(engine) = self.compiled.get() {
            return Ok(engine);
        }
        let kernel = Compiler::new().compile_for_overlap(&self.module, &self.options)?;
        Ok(self.compiled.get_or_init(|| Box::new(kernel.engine)))
    }
}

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

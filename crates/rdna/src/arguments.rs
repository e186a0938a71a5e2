//! The layout of the kernarg segment.

use crate::machine::{Argument, ArgumentKind};

/// An address for each buffer, a 32-bit length for each, the push constants, and three 32-bit workgroup counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub buffers: u32,
    pub push_bytes: u32,
}

impl Layout {
    pub fn address(self, slot: u32) -> u32 {
        8 * slot
    }

    pub fn length(self, slot: u32) -> u32 {
        8 * self.buffers + 4 * slot
    }

    pub fn push(self) -> u32 {
        self.length(self.buffers).next_multiple_of(8)
    }

    pub fn groups(self) -> u32 {
        (self.push() + self.push_bytes).next_multiple_of(8)
    }

    pub fn bytes(self) -> u32 {
        self.groups() + 12
    }

    pub(crate) fn arguments(self) -> Vec<Argument> {
        let argument = |kind, offset, size| Argument { name: None, kind, offset, size };
        let addresses = (0..self.buffers).map(|slot| argument(ArgumentKind::Buffer, self.address(slot), 8));
        let lengths = (0..self.buffers).map(|slot| argument(ArgumentKind::Value, self.length(slot), 4));
        let push = (self.push_bytes > 0).then(|| argument(ArgumentKind::Value, self.push(), self.push_bytes));
        let counts = (0..3).map(|axis| argument(ArgumentKind::WorkgroupCount(axis as u8), self.groups() + 4 * axis, 4));
        addresses.chain(lengths).chain(push).chain(counts).collect()
    }
}

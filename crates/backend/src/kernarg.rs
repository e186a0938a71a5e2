//! The layout of the segment through which a GPU's kernel gets its arguments.

/// An address for each buffer, a 32-bit length for each, the push constants, and three 32-bit workgroup counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernargLayout {
    pub buffers: u32,
    pub push_bytes: u32,
}

impl KernargLayout {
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
}

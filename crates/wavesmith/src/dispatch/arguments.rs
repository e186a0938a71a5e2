//! The block of memory through which a kernel gets its buffers and push constants.

use smallvec::{SmallVec, smallvec};

/// Three u32 group counts and a u32 of padding, an address and a length for each slot, and the push constants.
pub(super) struct Arguments {
    /// Holds 15 buffers and 256 bytes of push constants without allocating.
    words: SmallVec<[u64; 64]>,
    slots: usize,
}

const HEADER_WORDS: usize = 2;

impl Arguments {
    #[inline]
    pub fn new([x, y, z]: [u32; 3], slots: usize, push_size: usize) -> Arguments {
        let mut words: SmallVec<_> = smallvec![0; HEADER_WORDS + 2 * slots + push_size.div_ceil(8)];
        words[..HEADER_WORDS].copy_from_slice(&[u64::from(x) | u64::from(y) << 32, z.into()]);
        Arguments { words, slots }
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// A buffer's address and its length in bytes.
    pub fn buffer(&self, slot: usize) -> [u64; 2] {
        self.words[HEADER_WORDS..].as_chunks().0[..self.slots][slot]
    }

    pub fn set_buffer(&mut self, slot: usize, buffer: [u64; 2]) {
        self.words[HEADER_WORDS..].as_chunks_mut().0[..self.slots][slot] = buffer;
    }

    /// The push constants, padded to whole words.
    pub fn push(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words[HEADER_WORDS + 2 * self.slots..])
    }

    pub fn push_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.words[HEADER_WORDS + 2 * self.slots..])
    }
}

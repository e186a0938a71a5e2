//! The memory that outlives a workgroup: buffers, and whatever device addresses reach.

/// Where an access starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The interpreter has checked that the whole access is within [`Memory::length`]. It may be misaligned.
    Buffer { slot: u32, offset: u32 },
    /// A device address, which nothing has checked.
    Address(u64),
}

/// Accesses are of 1, 2, 4 or 8 bytes, little-endian and zero-extended.
pub trait Memory {
    /// A buffer's length in bytes.
    fn length(&self, slot: u32) -> u32;

    fn load(&mut self, place: Place, bytes: u32) -> u64;

    fn store(&mut self, place: Place, bytes: u32, value: u64);

    /// Replaces a value by `change` of it, and returns the old one. Memory that threads share must do it atomically.
    fn update(&mut self, place: Place, bytes: u32, change: &dyn Fn(u64) -> u64) -> u64 {
        let old = self.load(place, bytes);
        self.store(place, bytes, change(old));
        old
    }
}

/// The device address at which a `Vec<Vec<u8>>` has the buffer in `slot`.
pub const fn device_address(slot: u32) -> u64 {
    (slot as u64 + 1) << 32
}

/// One vector for each slot. An address in none of them reads as 0.
impl Memory for Vec<Vec<u8>> {
    fn length(&self, slot: u32) -> u32 {
        self.get(slot as usize).map_or(0, |buffer| buffer.len() as u32)
    }

    fn load(&mut self, place: Place, bytes: u32) -> u64 {
        locate(self, place, bytes).map_or(0, |bytes| read(bytes))
    }

    fn store(&mut self, place: Place, bytes: u32, value: u64) {
        if let Some(bytes) = locate(self, place, bytes) {
            write(bytes, value);
        }
    }
}

fn locate(buffers: &mut [Vec<u8>], place: Place, bytes: u32) -> Option<&mut [u8]> {
    let (slot, offset) = match place {
        Place::Buffer { slot, offset } => (slot, offset),
        Place::Address(address) => (((address >> 32) as u32).checked_sub(1)?, address as u32),
    };
    buffers.get_mut(slot as usize)?.get_mut(offset as usize..)?.get_mut(..bytes as usize)
}

#[inline]
pub(crate) fn read(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

#[inline]
pub(crate) fn write(bytes: &mut [u8], value: u64) {
    match bytes.as_mut_array() {
        Some(word) => *word = (value as u32).to_le_bytes(),
        None => bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]),
    }
}

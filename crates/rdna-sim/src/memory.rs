//! Global memory, which the caller supplies.

use crate::error::{Result, stop};
use std::ops::Range;

/// Where the simulator keeps the code object, the kernel arguments and the dispatch packet. No buffer may lie here.
/// The range is far from a host process's heap and mappings, and fits a buffer descriptor's 48 bits.
pub const RESERVED_ADDRESSES: Range<u64> = 0x4000_0000_0000..0x4010_0000_0000;

/// The buffers of a dispatch. A refused access stops it.
pub trait Memory {
    /// Fills `bytes` from `address`, or returns false unless they all lie in one buffer.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool;

    /// Stores `bytes` at `address`, or returns false unless they all lie in one writable buffer.
    fn write(&mut self, address: u64, bytes: &[u8]) -> bool;
}

/// Byte vectors at addresses far apart. Each begins just short of a 4 GiB boundary, which shows up a lost carry.
#[derive(Clone, Debug, Default)]
pub struct Buffers(Vec<Vec<u8>>);

impl Buffers {
    const SPACING: u64 = 1 << 34;
    const FIRST: u64 = Self::SPACING - 256;

    /// Adds a buffer and returns its address.
    pub fn add(&mut self, bytes: Vec<u8>) -> u64 {
        self.0.push(bytes);
        Self::FIRST + (self.0.len() as u64 - 1) * Self::SPACING
    }

    /// The contents of the buffer at `address`. Panics unless [`add`](Self::add) returned that address.
    pub fn bytes(&self, address: u64) -> &[u8] {
        &self.0[((address - Self::FIRST) / Self::SPACING) as usize]
    }

    fn find(&mut self, address: u64, len: usize) -> Option<&mut [u8]> {
        let distance = address.checked_sub(Self::FIRST)?;
        let start = (distance % Self::SPACING) as usize;
        self.0.get_mut((distance / Self::SPACING) as usize)?.get_mut(start..start + len)
    }
}

impl Memory for Buffers {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.find(address, bytes.len()).map(|found| bytes.copy_from_slice(found)).is_some()
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        self.find(address, bytes.len()).map(|found| found.copy_from_slice(bytes)).is_some()
    }
}

pub(crate) const IMAGE_ADDRESS: u64 = RESERVED_ADDRESSES.start;
pub(crate) const KERNARG_ADDRESS: u64 = IMAGE_ADDRESS + (1 << 33);
pub(crate) const PACKET_ADDRESS: u64 = IMAGE_ADDRESS + (1 << 34);

/// The caller's buffers together with the simulator's own read-only regions.
pub(crate) struct AddressSpace<'a> {
    pub buffers: &'a mut dyn Memory,
    pub constants: [(u64, &'a [u8]); 3],
}

impl AddressSpace<'_> {
    pub fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result {
        let found = if RESERVED_ADDRESSES.contains(&address) {
            let len = bytes.len();
            let mut regions = self.constants.iter();
            let found = regions.find_map(|(base, data)| data.get(address.checked_sub(*base)? as usize..)?.get(..len));
            found.map(|found| bytes.copy_from_slice(found)).is_some()
        } else {
            self.buffers.read(address, bytes)
        };
        if !found {
            stop!(Access, "a load of {} bytes at {address:#x} is outside the buffers", bytes.len());
        }
        Ok(())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result {
        if RESERVED_ADDRESSES.contains(&address) || !self.buffers.write(address, bytes) {
            stop!(Access, "a store of {} bytes at {address:#x} is outside the writable buffers", bytes.len());
        }
        Ok(())
    }
}

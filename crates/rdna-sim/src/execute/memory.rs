//! Loads, stores and atomics.

use super::Machine;
use crate::error::{Result, stop};
use crate::generation::{Feature, Generation};
use crate::instruction::*;
use crate::rules::visibility::{Reader, Writer};
use crate::wave::{Group, Wave, lanes_of};

/// A buffer descriptor.
struct Buffer {
    base: u64,
    stride: u64,
    records: u64,
    flags: u32,
    swizzled: bool,
}

impl Buffer {
    fn new(wave: &Wave, first: Register) -> Self {
        let [low, high, records, flags] = [0, 1, 2, 3].map(|index| wave.scalars[first + index]);
        Self {
            base: u64::from(low) | (signed_field(high, 0, 16) << 32) as u64,
            stride: field(high, 16, 14).into(),
            records: records.into(),
            flags,
            swizzled: high >> 30 != 0,
        }
    }

    fn check(&self) -> Result {
        let (format, adds_lane, kind) = (field(self.flags, 12, 6), field(self.flags, 23, 1), self.flags >> 30);
        if self.swizzled || adds_lane != 0 || kind != 0 {
            stop!(Access, "the buffer descriptor is swizzled, adds the lane's number, or is not a buffer's");
        }
        if format == 0 && self.records != 0 {
            stop!(Access, "the buffer descriptor has format 0, which makes the hardware drop every access");
        }
        Ok(())
    }

    /// How many bytes from `offset` pass the range check.
    fn room(&self, index: u64, offset: u64, scalar_offset: u64) -> u64 {
        match field(self.flags, 28, 2) {
            0 if index < self.records => self.stride.saturating_sub(offset),
            1 if index < self.records => u64::MAX,
            2 if self.records != 0 => u64::MAX,
            3 => self.records.saturating_sub(scalar_offset + offset),
            _ => 0,
        }
    }
}

/// Where one lane's access goes.
#[derive(Clone, Copy)]
struct Location {
    space: Space,
    address: u64,
    /// The bytes that pass a buffer's range check. The others load as 0 and are not stored.
    len: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    Lds,
    Scratch,
    Global,
}

fn locate(transfer: &Transfer, offset: i64, lane: usize, wave: &Wave, generation: Generation) -> Result<Location> {
    let word = |place| u64::from(wave.get(place, lane) as u32);
    let wrapped = |place| u64::from((word(place) as u32).wrapping_add(offset as u32));
    let mut len = transfer.bytes;
    let (space, address) = match transfer.address {
        Address::Lds(address) => (Space::Lds, wrapped(address)),
        Address::Global { vector, scalar } => {
            (Space::Global, wave.scalar(scalar).wrapping_add(wave.get(vector, lane)).wrapping_add_signed(offset))
        }
        Address::Scratch { vector, scalar } => {
            if generation.has(Feature::ScratchSwizzleHazard)
                && matches!(scalar, Place::Registers(..))
                && word(vector) % 4 + wrapped(scalar) % 4 >= 4
            {
                stop!(
                    Hazard,
                    "scratch is swizzled wrongly when adding the vector and scalar offsets carries out of bit 1"
                );
            }
            let sum = (word(vector) + word(scalar)).wrapping_add_signed(offset);
            (Space::Scratch, if generation.has(Feature::SignedScratchOffsets) { sum & 0xffff_ffff } else { sum })
        }
        Address::Buffer { descriptor, index, vector, scalar } => {
            let buffer = Buffer::new(wave, descriptor);
            buffer.check()?;
            let room = buffer.room(word(index), wrapped(vector), word(scalar));
            if room < len as u64 {
                // Each word of a wide load or store is checked alone.
                let is_atomic = matches!(transfer.movement, Movement::Atomic { .. });
                len = if is_atomic { 0 } else { room as usize / 4 * 4 };
            }
            (Space::Global, buffer.base.wrapping_add(word(scalar) + word(index) * buffer.stride + wrapped(vector)))
        }
    };
    Ok(Location { space, address, len })
}

/// The bytes of LDS or of a lane's scratch at `at`.
fn on_chip<'a>(at: Location, lane: usize, wave: &'a mut Wave, group: &'a mut Group) -> Result<&'a mut [u8]> {
    let (name, all) = match (at.space, wave.scratch.len() / wave.lanes) {
        (Space::Lds, _) => ("LDS", &mut group.lds[..]),
        (_, each) => ("scratch", &mut wave.scratch[lane * each..][..each]),
    };
    let (Location { address, len, .. }, size) = (at, all.len());
    match all.get_mut(address as usize..).and_then(|rest| rest.get_mut(..len)) {
        Some(bytes) => Ok(bytes),
        None => stop!(Access, "lane {lane} accesses {len} bytes of {name} at {address:#x}, beyond the {size} declared"),
    }
}

fn gather(wave: &Wave, first: Register, lane: usize, bytes: usize) -> u128 {
    (0..bytes.div_ceil(4)).map(|index| u128::from(wave.word(first + index, lane)) << (32 * index)).sum()
}

impl Machine<'_> {
    pub(super) fn scalar_load(&mut self, load: ScalarLoad, wave: &mut Wave, group: &Group) -> Result {
        let scalar_offset = wave.scalar(load.scalar_offset);
        let Some(offset) = scalar_offset.checked_add_signed(load.offset) else {
            stop!(Access, "a scalar load's offsets add up to less than 0");
        };
        let unit = load.bytes.min(4) as u64;
        let (base, len) = if load.is_buffer {
            let buffer = Buffer::new(wave, load.base);
            let room = (buffer.records * buffer.stride.max(1)).saturating_sub(offset);
            (buffer.base, (room / unit * unit).min(load.bytes as u64))
        } else {
            (wave.scalar(Place::Registers(load.base, 2)), load.bytes as u64)
        };
        let mut bytes = [0; 64];
        if len > 0 {
            let address = base.wrapping_add(offset);
            // The hardware drops the low bits of each part before it adds them.
            if let Some(part) = [base, scalar_offset, offset].into_iter().find(|part| !part.is_multiple_of(unit)) {
                stop!(Access, "a scalar load's base or offset {part:#x} is not a multiple of {unit}");
            }
            self.memory.read(address, &mut bytes[..len as usize])?;
            let reader = if load.coherent { Reader::Vector(Scope::Device) } else { Reader::Scalar };
            self.visibility.load(address..address + len, reader, wave, group, self.time)?;
            wave.waits.note_scalar_read(address..address + len);
        }
        if load.signed && bytes[load.bytes - 1] >= 0x80 {
            bytes[load.bytes..].fill(0xff);
        }
        for (register, &word) in wave.scalars[load.to..][..load.bytes.div_ceil(4)].iter_mut().zip(bytes.as_chunks().0) {
            *register = u32::from_le_bytes(word);
        }
        Ok(())
    }

    pub(super) fn transfer(&mut self, transfer: &Transfer, wave: &mut Wave, group: &mut Group) -> Result {
        for lane in lanes_of(wave.exec()) {
            // A result may overwrite the address, so it waits until both parts are done.
            let mut results = [None; 2];
            for (part, result) in transfer.parts.iter().zip(&mut results) {
                *result = self.access(transfer, part, lane, wave, group)?;
            }
            for (part, result) in transfer.parts.iter().zip(results) {
                match (result, transfer.movement) {
                    (None, _) => {}
                    (Some(value), Movement::Load { half: Some(high), .. }) => {
                        wave.set_half(part.result, lane, high, value as u16)
                    }
                    (Some(value), _) => {
                        for index in 0..transfer.bytes.div_ceil(4) {
                            *wave.word_mut(part.result + index, lane) = (value >> (32 * index)) as u32;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Does one lane's access, and returns what it loaded.
    fn access(
        &mut self,
        transfer: &Transfer,
        part: &Part,
        lane: usize,
        wave: &mut Wave,
        group: &mut Group,
    ) -> Result<Option<u128>> {
        let (at, bytes) = (locate(transfer, part.offset, lane, wave, self.kernel.generation)?, transfer.bytes);
        Ok(match transfer.movement {
            Movement::Load { signed, .. } => {
                let value = self.load(at, Reader::Vector(transfer.scope), lane, wave, group)?;
                Some(if signed { Type::Signed(8 * bytes as u32).extend(value as u64) as u128 } else { value })
            }
            Movement::Store { high } => {
                let value = gather(wave, part.data, lane, bytes) >> if high { 16 } else { 0 };
                self.store(at, value, Writer::Plain, lane, wave, group)?;
                None
            }
            Movement::Atomic { operation, second, returns } => {
                if at.len > 0 && !at.address.is_multiple_of(bytes as u64) {
                    stop!(Access, "an atomic of {bytes} bytes at {:#x} is misaligned", at.address);
                }
                let (at, padding) = if second.is_some() { self.cut_at_buffer_end(at) } else { (at, 0) };
                let old = self.load(at, Reader::Atomic(transfer.scope), lane, wave, group)? | padding;
                let operand = |first| gather(wave, first, lane, bytes) as u64;
                let new = operation.apply(old as u64, operand(part.data), second.map_or(0, operand), bytes);
                if padding != 0 && (old ^ u128::from(new)) >> (8 * at.len) != 0 {
                    stop!(Access, "an atomic at {:#x} changes bytes past the end of its buffer", at.address);
                }
                let writer = Writer::Atomic { scope: transfer.scope, returns };
                self.store(at, new.into(), writer, lane, wave, group)?;
                returns.then_some(old)
            }
        })
    }

    /// Memory comes in whole words, so a compare-exchange may take in the word in which a buffer ends, if it leaves the
    /// rest as it is. Gives the part of an access that is the buffer's, and what the rest holds.
    fn cut_at_buffer_end(&mut self, at: Location) -> (Location, u128) {
        const FILLER: u32 = 0xa5a5_a5a5;
        if at.space != Space::Global || at.len != 4 {
            return (at, 0);
        }
        match (1..=4).rev().find(|&len| self.memory.buffers.read(at.address, &mut [0; 4][..len])) {
            Some(len @ ..4) => (Location { len, ..at }, (FILLER << (8 * len)).into()),
            _ => (at, 0),
        }
    }

    fn load(&mut self, at: Location, reader: Reader, lane: usize, wave: &mut Wave, group: &mut Group) -> Result<u128> {
        let mut bytes = [0; 16];
        if at.space != Space::Global {
            bytes[..at.len].copy_from_slice(on_chip(at, lane, wave, group)?);
        } else if at.len > 0 {
            self.memory.read(at.address, &mut bytes[..at.len])?;
            self.visibility.load(at.address..at.address + at.len as u64, reader, wave, group, self.time)?;
        }
        Ok(u128::from_le_bytes(bytes))
    }

    fn store(
        &mut self,
        at: Location,
        value: u128,
        writer: Writer,
        lane: usize,
        wave: &mut Wave,
        group: &mut Group,
    ) -> Result {
        let bytes = &value.to_le_bytes()[..at.len];
        if at.space != Space::Global {
            on_chip(at, lane, wave, group)?.copy_from_slice(bytes);
        } else if at.len > 0 {
            self.memory.write(at.address, bytes)?;
            let range = at.address..at.address + at.len as u64;
            wave.waits.check_store(range.clone())?;
            self.visibility.store(range, writer, wave, group, self.time);
        }
        Ok(())
    }
}

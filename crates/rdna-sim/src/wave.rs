//! The state of a wave and of its workgroup.

use crate::Kernel;
use crate::float::Mode;
use crate::instruction::*;
use crate::rules::{hazards::Hazards, visibility::View, waits::Waits};

/// A seeded source of garbage and of scheduling choices (SplitMix64).
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub fn bytes(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        for chunk in bytes.chunks_mut(8) {
            chunk.copy_from_slice(&self.next().to_le_bytes()[..chunk.len()]);
        }
        bytes
    }
}

/// What the waves of a workgroup share.
pub struct Group {
    /// Its place in the order of starting.
    pub index: u64,
    pub lds: Vec<u8>,
    /// When a barrier last released its waves.
    pub released_at: u64,
    /// How many of each wave's stores were known to be done by then.
    pub stores_released: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    Ended,
}

/// How far a wave is through a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    Absent,
    /// It has signalled, when this many of its stores were known to be done.
    Signalled {
        stores: u64,
    },
    /// All waves have signalled, and this one has yet to wait.
    Released,
}

pub struct Wave {
    /// Its place in its workgroup.
    pub index: u8,
    pub lanes: usize,
    pub state: State,
    pub arrival: Arrival,
    /// The address in the code object of the instruction that is running.
    pub address: u64,
    pub next_address: u64,
    pub scalars: [u32; 128],
    pub scc: bool,
    pub vectors: Vec<[u32; 64]>,
    pub mode: Mode,
    /// Each lane's scratch in turn.
    pub scratch: Vec<u8>,
    pub waits: Waits,
    pub hazards: Hazards,
    pub view: View,
}

impl Wave {
    /// A wave at the kernel's entry, with garbage everywhere.
    pub fn new(kernel: &Kernel, index: u8, random: &mut Random) -> Self {
        let (lanes, vgprs) = (kernel.wave_size as usize, kernel.vgprs.max(1) as usize);
        Self {
            index,
            lanes,
            state: State::Running,
            arrival: Arrival::Absent,
            address: kernel.descriptor.entry,
            next_address: kernel.descriptor.entry,
            scalars: std::array::from_fn(|_| random.next() as u32),
            scc: random.next() & 1 == 1,
            vectors: (0..vgprs).map(|_| std::array::from_fn(|_| random.next() as u32)).collect(),
            mode: kernel.mode(),
            scratch: random.bytes(kernel.descriptor.scratch_bytes as usize * lanes),
            waits: Waits::new(V0 + vgprs, kernel.generation),
            hazards: Hazards::new(vgprs, lanes, kernel.generation),
            view: View::default(),
        }
    }

    pub fn exec(&self) -> u64 {
        self.scalar(Place::Registers(EXEC, self.lanes / 32))
    }

    pub fn scalar(&self, place: Place) -> u64 {
        self.get(place, 0)
    }

    /// The value of one or two registers as `lane` sees them.
    pub fn get(&self, place: Place, lane: usize) -> u64 {
        match place {
            Place::Registers(first, 1) => self.word(first, lane).into(),
            Place::Registers(first, _) => {
                u64::from(self.word(first, lane)) | u64::from(self.word(first + 1, lane)) << 32
            }
            Place::Constant(value) => value,
            Place::Scc => self.scc.into(),
        }
    }

    pub fn set(&mut self, place: Place, lane: usize, value: u64) {
        match place {
            Place::Registers(first, count) => {
                *self.word_mut(first, lane) = value as u32;
                if count == 2 {
                    *self.word_mut(first + 1, lane) = (value >> 32) as u32;
                }
            }
            Place::Constant(_) => {}
            Place::Scc => self.scc = value != 0,
        }
    }

    /// Writes 16 bits of a register and keeps the others.
    pub fn set_half(&mut self, register: Register, lane: usize, high: bool, value: u16) {
        let (word, value) = (self.word_mut(register, lane), u32::from(value));
        *word = if high { *word & 0xffff | value << 16 } else { *word & !0xffff | value };
    }

    pub fn word(&self, register: Register, lane: usize) -> u32 {
        if register < V0 { self.scalars[register] } else { self.vectors[register - V0][lane] }
    }

    pub fn word_mut(&mut self, register: Register, lane: usize) -> &mut u32 {
        if register < V0 { &mut self.scalars[register] } else { &mut self.vectors[register - V0][lane] }
    }
}

/// The lanes of a mask, in order.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.checked_sub(1)?;
        Some(lane)
    })
}

//! The registers that some instructions read and write, for deciding whether another may move across them.

use super::inst::Span;
use super::{Field, Inst, Wave};

#[derive(Clone, Copy, Default)]
pub(super) struct RegisterSet([u64; Field::COUNT / 64]);

impl RegisterSet {
    #[inline]
    pub fn add(&mut self, registers: Span) {
        registers.for_each(|register| self.0[register / 64 % 8] |= 1 << (register % 64));
    }

    #[inline]
    pub fn meets(&self, mut registers: Span) -> bool {
        registers.any(|register| self.0[register / 64 % 8] >> (register % 64) & 1 != 0)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    read: RegisterSet,
    written: RegisterSet,
}

impl Traffic {
    #[inline]
    pub fn add(&mut self, inst: &Inst, wave: Wave) {
        inst.reads(wave, |registers| self.read.add(registers));
        inst.writes(wave, |registers| self.written.add(registers));
    }

    /// Whether `inst` writes something that these read.
    #[inline]
    pub fn is_fed_by(&self, inst: &Inst, wave: Wave) -> bool {
        let mut meets = false;
        inst.writes(wave, |registers| meets |= self.read.meets(registers));
        meets
    }

    /// Whether `inst` reads or writes something that these write.
    #[inline]
    pub fn overwrites(&self, inst: &Inst, wave: Wave) -> bool {
        let mut meets = false;
        inst.reads(wave, |registers| meets |= self.written.meets(registers));
        inst.writes(wave, |registers| meets |= self.written.meets(registers));
        meets
    }

    #[inline]
    pub fn conflicts(&self, inst: &Inst, wave: Wave) -> bool {
        self.overwrites(inst, wave) || self.is_fed_by(inst, wave)
    }
}

//! Turns a parallel copy into moves that run one after another.
//!
//! Each register or slot has at most one writer, so the copy is made of chains and cycles. A chain is moved from its
//! end. A cycle is broken by parking one value in a free register. A move from slot to slot, or of a constant to a slot,
//! needs a register on the way. Where none is free, *emergency* slots stand in, so no register is ever kept back.

use super::numbers::{MAX_REGISTERS, Register};
use super::set::Set;
use crate::{Class, FileId, Location, Move};

/// The writer of a place that no pending part writes.
const NONE: u32 = u32::MAX;

/// Slots from this number up are borrowed within one copy. The first breaks cycles; the rest save scratch registers.
/// They get their real numbers, after all other slots, when the moves are written.
pub const EMERGENCY: u32 = u32::MAX - 2 * MAX_REGISTERS as u32;

const SAVED: Location = Location::Slot(EMERGENCY + 1);

/// A register or a slot in the copy.
#[derive(Clone, Copy)]
struct Place {
    readers: u32,
    /// The pending part that writes it.
    writer: u32,
}

#[derive(Default)]
pub struct Sequencer {
    /// The moves of single registers and slots, from and to.
    parts: Vec<(Location, Location)>,
    /// Constants are made whole, and last.
    constants: Vec<(Class, Location, Location)>,
    places: Vec<Place>,
}

fn index(location: Location) -> usize {
    match location {
        Location::Register(register) => 2 * register as usize,
        Location::Slot(slot) => 2 * slot as usize + 1,
        Location::Constant(_) => unreachable!("constants are kept apart"),
    }
}

fn offset(location: Location, part: u8) -> Location {
    match location {
        Location::Register(first) => Location::Register(first + u32::from(part)),
        Location::Slot(first) => Location::Slot(first + u32::from(part)),
        constant => constant,
    }
}

fn insert<const W: usize>(set: &mut Set<W>, location: Location, width: u8) {
    if let Some(first) = Register::at(location) {
        set.insert_range(first, width);
    }
}

impl Sequencer {
    pub fn add(&mut self, class: Class, from: Location, to: Location) {
        if let Location::Constant(_) = from {
            self.constants.push((class, from, to));
        } else if from != to {
            self.parts.extend((0..class.width).map(|part| (offset(from, part), offset(to, part))));
        }
    }

    /// Emits and forgets the copy. Of `all` the file's registers, `filled` matter afterwards, and the rest may be
    /// used as scratch. Fails if a constant is wider than the file.
    pub fn emit<const W: usize>(
        &mut self,
        file: FileId,
        all: Set<W>,
        filled: Set<W>,
        before: u32,
        emit: &mut dyn FnMut(Move),
    ) -> Option<()> {
        let mut emit = |class, from, to| emit(Move { before, class, from, to });
        let mut made = Set::EMPTY;
        self.constants.iter().for_each(|&(class, _, to)| insert(&mut made, to, class.width));
        let spare = (all - filled) | made;
        if !self.parts.is_empty() {
            self.emit_parts(Class::single(file), spare, &mut emit);
        }

        let mut scratch = None;
        for &(class, from, to) in self.constants.iter().filter(|(_, _, to)| matches!(to, Location::Slot(_))) {
            let Some(register) = spare.find(class).map(Location::from) else {
                borrow(class, all.find(class)?.into(), from, to, &mut emit);
                continue;
            };
            if scratch.replace((class, from)) != Some((class, from)) {
                emit(class, from, register);
            }
            emit(class, register, to);
        }
        for (class, from, to) in self.constants.drain(..).filter(|(_, _, to)| matches!(to, Location::Register(_))) {
            emit(class, from, to);
        }
        Some(())
    }

    fn emit_parts<const W: usize>(
        &mut self,
        class: Class,
        mut spare: Set<W>,
        emit: &mut dyn FnMut(Class, Location, Location),
    ) {
        for (number, &(from, to)) in self.parts.iter().enumerate() {
            let needed = index(from).max(index(to)) + 1;
            if self.places.len() < needed {
                self.places.resize(needed.max(128), Place { readers: 0, writer: NONE });
            }
            self.places[index(from)].readers += 1;
            self.places[index(to)].writer = number as u32;
            if let Some(register) = Register::at(from) {
                spare.remove(register);
            }
        }
        let mut spare = spare.iter().map(Location::from);
        let scratch = spare.next();
        let crosses_slots = self.parts.iter().any(|part| matches!(part, (Location::Slot(_), Location::Slot(_))));
        let parking = if crosses_slots { spare.next() } else { scratch }.unwrap_or(Location::Slot(EMERGENCY));
        let mut carrier = Carrier { class, scratch, borrowed: None, emit };

        // First the chains, each from its end; only cycles are then left.
        for is_cycle in [false, true] {
            for (number, &(source, target)) in self.parts.iter().enumerate() {
                let place = self.places[index(target)];
                if place.writer == NONE || place.readers > 0 && !is_cycle {
                    continue;
                }
                let mut next = number as u32;
                if is_cycle {
                    carrier.copy(source, parking);
                    (self.places[index(target)].writer, self.places[index(source)].readers) = (NONE, 0);
                    next = self.places[index(source)].writer;
                }
                while let Some(&(from, to)) = self.parts.get(next as usize) {
                    carrier.copy(from, to);
                    self.places[index(to)].writer = NONE;
                    let freed = &mut self.places[index(from)];
                    freed.readers -= 1;
                    next = if freed.readers == 0 { freed.writer } else { NONE };
                }
                if is_cycle {
                    carrier.copy(parking, target);
                }
            }
        }
        carrier.give_back();
        self.parts.clear();
    }
}

/// Makes single moves, of which those between slots go through a register.
struct Carrier<'a> {
    class: Class,
    scratch: Option<Location>,
    /// With no scratch register, one that is in use stays saved for as long as no move needs it.
    borrowed: Option<Location>,
    emit: &'a mut dyn FnMut(Class, Location, Location),
}

impl Carrier<'_> {
    fn copy(&mut self, from: Location, to: Location) {
        if !matches!((from, to), (Location::Slot(_), Location::Slot(_))) {
            if self.borrowed == Some(from) || self.borrowed == Some(to) {
                self.give_back();
            }
            return (self.emit)(self.class, from, to);
        }
        let via = self.scratch.or(self.borrowed).unwrap_or_else(|| {
            (self.emit)(self.class, Location::Register(0), SAVED);
            *self.borrowed.insert(Location::Register(0))
        });
        (self.emit)(self.class, from, via);
        (self.emit)(self.class, via, to);
    }

    fn give_back(&mut self) {
        if let Some(register) = self.borrowed.take() {
            (self.emit)(self.class, SAVED, register);
        }
    }
}

/// Fills a slot through a register that is in use.
#[cold]
fn borrow(class: Class, via: Location, from: Location, to: Location, emit: &mut dyn FnMut(Class, Location, Location)) {
    for (from, to) in [(via, SAVED), (from, via), (via, to), (SAVED, via)] {
        emit(class, from, to);
    }
}

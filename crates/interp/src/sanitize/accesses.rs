//! The checks on each lane's access: its bounds, its races, and what it does with uninitialised bits.

use super::history::{Access, Mode};
use super::order::{AtomicEffect, Cell, Class};
use super::taint::Taint;
use super::{AddressMap, Event, Fault, Reachable, Sanitizer, Use};
use crate::lanes::each_lane;
use crate::memory::read;
use crate::program::Program;
use crate::wave::Wave;
use crate::{Memory, Place};
use wavesmith_ir::{Function, Inst, Note, Op, Scope, Space, Value};

/// One lane's access, before it is made.
pub(crate) struct Attempt<'a> {
    pub wave: &'a Wave,
    pub lane: usize,
    pub at: Value,
    pub offset: u32,
    pub bytes: u32,
    /// Of the region.
    pub length: u64,
}

impl Attempt<'_> {
    /// The lane's bits of the operand that `which` picks.
    fn operand(&self, program: &Program, which: fn(&Inst) -> Value) -> u64 {
        self.wave.registers.get(program.register(which(&program.function.body[self.at])), self.lane)
    }
}

/// By slot, whether the buffer overlaps memory that the function may write.
pub(super) fn changing_slots(function: &Function, memory: &dyn Memory, addresses: &AddressMap) -> Vec<bool> {
    let mut written = vec![false; addresses.slots.len()];
    for inst in function.body.insts.iter().filter(|inst| inst.op.is_access() && inst.op != Op::Load) {
        match function.body.region_of(inst).map(|region| &function.regions[region].space) {
            Some(&Space::Buffer { slot, .. }) => written[slot as usize] = true,
            Some(_) => {}
            None => return vec![true; written.len()],
        }
    }
    let span = |slot: usize| addresses.slots[slot]..addresses.slots[slot] + u64::from(memory.length(slot as u32));
    let overlap = |a: usize, b: usize| span(a).start < span(b).end && span(b).start < span(a).end;
    let slots = 0..written.len();
    slots.clone().map(|slot| slots.clone().any(|other| written[other] && overlap(slot, other))).collect()
}

impl Sanitizer<'_> {
    /// Sees the comparison of an index with its array's length.
    pub(super) fn check_index(&mut self, program: &Program, wave: &Wave, at: Value, is_first: bool) {
        let body = &program.function.body;
        let [indices, lengths] = body[at].sides().map(|side| program.register(side));
        let mut stray = if is_first { 0 } else { self.waves[wave.index as usize].stray };
        for lane in each_lane(wave.active & !stray) {
            let (index, length) = (wave.registers.get(indices, lane), wave.registers.get(lengths, lane));
            let taint = self.waves[wave.index as usize].registers.get(indices, lane);
            if taint.bits != 0 {
                self.report_use(taint, self.event(wave, lane, at), Use::Address);
            } else if index >= length {
                let index = body.ty(body[at].left()).signed(index);
                self.faults.add(Fault::Index { event: self.event(wave, lane, at), index, length });
            } else {
                continue;
            }
            stray |= 1 << lane;
        }
        self.waves[wave.index as usize].stray = stray;
    }

    /// Sees one lane's access, and says whether it may be made. `shared` is the workgroup's memory.
    pub(crate) fn access(
        &mut self,
        program: &Program,
        attempt: &Attempt,
        shared: &[u8],
        memory: &mut dyn Memory,
    ) -> bool {
        let &Attempt { wave, lane, at, offset, bytes, length } = attempt;
        let (function, event) = (self.function, self.event(wave, lane, at));
        let (inst, shadow) = (&function.body[at], &mut self.waves[wave.index as usize]);
        let region = function.body.region_of(inst);
        let start = region.map_or(0, |region| program.region_starts[region]);
        let private_start = start + lane * program.private_bytes;
        let Note::Access { atomic, indexed, .. } = self.notes[at] else {
            shadow.private.forget(private_start, length as usize);
            return false;
        };
        let taint_of = |values: &[Value]| {
            values
                .iter()
                .map(|&value| shadow.registers.get(program.register(value), lane))
                .fold(Taint::CLEAN, Taint::or)
        };
        let (base_and_offset, brought) = inst.operands().split_at(2);
        let (address_taint, value_taint) = (taint_of(base_and_offset), taint_of(brought));
        let outside = match region {
            Some(_) => (u64::from(offset) + u64::from(bytes) > length).then_some(Fault::Outside {
                event,
                offset: offset.into(),
                bytes,
                length,
            }),
            None => {
                self.addresses.fault(event, attempt.operand(program, Inst::base), offset, bytes, inst.op != Op::Load)
            }
        };
        if indexed && shadow.stray >> lane & 1 != 0 {
            return outside.is_none();
        }
        if address_taint.bits != 0 {
            self.report_use(address_taint, event, Use::Address);
            return outside.is_none();
        }
        if let Some(fault) = outside {
            self.faults.add(fault);
            return false;
        }

        let (place, address) = match region.map(|region| &function.regions[region].space) {
            Some(Space::Push | Space::Constant(_)) => return true,
            Some(Space::Private) => {
                let start = private_start + offset as usize;
                let (loaded, stored) = exchange(inst, event, shadow.private.load(start, bytes), value_taint, [0; 2]);
                stored.into_iter().for_each(|taint| shadow.private.store(start, bytes, taint));
                shadow.registers.set(program.register(at), lane, loaded);
                return true;
            }
            Some(Space::Workgroup) => {
                let start = start + offset as usize;
                let old = read(&shared[start..][..bytes as usize]);
                let values = [old, if inst.op == Op::Load { 0 } else { attempt.operand(program, Inst::stored) }];
                let (loaded, stored) = exchange(inst, event, self.shared_taint.load(start, bytes), value_taint, values);
                stored.into_iter().for_each(|taint| self.shared_taint.store(start, bytes, taint));
                shadow.registers.set(program.register(at), lane, loaded);
                self.check_races(program, attempt, Cell::Workgroup(start as u64), atomic, old);
                return true;
            }
            Some(&Space::Buffer { slot, .. }) if !self.changing_slots[slot as usize] => {
                return true;
            }
            Some(&Space::Buffer { slot, .. }) => {
                (Place::Buffer { slot, offset }, self.addresses.slots[slot as usize] + u64::from(offset))
            }
            None => {
                let address = attempt.operand(program, Inst::base).wrapping_add(offset.into());
                (Place::Address(address), address)
            }
        };
        if value_taint.bits != 0 {
            self.report_use(value_taint, event, Use::Output);
        }
        self.check_races(program, attempt, Cell::Buffer(address), atomic, memory.load(place, bytes));
        true
    }

    /// `old` is what the memory holds.
    fn check_races(&mut self, program: &Program, attempt: &Attempt, cell: Cell, atomic: Option<Scope>, old: u64) {
        let &Attempt { wave, lane, at, offset, bytes, .. } = attempt;
        let (op, later) = (self.function.body[at].op, self.event(wave, lane, at));
        let (history, address, memory) = match cell {
            Cell::Workgroup(address) => (&mut self.shared_history, address, Class::WorkgroupWrite),
            Cell::Buffer(address) => (&mut self.buffer_history, address, Class::BufferWrite),
        };
        let writes =
            if op == Op::CompareExchange { old == attempt.operand(program, Inst::expected) } else { op != Op::Load };
        let mode = match atomic {
            None => Mode::Plain,
            Some(Scope::Device) => Mode::Atomic,
            Some(_) => Mode::NearAtomic,
        };
        let changes_nothing =
            op == Op::Store && old == attempt.operand(program, Inst::stored) & u64::MAX >> (64 - 8 * bytes);
        let access = Access { at, invocation: later.invocation, mode, writes, changes_nothing, memory };
        let mut race = |earlier, gap| self.faults.add(Fault::Race { earlier, later, offset, gap });
        history.access(address, bytes, &access, &self.order, &mut race);
        if writes {
            self.order.note_access(later.invocation, memory);
        }
        if let Some(scope) = atomic {
            let effect = match op {
                Op::Store => AtomicEffect::Write,
                _ if writes => AtomicEffect::ReadAndWrite,
                _ => AtomicEffect::Read,
            };
            self.order.atomic(later.invocation, cell, scope, effect);
        }
    }
}

/// The taint of an access's result, and that which it leaves in memory if it writes. `values` are the memory's and
/// the operand's.
fn exchange(inst: &Inst, event: Event, held: Taint, operand: Taint, [old, new]: [u64; 2]) -> (Taint, Option<Taint>) {
    let loaded = held.with_bits(inst.width().extend(held.bits) & inst.ty.mask()).read_at(event.at, event.invocation);
    let stored = match inst.op {
        Op::Load => return (loaded, None),
        Op::Store => operand,
        Op::Atomic => inst.atomic_op().combiner().map_or(operand, |op| {
            Taint::of_result(op, inst.ty, inst.ty, [loaded, operand, Taint::CLEAN], [old, new, 0])
        }),
        _ => loaded.or(operand).spread(inst.ty),
    };
    (loaded, Some(stored))
}

impl AddressMap {
    /// An access must stay in the memory that its base points into, even if other memory follows that.
    fn fault(&self, event: Event, base: u64, offset: u32, bytes: u32, writes: bool) -> Option<Fault> {
        let address = base.wrapping_add(offset.into());
        let allows = |memory: &Reachable| {
            let Reachable { addresses, writable } = memory;
            (*writable || !writes) && addresses.contains(&address) && addresses.end - address >= bytes.into()
        };
        let homes = self.reachable.iter().filter(|memory| memory.addresses.contains(&base));
        match homes.clone().next() {
            Some(_) if homes.clone().any(allows) => None,
            Some(Reachable { addresses, writable }) if *writable || !writes => {
                let (offset, length) = (address.wrapping_sub(addresses.start), addresses.end - addresses.start);
                Some(Fault::Outside { event, offset, bytes, length })
            }
            None if self.reachable.iter().any(allows) => None,
            _ => Some(Fault::Address { event, address }),
        }
    }
}

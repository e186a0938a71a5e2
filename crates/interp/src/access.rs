//! Loads, stores and atomics: one active lane after another, lowest first, each checked against its region.

use crate::lanes::each_lane;
use crate::memory::{read, write};
use crate::program::Program;
use crate::sanitize::Attempt;
use crate::wave::Wave;
use crate::{Group, Memory, Place};
use wavesmith_ir::{Inst, Op, Space, Value, atomic_update};

impl Wave {
    pub(crate) fn access(&mut self, program: &Program, group: &mut Group, memory: &mut dyn Memory, at: Value) {
        let body = &program.function.body;
        let (inst, to) = (&body[at], program.register(at));
        let index = body.region_of(inst);
        let region = index.map(|index| &program.function.regions[index]);
        let (space, start) = (region.map(|region| &region.space), index.map_or(0, |i| program.region_starts[i]));
        let length = region.map_or(u64::MAX, |region| match region.space {
            Space::Buffer { slot, .. } => memory.length(slot).into(),
            Space::Push => u64::from(region.size).min(group.dispatch.push.len() as u64),
            _ => region.size.into(),
        });
        if inst.op == Op::Length {
            return self.registers.fill(to, length);
        }
        let bytes = body.accessed_bytes(inst);
        let [base, offsets, values, expected] = program.operand_registers(inst);
        let is_one_load = inst.op == Op::Load
            && group.sanitizer.is_none()
            && !matches!(space, Some(Space::Private))
            && self.registers.is_uniform(base)
            && self.registers.is_uniform(offsets);
        for lane in each_lane(self.active) {
            let offset = (self.registers.get(offsets, lane) as u32).wrapping_add(inst.displacement());
            let (value, expected) = (self.registers.get(values, lane), self.registers.get(expected, lane));
            let lane_access = LaneAccess { inst, bytes, value, expected };
            let span = |start: usize| start + offset as usize..start + offset as usize + bytes as usize;
            let is_allowed = match &mut group.sanitizer {
                None => u64::from(offset) + u64::from(bytes) <= length,
                Some(sanitizer) => {
                    let attempt = Attempt { wave: self, lane, at, offset, bytes, length };
                    sanitizer.access(program, &attempt, &group.shared, memory)
                }
            };
            let old = match space {
                _ if !is_allowed => 0,
                Some(&Space::Buffer { slot, .. }) => lane_access.outside(memory, Place::Buffer { slot, offset }),
                Some(Space::Push) => read(&group.dispatch.push[span(0)]),
                Some(Space::Constant(table)) => read(&table[span(0)]),
                Some(Space::Workgroup) => lane_access.inside(&mut group.shared[span(start)]),
                Some(Space::Private) => {
                    lane_access.inside(&mut self.private[span(start + lane * program.private_bytes)])
                }
                None => {
                    let address = self.registers.get(base, lane).wrapping_add(offset.into());
                    lane_access.outside(memory, Place::Address(address))
                }
            };
            let result = inst.width().extend(old) & inst.ty.mask();
            if is_one_load || inst.is_once() {
                return self.registers.fill(to, result);
            }
            if inst.op != Op::Store {
                self.registers.set(to, lane, result);
            }
        }
    }
}

/// One lane's part in an access.
struct LaneAccess<'a> {
    inst: &'a Inst,
    bytes: u32,
    value: u64,
    expected: u64,
}

impl LaneAccess<'_> {
    fn updated(&self, old: u64) -> u64 {
        match self.inst.op {
            Op::Atomic => atomic_update(self.inst.atomic_op(), self.inst.ty, old, self.value),
            Op::CompareExchange if old != self.expected => old,
            _ => self.value,
        }
    }

    /// Does it in memory that the interpreter owns, and returns what was there.
    #[inline]
    fn inside(&self, bytes: &mut [u8]) -> u64 {
        let old = read(bytes);
        if self.inst.op != Op::Load {
            write(bytes, self.updated(old));
        }
        old
    }

    #[inline]
    fn outside(&self, memory: &mut dyn Memory, place: Place) -> u64 {
        match self.inst.op {
            Op::Load => memory.load(place, self.bytes),
            Op::Store => {
                memory.store(place, self.bytes, self.value & u64::MAX >> (64 - 8 * self.bytes));
                0
            }
            _ => memory.update(place, self.bytes, &|old| self.updated(old)),
        }
    }
}

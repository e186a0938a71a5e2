//! Bounds checks, and the batches of loads that share one.
//!
//! Loads form a *batch* if they differ only in displacement and nothing comes between them that could change what they
//! read. One comparison gives a pointer to all that the batch covers, which every lane may then read, active or not.

use rustc_hash::FxHashMap;
use wavesmith_ir::{Inst, Op as Ir, Space, Value, ValueMap};
use wavesmith_opt::{AccessGroup, GroupLimits};
use wavesmith_wave::{Constraint, Reg};

use super::prelude::*;
use super::{MAX_RECORD_BYTES, Pointer, Selection};
use crate::machine::frame::Entry;
use crate::machine::op::{Alu, Base, Bits, Check, GENERAL, Kind};

/// The greatest difference between a batch's displacements.
const MAX_SPREAD: i64 = 1024;
/// How many batches are kept open at once.
const MAX_OPEN: usize = 24;
/// The greatest distance between lanes at which some that are inside a region vouch for the rest.
const MAX_SPAN: u64 = 32 << 10;
/// Below this, an offset and a displacement that give a place inside a region don't overflow as signed numbers.
const SMALL_DISPLACEMENT: u32 = 1 << 24;

/// Whether an access covers more than the kernel asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// No: so turning checks off vouches for all of it.
    Exact,
    /// It may cover inactive lanes, or round up to whole vectors, so it is checked even with checks off.
    Padded,
}

#[derive(Clone, Copy)]
pub struct Batch {
    first: Value,
    /// The least and the greatest displacement.
    pub lowest: i32,
    pub highest: i32,
    pub is_proved: bool,
}

#[derive(Default)]
pub struct Batches {
    batches: Vec<Batch>,
    of_load: FxHashMap<Value, u32>,
    /// By batch, anchor lane, and the window's displacement and size.
    pointers: FxHashMap<(u32, u32, i32, u32), Pointer>,
    /// Whole vectors, by batch, anchor lane and displacement.
    pub chunks: FxHashMap<(u32, u32, i32), Reg>,
}

impl Batches {
    pub fn of(&self, load: Value) -> (u32, Batch) {
        let number = self.of_load[&load];
        (number, self.batches[number as usize])
    }

    pub fn loads(&self) -> impl Iterator<Item = Value> {
        self.of_load.keys().copied()
    }
}

impl<'a, N> Selection<'a, N> {
    pub fn space(&self, access: &Inst) -> Option<&'a Space> {
        self.function.space_of(access)
    }

    /// The index of the region that an access is in. It must not be through a device address.
    pub fn region(&self, access: &Inst) -> usize {
        self.body.region_of(access).expect("the access is in a region")
    }

    /// Whether every active lane is known to stay inside a workgroup region.
    pub fn stays_in_storage(&self, access: Value) -> bool {
        self.space(&self.body[access]) == Some(&Space::Workgroup) && self.facts().is_in_bounds(self.function, access)
    }

    /// Whether an access needs no check as long as one lane is active, since the others are then close to it.
    pub fn is_proved_inside(&self, access: Value) -> bool {
        let inst = &self.body[access];
        self.space(inst) == Some(&Space::Workgroup)
            && (inst.displacement() as i32).unsigned_abs() < SMALL_DISPLACEMENT
            && self.span(inst) <= MAX_SPAN
            && self.stays_in_storage(access)
    }

    /// The greatest distance between two of an access's lanes.
    fn span(&self, access: &Inst) -> u64 {
        let shape = self.lanes.shape(access.offset());
        let strides = (0..self.function.subgroup_size.ilog2()).map(|bit| shape.distance(1 << bit) as i32);
        if shape.opaque_bits() == 0 { strides.map(|stride| u64::from(stride.unsigned_abs())).sum() } else { u64::MAX }
    }

    /// How far the accesses that need no check may stray outside their regions. Each may end with a whole vector. A
    /// store may read its inactive lanes' places too, and write back what was there.
    pub(super) fn overhang(&self) -> u32 {
        let reach = |batch: &Batch| self.span(&self.body[batch.first]) as u32 + batch.highest.abs_diff(batch.lowest);
        let proved = self.batches.batches.iter().filter(|batch| batch.is_proved);
        let stores = self.body.iter().filter(|&(at, inst)| inst.op == Ir::Store && self.is_proved_inside(at));
        let reaches =
            proved.map(reach).chain(stores.map(|(_, store)| self.span(store) as u32 + MAX_RECORD_BYTES as u32));
        reaches.map(|reach| reach + 2 * self.out.vector_bytes).max().unwrap_or(0).max(self.out.vector_bytes)
    }

    /// A load's displacement beyond its batch's least.
    pub fn beyond(&self, load: Value) -> u32 {
        (self.body[load].displacement() as i32).abs_diff(self.batches.of(load).1.lowest)
    }

    /// Whether some lanes are known to have one offset. They must then load one value, even if some are inactive.
    pub fn lanes_share_offset(&self, load: Value) -> bool {
        self.lanes.shape(load).depends() != self.function.subgroup_size - 1
    }

    /// Whether a proof that an access stays in workgroup memory, or in an element of a table, may rest on a value.
    pub fn may_prove(&self, value: Value) -> bool {
        self.job.checked_bounds && self.proving.get_or_init(|| self.find_proving())[value]
    }

    /// Marks what flows into those accesses' offsets, or into the comparisons that may guard them.
    fn find_proving(&self) -> ValueMap<bool> {
        let (body, mut marks) = (self.body, ValueMap::new(self.body, false));
        let is_proved = |inst: &&Inst| inst.op.is_access() && matches!(self.space(inst), None | Some(Space::Workgroup));
        let mut pending = Vec::from_iter(body.insts.iter().filter(is_proved).flat_map(Inst::base_and_offset));
        if !pending.is_empty() {
            pending.extend(
                body.values().filter(|&value| body[value].op.is_comparison() && body.ty(body[value].left()).is_int()),
            );
        }
        while let Some(value) = pending.pop() {
            match body[value].op {
                _ if std::mem::replace(&mut marks[value], true) => {}
                Ir::Param => pending.extend(body.incoming(value)),
                op if !op.is_access() => pending.extend(body[value].operands()),
                _ => {}
            }
        }
        marks
    }

    pub(super) fn find_batches(&self) -> Batches {
        let body = self.body;
        let has_one_base = |at: Value| body[at].op == Ir::Load && self.lanes.is_uniform(body[at].base());
        let groups = self
            .function
            .group_accesses(GroupLimits::open(MAX_OPEN), has_one_base, |group, at| self.fits_batch(group, at));
        let mut found = Batches::default();
        for (number, group) in (0..).zip(groups) {
            let (first, lowest, highest) = (group.first(), group.lowest, group.highest);
            found.batches.push(Batch { first, lowest, highest, is_proved: self.is_proved_inside(first) });
            found.of_load.extend(group.members.iter().map(|&load| (load, number)));
        }
        found
    }

    fn fits_batch(&self, group: &AccessGroup, load: Value) -> bool {
        let (first, inst) = (&self.body[group.first()], &self.body[load]);
        let (displacement, element) = (inst.displacement() as i32, self.body.accessed_bytes(inst));
        self.body.accessed_bytes(first) == element
            && first.displacement() % element == inst.displacement() % element
            && i64::from(group.highest.max(displacement)) - i64::from(group.lowest.min(displacement)) <= MAX_SPREAD
            && self.is_proved_inside(group.first()) == self.is_proved_inside(load)
    }
}

pub trait Windows<'a>: Isa<'a> {
    /// The frame offset of the least offset at which `bytes` are not inside an access's region.
    fn limit(&mut self, access: &Inst, bytes: u32) -> (u32, u32) {
        let descriptor = self.descriptor(self.region(access));
        (descriptor, self.out.frame.entry(Entry::Limit { descriptor, bytes }))
    }

    /// Describes the check of `bytes` from `displacement` on, with room for `copies` of them, and returns its index.
    fn add_check(&mut self, access: &Inst, displacement: i32, bytes: u32, copies: u32) -> u32 {
        let (descriptor, limit) = self.limit(access, bytes);
        let copy = self.out.frame.reserve(bytes * copies, 8);
        let element = Bits::of_bytes(self.body.accessed_bytes(access));
        let is_read = access.op == Ir::Load;
        self.out.checks.push(Check { descriptor, limit, copy, displacement, bytes, element, is_read });
        self.out.checks.len() as u32 - 1
    }

    /// A pointer to `displacement` past a lane's offset, if the access needs no check.
    fn unchecked_pointer(&mut self, access: Value, anchor: u32, displacement: i32, extent: Extent) -> Option<Pointer> {
        let inst = self.body[access];
        let (region, is_proved) = (self.body.region_of(&inst), self.is_proved_inside(access));
        if region.is_some() && !is_proved && (self.job.checked_bounds || extent == Extent::Padded) {
            return None;
        }
        let offset = self.scalar_in(inst.offset(), if is_proved { 0 } else { anchor });
        if let (Some(region), true) = (region, is_proved) {
            let distance = self.lanes.shape(inst.offset()).distance(anchor) as i32;
            let start = Pointer::frame(self.storage(region)).plus(displacement).plus(distance);
            if let Some(offset) = self.known_word(offset) {
                return Some(start.plus(offset as i32));
            }
            // An inactive first lane, or an offset that the displacement makes up for, may be below zero.
            let is_real = self.is_all_on || self.lanes.is_uniform(inst.offset());
            let is_positive = is_real && self.facts().max(inst.offset()) >> 31 == 0;
            let extend = Kind::Move { bits: Bits::B32, signed: true };
            let index = if is_positive { offset } else { self.compute(extend, GENERAL, &[offset.any()]) };
            return Some(Pointer { reg: Some(index), base: Base::IndexedFrame, ..start });
        }
        let base = self.base_address(&inst).or_memory();
        let displacement = self.immediate(displacement as u32);
        let offset = self.alu(Alu::Add, offset, displacement);
        Some(Pointer::to(self.compute_as(
            Kind::Alu(Alu::Add, Bits::B64),
            GENERAL,
            Constraint::Reuse,
            &[offset.any(), base],
        )))
    }

    /// A pointer to `bytes` that start `displacement` past a lane's offset, or to a stand-in for them.
    fn window(&mut self, access: Value, anchor: u32, displacement: i32, bytes: u32, extent: Extent) -> Pointer {
        self.unchecked_pointer(access, anchor, displacement, extent).unwrap_or_else(|| {
            let inst = self.body[access];
            let (offset, check) =
                (self.scalar_in(inst.offset(), anchor), self.add_check(&inst, displacement, bytes, 1));
            Pointer::to(self.compute_as(Kind::Window(check), GENERAL, Constraint::Reuse, &[offset.or_memory()]))
        })
    }

    /// [`Windows::window`], made once for a load's whole batch.
    fn batch_window(&mut self, load: Value, anchor: u32, displacement: i32, bytes: u32, extent: Extent) -> Pointer {
        let key = (self.batches.of(load).0, anchor, displacement, bytes);
        self.batches.pointers.get(&key).copied().unwrap_or_else(|| {
            let pointer = self.window(load, anchor, displacement, bytes, extent);
            self.batches.pointers.insert(key, pointer);
            pointer
        })
    }
}

impl<'a, S: Isa<'a>> Windows<'a> for S {}

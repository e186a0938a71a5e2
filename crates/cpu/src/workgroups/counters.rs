//! Tells a counter that hands out numbers, as an allocator's does, from one on which a loop may wait.
//!
//! If all that a kernel does to a place is to make it larger, then a loop that adds to it will pass any bound by itself.
//! It may still wait for a remainder or an exact value, which its own steps can miss unless they are steps of one.

use std::collections::BTreeSet;

use wavesmith_ir::{AtomicOp, Function, Inst, Op, Space, Ty, Value, ValueMap};
use wavesmith_opt::{Analysed, Memory};

/// Words that some accesses may touch. `None` stands for all of a memory's.
struct Places(BTreeSet<(Memory, Option<u32>)>);

impl Places {
    fn written(function: &Analysed, by: impl Fn(&Inst) -> bool) -> Places {
        let writes = function.body.insts.iter().filter(|inst| inst.op.is_access() && inst.op != Op::Load && by(inst));
        Places(writes.flat_map(|write| words(function, write)).collect())
    }

    fn may_hold(&self, function: &Analysed, access: &Inst) -> bool {
        words(function, access).into_iter().any(|(memory, word)| match word {
            Some(_) => self.0.contains(&(memory, word)) || self.0.contains(&(memory, None)),
            None => self.0.range((memory, None)..=(memory, Some(u32::MAX))).next().is_some(),
        })
    }
}

/// The first and the last word of an access.
fn words(function: &Analysed, access: &Inst) -> [(Memory, Option<u32>); 2] {
    let (body, memory) = (&function.body, function.memory(access));
    // Buffers that overlap, and device addresses, need not start at the same byte.
    let offset = body.constant(access.offset()).filter(|_| memory != Memory::COMMON);
    let start = offset.map(|offset| access.displacement().wrapping_add(offset as u32));
    [0, body.accessed_bytes(access) - 1].map(|byte| (memory, start.map(|start| start.wrapping_add(byte) / 4)))
}

pub(super) struct Counters<'a> {
    function: &'a Analysed,
    /// Where something other than an addition goes, and where anything but one that is known not to be negative does.
    replaced: Places,
    lowered: Places,
    is_matched: ValueMap<bool>,
}

/// Marks the numbers that steer a loop by some of their bits, by a remainder, or by being equal to another.
fn matched_numbers(function: &Function, steers: &ValueMap<bool>) -> ValueMap<bool> {
    let body = &function.body;
    let is_private = |access: &Inst| function.space_of(access) == Some(&Space::Private);
    let private_stores = body.insts.iter().filter(|inst| inst.op == Op::Store && is_private(inst));
    // Any of these may come out of a private array. They are visited once, at the first load from one.
    let mut privately_stored = private_stores.map(Inst::stored);
    let matches = |inst: &Inst| matches!(inst.op, Op::And | Op::URem | Op::SRem | Op::Eq | Op::Ne);
    let tests = body.iter().filter(|&(at, inst)| steers[at] && matches(inst));
    let mut pending: Vec<Value> = tests.flat_map(|(_, inst)| inst.sides()).collect();
    let mut is_matched = ValueMap::new(body, false);
    while let Some(value) = pending.pop() {
        match body[value].op {
            _ if body.ty(value) == Ty::Bool || std::mem::replace(&mut is_matched[value], true) => {}
            Op::Param => pending.extend(body.incoming(value)),
            Op::Load if is_private(&body[value]) => pending.extend(&mut privately_stored),
            op if op.is_access() => {}
            _ => pending.extend_from_slice(body[value].operands()),
        }
    }
    is_matched
}

fn is_addition(inst: &Inst) -> bool {
    inst.op == Op::Atomic && inst.atomic_op() == AtomicOp::Add
}

impl<'a> Counters<'a> {
    /// `None` if none of the `reads` is an addition. `steers` marks what the loops' conditions depend on.
    pub fn among(function: &'a Analysed, reads: &[Value], steers: &ValueMap<bool>) -> Option<Counters<'a>> {
        reads.iter().any(|&read| is_addition(&function.body[read])).then(|| {
            let raises = |inst: &Inst| is_addition(inst) && function.facts().int(inst.stored()).is_non_negative();
            let replaced = Places::written(function, |inst| !is_addition(inst));
            let lowered = Places::written(function, |inst| !raises(inst));
            Counters { function, replaced, lowered, is_matched: matched_numbers(function, steers) }
        })
    }

    /// Whether `read` takes a number. `is_counted` says that every loop around it ends whatever it reads, so that an
    /// amount of which nothing is known is not taken for zero.
    pub fn takes_number(&self, read: Value, is_counted: bool) -> bool {
        let (function, inst) = (self.function, &self.function.body[read]);
        if !is_addition(inst) || self.replaced.may_hold(function, inst) {
            return false;
        }
        let amount = function.facts().int(inst.stored());
        let gets_there = amount.known() == Some(1) || amount.min > 0 && !self.is_matched[read];
        gets_there && !self.lowered.may_hold(function, inst) || amount.known().is_none() && is_counted
    }
}

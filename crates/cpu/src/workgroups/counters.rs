//! Tells a counter that hands out numbers, as an allocator's does, from one on which a loop may wait.
//!
//! If all that a kernel does to a place is to make it larger, then a loop that adds to it can wait for nothing that it
//! won't bring about by itself.

use std::collections::BTreeSet;

use wavesmith_ir::{AtomicOp, Inst, Op, Value};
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
}

fn is_addition(inst: &Inst) -> bool {
    inst.op == Op::Atomic && inst.atomic_op() == AtomicOp::Add
}

impl<'a> Counters<'a> {
    /// `None` if none of the `reads` is an addition.
    pub fn among(function: &'a Analysed, reads: &[Value]) -> Option<Counters<'a>> {
        reads.iter().any(|&read| is_addition(&function.body[read])).then(|| {
            let raises = |inst: &Inst| is_addition(inst) && function.facts().int(inst.stored()).is_non_negative();
            let replaced = Places::written(function, |inst| !is_addition(inst));
            Counters { function, replaced, lowered: Places::written(function, |inst| !raises(inst)) }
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
        amount.min > 0 && !self.lowered.may_hold(function, inst) || amount.known().is_none() && is_counted
    }
}

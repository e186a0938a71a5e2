//! Where memory may change. The writes that come before a place are the version of memory there.

use wavesmith_ir::{Body, Function, Inst, Op, Space, Value};

use crate::{Aliases, Memory};

pub struct Writes<'a> {
    body: &'a Body,
    pub aliases: Aliases,
    /// Indexed by memory: whether the kernel writes it and other invocations see it.
    is_contended: Vec<bool>,
    /// Stores and atomics, sorted.
    writes: Vec<(Memory, Value)>,
    /// The places, in order, at which other invocations' writes may come into view.
    synchronisations: Vec<Value>,
}

impl<'a> Writes<'a> {
    pub fn of(function: &'a Function) -> Self {
        let aliases = Aliases::of(function);
        let mut writes = Writes {
            body: &function.body,
            is_contended: vec![false; aliases.memory_count()],
            aliases,
            writes: Vec::new(),
            synchronisations: Vec::new(),
        };
        for (at, inst) in function.body.iter() {
            match inst.op {
                Op::Store | Op::Atomic | Op::CompareExchange => {
                    let (memory, region) = (writes.memory(inst), function.body.region_of(inst));
                    writes.writes.push((memory, at));
                    writes.is_contended[memory.index()] =
                        region.is_none_or(|region| function.regions[region].space != Space::Private);
                }
                Op::Barrier | Op::Fence | Op::Yield => writes.synchronisations.push(at),
                _ => {}
            }
        }
        writes.writes.sort_unstable();
        writes
    }

    /// The memory that an access touches.
    #[inline]
    pub fn memory(&self, access: &Inst) -> Memory {
        self.aliases.memory(self.body, access)
    }

    /// The stores and atomics to `memory` that stand after `from` and before `to`.
    pub fn stores_between(&self, memory: Memory, from: Value, to: Value) -> impl ExactSizeIterator<Item = Value> {
        let later = &self.writes[self.writes.partition_point(|&write| write <= (memory, from))..];
        later[..later.partition_point(|&write| write < (memory, to))].iter().map(|&(_, at)| at)
    }

    /// Whether, after `from` and before `to`, invocations may exchange what they wrote to `memory`.
    pub fn is_shared_between(&self, memory: Memory, from: Value, to: Value) -> bool {
        self.is_contended[memory.index()] && {
            let next = self.synchronisations.partition_point(|&at| at <= from);
            self.synchronisations.get(next).is_some_and(|&at| at < to)
        }
    }

    /// Whether anything that stands after `from` and before `to` may change what `load` reads. It is always so for a
    /// volatile load.
    pub fn is_written_between(&self, load: Value, from: Value, to: Value) -> bool {
        let (load, memory) = (&self.body[load], self.memory(&self.body[load]));
        load.has_effect() || self.stores_between(memory, from, to).len() > 0 || self.is_shared_between(memory, from, to)
    }

    /// Whether what `load` reads may change inside the construct, usually a loop, that `marker` opens.
    pub fn is_written_in(&self, load: Value, marker: Value) -> bool {
        self.is_written_between(load, marker, self.body[marker].partner())
    }
}

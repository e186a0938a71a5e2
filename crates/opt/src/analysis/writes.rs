//! Where each memory may change, so that a pass can ask what may have been written between two places.

use wavesmith_ir::{Inst, Op, Space, Value};

use crate::{Analysed, Memory};

pub struct Writes {
    /// Indexed by memory: whether the kernel writes it and other invocations see it.
    is_contended: Vec<bool>,
    /// Stores and atomics, sorted.
    writes: Vec<(Memory, Value)>,
    /// The places, in order, at which other invocations' writes may come into view.
    synchronisations: Vec<Value>,
}

impl Writes {
    pub(crate) fn of(function: &Analysed) -> Writes {
        let aliases = function.aliases();
        let mut writes = Writes {
            is_contended: vec![false; aliases.memory_count()],
            writes: Vec::new(),
            synchronisations: Vec::new(),
        };
        for (at, inst) in function.body.iter() {
            match inst.op {
                Op::Store | Op::Atomic | Op::CompareExchange => {
                    let (memory, region) = (aliases.memory(&function.body, inst), function.body.region_of(inst));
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

    /// Whether anything changes `memory`.
    pub fn is_written(&self, memory: Memory) -> bool {
        self.writes.binary_search_by_key(&memory, |&(written, _)| written).is_ok()
    }
}

impl Analysed {
    /// The memory that an access touches.
    #[inline]
    pub fn memory(&self, access: &Inst) -> Memory {
        self.aliases().memory(&self.body, access)
    }

    /// Whether what `load` reads may change inside the construct, usually a loop, that `marker` opens. It is always so
    /// for a volatile load.
    pub fn is_written_in(&self, load: Value, marker: Value) -> bool {
        let (load, end) = (&self.body[load], self.body[marker].partner());
        let (memory, writes) = (self.memory(load), self.writes());
        load.has_effect()
            || writes.stores_between(memory, marker, end).len() > 0
            || writes.is_shared_between(memory, marker, end)
    }
}

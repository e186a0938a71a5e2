//! What the sanitizer finds, in terms of the IR.

use std::mem::{Discriminant, discriminant};

use rustc_hash::FxHashSet;

use wavesmith_ir::Value;

/// One invocation's execution of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub at: Value,
    /// The workgroup's position in index order.
    pub group: u32,
    /// The local invocation index.
    pub invocation: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An index leaves its array. The event is the comparison that stands for the access.
    Index {
        event: Event,
        index: i64,
        length: u64,
    },
    /// An access leaves its region, or the memory that its base address points into.
    Outside {
        event: Event,
        offset: u64,
        bytes: u32,
        length: u64,
    },
    /// A device address reaches no memory that allows the access.
    Address {
        event: Event,
        address: u64,
    },
    /// `offset` is the later access's, from its base.
    Race {
        earlier: Event,
        later: Event,
        offset: u32,
        gap: Gap,
    },
    Uninitialised {
        read: Event,
        used: Event,
        how: Use,
    },
    /// `arrived` invocations reach a barrier together, and the invocation `missing` is not among them.
    Barrier {
        event: Event,
        arrived: u32,
        missing: u32,
        absence: Absence,
    },
}

/// What is missing between two accesses that race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// Any synchronisation.
    Unordered,
    /// There is a barrier, but not for this kind of memory.
    OtherMemory,
    /// The later invocation has seen an atomic that released the earlier access, and has not acquired it.
    NoAcquire,
    /// Both are atomic, but the scope of one is its own workgroup.
    NarrowScope,
}

/// Where an uninitialised value matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Branch,
    Address,
    /// It is written to a buffer.
    Output,
}

/// Where an invocation is that misses a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    Finished,
    /// Its subgroup is at a barrier without it.
    Branched,
    /// It waits at this barrier, which may be the same one in another round of a loop.
    Waits(Value),
}

/// Keeps the first fault of each kind at each instruction, or pair of them.
#[derive(Default)]
pub(super) struct Faults {
    pub found: Vec<Fault>,
    seen: FxHashSet<(Discriminant<Fault>, Value, Value)>,
}

impl Faults {
    pub fn add(&mut self, fault: Fault) {
        let (one, other) = match fault {
            Fault::Race { earlier, later, .. } => (earlier.at.min(later.at), earlier.at.max(later.at)),
            Fault::Uninitialised { read: event, .. }
            | Fault::Index { event, .. }
            | Fault::Outside { event, .. }
            | Fault::Address { event, .. }
            | Fault::Barrier { event, .. } => (event.at, Value::NONE),
        };
        if self.seen.insert((discriminant(&fault), one, other)) {
            self.found.push(fault);
        }
    }
}

//! What the scheduler is told of a target.

use crate::{FileId, Inst};

pub trait Model<O> {
    fn timing(&self, inst: &Inst<O>) -> Timing;

    /// The file whose spills cost the most.
    fn dearest_file(&self) -> FileId;

    /// Whether the processor may wait on one instruction while a later one could run.
    fn stalls(&self) -> bool;

    /// `peak` is the most registers that the file's values take before latency is hidden.
    fn room(&self, file: FileId, peak: u32) -> Room;
}

/// What may change places with an instruction. Memories are numbered from 0 to 2, and a set of them is a bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Free,
    /// Starts up to `lead` instructions early. It stays behind the earlier loads from its memory, and unless it is
    /// invariant, behind what changes that memory.
    Load {
        memory: u8,
        lead: u8,
        is_invariant: bool,
    },
    /// Passes nothing, and changes this set of memories.
    Effect {
        changes: u8,
    },
    /// Passes nothing, and nothing passes it.
    Wall,
}

/// Times are in half cycles, so that two instructions may issue in one.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub motion: Motion,
    /// The time until the next instruction can start, and until one that reads a result can.
    pub issue: u8,
    pub latency: u16,
}

/// The most registers of a file that reordering may bring into use. Loads get fewer, to leave some for arithmetic.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub for_loads: u32,
    pub for_arithmetic: u32,
}

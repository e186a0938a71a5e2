//! What register allocation is told about a target, and what it answers.

use crate::{Class, FileId, Graph, Program};

/// One set of interchangeable registers, numbered from 0. The target maps the numbers to its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct File {
    pub name: &'static str,
    pub registers: u32,
    pub graph: Graph,
    pub spill: Spill,
}

/// Where a file's values go when registers run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spill {
    Memory,
    /// Into the lanes of registers that are set aside in another file.
    Lanes {
        host: FileId,
        lanes: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    /// The first of the value's registers.
    Register(u32),
    /// The first of the value's spill slots. Each file numbers its own, and a slot holds one register.
    Slot(u32),
    /// The target's number for a constant.
    Constant(u32),
}

/// A copy, a spill, a reload or the making of a constant. At least one end is a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The move comes before the instruction with this index in its block, or at the block's end.
    pub before: u32,
    pub class: Class,
    pub from: Location,
    pub to: Location,
}

/// What a file's allocation came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// One more than the highest register used.
    pub registers: u32,
    pub slots: u32,
    /// The number of values that were stored.
    pub spills: u32,
    /// For a file that spills to lanes, slot N is lane `N % lanes` of the host's register `first_host + N / lanes`.
    pub first_host: u32,
}

/// Where every operand is. The moves stand for the phis too.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    /// Parallel to [`Program::operands`](crate::Program).
    pub locations: Vec<Location>,
    /// For each block, in the order in which they run.
    pub moves: Vec<Vec<Move>>,
    /// For each file.
    pub usage: Vec<Usage>,
}

impl Allocation {
    /// How many registers of `file` the code stores to slots.
    pub fn stores(&self, file: FileId) -> u32 {
        self.moved_registers(file, |step| matches!(step.to, Location::Slot(_)))
    }

    /// How many slots of `file` the code reads, in moves and as operands.
    pub fn reloads<O>(&self, program: &Program<O>, file: FileId) -> u32 {
        if self.usage.get(file.index()).is_none_or(|usage| usage.slots == 0) {
            return 0;
        }
        let inputs = program.blocks.iter().flat_map(|block| &block.insts).flat_map(|inst| inst.input_range());
        let in_slots = inputs.filter(|&input| matches!(self.locations[input], Location::Slot(_)));
        let classes = in_slots.map(|input| program.class(program.operands[input].reg));
        let as_operands: u32 = classes.filter(|class| class.file == file).map(|class| u32::from(class.width)).sum();
        as_operands + self.moved_registers(file, |step| matches!(step.from, Location::Slot(_)))
    }

    fn moved_registers(&self, file: FileId, is_counted: impl Fn(&Move) -> bool) -> u32 {
        let counted = self.moves.iter().flatten().filter(|step| step.class.file == file && is_counted(step));
        counted.map(|step| u32::from(step.class.width)).sum()
    }
}

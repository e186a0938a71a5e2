//! What an allocated program does with its registers, for reports. No compile needs it.
//!
//! A *step* is an instruction or a move. Steps are numbered through the blocks in order.

mod contents;

use std::collections::BTreeSet;

use wavesmith_ir::{Body, Op, Value};

use crate::{Allocation, Class, File, Location, Program, Reg};

#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub steps: Vec<Step>,
    /// The number of each block's first step.
    pub block_starts: Vec<u32>,
    pub files: Vec<FileUse>,
    /// In order of step.
    pub traffic: Vec<Traffic>,
    /// In order of value.
    pub homes: BTreeSet<Home>,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The IR instruction that it was selected for, or `NONE`. A move has that of the instruction that it prepares.
    pub source: Value,
    /// The innermost loop around it, or `NONE`.
    pub in_loop: Value,
}

#[derive(Clone, Debug)]
pub struct FileUse {
    pub name: &'static str,
    pub registers: u32,
    /// Before each step, the registers that hold live values.
    pub occupied: Vec<u32>,
    /// Before each step, the registers that it would take to hold the spilled ones too.
    pub needed: Vec<u32>,
}

/// A step's write or read of a spill slot.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    pub step: u32,
    /// An index into [`Survey::files`].
    pub file: u8,
    pub is_store: bool,
    pub reg: Reg,
    /// The value that the register holds, or else the instruction whose temporary it is, or `NONE`.
    pub value: Value,
}

/// One of the places that a value has at some time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Home {
    pub value: Value,
    pub kind: HomeKind,
    pub location: u32,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HomeKind {
    Register,
    Slot,
    /// It is made again wherever it is needed.
    Constant,
}

/// A program as its target left it.
pub struct Allocated<'a, O> {
    pub program: &'a Program<O>,
    pub files: &'a [File],
    pub allocation: &'a Allocation,
}

/// `holders` says which registers stand for which values, and `name` what the target calls a register.
pub fn survey<O>(
    body: &Body,
    allocated: &Allocated<O>,
    holders: &[(Value, Reg)],
    name: impl Fn(Class, u32) -> String,
) -> Survey {
    let Allocated { program, files, .. } = *allocated;
    let (steps, block_starts) = steps(body, allocated);
    let contents = contents::trace(allocated, &block_starts, steps.len());
    let owners = owners(body, program, holders);
    let traffic = contents.traffic.iter().map(|traffic| Traffic { value: owners[traffic.reg.index()], ..*traffic });
    let mut homes = BTreeSet::new();
    for &(value, reg) in holders.iter().filter(|(_, reg)| *reg != Reg::UNDEFINED) {
        let class = program.class(reg);
        if program.constant(reg).is_some() {
            homes.insert(Home { value, kind: HomeKind::Constant, location: 0, name: String::new() });
            continue;
        }
        homes.extend(contents.locations[reg.index()].iter().filter_map(|&location| {
            let (kind, location, name) = match location {
                Location::Register(number) => (HomeKind::Register, number, name(class, number)),
                Location::Slot(slot) => {
                    (HomeKind::Slot, slot, format!("{} slot {slot}", files[class.file.index()].name))
                }
                Location::Constant(_) => return None,
            };
            Some(Home { value, kind, location, name })
        }));
    }
    Survey { steps, block_starts, traffic: traffic.collect(), files: contents.files, homes }
}

fn steps<O>(body: &Body, Allocated { program, allocation, .. }: &Allocated<O>) -> (Vec<Step>, Vec<u32>) {
    let (mut steps, mut starts) = (Vec::<Step>::new(), Vec::new());
    // Lowering makes one header for each loop, in order.
    let mut markers = body.values().filter(|&at| body[at].op == Op::Loop);
    let mut loops = Vec::new();
    for (number, (block, moves)) in program.blocks.iter().zip(&allocation.moves).enumerate() {
        starts.push(steps.len() as u32);
        loops.extend(block.latch.map(|latch| (markers.next().unwrap_or(Value::NONE), latch.index())));
        let in_loop = loops.last().map_or(Value::NONE, |&(marker, _)| marker);
        let mut moves = moves.iter().peekable();
        for (index, inst) in block.insts.iter().enumerate() {
            let before = std::iter::from_fn(|| moves.next_if(|step| step.before as usize <= index)).count();
            steps.extend(std::iter::repeat_n(Step { source: inst.source, in_loop }, before + 1));
        }
        let source = steps.last().map_or(Value::NONE, |step| step.source);
        steps.extend(moves.map(|_| Step { source, in_loop }));
        loops.retain(|&(_, latch)| latch > number);
    }
    (steps, starts)
}

/// For each register, the value to blame for it. One with a name is preferred.
fn owners<O>(body: &Body, program: &Program<O>, holders: &[(Value, Reg)]) -> Vec<Value> {
    let mut owners = vec![Value::NONE; program.regs.len()];
    let is_named = |value: Value| body.origins[value.index()].name != 0;
    for &(value, reg) in holders.iter().filter(|(_, reg)| *reg != Reg::UNDEFINED) {
        let owner = &mut owners[reg.index()];
        if *owner == Value::NONE || is_named(value) && !is_named(*owner) {
            *owner = value;
        }
    }
    for block in &program.blocks {
        for phi in &block.phis {
            let inputs = phi.inputs.iter().filter(|&&input| input != Reg::UNDEFINED);
            let inherited = inputs.map(|input| owners[input.index()]).min().unwrap_or(Value::NONE);
            if owners[phi.result.index()] == Value::NONE {
                owners[phi.result.index()] = inherited;
            }
        }
        for inst in &block.insts {
            for result in program.results(inst) {
                if owners[result.reg.index()] == Value::NONE {
                    owners[result.reg.index()] = inst.source;
                }
            }
        }
    }
    owners
}

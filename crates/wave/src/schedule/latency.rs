//! Orders each block for a processor that stalls: loads start early, and while one instruction waits for its
//! inputs, later ones go ahead of it.
//!
//! This is list scheduling within a window that starts at the *front*, the first instruction not yet placed. So time is
//! linear. The front may always go. Another goes ahead of it only if all that it passes still fit in their registers
//! afterwards, so the block can always be finished in its old order, and no choice has to be undone.

use std::ops::Range;

use super::{Model, Motion, Timing};
use crate::pressure::lifetimes;
use crate::{File, FileId, Inst, Operand, Program, RegInfo};

/// A set of the window's instructions. Bit 0 is the front.
type Window = u128;
/// How far from the front an instruction is looked for, if it neither loads nor leads to a load.
const FILLER_REACH: usize = 64;
/// A longer wait is one for memory.
const LONGEST_STALL: u32 = 24;
/// After a wait for one load, those that started up to this much later are taken to have arrived too.
const LOAD_SPREAD: u32 = 64;
const FILES: usize = 4;
const MEMORIES: usize = 3;

/// A count of registers for each file.
type Registers = [i32; FILES];

#[derive(Clone, Copy)]
struct Node {
    timing: Timing,
    /// The instructions that it must follow. The highest bit is the one just before it.
    follows: Window,
    /// Once the front is here, it goes as soon as it can, since a load depends on it. Else its own position.
    due: u32,
    /// When its inputs are there. Known once all that it follows are placed.
    ready: Option<u32>,
}

/// What the current stretch between walls does with a register.
#[derive(Clone, Copy, Default)]
struct Local {
    /// One more than the program's point at which it is written, once that has been seen.
    written_at: u32,
    unplaced_reads: u32,
    ready: u32,
}

struct Scheduler<'a, O> {
    operands: &'a [Operand],
    regs: &'a [RegInfo],
    lifetimes: Vec<Range<u32>>,
    locals: Vec<Local>,
    /// After each point of the program, if all that is not placed keeps its order.
    pressure: Vec<Registers>,
    for_loads: Registers,
    for_arithmetic: Registers,
    now: u32,
    nodes: Vec<Node>,
    placed: Vec<Inst<O>>,
}

/// The registers that a program's values take in its present order.
pub(super) struct Occupation {
    lifetimes: Vec<Range<u32>>,
    pressure: Vec<Registers>,
    peak: Registers,
}

impl Occupation {
    pub fn of<O>(program: &Program<O>, files: &[File]) -> Occupation {
        assert!(files.len() <= FILES, "pressure is counted in {FILES} files");
        let lifetimes = lifetimes(program, files);
        let pressure = pressure(program, &lifetimes);
        Occupation { peak: highest(&pressure), lifetimes, pressure }
    }

    pub fn peak(&self, file: FileId) -> u32 {
        self.peak[file.index()] as u32
    }
}

pub(super) fn hide<O: Copy>(program: &mut Program<O>, files: usize, occupation: Occupation, model: &impl Model<O>) {
    let Occupation { lifetimes, pressure, peak } = occupation;
    let (mut for_loads, mut for_arithmetic) = ([0; FILES], [0; FILES]);
    for file in 0..files {
        let room = model.room(FileId(file as u8), peak[file] as u32);
        (for_loads[file], for_arithmetic[file]) = (room.for_loads as i32, room.for_arithmetic as i32);
    }
    let Program { blocks, operands, regs, .. } = program;
    let (locals, nodes, placed) = (vec![Local::default(); regs.len()], Vec::new(), Vec::new());
    let mut scheduler =
        Scheduler { operands, regs, lifetimes, locals, pressure, for_loads, for_arithmetic, now: 0, nodes, placed };
    let mut start = 0;
    for block in blocks {
        let mut done = 0;
        while done < block.insts.len() {
            let length = scheduler.scan(&block.insts[done..], start + done, |inst| model.timing(inst));
            scheduler.reorder(&mut block.insts[done..done + length], start + done);
            done += length + 1;
        }
        start += block.insts.len() + 1;
    }
}

fn pressure<O>(program: &Program<O>, lifetimes: &[Range<u32>]) -> Vec<Registers> {
    let mut counts = vec![[0; FILES]; program.blocks.iter().map(|block| block.insts.len() + 1).sum()];
    for (life, info) in lifetimes.iter().zip(&program.regs).filter(|(life, _)| !life.is_empty()) {
        counts[life.start as usize][info.class.file.index()] += i32::from(info.class.width);
        counts[life.end as usize][info.class.file.index()] -= i32::from(info.class.width);
    }
    let mut taken = [0; FILES];
    for count in &mut counts {
        taken = sum(taken, *count);
        *count = taken;
    }
    counts
}

#[inline]
fn sum(a: Registers, b: Registers) -> Registers {
    std::array::from_fn(|file| a[file] + b[file])
}

#[inline]
fn highest(counts: &[Registers]) -> Registers {
    counts.iter().fold([0; FILES], |most, count| std::array::from_fn(|file| most[file].max(count[file])))
}

#[inline]
fn members(mut set: Window) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// A stretch while it is reordered.
struct Stretch<'a, O> {
    insts: &'a [Inst<O>],
    /// The program's point at which it starts.
    start: usize,
    front: usize,
    unplaced: Window,
    /// Those that are due early.
    early: Window,
}

impl<O: Copy> Scheduler<'_, O> {
    /// Makes the nodes of the instructions before the first wall, and gives their number.
    fn scan(&mut self, insts: &[Inst<O>], start: usize, timing: impl Fn(&Inst<O>) -> Timing) -> usize {
        self.nodes.clear();
        // For each memory, the position after its last load, and after its last change.
        let (mut loaded, mut changed) = ([0; MEMORIES], [0; MEMORIES]);
        for (inst, position) in insts.iter().zip(0u32..) {
            let mut node = Node { timing: timing(inst), follows: 0, due: position, ready: None };
            let mut follow = |end: u32| {
                if end > 0 && position - end < Window::BITS {
                    node.follows |= 1 << (Window::BITS - 1 - (position - end));
                }
            };
            match node.timing.motion {
                Motion::Wall => break,
                Motion::Free => {}
                Motion::Load { memory, lead, is_invariant } => {
                    let earliest = if is_invariant { 0 } else { changed[usize::from(memory)] };
                    follow(earliest);
                    follow(std::mem::replace(&mut loaded[usize::from(memory)], position + 1));
                    node.due = position.saturating_sub(lead.into()).max(earliest);
                }
                Motion::Effect { changes } => members(changes.into()).for_each(|memory| changed[memory] = position + 1),
            }
            for input in &self.operands[inst.input_range()] {
                let local = &mut self.locals[input.reg.index()];
                local.unplaced_reads += 1;
                follow(local.written_at.saturating_sub(start as u32));
            }
            for result in &self.operands[inst.result_range()] {
                self.locals[result.reg.index()].written_at = start as u32 + position + 1;
            }
            self.nodes.push(node);
        }
        for (position, inst) in insts[..self.nodes.len()].iter().enumerate().rev() {
            let due = self.nodes[position].due;
            for input in self.operands[inst.input_range()].iter().filter(|_| due < position as u32) {
                if let Some(writer) = (self.locals[input.reg.index()].written_at as usize).checked_sub(start + 1) {
                    let writer = &mut self.nodes[writer];
                    if !matches!(writer.timing.motion, Motion::Effect { .. }) {
                        writer.due = writer.due.min(due);
                    }
                }
            }
        }
        self.nodes.len()
    }

    fn reorder(&mut self, insts: &mut [Inst<O>], start: usize) {
        self.placed.clear();
        let mut stretch = Stretch { insts, start, front: 0, unplaced: 0, early: 0 };
        let mut end = 0;
        while stretch.front < insts.len() {
            while end < insts.len().min(stretch.front + Window::BITS as usize) {
                stretch.unplaced |= 1 << (end - stretch.front);
                stretch.early |= Window::from(self.nodes[end].due < end as u32) << (end - stretch.front);
                end += 1;
            }
            let chosen = self.choose(&stretch);
            self.place(&stretch, chosen);
            stretch.unplaced &= !(1 << chosen);
            let step = stretch.unplaced.trailing_zeros().min((end - stretch.front) as u32);
            stretch.front += step as usize;
            stretch.unplaced = stretch.unplaced.unbounded_shr(step);
            stretch.early = stretch.early.unbounded_shr(step);
        }
        insts.copy_from_slice(&self.placed);
    }

    /// When an instruction could start, if all that it follows are placed.
    #[inline]
    fn ready(&mut self, stretch: &Stretch<O>, offset: usize) -> Option<u32> {
        let node = &mut self.nodes[stretch.front + offset];
        if node.ready.is_none() && node.follows & stretch.unplaced.unbounded_shl(Window::BITS - offset as u32) == 0 {
            let inputs = &self.operands[stretch.insts[stretch.front + offset].input_range()];
            node.ready = Some(inputs.iter().map(|input| self.locals[input.reg.index()].ready).max().unwrap_or(0));
        }
        node.ready
    }

    /// Gives the next instruction's offset from the front.
    fn choose(&mut self, stretch: &Stretch<O>) -> usize {
        let (now, front_ready) = (self.now, self.ready(stretch, 0).expect("the front follows only what is placed"));
        if front_ready <= now && matches!(self.nodes[stretch.front].timing.motion, Motion::Load { .. }) {
            return 0;
        }
        // What to wait for if nothing can start now.
        let (mut best, mut soonest) = (0, front_ready.min(now + LONGEST_STALL));
        for offset in members(stretch.unplaced & stretch.early) {
            if self.nodes[stretch.front + offset].due as usize <= stretch.front
                && let Some(ready) = self.ready(stretch, offset).filter(|&ready| ready <= now || ready < soonest)
            {
                if offset > 0 && !self.fits(stretch, offset, self.for_loads) {
                    break;
                } else if ready <= now {
                    return offset;
                }
                (best, soonest) = (offset, ready);
            }
        }
        if front_ready <= now {
            return 0;
        }
        // Under a wait for memory, only what can start at once is worth moving.
        if best == 0 && front_ready > now + LONGEST_STALL {
            soonest = now + 1;
        }
        for offset in members(stretch.unplaced & ((1 << FILLER_REACH) - 2)) {
            let limit = match self.nodes[stretch.front + offset].timing.motion {
                Motion::Free => self.for_arithmetic,
                Motion::Load { .. } => self.for_loads,
                Motion::Effect { .. } | Motion::Wall => continue,
            };
            if let Some(ready) = self.ready(stretch, offset).filter(|&ready| ready < soonest)
                && self.fits(stretch, offset, limit)
            {
                if ready <= now {
                    return offset;
                }
                (best, soonest) = (offset, ready);
            }
        }
        best
    }

    /// How many more registers are taken after an instruction than before, were it to go now.
    fn growth(&self, stretch: &Stretch<O>, offset: usize) -> Registers {
        let (inst, end) = (&stretch.insts[stretch.front + offset], (stretch.start + stretch.insts.len()) as u32);
        let mut growth = [0; FILES];
        let mut add = |operand: &Operand, sign: i32| {
            let class = self.regs[operand.reg.index()].class;
            growth[class.file.index()] += sign * i32::from(class.width);
        };
        self.operands[inst.result_range()].iter().for_each(|result| add(result, 1));
        let inputs = &self.operands[inst.input_range()];
        for (index, input) in inputs.iter().enumerate() {
            let (life, reads) = (&self.lifetimes[input.reg.index()], self.locals[input.reg.index()].unplaced_reads);
            let reads_here = || inputs[index..].iter().filter(|other| other.reg == input.reg).count();
            if !life.is_empty() && life.end < end && reads as usize == reads_here() {
                add(input, -1);
            }
        }
        growth
    }

    fn fits(&self, stretch: &Stretch<O>, offset: usize, limit: Registers) -> bool {
        let growth = self.growth(stretch, offset);
        growth.iter().all(|&more| more <= 0) || {
            let front = stretch.start + stretch.front;
            let taken = sum(highest(&self.pressure[front.saturating_sub(1)..front + offset]), growth);
            (0..FILES).all(|file| growth[file] <= 0 || taken[file] <= limit[file])
        }
    }

    fn place(&mut self, stretch: &Stretch<O>, offset: usize) {
        if offset > 0
            && let growth = self.growth(stretch, offset)
            && growth != [0; FILES]
        {
            let front = stretch.start + stretch.front;
            self.pressure[front.saturating_sub(1)..front + offset]
                .iter_mut()
                .for_each(|taken| *taken = sum(*taken, growth));
        }
        let (inst, node) = (stretch.insts[stretch.front + offset], self.nodes[stretch.front + offset]);
        let start = self.now.max(node.ready.expect("it was chosen"));
        let start = if start > self.now + LONGEST_STALL { start + LOAD_SPREAD } else { start };
        self.now = start + u32::from(node.timing.issue);
        for input in &self.operands[inst.input_range()] {
            self.locals[input.reg.index()].unplaced_reads -= 1;
        }
        for result in &self.operands[inst.result_range()] {
            self.locals[result.reg.index()].ready = start + u32::from(node.timing.latency);
        }
        self.placed.push(inst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::Toy;
    use crate::{BlockId, Class, Effect, Reg};

    /// Each character is an instruction. A letter continues the chain of that letter, which a capital starts with a
    /// load. A digit stores a chain's value: 0 that of `a`. `|` is a wall.
    fn reordered(text: &str, registers: u32) -> String {
        let (mut program, mut chains) = (Program::default(), [None::<Reg>; 26]);
        for op in text.bytes() {
            let chain = match op {
                b'|' => &mut None,
                b'0'..=b'9' => &mut chains[usize::from(op - b'0')],
                _ => &mut chains[usize::from(op.to_ascii_lowercase() - b'a')],
            };
            let inputs = chain.take().map(Reg::any);
            *chain = op.is_ascii_alphabetic().then(|| program.add_reg(Class::single(FileId(0))));
            program.push(BlockId(0), op, Effect::Keep, chain.map(Reg::any).as_slice(), inputs.as_slice());
        }
        let timing = |op: u8| {
            let (motion, latency) = match op {
                b'|' => (Motion::Wall, 0),
                b'0'..=b'9' => (Motion::Effect { changes: 1 }, 0),
                b'A'..=b'Z' => (Motion::Load { memory: 0, lead: 8, is_invariant: op == b'D' }, 200),
                _ => (Motion::Free, 3),
            };
            Timing { motion, issue: 1, latency }
        };
        Toy { registers, stalls: true, timing }.schedule(&mut program);
        program[BlockId(0)].insts.iter().map(|inst| char::from(inst.op)).collect()
    }

    #[test]
    fn chains_are_interleaved_as_far_as_registers_allow() {
        assert_eq!(reordered("aaa0bbb1ccc2", 3), "abcabcabc012");
        assert_eq!(reordered("aaa0bbb1ccc2", 1), "aaa0bbb1ccc2");
    }

    #[test]
    fn nothing_passes_a_wall() {
        assert_eq!(reordered("aa|bb01", 8), "aa|bb01");
    }

    #[test]
    fn only_an_invariant_load_passes_a_store() {
        assert_eq!(reordered("a0B1", 8), "a0B1");
        assert_eq!(reordered("a0D3", 8), "Da03");
    }
}

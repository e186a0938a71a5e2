//! Finds what each register and slot holds at each step, by going backwards from the instructions that read them.

use std::collections::BTreeMap;

use wavesmith_ir::Value;

use super::{Allocated, FileUse, Traffic};
use crate::{BlockId, FileId, Location, Move, Program, Reg};

pub struct Contents {
    pub files: Vec<FileUse>,
    /// Without their values.
    pub traffic: Vec<Traffic>,
    /// By virtual register.
    pub locations: Vec<Vec<Location>>,
}

/// The registers and slots whose contents will be read.
type Wanted = BTreeMap<Location, Reg>;

/// A constant takes no place.
fn key(location: Location) -> Option<Location> {
    (!matches!(location, Location::Constant(_))).then_some(location)
}

pub fn trace<O>(allocated: &Allocated<O>, block_starts: &[u32], steps: usize) -> Contents {
    let program = allocated.program;
    let mut contents =
        Contents { files: Vec::new(), traffic: Vec::new(), locations: vec![Vec::new(); program.regs.len()] };
    for (number, file) in allocated.files.iter().enumerate() {
        let (occupied, needed) = (vec![0; steps], vec![0; steps]);
        let mut walk = Walk {
            allocated,
            file: FileId(number as u8),
            live: Live { program, wanted: Wanted::new(), copies: vec![0; program.regs.len()], occupied: 0, needed: 0 },
            entries: vec![Wanted::new(); program.blocks.len()],
            used: FileUse { name: file.name, registers: file.registers, occupied, needed },
            traffic: Vec::new(),
            locations: &mut contents.locations,
        };
        // Each sweep carries what is wanted once more around the loops, and the last one's results stand.
        while walk.sweep(block_starts) {}
        let Walk { mut used, traffic, .. } = walk;
        // Blocks outside the file's graph leave its registers alone.
        for (block, &start) in block_starts.iter().enumerate().skip(1) {
            let end = block_starts.get(block + 1).map_or(steps, |&end| end as usize);
            if !program.blocks[block].is_logical && file.graph == crate::Graph::Logical && start > 0 {
                for counts in [&mut used.occupied, &mut used.needed] {
                    let before = counts[start as usize - 1];
                    counts[start as usize..end].fill(before);
                }
            }
        }
        contents.files.push(used);
        contents.traffic.extend(traffic);
    }
    contents.traffic.sort_by_key(|traffic| traffic.step);
    contents
}

struct Live<'a, O> {
    program: &'a Program<O>,
    wanted: Wanted,
    /// In how many places each virtual register is wanted.
    copies: Vec<u32>,
    occupied: u32,
    needed: u32,
}

impl<O> Live<'_, O> {
    fn insert(&mut self, place: Location, reg: Reg) {
        self.remove(place);
        let width = u32::from(self.program.class(reg).width);
        self.wanted.insert(place, reg);
        self.copies[reg.index()] += 1;
        self.occupied += if matches!(place, Location::Slot(_)) { 0 } else { width };
        self.needed += if self.copies[reg.index()] == 1 { width } else { 0 };
    }

    fn remove(&mut self, place: Location) -> Option<Reg> {
        let reg = self.wanted.remove(&place)?;
        let width = u32::from(self.program.class(reg).width);
        self.copies[reg.index()] -= 1;
        self.occupied -= if matches!(place, Location::Slot(_)) { 0 } else { width };
        self.needed -= if self.copies[reg.index()] == 0 { width } else { 0 };
        Some(reg)
    }

    fn take(&mut self) -> Wanted {
        self.wanted.values().for_each(|reg| self.copies[reg.index()] = 0);
        (self.occupied, self.needed) = (0, 0);
        std::mem::take(&mut self.wanted)
    }
}

#[derive(PartialEq)]
enum Direction {
    Load,
    Store,
}

struct Walk<'a, O> {
    allocated: &'a Allocated<'a, O>,
    file: FileId,
    live: Live<'a, O>,
    /// At each block's start, after its phis.
    entries: Vec<Wanted>,
    used: FileUse,
    traffic: Vec<Traffic>,
    locations: &'a mut [Vec<Location>],
}

impl<O> Walk<'_, O> {
    /// Says whether more is wanted at a loop's header than before.
    fn sweep(&mut self, block_starts: &[u32]) -> bool {
        let Allocated { program, allocation, .. } = *self.allocated;
        let mut has_grown = false;
        self.traffic.clear();
        for (number, block) in program.blocks.iter().enumerate().rev() {
            self.leave(BlockId(number as u32));
            let mut moves = allocation.moves[number].iter().rev().peekable();
            let mut step = block_starts[number] + (block.insts.len() + moves.len()) as u32;
            for index in (0..=block.insts.len()).rev() {
                if let Some(inst) = block.insts.get(index) {
                    step -= 1;
                    self.instruction(inst, step);
                }
                while let Some(copy) = moves.next_if(|copy| copy.before as usize >= index) {
                    step -= 1;
                    self.copy(copy, step);
                }
            }
            let entry = self.live.take();
            has_grown |= block.latch.is_some() && entry.len() > self.entries[number].len();
            self.entries[number] = entry;
        }
        has_grown
    }

    /// Starts from what a block's successors want.
    fn leave(&mut self, from: BlockId) {
        let (program, graph) = (self.allocated.program, self.allocated.files[self.file.index()].graph as usize);
        for &to in &program[from].successors[graph] {
            let edge = program[to].predecessors[graph].iter().position(|&block| block == from).unwrap_or(0);
            let inputs: BTreeMap<Reg, Reg> =
                program[to].phis.iter().filter_map(|phi| Some((phi.result, *phi.inputs.get(edge)?))).collect();
            for (&place, &reg) in &self.entries[to.index()] {
                let input = inputs.get(&reg).copied().unwrap_or(reg);
                if input != Reg::UNDEFINED {
                    self.live.insert(place, input);
                }
                note(&mut self.locations[reg.index()], place);
            }
        }
    }

    fn instruction(&mut self, inst: &crate::Inst<O>, step: u32) {
        let Allocated { program, allocation, .. } = *self.allocated;
        for index in inst.result_range().chain(inst.input_range()) {
            let (reg, location) = (program.operands[index].reg, allocation.locations[index]);
            let Some(place) = key(location).filter(|_| program.class(reg).file == self.file) else { continue };
            note(&mut self.locations[reg.index()], location);
            if inst.result_range().contains(&index) {
                self.live.remove(place);
            } else {
                self.live.insert(place, reg);
                self.access(location, Direction::Load, reg, step);
            }
        }
        self.count(step);
    }

    fn copy(&mut self, copy: &Move, step: u32) {
        if copy.class.file == self.file
            && let Some(reg) = key(copy.to).and_then(|place| self.live.remove(place))
        {
            key(copy.from).into_iter().for_each(|place| self.live.insert(place, reg));
            note(&mut self.locations[reg.index()], copy.to);
            self.access(copy.to, Direction::Store, reg, step);
            self.access(copy.from, Direction::Load, reg, step);
        }
        self.count(step);
    }

    fn access(&mut self, location: Location, direction: Direction, reg: Reg, step: u32) {
        if let Location::Slot(_) = location {
            let is_store = direction == Direction::Store;
            self.traffic.push(Traffic { step, file: self.file.0, is_store, reg, value: Value::NONE });
        }
    }

    fn count(&mut self, step: u32) {
        self.used.occupied[step as usize] = self.live.occupied;
        self.used.needed[step as usize] = self.live.needed.max(self.live.occupied);
    }
}

fn note(locations: &mut Vec<Location>, location: Location) {
    if !locations.contains(&location) {
        locations.push(location);
    }
}

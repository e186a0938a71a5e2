//! What each loop asks of each file. These are estimates: they steer the spiller, and nothing relies on them.

use super::liveness::{Life, Liveness, UseKind};
use super::numbers::{Key, LoopId, Position};
use crate::pressure::Pressure;
use crate::{BlockId, Constraint, Effect, File, FileId, Graph, Operand, Program, Reg};

/// Ends a list of invariants.
const END: u32 = u32::MAX;

/// How many times a loop is taken to run, as a power of two.
pub const LOG_TRIPS: u32 = 3;

/// A use counts in at most this many of the loops around it.
const LEVELS: u32 = 6;

/// A value that a loop reads but doesn't define.
#[derive(Clone, Copy, Debug)]
pub struct Invariant {
    pub value: Reg,
    /// What a register for it saves in each iteration.
    pub weight: u32,
    next: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// The most registers that the loop's own values, its phis included, need at once.
    pub peak: u32,
    pub clobbers_all: bool,
    invariants: u32,
}

pub struct Demands {
    files: usize,
    /// For each loop, then for each file.
    demands: Vec<Demand>,
    /// The demands' linked lists.
    invariants: Vec<Invariant>,
}

impl Demands {
    pub fn new<O>(program: &Program<O>, files: &[File], liveness: &Liveness) -> Demands {
        let mut found = Demands { files: files.len(), demands: Vec::new(), invariants: Vec::new() };
        let loops = liveness.loops.rows.len();
        if loops == 1 {
            return found;
        }
        found.demands = vec![Demand { peak: 0, clobbers_all: false, invariants: END }; loops * files.len()];
        found.invariants.reserve(128);
        let mut pressures = Vec::from_iter(files.iter().map(|_| Pressure::new(liveness.touched.len())));
        for ((life, info), value) in liveness.lives.rows.iter().zip(&program.regs).zip((0..).map(Reg)) {
            if life.start == Position::NOWHERE {
                continue;
            }
            let (file, width) = (info.class.file, i32::from(info.class.width));
            let is_local = life.start != Position::ENTRY && life.end <= liveness.spans[life.block].end;
            if !is_local {
                found.weigh(liveness, value, file);
            }
            if info.constant.is_none() {
                let pressure = &mut pressures[file.index()];
                // A result takes its register even if nothing reads it.
                pressure.add(life.start.0..life.end.max(life.start + 1).0, width);
                if !is_local {
                    cut_holes(liveness, life, files[file.index()].graph, width, pressure);
                }
            }
        }
        found.add_instructions(program, files, liveness, &mut pressures);
        for (pressure, file) in pressures.into_iter().zip((0..).map(FileId)) {
            found.find_peaks(liveness, file, &pressure.into_counts());
        }
        found
    }

    pub fn of(&self, within: LoopId, file: FileId) -> Demand {
        self.demands[self.index(within, file)]
    }

    fn index(&self, within: LoopId, file: FileId) -> usize {
        within.index() * self.files + file.index()
    }

    pub fn invariants(&self, demand: Demand) -> impl Iterator<Item = &Invariant> {
        let at = |index: u32| self.invariants.get(index as usize);
        std::iter::successors(at(demand.invariants), move |invariant| at(invariant.next))
    }

    /// Lists a value in the loops that read it but don't define it.
    fn weigh(&mut self, liveness: &Liveness, value: Reg, file: FileId) {
        let life = &liveness.lives[value];
        let within = |block: BlockId| liveness.spans[block].within;
        for uses in liveness.uses_of(life).chunk_by(|a, b| within(a.block) == within(b.block)) {
            let saving = uses.iter().map(|at| match at.kind {
                UseKind::Register => 3,
                UseKind::Memory => 1,
                UseKind::Phi => 0,
            });
            let (mut weight, mut number) = (saving.sum::<u32>(), within(uses[0].block));
            for _ in 0..LEVELS {
                let around = &liveness.loops[number];
                if weight == 0 || life.start >= around.start {
                    break;
                }
                let index = self.index(number, file);
                let head = &mut self.demands[index].invariants;
                match self.invariants.get_mut(*head as usize) {
                    Some(listed) if listed.value == value => listed.weight = listed.weight.saturating_add(weight),
                    _ => {
                        self.invariants.push(Invariant { value, weight, next: *head });
                        *head = self.invariants.len() as u32 - 1;
                    }
                }
                (weight, number) = (weight.saturating_mul(1 << LOG_TRIPS), around.parent);
            }
        }
    }

    /// Notes the loops that lose all registers, and the results that need a register while the inputs have theirs.
    fn add_instructions<O>(
        &mut self,
        program: &Program<O>,
        files: &[File],
        liveness: &Liveness,
        pressures: &mut [Pressure],
    ) {
        for (id, block) in program.iter() {
            let span = &liveness.spans[id];
            for (inst, before) in block.insts.iter().zip(span.start.0..) {
                if inst.effect == Effect::ClobberAll {
                    let demands = &mut self.demands[span.within.index() * self.files..][..self.files];
                    demands.iter_mut().for_each(|demand| demand.clobbers_all = true);
                }
                let is_early = |result: &&Operand| match result.constraint {
                    Constraint::Tied(input) => {
                        let input = program.inputs(inst)[input as usize].reg;
                        let graph = files[program.class(input).file.index()].graph;
                        liveness.is_live_after(input, id, Position(before + 1), graph)
                    }
                    constraint => constraint == Constraint::EarlyClobber,
                };
                for result in program.results(inst).iter().filter(is_early) {
                    let class = program.class(result.reg);
                    pressures[class.file.index()].add(before..before + 1, class.width.into());
                }
            }
        }
    }

    /// `taken` has the file's pressure at each position.
    fn find_peaks(&mut self, liveness: &Liveness, file: FileId, taken: &[i32]) {
        for span in &liveness.spans.rows {
            let peak = taken[span.start.index()..=span.end.index()].iter().copied().fold(0, i32::max);
            let index = self.index(span.within, file);
            self.demands[index].peak = self.demands[index].peak.max(peak as u32);
        }
        // Inner loops come later, so each is complete before it is added to its parent.
        for id in (1..liveness.loops.rows.len() as u32).rev().map(LoopId) {
            let around = &liveness.loops[id];
            let (own, parent) = (self.index(id, file), self.index(around.parent, file));
            let inner = self.demands[own];
            let outer = &mut self.demands[parent];
            (outer.peak, outer.clobbers_all) = (outer.peak.max(inner.peak), outer.clobbers_all | inner.clobbers_all);
            // What is live before the header can be evicted there, so it isn't the loop's own need.
            let passing = taken[around.start.index() - 1] as u32;
            self.demands[own].peak = inner.peak.saturating_sub(passing);
        }
    }
}

/// Takes out the stretches between a use that is the last on its path and the next use in block order. Without this,
/// an accumulator that is read after its loop would be counted twice.
fn cut_holes(liveness: &Liveness, life: &Life, graph: Graph, width: i32, pressure: &mut Pressure) {
    let uses = liveness.uses_of(life);
    for (index, pair) in uses.windows(2).enumerate() {
        let (last, next) = (pair[0], pair[1]);
        if last.block != next.block
            && life.start >= liveness.innermost(last.block).start
            && liveness.first_reached(&uses[index + 1..], last.block, graph).is_none()
        {
            let block_start = liveness.spans[next.block].start;
            let resume = liveness.entered(life, next).map_or(block_start, |outermost| outermost.start);
            pressure.add(last.position.0..resume.0 - 1, -width);
        }
    }
}

//! What each loop asks of each file. These are estimates: they steer the spiller, and nothing relies on them.

use super::liveness::{Life, Liveness, NONE, UseKind};
use crate::{Constraint, Effect, File, Graph, Operand, Program};

/// How many times a loop is taken to run, as a power of two.
pub const LOG_TRIPS: u32 = 3;

/// A use counts in at most this many of the loops around it.
const LEVELS: u32 = 6;

/// A value that a loop reads but doesn't define.
#[derive(Clone, Copy, Debug)]
pub struct Invariant {
    pub value: u32,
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

pub struct Pressure {
    files: usize,
    /// For each loop, then for each file.
    demands: Vec<Demand>,
    invariants: Vec<Invariant>,
}

impl Pressure {
    pub fn new<O>(program: &Program<O>, files: &[File], liveness: &Liveness) -> Pressure {
        let idle = Demand { peak: 0, clobbers_all: false, invariants: NONE };
        let mut pressure = Pressure { files: files.len(), demands: Vec::new(), invariants: Vec::new() };
        if liveness.loops.len() == 1 {
            return pressure;
        }
        pressure.demands = vec![idle; liveness.loops.len() * files.len()];
        pressure.invariants.reserve(128);
        // For each file, then for each position, the change in the number of registers that are needed.
        let positions = liveness.touched.len();
        let mut changes = vec![0; files.len() * positions];
        for (value, (life, info)) in liveness.lives.iter().zip(&program.regs).enumerate() {
            if life.start == NONE {
                continue;
            }
            let (file, width) = (info.class.file as usize, i32::from(info.class.width));
            let is_local = life.start != 0 && life.end <= liveness.spans[life.block as usize].end;
            if !is_local {
                pressure.weigh(liveness, value as u32, file);
            }
            if info.constant.is_none() {
                let changes = &mut changes[file * positions..][..positions];
                changes[life.start as usize] += width;
                changes[life.end.max(life.start + 1) as usize] -= width;
                if !is_local {
                    cut_holes(liveness, life, files[file].graph, width, changes);
                }
            }
        }
        pressure.add_instructions(program, files, liveness, &mut changes);
        for (file, changes) in changes.chunks_exact_mut(positions).enumerate() {
            pressure.find_peaks(liveness, file, changes);
        }
        pressure
    }

    pub fn demand(&self, within: u32, file: u8) -> Demand {
        self.demands[within as usize * self.files + file as usize]
    }

    pub fn invariants(&self, demand: Demand) -> impl Iterator<Item = &Invariant> {
        let at = |index: u32| self.invariants.get(index as usize);
        std::iter::successors(at(demand.invariants), move |invariant| at(invariant.next))
    }

    /// Lists a value in the loops that read it but don't define it.
    fn weigh(&mut self, liveness: &Liveness, value: u32, file: usize) {
        let life = &liveness.lives[value as usize];
        let within = |block: u32| liveness.spans[block as usize].within;
        for uses in liveness.uses_of(life).chunk_by(|a, b| within(a.block) == within(b.block)) {
            let saving = uses.iter().map(|at| match at.kind {
                UseKind::Register => 3,
                UseKind::Memory => 1,
                UseKind::Phi => 0,
            });
            let (mut weight, mut number) = (saving.sum::<u32>(), within(uses[0].block));
            for _ in 0..LEVELS {
                let around = &liveness.loops[number as usize];
                if weight == 0 || life.start >= around.start {
                    break;
                }
                let head = &mut self.demands[number as usize * self.files + file].invariants;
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

    fn add_instructions<O>(&mut self, program: &Program<O>, files: &[File], liveness: &Liveness, changes: &mut [i32]) {
        for ((block, span), number) in program.blocks.iter().zip(&liveness.spans).zip(0..) {
            for (inst, before) in block.insts.iter().zip(span.start as usize..) {
                if inst.effect == Effect::ClobberAll {
                    let demands = &mut self.demands[span.within as usize * self.files..][..self.files];
                    demands.iter_mut().for_each(|demand| demand.clobbers_all = true);
                }
                // These results need a register while the inputs still have theirs.
                let is_early = |result: &&Operand| match result.constraint {
                    Constraint::Tied(input) => {
                        let input = program.inputs(inst)[input as usize].reg;
                        let graph = files[program.class(input).file as usize].graph;
                        liveness.is_live_after(input.0, number, before as u32 + 1, graph)
                    }
                    constraint => constraint == Constraint::EarlyClobber,
                };
                for result in program.results(inst).iter().filter(is_early) {
                    let class = program.class(result.reg);
                    let at = class.file as usize * liveness.touched.len() + before;
                    changes[at] += i32::from(class.width);
                    changes[at + 1] -= i32::from(class.width);
                }
            }
        }
    }

    fn find_peaks(&mut self, liveness: &Liveness, file: usize, changes: &mut [i32]) {
        let mut total = 0;
        for span in &liveness.spans {
            let mut peak = 0;
            for change in &mut changes[span.start as usize..=span.end as usize] {
                total += *change;
                (*change, peak) = (total, peak.max(total));
            }
            let demand = &mut self.demands[span.within as usize * self.files + file];
            demand.peak = demand.peak.max(peak as u32);
        }
        for (number, around) in liveness.loops.iter().enumerate().skip(1).rev() {
            let inner = self.demands[number * self.files + file];
            let outer = &mut self.demands[around.parent as usize * self.files + file];
            (outer.peak, outer.clobbers_all) = (outer.peak.max(inner.peak), outer.clobbers_all | inner.clobbers_all);
            let passing = changes[around.start as usize - 1] as u32;
            self.demands[number * self.files + file].peak = inner.peak.saturating_sub(passing);
        }
    }
}

/// Takes out the stretches between a use that is the last on its path and the next use in block order. Without this,
/// an accumulator that is read after its loop would be counted twice.
fn cut_holes(liveness: &Liveness, life: &Life, graph: Graph, width: i32, changes: &mut [i32]) {
    let uses = liveness.uses_of(life);
    for (index, pair) in uses.windows(2).enumerate() {
        let (last, next) = (pair[0], pair[1]);
        if last.block != next.block
            && life.start >= liveness.innermost(last.block).start
            && liveness.first_reached(&uses[index + 1..], last.block, graph).is_none()
        {
            let block_start = liveness.spans[next.block as usize].start;
            let resume = liveness.entered(life, next).map_or(block_start, |outermost| outermost.start);
            changes[last.position as usize] -= width;
            changes[resume as usize - 1] += width;
        }
    }
}

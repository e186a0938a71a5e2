//! Register pressure: how many registers are taken at each point, given the interval for which each value takes some.
//!
//! The schedulers and the allocator draw their intervals differently, and all count them here. The counts only steer
//! choices; no allocation is wrong because of one.

use std::ops::Range;

use crate::{File, Program, Reg};

/// A sum of intervals, each of which is added in constant time.
pub(crate) struct Pressure {
    /// For each point and for the end, how many more registers are taken than at the point before.
    changes: Vec<i32>,
}

impl Pressure {
    pub fn new(points: usize) -> Pressure {
        Pressure { changes: vec![0; points + 1] }
    }

    /// Takes `registers` more throughout an interval. A negative number cuts a hole in an earlier one.
    #[inline]
    pub fn add(&mut self, interval: Range<u32>, registers: i32) {
        debug_assert!(interval.start <= interval.end);
        self.changes[interval.start as usize] += registers;
        self.changes[interval.end as usize] -= registers;
    }

    /// The registers that are taken at each point.
    pub fn into_counts(mut self) -> Vec<i32> {
        self.changes.pop();
        let mut taken = 0;
        for change in &mut self.changes {
            taken += *change;
            *change = taken;
        }
        self.changes
    }
}

/// For each register, the points after which it is taken. Each instruction is a point, and so is each block's end.
///
/// A value counts from its definition to its last use in block order, or to the end of the outermost loop that reads
/// it without defining it. A constant's interval is empty.
pub(crate) fn lifetimes<O>(program: &Program<O>, files: &[File]) -> Vec<Range<u32>> {
    let mut points = 0;
    let mut block_ends = Vec::with_capacity(program.blocks.len());
    for block in &program.blocks {
        points += block.insts.len() as u32 + 1;
        block_ends.push(points - 1);
    }
    // An interval stays empty until its value is both defined and read.
    let mut intervals = vec![Range { start: u32::MAX, end: 0 }; program.regs.len()];
    let mut open_loops = Vec::<Range<u32>>::new();
    for (block, &block_end) in program.blocks.iter().zip(&block_ends) {
        let block_start = block_end - block.insts.len() as u32;
        open_loops.retain(|open| open.end >= block_start);
        open_loops.extend(block.latch.map(|latch| block_start..block_ends[latch.index()]));
        for phi in &block.phis {
            let graph = files[program.class(phi.result).file.index()].graph;
            intervals[phi.result.index()].start = block_start;
            for (&input, from) in phi.inputs.iter().zip(&block.predecessors[graph as usize]) {
                if input != Reg::UNDEFINED {
                    let interval = &mut intervals[input.index()];
                    interval.end = interval.end.max(block_ends[from.index()]);
                }
            }
        }
        for (inst, point) in block.insts.iter().zip(block_start..) {
            for input in program.inputs(inst) {
                let interval = &mut intervals[input.reg.index()];
                let entered = open_loops.iter().find(|open| open.start > interval.start);
                interval.end = interval.end.max(entered.map_or(point, |entered| entered.end));
            }
            for result in program.results(inst) {
                intervals[result.reg.index()].start = point;
            }
        }
    }
    intervals
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BlockId, Class, Effect, FileId, Graph, Spill};

    #[test]
    fn a_value_that_a_loop_reads_lasts_to_the_loops_end() {
        let (mut program, class) = (Program::default(), Class::single(FileId(0)));
        let [outer, inner] = [(); 2].map(|()| program.add_reg(class).any());
        let constant = program.add_constant(class, 0).any();
        program.push(BlockId(0), (), Effect::None, &[outer], &[constant]);
        let header = program.add_block(1, true);
        program[header].latch = Some(header);
        program.push(header, (), Effect::None, &[inner], &[outer]);
        program.push(header, (), Effect::Keep, &[], &[inner, constant]);
        let file = File { name: "only", registers: 4, graph: Graph::Linear, spill: Spill::Memory };
        assert_eq!(lifetimes(&program, &[file])[..2], [0..4, 2..3]);
    }
}

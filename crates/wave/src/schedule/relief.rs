//! Reorders the blocks whose values don't fit a register file.
//!
//! The other order computes each value just before it is first needed, and then at once whatever that lets die. It is
//! taken only if it leaves less excess, and does not lay long chains end to end. Effects keep their order, no load
//! crosses one, and nothing crosses a wall.

use super::{Model, Motion};
use crate::pressure::Pressure;
use crate::{Block, FileId, Inst, Operand, Program, Reg, RegInfo};

/// The writer of a register that no instruction of the block writes.
const OUTSIDE: u32 = u32::MAX;

/// How many instructions a processor keeps waiting for their inputs, and how many it could start while one runs.
const WINDOW: usize = 64;
const LATENCY: u32 = 9;

/// What the current block does with a register.
#[derive(Clone, Copy)]
struct Local {
    /// The instruction that writes it, if any.
    writer: u32,
    is_phi: bool,
    reads: u32,
    /// The reads that have yet to be scheduled.
    left: u32,
    /// Where its last reader comes in the latest order: the block's own, and then the one by need.
    last_read: u32,
}

const UNSEEN: Local = Local { writer: OUTSIDE, is_phi: false, reads: 0, left: 0, last_read: 0 };

struct Scheduler<'a, O> {
    insts: &'a [Inst<O>],
    operands: &'a [Operand],
    regs: &'a [RegInfo],
    all_reads: &'a [u32],
    locals: &'a mut [Local],
    file: FileId,
}

/// Relieves the dearest file, which has this many `registers`. Says whether any order changed.
pub(super) fn relieve<O: Copy>(program: &mut Program<O>, registers: u32, model: &impl Model<O>) -> bool {
    let is_long = |block: &Block<O>| block.insts.len() as u32 > registers;
    if !program.blocks.iter().any(is_long) {
        return false;
    }
    let (reads, file) = (count_reads(program), model.dearest_file());
    let Program { blocks, operands, regs, .. } = program;
    let (mut locals, mut has_changed) = (vec![UNSEEN; regs.len()], false);
    for block in blocks.iter_mut().filter(|block| is_long(block)) {
        let mut scheduler =
            Scheduler { insts: &block.insts, operands, regs, all_reads: &reads, locals: &mut locals, file };
        let incoming = scheduler.scan(block);
        let before = scheduler.excess(0..block.insts.len() as u32, &incoming, registers);
        let order = (before > 0).then(|| scheduler.by_need(model));
        // Only a clear gain counts: the estimate is rough, and the source's order interleaves independent work.
        let order =
            order.filter(|order| scheduler.excess(order.iter().copied(), &incoming, registers) * 4 < before * 3);
        // A stall costs more than a spill.
        let order = order.filter(|order| {
            scheduler.duration(order.iter().copied()) * 3 < scheduler.duration(scheduler.positions()) * 4
        });
        scheduler.forget(block);
        if let Some(order) = order {
            block.insts = order.into_iter().map(|position| block.insts[position as usize]).collect();
            has_changed = true;
        }
    }
    has_changed
}

fn count_reads<O>(program: &Program<O>) -> Vec<u32> {
    let mut reads = vec![0; program.regs.len()];
    for block in &program.blocks {
        block.insts.iter().flat_map(|inst| program.inputs(inst)).for_each(|input| reads[input.reg.index()] += 1);
        let inputs = block.phis.iter().flat_map(|phi| &phi.inputs);
        inputs.filter(|&&input| input != Reg::UNDEFINED).for_each(|input| reads[input.index()] += 1);
    }
    reads
}

impl<'a, O> Scheduler<'a, O> {
    fn inputs(&self, position: u32) -> impl DoubleEndedIterator<Item = Reg> + use<'a, O> {
        self.operands[self.insts[position as usize].input_range()].iter().map(|input| input.reg)
    }

    fn results(&self, position: u32) -> impl Iterator<Item = Reg> + use<'a, O> {
        self.operands[self.insts[position as usize].result_range()].iter().map(|result| result.reg)
    }

    fn positions(&self) -> std::ops::Range<u32> {
        0..self.insts.len() as u32
    }

    fn weight(&self, reg: Reg) -> u32 {
        let RegInfo { class, constant } = self.regs[reg.index()];
        if class.file == self.file && constant.is_none() { class.width.into() } else { 0 }
    }

    fn outlives_block(&self, reg: Reg) -> bool {
        let local = self.locals[reg.index()];
        local.writer == OUTSIDE && !local.is_phi || local.reads < self.all_reads[reg.index()]
    }

    /// Fills in `locals`, and returns the file's values that the block reads but doesn't write.
    fn scan(&mut self, block: &Block<O>) -> Vec<Reg> {
        block.phis.iter().for_each(|phi| self.locals[phi.result.index()].is_phi = true);
        let mut incoming = Vec::new();
        for position in self.positions() {
            for input in self.inputs(position) {
                let Local { writer, reads, .. } = self.locals[input.index()];
                if writer == OUTSIDE && reads == 0 && self.weight(input) > 0 {
                    incoming.push(input);
                }
                let local = &mut self.locals[input.index()];
                (local.reads, local.left, local.last_read) = (reads + 1, reads + 1, position);
            }
            self.results(position).for_each(|result| self.locals[result.index()].writer = position);
        }
        incoming
    }

    fn forget(&mut self, block: &Block<O>) {
        block.phis.iter().for_each(|phi| self.locals[phi.result.index()] = UNSEEN);
        for position in self.positions() {
            let inst = &self.insts[position as usize];
            let operands = &self.operands[inst.result_range().start..inst.input_range().end];
            operands.iter().for_each(|operand| self.locals[operand.reg.index()] = UNSEEN);
        }
    }

    /// How many more registers are taken after an instruction than before, were it to run now.
    fn growth(&self, position: u32) -> i32 {
        let (mut inputs, mut freed) = (&self.operands[self.insts[position as usize].input_range()], 0);
        while let [Operand { reg, .. }, rest @ ..] = inputs {
            let others_left = self.locals[reg.index()].left as usize - 1;
            let is_last_read =
                others_left == 0 || rest.iter().filter(|other| other.reg == *reg).nth(others_left - 1).is_some();
            if is_last_read && !self.outlives_block(*reg) {
                freed += self.weight(*reg);
            }
            inputs = rest;
        }
        let kept = self.results(position).filter(|result| self.all_reads[result.index()] > 0);
        kept.map(|result| self.weight(result)).sum::<u32>() as i32 - freed as i32
    }

    /// Notes that an instruction comes at this step of the new order.
    fn note_step(&mut self, position: u32, step: u32) {
        for input in self.inputs(position) {
            let local = &mut self.locals[input.index()];
            (local.left, local.last_read) = (local.left - 1, step);
        }
    }

    /// The registers beyond the file's size that the latest order takes, summed over the instructions. `incoming` are
    /// the values that the block reads but doesn't write.
    fn excess(&self, order: impl Iterator<Item = u32>, incoming: &[Reg], registers: u32) -> u64 {
        let mut pressure = Pressure::new(self.insts.len());
        let mut hold = |reg: Reg, start: u32| {
            if self.weight(reg) > 0 && self.all_reads[reg.index()] > 0 {
                let end =
                    if self.outlives_block(reg) { self.positions().end } else { self.locals[reg.index()].last_read };
                pressure.add(start..end, self.weight(reg) as i32);
            }
        };
        incoming.iter().for_each(|&reg| hold(reg, 0));
        for (position, step) in order.zip(0..) {
            self.results(position).for_each(|result| hold(result, step));
        }
        pressure.into_counts().into_iter().map(|taken| u64::from((taken as u32).saturating_sub(registers))).sum()
    }

    /// Roughly how long an order takes a processor that reorders, in the time that it takes to start an instruction.
    fn duration(&self, order: impl Iterator<Item = u32>) -> u32 {
        let (mut starts, mut window, mut now) = (vec![0; self.insts.len()], [0; WINDOW], 0);
        for (step, position) in order.enumerate() {
            now = window[step % WINDOW].max(now + 1);
            let writers = self.inputs(position).filter_map(|input| self.writer(input));
            let start = writers.map(|writer| starts[writer as usize] + LATENCY).fold(now, u32::max);
            (starts[position as usize], window[step % WINDOW]) = (start, start);
        }
        window.into_iter().fold(now, u32::max)
    }

    fn writer(&self, reg: Reg) -> Option<u32> {
        Some(self.locals[reg.index()].writer).filter(|&writer| writer != OUTSIDE)
    }

    /// Takes the effects and the values that outlive the block in their order, and schedules for each just what it
    /// needs. `wanted` is the stack of that search. `cheap` has the users of what was just scheduled, which go at once
    /// if they take no more registers. An effect first flushes the loads before it, and a wall all that is before it.
    #[inline(never)]
    fn by_need(&mut self, model: &impl Model<O>) -> Vec<u32> {
        let insts = self.insts;
        let motions = Vec::from_iter(insts.iter().map(|inst| model.timing(inst).motion));
        let is_wall = |position: u32| motions[position as usize] == Motion::Wall;
        let is_effect = |position: u32| matches!(motions[position as usize], Motion::Effect { .. } | Motion::Wall);
        let is_read = |position: u32| matches!(motions[position as usize], Motion::Load { .. });
        // Each instruction's users are a linked list, last first. `unmet` counts its reads of what is not scheduled.
        let (mut last_use, mut unmet) = (vec![usize::MAX; insts.len()], vec![0u32; insts.len()]);
        let mut uses = Vec::with_capacity(insts.len() * 2);
        for user in self.positions() {
            for writer in self.inputs(user).filter_map(|input| self.writer(input)) {
                unmet[user as usize] += 1;
                uses.push((user, std::mem::replace(&mut last_use[writer as usize], uses.len())));
            }
        }

        let mut order = Vec::with_capacity(insts.len());
        let mut is_done = vec![false; insts.len()];
        let (mut wanted, mut cheap, mut unflushed) = (Vec::new(), Vec::new(), 0);
        let (mut next_effect, mut next_wall, mut last_wall) = (0, 0, 0);
        let end = insts.len() as u32;
        for root in self.positions() {
            next_effect = (next_effect.max(root)..end).find(|&ahead| is_effect(ahead)).unwrap_or(end);
            next_wall = (next_wall.max(root)..end).find(|&ahead| is_wall(ahead)).unwrap_or(end);
            if is_effect(root) || self.results(root).any(|result| self.outlives_block(result)) {
                wanted.push(root);
            }
            if is_wall(root) {
                wanted.extend((std::mem::replace(&mut last_wall, root)..root).rev());
            }
            if is_effect(root) {
                wanted.extend((unflushed..root).rev().filter(|&earlier| is_read(earlier)));
                wanted.extend(self.inputs(root).filter_map(|input| self.writer(input)));
                unflushed = root;
            }
            loop {
                let next = if let Some(user) = cheap.pop() {
                    let may_move = !is_effect(user) && user < next_wall && (user < next_effect || !is_read(user));
                    if unmet[user as usize] > 0 || is_done[user as usize] || !may_move || self.growth(user) > 0 {
                        continue;
                    }
                    user
                } else if let Some(top) = wanted.pop() {
                    if unmet[top as usize] > 0 {
                        // The latest operand is likely to be at the end of the longest chain.
                        let writers = self.inputs(top).filter_map(|input| self.writer(input));
                        let latest = writers.filter(|&writer| !is_done[writer as usize]).max();
                        wanted.extend([top, latest.expect("a read is unmet")]);
                        continue;
                    }
                    top
                } else {
                    break;
                };
                if !std::mem::replace(&mut is_done[next as usize], true) {
                    self.note_step(next, order.len() as u32);
                    order.push(next);
                    let mut link = last_use[next as usize];
                    while let Some(&(user, earlier)) = uses.get(link) {
                        unmet[user as usize] -= 1;
                        cheap.push(user);
                        link = earlier;
                    }
                }
            }
        }
        debug_assert_eq!(order.len(), insts.len(), "an instruction has no use");
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::{Timing, Toy};
    use crate::{BlockId, Class, Effect};

    /// `l` loads, `s` stores, and `|` is a wall.
    fn relieve(program: &mut Program<&str>, registers: u32) {
        let motion = |op| match op {
            "l" => Motion::Load { memory: 0, lead: 0, is_invariant: false },
            "s" => Motion::Effect { changes: 1 },
            "|" => Motion::Wall,
            _ => Motion::Free,
        };
        let timing = |op| Timing { motion: motion(op), issue: 1, latency: 1 };
        Toy { registers, stalls: false, timing }.schedule(program);
    }

    /// Six values that are all made before any is added to the sum, which is then stored.
    fn order_after(made_by: &'static str, between: Option<&'static str>, registers: u32) -> String {
        let (mut program, block) = (Program::default(), BlockId(0));
        let compute = |program: &mut Program<_>, op, inputs: &[Reg]| {
            let (result, inputs) = (program.add_reg(Class::single(FileId(0))), inputs.iter().map(|input| input.any()));
            program.push(block, op, Effect::None, &[result.any()], &inputs.collect::<Vec<_>>());
            result
        };
        let values = [(); 6].map(|()| compute(&mut program, made_by, &[]));
        between.into_iter().for_each(|op| program.push(block, op, Effect::Keep, &[], &[]));
        let sum = values.into_iter().reduce(|sum, value| compute(&mut program, "+", &[sum, value])).unwrap();
        program.push(block, "s", Effect::Keep, &[], &[sum.any()]);
        relieve(&mut program, registers);
        program[block].insts.iter().map(|inst| inst.op).collect()
    }

    #[test]
    fn values_wait_until_needed_only_if_registers_run_out() {
        assert_eq!(order_after("l", None, 3), "ll+l+l+l+l+s");
        assert_eq!(order_after("l", None, 6), "llllll+++++s");
    }

    #[test]
    fn only_loads_stay_ahead_of_a_store() {
        assert_eq!(order_after("v", Some("s"), 3), "svv+v+v+v+v+s");
        assert_eq!(order_after("l", Some("s"), 3), "ll+l+l+l+l+ss");
    }

    #[test]
    fn nothing_crosses_a_wall() {
        assert_eq!(order_after("v", Some("|"), 3), "vvvvvv|+++++s");
    }

    #[test]
    fn long_chains_stay_interleaved() {
        let order = |length: usize| {
            let (mut program, block) = (Program::default(), BlockId(0));
            let mut ends = [None::<Reg>; 4];
            for (chain, op) in ["a", "b", "c", "d"].into_iter().enumerate().cycle().take(4 * length) {
                let (result, input) = (program.add_reg(Class::single(FileId(0))), ends[chain].map(Reg::any));
                program.push(block, op, Effect::None, &[result.any()], input.as_slice());
                ends[chain] = Some(result);
            }
            ends.into_iter().flatten().for_each(|end| program.push(block, "s", Effect::Keep, &[], &[end.any()]));
            relieve(&mut program, 2);
            program[block].insts.iter().take(4).map(|inst| inst.op).collect::<String>()
        };
        assert_eq!([3, 200].map(order), ["aaas", "abcd"]);
    }
}

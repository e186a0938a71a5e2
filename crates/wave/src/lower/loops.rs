//! Loop headers: phis for the parameters, the mask, and what departed lanes have left for the blocks around.

use wavesmith_ir::{Op, Ty, Value};

use super::merge::{Merged, Need, phis};
use super::{Lowering, Select};
use crate::{BlockId, Graph, Reg, Regs};

pub(super) struct Header {
    block: BlockId,
    /// The entries of [`Lowering::merged`] that have phis, after those of the parameters and the mask.
    carried: Vec<usize>,
}

impl<S: Select> Lowering<'_, S> {
    /// The parameters that have phis of their own, and what is passed to them.
    fn arguments(&mut self, header: Value, branch: Value) -> Vec<(Value, Regs)> {
        self.pass_joined(header, branch);
        let body = self.body;
        body.params(header)
            .zip(body.uses(&body[branch]))
            .filter(|&(param, _)| self.presets.joined(param).is_none())
            .map(|(param, &value)| (param, self.target.argument(value, param)))
            .collect()
    }

    fn mask_regs(&mut self) -> Regs {
        self.active.mask.clone().unwrap_or_else(|| self.target.constant_mask(true))
    }

    pub(super) fn begin_loop(&mut self, at: Value) {
        self.skip_if_empty(at);
        let first = self.arguments(at, at);
        self.push(at, self.active.clone(), 0);
        let carried = if self.flow.is_divergent(at) { self.entries_changed_in(at) } else { Vec::new() };
        let block = BlockId(self.current().0 + 1);
        self.loops.push(Header { block, carried: carried.iter().map(|&(entry, _)| entry).collect() });
        self.fall_through();
        for (param, regs) in first {
            let regs = phis(self.target, block, &[Some(regs)], Need::Always);
            self.target.bind(param, regs);
        }
        if self.flow.is_divergent(at) {
            let mask = self.mask_regs();
            self.active.mask = Some(phis(self.target, block, &[Some(mask)], Need::Always));
        }
        for (entry, like) in carried {
            self.merged[entry] = self.carry(block, entry, like);
        }
        for param in self.body.params(at) {
            if let Some(entry) = self.presets.joined(param) {
                let regs = self.merged[entry].regs(self.target).expect("the entry is carried");
                self.target.bind(param, regs);
            }
        }
        self.activate();
    }

    /// The entries into which a break inside a loop merges, each with registers like its own unless it is a boolean.
    fn entries_changed_in(&mut self, header: Value) -> Vec<(usize, Option<Regs>)> {
        let body = self.body;
        let mut entries = Vec::new();
        for depth in self.depth_of(self.flow.outermost_exit(header))..self.open.len() {
            let (block, first) = (self.open[depth].marker, self.open[depth].first_merged);
            if body[block].op != Op::Block || !self.flow.is_divergent(block) {
                continue;
            }
            let breaks = self.open[depth].breaks.get_or_insert_with(|| body.breaks(block).collect());
            breaks.truncate(breaks.partition_point(|&branch| branch > header));
            let inside = &breaks[breaks.partition_point(|&branch| branch > body[header].partner())..];
            if inside.is_empty() || !self.flow.mixes_lanes(body, block) {
                continue;
            }
            let params = body.params(body[block].partner()).enumerate();
            let keeps_preset = |&(position, _): &(usize, Value)| {
                self.presets.held(first + 1 + position).is_some_and(|held| {
                    held < header && inside.iter().all(|&branch| body.uses(&body[branch])[position] == held)
                })
            };
            let changed = Vec::from_iter(params.filter(|param| !keeps_preset(param)));
            if self.flow.leaks(block) {
                entries.push((first, None));
            }
            for (position, param) in changed {
                let like = (body.ty(param) != Ty::Bool).then(|| self.target.placeholder(param));
                if like.as_ref().is_none_or(|regs| !self.is_logical(regs)) {
                    entries.push((first + 1 + position, like));
                }
            }
        }
        entries
    }

    /// An entry's value at a loop's header. A boolean starts from zero: each lane leaves once, so it stays clear.
    fn carry(&mut self, block: BlockId, entry: usize, like: Option<Regs>) -> Merged {
        let earlier = self.merged[entry].regs(self.target);
        match (earlier, like) {
            (None, Some(like)) => {
                let regs = phis(self.target, block, &[Some(like)], Need::Always);
                let added = self.target.program()[block].phis.iter_mut().rev().take(regs.len());
                added.for_each(|phi| phi.inputs[0] = Reg::UNDEFINED);
                Merged::Any(regs)
            }
            (earlier, _) => {
                let earlier = earlier.unwrap_or_else(|| self.target.constant_mask(false));
                let regs = phis(self.target, block, &[Some(earlier)], Need::Always);
                if self.merged[entry].is_clear() { Merged::Clear(regs) } else { Merged::Any(regs) }
            }
        }
    }

    pub(super) fn end_loop(&mut self, at: Value) {
        let marker = self.body[at].partner();
        self.skip_if_empty(at);
        let mut next = Vec::from_iter(self.arguments(marker, at).into_iter().map(|(_, regs)| regs));
        if self.flow.is_divergent(marker) {
            next.push(self.mask_regs());
        }
        let header = self.loops.pop().expect("a loop is open");
        for entry in header.carried {
            next.push(self.merged[entry].regs(self.target).expect("the header defined it"));
        }
        let latch = self.current();
        let program = self.target.program();
        for (phi, &input) in program[header.block].phis.iter_mut().zip(next.iter().flatten()) {
            phi.inputs.push(input);
        }
        program[header.block].latch = Some(latch);
        program.add_edge(Graph::Linear, latch, header.block);
        self.add_logical_edge(latch, header.block);
        self.open.pop();
        self.target.close();
    }
}

//! What a block starts with in registers, and the transfers on each edge that bring that about.

use std::ops::Range;

use super::set::Set;
use super::spill::DEAD;
use super::walk::{Held, Walk, in_register};
use crate::{Block, BlockId, Location, Phi, Reg};

/// One part of an edge's parallel copy.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub value: u32,
    pub from: Location,
    pub to: Location,
    /// The value may not be in its slot.
    pub is_dirty: bool,
}

#[derive(Clone, Debug)]
pub struct Edge<const W: usize> {
    pub block: u32,
    pub before: u32,
    /// The copy is at the start of the edge's target, not at the end of its source.
    pub is_at_target: bool,
    pub transfers: Range<usize>,
    /// The registers that hold something once the edge is crossed.
    pub filled: Set<W>,
}

impl<O, const W: usize> Walk<'_, O, W> {
    pub fn enter(&mut self, block: &Block<O>) {
        let (here, predecessors) = (BlockId(self.block), &block.predecessors[self.graph as usize][..]);
        let forward = if block.latch.is_some() { &predecessors[..predecessors.len().min(1)] } else { predecessors };
        match *forward {
            [only] if only.0 + 1 == here.0 => self.refresh_all(),
            _ => self.merge(forward),
        }
        let entry = if block.latch.is_some() {
            self.open_loop(block);
            self.around.entry.clone()
        } else if forward.len() > 1 || !block.phis.is_empty() {
            self.place_phis(block, forward.len() > 1);
            self.save()
        } else {
            return;
        };
        for &from in forward {
            self.store_on_edge(from);
            self.couple(from, here, entry.clone());
        }
    }

    /// Starts from what one predecessor left in registers, less what is dead or not worth loading in the others.
    fn merge(&mut self, predecessors: &[BlockId]) {
        self.release_all();
        // An edge that only the wave takes skips code, and is likely the rarer one.
        let is_likely = |from: &&BlockId| self.program[**from].is_logical;
        let Some(&first) = predecessors.iter().find(is_likely).or(predecessors.first()) else { return };
        for held in &self.held[self.exit(first)] {
            let state = &mut self.values[held.value as usize];
            (state.votes, state.is_dirty) = (0, held.is_dirty);
        }
        for &other in predecessors.iter().filter(|&&other| other != first) {
            for held in &self.held[self.exit(other)] {
                let state = &mut self.values[held.value as usize];
                (state.votes, state.is_dirty) = (state.votes.wrapping_add(1), state.is_dirty | held.is_dirty);
            }
        }
        for index in self.exit(first) {
            let Held { value, register, .. } = self.held[index];
            let (next_use, state) = (self.next_use(value), &self.values[value as usize]);
            if next_use != DEAD
                && (state.votes as usize + 1 == predecessors.len()
                    || self.is_worth_keeping(value, next_use, predecessors.len()))
            {
                self.occupy(value, register, state.is_dirty, next_use);
            }
        }
    }

    /// Gives each phi that is read a register or a slot: first those that can have an input's register, then the rest.
    pub fn place_phis(&mut self, block: &Block<O>, may_evict: bool) {
        let is_open = |walk: &Self, phi: &Phi| {
            let (life, state) = (&walk.liveness.lives[phi.result.index()], &walk.values[phi.result.index()]);
            walk.is_ours(phi.result) && life.end_use > life.first_use && state.home.is_none() && !state.is_spilled_phi
        };
        if !block.phis.iter().any(|phi| is_open(self, phi)) {
            return;
        }
        let forward = block.predecessors[self.graph as usize].iter().enumerate();
        for (edge, &from) in forward.filter(|(_, from)| from.0 < self.block).collect::<smallvec::SmallVec<[_; 4]>>() {
            self.note_sources(from, true);
            for phi in &block.phis {
                let Some(input) = self.values.get(phi.inputs.get(edge).map_or(usize::MAX, |input| input.index()))
                else {
                    continue;
                };
                if is_open(self, phi) {
                    match input.source {
                        Some(register) if self.free.fits(register, self.class(phi.result.0)) => {
                            self.define(phi.result.0, register);
                        }
                        None if self.program.constant(phi.inputs[edge]).is_none() => {}
                        _ => self.values[phi.result.index()].votes = 1,
                    }
                }
            }
            self.note_sources(from, false);
        }
        for phi in &block.phis {
            if is_open(self, phi) {
                // A phi of values that are all in slots stays in one, unless a loop is about to use it.
                let wants_register = block.latch.is_some() || self.values[phi.result.index()].votes != 0;
                match wants_register.then(|| self.find_phi_register(phi.result.0, may_evict)).flatten() {
                    Some(register) => self.define(phi.result.0, register),
                    None => self.spill_phi(phi.result.0),
                }
            }
        }
    }

    fn find_phi_register(&mut self, phi: u32, may_evict: bool) -> Option<u8> {
        let free = self.choose_free(phi, Set::EMPTY);
        if free.is_some() || !may_evict {
            return free;
        }
        let (victim, next_use) = (self.victim(Set::EMPTY)?, self.next_use(phi));
        let value = self.owners[victim as usize];
        if self.next_uses[victim as usize] <= next_use || self.class(value) != self.class(phi) {
            return None;
        }
        self.release(victim);
        if self.liveness.lives[value as usize].start == self.position {
            self.values[value as usize].home = None;
            self.spill_phi(value);
        }
        Some(victim)
    }

    /// Sets or clears the `source` of each value that `from` leaves in a register.
    pub fn note_sources(&mut self, from: BlockId, are_set: bool) {
        for held in &self.held[self.exit(from)] {
            let state = &mut self.values[held.value as usize];
            (state.source, state.is_dirty_at_source) = (are_set.then_some(held.register), are_set && held.is_dirty);
        }
    }

    /// Stores what the current block expects in slots.
    fn store_on_edge(&mut self, from: BlockId) {
        for index in self.exit(from) {
            let Held { value, register, is_dirty } = self.held[index];
            let state = &self.values[value as usize];
            if is_dirty
                && (state.register.is_none() || !state.is_dirty)
                && self.liveness.is_live_after(value, self.block, self.position, self.graph)
            {
                self.propose_store(value, register, from.0, self.last_gap(&self.program[from]));
            }
        }
    }

    /// Records the parallel copy from what `from` leaves to the `entry` of `to`, and to the phis there.
    pub fn couple(&mut self, from: BlockId, to: BlockId, entry: Range<usize>) {
        let (first, start) = (self.transfers.len(), self.liveness.spans[to.index()].start);
        let mut filled = Set::EMPTY;
        self.note_sources(from, true);
        for index in entry {
            let Held { value, register, .. } = self.held[index];
            filled.insert_run(register, self.class(value).width);
            if self.liveness.lives[value as usize].start != start {
                self.transfer(value, in_register(register));
            }
        }
        let edge = self.liveness.spans[from.index()].edge[self.graph as usize] as usize;
        for phi in &self.program[to].phis {
            if self.is_ours(phi.result) && phi.inputs[edge] != Reg::UNDEFINED {
                match self.values[phi.result.index()] {
                    state if state.is_spilled_phi => self.transfer(phi.inputs[edge].0, Location::Slot(phi.result.0)),
                    state => {
                        state.home.into_iter().for_each(|home| self.transfer(phi.inputs[edge].0, in_register(home)))
                    }
                }
            }
        }
        self.note_sources(from, false);
        if self.transfers.len() > first {
            let is_at_target = self.program[to].predecessors[self.graph as usize].len() == 1;
            let (block, before) = match is_at_target {
                true => (to.0, self.first_gap(&self.program[to])),
                false => (from.0, self.last_gap(&self.program[from])),
            };
            self.edges.push(Edge { block, before, is_at_target, transfers: first..self.transfers.len(), filled });
        }
    }

    #[inline]
    fn transfer(&mut self, value: u32, to: Location) {
        let state = &self.values[value as usize];
        let is_dirty = state.is_dirty_at_source;
        let from = state.source.map_or_else(|| self.backing(value), in_register);
        if from != to {
            self.transfers.push(Transfer { value, from, to, is_dirty });
        }
    }
}

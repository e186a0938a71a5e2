//! Ends a file's walk: settles where each value is stored, and writes the moves out with real slots.

use super::edges::Edge;
use super::parallel::EMERGENCY;
use super::set::Set;
use super::walk::{Walk, in_register};
use crate::{Location, Move, Usage};

/// Collects a file's moves, and what they use.
struct Output<const W: usize> {
    moves: Vec<Vec<Move>>,
    used: Set<W>,
    /// The number of the first emergency slot, and one more than the highest slot.
    emergency: u32,
    slots: u32,
}

impl<const W: usize> Output<W> {
    fn push(&mut self, block: u32, mut step: Move) {
        for end in [&mut step.from, &mut step.to] {
            match end {
                Location::Register(first) => self.used.insert_run(*first as u8, step.class.width),
                Location::Slot(slot) if *slot >= EMERGENCY => {
                    *slot = *slot - EMERGENCY + self.emergency;
                    self.slots = self.slots.max(*slot + u32::from(step.class.width));
                }
                _ => {}
            }
        }
        self.moves[block as usize].push(step);
    }
}

impl<O, const W: usize> Walk<'_, O, W> {
    /// Moves that come before the same instruction keep the order in which they are written here. Fails if a value is
    /// wider than the file.
    pub fn finish(&mut self) -> Option<()> {
        let slots = if self.spilled.is_empty() { 0 } else { self.assign_slots() };
        let moves = std::mem::take(&mut self.allocation.moves);
        let mut output = Output { moves, used: self.used, emergency: slots, slots };
        let mut edges = std::mem::take(&mut self.edges);
        let at_home = self.choose_stores();
        for edge in edges.iter().filter(|edge| edge.is_at_target) {
            self.write_edge(edge, &mut output)?;
        }
        at_home.into_iter().for_each(|(block, step)| output.push(block, step));
        for &(block, step) in &self.moves {
            if let Location::Slot(value) = step.to
                && self.values.get(value as usize).is_some_and(|state| !state.needs_slot || state.is_stored_at_home)
            {
                continue;
            }
            output.push(block, Move { from: self.resolve(step.from), to: self.resolve(step.to), ..step });
        }
        for edge in edges.iter().filter(|edge| !edge.is_at_target) {
            self.write_edge(edge, &mut output)?;
        }
        for &index in &self.slot_operands {
            self.allocation.locations[index as usize] = self.resolve(self.allocation.locations[index as usize]);
        }
        self.allocation.usage[self.file as usize] = Usage {
            registers: output.used.bound(),
            slots: output.slots,
            spills: self.spilled.len() as u32,
            first_host: 0,
        };
        edges.clear();
        (self.allocation.moves, self.edges) = (output.moves, edges);
        self.moves.clear();
        self.transfers.clear();
        self.spilled.clear();
        self.slot_operands.clear();
        Some(())
    }

    /// The store of `value` after its definition, with its block, if that is cheaper than those proposed so far.
    pub fn cheaper_store_at_home(&self, value: u32) -> Option<(u32, Move)> {
        let (life, state) = (&self.liveness.lives[value as usize], &self.values[value as usize]);
        let home = state.home.filter(|_| state.store_cost > self.frequency(life.block))?;
        let block = &self.program.blocks[life.block as usize];
        let before = (life.start - self.liveness.spans[life.block as usize].start).max(self.first_gap(block));
        let step = Move { before, class: state.class, from: in_register(home), to: Location::Slot(state.slot) };
        (before <= self.last_gap(block)).then_some((life.block, step))
    }

    fn choose_stores(&mut self) -> Vec<(u32, Move)> {
        let mut stores = Vec::new();
        for &value in &self.spilled {
            let store = self.cheaper_store_at_home(value);
            self.values[value as usize].is_stored_at_home = store.is_some();
            stores.extend(store);
        }
        stores
    }

    fn resolve(&self, location: Location) -> Location {
        match location {
            Location::Slot(value) if value < EMERGENCY => Location::Slot(self.values[value as usize].slot),
            other => other,
        }
    }

    fn write_edge(&mut self, edge: &Edge<W>, output: &mut Output<W>) -> Option<()> {
        for transfer in &self.transfers[edge.transfers.clone()] {
            let (state, to) = (&self.values[transfer.value as usize], self.resolve(transfer.to));
            let is_stored = state.needs_slot && (state.is_stored_at_home || !transfer.is_dirty);
            if !(is_stored && to == Location::Slot(state.slot)) {
                self.sequencer.add(self.class(transfer.value), self.resolve(transfer.from), to);
            }
        }
        self.sequencer.run(self.file, self.all, edge.filled, edge.before, &mut |step| output.push(edge.block, step))
    }
}

//! Ends a file's walk: settles where each value is stored, and writes the moves out with real slots.
//!
//! A value never changes, so one store after its definition, *at home*, serves every eviction. That is the better place
//! for a value that is evicted often, and the worse for one that a loop defines and only its exit evicts. So the walk
//! adds up how often each value's proposed stores would run, and the cheaper choice is made here. A value whose slot is
//! never read isn't stored at all.

use super::edges::{Edge, Place};
use super::numbers::Register;
use super::parallel::EMERGENCY;
use super::set::Set;
use super::walk::{Action, Planned, Walk};
use crate::{BlockId, Location, Move, Reg, Usage};

/// Collects a file's moves, and what they use.
struct Output<const W: usize> {
    moves: Vec<Vec<Move>>,
    used: Set<W>,
    /// The number of the first emergency slot, and one more than the highest slot.
    emergency: u32,
    slots: u32,
}

impl<const W: usize> Output<W> {
    fn push(&mut self, block: BlockId, mut step: Move) {
        for end in [&mut step.from, &mut step.to] {
            match end {
                Location::Register(first) => self.used.insert_range(Register(*first as u8), step.class.width),
                Location::Slot(slot) if *slot >= EMERGENCY => {
                    *slot = *slot - EMERGENCY + self.emergency;
                    self.slots = self.slots.max(*slot + u32::from(step.class.width));
                }
                _ => {}
            }
        }
        self.moves[block.index()].push(step);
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
        for &Planned { block, before, action } in &self.moves {
            let (class, from, to) = match action {
                Action::Copy { class, from, to } => (class, from, to),
                Action::Load(value, register) => (self.class(value), self.backing(value), register.into()),
                Action::Store(value, register) => {
                    let state = &self.values[value];
                    if !state.needs_slot || state.is_stored_at_home {
                        continue;
                    }
                    (state.class, register.into(), state.slot.into())
                }
            };
            output.push(block, Move { before, class, from, to });
        }
        for edge in edges.iter().filter(|edge| !edge.is_at_target) {
            self.write_edge(edge, &mut output)?;
        }
        for &index in &self.slot_operands {
            self.allocation.locations[index] = self.backing(self.program.operands[index].reg);
        }
        self.allocation.usage[self.file.index()] = Usage {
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
    pub fn cheaper_store_at_home(&self, value: Reg) -> Option<(BlockId, Move)> {
        let (life, state) = (&self.liveness.lives[value], &self.values[value]);
        let home = state.home.filter(|_| state.store_cost > self.frequency(life.block))?;
        let block = &self.program[life.block];
        let before = (life.start - self.liveness.spans[life.block].start).max(self.first_gap(block));
        let step = Move { before, class: state.class, from: home.into(), to: state.slot.into() };
        (before <= self.last_gap(block)).then_some((life.block, step))
    }

    fn choose_stores(&mut self) -> Vec<(BlockId, Move)> {
        let mut stores = Vec::new();
        for &value in &self.spilled {
            let store = self.cheaper_store_at_home(value);
            self.values[value].is_stored_at_home = store.is_some();
            stores.extend(store);
        }
        stores
    }

    /// Where a value is when it is in no register. A slot has the right number only once slots are assigned.
    pub fn backing(&self, value: Reg) -> Location {
        self.program.constant(value).map_or(self.values[value].slot.into(), Location::Constant)
    }

    fn resolve(&self, place: Place) -> Location {
        match place {
            Place::Register(register) => register.into(),
            Place::Backing(value) => self.backing(value),
        }
    }

    fn write_edge(&mut self, edge: &Edge<W>, output: &mut Output<W>) -> Option<()> {
        for transfer in &self.transfers[edge.transfers.clone()] {
            let (state, to) = (&self.values[transfer.value], self.resolve(transfer.to));
            let is_stored = state.needs_slot && (state.is_stored_at_home || !transfer.is_dirty);
            // An input that shares the slot of its phi may be there already.
            if !(is_stored && to == state.slot.into()) {
                self.sequencer.add(self.class(transfer.value), self.resolve(transfer.from), to);
            }
        }
        self.sequencer.emit(self.file, self.all, edge.filled, edge.before, &mut |step| output.push(edge.block, step))
    }
}

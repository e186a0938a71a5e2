//! Which values are in registers: next uses, eviction, and the choice at a loop's header.
//!
//! This follows Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs", but reloads keep
//! their names, distances come from block order instead of a fixed point, and registers are assigned in the same walk.

use super::liveness::UseKind;
use super::pressure::LOG_TRIPS;
use super::set::Set;
use super::walk::{Lease, Open, Walk, in_register};
use crate::{Block, Constraint, Graph, Inst, Location, Move, Reg};

/// Added to the position of a next use that is outside the loop, or that wants the value in a slot.
const FAR: u32 = 1 << 30;
/// The next use of a value that has no more need of a register.
pub const DEAD: u32 = u32::MAX;
/// A use within this many positions is worth a register.
const SOON: u32 = 48;

/// The registers that a crowded loop leaves for the phis that it loads from their slots.
const SLACK: u32 = 1;

impl<O, const W: usize> Walk<'_, O, W> {
    /// When `value` is next wanted in a register, after the current position.
    #[inline(never)]
    pub fn next_use(&mut self, value: u32) -> u32 {
        let (life, state) = (&self.liveness.lives[value as usize], &mut self.values[value as usize]);
        let mut uses = &self.liveness.uses[state.cursor as usize..life.end_use as usize];
        while let [passed, rest @ ..] = uses
            && passed.position <= self.position
        {
            uses = rest;
        }
        state.cursor = life.end_use - uses.len() as u32;
        let around = &self.around.bounds;
        let next = if life.start < around.start {
            // It was stored before the loop, so it may leave its register at any time.
            match uses.first() {
                Some(next) if next.position <= around.end => next,
                _ if state.resident & self.around.bit() != 0 => return around.end + 1,
                _ => return DEAD,
            }
        } else {
            let Some(next) = self.liveness.first_reached(uses, self.block, self.graph) else { return DEAD };
            next
        };
        let wants_slot = next.kind == UseKind::Phi && self.values[life.goal as usize].is_spilled_phi;
        if wants_slot || next.position > around.end { FAR + next.position } else { next.position }
    }

    /// How little is lost by evicting the value at `register`. One that needs no store counts double.
    #[inline]
    pub fn idleness(&self, register: u8) -> u64 {
        let distance = self.next_uses[register as usize].saturating_sub(self.position);
        let state = &self.values[self.owners[register as usize] as usize];
        u64::from(distance) << u32::from(!state.is_dirty)
    }

    pub fn victim(&self, keep: Set<W>) -> Option<u8> {
        (self.firsts - keep).iter().max_by_key(|&register| self.idleness(register))
    }

    pub fn evict(&mut self, register: u8) {
        let value = self.owners[register as usize];
        if self.values[value as usize].is_dirty {
            self.propose_store(value, register, self.block, self.before);
        }
        self.release(register);
    }

    pub fn evict_all(&mut self) {
        self.firsts.iter().for_each(|register| self.evict(register));
    }

    pub fn frequency(&self, block: u32) -> u32 {
        1 << (self.liveness.innermost(block).depth * LOG_TRIPS).min(27)
    }

    pub fn propose_store(&mut self, value: u32, register: u8, block: u32, before: u32) {
        let (class, frequency) = (self.class(value), self.frequency(block));
        let cost = &mut self.values[value as usize].store_cost;
        *cost = cost.saturating_add(frequency);
        // The cost only rises, so a proposal that has already lost need not be kept.
        if self.cheaper_store_at_home(value).is_none() {
            self.moves.push((block, Move { before, class, from: in_register(register), to: Location::Slot(value) }));
        }
    }

    /// Where to read a value that is in no register.
    pub fn backing(&mut self, value: u32) -> Location {
        if let Some(number) = self.program.constant(Reg(value)) {
            return Location::Constant(number);
        }
        if !std::mem::replace(&mut self.values[value as usize].needs_slot, true) {
            self.spilled.push(value);
        }
        Location::Slot(value)
    }

    pub fn spill_phi(&mut self, phi: u32) {
        self.values[phi as usize].is_spilled_phi = true;
        self.backing(phi);
    }

    /// Lets the input at `index` in the program's operands, which is in no register, be read where it is, if that is
    /// allowed and no worse than loading it.
    pub fn read_in_place(&mut self, inst: &Inst<O>, index: usize) -> bool {
        let (input, inputs) = (self.program.operands[index], inst.input_range());
        let tie = Constraint::Tied((index - inputs.start) as u8);
        if input.constraint != Constraint::Memory
            || self.program.results(inst).iter().any(|result| result.constraint == tie)
            || self.program.inputs(inst).iter().filter(|other| other.reg == input.reg).count() > 1
            || self.allocation.locations[inputs].iter().any(|location| !matches!(location, Location::Register(_)))
            || self.is_worth_loading(input.reg.0)
            || self.would_be_reused(inst, input.reg.0)
        {
            return false;
        }
        let location = self.backing(input.reg.0);
        if matches!(location, Location::Slot(_)) {
            self.slot_operands.push(index as u32);
        }
        self.allocation.locations[index] = location;
        true
    }

    /// Whether a result would overwrite `value` once it is loaded, and would otherwise need a copy of another input.
    fn would_be_reused(&mut self, inst: &Inst<O>, value: u32) -> bool {
        let (results, inputs) = (self.program.results(inst), self.program.inputs(inst));
        results.iter().any(|result| result.constraint == Constraint::Reuse && self.is_ours(result.reg))
            && self.next_use(value) == DEAD
            && inputs.iter().all(|other| {
                other.reg.0 == value
                    || !self.is_ours(other.reg)
                    || self.values[other.reg.index()].register.is_some() && self.next_use(other.reg.0) != DEAD
            })
    }

    /// Whether registers are to spare, and either a later use needs one soon or several would like one.
    fn is_worth_loading(&mut self, value: u32) -> bool {
        if self.free.len() < 2 || self.next_use(value) >= FAR {
            return false;
        }
        let limit = (self.position + SOON).min(self.around.bounds.end);
        let later = self.values[value as usize].cursor as usize..self.liveness.lives[value as usize].end_use as usize;
        let mut soon = self.liveness.uses[later].iter().take_while(|next| next.position <= limit);
        soon.next().is_some_and(|next| next.kind == UseKind::Register) || soon.next().is_some()
    }

    /// Decides what a loop starts with in registers, given what the block before it left there. The loop's own values
    /// come first, then those that it reads, and last those that only pass through.
    pub fn open_loop(&mut self, header: &Block<O>) {
        let number = self.liveness.spans[self.block as usize].within;
        let demand = self.pressure.demand(number, self.file);
        let mut room = if demand.clobbers_all { 0 } else { self.capacity.saturating_sub(demand.peak) };
        let mut ranking = std::mem::take(&mut self.ranking);
        self.spill_header_phis(header, demand.peak, &mut ranking);

        let mut asked = 0;
        for invariant in self.pressure.invariants(demand) {
            let is_loaded = self.values[invariant.value as usize].register.is_some();
            let rank = !(invariant.weight.saturating_mul(2) | u32::from(is_loaded));
            ranking.push(u64::from(rank) << 32 | u64::from(invariant.value));
            asked += u32::from(self.class(invariant.value).width);
        }
        if asked > room {
            ranking.sort_unstable();
        }
        let invariants = ranking.len();
        if asked < room {
            ranking.extend(self.firsts.iter().map(|register| {
                u64::from(self.next_uses[register as usize]) << 32 | u64::from(self.owners[register as usize])
            }));
            if asked + self.firsts.len() > room {
                ranking[invariants..].sort_unstable();
            }
        }

        let inner = Open { bounds: self.liveness.loops[number as usize], entry: 0..0, wanted: Set::EMPTY };
        let bit = inner.bit();
        ranking.retain(|&key| {
            let (width, state) = (u32::from(self.class(key as u32).width), &mut self.values[key as u32 as usize]);
            let is_chosen = state.resident & bit == 0 && width <= room;
            if is_chosen {
                (state.resident, room) = (state.resident | bit, room - width);
            }
            is_chosen
        });
        for register in self.firsts.iter() {
            // The edge stores all that is live, so that no eviction in the loop needs a store.
            let state = &mut self.values[self.owners[register as usize] as usize];
            state.is_dirty = false;
            if state.resident & bit == 0 {
                self.release(register);
            }
        }
        self.place_phis(header, false);
        for value in ranking.drain(..).map(|key| key as u32) {
            if self.values[value as usize].register.is_none() {
                match self.choose_free(value, Set::EMPTY) {
                    Some(register) => self.occupy(value, register, false, 0),
                    None => self.values[value as usize].resident &= !bit,
                }
            }
        }
        self.ranking = ranking;

        let entry = self.save();
        self.leases.push(Lease { end: entry.end as u32, until: inner.bounds.end + 1 });
        self.outer.push(std::mem::replace(&mut self.around, Open { entry, wanted: self.all - self.free, ..inner }));
        self.hint_header_registers();
        self.refresh_all();
    }

    /// Moves phis to slots until the loop's own values fit: those that are read least, and latest, go first.
    fn spill_header_phis(&mut self, header: &Block<O>, peak: u32, ranking: &mut Vec<u64>) {
        if peak <= self.capacity {
            return;
        }
        let before = header.predecessors[self.graph as usize][0];
        self.note_sources(before, true);
        for phi in header.phis.iter().filter(|phi| self.is_ours(phi.result)) {
            let uses = self.liveness.uses_of(&self.liveness.lives[phi.result.index()]);
            let Some(first) = uses.first() else { continue };
            let end = self.liveness.innermost(self.block).end;
            let count = uses.iter().take(255).take_while(|at| at.position <= end).count() as u32;
            let is_loaded = self.values.get(phi.inputs[0].index()).is_some_and(|input| input.source.is_some());
            let earliness = (1u32 << 22).saturating_sub(first.position - self.position);
            let rank = count << 24 | u32::from(is_loaded) << 23 | earliness;
            ranking.push(u64::from(rank) << 32 | u64::from(phi.result.0));
        }
        self.note_sources(before, false);
        ranking.sort_unstable();
        let mut excess = peak + SLACK - self.capacity;
        for phi in ranking.drain(..).map(|key| key as u32) {
            if excess > 0 {
                excess = excess.saturating_sub(self.class(phi).width.into());
                self.spill_phi(phi);
            }
        }
    }

    /// Leaves the loops that end before `position`.
    pub fn close_loops(&mut self, position: u32) {
        while self.around.bounds.end < position
            && let Some(outer) = self.outer.pop()
        {
            let closed = std::mem::replace(&mut self.around, outer);
            for held in &self.held[closed.entry.clone()] {
                self.values[held.value as usize].resident &= !closed.bit();
            }
            self.hint_header_registers();
        }
    }

    fn hint_header_registers(&mut self) {
        for held in &self.held[self.around.entry.clone()] {
            self.values[held.value as usize].hint = Some(held.register);
        }
    }

    /// Whether a value that only some predecessors have in a register should be loaded by the others.
    pub fn is_worth_keeping(&self, value: u32, next_use: u32, predecessors: usize) -> bool {
        // Making a logical constant on an edge would also mean setting that edge's lanes.
        let is_better_remade = self.graph == Graph::Logical && self.program.constant(Reg(value)).is_some();
        self.values[value as usize].resident & self.around.bit() != 0
            || predecessors == 2 && next_use <= self.position + SOON && !is_better_remade
    }
}

impl<const W: usize> Open<W> {
    /// Very deep loops share bits, which costs only the quality of their code.
    #[inline]
    fn bit(&self) -> u32 {
        1 << (self.bounds.depth % u32::BITS)
    }
}

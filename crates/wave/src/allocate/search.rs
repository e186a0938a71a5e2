//! The assignment of instructions with fixed or wide operands, or with nearly as many operands as there are registers.
//!
//! A search first gives every operand a place, as cheaply as it can. The values in the way are then moved or evicted.

use smallvec::SmallVec;

use super::numbers::{NextUse, PerRegister, Register};
use super::set::Set;
use super::tuples::{tuple_around, tuple_class};
use super::walk::{Action, Held, Planned, Walk};
use crate::{Class, Constraint, Effect, Inst, Move, Reg};

/// The number of places that one search may try.
const BUDGET: u32 = 4096;

const MOVE_COST: u32 = 4;

/// Consecutive registers that the instruction reads, writes, or both.
#[derive(Clone, Debug)]
struct Claim {
    class: Class,
    fixed: Option<Register>,
    /// The value that must be there before the instruction, and the one that is there after it. Either may be
    /// `UNDEFINED`.
    input: Reg,
    result: Reg,
    /// No other input may be there.
    is_read: bool,
    /// The operands, as indices into the program's, whose location it is.
    operands: SmallVec<[usize; 2]>,
    /// Claims with the same number are placed together, each at its distance from the start of `span`.
    tuple: usize,
    span: Class,
    distance: u8,
    register: Register,
}

type Claims = SmallVec<[Claim; 6]>;

fn fixed(constraint: Constraint) -> Option<Register> {
    if let Constraint::Fixed(register) = constraint { Some(Register(register)) } else { None }
}

impl<O, const W: usize> Walk<'_, O, W> {
    /// Assigns any instruction, or fails if its operands don't fit the file.
    #[cold]
    pub fn assign_by_search(&mut self, inst: &Inst<O>) -> Option<()> {
        let mut claims = self.claims(inst);
        // The hardest to place go first: fixed, then most aligned, then widest.
        claims.sort_by_key(|claim| {
            let is_lone_result = !claim.is_read && claim.tuple == claim.operands[0] && claim.span == claim.class;
            (claim.fixed.is_none(), !claim.span.align, !claim.span.width, is_lone_result, claim.tuple)
        });
        for claim in claims.iter().filter(|claim| claim.input != Reg::UNDEFINED) {
            if let Some(register) = self.values[claim.input].register {
                self.next_uses[register] = self.next_use(claim.input);
            }
        }
        let mut covers = PerRegister::filled(None);
        for first in self.firsts.iter() {
            first.range(self.class(self.owners[first]).width).for_each(|register| covers[register] = Some(first));
        }
        let cheapest = |claim: &Claim, first: Register| self.cost(claim, first, &covers);
        // The registers that nothing has used yet are all alike, so a few of them will do.
        let needed: u32 = claims.iter().map(|claim| u32::from(claim.span.align) + u32::from(claim.class.width)).sum();
        let near = self.all & Set::below(self.used.bound() + needed);
        let near = if claims[..].first().is_some_and(|claim| claim.fixed.is_some()) { self.all } else { near };
        // Where the cheapest places leave only fragments, start again and fill the file from the bottom.
        if !search(&mut claims, near, near, &cheapest, &mut { BUDGET })
            && !search(&mut claims, self.all, self.all, &|_, _| 0, &mut { BUDGET })
        {
            return None;
        }
        self.clear_the_way(&claims, inst.effect);
        for claim in &claims {
            claim.operands.iter().for_each(|&index| self.allocation.locations[index] = claim.register.into());
            if claim.result != Reg::UNDEFINED {
                self.define(claim.result, claim.register);
                self.refresh(claim.register);
            }
        }
        Some(())
    }

    fn claims(&mut self, inst: &Inst<O>) -> Claims {
        let program = self.program;
        let claim = |index: usize, input, result, is_read| {
            let (class, tuple) = (program.class(program.operands[index].reg), tuple_around(program, index));
            let (fixed, operands) = (fixed(program.operands[tuple.start].constraint), SmallVec::from_slice(&[index]));
            let (span, distance) =
                (tuple_class(program, tuple.clone()), tuple_class(program, tuple.start..index).width);
            Claim {
                class,
                fixed,
                input,
                result,
                is_read,
                operands,
                tuple: tuple.start,
                span,
                distance,
                register: Register(0),
            }
        };
        let is_in_tuple = |index: usize| tuple_around(program, index).len() > 1;
        let mut claims = Claims::new();
        for (index, result) in inst.result_range().zip(program.results(inst)).filter(|(_, at)| self.is_ours(at.reg)) {
            claims.push(match program.operands[tuple_around(program, index).start].constraint {
                Constraint::Tied(number)
                    if is_in_tuple(index) || is_in_tuple(inst.input_range().start + number as usize) =>
                {
                    let tuple = inst.input_range().start + number as usize;
                    let span = tuple_class(program, tuple_around(program, tuple));
                    Claim { tuple, span, ..claim(index, Reg::UNDEFINED, result.reg, false) }
                }
                Constraint::Tied(number) => {
                    let input = inst.input_range().start + number as usize;
                    let mut tied = claim(input, program.operands[input].reg, result.reg, true);
                    let (both, class) = (&mut tied.class, program.class(result.reg));
                    (both.width, both.align) = (both.width.max(class.width), both.align.max(class.align));
                    tied.span = tied.class;
                    tied.operands.push(index);
                    tied
                }
                constraint => claim(index, Reg::UNDEFINED, result.reg, constraint == Constraint::EarlyClobber),
            });
        }
        for (index, input) in inst.input_range().zip(program.inputs(inst)) {
            if !self.is_ours(input.reg) || !is_in_tuple(index) {
                continue;
            }
            // A tuple that is read twice is placed once.
            let tuple = tuple_around(program, index);
            let is_tied = claims.iter().any(|claim| claim.tuple == tuple.start);
            let is_twin = |other: &&mut Claim| {
                other.input == input.reg
                    && other.operands[0] - other.tuple == index - tuple.start
                    && program.operands[tuple_around(program, other.tuple)] == program.operands[tuple.clone()]
            };
            match claims.iter_mut().filter(|other| !is_tied && other.result == Reg::UNDEFINED).find(is_twin) {
                Some(twin) => twin.operands.push(index),
                None => claims.push(claim(index, input.reg, Reg::UNDEFINED, true)),
            }
        }
        for is_fixed in [true, false] {
            for (index, input) in inst.input_range().zip(program.inputs(inst)) {
                let place = fixed(input.constraint);
                if !self.is_ours(input.reg)
                    || place.is_some() != is_fixed
                    || claims.iter().any(|claim| claim.operands.contains(&index))
                {
                    continue;
                }
                match claims.iter_mut().find(|claim| claim.input == input.reg && (!is_fixed || claim.fixed == place)) {
                    Some(same) => same.operands.push(index),
                    None if self.values[input.reg].register.is_none() && self.read_in_place(inst, index) => {}
                    None => claims.push(claim(index, input.reg, Reg::UNDEFINED, true)),
                }
            }
        }
        claims
    }

    /// The cost of meeting `claim` at `first`. `covers` gives the first register of the value in each register.
    fn cost(&self, claim: &Claim, first: Register, covers: &PerRegister<Option<Register>>) -> u32 {
        let source = self.values.get(claim.input).and_then(|input| input.register);
        let mut cost = if source.is_some_and(|source| source != first) { MOVE_COST } else { 0 };
        let hints = self.hints(if claim.result == Reg::UNDEFINED { claim.input } else { claim.result });
        if source != Some(first) && !hints.contains(&Some(first)) {
            cost += u32::from(hints != [None; 3]) + u32::from(self.around.wanted.meets_range(first, claim.class.width));
        }
        for other in first.range(claim.class.width).filter_map(|register| covers[register]) {
            let is_own = source == Some(other);
            cost += match self.next_uses[other] {
                NextUse::NEVER if is_own || !claim.is_read => 0,
                NextUse::NEVER => 2 * MOVE_COST,
                _ if is_own && claim.result == Reg::UNDEFINED => 0,
                _ => 2 * MOVE_COST + (1024 / (self.idleness(other) + 1)) as u32,
            };
        }
        cost
    }

    /// Emits the moves that fill the claims, and leaves in registers the values that outlive the instruction.
    fn clear_the_way(&mut self, claims: &[Claim], effect: Effect) {
        let (mut read, mut written) = (Set::EMPTY, if effect == Effect::ClobberAll { self.all } else { Set::EMPTY });
        let mut claimed = Set::EMPTY;
        for claim in claims {
            claimed.insert_range(claim.register, claim.class.width);
            if claim.input != Reg::UNDEFINED {
                read.insert_range(claim.register, claim.class.width);
            }
            if claim.result != Reg::UNDEFINED {
                written.insert_range(claim.register, claim.class.width);
            }
        }
        let lasting = |value: Reg| {
            let lasts =
                |claim: &&Claim| claim.input == value && !written.meets_range(claim.register, claim.class.width);
            claims.iter().find(lasts).map(|claim| claim.register)
        };
        let mut busy = claimed | (self.all - self.free);
        let mut loads = SmallVec::<[&Claim; 4]>::new();
        for claim in claims.iter().filter(|claim| claim.input != Reg::UNDEFINED) {
            match self.values[claim.input].register {
                Some(source) => self.sequencer.add(self.class(claim.input), source.into(), claim.register.into()),
                None => loads.push(claim),
            }
        }

        let in_the_way = |&first: &Register| (read | written).meets_range(first, self.class(self.owners[first]).width);
        let mut displaced: SmallVec<[_; 8]> = (self.firsts.iter().filter(in_the_way))
            .map(|first| (self.next_uses[first], self.owners[first], first))
            .collect();
        displaced.sort_unstable();
        displaced.iter().for_each(|&(_, _, first)| self.release(first));
        for (next_use, value, source) in displaced {
            let (class, is_dirty) = (self.class(value), self.values[value].is_dirty);
            if next_use == NextUse::NEVER {
                continue;
            } else if let Some(register) = lasting(value) {
                self.occupy(Held { value, register, is_dirty }, next_use);
            } else if let Some(register) = self.choose_free(value, read | written) {
                self.sequencer.add(class, source.into(), register.into());
                busy.insert_range(register, class.width);
                self.occupy(Held { value, register, is_dirty }, next_use);
            } else if is_dirty {
                self.propose_store(value, source, self.block, self.before);
            }
        }
        for claim in claims.iter().filter(|claim| claim.input != Reg::UNDEFINED) {
            if let Some(register) = self.values[claim.input].register {
                self.refresh(register);
            }
        }

        let (block, moves) = (self.block, &mut self.moves);
        let mut plan = |Move { before, class, from, to }| {
            moves.push(Planned { block, before, action: Action::Copy { class, from, to } });
        };
        self.sequencer.emit(self.file, self.all, busy, self.before, &mut plan).expect("the copy has no constant");
        for claim in loads {
            self.load(claim.input, claim.register);
            if self.values[claim.input].register.is_none() && lasting(claim.input) == Some(claim.register) {
                let held = Held { value: claim.input, register: claim.register, is_dirty: false };
                self.occupy(held, NextUse::at(self.position));
                self.refresh(claim.register);
            }
        }
        self.used = self.used | claimed;
    }
}

/// Places `claims` in the registers that are still `readable` and `writable`, trying cheaper places first.
fn search<const W: usize>(
    claims: &mut [Claim],
    readable: Set<W>,
    writable: Set<W>,
    cost: &dyn Fn(&Claim, Register) -> u32,
    budget: &mut u32,
) -> bool {
    let Some(&Claim { tuple, span, fixed, .. }) = claims.first() else { return true };
    let (together, rest) = claims.split_at_mut(claims.iter().take_while(|claim| claim.tuple == tuple).count());
    let open = |claim: &Claim| match (claim.is_read, claim.result != Reg::UNDEFINED) {
        (true, true) => readable & writable,
        (true, false) => readable,
        (false, _) => writable,
    };
    let mut untried = open(&together[0]);
    while *budget > 0 {
        *budget -= 1;
        let fits = |claim: &Claim, first: Register| {
            first.above(claim.distance).is_some_and(|place| open(claim).fits(place, claim.class))
        };
        let allowed = |&first: &Register| {
            fixed.is_none_or(|fixed| fixed == first)
                && first.is_aligned(span.align)
                && together.iter().all(|claim| fits(claim, first))
        };
        let total = |&first: &Register| together.iter().map(|claim| cost(claim, first + claim.distance)).sum::<u32>();
        let Some(first) = untried.iter().filter(allowed).min_by_key(total) else { break };
        untried.remove(first);
        let (mut readable, mut writable) = (readable, writable);
        for claim in together.iter_mut() {
            claim.register = first + claim.distance;
            if claim.is_read {
                readable.remove_range(claim.register, claim.class.width);
            }
            if claim.result != Reg::UNDEFINED {
                writable.remove_range(claim.register, claim.class.width);
            }
        }
        if search(rest, readable, writable, cost, budget) {
            return true;
        }
    }
    false
}

//! Merges a divergent block's numbers in place, on a target whose registers are all linear.
//!
//! Most parameters are variables that only some paths assign. Such a parameter's registers are *preset* with the
//! variable's value from before the block. A break that passes that value then has nothing to do, and the blends of the
//! others are skipped along with their paths.
//!
//! A variable that is read after its loop would take two registers: one for the lanes that go round, and one for those
//! that have left. A loop's parameter and a block's can be *joined* in one, which each round updates under the mask.

use rustc_hash::FxHashMap;
use wavesmith_ir::{Op, Ty, Value};

use super::merge::Merged;
use super::{Lowering, Select};
use crate::Regs;

/// Joining makes a variable's next value wait for the loop's test. That is worth the registers only in a loop with this
/// many instructions, or with this many results.
const LONG_LOOP: usize = 64;
const MANY_RESULTS: usize = 4;

#[derive(Default)]
pub(super) struct Presets {
    /// By entry of [`Lowering::merged`], the value that it holds in all lanes that are yet to arrive.
    held: FxHashMap<usize, Value>,
    /// By entry, its preset, if only the lanes that reach the block's end will differ from that.
    first: FxHashMap<usize, (Value, Regs)>,
    /// By a loop's parameter, the entry that it is joined with.
    joined: FxHashMap<Value, usize>,
    /// By a block's parameter, a mask, and the registers that it equals outside that mask.
    unchanged: FxHashMap<Value, (Regs, Regs)>,
}

impl Presets {
    pub fn held(&self, entry: usize) -> Option<Value> {
        self.held.get(&entry).copied()
    }

    pub fn joined(&self, param: Value) -> Option<usize> {
        self.joined.get(&param).copied()
    }

    /// Whether blending `value` into `earlier` under a mask would give just what its own registers hold.
    pub fn is_blended(&self, value: Value, mask: &Regs, earlier: &Regs) -> bool {
        self.unchanged.get(&value).is_some_and(|(within, outside)| within == mask && outside == earlier)
    }
}

/// The value that makes up more than half of them, or if there is none, any.
fn majority_or_any(values: impl Iterator<Item = Value>) -> Option<Value> {
    let vote = |(leader, lead): (Option<Value>, u32), value| match leader {
        _ if lead == 0 => (Some(value), 1),
        Some(same) if same == value => (leader, lead + 1),
        _ => (leader, lead - 1),
    };
    values.fold((None, 0), vote).0
}

impl<S: Select> Lowering<'_, S> {
    /// Presets the parameters of the block that was just opened, whose entries start at `first`.
    pub(super) fn preset(&mut self, block: Value, first: usize) {
        let body = self.body;
        if S::HAS_LOGICAL_VALUES || !self.refinements.in_place || !self.flow.mixes_lanes(body, block) {
            return;
        }
        let variables = self.loop_variables(block);
        for (entry, param) in (first..).zip(body.params(body[block].partner())) {
            if body.ty(param) == Ty::Bool {
                continue;
            }
            let is_free = |&(variable, _): &(Value, Value)| self.presets.joined(variable).is_none();
            let joined = body.incoming(param).filter_map(|value| variables.get(&value).copied()).find(is_free);
            // A uniform integer is in a general register, and would only take a vector sooner.
            let is_at_hand = |&value: &Value| {
                body[value].op == Op::Const
                    || value < block && (body.ty(value).is_float() || !self.target.is_uniform(value))
            };
            let preset = match joined {
                Some((_, initial)) => Some(initial).filter(is_at_hand),
                None => majority_or_any(body.incoming(param).filter(is_at_hand)),
            };
            self.presets.joined.extend(joined.map(|(variable, _)| (variable, entry)));
            let Some(preset) = preset else { continue };
            let regs = self.target.argument(preset, param);
            self.presets.held.insert(entry, preset);
            // A joined entry also changes in the lanes that go on to leave for an outer block.
            if joined.is_none() || !self.flow.leaks(block) {
                self.presets.first.insert(entry, (preset, regs.clone()));
            }
            self.merged[entry] = Merged::Any(regs);
        }
    }

    /// The parameters that a block may join, each with its initial value, by the values that they have inside their loop.
    fn loop_variables(&self, block: Value) -> FxHashMap<Value, (Value, Value)> {
        let (body, mut variables) = (self.body, FxHashMap::default());
        let Some(header) = self.flow.first_waiting_loop(body, block) else { return variables };
        let (latch, results) = (body[header].partner(), body.params(body[block].partner()).len());
        if results == 0 || latch.index() - header.index() < LONG_LOOP && results < MANY_RESULTS {
            return variables;
        }
        for ((param, &initial), &next) in body.params(header).zip(body.uses(&body[header])).zip(body.uses(&body[latch]))
        {
            // A pattern among the lanes must also hold in those that have left.
            if self.target.has_no_pattern(param) {
                variables.entry(next).or_insert((param, initial));
                variables.insert(param, (param, initial));
            }
        }
        variables
    }

    /// Puts what a loop or its back edge passes in the entries that its parameters are joined with.
    pub(super) fn pass_joined(&mut self, header: Value, branch: Value) {
        let body = self.body;
        for (param, &value) in body.params(header).zip(body.uses(&body[branch])) {
            let Some(entry) = self.presets.joined(param) else { continue };
            let regs = self.target.argument(value, param);
            self.merge(entry, param, value, &regs);
            if branch == header {
                self.presets.held.insert(entry, param);
            } else {
                // Lanes may have left the loop, in any round, for a block inside the entry's.
                self.presets.held.remove(&entry);
            }
        }
    }

    /// Whether a break that stands alone in an `if` may merge `value` for the lanes that stay too. They then lose what
    /// the entry held for them, which is no loss if they are about to go round with the same value.
    pub(super) fn may_merge_early(&self, entry: usize, value: Value) -> bool {
        let Some(held) = self.presets.held(entry) else { return true };
        let innermost = self.open.last().expect("the break's block is open").marker;
        self.presets.joined(held) == Some(entry)
            && self.body.owner(held) == innermost
            && self.body.incoming(held).nth(1) == Some(value)
    }

    pub(super) fn note_early_merge(&mut self, entry: usize, value: Value) {
        self.presets.held.entry(entry).and_modify(|held| *held = value);
    }

    /// Called at the end of a divergent block, once the lanes that go on from there are active.
    pub(super) fn close_preset(&mut self, entry: usize, param: Value) {
        let presets = &mut self.presets;
        presets.held.remove(&entry);
        if let (Some((preset, regs)), Some(mask)) = (presets.first.remove(&entry), &self.active.mask) {
            let earlier = presets.unchanged.get(&preset).filter(|(within, _)| within == mask);
            let outside = earlier.map_or(regs, |(_, outside)| outside.clone());
            presets.unchanged.insert(param, (mask.clone(), outside));
        }
    }
}

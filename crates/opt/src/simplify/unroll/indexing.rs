//! Estimates which values become constants when loops are unrolled, and so which loops stand between a private array
//! and its promotion. Only the choice of loops rests on this.

use wavesmith_ir::{Body, Class, Function, Op, Space, Value, ValueMap};

use crate::analysis::trips::exits;

/// A private array larger than this is better off in memory.
const MAX_ARRAY_BYTES: u32 = 1024;
/// Each round rules out more parameters, and real kernels need two or three.
const MAX_ROUNDS: usize = 4;

/// The loops on whose counters a value depends, as one bit for each depth.
type Depths = u32;
/// The value is not constant even if all loops are unrolled.
const UNKNOWN: Depths = 1 << 31;

#[derive(Clone, Copy, Default)]
pub struct LoopFacts {
    /// It has an exit that depends only on counters.
    pub is_counted: bool,
    /// That exit depends on an outer loop's counter.
    pub follows_outer: bool,
    pub indexes_private: bool,
}

pub struct Counters {
    depths: ValueMap<Depths>,
    loops: Vec<(Value, LoopFacts)>,
}

impl Counters {
    pub fn find(function: &Function) -> Counters {
        let body = &function.body;
        let mut depths = ValueMap::new(body, 0);
        for _ in 0..MAX_ROUNDS {
            if !propagate(body, &mut depths) {
                break;
            }
        }

        let mut can_promote: Vec<bool> = (function.regions.iter())
            .map(|region| region.space == Space::Private && region.size <= MAX_ARRAY_BYTES)
            .collect();
        for inst in body.insts.iter().filter(|inst| inst.op.is_access() && depths[inst.offset()] & UNKNOWN != 0) {
            if let Some(region) = body.region_of(inst) {
                can_promote[region] = false;
            }
        }

        let mut loops = Vec::new();
        let (mut depth, mut wanted) = (0, 0);
        for inst in &body.insts {
            match inst.op {
                Op::Loop => depth += 1,
                Op::Continue => {
                    depth -= 1;
                    let exit = counted_exit(body, inst.partner(), &depths);
                    let outer = exit.unwrap_or(0) & !bit(depth);
                    let indexes_private = wanted & bit(depth) != 0;
                    wanted = if indexes_private { wanted & !bit(depth) | outer } else { wanted };
                    let facts = LoopFacts { is_counted: exit.is_some(), follows_outer: outer != 0, indexes_private };
                    loops.push((inst.partner(), facts));
                }
                Op::Load | Op::Store if body.region_of(inst).is_some_and(|region| can_promote[region]) => {
                    wanted |= depths[inst.offset()];
                }
                _ => {}
            }
        }
        loops.sort_unstable_by_key(|&(marker, _)| marker);
        Counters { depths, loops }
    }

    pub fn of(&self, marker: Value) -> LoopFacts {
        self.loops[self.loops.partition_point(|&(other, _)| other < marker)].1
    }

    /// Roughly how many machine instructions this one is, in an unrolled loop.
    pub fn weight(&self, body: &Body, at: Value) -> u32 {
        let inst = &body[at];
        let becomes_constant = |value: Value| self.depths[value] & UNKNOWN == 0;
        let decided_by = if inst.op == Op::If { inst.condition() } else { at };
        match inst.op {
            _ if becomes_constant(decided_by) => 0,
            // Most such sums end up in a displacement.
            Op::Add if inst.operands().iter().any(|&operand| becomes_constant(operand)) => 0,
            Op::If | Op::Atomic | Op::CompareExchange => 4,
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => 8,
            _ => 1,
        }
    }
}

fn bit(depth: u32) -> Depths {
    1 << depth.min(31)
}

/// One pass over the body. True if it ruled out a parameter that it had taken for a counter.
fn propagate(body: &Body, depths: &mut ValueMap<Depths>) -> bool {
    let (mut depth, mut ruled_out) = (0, false);
    for (at, inst) in body.iter() {
        match inst.op {
            Op::Const => {}
            Op::Loop => {
                for (param, &first) in body.params(at).zip(body.uses(inst)) {
                    depths[param] |= bit(depth) | depths[first];
                }
                depth += 1;
            }
            Op::Continue => {
                depth -= 1;
                let is_counted = counted_exit(body, inst.partner(), depths).is_some();
                for (param, &next) in body.params(inst.partner()).zip(body.uses(inst)) {
                    let found = if is_counted { depths[next] } else { UNKNOWN };
                    ruled_out |= found & !depths[param] & UNKNOWN != 0;
                    depths[param] |= found;
                }
            }
            Op::Param if body[body.owner(at)].op == Op::Loop => {}
            Op::Builtin | Op::Length => depths[at] = UNKNOWN,
            _ if inst.op.class() == Class::Pure => {
                depths[at] = inst.operands().iter().fold(0, |all, &operand| all | depths[operand]);
            }
            _ => depths[at] = UNKNOWN,
        }
    }
    ruled_out
}

/// What the first exit that may count the loop's rounds depends on.
fn counted_exit(body: &Body, marker: Value, depths: &ValueMap<Depths>) -> Option<Depths> {
    exits(body, marker).find_map(|exit| {
        let condition = body[exit].condition();
        let parts = if body[condition].op == Op::Or { body[condition].operands() } else { &[condition] };
        parts.iter().map(|&part| depths[part]).find(|found| found & UNKNOWN == 0)
    })
}

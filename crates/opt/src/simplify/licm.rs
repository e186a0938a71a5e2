//! Moves pure operations, and loads whose memory a loop leaves alone, out of as many loops as pays.
//!
//! A hoisted value holds a register throughout the loop, or else is reloaded. A reload costs about one operation, so
//! whatever saves more is always hoisted, and the rest only out of an innermost loop, a few for each register file.

use wavesmith_ir::{Body, Builder, Class, Function, Inst, Op, Rewriter, Space, Ty, Value, ValueMap};

use crate::{Analysed, Bounds, Uniformity};

/// Guesses, as powers of two, at a loop's rounds and at how seldom a branch is taken.
const LOOP_ROUNDS: i32 = 3;
const BRANCH_RARITY: i32 = 1;
const EQUALITY_RARITY: i32 = 3;

const CHEAP_SCALARS: u32 = 4;
const CHEAP_MASKS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LicmPolicy {
    /// How many values, each as wide as a wave, the vector registers hold.
    pub vector_registers: u32,
    /// If they are checked, a load from a region is harmless at any offset.
    pub bounds: Bounds,
}

/// Hoists loop-invariant code.
pub fn licm(function: &mut Analysed, builder: &mut Builder, policy: &LicmPolicy) -> bool {
    if !function.body.insts.iter().any(|inst| inst.op == Op::Loop) {
        return false;
    }
    let (depths, savings) = best_depths(function, policy);
    let mut moves = choose_moves(function, policy, &depths, &savings);
    if moves.is_empty() {
        return false;
    }
    let mut is_moved = ValueMap::new(&function.body, false);
    moves.iter().for_each(|&(_, value)| is_moved[value] = true);
    moves.sort_unstable();
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| {
        if rewriter.old[at].op == Op::Loop {
            let first = moves.partition_point(|&(marker, _)| marker < at);
            for &(_, value) in moves[first..].iter().take_while(|&&(marker, _)| marker == at) {
                rewriter.new.origin = rewriter.old.origins[value.index()];
                rewriter.copy(value);
            }
            rewriter.new.origin = rewriter.old.origins[at.index()];
        }
        if !is_moved[at] {
            rewriter.copy(at);
        }
    });
    true
}

/// For each value, the fewest loops that must be around it.
pub(crate) fn least_depths(function: &Analysed, bounds: Bounds) -> ValueMap<u32> {
    let body = &function.body;
    let mut depths = ValueMap::new(body, 0);
    let mut loops = Vec::new();
    let mut last_branch = Value(0);
    for (at, inst) in body.iter() {
        match inst.op {
            Op::Loop => loops.push(at),
            Op::Continue => drop(loops.pop()),
            Op::If | Op::Break => last_branch = at,
            _ => {}
        }
        let own = match inst.op.class() {
            Class::Floating | Class::Pure => 0,
            _ if inst.op == Op::Load => {
                let is_harmless =
                    body.region_of(inst).is_some() && bounds == Bounds::Checked || is_in_bounds(function, inst);
                loops.partition_point(|&marker| {
                    function.is_written_in(at, marker) || !is_harmless && marker <= last_branch
                })
            }
            _ => loops.len(),
        };
        depths[at] = inst.operands().iter().fold(own as u32, |depth, &operand| depth.max(depths[operand]));
    }
    depths
}

fn is_in_bounds(function: &Function, load: &Inst) -> bool {
    let body = &function.body;
    let (Some(region), Some(offset)) = (body.region_of(load), body.constant(load.offset())) else { return false };
    offset + u64::from(load.displacement()) + u64::from(body.accessed_bytes(load))
        <= function.regions[region].size.into()
}

/// Roughly, the instructions that an operation takes.
fn cost(function: &Function, inst: &Inst) -> u32 {
    match inst.op {
        Op::Load if function.space_of(inst) == Some(&Space::Push) => 1,
        Op::Load | Op::Mul | Op::UMulHi | Op::SMulHi => 2,
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::FDiv | Op::Sqrt | Op::Rsqrt => 8,
        _ if inst.ty.is_float() => 2,
        _ => 1,
    }
}

/// For each value, the depth at which it would run least often, and the work that would move with it.
fn best_depths(function: &Analysed, policy: &LicmPolicy) -> (ValueMap<u32>, ValueMap<u32>) {
    let body = &function.body;
    let use_counts = function.use_counts();
    let mut depths = least_depths(function, policy.bounds);
    let mut savings = ValueMap::new(body, 0);
    // The logarithm of how often this place runs, and the same just outside each loop around it.
    let mut frequency = 0;
    let mut outside: Vec<i32> = Vec::new();
    let rarity = |branch: &Inst| if body[branch.condition()].op == Op::Eq { EQUALITY_RARITY } else { BRANCH_RARITY };
    for (at, inst) in body.iter() {
        match inst.op {
            Op::Loop => {
                outside.push(frequency);
                frequency += LOOP_ROUNDS;
            }
            Op::Continue => frequency = outside.pop().expect("the loop is open"),
            Op::If => frequency -= rarity(inst),
            Op::End if body[inst.partner()].op == Op::If => frequency += rarity(&body[inst.partner()]),
            _ => {}
        }
        let least = inst.operands().iter().fold(depths[at], |depth, &operand| depth.max(depths[operand])) as usize;
        if least >= outside.len() || inst.op.class() == Class::Floating {
            depths[at] = least as u32;
            continue;
        }
        let rarest =
            (least..outside.len()).filter(|&depth| outside[depth] < frequency).min_by_key(|&depth| outside[depth]);
        depths[at] = rarest.unwrap_or(outside.len()) as u32;
        let own_operands = inst.operands().iter().filter(|&&operand| use_counts[operand] == 1);
        savings[at] = cost(function, inst) + own_operands.map(|&operand| savings[operand]).sum::<u32>();
    }
    (depths, savings)
}

/// A loop around the place that the backward walk has reached.
struct OpenLoop {
    marker: Value,
    /// How many more cheap scalars, vectors and masks may leave it.
    room: [u32; 3],
}

/// The moves, each as a loop and the value that goes just ahead of it. The walk is backwards, since the operands of a
/// value that moves must move too.
fn choose_moves(
    function: &Analysed,
    policy: &LicmPolicy,
    depths: &ValueMap<u32>,
    savings: &ValueMap<u32>,
) -> Vec<(Value, Value)> {
    let body = &function.body;
    let uniformity = function.uniformity();
    // The shallowest of each value's users.
    let mut needed_at = ValueMap::new(body, u32::MAX);
    let mut loops: Vec<OpenLoop> = Vec::new();
    let mut moves = Vec::new();
    for (at, inst) in body.iter().rev() {
        match inst.op {
            Op::Continue => {
                let room = [CHEAP_SCALARS, policy.vector_registers / 4, CHEAP_MASKS];
                let room = if is_innermost(body, inst.partner()) { room } else { [0; 3] };
                loops.push(OpenLoop { marker: inst.partner(), room });
            }
            Op::Loop => drop(loops.pop()),
            _ => {}
        }
        let here = loops.len() as u32;
        let mut depth = here;
        let is_used = needed_at[at] != u32::MAX;
        if depths[at] < here && is_used && matches!(inst.op.class(), Class::Pure | Class::Pinned) {
            let varies = uniformity[at] == Uniformity::Lane;
            let file = if inst.ty == Ty::Bool { 2 } else { usize::from(varies || inst.ty.is_float()) };
            let room = &mut loops[here as usize - 1].room[file];
            // A uniform comparison is free next to its branch, so its operands go instead.
            let stays = inst.ty == Ty::Bool && !varies;
            depth = if savings[at] > 1 && !stays || needed_at[at] < here {
                depths[at]
            } else if *room > 0 && !stays {
                *room -= 1;
                here - 1
            } else {
                here
            };
            moves.extend(loops.get(depth as usize).map(|open| (open.marker, at)));
        }
        if is_used || inst.op.class() != Class::Pure {
            body.uses(inst).iter().for_each(|&used| needed_at[used] = needed_at[used].min(depth));
        }
    }
    moves
}

/// Whether a loop holds no other, and no switch of waves, which would spill every register.
fn is_innermost(body: &Body, marker: Value) -> bool {
    let inside = &body.insts[marker.index() + 1..body[marker].partner().index()];
    !inside.iter().any(|inst| matches!(inst.op, Op::Loop | Op::Yield))
}

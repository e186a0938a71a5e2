//! Estimates how far each value moves from one invocation to the next, before it is known which share a wave.

use wavesmith_ir::{Body, Builtin, Function, Inst, Op, Value, ValueMap};

pub(crate) const LOCAL: [Builtin; 3] = [Builtin::LocalX, Builtin::LocalY, Builtin::LocalZ];
pub(crate) const GROUP: [Builtin; 3] = [Builtin::GroupX, Builtin::GroupY, Builtin::GroupZ];

/// A step that is large, or not known.
const FAR: u32 = u32::MAX;
/// Lanes up to this many bytes apart are read as whole vectors, and permuted.
pub(crate) const NEAR_BYTES: u32 = 64;
/// Neighbours whose addresses are this far apart share no cache line.
const APART_BYTES: u32 = 128;
/// A guess at a loop's rounds, as a power of two, and the depth past which loops count no further.
const LOOP_ROUNDS: u32 = 3;
const MAX_DEPTH: u32 = 6;

/// For each value, its step along each axis. Where the workgroup has one invocation along an axis, that is the step
/// from one workgroup to the next.
pub(crate) fn steps(function: &Function) -> ValueMap<[u32; 3]> {
    steps_given_loaded_step(function, FAR)
}

/// Whether the kernel walks memory along x, once. Whole rows then suit the prefetcher better than one workgroup after
/// another does. A kernel that transposes, or reads in a loop, reuses cache lines within its workgroup instead.
pub(crate) fn streams_along_x(function: &Function) -> bool {
    // Where an index from memory leads does not depend on the order of the waves.
    let steps = steps_given_loaded_step(function, 0);
    weighted_accesses(&function.body).all(|(_, inst, times)| times == 1 && steps[inst.offset()][0] < APART_BYTES)
}

/// `loaded` is the step of what is read from a place that moves.
fn steps_given_loaded_step(function: &Function, loaded: u32) -> ValueMap<[u32; 3]> {
    let (body, size) = (&function.body, function.workgroup_size);
    let mut steps = ValueMap::new(body, [0u32; 3]);
    for (at, inst) in body.iter() {
        steps[at] = [0, 1, 2].map(|axis| match inst.op {
            Op::Builtin if inst.builtin() == Builtin::LocalIndex && size[axis] > 1 => size[..axis].iter().product(),
            Op::Builtin => u32::from(inst.builtin() == if size[axis] > 1 { LOCAL[axis] } else { GROUP[axis] }),
            Op::Param => body.incoming(at).map(|value| steps[value][axis]).max().unwrap_or(0),
            op if op.is_access() => {
                if inst.operands().iter().all(|&operand| steps[operand][axis] == 0) {
                    0
                } else {
                    loaded
                }
            }
            _ => step(body, inst, |operand| steps[operand][axis]),
        });
    }
    steps
}

fn step(body: &Body, inst: &Inst, of: impl Fn(Value) -> u32) -> u32 {
    let largest = inst.operands().iter().map(|&operand| of(operand)).max().unwrap_or(0);
    let constant = || body.constant(inst.right()).and_then(|bits| u32::try_from(bits).ok());
    match inst.op {
        _ if largest == 0 || largest == FAR => largest,
        Op::Mul => largest.saturating_mul(constant().unwrap_or(FAR)),
        Op::Shl => largest.saturating_mul(constant().and_then(|amount| 1u32.checked_shl(amount)).unwrap_or(FAR)),
        _ => largest,
    }
}

/// Each access, with a guess at how often an invocation makes it.
pub(crate) fn weighted_accesses(body: &Body) -> impl Iterator<Item = (Value, &Inst, u64)> {
    let mut depth = 0;
    body.iter().filter_map(move |(at, inst)| {
        depth = depth + u32::from(inst.op == Op::Loop) - u32::from(inst.op == Op::Continue);
        inst.op.is_access().then_some((at, inst, 1 << (LOOP_ROUNDS * depth.min(MAX_DEPTH))))
    })
}

//! Proves that a loop ends.

use wavesmith_ir::{Body, Op, Value};

use crate::analysis::trips::{exits, step, trip_count};

/// The most rounds worth evaluating for a proof.
const MAX_TRIPS: u32 = 64;

/// Whether the loop itself repeats only finitely often; loops inside it are judged by themselves.
pub fn is_finite(body: &Body, marker: Value) -> bool {
    exits(body, marker).any(|exit| counter_gets_there(body, marker, body[exit].condition()))
        || trip_count(body, marker, MAX_TRIPS, |outside| body.constant(outside)).is_some()
}

/// Whether `condition` compares a counter with a fixed bound in a way that must hold in some round.
fn counter_gets_there(body: &Body, marker: Value, condition: Value) -> bool {
    let inst = &body[condition];
    if !matches!(inst.op, Op::Eq | Op::ULe | Op::SLe) {
        return false;
    }
    let [a, b] = inst.sides();
    let is_fixed = |value: Value| value < marker || body[value].op == Op::Const;
    // With an odd step a counter takes every value, the bound among them.
    let meets = |counter, bound| is_fixed(bound) && step(body, marker, counter).is_some_and(|step| step % 2 == 1);
    // With any other it can't jump over all the values from a constant bound up.
    let passes = || {
        let ty = body.ty(a);
        let greatest = if inst.op == Op::SLe { ty.mask() >> 1 } else { ty.mask() };
        let room = body.constant(a).map(|bound| greatest.wrapping_sub(bound) & ty.mask());
        inst.op != Op::Eq && room.zip(step(body, marker, b)).is_some_and(|(room, step)| (1..=room).contains(&step))
    };
    meets(a, b) || meets(b, a) || passes()
}

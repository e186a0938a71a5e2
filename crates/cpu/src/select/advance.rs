//! Estimates how far each value moves from one workgroup of a row to the next, and from one round of a loop to the next.

use wavesmith_ir::{Body, Builtin, Inst, Op, Value, ValueMap};
use wavesmith_opt::loop_step;

/// A loop with longer steps is taken to stride over the other workgroups' shares.
const LONGEST_STEP: u64 = 512;

/// Guesses only, which suit a prefetch. A move that is not known is NaN.
pub struct Advances {
    by_workgroup: ValueMap<f32>,
    /// In the innermost loop around the value.
    by_round: ValueMap<f32>,
}

impl Advances {
    /// The workgroups must have been lowered to loops.
    pub fn of(body: &Body) -> Advances {
        Advances { by_workgroup: by_workgroup(body), by_round: by_round(body) }
    }

    /// From one workgroup to the next. 0 unless the value is known to rise.
    pub fn rise(&self, value: Value) -> u32 {
        self.by_workgroup[value] as u32
    }

    /// Whether the value moves in each round of its loop, but by less than `distance`.
    pub fn creeps(&self, value: Value, distance: u32) -> bool {
        self.by_round[value] != 0.0 && self.by_round[value].abs() < distance as f32
    }
}

fn by_workgroup(body: &Body) -> ValueMap<f32> {
    let mut advances = ValueMap::new(body, 0f32);
    for (at, inst) in body.iter() {
        advances[at] = match inst.op {
            Op::Param if body[body.owner(at)].op == Op::Loop => {
                let first = body.incoming(at).next().expect("a loop has a first value");
                let counts_groups = body[first].op == Op::Builtin && body[first].builtin() == Builtin::GroupX;
                match loop_step(body, body.owner(at), at) {
                    _ if counts_groups => 1.0,
                    Some(..=LONGEST_STEP) => advances[first],
                    _ => f32::NAN,
                }
            }
            Op::Param => body.incoming(at).map(|value| advances[value]).fold(0.0, either),
            _ => of_operation(body, inst, |operand| advances[operand]),
        };
    }
    advances
}

fn by_round(body: &Body) -> ValueMap<f32> {
    let (mut advances, mut loops) = (ValueMap::new(body, 0f32), Vec::new());
    for (at, inst) in body.iter() {
        match inst.op {
            Op::Loop => loops.push(at),
            Op::Continue => _ = loops.pop(),
            _ => {}
        }
        let Some(&innermost) = loops.last() else { continue };
        let of = |value: Value| if value > innermost { advances[value] } else { 0.0 };
        advances[at] = match inst.op {
            Op::Param if body.owner(at) == innermost => {
                loop_step(body, innermost, at).map_or(f32::NAN, |step| step as i32 as f32)
            }
            Op::Param => body.incoming(at).map(of).fold(0.0, either),
            _ => of_operation(body, inst, of),
        };
    }
    advances
}

/// Of a choice. A side that stands still is taken for a limit or a default.
fn either(a: f32, b: f32) -> f32 {
    match (a, b) {
        (0.0, moving) | (moving, 0.0) => moving,
        _ if a == b => a,
        _ => f32::NAN,
    }
}

fn of_operation(body: &Body, inst: &Inst, advance: impl Fn(Value) -> f32) -> f32 {
    let of = |index: usize| advance(inst.operands()[index]);
    let constant = || body.constant(inst.right()).map_or(f32::NAN, |bits| bits as i32 as f32);
    match inst.op {
        _ if inst.operands().iter().all(|&operand| advance(operand) == 0.0) => 0.0,
        Op::Add | Op::Or => of(0) + of(1),
        Op::Sub => of(0) - of(1),
        Op::Mul => of(0) * constant(),
        Op::Shl => of(0) * constant().exp2(),
        Op::LShr | Op::AShr => of(0) / constant().exp2(),
        // Where a group's number is taken apart, the quotient mostly stands still and the remainder moves.
        Op::UMulHi | Op::SMulHi | Op::UDiv | Op::SDiv => 0.0,
        Op::URem | Op::SRem | Op::Copy | Op::Shuffle | Op::ReadFirst => of(0),
        Op::And if constant() < 0.0 => of(0),
        // Low bits that one step would overrun only pick a place within a block.
        Op::And if constant() >= 0.0 => {
            if of(0) < constant() {
                of(0)
            } else {
                0.0
            }
        }
        Op::UMin | Op::UMax | Op::SMin | Op::SMax => either(of(0), of(1)),
        Op::Select => either(of(1), of(2)),
        _ => f32::NAN,
    }
}

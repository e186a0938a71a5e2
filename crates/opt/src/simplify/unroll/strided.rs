//! Counts the rounds of a loop in which a workgroup shares out a fixed amount of work:
//! `for (i = local_index; i < N; i += workgroup_size)`.

use wavesmith_ir::{Function, Op, Ty, Value};

use crate::analysis::facts::id_count;
use crate::analysis::trips::{exits, step};

/// Keeps every sum here far from wrapping.
const MAX_NUMBER: u64 = 1 << 24;

/// The most rounds that any invocation runs, and the exit that all have taken by then. Invocations differ by at most
/// one round.
pub fn strided_trips(function: &Function, marker: Value) -> Option<(u32, Value)> {
    let body = &function.body;
    exits(body, marker).find_map(|exit| {
        let test = &body[body[exit].condition()];
        let is_strict = match test.op {
            Op::ULe | Op::SLe => false,
            Op::ULt | Op::SLt => true,
            _ => return None,
        };
        let [bound, counter] = test.sides();
        let end = body.constant(bound).filter(|&bound| bound < MAX_NUMBER)? + u64::from(is_strict);
        let step = step(body, marker, counter).filter(|&step| step < MAX_NUMBER)?;
        let first =
            (body[counter].op == Op::Param && body.ty(counter) == Ty::I32).then(|| body.incoming(counter))?.next()?;
        (greatest(function, first, 3)? < step).then(|| (end.div_ceil(step) as u32, exit))
    })
}

/// A bound on a value that is made of an invocation's place in its workgroup.
fn greatest(function: &Function, value: Value, depth: u32) -> Option<u64> {
    let inst = &function.body[value];
    let of = |operand: Value| greatest(function, operand, depth.checked_sub(1)?);
    let bound = match inst.op {
        Op::Const => inst.bits(),
        Op::Builtin => u64::from(id_count(function, inst.builtin())?).checked_sub(1)?,
        Op::Add => of(inst.left())? + of(inst.right())?,
        Op::Mul => of(inst.left())? * of(inst.right())?,
        Op::Shl => of(inst.left())? << (function.body.constant(inst.right())? % 32),
        Op::LShr => of(inst.left())? >> (function.body.constant(inst.right())? % 32),
        Op::And => of(inst.right())?,
        _ => return None,
    };
    (bound < MAX_NUMBER).then_some(bound)
}

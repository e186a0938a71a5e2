//! Counts the rounds of a loop in which a workgroup shares out a fixed amount of work:
//! `for (i = local_index; i < N; i += workgroup_size)`.

use wavesmith_ir::{Builtin, Function, Op, Ty, Value};

use crate::analysis::trips::{exits, step};

/// Keeps every sum here far from wrapping.
const MAX_NUMBER: u64 = 1 << 24;

/// The most rounds that any invocation runs, and the exit that all have taken by then. Invocations differ by at most
/// one round.
pub fn strided_trips(function: &Function, marker: Value) -> Option<(u32, Value)> {
    let body = &function.body;
    exits(body, marker).find_map(|exit| {
        let test = &body[body[exit].args[0]];
        let [bound, counter, ..] = test.args;
        let is_strict = match test.op {
            Op::ULe | Op::SLe => false,
            Op::ULt | Op::SLt => true,
            _ => return None,
        };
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
    let of = |operand: usize| greatest(function, inst.args[operand], depth.checked_sub(1)?);
    let bound = match inst.op {
        Op::Const => inst.bits(),
        Op::Builtin => u64::from(match inst.builtin() {
            Builtin::LocalX => function.workgroup_size[0],
            Builtin::LocalY => function.workgroup_size[1],
            Builtin::LocalZ => function.workgroup_size[2],
            Builtin::LocalIndex => function.invocations(),
            Builtin::Lane => function.subgroup_size,
            Builtin::Subgroup => function.subgroups(),
            _ => return None,
        })
        .checked_sub(1)?,
        Op::Add => of(0)? + of(1)?,
        Op::Mul => of(0)? * of(1)?,
        Op::Shl => of(0)? << (function.body.constant(inst.args[1])? % 32),
        Op::LShr => of(0)? >> (function.body.constant(inst.args[1])? % 32),
        Op::And => of(1)?,
        _ => return None,
    };
    (bound < MAX_NUMBER).then_some(bound)
}

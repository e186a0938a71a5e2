//! Splits a loop parameter that differs among lanes but moves in uniform steps into its first value and a uniform
//! counter. An address made from it then has a lane part that the loop leaves alone.

use smallvec::SmallVec;
use wavesmith_ir::{Body, Builder, Class, Op, Rewriter, Ty, Value, ValueMap};

use crate::Uniformity;

const MAX_STEPS: usize = 32;

/// `Add` or `Sub`, and the amount.
type Steps = SmallVec<[(Op, Value); 4]>;

/// Splits the parameters under offsets whose steps are at least as uniform as `shared_by`. Returns the new body, if
/// there were any.
pub fn split_inductions(
    body: &Body,
    builder: &mut Builder,
    uniformity: &ValueMap<Uniformity>,
    shared_by: Uniformity,
) -> Option<Body> {
    let is_candidate = |at: Value| {
        let is_carried = body[at].op == Op::Param && body[body.owner(at)].op == Op::Loop;
        is_carried
            && body.ty(at) == Ty::I32
            && uniformity[at] > shared_by
            && steps(body, uniformity, shared_by, at).is_some()
    };
    if !body.values().any(is_candidate) {
        return None;
    }
    let feeds_offset = feeding_offsets(body);
    // A first value that came from memory has no stride to keep, and stepping it in a vector is cheaper.
    let mut from_ids = ValueMap::new(body, false);
    let mut is_split = ValueMap::new(body, false);
    for (at, inst) in body.iter() {
        is_split[at] = feeds_offset[at] && is_candidate(at) && body.incoming(at).take(1).all(|first| from_ids[first]);
        let computed = inst.op.class() == Class::Pure && inst.operands().iter().all(|&operand| from_ids[operand]);
        from_ids[at] = computed || is_split[at] || uniformity[at] < Uniformity::Lane;
    }
    if !is_split.0.contains(&true) {
        return None;
    }

    let mut counters = ValueMap::new(body, Value::NONE);
    Rewriter::new(body, builder).visit_all(|rewriter, at| {
        let (old, inst) = (rewriter.old, rewriter.old[at]);
        match inst.op {
            Op::Loop => {
                let first = rewriter.arguments(at);
                let mut start = first.clone();
                for (start, _) in start.iter_mut().zip(old.params(at)).filter(|&(_, param)| is_split[param]) {
                    *start = rewriter.new.i32(0);
                }
                let mut params = rewriter.new.begin_loop(inst.loop_hint(), &start);
                for (position, param) in old.params(at).enumerate().filter(|&(_, param)| is_split[param]) {
                    counters[param] = params[position];
                    params[position] = rewriter.new.add(first[position], counters[param]);
                }
                rewriter.set_params(at, &params);
            }
            Op::Continue => {
                let mut next = rewriter.arguments(at);
                for (next, param) in
                    next.iter_mut().zip(old.params(inst.partner())).filter(|&(_, param)| is_split[param])
                {
                    *next = counters[param];
                    for (op, amount) in steps(old, uniformity, shared_by, param).into_iter().flatten() {
                        let amount = rewriter.get(amount);
                        *next = rewriter.new.op(op, &[*next, amount]);
                    }
                }
                rewriter.new.end_loop(&next);
            }
            _ => rewriter.copy(at),
        }
    });
    let mut split = Body::default();
    builder.finish(&mut split);
    Some(split)
}

/// What offsets are computed from, through the first values of loops too.
fn feeding_offsets(body: &Body) -> ValueMap<bool> {
    let mut marked = ValueMap::new(body, false);
    for (at, inst) in body.iter().rev() {
        if inst.op.is_access() {
            marked[inst.offset()] = true;
        } else if marked[at] && inst.op == Op::Param && body[body.owner(at)].op == Op::Loop {
            body.incoming(at).take(1).for_each(|first| marked[first] = true);
        } else if marked[at] && inst.op.class() == Class::Pure {
            inst.operands().iter().for_each(|&operand| marked[operand] = true);
        }
    }
    marked
}

/// The uniform steps that lead from a loop's parameter to its next value, if there are no others.
fn steps(body: &Body, uniformity: &ValueMap<Uniformity>, shared_by: Uniformity, param: Value) -> Option<Steps> {
    let mut steps = Steps::new();
    let mut value = body.incoming(param).last()?;
    while value != param && steps.len() < MAX_STEPS {
        let (op, &[a, b]) = (body[value].op, body[value].operands()) else { return None };
        let (rest, amount) = match op {
            Op::Add | Op::Sub if uniformity[b] <= shared_by => (a, b),
            Op::Add if uniformity[a] <= shared_by => (b, a),
            _ => return None,
        };
        steps.push((op, amount));
        value = rest;
    }
    (value == param).then_some(steps)
}

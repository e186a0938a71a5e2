//! Turns a divergent branch around barriers into an early exit, which fission can follow if it is a return.
//!
//! ```text
//! if c { barriers } rest    becomes    if !c { rest } barriers
//! ```

use wavesmith_ir::{Body, Builder, Op, Rewriter, Value, ValueMap};
use wavesmith_opt::Uniformity;

/// The new body, if there is such a branch and the rest of its construct has no barrier.
pub(super) fn exit_first(body: &Body, builder: &mut Builder, uniformity: &ValueMap<Uniformity>) -> Option<Body> {
    let barriers: Vec<Value> = body.values().filter(|&at| body[at].op == Op::Barrier).collect();
    let has_barrier =
        |from: Value, to: Value| barriers.get(barriers.partition_point(|&at| at < from)).is_some_and(|&at| at < to);
    // Each branch to turn, with the end of the construct around it.
    let (mut turned, mut ends) = (Vec::new(), Vec::<Value>::new());
    for (at, inst) in body.iter() {
        if let (Op::If, Some(&end)) = (inst.op, ends.last())
            && uniformity[inst.condition()] != Uniformity::Group
            && body[end].op == Op::End
            && has_barrier(at, inst.partner())
            && !has_barrier(inst.partner(), end)
        {
            turned.push((at, end));
        }
        match inst.op {
            Op::Block | Op::If | Op::Loop => ends.push(inst.partner()),
            Op::End | Op::Continue => drop(ends.pop()),
            _ => {}
        }
    }
    if turned.is_empty() {
        return None;
    }
    let end_around =
        |branch: Value| turned.binary_search_by_key(&branch, |&(at, _)| at).ok().map(|index| turned[index].1);
    Rewriter::new(body, builder).visit_all(|rewriter, at| match body[at].op {
        Op::If if let Some(end) = end_around(at) => {
            let condition = rewriter.get(body[at].condition());
            let fails = rewriter.new.not(condition);
            rewriter.new.begin_if(fails);
            let mut next = body[at].partner().next();
            while let Some(rest) = rewriter.seek(next).filter(|&rest| rest < end) {
                rewriter.copy(rest);
                next = rest.next();
            }
            rewriter.new.end_if();
        }
        // Control can't reach past it, so the rest is not copied again.
        Op::End if end_around(body[at].partner()).is_some() => {}
        _ => rewriter.copy(at),
    });
    let mut turned = Body::default();
    builder.finish(&mut turned);
    Some(turned)
}

//! Finds the parameters that always hold one other value.

use wavesmith_ir::{Body, Op, Value, ValueMap};

/// A chain of parameters that feed each other takes a round for each link, so longer ones are given up on.
const OPTIMISTIC_ROUNDS: usize = 8;

/// For each value, the one that stands for it: itself, unless it is a trivial parameter.
///
/// Each loop parameter is assumed to keep its first value until its back edge shows otherwise, which sees through
/// cycles of parameters.
pub fn same_values(body: &Body) -> ValueMap<Value> {
    let mut same = ValueMap(body.values().collect());
    let mut candidates: Vec<Value> = body.values().filter(|&value| body[value].op == Op::Param).collect();
    let in_loop = |param: Value| body[body.owner(param)].op == Op::Loop;
    for round in 0.. {
        for &param in &candidates {
            let mut incoming = body.incoming(param).map(|value| same[value]);
            let first = incoming.next().unwrap_or(param);
            let is_visible = || first < body[body.owner(param)].partner() || body[first].op == Op::Const;
            let is_trivial = in_loop(param) || is_visible() && incoming.all(|value| value == first);
            drop(incoming);
            same[param] = if is_trivial { first } else { param };
        }
        let changes = |param: Value| {
            let next = body.incoming(param).last().unwrap_or(param);
            if round < OPTIMISTIC_ROUNDS { same[next] != same[param] } else { next != param }
        };
        let refuted: Vec<Value> = candidates.extract_if(.., |&mut param| in_loop(param) && changes(param)).collect();
        if refuted.is_empty() {
            break;
        }
        for param in refuted {
            same[param] = param;
        }
    }
    same
}

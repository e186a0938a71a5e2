//! Finds breaks that only lead to another break, so that they can go to its block at once.

use wavesmith_ir::{Body, Class, Op, Value};

use super::conditions::question;

/// How many more values a threaded break may carry: each is a blend where lanes part.
const MAX_EXTRA_ARGUMENTS: usize = 2;

/// Where the next break may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Right after the block.
    Adjacent,
    /// Also in or after an `if` on a parameter to which the break passes a known boolean, as `&&` and `||` leave them.
    ThroughTest,
}

/// The break that control is sure to take next after `branch`, with nothing done in between.
pub fn next_break(body: &Body, branch: Value, reach: Reach) -> Option<Value> {
    let block = body[branch].partner();
    let end = body[block].partner();
    let arguments = body.uses(&body[branch]);
    let mut at = following(body, Value(end.0 + arguments.len() as u32))?;
    let mut complement = None;
    if reach == Reach::ThroughTest && body[at].op == Op::Xor {
        complement = Some(at);
        at = following(body, at)?;
    }
    if reach == Reach::ThroughTest && body[at].op == Op::If {
        let condition = body[at].condition();
        let ((Op::Copy, param, _), when) = question(body, condition) else { return None };
        if body[param].op != Op::Param || body.owner(param) != end {
            return None;
        }
        let holds = known_at(body, branch, arguments[body[param].position()])? == when;
        at = following(body, if holds { at } else { body[at].partner() })?;
    }
    if body[at].op != Op::Break {
        return None;
    }
    let passed = body.uses(&body[at]);
    let is_cheap = passed.len() <= arguments.len() + MAX_EXTRA_ARGUMENTS || body.breaks(block).nth(1).is_none();
    (is_cheap && complement.is_none_or(|skipped| !passed.contains(&skipped))).then_some(at)
}

/// The next instruction that does not float.
pub fn following(body: &Body, at: Value) -> Option<Value> {
    (at.0 + 1..body.len() as u32).map(Value).find(|&next| body[next].op.class() != Class::Floating)
}

/// The value of a boolean at a break, if it is a constant or the break comes right after a test of it.
fn known_at(body: &Body, branch: Value, value: Value) -> Option<bool> {
    if let Some(bits) = body.constant(value) {
        return Some(bits != 0);
    }
    let before = (0..branch.0).rev().map(Value).find(|&before| body[before].op.class() != Class::Floating)?;
    let (test, holds) = if body[before].op == Op::End { (body[before].partner(), false) } else { (before, true) };
    if body[test].op != Op::If {
        return None;
    }
    let ((tested, tested_when), (asked, when)) = (question(body, body[test].condition()), question(body, value));
    (tested == asked).then_some((holds == tested_when) == when)
}

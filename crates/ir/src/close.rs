//! Routes values that are used outside their construct through block parameters.
//!
//! SPIR-V lets a value be used wherever its definition dominates. The reader builds such uses as they come, and this
//! brings the result into the form that the rest of the compiler expects.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Body, Builder, Class, Op, Origin, Rewriter, Value, ValueMap};

/// The most arguments that all of a function's branches may pass. They can grow as values times breaks.
pub const MAX_ARGUMENTS: usize = 1 << 20;

/// Why scopes can't be closed, and the use that shows it.
#[derive(Clone, Copy, Debug)]
pub enum ScopeError {
    /// The definition does not dominate the use.
    Undominated(Origin),
    /// It would take more than [`MAX_ARGUMENTS`].
    TooManyArguments(Origin),
}

/// Gives every value that outlives its construct a parameter on each block that it leaves.
pub fn close_scopes(body: &mut Body, builder: &mut Builder) -> Result<(), ScopeError> {
    let passed = values_passed(body)?;
    if passed.is_empty() {
        return Ok(());
    }
    let none = BTreeSet::new();
    Rewriter::run(body, builder, |rewriter, at| {
        let inst = rewriter.old[at];
        let extra = || passed.get(&inst.partner()).unwrap_or(&none);
        match inst.op {
            Op::Break => {
                let mut arguments = rewriter.arguments(at);
                arguments.extend(extra().iter().map(|&value| rewriter.get(value)));
                rewriter.new.break_to(rewriter.label(inst.partner()), &arguments);
            }
            Op::End if !extra().is_empty() => {
                let results = rewriter.end_block();
                rewriter.set_params(at, &results);
                for (&value, &param) in extra().iter().zip(results.iter().skip(rewriter.old.params(at).len())) {
                    rewriter.set(value, param);
                }
            }
            _ => rewriter.copy(at),
        }
    });
    Ok(())
}

/// For each block, the values from inside it that it must pass on.
fn values_passed(body: &Body) -> Result<BTreeMap<Value, BTreeSet<Value>>, ScopeError> {
    let mut enclosing = ValueMap::new(body, Value::NONE);
    let mut current = Value::NONE;
    let is_closed_at = |construct: Value, user: Value| construct != Value::NONE && body[construct].partner() < user;
    let mut pending = Vec::new();
    for (at, inst) in body.iter() {
        let escaped = body.uses(inst).iter().filter(|&&used| is_closed_at(enclosing[used], at));
        pending.extend(escaped.map(|&used| (used, at)));
        match inst.op {
            Op::End | Op::Continue => current = enclosing[inst.partner()],
            Op::Block | Op::If | Op::Loop => enclosing[at] = std::mem::replace(&mut current, at),
            _ if inst.op.class() != Class::Floating => enclosing[at] = current,
            _ => {}
        }
    }
    let mut passed = BTreeMap::<Value, BTreeSet<Value>>::new();
    let mut arguments = body.lists.len();
    while let Some((value, user)) = pending.pop() {
        let closed =
            std::iter::successors(Some(value), |&inner| Some(enclosing[inner]).filter(|&c| is_closed_at(c, user)));
        let outermost = closed.last().unwrap_or(value);
        if user < value || outermost != value && body[outermost].op != Op::Block {
            return Err(ScopeError::Undominated(body.origins[user.index()]));
        }
        if outermost != value && passed.entry(outermost).or_default().insert(value) {
            let before = pending.len();
            pending.extend(body.breaks(outermost).map(|branch| (value, branch)));
            arguments += pending.len() - before;
            if arguments > MAX_ARGUMENTS {
                return Err(ScopeError::TooManyArguments(body.origins[user.index()]));
            }
        }
    }
    Ok(passed)
}

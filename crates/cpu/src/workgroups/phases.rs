//! Finds the reads that no write from the same workgroup can run beside, since a barrier is always in between.
//!
//! A *phase* is all the code that control connects without passing a barrier. Invocations that are under way together
//! left the same barrier last, so they are in one phase.

use std::collections::BTreeSet;

use wavesmith_ir::{Body, Op, Space, Value, ValueMap};
use wavesmith_opt::{Analysed, Memory};

pub(super) struct Phases<'a> {
    function: &'a Analysed,
    /// For each instruction, the first of its phase.
    phase: ValueMap<Value>,
    written: BTreeSet<(Value, Memory)>,
}

fn is_on_workgroup_memory(function: &Analysed, at: Value) -> bool {
    function.body[at].op.is_access() && function.space_of(&function.body[at]) == Some(&Space::Workgroup)
}

impl<'a> Phases<'a> {
    /// `None` if none of the `reads` is of workgroup memory.
    pub fn among(function: &'a Analysed, reads: &[Value]) -> Option<Phases<'a>> {
        reads.iter().find(|&&read| is_on_workgroup_memory(function, read))?;
        let accesses = Vec::from_iter(function.body.values().filter(|&at| is_on_workgroup_memory(function, at)));
        Phases::of(function, &accesses)
    }

    fn of(function: &'a Analysed, accesses: &[Value]) -> Option<Phases<'a>> {
        let body = &function.body;
        let phase = connect(body, *accesses.last()?);
        let writes = accesses.iter().filter(|&&at| body[at].op != Op::Load);
        let written = writes.map(|&write| (phase[write], function.memory(&body[write]))).collect();
        Some(Phases { function, phase, written })
    }

    /// Whether what `read` finds can't change until its invocation has passed a barrier.
    pub fn is_settled(&self, read: Value) -> bool {
        is_on_workgroup_memory(self.function, read) && !self.is_beside_a_write(read)
    }

    fn is_beside_a_write(&self, read: Value) -> bool {
        self.written.contains(&(self.phase[read], self.function.memory(&self.function.body[read])))
    }
}

/// Whether an invocation may read what another has written with no barrier in between, as code does that counts on a
/// subgroup's lanes running in step. If two invocations only write one place, either may win.
pub(super) fn may_rely_on_lockstep(function: &Analysed) -> bool {
    let body = &function.body;
    let is_shared = |&at: &Value| body[at].op.is_access() && function.space_of(&body[at]) != Some(&Space::Private);
    let accesses = Vec::from_iter(body.values().filter(is_shared));
    let mut reads = accesses.iter().filter(|&&at| body[at].op != Op::Store);
    Phases::of(function, &accesses).is_some_and(|phases| reads.any(|&read| phases.is_beside_a_write(read)))
}

/// Each instruction's phase. Code from which `last` and all before it are out of reach joins nothing, or else every
/// return would be in one phase.
fn connect(body: &Body, last: Value) -> ValueMap<Value> {
    let is_around_last = |&at: &Value| at < last && body[at].op == Op::Loop && body[at].partner() > last;
    let horizon = body.values().find(is_around_last).map_or(last, |outermost| body[outermost].partner());
    let mut earlier = ValueMap(body.values().collect());
    for (at, inst) in body.iter().take(horizon.index() + 1) {
        let successors = match inst.op {
            Op::Barrier => [None, None],
            Op::If => [Some(at.next()), Some(inst.partner())],
            Op::Break => [Some(body[inst.partner()].partner()), None],
            Op::Continue => [Some(inst.partner()), None],
            _ => [Some(at.next()), None],
        };
        for next in successors.into_iter().flatten().filter(|&next| next <= horizon) {
            let [a, b] = [at, next].map(|place| first_of_phase(&mut earlier, place));
            earlier[a.max(b)] = a.min(b);
        }
    }
    for at in body.values() {
        earlier[at] = earlier[earlier[at]];
    }
    earlier
}

/// Follows `earlier` to its end, and halves the way for the next time.
fn first_of_phase(earlier: &mut ValueMap<Value>, mut at: Value) -> Value {
    while earlier[at] != at {
        earlier[at] = earlier[earlier[at]];
        at = earlier[at];
    }
    at
}

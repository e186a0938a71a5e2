//! Lets the lanes that enter a [retry loop](super::retry) with one address update it together.
//!
//! That happens ahead of the loop, and tells each lane what it would have found there. The lane then goes through the
//! loop with that in place of memory, so it leaves by the right exit and with the right values.

use smallvec::smallvec;
use wavesmith_ir::{Body, Builder, Class, Inst, Op, Rewriter, Ty, Value, Values};

use super::retry::{Retry, Source, uncast};
use super::turns::Update;
use super::{Combiner, Method, Wave};

/// What the lanes bring into the loop.
#[derive(Clone, Copy)]
pub(super) struct Served {
    /// Whether the lane's update is done.
    is_done: Value,
    /// If so, what the lane found in memory.
    found: Value,
}

impl Served {
    /// Copies the loop's exchange, or its load of the same place.
    pub fn access(self, rewriter: &mut Rewriter, at: Value) {
        let (access, b) = (rewriter.mapped(at), &mut *rewriter.new);
        let found = b.bitcast(access.ty, self.found);
        let result = b.either(self.is_done, |_| smallvec![found], |b| smallvec![b.push(access)])[0];
        rewriter.set(at, result);
    }
}

/// The part of an attempt that depends on what was seen.
struct Attempt<'a> {
    body: &'a Body,
    retry: &'a Retry,
    /// The old values that it reads but that are the same in every round, each with its new value.
    fixed: Vec<(Value, Value)>,
}

impl Combiner<'_> {
    /// Builds what goes ahead of the loop. `None` means that only lanes with their update still to do enter it.
    pub(super) fn serve(&self, rewriter: &mut Rewriter, retry: &Retry) -> Option<Served> {
        let body = rewriter.old;
        let origin = rewriter.new.origin;
        let attempt = Attempt::new(rewriter, retry);
        let old = &body[retry.exchange];
        let exchange = old.with_base_and_offset(old.base_and_offset().map(|part| rewriter.get(part)));
        let first_values = rewriter.arguments(retry.marker);

        let b = &mut *rewriter.new;
        b.origin = body.origins[retry.exchange.index()];
        // A first guess may make a lane give up before it has looked at memory.
        let is_guessed = body[retry.seen[0]].op == Op::Param;
        let guess: Values =
            retry.seen.iter().filter(|_| is_guessed).map(|&seen| first_values[body[seen].position()]).collect();
        let at_once: Values =
            retry.give_up.iter().copied().filter(|&test| is_guessed || retry.source(test) == Source::Fixed).collect();
        let gives_up = attempt.evaluate(b, &guess, &at_once, |_, _, value| value);
        let gives_up = any(b, &gives_up);

        let not_served: Values = smallvec![b.bool(false), b.constant(old.ty, 0)];
        // The loop itself counts as masked from its start.
        let is_masked = self.is_masked[Value(retry.marker.0 - 1)] || !at_once.is_empty();
        let sharing = self.sharing(old, Method::Turns, is_masked);
        let together = |b: &mut Builder, access: Inst, wave| {
            let found = attempt.take_turns(self, b, access, wave);
            smallvec![b.bool(true), self.zero_outside(b, &access, found)]
        };
        let served = b.either(
            gives_up,
            |_| not_served.clone(),
            |b| sharing.by_address(b, exchange, together, |_| not_served.clone()),
        );
        b.origin = origin;

        if let Some(block) = retry.only_way_out(body).filter(|&block| body.params(body[block].partner()).len() == 0) {
            let label = rewriter.label(block);
            rewriter.new.break_if(served[0], label, &[]);
            return None;
        }
        Some(Served { is_done: served[0], found: served[1] })
    }
}

fn any(b: &mut Builder, conditions: &[Value]) -> Value {
    conditions.iter().fold(b.bool(false), |so_far, &condition| b.or(so_far, condition))
}

impl<'a> Attempt<'a> {
    /// Copies what is the same in every round.
    fn new<'old: 'a>(rewriter: &mut Rewriter<'old>, retry: &'a Retry) -> Attempt<'a> {
        let body = rewriter.old;
        let mut read: Vec<Value> = retry.give_up.iter().copied().chain([body[retry.exchange].stored()]).collect();
        for at in retry.attempt().map(Value).filter(|&at| body[at].op.class() != Class::Floating) {
            match retry.source(at) {
                Source::Fixed => {
                    rewriter.seek(at);
                    rewriter.copy(at);
                }
                Source::Seen if !retry.seen.contains(&at) => read.extend(body[at].operands()),
                _ => {}
            }
        }
        read.retain(|&value| retry.source(value) == Source::Fixed);
        read.sort_unstable();
        read.dedup();
        Attempt { body, retry, fixed: read.into_iter().map(|old| (old, rewriter.get(old))).collect() }
    }

    fn changing(&self) -> impl Iterator<Item = Value> {
        self.retry.attempt().map(Value).filter(|&at| self.retry.source(at) == Source::Seen)
    }

    /// The `wanted` old values, given those that hold what was seen, if any. `view` is given each fixed value, old and
    /// new, and says what stands for it.
    fn evaluate(
        &self,
        b: &mut Builder,
        seen: &[Value],
        wanted: &[Value],
        view: impl Fn(&mut Builder, Value, Value) -> Value,
    ) -> Values {
        let mut known: Vec<_> = self.fixed.iter().map(|&(old, new)| (old, view(b, old, new))).collect();
        known.extend(self.retry.seen.iter().copied().zip(seen.iter().copied()));
        let new =
            |known: &[(Value, Value)], old: Value| known.iter().find(|pair| pair.0 == old).expect("it is known").1;
        for at in self.changing().filter(|at| !seen.is_empty() && !self.retry.seen.contains(at)) {
            let mut inst = self.body[at];
            inst.operands_mut().iter_mut().for_each(|operand| *operand = new(&known, *operand));
            known.push((at, b.push(inst)));
        }
        wanted.iter().map(|&old| new(&known, old)).collect()
    }

    /// The new value of what the update adds, if it is no more than a sum of floats.
    fn term(&self) -> Option<Value> {
        let (body, retry) = (self.body, self.retry);
        let (exchange, sum) = (&body[retry.exchange], &body[uncast(body, body[retry.exchange].stored())]);
        let [a, b] = (sum.op == Op::FAdd && retry.give_up.is_empty()).then(|| sum.sides())?;
        let seen = uncast(body, exchange.expected());
        let (_, term) = [(a, b), (b, a)].into_iter().find(|&(old, _)| uncast(body, old) == seen)?;
        self.fixed.iter().find(|&&(old, _)| old == term).map(|&(_, new)| new)
    }

    fn take_turns(&self, combiner: &Combiner, b: &mut Builder, access: Inst, wave: Wave) -> Value {
        if let Some(term) = self.term() {
            return wave.add(b, access, term);
        }
        let (body, retry) = (self.body, self.retry);
        let stored = body[retry.exchange].stored();
        // A float stays one from turn to turn, and so in its register file.
        let ty = body.ty(uncast(body, stored));
        let wanted: Values = retry.give_up.iter().copied().chain([stored]).collect();
        let size = (self.changing().count() + self.fixed.len()) as u32;
        let step = |b: &mut Builder, value, lane: Option<Value>| {
            let seen: Values = match retry.seen[..] {
                [whole] => smallvec![b.bitcast(body.ty(whole), value)],
                _ => {
                    let bits = b.bitcast(Ty::I64, value);
                    [Op::Low, Op::High].into_iter().map(|word| b.op(word, &[bits])).collect()
                }
            };
            let in_lane = |b: &mut Builder, old: Value, new: Value| match lane {
                Some(lane) if !combiner.function.lanes().is_uniform(old) => from_lane(b, new, lane),
                _ => new,
            };
            let mut results = self.evaluate(b, &seen, &wanted, in_lane);
            let updated = results.pop().expect("the update was wanted");
            let updated = b.op_imm(Op::And, updated, access.width().stored_ty(access.ty).mask());
            let (gives_up, updated) = (any(b, &results), b.bitcast(ty, updated));
            b.select(gives_up, value, updated)
        };
        let may_keep = |at: Value| {
            use Op::{And, FMax, FMin, Or, SMax, SMin, Select, UMax, UMin};
            matches!(body[at].op, FMin | FMax | UMin | UMax | SMin | SMax | And | Or | Select)
        };
        let may_settle = !retry.give_up.is_empty() || self.changing().any(may_keep);
        wave.update(b, access, Update { ty, step, size, may_settle })
    }
}

fn from_lane(b: &mut Builder, value: Value, lane: Value) -> Value {
    if b.ty(value) != Ty::Bool {
        return b.op(Op::Shuffle, &[value, lane]);
    }
    let (one, zero) = (b.i32(1), b.i32(0));
    let number = b.select(value, one, zero);
    let number = b.op(Op::Shuffle, &[number, lane]);
    b.op_imm(Op::Ne, number, 0)
}

//! First guesses for loop parameters. The walk checks them, so they only need to be right often.

use smallvec::SmallVec;
use wavesmith_ir::{Body, Class, Op, Value};

use super::Int;
use super::guards::{Relation, implied};
use super::int::low_bits;
use super::transfer::transfer;
use super::walk::Walk;

/// How many of a loop's exit tests are looked at.
const EXIT_TESTS: usize = 8;
/// How many instructions inside a loop are evaluated ahead of the walk, for a step or a limit.
const LOOK_AHEAD: u32 = 6;

/// Whether the first instruction at one of `places` that doesn't float is a break out of the loop at `marker`.
fn leaves(body: &Body, marker: Value, places: impl Iterator<Item = usize>) -> bool {
    let mut placed = places.map(|place| &body.insts[place]).filter(|inst| inst.op.class() != Class::Floating);
    placed.next().is_some_and(|inst| inst.op == Op::Break && inst.partner() < marker)
}

impl Walk<'_> {
    /// The comparisons that must hold for a loop to go on.
    pub fn exit_tests(&self, marker: Value) -> SmallVec<[Relation; EXIT_TESTS]> {
        let body = self.body;
        let mut tests = SmallVec::new();
        let mut at = marker.next();
        while at < body[marker].partner() && tests.len() < EXIT_TESTS {
            let inst = &body[at];
            if inst.op == Op::If {
                let end = inst.partner().index();
                let leaves_inside = leaves(body, marker, (0..end).rev());
                if leaves_inside || leaves(body, marker, end + 1..body.len()) {
                    implied(body, inst.condition(), !leaves_inside, |part, holds| {
                        tests.extend(Relation::of(&body[part], holds));
                    });
                }
            }
            at = if inst.op == Op::Loop { inst.partner() } else { at.next() };
        }
        tests
    }

    /// What an integer parameter that starts as `first` and goes on as `next` probably holds.
    pub fn guess(&self, param: Value, first: &Int, next: Value, exits: &[Relation]) -> Int {
        let (update, width) = (&self.body[next], first.width);
        let any = Int::any(width);
        let ahead = |value| self.revisit(value, self.body.owner(param), &mut { LOOK_AHEAD });
        let step = match (update.op, update.operands()) {
            _ if width == 1 => return any,
            (Op::Const, _) => return ahead(next),
            // A choice among values often stays in a small range. Start from the first, and let the walk widen it.
            (Op::Param | Op::Select, _) => return *first,
            (Op::Add | Op::Mul, &[step, counter]) if counter == param => ahead(step),
            (Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::AShr | Op::UDiv | Op::SDiv, &[counter, step])
                if counter == param =>
            {
                ahead(step)
            }
            _ => return ahead(next),
        };
        let advance = |counter: &Int| transfer(update.op, width, counter, &step);
        let (rises, steady_bits) = match update.op {
            Op::Add => (step.signed_max > 0, step.trailing_zeros()),
            Op::Sub => (step.signed_max < 0, step.trailing_zeros()),
            Op::Mul | Op::Shl => (true, first.trailing_zeros()),
            _ if update.op == Op::LShr || first.is_non_negative() => {
                let shrinking = Int::between(width, 0, first.max);
                return if shrinking.includes(&advance(&shrinking)) { shrinking } else { any };
            }
            _ => return any,
        };
        let steady = low_bits(steady_bits.min(first.trailing_known()));
        let unbounded = Int { zeros: first.zeros & steady, ones: first.ones & steady, ..any }.tight();
        let bounded_by = |test: &Relation| {
            let is_counter = |value| value == param || value == next;
            let (counter, limit) =
                if is_counter(test.left) { (test.left, test.right) } else { (test.right, test.left) };
            let limit = is_counter(counter).then(|| ahead(limit))?;
            let pass = |int: &Int| match counter == test.left {
                true => Int::given(test.op, int, &limit).map(|both| both.0),
                false => Int::given(test.op, &limit, int).map(|both| both.1),
            };
            let span = match (matches!(test.op, Op::SLt | Op::SLe), rises) {
                (true, true) => Int { signed_min: first.signed_min, signed_max: limit.signed_max, ..unbounded },
                (true, false) => Int { signed_min: limit.signed_min, signed_max: first.signed_max, ..unbounded },
                (false, true) => Int { min: first.min, max: limit.max, ..unbounded },
                (false, false) => Int { min: limit.min, max: first.max, ..unbounded },
            };
            let passed = pass(&span.tightened()?)?;
            let guess = first.join(&if counter == param { advance(&passed) } else { passed });
            let again = if counter == param { advance(&pass(&guess)?) } else { pass(&advance(&guess))? };
            guess.includes(&again).then_some(guess)
        };
        exits.iter().find_map(bounded_by).unwrap_or(unbounded)
    }
}

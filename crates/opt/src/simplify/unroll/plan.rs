//! Decides which loops to unroll, innermost first.

use wavesmith_ir::{Class, Function, LoopHint, Op, Value};

use super::indexing::{Counters, LoopFacts};
use super::strided::strided_trips;
use crate::analysis::trips::trip_count;

/// How much unrolling a target wants. A size is the most instructions that one loop may become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnrollPolicy {
    small_size: u32,
    small_trips: u32,
    /// For a loop that asks to be unrolled, and for such a loop with a barrier.
    hinted_size: u32,
    hinted_barrier_size: u32,
    /// For a loop with a barrier, whose counter often decides which waves work.
    barrier_size: u32,
    /// If its counter also doubles or halves, as in a sort or a transform.
    butterfly_size: u32,
    /// How many times larger a small loop may be, and more its trips, if it loads and has no effect.
    loading_factor: u32,
    /// The most that a kernel may grow for reasons other than private arrays.
    budget: u32,
}

impl UnrollPolicy {
    /// A barrier costs a switch of waves in each round, and each copy of a butterfly gives its lanes constant strides.
    pub const CPU: UnrollPolicy = UnrollPolicy {
        small_size: 240,
        small_trips: 16,
        hinted_size: 1024,
        hinted_barrier_size: 1024,
        barrier_size: 400,
        butterfly_size: 1600,
        loading_factor: 1,
        budget: 4000,
    };
    /// A GPU runs a wave's instructions in order, so only unrolling lets one round's loads overlap another's. None
    /// overlap across a barrier.
    pub const GPU: UnrollPolicy = UnrollPolicy {
        small_size: 800,
        small_trips: 32,
        hinted_size: 8192,
        hinted_barrier_size: 120,
        barrier_size: 120,
        butterfly_size: 120,
        loading_factor: 2,
        budget: 12_000,
    };
}

/// The size for a loop that indexes a private array.
const INDEXING_SIZE: u32 = 6000;
const MAX_TRIPS: u32 = 256;
/// The most that a kernel may grow for the sake of private arrays.
const INDEXING_BUDGET: u32 = 16_000;
/// The most instructions that are copied in all. Those that fold away add no size, but take time.
const WORK_BUDGET: u32 = 100_000;
/// The trip count assumed for a loop whose own depends on an outer counter.
const ASSUMED_TRIPS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Keep,
    Unroll(u32),
    /// With an exit that is sure to be taken after that many trips, though it will not fold.
    Strided(u32, Value),
    /// The count depends on outer loops. Unroll if it turns out to be at most this.
    Recount(u32),
}

pub struct Plan {
    /// Sorted, and without the loops to keep.
    verdicts: Vec<(Value, Verdict)>,
    /// Once the new body is this long, or this many instructions have been copied, only the loops whose size was
    /// foreseen are unrolled.
    pub most_instructions: usize,
    pub most_work: usize,
}

/// What a loop's body will hold once the loops inside it are dealt with.
#[derive(Clone, Copy, Default)]
struct Contents {
    size: u32,
    work: u32,
    has_barrier: bool,
    has_loop: bool,
    has_load: bool,
    has_effect: bool,
}

impl Plan {
    /// `None` if no loop is to be unrolled.
    pub fn new(function: &Function, policy: &UnrollPolicy) -> Option<Plan> {
        let body = &function.body;
        if !body.insts.iter().any(|inst| inst.op == Op::Loop) {
            return None;
        }
        let counters = Counters::find(function);
        let mut budgets = [policy.budget, INDEXING_BUDGET];
        let mut work_left = WORK_BUDGET;
        let mut verdicts = Vec::new();
        let (mut current, mut outer) = (Contents::default(), Vec::new());
        for (at, inst) in body.iter() {
            current.work += 1;
            current.has_load |= inst.op == Op::Load;
            current.has_effect |= inst.has_effect();
            match inst.op {
                Op::Loop => outer.push(std::mem::take(&mut current)),
                Op::Continue => {
                    let marker = inst.partner();
                    let facts = counters.of(marker);
                    let shifts =
                        body.uses(inst).iter().any(|&next| matches!(body[next].op, Op::Shl | Op::LShr | Op::AShr));
                    let limit = most_trips(policy, body[marker].loop_hint(), facts, current, shifts);
                    let budget = &mut budgets[usize::from(facts.indexes_private)];
                    let limit = limit.min(*budget / current.size.max(1) + 1).min(work_left / current.work + 1);
                    let counted = || trip_count(body, marker, limit, |outside| body.constant(outside));
                    let (verdict, copies) = match facts.is_counted.then(counted).flatten() {
                        Some(trips) => (Verdict::Unroll(trips), trips.max(1)),
                        None if facts.follows_outer && limit > 1 => (Verdict::Recount(limit), limit.min(ASSUMED_TRIPS)),
                        None => match strided_trips(function, marker).filter(|&(trips, _)| trips <= limit) {
                            Some((trips, exit)) => (Verdict::Strided(trips, exit), trips.max(1)),
                            None => (Verdict::Keep, 1),
                        },
                    };
                    *budget -= (copies - 1) * current.size;
                    work_left -= (copies - 1) * current.work;
                    if verdict != Verdict::Keep {
                        verdicts.push((marker, verdict));
                    }
                    let parent: Contents = outer.pop().unwrap_or_default();
                    current = Contents {
                        size: parent.size + copies * current.size,
                        work: parent.work + copies * current.work,
                        has_load: parent.has_load || current.has_load,
                        has_effect: parent.has_effect || current.has_effect,
                        has_barrier: parent.has_barrier || current.has_barrier,
                        has_loop: parent.has_loop || current.has_loop || verdict == Verdict::Keep,
                    };
                }
                Op::Barrier => (current.has_barrier, current.size) = (true, current.size + 1),
                Op::Block | Op::End | Op::Param | Op::Break => {}
                _ if inst.op.class() == Class::Floating => {}
                _ => current.size += counters.weight(body, at),
            }
        }
        verdicts.sort_unstable_by_key(|&(marker, _)| marker);
        let most_instructions = body.len() + (INDEXING_BUDGET + policy.budget) as usize;
        let any = verdicts.iter().any(|(_, verdict)| !matches!(verdict, Verdict::Recount(_)));
        any.then_some(Plan { verdicts, most_instructions, most_work: body.len() + WORK_BUDGET as usize })
    }

    pub fn verdict(&self, marker: Value) -> Verdict {
        let found = self.verdicts.binary_search_by_key(&marker, |&(marker, _)| marker);
        found.map_or(Verdict::Keep, |position| self.verdicts[position].1)
    }
}

/// The greatest trip count at which unrolling pays. A loop that runs once is no loop, whatever it asks for.
fn most_trips(policy: &UnrollPolicy, hint: LoopHint, facts: LoopFacts, contents: Contents, shifts: bool) -> u32 {
    let fitting = |size: u32| size / contents.size.max(1);
    let trips = match hint {
        LoopHint::DontUnroll => 0,
        _ if facts.indexes_private => fitting(INDEXING_SIZE),
        LoopHint::Unroll if contents.has_barrier => fitting(policy.hinted_barrier_size),
        LoopHint::Unroll => fitting(policy.hinted_size),
        _ if contents.has_loop => 0,
        _ if contents.has_barrier => {
            fitting(if shifts { policy.butterfly_size } else { policy.barrier_size }).min(policy.small_trips)
        }
        _ => {
            let factor = if contents.has_load && !contents.has_effect { policy.loading_factor } else { 1 };
            fitting(factor * policy.small_size).min(factor * policy.small_trips)
        }
    };
    trips.clamp(1, MAX_TRIPS)
}

//! Chooses the loops that get queues, and lays out the records of the invocations that wait in them.

use std::ops::Range;

use wavesmith_ir::{Body, Builtin, Class, Inst, Op, Ty, Value, ValueMap};
use wavesmith_opt::{Analysed, Uniformity, trip_count};

use crate::workgroups::cells::bytes_for;
use crate::workgroups::observations::Observations;
use crate::workgroups::tiling::Tiling;

const MAX_SITES: usize = 4;
/// The most constructs around one, which bounds the recursion that copies them.
const MAX_DEPTH: usize = 24;
/// Beyond this many values, moving a record costs as much as the fuller waves gain, unless a round is longer still.
const MANY_VALUES: u32 = 64;
/// Keeps the queues in the second-level cache.
const MAX_RECORD_BYTES: u32 = 1024;
/// The most instructions before a loop's exit test that a wave from the queue runs again.
const MAX_HEAD: u32 = 16;
/// A loop with fewer vector operations than this in a round has too little to gain. Every wave pays for a queue,
/// even if no lane waits in it, which costs a few short rounds a third of their time.
const LEAST_WORK: u32 = STOP_COST / 2;
/// The rounds that an inner loop is taken to have.
const INNER_ROUNDS: u32 = 4;
/// In vector operations, what it costs to take a value through a queue, or to make a contiguous access a scattered one.
const VALUE_COST: u32 = 8;
/// The rest of what it costs to stop a wave and to resume its lanes, which is mostly mispredicted branches.
const STOP_COST: u32 = 192;

/// When a wave with few lanes on leaves them to a queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// Before a loop that all lanes leave together, so that its counters stay uniform.
    OnEntry,
    /// When lanes were few at two counts in a row. They are counted once in `period` rounds, a power of two, and so many
    /// rounds with few lanes waste about what the queue costs.
    WhenThin { period: u32 },
    /// In the first round in which lanes are few, since a round takes at least twice what the queue costs.
    AtOnce,
}

/// A loop with a queue. It is inside no other loop.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub marker: Value,
    pub stop: Stop,
    work: u32,
}

/// A construct on the way to some sites.
pub(super) struct Step {
    pub marker: Value,
    pub first_site: usize,
    /// The values from earlier in its sequence that are used from its marker on.
    pub passed: Vec<Value>,
}

pub(in crate::workgroups) struct Regrouping {
    pub(super) sites: Vec<Site>,
    /// The built-ins that tell invocations apart, in order. They are all computed at the kernel's start.
    pub(super) ids: Vec<Value>,
    /// What is the same in all the invocations of a call, whichever queue they have been through.
    pub(super) is_shared: ValueMap<bool>,
    pub(super) record_bytes: u32,
    /// The values that some queue keeps, in order, each with its place in a record.
    fields: Vec<(Value, u32)>,
    spreads: ValueMap<Spread>,
    last_use: ValueMap<Value>,
    /// For each value, the end of the construct in which it is visible.
    scope_end: ValueMap<Value>,
}

/// How a value differs among lanes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    /// It is uniform, or a sum of ids.
    Regular,
    /// It depends on some bits of an id, or on a remainder.
    Patterned,
    /// It depends on memory or on floats.
    Irregular,
}

impl Regrouping {
    /// `uniformity` is that under the tiling, if it is known.
    pub fn of(
        function: &Analysed,
        observed: &Observations,
        tiling: &Tiling,
        uniformity: Option<ValueMap<Uniformity>>,
    ) -> Option<Regrouping> {
        let body = &function.body;
        if !observed.is_independent() || observed.private_bytes > 0 || tiling.lanes > u32::BITS {
            return None;
        }
        let is_long_loop = |&(at, inst): &(Value, &Inst)| inst.op == Op::Loop && inst.partner().0 - at.0 > LEAST_WORK;
        let end = body.iter().filter(is_long_loop).map(|(_, inst)| inst.partner()).max()?;
        let uniformity = uniformity.unwrap_or_else(|| tiling.uniformity_of_values(function));
        body.insts[..end.index()]
            .iter()
            .find(|inst| inst.op == Op::If && uniformity[inst.condition()] == Uniformity::Lane)?;
        let spreads = spreads(body, &uniformity);
        let sites = find_sites(body, &uniformity, &spreads);
        let (first, least_work) = (sites.first()?.marker, sites.iter().map(|site| site.work).min()?);

        let mut at_best = ValueMap::new(body, Uniformity::Group);
        for site in sites.iter().filter(|site| site.stop != Stop::OnEntry) {
            body.params(site.marker).for_each(|param| at_best[param] = Uniformity::Lane);
        }
        // Memory that the kernel writes may hold something else for each wave that reads it.
        for (at, load) in body.iter().filter(|(_, inst)| inst.op == Op::Load) {
            if function.writes().is_written(function.memory(load)) {
                at_best[at] = Uniformity::Lane;
            }
        }
        let is_id = |builtin| builtin == Builtin::GroupX || tiling.uniformity(builtin) != Uniformity::Group;
        let mixed =
            function.uniformity_given(at_best, |id| if is_id(id) { Uniformity::Lane } else { Uniformity::Group });
        let is_shared = ValueMap(mixed.0.iter().map(|&shared_by| shared_by == Uniformity::Group).collect());

        // Mixed lanes make every access a scattered one, which must not happen inside a loop.
        let (mut loop_end, mut scattered) = (Value(0), 0);
        for (at, inst) in body.iter().skip(first.index()) {
            let suffers = |&part: &Value| !is_shared[part] && spreads[part] != Spread::Irregular;
            match inst.op {
                Op::Loop => loop_end = loop_end.max(inst.partner()),
                op if !op.is_access() || !inst.base_and_offset().iter().any(suffers) => {}
                _ if at < loop_end => return None,
                _ => scattered += 1,
            }
        }
        let ids = body.values().filter(|&at| body[at].op == Op::Builtin && !is_shared[at]).collect();
        let mut plan = Regrouping::lay_out(body, sites, ids, is_shared, spreads);
        for index in 0..plan.sites.len() {
            let Site { marker, stop, work } = plan.sites[index];
            let values = plan.kept(body, marker).into_iter().filter(|&value| !plan.is_shared[value]).count() as u32;
            let cost = STOP_COST + VALUE_COST * values;
            if values > MANY_VALUES && cost > work {
                return None;
            }
            plan.sites[index].stop = match stop {
                Stop::OnEntry => stop,
                _ if work >= 2 * cost => Stop::AtOnce,
                _ => Stop::WhenThin { period: cost.div_ceil(work).next_power_of_two() },
            };
        }
        (plan.record_bytes <= MAX_RECORD_BYTES && scattered * VALUE_COST <= 2 * least_work).then_some(plan)
    }

    fn lay_out(
        body: &Body,
        sites: Vec<Site>,
        ids: Vec<Value>,
        is_shared: ValueMap<bool>,
        spreads: ValueMap<Spread>,
    ) -> Regrouping {
        let (mut last_use, mut scope_end) = (ValueMap::new(body, Value(0)), ValueMap::new(body, Value::NONE));
        let mut ends = Vec::new();
        for (at, inst) in body.iter() {
            body.uses(inst).iter().for_each(|&used| last_use[used] = at);
            match inst.op {
                Op::Block | Op::If | Op::Loop => ends.push(inst.partner()),
                Op::End | Op::Continue => drop(ends.pop()),
                Op::Builtin if !is_shared[at] => {}
                _ => scope_end[at] = ends.last().copied().unwrap_or(Value::NONE),
            }
        }
        let mut plan =
            Regrouping { sites, ids, is_shared, record_bytes: 0, fields: Vec::new(), spreads, last_use, scope_end };
        let mut kept: Vec<Value> = plan.sites.iter().flat_map(|site| plan.kept(body, site.marker)).collect();
        kept.sort_unstable();
        kept.dedup();
        // Shared values have a record to themselves, so that they leave no holes in the others.
        let mut ends = [0u32; 2];
        for value in kept {
            let end = &mut ends[usize::from(plan.is_shared[value])];
            plan.fields.push((value, *end));
            *end = end.saturating_add(bytes_for(body.ty(value)));
        }
        plan.record_bytes = ends[0].max(ends[1]).max(1).next_multiple_of(16);
        plan
    }

    /// The values that are at hand where the instruction `at` stands, in order.
    fn visible<'a>(&'a self, body: &'a Body, at: Value) -> impl Iterator<Item = Value> + use<'a> {
        let is_data = |&value: &Value| body.ty(value) != Ty::Void && body[value].op.class() != Class::Floating;
        let later_ids = self.ids.iter().copied().filter(move |&id| id > at);
        (0..at.0).map(Value).filter(is_data).filter(move |&value| self.scope_end[value] > at).chain(later_ids)
    }

    /// Whether a value's lanes are at constant distances in a wave of new invocations.
    pub(super) fn has_strides(&self, value: Value) -> bool {
        !self.is_shared[value] && self.spreads[value] == Spread::Regular
    }

    pub(super) fn outlives(&self, value: Value, marker: Value) -> bool {
        self.last_use[value] > marker
    }

    /// What the invocations in a loop's queue still need.
    pub(super) fn kept(&self, body: &Body, marker: Value) -> Vec<Value> {
        let earlier = self.visible(body, marker).filter(|&value| self.outlives(value, marker));
        let mut kept: Vec<Value> = earlier.chain(body.params(marker)).collect();
        kept.sort_unstable();
        kept
    }

    pub(super) fn field(&self, value: Value) -> u32 {
        self.fields[self.fields.binary_search_by_key(&value, |&(kept, _)| kept).expect("a queue keeps it")].1
    }

    /// The constructs that stand directly in a range, and are sites or hold some.
    pub(super) fn steps(&self, body: &Body, range: Range<Value>) -> Vec<Step> {
        let end = if range.start == Value(0) { Value::NONE } else { range.end };
        let (mut steps, mut at) = (Vec::new(), range.start);
        while at < range.end {
            let last = if matches!(body[at].op, Op::Block | Op::If | Op::Loop) { body[at].partner() } else { at };
            if let Some(first_site) = self.sites.iter().position(|site| (at..last).contains(&site.marker)) {
                let is_passed = |&value: &Value| self.scope_end[value] == end && self.last_use[value] >= at;
                steps.push(Step { marker: at, first_site, passed: self.visible(body, at).filter(is_passed).collect() });
            }
            at = last.next();
        }
        steps
    }
}

/// The first place in a loop that follows the exit tests with which it starts. Nothing before it has an effect on the
/// lanes that stay.
pub(super) fn end_of_head(body: &Body, marker: Value) -> Value {
    let (mut end, mut at, mut length) = (marker.next(), marker.next(), 0);
    while length <= MAX_HEAD {
        match (body[at].op, body[at].op.class()) {
            (Op::If, _) => (end, at) = (body[at].partner().next(), body[at].partner()),
            (Op::Param, _) | (_, Class::Floating) => {}
            (_, Class::Pure) => length += 1,
            _ => break,
        }
        at = at.next();
    }
    end
}

fn spreads(body: &Body, uniformity: &ValueMap<Uniformity>) -> ValueMap<Spread> {
    let mut spreads = ValueMap::new(body, Spread::Regular);
    // The second walk takes in what comes round loops.
    for _ in 0..2 {
        for (at, inst) in body.iter().filter(|&(at, _)| uniformity[at] == Uniformity::Lane) {
            let own = match inst.op {
                Op::Param => body.incoming(at).map(|value| spreads[value]).max().unwrap_or(Spread::Regular),
                op if op.is_access() || inst.ty.is_float() => Spread::Irregular,
                Op::And | Op::Xor | Op::URem | Op::SRem if inst.ty != Ty::Bool => Spread::Patterned,
                _ => Spread::Regular,
            };
            spreads[at] = inst.operands().iter().map(|&operand| spreads[operand]).fold(own, Spread::max);
        }
    }
    spreads
}

/// The long loops that lanes leave at different times, or that only some scattered lanes reach. None, if there are many.
fn find_sites(body: &Body, uniformity: &ValueMap<Uniformity>, spreads: &ValueMap<Spread>) -> Vec<Site> {
    let (mut sites, mut at, mut depth) = (Vec::new(), Value(0), 0);
    // Up to here, lanes may be off for a reason other than the end of an array.
    let (mut thinned_until, mut tests) = (Value(0), Vec::new());
    while let Some(inst) = body.insts.get(at.index()) {
        match inst.op {
            Op::Block => depth += 1,
            Op::If => {
                depth += 1;
                tests.extend((spreads[inst.condition()] != Spread::Regular).then_some(inst.partner()));
            }
            Op::Break if !tests.is_empty() => thinned_until = thinned_until.max(body[inst.partner()].partner()),
            Op::End => {
                depth -= 1;
                tests.pop_if(|end| *end == at);
            }
            Op::Loop => {
                let stop = match uniformity[at] {
                    Uniformity::Lane => Some(Stop::WhenThin { period: 1 }),
                    _ => (at < thinned_until || !tests.is_empty()).then_some(Stop::OnEntry),
                };
                if let Some(stop) = stop.filter(|_| depth <= MAX_DEPTH) {
                    let work = work(body, uniformity, at);
                    let most_trips = 2 * STOP_COST / work.max(1);
                    let is_brief = trip_count(body, at, most_trips, |outside| body.constant(outside)).is_some();
                    sites.extend((!is_brief).then_some(Site { marker: at, stop, work }));
                }
                at = inst.partner();
            }
            _ => {}
        }
        at = at.next();
    }
    // A queue for a short loop would only make the others' records larger.
    let most = sites.iter().map(|site| site.work).max().unwrap_or(0);
    sites.retain(|site| site.work >= LEAST_WORK.max(most / 8));
    if sites.len() > MAX_SITES { Vec::new() } else { sites }
}

/// Roughly, the vector operations in one round of a loop. One that retries an atomic counts as having none.
fn work(body: &Body, uniformity: &ValueMap<Uniformity>, marker: Value) -> u32 {
    let (mut work, mut inner_end) = (0, marker);
    for at in (marker.0 + 1..body[marker].partner().0).map(Value) {
        match body[at].op {
            Op::CompareExchange => return 0,
            Op::Loop => inner_end = inner_end.max(body[at].partner()),
            op if op.class() == Class::Control || uniformity[at] != Uniformity::Lane => {}
            _ => work += if at < inner_end { INNER_ROUNDS } else { 1 },
        }
    }
    work
}

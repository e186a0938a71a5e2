//! Fills waves up again where a long loop would run with few lanes on.
//!
//! A wave that is down to few lanes puts what they still need into the loop's *queue*, and ends. Once a queue holds a
//! wave's worth, the kernel is run again, and jumps to that loop:
//!
//! ```text
//! loop queue = none
//!   values = if queue is this loop's { records from the queue } else { the code before the loop }
//!   loop ...
//!     if few lanes are on { add their values to the queue; end the wave }
//!     ...
//!   the code after the loop
//!   break if no queue is full, and either more waves will come or all are empty
//! continue that queue
//! ```
//!
//! So there is still one copy of the code. The invocations must be free to run in any order and company.

mod choice;

use std::ops::Range;

use wavesmith_ir::{Builder, Builtin, Flags, Inst, Label, LoopHint, Op, Ty, Value, Values};
use wavesmith_opt::popcount;

pub(super) use self::choice::Regrouping;
use self::choice::{Site, Stop, end_of_head};
use super::cells::{CELL_BYTES, Cell};
use super::invocation::Lowering;
use super::tiling::multiply_add;

/// The memory starts with the length of each queue. Then come one record for the values that all invocations share, and
/// for each queue two waves' worth.
const LENGTHS_BYTES: u32 = 64;

/// One run through the kernel. The values are uniform.
#[derive(Clone, Copy)]
struct Run<'a> {
    plan: &'a Regrouping,
    memory: Value,
    /// The number of the loop to jump to, counting from 1, or 0 for a wave of new invocations.
    queue: Value,
    /// The place of the first lane's record among all that the queues hold.
    first_record: Value,
    /// A wave that takes the last few of a queue sees them through.
    may_stop: Value,
    end: Label,
}

impl Regrouping {
    pub fn bytes(&self, lanes: u32) -> u32 {
        LENGTHS_BYTES + self.record_bytes * (1 + 2 * lanes * self.sites.len() as u32)
    }

    /// Goes ahead of all waves.
    pub fn empty_queues(&self, lowering: &mut Lowering) {
        let (memory, b) = (memory(lowering), &mut *lowering.rewriter.new);
        let zero = b.i32(0);
        (0..self.sites.len() as u32).for_each(|site| b.store(memory, zero, site * CELL_BYTES, zero));
    }

    /// Runs the wave at the lowering's place, and then the queues that are full, or after the last wave all of them.
    pub fn run_wave(&self, lowering: &mut Lowering, is_inside: Value, is_last: Value) {
        let (memory, lanes, b) = (memory(lowering), u64::from(lowering.tiling.lanes), &mut *lowering.rewriter.new);
        let (zero, lane, done) = (b.i32(0), b.builtin(Builtin::Lane), b.begin_block());
        let params = b.begin_loop(LoopHint::DontUnroll, &[zero; 3]);
        let [queue, first_record, count] = [0, 1, 2].map(|position| params[position]);
        let (is_new, is_full) = (b.op_imm(Op::Eq, queue, 0), b.op_imm(Op::Eq, count, lanes));
        let has_record = b.op(Op::ULt, &[lane, count]);
        let (is_on, may_stop) = (b.select(is_new, is_inside, has_record), b.or(is_new, is_full));
        lowering.masked(is_on, |lowering, end| {
            Run { plan: self, memory, queue, first_record, may_stop, end }.sequence(lowering, lowering.whole_kernel());
        });

        // A run adds at most half a wave to its own queue and to each later one. So if the last full one goes first,
        // none overflows.
        let b = &mut *lowering.rewriter.new;
        b.origin = Default::default();
        let numbers = 0..self.sites.len() as u32;
        let lengths: Values = numbers.clone().map(|site| b.load(Ty::I32, memory, zero, site * CELL_BYTES)).collect();
        let choose = |b: &mut Builder, otherwise: Value, site: u32, least: Value| {
            let (is_due, number) = (b.op(Op::ULe, &[least, lengths[site as usize]]), b.i32(site + 1));
            b.select(is_due, number, otherwise)
        };
        let [one, whole] = [1, lanes as u32].map(|length| b.i32(length));
        let least = b.select(is_last, one, whole);
        let left_over = numbers.clone().rev().fold(zero, |otherwise, site| choose(b, otherwise, site, least));
        let next = numbers.fold(left_over, |otherwise, site| choose(b, otherwise, site, whole));
        let is_done = b.op_imm(Op::Eq, next, 0);
        b.break_if(is_done, done, &[]);

        let site = b.op_imm(Op::Sub, next, 1);
        let place = b.op_imm(Op::Mul, site, CELL_BYTES.into());
        let length = b.load(Ty::I32, memory, place, 0);
        let taken = b.op(Op::UMin, &[length, whole]);
        let left = b.sub(length, taken);
        b.store(memory, place, 0, left);
        let first_record = multiply_add(b, site, 2 * lanes as u32, left);
        b.end_loop(&[next, first_record, taken]);
        b.end_block();
    }
}

/// The region that follows the kernel's own.
fn memory(lowering: &mut Lowering) -> Value {
    lowering.rewriter.new.region(lowering.function.regions.len())
}

impl Run<'_> {
    /// Copies a range of whole constructs. A wave that is bound for a loop inside one skips all that is before that one.
    fn sequence(self, lowering: &mut Lowering, range: Range<Value>) {
        let (body, steps) = (&lowering.function.body, self.plan.steps(&lowering.function.body, range.clone()));
        let mut skips = Vec::new();
        for step in steps.iter().rev() {
            let b = &mut *lowering.rewriter.new;
            let (skip, is_bound_here) = (b.begin_block(), self.is_bound_for(b, step.first_site));
            b.begin_if(is_bound_here);
            let value = |&old: &Value| match self.plan.outlives(old, self.plan.sites[step.first_site].marker) {
                true => self.take(b, old, body.ty(old)),
                false => b.constant(body.ty(old), 0),
            };
            let values: Values = step.passed.iter().map(value).collect();
            b.break_to(skip, &values);
            b.end_if();
            skips.push(skip);
        }
        if range.start == Value(0) {
            self.plan.ids.iter().for_each(|&id| lowering.copy(id));
        }
        let mut start = range.start;
        for step in steps {
            self.copy(lowering, start..step.marker);
            let rewriter = &mut lowering.rewriter;
            let passed = step.passed.iter().filter(|_| rewriter.new.is_reachable()).copied().collect::<Values>();
            let values: Values = passed.into_iter().map(|old| rewriter.get(old)).collect();
            rewriter.new.break_to(skips.pop().expect("each step has a skip"), &values);
            for (&old, new) in step.passed.iter().zip(rewriter.new.end_block()) {
                rewriter.set(old, new);
            }
            self.construct(lowering, step.marker, step.first_site);
            start = body[step.marker].partner().next();
        }
        self.copy(lowering, start..range.end);
    }

    fn copy(self, lowering: &mut Lowering, range: Range<Value>) {
        lowering.walk(range, |lowering, at| match lowering.function.body[at].op {
            Op::Builtin if self.plan.ids.binary_search(&at).is_ok() => {}
            // From the first loop on, the wave's place says nothing of the invocations in it.
            Op::Add | Op::Or if at > self.plan.sites[0].marker => lowering.rewriter.copy(at),
            _ => lowering.copy(at),
        });
    }

    /// Whether the wave jumps to this loop or a later one.
    fn is_bound_for(self, b: &mut Builder, site: usize) -> Value {
        let earlier = b.i32(site as u32);
        b.op(Op::ULt, &[earlier, self.queue])
    }

    /// Copies one of the loops, or a construct around some. `site` is the first.
    fn construct(self, lowering: &mut Lowering, marker: Value, site: usize) {
        let (inst, rewriter) = (lowering.function.body[marker], &mut lowering.rewriter);
        rewriter.seek(marker);
        match inst.op {
            Op::Loop => return self.queued_loop(lowering, site),
            Op::If => {
                let (condition, is_bound_here) =
                    (rewriter.get(inst.condition()), self.is_bound_for(rewriter.new, site));
                let enters = rewriter.new.or(condition, is_bound_here);
                rewriter.new.begin_if(enters);
            }
            _ => rewriter.copy(marker),
        }
        self.sequence(lowering, marker.next()..inst.partner());
        lowering.rewriter.copy(inst.partner());
    }

    fn queued_loop(self, lowering: &mut Lowering, site: usize) {
        let (body, Site { marker, stop, .. }) = (&lowering.function.body, self.plan.sites[site]);
        let mut first = lowering.rewriter.arguments(marker);
        let b = &mut *lowering.rewriter.new;
        let is_bound_here = self.is_bound_for(b, site);
        let taken = |b: &mut Builder| body.params(marker).map(|param| self.take(b, param, body.ty(param))).collect();
        first = b.either(is_bound_here, taken, |_| first);
        if stop == Stop::OnEntry {
            lowering.rewriter.set_params(marker, &first);
            let (lanes, few) = few_lanes(lowering, 4);
            self.stop_if(lowering, site, lanes, few);
        }
        let (own, b) = (first.len(), &mut *lowering.rewriter.new);
        if let Stop::WhenThin { .. } = stop {
            first.extend([b.i32(0), b.bool(false)]);
        }
        let params = b.begin_loop(body[marker].loop_hint(), &first);
        lowering.rewriter.set_params(marker, &params[..own]);

        // Lanes that are about to leave must not count as on.
        let (rest, end) = (end_of_head(body, marker), body[marker].partner());
        self.copy(lowering, marker.next()..rest);
        let added = match (stop, &params[own..]) {
            (Stop::WhenThin { period }, &[round, was_thin]) => {
                self.stop_if_thin(lowering, site, period, round, was_thin)
            }
            (Stop::AtOnce, _) => {
                let (lanes, few) = few_lanes(lowering, 2);
                self.stop_if(lowering, site, lanes, few);
                Values::new()
            }
            _ => Values::new(),
        };
        self.copy(lowering, rest..end);
        let mut next = lowering.rewriter.arguments(end);
        next.extend(added);
        lowering.rewriter.new.end_loop(&next);
    }

    /// Gives the next round's number, and whether lanes were few at the latest count.
    fn stop_if_thin(self, lowering: &mut Lowering, site: usize, period: u32, round: Value, was_thin: Value) -> Values {
        // Counting lanes lengthens the chain from one round to the next, so most rounds do without.
        let b = &mut *lowering.rewriter.new;
        let (counted, phase) = (b.begin_block(), b.op_imm(Op::And, round, (period - 1).into()));
        let is_between = b.op_imm(Op::Ne, phase, 0);
        b.break_if(is_between, counted, &[was_thin]);
        let (lanes, few) = few_lanes(lowering, 2);
        let stays_thin = lowering.rewriter.new.and(few, was_thin);
        self.stop_if(lowering, site, lanes, stays_thin);
        let b = &mut *lowering.rewriter.new;
        b.break_to(counted, &[few]);
        let is_thin = b.end_block()[0];
        Values::from_slice(&[b.op_imm(Op::Add, round, 1), is_thin])
    }

    /// Where `condition` holds, adds the active lanes, which have a bit each in `lanes`, to a queue, and ends the wave.
    fn stop_if(self, lowering: &mut Lowering, site: usize, lanes: Value, condition: Value) {
        let (body, marker, size) = (&lowering.function.body, self.plan.sites[site].marker, lowering.tiling.lanes);
        let kept = self.plan.kept(body, marker);
        let values: Values = kept.iter().map(|&old| lowering.rewriter.get(old)).collect();
        let b = &mut *lowering.rewriter.new;
        let origin = std::mem::take(&mut b.origin);
        let stops = b.and(condition, self.may_stop);
        b.begin_if(stops);
        let (zero, one, lane) = (b.i32(0), b.i32(1), b.builtin(Builtin::Lane));
        let length = b.load(Ty::I32, self.memory, zero, site as u32 * CELL_BYTES);
        let count = popcount(b, lanes);
        let longer = b.add(length, count);
        b.store(self.memory, zero, site as u32 * CELL_BYTES, longer);
        let own = b.op(Op::Shl, &[one, lane]);
        let below = b.sub(own, one);
        let earlier = b.and(lanes, below);
        let (rank, first) = (popcount(b, earlier), b.op_imm(Op::Add, length, u64::from(2 * size) * site as u64));
        let record = b.add(first, rank);
        for (&old, value) in kept.iter().zip(values) {
            self.cell(b, old, record).store(b, value);
        }
        b.break_to(self.end, &[]);
        b.end_if();
        b.origin = origin;
    }

    /// An old value, for a wave that comes from a queue.
    fn take(self, b: &mut Builder, old: Value, ty: Ty) -> Value {
        let origin = std::mem::take(&mut b.origin);
        let lane = b.builtin(Builtin::Lane);
        let record = b.add(self.first_record, lane);
        let cell = self.cell(b, old, record);
        let value = if ty == Ty::I32 && self.plan.has_strides(old) {
            // Most waves are new, so a guess at its strides should go by theirs.
            let load = Inst::new(Op::Load, ty, &[cell.base, cell.offset]).with_displacement(cell.displacement);
            b.push(load.with_flags(Flags::RARE))
        } else {
            cell.load(b, ty)
        };
        b.origin = origin;
        value
    }

    fn cell(self, b: &mut Builder, old: Value, record: Value) -> Cell {
        let (offset, start) = match self.plan.is_shared[old] {
            true => (b.i32(0), LENGTHS_BYTES),
            false => (b.op_imm(Op::Mul, record, self.plan.record_bytes.into()), LENGTHS_BYTES + self.plan.record_bytes),
        };
        Cell { base: self.memory, offset, displacement: start + self.plan.field(old), pitch: CELL_BYTES }
    }
}

/// A bit for each active lane, and whether those are at most one in `share`.
fn few_lanes(lowering: &mut Lowering, share: u32) -> (Value, Value) {
    let b = &mut *lowering.rewriter.new;
    let yes = b.bool(true);
    let lanes = b.push(Inst::ballot(yes, 0));
    let count = popcount(b, lanes);
    (lanes, b.op_imm(Op::ULe, count, (lowering.tiling.lanes / share).into()))
}

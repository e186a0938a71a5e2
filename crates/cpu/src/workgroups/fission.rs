//! Builds what a [`Plan`] describes: the skeleton once for each workgroup, with a loop over the waves for each stretch.
//!
//! The slots' region holds the group's slots, then each wave's, then each wave's rows of lane slots.

use wavesmith_ir::{Body, Builtin, Class, Label, Op, Ty, Value, ValueMap, Values};
use wavesmith_opt::Uniformity;

use super::AddedRegion;
use super::cells::{self, CELL_BYTES, Cell};
use super::invocation::Lowering;
use super::observations::is_builtin;
use super::plan::{Home, Plan, RETURN, Stretch};

const ROW_ALIGNMENT: u32 = 64;

#[derive(Clone, Copy)]
enum Survival {
    HasReturned,
    GoesOn,
}

struct Fission<'a> {
    body: &'a Body,
    plan: &'a Plan,
    region: Value,
    /// Where the slots for the group, the waves and the lanes start.
    starts: [u32; 3],
    /// Advances at each loop over the waves and each part of the skeleton, since what one loaded or recomputed is
    /// not in scope in the next.
    context: u32,
    /// The context in which each value was last made available.
    available_in: ValueMap<u32>,
}

pub(super) fn emit(lowering: &mut Lowering, plan: &Plan) -> AddedRegion {
    let (body, tiling) = (&lowering.function.body, lowering.tiling);
    let [for_group, for_wave, for_lane] = plan.slot_bytes;
    let starts = [0, for_group, (for_group + for_wave * tiling.waves()).next_multiple_of(ROW_ALIGNMENT)];
    let region = lowering.rewriter.new.region(lowering.function.regions.len());
    let mut fission = Fission { body, plan, region, starts, context: 0, available_in: ValueMap::new(body, 0) };
    lowering.for_each_group(|lowering, group| {
        lowering.place.group = group;
        if plan.survivors.is_some_and(|survivors| survivors.since.is_none()) {
            lowering.repeat(tiling.waves(), |lowering, wave| {
                lowering.place.wave = wave;
                fission.note_survival(lowering, Survival::GoesOn);
            });
        }
        let done = lowering.rewriter.new.begin_block();
        // The end of a construct that control can't reach, which is skipped whole.
        let mut resume = Value(0);
        for stretch in &plan.stretches {
            if stretch.range.start < resume {
                continue;
            }
            if lowering.rewriter.new.is_reachable() {
                fission.stretch(lowering, stretch, done);
            }
            match stretch.marker.map(|marker| (marker, body[marker].op)) {
                Some((marker, Op::Block | Op::If | Op::Loop)) if !lowering.rewriter.new.is_reachable() => {
                    resume = body[marker].partner().next();
                }
                Some((marker, _)) => fission.marker(lowering, marker, done),
                // A stretch that only one wave runs has no loop to part it from the next.
                None if lowering.rewriter.new.is_reachable() => lowering.mark_barrier(),
                None => {}
            }
        }
        lowering.rewriter.new.end_block();
    });
    Some(("slots", starts[2] + for_lane * tiling.footprint()))
}

impl Fission<'_> {
    fn cell(&self, lowering: &mut Lowering, uniformity: Uniformity, slot: u32) -> Cell {
        let builder = &mut *lowering.rewriter.new;
        let lanes = if uniformity == Uniformity::Lane { lowering.tiling.lanes } else { 1 };
        let frame_bytes = self.plan.slot_bytes[uniformity as usize] * lanes;
        let wave = if uniformity == Uniformity::Group { builder.i32(0) } else { lowering.place.wave };
        let frame = builder.op_imm(Op::Mul, wave, frame_bytes.into());
        let offset = if uniformity == Uniformity::Lane { cells::in_row(builder, frame) } else { frame };
        let displacement = self.starts[uniformity as usize] + slot * lanes;
        Cell { base: self.region, offset, displacement, pitch: CELL_BYTES * lanes }
    }

    fn load(&self, lowering: &mut Lowering, value: Value) -> Value {
        let slot = self.plan.slot(value).expect("a value that leaves its stretch has a slot");
        self.cell(lowering, self.plan.uniformity[value], slot).load(lowering.rewriter.new, self.body.ty(value))
    }

    /// Puts `new` in the slot of `value`, if that has one.
    fn store(&self, lowering: &mut Lowering, value: Value, new: Value) {
        if let Some(slot) = self.plan.slot(value) {
            self.cell(lowering, self.plan.uniformity[value], slot).store(lowering.rewriter.new, new);
        }
    }

    /// Makes an old value available in this context, and returns the new one.
    fn import(&mut self, lowering: &mut Lowering, value: Value) -> Value {
        if !self.plan.is_shared(self.body, value) && self.available_in[value] != self.context {
            self.available_in[value] = self.context;
            if matches!(self.plan.homes[value], Home::Stretch | Home::Slot) {
                let loaded = self.load(lowering, value);
                lowering.rewriter.set(value, loaded);
            } else {
                self.compute(lowering, value);
            }
        }
        lowering.rewriter.get(value)
    }

    fn compute(&mut self, lowering: &mut Lowering, value: Value) {
        for &operand in self.body[value].operands() {
            self.import(lowering, operand);
        }
        lowering.rewriter.new.origin = self.body.origins[value.index()];
        lowering.copy(value);
    }

    fn marker(&mut self, lowering: &mut Lowering, marker: Value, done: Label) {
        let (body, plan) = (self.body, self.plan);
        let inst = &body[marker];
        self.context += 1;
        lowering.rewriter.new.origin = body.origins[marker.index()];
        let is_kept = |param: &Value| plan.homes[*param] == Home::Skeleton;
        let mut arguments = Values::new();
        if lowering.rewriter.new.is_reachable() {
            let kept = plan.transfers(body, marker).filter(|(param, _)| is_kept(param));
            arguments.extend(kept.map(|(_, argument)| self.import(lowering, argument)));
        }
        let results = match inst.op {
            Op::Loop => lowering.rewriter.new.begin_loop(inst.loop_hint(), &arguments),
            Op::End if body[inst.partner()].op == Op::Block => lowering.rewriter.end_block(),
            Op::Continue => return lowering.rewriter.new.end_loop(&arguments),
            Op::Break => return leave(lowering, plan.target(body, marker), &arguments, done),
            _ => return self.compute(lowering, marker),
        };
        for (param, result) in body.params(marker).filter(is_kept).zip(results) {
            lowering.rewriter.set(param, result);
        }
    }

    fn stretch(&mut self, lowering: &mut Lowering, stretch: &Stretch, done: Label) {
        let (body, plan, tiling) = (self.body, self.plan, lowering.tiling);
        self.context += 1;
        for at in values(stretch) {
            if plan.homes[at] == Home::Skeleton && body[at].op.class() != Class::Floating {
                self.compute(lowering, at);
            }
        }
        let needs_copy = |&(param, argument): &(Value, Value)| {
            plan.homes[param] == Home::Slot
                && (plan.uniformity[param], plan.slot(param)) != (plan.uniformity[argument], plan.slot(argument))
        };
        let branch = stretch.marker.filter(|_| stretch.falls_through);
        let copies: Vec<_> = branch.iter().flat_map(|&at| plan.transfers(body, at)).filter(needs_copy).collect();
        if !stretch.has_work && copies.is_empty() {
            return;
        }
        let waves = self.busy_waves(lowering, stretch).filter(|_| copies.is_empty());
        let waves = waves.unwrap_or_else(|| lowering.rewriter.new.i32(tiling.waves()));
        let first = lowering.rewriter.new.i32(0);
        if stretch.thins_out {
            // It stands unless some invocation goes on.
            self.store_exit(lowering, stretch, exit_number(stretch, RETURN));
        }
        lowering.count(first, waves, |lowering, wave| {
            let place = tiling.place_of_wave(lowering.rewriter.new, lowering.place.group, wave);
            lowering.as_wave(place, |lowering, next_wave| {
                self.context += 1;
                self.admit_survivors(lowering, stretch, next_wave);
                self.wave(lowering, stretch, next_wave);
                if lowering.rewriter.new.is_reachable() {
                    self.copy_to_slots(lowering, &copies);
                    self.store_exit(lowering, stretch, stretch.exits.len());
                }
            });
        });
        self.follow_exit(lowering, stretch, done);
    }

    fn note_survival(&self, lowering: &mut Lowering, survival: Survival) {
        let slot = self.plan.survivors.expect("some invocations return early").slot;
        let flag = lowering.rewriter.new.i32(survival as u32);
        self.cell(lowering, Uniformity::Lane, slot).store(lowering.rewriter.new, flag);
    }

    /// Sends the invocations that have returned past a stretch.
    fn admit_survivors(&self, lowering: &mut Lowering, stretch: &Stretch, next_wave: Label) {
        let Some(survivors) = self.plan.survivors else { return };
        if survivors.since == Some(stretch.range.start) {
            self.note_survival(lowering, Survival::GoesOn);
        } else if survivors.since < Some(stretch.range.start) {
            let flag = self.cell(lowering, Uniformity::Lane, survivors.slot).load(lowering.rewriter.new, Ty::I32);
            let has_returned = lowering.rewriter.new.op_imm(Op::SLe, flag, Survival::HasReturned as u64);
            lowering.rewriter.new.break_if(has_returned, next_wave, &[]);
        }
    }

    /// One wave's part in a stretch. Values come in just ahead of the outermost instruction or construct that needs
    /// them, and so stay in scope.
    fn wave(&mut self, lowering: &mut Lowering, stretch: &Stretch, next_wave: Label) {
        let (body, plan) = (self.body, self.plan);
        let mut first = stretch.range.start;
        while first < stretch.range.end && lowering.rewriter.new.is_reachable() {
            let inst = &body[first];
            let last = if matches!(inst.op, Op::Block | Op::If | Op::Loop) { inst.partner() } else { first };
            if plan.homes[first] == Home::Stretch {
                for &used in body.insts[first.index()..=last.index()].iter().flat_map(|inst| body.uses(inst)) {
                    if used < first {
                        self.import(lowering, used);
                    }
                }
                lowering.walk(first..last.next(), |lowering, at| {
                    if body[at].op == Op::Break && body[at].partner() < first {
                        self.exit(lowering, stretch, at);
                        lowering.rewriter.new.break_to(next_wave, &[]);
                    } else {
                        lowering.copy(at);
                    }
                });
                self.available_in[first] = self.context;
                if plan.slot(first).is_some() {
                    let new = lowering.rewriter.get(first);
                    self.store(lowering, first, new);
                }
            }
            first = last.next();
        }
    }

    /// Reads every argument before it writes any parameter, since one may be the other.
    fn copy_to_slots(&mut self, lowering: &mut Lowering, copies: &[(Value, Value)]) {
        let arguments: Values = copies.iter().map(|&(_, argument)| self.import(lowering, argument)).collect();
        for (&(param, _), argument) in copies.iter().zip(arguments) {
            self.store(lowering, param, argument);
        }
    }

    /// Notes, for the skeleton, a break out of one of its blocks.
    fn exit(&mut self, lowering: &mut Lowering, stretch: &Stretch, branch: Value) {
        for (param, argument) in self.plan.transfers(self.body, branch) {
            let argument = lowering.rewriter.get(argument);
            self.store(lowering, param, argument);
        }
        let target = self.plan.target(self.body, branch);
        if target == RETURN && stretch.thins_out {
            self.note_survival(lowering, Survival::HasReturned);
        } else {
            self.store_exit(lowering, stretch, exit_number(stretch, target));
        }
    }

    fn store_exit(&self, lowering: &mut Lowering, stretch: &Stretch, number: usize) {
        if stretch.ways_out() > 1 {
            let number = lowering.rewriter.new.i32(number as u32);
            self.cell(lowering, Uniformity::Group, 0).store(lowering.rewriter.new, number);
        }
    }

    /// Takes the skeleton where the waves went.
    fn follow_exit(&mut self, lowering: &mut Lowering, stretch: &Stretch, done: Label) {
        let (body, plan) = (self.body, self.plan);
        for (number, &block) in stretch.exits.iter().enumerate() {
            let is_taken = if number + 1 == stretch.ways_out() {
                lowering.rewriter.new.bool(true)
            } else {
                let taken = self.cell(lowering, Uniformity::Group, 0).load(lowering.rewriter.new, Ty::I32);
                lowering.rewriter.new.op_imm(Op::Eq, taken, number as u64)
            };
            lowering.rewriter.new.begin_if(is_taken);
            let params = (block != RETURN).then(|| body.params(body[block].partner())).into_iter().flatten();
            let kept = params.filter(|&param| plan.homes[param] == Home::Skeleton);
            let arguments: Values = kept.map(|param| self.load(lowering, param)).collect();
            leave(lowering, block, &arguments, done);
            lowering.rewriter.new.end_if();
        }
        if stretch.ways_out() == 0 {
            // The waves never finish.
            leave(lowering, RETURN, &[], done);
        }
    }

    /// The number of waves that need to run, if all that the stretch does is guarded by a bound on the local index.
    /// Trees that reduce or scan are like that.
    fn busy_waves(&mut self, lowering: &mut Lowering, stretch: &Stretch) -> Option<Value> {
        let (body, plan, tiling) = (self.body, self.plan, lowering.tiling);
        let sets_params = |at: Value| {
            body[at].op == Op::Break
                && body[at].partner() < stretch.range.start
                && plan.transfers(body, at).next().is_some()
        };
        if !tiling.is_in_order()
            || stretch.ways_out() != 1
            || values(stretch).any(|at| plan.slot(at).is_some() || sets_params(at))
        {
            return None;
        }
        let mut effects = values(stretch).filter(|&at| body[at].has_effect());
        let first = effects.next()?;
        let last = effects.last().unwrap_or(first);
        let guard = values(stretch).find(|&at| matches!(body[at].op, Op::If | Op::Loop | Op::Break))?;
        if guard > first || body[guard].op != Op::If {
            return None;
        }
        // Either the `if` holds every effect, or it skips them all.
        let holds = last < body[guard].partner();
        let inside = body.insts[guard.index() + 1..].iter().find(|inst| inst.op.class() != Class::Floating)?;
        let skips = inside.op == Op::Break && body[inside.partner()].partner() > last;
        let is_index = |value: Value| {
            is_builtin(body, value, Builtin::LocalIndex)
                || tiling.size[1..] == [1, 1] && is_builtin(body, value, Builtin::LocalX)
        };
        let test = &body[body[guard].condition()];
        let &[a, b] = test.operands() else { return None };
        let bound = match test.op {
            Op::ULt | Op::SLt | Op::ULe | Op::SLe | Op::Eq if holds && is_index(a) => b,
            Op::ULt | Op::SLt | Op::ULe | Op::SLe if skips && is_index(b) => a,
            Op::Ne if skips && is_index(a) => b,
            _ => return None,
        };
        if !plan.is_shared(body, bound) {
            return None;
        }
        let excludes_bound = matches!((test.op, holds), (Op::ULt | Op::SLt, true) | (Op::ULe | Op::SLe, false));
        let bound = lowering.rewriter.get(bound);
        let builder = &mut *lowering.rewriter.new;
        let highest = builder.op_imm(Op::Sub, bound, excludes_bound.into());
        let last_wave = builder.op_imm(Op::UDiv, highest, tiling.lanes.into());
        let last_wave = builder.op_imm(Op::UMin, last_wave, (tiling.waves() - 1).into());
        Some(builder.op_imm(Op::Add, last_wave, 1))
    }
}

fn exit_number(stretch: &Stretch, target: Value) -> usize {
    stretch.exits.iter().take_while(|&&exit| exit != target).count()
}

fn values(stretch: &Stretch) -> impl Iterator<Item = Value> + use<> {
    (stretch.range.start.0..stretch.range.end.0).map(Value)
}

/// Breaks out of one of the skeleton's blocks.
fn leave(lowering: &mut Lowering, block: Value, arguments: &[Value], done: Label) {
    let label = if block == RETURN { done } else { lowering.rewriter.label(block) };
    lowering.rewriter.new.break_to(label, arguments);
}

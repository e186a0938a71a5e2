//! The selector's side of mask lowering.

use std::marker::PhantomData;

use wavesmith_ir::{Class as OpClass, Flags, Op as Ir, Ty, Value};
use wavesmith_opt::trip_count;
use wavesmith_wave::{BlockId, Class, Effect, Mask, MaskOp, Program, Reg, Regs, Select};

use super::Selection;
use super::forms::{TRACE_DEPTH, half_count};
use super::prelude::*;
use crate::machine::op::{GENERAL, Kind, Op, Test, VECTOR};

/// The most rounds of a short loop. Each is evaluated to find that out.
const SHORT_LOOP_TRIPS: u32 = 64;

impl<N> Selection<'_, N> {
    fn is_passed_as_scalar(&self, param: Value) -> bool {
        self.lanes.is_uniform(param) && !self.body.ty(param).is_float()
    }

    /// The parts and halves of a parameter that have registers of their own. A boolean is merged under the masks of
    /// all parts, so it always has them all.
    fn places(&self, param: Value) -> smallvec::SmallVec<[(usize, usize); 8]> {
        let ty = self.body.ty(param);
        let parts = (0..self.parts).filter(|&part| ty == Ty::Bool || self.same_part(param, part) == part);
        let count = if self.lanes.is_uniform(param) { 1 } else { half_count(ty) };
        parts.flat_map(|part| (0..count).map(move |half| (part, half))).collect()
    }
}

/// A selector, as mask lowering sees it.
pub(super) struct Lowered<'s, 'a, S>(pub &'s mut S, pub PhantomData<&'a ()>);

impl<'a, S: Isa<'a>> Select for Lowered<'_, 'a, S> {
    type Op = Op<S::Own>;

    const HAS_LOGICAL_VALUES: bool = false;

    fn program(&mut self) -> &mut Program<Self::Op> {
        &mut self.0.out.program
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.0.lanes.is_uniform(value)
    }

    fn has_no_pattern(&self, value: Value) -> bool {
        self.0.lanes.shape(value).opaque_bits() == self.0.function.subgroup_size - 1
    }

    fn is_logical(&self, _: Class) -> bool {
        false
    }

    fn select(&mut self, at: Value, active: &Mask) {
        let active = if at < self.0.whole_until { &None } else { active };
        (self.0.at, self.0.is_all_on) = (at, active.is_none());
        self.0.instruction(at, active);
    }

    fn needs_active_lane(&self, at: Value) -> bool {
        let inst = &self.0.body[at];
        match inst.op {
            Ir::Load | Ir::Store => {
                let is_scalar = self.0.lanes.is_uniform(inst.base()) && self.0.lanes.is_uniform(inst.offset());
                let is_guarded =
                    inst.op == Ir::Load && self.0.body.region_of(inst).is_some() && !inst.flags.has(Flags::VOLATILE);
                is_scalar && !is_guarded || self.0.is_proved_inside(at)
            }
            Ir::Yield => true,
            _ => inst.is_once(),
        }
    }

    fn cost(&self, at: Value) -> f32 {
        let inst = &self.0.body[at];
        let each = match inst.op {
            Ir::Load | Ir::Store | Ir::FDiv | Ir::Sqrt | Ir::Rsqrt => 2.0,
            _ if inst.op.class() == OpClass::Effect => 4.0,
            _ if matches!(inst.op.class(), OpClass::Floating | OpClass::Control) => 0.0,
            _ => 0.25,
        };
        each * self.0.parts as f32
    }

    fn open(&mut self, marker: Value) {
        self.0.at = marker;
        let (body, before) = (self.0.body, self.0.out.program.last_block());
        self.0.forms.open(body, marker, before);
        self.0.whole_until = self.0.whole_after(marker);
        if self.0.job.is_stoppable
            && body[marker].op == Ir::Loop
            && trip_count(body, marker, SHORT_LOOP_TRIPS, |outside| body.constant(outside)).is_some()
        {
            // The header is the next block to be added.
            self.0.out.short_loops.push(BlockId(before.0 + 1));
        }
    }

    fn close(&mut self) {
        let body = self.0.body;
        self.0.at = self.0.forms.close(body);
    }

    fn argument(&mut self, value: Value, param: Value) -> Regs {
        if self.0.is_passed_as_scalar(param) {
            return (0..half_count(self.0.body.ty(param))).map(|half| self.0.word(value, half)).collect();
        }
        self.0.places(param).into_iter().map(|(part, half)| self.0.half(value, part, half)).collect()
    }

    fn placeholder(&mut self, param: Value) -> Regs {
        let (class, count) = match self.0.is_passed_as_scalar(param) {
            true => (GENERAL, half_count(self.0.body.ty(param))),
            false => (VECTOR, self.0.places(param).len()),
        };
        (0..count).map(|_| self.0.new_reg(class)).collect()
    }

    fn bind(&mut self, param: Value, regs: Regs) {
        if self.0.is_passed_as_scalar(param) {
            return self.0.define_scalar(param, &regs);
        }
        let places = self.0.places(param);
        self.0.define_vector(param, |_, part, half| regs[places.partition_point(|&place| place < (part, half))]);
    }

    fn narrow(&mut self, active: &Mask, condition: Value, wanted: bool) -> Regs {
        let mut narrowed = Regs::new();
        for part in 0..self.0.parts {
            let reg = match (active, self.0.same_part(condition, part)) {
                (None, same) if same != part => narrowed[same],
                _ => self.0.lanes_where(active.as_ref().map(|mask| mask[part]), condition, part, wanted),
            };
            narrowed.push(reg);
        }
        narrowed
    }

    fn constant_mask(&mut self, on: bool) -> Regs {
        Regs::from_elem(self.0.mask_constant(if on { u32::MAX } else { 0 }), self.0.parts)
    }

    fn is_known_on(&self, mask: &Regs) -> bool {
        mask.iter().any(|&part| self.0.known_mask(part).is_some_and(|lanes| lanes != 0))
    }

    fn combine(&mut self, op: MaskOp, a: Reg, b: Reg) -> Reg {
        self.0.combine_masks(op, a, b)
    }

    fn blend(&mut self, param: Value, active: &Regs, new: &Regs, old: &Regs) -> Regs {
        let ty = self.0.body.ty(param);
        let places = self.0.places(param).into_iter().enumerate();
        places.map(|(index, (part, half))| self.0.blend_half(ty, active[part], half, new[index], old[index])).collect()
    }

    fn activate(&mut self, _: &Mask) {}

    fn branch_on(&mut self, condition: Value) {
        let (test, inputs) = self.0.test(condition, 0, TRACE_DEPTH);
        self.0.push(Kind::Branch(test), Effect::Keep, &[], &inputs);
    }

    fn branch_on_any(&mut self, mask: &Regs) {
        let tested = self.0.tested_wave(mask);
        self.0.push(Kind::Branch(Test::AnyLane), Effect::Keep, &[], &tested);
    }
}

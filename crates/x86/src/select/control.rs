//! The selector's side of mask lowering.

use wavesmith_ir::{Class as OpClass, Flags, Op as Ir, Ty, Value};
use wavesmith_opt::trip_count;
use wavesmith_wave::{BlockId, Class, Effect, Mask, MaskOp, Program, Reg, Regs, Select};

use super::Selector;
use super::forms::{TRACE_DEPTH, half_count};
use crate::op::{GENERAL, Kind, Op, Test, VECTOR};

/// The most rounds of a short loop. Each is evaluated to find that out.
const SHORT_LOOP_TRIPS: u32 = 64;

impl Selector<'_> {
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

impl Select for Selector<'_> {
    type Op = Op;

    const HAS_LOGICAL_VALUES: bool = false;

    fn program(&mut self) -> &mut Program<Op> {
        &mut self.out.program
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.lanes.is_uniform(value)
    }

    fn is_logical(&self, _: Class) -> bool {
        false
    }

    fn select(&mut self, at: Value, active: &Mask) {
        let active = if at < self.whole_until { &None } else { active };
        (self.at, self.is_all_on) = (at, active.is_none());
        self.instruction(at, active);
    }

    fn needs_active_lane(&self, at: Value) -> bool {
        let inst = &self.body[at];
        match inst.op {
            Ir::Load | Ir::Store => {
                let is_scalar = self.lanes.is_uniform(inst.base()) && self.lanes.is_uniform(inst.offset());
                let is_guarded =
                    inst.op == Ir::Load && self.body.region_of(inst).is_some() && !inst.flags.has(Flags::VOLATILE);
                is_scalar && !is_guarded || self.is_proved_inside(at)
            }
            Ir::Yield => true,
            _ => inst.is_once(),
        }
    }

    fn cost(&self, at: Value) -> f32 {
        let inst = &self.body[at];
        let each = match inst.op {
            Ir::Load | Ir::Store | Ir::FDiv | Ir::Sqrt | Ir::Rsqrt => 2.0,
            _ if inst.op.class() == OpClass::Effect => 4.0,
            _ if matches!(inst.op.class(), OpClass::Floating | OpClass::Control) => 0.0,
            _ => 0.25,
        };
        each * self.parts as f32
    }

    fn open(&mut self, marker: Value) {
        self.at = marker;
        let (body, before) = (self.body, self.out.program.last_block());
        self.forms.open(body, marker, before);
        self.whole_until = self.whole_after(marker);
        if self.job.is_stoppable
            && body[marker].op == Ir::Loop
            && trip_count(body, marker, SHORT_LOOP_TRIPS, |outside| body.constant(outside)).is_some()
        {
            // The header is the next block to be added.
            self.out.short_loops.push(BlockId(before.0 + 1));
        }
    }

    fn close(&mut self) {
        self.at = self.forms.close(self.body);
    }

    fn argument(&mut self, value: Value, param: Value) -> Regs {
        if self.is_passed_as_scalar(param) {
            return (0..half_count(self.body.ty(param))).map(|half| self.word(value, half)).collect();
        }
        self.places(param).into_iter().map(|(part, half)| self.half(value, part, half)).collect()
    }

    fn placeholder(&mut self, param: Value) -> Regs {
        let (class, count) = match self.is_passed_as_scalar(param) {
            true => (GENERAL, half_count(self.body.ty(param))),
            false => (VECTOR, self.places(param).len()),
        };
        (0..count).map(|_| self.new_reg(class)).collect()
    }

    fn bind(&mut self, param: Value, regs: Regs) {
        if self.is_passed_as_scalar(param) {
            return self.define_scalar(param, &regs);
        }
        let places = self.places(param);
        self.define_vector(param, |_, part, half| regs[places.partition_point(|&place| place < (part, half))]);
    }

    fn narrow(&mut self, active: &Mask, condition: Value, wanted: bool) -> Regs {
        let mut narrowed = Regs::new();
        for part in 0..self.parts {
            let reg = match (active, self.same_part(condition, part)) {
                (None, same) if same != part => narrowed[same],
                _ => self.lanes_where(active.as_ref().map(|mask| mask[part]), condition, part, wanted),
            };
            narrowed.push(reg);
        }
        narrowed
    }

    fn constant_mask(&mut self, on: bool) -> Regs {
        Regs::from_elem(self.mask_constant(if on { u32::MAX } else { 0 }), self.parts)
    }

    fn is_known_on(&self, mask: &Regs) -> bool {
        mask.iter().any(|&part| self.known_mask(part).is_some_and(|lanes| lanes != 0))
    }

    fn combine(&mut self, op: MaskOp, a: Reg, b: Reg) -> Reg {
        self.combine_masks(op, a, b)
    }

    fn blend(&mut self, param: Value, active: &Regs, new: &Regs, old: &Regs) -> Regs {
        let ty = self.body.ty(param);
        let places = self.places(param).into_iter().enumerate();
        places.map(|(index, (part, half))| self.blend_half(ty, active[part], half, new[index], old[index])).collect()
    }

    fn activate(&mut self, _: &Mask) {}

    fn branch_on(&mut self, condition: Value) {
        let (test, inputs) = self.test(condition, 0, TRACE_DEPTH);
        self.push(Kind::Branch(test), Effect::Keep, &[], &inputs);
    }

    fn branch_on_any(&mut self, mask: &Regs) {
        let tested = self.tested_masks(mask);
        self.push(Kind::Branch(Test::AnyLane), Effect::Keep, &[], &tested);
    }
}

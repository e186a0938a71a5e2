//! Chooses the forms in which narrow loads and parameters hold their values.
//!
//! What users want flows backward to the loads and parameters that feed them. What is at hand then flows forward: each
//! parameter is first taken to have every form, and loses those that an input lacks. A value loses each form once, so
//! the time is linear. Every branch puts its arguments in the promised form, which is free where the plan was right.
//!
//! Two promises can't be made good by a branch, so `expected` must be sure of them: that an integer has both
//! extensions, and that an f16's bits can be made from its f32.

use std::cmp::Reverse;

use smallvec::SmallVec;
use wavesmith_ir::{Body, Class, Flags, Inst, Op, Ty, Value, ValueMap, Values, float_value};

use super::narrow::{Form, is_signed, is_unsigned};
use super::{LegalOps, half, is_narrow};

/// What an operation makes of a narrow operand first. Of two users in one loop, the earlier variant has its way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Signed,
    Unsigned,
    Float,
}

/// The need of a value's most deeply nested user.
#[derive(Clone, Copy)]
struct Want {
    need: Need,
    loop_depth: u32,
}

/// The forms that a value will have.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Promise {
    /// Only its extensions count.
    pub form: Form,
    pub float: Float,
}

/// Whether an f16 comes with the equal f32.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Float {
    Absent,
    /// Its bits are needed too, since they may be a NaN that conversion would change.
    BesideBits,
    /// Its bits can be made from the f32.
    Alone,
}

impl Promise {
    const NOTHING: Promise = Promise { form: Form::RAW, float: Float::Absent };

    fn meeting(need: Need) -> Promise {
        match need {
            Need::Float => Promise { float: Float::BesideBits, ..Promise::NOTHING },
            _ => Promise { form: Form::extended(need == Need::Signed), ..Promise::NOTHING },
        }
    }

    fn shared_with(self, other: Promise) -> Promise {
        Promise { form: self.form.shared_with(other.form), float: self.float.min(other.float) }
    }
}

/// A use through which forms pass.
#[derive(Clone, Copy)]
struct Edge {
    user: Value,
    /// Whether a branch can meet its parameter's need at no cost inside the loop.
    converts_freely: bool,
}

pub(super) struct Plan<'a> {
    body: &'a Body,
    ops: LegalOps,
    wants: ValueMap<Option<Want>>,
    promises: ValueMap<Promise>,
}

/// Whether the result is in a form if its narrow operands are.
fn passes_forms(op: Op) -> bool {
    matches!(op, Op::Copy | Op::Select | Op::And | Op::Or | Op::Xor | Op::FNeg | Op::FAbs)
}

impl<'a> Plan<'a> {
    pub fn new(body: &'a Body, ops: LegalOps) -> Plan<'a> {
        let (wants, promises) = (ValueMap::new(body, None), ValueMap::new(body, Promise::NOTHING));
        let mut plan = Plan { body, ops, wants, promises };
        plan.spread_wants();
        if body.iter().any(|(at, inst)| inst.op == Op::Param && plan.wants[at].is_some()) {
            plan.settle_promises();
        }
        plan
    }

    pub fn promise(&self, param: Value) -> Promise {
        self.promises[param]
    }

    /// Whether a load, or the constants among the operands of `at`, should be sign-extended.
    pub fn prefers_signed(&self, at: Value) -> bool {
        let op = self.body[at].op;
        (op == Op::Load || passes_forms(op)) && self.wants[at].is_some_and(|want| want.need == Need::Signed)
    }

    fn need(&self, user: &Inst, operand: Value) -> Option<Need> {
        match self.body.ty(operand) {
            Ty::I8 | Ty::I16 if is_signed(user.op) => Some(Need::Signed),
            Ty::I8 | Ty::I16 if is_unsigned(user.op) => Some(Need::Unsigned),
            // The target's own f16 minimum and maximum treat a signalling NaN differently.
            Ty::F16 if self.ops.half_arithmetic => {
                (matches!(user.op, Op::FMin | Op::FMax) && !user.flags.has(Flags::NO_NAN)).then_some(Need::Float)
            }
            Ty::F16 => {
                let computes = user.op.class() == Class::Pure && user.op != Op::Bitcast && !passes_forms(user.op);
                computes.then_some(Need::Float)
            }
            _ => None,
        }
    }

    fn spread_wants(&mut self) {
        let (body, mut loop_depth, mut uses) = (self.body, 0, Vec::new());
        for inst in &body.insts {
            loop_depth = loop_depth + u32::from(inst.op == Op::Loop) - u32::from(inst.op == Op::Continue);
            for &operand in inst.operands() {
                uses.extend(self.need(inst, operand).map(|need| (operand, Want { need, loop_depth })));
            }
        }
        uses.sort_by_key(|(_, want)| (Reverse(want.loop_depth), want.need));
        uses.into_iter().for_each(|(operand, want)| self.spread(operand, want));
        // An f32 that leaves a loop is better rounded once afterwards, even if only its bits are read.
        for (at, _) in body.iter().filter(|(_, inst)| inst.op == Op::Param && inst.ty == Ty::F16) {
            if body.incoming(at).any(|input| self.wants[input].is_some() && body.constant(input).is_none()) {
                self.spread(at, Want { need: Need::Float, loop_depth: 0 });
            }
        }
    }

    /// Gives `want` to a value and to all that it takes its forms from, unless they have one.
    fn spread(&mut self, value: Value, want: Want) {
        let (body, mut pending) = (self.body, Values::from_slice(&[value]));
        while let Some(at) = pending.pop() {
            if !is_narrow(body.ty(at)) || self.wants[at].is_some() {
                continue;
            }
            self.wants[at] = Some(want);
            match body[at].op {
                Op::Param => pending.extend(body.incoming(at)),
                op if passes_forms(op) => pending.extend(body[at].operands().iter().copied()),
                _ => {}
            }
        }
    }

    /// For each wanted value, the wanted values that take their forms from it.
    fn edges(&self) -> ValueMap<SmallVec<[Edge; 1]>> {
        let body = self.body;
        let mut edges = ValueMap::new(body, SmallVec::new());
        // For each value and need, the end of the construct in which a user has already made that form.
        let mut made_until = ValueMap::new(body, [Value(0); 3]);
        let (mut ends, mut loop_depth) = (Vec::new(), 0);
        for (at, inst) in body.iter() {
            match inst.op {
                Op::Block | Op::If | Op::Loop => ends.push(inst.partner()),
                Op::End | Op::Continue => drop(ends.pop()),
                _ => {}
            }
            loop_depth = loop_depth + u32::from(inst.op == Op::Loop) - u32::from(inst.op == Op::Continue);
            for &operand in inst.operands() {
                if let Some(need) = self.need(inst, operand) {
                    let until = &mut made_until[operand][need as usize];
                    *until = ends.last().copied().unwrap_or(Value::NONE).max(*until);
                } else if passes_forms(inst.op) && self.wants[at].is_some() {
                    edges[operand].push(Edge { user: at, converts_freely: false });
                }
            }
            let Some(owner) = receiver(body, at) else { continue };
            for (user, &argument) in body.params(owner).zip(body.uses(inst)) {
                let Some(want) = self.wants[user] else { continue };
                let enters_its_loop = inst.op == Op::Loop && want.loop_depth >= loop_depth;
                let is_made = made_until[argument][want.need as usize] >= at;
                let converts_freely = enters_its_loop || is_made || body.constant(argument).is_some();
                edges[argument].push(Edge { user, converts_freely });
            }
        }
        edges
    }

    fn settle_promises(&mut self) {
        let (body, edges) = (self.body, self.edges());
        let mut pending = Vec::from_iter(body.values().filter(|&at| self.wants[at].is_some()));
        for &at in &pending {
            self.promises[at] = self.expected(at);
        }
        while let Some(source) = pending.pop() {
            for &edge in &edges[source] {
                let is_param = body[edge.user].op == Op::Param;
                let offered = if is_param { self.passed(source, edge) } else { self.expected(edge.user) };
                let kept = self.promises[edge.user].shared_with(offered);
                if std::mem::replace(&mut self.promises[edge.user], kept) != kept {
                    pending.push(edge.user);
                }
            }
        }
    }

    /// What a branch can give a parameter.
    fn passed(&self, argument: Value, edge: Edge) -> Promise {
        let at_hand = self.promises[argument];
        let converted = self.wants[edge.user].filter(|_| edge.converts_freely).map(|want| Promise::meeting(want.need));
        converted.filter(|&needed| needed.shared_with(at_hand) != needed).unwrap_or(at_hand)
    }

    /// The forms that an instruction leaves, given its operands' promises. For a parameter, the best that could be.
    fn expected(&self, at: Value) -> Promise {
        let inst = &self.body[at];
        let of = |operand: Value| match self.body.constant(operand) {
            Some(bits) => constant(self.body.ty(operand), bits, self.prefers_signed(at)),
            None => self.promises[operand],
        };
        let form = |form| Promise { form, ..Promise::NOTHING };
        let float = |float| Promise { float, ..Promise::NOTHING };
        match inst.op {
            Op::Const => constant(inst.ty, inst.bits(), false),
            Op::Copy => of(inst.input()),
            Op::Select => of(inst.arms()[0]).shared_with(of(inst.arms()[1])),
            Op::Param if inst.ty == Ty::F16 => float(Float::Alone),
            Op::FNeg | Op::FAbs => float(of(inst.input()).float.min(Float::BesideBits)),
            Op::SToF | Op::UToF if self.body.ty(inst.input()) == Ty::I8 => float(Float::Alone),
            op if half::is_exact(op) => float(Float::Alone),
            _ if inst.ty == Ty::F16 => Promise::NOTHING,
            Op::Param => form(Form::NON_NEGATIVE),
            Op::Load => form(Form::extended(self.prefers_signed(at))),
            Op::And | Op::Or | Op::Xor => form(Form::after(inst.op, inst.sides().map(|side| of(side).form))),
            op => form(Form::after(op, [Form::RAW; 2])),
        }
    }
}

fn constant(ty: Ty, bits: u64, signed: bool) -> Promise {
    if ty != Ty::F16 {
        return Promise { form: Form::of_constant(ty, bits, signed), ..Promise::NOTHING };
    }
    Promise { float: if float_value(ty, bits).is_nan() { Float::BesideBits } else { Float::Alone }, ..Promise::NOTHING }
}

/// For a branch, the marker whose parameters take its arguments.
pub(super) fn receiver(body: &Body, branch: Value) -> Option<Value> {
    let inst = &body[branch];
    match inst.op {
        Op::Loop => Some(branch),
        Op::Continue => Some(inst.partner()),
        Op::Break => Some(body[inst.partner()].partner()),
        _ => None,
    }
}

//! Follows the kinds of float round loops, and through the i32 that carries an f16 after legalisation.

use wavesmith_ir::{Class, Inst, Op, Ty, Value};

use super::Float;
use super::walk::Walk;

/// How many instructions inside a loop are evaluated ahead of the walk, for a guess.
const LOOK_AHEAD: u32 = 16;

impl Walk<'_> {
    /// Whether `value` is an i32 whose low bits may be read as an f16.
    pub fn may_carry(&self, value: Value) -> bool {
        self.carried.is_some() && self.body.ty(value) == Ty::I32
    }

    /// What a float may be, or the f16 that an i32 carries.
    pub fn kinds(&self, value: Value) -> Float {
        if self.body.ty(value).is_float() {
            return self.facts.float(value);
        }
        self.carried.as_ref().map_or(Float::ANY, |carried| carried[value])
    }

    pub fn set_kinds(&mut self, value: Value, kinds: Float) {
        match &mut self.carried {
            Some(carried) if !self.body.ty(value).is_float() => carried[value] = kinds,
            _ => self.define(value, kinds.0),
        }
    }

    /// The kinds of a float or an i32, as far as they follow from those of its operands.
    pub fn kinds_from_operands(&self, inst: &Inst, mut kinds: impl FnMut(Value) -> Float) -> Float {
        let body = self.body;
        match inst.op {
            Op::Const if inst.ty.is_float() => Float::exactly(inst.ty, inst.bits()),
            Op::Const => Float::exactly(Ty::F16, inst.bits() & Ty::F16.mask()),
            Op::Copy | Op::ReadFirst => kinds(inst.input()),
            Op::Select => kinds(inst.arms()[0]).join(kinds(inst.arms()[1])),
            Op::And | Op::Xor => {
                body.constant(inst.right()).map_or(Float::ANY, |mask| kinds(inst.left()).masked(inst.op, mask))
            }
            Op::HalfToFloat | Op::FloatToHalf => Float::transfer(inst, body.ty(inst.input()), [kinds(inst.input()); 3]),
            op if op.class() == Class::Pure && inst.ty.is_float() && body.ty(inst.operands()[0]).is_float() => {
                let operands = [0, 1, 2].map(|n| inst.operands().get(n).map_or(Float::ANY, |&operand| kinds(operand)));
                Float::transfer(inst, body.ty(inst.operands()[0]), operands)
            }
            _ => Float::ANY,
        }
    }

    /// What a loop's parameter that starts as `first` and goes on as `next` probably holds. Too little is mended by
    /// another walk of the loop, which looking ahead usually saves.
    pub fn guess_kinds(&self, param: Value, first: Value, next: Value) -> Float {
        let mut guess = self.kinds(first).join(self.widened_floats.get(&param).copied().unwrap_or(Float::POSITIVE));
        loop {
            let wider = guess.join(self.kinds_ahead(next, (param, guess), &mut { LOOK_AHEAD }));
            if wider == guess {
                return guess;
            }
            guess = wider;
        }
    }

    /// Some of the kinds of a value that the walk has yet to reach, given a guess for one parameter of its loop.
    fn kinds_ahead(&self, value: Value, guess @ (param, guessed): (Value, Float), fuel: &mut u32) -> Float {
        if value == param {
            return guessed;
        }
        if value < param {
            return self.kinds(value);
        }
        let Some(rest) = fuel.checked_sub(1) else { return Float::POSITIVE };
        *fuel = rest;
        match self.body[value].op {
            Op::Param => {
                let incoming = self.body.incoming(value).take(rest as usize);
                incoming.fold(Float::POSITIVE, |all, passed| all.join(self.kinds_ahead(passed, guess, fuel)))
            }
            // These depend on ranges, which are not known yet.
            Op::SToF | Op::UToF => Float::POSITIVE,
            _ => self.kinds_from_operands(&self.body[value], |operand| self.kinds_ahead(operand, guess, fuel)),
        }
    }

    /// Whether the guesses for a loop's floats hold at its back edge. Those that don't are widened for the next walk.
    pub fn check_kinds(&mut self, back_edge: &Inst) -> bool {
        let body = self.body;
        let mut holds = true;
        for (param, &next) in body.params(back_edge.partner()).zip(body.uses(back_edge)) {
            let guess = self.kinds(param);
            let wider = guess.join(self.kinds(next));
            if wider != guess {
                self.widened_floats.insert(param, wider);
                holds = false;
            }
        }
        holds
    }
}

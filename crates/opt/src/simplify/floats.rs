//! Rules for floats and conversions.

use wavesmith_ir::{Flags, Inst, Op, Ty, Value};

use super::Simplifier;
use crate::Int;

/// The widest integers that a float type holds exactly.
fn exact_bits(ty: Ty) -> u32 {
    match ty {
        Ty::F16 => 11,
        Ty::F32 => 24,
        _ => 53,
    }
}

impl Simplifier<'_> {
    pub(super) fn float_rules(&mut self, inst: &Inst, a: &Int) -> Option<Value> {
        let Inst { op, ty, flags, args: [x, y, ..], .. } = *inst;
        Some(match op {
            Op::UToF | Op::SToF if a.width == 64 && a.fits_signed(32) && (op == Op::SToF || a.is_non_negative()) => {
                let low = self.low(x);
                self.op(Op::SToF, ty, &[low])
            }
            Op::UToF | Op::SToF if a.width == 64 && a.fits_unsigned(32) => {
                let low = self.low(x);
                self.op(Op::UToF, ty, &[low])
            }
            Op::UToF if a.width >= 32 && a.is_non_negative() => self.op(Op::SToF, ty, &[x]),
            Op::FToS | Op::FToU => return self.truncated(inst),
            Op::HalfToFloat => return self.ignored_bits(inst),
            Op::FMin | Op::FMax => {
                let proven = self.liberties(x, y);
                if flags.has(proven) {
                    return None;
                }
                self.flagged(op, ty, &[x, y], flags | proven)
            }
            Op::FAbs if self.float(x).never_negative() && self.float(x).never_nan() => x,
            Op::FEq | Op::FNe if x == y && self.float(x).never_nan() => self.constant(ty, (op == Op::FEq).into()),
            // x / sqrt(y) = x * rsqrt(y)
            Op::FDiv if ty == Ty::F32 && self.head(y).op == Op::Sqrt => {
                let root = self.inst(y);
                if !(flags & root.flags).has(Flags::APPROXIMATE) {
                    return None;
                }
                let inverse = self.flagged(Op::Rsqrt, ty, &[root.args[0]], flags & root.flags);
                self.flagged(Op::FMul, ty, &[x, inverse], flags)
            }
            _ => return None,
        })
    }

    /// The flags that are proven for a minimum or a maximum of two floats.
    fn liberties(&self, x: Value, y: Value) -> Flags {
        let (a, b) = (self.float(x), self.float(y));
        let zeros_never_tie = a.never_zero() || b.never_zero() || a.never_negative() && b.never_negative();
        let when = |holds: bool, flag: Flags| if holds { flag } else { Flags::NONE };
        when(a.never_nan() && b.never_nan(), Flags::NO_NAN) | when(zeros_never_tie, Flags::NO_SIGNED_ZERO)
    }

    fn truncated(&mut self, inst: &Inst) -> Option<Value> {
        let Inst { op: before, ty: float, args: [x, ..], .. } = self.inst(inst.args[0]);
        match before {
            Op::RoundZero => Some(self.flagged(inst.op, inst.ty, &[x], inst.flags)),
            // Below zero both give zero.
            Op::Floor if inst.op == Op::FToU || self.float(x).never_negative() => {
                Some(self.flagged(inst.op, inst.ty, &[x], inst.flags))
            }
            Op::SToF | Op::UToF if self.ty(x) == inst.ty => {
                let known = self.int(x);
                let keeps_sign = known.is_non_negative() || (before, inst.op) == (Op::SToF, Op::FToS);
                (keeps_sign && known.fits_signed(exact_bits(float) + 1)).then_some(x)
            }
            _ => None,
        }
    }

    /// A select of the lesser or the greater of two floats, where neither NaN nor the zeros tell it from a minimum or a
    /// maximum.
    pub(super) fn float_choice(&mut self, inst: &Inst, test: &Inst) -> Option<Value> {
        let ([_, yes, no, _], [left, right, ..]) = (inst.args, test.args);
        let op = match (test.op, (left, right)) {
            (Op::FLt | Op::FLe, arms) if arms == (yes, no) => Op::FMin,
            (Op::FLt | Op::FLe, arms) if arms == (no, yes) => Op::FMax,
            _ => return None,
        };
        let needed = Flags::NO_NAN | Flags::NO_SIGNED_ZERO;
        (test.flags | self.liberties(yes, no)).has(needed).then(|| self.flagged(op, inst.ty, &[yes, no], needed))
    }

    /// Without NaN, `!(x < y)` is `y <= x`.
    pub(super) fn negated_float_order(&mut self, test: Value) -> Option<Value> {
        let Inst { op: op @ (Op::FLt | Op::FLe), flags, args: [x, y, ..], .. } = self.inst(test) else { return None };
        let opposite = if op == Op::FLt { Op::FLe } else { Op::FLt };
        (flags | self.liberties(x, y)).has(Flags::NO_NAN).then(|| self.flagged(opposite, Ty::Bool, &[y, x], flags))
    }
}

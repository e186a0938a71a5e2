//! Rules for floats and conversions.

use wavesmith_ir::{Flags, Inst, Op, Ty, Value, float_bits, float_value};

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
    pub(super) fn float_rules(&mut self, inst: &Inst, a: &Int, result: &Int) -> Option<Value> {
        let Inst { op, ty, flags, .. } = *inst;
        let x = inst.operands()[0];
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
            Op::FToU if result.is_non_negative() && self.float(x).never_negative() => self.op(Op::FToS, ty, &[x]),
            Op::FNeg | Op::FMul | Op::FAdd | Op::FSub => return self.joined_constants(inst),
            Op::FToS | Op::FToU => return self.truncated(inst),
            Op::HalfToFloat => return self.ignored_bits(inst),
            Op::FMin | Op::FMax => {
                let proven = self.liberties(x, inst.right());
                if flags.has(proven) {
                    return None;
                }
                self.flagged(op, ty, &inst.sides(), flags | proven)
            }
            Op::FAbs if self.float(x).never_negative() && self.float(x).never_nan() => x,
            Op::FEq | Op::FNe if x == inst.right() && self.float(x).never_nan() => {
                self.constant(ty, (op == Op::FEq).into())
            }
            // x / sqrt(y) = x * rsqrt(y)
            Op::FDiv if ty == Ty::F32 && self.head(inst.right()).op == Op::Sqrt => {
                let root = self.inst(inst.right());
                if !(flags & root.flags).has(Flags::APPROXIMATE) {
                    return None;
                }
                let inverse = self.flagged(Op::Rsqrt, ty, &[root.input()], flags & root.flags);
                self.flagged(Op::FMul, ty, &[x, inverse], flags)
            }
            _ => return None,
        })
    }

    /// `x` and `c` if `inst` is `op(x, c)` for a constant `c`, counting a negation as a product.
    fn with_float_constant(&self, op: Op, inst: &Inst) -> Option<(Value, f64)> {
        let constant = || Some(self.head(inst.right())).filter(|second| second.op == Op::Const);
        let value = match (op, inst.op) {
            (Op::FMul, Op::FNeg) => -1.0,
            (Op::FAdd, Op::FSub) => -float_value(inst.ty, constant()?.bits()),
            _ if inst.op == op => float_value(inst.ty, constant()?.bits()),
            _ => return None,
        };
        Some((inst.operands()[0], value))
    }

    /// `(x op c) op d = x op (c op d)`, which is exact if one of the two is a negation.
    fn joined_constants(&mut self, outer: &Inst) -> Option<Value> {
        let (op, ty) = (if matches!(outer.op, Op::FAdd | Op::FSub) { Op::FAdd } else { Op::FMul }, outer.ty);
        let (first, d) = self.with_float_constant(op, outer)?;
        let inner = self.inst(first);
        let (x, c) = self.with_float_constant(op, &inner)?;
        let flags = match (outer.op, inner.op) {
            (_, Op::FNeg) => outer.flags,
            (Op::FNeg, _) => inner.flags,
            _ => Some(outer.flags & inner.flags).filter(|flags| flags.has(Flags::REASSOCIATE))?,
        };
        let bits = float_bits(ty, if op == Op::FAdd { c + d } else { c * d });
        // Constants that overflow or vanish together may not have done so one at a time.
        let is_normal = (bits & !ty.sign_bit()) >> (exact_bits(ty) - 1) != 0 && float_value(ty, bits).is_finite();
        (is_normal && self.is_single_use(first)).then(|| {
            let joined = self.constant(ty, bits);
            self.flagged(op, ty, &[x, joined], flags)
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
        let source = self.inst(inst.input());
        let (before, float, &[x]) = (source.op, source.ty, source.operands()) else { return None };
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
        let [yes, no] = inst.arms();
        let op = match test.op {
            Op::FLt | Op::FLe if test.sides() == [yes, no] => Op::FMin,
            Op::FLt | Op::FLe if test.sides() == [no, yes] => Op::FMax,
            _ => return None,
        };
        let needed = Flags::NO_NAN | Flags::NO_SIGNED_ZERO;
        (test.flags | self.liberties(yes, no)).has(needed).then(|| self.flagged(op, inst.ty, &[yes, no], needed))
    }

    /// Without NaN, `!(x < y)` is `y <= x`.
    pub(super) fn negated_float_order(&mut self, test: Value) -> Option<Value> {
        let test @ Inst { op: op @ (Op::FLt | Op::FLe), flags, .. } = self.inst(test) else { return None };
        let [x, y] = test.sides();
        let opposite = if op == Op::FLt { Op::FLe } else { Op::FLt };
        (flags | self.liberties(x, y)).has(Flags::NO_NAN).then(|| self.flagged(opposite, Ty::Bool, &[y, x], flags))
    }
}

//! Rules that follow from ranges.

use wavesmith_ir::{Builtin, Inst, Op, Ty, Value};

use super::Simplifier;
use crate::Int;

impl Simplifier<'_> {
    pub(super) fn integer_rules(&mut self, inst: &Inst, a: &Int, b: &Int) -> Option<Value> {
        if matches!(inst.op, Op::Zext | Op::Sext) {
            return self.extension(inst, a);
        }
        let (&[x, y], ty) = (inst.operands(), inst.ty) else { return None };
        let non_negative = a.is_non_negative() && b.is_non_negative();
        Some(match inst.op {
            Op::Add | Op::Sub if b.max == 0 => x,
            Op::Add if a.max == 0 => y,
            Op::UMin if a.max <= b.min => x,
            Op::UMin if b.max <= a.min => y,
            Op::UMax if a.min >= b.max => x,
            Op::UMax if b.min >= a.max => y,
            Op::SMin if a.signed_max <= b.signed_min => x,
            Op::SMin if b.signed_max <= a.signed_min => y,
            Op::SMax if a.signed_min >= b.signed_max => x,
            Op::SMax if b.signed_min >= a.signed_max => y,
            Op::URem if a.max < b.min => x,
            Op::SDiv if non_negative => self.op(Op::UDiv, ty, &[x, y]),
            Op::SRem if non_negative => self.op(Op::URem, ty, &[x, y]),
            Op::AShr if a.is_non_negative() => self.op(Op::LShr, ty, &[x, y]),
            Op::Mul | Op::UDiv | Op::URem if b.known().is_some_and(u64::is_power_of_two) => match inst.op {
                Op::Mul => self.op_imm(Op::Shl, x, b.min.ilog2().into()),
                Op::UDiv => self.op_imm(Op::LShr, x, b.min.ilog2().into()),
                _ => self.op_imm(Op::And, x, b.min - 1),
            },
            // A dividend below twice the divisor: x - y wraps to something large unless it is the remainder.
            Op::URem if a.max / 2 < b.min && ty != Ty::I64 => {
                let reduced = self.op(Op::Sub, ty, &[x, y]);
                self.op(Op::UMin, ty, &[x, reduced])
            }
            Op::UDiv | Op::URem => return self.exact_division(inst, b.known()?),
            Op::ULt | Op::SLt => {
                let start = self.start_of_step(x, b)?;
                self.op(inst.op, ty, &[start, y])
            }
            Op::ULe | Op::SLe => {
                let start = self.start_of_step(y, a)?;
                self.op(inst.op, ty, &[x, start])
            }
            _ => return None,
        })
    }

    /// `start`, if `sum` is `start + within`, and `within` is less than a power of two that divides both `start` and `bound`.
    /// The two are then on one side of the bound. Mostly `within` tells lanes apart, so the test becomes uniform.
    fn start_of_step(&self, sum: Value, bound: &Int) -> Option<Value> {
        let [a, b] = (self.head(sum).op == Op::Add).then(|| self.inst(sum))?.sides();
        let stays_in_step = |&[start, within]: &[Value; 2]| {
            let bits = self.int(start).trailing_zeros().min(bound.trailing_zeros()).min(bound.width - 1);
            // Waves may cross workgroups only while the global id is used whole.
            let may_be_global_id = self.head(within).op == Op::Builtin
                && self.head(within).builtin() == Builtin::LocalX
                && self.head(start).op != Op::Param;
            self.int(within).max >> bits == 0 && !may_be_global_id
        };
        [[a, b], [b, a]].into_iter().find(stays_in_step).map(|[start, _]| start)
    }

    /// `(x * cd) / d = x * c` and `(x * cd) % d = 0`, if the product doesn't wrap.
    fn exact_division(&mut self, inst: &Inst, divisor: u64) -> Option<Value> {
        let (x, factor) = self.with_constant(Op::Mul, inst.left())?;
        if factor.checked_rem(divisor)? != 0 || self.int(x).max.checked_mul(factor)? > inst.ty.mask() {
            return None;
        }
        Some(if inst.op == Op::UDiv { self.op_imm(Op::Mul, x, factor / divisor) } else { self.constant(inst.ty, 0) })
    }

    /// An extension of a value with no sign, or back to the type that a value was truncated from.
    fn extension(&mut self, inst: &Inst, input: &Int) -> Option<Value> {
        if inst.op == Op::Sext && input.is_non_negative() {
            return Some(self.op(Op::Zext, inst.ty, &[inst.input()]));
        }
        let truncation = self.inst(inst.input());
        if !matches!(truncation.op, Op::Trunc | Op::Low) {
            return None;
        }
        let (narrow, wide) = (truncation.ty, truncation.input());
        match inst.op {
            _ if self.ty(wide) != inst.ty => None,
            Op::Zext if self.int(wide).fits_unsigned(narrow.bits()) => Some(wide),
            Op::Zext if inst.ty != Ty::I64 => Some(self.op_imm(Op::And, wide, narrow.mask())),
            Op::Sext if self.int(wide).fits_signed(narrow.bits()) => Some(wide),
            _ => None,
        }
    }

    /// The low half of an i64.
    pub(super) fn low(&mut self, value: Value) -> Value {
        let inst = self.inst(value);
        match (inst.op, inst.operands()) {
            (Op::Zext | Op::Sext | Op::Pair, &[x, ..]) if self.ty(x) == Ty::I32 => x,
            _ => self.op(Op::Low, Ty::I32, &[value]),
        }
    }

    /// A 64-bit operation done in 32 bits.
    pub(super) fn narrowed(&mut self, inst: &Inst, a: &Int, b: &Int, result: &Int) -> Option<Value> {
        let (op, &[x, y]) = (inst.op, inst.operands()) else { return None };
        if self.ty(x) != Ty::I64 {
            return None;
        }
        let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr);
        let unsigned = a.fits_unsigned(32) && b.fits_unsigned(32);
        let signed = a.fits_signed(32) && (is_shift || b.fits_signed(32));
        let narrow_op = match op {
            _ if is_shift && b.max >= 32 => return None,
            // The low half of these depends on the operands' low halves alone.
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl => op,
            Op::UDiv if unsigned && b.min > 0 => op,
            Op::URem | Op::LShr | Op::UMin | Op::UMax | Op::ULt | Op::ULe | Op::Eq | Op::Ne if unsigned => op,
            Op::SDiv | Op::SRem | Op::AShr | Op::SMin | Op::SMax | Op::SLt | Op::SLe | Op::Eq | Op::Ne if signed => op,
            Op::SLt if unsigned => Op::ULt,
            Op::SLe if unsigned => Op::ULe,
            _ => return None,
        };
        let widen = match inst.ty {
            Ty::Bool => None,
            _ if result.fits_unsigned(32) => Some(Op::Zext),
            _ if result.fits_signed(32) => Some(Op::Sext),
            _ => return None,
        };
        let operands = [self.low(x), if is_shift { y } else { self.low(y) }];
        let narrow = self.op(narrow_op, if widen.is_some() { Ty::I32 } else { Ty::Bool }, &operands);
        Some(widen.map_or(narrow, |widen| self.op(widen, Ty::I64, &[narrow])))
    }

    /// A select whose condition is known, or compares its arms.
    pub(super) fn choice(&mut self, inst: &Inst, condition: &Int) -> Option<Value> {
        let ([yes, no], ty) = (inst.arms(), inst.ty);
        if let Some(holds) = condition.known() {
            return Some(if holds == 1 { yes } else { no });
        }
        let test = self.inst(inst.condition());
        if ty.is_float() {
            return self.float_choice(inst, &test);
        }
        let (least, greatest) = match test.op {
            Op::ULt | Op::ULe => (Op::UMin, Op::UMax),
            Op::SLt | Op::SLe => (Op::SMin, Op::SMax),
            _ => return None,
        };
        let [left, right] = test.sides();
        if ty == Ty::I64 || self.ty(left) != ty {
            return None;
        }
        let is_zero = |value| self.int(value).max == 0;
        let negates = |negative, value| {
            let negative = self.inst(negative);
            negative.op == Op::Sub && negative.right() == value && is_zero(negative.left())
        };
        let is_absolute = least == Op::SMin
            && (is_zero(right) && left == no && negates(yes, no) || is_zero(left) && right == yes && negates(no, yes));
        match (left, right) {
            arms if arms == (yes, no) => Some(self.op(least, ty, &[yes, no])),
            arms if arms == (no, yes) || is_absolute => Some(self.op(greatest, ty, &[yes, no])),
            _ => None,
        }
    }
}

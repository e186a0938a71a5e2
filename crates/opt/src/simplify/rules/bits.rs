//! Rules that follow from known bits, and from which bits an operation reads.

use wavesmith_ir::{Inst, Op, Ty, Value, Width};

use super::Simplifier;
use crate::Int;
use crate::analysis::facts::low_bits;

/// How many operations are stripped from one operand.
const STRIPPED: usize = 4;

/// `bits` and all below them.
fn and_below(bits: u64) -> u64 {
    low_bits(64 - bits.leading_zeros())
}

impl Simplifier<'_> {
    pub(super) fn bit_rules(&mut self, inst: &Inst, a: &Int, b: &Int) -> Option<Value> {
        let (&[x, y], ty) = (inst.operands(), inst.ty) else { return None };
        Some(match inst.op {
            Op::And if a.possible_ones() & !b.ones == 0 => x,
            Op::And if b.possible_ones() & !a.ones == 0 => y,
            Op::Or if b.possible_ones() & !a.ones == 0 => x,
            Op::Or if a.possible_ones() & !b.ones == 0 => y,
            Op::Xor if b.max == 0 => x,
            Op::Xor if a.max == 0 => y,
            Op::Xor if ty == Ty::Bool && b.min == 1 => return self.negated_float_order(x),
            Op::Sub => return self.cleared_bits(x, y),
            Op::Eq | Op::Ne if b.max == 0 => return self.tested_bits(inst),
            Op::And => return self.masked_shift(x, b.known()?),
            Op::Shl | Op::LShr | Op::AShr => return self.shift_of_shift(inst, b.known()? as u32 % ty.bits()),
            _ => return None,
        })
    }

    /// `x - (x & m) = x & !m`
    fn cleared_bits(&mut self, x: Value, part: Value) -> Option<Value> {
        let (source, mask) = self.with_constant(Op::And, part)?;
        (self.bare(x, mask) == source).then(|| self.op_imm(Op::And, x, !mask))
    }

    /// Bits are tested where they are, without a shift.
    fn tested_bits(&mut self, test: &Inst) -> Option<Value> {
        let (shifted, mask) = self.with_constant(Op::And, test.left())?;
        let (x, by) = self.with_constant(Op::LShr, shifted)?;
        if by >= self.ty(x).bits().into() || !self.is_single_use(test.left()) {
            return None;
        }
        let bits = self.op_imm(Op::And, x, mask << by);
        Some(self.op(test.op, Ty::Bool, &[bits, test.right()]))
    }

    /// A shift under a mask that clears the bits which it brings in.
    fn masked_shift(&mut self, shifted: Value, mask: u64) -> Option<Value> {
        let (op, ty) = (self.head(shifted).op, self.ty(shifted));
        if !matches!(op, Op::Shl | Op::LShr | Op::AShr) {
            return None;
        }
        let amount = |(x, by): (Value, u64)| (x, by % u64::from(ty.bits()));
        let (x, by) = self.with_constant(op, shifted).map(amount)?;
        if op == Op::AShr {
            return (mask == ty.mask() >> by).then(|| self.op_imm(Op::LShr, x, by));
        }
        // A shift back and forth is one shift, and a mask that joins this one.
        let back = if op == Op::Shl { Op::LShr } else { Op::Shl };
        let (source, back_by) = self.with_constant(back, x).map(amount).filter(|_| self.is_single_use(shifted))?;
        let kept = if op == Op::Shl { ty.mask() >> back_by << by } else { (ty.mask() << back_by & ty.mask()) >> by };
        let once = self.op_imm(if back_by > by { back } else { op }, source, back_by.abs_diff(by));
        Some(self.op_imm(Op::And, once, mask & kept))
    }

    /// Two shifts in opposite directions are one if the first loses no bits.
    fn shift_of_shift(&mut self, inst: &Inst, by: u32) -> Option<Value> {
        if by == 0 {
            return Some(inst.left());
        }
        let first = self.head(inst.left()).op;
        if !matches!((first, inst.op), (Op::Shl, Op::LShr | Op::AShr) | (Op::LShr | Op::AShr, Op::Shl)) {
            return None;
        }
        let (x, first_by) = self.with_constant(first, inst.left())?;
        let (known, first_by) = (self.int(x), first_by as u32 % inst.ty.bits());
        let is_lossless = match inst.op {
            Op::Shl => known.trailing_zeros() >= first_by,
            Op::LShr => known.fits_unsigned(known.width - first_by),
            _ => known.fits_signed(known.width - first_by),
        };
        is_lossless.then(|| self.op_imm(if first_by > by { first } else { inst.op }, x, first_by.abs_diff(by).into()))
    }

    /// Bypasses work on an operand that changes only bits which `inst` never reads, such as a mask before a truncation.
    pub(super) fn ignored_bits(&mut self, inst: &Inst) -> Option<Value> {
        let ty = inst.ty;
        let (position, read) = match inst.op {
            Op::And if ty != Ty::Bool => (0, self.int(inst.right()).possible_ones()),
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => match self.int(inst.right()).known() {
                None => (1, u64::from(ty.bits() - 1)),
                Some(by) if inst.op == Op::Shl => (0, ty.mask() >> (by as u32 % ty.bits())),
                Some(by) if inst.op != Op::Rotl => (0, ty.mask() << (by as u32 % ty.bits()) & ty.mask()),
                Some(_) => return None,
            },
            Op::Trunc | Op::Low => (0, ty.mask()),
            Op::HalfToFloat => (0, Ty::I16.mask()),
            Op::Store if inst.width() != Width::Full => (2, inst.width().stored_ty(Ty::I32).mask()),
            Op::Shuffle => (1, u64::from(self.function.subgroup_size - 1)),
            _ => return None,
        };
        let operand = inst.operands()[position];
        let (mut simpler, bare) = (*inst, self.bare(operand, read));
        simpler.operands_mut()[position] = bare;
        (bare != operand).then(|| self.push(simpler))
    }

    /// The simplest value at hand that agrees with `value` in the bits `read`.
    fn bare(&self, value: Value, read: u64) -> Value {
        let steps = std::iter::successors(Some(value), |&value| self.stripped(value, read));
        steps.take(STRIPPED + 1).last().unwrap_or(value)
    }

    /// An operand of `value` that agrees with it in the bits `read`.
    fn stripped(&self, value: Value, read: u64) -> Option<Value> {
        let op = self.head(value).op;
        if op == Op::AShr {
            let (raised, by) = self.with_constant(Op::AShr, value)?;
            let (x, raised_by) = self.with_constant(Op::Shl, raised)?;
            let ty = self.ty(x);
            return (by == raised_by && read & !(ty.mask() >> (by as u32 % ty.bits())) == 0).then_some(x);
        }
        if !matches!(op, Op::And | Op::Or | Op::Xor | Op::Add | Op::Sub) {
            return None;
        }
        let [x, y] = self.inst(value).sides();
        let is_neutral = |other: &Int, kept: &Int| match op {
            Op::And => read & kept.possible_ones() & !other.ones == 0,
            Op::Or | Op::Xor => read & other.possible_ones() == 0,
            // With no bit in common nothing carries.
            Op::Add if other.possible_ones() & kept.possible_ones() == 0 => read & other.possible_ones() == 0,
            _ => and_below(read) & other.possible_ones() == 0,
        };
        let (a, b) = (self.int(x), self.int(y));
        if is_neutral(b, a) { Some(x) } else { (op != Op::Sub && is_neutral(a, b)).then_some(y) }
    }
}

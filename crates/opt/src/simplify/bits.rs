//! Rules that follow from known bits, and from which bits an operation reads.

use wavesmith_ir::{Body, Inst, Op, Ty, Value, ValueMap, Width};

use super::Simplifier;
use crate::Int;
use crate::facts::low_bits;

/// How many operations are stripped from one operand.
const STRIPPED: usize = 4;

/// The values that are summed and scaled into an access's offset.
fn offsets(body: &Body) -> ValueMap<bool> {
    let mut is_offset = ValueMap::new(body, false);
    for (at, inst) in body.iter().rev() {
        let [a, b, ..] = inst.args;
        match inst.op {
            op if op.is_access() => is_offset[b] = true,
            Op::Add | Op::Sub | Op::Mul | Op::Or if is_offset[at] => (is_offset[a], is_offset[b]) = (true, true),
            Op::Shl if is_offset[at] => is_offset[a] = true,
            _ => {}
        }
    }
    is_offset
}

/// `bits` and all below them.
fn and_below(bits: u64) -> u64 {
    low_bits(64 - bits.leading_zeros())
}

impl Simplifier<'_> {
    pub(super) fn bit_rules(&mut self, inst: &Inst, a: &Int, b: &Int) -> Option<Value> {
        let ([x, y, ..], ty) = (inst.args, inst.ty);
        Some(match inst.op {
            Op::And if a.possible_ones() & !b.ones == 0 => x,
            Op::And if b.possible_ones() & !a.ones == 0 => y,
            Op::Or if b.possible_ones() & !a.ones == 0 => x,
            Op::Or if a.possible_ones() & !b.ones == 0 => y,
            Op::Xor if b.max == 0 => x,
            Op::Xor if a.max == 0 => y,
            Op::Xor if ty == Ty::Bool && b.min == 1 => return self.negated_float_order(x),
            // Sums can be regrouped, and their constants go into displacements.
            Op::Or if a.possible_ones() & b.possible_ones() == 0 && ty == Ty::I32 && self.is_in_offset() => {
                self.op(Op::Add, ty, &[x, y])
            }
            Op::And => return self.masked_shift(x, b.known()?),
            Op::Shl | Op::LShr | Op::AShr => return self.shift_of_shift(inst, b.known()? as u32 % ty.bits()),
            _ => return None,
        })
    }

    fn is_in_offset(&self) -> bool {
        self.is_offset.get_or_init(|| offsets(self.body))[self.at]
    }

    /// An arithmetic shift under a mask that clears just the bits it brings in is a logical shift.
    fn masked_shift(&mut self, shifted: Value, mask: u64) -> Option<Value> {
        let ((x, by), ty) = (self.with_constant(Op::AShr, shifted)?, self.ty(shifted));
        (by < ty.bits().into() && mask == ty.mask() >> by).then(|| self.op_imm(Op::LShr, x, by))
    }

    /// Two shifts in opposite directions are one if the first loses no bits.
    fn shift_of_shift(&mut self, inst: &Inst, by: u32) -> Option<Value> {
        if by == 0 {
            return Some(inst.args[0]);
        }
        let first = self.head(inst.args[0]).op;
        if !matches!((first, inst.op), (Op::Shl, Op::LShr | Op::AShr) | (Op::LShr | Op::AShr, Op::Shl)) {
            return None;
        }
        let (x, first_by) = self.with_constant(first, inst.args[0])?;
        let (known, first_by) = (self.int(x), first_by as u32 % inst.ty.bits());
        let is_lossless = match inst.op {
            Op::Shl => known.trailing_zeros() >= first_by,
            Op::LShr => known.fits_unsigned(known.width - first_by),
            _ => known.fits_signed(known.width - first_by),
        };
        is_lossless.then(|| self.op_imm(if first_by > by { first } else { inst.op }, x, first_by.abs_diff(by).into()))
    }

    /// The instruction without what only changes bits of an operand that it ignores.
    pub(super) fn ignored_bits(&mut self, inst: &Inst) -> Option<Value> {
        let (ty, second) = (inst.ty, inst.args[1]);
        let (position, read) = match inst.op {
            Op::And if ty != Ty::Bool => (0, self.int(second).possible_ones()),
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => match self.int(second).known() {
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
        let operand = inst.args[position];
        let mut simpler = *inst;
        simpler.args[position] = (0..STRIPPED).fold(operand, |value, _| self.stripped(value, read).unwrap_or(value));
        (simpler.args[position] != operand).then(|| self.push(simpler))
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
        let [x, y, ..] = self.inst(value).args;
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

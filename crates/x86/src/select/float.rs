//! Float arithmetic.

use wavesmith_ir::{Flags, Inst, Op as Ir, Ty, Value, float_value};
use wavesmith_wave::{Constraint, Reg};

use super::Selector;
use super::build::Modifiers;
use super::mask::{EQUAL, UNORDERED};
use crate::encode::table::{self, Encoding};
use crate::op::{Kind, VECTOR};

/// Keeps a rounding from raising the inexact flag.
const QUIETLY: u8 = 8;

impl Selector<'_> {
    pub(super) fn float_constant(&mut self, ty: Ty, value: f64) -> Reg {
        if ty == Ty::F64 { self.splat64(value.to_bits()) } else { self.splat((value as f32).to_bits()) }
    }

    pub(super) fn float(&mut self, inst: &Inst, part: usize, half: usize) -> Reg {
        let double = inst.ty == Ty::F64;
        let pick = |single: &'static Encoding, wide| if double { wide } else { single };
        match inst.op {
            Ir::Fma => return self.fma(inst, part, half),
            Ir::FMin | Ir::FMax => return self.extreme(inst, part, half),
            _ => {}
        }
        let a = self.half(inst.args[0], part, half);
        let b = if inst.op.arity() > 1 { self.half(inst.args[1], part, half) } else { a };
        let round = |mode: u8| pick(table::ROUNDPS, table::ROUNDPD).with(mode | QUIETLY);
        match inst.op {
            Ir::FAdd => self.vector(pick(table::ADDPS, table::ADDPD), &[a, b]),
            Ir::FSub => self.vector(pick(table::SUBPS, table::SUBPD), &[a, b]),
            Ir::FMul => self.vector(pick(table::MULPS, table::MULPD), &[a, b]),
            Ir::Mad => {
                let product = self.vector(pick(table::MULPS, table::MULPD), &[a, b]);
                let addend = self.half(inst.args[2], part, half);
                self.vector(pick(table::ADDPS, table::ADDPD), &[product, addend])
            }
            Ir::FDiv => self.vector(pick(table::DIVPS, table::DIVPD), &[a, b]),
            Ir::Sqrt => self.vector(pick(table::SQRTPS, table::SQRTPD), &[a]),
            Ir::RoundEven => self.vector(round(0), &[a]),
            Ir::Floor => self.vector(round(1), &[a]),
            Ir::Ceil => self.vector(round(2), &[a]),
            Ir::RoundZero => self.vector(round(3), &[a]),
            Ir::FNeg => {
                let sign = self.float_constant(inst.ty, -0.0);
                self.vector(table::PXOR, &[a, sign])
            }
            Ir::FAbs => {
                let magnitude = if double { self.splat64(u64::MAX >> 1) } else { self.splat(u32::MAX >> 1) };
                self.vector(table::PAND, &[a, magnitude])
            }
            Ir::Rsqrt if !double && inst.flags.has(Flags::APPROXIMATE) => self.estimate_rsqrt(a),
            Ir::Rsqrt => {
                let (one, root) =
                    (self.float_constant(inst.ty, 1.0), self.vector(pick(table::SQRTPS, table::SQRTPD), &[a]));
                self.vector(pick(table::DIVPS, table::DIVPD), &[one, root])
            }
            _ => self.unsupported(),
        }
    }

    /// A value without the negation at its top, and whether there was one.
    fn unsigned_operand(&mut self, value: Value, part: usize, half: usize) -> (Reg, bool) {
        let inst = &self.body[value];
        let negated = inst.op == Ir::FNeg;
        (self.half(if negated { inst.args[0] } else { value }, part, half), negated)
    }

    fn fma(&mut self, inst: &Inst, part: usize, half: usize) -> Reg {
        let [(a, minus_a), (b, minus_b), (c, minus_c)] =
            [0, 1, 2].map(|index| self.unsigned_operand(inst.args[index], part, half));
        self.fused(inst.ty == Ty::F64, minus_a != minus_b, minus_c, [a, b, c])
    }

    /// The addend comes first, so that an accumulator stays in its register.
    fn fused(&mut self, double: bool, negate_product: bool, negate_addend: bool, [a, b, c]: [Reg; 3]) -> Reg {
        let kind = Kind::Fma { double, negate_product, negate_addend, masked: false };
        self.compute_as(kind, VECTOR, Constraint::Reuse, &[c, a, b].map(Reg::or_memory))
    }

    /// With `e = 1 - x r r`, the estimate `r` improves to `r + r e (1/2 + 3e/8)`; 14 bits need only the first term.
    fn estimate_rsqrt(&mut self, x: Reg) -> Reg {
        let estimate = self.vector(if self.has_avx512 { table::RSQRT14PS } else { table::RSQRTPS }, &[x]);
        let [one, half, three_eighths] = [1.0, 0.5, 0.375].map(|value| self.float_constant(Ty::F32, value));
        let root = self.vector(table::MULPS, &[x, estimate]);
        let error = self.fused(false, true, false, [root, estimate, one]);
        // At zero and infinity the estimate is right but the error is NaN, which this replaces.
        let error = self.vector(table::MINPS, &[error, one]);
        let step = if self.has_avx512 {
            self.vector(table::MULPS, &[estimate, half])
        } else {
            let factor = self.fused(false, false, false, [error, three_eighths, half]);
            self.vector(table::MULPS, &[estimate, factor])
        };
        self.fused(false, false, false, [error, step, estimate])
    }

    /// The instruction gives its second operand if either is NaN or if they are equal, as zeros of both signs are.
    fn extreme(&mut self, inst: &Inst, part: usize, half: usize) -> Reg {
        let (double, is_min) = (inst.ty == Ty::F64, inst.op == Ir::FMin);
        let [mut x, mut y, ..] = inst.args;
        let is_number = |value| match self.body.constant(value) {
            Some(bits) => !float_value(inst.ty, bits).is_nan(),
            None => inst.flags.has(Flags::NO_NAN) || self.facts().never_nan(value),
        };
        if !is_number(y) {
            (x, y) = (y, x);
        }
        let second_is_number = is_number(y);
        let losing_zero = if is_min { 0 } else { inst.ty.sign_bit() };
        let tie_is_right =
            inst.flags.has(Flags::NO_SIGNED_ZERO) || self.body.constant(y).is_some_and(|bits| bits != losing_zero);
        let [a, b] = [x, y].map(|value| self.half(value, part, half));
        let encoding =
            [[table::MAXPS, table::MAXPD], [table::MINPS, table::MINPD]][usize::from(is_min)][usize::from(double)];
        let mut result = self.vector(encoding, &[a, b]);
        if !tie_is_right {
            let (tie, signed) = (
                self.compare_floats(double, EQUAL, a, b, None),
                self.vector(if is_min { table::POR } else { table::PAND }, &[a, b]),
            );
            result = self.blend_lanes(double, tie, signed, result);
        }
        if !second_is_number {
            let is_nan = self.compare_floats(double, UNORDERED, b, b, None);
            result = self.blend_lanes(double, is_nan, a, result);
        }
        result
    }
}

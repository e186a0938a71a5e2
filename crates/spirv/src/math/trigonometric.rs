//! The circular functions and their inverses.

use std::f32::consts::{FRAC_1_PI, FRAC_PI_2, PI};

use wavesmith_ir::{Builder, Flags, Op, Value};

use super::{ROUNDER, Single, in_f32};

/// Terms that sum to pi. All are positive, so that reducing -0 keeps its sign.
const PI_TERMS: [f32; 3] = [3.1415925, 1.5099579e-7, 1.0780606e-14];
/// sin(r) / r and cos(r) in r^2, for |r| <= 1.62. The margin over pi/2 covers a quotient that was rounded wrongly.
const SIN: [f32; 5] = [1.0, -0.16666658, 0.008333025, -0.00019806194, 2.5976985e-6];
const COS: [f32; 6] = [1.0, -0.5, 0.041666653, -0.0013888509, 2.4765295e-5, -2.6111448e-7];
/// tan(r) / r in r^2, for |r| <= 0.8.
const TAN: [f32; 7] = [1.0, 0.33333105, 0.1334016, 0.05329796, 0.024835858, 0.0024681701, 0.009771242];
/// asin(x) / x in x^2, for |x| <= 1/2.
const ASIN: [f32; 6] = [1.0, 0.16666752, 0.0749531, 0.04546902, 0.024185503, 0.042157013];
/// acos(x) / sqrt(1 - x), for x from 0 to 1.
const ACOS: [f32; 8] =
    [FRAC_PI_2, -0.21460313, 0.089036494, -0.050480954, 0.031697735, -0.018197957, 0.007438423, -0.0014734616];
/// atan(x) / x in x^2, for |x| <= 1.
const ATAN: [f32; 8] = [1.0, -0.33332393, 0.19974229, -0.14041407, 0.09968682, -0.06020597, 0.024736002, -0.004823059];

impl Single<'_> {
    /// Splits x into `n * turn * pi + r`, using that many `terms` of pi. Gives bits that end in n, and r.
    fn reduce(&mut self, x: Value, turn: f32, terms: usize) -> (Value, Value) {
        let rounded = self.fma(x, FRAC_1_PI / turn, ROUNDER);
        let n = self.sub(rounded, ROUNDER);
        let r = PI_TERMS[..terms].iter().fold(x, |r, term| self.fma(n, -term * turn, r));
        (self.bits(rounded), r)
    }

    /// A sine or cosine of x, from that of what is left after `half_turns`.
    fn finish_wave(&mut self, x: Value, half_turns: Value, reduced: Value) -> Value {
        // Rounding may pass 1, and so may an argument too large to reduce.
        let bounded = self.min(reduced, 1.0);
        let bounded = self.max(bounded, -1.0);
        let sign = self.b.op_imm(Op::Shl, half_turns, 31);
        let result = self.flip(bounded, sign);
        // The bounds dropped the NaN that an argument gives unless it is finite.
        if self.is_finite_only() { result } else { self.fma(x, 0.0, result) }
    }

    /// The angle of the point (x, y), where neither is negative, given the smaller over the larger.
    fn first_quadrant(&mut self, is_steep: Value, ratio: Value) -> Value {
        let angle = self.odd_polynomial(ratio, &ATAN);
        let complement = self.sub(FRAC_PI_2, angle);
        self.select(is_steep, complement, angle)
    }
}

pub fn sin(b: &mut Builder, x: Value) -> Value {
    in_f32(b, [x], |s, [x]| {
        if let Some(estimate) = s.estimate(Op::SinTurns, x, FRAC_1_PI / 2.0) {
            return estimate;
        }
        let (half_turns, r) = s.reduce(x, 1.0, 2);
        let reduced = s.odd_polynomial(r, &SIN);
        s.finish_wave(x, half_turns, reduced)
    })
}

/// Shares its reduction with [`sin`] of the same value.
pub fn cos(b: &mut Builder, x: Value) -> Value {
    in_f32(b, [x], |s, [x]| {
        if let Some(estimate) = s.estimate(Op::CosTurns, x, FRAC_1_PI / 2.0) {
            return estimate;
        }
        let (half_turns, r) = s.reduce(x, 1.0, 2);
        let square = s.mul(r, r);
        let reduced = s.polynomial(square, &COS);
        s.finish_wave(x, half_turns, reduced)
    })
}

pub fn tan(b: &mut Builder, x: Value) -> Value {
    in_f32(b, [x], |s, [x]| {
        let (quarter_turns, r) = s.reduce(x, 0.5, 3);
        let tangent = s.odd_polynomial(r, &TAN);
        let turned = s.div(-1.0, tangent);
        let parity = s.b.op_imm(Op::And, quarter_turns, 1);
        let is_even = s.b.op_imm(Op::Eq, parity, 0);
        s.select(is_even, tangent, turned)
    })
}

/// Past 1/2, `asin(a) = pi/2 - 2 asin(sqrt((1 - a) / 2))`.
pub fn asin(b: &mut Builder, x: Value) -> Value {
    in_f32(b, [x], |s, [x]| {
        let a = s.abs(x);
        let is_near = s.less(a, 0.5);
        let half_gap = s.fma(a, -0.5, 0.5);
        let root = s.sqrt(half_gap);
        let reduced = s.select(is_near, a, root);
        let angle = s.odd_polynomial(reduced, &ASIN);
        let far = s.fma(angle, -2.0, FRAC_PI_2);
        let magnitude = s.select(is_near, angle, far);
        s.times_sign(magnitude, x)
    })
}

pub fn acos(b: &mut Builder, x: Value) -> Value {
    in_f32(b, [x], |s, [x]| {
        let a = s.abs(x);
        let gap = s.sub(1.0, a);
        let root = s.sqrt(gap);
        let factor = s.polynomial(a, &ACOS);
        let angle = s.mul(factor, root);
        let supplement = s.sub(PI, angle);
        s.if_less(x, 0.0, supplement, angle)
    })
}

pub fn atan(b: &mut Builder, x: Value) -> Value {
    in_f32(b, [x], |s, [x]| {
        let a = s.abs(x);
        let is_steep = s.less(1.0, a);
        let reciprocal = s.div(1.0, a);
        let ratio = s.select(is_steep, reciprocal, a);
        let magnitude = s.first_quadrant(is_steep, ratio);
        s.times_sign(magnitude, x)
    })
}

/// The angle of the point (x, y), with C's results for zeros and infinities.
pub fn atan2(b: &mut Builder, y: Value, x: Value) -> Value {
    in_f32(b, [y, x], |s, [y, x]| {
        let (rise, run) = (s.abs(y), s.abs(x));
        let is_steep = s.less(run, rise);
        let (smaller, larger) = (s.select(is_steep, run, rise), s.select(is_steep, rise, run));
        let is_origin = s.equal(larger, 0.0);
        let larger = s.select(is_origin, 1.0, larger);
        let mut ratio = s.div(smaller, larger);
        if !s.flags.has(Flags::NO_INFINITY) {
            let is_diagonal = s.equal(smaller, larger);
            ratio = s.select(is_diagonal, 1.0, ratio);
        }
        let angle = s.first_quadrant(is_steep, ratio);
        let supplement = s.sub(PI, angle);
        let x_bits = s.bits(x);
        let is_left = s.b.op_imm(Op::SLt, x_bits, 0);
        let magnitude = s.select(is_left, supplement, angle);
        s.times_sign(magnitude, y)
    })
}

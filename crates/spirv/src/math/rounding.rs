//! Directed rounding. Each function rounds to nearest, finds out which way that went, and steps back if need be.

use wavesmith_ir::{Builder, Op, Ty, Value};

use super::representation::top_word;
use super::{exactly, frexp, ldexp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    /// Toward positive infinity.
    Up,
    Down,
}

/// `FConvert`, `SToF`, `UToF`, `FToS` or `FToU` of `x` to `ty`.
pub fn convert_rounded(b: &mut Builder, op: Op, ty: Ty, x: Value, rounding: Rounding) -> Value {
    exactly(b, |b, _| {
        if matches!(op, Op::FToS | Op::FToU) {
            let whole = match rounding {
                Rounding::NearestEven => b.op(Op::RoundEven, &[x]),
                Rounding::TowardZero => x,
                Rounding::Up => b.op(Op::Ceil, &[x]),
                Rounding::Down => b.op(Op::Floor, &[x]),
            };
            return b.convert(op, ty, whole);
        }
        let nearest = b.convert(op, ty, x);
        let is_exact = if op == Op::FConvert { ty >= b.ty(x) } else { ty.bits() > b.ty(x).bits() };
        if is_exact || rounding == Rounding::NearestEven {
            return nearest;
        }
        let (grew, shrank) = compare_magnitudes(b, op, nearest, x);
        if rounding == Rounding::TowardZero {
            return step(b, nearest, grew, -1);
        }
        let bits = b.bitcast(ty.as_int(), nearest);
        let is_negative = b.op_imm(Op::SLt, bits, 0);
        let is_positive = b.not(is_negative);
        let (inward, outward) =
            if rounding == Rounding::Up { (is_negative, is_positive) } else { (is_positive, is_negative) };
        let (too_large, too_small) = (b.and(inward, grew), b.and(outward, shrank));
        let result = step(b, nearest, too_large, -1);
        step(b, result, too_small, 1)
    })
}

/// Whether the conversion `op` of `x` to `nearest` made the magnitude larger, and whether it made it smaller.
fn compare_magnitudes(b: &mut Builder, op: Op, nearest: Value, x: Value) -> (Value, Value) {
    let (from, rounded) = (b.ty(x), b.fabs(nearest));
    if op == Op::FConvert {
        let (rounded, exact) = (b.convert(Op::FConvert, from, rounded), b.fabs(x));
        return (b.op(Op::FLt, &[exact, rounded]), b.op(Op::FLt, &[rounded, exact]));
    }
    let exact = if op == Op::SToF {
        let negated = b.neg(x);
        b.op(Op::SMax, &[x, negated])
    } else {
        x
    };
    let back = b.convert(Op::FToU, from, rounded);
    let limit = b.float(b.ty(nearest), 2.0 * from.sign_bit() as f64);
    let (grew, saturated) = (b.op(Op::ULt, &[exact, back]), b.op(Op::FLe, &[limit, rounded]));
    (b.or(grew, saturated), b.op(Op::ULt, &[back, exact]))
}

/// Moves the magnitude of `x` by `ulps` where `condition` holds.
fn step(b: &mut Builder, x: Value, condition: Value, ulps: i64) -> Value {
    let ty = b.ty(x);
    let bits = b.bitcast(ty.as_int(), x);
    let moved = b.op_imm(Op::Add, bits, ulps as u64);
    let moved = b.bitcast(ty, moved);
    b.select(condition, moved, x)
}

/// `FAdd`, `FSub`, `FMul`, `FDiv`, `Fma` or `Sqrt`, rounded toward zero. Any other operation is built as it is.
pub fn toward_zero(b: &mut Builder, op: Op, operands: &[Value]) -> Value {
    if !matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::Sqrt) {
        return b.op(op, operands);
    }
    exactly(b, |b, _| {
        let ty = b.ty(operands[0]);
        let wide = if ty == Ty::F16 { Ty::F32 } else { Ty::F64 };
        let [x, y, z] = [0, 1, 2].map(|n| b.convert(Op::FConvert, wide, operands[n.min(operands.len() - 1)]));
        let result = match op {
            Op::FAdd => sum_toward_zero(b, x, y),
            Op::FSub => {
                let y = b.fneg(y);
                sum_toward_zero(b, x, y)
            }
            Op::Fma if ty == Ty::F64 => double_fma_toward_zero(b, x, y, z),
            Op::Fma => {
                let exact = b.fmul(x, y);
                sum_toward_zero(b, exact, z)
            }
            _ if ty == Ty::F64 => product_toward_zero(b, op, x, y),
            // With over twice the bits, these land on a narrow float only when they are exact.
            _ => b.op(op, &[x, y][..op.arity()]),
        };
        convert_rounded(b, Op::FConvert, ty, result, Rounding::TowardZero)
    })
}

/// [`ldexp`], rounded toward zero where it overflows or gives a denormal.
pub fn ldexp_toward_zero(b: &mut Builder, x: Value, exponent: Value) -> Value {
    exactly(b, |b, _| {
        let exponent = b.resize(b.ty(exponent).max(Ty::I32), exponent, true);
        let (nearest, inverse) = (ldexp(b, x, exponent), b.neg(exponent));
        let restored = ldexp(b, nearest, inverse);
        let magnitudes = [b.fabs(x), b.fabs(restored)];
        let grew = b.op(Op::FLt, &magnitudes);
        step(b, nearest, grew, -1)
    })
}

/// The rounded sum and what it lacks. After an overflow, that is the opposite infinity.
fn exact_sum(b: &mut Builder, x: Value, y: Value) -> (Value, Value) {
    let sum = b.fadd(x, y);
    let magnitudes = [b.fabs(x), b.fabs(y)];
    let swapped = b.op(Op::FLt, &magnitudes);
    let (larger, smaller) = (b.select(swapped, y, x), b.select(swapped, x, y));
    let kept = b.fsub(sum, larger);
    (sum, b.fsub(smaller, kept))
}

/// Steps `nearest` toward zero if what it lacks has the other sign.
fn correct(b: &mut Builder, nearest: Value, lack: Value) -> Value {
    let (zero, negated) = (b.constant(b.ty(nearest), 0), b.fneg(lack));
    let is_negative = b.op(Op::FLt, &[nearest, zero]);
    let outward = b.select(is_negative, negated, lack);
    let (grew, is_nonzero) = (b.op(Op::FLt, &[outward, zero]), b.op(Op::FNe, &[nearest, zero]));
    let too_large = b.and(grew, is_nonzero);
    step(b, nearest, too_large, -1)
}

fn sum_toward_zero(b: &mut Builder, x: Value, y: Value) -> Value {
    let (sum, lack) = exact_sum(b, x, y);
    correct(b, sum, lack)
}

/// `FMul`, `FDiv` or `Sqrt`. The residual keeps its sign even when it underflows to zero, and is +0 when exact.
fn product_toward_zero(b: &mut Builder, op: Op, x: Value, y: Value) -> Value {
    let nearest = b.op(op, &[x, y][..op.arity()]);
    let [x, y, magnitude] = [x, y, nearest].map(|value| b.fabs(value));
    let negated = b.fneg(magnitude);
    let residual = match op {
        Op::FMul => b.fma(x, y, negated),
        Op::FDiv => b.fma(negated, y, x),
        _ => b.fma(negated, magnitude, x),
    };
    let top = top_word(b, residual);
    let (is_negative, is_number) = (b.op_imm(Op::SLt, top, 0), b.op(Op::FEq, &[residual, residual]));
    let too_large = b.and(is_negative, is_number);
    step(b, nearest, too_large, -1)
}

/// Finds the error of an f64 `Fma` as Boldo and Muller do, on operands scaled so that nothing leaves the range.
fn double_fma_toward_zero(b: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    /// A term this many binades below the other counts only by its sign.
    const NEGLIGIBLE: i64 = -200;
    let nearest = b.fma(x, y, z);
    let [(x, x_exponent), (y, y_exponent), (z, z_exponent)] = [x, y, z].map(|value| frexp(b, value));
    let zero = b.constant(Ty::F64, 0);
    let product_exponent = b.add(x_exponent, y_exponent);
    let z_is_zero = b.op(Op::FEq, &[z, zero]);
    let z_exponent = b.select(z_is_zero, product_exponent, z_exponent);
    let scale = b.op(Op::SMax, &[product_exponent, z_exponent]);
    let [x, z] = [(x, product_exponent), (z, z_exponent)].map(|(mantissa, exponent)| {
        let relative = b.sub(exponent, scale);
        let relative = b.op_imm(Op::SMax, relative, NEGLIGIBLE as u64);
        ldexp(b, mantissa, relative)
    });
    let unscale = b.neg(scale);
    let scaled_nearest = ldexp(b, nearest, unscale);

    let (rounded, product) = (b.fma(x, y, z), b.fmul(x, y));
    let negated = b.fneg(product);
    let product_lack = b.fma(x, y, negated);
    let (small, small_lack) = exact_sum(b, z, product_lack);
    let (large, large_lack) = exact_sum(b, product, small);
    let lack = b.fsub(large, rounded);
    let lack = b.fadd(lack, large_lack);
    let lack = b.fadd(lack, small_lack);
    // Not zero only where the true result overflowed or is denormal.
    let range_lack = b.fsub(rounded, scaled_nearest);
    let lack = b.fadd(range_lack, lack);
    let is_exact = b.op(Op::FEq, &[product, zero]);
    let lack = b.select(is_exact, zero, lack);
    correct(b, nearest, lack)
}

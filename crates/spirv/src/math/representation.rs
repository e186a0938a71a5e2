//! Functions of a float's exponent and mantissa, exact at every width.

use wavesmith_ir::{Builder, Op, Ty, Value};

use super::exactly;

/// Where an f32 or an f64 keeps its exponent, in the i32 that holds its top bits.
struct Exponent {
    position: u64,
    bias: i32,
}

impl Exponent {
    fn of(ty: Ty) -> Exponent {
        if ty == Ty::F64 { Exponent { position: 20, bias: 1023 } } else { Exponent { position: 23, bias: 127 } }
    }
}

fn least_normal(ty: Ty) -> f64 {
    match ty {
        Ty::F16 => 1.0 / 16384.0,
        Ty::F32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

/// The i32 with the sign and exponent of an f32 or an f64.
pub(super) fn top_word(b: &mut Builder, x: Value) -> Value {
    let bits = b.bitcast(b.ty(x).as_int(), x);
    if b.ty(x) == Ty::F64 { b.op(Op::High, &[bits]) } else { bits }
}

fn with_top_word(b: &mut Builder, x: Value, top: Value) -> Value {
    if b.ty(x) == Ty::F32 {
        return b.bitcast(Ty::F32, top);
    }
    let bits = b.bitcast(Ty::I64, x);
    let low = b.op(Op::Low, &[bits]);
    let bits = b.op(Op::Pair, &[low, top]);
    b.bitcast(Ty::F64, bits)
}

/// An f16 as an f32, and any other float as it is.
fn at_least_f32(b: &mut Builder, x: Value) -> Value {
    b.convert(Op::FConvert, b.ty(x).max(Ty::F32), x)
}

fn clamp(b: &mut Builder, x: Value, low: i32, high: i32) -> Value {
    let x = b.op_imm(Op::SMax, x, low as u64);
    b.op_imm(Op::SMin, x, high as u64)
}

fn is_below_normal(b: &mut Builder, x: Value) -> Value {
    let (magnitude, least) = (b.fabs(x), b.float(b.ty(x), least_normal(b.ty(x))));
    b.op(Op::FLt, &[magnitude, least])
}

/// `x * 2^exponent`, rounded once. The exponent is a signed integer of any width.
pub fn ldexp(b: &mut Builder, x: Value, exponent: Value) -> Value {
    exactly(b, |b, _| {
        let mut product = at_least_f32(b, x);
        let ty = b.ty(product);
        let Exponent { position, bias } = Exponent::of(ty);
        let exponent = if b.ty(exponent) == Ty::I64 { clamp(b, exponent, i32::MIN, i32::MAX) } else { exponent };
        let mut left = b.resize(Ty::I32, exponent, true);
        let mut powers = [None; 3];
        for power in powers.iter_mut().take(if b.ty(x) == Ty::F16 { 1 } else { 3 }) {
            let step = clamp(b, left, 1 - bias, bias);
            left = b.sub(left, step);
            let biased = b.op_imm(Op::Add, step, bias as u64);
            let (top, zero) = (b.op_imm(Op::Shl, biased, position), b.constant(ty, 0));
            *power = Some(with_top_word(b, zero, top));
        }
        // The largest step goes last: whatever underflows before it ends as zero, so nothing is rounded twice.
        for power in powers.into_iter().rev().flatten() {
            product = b.fmul(product, power);
        }
        b.convert(Op::FConvert, b.ty(x), product)
    })
}

/// A mantissa whose magnitude is in [1/2, 1), and an i32 exponent. Zeros, infinities and NaN give themselves and 0.
pub fn frexp(b: &mut Builder, x: Value) -> (Value, Value) {
    exactly(b, |b, _| {
        let wide = at_least_f32(b, x);
        let ty = b.ty(wide);
        let Exponent { position, bias } = Exponent::of(ty);
        let (field, half) = (2 * bias as u64 + 1, bias as u64 - 1);

        let is_small = if b.ty(x) == Ty::F16 { b.bool(false) } else { is_below_normal(b, wide) };
        let factor = b.float(ty, (1u64 << 60) as f64);
        let raised = b.fmul(wide, factor);
        let normal = b.select(is_small, raised, wide);
        let offsets = [half + 60, half].map(|offset| b.i32(offset as u32));
        let offset = b.select(is_small, offsets[0], offsets[1]);

        let top = top_word(b, normal);
        let biased = b.op_imm(Op::LShr, top, position);
        let biased = b.op_imm(Op::And, biased, field);
        let exponent = b.sub(biased, offset);
        let top = b.op_imm(Op::And, top, !(field << position));
        let top = b.op_imm(Op::Or, top, half << position);
        let mantissa = with_top_word(b, normal, top);

        let from_one = b.op_imm(Op::Sub, biased, 1);
        let is_ordinary = b.op_imm(Op::ULt, from_one, field - 1);
        let (mantissa, zero) = (b.select(is_ordinary, mantissa, wide), b.i32(0));
        (b.convert(Op::FConvert, b.ty(x), mantissa), b.select(is_ordinary, exponent, zero))
    })
}

/// A zero of the same sign if `x` is denormal, and otherwise `x`.
pub fn flush_denormal(b: &mut Builder, x: Value) -> Value {
    exactly(b, |b, _| {
        let ty = b.ty(x);
        let is_small = is_below_normal(b, x);
        let bits = b.bitcast(ty.as_int(), x);
        let sign = b.op_imm(Op::And, bits, ty.sign_bit());
        let zero = b.bitcast(ty, sign);
        b.select(is_small, zero, x)
    })
}

/// Zero if `x` is a nonzero number whose sign differs from that of `model`, and otherwise `x`.
pub fn zero_unless_signed_like(b: &mut Builder, x: Value, model: Value) -> Value {
    exactly(b, |b, _| {
        let ty = b.ty(x);
        let [bits, model] = [x, model].map(|value| b.bitcast(ty.as_int(), value));
        let sign = b.op_imm(Op::And, model, ty.sign_bit());
        let relative = b.xor(bits, sign);
        let (relative, zero) = (b.bitcast(ty, relative), b.constant(ty, 0));
        let differs = b.op(Op::FLt, &[relative, zero]);
        b.select(differs, zero, x)
    })
}

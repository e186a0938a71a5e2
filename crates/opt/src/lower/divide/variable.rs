//! Quotients by a divisor that is not a constant. A zero divisor gives an arbitrary result.

use wavesmith_ir::{Builder, Op, Ty, Value};

use super::Division;
use crate::lower::legalise::Legal;

/// Below these, a dividend gives the right integer from an f32 quotient, and from a product with an f32 reciprocal.
const SINGLE_QUOTIENT_LIMIT: u32 = 1 << 23;
const SINGLE_RECIPROCAL_LIMIT: u32 = 1 << 21;

pub(super) fn by_varying(legal: &mut Legal, x: Value, y: Value, division: Division) -> Value {
    let Division { signed, limit, divisor_is_short, .. } = division;
    let is_short = signed || limit >> 31 == 0;
    let (ty, y_is_signed) = (if limit < SINGLE_QUOTIENT_LIMIT { Ty::F32 } else { Ty::F64 }, signed || divisor_is_short);
    let floats = [legal.word_to_float(ty, x, is_short), legal.word_to_float(ty, y, y_is_signed)];
    let ratio = legal.b.op(Op::FDiv, &floats);
    let quotient = if is_short { legal.float_to_word(ratio, true) } else { truncate(legal.b, ratio) };
    if !signed || limit >> 31 == 0 {
        return quotient;
    }
    // The conversion saturates where the IR wraps.
    let (is_negation, negated) = (legal.b.op_imm(Op::Eq, y, u64::MAX), legal.b.neg(x));
    legal.b.select(is_negation, negated, quotient)
}

/// An f64 from 0 up to 2^32, as an unsigned i32.
fn truncate(b: &mut Builder, x: Value) -> Value {
    let (whole, offset) = (b.op(Op::Floor, &[x]), b.float(Ty::F64, f64::from(1u32 << 31)));
    let lowered = b.fsub(whole, offset);
    let word = b.convert(Op::FToS, Ty::I32, lowered);
    b.op_imm(Op::Xor, word, 1 << 31)
}

pub(super) fn by_uniform(legal: &mut Legal, x: Value, y: Value, division: Division) -> Value {
    if !division.signed {
        return magnitudes_by_uniform(legal, x, y, division);
    }
    let [dividend, divisor] = [x, y].map(|operand| {
        let negated = legal.b.neg(operand);
        legal.b.op(Op::SMax, &[operand, negated])
    });
    let magnitude = magnitudes_by_uniform(legal, dividend, divisor, division);
    let signs = legal.b.xor(x, y);
    let sign = legal.sign_of(signs);
    let flipped = legal.b.xor(magnitude, sign);
    legal.b.sub(flipped, sign)
}

fn magnitudes_by_uniform(legal: &mut Legal, x: Value, y: Value, division: Division) -> Value {
    if division.limit < SINGLE_RECIPROCAL_LIMIT {
        // (x + 1/2) / y is far enough from every integer to survive the roundings.
        let (dividend, divisor) =
            (legal.word_to_float(Ty::F32, x, true), legal.word_to_float(Ty::F32, y, division.divisor_is_short));
        let [one, half] = [1.0, 0.5].map(|value| legal.b.float(Ty::F32, value));
        let reciprocal = legal.b.fdiv(one, divisor);
        let nudge = legal.b.fmul(reciprocal, half);
        let ratio = legal.b.fma(dividend, reciprocal, nudge);
        return legal.float_to_word(ratio, true);
    }
    let (multiplier, shift) = magic(legal, y);
    let b = &mut *legal.b;
    let high = b.op(Op::UMulHi, &[x, multiplier]);
    if division.limit <= 1 << 31 && (division.signed || division.divisor_is_short) {
        let (sum, shift) = (b.add(high, x), within_word(b, shift));
        return b.op(Op::LShr, &[sum, shift]);
    }
    // The sum may overflow and the shift may be 32, so one bit of the shift comes first.
    let first = b.op_imm(Op::UMin, shift, 1);
    let (gap, rest) = (b.sub(x, high), b.sub(shift, first));
    let rest = within_word(b, rest);
    let part = b.op(Op::LShr, &[gap, first]);
    let average = b.add(high, part);
    b.op(Op::LShr, &[average, rest])
}

/// The same amount for a shift. A target that has to mask it can then do so once, with the rest of the divisor's work.
fn within_word(b: &mut Builder, amount: Value) -> Value {
    b.op_imm(Op::And, amount, 31)
}

/// `ceil(2^(32 + shift) / y) - 2^32`, and `shift = ceil(log2(y))`.
fn magic(legal: &mut Legal, y: Value) -> (Value, Value) {
    // The exponent of 2y - 1 is the shift. Clearing its mantissa gives 2^shift.
    let divisor = legal.word_to_float(Ty::F64, y, false);
    let b = &mut *legal.b;
    let [two, minus_one, word, zero] = [2.0, -1.0, 32f64.exp2(), 0.0].map(|value| b.float(Ty::F64, value));
    let odd = b.fma(divisor, two, minus_one);
    let bits = b.bitcast(Ty::I64, odd);
    let top = b.op(Op::High, &[bits]);
    let exponent = b.op_imm(Op::LShr, top, 20);
    let shift = b.op_imm(Op::Sub, exponent, 1023);
    let words = [b.i32(0), b.op_imm(Op::Shl, exponent, 20)];
    let power = b.op(Op::Pair, &words);
    let power = b.bitcast(Ty::F64, power);

    let excess = b.fsub(power, divisor);
    let dividend = b.fmul(excess, word);
    let ratio = b.fdiv(dividend, divisor);
    // The ratio may have been rounded onto an integer, so only the residual can tell whether to round up.
    let (whole, negated) = (b.op(Op::Floor, &[ratio]), b.fneg(divisor));
    let residual = b.fma(whole, negated, dividend);
    let (is_short, multiplier) = (b.op(Op::FLt, &[zero, residual]), truncate(b, whole));
    (legal.step_if(is_short, multiplier, Op::Add), shift)
}

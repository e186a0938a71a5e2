//! Integer division from an estimated reciprocal, after Rodeheffer, "Software Integer Division".

use wavesmith_ir::{Builder, Flags, Inst, Op, Ty, Value};

use super::Division;

/// Just under 2^32, so that the scaled reciprocal is never too large.
const SCALE: f64 = 4_294_966_784.0;

pub(super) fn divide(b: &mut Builder, inst: &Inst, Division { signed, .. }: Division) -> Value {
    let ([x, y], is_remainder) = (inst.sides(), matches!(inst.op, Op::URem | Op::SRem));
    let [dividend, divisor] = [x, y].map(|operand| {
        let negated = if signed { b.neg(operand) } else { operand };
        b.op(Op::SMax, &[operand, negated])
    });
    let mut result = unsigned(b, dividend, divisor)[usize::from(is_remainder)];
    if signed {
        let signs = if is_remainder { x } else { b.xor(x, y) };
        let sign = b.op_imm(Op::AShr, signs, 31);
        let flipped = b.xor(result, sign);
        result = b.sub(flipped, sign);
    }
    // A zero divisor takes nothing from the remainder.
    if is_remainder {
        return result;
    }
    let (by_zero, ones) = (b.op_imm(Op::Eq, y, 0), b.i32(u32::MAX));
    b.select(by_zero, ones, result)
}

/// The quotient and the remainder. One Newton step leaves the first quotient at most 2 too small.
fn unsigned(b: &mut Builder, x: Value, y: Value) -> [Value; 2] {
    let (one, scale, float) = (b.float(Ty::F32, 1.0), b.float(Ty::F32, SCALE), b.convert(Op::UToF, Ty::F32, y));
    let reciprocal = b.push(Inst::new(Op::FDiv, Ty::F32, &[one, float]).with_flags(Flags::APPROXIMATE));
    let scaled = b.fmul(reciprocal, scale);
    let (rough, negated) = (b.convert(Op::FToU, Ty::I32, scaled), b.neg(y));
    let error = b.mul(negated, rough);
    let correction = b.op(Op::UMulHi, &[rough, error]);
    let inverse = b.add(rough, correction);
    let mut quotient = b.op(Op::UMulHi, &[x, inverse]);
    let taken = b.mul(quotient, y);
    let mut remainder = b.sub(x, taken);
    for _ in 0..2 {
        let (is_short, more, less) =
            (b.op(Op::ULe, &[y, remainder]), b.op_imm(Op::Add, quotient, 1), b.sub(remainder, y));
        // The difference wraps to something larger unless the quotient is short.
        (quotient, remainder) = (b.select(is_short, more, quotient), b.op(Op::UMin, &[remainder, less]));
    }
    [quotient, remainder]
}

//! Quotients by a constant, after Granlund and Montgomery.

use wavesmith_ir::{Builder, Op, Value};

/// The least shift from `first` on, and its multiplier, such that `x * multiplier >> shift` is `x / divisor` for every
/// x up to `limit`.
fn magic(divisor: u32, limit: u32, first: u32) -> (u64, u64) {
    let candidate = |shift: u32| {
        let multiplier = (1u128 << shift).div_ceil(divisor.into());
        let excess = multiplier * u128::from(divisor) - (1 << shift);
        (excess * u128::from(limit) < 1 << shift).then_some((multiplier as u64, shift.into()))
    };
    (first..=64).find_map(candidate).expect("the excess and the limit are both below 2^32")
}

/// For a dividend of at most `limit`, and a divisor that is not a power of two.
pub(super) fn unsigned(b: &mut Builder, x: Value, divisor: u32, limit: u32) -> Value {
    if limit / 2 < divisor {
        let (is_less, quotients) = (b.op_imm(Op::ULt, x, divisor.into()), [0, 1].map(|quotient| b.i32(quotient)));
        return b.select(is_less, quotients[0], quotients[1]);
    }
    let (multiplier, shift) = magic(divisor, limit, divisor.ilog2());
    if shift < 32 && (multiplier * u64::from(limit)) >> 32 == 0 {
        let product = b.op_imm(Op::Mul, x, multiplier);
        return b.op_imm(Op::LShr, product, shift);
    }
    let (multiplier, shift) = magic(divisor, limit, 32);
    let twos = divisor.trailing_zeros();
    if multiplier >> 32 != 0 && twos > 0 {
        let reduced = b.op_imm(Op::LShr, x, twos.into());
        return unsigned(b, reduced, divisor >> twos, limit >> twos);
    }
    let high = b.op_imm(Op::UMulHi, x, multiplier);
    if multiplier >> 32 == 0 {
        return b.op_imm(Op::LShr, high, shift - 32);
    }
    // The multiplier's 33rd bit adds x, which is done as an average so that it can't overflow.
    let gap = b.sub(x, high);
    let half = b.op_imm(Op::LShr, gap, 1);
    let average = b.add(high, half);
    b.op_imm(Op::LShr, average, shift - 33)
}

/// For any divisor but 0.
pub(super) fn signed(b: &mut Builder, x: Value, divisor: i32) -> Value {
    let (magnitude, sign) = (divisor.unsigned_abs(), b.op_imm(Op::AShr, x, 31));
    let quotient = if magnitude == 1 {
        x
    } else if magnitude.is_power_of_two() {
        let shift = u64::from(magnitude.ilog2());
        let bias = b.op_imm(Op::LShr, if shift == 1 { x } else { sign }, 32 - shift);
        let biased = b.add(x, bias);
        b.op_imm(Op::AShr, biased, shift)
    } else {
        let (multiplier, shift) = magic(magnitude, 1 << 31, 32);
        let high = b.op_imm(Op::SMulHi, x, multiplier);
        let high = if multiplier >> 31 == 0 { high } else { b.add(high, x) };
        let floor = b.op_imm(Op::AShr, high, shift - 32);
        b.sub(floor, sign)
    };
    if divisor < 0 { b.neg(quotient) } else { quotient }
}

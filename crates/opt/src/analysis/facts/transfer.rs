//! What each integer operation does to what is known of its operands, at any width.

use wavesmith_ir::Op;

use super::int::{Int, low_bits, sign_extend};

/// What is known of the `width`-bit result of `op`. A unary operation ignores `b`.
pub(crate) fn transfer(op: Op, width: u32, a: &Int, b: &Int) -> Int {
    let any = Int::any(width);
    let loose = match op {
        Op::Copy | Op::Bitcast => return *a,
        Op::Add => add(a, b, 0),
        Op::Sub => add(a, &not(b), 1),
        Op::Mul => multiply(a, b),
        Op::UMulHi => {
            let high = |x: u64, y: u64| ((u128::from(x) * u128::from(y)) >> width) as u64;
            Int { min: high(a.min, b.min), max: high(a.max, b.max), ..any }
        }
        Op::SMulHi => {
            let (low, high) = signed_products(a, b);
            any.wrapped_from(low >> width, high >> width)
        }
        Op::UDiv => {
            let min = a.min.checked_div(b.max).unwrap_or(any.max);
            Int { min, max: a.max.checked_div(b.min).unwrap_or(any.max), ..any }
        }
        Op::SDiv => signed_divide(a, b),
        Op::URem if a.max < b.min => return *a,
        Op::URem => Int { max: if b.min == 0 { a.max } else { a.max.min(b.max - 1) }, ..remainder_bits(a, b) },
        Op::SRem => signed_remainder(a, b),
        Op::And => and(a, b),
        Op::Or => or(a, b),
        Op::Xor => {
            let known = (a.zeros | a.ones) & (b.zeros | b.ones);
            let ones = (a.ones ^ b.ones) & known;
            match b.known() {
                Some(bits) if bits == any.max => not(a),
                _ => Int { zeros: known ^ ones, ones, ..common_sign_bits(a, b) },
            }
        }
        Op::Shl | Op::LShr | Op::AShr | Op::Rotl => shift(op, a, b),
        Op::UMin => Int { max: a.max.min(b.max), ..a.join(b) },
        Op::UMax => Int { min: a.min.max(b.min), ..a.join(b) },
        Op::SMin => Int { signed_max: a.signed_max.min(b.signed_max), ..a.join(b) },
        Op::SMax => Int { signed_min: a.signed_min.max(b.signed_min), ..a.join(b) },
        Op::Popcount => Int { min: a.ones.count_ones().into(), max: a.possible_ones().count_ones().into(), ..any },
        Op::Clz => {
            let count = |bits: u64| u64::from(bits.leading_zeros() - (64 - width));
            Int { min: count(a.max), max: count(a.min), ..any }
        }
        Op::Ctz => {
            let most = if a.min == 0 { width } else { a.max.ilog2() };
            Int { min: a.trailing_zeros().into(), max: a.ones.trailing_zeros().min(most).into(), ..any }
        }
        Op::BitReverse => {
            let [zeros, ones] = [a.zeros, a.ones].map(|bits| bits.reverse_bits() >> (64 - width));
            Int { zeros, ones, ..any }
        }
        Op::Eq | Op::Ne | Op::ULt | Op::ULe | Op::SLt | Op::SLe => {
            return compare(op, a, b).map_or(any, |holds| Int::exactly(1, holds.into()));
        }
        Op::Zext => Int { zeros: a.zeros | any.max ^ a.mask(), ones: a.ones, min: a.min, max: a.max, ..any },
        Op::Sext => {
            let [zeros, ones, min, max] =
                [a.zeros, a.ones, a.min, a.max].map(|bits| sign_extend(bits, a.width) as u64 & any.max);
            Int { zeros, ones, min, max, width, ..*a }
        }
        Op::Trunc | Op::Low => truncate(a, width),
        Op::High => truncate(&shift_by(Op::LShr, a, width), width),
        Op::Pair => {
            let pair = |low: u64, high: u64| low | high << a.width;
            let (zeros, ones) = (pair(a.zeros, b.zeros), pair(a.ones, b.ones));
            Int { zeros, ones, min: pair(a.min, b.min), max: pair(a.max, b.max), ..any }
        }
        _ => return any,
    };
    loose.tight()
}

/// The result of an integer comparison, if it is always the same.
fn compare(op: Op, a: &Int, b: &Int) -> Option<bool> {
    let (always, never) = match op {
        Op::Eq | Op::Ne => {
            let equal = a.known().is_some() && a.known() == b.known();
            let differ = a.zeros & b.ones | a.ones & b.zeros != 0
                || a.min.max(b.min) > a.max.min(b.max)
                || a.signed_min.max(b.signed_min) > a.signed_max.min(b.signed_max);
            if op == Op::Eq { (equal, differ) } else { (differ, equal) }
        }
        Op::ULt => (a.max < b.min, a.min >= b.max),
        Op::ULe => (a.max <= b.min, a.min > b.max),
        Op::SLt => (a.signed_max < b.signed_min, a.signed_min >= b.signed_max),
        _ => (a.signed_max <= b.signed_min, a.signed_min > b.signed_max),
    };
    (always || never).then_some(always)
}

/// A dot product of four bytes. Bit N of `signs` says that operand N's bytes are signed.
pub(super) fn dot4(signs: u8, a: &Int, b: &Int) -> Int {
    let byte = |word: &Int, position: u32, signed: bool| {
        let byte = truncate(&shift_by(Op::LShr, word, 8 * position), 8).tight();
        transfer(if signed { Op::Sext } else { Op::Zext }, 32, &byte, &byte)
    };
    let products = (0..4).map(|n| signed_products(&byte(a, n, signs & 1 != 0), &byte(b, n, signs & 2 != 0)));
    let (low, high) = products.fold((0, 0), |sum, product| (sum.0 + product.0, sum.1 + product.1));
    Int::signed_between(32, low as i64, high as i64)
}

fn not(a: &Int) -> Int {
    let (min, max) = (a.max ^ a.mask(), a.min ^ a.mask());
    Int { zeros: a.ones, ones: a.zeros, min, max, signed_min: !a.signed_max, signed_max: !a.signed_min, ..*a }
}

fn add(a: &Int, b: &Int, carry: u8) -> Int {
    let least = a.ones.wrapping_add(b.ones).wrapping_add(carry.into());
    let most = (!a.zeros).wrapping_add(!b.zeros).wrapping_add(carry.into());
    // Where both inputs are known and the extreme sums agree, so do all carries.
    let known = (a.zeros | a.ones) & (b.zeros | b.ones) & !(least ^ most);
    let sum = |x: i128, y: i128| x + y + i128::from(carry);
    Int { zeros: known & !least, ones: known & least, ..Int::any(a.width) }
        .wrapped_from(sum(a.min.into(), b.min.into()), sum(a.max.into(), b.max.into()))
        .wrapped_from(sum(a.signed_min.into(), b.signed_min.into()), sum(a.signed_max.into(), b.signed_max.into()))
}

fn extremes([a, b, c, d]: [i128; 4]) -> (i128, i128) {
    (a.min(b).min(c.min(d)), a.max(b).max(c.max(d)))
}

fn signed_corners(a: &Int, b: &Int, combine: impl Fn(i128, i128) -> i128) -> (i128, i128) {
    let [w, x, y, z] = [a.signed_min, a.signed_max, b.signed_min, b.signed_max].map(i128::from);
    extremes([combine(w, y), combine(w, z), combine(x, y), combine(x, z)])
}

fn signed_products(a: &Int, b: &Int) -> (i128, i128) {
    signed_corners(a, b, |x, y| x * y)
}

fn multiply(a: &Int, b: &Int) -> Int {
    let count = (a.trailing_known() + b.trailing_zeros()).min(b.trailing_known() + a.trailing_zeros());
    let (known, product) = (low_bits(count.min(a.width)), a.ones.wrapping_mul(b.ones));
    let (low, high) = signed_products(a, b);
    let result = Int { zeros: known & !product, ones: known & product, ..Int::any(a.width) }.wrapped_from(low, high);
    match a.max.checked_mul(b.max) {
        Some(most) => result.wrapped_from((a.min * b.min).into(), most.into()),
        None => result,
    }
}

fn signed_divide(a: &Int, b: &Int) -> Int {
    let (low, high) = if b.signed_min > 0 || b.signed_max < 0 {
        signed_corners(a, b, |x, y| x / y)
    } else if b.is_non_negative() {
        (a.signed_min.min(-1).into(), a.signed_max.max(0).into())
    } else {
        let most = i128::from(magnitude(a));
        (-most.max(1), most)
    };
    Int::any(a.width).wrapped_from(low, high)
}

fn magnitude(a: &Int) -> u64 {
    a.signed_min.unsigned_abs().max(a.signed_max.unsigned_abs())
}

/// A remainder differs from the dividend by a multiple of the divisor.
fn remainder_bits(a: &Int, b: &Int) -> Int {
    let kept = low_bits(b.trailing_zeros());
    Int { zeros: a.zeros & kept, ones: a.ones & kept, ..Int::any(a.width) }
}

fn signed_remainder(a: &Int, b: &Int) -> Int {
    let most = if b.min == 0 { i128::from(u64::MAX) } else { i128::from(magnitude(b)) - 1 };
    remainder_bits(a, b).wrapped_from(i128::from(a.signed_min).clamp(-most, 0), i128::from(a.signed_max).clamp(0, most))
}

/// Bitwise operations keep the sign bits that both operands have.
fn common_sign_bits(a: &Int, b: &Int) -> Int {
    let signed_max = low_bits(a.width - a.sign_bits().min(b.sign_bits())) as i64;
    Int { signed_min: !signed_max, signed_max, ..Int::any(a.width) }
}

fn and(a: &Int, b: &Int) -> Int {
    Int { zeros: a.zeros | b.zeros, ones: a.ones & b.ones, max: a.max.min(b.max), ..common_sign_bits(a, b) }
}

fn or(a: &Int, b: &Int) -> Int {
    let (min, max) = (a.min.max(b.min), a.max.saturating_add(b.max).min(a.mask()));
    Int { zeros: a.zeros & b.zeros, ones: a.ones | b.ones, min, max, ..common_sign_bits(a, b) }
}

fn truncate(a: &Int, width: u32) -> Int {
    Int { zeros: a.zeros & low_bits(width), ones: a.ones & low_bits(width), ..Int::any(width) }
        .wrapped_from(a.min.into(), a.max.into())
        .wrapped_from(a.signed_min.into(), a.signed_max.into())
}

/// What is common to all feasible amounts.
fn shift(op: Op, a: &Int, amount: &Int) -> Int {
    let width = u64::from(a.width);
    if let Some(amount) = amount.known() {
        return shift_by(op, a, (amount % width) as u32);
    }
    let (least, most) = if amount.max < width { (amount.min, amount.max) } else { (0, width - 1) };
    if *a == Int::any(a.width) {
        // Nothing is lost by looking at the least amount alone.
        return shift_by(op, a, least as u32);
    }
    let decisive = if width.is_power_of_two() { width - 1 } else { 0 };
    let feasible = (least..=most).filter(|by| (by & amount.zeros | !by & amount.ones) & decisive == 0);
    feasible.map(|by| shift_by(op, a, by as u32)).reduce(|all, one| all.join(&one)).unwrap_or(Int::any(a.width))
}

fn shift_by(op: Op, a: &Int, by: u32) -> Int {
    let (any, mask) = (Int::any(a.width), a.mask());
    match op {
        _ if by == 0 => *a,
        Op::Shl => Int { zeros: (a.zeros << by | low_bits(by)) & mask, ones: a.ones << by & mask, ..any }
            .wrapped_from(i128::from(a.min) << by, i128::from(a.max) << by)
            .wrapped_from(i128::from(a.signed_min) << by, i128::from(a.signed_max) << by),
        Op::LShr => {
            let zeros = a.zeros >> by | mask ^ mask >> by;
            Int { zeros, ones: a.ones >> by, min: a.min >> by, max: a.max >> by, ..any }
        }
        Op::AShr => {
            let [zeros, ones] = [a.zeros, a.ones].map(|bits| (sign_extend(bits, a.width) >> by) as u64 & mask);
            Int { zeros, ones, signed_min: a.signed_min >> by, signed_max: a.signed_max >> by, ..any }
        }
        _ => {
            let [zeros, ones] = [a.zeros, a.ones].map(|bits| (bits << by | bits >> (a.width - by)) & mask);
            Int { zeros, ones, ..any }
        }
    }
}

//! Numeric literals.

use super::Literal;
use crate::error::{Offset, Result, invalid, require};
use crate::types::Scalar;

/// The literal that `text` starts with, and its length.
pub fn read(text: &str, at: Offset) -> Result<(Literal, usize)> {
    let bytes = text.as_bytes();
    let byte = |index: usize| bytes.get(index).map_or(0, u8::to_ascii_lowercase);
    let digits_end = |from: usize, radix| (from..).find(|&index| !char::from(byte(index)).is_digit(radix)).unwrap_or(0);
    let is_hex = text.len() > 2 && byte(0) == b'0' && byte(1) == b'x';
    let (start, radix, exponent_mark) = if is_hex { (2, 16, b'p') } else { (0, 10, b'e') };

    let whole_end = digits_end(start, radix);
    let has_point = byte(whole_end) == b'.';
    let fraction_end = if has_point { digits_end(whole_end + 1, radix) } else { whole_end };
    require!(fraction_end - start > usize::from(has_point), at, "a hexadecimal number needs digits");
    let exponent_digits = fraction_end + 1 + usize::from(matches!(byte(fraction_end + 1), b'+' | b'-'));
    let has_exponent = byte(fraction_end) == exponent_mark && byte(exponent_digits).is_ascii_digit();
    let end = if has_exponent { digits_end(exponent_digits, 10) } else { fraction_end };

    let is_whole = !has_point && !has_exponent;
    let may_be_float = !is_hex || has_exponent;
    let (scalar, suffix) = match bytes[end..] {
        [b'i', ..] if is_whole => (Scalar::I32, 1),
        [b'u', ..] if is_whole => (Scalar::U32, 1),
        [b'l', b'i', ..] if is_whole => (Scalar::I64, 2),
        [b'l', b'u', ..] if is_whole => (Scalar::U64, 2),
        [b'f', ..] if may_be_float => (Scalar::F32, 1),
        [b'h', ..] if may_be_float => (Scalar::F16, 1),
        [b'l', b'f', ..] if may_be_float => (Scalar::F64, 2),
        _ if is_whole => (Scalar::AbstractInt, 0),
        _ => (Scalar::AbstractFloat, 0),
    };
    require!(is_hex || !is_whole || end == 1 || byte(0) != b'0', at, "a whole number can't start with 0");

    let too_large = || invalid!(at, "this number is too large for `{scalar}`");
    let bits = if scalar.is_integer() {
        let value = u64::from_str_radix(&text[start..end], radix).ok();
        value.filter(|&value| scalar.range().contains(&value.into())).ok_or_else(too_large)?
    } else {
        let (value, is_exact) = if is_hex {
            hexadecimal(&text[start..fraction_end], if has_exponent { &text[fraction_end + 1..end] } else { "0" })
        } else if scalar == Scalar::F32 {
            (text[..end].parse::<f32>().map_err(|_| too_large())?.into(), false)
        } else {
            (text[..end].parse().map_err(|_| too_large())?, false)
        };
        let rounded = Some(scalar.round(value)).filter(|rounded| rounded.is_finite()).ok_or_else(too_large)?;
        let must_be_exact = is_hex && suffix > 0;
        require!(!must_be_exact || (is_exact && rounded == value), at, "`{scalar}` can't hold this number exactly");
        rounded.to_bits()
    };
    Ok((Literal { scalar, bits }, end + suffix))
}

/// The value of hexadecimal digits, perhaps with a point, times a power of two; and whether it is exact.
fn hexadecimal(digits: &str, exponent: &str) -> (f64, bool) {
    // Far past any float's range, even after the most digits that a text can have.
    const HUGE: i64 = 1 << 30;
    let overflowed = if exponent.starts_with('-') { -HUGE } else { HUGE };
    let mut exponent = exponent.parse().unwrap_or(overflowed).clamp(-HUGE, HUGE);
    let (mut significand, mut is_fraction) = (0u64, false);
    for c in digits.chars() {
        match c.to_digit(16) {
            None => is_fraction = true,
            Some(digit) if significand >> 60 == 0 => {
                significand = significand << 4 | u64::from(digit);
                exponent -= 4 * i64::from(is_fraction);
            }
            // Past the precision of any float, all that counts is whether a digit is zero.
            Some(digit) => {
                significand |= u64::from(digit != 0);
                exponent += 4 * i64::from(!is_fraction);
            }
        }
    }
    let value = libm::ldexp(significand as f64, exponent as i32);
    (value, libm::ldexp(value, -exponent as i32) as u128 == significand.into())
}

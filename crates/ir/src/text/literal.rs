//! Constants as text. Hexadecimal gives the bits, even of a float; a type may follow a colon.

use std::fmt;

use crate::{Ty, float_bits, float_value};

pub(super) fn write(f: &mut fmt::Formatter, ty: Ty, bits: u64) -> fmt::Result {
    let (value, signed) = (float_value(ty, bits), ty.signed(bits));
    match ty {
        Ty::Bool => return write!(f, "{}", bits != 0),
        _ if ty.is_float() && value.is_nan() => return write!(f, "{bits:#x}:{}", ty.name()),
        Ty::F16 | Ty::F32 => write!(f, "{:?}", value as f32)?,
        Ty::F64 => write!(f, "{value:?}")?,
        _ if signed.unsigned_abs() <= 1 << 16 => write!(f, "{signed}")?,
        _ => write!(f, "{bits:#x}")?,
    }
    if matches!(ty, Ty::I32 | Ty::F32) { Ok(()) } else { write!(f, ":{}", ty.name()) }
}

pub(super) fn type_named(name: &str) -> Option<Ty> {
    Ty::ALL.into_iter().find(|ty| ty.name() == name)
}

/// The type that a literal has wherever it stands.
pub(super) fn own_type(text: &str) -> Option<Ty> {
    if matches!(text, "true" | "false") { Some(Ty::Bool) } else { type_named(text.split_once(':')?.1) }
}

/// A literal's type and bits, in a place that would like `expected`.
pub(super) fn parse(text: &str, expected: Option<Ty>) -> Result<(Ty, u64), String> {
    let own = own_type(text);
    let digits = text.split_once(':').filter(|_| own.is_some()).map_or(text, |(digits, _)| digits);
    let hexadecimal = digits.strip_prefix("0x").and_then(|hex| u64::from_str_radix(hex, 16).ok());
    let integer = hexadecimal.map(i128::from).or(digits.parse().ok());
    let ty = own.or(expected).unwrap_or(if integer.is_some() { Ty::I32 } else { Ty::F32 });
    let bits = match ty {
        Ty::Bool => digits.parse::<bool>().ok().map(u64::from),
        Ty::Void | Ty::Region => None,
        _ if hexadecimal.is_some() => hexadecimal.filter(|&bits| bits <= ty.mask()),
        Ty::F32 => digits.parse::<f32>().ok().map(|value| value.to_bits().into()),
        Ty::F16 | Ty::F64 => digits.parse().ok().map(|value| float_bits(ty, value)),
        _ => integer
            .filter(|value| (-i128::from(ty.sign_bit())..=i128::from(ty.mask())).contains(value))
            .map(|value| value as u64 & ty.mask()),
    };
    bits.map(|bits| (ty, bits)).ok_or_else(|| format!("`{text}` is not a value of type {}", ty.name()))
}

//! What each opcode computes.
//!
//! Integer sources arrive as the numbers that their types make of them, and results are cut to size afterwards, so
//! carries and saturation need no code of their own.

pub mod atomic;
pub mod division;
pub mod scalar;
pub mod vector;

use crate::float::Format;
use crate::instruction::Type;

pub const U16: Type = Type::Unsigned(16);
pub const U24: Type = Type::Unsigned(24);
pub const U32: Type = Type::Unsigned(32);
pub const U64: Type = Type::Unsigned(64);
pub const I16: Type = Type::Signed(16);
pub const I24: Type = Type::Signed(24);
pub const I32: Type = Type::Signed(32);
pub const I64: Type = Type::Signed(64);
pub const F16: Type = Type::Float(Format::Half);
pub const F32: Type = Type::Float(Format::Single);
pub const F64: Type = Type::Float(Format::Double);

fn ones(count: i128) -> i128 {
    (1 << count) - 1
}

/// `width` bits of `value` from `offset`, sign-extended if `signed`.
fn extract(value: i128, offset: i128, width: i128, signed: bool) -> i128 {
    let width = width.min(64);
    let bits = value >> offset & ones(width);
    if signed && width > 0 && bits >> (width - 1) == 1 { bits - (1 << width) } else { bits }
}

/// The position of the lowest set bit, or -1.
fn trailing_zeros(value: i128) -> i128 {
    if value == 0 { -1 } else { value.trailing_zeros().into() }
}

/// How many of the top bits of `bits` equal the sign (0 if unsigned), or -1 if all do.
fn leading(value: i128, bits: u32) -> i128 {
    let magnitude = if value < 0 { !value } else { value };
    if magnitude == 0 { -1 } else { (magnitude.leading_zeros() + bits - 128).into() }
}

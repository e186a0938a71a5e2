//! Numbers for constants, and their conversion to the types that a kernel declares.

use std::fmt;
use std::str::FromStr;

use half::f16;
use wavesmith_ir::Ty;
use wavesmith_spirv::Scalar;

use crate::Error;
use crate::error::{Result, error, listed};

macro_rules! scalar_types {
    ($($variant:ident $name:literal $ty:ident $signed:literal,)*) => {
        /// The type of a push constant or a specialisation constant. It displays and parses as its name in Rust.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ScalarType { $(#[doc = concat!("`", $name, "`")] $variant,)* }

        const TYPES: &[(ScalarType, &str, Ty, bool)] = &[$((ScalarType::$variant, $name, Ty::$ty, $signed),)*];
    };
}

scalar_types! {
    Bool "bool" Bool false,
    U8 "u8" I8 false,
    U16 "u16" I16 false,
    U32 "u32" I32 false,
    U64 "u64" I64 false,
    I8 "i8" I8 true,
    I16 "i16" I16 true,
    I32 "i32" I32 true,
    I64 "i64" I64 true,
    F16 "f16" F16 true,
    F32 "f32" F32 true,
    F64 "f64" F64 true,
}

impl ScalarType {
    pub(crate) fn from_reader(scalar: Scalar) -> ScalarType {
        let row =
            TYPES.iter().find(|&&(_, _, ty, signed)| ty == scalar.ty && (signed == scalar.signed || !ty.is_int()));
        row.expect("every scalar has a row").0
    }

    fn ty(self) -> Ty {
        TYPES[self as usize].2
    }

    fn is_signed(self) -> bool {
        TYPES[self as usize].3
    }

    /// The size in bytes.
    pub fn size(self) -> usize {
        self.ty().bytes() as usize
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(TYPES[*self as usize].1)
    }
}

impl FromStr for ScalarType {
    type Err = Error;

    fn from_str(name: &str) -> Result<ScalarType> {
        TYPES.iter().find(|row| row.1 == name).map(|row| row.0).ok_or_else(|| {
            error!(InvalidArgument, "`{name}` is not a type; the types are {}", listed(TYPES.iter().map(|row| row.1)))
        })
    }
}

/// A boolean or a number for a constant, made with `into()` or `parse()`.
///
/// It takes the constant's type when it is used. A float is rounded to the constant's precision. Any other change of
/// value, such as 0.5 or -1 for a `u32`, is an error. A boolean constant also takes 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value(Number);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Number {
    Bool(bool),
    Int(i128),
    Single(f32),
    Double(f64),
}

macro_rules! value_from {
    ($($from:ty => $variant:ident,)*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Value {
                Value(Number::$variant(value as _))
            }
        }
    )*};
}

value_from! {
    bool => Bool, f32 => Single, f64 => Double,
    u8 => Int, u16 => Int, u32 => Int, u64 => Int, usize => Int,
    i8 => Int, i16 => Int, i32 => Int, i64 => Int, isize => Int,
}

impl Value {
    /// The value that the low bits of `bits` have as a `ty`.
    #[doc(hidden)]
    pub fn from_bits(ty: ScalarType, bits: u64) -> Value {
        let bits = bits & ty.ty().mask();
        match ty {
            ScalarType::Bool => (bits != 0).into(),
            ScalarType::F16 => f16::from_bits(bits as u16).to_f32().into(),
            ScalarType::F32 => f32::from_bits(bits as u32).into(),
            ScalarType::F64 => f64::from_bits(bits).into(),
            _ if ty.is_signed() => ty.ty().signed(bits).into(),
            _ => bits.into(),
        }
    }

    /// The value's bits as a `ty`.
    #[doc(hidden)]
    pub fn to_bits(self, ty: ScalarType) -> Result<u64> {
        let bits = if ty.ty().is_float() { self.float_bits(ty) } else { self.integer_bits(ty) };
        bits.ok_or_else(|| error!(InvalidArgument, "{self} is not a value of type {ty}"))
    }

    /// The nearest `f64`; 0 or 1 for a boolean.
    pub fn to_f64(self) -> f64 {
        match self.0 {
            Number::Bool(value) => u8::from(value).into(),
            Number::Int(value) => value as f64,
            Number::Single(value) => value.into(),
            Number::Double(value) => value,
        }
    }

    fn float_bits(self, ty: ScalarType) -> Option<u64> {
        let wide = self.to_f64();
        let bits = match (self.0, ty) {
            (Number::Bool(_), _) => return None,
            (Number::Single(value), ScalarType::F32) => value.to_bits().into(),
            (_, ScalarType::F16) => wavesmith_ir::float_bits(Ty::F16, wide),
            (_, ScalarType::F32) => (wide as f32).to_bits().into(),
            _ => wide.to_bits(),
        };
        (Value::from_bits(ty, bits).to_f64().is_finite() == wide.is_finite()).then_some(bits)
    }

    fn integer_bits(self, ty: ScalarType) -> Option<u64> {
        let integer = match self.0 {
            Number::Bool(value) => return (ty == ScalarType::Bool).then_some(value.into()),
            Number::Int(value) => value,
            _ => Some(self.to_f64()).filter(|value| value.fract() == 0.0)? as i128,
        };
        let lowest = if ty.is_signed() { -i128::from(ty.ty().sign_bit()) } else { 0 };
        let mask = ty.ty().mask();
        (lowest..=lowest + i128::from(mask)).contains(&integer).then_some(integer as u64 & mask)
    }
}

impl FromStr for Value {
    type Err = Error;

    /// Reads `true`, `false`, a decimal or `0x` integer, or a float.
    fn from_str(text: &str) -> Result<Value> {
        let text = text.trim();
        let number = if let Some(digits) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
            u64::from_str_radix(digits, 16).ok().map(|value| Number::Int(value.into()))
        } else {
            // "-0" is a float, so that it keeps its sign.
            let integer = text.parse().ok().filter(|&value| value != 0 || !text.starts_with('-'));
            integer.map(Number::Int).or(text.parse().map(Number::Bool).ok()).or(text.parse().map(Number::Double).ok())
        };
        number.map(Value).ok_or_else(|| error!(InvalidArgument, "`{text}` is not a number, `true` or `false`"))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Number::Bool(value) => value.fmt(f),
            Number::Int(value) => value.fmt(f),
            Number::Single(value) => fmt::Debug::fmt(&value, f),
            Number::Double(value) => fmt::Debug::fmt(&value, f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bits(text: &str, ty: &str) -> Option<u64> {
        text.parse::<Value>().ok()?.to_bits(ty.parse().unwrap()).ok()
    }

    #[test]
    fn values_take_the_type_of_the_constant() {
        for (text, ty, want) in [
            ("255", "u8", 0xff),
            ("-128", "i8", 0x80),
            ("0xFFFFFFFFFFFFFFFF", "u64", u64::MAX),
            ("-9223372036854775808", "i64", 1 << 63),
            ("1e3", "u32", 1000),
            ("1", "bool", 1),
            ("false", "bool", 0),
            ("2", "f32", 0x4000_0000),
            ("-0", "f32", 0x8000_0000),
            ("-0", "u32", 0),
            ("-inf", "f16", 0xfc00),
            ("0.1", "f64", 0.1f64.to_bits()),
        ] {
            assert_eq!(bits(text, ty), Some(want), "{text} as {ty}");
        }
    }

    #[test]
    fn values_that_would_change_are_refused() {
        for (text, ty) in [
            ("256", "u8"),
            ("128", "i8"),
            ("-1", "u64"),
            ("0.5", "i32"),
            ("nan", "i32"),
            ("inf", "u64"),
            ("2", "bool"),
            ("true", "f32"),
            ("true", "u32"),
            ("1e39", "f32"),
            ("70000", "f16"),
            ("1,5", "f32"),
            ("", "u32"),
        ] {
            assert_eq!(bits(text, ty), None, "{text} as {ty}");
        }
    }
}

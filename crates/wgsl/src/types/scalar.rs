//! Scalar types, and the conversions between them that need no cast.

use std::ops::RangeInclusive;

use half::f16;

use crate::words::words;

words! {
    /// The last five come from wgpu.
    pub enum Scalar {
        Bool "bool", AbstractInt "abstract integer", AbstractFloat "abstract float", I32 "i32", U32 "u32", F32 "f32",
        F16 "f16", I64 "i64", U64 "u64", F64 "f64", I16 "i16", U16 "u16",
    }
}

use Scalar::*;

impl Scalar {
    pub(crate) fn is_float(self) -> bool {
        Scalars::FLOATS.has(self)
    }

    pub(crate) fn is_integer(self) -> bool {
        Scalars::INTEGERS.has(self)
    }

    pub(crate) fn is_signed_integer(self) -> bool {
        matches!(self, AbstractInt | I16 | I32 | I64)
    }

    pub(crate) fn is_abstract(self) -> bool {
        matches!(self, AbstractInt | AbstractFloat)
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            F16 | I16 | U16 => 16,
            Bool | I32 | U32 | F32 => 32,
            AbstractInt | AbstractFloat | I64 | U64 | F64 => 64,
        }
    }

    /// What it becomes where nothing asks for a type.
    pub(crate) fn concrete(self) -> Scalar {
        match self {
            AbstractInt => I32,
            AbstractFloat => F32,
            _ => self,
        }
    }

    pub(crate) fn converts_to(self, to: Scalar) -> bool {
        self == to || (self == AbstractInt && to != Bool) || (self == AbstractFloat && to.is_float())
    }

    /// The one of the two that the other converts to.
    pub(crate) fn common(self, other: Scalar) -> Option<Scalar> {
        if self.converts_to(other) { Some(other) } else { other.converts_to(self).then_some(self) }
    }

    /// The values of an integer type.
    pub(crate) fn range(self) -> RangeInclusive<i128> {
        let half = 1 << (self.bits() - 1);
        if self.is_signed_integer() { -half..=half - 1 } else { 0..=2 * half - 1 }
    }

    /// The value of this integer type that has the low bits of `value`.
    pub(crate) fn wrap(self, value: i128) -> i128 {
        let unused = 128 - self.bits();
        if self.is_signed_integer() { value << unused >> unused } else { ((value << unused) as u128 >> unused) as i128 }
    }

    /// The nearest value of this float type, which is infinite on overflow.
    pub(crate) fn round(self, value: f64) -> f64 {
        match self {
            F32 => f64::from(value as f32),
            F16 => f16::from_f64(value).to_f64(),
            _ => value,
        }
    }

    /// The least and the greatest value that both this float type and an integer type hold.
    pub(crate) fn range_shared_with(self, integer: Scalar) -> (f64, f64) {
        let (precision, largest) = match self {
            F16 => (11, f16::MAX.to_f64()),
            F32 => (24, f32::MAX.into()),
            _ => (53, f64::MAX),
        };
        let (least, greatest) = integer.range().into_inner();
        let dropped = (greatest.ilog2() + 1).saturating_sub(precision);
        ((least as f64).max(-largest), ((greatest >> dropped << dropped) as f64).min(largest))
    }

    /// How memory holds a constant of this type, given as an integer or the bits of an `f64`.
    pub(crate) fn encode(self, bits: u64) -> u64 {
        match self {
            F32 => (f64::from_bits(bits) as f32).to_bits().into(),
            F16 => f16::from_f64(f64::from_bits(bits)).to_bits().into(),
            _ => bits & u64::MAX >> (64 - self.bits()),
        }
    }

    /// The reverse of `encode`.
    pub(crate) fn decode(self, bits: u64) -> u64 {
        match self {
            F32 => f64::from(f32::from_bits(bits as u32)).to_bits(),
            F16 => f16::from_bits(bits as u16).to_f64().to_bits(),
            Bool => (bits != 0).into(),
            _ => self.wrap(bits.into()) as u64,
        }
    }
}

/// A set of scalar types.
#[derive(Clone, Copy)]
pub struct Scalars(u16);

impl Scalars {
    pub const BOOL: Scalars = Scalars::of(&[Bool]);
    pub const FLOATS: Scalars = Scalars::of(&[AbstractFloat, F16, F32, F64]);
    pub const CONCRETE_INTEGERS: Scalars = Scalars::of(&[I16, U16, I32, U32, I64, U64]);
    pub const INTEGERS: Scalars = Scalars::of(&[AbstractInt]).and(Scalars::CONCRETE_INTEGERS);
    pub const SIGNED: Scalars = Scalars::of(&[AbstractInt, I16, I32, I64]).and(Scalars::FLOATS);
    pub const NUMBERS: Scalars = Scalars::INTEGERS.and(Scalars::FLOATS);
    pub const ANY: Scalars = Scalars::NUMBERS.and(Scalars::BOOL);

    pub const fn of(mut scalars: &[Scalar]) -> Scalars {
        let mut set = 0;
        while let [first, rest @ ..] = scalars {
            (set, scalars) = (set | 1 << *first as u16, rest);
        }
        Scalars(set)
    }

    pub const fn and(self, other: Scalars) -> Scalars {
        Scalars(self.0 | other.0)
    }

    pub fn concrete(self) -> Scalars {
        Scalars(self.0 & !Scalars::of(&[AbstractInt, AbstractFloat]).0)
    }

    pub fn has(self, scalar: Scalar) -> bool {
        self.0 >> scalar as u16 & 1 != 0
    }

    /// The member to which `from` converts with the lowest rank.
    pub fn best_for(self, from: Scalar) -> Option<Scalar> {
        [from, I32, U32, AbstractFloat, F32, F16].into_iter().find(|&to| self.has(to) && from.converts_to(to))
    }
}

//! Constant arithmetic on integers. Concrete ones wrap, and abstract ones must not overflow.
//!
//! The checker has already refused a divisor of zero, a shift that is too long, and a field that does not fit.

use super::Lanes;
use super::evaluate::{Evaluated, Fault, lanewise};
use crate::builtins::Builtin;
use crate::syntax::Binary;
use crate::types::Scalar;

#[derive(Clone, Copy)]
pub struct Integers(pub Scalar);

impl Integers {
    fn exact(self, value: i128) -> Evaluated<i128> {
        if self.0.range().contains(&value) { Ok(value) } else { Err(Fault::Overflow(self.0)) }
    }

    fn wrapped(self, value: i128) -> Evaluated<i128> {
        if self.0.is_abstract() { self.exact(value) } else { Ok(self.0.wrap(value)) }
    }

    pub fn binary(self, operator: Binary, a: i128, b: i128) -> Evaluated<i128> {
        let quotient = || self.exact(a.checked_div(b).ok_or(Fault::Overflow(self.0))?);
        match operator {
            Binary::Add => self.wrapped(a + b),
            Binary::Subtract => self.wrapped(a - b),
            Binary::Multiply => self.wrapped(a.wrapping_mul(b)),
            Binary::Divide => quotient(),
            Binary::Remainder => Ok(a - b * quotient()?),
            Binary::And => Ok(a & b),
            Binary::Or => Ok(a | b),
            Binary::Xor => Ok(a ^ b),
            Binary::ShiftLeft => self.exact(a << b.min(64)),
            Binary::ShiftRight => Ok(a >> b.min(64)),
            _ => unreachable!("`{operator}` gives a boolean"),
        }
    }

    pub fn builtin(self, builtin: Builtin, arguments: &[Lanes<i128>]) -> Evaluated<Lanes<i128>> {
        if builtin != Builtin::Dot {
            return lanewise(arguments, |x| Ok(self.0.wrap(self.lane(builtin, x))));
        }
        let products = lanewise(arguments, |x| self.binary(Binary::Multiply, x[0], x[1]))?;
        Ok(smallvec::smallvec![products.into_iter().try_fold(0, |sum, product| self.wrapped(sum + product))?])
    }

    fn lane(self, builtin: Builtin, x: &[i128]) -> i128 {
        let width = self.0.bits();
        let bits = self.0.encode(x[0] as u64);
        let mask = |count: i128| (1 << count.min(64)) - 1;
        match builtin {
            Builtin::Abs => x[0].abs(),
            Builtin::Sign => x[0].signum(),
            Builtin::Min => x[0].min(x[1]),
            Builtin::Max => x[0].max(x[1]),
            Builtin::Clamp => x[0].max(x[1]).min(x[2]),
            Builtin::CountOneBits => bits.count_ones().into(),
            Builtin::CountLeadingZeros => (bits.leading_zeros() - (64 - width)).into(),
            Builtin::CountTrailingZeros => bits.trailing_zeros().min(width).into(),
            Builtin::FirstLeadingBit => x[0].max(!x[0]).checked_ilog2().map_or(-1, i128::from),
            Builtin::FirstTrailingBit if bits == 0 => -1,
            Builtin::FirstTrailingBit => bits.trailing_zeros().into(),
            Builtin::ReverseBits => (bits.reverse_bits() >> (64 - width)).into(),
            Builtin::ExtractBits => {
                let field = x[0] >> x[1].min(64) & mask(x[2]);
                let is_negative = self.0.is_signed_integer() && field > mask(x[2]) / 2;
                if is_negative { field | !mask(x[2]) } else { field }
            }
            Builtin::InsertBits => {
                let offset = x[2].min(64);
                x[0] & !(mask(x[3]) << offset) | (x[1] & mask(x[3])) << offset
            }
            _ => unreachable!("`{builtin}` takes no integers"),
        }
    }
}

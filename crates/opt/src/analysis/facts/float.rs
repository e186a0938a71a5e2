//! The kinds of value that a float may have.

use wavesmith_ir::{Flags, Inst, Op, Ty, float_value};

use super::Int;

/// A set of things that a float may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float(pub(super) u32);

const NAN: u32 = 1;
const SIGNALLING: u32 = 2;
const INFINITE: u32 = 4;
const ZERO: u32 = 8;
/// A number with its sign bit set, -0 included.
const NEGATIVE: u32 = 16;

const fn when(condition: bool, kinds: u32) -> u32 {
    if condition { kinds } else { 0 }
}

impl Float {
    pub const ANY: Float = Float(NAN | SIGNALLING | INFINITE | ZERO | NEGATIVE);
    const NUMBER: Float = Float(INFINITE | ZERO | NEGATIVE);
    /// The empty set: finite and above zero.
    pub(super) const POSITIVE: Float = Float(0);

    /// What may be either of the two.
    pub(super) fn join(self, other: Float) -> Float {
        Float(self.0 | other.0)
    }

    /// The f16 in the low bits of an i32, after `And` or `Xor` with a constant.
    pub(super) fn masked(self, op: Op, mask: u64) -> Float {
        match (op, mask as u16) {
            (Op::And, 0xffff) => self,
            (Op::And, 0x7fff) => Float(self.0 & !NEGATIVE),
            (Op::Xor, 0x8000) => Float(self.0 | NEGATIVE),
            _ => Float::ANY,
        }
    }

    pub fn never_nan(self) -> bool {
        self.0 & NAN == 0
    }

    pub fn never_signalling(self) -> bool {
        self.0 & SIGNALLING == 0
    }

    pub fn never_infinite(self) -> bool {
        self.0 & INFINITE == 0
    }

    pub fn never_zero(self) -> bool {
        self.0 & ZERO == 0
    }

    /// Whether the sign bit is clear, unless the value is NaN.
    pub fn never_negative(self) -> bool {
        self.0 & NEGATIVE == 0
    }

    pub(super) fn exactly(ty: Ty, bits: u64) -> Float {
        let value = float_value(ty, bits);
        if value.is_nan() {
            let quiet_bit = match ty {
                Ty::F16 => 9,
                Ty::F32 => 22,
                _ => 51,
            };
            return Float(NAN | when(bits >> quiet_bit & 1 == 0, SIGNALLING));
        }
        Float(when(value.is_infinite(), INFINITE) | when(value == 0.0, ZERO) | when(value.is_sign_negative(), NEGATIVE))
    }

    /// The result of `SToF` or `UToF`.
    pub(super) fn converted(inst: &Inst, from: &Int) -> Float {
        let negative = inst.op == Op::SToF && !from.is_non_negative();
        let overflows = inst.ty == Ty::F16 && !from.fits_unsigned(15) && !(negative && from.fits_signed(16));
        Float(when(overflows, INFINITE) | when(from.min == 0, ZERO) | when(negative, NEGATIVE))
    }

    /// The result of an operation on floats of type `from`.
    pub(super) fn transfer(inst: &Inst, from: Ty, [Float(a), Float(b), Float(c)]: [Float; 3]) -> Float {
        let product = || {
            if inst.left() == inst.right() {
                return a & NAN | INFINITE | ZERO;
            }
            let invalid = a & ZERO != 0 && b & INFINITE != 0 || a & INFINITE != 0 && b & ZERO != 0;
            (a | b) & (NAN | NEGATIVE) | when(invalid, NAN) | INFINITE | ZERO
        };
        let sum = |x: u32, y: u32| {
            let cancels = (x | y) & NEGATIVE != 0;
            let invalid = cancels && x & y & INFINITE != 0;
            (x | y) & NAN | x & y & ZERO | when(cancels, NEGATIVE | ZERO) | when(invalid, NAN) | INFINITE
        };
        let root_nan = when(a & (NAN | NEGATIVE) != 0, NAN) | a & NEGATIVE;
        let chosen = (a | b) & Float::NUMBER.0 | when(a & b & NAN != 0, NAN | (a | b) & SIGNALLING);
        let is_positive_number = |x: u32| x & (NAN | NEGATIVE) == 0;
        let kinds = match inst.op {
            Op::Copy => a,
            Op::FNeg => a | NEGATIVE,
            Op::FAbs => a & !NEGATIVE,
            Op::FAdd => sum(a, b),
            Op::FSub => sum(a, b | NEGATIVE),
            Op::FMul => product(),
            Op::Fma => sum(product(), c),
            Op::FDiv => (a | b) & (NAN | NEGATIVE) | when(a & b & (ZERO | INFINITE) != 0, NAN) | INFINITE | ZERO,
            Op::FMax if is_positive_number(a) || is_positive_number(b) => {
                let above_zero = [a, b].iter().any(|&x| is_positive_number(x) && x & ZERO == 0);
                chosen & !(NEGATIVE | when(above_zero, ZERO))
            }
            Op::FMin | Op::FMax => chosen,
            Op::Sqrt => root_nan | a & (ZERO | INFINITE),
            Op::Rsqrt => root_nan | ZERO | INFINITE,
            Op::Exp2 => a & NAN | ZERO | INFINITE,
            Op::Log2 | Op::SinTurns | Op::CosTurns => NAN | Float::NUMBER.0,
            Op::Floor | Op::Ceil | Op::RoundZero | Op::RoundEven => a | ZERO,
            // A conversion quiets a signalling NaN.
            Op::FConvert => a & !SIGNALLING | when(inst.ty < from, ZERO | INFINITE),
            Op::HalfToFloat => a & !SIGNALLING,
            Op::FloatToHalf => a & !SIGNALLING | ZERO | INFINITE,
            _ => Float::ANY.0,
        };
        // An estimate that is refined may meet `0 * infinity`.
        let estimated = inst.flags.has(Flags::APPROXIMATE) && matches!(inst.op, Op::FDiv | Op::Sqrt | Op::Rsqrt);
        let assumed_away =
            when(inst.flags.has(Flags::NO_NAN), NAN | SIGNALLING) | when(inst.flags.has(Flags::NO_INFINITY), INFINITE);
        let any_sign = when(inst.flags.has(Flags::NO_SIGNED_ZERO) && kinds & ZERO != 0, NEGATIVE);
        Float((kinds | any_sign | when(estimated, NAN | INFINITE | ZERO)) & !assumed_away)
    }
}

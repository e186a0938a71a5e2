//! Maths functions, expanded inline and without branches.
//!
//! The elementary functions compute in f32, whatever the argument's type. Every fused multiply-add is explicit and no
//! step carries a liberty, so each target gives the same bits. Of the builder's [`Flags`], `NO_NAN` and `NO_INFINITY`
//! drop the handling of those values, and `APPROXIMATE` lets an exponential give 0 in place of a denormal.
//! With that flag, a target that has estimates of its own uses those for exponentials, logarithms, sines and cosines.
//!
//! Each polynomial is a minimax fit, rounded to f32 one coefficient at a time with the rest fitted again.
//! `docs/accuracy.md` gives the errors.

mod exponential;
mod representation;
mod rounding;
mod trigonometric;

pub use exponential::{acosh, asinh, atanh, cosh, exp, exp2, log, log2, pow, sinh, tanh};
pub use representation::{flush_denormal, frexp, ldexp, zero_unless_signed_like};
pub use rounding::{Rounding, convert_rounded, ldexp_toward_zero, toward_zero};
pub use trigonometric::{acos, asin, atan, atan2, cos, sin, tan};

use wavesmith_ir::{Builder, Flags, Op, Ty, Value};

/// Adding this to an f32 below 2^22 rounds it to an integer, which the sum's low bits then hold.
const ROUNDER: f32 = 12_582_912.0;

/// Runs `expand` with the builder's flags cleared, and passes it what they were.
fn exactly<T>(b: &mut Builder, expand: impl FnOnce(&mut Builder, Flags) -> T) -> T {
    let flags = std::mem::take(&mut b.float_flags);
    let result = expand(b, flags);
    b.float_flags = flags;
    result
}

/// Expands a function of floats of one type in f32.
fn in_f32<const N: usize>(
    b: &mut Builder,
    arguments: [Value; N],
    expand: impl FnOnce(&mut Single, [Value; N]) -> Value,
) -> Value {
    exactly(b, |b, flags| {
        let ty = b.ty(arguments[0]);
        let arguments = arguments.map(|argument| b.convert(Op::FConvert, Ty::F32, argument));
        let result = expand(&mut Single { b, flags }, arguments);
        b.convert(Op::FConvert, ty, result)
    })
}

/// A value, or an f32 that becomes a constant.
trait Operand: Copy {
    fn value(self, b: &mut Builder) -> Value;
}

impl Operand for Value {
    fn value(self, _: &mut Builder) -> Value {
        self
    }
}

impl Operand for f32 {
    fn value(self, b: &mut Builder) -> Value {
        b.constant(Ty::F32, self.to_bits().into())
    }
}

/// Builds f32 arithmetic.
struct Single<'a> {
    b: &'a mut Builder,
    /// What the source allows for the function as a whole.
    flags: Flags,
}

macro_rules! operations {
    ($($name:ident($($operand:ident),*) $op:ident;)*) => {
        $(fn $name(&mut self, $($operand: impl Operand),*) -> Value {
            let operands = [$($operand.value(self.b)),*];
            self.b.op(Op::$op, &operands)
        })*
    };
}

impl Single<'_> {
    /// The target's own estimate of a function of `x * scale`, if it has one that will do.
    fn estimate(&mut self, op: Op, x: Value, scale: f32) -> Option<Value> {
        (self.b.repertoire().estimates && self.flags.has(Flags::APPROXIMATE)).then(|| {
            let scaled = self.mul(x, scale);
            self.b.op(op, &[scaled])
        })
    }

    operations! {
        add(x, y) FAdd;
        sub(x, y) FSub;
        mul(x, y) FMul;
        div(x, y) FDiv;
        fma(x, y, z) Fma;
        min(x, y) FMin;
        max(x, y) FMax;
        abs(x) FAbs;
        sqrt(x) Sqrt;
        less(x, y) FLt;
        equal(x, y) FEq;
        select(condition, x, y) Select;
    }

    fn bits(&mut self, x: Value) -> Value {
        self.b.bitcast(Ty::I32, x)
    }

    fn float(&mut self, bits: Value) -> Value {
        self.b.bitcast(Ty::F32, bits)
    }

    /// `then` where `x < y`, else `otherwise`.
    fn if_less(&mut self, x: impl Operand, y: impl Operand, then: impl Operand, otherwise: impl Operand) -> Value {
        let less = self.less(x, y);
        self.select(less, then, otherwise)
    }

    /// Horner's rule; the constant term comes first.
    fn polynomial(&mut self, x: Value, coefficients: &[f32]) -> Value {
        let (last, rest) = coefficients.split_last().expect("a polynomial has a term");
        rest.iter().rev().fold(last.value(self.b), |sum, &coefficient| self.fma(sum, x, coefficient))
    }

    /// `x * polynomial(x * x)`.
    fn odd_polynomial(&mut self, x: Value, coefficients: &[f32]) -> Value {
        let square = self.mul(x, x);
        let factor = self.polynomial(square, coefficients);
        self.mul(factor, x)
    }

    /// `x`, negated where `source` has its sign bit set.
    fn times_sign(&mut self, x: Value, source: Value) -> Value {
        let source = self.bits(source);
        let sign = self.b.op_imm(Op::And, source, Ty::F32.sign_bit());
        self.flip(x, sign)
    }

    fn flip(&mut self, x: Value, sign: Value) -> Value {
        let bits = self.bits(x);
        let flipped = self.b.xor(bits, sign);
        self.float(flipped)
    }

    fn is_finite_only(&self) -> bool {
        self.flags.has(Flags::NO_NAN | Flags::NO_INFINITY)
    }
}

//! Built-in functions on floats, with the steps and roundings that strict mode gives them.

use std::f64::consts::PI;

use spirv::{GlslStd450Op as Glsl, Op as Spv};
use wavesmith_ir::{Builder, Op, Ty, Value, float_value};
use wavesmith_spirv::math;

use crate::generator::Generator;
use crate::spelling::{Operand, Part, scalars};

type Unary = fn(&mut Builder, Value) -> Value;

/// SPIR-V has these only up to 32 bits.
const ELEMENTARY: &[(Glsl, Unary)] = &[
    (Glsl::Sin, math::sin),
    (Glsl::Cos, math::cos),
    (Glsl::Tan, math::tan),
    (Glsl::Asin, math::asin),
    (Glsl::Acos, math::acos),
    (Glsl::Atan, math::atan),
    (Glsl::Sinh, math::sinh),
    (Glsl::Cosh, math::cosh),
    (Glsl::Tanh, math::tanh),
    (Glsl::Asinh, math::asinh),
    (Glsl::Acosh, math::acosh),
    (Glsl::Atanh, math::atanh),
    (Glsl::Exp, math::exp),
    (Glsl::Exp2, math::exp2),
    (Glsl::Log, math::log),
    (Glsl::Log2, math::log2),
    (Glsl::Radians, |b, x| with_number(b, Op::FMul, x, PI / 180.0)),
    (Glsl::Degrees, |b, x| with_number(b, Op::FMul, x, 180.0 / PI)),
];

/// Packing, unpacking, the type of a piece, and whether it has a sign.
const NORMALISED: &[(Glsl, Glsl, Ty, bool)] = &[
    (Glsl::PackSnorm4x8, Glsl::UnpackSnorm4x8, Ty::I8, true),
    (Glsl::PackUnorm4x8, Glsl::UnpackUnorm4x8, Ty::I8, false),
    (Glsl::PackSnorm2x16, Glsl::UnpackSnorm2x16, Ty::I16, true),
    (Glsl::PackUnorm2x16, Glsl::UnpackUnorm2x16, Ty::I16, false),
];

pub fn with_number(b: &mut Builder, op: Op, x: Value, number: f64) -> Value {
    let number = b.float(b.ty(x), number);
    b.op(op, &[x, number])
}

fn clamp(b: &mut Builder, x: Value, low: f64, high: f64) -> Value {
    let raised = with_number(b, Op::FMax, x, low);
    with_number(b, Op::FMin, raised, high)
}

/// Piece number `at` of a word.
pub fn piece(b: &mut Builder, word: Value, ty: Ty, at: usize) -> Value {
    let moved = b.op_imm(Op::LShr, word, at as u64 * u64::from(ty.bits()));
    b.resize(ty, moved, false)
}

/// The word that is made of these integers, lowest first.
pub fn joined(b: &mut Builder, pieces: &[Value]) -> Value {
    (0..).zip(pieces).fold(b.i32(0), |word, (at, &piece)| {
        let wide = b.resize(Ty::I32, piece, false);
        let moved = b.op_imm(Op::Shl, wide, at * u64::from(b.ty(piece).bits()));
        b.or(word, moved)
    })
}

impl Generator<'_> {
    pub fn float_function(&mut self, ty: Ty, depth: u32) -> Value {
        match self.random.below(10) {
            0..4 if ty != Ty::F64 => self.elementary(ty, depth),
            4 if ty == Ty::F32 => self.unpack(depth),
            5 | 6 => self.linear_algebra(ty, depth),
            _ => self.common_function(ty, depth),
        }
    }

    fn elementary(&mut self, ty: Ty, depth: u32) -> Value {
        let (mut x, y) = (self.value(ty, depth), self.operand(ty, 0));
        // Most inputs would be outside the domains of some.
        if self.random.one_in(2) {
            x = with_number(&mut self.b, Op::FMul, x, 1.0 / 32.0);
        }
        let (function, meaning) = self.random.pick(ELEMENTARY);
        match self.random.below(10) {
            0 => self.power(x, y),
            1 => self.call(Glsl::Atan2, &[x, y], |b| math::atan2(b, x, y)),
            _ => self.call(function, &[x], |b| meaning(b, x)),
        }
    }

    /// A constant exponent from 1 to 4 makes a product, with other bits than the general form has. The reader folds
    /// constants and the generator does not, so only a literal may have such a value.
    fn power(&mut self, x: Value, y: Value) -> Value {
        let ty = self.b.ty(x);
        if let Some(bits) = self.b.known(y) {
            return self.call(Glsl::Pow, &[x, y], |b| {
                let (wide, literal) = (b.convert(Op::FConvert, Ty::F32, x), b.float(Ty::F32, float_value(ty, bits)));
                let power = math::pow(b, wide, literal);
                b.convert(Op::FConvert, ty, power)
            });
        }
        let whole = self.b.op(Op::Floor, &[y]);
        let (small, other) = (clamp(&mut self.b, whole, 1.0, 4.0), self.b.float(ty, 2.5));
        let is_small = self.b.op(Op::FEq, &[y, small]);
        let y = self.b.select(is_small, other, y);
        self.call(Glsl::Pow, &[x, y], |b| math::pow(b, x, y))
    }

    fn common_function(&mut self, ty: Ty, depth: u32) -> Value {
        let [x, y, z] = [self.value(ty, depth), self.operand(ty, depth.min(1)), self.operand(ty, 0)];
        let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|number| self.b.float(ty, number));
        match self.random.below(13) {
            0 => self.call(Glsl::Fract, &[x], |b| {
                let whole = b.op(Op::Floor, &[x]);
                b.fsub(x, whole)
            }),
            1 => self.call(Glsl::FSign, &[x], |b| {
                let (is_positive, is_negative) = (b.op(Op::FLt, &[zero, x]), b.op(Op::FLt, &[x, zero]));
                let otherwise = b.select(is_positive, one, zero);
                b.select(is_negative, minus_one, otherwise)
            }),
            2 => self.call(Glsl::FMix, &[x, y, z], |b| {
                let rest = b.fsub(one, z);
                let (from, to) = (b.fmul(x, rest), b.fmul(y, z));
                b.fadd(from, to)
            }),
            3 => self.call(Glsl::Step, &[y, x], |b| {
                let is_below = b.op(Op::FLt, &[x, y]);
                b.select(is_below, zero, one)
            }),
            4 => self.call(Glsl::SmoothStep, &[y, z, x], |b| {
                let (part, span) = (b.fsub(x, y), b.fsub(z, y));
                let ratio = b.fdiv(part, span);
                let t = clamp(b, ratio, 0.0, 1.0);
                let (square, twice, three) = (b.fmul(t, t), b.fadd(t, t), b.float(ty, 3.0));
                let factor = b.fsub(three, twice);
                b.fmul(square, factor)
            }),
            5 | 6 => {
                let function = self.random.pick(&[Glsl::FClamp, Glsl::NClamp]);
                let (low, high) = self.random.pick(&[(y, z), (zero, one)]);
                self.call(function, &[x, low, high], |b| {
                    let raised = b.op(Op::FMax, &[x, low]);
                    b.op(Op::FMin, &[raised, high])
                })
            }
            7 => {
                let (op, rounding) = self.random.pick(&[(Spv::FRem, Op::RoundZero), (Spv::FMod, Op::Floor)]);
                self.call(op, &[x, y], |b| {
                    let quotient = b.fdiv(x, y);
                    let whole = b.op(rounding, &[quotient]);
                    let multiple = b.fmul(whole, y);
                    b.fsub(x, multiple)
                })
            }
            8 => {
                let exponent = self.value(Ty::I32, 0);
                let exponent = self.b.op_imm(Op::SRem, exponent, self.random.pick(&[0, 20, 300]));
                self.call(Glsl::Ldexp, &[x, exponent], |b| math::ldexp(b, x, exponent))
            }
            9 => {
                let at = self.random.below(2) as usize;
                let part = self.spell(Glsl::FrexpStruct, scalars(&[x]), Part::Member { of: [ty, Ty::I32], at }, |b| {
                    <[Value; 2]>::from(math::frexp(b, x))[at]
                });
                self.b.convert(Op::SToF, ty, part)
            }
            10 => self.spell(Glsl::ModfStruct, scalars(&[x]), Part::Member { of: [ty; 2], at: 0 }, |b| {
                let (whole, bits) = (b.op(Op::RoundZero, &[x]), b.bitcast(ty.as_int(), x));
                let sign = b.op_imm(Op::And, bits, ty.sign_bit());
                let (is_whole, nothing, fraction) = (b.op(Op::FEq, &[x, whole]), b.bitcast(ty, sign), b.fsub(x, whole));
                b.select(is_whole, nothing, fraction)
            }),
            11 if ty == Ty::F32 => self.call(Spv::QuantizeToF16, &[x], |b| {
                let half = b.convert(Op::FConvert, Ty::F16, x);
                let normal = math::flush_denormal(b, half);
                b.convert(Op::FConvert, ty, normal)
            }),
            _ => self.call(Glsl::Round, &[x], |b| b.op(Op::RoundEven, &[x])),
        }
    }

    fn unpack(&mut self, depth: u32) -> Value {
        let (word, (_, function, ty, signed)) = (self.value(Ty::I32, depth), self.random.pick(NORMALISED));
        let of = 32 / ty.bits() as usize;
        let at = self.random.below(of as u32) as usize;
        if of == 2 && self.random.one_in(2) {
            return self.spell(Glsl::UnpackHalf2x16, scalars(&[word]), Part::Component { of, at }, |b| {
                let bits = piece(b, word, ty, at);
                let half = b.bitcast(Ty::F16, bits);
                b.convert(Op::FConvert, Ty::F32, half)
            });
        }
        self.spell(function, scalars(&[word]), Part::Component { of, at }, |b| {
            let bits = piece(b, word, ty, at);
            let number = b.convert(if signed { Op::SToF } else { Op::UToF }, Ty::F32, bits);
            let ratio = with_number(b, Op::FDiv, number, (ty.mask() >> u32::from(signed)) as f64);
            with_number(b, Op::FMax, ratio, -1.0)
        })
    }

    /// An i32 made of several floats.
    pub fn packed_word(&mut self, depth: u32) -> Value {
        let (function, _, ty, signed) = self.random.pick(NORMALISED);
        let floats = self.components(Ty::F32, 32 / ty.bits() as usize, depth);
        let as_halves = ty == Ty::I16 && self.random.one_in(2);
        let floats: Vec<Value> = floats.into_iter().map(|x| if as_halves { self.without_nan(x) } else { x }).collect();
        let function = if as_halves { Glsl::PackHalf2x16 } else { function };
        self.spell(function, vec![Operand::Vector(floats.clone())], Part::Whole, |b| {
            let narrow = |&x: &Value| {
                if as_halves {
                    let half = b.convert(Op::FConvert, Ty::F16, x);
                    return b.bitcast(ty, half);
                }
                let clamped = clamp(b, x, if signed { -1.0 } else { 0.0 }, 1.0);
                let scaled = with_number(b, Op::FMul, clamped, (ty.mask() >> u32::from(signed)) as f64);
                let whole = b.op(Op::RoundEven, &[scaled]);
                b.convert(if signed { Op::FToS } else { Op::FToU }, ty, whole)
            };
            let pieces: Vec<Value> = floats.iter().map(narrow).collect();
            joined(b, &pieces)
        })
    }

    /// The comparisons and tests that the IR has no operation for.
    pub fn float_test(&mut self, ty: Ty, depth: u32) -> Value {
        let (x, y) = (self.value(ty, depth), self.operand(ty, depth));
        // Whether each holds when the first is less, equal, greater, or unordered.
        let (op, holds) = self.random.pick(&[
            (Spv::FOrdNotEqual, [true, false, true, false]),
            (Spv::FUnordEqual, [false, true, false, true]),
            (Spv::FUnordLessThan, [true, false, false, true]),
            (Spv::FUnordLessThanEqual, [true, true, false, true]),
            (Spv::FUnordGreaterThan, [false, false, true, true]),
            (Spv::FUnordGreaterThanEqual, [false, true, true, true]),
        ]);
        match self.random.below(8) {
            0 => self.call(Spv::IsNan, &[x], |b| b.op(Op::FNe, &[x, x])),
            1 => self.call(Spv::IsInf, &[x], |b| {
                let magnitude = b.fabs(x);
                with_number(b, Op::FEq, magnitude, f64::INFINITY)
            }),
            _ => self.call(op, &[x, y], |b| {
                let relations = [(Op::FLt, [x, y]), (Op::FEq, [x, y]), (Op::FLt, [y, x])].into_iter().zip(holds);
                relations.fold(b.bool(holds[3]), |otherwise, ((relation, operands), holds)| {
                    let (is_so, holds) = (b.op(relation, &operands), b.bool(holds));
                    b.select(is_so, holds, otherwise)
                })
            }),
        }
    }
}

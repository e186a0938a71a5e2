//! Sends each built-in function to the code that writes it, and writes those that compute on numbers.

use spirv::{GlslStd450Op as Glsl, Op};

use super::Emitter;
use super::operators::by_kind;
use super::writer::Id;
use crate::builtins::Builtin::{self, *};
use crate::builtins::Family;
use crate::error::Result;
use crate::program::Value;
use crate::types::{Scalar, TypeId};

/// The instruction of GLSL.std.450 that is all of a function, for this type of its first argument.
fn extended_instruction(builtin: Builtin, scalar: Scalar) -> Option<Glsl> {
    Some(match builtin {
        Abs if scalar.is_float() => Glsl::FAbs,
        Abs if scalar.is_signed_integer() => Glsl::SAbs,
        Acos => Glsl::Acos,
        Acosh => Glsl::Acosh,
        Asin => Glsl::Asin,
        Asinh => Glsl::Asinh,
        Atan => Glsl::Atan,
        Atan2 => Glsl::Atan2,
        Atanh => Glsl::Atanh,
        Ceil => Glsl::Ceil,
        Clamp if scalar.is_float() => Glsl::FClamp,
        Cos => Glsl::Cos,
        Cosh => Glsl::Cosh,
        Cross => Glsl::Cross,
        Degrees => Glsl::Degrees,
        Determinant => Glsl::Determinant,
        Distance => Glsl::Distance,
        Exp => Glsl::Exp,
        Exp2 => Glsl::Exp2,
        FaceForward => Glsl::FaceForward,
        FirstLeadingBit if scalar.is_signed_integer() => Glsl::FindSMsb,
        FirstLeadingBit => Glsl::FindUMsb,
        FirstTrailingBit => Glsl::FindILsb,
        Floor => Glsl::Floor,
        Fma => Glsl::Fma,
        Fract => Glsl::Fract,
        Frexp => Glsl::FrexpStruct,
        InverseSqrt => Glsl::InverseSqrt,
        Ldexp => Glsl::Ldexp,
        Length => Glsl::Length,
        Log => Glsl::Log,
        Log2 => Glsl::Log2,
        Max => by_kind(scalar, [Glsl::FMax, Glsl::SMax, Glsl::UMax]),
        Min => by_kind(scalar, [Glsl::FMin, Glsl::SMin, Glsl::UMin]),
        Modf => Glsl::ModfStruct,
        Normalize => Glsl::Normalize,
        Pack2x16Float => Glsl::PackHalf2x16,
        Pow => Glsl::Pow,
        Radians => Glsl::Radians,
        Reflect => Glsl::Reflect,
        Refract => Glsl::Refract,
        Round => Glsl::RoundEven,
        Sign if scalar.is_float() => Glsl::FSign,
        Sign => Glsl::SSign,
        Sin => Glsl::Sin,
        Sinh => Glsl::Sinh,
        Smoothstep => Glsl::SmoothStep,
        Sqrt => Glsl::Sqrt,
        Step => Glsl::Step,
        Tan => Glsl::Tan,
        Tanh => Glsl::Tanh,
        Trunc => Glsl::Trunc,
        Unpack2x16Float => Glsl::UnpackHalf2x16,
        Unpack2x16Snorm => Glsl::UnpackSnorm2x16,
        Unpack2x16Unorm => Glsl::UnpackUnorm2x16,
        Unpack4x8Snorm => Glsl::UnpackSnorm4x8,
        Unpack4x8Unorm => Glsl::UnpackUnorm4x8,
        _ => return None,
    })
}

impl Emitter<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin, ty: TypeId, arguments: &[Value]) -> Result<Id> {
        Ok(match builtin.family() {
            Family::Constant | Family::Bitcast => self.computation(builtin, ty, arguments),
            Family::Subgroup => self.subgroup_operation(builtin, ty, arguments),
            Family::Texture => self.texture_function(builtin, ty, arguments),
            Family::Barrier => {
                self.barrier(builtin);
                0
            }
            Family::Atomic => {
                let place = self.place(arguments[0]);
                self.atomic(builtin, ty, place, &arguments[1..])
            }
            Family::Memory => match (builtin, self.place(arguments[0])) {
                (ArrayLength, place) => self.array_length(place),
                (BufferLength, place) => self.buffer_length(place),
                (_, place) => self.uniform_load(ty, place)?,
            },
            Family::Derivative => unreachable!("only a fragment shader has derivatives"),
        })
    }

    fn computation(&mut self, builtin: Builtin, ty: TypeId, arguments: &[Value]) -> Id {
        let (first_type, mut x) = (self.program.type_of(arguments[0]), self.values(arguments));
        let scalar = self.types.scalar_of(first_type).expect("it takes numbers");
        if let Some(op) = extended_instruction(builtin, scalar) {
            return self.glsl(op, ty, &x);
        }
        match builtin {
            All => self.op(Op::All, ty, &x),
            Any => self.op(Op::Any, ty, &x),
            Bitcast => self.bitcast(first_type, ty, x[0]),
            Select => self.op(Op::Select, ty, &[x[2], x[1], x[0]]),
            Transpose => self.op(Op::Transpose, ty, &x),
            QuantizeToF16 => self.op(Op::QuantizeToF16, ty, &x),
            CountOneBits => self.op(Op::BitCount, ty, &x),
            ReverseBits => self.op(Op::BitReverse, ty, &x),
            Dot if scalar.is_float() => self.op(Op::Dot, ty, &x),
            Dot => {
                let products = self.op(Op::IMul, first_type, &x);
                self.combine_components(Op::IAdd, first_type, products)
            }
            // SPIR-V leaves the result open if the bounds are the wrong way round.
            Clamp => {
                let [min, max] = [Min, Max].map(|bound| extended_instruction(bound, scalar).expect("each has one"));
                let raised = self.glsl(max, ty, &[x[0], x[1]]);
                self.glsl(min, ty, &[raised, x[2]])
            }
            Saturate => {
                let operands = [x[0], self.float(ty, 0.0), self.float(ty, 1.0)];
                self.glsl(Glsl::FClamp, ty, &operands)
            }
            Mix => {
                if self.program.type_of(arguments[2]) != ty {
                    x[2] = self.splat(ty, x[2]);
                }
                self.glsl(Glsl::FMix, ty, &x)
            }
            CountLeadingZeros => {
                let operands = [self.number(ty, (scalar.bits() - 1).into()), self.glsl(Glsl::FindUMsb, ty, &x)];
                self.op(Op::ISub, ty, &operands)
            }
            CountTrailingZeros => {
                let operands = [self.number(ty, scalar.bits().into()), self.glsl(Glsl::FindILsb, ty, &x)];
                self.glsl(Glsl::UMin, ty, &operands)
            }
            ExtractBits | InsertBits => {
                let [.., offset, count] = &mut x[..] else { unreachable!("it takes a field") };
                let width = self.uint(scalar.bits());
                *offset = self.glsl(Glsl::UMin, TypeId::U32, &[*offset, width]);
                let room = self.op(Op::ISub, TypeId::U32, &[width, *offset]);
                *count = self.glsl(Glsl::UMin, TypeId::U32, &[*count, room]);
                let extract = if scalar.is_signed_integer() { Op::BitFieldSExtract } else { Op::BitFieldUExtract };
                self.op(if builtin == InsertBits { Op::BitFieldInsert } else { extract }, ty, &x)
            }
            _ => self.packing(builtin, ty, first_type, &x),
        }
    }

    pub(super) fn combine_components(&mut self, op: Op, ty: TypeId, vector: Id) -> Id {
        let scalar = self.types.part(ty, 0);
        (1..self.types.part_count(ty)).fold(self.extract(scalar, vector, 0), |so_far, index| {
            let component = self.extract(scalar, vector, index);
            self.op(op, scalar, &[so_far, component])
        })
    }
}

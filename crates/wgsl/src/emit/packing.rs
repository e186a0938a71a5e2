//! The functions on fields of a word that GLSL.std.450 lacks, or rounds otherwise.

use spirv::{Capability, GlslStd450Op as Glsl, Op, PackedVectorFormat};

use super::Emitter;
use super::writer::{Id, Ids};
use crate::builtins::Builtin::{self, *};
use crate::types::{Scalar, TypeId};

impl Emitter<'_> {
    /// `from` is the type of the first argument.
    pub(super) fn packing(&mut self, builtin: Builtin, ty: TypeId, from: TypeId, x: &[Id]) -> Id {
        match builtin {
            Pack4x8Snorm => self.pack_normalised(from, x[0], -1.0, 127.0),
            Pack4x8Unorm => self.pack_normalised(from, x[0], 0.0, 255.0),
            Pack2x16Snorm => self.pack_normalised(from, x[0], -1.0, 32767.0),
            Pack2x16Unorm => self.pack_normalised(from, x[0], 0.0, 65535.0),
            Pack4xI8 | Pack4xU8 => self.pack(from, x[0]),
            Pack4xI8Clamp => {
                let operands = [x[0], self.number(from, -128i64 as u64), self.number(from, 127)];
                let clamped = self.glsl(Glsl::SClamp, from, &operands);
                self.pack(from, clamped)
            }
            Pack4xU8Clamp => {
                let operands = [x[0], self.number(from, 255)];
                let clamped = self.glsl(Glsl::UMin, from, &operands);
                self.pack(from, clamped)
            }
            Unpack4xI8 | Unpack4xU8 => {
                let (scalar, bits) = (self.types.part(ty, 0), self.uint(8));
                let word = self.bitcast(from, scalar, x[0]);
                let op = if builtin == Unpack4xI8 { Op::BitFieldSExtract } else { Op::BitFieldUExtract };
                let fields = [0, 8, 16, 24].map(|offset| {
                    let offset = self.uint(offset);
                    self.op(op, scalar, &[word, offset, bits])
                });
                self.op(Op::CompositeConstruct, ty, &fields)
            }
            Dot4I8Packed | Dot4U8Packed => {
                self.module.need(Capability::DotProduct);
                self.module.need(Capability::DotProductInput4x8BitPacked);
                let op = if builtin == Dot4I8Packed { Op::SDot } else { Op::UDot };
                self.op(op, ty, &[x[0], x[1], PackedVectorFormat::PackedVectorFormat4x8Bit as u32])
            }
            _ => unreachable!("`{builtin}` packs nothing"),
        }
    }

    /// WGSL adds a half and rounds down.
    fn pack_normalised(&mut self, ty: TypeId, vector: Id, least: f64, scale: f64) -> Id {
        let [least, one, scale, half] = [least, 1.0, scale, 0.5].map(|value| self.float(ty, value));
        let clamped = self.glsl(Glsl::NClamp, ty, &[vector, least, one]);
        let scaled = self.op(Op::FMul, ty, &[clamped, scale]);
        let raised = self.op(Op::FAdd, ty, &[scaled, half]);
        let rounded = self.glsl(Glsl::Floor, ty, &[raised]);
        let integers = TypeId::vector(Scalar::I32, self.types.part_count(ty) as u8);
        let fields = self.op(Op::ConvertFToS, integers, &[rounded]);
        self.pack(integers, fields)
    }

    /// Joins the low bits of a vector's components into a word.
    fn pack(&mut self, ty: TypeId, vector: Id) -> Id {
        let count = self.types.part_count(ty);
        let (bits, unsigned) = (32 / count, TypeId::vector(Scalar::U32, count as u8));
        let (vector, mask) = (self.bitcast(ty, unsigned, vector), self.number(unsigned, (1 << bits) - 1));
        let fields = self.op(Op::BitwiseAnd, unsigned, &[vector, mask]);
        let (offsets, vector_type): (Ids, _) =
            ((0..count).map(|index| self.uint(index * bits)).collect(), self.ty(unsigned));
        let offsets = self.module.share(Op::ConstantComposite, Some(vector_type), &offsets);
        let placed = self.op(Op::ShiftLeftLogical, unsigned, &[fields, offsets]);
        self.combine_components(Op::BitwiseOr, unsigned, placed)
    }
}

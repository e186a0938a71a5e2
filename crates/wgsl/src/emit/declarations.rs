//! Declares types and constants, each when it is first needed.

use spirv::{Capability, Decoration, Op, StorageClass};

use super::Emitter;
use super::writer::{Id, Ids};
use crate::constant::ConstantId;
use crate::types::{Count, Scalar, Type, TypeId};

/// Vulkan wants offsets and strides on the types in buffers, and on no others. So arrays and structs have several forms.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// That of values.
    Plain,
    Explicit,
    /// A struct that is a whole buffer.
    Block,
}

impl Emitter<'_> {
    #[inline]
    pub(super) fn ty(&mut self, ty: TypeId) -> Id {
        match self.type_ids[ty.index()][Layout::Plain as usize] {
            0 => self.laid_out(ty, Layout::Plain),
            id => id,
        }
    }

    pub(super) fn laid_out(&mut self, ty: TypeId, layout: Layout) -> Id {
        if self.type_ids[ty.index()][layout as usize] == 0 {
            self.type_ids[ty.index()][layout as usize] = self.declare_type(ty, layout);
        }
        self.type_ids[ty.index()][layout as usize]
    }

    pub(super) fn pointer_type(&mut self, class: StorageClass, ty: TypeId, layout: Layout) -> Id {
        let pointee = self.laid_out(ty, layout);
        self.module.share(Op::TypePointer, None, &[class as u32, pointee])
    }

    fn declare_type(&mut self, ty: TypeId, layout: Layout) -> Id {
        match self.types[ty] {
            Type::Array(element, count) => self.array_type(element, count, layout),
            Type::Buffer(count) => {
                let units = match count {
                    Count::Fixed(bytes) => Count::Fixed(bytes.div_ceil(self.buffer_unit.bits() / 8)),
                    _ => count,
                };
                self.array_type(TypeId::scalar(self.buffer_unit), units, layout)
            }
            Type::BindingArray(element, count) => {
                if count == Count::Runtime {
                    self.module.need(Capability::RuntimeDescriptorArray);
                }
                let element = self.laid_out(element, if layout == Layout::Plain { layout } else { Layout::Block });
                self.sequence_type(element, count)
            }
            Type::Struct(_) | Type::Pair(..) => self.struct_type(ty, layout),
            _ if layout != Layout::Plain => self.ty(ty),
            Type::Void => self.module.declare(Op::TypeVoid, None, &[]),
            Type::Scalar(scalar) => self.scalar_type(scalar),
            Type::Atomic(scalar) => self.ty(TypeId::scalar(scalar)),
            Type::Vector(scalar, width) => {
                let component = self.ty(TypeId::scalar(scalar));
                self.module.declare(Op::TypeVector, None, &[component, width.into()])
            }
            Type::Matrix { scalar, columns, rows } => {
                let column = self.ty(TypeId::vector(scalar, rows));
                self.module.declare(Op::TypeMatrix, None, &[column, columns.into()])
            }
            Type::Texture(texture) => self.image_type(texture),
            Type::Sampler | Type::ComparisonSampler => self.module.share(Op::TypeSampler, None, &[]),
            Type::Pointer(..) => unreachable!("a pointer is a place, and not a value"),
        }
    }

    fn scalar_type(&mut self, scalar: Scalar) -> Id {
        match scalar {
            Scalar::Bool => return self.module.declare(Op::TypeBool, None, &[]),
            Scalar::F16 => self.module.need(Capability::Float16),
            Scalar::F64 => self.module.need(Capability::Float64),
            Scalar::I16 | Scalar::U16 => self.module.need(Capability::Int16),
            Scalar::I64 | Scalar::U64 => self.module.need(Capability::Int64),
            Scalar::I32 | Scalar::U32 | Scalar::F32 => {}
            Scalar::AbstractInt | Scalar::AbstractFloat => unreachable!("no abstract value is left at run time"),
        }
        if scalar.is_float() {
            self.module.declare(Op::TypeFloat, None, &[scalar.bits()])
        } else {
            self.module.declare(Op::TypeInt, None, &[scalar.bits(), scalar.is_signed_integer().into()])
        }
    }

    fn sequence_type(&mut self, element: Id, count: Count) -> Id {
        let Count::Fixed(count) = count else { return self.module.declare(Op::TypeRuntimeArray, None, &[element]) };
        let count = self.uint(count);
        self.module.declare(Op::TypeArray, None, &[element, count])
    }

    fn array_type(&mut self, element: TypeId, count: Count, layout: Layout) -> Id {
        let part = self.laid_out(element, layout);
        let id = self.sequence_type(part, count);
        if layout != Layout::Plain {
            self.module.decorate(id, Decoration::ArrayStride, &[self.types.properties(element).stride() as u32]);
        }
        id
    }

    fn struct_type(&mut self, ty: TypeId, layout: Layout) -> Id {
        let (members, inner) =
            (self.types.members(ty), if layout == Layout::Plain { layout } else { Layout::Explicit });
        let parts: Ids = members.iter().map(|member| self.laid_out(member.ty, inner)).collect();
        let id = self.module.declare(Op::TypeStruct, None, &parts);
        if let Type::Struct(name) = self.types[ty] {
            self.module.name(id, &self.names[name]);
        }
        if layout == Layout::Block {
            self.module.decorate(id, Decoration::Block, &[]);
        }
        for (member, position) in members.iter().zip(0..) {
            self.module.name_member(id, position, &self.names[member.name]);
            if layout != Layout::Plain {
                self.place_member(id, position, member.ty, member.offset);
            }
        }
        id
    }

    pub(super) fn place_member(&mut self, id: Id, position: u32, mut ty: TypeId, offset: u32) {
        self.module.decorate_member(id, position, Decoration::Offset, &[offset]);
        while let Type::Array(element, _) = self.types[ty] {
            ty = element;
        }
        if let Type::Matrix { .. } = self.types[ty] {
            self.module.decorate_member(id, position, Decoration::ColMajor, &[]);
            self.module.decorate_member(id, position, Decoration::MatrixStride, &[self.types.properties(ty).alignment]);
        }
    }

    pub(super) fn constant(&mut self, id: ConstantId) -> Id {
        if self.constant_ids[id.index()] == 0 {
            let constants = &self.program.constants;
            let ty = constants.type_of(id);
            self.constant_ids[id.index()] = match (constants.bits(id), constants.parts(id)) {
                (Some(bits), _) => self.number(ty, bits),
                (None, []) => self.null(ty),
                (None, parts) => {
                    let (parts, ty): (Ids, _) = (parts.iter().map(|&part| self.constant(part)).collect(), self.ty(ty));
                    self.module.share(Op::ConstantComposite, Some(ty), &parts)
                }
            };
        }
        self.constant_ids[id.index()]
    }

    pub(super) fn null(&mut self, ty: TypeId) -> Id {
        let ty = self.ty(ty);
        self.module.share(Op::ConstantNull, Some(ty), &[])
    }

    /// A scalar, or a vector of equal scalars, from an integer or the bits of an `f64`.
    pub(super) fn number(&mut self, ty: TypeId, bits: u64) -> Id {
        let ((scalar, width), type_id) = (ty.as_vector().expect("it is a number"), Some(self.ty(ty)));
        if width > 1 {
            let component = self.number(TypeId::scalar(scalar), bits);
            return self.module.share(Op::ConstantComposite, type_id, &[component; 4][..width.into()]);
        }
        if scalar == Scalar::Bool {
            return self.module.share(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, type_id, &[]);
        }
        // SPIR-V extends the sign of a narrow integer through its word.
        let bits = if scalar.is_float() { scalar.encode(bits) } else { scalar.wrap(bits.into()) as u64 };
        let words = [bits as u32, (bits >> 32) as u32];
        self.module.share(Op::Constant, type_id, &words[..scalar.bits().div_ceil(32) as usize])
    }

    pub(super) fn float(&mut self, ty: TypeId, value: f64) -> Id {
        self.number(ty, value.to_bits())
    }

    pub(super) fn uint(&mut self, value: u32) -> Id {
        self.number(TypeId::U32, value.into())
    }
}

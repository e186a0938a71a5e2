//! Types, and where their scalars lie in memory.
//!
//! Sizes and counts saturate, so a type of any size can be declared; it is refused only where it is used.

use smallvec::{SmallVec, smallvec};
use spirv::{BuiltIn, Decoration, StorageClass};
use wavesmith_ir::Ty;

use crate::binary::Id;
use crate::error::{Result, invalid, require};
use crate::image::Handle;
use crate::limits;
use crate::module::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TypeId(u32);

/// Indexes the sizes, strides and offsets of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// As the decorations say.
    Explicit,
    /// Every scalar takes at least 4 bytes: private memory and constant tables.
    Cells,
    /// Every scalar is aligned to its size: workgroup memory.
    Packed,
}

/// How the struct member that holds a matrix lays it out. A stride of 0 means that no member says.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct MatrixLayout {
    pub stride: u32,
    pub row_major: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Void,
    Scalar,
    /// The pointee is an id, since it may be declared later. As a value, a pointer is one i64.
    Pointer(StorageClass, Id),
    /// An image or a sampler, which as a value is one i64 too.
    Handle(Handle),
    Vector(TypeId),
    Matrix(TypeId),
    Array(TypeId),
    RuntimeArray(TypeId),
    /// The index of its first member.
    Struct(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Type {
    pub kind: Kind,
    pub id: Id,
    /// The type of all its scalars; `Void` if there is a struct in it.
    pub scalar: Ty,
    pub signed: bool,
    pub has_array: bool,
    /// Whether a member anywhere in it is volatile or coherent.
    pub has_volatile: bool,
    /// The number of its elements or members.
    pub length: u32,
    pub scalars: u32,
    pub size: [u32; 3],
    /// Between elements. For a pointer, between the elements of the array that it points into.
    pub stride: [u32; 3],
    /// In the packed layout.
    alignment: u32,
}

impl Type {
    const VOID: Type = Type {
        kind: Kind::Void,
        id: 0,
        scalar: Ty::Void,
        signed: false,
        has_array: false,
        has_volatile: false,
        length: 0,
        scalars: 0,
        size: [0; 3],
        stride: [0; 3],
        alignment: 1,
    };

    /// Whether its values are kept in memory instead of being split.
    pub fn is_large(&self) -> bool {
        self.scalars > limits::SPLIT_SCALARS
    }

    pub fn element(&self) -> Option<TypeId> {
        match self.kind {
            Kind::Vector(of) | Kind::Matrix(of) | Kind::Array(of) | Kind::RuntimeArray(of) => Some(of),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub ty: TypeId,
    pub name: &'a [u32],
    /// The number of scalars in the members before it.
    pub first_scalar: u32,
    pub offset: [u32; 3],
    pub matrix: MatrixLayout,
    pub volatile: bool,
    pub read_only: bool,
    pub restrict: bool,
    pub builtin: Option<BuiltIn>,
}

/// The type and offset of each scalar of a value, in order.
pub(crate) type Leaves = SmallVec<[(Ty, u32); 4]>;

pub(crate) struct Types<'a> {
    types: Vec<Type>,
    members: Vec<Member<'a>>,
}

impl std::ops::Index<TypeId> for Types<'_> {
    type Output = Type;

    #[inline]
    fn index(&self, ty: TypeId) -> &Type {
        &self.types[ty.0 as usize]
    }
}

impl<'a> Types<'a> {
    pub fn new() -> Self {
        Types { types: Vec::with_capacity(32), members: Vec::new() }
    }

    fn add(&mut self, ty: Type) -> TypeId {
        self.types.push(ty);
        TypeId(self.types.len() as u32 - 1)
    }

    pub fn add_void(&mut self, id: Id) -> TypeId {
        self.add(Type { id, ..Type::VOID })
    }

    pub fn add_scalar(&mut self, id: Id, scalar: Ty, signed: bool) -> TypeId {
        let bytes = if scalar == Ty::Bool { 4 } else { scalar.bytes() };
        let size = [bytes, bytes.max(4), bytes];
        self.add(Type { kind: Kind::Scalar, id, scalar, signed, scalars: 1, size, alignment: bytes, ..Type::VOID })
    }

    pub fn add_pointer(&mut self, id: Id, class: StorageClass, pointee: Id, stride: u32) -> TypeId {
        let ty = self.add_scalar(id, Ty::I64, false);
        let pointer = &mut self.types[ty.0 as usize];
        (pointer.kind, pointer.stride) = (Kind::Pointer(class, pointee), [stride, 0, 0]);
        ty
    }

    pub fn add_handle(&mut self, id: Id, handle: Handle) -> TypeId {
        let ty = self.add_scalar(id, Ty::I64, false);
        self.types[ty.0 as usize].kind = Kind::Handle(handle);
        ty
    }

    /// Completes a pointer that was declared ahead.
    pub fn set_pointee(&mut self, ty: TypeId, pointee: Id) -> Result<()> {
        let Kind::Pointer(_, unknown @ 0) = &mut self.types[ty.0 as usize].kind else {
            return Err(invalid!("a type is defined twice"));
        };
        *unknown = pointee;
        Ok(())
    }

    /// Adds a vector, a matrix or an array of `element`.
    pub fn add_sequence(
        &mut self,
        id: Id,
        kind: fn(TypeId) -> Kind,
        element: TypeId,
        length: u32,
        explicit_stride: Option<u32>,
    ) -> Result<TypeId> {
        let (of, kind) = (self[element], kind(element));
        let is_short = (2..=limits::COMPONENTS).contains(&length);
        let fits = match kind {
            Kind::Vector(_) => is_short && of.kind == Kind::Scalar,
            Kind::Matrix(_) => is_short && matches!(of.kind, Kind::Vector(_)) && of.scalar.is_float(),
            _ => of.kind != Kind::Void,
        };
        require!(fits, "the type %{id} can't have {length} elements of the type %{}", of.id);
        let mut stride = of.size;
        stride[Layout::Explicit as usize] = explicit_stride.unwrap_or(stride[Layout::Explicit as usize]);
        let is_unsized = matches!(kind, Kind::RuntimeArray(_));
        Ok(self.add(Type {
            kind,
            id,
            has_array: of.has_array || is_unsized || matches!(kind, Kind::Array(_)),
            length,
            scalars: if is_unsized { u32::MAX } else { of.scalars.saturating_mul(length) },
            size: stride.map(|stride| if is_unsized { u32::MAX } else { stride.saturating_mul(length) }),
            stride,
            ..of
        }))
    }

    pub fn add_struct(&mut self, id: Id, members: &[TypeId], module: &Module<'a>) -> Result<TypeId> {
        let start = self.members.len();
        let mut whole = Type { kind: Kind::Struct(start as u32), id, length: members.len() as u32, ..Type::VOID };
        let align = |offset: u32, to: u32| offset.checked_next_multiple_of(to).unwrap_or(u32::MAX);
        for &ty in members {
            let part = self[ty];
            require!(part.kind != Kind::Void, "a member of the struct %{id} has no type");
            let packed = align(whole.size[Layout::Packed as usize], part.alignment);
            let offset = [packed, whole.size[Layout::Cells as usize], packed];
            let (matrix, first_scalar) = (MatrixLayout::default(), whole.scalars);
            self.members.push(Member {
                ty,
                name: &[],
                first_scalar,
                offset,
                matrix,
                volatile: false,
                read_only: false,
                restrict: false,
                builtin: None,
            });
            whole.size = std::array::from_fn(|layout| offset[layout].saturating_add(part.size[layout]));
            whole.scalars = whole.scalars.saturating_add(part.scalars);
            whole.alignment = whole.alignment.max(part.alignment);
            whole.has_array |= part.has_array;
        }
        whole.size[Layout::Packed as usize] = align(whole.size[Layout::Packed as usize], whole.alignment);
        for note in module.notes(id) {
            let Some(member) = self.members[start..].get_mut(note.member as usize) else { continue };
            match note.decoration {
                None => member.name = note.operands,
                Some(Decoration::Offset) => member.offset[Layout::Explicit as usize] = note.number(),
                Some(Decoration::MatrixStride) => member.matrix.stride = note.number(),
                Some(Decoration::RowMajor) => member.matrix.row_major = true,
                Some(Decoration::Volatile | Decoration::Coherent) => member.volatile = true,
                Some(Decoration::NonWritable) => member.read_only = true,
                Some(Decoration::Restrict) => member.restrict = true,
                Some(Decoration::BuiltIn) => member.builtin = BuiltIn::from_u32(note.number()),
                _ => {}
            }
        }
        whole.has_volatile = self.members[start..].iter().any(|member| member.volatile || self[member.ty].has_volatile);
        let ends = self.members[start..].iter().map(|member| self.explicit_end(member));
        whole.size[Layout::Explicit as usize] = ends.max().unwrap_or(0);
        Ok(self.add(whole))
    }

    fn explicit_end(&self, member: &Member) -> u32 {
        let ty = &self[member.ty];
        let size = match ty.kind {
            Kind::Matrix(column) if member.matrix.stride != 0 => {
                let rows = self[column].length;
                let (lines, across) = if member.matrix.row_major { (rows, ty.length) } else { (ty.length, rows) };
                member.matrix.stride.saturating_mul(lines - 1).saturating_add(across * ty.scalar.bytes())
            }
            _ => ty.size[Layout::Explicit as usize],
        };
        member.offset[Layout::Explicit as usize].saturating_add(size)
    }

    /// A struct's members; none for any other type.
    pub fn members(&self, ty: TypeId) -> &[Member<'a>] {
        match self[ty].kind {
            Kind::Struct(start) => &self.members[start as usize..][..self[ty].length as usize],
            _ => &[],
        }
    }

    /// The type of an element or a member, and the number of scalars before it.
    pub fn part(&self, ty: TypeId, index: u32) -> Result<(TypeId, u32)> {
        require!(index < self[ty].length, "the type %{} has no part {index}", self[ty].id);
        Ok(match self[ty].element() {
            Some(element) => (element, self[element].scalars.saturating_mul(index)),
            None => (self.members(ty)[index as usize].ty, self.members(ty)[index as usize].first_scalar),
        })
    }

    /// The bytes between the elements of a vector, a matrix or an array.
    #[inline]
    pub fn stride(&self, ty: TypeId, layout: Layout, matrix: MatrixLayout) -> u32 {
        let ty = &self[ty];
        let is_decorated = layout == Layout::Explicit && matrix.stride != 0;
        match (ty.kind, matrix.row_major) {
            (Kind::Matrix(_), false) | (Kind::Vector(_), true) if is_decorated => matrix.stride,
            (Kind::Matrix(_), true) if is_decorated => ty.scalar.bytes(),
            _ => ty.stride[layout as usize],
        }
    }

    /// The scalars of a type that is not too large to list, and the number of steps that finding them took.
    pub fn leaves(&self, ty: TypeId, layout: Layout, matrix: MatrixLayout) -> (Leaves, usize) {
        let (mut leaves, mut steps) = (Leaves::new(), 0);
        let mut pending: SmallVec<[_; 8]> = smallvec![(ty, 0u32, matrix)];
        while let Some((ty, offset, matrix)) = pending.pop() {
            let info = &self[ty];
            let stride = self.stride(ty, layout, matrix);
            let elements = (0..info.length).map(|index| offset.wrapping_add(index.wrapping_mul(stride)));
            steps += 1;
            match info.kind {
                _ if info.scalars == 0 => {}
                Kind::Scalar | Kind::Pointer(..) | Kind::Handle(_) => leaves.push((info.scalar, offset)),
                Kind::Vector(_) => leaves.extend(elements.map(|offset| (info.scalar, offset))),
                Kind::Matrix(of) | Kind::Array(of) => pending.extend(elements.rev().map(|offset| (of, offset, matrix))),
                _ => pending.extend(
                    self.members(ty)
                        .iter()
                        .rev()
                        .map(|member| (member.ty, offset.wrapping_add(member.offset[layout as usize]), member.matrix)),
                ),
            }
        }
        (leaves, steps)
    }

    /// The ids of the types that device addresses point to.
    pub fn addressed(&self) -> impl Iterator<Item = Id> {
        self.types.iter().filter_map(|ty| match ty.kind {
            Kind::Pointer(StorageClass::PhysicalStorageBuffer, pointee) => Some(pointee),
            _ => None,
        })
    }
}

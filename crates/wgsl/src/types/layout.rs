//! Sizes, alignments and the other properties that a type takes from its parts.

use super::{Count, Scalar, Type, TypeId, Types};

#[derive(Clone, Copy)]
pub struct Properties {
    /// An array whose count is not known has one element here.
    pub size: u64,
    pub alignment: u32,
    /// The arrays and structs inside one another.
    pub depth: u32,
    pub scalar: Option<Scalar>,
    /// Whether it is data that memory can hold: not a pointer, a handle or a buffer.
    pub is_plain: bool,
    pub has_bool: bool,
    pub has_atomic: bool,
    /// Whether a member's `@align` is below the alignment of its type.
    pub is_misaligned: bool,
    pub is_runtime_sized: bool,
    pub is_override_sized: bool,
}

impl Properties {
    const OPAQUE: Properties = Properties {
        size: 0,
        alignment: 1,
        depth: 0,
        scalar: None,
        is_plain: false,
        has_bool: false,
        has_atomic: false,
        is_misaligned: false,
        is_runtime_sized: false,
        is_override_sized: false,
    };

    pub const EMPTY_STRUCT: Properties = Properties { is_plain: true, ..Properties::OPAQUE };

    fn of_vector(scalar: Scalar, width: u8) -> Properties {
        let bytes = scalar.concrete().bits() / 8;
        Properties {
            size: (bytes * u32::from(width)).into(),
            alignment: bytes * u32::from(width).next_power_of_two(),
            scalar: Some(scalar),
            has_bool: scalar == Scalar::Bool,
            ..Properties::EMPTY_STRUCT
        }
    }

    fn repeated(self, count: Count) -> Properties {
        Properties {
            size: self.stride().saturating_mul(if let Count::Fixed(count) = count { count.into() } else { 1 }),
            is_runtime_sized: count == Count::Runtime,
            is_override_sized: matches!(count, Count::Overridden(_)),
            ..self
        }
    }

    /// Adds a member to a struct, with its `@align` and `@size`, and returns its offset.
    pub fn append(&mut self, member: &Properties, alignment: Option<u32>, size: Option<u32>) -> u64 {
        let alignment = alignment.unwrap_or(member.alignment);
        let offset = self.size.next_multiple_of(alignment.into());
        self.size = offset + size.map_or(member.size, u64::from);
        self.alignment = self.alignment.max(alignment);
        self.depth = self.depth.max(member.depth + 1);
        self.has_bool |= member.has_bool;
        self.has_atomic |= member.has_atomic;
        self.is_misaligned |= member.is_misaligned || alignment < member.alignment;
        self.is_runtime_sized |= member.is_runtime_sized;
        offset
    }

    /// A struct that has all its members.
    pub fn padded(self) -> Properties {
        Properties { size: self.stride(), ..self }
    }

    /// The bytes from one to the next in an array.
    pub fn stride(&self) -> u64 {
        self.size.checked_next_multiple_of(self.alignment.into()).unwrap_or(u64::MAX)
    }

    /// Whether its size is known before the overrides are.
    pub fn is_fixed(&self) -> bool {
        self.is_plain && !self.is_runtime_sized && !self.is_override_sized
    }

    /// Whether there are values of it, which can be loaded, stored and passed.
    pub fn is_constructible(&self) -> bool {
        self.is_fixed() && !self.has_atomic
    }

    pub fn is_host_shareable(&self) -> bool {
        self.is_plain && !self.has_bool && !self.is_override_sized
    }
}

impl Types {
    /// The properties of any type but a struct.
    pub(super) fn derive_properties(&self, ty: Type) -> Properties {
        match ty {
            Type::Scalar(scalar) => Properties::of_vector(scalar, 1),
            Type::Vector(scalar, width) => Properties::of_vector(scalar, width),
            Type::Matrix { scalar, columns, rows } => {
                Properties::of_vector(scalar, rows).repeated(Count::Fixed(columns.into()))
            }
            Type::Atomic(scalar) => Properties { scalar: None, has_atomic: true, ..Properties::of_vector(scalar, 1) },
            Type::Array(element, count) => {
                let element = self.properties(element);
                Properties { depth: element.depth + 1, ..element.repeated(count) }
            }
            Type::Buffer(count) => Properties { size: 1, ..Properties::OPAQUE }.repeated(count),
            _ => Properties::OPAQUE,
        }
    }

    /// The offset and the stride of the run-time-sized array that a type is, or ends in.
    pub fn runtime_array(&self, id: TypeId) -> Option<(u32, u32)> {
        let (offset, last) = self.members(id).last().map_or((0, id), |member| (member.offset, member.ty));
        let Type::Array(element, Count::Runtime) = self[last] else { return None };
        Some((offset, self.properties(element).stride() as u32))
    }

    /// The bytes that it needs, with one element in an array of a run-time size.
    pub fn least_size(&self, id: TypeId) -> u64 {
        self.runtime_array(id)
            .map_or(self.properties(id).size, |(offset, stride)| u64::from(offset) + u64::from(stride))
    }
}

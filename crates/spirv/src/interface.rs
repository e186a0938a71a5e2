//! What a kernel needs from whoever dispatches it.

use std::fmt;

use wavesmith_image::{BindingState, ImageType};
use wavesmith_ir::Ty;

/// The interface of one compute entry point.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    pub entry: String,
    /// Those that are used come first, so that an index here is the `slot` of a `Space::Buffer`. Each of the two
    /// parts is sorted by set, binding and element.
    pub bindings: Vec<Binding>,
    /// The members of the push constant block. Those of nested structs have names such as `outer.inner`.
    pub push_constants: Vec<PushConstant>,
    /// The bytes up to the end of the last push constant; 0 if the kernel uses none.
    pub push_size: u32,
    /// Sorted by id.
    pub spec_constants: Vec<SpecConstant>,
    pub workgroup_size: [u32; 3],
    /// Whether the kernel accesses memory through device addresses, which nothing confines.
    pub uses_device_addresses: bool,
    /// The source files whose text is in the module.
    pub sources: Vec<Source>,
    pub print_log: Option<crate::PrintLog>,
    pub declarations: Vec<crate::Declaration>,
}

impl Interface {
    /// The bindings that a dispatch must supply, by slot.
    pub fn used_bindings(&self) -> &[Binding] {
        &self.bindings[..self.bindings.partition_point(|binding| binding.used)]
    }
}

/// One descriptor, or a table of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// The position in an array of descriptors; otherwise 0.
    pub element: u32,
    /// What the source calls it, best first: the variables, the only member of each block, and the blocks.
    pub names: Vec<String>,
    pub kind: BindingKind,
    pub used: bool,
    pub written: bool,
    /// Whether its slot has a record for each element of an array, and not the element's own memory.
    pub is_table: bool,
    /// The elements of a table, if it declares how many.
    pub length: Option<u32>,
    pub image: Option<ImageType>,
    /// What the code was built for.
    pub state: BindingState,
    /// For a used image that is not in a table, the offset of its geometry, which follows the push constants.
    pub geometry_at: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingKind {
    Storage,
    Uniform,
    SampledImage,
    StorageImage,
    Sampler,
    CombinedImageSampler,
    UniformTexels,
    StorageTexels,
}

impl BindingKind {
    pub(crate) fn is_buffer(self) -> bool {
        matches!(self, BindingKind::Storage | BindingKind::Uniform)
    }

    pub(crate) fn is_writable(self) -> bool {
        matches!(self, BindingKind::Storage | BindingKind::StorageImage | BindingKind::StorageTexels)
    }

    pub(crate) fn has_sampler(self) -> bool {
        matches!(self, BindingKind::Sampler | BindingKind::CombinedImageSampler)
    }

    /// The kind of descriptor that serves variables of both kinds, if there is one.
    pub(crate) fn shared_with(self, other: BindingKind) -> Option<BindingKind> {
        let is_part = |kind: BindingKind| kind.has_sampler() || kind == BindingKind::SampledImage;
        match (self, other) {
            _ if self == other => Some(self),
            _ if self.is_buffer() && other.is_buffer() => Some(BindingKind::Storage),
            _ => (is_part(self) && is_part(other)).then_some(BindingKind::CombinedImageSampler),
        }
    }
}

/// A number's type, with the sign that the module declares. A device address is an unsigned `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub ty: Ty,
    pub signed: bool,
}

impl fmt::Display for Scalar {
    /// Writes the name that Rust has for the type.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.ty.is_int() && !self.signed { write!(f, "u{}", self.ty.bits()) } else { f.write_str(self.ty.name()) }
    }
}

/// A scalar, a vector, a matrix or an array of those among the push constants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PushConstant {
    /// The member's number, if the module has no name for it.
    pub name: String,
    pub scalar: Scalar,
    /// Where each of its scalars is in the block. A matrix goes column by column.
    pub offsets: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    pub id: u32,
    /// Empty if the module has none.
    pub name: String,
    pub scalar: Scalar,
    /// The bits of the value that it has unless it is specialised.
    pub default: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub file: String,
    pub text: String,
}

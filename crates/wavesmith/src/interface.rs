//! What a kernel needs from whoever dispatches it.

use std::fmt;

use wavesmith_image::{BindingState, Geometry};

use crate::error::{Result, error, listed};
use crate::slot::Key;
use crate::{Error, ImageType, ScalarType, Slot, Value};

/// The inputs and outputs of one compute entry point.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Interface {
    /// The entry point's name.
    pub entry: String,
    /// The invocations in a workgroup along x, y and z.
    pub workgroup_size: [u32; 3],
    /// The buffers, images and samplers. Those that are used come first; each of the two parts is sorted by set, binding and element.
    pub bindings: Vec<Binding>,
    /// The members of the push constant block.
    pub push_constants: Vec<PushConstant>,
    /// The bytes up to the end of the last push constant; 0 if the kernel uses none.
    pub push_size: u32,
    /// SPIR-V's specialisation constants, or WGSL's overrides.
    pub spec_constants: Vec<SpecConstant>,
    /// Whether the kernel reaches memory through device addresses, which makes a dispatch unsafe.
    pub uses_device_addresses: bool,
    pub(crate) print_log: Option<wavesmith_spirv::PrintLog>,
    pub(crate) layouts: crate::layout::Layouts,
}

/// One buffer, image or sampler of a kernel, or a table of them. It displays as its slot and its best name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// The descriptor set, or WGSL's group.
    pub set: u32,
    /// The number within the set.
    pub binding: u32,
    /// The position in a short array of descriptors; otherwise 0.
    pub element: u32,
    /// What the source calls it, best first: the variable, the block's only member, the block. May be empty.
    pub names: Vec<String>,
    /// How it is declared.
    pub kind: BindingKind,
    /// Whether a dispatch must supply it.
    pub used: bool,
    /// Whether it must be bound with [`bind_mut`](crate::Dispatch::bind_mut).
    pub written: bool,
    /// Whether it stands for a whole array that has no length, or more than 32 buffers or 4 images or samplers. Its
    /// elements are bound one by one, and those that are left out read as zero.
    pub is_table: bool,
    /// The elements of a table, if it declares how many.
    pub length: Option<u32>,
    /// How an image or a texel buffer is declared.
    pub image: Option<ImageType>,
    /// The views and samplers that the code was compiled for.
    #[doc(hidden)]
    pub state: BindingState,
    /// For a used image that is not in a table, the offset of its geometry, which follows the push constants.
    #[doc(hidden)]
    pub geometry_at: Option<u32>,
}

/// How a binding is declared. It displays as words, such as `storage buffer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BindingKind {
    /// A storage buffer.
    Storage,
    /// A uniform buffer.
    Uniform,
    /// An image that is only read, with or without a sampler.
    SampledImage,
    /// An image that may be written.
    StorageImage,
    /// A sampler, which has no memory.
    Sampler,
    /// A sampled image with a sampler of its own, as GLSL's `sampler2D` is.
    CombinedImageSampler,
    /// A buffer of texels that is only read. It is bound as an image of one row.
    UniformTexels,
    /// A buffer of texels that may be written.
    StorageTexels,
}

impl BindingKind {
    /// Whether it takes a sampler.
    pub fn has_sampler(self) -> bool {
        matches!(self, BindingKind::Sampler | BindingKind::CombinedImageSampler)
    }

    /// Whether it takes plain bytes.
    pub fn is_buffer(self) -> bool {
        matches!(self, BindingKind::Storage | BindingKind::Uniform)
    }
}

impl fmt::Display for BindingKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            BindingKind::Storage => "storage buffer",
            BindingKind::Uniform => "uniform buffer",
            BindingKind::SampledImage => "sampled image",
            BindingKind::StorageImage => "storage image",
            BindingKind::Sampler => "sampler",
            BindingKind::CombinedImageSampler => "combined image and sampler",
            BindingKind::UniformTexels => "uniform texel buffer",
            BindingKind::StorageTexels => "storage texel buffer",
        })
    }
}

/// A scalar, a vector, a matrix or an array of those among the push constants.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PushConstant {
    /// The member's name, or its number if it has none. In a nested struct it has the form `outer.inner`.
    pub name: String,
    /// The type of its scalars.
    pub ty: ScalarType,
    /// Where each of its scalars is in the block, in bytes. A matrix goes column by column.
    pub offsets: Vec<u32>,
}

/// A constant that is set at compile time, with [`Options::specialise`](crate::Options::specialise).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Only a WGSL override can lack an id.
    pub id: Option<u32>,
    /// Its name in the source.
    pub name: Option<String>,
    /// Its type.
    pub ty: ScalarType,
    /// Its value unless it is set; `None` for a WGSL override that has none, or computes it from other overrides.
    pub default: Option<Value>,
}

impl Binding {
    /// The slot that names this buffer by its numbers.
    pub fn slot(&self) -> Slot<'static> {
        Slot { key: Key::Number { set: self.set, binding: self.binding }, element: self.element }
    }

    pub(crate) fn numbers(&self) -> [u32; 3] {
        [self.set, self.binding, self.element]
    }

    /// Whether it takes more than an address and a length.
    pub(crate) fn is_descriptor(&self) -> bool {
        self.is_table || !self.kind.is_buffer()
    }

    pub(crate) fn takes_no(&self, what: &str) -> Error {
        error!(InvalidArgument, "{self} is a {}, so it takes no {what}", self.kind)
    }

    /// How well `slot` names this buffer, lowest best.
    fn rank(&self, slot: Slot) -> Option<usize> {
        let slot = if self.is_table { slot.with_element(0) } else { slot };
        match slot.key {
            Key::Number { .. } => (slot == self.slot()).then_some(0),
            Key::Name(_) if slot.element != self.element => None,
            Key::Name(name) => self.names.iter().position(|own| own == name),
        }
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.slot())?;
        self.names.first().map_or(Ok(()), |name| write!(f, " `{name}`"))
    }
}

impl PushConstant {
    /// The offset just past its last byte.
    pub(crate) fn end(&self) -> usize {
        self.offsets.iter().max().map_or(0, |&last| last as usize + self.ty.size())
    }
}

impl Interface {
    pub(crate) fn from_reader(interface: wavesmith_spirv::Interface) -> Interface {
        let bindings = interface.bindings.into_iter().map(|binding| Binding {
            set: binding.set,
            binding: binding.binding,
            element: binding.element,
            names: binding.names,
            kind: match binding.kind {
                wavesmith_spirv::BindingKind::Storage => BindingKind::Storage,
                wavesmith_spirv::BindingKind::Uniform => BindingKind::Uniform,
                wavesmith_spirv::BindingKind::SampledImage => BindingKind::SampledImage,
                wavesmith_spirv::BindingKind::StorageImage => BindingKind::StorageImage,
                wavesmith_spirv::BindingKind::Sampler => BindingKind::Sampler,
                wavesmith_spirv::BindingKind::CombinedImageSampler => BindingKind::CombinedImageSampler,
                wavesmith_spirv::BindingKind::UniformTexels => BindingKind::UniformTexels,
                wavesmith_spirv::BindingKind::StorageTexels => BindingKind::StorageTexels,
            },
            used: binding.used,
            written: binding.written,
            is_table: binding.is_table,
            length: binding.length,
            image: binding.image,
            state: binding.state,
            geometry_at: binding.geometry_at,
        });
        // naga wraps the source's struct in a block with one unnamed member.
        let wrapped = interface.push_constants.iter().all(|constant| constant.name.starts_with("0."));
        let push_constants = interface.push_constants.into_iter().map(|constant| PushConstant {
            name: if wrapped { constant.name["0.".len()..].to_owned() } else { constant.name },
            ty: ScalarType::from_reader(constant.scalar),
            offsets: constant.offsets,
        });
        let spec_constants = interface.spec_constants.into_iter().map(|constant| {
            let ty = ScalarType::from_reader(constant.scalar);
            let name = Some(constant.name).filter(|name| !name.is_empty());
            SpecConstant { id: Some(constant.id), name, ty, default: Some(Value::from_bits(ty, constant.default)) }
        });
        Interface {
            entry: interface.entry,
            workgroup_size: interface.workgroup_size,
            bindings: bindings.collect(),
            push_constants: push_constants.collect(),
            push_size: interface.push_size,
            spec_constants: spec_constants.collect(),
            uses_device_addresses: interface.uses_device_addresses,
            print_log: interface.print_log,
            layouts: crate::layout::Layouts::from_reader(interface.declarations),
        }
    }

    /// The buffers that a dispatch must supply, in the order in which compiled code takes them.
    pub fn used_bindings(&self) -> &[Binding] {
        &self.bindings[..self.bindings.partition_point(|binding| binding.used)]
    }

    /// Whether it uses an image, a sampler or a table.
    pub(crate) fn has_descriptors(&self) -> bool {
        self.used_bindings().iter().any(Binding::is_descriptor)
    }

    /// The bytes of the push constants and of what follows them: the images' geometry, and the address of printf's log.
    #[doc(hidden)]
    pub fn pushed_bytes(&self) -> u32 {
        let ends = self.used_bindings().iter().filter_map(|binding| Some(binding.geometry_at? + Geometry::BYTES));
        ends.chain(self.print_log.as_ref().map(|log| log.address_at + 8)).fold(self.push_size, u32::max)
    }

    /// The position in [`bindings`](Self::bindings) of the buffer that `slot` names, if there is one.
    ///
    /// # Errors
    ///
    /// If the name fits several buffers equally well.
    pub fn find_binding<'a>(&self, slot: impl Into<Slot<'a>>) -> Result<Option<usize>> {
        let slot = slot.into();
        let ranks = self.bindings.iter().map(|binding| binding.rank(slot));
        let Some((best, index)) = ranks.zip(0..).filter_map(|(rank, index)| Some((rank?, index))).min() else {
            return Ok(None);
        };
        let equals = self.bindings[index..].iter().filter(|binding| binding.rank(slot) == Some(best));
        if equals.clone().nth(1).is_some() {
            let slots = listed(equals.map(Binding::slot));
            return Err(error!(InvalidArgument, "`{slot}` names several buffers; use a number: {slots}"));
        }
        Ok(Some(index))
    }
}

//! The types of images and samplers, and what they make of a binding.

use spirv::{Dim, Op as Spv};
use wavesmith_image::{BindingState, Dimension, Format, ImageType, SampleType, Sampler, ViewState};

use crate::binary::{Id, first};
use crate::error::{Result, invalid, require, unsupported};
use crate::interface::BindingKind;
use crate::reader::Reader;
use crate::storage::Contents;
use crate::types::{Kind, TypeId};

/// An image, a sampler, or both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Handle {
    pub kind: BindingKind,
    pub image: Option<ImageType>,
}

/// By SPIR-V's `Image Format`, from 1 on.
#[rustfmt::skip]
const DECLARED_FORMATS: [Format; 41] = {
    use Format::*;
    [
        Rgba32Float, Rgba16Float, R32Float, Rgba8Unorm, Rgba8Snorm, Rg32Float, Rg16Float, Rg11b10Ufloat, R16Float,
        Rgba16Unorm, Rgb10a2Unorm, Rg16Unorm, Rg8Unorm, R16Unorm, R8Unorm,
        Rgba16Snorm, Rg16Snorm, Rg8Snorm, R16Snorm, R8Snorm,
        Rgba32Sint, Rgba16Sint, Rgba8Sint, R32Sint, Rg32Sint, Rg16Sint, Rg8Sint, R16Sint, R8Sint,
        Rgba32Uint, Rgba16Uint, Rgba8Uint, R32Uint, Rgb10a2Uint, Rg32Uint, Rg16Uint, Rg8Uint, R16Uint, R8Uint,
        R64Uint, R64Sint,
    ]
};

impl Reader<'_> {
    pub fn handle_type(&mut self, op: Spv, id: Id, operands: &[u32]) -> Result<TypeId> {
        let handle = match op {
            Spv::TypeSampler => Handle { kind: BindingKind::Sampler, image: None },
            Spv::TypeImage => self.image_handle(id, operands)?,
            _ => {
                let image = self.ty(first::<1>(operands)?[0])?;
                let Kind::Handle(handle @ Handle { image: Some(_), .. }) = self.types[image].kind else {
                    return Err(invalid!("the sampled image %{id} has no image"));
                };
                // Before SPIR-V 1.6, this is also how a `samplerBuffer` is declared.
                let is_image = handle.kind == BindingKind::SampledImage;
                Handle { kind: if is_image { BindingKind::CombinedImageSampler } else { handle.kind }, ..handle }
            }
        };
        Ok(self.types.add_handle(id, handle))
    }

    fn image_handle(&self, id: Id, operands: &[u32]) -> Result<Handle> {
        let [component, dim, depth, arrayed, multisampled, sampled, format] = first(operands)?;
        let (component, dim) = (self.types[self.ty(component)?], Dim::from_u32(dim));
        require!(component.kind == Kind::Scalar, "the components of the image %{id} are not numbers");
        let dimension = match dim {
            Some(Dim::Dim1D | Dim::DimBuffer) => Dimension::D1,
            Some(Dim::Dim2D | Dim::DimRect) => Dimension::D2,
            Some(Dim::Dim3D) => Dimension::D3,
            Some(Dim::DimCube) => Dimension::Cube,
            _ => return Err(unsupported!("input attachments and tile images are not supported")),
        };
        let kind = match (dim == Some(Dim::DimBuffer), sampled == 2) {
            (false, false) => BindingKind::SampledImage,
            (false, true) => BindingKind::StorageImage,
            (true, false) => BindingKind::UniformTexels,
            (true, true) => BindingKind::StorageTexels,
        };
        let sample_type = match (component.scalar.is_float(), component.signed) {
            (true, _) => SampleType::Float,
            (false, true) => SampleType::Sint,
            (false, false) => SampleType::Uint,
        };
        let mut image = ImageType::new(dimension, sample_type);
        image.is_arrayed = arrayed != 0 && dimension != Dimension::D3;
        (image.is_multisampled, image.is_depth) = (multisampled != 0, depth == 1);
        image.format = DECLARED_FORMATS.get((format as usize).wrapping_sub(1)).copied();
        Ok(Handle { kind, image: Some(image) })
    }

    /// Gives each binding that an image or a sampler has the kind that the entry point uses it as, and its state.
    /// Other entry points may use the same binding as something else.
    pub fn settle_handles(&mut self) -> Result<()> {
        let variables = self.memory.variables.clone();
        for sharing in variables.chunk_by(|a, b| a.slot == b.slot) {
            if sharing.iter().all(|variable| variable.handle.is_none()) {
                continue;
            }
            let mut mentioned = Vec::new();
            for variable in sharing {
                mentioned.extend(self.is_mentioned(variable.id)?.then_some(variable));
            }
            let deciding = if mentioned.is_empty() { vec![&sharing[0]] } else { mentioned };
            let (set, number) = sharing[0].slot;
            let kind = deciding.iter().try_fold(deciding[0].kind, |kind, variable| kind.shared_with(variable.kind));
            let kind = kind.ok_or_else(|| unsupported!("binding {set}:{number} is used as two kinds of descriptor"))?;
            let image = deciding.iter().find_map(|variable| variable.handle?.image);
            let count = sharing.iter().map(|variable| variable.count).max().unwrap_or(0);
            for storage in &self.memory.storage[sharing[0].first as usize..][..count as usize] {
                let Contents::Buffer { binding, .. } = storage.contents else { continue };
                let binding = &mut self.memory.bindings[binding as usize];
                let stated = self.options.states.iter().find(|(slot, _)| *slot == [set, number, binding.element]);
                let BindingState { mut views, mut samplers } =
                    stated.map(|(_, state)| state.clone()).unwrap_or_default();
                views.retain(|_| image.is_some());
                samplers.retain(|_| kind.has_sampler());
                views.extend(image.filter(|_| views.is_empty()).map(|image| ViewState::from(image.usual_format())));
                samplers.extend((kind.has_sampler() && samplers.is_empty()).then_some(Sampler::LINEAR));
                (binding.kind, binding.image, binding.state) = (kind, image, BindingState { views, samplers });
            }
            self.charge(count as usize * (1 + self.options.states.len() / 8))?;
        }
        Ok(())
    }
}

//! What each format can be used for. Both tilings have the same layout, and so the same uses.

use ash::vk::{self, FormatFeatureFlags2 as Can};
use smallvec::{SmallVec, smallvec};
use wavesmith::internal::MAX_BUFFER_BYTES;
use wavesmith_image::{Format, Numeric};

use crate::claims;
use crate::limits::{IMAGE_LAYERS, IMAGE_SIDE, SAMPLE_COUNTS, VOLUME_SIDE};

/// The format of each aspect, depth first; none if the format is not offered.
pub fn aspects(format: vk::Format) -> SmallVec<[Format; 2]> {
    match format {
        vk::Format::D16_UNORM_S8_UINT => smallvec![Format::Depth16Unorm, Format::Stencil8],
        vk::Format::D24_UNORM_S8_UINT => smallvec![Format::Depth24Unorm, Format::Stencil8],
        vk::Format::D32_SFLOAT_S8_UINT => smallvec![Format::Depth32Float, Format::Stencil8],
        _ => Format::from_vulkan(format.as_raw() as u32).into_iter().collect(),
    }
}

pub fn aspect_of(format: Format) -> vk::ImageAspectFlags {
    match format {
        Format::Stencil8 => vk::ImageAspectFlags::STENCIL,
        _ if format.is_depth() => vk::ImageAspectFlags::DEPTH,
        _ => vk::ImageAspectFlags::COLOR,
    }
}

fn is_colour(format: Format) -> bool {
    aspect_of(format) == vk::ImageAspectFlags::COLOR
}

fn is_plain_colour(format: Format) -> bool {
    is_colour(format) && !format.is_compressed()
}

fn is_storable(format: Format) -> bool {
    is_plain_colour(format) && !matches!(format.numeric(), Numeric::Srgb | Numeric::SharedExponent)
}

fn those_that_hold<const N: usize>(uses: [(bool, Can); N]) -> Can {
    uses.into_iter().filter(|&(holds, _)| holds).fold(Can::empty(), |all, (_, some)| all | some)
}

const WITHOUT_FORMAT: Can =
    Can::from_raw(Can::STORAGE_READ_WITHOUT_FORMAT.as_raw() | Can::STORAGE_WRITE_WITHOUT_FORMAT.as_raw());

pub fn image_features(format: vk::Format) -> Can {
    let Some(&format) = aspects(format).first() else { return Can::empty() };
    // Neither Vulkan nor the core of WebGPU asks for drawing in the signed and shared-exponent formats.
    let is_drawn_in = is_plain_colour(format) && !matches!(format.numeric(), Numeric::Snorm | Numeric::SharedExponent);
    let attachment = those_that_hold([
        (is_drawn_in, Can::COLOR_ATTACHMENT),
        (is_drawn_in && !format.is_integer(), Can::COLOR_ATTACHMENT_BLEND),
        (!is_colour(format), Can::DEPTH_STENCIL_ATTACHMENT),
    ]);
    those_that_hold([
        (true, Can::SAMPLED_IMAGE | Can::TRANSFER_SRC | Can::TRANSFER_DST | Can::BLIT_SRC),
        (true, attachment & claims::ATTACHMENTS.value),
        (!format.is_compressed(), Can::BLIT_DST),
        (!format.is_integer(), Can::SAMPLED_IMAGE_FILTER_LINEAR),
        (format.is_depth(), Can::SAMPLED_IMAGE_DEPTH_COMPARISON),
        (is_storable(format), Can::STORAGE_IMAGE | WITHOUT_FORMAT),
        (format.has_atomics(), Can::STORAGE_IMAGE_ATOMIC),
    ])
}

pub fn buffer_features(format: vk::Format) -> Can {
    let Some(&format) = aspects(format).first() else { return Can::empty() };
    those_that_hold([
        (is_plain_colour(format), Can::UNIFORM_TEXEL_BUFFER),
        (is_storable(format), Can::STORAGE_TEXEL_BUFFER | WITHOUT_FORMAT),
        (format.has_atomics(), Can::STORAGE_TEXEL_BUFFER_ATOMIC),
    ])
}

/// As Vulkan 1.0 has them, with 31 bits.
pub fn properties(format: vk::Format) -> vk::FormatProperties {
    let narrow = |features: Can| vk::FormatFeatureFlags::from_raw(features.as_raw() as u32 & i32::MAX as u32);
    vk::FormatProperties {
        linear_tiling_features: narrow(image_features(format)),
        optimal_tiling_features: narrow(image_features(format)),
        buffer_features: narrow(buffer_features(format)),
    }
}

/// The largest image of this kind, if there can be one.
pub fn image_limits(kind: &vk::PhysicalDeviceImageFormatInfo2) -> Option<vk::ImageFormatProperties> {
    use vk::{ImageCreateFlags as Flags, ImageUsageFlags as For};
    let (format, features) = (*aspects(kind.format).first()?, image_features(kind.format));
    let needs = [
        (For::STORAGE, Can::STORAGE_IMAGE),
        (For::COLOR_ATTACHMENT, Can::COLOR_ATTACHMENT),
        (For::DEPTH_STENCIL_ATTACHMENT, Can::DEPTH_STENCIL_ATTACHMENT),
        (For::INPUT_ATTACHMENT, Can::COLOR_ATTACHMENT | Can::DEPTH_STENCIL_ATTACHMENT),
    ];
    // With extended usage, a view in another format may be what has the use.
    let is_usable = kind.flags.contains(Flags::EXTENDED_USAGE)
        || needs.into_iter().all(|(usage, any)| !kind.usage.contains(usage) || features.intersects(any));
    let unoffered = Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED | Flags::PROTECTED;
    let is_tiled = matches!(kind.tiling, vk::ImageTiling::LINEAR | vk::ImageTiling::OPTIMAL);
    if !is_usable || !is_tiled || kind.flags.intersects(unoffered) {
        return None;
    }
    let ([width, height, depth], max_array_layers) = match kind.ty {
        vk::ImageType::TYPE_1D => ([IMAGE_SIDE, 1, 1], IMAGE_LAYERS),
        vk::ImageType::TYPE_2D => ([IMAGE_SIDE, IMAGE_SIDE, 1], IMAGE_LAYERS),
        vk::ImageType::TYPE_3D => ([VOLUME_SIDE; 3], 1),
        _ => return None,
    };
    let has_samples = kind.ty == vk::ImageType::TYPE_2D
        && kind.tiling == vk::ImageTiling::OPTIMAL
        && !kind.flags.contains(Flags::CUBE_COMPATIBLE)
        && !format.is_compressed();
    Some(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: width.ilog2() + 1,
        max_array_layers,
        sample_counts: if has_samples { SAMPLE_COUNTS } else { vk::SampleCountFlags::TYPE_1 },
        max_resource_size: MAX_BUFFER_BYTES as u64,
    })
}

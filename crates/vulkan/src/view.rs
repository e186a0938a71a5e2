//! Views of images and of buffers, and samplers, in the forms that kernels take.

use std::sync::{Arc, Mutex};

use ash::vk;
use wavesmith_image::{AddressMode, Border, Compare, Component, Filter, ImageLayout, ImageView, Sampler};

use crate::error::{Result, failure, lock};
use crate::heap;
use crate::image::{Image, Slices, counted, view_format};
use crate::memory::{Buffer, Mapped, Span};

pub struct View {
    /// All of the aspect that it is a view of.
    pub span: Span,
    pub texels: ImageView,
    /// Its image and its first level, for a render pass. A view of a buffer has none.
    pub attachment: Option<(Arc<Image>, Slices)>,
    decompressed: Mutex<Option<Arc<Decompressed>>>,
}

pub struct Decompressed {
    /// The blocks that it was made from.
    source: Vec<u8>,
    pub texels: ImageView,
    pub bytes: Vec<u8>,
}

impl View {
    fn new(span: Span, texels: ImageView, attachment: Option<(Arc<Image>, Slices)>) -> Result<View> {
        texels.check(span.bytes() as usize).map_err(|why| failure!(ERROR_UNKNOWN, "can't create a view: {why}"))?;
        Ok(View { span, texels, attachment, decompressed: Mutex::default() })
    }

    pub fn of_image(image: Arc<Image>, info: &vk::ImageViewCreateInfo) -> Result<View> {
        let (part, swizzle) = (&info.subresource_range, info.components);
        let (plane, level) = (image.plane(part.aspect_mask)?, part.base_mip_level);
        let mut texels = ImageView::from(plane.layout)
            .levels(counted(level, part.level_count, plane.layout.levels))
            .swizzle(components([swizzle.r, swizzle.g, swizzle.b, swizzle.a]));
        if part.aspect_mask == vk::ImageAspectFlags::COLOR {
            texels = texels.format(view_format(info.format)?);
        }
        let mut range = 0..image.slice_count(level);
        if info.view_type != vk::ImageViewType::TYPE_3D {
            range = counted(part.base_array_layer, part.layer_count, range.end);
            texels = texels.layers(range.clone());
        }
        View::new(image.span(plane), texels, Some((image, Slices { level, range })))
    }

    pub fn of_buffer(buffer: &Buffer, info: &vk::BufferViewCreateInfo) -> Result<View> {
        let (format, span) = (view_format(info.format)?, buffer.span(info.offset, info.range));
        let count = u32::try_from(span.bytes() / u64::from(format.bytes())).unwrap_or(u32::MAX);
        View::new(span, ImageLayout::new(format, [count, 1, 1]).into(), None)
    }

    /// A plain copy of a compressed view, whose span is `mapped`. The host, a kernel or an alias may have changed the
    /// blocks unseen, so the last copy is kept with the blocks that it came from.
    pub fn decompressed(&self, mapped: &Mapped) -> Result<Arc<Decompressed>> {
        let mut source = heap::defaults(self.span.bytes() as usize)?;
        mapped.read(0, &mut source);
        let mut kept = lock(&self.decompressed);
        if let Some(same) = kept.as_ref().filter(|kept| kept.source == source) {
            return Ok(same.clone());
        }
        let (texels, bytes) = self.texels.decompress(&source).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        Ok(kept.insert(Arc::new(Decompressed { source, texels, bytes })).clone())
    }
}

fn components(swizzle: [vk::ComponentSwizzle; 4]) -> [Component; 4] {
    std::array::from_fn(|at| match swizzle[at] {
        vk::ComponentSwizzle::ZERO => Component::Zero,
        vk::ComponentSwizzle::ONE => Component::One,
        vk::ComponentSwizzle::R => Component::Red,
        vk::ComponentSwizzle::G => Component::Green,
        vk::ComponentSwizzle::B => Component::Blue,
        vk::ComponentSwizzle::A => Component::Alpha,
        _ => Component::IDENTITY[at],
    })
}

pub fn filter(filter: vk::Filter) -> Filter {
    if filter == vk::Filter::NEAREST { Filter::Nearest } else { Filter::Linear }
}

/// State that has no effect keeps its usual value, since each different sampler costs a compile.
pub fn sampler(info: &vk::SamplerCreateInfo) -> Sampler {
    use vk::{BorderColor as Colour, CompareOp as Op, SamplerAddressMode as Mode};
    let mut sampler = Sampler::LINEAR.level_of_detail(info.mip_lod_bias, info.min_lod, info.max_lod);
    (sampler.magnify, sampler.minify) = (filter(info.mag_filter), filter(info.min_filter));
    if info.mipmap_mode == vk::SamplerMipmapMode::NEAREST {
        sampler.mipmap = Filter::Nearest;
    }
    sampler.unnormalised = info.unnormalized_coordinates != vk::FALSE;
    sampler.address = [info.address_mode_u, info.address_mode_v, info.address_mode_w].map(|mode| match mode {
        Mode::REPEAT => AddressMode::Repeat,
        Mode::MIRRORED_REPEAT => AddressMode::Mirror,
        Mode::CLAMP_TO_BORDER => AddressMode::Border,
        Mode::MIRROR_CLAMP_TO_EDGE => AddressMode::MirrorOnce,
        _ => AddressMode::Clamp,
    });
    if sampler.address.contains(&AddressMode::Border) {
        sampler.border = match info.border_color {
            Colour::FLOAT_OPAQUE_BLACK | Colour::INT_OPAQUE_BLACK => Border::Black,
            Colour::FLOAT_OPAQUE_WHITE | Colour::INT_OPAQUE_WHITE => Border::White,
            _ => Border::Transparent,
        };
    }
    if info.compare_enable != vk::FALSE {
        sampler.compare = match info.compare_op {
            Op::NEVER => Compare::Never,
            Op::LESS => Compare::Less,
            Op::EQUAL => Compare::Equal,
            Op::LESS_OR_EQUAL => Compare::LessOrEqual,
            Op::GREATER => Compare::Greater,
            Op::NOT_EQUAL => Compare::NotEqual,
            Op::GREATER_OR_EQUAL => Compare::GreaterOrEqual,
            _ => Compare::Always,
        };
    }
    sampler
}

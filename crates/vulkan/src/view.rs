//! Views of images and of buffers, and samplers, in the forms that kernels take.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk;
use wavesmith_image::{AddressMode, Border, Compare, Component, Filter, ImageLayout, ImageView, Sampler};

use crate::compressed::Compressed;
use crate::error::{Result, failure};
use crate::formats;
use crate::image::{Image, Slices, counted, view_format};
use crate::memory::{Buffer, Span};

pub struct View {
    /// All of the aspect that it is a view of.
    pub span: Span,
    pub texels: ImageView,
    /// Its image and its first level, for a render pass. A view of a buffer has none.
    pub attachment: Option<(Arc<Image>, Slices)>,
    pub compressed: Option<Compressed>,
    /// Stale descriptors keep a view for longer than the program does.
    is_destroyed: AtomicBool,
}

impl View {
    fn new(span: Span, texels: ImageView) -> Result<View> {
        texels.check(span.bytes() as usize).map_err(|why| failure!(ERROR_UNKNOWN, "can't create a view: {why}"))?;
        Ok(View { span, texels, attachment: None, compressed: None, is_destroyed: false.into() })
    }

    pub fn of_image(image: Arc<Image>, info: &vk::ImageViewCreateInfo) -> Result<View> {
        let (part, swizzle) = (&info.subresource_range, info.components);
        let (plane, first) = (image.plane(part.aspect_mask)?, part.base_mip_level);
        let levels = counted(first, part.level_count, plane.layout.levels);
        let layers = (info.view_type != vk::ImageViewType::TYPE_3D)
            .then(|| counted(part.base_array_layer, part.layer_count, image.slice_count(first)));
        let slices = |level| Slices { level, range: layers.clone().unwrap_or(0..image.slice_count(level)) };
        let swizzle = components([swizzle.r, swizzle.g, swizzle.b, swizzle.a]);
        let mut texels = ImageView::from(plane.layout).levels(levels.clone()).swizzle(swizzle);
        if part.aspect_mask == vk::ImageAspectFlags::COLOR {
            texels = texels.format(view_format(info.format)?);
        }
        if let Some(layers) = &layers {
            texels = texels.layers(layers.clone());
        }
        let mut view = View::new(image.span(plane), texels)?;
        let format = view.texels.state().format;
        if format.is_compressed() {
            let blocks = levels.map(|level| image.whole_slices(plane, &slices(level))).collect::<Result<_>>()?;
            let mut packed = *view.texels.decompressed().layout();
            packed.format = format;
            view.compressed = Some(Compressed::new(blocks, ImageView::from(packed).swizzle(swizzle)));
        }
        view.attachment = Some((image.clone(), slices(first)));
        Ok(view)
    }

    pub fn of_buffer(buffer: &Buffer, info: &vk::BufferViewCreateInfo) -> Result<View> {
        let (format, span) = (view_format(info.format)?, buffer.span(info.offset, info.range));
        if formats::buffer_features(info.format).is_empty() {
            return Err(failure!(ERROR_FORMAT_NOT_SUPPORTED, "a texel buffer can't have the format {format}"));
        }
        let count = u32::try_from(span.bytes() / u64::from(format.bytes())).unwrap_or(u32::MAX);
        View::new(span, ImageLayout::new(format, [count, 1, 1]).into())
    }

    pub fn destroy(&self) {
        self.is_destroyed.store(true, Ordering::Relaxed);
        self.compressed.iter().for_each(Compressed::drop_copy);
    }

    pub fn is_destroyed(&self) -> bool {
        self.is_destroyed.load(Ordering::Relaxed)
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

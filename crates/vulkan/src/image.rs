//! Images: a layout for each aspect, in memory that is bound as a buffer's is.

use std::ops::Range;

use ash::vk;
use smallvec::SmallVec;
use wavesmith_image::{Format, ImageLayout};

use crate::error::{Result, failure};
use crate::formats;
use crate::limits::BUFFER_ALIGNMENT;
use crate::memory::{Buffer, Span};
use crate::transfer::Region;

pub struct Image {
    pub bytes: Buffer,
    /// The colours; or the depths, the stencil values, or both in that order.
    planes: SmallVec<[Plane; 2]>,
    pub is_volume: bool,
}

/// One aspect of an image.
pub struct Plane {
    pub layout: ImageLayout,
    /// From the start of the image.
    pub offset: u64,
}

/// Some layers of one mip level, or of a volume some steps in depth.
#[derive(Clone)]
pub struct Slices {
    pub level: u32,
    pub range: Range<u32>,
}

/// `count` items from `first` on, where the largest count stands for the rest of `all`.
pub fn counted(first: u32, count: u32, all: u32) -> Range<u32> {
    first..if count == vk::REMAINING_ARRAY_LAYERS { all } else { first.saturating_add(count) }
}

impl Image {
    pub fn new(info: &vk::ImageCreateInfo) -> Result<Image> {
        let kind = vk::PhysicalDeviceImageFormatInfo2::default().format(info.format).ty(info.image_type);
        let number = info.format.as_raw();
        let most = formats::image_limits(&kind.tiling(info.tiling).usage(info.usage).flags(info.flags))
            .ok_or_else(|| failure!(ERROR_FORMAT_NOT_SUPPORTED, "no such image of VkFormat {number} is offered"))?;
        let (vk::Extent3D { width, height, depth }, samples) = (info.extent, info.samples.as_raw());
        for (name, count, most) in [
            ("width", width, most.max_extent.width),
            ("height", height, most.max_extent.height),
            ("depth", depth, most.max_extent.depth),
            ("number of layers", info.array_layers, most.max_array_layers),
            ("number of levels", info.mip_levels, most.max_mip_levels),
            ("number of samples", samples, 1 << most.sample_counts.as_raw().ilog2()),
        ] {
            if !(1..=most).contains(&count) {
                return Err(failure!(ERROR_UNKNOWN, "an image's {name} is {count}, and must be 1 to {most}"));
            }
        }
        let mut size = 0u64;
        let planes = SmallVec::from_iter(formats::aspects(info.format).into_iter().map(|format| {
            let layout = ImageLayout::new(format, [width, height, depth]).layers(info.array_layers);
            let layout = layout.levels(info.mip_levels).samples(samples);
            let offset = size.next_multiple_of(BUFFER_ALIGNMENT);
            size = offset + layout.bytes();
            Plane { layout, offset }
        }));
        if size > most.max_resource_size {
            return Err(failure!(ERROR_OUT_OF_DEVICE_MEMORY, "an image has {size} bytes, and must be under 2 GiB"));
        }
        Ok(Image { bytes: Buffer::new(size), planes, is_volume: info.image_type == vk::ImageType::TYPE_3D })
    }

    /// The sizes, layers, levels and samples, which all aspects share.
    pub fn shape(&self) -> &ImageLayout {
        &self.planes[0].layout
    }

    pub fn planes(&self, aspects: vk::ImageAspectFlags) -> impl Iterator<Item = &Plane> {
        self.planes.iter().filter(move |plane| aspects.contains(formats::aspect_of(plane.layout.format)))
    }

    /// The first that is among `aspects`.
    pub fn plane(&self, aspects: vk::ImageAspectFlags) -> Result<&Plane> {
        let (bits, format) = (aspects.as_raw(), self.shape().format);
        self.planes(aspects).next().ok_or_else(|| failure!(ERROR_UNKNOWN, "an image of {format} has no aspect {bits}"))
    }

    pub fn span(&self, plane: &Plane) -> Span {
        self.bytes.span(plane.offset, plane.layout.bytes())
    }

    /// The layers of a level, or its steps in depth.
    pub fn slice_count(&self, level: u32) -> u32 {
        self.shape().level(level).extent[2] * self.shape().layers
    }

    /// The width and height of a level, in blocks.
    pub fn blocks(&self, level: u32) -> [u32; 2] {
        let [width, height, _] = self.shape().level(level).extent;
        [width, height].map(|texels| texels.div_ceil(self.shape().format.block_side()))
    }

    pub fn whole_slices(&self, plane: &Plane, slices: &Slices) -> Result<Region> {
        self.region(plane, slices, [0; 2], self.blocks(slices.level))
    }

    /// `size` blocks across and down from the texel at `corner`, with all of their samples.
    pub fn region(&self, plane: &Plane, slices: &Slices, corner: [i32; 2], size: [u32; 2]) -> Result<Region> {
        let (layout, &Slices { level, ref range }) = (&plane.layout, slices);
        let (side, room) = (i64::from(layout.format.block_side()), self.blocks(level));
        let fits = |axis: usize| {
            let start = i64::from(corner[axis]);
            start >= 0 && start % side == 0 && start / side + i64::from(size[axis]) <= room[axis].into()
        };
        if level >= layout.levels || range.start > range.end || range.end > self.slice_count(level) {
            return Err(failure!(ERROR_UNKNOWN, "an image has no layers or slices {range:?} at level {level}"));
        } else if !fits(0) || !fits(1) {
            return Err(failure!(
                ERROR_UNKNOWN,
                "a region of {size:?} at {corner:?} is not within a level of {room:?}"
            ));
        }
        let start = layout.offset_of(level, range.start, [corner[0] as u32, corner[1] as u32, 0]);
        let (level, size) = (layout.level(level), [size[0], size[1], range.len() as u32 * layout.samples]);
        Region::new(self.span(plane).moved(start), layout.format, size, [level.row_pitch, level.slice_pitch])
    }

    pub fn subresource_layout(&self, part: &vk::ImageSubresource) -> Result<vk::SubresourceLayout> {
        let Plane { layout, offset } = self.plane(part.aspect_mask)?;
        let level = layout.level(part.mip_level);
        let size = level.bytes / u64::from(layout.layers);
        Ok(vk::SubresourceLayout {
            offset: offset + layout.offset_of(part.mip_level, part.array_layer, [0; 3]),
            size,
            row_pitch: level.row_pitch,
            array_pitch: size,
            depth_pitch: level.slice_pitch,
        })
    }
}

/// The format that a colour view or a texel buffer has.
pub fn view_format(format: vk::Format) -> Result<Format> {
    let number = format.as_raw();
    Format::from_vulkan(number as u32)
        .ok_or_else(|| failure!(ERROR_FORMAT_NOT_SUPPORTED, "a view has VkFormat {number}, which is not offered"))
}

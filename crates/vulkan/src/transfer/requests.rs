//! Checks what a program asks for, and turns it into transfers, one for each aspect.

use ash::vk;
use wavesmith_image::{Filter, Format, Numeric, Texel};

use super::{Blit, Region, Transfer};
use crate::error::{Result, failure};
use crate::image::{Image, Plane, Slices, counted};
use crate::memory::Buffer;

/// A volume's slices are steps in depth, and any other image's are layers.
fn slices(image: &Image, part: &vk::ImageSubresourceLayers, z: i32, depth: u32) -> Slices {
    let range = match image.is_volume {
        // A negative start becomes one that no image has.
        true => z as u32..(z as u32).saturating_add(depth),
        false => counted(part.base_array_layer, part.layer_count, image.shape().layers),
    };
    Slices { level: part.mip_level, range }
}

fn blocks(format: Format, extent: vk::Extent3D) -> [u32; 2] {
    [extent.width, extent.height].map(|texels| texels.div_ceil(format.block_side()))
}

/// The planes that a command takes from one image, each with its partner in the other.
fn paired<'a>(
    (from, from_part): (&'a Image, &vk::ImageSubresourceLayers),
    (to, to_part): (&'a Image, &vk::ImageSubresourceLayers),
) -> Result<impl Iterator<Item = (&'a Plane, &'a Plane)> + use<'a>> {
    from.plane(from_part.aspect_mask).and(to.plane(to_part.aspect_mask))?;
    Ok(from.planes(from_part.aspect_mask).zip(to.planes(to_part.aspect_mask)))
}

/// The regions that a copy or a resolve goes from and to.
fn regions(from: &Image, to: &Image, copy: &vk::ImageCopy2) -> Result<Vec<(Region, Region)>> {
    let size = blocks(from.shape().format, copy.extent);
    let region = |image: &Image, plane, part, corner: vk::Offset3D| {
        image.region(plane, &slices(image, part, corner.z, copy.extent.depth), [corner.x, corner.y], size)
    };
    let regions = paired((from, &copy.src_subresource), (to, &copy.dst_subresource))?.map(|(source, target)| {
        let source = region(from, source, &copy.src_subresource, copy.src_offset)?;
        Ok((source, region(to, target, &copy.dst_subresource, copy.dst_offset)?))
    });
    regions.collect()
}

/// Fails unless `from` has `samples` texels for each of `to`, of the same size.
fn require_match(from: &Region, to: &Region, samples: u32) -> Result {
    if from.format.bytes() == to.format.bytes() && from.size == [to.size[0], to.size[1], to.size[2] * samples] {
        return Ok(());
    }
    Err(failure!(ERROR_UNKNOWN, "{:?} of {} don't fit {:?} of {}", from.size, from.format, to.size, to.format))
}

fn require_texels(region: &Region) -> Result {
    match region.format {
        format if format.is_compressed() => Err(failure!(ERROR_UNKNOWN, "an image of {format} can only be copied to")),
        _ => Ok(()),
    }
}

pub fn copy(from: &Image, to: &Image, copy: &vk::ImageCopy2) -> Result<Vec<Transfer>> {
    let transfer = |(from, to)| require_match(&from, &to, 1).map(|()| Transfer::Copy { from, to });
    regions(from, to, copy)?.into_iter().map(transfer).collect()
}

pub fn resolve(from: &Image, to: &Image, copy: &vk::ImageCopy2) -> Result<Vec<Transfer>> {
    let transfer = |(source, target)| resolve_region(source, target, from.shape().samples);
    regions(from, to, copy)?.into_iter().map(transfer).collect()
}

pub fn resolve_region(from: Region, to: Region, samples: u32) -> Result<Transfer> {
    require_match(&from, &to, samples).and_then(|()| require_texels(&to))?;
    Ok(Transfer::Resolve { from, to, samples })
}

/// The buffer's region and the image's.
fn with_buffer(buffer: &Buffer, image: &Image, copy: &vk::BufferImageCopy2) -> Result<(Region, Region)> {
    let (part, corner, extent) = (&copy.image_subresource, copy.image_offset, copy.image_extent);
    let plane = image.plane(part.aspect_mask)?;
    let (format, slices) = (plane.layout.format, slices(image, part, corner.z, extent.depth));
    let in_image = image.region(plane, &slices, [corner.x, corner.y], blocks(format, extent))?;
    let unless_zero = |given: u32, tight: u32| if given == 0 { tight } else { given };
    let width = unless_zero(copy.buffer_row_length, extent.width);
    let height = unless_zero(copy.buffer_image_height, extent.height);
    let [across, down] = blocks(format, vk::Extent3D { width, height, depth: 1 }).map(u64::from);
    let row_pitch = across * u64::from(format.bytes());
    let span = buffer.span(copy.buffer_offset, vk::WHOLE_SIZE);
    Ok((Region::new(span, format, in_image.size, [row_pitch, row_pitch.saturating_mul(down)])?, in_image))
}

pub fn upload(buffer: &Buffer, image: &Image, copy: &vk::BufferImageCopy2) -> Result<Vec<Transfer>> {
    with_buffer(buffer, image, copy).map(|(from, to)| vec![Transfer::Copy { from, to }])
}

pub fn download(image: &Image, buffer: &Buffer, copy: &vk::BufferImageCopy2) -> Result<Vec<Transfer>> {
    with_buffer(buffer, image, copy).map(|(to, from)| vec![Transfer::Copy { from, to }])
}

/// `value` has the words of a `VkClearValue`: a colour, or a depth and a stencil value.
pub fn clear_region(to: Region, value: Texel) -> Result<Transfer> {
    require_texels(&to)?;
    let mut texel = if to.format == Format::Stencil8 { [value[1], 0, 0, 0] } else { value };
    // A clear keeps the low bits of an unsigned integer, where other writes saturate.
    if to.format.numeric() == Numeric::Uint {
        to.format.channels().for_each(|channel| texel[channel.component] &= channel.mask());
    }
    Ok(Transfer::Clear { to, texel })
}

pub fn clear(image: &Image, part: &vk::ImageSubresourceRange, value: Texel) -> Result<Vec<Transfer>> {
    image.plane(part.aspect_mask)?;
    let mut transfers = Vec::new();
    for level in counted(part.base_mip_level, part.level_count, image.shape().levels) {
        let range = match image.is_volume {
            true => 0..image.slice_count(level),
            false => counted(part.base_array_layer, part.layer_count, image.shape().layers),
        };
        let slices = Slices { level, range };
        for plane in image.planes(part.aspect_mask) {
            transfers.push(clear_region(image.whole_slices(plane, &slices)?, value)?);
        }
    }
    Ok(transfers)
}

pub fn blit(from: &Image, to: &Image, blit: &vk::ImageBlit2, filter: Filter) -> Result<Vec<Transfer>> {
    let by_axis = |[first, last]: [vk::Offset3D; 2]| [[first.x, last.x], [first.y, last.y], [first.z, last.z]];
    let (mut edges, mut bounds) = (by_axis(blit.src_offsets), by_axis(blit.dst_offsets));
    for (edges, bounds) in edges.iter_mut().zip(&mut bounds).filter(|(_, bounds)| bounds[0] > bounds[1]) {
        edges.reverse();
        bounds.reverse();
    }
    let (corner, size) = (bounds.map(|[near, _]| near), bounds.map(|[near, far]| near.abs_diff(far)));
    let level = blit.src_subresource.mip_level;
    let sources = slices(from, &blit.src_subresource, 0, from.slice_count(level));
    let targets = slices(to, &blit.dst_subresource, corner[2], size[2]);
    let [width, height, _] = from.shape().level(level).extent;
    let extent = [width, height, sources.range.len() as u32];
    if !from.is_volume {
        edges[2] = [0, extent[2] as i32];
    }
    if extent[2] == 0 || from.shape().samples > 1 || to.shape().samples > 1 {
        return Err(failure!(ERROR_UNKNOWN, "a blit needs a layer, and images of one sample"));
    }
    let transfers = paired((from, &blit.src_subresource), (to, &blit.dst_subresource))?.map(|(source, target)| {
        let from = from.whole_slices(source, &sources)?;
        let to = to.region(target, &targets, [corner[0], corner[1]], [size[0], size[1]])?;
        require_texels(&to)?;
        let filter = if from.format.is_integer() { Filter::Nearest } else { filter };
        Ok(Transfer::Blit(Blit { from, extent, to, edges, filter }))
    });
    transfers.collect()
}

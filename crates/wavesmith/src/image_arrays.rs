//! The image that an array of numbers is, for the command and the Python module.

use crate::ScalarType::{self, F16, F32, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::error::{Result, error};
use crate::{Dimension, Format, ImageLayout, ImageType, SampleType};

/// Numbers in row-major order.
pub struct ImageArray {
    /// The type of each.
    pub scalar: ScalarType,
    /// The outermost axis first.
    pub shape: Vec<u64>,
    /// Whether it is known to be one layer, with channels.
    pub is_picture: bool,
}

/// The image that an array is to a kernel that declares it as `ty`.
pub fn image_layout(array: ImageArray, ty: ImageType, stated: Option<Format>) -> Result<ImageLayout> {
    let mut axes = match ty.dimension {
        Dimension::D1 => vec!["WIDTH"],
        Dimension::D3 => vec!["DEPTH", "HEIGHT", "WIDTH"],
        _ => vec!["HEIGHT", "WIDTH"],
    };
    if ty.is_arrayed || ty.dimension == Dimension::Cube {
        axes.insert(0, "LAYERS");
    }
    let ImageArray { scalar, mut shape, is_picture } = array;
    while is_picture && shape.len() <= axes.len() {
        shape.insert(0, 1);
    }
    if shape.len() == axes.len() + 2 && shape[0] == 1 {
        shape.remove(0);
    }
    let channels = if shape.len() == axes.len() + 1 { shape.pop() } else { None };
    if shape.len() != axes.len() {
        return Err(error!(InvalidArgument, "this image needs the shape {}[xCHANNELS]", axes.join("x")));
    }

    let format = stated.map_or_else(|| format_of(scalar, channels, ty), Ok)?;
    if format.is_compressed() {
        return Err(error!(InvalidArgument, "an array can't be bound as a compressed image"));
    }
    let (given, needed) = (channels.unwrap_or(1) * scalar.size() as u64, u64::from(format.bytes()));
    let row_bytes = shape.pop().unwrap_or(0).saturating_mul(given);
    let fits = if channels.is_some() { given == needed } else { row_bytes.is_multiple_of(needed) };
    if !fits {
        return Err(error!(InvalidArgument, "a texel of {format} has {needed} bytes, and the array's have {given}"));
    }

    let size = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
    let height = if ty.dimension == Dimension::D1 { 1 } else { shape.pop().map_or(1, size) };
    let slices = shape.pop().map_or(1, size);
    let (depth, layers) = if ty.dimension == Dimension::D3 { (slices, 1) } else { (1, slices) };
    Ok(ImageLayout::new(format, [size(row_bytes / needed), height, depth]).layers(layers))
}

fn format_of(scalar: ScalarType, channels: Option<u64>, ty: ImageType) -> Result<Format> {
    let is_float = ty.sample_type == SampleType::Float;
    let numeric = match scalar {
        // As in a picture that is saved, such a word is a whole pixel.
        U32 if is_float && channels.is_none() => return Ok(Format::Rgba8Unorm),
        F32 if ty.is_depth && channels.unwrap_or(1) == 1 => return Ok(Format::Depth32Float),
        U8 | U16 if is_float => "unorm",
        I8 | I16 if is_float => "snorm",
        F16 | F32 if is_float => "float",
        U8 | U16 | U32 | U64 if !is_float => "uint",
        I8 | I16 | I32 | I64 if !is_float => "sint",
        _ => {
            return Err(error!(
                InvalidArgument,
                "the kernel takes this image's components as {}, so they can't be {scalar}", ty.sample_type
            ));
        }
    };
    let channels = channels.unwrap_or(1);
    let letters = "rgba".get(..channels as usize).filter(|letters| !letters.is_empty());
    let letters = letters.ok_or_else(|| error!(InvalidArgument, "an image has 1 to 4 channels, not {channels}"))?;
    let format = format!("{letters}{}{numeric}", scalar.size() * 8).parse().ok();
    format.ok_or_else(|| error!(InvalidArgument, "no format has {channels} channels of {scalar}"))
}

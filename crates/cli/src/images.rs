//! Makes images of the command's arrays, and samplers of words.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use wavesmith::ScalarType::{self, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use wavesmith::{AddressMode, Border, Compare, Dimension, Format, ImageLayout, ImageType, SampleType, Sampler};

use crate::array::Array;
use crate::{convert, npy};

/// A sampler from words with commas between them. What they leave out is as in [`Sampler::LINEAR`].
#[derive(Clone, Copy)]
pub struct SamplerWords(pub Sampler);

impl FromStr for SamplerWords {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<SamplerWords> {
        let (mut sampler, mut modes) = (Sampler::LINEAR, Vec::new());
        for word in text.split(',').map(str::trim) {
            match word {
                "linear" | "nearest" => {
                    let filter = if word == "linear" { Sampler::LINEAR } else { Sampler::NEAREST }.magnify;
                    (sampler.magnify, sampler.minify, sampler.mipmap) = (filter, filter, filter);
                }
                "clamp" => modes.push(AddressMode::Clamp),
                "repeat" => modes.push(AddressMode::Repeat),
                "mirror" => modes.push(AddressMode::Mirror),
                "mirror-once" => modes.push(AddressMode::MirrorOnce),
                "border" => modes.push(AddressMode::Border),
                "black" => sampler.border = Border::Black,
                "white" => sampler.border = Border::White,
                "unnormalised" | "unnormalized" => sampler.unnormalised = true,
                "never" => sampler.compare = Compare::Never,
                "less" => sampler.compare = Compare::Less,
                "equal" => sampler.compare = Compare::Equal,
                "less-equal" => sampler.compare = Compare::LessOrEqual,
                "greater" => sampler.compare = Compare::Greater,
                "not-equal" => sampler.compare = Compare::NotEqual,
                "greater-equal" => sampler.compare = Compare::GreaterOrEqual,
                "always" => sampler.compare = Compare::Always,
                _ => bail!(
                    "`{word}` is not a word for a sampler, such as linear, nearest, clamp, repeat, mirror or border"
                ),
            }
        }
        ensure!(modes.len() <= 3, "a sampler has at most three address modes, for x, y and z");
        for (axis, mode) in modes.into_iter().enumerate() {
            sampler.address[axis..].fill(mode);
        }
        Ok(SamplerWords(sampler))
    }
}

/// Converts the 64-bit numbers that NumPy picks by itself, which no format has.
pub fn narrow(array: &mut Array, ty: ImageType) -> Result<()> {
    let to = match (array.values()?.0, ty.sample_type) {
        _ if matches!(ty.format, Some(Format::R64Uint | Format::R64Sint)) => return Ok(()),
        (F64 | I64 | U64, SampleType::Float) => F32,
        (I64 | U64, SampleType::Sint) => I32,
        (I64 | U64, _) => U32,
        _ => return Ok(()),
    };
    *array = convert::converted(array, npy::dtype(to), to)?;
    Ok(())
}

/// The image that an array is to a kernel that declares it as `ty`. `is_picture` says that it is one layer, with channels.
pub fn layout(array: &Array, ty: ImageType, stated: Option<Format>, is_picture: bool) -> Result<ImageLayout> {
    let mut axes = match ty.dimension {
        Dimension::D1 => vec!["WIDTH"],
        Dimension::D3 => vec!["DEPTH", "HEIGHT", "WIDTH"],
        _ => vec!["HEIGHT", "WIDTH"],
    };
    if ty.is_arrayed || ty.dimension == Dimension::Cube {
        axes.insert(0, "LAYERS");
    }
    let mut shape = array.shape.clone();
    while is_picture && shape.len() <= axes.len() {
        shape.insert(0, 1);
    }
    if shape.len() == axes.len() + 2 && shape[0] == 1 {
        shape.remove(0);
    }
    let channels = if shape.len() == axes.len() + 1 { shape.pop() } else { None };
    ensure!(shape.len() == axes.len(), "this image needs the shape {}[xCHANNELS]", axes.join("x"));

    let scalar = array.values()?.0;
    ensure!(array.dtype.num_bytes() == Some(scalar.size()), "an image can't hold complex numbers");
    let format = stated.map_or_else(|| format_of(scalar, channels, ty), Ok)?;
    ensure!(!format.is_compressed(), "the command can't bind a compressed image");
    let (given, needed) = (channels.unwrap_or(1) * scalar.size() as u64, u64::from(format.bytes()));
    let row_bytes = shape.pop().unwrap_or(0).saturating_mul(given);
    let fits = if channels.is_some() { given == needed } else { row_bytes.is_multiple_of(needed) };
    ensure!(fits, "a texel of {format} has {needed} bytes, and the array's have {given}");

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
        _ => bail!("the kernel takes this image's components as {}, so they can't be {scalar}", ty.sample_type),
    };
    let channels = channels.unwrap_or(1);
    let letters = "rgba".get(..channels as usize).filter(|letters| !letters.is_empty());
    let letters = letters.with_context(|| format!("an image has 1 to 4 channels, not {channels}"))?;
    let format = format!("{letters}{}{numeric}", scalar.size() * 8).parse().ok();
    format.with_context(|| format!("no format has {channels} channels of {scalar}"))
}

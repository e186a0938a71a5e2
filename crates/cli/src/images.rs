//! Makes images of the command's arrays.

use anyhow::{Result, ensure};
use wavesmith::ScalarType::{F32, F64, I32, I64, U32, U64};
use wavesmith::internal::{ImageArray, image_layout};
use wavesmith::{Format, ImageLayout, ImageType, SampleType};

use crate::array::Array;
use crate::{convert, npy};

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

/// `is_picture` says that the array is one layer, with channels.
pub fn layout(array: &Array, ty: ImageType, stated: Option<Format>, is_picture: bool) -> Result<ImageLayout> {
    let scalar = array.values()?.0;
    ensure!(array.dtype.num_bytes() == Some(scalar.size()), "an image can't hold complex numbers");
    Ok(image_layout(ImageArray { scalar, shape: array.shape.clone(), is_picture }, ty, stated)?)
}

//! The command's buffers: bytes with an element type and a shape, and where they come from.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use npyz::DType;
use wavesmith::{Sampler, ScalarType, Value};

use crate::input::Format;
use crate::memory::Memory;
use crate::{npy, output, picture};

#[derive(Clone)]
pub enum Source {
    File(PathBuf),
    /// A file that is neither converted nor refused.
    Bytes(PathBuf),
    Zeros(ScalarType, Vec<u64>),
    /// Each value's bits.
    List(ScalarType, Vec<u64>),
    /// The buffer of another slot.
    Same(String),
    Sampler(Sampler),
}

impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Source> {
        Ok(match text.split_once(':') {
            Some(("zeros", rest)) => {
                let (ty, shape) = rest.split_once(':').context("expected zeros:TYPE:SHAPE, such as zeros:f32:1024")?;
                let sizes = shape.split('x').map(|size| size.trim().parse().ok()).collect::<Option<_>>();
                Source::Zeros(element_type(ty)?, sizes.context("expected a shape such as 1024 or 768x1024x4")?)
            }
            Some(("bytes", path)) => Source::Bytes(path.into()),
            Some(("sampler", words)) => Source::Sampler(words.parse().map_err(anyhow::Error::msg)?),
            Some(("same", slot)) => Source::Same(slot.to_owned()),
            // One letter would be a drive.
            Some((ty, values))
                if ty.len() > 1 && ty.chars().all(char::is_alphanumeric) && !Path::new(text).exists() =>
            {
                let ty = element_type(ty)?;
                let bits = values.split(',').map(|value| value.parse::<Value>()?.to_bits(ty));
                Source::List(ty, bits.collect::<Result<_, _>>()?)
            }
            _ => Source::File(text.into()),
        })
    }
}

fn element_type(name: &str) -> Result<ScalarType> {
    let ty = name.parse().ok().filter(|&ty| ty != ScalarType::Bool);
    ty.with_context(|| format!("`{name}` is not one of u8, u16, u32, u64, i8, i16, i32, i64, f16, f32 and f64"))
}

/// The values that little-endian bytes hold.
pub fn values(ty: ScalarType, bytes: &[u8]) -> impl Iterator<Item = Value> {
    let bits = |element: &[u8]| element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(ty.size()).map(move |element| Value::from_bits(ty, bits(element)))
}

pub struct Array {
    /// Little-endian.
    pub dtype: DType,
    pub shape: Vec<u64>,
    /// Row-major.
    pub bytes: Memory,
}

impl Array {
    pub fn zeros(dtype: DType, shape: Vec<u64>) -> Result<Array> {
        let element = dtype.num_bytes().unwrap_or(usize::MAX);
        let size =
            shape.iter().fold(element, |size, &count| size.saturating_mul(count.try_into().unwrap_or(usize::MAX)));
        Ok(Array { dtype, shape, bytes: Memory::zeroed(size)? })
    }

    pub fn from_bits(ty: ScalarType, values: &[u64]) -> Result<Array> {
        let mut array = Array::zeros(npy::dtype(ty), vec![values.len() as u64])?;
        for (element, bits) in array.bytes.chunks_mut(ty.size()).zip(values) {
            element.copy_from_slice(&bits.to_le_bytes()[..ty.size()]);
        }
        Ok(array)
    }

    /// Fails where `save` would because of the file's format or the array's type or shape.
    pub fn check_savable(&self, path: &Path) -> Result<()> {
        let savable = match Format::from_name(path) {
            Format::Encoded("png") => picture::image(self).map(drop),
            Format::Encoded(other) => Err(anyhow!("a buffer is saved as .npy, .png or raw bytes, not as .{other}")),
            Format::Npy | Format::Raw => Ok(()),
        };
        savable.with_context(|| format!("can't write {}", path.display()))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        output::write_file(path, |file| match Format::from_name(path) {
            Format::Npy => npy::write(self, file),
            Format::Encoded("png") => picture::write(self, file),
            _ => Ok(file.write_all(&self.bytes)?),
        })
    }

    /// The elements' type and values. A complex number is two values.
    pub fn values(&self) -> Result<(ScalarType, impl Iterator<Item = Value>)> {
        let Some(ty) = npy::scalar_type(&self.dtype) else {
            bail!("its elements, {}, are not plain numbers", self.dtype.descr())
        };
        Ok((ty, values(ty, &self.bytes)))
    }

    /// Writes one line for each row of the last axis.
    pub fn print(&self, to: &mut dyn Write) -> Result<()> {
        let (ty, values) = self.values()?;
        let rows = self.shape.iter().rev().skip(1).fold(1u64, |rows, &count| rows.saturating_mul(count));
        let row_length = (self.bytes.len() / ty.size()) as u64 / rows.max(1);
        for (count, value) in (1..).zip(values) {
            write!(to, "{value}{}", if count % row_length == 0 { '\n' } else { ' ' })?;
        }
        Ok(())
    }
}

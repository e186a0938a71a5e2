//! NumPy's `.npy` files.

use std::io::{Read, Write};

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, Field, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use wavesmith::ScalarType;

use crate::array::Array;
use crate::memory::Memory;

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself reads no more than 10,000 bytes unless it is told to.
const LONGEST_HEADER: u32 = 1 << 20;

pub fn dtype(ty: ScalarType) -> DType {
    let (order, kind) = (if ty.size() == 1 { '|' } else { '<' }, &ty.to_string()[..1]);
    DType::Plain(format!("{order}{kind}{}", ty.size()).parse().expect("NumPy has every scalar type"))
}

/// The complex type whose halves are `ty`, which is `f32` or `f64`.
pub fn complex_dtype(ty: ScalarType) -> DType {
    DType::Plain(format!("<c{}", 2 * ty.size()).parse().expect("NumPy has both complex types"))
}

/// A type's name in NumPy, and ours for its scalars.
pub fn type_name(dtype: &DType) -> String {
    let DType::Plain(ty) = dtype else { return dtype.descr() };
    let kind = match ty.type_char() {
        TypeChar::Int => "int",
        TypeChar::Uint => "uint",
        TypeChar::Float => "float",
        TypeChar::Complex => "complex",
        TypeChar::Bool => return "bool".to_owned(),
        _ => return dtype.descr(),
    };
    let ours = scalar_type(dtype).map(|ty| format!(" ({ty})")).unwrap_or_default();
    format!("{kind}{}{ours}", ty.size_field().saturating_mul(8))
}

/// The type of an element, or of each half of a complex one.
pub fn scalar_type(dtype: &DType) -> Option<ScalarType> {
    let DType::Plain(ty) = dtype else { return None };
    let (kind, bits) = match ty.type_char() {
        TypeChar::Bool => return Some(ScalarType::Bool),
        TypeChar::Complex => ("f", ty.size_field() * 4),
        kind => (kind.to_str(), ty.size_field().checked_mul(8)?),
    };
    format!("{kind}{bits}").parse().ok()
}

pub fn read(mut file: impl Read) -> Result<Array> {
    let header = read_header(&mut file).context("not a valid .npy file")?;
    let (dtype, big_endian) = little_endian(&header.dtype())?;
    let mut array = Array::zeros(dtype, header.shape().to_vec())?;
    file.read_exact(&mut array.bytes).context("the file is shorter than its header says")?;
    if let Some(size) = big_endian {
        array.bytes.chunks_mut(size).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran && !array.bytes.is_empty() {
        make_row_major(&mut array)?;
    }
    Ok(array)
}

/// Before version 3 a header is Latin-1, but `npyz` takes every header for UTF-8. So it is given one of version 3.
fn read_header(file: &mut impl Read) -> Result<NpyHeader> {
    let (mut start, mut length) = ([0; 8], [0; 4]);
    file.read_exact(&mut start)?;
    let Some(&[version @ 1..=3, 0]) = start.strip_prefix(MAGIC) else { bail!("it does not start as one") };
    file.read_exact(&mut length[..if version == 1 { 2 } else { 4 }])?;
    let length = u32::from_le_bytes(length);
    ensure!(length <= LONGEST_HEADER, "its header claims {length} bytes");
    let mut text = vec![0; length as usize];
    file.read_exact(&mut text)?;
    if version < 3 {
        text = String::from_iter(text.into_iter().map(char::from)).into_bytes();
    }
    Ok(NpyHeader::from_reader(&[MAGIC, &[3, 0], &(text.len() as u32).to_le_bytes(), &text].concat()[..])?)
}

/// The little-endian form of a type and, if it was big-endian, the size of the units to reverse.
fn little_endian(dtype: &DType) -> Result<(DType, Option<usize>)> {
    let unchanged = |inner| match little_endian(inner)? {
        (_, None) => Ok(()),
        _ => bail!("records with big-endian fields are not supported"),
    };
    match dtype {
        DType::Record(fields) => fields.iter().try_for_each(|Field { dtype, .. }| unchanged(dtype))?,
        DType::Array(_, inner) => unchanged(inner)?,
        DType::Plain(ty) => {
            let parts = match ty.type_char() {
                TypeChar::Bool | TypeChar::Int | TypeChar::Uint | TypeChar::Float | TypeChar::RawData => 1,
                TypeChar::Complex => 2,
                _ => bail!("its type, {ty}, is not numeric"),
            };
            if ty.endianness() == Endianness::Big && ty.type_char() != TypeChar::RawData {
                let little = ty.to_string().replace('>', "<").parse()?;
                return Ok((DType::Plain(little), Some(ty.size_field() as usize / parts)));
            }
        }
    }
    Ok((dtype.clone(), None))
}

fn make_row_major(array: &mut Array) -> Result<()> {
    let shape: Vec<usize> = array.shape.iter().map(|&count| count as usize).collect();
    let size = array.bytes.len() / shape.iter().product::<usize>();
    let column_major = Memory::copy_of(&array.bytes)?;
    for (index, element) in column_major.chunks(size).enumerate() {
        // The first axis varies fastest in `index`, and slowest in `place`.
        let (place, _) =
            shape.iter().fold((0, index), |(place, rest), count| (place * count + rest % count, rest / count));
        array.bytes[place * size..][..size].copy_from_slice(element);
    }
    Ok(())
}

pub fn write(array: &Array, file: &mut dyn Write) -> Result<()> {
    let options = WriteOptions::new_header_only().dtype(array.dtype.clone()).shape(&array.shape);
    Ok(options.writer(file).write_header_only()?.write_all(&array.bytes)?)
}

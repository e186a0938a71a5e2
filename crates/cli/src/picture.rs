//! Reads a PNG picture, and writes an image-shaped buffer as one.

use std::cell::Cell;
use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use png::{BitDepth, ColorType, Compression, Decoder, Encoder, Limits, Transformations};
use wavesmith::ScalarType;
use wavesmith::internal::MAX_BUFFER_BYTES;

use crate::array::{self, Array};
use crate::npy;

const CHUNK_BYTES: usize = 1 << 16;
/// The encoder keeps a few rows, and aborts if it can't. libpng reads no wider picture either.
const WIDEST: u64 = 1_000_000;

pub struct Image {
    width: u32,
    height: u32,
    colour: ColorType,
    sample: Sample,
}

enum Sample {
    Byte,
    /// 16 bits.
    Short,
    /// From 0 to 1.
    Float,
}

/// An array of the shape HEIGHTxWIDTHx4, of u16 if the file has 16 bits and otherwise of u8.
pub fn read(file: &[u8]) -> Result<Array> {
    let mut decoder = Decoder::new_with_limits(io::Cursor::new(file), Limits { bytes: MAX_BUFFER_BYTES });
    decoder.set_transformations(Transformations::EXPAND);
    let (width, height) = decoder.read_header_info()?.size();
    ensure!(u64::from(width) <= WIDEST, "a picture is at most {WIDEST} pixels wide");
    let mut reader = decoder.read_info()?;
    let (colour, depth) = reader.output_color_type();
    let ty = if depth == BitDepth::Sixteen { ScalarType::U16 } else { ScalarType::U8 };
    let mut array = Array::zeros(npy::dtype(ty), vec![height.into(), width.into(), 4])?;
    reader.next_frame(&mut array.bytes)?;

    // The pixels are spread out in place, so from the last.
    let (size, channels) = (ty.size(), colour.samples());
    let sources = [[0, 0, 0, 4], [0, 0, 0, 1], [0, 1, 2, 4], [0, 1, 2, 3]][channels - 1];
    for pixel in (0..array.bytes.len() / (4 * size)).rev().filter(|_| (size, channels) != (1, 4)) {
        let mut samples = [0xff; 10];
        samples[..channels * size].copy_from_slice(&array.bytes[pixel * channels * size..][..channels * size]);
        for (target, source) in array.bytes[pixel * 4 * size..].chunks_mut(size).zip(sources) {
            target.copy_from_slice(&samples[source * size..][..size]);
            target.reverse();
        }
    }
    Ok(array)
}

pub fn image(array: &Array) -> Result<Image> {
    let (ty, _) = array.values()?;
    let (height, width, channels) = match array.shape[..] {
        [height, width] if ty == ScalarType::U32 => (height, width, 4),
        [height, width] => (height, width, 1),
        [height, width, channels] => (height, width, channels),
        _ => bail!("a picture needs the shape HEIGHTxWIDTH or HEIGHTxWIDTHxCHANNELS, such as zeros:u8:768x1024x4"),
    };
    let colours = [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];
    let colour = colours.into_iter().find(|colour| colour.samples() as u64 == channels);
    let colour = colour.with_context(|| format!("a picture has 1 to 4 channels, not {channels}"))?;
    let sample = match ty {
        ScalarType::U8 => Sample::Byte,
        ScalarType::U32 if array.shape.len() == 2 => Sample::Byte,
        ScalarType::U16 => Sample::Short,
        ScalarType::F16 | ScalarType::F32 | ScalarType::F64 if array.dtype.num_bytes() == Some(ty.size()) => {
            Sample::Float
        }
        _ => bail!("a picture's samples are u8, u16 or real floats, or its pixels are RGBA in one u32 each"),
    };
    ensure!(!array.bytes.is_empty(), "a picture can't be empty");
    ensure!(width <= WIDEST, "a picture is at most {WIDEST} pixels wide");
    Ok(Image { width: width as u32, height: height as u32, colour, sample })
}

pub fn write(array: &Array, file: &mut dyn Write) -> Result<()> {
    let Image { width, height, colour, sample } = image(array)?;
    let failure = Cell::new(None);
    let mut encoder = Encoder::new(Unfailing { file, failure: &failure }, width, height);
    encoder.set_color(colour);
    encoder.set_depth(if let Sample::Short = sample { BitDepth::Sixteen } else { BitDepth::Eight });
    encoder.set_compression(Compression::Fast);
    let mut writer = encoder.write_header()?;
    // Streamed, since a copy of a large picture might not fit in memory.
    let mut stream = writer.stream_writer_with_size(CHUNK_BYTES)?;
    let (ty, _) = array.values()?;
    for chunk in array.bytes.chunks(CHUNK_BYTES) {
        let samples: Vec<u8> = match sample {
            Sample::Byte => chunk.to_vec(),
            Sample::Short => chunk.as_chunks().0.iter().flat_map(|&[low, high]| [high, low]).collect(),
            Sample::Float => array::values(ty, chunk).map(|value| (value.to_f64() * 255.0).round() as u8).collect(),
        };
        stream.write_all(&samples)?;
        failure.take().map_or(Ok(()), Err)?;
    }
    stream.finish()?;
    writer.finish()?;
    Ok(failure.take().map_or(Ok(()), Err)?)
}

/// Sets a write's failure aside, since the compressor can panic once it has seen one.
struct Unfailing<'a> {
    file: &'a mut dyn Write,
    failure: &'a Cell<Option<io::Error>>,
}

impl Write for Unfailing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.failure.set(self.failure.take().or_else(|| self.file.write_all(bytes).err()));
        Ok(bytes.len())
    }

    /// The file's owner flushes it.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! What the reader and the library agree on about a descriptor: its declaration, its state, and its record in a table.

use std::fmt;

use crate::{Dimension, Format, Geometry, Numeric, Sampler, ViewState};

/// The numbers that a kernel takes an image's components as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SampleType {
    /// Floats, which is also what normalised formats give.
    Float,
    /// Signed integers.
    Sint,
    /// Unsigned integers.
    Uint,
}

impl Format {
    /// The numbers that a kernel gets from it.
    pub fn sample_type(self) -> SampleType {
        match self.numeric() {
            Numeric::Sint => SampleType::Sint,
            Numeric::Uint => SampleType::Uint,
            _ => SampleType::Float,
        }
    }
}

/// How a kernel declares an image or a texel buffer. It displays as words, such as `2D array rgba8unorm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ImageType {
    /// One dimension, for a texel buffer.
    pub dimension: Dimension,
    /// Whether it has layers.
    pub is_arrayed: bool,
    /// Whether its texels have several samples.
    pub is_multisampled: bool,
    /// Whether it is declared to hold depth.
    pub is_depth: bool,
    /// What its components are.
    pub sample_type: SampleType,
    /// Only storage images and storage texel buffers can declare one.
    pub format: Option<Format>,
}

impl ImageType {
    #[doc(hidden)]
    pub fn new(dimension: Dimension, sample_type: SampleType) -> ImageType {
        ImageType { dimension, is_arrayed: false, is_multisampled: false, is_depth: false, sample_type, format: None }
    }

    /// The format that a kernel is compiled for unless another is stated.
    pub fn usual_format(&self) -> Format {
        self.format.unwrap_or(match self.sample_type {
            SampleType::Float if self.is_depth => Format::Depth32Float,
            SampleType::Float => Format::Rgba8Unorm,
            SampleType::Sint => Format::Rgba32Sint,
            SampleType::Uint => Format::Rgba32Uint,
        })
    }
}

impl fmt::Display for SampleType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["float", "sint", "uint"][*self as usize])
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["1D", "2D", "3D", "cube"][*self as usize])
    }
}

impl fmt::Display for ImageType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.dimension)?;
        let traits = [(self.is_arrayed, "array"), (self.is_multisampled, "multisampled"), (self.is_depth, "depth")];
        traits.iter().filter(|(has, _)| *has).try_for_each(|(_, word)| write!(f, " {word}"))?;
        match self.format {
            Some(format) => write!(f, " {format}"),
            None => write!(f, " {}", self.sample_type),
        }
    }
}

/// What the code for one binding depends on. Each list is sorted, and has several states only for a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct BindingState {
    /// None of them is compressed.
    pub views: Vec<ViewState>,
    /// The samplers.
    pub samplers: Vec<Sampler>,
}

impl BindingState {
    /// Adds a view's state, unless that is there.
    pub fn add_view(&mut self, view: ViewState) {
        insert_sorted(&mut self.views, view.decompressed());
    }

    /// Adds a sampler, unless that is there.
    pub fn add_sampler(&mut self, sampler: Sampler) {
        insert_sorted(&mut self.samplers, sampler);
    }
}

fn insert_sorted<T: Ord>(list: &mut Vec<T>, item: T) {
    if let Err(place) = list.binary_search(&item) {
        list.insert(place, item);
    }
}

/// The bytes at which the fields of a table's record start. A record of zeros is an element that is not bound.
pub struct Record;

impl Record {
    /// The u64 address of the element's memory.
    pub const ADDRESS: u32 = 0;
    /// Its u32 length in bytes.
    pub const LENGTH: u32 = 8;
    /// Where a buffer's record ends.
    pub const BUFFER_BYTES: u32 = 16;
    /// One more than the u32 index of its view's state in the [`BindingState`].
    pub const VIEW: u32 = 16;
    /// Likewise for its sampler.
    pub const SAMPLER: u32 = 20;
    /// Its [`Geometry`].
    pub const GEOMETRY: u32 = 24;
    /// Where the record of an image or a sampler ends.
    pub const IMAGE_BYTES: u32 = Record::GEOMETRY + Geometry::BYTES;
}

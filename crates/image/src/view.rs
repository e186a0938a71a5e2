//! The part of an image that a kernel sees, and how.

use std::ops::Range;

use crate::{Format, ImageLayout, MAX_LEVELS};

/// The coordinates that address an image, apart from its layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dimension {
    /// x.
    D1,
    /// x and y.
    D2,
    /// x, y and z.
    D3,
    /// A direction, which chooses among six faces.
    Cube,
}

/// Where a swizzle takes a component from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Component {
    Red,
    Green,
    Blue,
    Alpha,
    Zero,
    One,
}

impl Component {
    /// The swizzle that changes nothing.
    pub const IDENTITY: [Component; 4] = [Component::Red, Component::Green, Component::Blue, Component::Alpha];
}

/// What a kernel's code depends on in a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct ViewState {
    /// How the kernel takes the texels.
    pub format: Format,
    /// What reads give as red, green, blue and alpha. Writes ignore it.
    pub swizzle: [Component; 4],
}

impl From<Format> for ViewState {
    fn from(format: Format) -> ViewState {
        ViewState { format, swizzle: Component::IDENTITY }
    }
}

/// Some levels and layers of an image, perhaps in another format. `into()` makes the view of a whole [`ImageLayout`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct ImageView {
    pub(crate) layout: ImageLayout,
    pub(crate) state: ViewState,
    pub(crate) levels: Range<u32>,
    /// `None` for all the slices of each level.
    pub(crate) layers: Option<Range<u32>>,
}

/// The sizes that a kernel gets with a view, as words in this order. Distances are in texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Geometry {
    /// The width, the height, and the depth or the layers, of the first level.
    pub extent: [u32; 3],
    /// Between the rows of the first level. The other levels have no room between theirs.
    pub row_pitch: u32,
    /// The samples of each texel.
    pub samples: u32,
    /// The mip levels.
    pub levels: u32,
    /// From the first texel of the first level to that of each level.
    pub level_offsets: [u32; MAX_LEVELS as usize],
}

impl Geometry {
    /// The byte at which `extent` starts.
    pub const EXTENT: u32 = 0;
    /// The byte at which `row_pitch` starts.
    pub const ROW_PITCH: u32 = 12;
    /// The byte at which `samples` starts.
    pub const SAMPLES: u32 = 16;
    /// The byte at which `levels` starts.
    pub const LEVELS: u32 = 20;
    /// The byte at which `level_offsets` starts.
    pub const LEVEL_OFFSETS: u32 = 24;
    /// The size of all the words.
    pub const BYTES: u32 = Geometry::LEVEL_OFFSETS + 4 * MAX_LEVELS;

    /// Writes the words to the start of `bytes`.
    pub fn write(&self, bytes: &mut [u8]) {
        let words = self.extent.into_iter().chain([self.row_pitch, self.samples, self.levels]);
        let places = bytes[..Geometry::BYTES as usize].as_chunks_mut().0;
        places.iter_mut().zip(words.chain(self.level_offsets)).for_each(|(place, word)| *place = word.to_le_bytes());
    }
}

impl From<ImageLayout> for ImageView {
    fn from(layout: ImageLayout) -> ImageView {
        ImageView { layout, state: layout.format.into(), levels: 0..layout.levels, layers: None }
    }
}

impl ImageView {
    /// A null descriptor: it has no size, and reads as four zeros.
    #[doc(hidden)]
    pub const NULL: ImageView = ImageView {
        layout: ImageLayout::new(Format::R32Uint, [0; 3]),
        state: ViewState { format: Format::R32Uint, swizzle: [Component::Zero; 4] },
        levels: 0..1,
        layers: None,
    };

    /// Takes the texels as another format of the same size. One that is not compressed may take the blocks of one level
    /// of a compressed image as its texels.
    pub fn format(mut self, format: Format) -> ImageView {
        self.state.format = format;
        self
    }

    /// Chooses what reads give as red, green, blue and alpha.
    pub fn swizzle(mut self, swizzle: [Component; 4]) -> ImageView {
        self.state.swizzle = swizzle;
        self
    }

    /// Keeps only these mip levels.
    pub fn levels(self, levels: Range<u32>) -> ImageView {
        ImageView { levels, ..self }
    }

    /// Keeps only these layers. Of an image with depth, it takes those slices of one level as layers, so a view in three
    /// dimensions must not call this.
    pub fn layers(self, layers: Range<u32>) -> ImageView {
        ImageView { layers: Some(layers), ..self }
    }

    /// The whole image.
    pub fn layout(&self) -> &ImageLayout {
        &self.layout
    }

    /// Its format and swizzle.
    pub fn state(&self) -> ViewState {
        self.state
    }

    /// Whether its slices are steps in depth, which halve from level to level.
    #[doc(hidden)]
    pub fn has_depth(&self) -> bool {
        self.layers.is_none() && self.layout.extent[2] > 1
    }

    /// The layers, or the steps in depth, that it has of a level.
    pub(crate) fn slices(&self, level: u32) -> Range<u32> {
        self.layers.clone().unwrap_or_else(|| 0..self.layout.level(level).extent[2] * self.layout.layers)
    }

    /// Says what is wrong with it as a view of this many bytes, if anything. The methods below rely on this.
    #[doc(hidden)]
    pub fn check(&self, bytes: usize) -> Result<(), String> {
        let ImageView { layout, state: ViewState { format, .. }, levels, .. } = self;
        layout.check()?;
        if levels.is_empty() || levels.end > layout.levels {
            return Err(format!("the view has the levels {levels:?}, of {}", layout.levels));
        }
        let all_slices = layout.level(levels.start).extent[2] * layout.layers;
        if let Some(layers) = self.layers.as_ref().filter(|layers| layers.is_empty() || layers.end > all_slices) {
            return Err(format!("the view has the layers {layers:?}, of {all_slices}"));
        }
        if format.bytes() != layout.format.bytes() || format.block_side() > layout.format.block_side() {
            return Err(format!("{} can't be viewed as {format}", layout.format));
        }
        let takes_slices = self.layers.is_some() && layout.extent[2] > 1;
        if levels.len() > 1 && (takes_slices || format.block_side() != layout.format.block_side()) {
            return Err("a view of blocks as texels, or of depth as layers, must have one level".to_owned());
        }
        if (bytes as u64) < layout.bytes() {
            return Err(format!("it has {bytes} bytes, and its layout needs {}", layout.bytes()));
        }
        Ok(())
    }

    fn start_of(&self, level: u32) -> u64 {
        self.layout.offset_of(level, self.slices(level).start, [0; 3])
    }

    /// The image's bytes from the view's first texel to the end of its last slice.
    #[doc(hidden)]
    pub fn byte_range(&self) -> Range<u64> {
        let last = self.levels.end - 1;
        self.start_of(self.levels.start)..self.layout.offset_of(last, self.slices(last).end, [0; 3])
    }

    /// For a view that is not compressed, and whose bytes are under 4 GiB.
    #[doc(hidden)]
    pub fn geometry(&self) -> Geometry {
        let (first, start) = (self.layout.level(self.levels.start), self.start_of(self.levels.start));
        let texels = |bytes: u64| (bytes / u64::from(self.state.format.bytes())) as u32;
        let [width, height, _] = first.extent.map(|size| size.div_ceil(self.layout.format.block_side()));
        let mut level_offsets = [0; MAX_LEVELS as usize];
        for (offset, level) in level_offsets.iter_mut().zip(self.levels.clone()) {
            *offset = texels(self.start_of(level) - start);
        }
        let count = |count: u32| if first.bytes == 0 { 0 } else { count };
        Geometry {
            extent: [width, height, self.slices(self.levels.start).len() as u32],
            row_pitch: texels(first.row_pitch),
            samples: count(self.layout.samples),
            levels: count(self.levels.len() as u32),
            level_offsets,
        }
    }
}

#[test]
fn a_view_starts_at_its_first_level_and_layer() {
    let layout = ImageLayout::new(Format::Rg8Unorm, [8, 4, 1]).layers(3).levels(3);
    let view = ImageView::from(layout).levels(1..3).layers(1..2);
    assert_eq!(view.check(252), Ok(()));
    assert_eq!(view.byte_range(), 192 + 16..240 + 8);
    let geometry = view.geometry();
    assert_eq!((geometry.extent, geometry.row_pitch, geometry.levels), ([4, 2, 1], 4, 2));
    assert_eq!(geometry.level_offsets[..2], [0, 18]);
    for wrong in [view.clone().levels(1..4), view.clone().layers(3..4), view.clone().format(Format::R8Unorm)] {
        assert!(wrong.check(252).is_err());
    }
    assert!(view.check(251).is_err());
    assert_eq!((ImageView::NULL.check(0), ImageView::NULL.geometry()), (Ok(()), Geometry::default()));
}

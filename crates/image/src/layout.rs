//! Where an image's texels lie in memory.

use crate::Format;

/// The most mip levels of an image.
pub const MAX_LEVELS: u32 = 16;
/// The most texels along a side, and the most layers. An image of a single row, as a texel buffer is, may be wider unless
/// it is bound as a sampled image.
pub const MAX_EXTENT: u32 = (1 << 21) - 1;

/// The format and the size of an image, which say where each texel is.
///
/// Texels make rows, rows make slices, and slices make mip levels, with nothing between them. A slice is one layer of an
/// array, one face of a cube, or one step in depth. The largest level comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[must_use]
pub struct ImageLayout {
    /// How a texel is stored.
    pub format: Format,
    /// The width, height and depth of the first level.
    pub extent: [u32; 3],
    /// The layers of an array. A cube takes six: +x, -x, +y, -y, +z and -z.
    pub layers: u32,
    /// The mip levels, each half the size of the last, rounded down.
    pub levels: u32,
    /// The samples of a texel. Each has a slice, and those of one layer are together.
    pub samples: u32,
    /// The bytes from one row to the next, if there is room between them.
    pub row_pitch: Option<u32>,
}

/// One mip level, in bytes. A row of a compressed image is a row of blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LevelLayout {
    /// From the start of the image.
    pub offset: u64,
    /// In texels.
    pub extent: [u32; 3],
    /// From one row to the next.
    pub row_pitch: u64,
    /// From one slice to the next.
    pub slice_pitch: u64,
    /// All of its slices.
    pub bytes: u64,
}

impl ImageLayout {
    /// An image of this width, height and depth, with one layer and one level.
    pub const fn new(format: Format, extent: [u32; 3]) -> ImageLayout {
        ImageLayout { format, extent, layers: 1, levels: 1, samples: 1, row_pitch: None }
    }

    /// Makes it an array, or with six layers a cube.
    pub const fn layers(self, layers: u32) -> ImageLayout {
        ImageLayout { layers, ..self }
    }

    /// Gives it mip levels, at most 16.
    pub const fn levels(self, levels: u32) -> ImageLayout {
        ImageLayout { levels, ..self }
    }

    /// Gives each texel several samples.
    pub const fn samples(self, samples: u32) -> ImageLayout {
        ImageLayout { samples, ..self }
    }

    /// Sets the bytes from one row to the next, a multiple of the texel's size. The image must have one level.
    pub const fn row_pitch(self, bytes: u32) -> ImageLayout {
        ImageLayout { row_pitch: Some(bytes), ..self }
    }

    /// Where a mip level is. Sizes that don't fit in 64 bits saturate.
    pub fn level(&self, level: u32) -> LevelLayout {
        let earlier = (0..level.min(MAX_LEVELS)).map(|earlier| self.level_at(earlier, 0).bytes);
        self.level_at(level, earlier.fold(0, u64::saturating_add))
    }

    fn level_at(&self, level: u32, offset: u64) -> LevelLayout {
        let extent = self.extent.map(|size| size.unbounded_shr(level).max(size.min(1)));
        let [across, down] = [extent[0], extent[1]].map(|size| u64::from(size.div_ceil(self.format.block_side())));
        let row_pitch = self.row_pitch.map_or(across * u64::from(self.format.bytes()), u64::from);
        let slice_pitch = row_pitch.saturating_mul(down);
        let bytes =
            [extent[2], self.layers, self.samples].map(u64::from).into_iter().fold(slice_pitch, u64::saturating_mul);
        LevelLayout { offset, extent, row_pitch, slice_pitch, bytes }
    }

    /// The size of the whole image.
    pub fn bytes(&self) -> u64 {
        let past_the_last = self.level(self.levels);
        past_the_last.offset
    }

    /// The offset of the texel, or of its block. A layer's samples follow each other, `slice_pitch` apart.
    pub fn offset_of(&self, level: u32, layer: u32, [x, y, z]: [u32; 3]) -> u64 {
        let (level, side) = (self.level(level), self.format.block_side());
        let slice = u64::from(layer) * u64::from(self.samples) + u64::from(z);
        let in_slice = u64::from(y / side) * level.row_pitch + u64::from(x / side) * u64::from(self.format.bytes());
        level.offset + slice * level.slice_pitch + in_slice
    }

    /// Says what is wrong with it, if anything.
    pub(crate) fn check(&self) -> Result<(), String> {
        let ImageLayout { format, extent: [width, height, depth], layers, levels, samples, row_pitch } = *self;
        let is_one_row = [height, depth, layers, levels] == [1; 4];
        if [if is_one_row { 0 } else { width }, height, depth, layers].into_iter().any(|size| size > MAX_EXTENT) {
            return Err(format!("it has more than {MAX_EXTENT} layers, or texels along a side"));
        } else if !(1..=MAX_LEVELS).contains(&levels) {
            return Err(format!("it has {levels} levels, and must have 1 to {MAX_LEVELS}"));
        } else if !(1..=64).contains(&samples) {
            return Err(format!("it has {samples} samples, and must have 1 to 64"));
        } else if depth > 1 && (layers, samples) != (1, 1) {
            return Err("it has depth, so it can't have layers or samples".to_owned());
        }
        let row = u64::from(width.div_ceil(format.block_side())) * u64::from(format.bytes());
        match row_pitch {
            Some(_) if levels > 1 => Err("it has a row pitch, so it can't have mip levels".to_owned()),
            Some(pitch) if u64::from(pitch) < row || !pitch.is_multiple_of(format.bytes()) => {
                Err(format!("its row pitch is {pitch}, and must be a multiple of {} from {row} up", format.bytes()))
            }
            _ => Ok(()),
        }
    }
}

#[test]
fn levels_follow_each_other_with_all_their_layers() {
    let layout = ImageLayout::new(Format::Rgba8Unorm, [5, 3, 1]).layers(2).levels(3);
    assert_eq!([0, 1, 2].map(|level| layout.level(level).extent), [[5, 3, 1], [2, 1, 1], [1, 1, 1]]);
    assert_eq!((layout.offset_of(1, 1, [1, 0, 0]), layout.bytes()), (120 + 8 + 4, 120 + 16 + 8));
    let blocks = ImageLayout::new(Format::Bc1RgbaUnorm, [9, 5, 1]).levels(2);
    assert_eq!((blocks.offset_of(0, 0, [4, 4, 0]), blocks.bytes()), (32, 48 + 8));
    assert_eq!(ImageLayout::new(Format::Rgba32Float, [u32::MAX; 3]).levels(9).bytes(), u64::MAX);
}

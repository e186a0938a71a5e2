//! Decompresses the BC formats, which kernels then read as plain ones.

use crate::{Component, Format, ImageLayout, ImageView, Numeric, ViewState};

/// Four rows of four texels, of at most 8 bytes each.
type Block = [u8; 128];

impl Format {
    /// The format that holds its texels once they are decompressed; itself, if it is not compressed.
    #[doc(hidden)]
    pub fn decompressed(self) -> Format {
        match self {
            Format::Bc4RUnorm | Format::Bc4RSnorm => Format::R32Float,
            Format::Bc5RgUnorm | Format::Bc5RgSnorm => Format::Rg32Float,
            Format::Bc6hRgbUfloat | Format::Bc6hRgbFloat => Format::Rgb16Float,
            _ if !self.is_compressed() => self,
            _ if self.numeric() == Numeric::Srgb => Format::Rgba8UnormSrgb,
            _ => Format::Rgba8Unorm,
        }
    }

    fn decompress_block(self, block: &[u8]) -> Block {
        fn fill<const N: usize>(texels: &mut Block, numbers: impl IntoIterator<Item = [u8; N]>) {
            texels.as_chunks_mut().0.iter_mut().zip(numbers).for_each(|(place, number)| *place = number);
        }
        let (mut texels, mut floats, mut halves) = ([0; 128], [0.0; 32], [0; 48]);
        let is_signed = matches!(self.numeric(), Numeric::Snorm | Numeric::Float);
        match self {
            Format::Bc2RgbaUnorm | Format::Bc2RgbaUnormSrgb => bcdec_rs::bc2(block, &mut texels, 16),
            Format::Bc3RgbaUnorm | Format::Bc3RgbaUnormSrgb => bcdec_rs::bc3(block, &mut texels, 16),
            Format::Bc7RgbaUnorm | Format::Bc7RgbaUnormSrgb => bcdec_rs::bc7(block, &mut texels, 16),
            Format::Bc4RUnorm | Format::Bc4RSnorm => {
                bcdec_rs::bc4_float(block, &mut floats, 4, is_signed);
                fill(&mut texels, floats.map(f32::to_le_bytes));
            }
            Format::Bc5RgUnorm | Format::Bc5RgSnorm => {
                bcdec_rs::bc5_float(block, &mut floats, 8, is_signed);
                fill(&mut texels, floats.map(f32::to_le_bytes));
            }
            Format::Bc6hRgbUfloat | Format::Bc6hRgbFloat => {
                bcdec_rs::bc6h_half(block, &mut halves, 12, is_signed);
                fill(&mut texels, halves.map(u16::to_le_bytes));
            }
            _ => bcdec_rs::bc1(block, &mut texels, 16),
        }
        texels
    }
}

impl ViewState {
    /// The state of the view that [`ImageView::decompress`] gives.
    #[doc(hidden)]
    pub fn decompressed(self) -> ViewState {
        let is_opaque = matches!(self.format, Format::Bc1RgbUnorm | Format::Bc1RgbUnormSrgb);
        let swizzle =
            self.swizzle.map(|from| if is_opaque && from == Component::Alpha { Component::One } else { from });
        ViewState { format: self.format.decompressed(), swizzle }
    }
}

impl ImageView {
    /// The view that [`decompress`](Self::decompress) gives.
    #[doc(hidden)]
    pub fn decompressed(&self) -> ImageView {
        let (state, [width, height, _]) = (self.state.decompressed(), self.layout.level(self.levels.start).extent);
        let slices = self.slices(self.levels.start).len() as u32;
        let (depth, layers) = if self.has_depth() { (slices, 1) } else { (1, slices) };
        let layout = ImageLayout::new(state.format, [width, height, depth]).layers(layers);
        ImageView { state, ..layout.levels(self.levels.len() as u32).into() }
    }

    /// A plain image with the texels of a compressed view, which has been checked against `image`.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    #[doc(hidden)]
    pub fn decompress(&self, image: &[u8]) -> Result<(ImageView, Vec<u8>), std::collections::TryReserveError> {
        let (plain, format) = (self.decompressed(), self.state.format);
        let mut texels = Vec::new();
        texels.try_reserve_exact(plain.layout.bytes() as usize)?;
        texels.resize(plain.layout.bytes() as usize, 0);
        let (block_bytes, texel_bytes) = (format.bytes() as usize, plain.state.format.bytes() as usize);
        for (plain_level, level) in (0..).zip(self.levels.clone()).filter(|_| plain.layout.bytes() != 0) {
            let (from, to) = (self.layout.level(level), plain.layout.level(plain_level));
            let slices = texels[to.offset as usize..].chunks_mut(to.slice_pitch as usize);
            for (slice, target) in self.slices(level).zip(slices) {
                let source =
                    image[self.layout.offset_of(level, slice, [0; 3]) as usize..].chunks(from.row_pitch as usize);
                for (blocks, rows) in source.zip(target.chunks_mut(4 * to.row_pitch as usize)) {
                    for (x, block) in (0..to.extent[0] as usize).step_by(4).zip(blocks.chunks(block_bytes)) {
                        let (block, bytes) =
                            (format.decompress_block(block), (to.extent[0] as usize - x).min(4) * texel_bytes);
                        for (row, part) in rows.chunks_mut(to.row_pitch as usize).zip(block.chunks(4 * texel_bytes)) {
                            row[x * texel_bytes..][..bytes].copy_from_slice(&part[..bytes]);
                        }
                    }
                }
            }
        }
        Ok((plain, texels))
    }
}

#[test]
fn blocks_are_cut_to_the_size_of_each_level() {
    let solid = |colour: u16| [colour.to_le_bytes(), [0; 2], [0; 2], [0; 2]].concat();
    let image = [solid(0xf800), solid(0x07e0), solid(0x001f)].concat();
    let layout = ImageLayout::new(Format::Bc1RgbaUnorm, [5, 2, 1]).levels(2);
    let (view, texels) = ImageView::from(layout).decompress(&image).unwrap();
    let (red, green, blue) = ([255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255]);
    assert_eq!(texels, [red, red, red, red, green, red, red, red, red, green, blue, blue].concat());
    assert_eq!(view, ImageLayout::new(Format::Rgba8Unorm, [5, 2, 1]).levels(2).into());
}

#[test]
fn any_bytes_decompress() {
    let image =
        Vec::from_iter((0..1u32 << 16).map(|index| (index.wrapping_mul(index).wrapping_mul(0x9e37_79b9) >> 24) as u8));
    for &format in Format::ALL.iter().filter(|format| format.is_compressed()) {
        let (view, texels) = ImageView::from(ImageLayout::new(format, [256, 256, 1])).decompress(&image).unwrap();
        assert_eq!(view.check(texels.len()), Ok(()));
    }
}

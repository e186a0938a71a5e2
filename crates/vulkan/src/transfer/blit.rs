//! Copies that scale, flip and convert.

use std::collections::VecDeque;

use smallvec::{SmallVec, smallvec};
use wavesmith_image::{Component, Filter, Format, ImageLayout, ImageView, Texel};

use super::region::Row;
use super::{Region, add_weighted};
use crate::error::Result;
use crate::heap;

#[derive(Clone)]
pub struct Blit {
    /// Whole slices, since a filter reaches past the source's box as far as the image's edge.
    pub from: Region,
    /// The size of `from` in texels, none of which is 0.
    pub extent: [u32; 3],
    pub to: Region,
    /// For each axis, the coordinates in `from` that the near and the far edge of `to` stand for.
    pub edges: [[i32; 2]; 3],
    pub filter: Filter,
}

/// The source texels along one axis that a target texel takes, and their weights.
type Taps = SmallVec<[(u32, f32); 2]>;

/// A row of the target needs at most this many of the source, and the next row mostly the same ones.
const KEPT_ROWS: usize = 4;

impl Blit {
    fn taps(&self, axis: usize) -> Vec<Taps> {
        let ([near, far], count) = (self.edges[axis].map(f64::from), self.to.size[axis]);
        let clamped = |at: f64| at.clamp(0.0, f64::from(self.extent[axis] - 1)) as u32;
        let centres = (0..count).map(|at| near + (f64::from(at) + 0.5) * (far - near) / f64::from(count));
        Vec::from_iter(centres.map(|centre| {
            let before = (centre - 0.5).floor();
            let fraction = (centre - 0.5 - before) as f32;
            // A weight of 0 is left out, so that it makes no NaN of an infinity.
            if self.filter == Filter::Nearest || fraction == 0.0 {
                return smallvec![(clamped(centre.floor()), 1.0)];
            }
            smallvec![(clamped(before), 1.0 - fraction), (clamped(before + 1.0), fraction)]
        }))
    }

    pub fn execute(&self) -> Result {
        let (source, format) = (self.from.mapped()?, self.from.format);
        if !format.is_compressed() {
            return self.fill_from(format, |row, bytes| source.read(self.from.start_of(row), bytes));
        }
        let [width, height, slices] = self.extent;
        let layout = ImageLayout::new(format, [width, height, 1]).layers(slices);
        let mut blocks = heap::defaults(layout.bytes() as usize)?;
        self.from.read_packed(&mut blocks)?;
        let decompressed = ImageView::from(layout).decompress(&blocks);
        let (plain, mut texels) = decompressed.map_err(|_| ash::vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        if plain.state().swizzle[3] == Component::One {
            texels.as_chunks_mut().0.iter_mut().for_each(|[_, _, _, alpha]| *alpha = u8::MAX);
        }
        self.fill_from(plain.state().format, |[y, slice], bytes| {
            bytes.copy_from_slice(&texels[plain.layout().offset_of(0, slice, [0, y, 0]) as usize..][..bytes.len()]);
        })
    }

    /// `read` gives a row of the source, in `format`.
    fn fill_from(&self, format: Format, read: impl Fn(Row, &mut [u8])) -> Result {
        let ([across, down, deep], target) = ([0, 1, 2].map(|axis| self.taps(axis)), self.to.mapped()?);
        let (from_bytes, to_bytes) = (format.bytes() as usize, self.to.format.bytes() as usize);
        let (mut input, mut output) = (vec![0; self.extent[0] as usize * from_bytes], vec![0; self.to.row_bytes()]);
        let columns = across.iter().flatten().map(|&(x, _)| x as usize);
        let (left, right) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
        let mut decoded: VecDeque<(Row, Vec<Texel>)> = VecDeque::new();
        for [y, slice] in self.to.rows() {
            let (down, deep) = (&down[y as usize], &deep[slice as usize]);
            if self.filter == Filter::Nearest {
                read([down[0].0, deep[0].0], &mut input);
                for (to, taps) in output.chunks_mut(to_bytes).zip(&across) {
                    let from = &input[taps[0].0 as usize * from_bytes..][..from_bytes];
                    if format == self.to.format {
                        to.copy_from_slice(from);
                    } else {
                        self.to.format.encode(format.decode(from), to);
                    }
                }
            } else {
                let mut sums = vec![[0.0; 4]; across.len()];
                let rows = deep.iter().flat_map(|&(z, far)| down.iter().map(move |&(y, low)| ([y, z], far * low)));
                for (row, row_weight) in rows {
                    let at = decoded.iter().position(|kept| kept.0 == row).unwrap_or_else(|| {
                        read(row, &mut input);
                        let texels = input.chunks(from_bytes).take(right + 1).skip(left);
                        decoded.truncate(KEPT_ROWS - 1);
                        decoded.push_front((row, texels.map(|texel| format.decode(texel)).collect()));
                        0
                    });
                    for (sum, taps) in sums.iter_mut().zip(&across) {
                        for &(x, weight) in taps {
                            add_weighted(sum, decoded[at].1[x as usize - left], row_weight * weight);
                        }
                    }
                }
                for (to, sum) in output.chunks_mut(to_bytes).zip(sums) {
                    self.to.format.encode(sum.map(f32::to_bits), to);
                }
            }
            target.write(self.to.start_of([y, slice]), &output);
        }
        Ok(())
    }
}

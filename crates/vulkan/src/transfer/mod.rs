//! Copies, clears, blits and resolves of images.
//!
//! Each is checked as it is recorded, and becomes a [`Transfer`] between [`Region`]s, which lie within their memory.

mod blit;
mod region;
pub mod requests;

use wavesmith_image::Texel;

use crate::error::Result;
use blit::Blit;
pub use region::Region;

#[derive(Clone)]
pub enum Transfer {
    /// Between regions of one size, whose blocks have the same bytes.
    Copy {
        from: Region,
        to: Region,
    },
    Clear {
        to: Region,
        texel: Texel,
    },
    Blit(Blit),
    /// `from` has `samples` slices for each of `to`.
    Resolve {
        from: Region,
        to: Region,
        samples: u32,
    },
}

impl Transfer {
    /// Roughly the most instructions that it executes, if it only moves bytes.
    pub fn cost_bound(&self) -> Option<u64> {
        match self {
            Transfer::Copy { to, .. } | Transfer::Clear { to, .. } => Some(to.cost_of_moving()),
            Transfer::Blit(_) | Transfer::Resolve { .. } => None,
        }
    }

    pub fn execute(&self) -> Result {
        match self {
            Transfer::Copy { from, to } => {
                let (source, target) = (from.mapped()?, to.mapped()?);
                to.rows().for_each(|row| target.copy(to.start_of(row), &source, from.start_of(row), to.row_bytes()));
            }
            Transfer::Clear { to, texel } => {
                let mut bytes = vec![0; to.format.bytes() as usize];
                to.format.encode(*texel, &mut bytes);
                let (target, bytes) = (to.mapped()?, bytes.repeat(to.size[0] as usize));
                to.rows().for_each(|row| target.write(to.start_of(row), &bytes));
            }
            Transfer::Blit(blit) => blit.execute()?,
            Transfer::Resolve { from, to, samples } => resolve(from, to, *samples)?,
        }
        Ok(())
    }
}

/// Takes the mean of the samples, or of integers the first.
fn resolve(from: &Region, to: &Region, samples: u32) -> Result {
    let (source, target, format) = (from.mapped()?, to.mapped()?, to.format);
    let (mut bytes, texel_bytes) = (vec![0; to.row_bytes()], format.bytes() as usize);
    for [y, layer] in to.rows() {
        let start_of_sample = |sample| from.start_of([y, layer * samples + sample]);
        if format.is_integer() {
            target.copy(to.start_of([y, layer]), &source, start_of_sample(0), bytes.len());
            continue;
        }
        let mut means = vec![[0.0; 4]; to.size[0] as usize];
        for sample in 0..samples {
            source.read(start_of_sample(sample), &mut bytes);
            for (mean, texel) in means.iter_mut().zip(bytes.chunks(texel_bytes)) {
                add_weighted(mean, format.decode(texel), 1.0 / samples as f32);
            }
        }
        for (mean, texel) in means.iter().zip(bytes.chunks_mut(texel_bytes)) {
            format.encode(mean.map(f32::to_bits), texel);
        }
        target.write(to.start_of([y, layer]), &bytes);
    }
    Ok(())
}

fn add_weighted(sum: &mut [f32; 4], texel: Texel, weight: f32) {
    sum.iter_mut().zip(texel).for_each(|(sum, bits)| *sum += weight * f32::from_bits(bits));
}

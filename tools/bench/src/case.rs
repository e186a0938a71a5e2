//! A kernel's inputs, and what it must make of them.

use anyhow::{Result, bail, ensure};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use wavesmith::{Format, ImageLayout};

/// Every buffer is a whole number of 32-bit words.
pub type Words = Vec<u32>;

type Reference = Box<dyn Fn(&[Words]) -> Vec<Expected>>;

/// One dispatch.
pub struct Case {
    pub groups: [u32; 3],
    /// By binding, in set 0. An image is [square](square_image), and a sampler is linear and clamps, and has no words.
    pub buffers: Vec<Words>,
    pub push: Words,
    /// How many dispatches are timed as one, for a kernel that is too short for the clock.
    pub batch: u32,
    reference: Reference,
}

impl Case {
    /// `reference` is given the buffers as they are before the dispatch.
    pub fn new<const N: usize>(
        groups: [usize; 3],
        buffers: impl Into<Vec<Words>>,
        reference: impl Fn(&[Words]) -> [Expected; N] + 'static,
    ) -> Case {
        let reference = Box::new(move |buffers: &[Words]| reference(buffers).into());
        Case { groups: groups.map(|n| n as u32), buffers: buffers.into(), push: Vec::new(), batch: 1, reference }
    }

    pub fn push(self, push: impl Into<Words>) -> Case {
        Case { push: push.into(), ..self }
    }

    pub fn batch(self, batch: u32) -> Case {
        Case { batch, ..self }
    }

    /// Runs the reference.
    pub fn expected(&self) -> Vec<Expected> {
        (self.reference)(&self.buffers)
    }
}

/// The right contents of one buffer.
pub struct Expected {
    binding: usize,
    words: Words,
    likeness: Likeness,
    outliers: usize,
}

#[derive(Clone, Copy)]
enum Likeness {
    Exact,
    AnyOrder,
    BytesWithinOne,
    Floats { absolute: f32, relative: f32 },
}

impl Expected {
    pub fn exactly(binding: usize, words: impl IntoIterator<Item = u32>) -> Expected {
        Expected { binding, words: Vec::from_iter(words), likeness: Likeness::Exact, outliers: 0 }
    }

    pub fn in_any_order(binding: usize, mut words: Words) -> Expected {
        words.sort_unstable();
        Expected { likeness: Likeness::AnyOrder, ..Expected::exactly(binding, words) }
    }

    /// Packed colours, whose channels may round either way.
    pub fn colours(binding: usize, words: impl IntoIterator<Item = u32>) -> Expected {
        Expected { likeness: Likeness::BytesWithinOne, ..Expected::exactly(binding, words) }
    }

    pub fn within(absolute: f32, binding: usize, values: impl IntoIterator<Item = f32>) -> Expected {
        let likeness = Likeness::Floats { absolute, relative: 0.0 };
        Expected { likeness, ..Expected::exactly(binding, values.into_iter().map(f32::to_bits)) }
    }

    pub fn within_ratio(relative: f32, binding: usize, values: impl IntoIterator<Item = f32>) -> Expected {
        Expected { likeness: Likeness::Floats { absolute: 0.0, relative }, ..Expected::within(0.0, binding, values) }
    }

    /// Lets this many words be wrong, where one rounding can send a kernel down another path.
    pub fn but_for(self, outliers: usize) -> Expected {
        Expected { outliers, ..self }
    }

    /// Checks the buffers that a dispatch left.
    pub fn check(&self, buffers: &[Words]) -> Result<()> {
        let (binding, mut found) = (self.binding, buffers[self.binding].clone());
        ensure!(found.len() == self.words.len(), "binding {binding} has {} words of {}", found.len(), self.words.len());
        if let Likeness::AnyOrder = self.likeness {
            found.sort_unstable();
        }
        let mut wrong = (0..found.len()).filter(|&i| !self.likeness.holds(found[i], self.words[i]));
        let Some(at) = wrong.nth(self.outliers) else { return Ok(()) };
        let [found, wanted] = [found[at], self.words[at]].map(|word| match self.likeness {
            Likeness::Floats { .. } => f32::from_bits(word).to_string(),
            _ => format!("{word:#x}"),
        });
        bail!("wrong result: word {at} of binding {binding} is {found}, not {wanted}")
    }
}

impl Likeness {
    fn holds(self, found: u32, wanted: u32) -> bool {
        match self {
            Likeness::Exact | Likeness::AnyOrder => found == wanted,
            Likeness::BytesWithinOne => {
                found.to_le_bytes().into_iter().zip(wanted.to_le_bytes()).all(|(a, b)| a.abs_diff(b) <= 1)
            }
            Likeness::Floats { absolute, relative } => {
                let [found, wanted] = [found, wanted].map(f32::from_bits);
                (found - wanted).abs() <= absolute + relative * wanted.abs()
            }
        }
    }
}

/// The layout of an image that has these words.
pub fn square_image(words: &[u32]) -> ImageLayout {
    let side = words.len().isqrt() as u32;
    ImageLayout::new(Format::Rgba8Unorm, [side, side, 1])
}

pub fn floats(words: &[u32]) -> &[f32] {
    cast_slice(words)
}

pub fn vectors<const N: usize>(words: &[u32]) -> &[[f32; N]] {
    floats(words).as_chunks().0
}

/// The same bytes, padded with zeros to whole words.
pub fn to_words<T: Pod>(values: &[T]) -> Words {
    let mut words = vec![0; size_of_val(values).div_ceil(4)];
    cast_slice_mut::<u32, u8>(&mut words)[..size_of_val(values)].copy_from_slice(cast_slice(values));
    words
}

/// A seeded source of inputs: the high half of a 64-bit linear congruential generator.
#[derive(Default)]
pub struct Random(u64);

impl Random {
    pub fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 32) as u32
    }

    pub fn below(&mut self, bound: usize) -> u32 {
        ((u64::from(self.word()) * bound as u64) >> 32) as u32
    }

    pub fn float(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * ((self.word() >> 8) as f32 / (1 << 24) as f32)
    }

    pub fn words(&mut self, count: usize) -> Words {
        (0..count).map(|_| self.word()).collect()
    }

    pub fn floats(&mut self, count: usize, low: f32, high: f32) -> Words {
        (0..count).map(|_| self.float(low, high).to_bits()).collect()
    }

    /// Floats from 0 up to 1.
    pub fn fractions(&mut self, count: usize) -> Words {
        self.floats(count, 0.0, 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(expected: Expected, found: &[u32]) -> bool {
        expected.check(&[found.to_vec()]).is_ok()
    }

    #[test]
    fn wrong_results_are_caught() {
        assert!(!accepts(Expected::exactly(0, [1, 2]), &[2, 1]));
        assert!(!accepts(Expected::exactly(0, [1, 2]), &[1]));
        assert!(accepts(Expected::in_any_order(0, vec![2, 1, 3]), &[3, 2, 1]));
        assert!(!accepts(Expected::in_any_order(0, vec![2, 1, 3]), &[2, 2, 1]));
        assert!(accepts(Expected::colours(0, [0x0510]), &[0x0411]));
        assert!(!accepts(Expected::colours(0, [0x00ff]), &[0x0100]));
        assert!(accepts(Expected::within_ratio(0.1, 0, [10.0]), &[10.5f32.to_bits()]));
        assert!(!accepts(Expected::within(0.1, 0, [10.0]), &[10.5f32.to_bits()]));
        assert!(!accepts(Expected::within(0.1, 0, [10.0]), &[f32::NAN.to_bits()]));
        assert!(accepts(Expected::exactly(0, [1, 2]).but_for(1), &[1, 0]));
        assert!(!accepts(Expected::exactly(0, [1, 2]).but_for(1), &[0, 0]));
    }
}

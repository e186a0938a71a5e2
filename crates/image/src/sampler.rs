//! How an image is filtered and addressed.

use std::fmt;
use std::str::FromStr;

/// How the texels around a coordinate, or the mip levels around a level of detail, are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Filter {
    /// Takes the nearest.
    Nearest,
    /// Interpolates between the two nearest along each axis.
    Linear,
}

/// What lies beyond an image's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum AddressMode {
    /// The image again.
    Repeat,
    /// The image again, flipped each time.
    Mirror,
    /// The texels at the edge.
    Clamp,
    /// The sampler's [`Border`].
    Border,
    /// The image flipped once about zero, and then the texels at the edge.
    MirrorOnce,
}

/// The colour beyond the edge, under [`AddressMode::Border`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Border {
    /// 0, 0, 0, 0.
    Transparent,
    /// 0, 0, 0, 1.
    Black,
    /// 1, 1, 1, 1.
    White,
}

/// When a depth comparison gives 1. The kernel's reference is on the left, and the texel on the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

/// A sampler's state. Start from [`Sampler::LINEAR`] or [`Sampler::NEAREST`], and set the fields that differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
#[must_use]
pub struct Sampler {
    /// The filter where the level of detail is at most 0.
    pub magnify: Filter,
    /// The filter where it is above 0.
    pub minify: Filter,
    /// The filter between mip levels.
    pub mipmap: Filter,
    /// For x, y and z. A cube ignores them, and is filtered across its edges.
    pub address: [AddressMode; 3],
    /// The colour for [`AddressMode::Border`].
    pub border: Border,
    /// For the instructions that compare depth; the others ignore it.
    pub compare: Compare,
    /// Whether coordinates count texels, instead of going from 0 to 1.
    pub unnormalised: bool,
    /// The bits of the bias, the least and the most, so that samplers can be compared.
    detail: [u32; 3],
}

impl Sampler {
    /// Linear filters, clamped at the edges, with all mip levels, and `LessOrEqual` for depth.
    pub const LINEAR: Sampler = Sampler {
        magnify: Filter::Linear,
        minify: Filter::Linear,
        mipmap: Filter::Linear,
        address: [AddressMode::Clamp; 3],
        border: Border::Transparent,
        compare: Compare::LessOrEqual,
        unnormalised: false,
        detail: [0, 0, MOST_DETAIL.to_bits()],
    };

    /// The same with no interpolation.
    pub const NEAREST: Sampler =
        Sampler { magnify: Filter::Nearest, minify: Filter::Nearest, mipmap: Filter::Nearest, ..Sampler::LINEAR };

    /// Sets the address mode of every axis.
    pub const fn address(self, mode: AddressMode) -> Sampler {
        Sampler { address: [mode; 3], ..self }
    }

    /// Adds `bias` to each level of detail, and then keeps that from `least` to `most`.
    pub const fn level_of_detail(self, bias: f32, least: f32, most: f32) -> Sampler {
        // Limits that no image can reach would only make samplers differ.
        Sampler { detail: [bias.to_bits(), least.max(0.0).to_bits(), most.min(MOST_DETAIL).to_bits()], ..self }
    }

    /// The bias, the least and the most of [`level_of_detail`](Self::level_of_detail).
    pub fn detail(&self) -> [f32; 3] {
        self.detail.map(f32::from_bits)
    }
}

const FILTERS: [(&str, Filter); 2] = [("linear", Filter::Linear), ("nearest", Filter::Nearest)];
const ADDRESS_MODES: [(&str, AddressMode); 5] = [
    ("clamp", AddressMode::Clamp),
    ("repeat", AddressMode::Repeat),
    ("mirror", AddressMode::Mirror),
    ("mirror-once", AddressMode::MirrorOnce),
    ("border", AddressMode::Border),
];
const BORDERS: [(&str, Border); 2] = [("black", Border::Black), ("white", Border::White)];
const COMPARISONS: [(&str, Compare); 8] = [
    ("never", Compare::Never),
    ("less", Compare::Less),
    ("equal", Compare::Equal),
    ("less-equal", Compare::LessOrEqual),
    ("greater", Compare::Greater),
    ("not-equal", Compare::NotEqual),
    ("greater-equal", Compare::GreaterOrEqual),
    ("always", Compare::Always),
];

fn meaning<T: Copy>(words: &[(&str, T)], word: &str) -> Option<T> {
    words.iter().find(|entry| entry.0 == word).map(|entry| entry.1)
}

fn word_for<T: PartialEq>(words: &[(&'static str, T)], value: T) -> Option<&'static str> {
    words.iter().find(|entry| entry.1 == value).map(|entry| entry.0)
}

/// Writes the words that [`FromStr`] reads. None of them gives a level of detail, or filters that differ.
impl fmt::Display for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let axes = 1 + self.address.windows(2).rposition(|pair| pair[0] != pair[1]).map_or(0, |last| last + 1);
        let mut words = Vec::from_iter(word_for(&FILTERS, self.magnify));
        words.extend(self.address[..axes].iter().filter_map(|&mode| word_for(&ADDRESS_MODES, mode)));
        words.extend(word_for(&BORDERS, self.border));
        words.extend(word_for(&COMPARISONS, self.compare).filter(|_| self.compare != Sampler::LINEAR.compare));
        words.extend(self.unnormalised.then_some("unnormalised"));
        f.pad(&words.join(","))
    }
}

/// Reads words with commas between them, such as `nearest,repeat`. What they leave out is as in [`Sampler::LINEAR`].
impl FromStr for Sampler {
    type Err = String;

    fn from_str(text: &str) -> Result<Sampler, String> {
        let (mut sampler, mut modes) = (Sampler::LINEAR, Vec::new());
        for word in text.split(',').map(str::trim) {
            if let Some(filter) = meaning(&FILTERS, word) {
                (sampler.magnify, sampler.minify, sampler.mipmap) = (filter, filter, filter);
            } else if let Some(mode) = meaning(&ADDRESS_MODES, word) {
                modes.push(mode);
            } else if let Some(border) = meaning(&BORDERS, word) {
                sampler.border = border;
            } else if let Some(compare) = meaning(&COMPARISONS, word) {
                sampler.compare = compare;
            } else if matches!(word, "unnormalised" | "unnormalized") {
                sampler.unnormalised = true;
            } else {
                return Err(format!(
                    "`{word}` is not a word for a sampler, such as linear, nearest, clamp, repeat, mirror or border"
                ));
            }
        }
        if modes.len() > 3 {
            return Err("a sampler has at most three address modes, for x, y and z".into());
        }
        for (axis, mode) in modes.into_iter().enumerate() {
            sampler.address[axis..].fill(mode);
        }
        Ok(sampler)
    }
}

const MOST_DETAIL: f32 = crate::MAX_LEVELS as f32;

#[test]
fn a_sampler_is_written_as_it_is_read() {
    for text in ["linear,clamp", "nearest,repeat,mirror-once", "linear,border,border,clamp,white,less,unnormalised"] {
        assert_eq!(text.parse::<Sampler>().unwrap().to_string(), text);
    }
}

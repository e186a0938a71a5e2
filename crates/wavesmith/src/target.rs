//! The targets, and which of them this processor runs.

use std::fmt;
use std::str::FromStr;

use wavesmith_rdna::machine::Chip;
use wavesmith_x86::Level;

use crate::Error;
use crate::dispatch::missing_feature;
use crate::error::{Result, error, listed};

/// What a kernel is compiled for. It displays and parses as the name that starts each description.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// `native`: the best target that this processor runs with the subgroup size that was asked for. On a processor
    /// below `x86-64-v3`, or of another architecture, that is the interpreter.
    #[default]
    Native,
    /// `x86-64-v3`: AVX2, with subgroups of 8.
    X86_64V3,
    /// `x86-64-v4`: AVX-512, with subgroups of 16.
    X86_64V4,
    /// `interp`: the interpreter, which is slow and uses one thread. Its subgroups have 32 lanes, or 8, 16 or 64.
    Interpreter,
    /// `gfx1100`: an AMD RDNA3 GPU, with subgroups of 32, or 64. No AMD GPU has run our code: the command writes a
    /// code object, and a dispatch runs that in a simulator, which is slow and uses one thread.
    Gfx1100,
    /// `gfx1101`: like `gfx1100`.
    Gfx1101,
    /// `gfx1102`: like `gfx1100`, with fewer vector registers.
    Gfx1102,
    /// `gfx1103`: like `gfx1102`.
    Gfx1103,
}

const NAMES: [(Target, &str); 8] = [
    (Target::Native, "native"),
    (Target::X86_64V3, "x86-64-v3"),
    (Target::X86_64V4, "x86-64-v4"),
    (Target::Interpreter, "interp"),
    (Target::Gfx1100, "gfx1100"),
    (Target::Gfx1101, "gfx1101"),
    (Target::Gfx1102, "gfx1102"),
    (Target::Gfx1103, "gfx1103"),
];

/// The subgroup sizes that a target has on this processor: every power of two from `least` to `most`.
#[derive(Clone, Copy, Debug)]
pub struct SubgroupSizes {
    /// The one that a kernel gets unless it asks for another.
    pub usual: u32,
    /// The smallest.
    pub least: u32,
    /// The largest.
    pub most: u32,
}

impl Target {
    /// Whether this processor runs the target's code.
    pub fn is_available(self) -> bool {
        self.level().is_none_or(|level| missing_feature(level).is_none())
    }

    /// Fails if this processor can't run the target.
    #[doc(hidden)]
    pub fn offered_subgroup_sizes(self) -> Result<SubgroupSizes> {
        self.require_available()?;
        let usual = self.resolve(None)?.1;
        let sizes = [8, 16, 32, 64].into_iter().filter(|&size| self.resolve(Some(size)).is_ok());
        Ok(SubgroupSizes { usual, least: sizes.clone().fold(usual, u32::min), most: sizes.fold(usual, u32::max) })
    }

    pub(crate) fn require_available(self) -> Result<()> {
        self.level().and_then(missing_feature).map_or(Ok(()), |feature| {
            Err(error!(
                Unsupported,
                "this processor can't run {self} code, as it lacks {feature}; use the target `native`"
            ))
        })
    }

    pub(crate) fn level(self) -> Option<Level> {
        match self {
            Target::X86_64V3 => Some(Level::V3),
            Target::X86_64V4 => Some(Level::V4),
            _ => None,
        }
    }

    pub(crate) fn chip(self) -> Option<Chip> {
        match self {
            Target::Gfx1100 => Some(Chip::Gfx1100),
            Target::Gfx1101 => Some(Chip::Gfx1101),
            Target::Gfx1102 => Some(Chip::Gfx1102),
            Target::Gfx1103 => Some(Chip::Gfx1103),
            _ => None,
        }
    }

    /// The default comes first.
    fn subgroup_sizes(self) -> &'static [u32] {
        match self {
            Target::X86_64V3 => &[8],
            Target::X86_64V4 => &[16],
            Target::Native | Target::Interpreter => &[32, 8, 16, 64],
            Target::Gfx1100 | Target::Gfx1101 | Target::Gfx1102 | Target::Gfx1103 => &[32, 64],
        }
    }

    /// A target other than `Native`, and its subgroup size.
    pub(crate) fn resolve(self, subgroup_size: Option<u32>) -> Result<(Target, u32)> {
        let candidates: &[Target] = match self {
            Target::Native if Target::X86_64V4.is_available() => &[Target::X86_64V4, Target::X86_64V3],
            Target::Native if Target::X86_64V3.is_available() => &[Target::X86_64V3],
            Target::Native => &[Target::Interpreter],
            _ => &[self],
        };
        let choices =
            candidates.iter().flat_map(|&target| target.subgroup_sizes().iter().map(move |&size| (target, size)));
        choices.clone().find(|&(_, size)| subgroup_size.is_none_or(|wanted| wanted == size)).ok_or_else(|| {
            let (wanted, sizes) = (subgroup_size.unwrap_or_default(), listed(choices.map(|(_, size)| size)));
            error!(InvalidArgument, "the target `{self}` has no subgroups of {wanted} lanes, only of {sizes}")
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(NAMES[*self as usize].1)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Target> {
        NAMES.iter().find(|row| row.1 == name).map(|row| row.0).ok_or_else(|| {
            error!(InvalidArgument, "`{name}` is not a target; the targets are {}", listed(NAMES.map(|row| row.1)))
        })
    }
}

//! What a code object says about its kernel.

use wavesmith_opt::pipeline::Failure;

use super::{Chip, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// The 64-bit address of global memory.
    Buffer,
    Value,
    /// The number of workgroups along an axis, 0 to 2, which the runtime fills in.
    WorkgroupCount(u8),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub name: Option<String>,
    pub kind: ArgumentKind,
    pub offset: u32,
    pub size: u32,
}

/// The registers that are set when a wave starts. The address of the arguments is always in `s[0:1]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ids {
    /// The axes whose workgroup id is wanted; see [`Ids::workgroup_sgpr`].
    pub workgroup: [bool; 3],
    /// The last axis, 0 to 2, of the local id in `v0`, which has 10 bits for each.
    pub last_local_axis: u8,
}

impl Ids {
    pub(super) fn system_sgprs(&self) -> u32 {
        self.workgroup.iter().map(|&wanted| u32::from(wanted)).sum()
    }

    pub(super) fn user_sgprs(&self, chip: Chip, wave: Wave) -> u32 {
        let least = if wave == Wave::W32 { chip.facts().least_initial_sgprs } else { 0 };
        least.saturating_sub(self.system_sgprs()).max(2)
    }

    /// The register that has a wanted workgroup id, where those follow the user registers.
    pub fn workgroup_sgpr(&self, chip: Chip, wave: Wave, axis: usize) -> u8 {
        self.user_sgprs(chip, wave) as u8 + self.workgroup[..axis].iter().filter(|&&wanted| wanted).count() as u8
    }
}

/// Register counts are not here, since they are read from the code. Floats round to nearest and keep denormals, and
/// where there is a choice, the mode is IEEE.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub symbol: String,
    pub chip: Chip,
    pub wave: Wave,
    pub workgroup_size: [u32; 3],
    pub lds_bytes: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    pub ids: Ids,
    pub arguments: Vec<Argument>,
    pub argument_bytes: u32,
    /// What [`data_address`](super::data_address) points to.
    pub data: Vec<u8>,
}

impl Kernel {
    pub(super) fn invocations(&self) -> u32 {
        self.workgroup_size.iter().fold(1, |product, &size| size.saturating_mul(product))
    }

    pub(super) fn initial_sgprs(&self) -> u32 {
        self.ids.user_sgprs(self.chip, self.wave) + self.ids.system_sgprs()
    }

    /// The waves on each SIMD, if the kernel can run at all.
    pub(super) fn check(&self, vgprs: u32) -> Result<u32, Failure> {
        let (name, generation) = (self.chip.name(), self.chip.generation());
        if self.symbol.is_empty() || self.symbol.contains(|c: char| c.is_control() || matches!(c, '"' | '\\')) {
            return Err(Failure::Unsupported(format!("{:?} cannot be a symbol in a code object", self.symbol)));
        }
        for (what, used, limit) in [
            ("invocations in a workgroup", self.invocations(), generation.invocations),
            ("bytes of workgroup memory", self.lds_bytes, generation.lds_bytes),
            ("bytes of scratch for each lane", self.scratch_bytes, generation.wave_scratch_bytes / self.wave.lanes()),
        ] {
            if used > limit {
                return Err(Failure::Unsupported(format!("the kernel has {used} {what}, and {name} allows {limit}")));
            }
        }
        match self.chip.waves_per_simd(self.wave, vgprs, self.lds_bytes, self.invocations()) {
            0 => Err(Failure::Unsupported(format!("a workgroup with {vgprs} vector registers does not fit on {name}"))),
            waves => Ok(waves),
        }
    }
}

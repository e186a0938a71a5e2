//! The processors, and how many waves fit on them.

use super::generation::{Generation, Isa, RDNA3, RDNA3_5, RDNA4};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wave {
    W32,
    W64,
}

impl Wave {
    /// Of an operation's 32-bit and 64-bit opcodes, the one that suits a lane mask.
    pub(crate) fn for_masks(self, narrow: super::Op, wide: super::Op) -> super::Op {
        if self == Wave::W32 { narrow } else { wide }
    }

    #[inline]
    pub const fn lanes(self) -> u32 {
        match self {
            Wave::W32 => 32,
            Wave::W64 => 64,
        }
    }
}

pub(super) struct Facts {
    name: &'static str,
    generation: &'static Generation,
    pub elf_flags: u32,
    /// A SIMD's vector registers, and the number that are handed out at a time, in wave32.
    vgpr_file: u32,
    vgpr_granule: u32,
    /// A wave32 starts wrongly unless this many scalar registers are initialised.
    pub least_initial_sgprs: u32,
}

const fn chip(name: &'static str, generation: &'static Generation, elf_flags: u32, vgpr_file: u32) -> Facts {
    Facts { name, generation, elf_flags, vgpr_file, vgpr_granule: vgpr_file / 64, least_initial_sgprs: 0 }
}

/// Declares [`Chip`], from a row for each.
macro_rules! chips {
    ($($chip:ident => $facts:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Chip { $($chip,)* }

        impl Chip {
            pub const ALL: &[Chip] = &[$(Chip::$chip,)*];
        }

        const CHIPS: &[Facts] = &[$($facts,)*];
    };
}

chips! {
    Gfx1100 => Facts { least_initial_sgprs: 16, ..chip("gfx1100", &RDNA3, 0x41, 1536) };
    Gfx1101 => chip("gfx1101", &RDNA3, 0x46, 1536);
    Gfx1102 => Facts { least_initial_sgprs: 16, ..chip("gfx1102", &RDNA3, 0x47, 1024) };
    Gfx1103 => chip("gfx1103", &RDNA3, 0x44, 1024);
    Gfx1150 => chip("gfx1150", &RDNA3_5, 0x43, 1024);
    Gfx1151 => chip("gfx1151", &RDNA3_5, 0x4a, 1536);
    Gfx1152 => chip("gfx1152", &RDNA3_5, 0x55, 1024);
    Gfx1153 => chip("gfx1153", &RDNA3_5, 0x58, 1024);
    Gfx1200 => chip("gfx1200", &RDNA4, 0x48, 1536);
    Gfx1201 => chip("gfx1201", &RDNA4, 0x4e, 1536);
}

impl Chip {
    pub(super) const fn facts(self) -> &'static Facts {
        &CHIPS[self as usize]
    }

    pub const fn name(self) -> &'static str {
        self.facts().name
    }

    pub const fn generation(self) -> &'static Generation {
        self.facts().generation
    }

    pub const fn isa(self) -> Isa {
        self.generation().isa
    }

    fn vgpr_file(self, wave: Wave) -> (u32, u32) {
        let cost = wave.lanes() / 32;
        (self.facts().vgpr_file / cost, self.facts().vgpr_granule / cost)
    }

    /// The most vector registers with which this many waves fit on a SIMD.
    pub fn vgprs_for(self, wave: Wave, waves: u32) -> u32 {
        let (file, granule) = self.vgpr_file(wave);
        (file / waves.max(1) / granule * granule).min(self.generation().vgprs)
    }

    /// The waves that each SIMD must hold for one workgroup of this many invocations to run.
    pub fn least_waves(self, wave: Wave, invocations: u32) -> u32 {
        invocations.div_ceil(wave.lanes()).div_ceil(self.generation().simds)
    }

    /// The waves that fit on a SIMD, in whole workgroups; 0 if not even one workgroup does.
    pub fn waves_per_simd(self, wave: Wave, vgprs: u32, lds_bytes: u32, invocations: u32) -> u32 {
        let generation = self.generation();
        let (file, granule) = self.vgpr_file(wave);
        let waves = (file / vgprs.max(1).next_multiple_of(granule)).min(generation.waves_per_simd);
        let per_group = invocations.div_ceil(wave.lanes()).max(1);
        let mut groups = waves * generation.simds / per_group;
        if lds_bytes > 0 {
            groups = groups.min(generation.processor_lds_bytes / lds_bytes.next_multiple_of(generation.lds_granule));
        }
        // A workgroup of one wave needs no barrier, and it is barriers that run out.
        if per_group > 1 {
            groups = groups.min(generation.workgroups);
        }
        (groups * per_group).div_ceil(generation.simds)
    }
}

//! The processors, and how many waves fit on them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Chip {
    Gfx1100,
    Gfx1101,
    Gfx1102,
    Gfx1103,
}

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

/// What the chips of a generation share. Workgroups run in WGP mode, on all the SIMDs of a workgroup processor.
#[derive(Debug)]
pub struct Generation {
    /// Not counting `vcc`, which follows them.
    pub sgprs: u32,
    pub vgprs: u32,
    /// For one workgroup.
    pub lds_bytes: u32,
    pub invocations: u32,
    pub wave_scratch_bytes: u32,
    pub waves_per_simd: u32,
    simds: u32,
    workgroups: u32,
    processor_lds_bytes: u32,
    lds_granule: u32,
}

const RDNA3: Generation = Generation {
    sgprs: 106,
    vgprs: 256,
    lds_bytes: 64 << 10,
    invocations: 1024,
    // ROCr's limit, which is a little below the hardware's.
    wave_scratch_bytes: 8_387_584,
    waves_per_simd: 16,
    simds: 4,
    workgroups: 32,
    processor_lds_bytes: 128 << 10,
    lds_granule: 1024,
};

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

const fn rdna3(name: &'static str, elf_flags: u32, vgpr_file: u32, least_initial_sgprs: u32) -> Facts {
    Facts { name, generation: &RDNA3, elf_flags, vgpr_file, vgpr_granule: vgpr_file / 64, least_initial_sgprs }
}

const CHIPS: [Facts; 4] = [
    rdna3("gfx1100", 0x41, 1536, 16),
    rdna3("gfx1101", 0x46, 1536, 0),
    rdna3("gfx1102", 0x47, 1024, 16),
    rdna3("gfx1103", 0x44, 1024, 0),
];

impl Chip {
    pub const ALL: [Chip; 4] = [Chip::Gfx1100, Chip::Gfx1101, Chip::Gfx1102, Chip::Gfx1103];

    pub(super) const fn facts(self) -> &'static Facts {
        &CHIPS[self as usize]
    }

    pub const fn name(self) -> &'static str {
        self.facts().name
    }

    pub const fn generation(self) -> &'static Generation {
        self.facts().generation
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

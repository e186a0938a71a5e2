//! The chips, and how their generations differ in all but opcode numbers and memory encodings.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Rdna3,
    Rdna35,
    Rdna4,
}
use Generation::*;

#[derive(Clone, Copy, Debug)]
pub struct Chip {
    pub generation: Generation,
    /// A wave32 starts wrongly with fewer than 16 user and system SGPRs.
    pub needs_sixteen_sgprs: bool,
}

impl Chip {
    /// The chip that an ELF header's `e_flags` name.
    pub fn of(flags: u32) -> Option<Self> {
        let (generation, needs_sixteen_sgprs) = match flags {
            0x41 | 0x47 => (Rdna3, true),                 // gfx1100, gfx1102
            0x46 | 0x44 => (Rdna3, false),                // gfx1101, gfx1103
            0x43 | 0x4a | 0x55 | 0x58 => (Rdna35, false), // gfx1150 to gfx1153
            0x48 | 0x4e => (Rdna4, false),                // gfx1200, gfx1201
            _ => return None,
        };
        Some(Self { generation, needs_sixteen_sgprs })
    }
}

/// A behaviour that only some generations have.
#[derive(Clone, Copy, Debug)]
pub enum Feature {
    /// DPP's second source may be an SGPR or an inline constant.
    ScalarInDpp,
    /// A VOPD of two moves may read both sources from one bank.
    DualMovesShareBank,
    /// `ds_permute` and `ds_bpermute` reach across the halves of a wave64.
    WholeWavePermute,
    /// A scratch address's parts may be negative.
    SignedScratchOffsets,
    /// Workgroup and wave ids come in `ttmp7` to `ttmp9`, and not in system SGPRs.
    IdsInTrapRegisters,
    /// Without the IEEE and DX10 clamp modes, a number beats any NaN in a minimum, and a clamp makes a NaN 0.
    NanModes,
    /// Of two vector loads into one register, the later lands last.
    OrderedLoadResults,
    TranscendentalUseHazard,
    WideMultiplyHazard,
    PartialForwardingHazard,
    MaskWriteHazard,
    ScratchSwizzleHazard,
    SgprReadHazard,
}

/// What a generation's assembly calls each fix, for messages.
pub struct Names {
    pub load_counter: &'static str,
    pub store_counter: &'static str,
    pub lds_counter: &'static str,
    pub scalar_counter: &'static str,
    pub invalidate_l0: &'static str,
    pub invalidate_l1: &'static str,
}

impl Generation {
    pub fn has(self, feature: Feature) -> bool {
        use Feature::*;
        match feature {
            TranscendentalUseHazard | WideMultiplyHazard => self == Rdna3,
            NanModes | OrderedLoadResults => self < Rdna4,
            PartialForwardingHazard | MaskWriteHazard | ScratchSwizzleHazard => self < Rdna4,
            ScalarInDpp => self >= Rdna35,
            DualMovesShareBank | WholeWavePermute | SignedScratchOffsets => self == Rdna4,
            IdsInTrapRegisters | SgprReadHazard => self == Rdna4,
        }
    }

    /// The bits of `COMPUTE_PGM_RSRC1`, `RSRC2` and `RSRC3` that must be 0.
    pub fn reserved_bits(self) -> [u32; 3] {
        match self {
            Rdna3 | Rdna35 => [0x1b50_0fc0, 0x80ff_e040, 0x7fff_fc00],
            Rdna4 => [0x1bf0_0fc0, 0x80ff_e040, 0x7fff_f00f],
        }
    }

    pub fn names(self) -> &'static Names {
        match self {
            Rdna3 | Rdna35 => &Names {
                load_counter: "vmcnt",
                store_counter: "vscnt",
                lds_counter: "lgkmcnt",
                scalar_counter: "lgkmcnt",
                invalidate_l0: "buffer_gl0_inv",
                invalidate_l1: "buffer_gl1_inv",
            },
            Rdna4 => &Names {
                load_counter: "loadcnt",
                store_counter: "storecnt",
                lds_counter: "dscnt",
                scalar_counter: "kmcnt",
                invalidate_l0: "global_inv scope:SCOPE_SE or wider",
                invalidate_l1: "global_inv scope:SCOPE_DEV",
            },
        }
    }
}

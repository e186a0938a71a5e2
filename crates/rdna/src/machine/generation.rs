//! How the generations differ. The rest of the back end asks these tables, and never which chip it has.

use std::ops::RangeInclusive;

use super::{Fixes, Flags, Format, Op};

/// The instruction set: the layout of accesses, the counters that they are waited for with, and the descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    Gfx11,
    Gfx12,
}

/// Where a wave finds the ids of its workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupIds {
    AfterUserRegisters,
    /// In [`Operand::GROUP_X`](super::Operand::GROUP_X) and [`Operand::GROUP_Y_Z`](super::Operand::GROUP_Y_Z).
    InTrapRegisters,
}

/// What the chips of a generation share. Workgroups run in WGP mode, on all the SIMDs of a workgroup processor.
#[derive(Debug)]
pub struct Generation {
    pub isa: Isa,
    /// It has no operation with any of these flags.
    lacks: Flags,
    /// The waits and hazard fixes that its code needs.
    pub fixes: Fixes,
    pub group_ids: GroupIds,
    pub barrier: &'static [Op],
    /// What makes later loads see the stores of the workgroup's other waves, and of the whole device.
    pub workgroup_acquire: &'static [Op],
    pub device_acquire: &'static [Op],
    /// The lanes within which `ds_bpermute` reads.
    pub permuted_lanes: u32,
    /// The halves of a dual instruction must read from different ones. The encoding counts four, but gfx11 can lose
    /// the interlock on two sources of one parity (LLVM's #220348).
    pub(super) dual_banks: u16,
    /// Whether `s_getpc` gives all 64 bits, and not just the low 48.
    pub extends_program_counter: bool,
    /// Not counting `vcc`, which follows them.
    pub sgprs: u32,
    pub vgprs: u32,
    /// For one workgroup.
    pub lds_bytes: u32,
    pub invocations: u32,
    pub wave_scratch_bytes: u32,
    pub waves_per_simd: u32,
    pub(super) simds: u32,
    pub(super) workgroups: u32,
    pub(super) processor_lds_bytes: u32,
    pub(super) lds_granule: u32,
    /// The most lines of code that a descriptor can ask to have fetched ahead.
    pub(super) prefetched_lines: u32,
}

const WAVE64_HAZARDS: Fixes = Fixes::PARTIAL_FORWARDING.union(Fixes::MASK_WRITE);
const RDNA4_FIXES: Fixes =
    Fixes::LOAD_OVERWRITE.union(Fixes::SCALAR_WRITE).union(Fixes::VECTOR_SGPR_WRITE).union(Fixes::VECTOR_VCC_WRITE);

pub(super) const RDNA3: Generation = Generation {
    isa: Isa::Gfx11,
    lacks: Flags::SCALAR_FLOAT.union(Flags::GFX12_ONLY),
    fixes: Fixes::all().difference(RDNA4_FIXES),
    group_ids: GroupIds::AfterUserRegisters,
    barrier: &[Op::SBarrier],
    workgroup_acquire: &[Op::BufferGl0Inv],
    device_acquire: &[Op::BufferGl1Inv, Op::BufferGl0Inv],
    permuted_lanes: 32,
    dual_banks: 2,
    extends_program_counter: true,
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
    prefetched_lines: 63,
};

pub(super) const RDNA3_5: Generation =
    Generation { lacks: Flags::GFX12_ONLY, fixes: RDNA3.fixes.difference(Fixes::TRANSCENDENTAL_USE), ..RDNA3 };

pub(super) const RDNA4: Generation = Generation {
    isa: Isa::Gfx12,
    lacks: Flags::GFX11_ONLY,
    fixes: RDNA3_5.fixes.difference(WAVE64_HAZARDS).union(RDNA4_FIXES),
    group_ids: GroupIds::InTrapRegisters,
    barrier: &[Op::SBarrierSignal, Op::SBarrierWait],
    workgroup_acquire: &[Op::GlobalInvWorkgroup],
    device_acquire: &[Op::GlobalInvDevice],
    permuted_lanes: 64,
    dual_banks: 4,
    extends_program_counter: false,
    prefetched_lines: 255,
    ..RDNA3
};

/// An operation's name, its shortest format, and its opcode in that format.
#[derive(Clone, Copy)]
pub struct Spelling {
    pub name: &'static str,
    pub format: Format,
    pub(super) number: u16,
}

/// The operations that gfx12 spells otherwise than their rows do.
#[inline]
fn gfx12_spelling(op: Op) -> Option<Spelling> {
    use Format::{Smem, Sop2, Sopk, Sopp, Vop2, Vop3};
    let (name, format, number) = match op {
        Op::SAddU32 => ("s_add_co_u32", Sop2, 0),
        Op::SAddI32 => ("s_add_co_i32", Sop2, 2),
        Op::SSubI32 => ("s_sub_co_i32", Sop2, 3),
        Op::SAddcU32 => ("s_add_co_ci_u32", Sop2, 4),
        Op::SAddkI32 => ("s_addk_co_i32", Sopk, 15),
        Op::SMinF32 => ("s_min_num_f32", Sop2, 66),
        Op::SMaxF32 => ("s_max_num_f32", Sop2, 67),
        Op::VMinF16 => ("v_min_num_f16", Vop2, 48),
        Op::VMaxF16 => ("v_max_num_f16", Vop2, 49),
        Op::VMinF32 => ("v_min_num_f32", Vop2, 21),
        Op::VMaxF32 => ("v_max_num_f32", Vop2, 22),
        Op::VMin3F32 => ("v_min3_num_f32", Vop3, 553),
        Op::VMax3F32 => ("v_max3_num_f32", Vop3, 554),
        Op::VMinmaxF32 => ("v_minmax_num_f32", Vop3, 616),
        Op::VMaxminF32 => ("v_maxmin_num_f32", Vop3, 617),
        Op::VAddF64 => ("v_add_f64", Vop2, 2),
        Op::VMulF64 => ("v_mul_f64", Vop2, 6),
        Op::VMinF64 => ("v_min_num_f64", Vop2, 13),
        Op::VMaxF64 => ("v_max_num_f64", Vop2, 14),
        Op::VMadU64U32 => ("v_mad_co_u64_u32", Vop3, 766),
        Op::SBufferLoadB32 => ("s_buffer_load_b32", Smem, 16),
        Op::SBufferLoadB64 => ("s_buffer_load_b64", Smem, 17),
        Op::SBufferLoadB128 => ("s_buffer_load_b128", Smem, 18),
        Op::SBufferLoadB256 => ("s_buffer_load_b256", Smem, 19),
        Op::SBufferLoadB512 => ("s_buffer_load_b512", Smem, 20),
        Op::SWaitcntDepctr => ("s_wait_alu", Sopp, 8),
        _ => return None,
    };
    Some(Spelling { name, format, number })
}

impl Isa {
    #[inline]
    pub fn spelling(self, op: Op) -> Spelling {
        let changed = if self == Isa::Gfx12 { gfx12_spelling(op) } else { None };
        changed.unwrap_or_else(|| Spelling { name: op.name(), format: op.format(), number: op.row().number })
    }

    /// The values that [`Inst::offset`](super::Inst) may have in a memory access.
    pub fn offsets(self, op: Op) -> RangeInclusive<i32> {
        match (op.format(), self) {
            (Format::Ds, _) => 0..=0xffff,
            (Format::Smem, Isa::Gfx11) => 0..=0xf_ffff,
            (Format::Global, Isa::Gfx11) => -0x1000..=0xfff,
            (Format::Scratch | Format::Buffer, Isa::Gfx11) => 0..=0xfff,
            (Format::Global, Isa::Gfx12) => -0x80_0000..=0x7f_ffff,
            (Format::Smem | Format::Scratch | Format::Buffer, Isa::Gfx12) => 0..=0x7f_ffff,
            _ => 0..=0,
        }
    }
}

impl Generation {
    #[inline]
    pub fn has(&self, op: Op) -> bool {
        !op.has(self.lacks)
    }
}

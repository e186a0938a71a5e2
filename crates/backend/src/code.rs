//! Finished code, and how to call it.

use crate::{Decisions, KernargLayout};

pub struct Code {
    pub runnable: Runnable,
    pub statistics: Statistics,
    /// Assembly text.
    pub listing: Option<String>,
    pub decisions: Option<Decisions>,
}

pub enum Runnable {
    Cpu(CpuCode),
    Gpu(GpuCode),
}

/// A position-independent kernel, to be placed at a multiple of 64 bytes and called at its first byte as
///
/// ```text
/// extern "C" fn(arguments: *const u8, scratch: *mut u8, x_begin: u32, x_end: u32, y: u32, z: u32)
/// ```
///
/// On x86-64 that is the System V convention, on every system. On AArch64 it is the standard one, and the code leaves
/// x18 alone, which macOS keeps for itself.
///
/// The call runs workgroups `x_begin..x_end`, at least one, of row `(y, z)`. `arguments` holds three u32 group
/// counts, a u32 of padding, an address and a u64 length for each buffer slot, and then the push constants.
/// `scratch` is 64-aligned and belongs to the calling thread; its contents don't matter, since the call clears it. The
/// code sets the processor's float mode and restores it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuCode {
    /// As [`std::env::consts::ARCH`] names it.
    pub architecture: &'static str,
    pub bytes: Vec<u8>,
    /// The first this many bytes are instructions, and the rest constants.
    pub text_bytes: usize,
    pub scratch_bytes: usize,
    /// Where a second entry is, which takes the same arguments and leaves it to the caller to prepare `scratch`, once
    /// for a whole dispatch: all zeros, but for the address of a stop flag at `stop_flag_address`.
    pub prepared_entry: usize,
    /// The flag is a byte at a multiple of 256. Code that is [stoppable](crate::Job::is_stoppable) returns soon after
    /// another thread makes it anything but 0.
    pub stop_flag_address: usize,
    /// How many workgroups it takes to fill a wave.
    pub groups_per_wave: u32,
    /// The axis of the dispatch that changes places with x in a call's range and row, though not in the group counts.
    /// It is 0 unless the job [allows another](crate::Job::may_turn_rows).
    pub row_axis: usize,
    /// Code to place [`CpuCode::ALIGNMENT`] bytes before `bytes`. It returns if the range of workgroups is empty, and
    /// otherwise goes on to the kernel.
    pub range_guard: &'static [u8],
    /// In the order of the code. Only x86-64 code lists them, for Windows to unwind it.
    pub procedures: Vec<Procedure>,
}

/// Code that starts by pushing some registers, and then leaves the stack pointer alone until it pops them and returns.
/// It lasts until the next one starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Procedure {
    pub start: u32,
    /// The registers' numbers, in the order in which they are pushed.
    pub saved: &'static [u8],
}

impl CpuCode {
    /// The code's constants need this alignment.
    pub const ALIGNMENT: usize = 64;
}

/// A code object that a GPU's runtime loads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GpuCode {
    /// The ELF file.
    pub object: Vec<u8>,
    pub layout: KernargLayout,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub instructions: u32,
    pub code_bytes: u32,
    pub vector_registers: u32,
    pub scalar_registers: u32,
    /// The stores of registers to spill slots that the code has.
    pub vector_spills: u32,
    pub scalar_spills: u32,
    /// The reads of spill slots that the code has, whether into a register or as an operand.
    pub vector_reloads: u32,
    pub scalar_reloads: u32,
    /// For each thread of a CPU, or each lane of a GPU.
    pub scratch_bytes: u32,
    /// Only a GPU has this.
    pub waves_per_simd: Option<u32>,
}

impl Statistics {
    /// The figures under the names that `--json` gives them.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, u32)> {
        let always = [
            ("instructions", self.instructions),
            ("code_bytes", self.code_bytes),
            ("vector_registers", self.vector_registers),
            ("scalar_registers", self.scalar_registers),
            ("vector_spills", self.vector_spills),
            ("scalar_spills", self.scalar_spills),
            ("vector_reloads", self.vector_reloads),
            ("scalar_reloads", self.scalar_reloads),
            ("scratch_bytes", self.scratch_bytes),
        ];
        always.into_iter().chain(self.waves_per_simd.map(|waves| ("waves_per_simd", waves)))
    }
}

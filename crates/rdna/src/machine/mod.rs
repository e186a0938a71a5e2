//! Everything after register assignment: from instructions on physical registers to a code object.

mod check;
mod chip;
mod data;
mod descriptor;
mod dual;
mod elf;
mod encode;
mod graph;
mod hazards;
mod hints;
mod hoist;
mod inst;
mod kernel;
mod layout;
mod listing;
mod metadata;
mod op;
mod operand;
mod print;
mod shorten;
mod table;
mod traffic;
mod waits;

pub use chip::{Chip, Generation, Wave};
pub use data::data_address;
pub use inst::{Access, Block, Condition, Dpp, Exit, Inst, Modifiers, Shuffle};
pub use kernel::{Argument, ArgumentKind, Ids, Kernel};
pub use listing::code_lines;
pub use op::{Flags, Format, Type, Unit};
pub use operand::{Field, Operand};
pub use table::Op;

bitflags::bitflags! {
    /// The kinds of wait and hazard fix. Code that lacks one is wrong, and is only good for testing a checker.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Fixes: u16 {
        /// `vmcnt` before a vector load's result is touched.
        const VECTOR_LOAD = 1;
        /// `lgkmcnt` before a scalar load's result is touched.
        const SCALAR_LOAD = 1 << 1;
        /// `lgkmcnt` before an LDS load's result is touched.
        const LDS_LOAD = 1 << 2;
        /// `lgkmcnt` for [`Op::WaitLds`].
        const LDS_FENCE = 1 << 3;
        /// `vmcnt` and `vscnt` for [`Op::WaitMemory`] and [`Op::WaitLoads`].
        const MEMORY_FENCE = 1 << 4;
        const TRANSCENDENTAL_USE = 1 << 5;
        const PARTIAL_FORWARDING = 1 << 6;
        const MASK_WRITE = 1 << 7;
        /// The `s_nop` before the message that frees the vector registers.
        const DEALLOCATION_NOP = 1 << 8;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub listing: bool,
    pub omit: Fixes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// A dual instruction counts once.
    pub instructions: u32,
    pub code_bytes: u32,
    pub sgprs: u32,
    pub vgprs: u32,
    pub waves_per_simd: u32,
}

#[derive(Clone, Debug)]
pub struct Output {
    /// The ELF file.
    pub object: Vec<u8>,
    /// Source from which `llvm-mc` makes the same code, descriptor and metadata.
    pub listing: Option<String>,
    /// The code as it was encoded. Kept only with the listing.
    pub blocks: Vec<Block>,
    pub stats: Stats,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The kernel does not fit the chip or a code object.
    Unfit(String),
    /// A fault in the compiler, such as an instruction that has no encoding.
    Internal(String),
}

impl From<wavesmith_wave::Error> for Error {
    fn from(cause: wavesmith_wave::Error) -> Error {
        Error::Internal(cause.message)
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Error::Unfit(message) | Error::Internal(message)) = self;
        formatter.write_str(message)
    }
}

impl std::error::Error for Error {}

/// Schedules the code, adds waits and hazard fixes, chooses encodings and writes the code object.
pub fn finish(blocks: Vec<Block>, kernel: &Kernel, options: &Options) -> Result<Output, Error> {
    let Kernel { chip, wave, .. } = *kernel;
    let mut blocks = graph::tidy(blocks);
    let mut registers = check::Registers { sgprs: kernel.initial_sgprs(), vgprs: 1 };
    for inst in blocks.iter_mut().flat_map(|block| &mut block.insts) {
        check::check(inst, wave, &mut registers).map_err(|fault| {
            Error::Internal(format!("`{}` cannot be encoded: {fault}", print::issue(std::slice::from_ref(inst), wave)))
        })?;
        shorten::shorten(inst);
    }
    let waves_per_simd = kernel.check(registers.vgprs)?;

    for block in &mut blocks {
        hoist::hoist_loads(&mut block.insts, wave);
        if wave == Wave::W32 {
            dual::pair(&mut block.insts);
        }
    }
    // Freeing registers early helps only where they limit the waves, and would free scratch that is still in use.
    let registers_limit = registers.vgprs > chip.vgprs_for(wave, chip.generation().waves_per_simd);
    waits::add_waits(&mut blocks, wave, options.omit, registers_limit && kernel.scratch_bytes == 0);
    hazards::fix_hazards(&mut blocks, wave, options.omit);
    hints::add_hints(&mut blocks, wave);

    let mut code = layout::lay_out(&mut blocks)?;
    if !kernel.data.is_empty() {
        data::link(&mut blocks, &mut code.words);
    }
    let code_bytes = code.words.len() as u32 * 4;
    let descriptor = descriptor::Descriptor::new(kernel, registers, code_bytes);
    let metadata = metadata::describe(kernel, registers);
    let check::Registers { sgprs, vgprs } = registers;
    Ok(Output {
        object: elf::write(kernel, &code.words, &descriptor, &metadata),
        listing: options.listing.then(|| listing::listing(kernel, &blocks, &descriptor, &metadata).to_string()),
        blocks: if options.listing { blocks } else { Vec::new() },
        stats: Stats { instructions: code.instructions, code_bytes, sgprs, vgprs, waves_per_simd },
    })
}

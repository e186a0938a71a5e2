//! Random kernels for testing passes and back ends against the interpreter.
//!
//! Every kernel ends, is free of races, and leaves the same bits in its buffers however it is run in strict float mode:
//! NaNs are replaced before they are observed, and no result depends on the order of atomics or of a reduction.
//!
//! ```
//! wavesmith_generate::check(0..3, 8, |kernel| kernel.interpret(&kernel.function));
//! ```
//!
//! `WAVESMITH_SEEDS=1000..2000` makes [`check`] try those seeds instead.

mod atomics;
mod control;
pub mod damage;
mod generator;
mod memory;
mod random;
mod shrink;
mod spirv;
mod subgroup;
mod values;
mod wild;

use wavesmith_ir::Function;
use wavesmith_ir::interpret::{self, Dispatch};

pub use random::Random;
pub use shrink::{check, check_kind, seeds};

/// The contents of each buffer slot.
pub type Buffers = Vec<Vec<u8>>;

/// The last buffer of a [`Kind::Wild`] kernel. The others have none there.
pub const WILD_SLOT: usize = 5;

/// What a kernel may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// All that has one right answer in Wavesmith.
    Defined,
    /// Only integer work, whose SPIR-V has one right answer on any Vulkan driver with the same subgroups.
    Portable,
    /// Also indexes some regions with any value, and reads what was never written there. The buffer in [`WILD_SLOT`]
    /// is left with arbitrary contents.
    Wild,
}

/// A function and what to run it on.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub kind: Kind,
    pub seed: u64,
    pub function: Function,
    pub groups: [u32; 3],
    pub push: Vec<u8>,
    pub buffers: Buffers,
}

impl Kernel {
    pub fn new(seed: u64, subgroup_size: u32) -> Kernel {
        Kernel::of_kind(Kind::Defined, seed, subgroup_size)
    }

    pub fn of_kind(kind: Kind, seed: u64, subgroup_size: u32) -> Kernel {
        generator::generate(kind, seed, subgroup_size, &[]).0
    }

    /// Verifies `function`, which stands in for the kernel's own, and runs it on the kernel's inputs.
    pub fn interpret(&self, function: &Function) -> Result<Buffers, String> {
        wavesmith_ir::verify(function).map_err(|error| format!("{error}\n{function}"))?;
        let mut buffers = self.buffers.clone();
        let dispatch = Dispatch { push: &self.push, step_limit: 10_000_000, ..Dispatch::new(self.groups) };
        interpret::run(function, dispatch, &mut buffers).map_err(|stopped| stopped.to_string())?;
        Ok(buffers)
    }
}

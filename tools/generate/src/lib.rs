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
mod float_functions;
mod generator;
mod integer_functions;
mod irregular;
mod linear_algebra;
mod memory;
mod partly_known;
mod random;
mod shrink;
mod spelling;
mod spirv;
mod subgroup;
mod tiles;
mod values;
mod views;
mod wild;

use wavesmith_interp::{self as interpret, Dispatch};
use wavesmith_ir::Function;

pub use random::Random;
pub use shrink::{check, check_kind, parse_seeds, reduce, seeds};
pub use spelling::Notes;
pub use views::{View, Viewed};

/// The contents of each buffer slot.
pub type Buffers = Vec<Vec<u8>>;

/// The last buffer of a [`Kind::Wild`] kernel.
pub const WILD_SLOT: usize = 5;
/// In a kernel that has an [`ADDRESSED_SLOT`], the buffer that must hold the device address of that one. It starts with
/// the interpreter's.
pub const ADDRESS_SLOT: usize = 5;
/// A buffer that is not bound.
pub const ADDRESSED_SLOT: usize = 6;
/// The SPIR-V of half the [`Kind::Any`] kernels reads what would be push constants from a uniform buffer at this binding.
pub const UNIFORM_BINDING: u32 = 63;

/// What a kernel may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// All that has one right answer in Wavesmith. Most of these kernels are small, so that many can be tried.
    Any,
    /// The same without device addresses or buffers that overlap, and larger on average.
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
    pub views: Vec<View>,
    pub notes: Notes,
}

impl Kernel {
    pub fn new(seed: u64, subgroup_size: u32) -> Kernel {
        Kernel::of_kind(Kind::Defined, seed, subgroup_size)
    }

    pub fn of_kind(kind: Kind, seed: u64, subgroup_size: u32) -> Kernel {
        Kernel::without(kind, seed, subgroup_size, &[])
    }

    /// The kernel less some statements, as [`reduce`] names them.
    pub fn without(kind: Kind, seed: u64, subgroup_size: u32, skipped: &[u64]) -> Kernel {
        generator::generate(kind, seed, subgroup_size, skipped).0
    }

    /// Describes the first difference between two outcomes of the kernel.
    pub fn difference(&self, expected: &Buffers, found: &Buffers) -> Option<String> {
        if !expected.iter().map(Vec::len).eq(found.iter().map(Vec::len)) {
            return Some("the buffers changed in number or length".into());
        }
        let defined = if self.kind == Kind::Wild { WILD_SLOT } else { expected.len() };
        let (slot, (expected, found)) =
            expected.iter().zip(found).take(defined).enumerate().find(|(_, (a, b))| a != b)?;
        let (word, (expected, found)) =
            expected.chunks(4).zip(found.chunks(4)).enumerate().find(|(_, (a, b))| a != b)?;
        Some(format!("buffer {slot} at byte {} holds {found:02x?}, not {expected:02x?}", word * 4))
    }

    /// Verifies `function`, which stands in for the kernel's own, and runs it on the kernel's inputs.
    pub fn interpret(&self, function: &Function) -> Result<Buffers, String> {
        wavesmith_ir::verify(function).map_err(|error| format!("{error}\n{function}"))?;
        let mut buffers = self.buffers.clone();
        let dispatch = Dispatch { push: &self.push, step_limit: 10_000_000, ..Dispatch::new(self.groups) };
        interpret::run(function, dispatch, &mut Viewed { buffers: &mut buffers, views: &self.views })
            .map_err(|stopped| stopped.to_string())?;
        Ok(buffers)
    }
}

//! The machine stages of a CPU, and all that they share but for [selection](crate::select).

mod blocks;
pub mod dump;
pub mod frame;
pub mod listing;
pub mod notes;
pub mod op;
mod order;
mod pool;
mod slots;
mod stages;
mod timing;

use wavesmith_backend::{CpuCode, Job};
use wavesmith_ir::{Function, Value};
use wavesmith_opt::pipeline::Failure;
use wavesmith_wave::{Allocation, Class, File, Program};

pub use self::blocks::{BlockWriter, write_blocks};
use self::dump::Assembly;
use self::listing::Disassembly;
use self::notes::Notes;
use self::op::Op;
pub use self::pool::Pool;
pub use self::slots::Frames;
pub use self::stages::{generate, stages};
use crate::select::{Selected, Selection};

/// Roughly how long it takes until an operation's result can be used.
pub type Cycles<N> = fn(&Op<N>) -> u16;

/// What the machine stages ask of an instruction set.
pub trait Processor: Copy {
    /// The operations that only it has.
    type Own: Copy + 'static;

    /// `None` if every processor of the kind finds independent work by itself, so that no order would hide latency.
    const LATENCY: Option<Cycles<Self::Own>> = None;

    /// The number of 32-bit lanes in a vector register.
    fn lanes(self) -> u32;

    /// Where a boolean for each lane is kept.
    fn mask_class(self) -> Class;

    /// The files, in the order of the classes in [`op`]. `limit` shrinks each, though never below what one operation
    /// needs.
    fn files(self, waves_take_turns: bool, limit: Option<u32>) -> [File; 3];

    fn register_name(self, class: Class, number: u32) -> String;

    /// Gives [`select`](crate::select::select) its selector.
    fn select(self, selection: Selection<Self::Own>) -> Result<Selected<Self::Own>, Value>;

    /// Lets instructions take in those whose only users they are. `reads` counts each register's uses.
    fn fold(self, program: &mut Program<Op<Self::Own>>, reads: &[u32]);

    fn reads_memory(op: &Op<Self::Own>) -> bool;

    /// The code, and the number of its instructions outside the slow paths.
    fn emit(self, emission: Emission<Self::Own>, notes: Option<&mut Notes>) -> Result<(CpuCode, u32), Failure>;

    /// `None` if this build can't.
    fn disassemble(instructions: &[u8]) -> Option<Disassembly>;

    /// How a dump shows one of its own operations.
    fn notation(assembly: &Assembly<Self>, op: Self::Own, sources: Vec<String>) -> String;
}

/// All that there is to write out.
#[derive(Clone, Copy)]
pub struct Emission<'a, N> {
    pub function: &'a Function,
    pub job: &'a Job<'a>,
    pub selected: &'a Selected<N>,
    pub allocation: &'a Allocation,
    pub frames: Frames,
}

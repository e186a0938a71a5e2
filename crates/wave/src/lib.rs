//! The back end that all targets share: the machine IR, mask and phi lowering, and register allocation.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod allocate;
mod allocation;
mod check;
mod constants;
mod dump;
mod error;
mod lower;
mod pressure;
mod program;
mod prune;
mod refinements;
mod schedule;
pub mod survey;

pub use allocate::allocate;
pub use allocation::{Allocation, File, Location, Move, Spill, Usage};
pub use check::check;
pub use constants::define_constants;
pub use dump::{Notation, dump, dump_in};
pub use error::Error;
pub use lower::{Mask, MaskOp, Select, lower};
pub use program::{
    Block, BlockId, Blocks, Class, Constraint, Effect, FileId, Graph, Inst, Operand, Parity, Phi, Program, Reg,
    RegInfo, Regs,
};
pub use prune::prune;
pub use refinements::Refinements;
pub use schedule::{Model, Motion, Room, Timing, schedule};

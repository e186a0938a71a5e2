//! The back end that all targets share: the machine IR, mask and phi lowering, and register allocation.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod allocation;
mod program;

pub use allocation::{Allocation, File, Location, Move, Spill, Usage};
pub use program::{
    Block, BlockId, Blocks, Class, Constraint, Effect, Graph, Inst, Operand, Phi, Program, Reg, RegInfo, Regs,
};

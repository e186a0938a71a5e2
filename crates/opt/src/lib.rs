//! Analyses and target-independent passes.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod facts;
mod fuse;
mod writes;

pub use facts::{Facts, Float, Int};
pub use fuse::{FusePolicy, Sharing, fuse};
pub use writes::{Memory, Writes};

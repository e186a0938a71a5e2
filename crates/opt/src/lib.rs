//! Analyses and target-independent passes.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod facts;
mod fuse;
mod lanes;
mod writes;

pub use facts::{Facts, Float, Int};
pub use fuse::{FusePolicy, Sharing, fuse};
pub use lanes::{Lanes, Shape};
pub use writes::{Memory, Writes};

mod branches;
mod dead;
mod nest;
mod promote;
mod trips;
mod unroll;

pub use branches::{BranchPolicy, branches};
pub use dead::dead;
pub use promote::{promote, promote_indexed};
pub use unroll::unroll;

mod legalise;
mod scans;

pub use legalise::{Native, legalise};
pub use scans::expand_scans;

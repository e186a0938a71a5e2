//! Analyses and target-independent passes.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod aliases;
mod atomics;
mod bounds;
mod branches;
mod clear;
mod dead;
mod divide;
mod facts;
mod fuse;
mod guess;
mod halves;
mod lanes;
mod legalise;
mod licm;
mod memory;
mod nest;
mod pack;
mod promote;
mod rebalance;
mod scans;
mod simplify;
mod trips;
mod uniformity;
mod unroll;
mod workgroups;
mod writes;

pub use aliases::{Aliases, Memory, allow_overlap, relies_on_buffers_apart};
pub use atomics::combine_atomics;
pub use branches::{BranchPolicy, branches};
pub use clear::clear_variables;
pub use dead::dead;
pub use divide::{divide, divide_by_estimates};
pub use facts::{Facts, Float, Int};
pub use fuse::{FusePolicy, Refusal, Sharing, Unfused, fuse, unfused};
pub use guess::guess_layouts;
pub use halves::widen_halves;
pub use lanes::{Lanes, Shape};
pub use legalise::{Native, legalise};
pub use licm::{LicmPolicy, licm};
pub use memory::memory;
pub use pack::pack_stores;
pub use promote::{promote, promote_indexed};
pub use rebalance::rebalance;
pub use scans::expand_scans;
pub use simplify::simplify;
pub use trips::trip_count;
pub use unroll::{UnrollPolicy, unroll, unroll_for};
pub use workgroups::{WorkgroupPolicy, lower_workgroups};
pub use writes::Writes;

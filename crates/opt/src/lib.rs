//! Analyses and passes for every target, and the driver that runs a table of passes.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.
//!
//! A pass takes an [`Analysed`] function and a builder, and returns whether it changed the function.

mod analysis;
mod bounds;
mod forms;
mod lower;
pub mod pipeline;
mod simplify;

pub use analysis::aliases::{Aliases, Memory, allow_overlap, relies_on_buffers_apart, uses_addresses};
pub use analysis::facts::{Facts, Float, Int};
pub use analysis::groups::{AccessGroup, ClosedBy, GroupLimits};
pub use analysis::lanes::{Lanes, Shape};
pub use analysis::owner::Analysed;
pub use analysis::trips::{step as loop_step, trip_count};
pub use analysis::uniformity::Uniformity;
pub use analysis::writes::Writes;
pub use bounds::{Bounds, is_inside, zero_outside};
pub use forms::{Form, Spans};
pub use lower::atomics::{combine_atomics, once_for_all};
pub use lower::clear::clear_variables;
pub use lower::divide::{divide, divide_by_estimates};
pub use lower::legalise::{LegalOps, legalise, popcount};
pub use lower::pack::{Element, Records, pack_stores};
pub use lower::scans::expand_scans;
pub use simplify::branches::{BranchPolicy, branches};
pub use simplify::countdowns::drop_countdowns;
pub use simplify::dead::{dead, is_finite};
pub use simplify::fuse::{Refusal, Unfused, fuse, unfused};
pub use simplify::licm::{LicmPolicy, licm};
pub use simplify::memory::memory;
pub use simplify::promote::{promote, promote_indexed};
pub use simplify::rebalance::{OffsetForm, rebalance, split_addresses, split_inductions};
pub use simplify::rules::simplify;
pub use simplify::tailor::{Launch, Word, tailor};
pub use simplify::unroll::{UnrollPolicy, unroll, unroll_partly};

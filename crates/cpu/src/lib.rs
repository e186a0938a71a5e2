//! What the back ends for all CPUs share.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod guess;
mod halves;
mod workgroups;

use wavesmith_opt::pipeline::Precedence;

pub use guess::{LikelyShapes, guess_strides};
pub use halves::widen_halves;
pub use workgroups::{WorkgroupPolicy, lower_workgroups};

/// The order that these passes need.
#[rustfmt::skip]
pub const ORDER: &[Precedence] = &[
    Precedence::new("fuse", "halves", "it looks for multiply-adds"),
    Precedence::new("halves", "legalise", "no f16 is left afterwards"),
    Precedence::new("scans", "workgroups", "a scan spans a subgroup, which a wave may outgrow"),
    Precedence::new("legalise", "workgroups", "only legal types can be kept across a barrier"),
    Precedence::new("workgroups", "atomics", "only then is it known which lanes share a wave"),
    Precedence::new("workgroups", "divide", "it divides to find an invocation's place"),
    Precedence::new("rebalance", "guess", "neighbouring accesses get one offset there"),
];

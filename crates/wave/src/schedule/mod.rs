//! The order of instructions within blocks, before allocation.
//!
//! A processor that issues in order needs [`hide_latency`]. One that reorders by itself needs only [`schedule`], for
//! blocks that would spill.

mod latency;
mod relief;

pub use latency::{Motion, Room, Timing, hide_latency};
pub use relief::schedule;

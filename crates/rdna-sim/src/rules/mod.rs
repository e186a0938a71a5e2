//! The rules that hardware relies on but doesn't enforce.
//!
//! Every instruction takes effect at once in the simulator. These models only decide whether the hardware would be
//! sure to give the same result.

pub mod hazards;
mod sgpr_reads;
pub mod visibility;
pub mod waits;

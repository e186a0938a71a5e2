//! The back end for AMD's RDNA GPUs. No AMD GPU has run its code.

pub mod machine;

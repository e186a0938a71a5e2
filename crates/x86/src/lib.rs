//! The x86-64 target: instruction selection and encoding for AVX2 and AVX-512.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod code;

pub use code::{Code, Level, Stats};

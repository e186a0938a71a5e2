//! The SPIR-V reader.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

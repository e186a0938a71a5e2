//! The x86-64 code generator.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

//! Analyses and target-independent passes.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

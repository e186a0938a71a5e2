//! The back end that all targets share.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

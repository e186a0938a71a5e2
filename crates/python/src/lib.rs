//! The native part of the Python module. `python/wavesmith` wraps it, and has all that need not be quick.
//!
//! A run `gather`s its keyword arguments into a `Call` of plain addresses and values, and dispatches that without the
//! GIL. The `unsafe` here is for Python's buffers, DLPack's tensors, the signal, and the dispatch itself.

#![cfg(feature = "module")]

mod array;
mod call;
mod dlpack;
mod error;
mod fit;
mod gather;
mod images;
mod interrupt;
mod kernel;
mod parameters;
mod source;
mod values;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::{kernel::Kernel, source::Source};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

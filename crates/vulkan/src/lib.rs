//! A compute-only Vulkan driver, for the standard loader.
//!
//! `api` is the C boundary: it turns handles, arrays and chains into Rust values. The other modules are the objects
//! behind it. They are safe but for `memory`, whose bytes the program and its kernels share.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod api;
mod commands;
mod descriptors;
mod error;
mod features;
mod limits;
mod memory;
mod pipeline;
mod pool;
mod private_data;
mod queries;
mod queue;
mod recorder;
mod sanitizer;
mod settings;
mod sync;
#[cfg(test)]
mod tests;

//! Uses the driver as a program would: directly, and in `loader` through the real loader.

// Every Vulkan call is unsafe, for the one reason that its arguments must be valid.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod claims;
mod descriptors;
mod device;
mod dispatch;
mod endless;
mod features;
mod gpu;
mod images;
mod indexing;
mod isolated;
mod lifetimes;
mod loader;
mod lookup;
mod overlap;
mod picture;
mod process;
mod sanitizer;
mod settings;
mod signals;
mod sync;
mod transfers;

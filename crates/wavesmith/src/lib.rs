//! Compiles compute kernels to SIMD machine code and runs them on every core.
//!
//! Load a [`Module`], turn it into a [`Kernel`] with a [`Compiler`], and [dispatch](Kernel::dispatch) that over
//! slices as often as you like, from any thread.
//!
//! ```
//! # #[cfg(feature = "wgsl")] {
//! use wavesmith::{Compiler, Module, Options};
//!
//! let module = Module::from_wgsl(
//!     "double.wgsl",
//!     "@group(0) @binding(0) var<storage> input: array<f32>;
//!      @group(0) @binding(1) var<storage, read_write> output: array<f32>;
//!
//!      @compute @workgroup_size(64)
//!      fn main(@builtin(global_invocation_id) id: vec3u) {
//!          output[id.x] = 2.0 * input[id.x];
//!      }",
//! )?;
//! let kernel = Compiler::new().compile(&module, &Options::new())?;
//!
//! let input = [1.0f32, 2.0, 3.0];
//! let mut output = [0.0f32; 3];
//! kernel.dispatch([1, 1, 1]).bind("input", &input).bind_mut("output", &mut output).run()?;
//! assert_eq!(output, [2.0, 4.0, 6.0]);
//! # }
//! # Ok::<(), wavesmith::Error>(())
//! ```
//!
//! # Safety
//!
//! No kernel can reach memory outside its buffers through [`Dispatch::run`]. A kernel that is compiled with
//! [`Bounds::Unchecked`], or that uses device addresses, runs only through the unsafe [`Dispatch::run_unchecked`].
//!
//! # Features
//!
//! All are on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `wgsl` | `Module::from_wgsl` |
//! | `glsl` | `Glsl`, which calls `glslc` or `glslangValidator` |
//! | `amd` | The AMD targets, and the simulator that runs their code |

#![warn(missing_docs)]

mod compiler;
mod dispatch;
#[doc(hidden)]
pub mod driver_variables;
mod error;
mod finding;
#[cfg(feature = "glsl")]
mod glsl;
#[cfg(feature = "glsl")]
mod glsl_includes;
#[cfg(feature = "glsl")]
mod glsl_marks;
mod heat;
#[cfg(feature = "glsl")]
mod hlsl;
mod image_arrays;
mod interface;
mod ir_text;
mod kernel;
mod language;
mod layout;
mod module;
mod options;
mod overlap;
mod printf;
mod program;
mod record;
mod slot;
mod stages;
mod suppressions;
mod target;
mod value;
mod variants;
#[cfg(feature = "wgsl")]
mod wgsl;

pub use compiler::Compiler;
pub use dispatch::Dispatch;
pub use error::{Error, ErrorKind, Location};
pub use finding::{Event, Finding, FindingKind};
#[cfg(feature = "glsl")]
pub use glsl::Glsl;
pub use interface::{Binding, BindingKind, Interface, PushConstant, SpecConstant};
pub use kernel::Kernel;
pub use layout::{DataType, Field};
pub use module::Module;
pub use options::{Bounds, FloatMode, Options, Overlap};
pub use slot::Slot;
pub use suppressions::Suppressions;
pub use target::Target;
pub use value::{ScalarType, Value};
pub use wavesmith_image::{
    AddressMode, Border, Compare, Component, Dimension, Filter, Format, ImageLayout, ImageType, ImageView, LevelLayout,
    SampleType, Sampler, ViewState,
};
pub use wavesmith_runtime::Canceller;

/// What the command, the driver and the project's tests need beyond the API. This, like every other hidden item, changes between
/// releases.
#[doc(hidden)]
pub mod internal {
    pub use wavesmith_image::Geometry;
    pub use wavesmith_interp::{Count, Counts};
    pub use wavesmith_opt::pipeline::{Phase, Probes, Snapshot};

    pub use crate::dispatch::{Counted, MAX_BUFFER_BYTES};
    pub use crate::image_arrays::{ImageArray, image_layout};
    pub use crate::language::Language;
    pub use crate::layout::{Accesses, Member};
    pub use crate::program::Program;
    pub use crate::record::Record;
    pub use crate::stages::{check_names, optional_stages, stages};
    pub use crate::target::SubgroupSizes;
    pub use wavesmith_spirv::instructions as spirv_instructions;
}

/// Makes a test of the README's example.
#[cfg(all(doctest, feature = "wgsl"))]
#[doc = include_str!("../../../README.md")]
struct Readme;

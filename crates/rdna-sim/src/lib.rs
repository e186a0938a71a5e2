//! A strict simulator of compute kernels for AMD RDNA3, RDNA3.5 and RDNA4.
//!
//! It runs a code object from its bytes, and stops at whatever hardware might get wrong in silence: a missing wait,
//! a hazard, an undeclared register, a stray access. It shares nothing with the compiler, so that one mistake can't
//! hide in both. Its rules come from AMD's and LLVM's documents; it has not been compared with an AMD GPU.
//!
//! ```no_run
//! use wavesmith_rdna_sim::{Buffers, CodeObject, Dispatch};
//!
//! let object = CodeObject::load(&std::fs::read("kernel.hsaco")?)?;
//! let mut memory = Buffers::default();
//! let output = memory.add(vec![0; 1024]);
//! let kernarg = output.to_le_bytes();
//! let stats = object.kernels()[0].dispatch(&Dispatch::new([4, 1, 1], [64, 1, 1], &kernarg), &mut memory)?;
//! println!("{} instructions wrote {:?}", stats.instructions, memory.bytes(output));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decode;
mod dispatch;
mod error;
mod execute;
mod float;
mod generation;
mod instruction;
mod load;
mod meaning;
mod memory;
mod rules;
mod wave;

pub use dispatch::{Dispatch, Stats};
pub use error::{Error, ErrorKind};
pub use load::{Argument, CodeObject, Kernel};
pub use memory::{Buffers, Memory, RESERVED_ADDRESSES};

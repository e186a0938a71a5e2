//! The sizes past which a module is refused.

/// The module's size in words.
pub const MODULE_WORDS: usize = 1 << 26;
/// The id bound of a module that has fewer words than this.
pub const SPARSE_IDS: usize = 1 << 20;
/// The words and scalars that the reader handles, those of a function once for each call.
pub const WORK: u64 = 1 << 24;
/// The IR instructions of a kernel, with all calls inlined.
pub const INSTRUCTIONS: usize = 1 << 20;
/// The values that all branches together pass on.
pub const ARGUMENTS: usize = wavesmith_ir::MAX_ARGUMENTS;
/// Constructs and calls inside one another.
pub const NESTING: usize = 2048;
/// The invocations of a workgroup.
pub const INVOCATIONS: u64 = 1024;
/// The private memory of one invocation.
pub const PRIVATE_BYTES: u64 = 1 << 21;
/// The memory that a workgroup shares.
pub const WORKGROUP_BYTES: u64 = 1 << 21;
/// All constant tables together.
pub const TABLE_BYTES: u64 = 1 << 24;
/// The push constants.
pub const PUSH_BYTES: u64 = 1 << 12;
/// The images that a kernel uses, apart from those in tables.
pub const IMAGES: u32 = 256;
/// An array of more buffers than this is a table.
pub const SHORT_BUFFER_ARRAY: u32 = 32;
/// An array of more images or samplers than this is a table.
pub const SHORT_IMAGE_ARRAY: u32 = 4;
/// The elements of a table.
pub const TABLE_ELEMENTS: u32 = 1 << 19;
/// The bindings of a module, with each element of a short array of descriptors counted.
pub const BUFFERS: usize = 4096;
/// The components of a vector, and the columns of a matrix.
pub const COMPONENTS: u32 = 4;
/// A value with more scalars than this is kept in memory, and copied by loops.
pub(crate) const SPLIT_SCALARS: u32 = 64;

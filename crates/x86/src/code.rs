//! Finished machine code, and how to call it.

/// An x86-64 microarchitecture level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// AVX2, FMA, F16C, BMI1, BMI2 and LZCNT.
    V3,
    /// V3 with AVX-512 F, BW, CD, DQ and VL.
    V4,
}

impl Level {
    /// The number of 32-bit lanes in a vector register.
    pub const fn lanes(self) -> u32 {
        match self {
            Level::V3 => 8,
            Level::V4 => 16,
        }
    }
}

/// A position-independent kernel, to be placed at a multiple of 64 bytes and called at its first byte as
///
/// ```text
/// extern "sysv64" fn(arguments: *const u8, scratch: *mut u8, x_begin: u32, x_end: u32, y: u32, z: u32)
/// ```
///
/// The call runs workgroups `x_begin..x_end`, at least one, of row `(y, z)`. `arguments` holds three u32 group
/// counts, a u32 of padding, an address and a u64 length for each buffer slot, and then the push constants.
/// `scratch` is 64-aligned and belongs to the calling thread; its contents don't matter, since the call clears it. The
/// code sets the processor's float mode and restores it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub bytes: Vec<u8>,
    /// The first this many bytes are instructions, and the rest constants.
    pub text_bytes: usize,
    /// Where a second entry is, which takes the same arguments and leaves it to the caller to prepare `scratch`, once
    /// for a whole dispatch: all zeros, but for the address of a stop flag at [`Code::STOP_FLAG_ADDRESS`].
    pub prepared_entry: usize,
    pub scratch_bytes: usize,
    pub stats: Stats,
}

impl Code {
    /// The stop flag is a byte at a multiple of 256. Code that is [stoppable](crate::Options::stoppable) returns soon
    /// after another thread makes it anything but 0.
    pub const STOP_FLAG_ADDRESS: usize = crate::frame::STOP_FLAG_ADDRESS as usize;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub instructions: u32,
    pub vector_registers: u32,
    pub scalar_registers: u32,
    pub vector_spills: u32,
    pub scalar_spills: u32,
}

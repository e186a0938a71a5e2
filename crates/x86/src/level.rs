//! The two instruction sets.

use crate::encode::Size;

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

    pub(crate) const fn vector_size(self) -> Size {
        Size::holding(self.lanes() * 4)
    }

    pub(crate) const fn vector_registers(self) -> u32 {
        match self {
            Level::V3 => 16,
            Level::V4 => 32,
        }
    }
}

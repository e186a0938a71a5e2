//! Why loading or running stopped.

use std::fmt;

/// The rule that was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The ELF file, a descriptor or the metadata is malformed, or they disagree.
    Object,
    /// The dispatch doesn't suit the kernel.
    Dispatch,
    /// An unknown instruction, or one with operands that its encoding forbids.
    Instruction,
    /// A register beyond the declared count.
    Register,
    /// A missing wait or cache invalidation, or too narrow a scope.
    Wait,
    /// A sequence that the hardware gets wrong.
    Hazard,
    /// An access outside the buffers, LDS or scratch, or a misaligned one.
    Access,
    /// The step limit was reached.
    StepLimit,
    /// The cancel flag was set.
    Cancelled,
}

/// What went wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    /// The instruction's address, as a disassembler shows it.
    pub address: Option<u64>,
    pub message: String,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

impl ErrorKind {
    pub(crate) fn because(self, message: impl fmt::Display) -> Error {
        Error { kind: self, address: None, message: message.to_string() }
    }
}

/// Returns an error of the given kind with a formatted message.
macro_rules! stop {
    ($kind:ident, $($message:tt)*) => {
        return Err($crate::ErrorKind::$kind.because(format_args!($($message)*)))
    };
}
pub(crate) use stop;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(address) = self.address {
            write!(f, "at {address:#x}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

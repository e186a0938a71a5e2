//! Why an allocation could not be made, or is wrong.

use std::fmt;

use crate::File;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    /// The source location of the instruction at fault, as in [`Inst::location`](crate::Inst), or 0.
    pub location: u32,
}

impl Error {
    #[cold]
    pub(crate) fn new(message: fmt::Arguments<'_>) -> Error {
        Error { message: message.to_string(), location: 0 }
    }

    #[cold]
    pub(crate) fn too_few_registers(file: &File, location: u32) -> Error {
        let message = format!("an instruction needs more than the {} {} registers", file.registers, file.name);
        Error { message, location }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

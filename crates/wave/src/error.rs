//! Why an allocation could not be made, or is wrong.

use std::fmt;

use wavesmith_ir::Value;

use crate::File;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    /// The IR instruction at fault, or `NONE`.
    pub source: Value,
}

impl Error {
    #[cold]
    pub(crate) fn new(message: fmt::Arguments<'_>) -> Error {
        Error { message: message.to_string(), source: Value::NONE }
    }

    #[cold]
    pub(crate) fn too_few_registers(file: &File, source: Value) -> Error {
        let message = format!("an instruction needs more than the {} {} registers", file.registers, file.name);
        Error { message, source }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

//! Why an allocation could not be made, or is wrong.

use std::fmt;

use wavesmith_ir::Value;

use crate::File;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    /// The IR instruction at fault, or `NONE`.
    pub source: Value,
    /// Whether the program is past a limit, and so nobody is at fault.
    pub is_too_large: bool,
}

impl Error {
    #[cold]
    pub(crate) fn new(message: fmt::Arguments<'_>) -> Error {
        Error { message: message.to_string(), source: Value::NONE, is_too_large: false }
    }

    #[cold]
    pub(crate) fn too_few_registers(file: &File, source: Value) -> Error {
        let message = format!("an instruction needs more than the {} {} registers", file.registers, file.name);
        Error { message, source, is_too_large: false }
    }

    /// For a file that has too few registers left, once other files' spills have taken `taken` of them.
    #[cold]
    pub(crate) fn crowded_out(file: &File, taken: u32) -> Error {
        let message = format!(
            "the kernel keeps too many uniform values and buffers in use at once: they need {taken} of the {} {} registers",
            file.registers, file.name
        );
        Error { message, source: Value::NONE, is_too_large: true }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

//! Raises the exceptions that `_errors.py` defines.

use pyo3::prelude::*;
use wavesmith::{Error, Finding};
use wavesmith_explain::json;

/// An argument that does not fit the kernel.
macro_rules! misfit {
    ($py:expr, $($message:tt)*) => {
        $crate::error::raise($py, "InvalidArgument", &format!($($message)*), None, &[])
    };
}
pub(crate) use misfit;

pub fn from_library(py: Python, error: &Error) -> PyErr {
    raise(py, &format!("{:?}", error.kind()), error.message(), error.location(), error.findings())
}

/// `kind` is the name of an `ErrorKind`, or "Findings".
#[cold]
pub fn raise(py: Python, kind: &str, message: &str, at: Option<&wavesmith::Location>, findings: &[Finding]) -> PyErr {
    let location = at.map(|at| (&at.file, at.line, at.column, &at.text));
    let details = (kind, message, location, json::findings(findings).to_string());
    let made = py.import("wavesmith._errors").and_then(|errors| errors.call_method1("from_native", details));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

pub trait OrRaise<T> {
    fn or_raise(self, py: Python) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self, py: Python) -> PyResult<T> {
        self.map_err(|error| from_library(py, &error))
    }
}

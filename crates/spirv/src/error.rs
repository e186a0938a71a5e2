//! Why a module can't be read, and where.

use std::fmt;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::new($crate::ErrorKind::Invalid, format_args!($($message)*)) };
}

macro_rules! unsupported {
    ($($message:tt)*) => { $crate::Error::new($crate::ErrorKind::Unsupported, format_args!($($message)*)) };
}

macro_rules! too_large {
    ($($message:tt)*) => { $crate::Error::new($crate::ErrorKind::TooLarge, format_args!($($message)*)) };
}

/// Returns an `Invalid` error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($message)*));
        }
    };
}

pub(crate) use {invalid, require, too_large, unsupported};

/// Boxed, so that results stay small on the path that succeeds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The module breaks a rule of SPIR-V, or the options don't fit it.
    Invalid,
    /// The module needs a feature that compute kernels here don't have.
    Unsupported,
    /// The module is past a stated limit.
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// Lines and columns count from 1, and a column of 0 is unknown. `text` is the line, if the module holds it.
    Source { file: String, line: u32, column: u32, text: Option<String> },
    /// An instruction's offset in the module, in words.
    Word(usize),
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments) -> Error {
        Error(Box::new(Details { kind, message: message.to_string(), place: None }))
    }

    /// Gives the error a place, unless it has one.
    #[cold]
    pub(crate) fn at(mut self, place: Place) -> Error {
        self.0.place.get_or_insert(place);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let message = self.message();
        match self.place() {
            None => f.write_str(message),
            Some(Place::Word(word)) => write!(f, "{message} (at word {word} of the module)"),
            Some(Place::Source { file, line, column: 0, .. }) => write!(f, "{file}:{line}: {message}"),
            Some(Place::Source { file, line, column, .. }) => write!(f, "{file}:{line}:{column}: {message}"),
        }
    }
}

impl std::error::Error for Error {}

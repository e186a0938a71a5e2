//! The one error type.

use std::fmt;

use wavesmith_opt::pipeline::Failure;
use wavesmith_spirv::Place;

use crate::Finding;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a kernel can't be loaded, compiled or dispatched.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
    findings: Vec<Finding>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The kernel breaks a rule of its language.
    InvalidKernel,
    /// An option, a buffer or a push constant is missing or does not fit the kernel.
    InvalidArgument,
    /// The kernel needs a feature that Wavesmith lacks, or the target needs one that the processor lacks.
    Unsupported,
    /// The kernel or the dispatch is past a limit.
    TooLarge,
    /// The operating system refused a file, a program or memory.
    System,
    /// A fault in Wavesmith itself.
    Internal,
    /// The dispatch was stopped by its [`Canceller`](crate::Canceller).
    Cancelled,
    /// The dispatch was stopped at its [deadline](crate::Dispatch::deadline).
    TimedOut,
}

/// A place in a kernel's source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file's name.
    pub file: String,
    /// Counts from 1.
    pub line: u32,
    /// Counts bytes from 1.
    pub column: Option<u32>,
    /// The text of the line.
    pub text: Option<String>,
}

impl Location {
    pub(crate) fn in_source(file: &str, source: &str, line: u32, column: Option<u32>) -> Location {
        let text = source.lines().nth((line as usize).wrapping_sub(1)).map(str::to_owned);
        Location { file: file.to_owned(), line, column, text }
    }
}

/// `error!(Kind, "format", ...)` makes an [`Error`].
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)*))
    };
}
pub(crate) use error;

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments) -> Error {
        Error(Box::new(Details { kind, message: message.to_string(), location: None, findings: Vec::new() }))
    }

    pub(crate) fn at(mut self, location: Option<Location>) -> Error {
        self.0.location = location;
        self
    }

    /// Gives the file that the error names another name.
    #[cfg(feature = "glsl")]
    pub(crate) fn with_file_renamed(mut self, old: &str, new: &str) -> Error {
        self.0.message = self.0.message.replace(old, new);
        self.0.location.iter_mut().for_each(|location| location.file = location.file.replace(old, new));
        self
    }

    /// Each finding also goes in the message, on lines of its own.
    pub(crate) fn with_findings(mut self, findings: Vec<Finding>) -> Error {
        for finding in &findings {
            if !self.0.message.is_empty() {
                self.0.message.push('\n');
            }
            self.0.message += &finding.to_string();
        }
        self.0.findings = findings;
        self
    }

    #[cold]
    pub(crate) fn from_reader(error: wavesmith_spirv::Error) -> Error {
        let kind = match error.kind() {
            wavesmith_spirv::ErrorKind::Invalid => ErrorKind::InvalidKernel,
            wavesmith_spirv::ErrorKind::Unsupported => ErrorKind::Unsupported,
            wavesmith_spirv::ErrorKind::TooLarge => ErrorKind::TooLarge,
        };
        match error.place().cloned() {
            Some(Place::Source { file, line, column, text }) => Error::new(kind, format_args!("{}", error.message()))
                .at(Some(Location { file, line, column: (column != 0).then_some(column), text })),
            _ => Error::new(kind, format_args!("{error}")),
        }
    }

    #[cold]
    pub(crate) fn from_stage(stage: &str, failure: Failure) -> Error {
        match failure {
            Failure::Unsupported(message) => error!(Unsupported, "{message}"),
            Failure::TooLarge(message) => error!(TooLarge, "{message}"),
            Failure::Internal(message) => error!(Internal, "internal error in `{stage}`: {message}"),
        }
    }

    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the location. Its wording may change between releases.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where in the source the cause is, if that is known.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// What the [sanitizer](crate::Options::sanitize) found in a dispatch that was stopped, or that failed for that
    /// reason. Other errors have none.
    pub fn findings(&self) -> &[Finding] {
        &self.0.findings
    }
}

#[doc(hidden)]
impl From<wavesmith_runtime::Error> for Error {
    #[cold]
    fn from(cause: wavesmith_runtime::Error) -> Error {
        match cause {
            wavesmith_runtime::Error::System(message) => error!(System, "{message}"),
            wavesmith_runtime::Error::Cancelled => error!(Cancelled, "the dispatch was cancelled"),
            wavesmith_runtime::Error::TimedOut => error!(TimedOut, "the dispatch did not finish by its deadline"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(f, "{location}: ")?;
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// The items with commas between them, or "none".
pub(crate) fn listed(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}

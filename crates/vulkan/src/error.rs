//! How failures are reported: a code for the program, and a line on standard error for its user.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ash::vk;

/// Codes such as `TIMEOUT` and `INCOMPLETE` travel as errors too.
pub type Result<T = ()> = std::result::Result<T, vk::Result>;

/// `failure!(CODE, "format", ...)` says why, and gives the code.
macro_rules! failure {
    ($code:ident, $($message:tt)*) => {{
        $crate::error::say(format_args!($($message)*));
        ash::vk::Result::$code
    }};
}
pub(crate) use failure;

pub fn say(message: fmt::Arguments) {
    write_lines(&format!("wavesmith: {message}\n"));
}

pub fn write_lines(lines: &str) {
    // One write keeps the lines of several threads apart with no lock, which a forked child might find taken.
    // A closed stream is no reason to stop.
    let _ = io::stderr().as_fd().try_clone_to_owned().and_then(|stream| File::from(stream).write_all(lines.as_bytes()));
}

/// A panic has been reported already, and must not spread to every later call.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

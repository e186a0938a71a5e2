//! Holds back the signals that end the process, so that a half-written file can be removed first.

use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::atomic::{AtomicI32, Ordering};

#[cfg(unix)]
const SIGNALS: &[c_int] = &[libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGXCPU, libc::SIGXFSZ];
#[cfg(not(unix))]
const SIGNALS: &[c_int] = &[libc::SIGINT, libc::SIGTERM];

/// A longer write would keep the user waiting after Ctrl-C.
const LONGEST_WRITE: usize = 1 << 20;

/// The signal that is held back, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);

extern "C" fn note(signal: c_int) {
    PENDING.store(signal, Ordering::Relaxed);
}

/// While this lives, signals are only noted. Dropping it delivers the last of them.
pub struct Deferred {
    previous: Vec<(c_int, libc::sighandler_t)>,
}

#[allow(unsafe_code)]
impl Deferred {
    pub fn new() -> Deferred {
        // SAFETY: the handler only stores to an atomic.
        let defer = |signal| unsafe {
            let previous = libc::signal(signal, note as extern "C" fn(c_int) as libc::sighandler_t);
            // What the caller ignores, as `nohup` does, stays ignored.
            if previous == libc::SIG_IGN {
                libc::signal(signal, previous);
            }
            (signal, previous)
        };
        Deferred { previous: SIGNALS.iter().copied().map(defer).collect() }
    }
}

#[allow(unsafe_code)]
impl Drop for Deferred {
    fn drop(&mut self) {
        // SAFETY: each signal gets back the handling that it had, and may then be raised as anyone could raise it.
        unsafe {
            for &(signal, previous) in &self.previous {
                libc::signal(signal, previous);
            }
            if let signal @ 1.. = PENDING.swap(0, Ordering::Relaxed) {
                libc::raise(signal);
            }
        }
    }
}

/// A writer that fails once a signal is held back.
pub struct UntilSignal<W>(pub W);

impl<W: Write> Write for UntilSignal<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if PENDING.load(Ordering::Relaxed) != 0 {
            return Err(io::Error::other("a signal stopped it"));
        }
        self.0.write(&bytes[..bytes.len().min(LONGEST_WRITE)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

//! Stops a dispatch before its end. Every engine watches one flag, which a canceller or the watchdog raises.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::watchdog::{self, Watch};
use crate::{Error, Result};

/// Stops dispatches from another thread. Its clones are the same canceller.
#[derive(Clone, Default)]
pub struct Canceller(Arc<StopFlag>);

impl Canceller {
    /// A canceller that has not been cancelled.
    pub fn new() -> Canceller {
        Canceller::default()
    }

    /// Stops every dispatch that has this canceller, now or later. It doesn't wait for them, and can't be undone.
    pub fn cancel(&self) {
        self.0.raise();
        watchdog::pass_on_cancellations();
    }

    /// Stops only the dispatches that have no deadline, which takes no lock. So a signal handler may call it.
    #[doc(hidden)]
    pub fn cancel_from_signal(&self) {
        self.0.raise();
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_raised()
    }
}

impl fmt::Debug for Canceller {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Canceller").field("is_cancelled", &self.is_cancelled()).finish()
    }
}

/// Once raised, it stays so. It is aligned as [`CpuCode`](wavesmith_backend::CpuCode) needs.
#[derive(Default)]
#[repr(align(256))]
pub struct StopFlag(pub AtomicBool);

impl StopFlag {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Release);
    }

    #[inline]
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

/// What may stop a dispatch.
#[derive(Clone, Copy, Default)]
pub struct StopConditions<'a> {
    pub canceller: Option<&'a Canceller>,
    pub deadline: Option<Instant>,
}

impl StopConditions<'_> {
    /// Gives `run` a flag that is raised when a condition holds, and fails if it was raised.
    #[inline]
    pub fn watch<T, E: From<Error>>(self, run: impl FnOnce(&StopFlag) -> Result<T, E>) -> Result<T, E> {
        static NEVER: StopFlag = StopFlag(AtomicBool::new(false));
        let watch = self.deadline.map(|deadline| Watch::start(deadline, self.canceller)).transpose()?;
        let flag = match (&watch, self.canceller) {
            (Some(watch), _) => watch.flag(),
            (None, Some(canceller)) => &canceller.0,
            (None, None) => &NEVER,
        };
        let outcome = run(flag);
        if !flag.is_raised() {
            outcome
        } else if self.canceller.is_some_and(Canceller::is_cancelled) {
            Err(Error::Cancelled.into())
        } else {
            Err(Error::TimedOut.into())
        }
    }
}

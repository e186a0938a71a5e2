//! Fences, semaphores and events. Each is a number that threads wait on.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ash::vk;

use crate::error::{Result, lock, say};

/// A timeline semaphore's value; for all other kinds, [`Signal::SET`] or [`Signal::UNSET`].
pub struct Signal {
    value: AtomicU64,
    pub is_timeline: bool,
}

impl Signal {
    pub const UNSET: u64 = 0;
    pub const SET: u64 = 1;

    pub fn binary(value: u64) -> Signal {
        Signal { value: value.into(), is_timeline: false }
    }

    pub fn timeline(value: u64) -> Signal {
        Signal { value: value.into(), is_timeline: true }
    }

    pub fn value(&self) -> u64 {
        self.value.load(Ordering::Acquire)
    }

    pub fn is_set(&self) -> bool {
        self.value() != Signal::UNSET
    }

    /// Nothing waits for this, so nothing is woken.
    pub fn reset(&self) {
        self.value.store(Signal::UNSET, Ordering::Release);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timeout {
    Never,
    After(Duration),
}

impl Timeout {
    pub const AT_ONCE: Timeout = Timeout::After(Duration::ZERO);

    /// Programs write "never" as several large numbers, so anything over a year counts.
    pub fn from_nanoseconds(nanoseconds: u64) -> Timeout {
        let duration = Duration::from_nanos(nanoseconds);
        if duration > Duration::from_hours(365 * 24) { Timeout::Never } else { Timeout::After(duration) }
    }
}

/// Where all of a device's waiting threads sleep. One place serves a wait for any of several signals.
#[derive(Default)]
pub struct Monitor {
    sleepers: Mutex<usize>,
    changed: Condvar,
    is_lost: AtomicBool,
    /// Most children never touch the device, so this loss is explained only to one that does.
    has_unreported_fork: AtomicBool,
}

impl Monitor {
    pub fn set(&self, signal: &Signal, value: u64) {
        signal.value.store(value, Ordering::Release);
        self.notify();
    }

    /// Must follow every change that a wait may depend on.
    pub fn notify(&self) {
        if self.has_sleepers() {
            self.changed.notify_all();
        }
    }

    pub fn has_sleepers(&self) -> bool {
        *self.sleepers() != 0
    }

    pub fn sleepers(&self) -> MutexGuard<'_, usize> {
        lock(&self.sleepers)
    }

    /// Ends all waits, now and later, with an error.
    pub fn lose_device(&self) {
        self.is_lost.store(true, Ordering::Release);
        self.notify();
    }

    /// The same in a new child process, where nothing waits yet.
    pub fn lose_device_to_fork(&self) {
        self.has_unreported_fork.store(true, Ordering::Relaxed);
        self.is_lost.store(true, Ordering::Release);
    }

    pub fn status(&self) -> Result {
        if !self.is_lost.load(Ordering::Acquire) {
            return Ok(());
        }
        if self.has_unreported_fork.swap(false, Ordering::Relaxed) {
            say(format_args!("the process forked while the queue had work, so the device is lost in the child"));
        }
        Err(vk::Result::ERROR_DEVICE_LOST)
    }

    pub fn wait(&self, timeout: Timeout, is_done: impl Fn() -> bool) -> Result {
        let mut was_done = is_done();
        if !was_done && timeout != Timeout::AT_ONCE {
            let duration = if let Timeout::After(duration) = timeout { duration } else { Duration::MAX };
            let mut sleepers = self.sleepers();
            *sleepers += 1;
            let waited = self.changed.wait_timeout_while(sleepers, duration, |_| {
                was_done = is_done();
                !was_done && !self.is_lost.load(Ordering::Acquire)
            });
            *waited.unwrap_or_else(PoisonError::into_inner).0 -= 1;
        }
        self.status().and(if was_done { Ok(()) } else { Err(vk::Result::TIMEOUT) })
    }
}

/// Spins until `is_done`, but for no longer than `limit`.
pub fn spin(limit: Duration, is_done: impl Fn() -> bool) {
    if is_done() {
        return;
    }
    let start = Instant::now();
    while !is_done() && start.elapsed() < limit {
        std::hint::spin_loop();
    }
}

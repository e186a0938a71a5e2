//! Fences, semaphores and events. Each is a number that threads wait on.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use ash::vk;

use crate::error::{Result, lock};

/// A timeline semaphore's value; for all other kinds, 1 if signalled and 0 if not.
pub struct Signal {
    value: AtomicU64,
    pub is_timeline: bool,
}

impl Signal {
    pub fn binary(signalled: bool) -> Signal {
        Signal { value: AtomicU64::new(signalled.into()), is_timeline: false }
    }

    pub fn timeline(value: u64) -> Signal {
        Signal { value: value.into(), is_timeline: true }
    }

    pub fn value(&self) -> u64 {
        self.value.load(Ordering::Acquire)
    }

    pub fn is_set(&self) -> bool {
        self.value() != 0
    }

    /// Nothing waits for this, so nothing is woken.
    pub fn reset(&self) {
        self.value.store(0, Ordering::Release);
    }
}

/// Where all of a device's waiting threads sleep. One place serves a wait for any of several signals.
#[derive(Default)]
pub struct Monitor {
    sleepers: Mutex<usize>,
    changed: Condvar,
    lost: AtomicBool,
}

pub const FOR_EVER: u64 = u64::MAX;

impl Monitor {
    pub fn set(&self, signal: &Signal, value: u64) {
        signal.value.store(value, Ordering::Release);
        self.notify();
    }

    /// Must follow every change that a wait may depend on.
    pub fn notify(&self) {
        if *lock(&self.sleepers) != 0 {
            self.changed.notify_all();
        }
    }

    /// Ends all waits, now and later, with an error.
    pub fn lose_device(&self) {
        self.lost.store(true, Ordering::Release);
        self.notify();
    }

    pub fn status(&self) -> Result {
        if self.lost.load(Ordering::Acquire) { Err(vk::Result::ERROR_DEVICE_LOST) } else { Ok(()) }
    }

    pub fn wait(&self, nanoseconds: u64, done: impl Fn() -> bool) -> Result {
        let mut met = done();
        if !met && nanoseconds != 0 {
            let mut sleepers = lock(&self.sleepers);
            *sleepers += 1;
            let waited = self.changed.wait_timeout_while(sleepers, Duration::from_nanos(nanoseconds), |_| {
                met = done();
                !met && self.status().is_ok()
            });
            *waited.unwrap_or_else(PoisonError::into_inner).0 -= 1;
        }
        self.status().and(if met { Ok(()) } else { Err(vk::Result::TIMEOUT) })
    }
}

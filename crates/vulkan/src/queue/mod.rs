//! The queue, and the ways in which the host waits for it.
//!
//! A submission never runs inside `vkQueueSubmit`, since a kernel may not end, or not until the host does something. A
//! wait runs the submissions that it can't end without, which saves two wake-ups, unless they might outlast its timeout.

mod backlog;
mod submission;

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::fork;
use crate::sync::{Monitor, Signal, Timeout, spin};
pub use backlog::{Backlog, FrozenBacklog};
pub use submission::{Milestone, Submission};

/// How long a waiter may keep a core from the kernels before it sleeps: enough for a short dispatch.
const WAITER_SPIN: Duration = Duration::from_micros(20);
/// What each instruction of a command is assumed to take: as long as a miss in every cache.
const SLOW_INSTRUCTION: Duration = Duration::from_nanos(100);
/// A thread that polls at shorter intervals than this, for longer than this, is taken to be spinning.
const POLL_INTERVAL: Duration = Duration::from_micros(100);
/// The longest that a spinning thread is put to sleep in one poll.
const POLL_SLEEP: Duration = Duration::from_millis(1);

thread_local! {
    /// The first and the last of this thread's polls in quick succession, since it last submitted.
    static POLLS: Cell<Option<(Instant, Instant)>> = const { Cell::new(None) };
}

/// How many of a wait's signals must reach their values.
#[derive(Clone, Copy)]
pub enum Quorum {
    All,
    Any,
}

pub struct Queue(Arc<Backlog>);

impl Queue {
    pub fn new() -> Queue {
        let backlog = Arc::default();
        fork::register(&backlog);
        Queue(backlog)
    }

    fn monitor(&self) -> &Monitor {
        &self.0.context.monitor
    }

    /// Fails if the device is lost.
    pub fn status(&self) -> Result {
        self.monitor().status()
    }

    pub fn submit(&self, submissions: impl ExactSizeIterator<Item = Submission>) -> Result {
        self.status()?;
        POLLS.set(None);
        self.0.add(submissions)
    }

    pub fn signal_from_host(&self, signal: &Signal, value: u64) {
        self.monitor().set(signal, value);
        self.0.advance(|_| 0);
    }

    pub fn wait_until_idle(&self) -> Result {
        self.wait_needing(Timeout::Never, VecDeque::len, || self.0.is_idle())
    }

    /// Waits for fences or semaphores to reach these values.
    pub fn wait_for_signals(&self, timeout: Timeout, quorum: Quorum, awaited: &[(&Signal, u64)]) -> Result {
        let is_reached = |&(signal, value): &(&Signal, u64)| signal.value() >= value;
        let is_done = || match quorum {
            Quorum::All => awaited.iter().all(is_reached),
            Quorum::Any => awaited.iter().any(is_reached),
        };
        let needed = |pending: &VecDeque<Submission>| {
            let counts = awaited.iter().map(|pair| if is_reached(pair) { 0 } else { needed_for(pending, *pair) });
            match quorum {
                Quorum::All => counts.max().unwrap_or(0),
                Quorum::Any => counts.min().unwrap_or(0),
            }
        };
        self.wait_needing(timeout, needed, is_done)
    }

    /// Waits for something that may happen in the middle of a submission.
    pub fn wait(&self, timeout: Timeout, is_done: impl Fn() -> bool) -> Result {
        self.wait_needing(timeout, |_| 0, is_done)
    }

    /// `needed` counts the pending submissions that must finish before `is_done` can hold.
    fn wait_needing(
        &self,
        timeout: Timeout,
        needed: impl FnOnce(&VecDeque<Submission>) -> usize,
        is_done: impl Fn() -> bool,
    ) -> Result {
        if !is_done() && !self.0.is_idle() {
            self.0.advance(|pending| {
                let count = needed(pending);
                if fit_within(timeout, pending.range(..count)) { count } else { 0 }
            });
            match timeout {
                Timeout::AT_ONCE => self.slow_a_spinning_poller(&is_done),
                _ => spin(WAITER_SPIN, &is_done),
            }
        }
        self.monitor().wait(timeout, is_done)
    }

    /// Programs such as llama.cpp spin on a fence's status, which would take a core from the kernels.
    fn slow_a_spinning_poller(&self, is_done: impl Fn() -> bool) {
        let now = Instant::now();
        let first = POLLS.get().filter(|&(_, last)| now - last < POLL_INTERVAL).map_or(now, |(first, _)| first);
        if now - first > POLL_INTERVAL {
            // The caller looks again, and reports what it finds.
            let _ = self.monitor().wait(Timeout::After(POLL_SLEEP), || is_done() || self.0.is_idle());
        }
        POLLS.set(Some((first, Instant::now())));
    }
}

/// How many of `pending` must finish before a signal can have this value. The host may set a semaphore to anything
/// below its pending values, so only a submission that gives exactly this one is sure to be needed.
fn needed_for(pending: &VecDeque<Submission>, (signal, value): (&Signal, u64)) -> usize {
    let first = pending.iter().position(|submission| submission.value_for(signal) >= Some(value));
    first.filter(|&index| pending[index].value_for(signal) == Some(value)).map_or(0, |index| index + 1)
}

/// Whether the submissions at the head of the queue are sure to finish in time, with no help from the host.
fn fit_within<'a>(timeout: Timeout, submissions: impl Iterator<Item = &'a Submission>) -> bool {
    let Timeout::After(duration) = timeout else { return true };
    let mut allowance = (duration.as_nanos() / SLOW_INSTRUCTION.as_nanos()) as u64;
    let mut previous = None;
    for submission in submissions {
        match submission.spend(allowance) {
            Some(left) if submission.is_ready_after(previous) => allowance = left,
            _ => return false,
        }
        previous = Some(submission);
    }
    true
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.0.close();
        fork::unregister(&self.0);
    }
}

#[cfg(test)]
#[allow(unsafe_code)]
mod tests {
    use super::*;
    use crate::commands::Command;

    fn submission(waits: &[&Arc<Signal>], commands: Vec<Command>, signals: &[&Arc<Signal>]) -> Submission {
        let milestones = |all: &[&Arc<Signal>]| all.iter().map(|&signal| Milestone::new(signal.clone(), 0)).collect();
        // SAFETY: it never runs.
        unsafe { Submission::new(milestones(waits), vec![Arc::new(commands)], milestones(signals)) }
    }

    #[test]
    fn a_wait_with_a_timeout_takes_only_work_that_is_sure_to_fit() {
        let [set, unset] = [Signal::SET, Signal::UNSET].map(|value| Arc::new(Signal::binary(value)));
        let fit = |all: &[Submission]| fit_within(Timeout::After(100 * SLOW_INSTRUCTION), all.iter());
        let busy = |count| submission(&[], vec![Command::SetEvent(set.clone()); count], &[]);
        assert!(fit(&[busy(60)]) && !fit(&[busy(60), busy(60)]));
        assert!(fit(&[submission(&[&set], vec![], &[])]) && !fit(&[submission(&[&unset], vec![], &[])]));
        assert!(fit(&[submission(&[], vec![], &[&unset]), submission(&[&unset], vec![], &[])]));
        assert!(!fit(&[submission(&[], vec![Command::WaitEvent(set.clone())], &[])]));
    }
}

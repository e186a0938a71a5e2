//! Holds the unfinished submissions, and decides which thread runs them. They run one at a time, in order.
//!
//! The queue's thread runs whatever nobody else takes. Waking it costs more than a short dispatch, so while submissions
//! keep coming it dozes: it looks for work at intervals, and a submission does not wake it. That leaves the work to a
//! program that waits at once. A program that wants results but can't take the work *urges* the thread, which wakes it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::Submission;
use crate::commands::Context;
use crate::error::{Result, failure, lock};
use crate::heap;
use crate::sync::spin;

/// The longest that a submission lies untouched if the program never asks after it.
const DOZE: Duration = Duration::from_micros(500);
/// How long the thread expects to be urged again: a few times what it takes the program's thread to wake.
const THREAD_SPIN: Duration = Duration::from_micros(100);
/// As much as a main thread has, since a dispatch may compile.
const STACK_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Backlog {
    pub(super) context: Context,
    /// It is locked before the monitor.
    state: Mutex<State>,
    urged: Condvar,
    /// These two are raised under the lock, and watched without it.
    is_urged: AtomicBool,
    unfinished: AtomicUsize,
}

#[derive(Default)]
struct State {
    pending: VecDeque<Submission>,
    /// How many submissions have ever left `pending`.
    taken: usize,
    /// Whether some thread is running the last of those.
    is_running: bool,
    thread: Option<JoinHandle<()>>,
    alertness: Alertness,
}

/// Of the queue's thread.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Alertness {
    #[default]
    Awake,
    Dozing,
    Asleep,
}

type Locked<'a> = MutexGuard<'a, State>;

impl Backlog {
    pub(super) fn is_idle(&self) -> bool {
        self.unfinished.load(Ordering::Acquire) == 0
    }

    /// Adds all of them or none.
    pub(super) fn add(self: &Arc<Self>, submissions: impl ExactSizeIterator<Item = Submission>) -> Result {
        let mut state = lock(&self.state);
        heap::require_growth(state.pending.try_reserve(submissions.len()))?;
        if state.thread.is_none() {
            let backlog = self.clone();
            let builder = thread::Builder::new().name("wavesmith queue".into()).stack_size(STACK_BYTES);
            let thread = builder.spawn(move || backlog.serve());
            state.thread =
                Some(thread.map_err(|why| failure!(ERROR_OUT_OF_HOST_MEMORY, "can't start a thread: {why}"))?);
        }
        self.unfinished.fetch_add(submissions.len(), Ordering::Relaxed);
        state.pending.extend(submissions);
        if state.alertness == Alertness::Asleep || self.context.monitor.has_sleepers() {
            self.urge_if_stalled(state);
        }
        Ok(())
    }

    /// Runs on this thread as many pending submissions as `count` says, and urges the queue's thread to run the rest.
    pub(super) fn advance(&self, count: impl FnOnce(&VecDeque<Submission>) -> usize) {
        let state = lock(&self.state);
        let end = state.taken + count(&state.pending);
        self.urge_if_stalled(self.run_until(state, end));
    }

    /// Stops whatever runs or waits, and ends the thread.
    pub(super) fn close(&self) {
        self.context.monitor.lose_device();
        let mut state = lock(&self.state);
        let thread = state.thread.take();
        self.urge(state);
        if let Some(thread) = thread {
            self.context.canceller.cancel();
            let _ = thread.join();
        }
    }

    fn urge_if_stalled(&self, state: Locked) {
        if !state.is_running && !state.pending.is_empty() {
            self.urge(state);
        }
    }

    fn urge(&self, mut state: Locked) {
        self.is_urged.store(true, Ordering::Relaxed);
        let alertness = std::mem::take(&mut state.alertness);
        drop(state);
        if alertness != Alertness::Awake {
            self.urged.notify_one();
        }
    }

    /// Runs submissions until `end` have been taken or none is left, unless another thread is at it.
    fn run_until<'a>(&'a self, mut state: Locked<'a>, end: usize) -> Locked<'a> {
        let monitor = &self.context.monitor;
        while !state.is_running
            && state.taken < end
            && let Some(mut submission) = state.pending.pop_front()
        {
            state.taken += 1;
            state.is_running = true;
            drop(state);
            let ran = submission.run(&self.context);
            // Under the lock, so that a fork never finds a fence signalled and its submission unfinished.
            state = lock(&self.state);
            match ran {
                Ok(()) => submission.finish(monitor),
                Err(_) => monitor.lose_device(),
            }
            state.is_running = false;
            self.unfinished.fetch_sub(1, Ordering::Release);
            monitor.notify();
        }
        state
    }

    /// The life of the queue's thread.
    fn serve(&self) {
        let is_urged = || self.is_urged.load(Ordering::Relaxed);
        let mut state = lock(&self.state);
        let mut submitted_before_rest = 0;
        while self.context.monitor.status().is_ok() {
            let (was_urged, taken) = (self.is_urged.swap(false, Ordering::Relaxed), state.taken);
            state = self.run_until(state, usize::MAX);
            if was_urged && state.taken != taken {
                drop(state);
                spin(THREAD_SPIN, is_urged);
                state = lock(&self.state);
            }
            let submitted = state.taken + state.pending.len();
            let is_quiet = std::mem::replace(&mut submitted_before_rest, submitted) == submitted;
            let (alertness, rest) =
                if is_quiet { (Alertness::Asleep, Duration::MAX) } else { (Alertness::Dozing, DOZE) };
            state.alertness = alertness;
            let rested = self.urged.wait_timeout_while(state, rest, |_| !is_urged());
            state = rested.unwrap_or_else(PoisonError::into_inner).0;
            state.alertness = Alertness::Awake;
        }
    }

    pub fn freeze(&self) -> FrozenBacklog<'_> {
        FrozenBacklog { backlog: self, state: lock(&self.state), sleepers: self.context.monitor.sleepers() }
    }
}

/// A backlog with all its locks held, for a fork.
pub struct FrozenBacklog<'a> {
    backlog: &'a Backlog,
    state: Locked<'a>,
    sleepers: MutexGuard<'a, usize>,
}

impl FrozenBacklog<'_> {
    /// For the child. An idle queue starts a new thread when it needs one; work that was under way can't be finished.
    pub fn forget_other_threads(&mut self) {
        // Dropping the handle would detach a thread that does not exist.
        std::mem::forget(self.state.thread.take());
        self.state.alertness = Alertness::Awake;
        *self.sleepers = 0;
        if !self.backlog.is_idle() {
            self.backlog.context.monitor.lose_device_to_fork();
        }
    }
}

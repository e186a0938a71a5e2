//! The thread that stops dispatches at their deadlines. It starts when first needed and lasts as long as the process.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::process;
use crate::stop::{Canceller, StopFlag};
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Watchdog {
    state: Mutex<State>,
    earlier_deadline: Condvar,
}

#[derive(Default)]
struct State {
    running: Vec<Watched>,
    has_thread: bool,
    /// When the thread will next look, unless it is woken.
    wakes_at: Option<Instant>,
}

/// A dispatch with a deadline. It has a flag of its own, since its canceller may serve others too.
struct Watched {
    flag: Arc<StopFlag>,
    deadline: Instant,
    canceller: Option<Canceller>,
}

impl Watched {
    fn stop_if_due(&self, now: Instant) {
        if self.deadline <= now || self.canceller.as_ref().is_some_and(Canceller::is_cancelled) {
            self.flag.raise();
        }
    }
}

/// Keeps a dispatch under the watchdog's eye until it is dropped.
pub(crate) struct Watch(Arc<StopFlag>);

impl Watch {
    pub fn start(deadline: Instant, canceller: Option<&Canceller>) -> Result<Watch> {
        let watchdog = &process::current().watchdog;
        let (flag, now) = (Arc::<StopFlag>::default(), Instant::now());
        let watched = Watched { flag: flag.clone(), deadline, canceller: canceller.cloned() };
        let mut state = watchdog.lock();
        if !state.has_thread {
            let started = std::thread::Builder::new().name("wavesmith-watch".into()).spawn(|| watchdog.keep_watch());
            started.map_err(|why| Error::System(format!("can't start a thread to watch the deadline: {why}")))?;
            state.has_thread = true;
        }
        // Under the lock, so that a cancellation is either seen here or passed on later.
        watched.stop_if_due(now);
        state.running.push(watched);
        if state.wakes_at.is_none_or(|planned| deadline < planned) {
            state.wakes_at = Some(deadline);
            watchdog.earlier_deadline.notify_one();
        }
        Ok(Watch(flag))
    }

    pub fn flag(&self) -> &StopFlag {
        &self.0
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        process::current().watchdog.lock().running.retain(|watched| !Arc::ptr_eq(&watched.flag, &self.0));
    }
}

/// Stops the dispatches that have a deadline and whose canceller has been cancelled.
pub(crate) fn pass_on_cancellations() {
    let now = Instant::now();
    process::current().watchdog.lock().running.iter().for_each(|watched| watched.stop_if_due(now));
}

impl Watchdog {
    fn keep_watch(&self) {
        let mut state = self.lock();
        loop {
            let now = Instant::now();
            state.running.iter().for_each(|watched| watched.stop_if_due(now));
            // The plan outlives its dispatch, or else each of a series of short dispatches would wake this thread.
            let deadlines = state.running.iter().map(|watched| watched.deadline).chain(state.wakes_at);
            state.wakes_at = deadlines.filter(|&deadline| deadline > now).min();
            state = match state.wakes_at {
                Some(at) => {
                    self.earlier_deadline.wait_timeout(state, at - now).unwrap_or_else(PoisonError::into_inner).0
                }
                None => self.earlier_deadline.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

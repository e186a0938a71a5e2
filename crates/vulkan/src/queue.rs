//! Runs submissions in order.
//!
//! A submission that is ready runs at once on the calling thread. That saves two wake-ups, and a program that spins
//! on its fence takes no core from the kernels. One that may have to wait, and any behind it, go to the queue's thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use ash::vk;

use crate::commands::Command;
use crate::error::{Result, failure, lock};
use crate::sync::{FOR_EVER, Monitor, Signal};

#[derive(Default)]
pub struct Submission {
    /// The values count only for timeline semaphores.
    pub waits: Vec<(Arc<Signal>, u64)>,
    pub command_buffers: Vec<Arc<Vec<Command>>>,
    pub signals: Vec<(Arc<Signal>, u64)>,
}

fn effective(signal: &Signal, value: u64) -> u64 {
    if signal.is_timeline { value } else { 1 }
}

impl Submission {
    fn commands(&self) -> impl Iterator<Item = &Command> {
        self.command_buffers.iter().flat_map(|commands| commands.iter())
    }

    fn is_ready(&self) -> bool {
        self.waits.iter().all(|(signal, value)| signal.value() >= effective(signal, *value))
    }

    fn run(self, monitor: &Monitor) {
        let ran = catch_unwind(AssertUnwindSafe(|| {
            monitor.wait(FOR_EVER, || self.is_ready())?;
            self.waits.iter().filter(|(signal, _)| !signal.is_timeline).for_each(|(signal, _)| signal.reset());
            self.commands().try_for_each(|command| command.execute(monitor))
        }));
        match ran {
            Ok(Ok(())) => {
                self.signals.iter().for_each(|(signal, value)| monitor.set(signal, effective(signal, *value)))
            }
            _ => monitor.lose_device(),
        }
    }
}

#[derive(Default)]
pub struct Queue {
    shared: Arc<Shared>,
    /// Starts when first needed.
    worker: Mutex<Option<Worker>>,
}

#[derive(Default)]
struct Shared {
    monitor: Monitor,
    /// The submissions that the worker has yet to finish.
    backlog: AtomicUsize,
}

struct Worker {
    inbox: Sender<Submission>,
    thread: JoinHandle<()>,
}

impl Queue {
    pub fn monitor(&self) -> &Monitor {
        &self.shared.monitor
    }

    fn is_idle(&self) -> bool {
        self.shared.backlog.load(Ordering::Acquire) == 0
    }

    pub fn submit(&self, submission: Submission) -> Result {
        let mut worker = lock(&self.worker);
        if self.is_idle() && submission.is_ready() && !submission.commands().any(Command::may_wait_for_host) {
            submission.run(self.monitor());
        } else {
            let worker = match &mut *worker {
                Some(worker) => worker,
                None => worker.insert(Worker::start(self.shared.clone())?),
            };
            self.shared.backlog.fetch_add(1, Ordering::Relaxed);
            worker.inbox.send(submission).map_err(|_| vk::Result::ERROR_DEVICE_LOST)?;
        }
        self.monitor().status()
    }

    pub fn wait_until_idle(&self) -> Result {
        self.monitor().wait(FOR_EVER, || self.is_idle())
    }
}

impl Worker {
    fn start(shared: Arc<Shared>) -> Result<Worker> {
        let (inbox, submissions) = channel::<Submission>();
        let thread = thread::Builder::new().name("wavesmith queue".into()).spawn(move || {
            for submission in submissions {
                submission.run(&shared.monitor);
                shared.backlog.fetch_sub(1, Ordering::Release);
                shared.monitor.notify();
            }
        });
        let thread = thread.map_err(|why| failure!(ERROR_OUT_OF_HOST_MEMORY, "can't start a thread: {why}"))?;
        Ok(Worker { inbox, thread })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some(Worker { inbox, thread }) = lock(&self.worker).take() {
            // Whatever still waits will never be signalled.
            self.monitor().lose_device();
            drop(inbox);
            let _ = thread.join();
        }
    }
}

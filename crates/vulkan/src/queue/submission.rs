//! One batch of a `vkQueueSubmit`.

#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ash::vk;

use crate::commands::{Command, Context};
use crate::error::Result;
use crate::sync::{Monitor, Signal, Timeout};

/// A signal, and the value that it is to reach.
pub struct Milestone {
    signal: Arc<Signal>,
    value: u64,
}

impl Milestone {
    /// The value counts only for a timeline semaphore.
    pub fn new(signal: Arc<Signal>, value: u64) -> Milestone {
        Milestone { value: if signal.is_timeline { value } else { Signal::SET }, signal }
    }
}

#[derive(Default)]
pub struct Submission {
    waits: Vec<Milestone>,
    command_buffers: Vec<Arc<Vec<Command>>>,
    signals: Vec<Milestone>,
}

impl Submission {
    /// # Safety
    ///
    /// Each command must be safe to [execute](Command::execute), on any thread, once the waits are over.
    pub unsafe fn new(waits: Vec<Milestone>, command_buffers: Vec<Arc<Vec<Command>>>, signals: Vec<Milestone>) -> Self {
        Submission { waits, command_buffers, signals }
    }

    pub fn add_fence(&mut self, fence: Arc<Signal>) {
        self.signals.push(Milestone::new(fence, Signal::SET));
    }

    /// The value that this gives a signal when it finishes, if any.
    pub(super) fn value_for(&self, signal: &Signal) -> Option<u64> {
        let own = self.signals.iter().filter(|milestone| std::ptr::eq(&*milestone.signal, signal));
        own.map(|milestone| milestone.value).max()
    }

    /// Waits, runs the commands and lets go of them. [`finish`](Self::finish) is to follow if it succeeds.
    pub(super) fn run(&mut self, context: &Context) -> Result {
        let command_buffers = std::mem::take(&mut self.command_buffers);
        let run = || {
            context.monitor.wait(Timeout::Never, || self.waits.iter().all(|wait| wait.signal.value() >= wait.value))?;
            self.waits.iter().filter(|wait| !wait.signal.is_timeline).for_each(|wait| wait.signal.reset());
            for command in command_buffers.iter().flat_map(|commands| commands.iter()) {
                context.monitor.status()?;
                // SAFETY: the caller of `new` vouched for it.
                unsafe { command.execute(context) }?;
            }
            Ok(())
        };
        catch_unwind(AssertUnwindSafe(run)).unwrap_or(Err(vk::Result::ERROR_DEVICE_LOST))
    }

    pub(super) fn finish(self, monitor: &Monitor) {
        self.signals.iter().for_each(|milestone| monitor.set(&milestone.signal, milestone.value));
    }
}

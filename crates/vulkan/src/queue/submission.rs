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

    fn is_reached(&self) -> bool {
        self.signal.value() >= self.value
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

    /// Whether its waits are sure to be over once the submission before it has finished.
    pub(super) fn is_ready_after(&self, previous: Option<&Submission>) -> bool {
        let will_be = |wait: &Milestone| previous.and_then(|previous| previous.value_for(&wait.signal));
        self.waits.iter().all(|wait| wait.is_reached() || will_be(wait) >= Some(wait.value))
    }

    /// What is sure to be left of an allowance of instructions after its commands, if it is sure to cover them.
    pub(super) fn spend(&self, allowance: u64) -> Option<u64> {
        let mut commands = self.command_buffers.iter().flat_map(|commands| commands.iter());
        commands.try_fold(allowance, |left, command| left.checked_sub(command.cost_bound()?.max(1)))
    }

    /// Waits, runs the commands and lets go of them. [`finish`](Self::finish) is to follow if it succeeds.
    pub(super) fn run(&mut self, context: &Context) -> Result {
        let command_buffers = std::mem::take(&mut self.command_buffers);
        let work = || {
            context.monitor.wait(Timeout::Never, || self.waits.iter().all(Milestone::is_reached))?;
            self.waits.iter().filter(|wait| !wait.signal.is_timeline).for_each(|wait| wait.signal.reset());
            for command in command_buffers.iter().flat_map(|commands| commands.iter()) {
                context.monitor.status()?;
                // SAFETY: the caller of `new` vouched for it.
                unsafe { command.execute(context) }?;
            }
            Ok(())
        };
        catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(vk::Result::ERROR_DEVICE_LOST))
    }

    pub(super) fn finish(self, monitor: &Monitor) {
        self.signals.iter().for_each(|milestone| monitor.set(&milestone.signal, milestone.value));
    }
}

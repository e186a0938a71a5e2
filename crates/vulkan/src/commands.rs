//! Recorded commands, and what each does. They run one after another, so barriers need no command.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use ash::vk;
use wavesmith::Canceller;

use crate::error::Result;
use crate::memory::Span;
use crate::pipeline::Pipeline;
use crate::queries::QueryPool;
use crate::resource::Resource;
use crate::sync::{Monitor, Signal, Timeout};
use crate::transfer::Transfer;

/// What all the commands of a device share.
pub struct Context {
    pub monitor: Monitor,
    /// Stops the running kernel when the device is destroyed.
    pub canceller: Canceller,
    /// Timestamps count from here.
    epoch: Instant,
}

impl Default for Context {
    fn default() -> Context {
        Context { monitor: Monitor::default(), canceller: Canceller::new(), epoch: Instant::now() }
    }
}

#[derive(Clone)]
pub enum Command {
    Dispatch { pipeline: Arc<Pipeline>, groups: Groups, resources: Box<[Resource]>, push: Box<[u8]> },
    Copy { from: Span, to: Span },
    Fill { to: Span, word: u32 },
    Update { to: Span, bytes: Box<[u8]> },
    Transfer(Box<Transfer>),
    SetEvent(Arc<Signal>),
    ResetEvent(Arc<Signal>),
    WaitEvent(Arc<Signal>),
    Timestamp { pool: Arc<QueryPool>, query: u32 },
    ResetQueries { pool: Arc<QueryPool>, range: Range<u32> },
    CopyQueries { pool: Arc<QueryPool>, range: Range<u32>, to: Span, stride: u64, flags: vk::QueryResultFlags },
}

#[derive(Clone)]
pub enum Groups {
    Direct([u32; 3]),
    Indirect(Span),
}

impl Command {
    /// Roughly the most vector instructions that it executes, if that is known before it starts.
    pub fn cost_bound(&self) -> Option<u64> {
        const VECTOR_BYTES: u64 = 32;
        match self {
            Command::Dispatch { pipeline, groups: Groups::Direct(counts), .. } => pipeline.cost_bound(*counts),
            Command::Dispatch { groups: Groups::Indirect(_), .. } | Command::WaitEvent(_) => None,
            Command::Copy { to, .. } | Command::Fill { to, .. } | Command::Update { to, .. } => {
                Some(to.bytes() / VECTOR_BYTES)
            }
            Command::Transfer(transfer) => transfer.cost_bound(),
            Command::ResetQueries { range, .. } | Command::CopyQueries { range, .. } => Some(range.len() as u64),
            Command::SetEvent(_) | Command::ResetEvent(_) | Command::Timestamp { .. } => Some(1),
        }
    }

    /// # Safety
    ///
    /// A dispatch must meet the terms of [`Pipeline::dispatch`].
    pub unsafe fn execute(&self, context: &Context) -> Result {
        let Context { monitor, canceller, epoch } = context;
        match self {
            Command::Dispatch { pipeline, groups, resources, push } => {
                let counts = match groups {
                    Groups::Direct(counts) => *counts,
                    Groups::Indirect(span) => span.read_counts()?,
                };
                // SAFETY: the caller vouches for it.
                unsafe { pipeline.dispatch(counts, resources, push, canceller) }?;
            }
            Command::Copy { from, to } => to.copy_from(from)?,
            Command::Fill { to, word } => to.fill(*word)?,
            Command::Update { to, bytes } => to.write(bytes)?,
            Command::Transfer(transfer) => transfer.execute()?,
            Command::SetEvent(event) => monitor.set(event, Signal::SET),
            Command::ResetEvent(event) => event.reset(),
            Command::WaitEvent(event) => monitor.wait(Timeout::Never, || event.is_set())?,
            Command::Timestamp { pool, query } => {
                pool.stamp(*query, epoch.elapsed());
                monitor.notify();
            }
            Command::ResetQueries { pool, range } => pool.reset(range.clone()),
            Command::CopyQueries { pool, range, to, stride, flags } => {
                for (offset, bytes) in pool.results(range.clone(), *stride, *flags) {
                    to.moved(offset).write(&bytes)?;
                }
            }
        }
        Ok(())
    }
}

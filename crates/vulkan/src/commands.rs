//! Recorded commands, and what each does. They run one after another, so barriers need no command.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use crate::error::Result;
use crate::memory::{Resource, Span};
use crate::pipeline::Pipeline;
use crate::queries::QueryPool;
use crate::sync::{FOR_EVER, Monitor, Signal};

#[derive(Clone)]
pub enum Command {
    Dispatch { pipeline: Arc<Pipeline>, groups: Groups, buffers: Box<[Resource]>, push: Box<[u8]> },
    Copy { from: Span, to: Span },
    Fill { to: Span, word: u32 },
    Update { to: Span, bytes: Box<[u8]> },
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
    pub fn may_wait_for_host(&self) -> bool {
        matches!(self, Command::WaitEvent(_))
    }

    pub fn execute(&self, monitor: &Monitor) -> Result {
        match self {
            Command::Dispatch { pipeline, groups, buffers, push } => {
                let counts = match groups {
                    Groups::Direct(counts) => *counts,
                    Groups::Indirect(span) => span.read_counts()?,
                };
                pipeline.dispatch(counts, buffers, push)?;
            }
            Command::Copy { from, to } => to.copy_from(from)?,
            Command::Fill { to, word } => to.fill(*word)?,
            Command::Update { to, bytes } => to.write(bytes)?,
            Command::SetEvent(event) => monitor.set(event, 1),
            Command::ResetEvent(event) => event.reset(),
            Command::WaitEvent(event) => monitor.wait(FOR_EVER, || event.is_set())?,
            Command::Timestamp { pool, query } => {
                pool.stamp(*query);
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

//! The ways to run a case, and what they have in common.

pub mod ispc;
pub mod library;
pub mod vulkan;

use std::iter::zip;
use std::time::Instant;

use anyhow::Result;
use wavesmith::{BindingKind, Interface};

use crate::case::{Case, Expected, Words};

/// How many more times to do each thing after the first.
#[derive(Clone, Copy)]
pub struct Repeats {
    pub compiles: u32,
    pub dispatches: u32,
}

/// In seconds. What was not measured is infinite.
#[derive(Clone, Copy)]
pub struct Times {
    pub first_compile: f64,
    pub best_compile: f64,
    pub dispatch: f64,
}

impl Times {
    pub fn best(self, other: Times) -> Times {
        Times {
            first_compile: self.first_compile.min(other.first_compile),
            best_compile: self.best_compile.min(other.best_compile),
            dispatch: self.dispatch.min(other.dispatch),
        }
    }
}

pub struct Outcome {
    pub times: Times,
    /// As the last dispatch left them.
    pub buffers: Vec<Words>,
}

impl Outcome {
    pub fn check(&self, expected: &[Expected]) -> Result<()> {
        expected.iter().try_for_each(|expected| expected.check(&self.buffers))
    }
}

/// The kind of each of a case's `count` bindings.
fn binding_kinds(interface: &Interface, count: usize) -> Vec<BindingKind> {
    let mut kinds = vec![BindingKind::Storage; count];
    interface.bindings.iter().for_each(|binding| kinds[binding.binding as usize] = binding.kind);
    kinds
}

pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    let result = work()?;
    Ok((result, start.elapsed().as_secs_f64()))
}

fn best_of(count: u32, mut seconds: impl FnMut() -> Result<f64>) -> Result<f64> {
    (0..count).try_fold(f64::INFINITY, |best, _| Ok(best.min(seconds()?)))
}

/// Dispatches once to warm up and then `count` times, each on fresh inputs. Returns the best time and the results.
fn time_dispatches(
    case: &Case,
    buffers: &mut [&mut [u32]],
    count: u32,
    mut dispatch: impl FnMut(&mut [&mut [u32]]) -> Result<()>,
) -> Result<(f64, Vec<Words>)> {
    let mut sample = || {
        for (buffer, input) in zip(&mut *buffers, &case.buffers) {
            buffer.copy_from_slice(input);
        }
        let ((), seconds) = timed(|| (0..case.batch).try_for_each(|_| dispatch(buffers)))?;
        Ok(seconds / f64::from(case.batch))
    };
    sample()?;
    let best = best_of(count, sample)?;
    Ok((best, buffers.iter().map(|buffer| buffer.to_vec()).collect()))
}

/// Room for a case's buffers, each starting on a cache line as a driver's would.
pub struct HostMemory(Vec<Words>);

impl HostMemory {
    const LINE_WORDS: usize = 16;

    pub fn new(buffers: &[Words]) -> HostMemory {
        HostMemory(buffers.iter().map(|buffer| vec![0; buffer.len() + Self::LINE_WORDS]).collect())
    }

    pub fn buffers(&mut self) -> Vec<&mut [u32]> {
        let aligned = self.0.iter_mut().map(|room| {
            let (start, length) = (room.as_ptr().align_offset(4 * Self::LINE_WORDS), room.len() - Self::LINE_WORDS);
            &mut room[start..start + length]
        });
        aligned.collect()
    }
}

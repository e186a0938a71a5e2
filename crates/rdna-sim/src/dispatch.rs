//! Runs a grid.

use crate::error::{Result, stop};
use crate::{Kernel, Memory};
use std::sync::atomic::AtomicBool;

/// What to run a kernel on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Dispatch<'a> {
    /// The number of workgroups in each dimension.
    pub groups: [u32; 3],
    pub workgroup_size: [u32; 3],
    /// The explicit arguments. The simulator fills in the `hidden_*` ones that the metadata lists.
    pub kernarg: &'a [u8],
    /// Chooses the garbage, and the order in which waves run.
    pub seed: u64,
    /// The most instructions to execute.
    pub step_limit: u64,
    /// Stops the dispatch soon after it is set.
    pub cancel: Option<&'a AtomicBool>,
}

impl<'a> Dispatch<'a> {
    /// A dispatch with seed 0 that nothing limits.
    pub fn new(groups: [u32; 3], workgroup_size: [u32; 3], kernarg: &'a [u8]) -> Self {
        Self { groups, workgroup_size, kernarg, seed: 0, step_limit: u64::MAX, cancel: None }
    }
}

/// What a dispatch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Instructions executed, summed over all waves.
    pub instructions: u64,
}

impl Kernel {
    /// Runs the kernel to its end, or to the first broken rule.
    pub fn dispatch(&self, _dispatch: &Dispatch, _memory: &mut dyn Memory) -> Result<Stats> {
        stop!(Dispatch, "dispatch is not implemented")
    }
}

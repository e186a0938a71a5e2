//! Runs a case through its ISPC twin.

#![allow(unsafe_code)]

use std::path::Path;

use anyhow::Result;
use libloading::Library;

use super::{HostMemory, Outcome, Repeats, Times, time_dispatches};
use crate::case::Case;

/// What `KERNEL` in twins.ispc declares.
type Twin = unsafe extern "C" fn(buffers: *const *mut u32, push: *const u32, groups: *const u32);

pub fn measure(library: &Path, name: &str, case: &Case, repeats: Repeats) -> Result<Outcome> {
    // SAFETY: the library was built from twins.ispc, which has no initialisers.
    let library = unsafe { Library::new(library) }?;
    // SAFETY: every function that it exports is a `Twin`.
    let twin = unsafe { library.get::<Twin>(name.as_bytes()) }?;
    let mut memory = HostMemory::new(&case.buffers);
    let (dispatch, buffers) = time_dispatches(case, &mut memory.buffers(), repeats.dispatches, |buffers| {
        let pointers = Vec::from_iter(buffers.iter_mut().map(|buffer| buffer.as_mut_ptr()));
        // SAFETY: a twin stays within the buffers of the case that has its name.
        unsafe { twin(pointers.as_ptr(), case.push.as_ptr(), case.groups.as_ptr()) };
        Ok(())
    })?;
    Ok(Outcome { times: Times { first_compile: f64::INFINITY, best_compile: f64::INFINITY, dispatch }, buffers })
}

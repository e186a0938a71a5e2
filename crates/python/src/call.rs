//! A dispatch's arguments as plain addresses and values, which need no GIL.

#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use smallvec::SmallVec;
use wavesmith::{Canceller, Dispatch, Error, ImageView, Kernel, Sampler};

use crate::values::Values;

/// Some of an array's memory, by its exposed address.
#[derive(Clone, Copy)]
pub struct Memory {
    pub address: usize,
    pub bytes: usize,
}

impl Memory {
    fn start(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }
}

/// A binding's position in the interface, and an element's position in it if it is a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub index: usize,
    pub element: u32,
}

/// All of its memory must stay valid while it is in use, and be writable where the kernel writes it.
#[derive(Default)]
pub struct Call {
    pub groups: [u32; 3],
    pub buffers: SmallVec<[(Place, Memory); 8]>,
    pub images: Vec<(Place, Memory, ImageView)>,
    pub samplers: Vec<(Place, Sampler)>,
    /// Each with its position in the interface.
    pub push_constants: SmallVec<[(usize, Values); 4]>,
    /// The arrays whose device addresses are among the values.
    pub addressed: Vec<Memory>,
    pub threads: usize,
    pub timeout: Option<Duration>,
}

impl Call {
    /// # Safety
    ///
    /// The call must have been gathered for `kernel`'s interface, and its arrays must still be held.
    pub unsafe fn dispatch<'a>(&self, kernel: &'a Kernel, canceller: Option<&'a Canceller>) -> Dispatch<'a> {
        let mut dispatch = kernel.dispatch(self.groups);
        // SAFETY: the memory is held, and only an array that the kernel never writes may be read-only.
        unsafe {
            for (place, memory) in &self.buffers {
                dispatch.bind_element_raw(place.index, place.element, memory.start(), memory.bytes);
            }
            for (place, memory, view) in &self.images {
                dispatch.bind_image_raw(place.index, place.element, view, memory.start(), memory.bytes);
            }
            for memory in &self.addressed {
                dispatch.reach_raw(memory.start(), memory.bytes);
            }
        }
        for &(place, sampler) in &self.samplers {
            dispatch.bind_sampler_raw(place.index, place.element, sampler);
        }
        for (index, values) in &self.push_constants {
            dispatch.push_values(&kernel.interface().push_constants[*index].name, values.iter().copied());
        }
        if let Some(deadline) = self.timeout.and_then(|limit| Instant::now().checked_add(limit)) {
            dispatch.deadline(deadline);
        }
        if let Some(canceller) = canceller {
            dispatch.cancel_with(canceller);
        }
        dispatch.threads(self.threads);
        dispatch
    }

    /// # Safety
    ///
    /// As for [`dispatch`](Self::dispatch). A kernel that nothing confines must be one that the user has vouched for.
    pub unsafe fn run(&self, kernel: &Kernel, canceller: Option<&Canceller>) -> Result<(), Error> {
        // SAFETY: the caller vouches for all of it.
        unsafe { self.dispatch(kernel, canceller).run_unchecked() }
    }

    /// Copies all that the kernel may write, and gives a function that puts it back.
    ///
    /// # Safety
    ///
    /// As for [`dispatch`](Self::dispatch), while the result is in use.
    pub unsafe fn snapshot(&self, kernel: &Kernel) -> Result<impl Fn() + use<>, std::collections::TryReserveError> {
        let bound = self.buffers.iter().copied().chain(self.images.iter().map(|&(place, memory, _)| (place, memory)));
        let written = bound.filter(|(place, _)| kernel.interface().bindings[place.index].written);
        let mut copies = Vec::new();
        for memory in
            written.map(|(_, memory)| memory).chain(self.addressed.iter().copied()).filter(|memory| memory.bytes != 0)
        {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(memory.bytes)?;
            // SAFETY: the memory is held.
            bytes.extend_from_slice(unsafe { std::slice::from_raw_parts(memory.start(), memory.bytes) });
            copies.push((memory, bytes));
        }
        Ok(move || {
            for (memory, bytes) in &copies {
                // SAFETY: the memory is still held, and is writable.
                unsafe { memory.start().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
            }
        })
    }
}

//! Runs a dispatch in the interpreter, on the caller's memory.

#![allow(unsafe_code)]

use wavesmith_interp::{self as interpret, Interpreter, Memory, Place, Stopped};
use wavesmith_ir::Function;
use wavesmith_runtime::StopFlag;

use super::arguments::Arguments;
use crate::error::{Result, error};

/// # Safety
///
/// All memory that the function reaches through `arguments` must allow that access until this returns.
pub(super) unsafe fn run(function: &Function, arguments: &Arguments, groups: [u32; 3], stop: &StopFlag) -> Result<()> {
    let dispatch =
        interpret::Dispatch { push: arguments.push(), cancel: Some(&stop.0), ..interpret::Dispatch::new(groups) };
    // Whole rows at once, as one thread would call machine code.
    let ran = Interpreter::new(function, dispatch).run_all(&mut Host(arguments), u32::MAX);
    ran.map_err(failure)
}

pub(super) fn failure(stopped: Stopped) -> crate::Error {
    match stopped {
        Stopped::OutOfMemory => error!(System, "the interpreter ran out of memory"),
        Stopped::Cancelled => error!(Cancelled, "{stopped}"),
        Stopped::StepLimit => error!(Internal, "{stopped}"),
    }
}

pub(super) struct Host<'a>(&'a Arguments);

impl<'a> Host<'a> {
    /// # Safety
    ///
    /// As for [`run`], while the result is in use.
    pub unsafe fn new(arguments: &'a Arguments) -> Self {
        Host(arguments)
    }

    fn pointer(&self, place: Place) -> *mut u8 {
        let address = match place {
            Place::Buffer { slot, offset } => self.0.buffer(slot as usize)[0] + u64::from(offset),
            Place::Address(address) => address,
        };
        std::ptr::with_exposed_provenance_mut(address as usize)
    }
}

impl Memory for Host<'_> {
    fn length(&self, slot: u32) -> u32 {
        self.0.buffer(slot as usize)[1] as u32
    }

    fn load(&mut self, place: Place, bytes: u32) -> u64 {
        let from = self.pointer(place);
        // SAFETY: the interpreter keeps within each buffer's length, and `run`'s caller vouches for the rest.
        unsafe {
            match bytes {
                1 => from.read().into(),
                2 => u16::from_le_bytes(from.cast::<[u8; 2]>().read()).into(),
                4 => u32::from_le_bytes(from.cast::<[u8; 4]>().read()).into(),
                _ => u64::from_le_bytes(from.cast::<[u8; 8]>().read()),
            }
        }
    }

    fn store(&mut self, place: Place, bytes: u32, value: u64) {
        let value = &value.to_le_bytes()[..bytes as usize];
        // SAFETY: as for a load.
        unsafe { self.pointer(place).copy_from_nonoverlapping(value.as_ptr(), value.len()) }
    }
}

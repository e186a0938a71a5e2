//! Tells Windows how to unwind code that is in no module. The tables follow the code in its pages.

use std::io;

use wavesmith_backend::CpuCode;
use windows_sys::Win32::System::Diagnostics::Debug::{RtlAddFunctionTable, RtlDeleteFunctionTable};

use super::Pages;
use crate::UnwindTables;

/// The address of the entries. Dropping this withdraws them.
pub struct Tables(usize);

/// The tables must be dropped before the pages.
pub fn load(code: &CpuCode) -> io::Result<(Pages, Tables)> {
    let mut contents = code.bytes.clone();
    contents.resize(contents.len().next_multiple_of(4), 0);
    let UnwindTables { entries, descriptions } = UnwindTables::new(code, 0, contents.len() as u32);
    contents.extend(descriptions.iter().chain(&entries));
    let pages = Pages::new(&contents)?;
    let (base, first) = (pages.bytes().as_ptr(), pages.bytes()[contents.len() - entries.len()..].as_ptr());
    let count = (entries.len() / UnwindTables::ENTRY_BYTES) as u32;
    // SAFETY: the entries are aligned, describe this code, and stay mapped until they are withdrawn.
    if !unsafe { RtlAddFunctionTable(first.cast(), count, base.expose_provenance() as u64) } {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    Ok((pages, Tables(first.expose_provenance())))
}

impl Drop for Tables {
    fn drop(&mut self) {
        // SAFETY: they were added, and are still mapped.
        unsafe { RtlDeleteFunctionTable(std::ptr::with_exposed_provenance(self.0)) };
    }
}

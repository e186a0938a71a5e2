//! Gives a kernel that prints a log for the length of one run.

use super::Dispatch;
use super::buffers::Loan;
use crate::error::{Result, error};

impl Dispatch<'_> {
    /// Calls `run`, and then prints what the kernel logged, even if it was stopped. The dispatch must have been checked.
    #[inline]
    pub(super) fn with_log<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let Some(layout) = &self.interface().print_log else { return run(self) };
        let mut log: Vec<u32> = bytemuck::try_zeroed_vec(wavesmith_spirv::PrintLog::WORDS as usize)
            .map_err(|()| error!(System, "out of memory for the log of printf"))?;
        let loan = Loan::exclusive(&mut log);
        self.arguments.push_mut()[layout.address_at as usize..][..8]
            .copy_from_slice(&(loan.address as u64).to_le_bytes());
        // The sanitizer and the simulator let an address reach it, as they do a table's elements, until the next check.
        self.descriptors.get_or_insert_default().in_tables.push(loan.reachable());
        let outcome = run(self);
        self.kernel.printer.inspect(|printer| printer.print(layout, &log));
        outcome
    }
}

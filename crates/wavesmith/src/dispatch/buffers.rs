//! Binds a dispatch's buffers, and checks them against the kernel.

use bytemuck::{NoUninit, Pod};
use wavesmith_interp::sanitize::Reachable;

use super::Dispatch;
use crate::error::{Result, error, listed};
use crate::overlap::{Extent, any_written_overlaps};
use crate::{Binding, Slot};

/// The most that one binding holds.
pub const MAX_BUFFER_BYTES: usize = i32::MAX as usize;

/// What the kernel may do with the memory that a slot has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Unbound,
    Read,
    Write,
}

impl<'a> Dispatch<'a> {
    /// Binds a buffer that the kernel only reads. A slot that the kernel does not use is ignored.
    pub fn bind<'s, T: NoUninit>(&mut self, slot: impl Into<Slot<'s>>, data: &'a [T]) -> &mut Self {
        let (bytes, address) = (size_of_val(data), data.as_ptr().expose_provenance());
        self.add_reachable(address, bytes, Access::Read);
        let bound = self.set_buffer(slot.into(), address, bytes, Access::Read);
        self.note(bound)
    }

    /// Binds a buffer that the kernel may also write. A slot that the kernel does not use is ignored.
    pub fn bind_mut<'s, T: Pod>(&mut self, slot: impl Into<Slot<'s>>, data: &'a mut [T]) -> &mut Self {
        self.bind_aliased([slot], data)
    }

    /// Binds one writable buffer to several slots.
    ///
    /// Each invocation sees its accesses through all of them in program order, unless the kernel declares one
    /// `restrict` or was compiled with [`Overlap::Never`](crate::Overlap::Never).
    pub fn bind_aliased<'s, T: Pod>(
        &mut self,
        slots: impl IntoIterator<Item = impl Into<Slot<'s>>>,
        data: &'a mut [T],
    ) -> &mut Self {
        let (bytes, address) = (size_of_val(data), data.as_mut_ptr().expose_provenance());
        self.add_reachable(address, bytes, Access::Write);
        let bound = slots.into_iter().try_for_each(|slot| self.set_buffer(slot.into(), address, bytes, Access::Write));
        self.note(bound)
    }

    /// Binds the used binding that has this index in the interface.
    ///
    /// # Safety
    ///
    /// The bytes must allow reads and writes from any thread whenever the dispatch runs.
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub unsafe fn bind_raw(&mut self, index: usize, start: *mut u8, bytes: usize) -> &mut Self {
        let bound = self.set_buffer_at(index, start.expose_provenance(), bytes, Access::Write);
        self.note(bound)
    }

    /// Tells the sanitizer of memory that device addresses may reach.
    ///
    /// # Safety
    ///
    /// As for [`bind_raw`](Self::bind_raw).
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub unsafe fn reach_raw(&mut self, start: *mut u8, bytes: usize) -> &mut Self {
        self.add_reachable(start.expose_provenance(), bytes, Access::Write);
        self
    }

    #[inline]
    fn add_reachable(&mut self, address: usize, bytes: usize, access: Access) {
        if self.is_sanitized() {
            let addresses = address as u64..(address + bytes) as u64;
            self.reachable.push(Reachable { addresses, writable: access == Access::Write });
        }
    }

    fn set_buffer(&mut self, slot: Slot, address: usize, bytes: usize, access: Access) -> Result<()> {
        let Some(index) = self.interface().find_binding(slot)?.filter(|&index| index < self.access.len()) else {
            return Ok(());
        };
        self.set_buffer_at(index, address, bytes, access)
    }

    fn set_buffer_at(&mut self, index: usize, address: usize, bytes: usize, access: Access) -> Result<()> {
        if bytes > MAX_BUFFER_BYTES {
            let binding = &self.interface().bindings[index];
            return Err(error!(TooLarge, "the buffer for {binding} has {bytes} bytes, and must be under 2 GiB"));
        }
        // An empty slice may point anywhere. A real page spares the processor the slow path for masked faults.
        static NOTHING: [u64; 8] = [0; 8];
        let address = if bytes == 0 { NOTHING.as_ptr().expose_provenance() } else { address };
        self.arguments.set_buffer(index, [address as u64, bytes as u64]);
        self.access[index] = access;
        Ok(())
    }

    #[inline]
    pub(super) fn buffers_overlap(&self) -> bool {
        any_written_overlaps(self.interface().bindings[..self.access.len()].iter().enumerate().map(
            |(slot, binding)| {
                let [start, bytes] = self.arguments.buffer(slot);
                Extent { start, bytes, is_written: binding.written }
            },
        ))
    }

    pub(super) fn check_buffers(&self) -> Result<()> {
        let needed = &self.interface().bindings[..self.access.len()];
        let bound = needed.iter().zip(self.access.iter().copied());
        if self.access.contains(&Access::Unbound) {
            let missing = listed(bound.filter(|&(_, access)| access == Access::Unbound).map(|(binding, _)| binding));
            let with_access =
                |binding: &Binding| format!("{binding} ({})", if binding.written { "written" } else { "read" });
            let all = listed(needed.iter().map(with_access));
            return Err(error!(InvalidArgument, "no buffer is bound to {missing}\nthe kernel uses {all}"));
        }
        for (binding, access) in bound {
            if binding.written && access == Access::Read {
                return Err(error!(
                    InvalidArgument,
                    "the kernel writes {binding}, so it must be bound with `bind_mut`"
                ));
            }
        }
        Ok(())
    }
}

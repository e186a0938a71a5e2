//! Runs a dispatch in the simulator of an AMD GPU, on the caller's memory.

#![allow(unsafe_code)]

use wavesmith_backend::{GpuCode, KernargLayout};
use wavesmith_interp::sanitize::Reachable;
use wavesmith_rdna_sim::{CodeObject, Dispatch, Memory, RESERVED_ADDRESSES};
use wavesmith_runtime::StopFlag;

use super::arguments::Arguments;
use super::buffers::Access;
use crate::Interface;
use crate::error::{Result, error};

/// The kernel sees its buffers from here on, where no process has memory, and so aligned whatever the slices are.
/// Each starts just short of a 4 GiB boundary, which shows up a lost carry.
const FIRST_BUFFER: u64 = RESERVED_ADDRESSES.end + SPACING - 256;
const SPACING: u64 = 1 << 33;

pub(crate) struct Simulated {
    object: CodeObject,
    layout: KernargLayout,
}

impl Simulated {
    pub fn load(code: &GpuCode) -> Result<Simulated> {
        let object = CodeObject::load(&code.object);
        let object = object.map_err(|why| error!(Internal, "the simulator refused the code object: {why}"))?;
        Ok(Simulated { object, layout: code.layout })
    }

    /// # Safety
    ///
    /// The buffers in `arguments` must allow reading, and those that the interface says are written must allow
    /// writing, until this returns. So must the memory `in_tables`, and all that the kernel reaches through device addresses.
    pub(super) unsafe fn run(
        &self,
        interface: &Interface,
        arguments: &Arguments,
        in_tables: &[Reachable],
        groups: [u32; 3],
        stop: &StopFlag,
    ) -> Result<()> {
        let layout = self.layout;
        let mut kernarg = vec![0; layout.groups() as usize];
        let mut put = |offset: u32, bytes: &[u8]| kernarg[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        for slot in 0..layout.buffers {
            put(layout.address(slot), &(FIRST_BUFFER + u64::from(slot) * SPACING).to_le_bytes());
            put(layout.length(slot), &(arguments.buffer(slot as usize)[1] as u32).to_le_bytes());
        }
        put(layout.push(), &arguments.push()[..layout.push_bytes as usize]);
        let mut dispatch = Dispatch::new(groups, interface.workgroup_size, &kernarg);
        dispatch.cancel = Some(&stop.0);
        let ran = self.object.kernels()[0].dispatch(&dispatch, &mut Host { interface, arguments, in_tables });
        ran.map(drop).map_err(|why| match why.kind {
            wavesmith_rdna_sim::ErrorKind::Access | wavesmith_rdna_sim::ErrorKind::Dispatch => {
                error!(InvalidArgument, "the simulator stopped: {why}")
            }
            _ => error!(Internal, "the simulator stopped: {why}"),
        })
    }
}

struct Host<'a> {
    interface: &'a Interface,
    arguments: &'a Arguments,
    in_tables: &'a [Reachable],
}

impl Host<'_> {
    fn pointer(&self, address: u64, bytes: usize, access: Access) -> Option<*mut u8> {
        let distance = address.wrapping_sub(FIRST_BUFFER);
        let (slot, offset) = ((distance / SPACING) as usize, distance % SPACING);
        let address = match self.interface.used_bindings().get(slot) {
            Some(binding) => {
                let [start, length] = self.arguments.buffer(slot);
                (offset + bytes as u64 <= length && (binding.written && !binding.is_table || access == Access::Read))
                    .then_some(start + offset)?
            }
            None => {
                let holds = |Reachable { addresses, writable }: &Reachable| {
                    (*writable || access == Access::Read)
                        && addresses.contains(&address)
                        && addresses.end - address >= bytes as u64
                };
                (self.interface.uses_device_addresses || self.in_tables.iter().any(holds)).then_some(address)?
            }
        };
        Some(std::ptr::with_exposed_provenance_mut(address as usize))
    }
}

impl Memory for Host<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        let from = self.pointer(address, bytes.len(), Access::Read);
        // SAFETY: the bytes lie within a buffer, or else `run`'s caller vouches for them.
        let copy = |from: *mut u8| unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        from.map(copy).is_some()
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        // SAFETY: as for a read, and the buffer is one that may be written.
        let copy = |to: *mut u8| unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.pointer(address, bytes.len(), Access::Write).map(copy).is_some()
    }
}

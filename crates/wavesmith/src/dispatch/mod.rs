//! Gathers a dispatch's arguments, checks them against the kernel, and runs it.

mod arguments;
mod interpreted;
mod sanitized;
#[cfg(feature = "amd")]
mod simulated;

use std::fmt;
use std::time::Instant;

use bytemuck::{NoUninit, Pod};
use smallvec::{SmallVec, smallvec};
use wavesmith_interp::sanitize::Reachable;
use wavesmith_runtime::{Canceller, StopConditions};

use crate::error::{Result, error, listed};
use crate::kernel::Engine;
use crate::overlap::{Extent, any_written_overlaps};
use crate::{Binding, Bounds, Error, Finding, Interface, Kernel, Slot, Value};
use arguments::Arguments;
#[cfg(feature = "amd")]
pub(crate) use simulated::Simulated;

/// The most that one binding holds.
pub const MAX_BUFFER_BYTES: usize = i32::MAX as usize;

/// The buffers and push constants for a run of a [`Kernel`], made by [`Kernel::dispatch`].
///
/// It borrows its buffers for `'a`. Their elements may be of any plain type, as the [`bytemuck`] crate defines that.
/// A mistake in any method is reported by [`run`](Self::run), before the kernel starts.
#[must_use = "nothing happens until `run` is called"]
pub struct Dispatch<'a> {
    kernel: &'a Kernel,
    groups: [u32; 3],
    arguments: Arguments,
    /// How each used binding is bound.
    access: SmallVec<[Access; 32]>,
    /// Whether each push constant was set by name.
    named: SmallVec<[bool; 64]>,
    /// How many bytes of the push constants were given raw.
    raw_push_bytes: usize,
    threads: usize,
    stop: StopConditions<'a>,
    /// For the sanitizer, all that has been bound, whether the kernel uses its slot or not.
    reachable: Vec<Reachable>,
    mistake: Option<Error>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Unbound,
    Read,
    Write,
}

impl<'a> Dispatch<'a> {
    #[inline]
    pub(crate) fn new(kernel: &'a Kernel, groups: [u32; 3]) -> Self {
        let interface = kernel.interface();
        let slots = interface.used_bindings().len();
        Dispatch {
            kernel,
            groups,
            arguments: Arguments::new(groups, slots, interface.push_size as usize),
            access: smallvec![Access::Unbound; slots],
            named: smallvec![false; interface.push_constants.len()],
            raw_push_bytes: 0,
            threads: 0,
            stop: StopConditions::default(),
            reachable: Vec::new(),
            mistake: None,
        }
    }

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

    /// Sets a scalar push constant by name.
    pub fn push(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        self.push_values(name, [value])
    }

    /// Sets a push constant that is a vector, an array or a matrix, from all of its scalars, column by column.
    pub fn push_values(&mut self, name: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> &mut Self {
        let pushed = self.set_push_constant(name, &mut values.into_iter().map(Into::into));
        self.note(pushed)
    }

    /// Sets the push constants from their bytes, starting at offset 0. Extra bytes are ignored.
    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        let count = bytes.len().min(self.interface().push_size as usize);
        self.arguments.push_mut()[..count].copy_from_slice(&bytes[..count]);
        self.raw_push_bytes = self.raw_push_bytes.max(count);
        self
    }

    /// Uses at most this many threads, the calling one included. The default, 0, means one for each core.
    pub fn threads(&mut self, threads: usize) -> &mut Self {
        self.threads = threads;
        self
    }

    /// Stops the run soon after `canceller` is cancelled, even in a loop that never ends.
    ///
    /// The run then fails with [`Cancelled`](crate::ErrorKind::Cancelled), and the buffers hold whatever the kernel
    /// had written by then. No workgroup starts if it is cancelled already.
    ///
    /// ```
    /// # #[cfg(feature = "wgsl")] {
    /// use wavesmith::{Canceller, Compiler, ErrorKind, Module, Options};
    ///
    /// let source = "@group(0) @binding(0) var<storage, read_write> go: atomic<u32>;
    ///               @compute @workgroup_size(1) fn main() { while atomicLoad(&go) == 0 {} }";
    /// let kernel = Compiler::new().compile(&Module::from_wgsl("wait.wgsl", source)?, &Options::new())?;
    ///
    /// let canceller = Canceller::new();
    /// let clone = canceller.clone();
    /// std::thread::spawn(move || clone.cancel());
    /// let outcome = kernel.dispatch([1, 1, 1]).bind_mut("go", &mut [0u32]).cancel_with(&canceller).run();
    /// assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    /// # }
    /// # Ok::<(), wavesmith::Error>(())
    /// ```
    pub fn cancel_with(&mut self, canceller: &'a Canceller) -> &mut Self {
        self.stop.canceller = Some(canceller);
        self
    }

    /// Stops the run soon after `deadline`, as a [canceller](Self::cancel_with) would, but with
    /// [`TimedOut`](crate::ErrorKind::TimedOut).
    pub fn deadline(&mut self, deadline: Instant) -> &mut Self {
        self.stop.deadline = Some(deadline);
        self
    }

    /// Runs every workgroup, and returns when all have finished. It may be called again.
    ///
    /// # Errors
    ///
    /// If a buffer or a push constant is missing or does not fit, if the kernel writes a buffer that was bound
    /// read-only, or if it needs [`run_unchecked`](Self::run_unchecked). If the run is cancelled, passes its deadline
    /// or can't get memory. A kernel that was compiled for the [sanitizer](crate::Options::sanitize) also fails,
    /// after its run, if that has a finding.
    #[allow(unsafe_code)]
    pub fn run(&mut self) -> Result<()> {
        if self.kernel.bounds == Bounds::Unchecked {
            return Err(error!(InvalidArgument, "a kernel with unchecked bounds runs only through `run_unchecked`"));
        }
        if self.interface().uses_device_addresses && !self.is_sanitized() {
            return Err(error!(
                InvalidArgument,
                "a kernel that uses device addresses runs only through `run_unchecked`"
            ));
        }
        // SAFETY: the code keeps every access within a buffer.
        unsafe { self.run_unchecked() }
    }

    /// Like [`run`](Self::run), but also for a kernel with [`Bounds::Unchecked`] or with device addresses.
    ///
    /// # Safety
    ///
    /// With unchecked bounds, every access to a buffer must lie within it.
    ///
    /// A device address is an address in this process, as `expose_provenance` gives it. Every access through one
    /// must be one that a raw pointer to that memory could make during the call, from any thread.
    ///
    /// # Errors
    ///
    /// If a buffer or a push constant is missing or does not fit, or the kernel writes a buffer that was bound
    /// read-only. If the run is cancelled, passes its deadline or can't get memory.
    #[allow(unsafe_code)]
    pub unsafe fn run_unchecked(&mut self) -> Result<()> {
        let total = self.check()?;
        if total == 0 {
            return Ok(());
        }
        let engine = match &self.kernel.cautious {
            Some(cautious) if self.buffers_overlap() => cautious.engine()?,
            _ => &self.kernel.engine,
        };
        // SAFETY: every slot has a buffer that is borrowed for 'a, exclusively if the kernel writes it, and of a type
        // that takes any bytes. The caller vouches for accesses outside the buffers. Code is only loaded on a
        // processor that runs it.
        unsafe {
            let (arguments, groups) = (&self.arguments, self.groups);
            match engine {
                Engine::Machine(executable) => {
                    self.stop.watch(|stop| Ok(executable.run(arguments.words(), groups, total, self.threads, stop)?))
                }
                #[cfg(feature = "amd")]
                Engine::Simulated(simulated) => {
                    self.stop.watch(|stop| simulated.run(self.interface(), arguments, groups, stop))
                }
                Engine::Interpreter(function) => {
                    self.stop.watch(|stop| interpreted::run(function, arguments, groups, stop))
                }
                Engine::Sanitizer(_) => self.fail_on_findings(),
            }
        }
    }

    /// Runs every workgroup under the sanitizer, and returns what it finds, each site once.
    ///
    /// Device addresses may reach the buffers that are bound here, under any slot, and nothing else.
    ///
    /// ```
    /// # #[cfg(feature = "wgsl")] {
    /// use wavesmith::{Compiler, FindingKind, Module, Options};
    ///
    /// let source = "@group(0) @binding(0) var<storage, read_write> total: u32;
    ///               @compute @workgroup_size(64) fn main() { total += 1; }";
    /// let kernel = Compiler::new().compile(&Module::from_wgsl("count.wgsl", source)?, &Options::new().sanitize(true))?;
    /// let findings = kernel.dispatch([1, 1, 1]).bind_mut("total", &mut [0u32]).sanitize()?;
    /// assert_eq!(findings[0].kind, FindingKind::Race);
    /// # }
    /// # Ok::<(), wavesmith::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the kernel was not compiled with [`Options::sanitize`](crate::Options::sanitize), if a buffer or a push
    /// constant is missing or does not fit, or if the kernel writes a buffer that was bound read-only. If the run is
    /// cancelled, passes its deadline or can't get memory.
    pub fn sanitize(&mut self) -> Result<Vec<Finding>> {
        self.sanitize_while(&mut |_| true)
    }

    /// `go_on` is told the number of finished workgroups from time to time, and ends the run by returning false.
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub fn sanitize_while(&mut self, go_on: &mut dyn FnMut(u64) -> bool) -> Result<Vec<Finding>> {
        let Engine::Sanitizer(function) = &self.kernel.engine else {
            return Err(error!(InvalidArgument, "the kernel was not compiled with `Options::sanitize`"));
        };
        if self.check()? == 0 {
            return Ok(Vec::new());
        }
        // SAFETY: all of that memory is borrowed for 'a, exclusively if the kernel may write it, and takes any bytes.
        self.stop.watch(|stop| unsafe {
            sanitized::run(function, self.interface(), &self.arguments, &self.reachable, self.groups, stop, go_on)
        })
    }

    #[cold]
    fn fail_on_findings(&mut self) -> Result<()> {
        let findings = self.sanitize()?;
        let Some(first) = findings.first() else { return Ok(()) };
        let all = Vec::from_iter(findings.iter().map(Finding::to_string)).join("\n");
        Err(error!(InvalidKernel, "{all}").at(first.events[0].location.clone()))
    }

    #[inline]
    fn buffers_overlap(&self) -> bool {
        any_written_overlaps(self.interface().bindings[..self.access.len()].iter().enumerate().map(
            |(slot, binding)| {
                let [start, bytes] = self.arguments.buffer(slot);
                Extent { start, bytes, is_written: binding.written }
            },
        ))
    }

    #[inline]
    fn is_sanitized(&self) -> bool {
        matches!(self.kernel.engine, Engine::Sanitizer(_))
    }

    #[inline]
    fn add_reachable(&mut self, address: usize, bytes: usize, access: Access) {
        if self.is_sanitized() {
            let addresses = address as u64..(address + bytes) as u64;
            self.reachable.push(Reachable { addresses, writable: access == Access::Write });
        }
    }

    /// Checks that all is in place, and returns the number of workgroups.
    #[inline]
    fn check(&self) -> Result<u64> {
        self.mistake.clone().map_or(Ok(()), Err)?;
        self.check_buffers()?;
        self.check_push_constants()?;
        let [x, y, z] = self.groups.map(u64::from);
        (x * y).checked_mul(z).ok_or_else(|| error!(TooLarge, "a dispatch must have under 2^64 workgroups"))
    }

    fn interface(&self) -> &'a Interface {
        self.kernel.interface()
    }

    /// Keeps the first mistake.
    fn note(&mut self, outcome: Result<()>) -> &mut Self {
        if let Err(mistake) = outcome {
            self.mistake.get_or_insert(mistake);
        }
        self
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

    fn set_push_constant(&mut self, name: &str, values: &mut dyn Iterator<Item = Value>) -> Result<()> {
        let constants = &self.interface().push_constants;
        let Some(index) = constants.iter().position(|constant| constant.name == name) else {
            let known = listed(constants.iter().map(|constant| format!("`{}`", constant.name)));
            return Err(error!(InvalidArgument, "no push constant is named `{name}`; the kernel has {known}"));
        };
        let constant = &constants[index];
        let miscounted =
            || error!(InvalidArgument, "push constant `{name}` takes {} x {}", constant.offsets.len(), constant.ty);
        for &offset in &constant.offsets {
            let bits = values.next().ok_or_else(miscounted)?.to_bits(constant.ty);
            let bits = bits.map_err(|why| error!(InvalidArgument, "push constant `{name}`: {why}"))?;
            let size = constant.ty.size();
            // A block that the kernel never reads has no place in the arguments.
            if let Some(place) = self.arguments.push_mut().get_mut(offset as usize..offset as usize + size) {
                place.copy_from_slice(&bits.to_le_bytes()[..size]);
            }
        }
        self.named[index] = true;
        values.next().map_or(Ok(()), |_| Err(miscounted()))
    }

    fn check_buffers(&self) -> Result<()> {
        let needed = &self.interface().bindings[..self.access.len()];
        let having =
            |wanted| needed.iter().zip(&self.access).filter(move |&(_, &access)| access == wanted).map(|pair| pair.0);
        if self.access.contains(&Access::Unbound) {
            let missing = listed(having(Access::Unbound));
            let with_access =
                |binding: &Binding| format!("{binding} ({})", if binding.written { "written" } else { "read" });
            let all = listed(needed.iter().map(with_access));
            return Err(error!(InvalidArgument, "no buffer is bound to {missing}\nthe kernel uses {all}"));
        }
        having(Access::Read).find(|binding| binding.written).map_or(Ok(()), |binding| {
            Err(error!(InvalidArgument, "the kernel writes {binding}, so it must be bound with `bind_mut`"))
        })
    }

    fn check_push_constants(&self) -> Result<()> {
        let (given, needed) = (self.raw_push_bytes, self.interface().push_size as usize);
        if given == needed {
            return Ok(());
        }
        let constants = self.interface().push_constants.iter().zip(&self.named);
        let unset = constants.filter(|&(constant, &named)| !named && constant.end() > given).map(|pair| pair.0);
        if !self.named.is_empty() && unset.clone().next().is_none() {
            return Ok(());
        }
        let unset = listed(unset.map(|constant| format!("`{}`", constant.name)));
        Err(match (given, self.named.is_empty()) {
            (_, true) => error!(InvalidArgument, "the push constants are too short: {given} bytes of {needed}"),
            (0, _) => error!(InvalidArgument, "these push constants are not set: {unset}"),
            _ => {
                error!(InvalidArgument, "the push constants are too short: {given} bytes of {needed} leave out {unset}")
            }
        })
    }
}

impl fmt::Debug for Dispatch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Dispatch").field("groups", &self.groups).finish_non_exhaustive()
    }
}

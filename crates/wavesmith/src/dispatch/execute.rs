//! Checks a dispatch, and hands it to its kernel's engine. `docs/internals/safety.md` says why that is safe.

use wavesmith_interp::sanitize::Reachable;
use wavesmith_runtime::float_environment::with_standard_floats;

use super::{Dispatch, interpreted, sanitized};
use crate::error::{Result, error};
use crate::kernel::Engine;
use crate::{Bounds, Error, Finding};

impl Dispatch<'_> {
    /// Runs every workgroup, and returns when all have finished. It may be called again.
    ///
    /// # Errors
    ///
    /// If a buffer or a push constant is missing or does not fit, if the kernel writes a buffer that was bound
    /// read-only, or if it needs [`run_unchecked`](Self::run_unchecked). If the dispatch is cancelled, passes its deadline
    /// or can't get memory. A kernel that was compiled for the [sanitizer](crate::Options::sanitize) also fails,
    /// once it has finished, if that has a finding.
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
    /// read-only. If the dispatch is cancelled, passes its deadline or can't get memory.
    #[allow(unsafe_code)]
    pub unsafe fn run_unchecked(&mut self) -> Result<()> {
        let total = self.check()?;
        if total == 0 {
            return Ok(());
        }
        if self.is_sanitized() {
            return self.fail_on_findings();
        }
        // SAFETY: the caller promises the same.
        self.with_log(|dispatch| unsafe { dispatch.launch(total) })
    }

    /// # Safety
    ///
    /// As for [`run_unchecked`](Self::run_unchecked). The dispatch must have been checked.
    #[allow(unsafe_code)]
    unsafe fn launch(&self, total: u64) -> Result<()> {
        // SAFETY: every slot has a buffer that is still borrowed, exclusively if the kernel writes it, and of a type
        // that takes any bytes. The caller vouches for accesses outside the buffers. Code is only loaded on a
        // processor that runs it.
        self.with_best_form(|engine| unsafe {
            let (arguments, groups) = (&self.arguments, self.groups);
            match engine {
                Engine::Machine(executable) => {
                    let threads =
                        if cfg!(target_arch = "aarch64") && self.misaligns_atomics() { 1 } else { self.threads };
                    self.stop.watch(|stop| Ok(executable.run(arguments.words(), groups, total, threads, stop)?))
                }
                #[cfg(feature = "amd")]
                Engine::Simulated(simulated) => self.stop.watch(|stop| {
                    with_standard_floats(|| simulated.run(self.interface(), arguments, self.in_tables(), groups, stop))
                }),
                Engine::Emulated(code, emulator) => {
                    emulator(code, arguments.words(), &self.all_memory(), groups);
                    Ok(())
                }
                Engine::Interpreter(function) => {
                    self.stop.watch(|stop| with_standard_floats(|| interpreted::run(function, arguments, groups, stop)))
                }
                Engine::Counter(counter) => {
                    self.stop.watch(|stop| with_standard_floats(|| counter.run(arguments, self.states(), groups, stop)))
                }
                Engine::Sanitizer(_) => unreachable!("the sanitizer is run for its findings"),
            }
        })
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
    /// constant is missing or does not fit, or if the kernel writes a buffer that was bound read-only. If the dispatch is
    /// cancelled, passes its deadline or can't get memory. One that is stopped leaves what it had found in
    /// [`Error::findings`].
    pub fn sanitize(&mut self) -> Result<Vec<Finding>> {
        self.sanitize_with_progress(&mut |_| {})
    }

    /// `on_progress` is told the number of finished workgroups from time to time.
    #[doc(hidden)]
    pub fn sanitize_with_progress(&mut self, on_progress: &mut dyn FnMut(u64)) -> Result<Vec<Finding>> {
        if !self.is_sanitized() {
            return Err(error!(InvalidArgument, "the kernel was not compiled with `Options::sanitize`"));
        }
        if self.check()? == 0 {
            return Ok(Vec::new());
        }
        self.with_log(|dispatch| with_standard_floats(|| dispatch.launch_sanitizer(on_progress)))
    }

    #[allow(unsafe_code)]
    fn launch_sanitizer(&self, on_progress: &mut dyn FnMut(u64)) -> Result<Vec<Finding>> {
        let variant = self.needed_form(&self.needed_variant())?;
        let Engine::Sanitizer(function) = variant.as_deref().unwrap_or(&self.kernel.engine) else {
            unreachable!("a variant has the kernel's options")
        };
        let (mut findings, reachable) = (Vec::new(), [&self.reachable, self.in_tables()].concat());
        let outcome = self.stop.watch(|stop| {
            let (interface, arguments) = (self.interface(), &self.arguments);
            // SAFETY: all of that memory is still borrowed, exclusively if the kernel may write it, and takes any bytes.
            findings =
                unsafe { sanitized::run(function, interface, arguments, &reachable, self.groups, stop, on_progress) }?;
            Ok::<(), Error>(())
        });
        match outcome {
            Ok(()) => Ok(findings),
            Err(error) => Err(error.with_findings(findings)),
        }
    }

    #[cold]
    fn fail_on_findings(&mut self) -> Result<()> {
        let findings = self.sanitize()?;
        let Some(first) = findings.first() else { return Ok(()) };
        Err(error!(InvalidKernel, "").at(first.events[0].location.clone()).with_findings(findings))
    }

    /// Arm has no atomic instruction for an address that is not a multiple of its size.
    fn misaligns_atomics(&self) -> bool {
        let slots = self.interface().bindings[..self.access.len()].iter().enumerate();
        let own = slots.filter(|(_, binding)| binding.written).map(|(slot, _)| self.arguments.buffer(slot)[0]);
        let in_tables = self.in_tables().iter().filter(|memory| memory.writable).map(|memory| memory.addresses.start);
        own.chain(in_tables).any(|address| !address.is_multiple_of(self.kernel.atomic_bytes.into()))
    }

    pub(super) fn states(&self) -> &[([u32; 3], wavesmith_image::BindingState)] {
        self.descriptors.as_ref().map_or(&[], |descriptors| &descriptors.states)
    }

    pub(super) fn in_tables(&self) -> &[Reachable] {
        self.descriptors.as_ref().map_or(&[], |descriptors| &descriptors.in_tables)
    }

    /// Checks that all is in place, and returns the number of workgroups.
    #[inline]
    fn check(&mut self) -> Result<u64> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        }
        if self.descriptors.is_some() {
            self.settle_descriptors()?;
        }
        self.check_buffers()?;
        self.check_push_constants()?;
        let [x, y, z] = self.groups.map(u64::from);
        (x * y).checked_mul(z).ok_or_else(|| error!(TooLarge, "a dispatch must have under 2^64 workgroups"))
    }
}

//! Kernels that measure a program for a report: one counts in the interpreter, and one is the code that can be sampled.

use std::sync::{Mutex, PoisonError};

use wavesmith_interp::{self as interpret, Counts};
use wavesmith_ir::Function;
use wavesmith_runtime::{Executable, Samples, StopFlag};

use super::arguments::Arguments;
use super::interpreted::{Host, failure};
use crate::Kernel;
use crate::error::Result;
use crate::kernel::Engine;
use crate::program::{Output, Program};

/// The instructions after which no more workgroups start: a few seconds' worth.
const BUDGET: u64 = 1 << 25;

pub(crate) struct Counter {
    function: Function,
    last: Mutex<Option<Counts>>,
}

impl Counter {
    /// # Safety
    ///
    /// All memory that the function reaches through `arguments` must allow that access until this returns.
    #[allow(unsafe_code)]
    pub(super) unsafe fn run(&self, arguments: &Arguments, groups: [u32; 3], stop: &StopFlag) -> Result<()> {
        let dispatch =
            interpret::Dispatch { push: arguments.push(), cancel: Some(&stop.0), ..interpret::Dispatch::new(groups) };
        // SAFETY: the caller vouches for the memory.
        let counts = interpret::count(&self.function, dispatch, &mut unsafe { Host::new(arguments) }, BUDGET);
        *self.last.lock().unwrap_or_else(PoisonError::into_inner) = Some(counts.map_err(failure)?);
        Ok(())
    }
}

impl Program {
    /// A kernel that counts what `function`, the IR after this program's last pass, executes. It may stop early.
    pub fn counter(&self, function: &Function) -> Result<Kernel> {
        self.with_engine(Engine::Counter(Box::new(Counter { function: function.clone(), last: Mutex::default() })))
    }

    /// A kernel with just this program's code, and room for samples of it. `None` unless this processor runs it.
    pub fn for_sampling(&self) -> Result<Option<(Kernel, Samples)>> {
        let Some(code) = self.cpu_code().filter(|_| self.target.require_available().is_ok()) else { return Ok(None) };
        let executable = Executable::load(code, None)?;
        let samples = Samples::new(executable.addresses());
        Ok(Some((self.with_engine(Engine::Machine(executable))?, samples)))
    }

    fn with_engine(&self, engine: Engine) -> Result<Kernel> {
        let output = Output::Ir(Function::default());
        let mut kernel = Program { interface: self.interface.clone(), output, variants: None, ..*self }.load()?;
        kernel.engine = engine;
        Ok(kernel)
    }
}

impl Kernel {
    /// What the last dispatch of a counting kernel counted.
    #[doc(hidden)]
    pub fn take_counts(&self) -> Option<Counts> {
        let Engine::Counter(counter) = &self.engine else { return None };
        counter.last.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

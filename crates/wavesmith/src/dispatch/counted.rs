//! Kernels that measure a program for a report: one counts in the interpreter, and one is the code that can be sampled.

use std::sync::{Mutex, PoisonError};

use wavesmith_image::BindingState;
use wavesmith_interp::{self as interpret, Counts};
use wavesmith_ir::Function;
use wavesmith_runtime::{Executable, Samples, StopFlag};

use super::arguments::Arguments;
use super::interpreted::{Host, failure};
use crate::error::Result;
use crate::kernel::Engine;
use crate::program::{Output, Program};
use crate::variants::States;
use crate::{Kernel, Options};

/// The instructions after which no more workgroups start: a few seconds' worth.
const BUDGET: u64 = 1 << 25;

pub(crate) struct Counter {
    function: Function,
    /// Or the views and samplers that were bound, if the function is not for those.
    last: Mutex<Option<Result<Counts, States>>>,
}

/// What a dispatch of a counting kernel came to.
pub enum Counted {
    /// It ran.
    Counts(Counts),
    /// It didn't, since its images and samplers need a kernel that is compiled with these options.
    Needs(Box<Options>),
}

impl Counter {
    /// # Safety
    ///
    /// All memory that the function reaches through `arguments` must allow that access until this returns.
    #[allow(unsafe_code)]
    pub(super) unsafe fn run(
        &self,
        arguments: &Arguments,
        states: &[([u32; 3], BindingState)],
        groups: [u32; 3],
        stop: &StopFlag,
    ) -> Result<()> {
        let last = &mut *self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if !states.is_empty() {
            *last = Some(Err(states.to_vec()));
            return Ok(());
        }
        let dispatch =
            interpret::Dispatch { push: arguments.push(), cancel: Some(&stop.0), ..interpret::Dispatch::new(groups) };
        // SAFETY: the caller vouches for the memory.
        let counts = interpret::count(&self.function, dispatch, &mut unsafe { Host::new(arguments) }, BUDGET);
        *last = Some(Ok(counts.map_err(failure)?));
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
    /// What the last dispatch of a counting kernel came to. Its program was compiled with `options`.
    #[doc(hidden)]
    pub fn take_counts(&self, options: &Options) -> Option<Counted> {
        let Engine::Counter(counter) = &self.engine else { return None };
        Some(match counter.last.lock().unwrap_or_else(PoisonError::into_inner).take()? {
            Ok(counts) => Counted::Counts(counts),
            Err(states) => {
                let mut options = options.clone();
                options.bound_states = states;
                Counted::Needs(options.into())
            }
        })
    }
}

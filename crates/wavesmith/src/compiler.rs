//! Takes a module through the pipeline.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavesmith_backend::Job;
use wavesmith_ir::{Builder, Function, Op, Repertoire};
use wavesmith_opt::pipeline::{Failure, PORTABLE, Phase, Portable, Trace, run_passes};
use wavesmith_opt::{Analysed, BranchPolicy};

use crate::error::Result;
use crate::overlap::Cautious;
use crate::program::{Output, Program};
use crate::record::{Amend, Record};
use crate::{Bounds, Error, Interface, Kernel, Module, Options, Overlap, Target, stages};

/// Compiles kernels, keeping its working memory from one to the next.
///
/// It compiles on the calling thread. To compile in parallel, give each thread a compiler.
#[derive(Default)]
pub struct Compiler {
    builder: Builder,
    log: String,
}

impl Compiler {
    /// A compiler that has allocated nothing yet.
    pub fn new() -> Compiler {
        Compiler::default()
    }

    /// Compiles one entry point, ready to run on this processor.
    ///
    /// # Errors
    ///
    /// If the kernel is invalid or unsupported, the options don't fit it, or the processor lacks the target.
    pub fn compile(&mut self, module: &Module, options: &Options) -> Result<Kernel> {
        self.build(module, options)?.load()
    }

    /// Compiles for a target that this processor need not run.
    #[doc(hidden)]
    pub fn build(&mut self, module: &Module, options: &Options) -> Result<Program> {
        self.build_with(module, options, Caller::Dispatch, None)
    }

    /// Compiles code that is right by itself, with no dispatch to see whether its buffers overlap.
    #[doc(hidden)]
    pub fn build_standalone(&mut self, module: &Module, options: &Options) -> Result<Program> {
        self.build_with(module, options, Caller::Unknown, None)
    }

    /// Compiles the cautious form of a kernel.
    pub(crate) fn compile_for_overlap(&mut self, module: &Module, options: &Options) -> Result<Kernel> {
        self.build_with(module, options, Caller::OverlappingDispatch, None)?.load()
    }

    /// Builds the same program, and records how. `amend` may add debug information to its SPIR-V first.
    #[doc(hidden)]
    pub fn explain(&mut self, module: &Module, options: &Options, amend: Amend) -> Result<(Program, Record)> {
        let mut record = Record { amend: Some(amend), ..Record::default() };
        match self.build_with(module, options, Caller::Dispatch, Some(&mut record)) {
            Ok(program) => Ok((program, record)),
            // Only an ordinary compile's errors have their places in the source.
            Err(error) => Err(Compiler::new().build(module, options).err().unwrap_or(error)),
        }
    }

    fn build_with(
        &mut self,
        module: &Module,
        options: &Options,
        caller: Caller,
        record: Option<&mut Record>,
    ) -> Result<Program> {
        stages::check_names(&options.probes)?;
        let trace = if record.is_some() { Trace::with_snapshots } else { Trace::new }(&options.probes);
        let mut compile = Compile { module, options, caller, builder: &mut self.builder, trace, record };
        let built = catch_unwind(AssertUnwindSafe(|| compile.run()));
        let Compile { trace, record, .. } = compile;
        let stage = trace.running();
        let (log, snapshots) = trace.finish();
        self.log += &log;
        if let Some(record) = record {
            record.stages = snapshots;
        }
        built.unwrap_or_else(|panic| {
            self.builder = Builder::default();
            let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Error::from_stage(stage, Failure::Internal(said.unwrap_or("a panic").into())))
        })
    }

    /// The times and dumps that probes have asked for since the last call.
    #[doc(hidden)]
    pub fn take_log(&mut self) -> String {
        std::mem::take(&mut self.log)
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Compiler").finish_non_exhaustive()
    }
}

/// What will call the code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Caller {
    /// A dispatch, which turns to a cautious form if buffers overlap.
    Dispatch,
    /// A dispatch that has done so.
    OverlappingDispatch,
    /// It has no way to stop the code.
    Unknown,
}

/// One module on its way through the pipeline.
struct Compile<'a> {
    module: &'a Module,
    options: &'a Options,
    caller: Caller,
    builder: &'a mut Builder,
    trace: Trace<'a>,
    record: Option<&'a mut Record>,
}

impl Compile<'_> {
    fn run(&mut self) -> Result<Program> {
        let Compile { module, options, caller, .. } = *self;
        let (target, subgroup_size) =
            options.target.resolve(options.subgroup_size.or_else(|| module.subgroup_size()))?;
        self.builder.begin(if options.sanitize { Repertoire::default() } else { target.capabilities().repertoire });
        self.trace.begin(stages::READ);
        let (mut function, interface) =
            module.read(options, subgroup_size, self.builder, self.record.as_deref_mut())?;
        if target.backend().is_some() && !options.sanitize && !target.capabilities().repertoire.estimates {
            module.refuse_estimates(&function)?;
        }

        let may_overlap = options.overlap == Overlap::Possible && wavesmith_opt::relies_on_buffers_apart(&function);
        if may_overlap && caller != Caller::Dispatch {
            wavesmith_opt::allow_overlap(&mut function);
        }
        let output = self.translate(Analysed::new(function), target, &interface);
        let output = output.map_err(|failure| Error::from_stage(self.trace.running(), failure))?;
        if options.sanitize {
            let (target, bounds) = (Target::Interpreter, Bounds::Checked);
            return Ok(Program { interface, target, subgroup_size, bounds, output, cautious: None });
        }
        let cautious = (may_overlap && caller == Caller::Dispatch).then(|| Cautious::new(module, options));
        Ok(Program { interface, target, subgroup_size, bounds: options.bounds, output, cautious })
    }

    /// Takes a function that has just been read as far as the options ask.
    fn translate(
        &mut self,
        mut function: Analysed,
        target: Target,
        interface: &Interface,
    ) -> std::result::Result<Output, Failure> {
        let (options, trace) = (self.options, &mut self.trace);
        trace.end_pass(&mut function, true)?;
        if options.sanitize {
            return Ok(Output::Sanitized(function.into_function()));
        }
        let checked_bounds = options.bounds == Bounds::Checked;
        let portable =
            Portable { branching: BranchPolicy { checked_bounds }, unrolling: target.capabilities().unrolling };
        run_passes(PORTABLE, &mut function, self.builder, &portable, trace)?;
        let Some(backend) = target.backend().filter(|_| options.probes.stop_after != Some(Phase::Optimise)) else {
            return Ok(Output::Ir(function.into_function()));
        };

        let job = Job {
            symbol: options.symbol.as_ref().unwrap_or(&interface.entry),
            buffer_slots: interface.used_bindings().len() as u32,
            push_bytes: interface.push_size,
            checked_bounds,
            is_stoppable: self.caller != Caller::Unknown,
            zeroes_its_variables: self.module.zeroes_its_variables(),
            wants_listing: options.keeps_listing,
            wants_decisions: self.record.is_some(),
            probes: &options.probes,
        };
        let group_cost = group_cost(&function);
        backend.lower(&mut function, self.builder, &job, trace)?;
        if options.probes.stop_after == Some(Phase::Lower) {
            return Ok(Output::Ir(function.into_function()));
        }
        Ok(Output::Machine { code: Box::new(backend.generate(&function, &job, trace)?), group_cost })
    }
}

/// Roughly the most wave instructions that a workgroup executes, if it has no loop.
fn group_cost(function: &Function) -> Option<u64> {
    let straight = function.body.iter().all(|(_, inst)| inst.op != Op::Loop);
    straight.then(|| function.body.len() as u64 * u64::from(function.subgroups()))
}

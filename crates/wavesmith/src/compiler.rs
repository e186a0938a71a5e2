//! Takes a module through the pipeline.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavesmith_ir::{Builder, Function, Op};
use wavesmith_opt::UnrollPolicy;
use wavesmith_rdna::{Layout, machine};
use wavesmith_x86::Code;

use crate::error::{Result, error};
use crate::overlap::Cautious;
use crate::pipeline::{self, Phase, Portable, X86};
use crate::probes::Trace;
use crate::record::{Amend, Record};
use crate::{Bounds, Interface, Kernel, Module, Options, Overlap, Target, ir_text};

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
        options.probes.check_names()?;
        // An earlier compile may have failed halfway.
        self.builder.reset();
        self.builder.keeps_shifts = false;
        let mut trace = Trace::new(&options.probes, &mut self.log, record);
        let built = catch_unwind(AssertUnwindSafe(|| build(module, options, caller, &mut self.builder, &mut trace)));
        trace.log_total();
        built.unwrap_or_else(|panic| {
            self.builder = Builder::default();
            let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(error!(Internal, "internal error in `{}`: {}", trace.running, said.unwrap_or("a panic")))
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

fn build(
    module: &Module,
    options: &Options,
    caller: Caller,
    builder: &mut Builder,
    trace: &mut Trace,
) -> Result<Program> {
    let (target, subgroup_size) = options.target.resolve(options.subgroup_size.or_else(|| module.subgroup_size()))?;
    builder.has_estimates = target.chip().is_some() && !options.sanitize;
    let (mut function, interface) = module.read(options, subgroup_size, builder, trace.record.as_deref_mut())?;
    let may_overlap = options.overlap == Overlap::Possible && wavesmith_opt::relies_on_buffers_apart(&function);
    if may_overlap && caller != Caller::Dispatch {
        wavesmith_opt::allow_overlap(&mut function);
    }
    trace.finished_ir(&mut function, true)?;
    if options.sanitize {
        let (target, bounds, output) = (Target::Interpreter, Bounds::Checked, Output::Sanitized(function));
        return Ok(Program { interface, target, subgroup_size, bounds, output, cautious: None });
    }
    if target.level().is_some() {
        module.refuse_estimates(&function)?;
    }
    let checked_bounds = options.bounds == Bounds::Checked;
    let unrolling = if target.chip().is_some() { UnrollPolicy::GPU } else { UnrollPolicy::CPU };
    pipeline::optimise(&mut function, builder, &Portable { unrolling, checked_bounds }, trace)?;

    let stop_after = options.probes.stop_after;
    let buffer_slots = interface.used_bindings().len() as u32;
    let output = match (target.level(), target.chip()) {
        _ if stop_after == Some(Phase::Optimise) => Output::Ir(function),
        (None, None) => Output::Ir(function),
        (None, Some(chip)) => {
            let rdna = wavesmith_rdna::Options {
                chip,
                symbol: options.symbol.as_ref().unwrap_or(&interface.entry).clone(),
                layout: Layout { buffers: buffer_slots, push_bytes: interface.push_size },
                checked_bounds,
                zeroes_its_variables: module.zeroes_its_variables(),
                registers: options.probes.registers,
                check: options.probes.verify,
                machine: machine::Options { listing: options.listing, ..Default::default() },
            };
            pipeline::lower_rdna(&mut function, builder, &rdna, trace)?;
            match stop_after {
                Some(_) => Output::Ir(function),
                None => Output::Rdna(pipeline::generate_rdna(&function, &rdna, trace)?),
            }
        }
        (Some(level), _) => {
            let group_cost = group_cost(&function);
            let x86 = X86 {
                level,
                checked_bounds,
                buffer_slots,
                stoppable: caller != Caller::Unknown,
                groups_per_wave: 1.into(),
                lanes: None.into(),
            };
            pipeline::lower_x86(&mut function, builder, &x86, trace)?;
            match stop_after {
                Some(_) => Output::Ir(function),
                None => Output::X86 {
                    code: pipeline::generate_x86(&function, &x86, trace)?,
                    group_cost,
                    groups_per_wave: x86.groups_per_wave.get(),
                },
            }
        }
    };
    let cautious = (may_overlap && caller == Caller::Dispatch).then(|| Cautious::new(module, options));
    Ok(Program { interface, target, subgroup_size, bounds: options.bounds, output, cautious })
}

/// Roughly the most wave instructions that a workgroup executes, if it has no loop.
fn group_cost(function: &Function) -> Option<u64> {
    let straight = function.body.iter().all(|(_, inst)| inst.op != Op::Loop);
    straight.then(|| function.body.len() as u64 * u64::from(function.subgroups()))
}

/// A compiled kernel that is not loaded.
pub struct Program {
    /// With the workgroup size that the source has, whatever lowering made of it.
    pub interface: Interface,
    /// Never `Native`.
    pub target: Target,
    /// As the kernel sees it.
    pub subgroup_size: u32,
    pub(crate) bounds: Bounds,
    pub(crate) output: Output,
    /// Present if `output` is only right for buffers that lie apart.
    pub(crate) cautious: Option<Cautious>,
}

pub(crate) enum Output {
    Ir(Function),
    /// As it was read, with notes for the sanitizer.
    Sanitized(Function),
    X86 {
        code: Code,
        group_cost: Option<u64>,
        groups_per_wave: u32,
    },
    Rdna(wavesmith_rdna::Code),
}

impl Program {
    /// Makes the program callable.
    pub fn load(self) -> Result<Kernel> {
        Kernel::load(self)
    }

    /// The machine code and then its constants, with the length of the first part.
    pub fn machine_code(&self) -> Option<(&[u8], usize)> {
        self.code().map(|code| (&code.bytes[..], code.text_bytes))
    }

    /// The result for an AMD target.
    pub fn code_object(&self) -> Option<&wavesmith_rdna::Code> {
        if let Output::Rdna(code) = &self.output { Some(code) } else { None }
    }

    /// The memory that each calling thread must supply.
    pub fn scratch_bytes(&self) -> usize {
        self.code().map_or(0, |code| code.scratch_bytes)
    }

    /// The text that [`Module::from_ir`] reads, if no machine code was made.
    pub fn ir(&self) -> Option<String> {
        let (Output::Ir(function) | Output::Sanitized(function)) = &self.output else { return None };
        Some(ir_text::print(function, &self.interface))
    }

    /// The assembly, or the IR if no machine code was made. A code object has it only if the options asked.
    #[cfg(feature = "listing")]
    pub fn listing(&self) -> String {
        let assembly = self.machine_code().map(|code| crate::assembly::listing(&self.interface.entry, code));
        assembly.or_else(|| self.code_object()?.output.listing.clone()).or_else(|| self.ir()).unwrap_or_default()
    }

    /// Named figures. Without machine code, only the IR's instructions are counted.
    pub fn stats(&self) -> Vec<(&'static str, usize)> {
        let stats = match &self.output {
            Output::X86 { code, .. } => code.stats,
            Output::Ir(function) | Output::Sanitized(function) => {
                wavesmith_x86::Stats { instructions: function.body.len() as u32, ..<_>::default() }
            }
            Output::Rdna(code) => {
                let stats = code.output.stats;
                let figures = [
                    ("instructions", stats.instructions),
                    ("code_bytes", stats.code_bytes),
                    ("vector_registers", stats.vgprs),
                    ("scalar_registers", stats.sgprs),
                    ("vector_spills", code.vector_spills),
                    ("scalar_spills", code.scalar_spills),
                    ("scratch_bytes", code.scratch_bytes),
                    ("waves_per_simd", stats.waves_per_simd),
                ];
                return figures.map(|(name, figure)| (name, figure as usize)).into();
            }
        };
        vec![
            ("instructions", stats.instructions as usize),
            ("code_bytes", self.code().map_or(0, |code| code.bytes.len())),
            ("vector_registers", stats.vector_registers as usize),
            ("scalar_registers", stats.scalar_registers as usize),
            ("vector_spills", stats.vector_spills as usize),
            ("scalar_spills", stats.scalar_spills as usize),
            ("scratch_bytes", self.scratch_bytes()),
        ]
    }

    fn code(&self) -> Option<&Code> {
        if let Output::X86 { code, .. } = &self.output { Some(code) } else { None }
    }
}

//! Takes one module through the stages.

use std::time::Instant;

use wavesmith_backend::Job;
use wavesmith_ir::{Builder, Function, Op, Repertoire, Space};
use wavesmith_opt::pipeline::{Failure, PORTABLE, Phase, Portable, Trace, run_passes};
use wavesmith_opt::{Analysed, BranchPolicy, Word};

use crate::error::Result;
use crate::heat::Heat;
use crate::program::{Output, Program};
use crate::record::Record;
use crate::variants::{Tailoring, Variants};
use crate::{BindingKind, Bounds, Error, Interface, Module, Options, Overlap, Target, stages};

/// What will call the code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    /// A dispatch, which turns to a cautious form if buffers overlap.
    Dispatch,
    /// A dispatch that has done so.
    OverlappingDispatch,
    /// Code outside the library, which neither looks for overlap nor has a way to stop the kernel.
    Unknown,
}

/// One module on its way through the pipeline.
pub(super) struct Compile<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub caller: Caller,
    pub builder: &'a mut Builder,
    pub trace: Trace<'a>,
    pub record: Option<&'a mut Record>,
}

impl Compile<'_> {
    pub fn run(&mut self) -> Result<Program> {
        let start = Instant::now();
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
        // Buffers may overlap in a kernel with addresses, and still must if a pass removes the last of those.
        let keeps_overlap = options.overlap == Overlap::Possible && wavesmith_opt::uses_addresses(&function);
        if keeps_overlap || may_overlap && caller != Caller::Dispatch {
            wavesmith_opt::allow_overlap(&mut function);
        }
        let atomic_bytes = atomic_bytes(&function);
        let function = Analysed::new(function);
        let is_uniform = |slot: u32| {
            let binding = interface.used_bindings().get(slot as usize);
            binding.is_some_and(|binding| binding.kind == BindingKind::Uniform && !binding.is_table)
        };
        let tailored_words = self.may_tailor(target).then(|| Word::worth_tailoring_to(&function, is_uniform)).flatten();
        let may_be_tailored = tailored_words.is_some() || options.first_form_is_tailorable;
        let output = self.translate(function, target, &interface, may_be_tailored);
        let output = output.map_err(|failure| Error::from_stage(self.trace.running(), failure))?;
        let tailoring = tailored_words.map(|words| Tailoring { words, heat: Heat::new(start.elapsed()) });
        let minds_overlap = may_overlap && !options.sanitize;
        let has_variants =
            caller == Caller::Dispatch && (minds_overlap || interface.has_descriptors() || tailoring.is_some());
        let variants = has_variants.then(|| Variants::new(module, options, minds_overlap, tailoring));
        let (target, bounds) =
            if options.sanitize { (Target::Interpreter, Bounds::Checked) } else { (target, options.bounds) };
        let Options { printer, emulator, .. } = *options;
        Ok(Program { interface, target, subgroup_size, bounds, output, atomic_bytes, variants, printer, emulator })
    }

    fn may_tailor(&self, target: Target) -> bool {
        let Options { sanitize, is_never_tailored, probes, .. } = self.options;
        let makes_cpu_code = target.capabilities().is_cpu && !sanitize && probes.stop_after.is_none();
        makes_cpu_code && self.caller != Caller::Unknown && !is_never_tailored && !probes.disables("tailor")
    }

    /// Takes a function that has just been read as far as the options ask.
    fn translate(
        &mut self,
        mut function: Analysed,
        target: Target,
        interface: &Interface,
        may_be_tailored: bool,
    ) -> std::result::Result<Output, Failure> {
        let (options, trace) = (self.options, &mut self.trace);
        trace.end_pass(&mut function, true)?;
        if options.sanitize {
            return Ok(Output::Sanitized(function.into_function()));
        }
        // Images and tables rely on the checks even for what is valid, such as a read at an edge.
        let checked_bounds = options.bounds == Bounds::Checked || interface.has_descriptors();
        let portable =
            Portable { branching: BranchPolicy { checked_bounds }, unrolling: target.capabilities().unrolling };
        run_passes(PORTABLE, &mut function, self.builder, &portable, trace)?;
        let Some(backend) = target.backend().filter(|_| options.probes.stop_after != Some(Phase::Optimise)) else {
            return Ok(Output::Ir(function.into_function()));
        };

        let job = Job {
            symbol: options.symbol.as_ref().unwrap_or(&interface.entry),
            buffer_slots: interface.used_bindings().len() as u32,
            push_bytes: interface.pushed_bytes(),
            checked_bounds,
            is_stoppable: self.caller != Caller::Unknown,
            may_turn_rows: self.caller != Caller::Unknown,
            zeroes_its_variables: self.module.zeroes_its_variables(),
            may_be_tailored,
            launch: options.launch.as_ref(),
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

fn atomic_bytes(function: &Function) -> u32 {
    let updates = function.body.insts.iter().filter(|inst| matches!(inst.op, Op::Atomic | Op::CompareExchange));
    let shared = updates.filter(|inst| function.space_of(inst) != Some(&Space::Workgroup));
    // One on a narrower value may swap the word around it.
    shared.map(|inst| function.body.accessed_bytes(inst).max(4)).max().unwrap_or(1)
}

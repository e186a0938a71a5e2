//! The pass table, and the driver that runs it.

use std::cell::Cell;

use wavesmith_ir::{Builder, Function};
use wavesmith_opt::{self as opt, BranchPolicy, FusePolicy};
use wavesmith_rdna::Options as Rdna;
use wavesmith_x86::{Code, Level};

use crate::error::{Result, error};
use crate::probes::Trace;

/// The passes for every target, the interpreter included. What they leave is what `--emit ir` writes.
#[rustfmt::skip]
const OPTIMISE: &[Pass<Portable>] = &[
    optional("promote",  |f, b, _| opt::promote(f, b)),
    optional("branches", |f, b, c| opt::branches(f, b, &BranchPolicy { checked_bounds: c.checked_bounds })),
    optional("unroll",   |f, b, c| opt::unroll_for(f, b, &c.unrolling)),
    optional("promote",  |f, b, _| opt::promote_indexed(f, b)),
    optional("memory",   |f, b, _| opt::memory(f, b)),
    optional("simplify", |f, b, _| opt::simplify(f, b)),
    optional("branches", |f, b, c| opt::branches(f, b, &BranchPolicy { checked_bounds: c.checked_bounds })),
    optional("dead",     |f, b, _| opt::dead(f, b)),
];

/// The passes that fit the IR to x86.
#[rustfmt::skip]
const LOWER_X86: &[Pass<X86>] = &[
    optional("fuse",     |f, b, _| opt::fuse(f, b, &FusePolicy::NATIVE)),
    optional("halves",   |f, b, _| opt::widen_halves(f, b)),
    required("scans",    |f, b, _| opt::expand_scans(f, b)),
    required("legalise", |f, b, c| opt::legalise(f, b, &c.native())),
    optional("pack",     |f, b, c| opt::pack_stores(f, b, c.checked_bounds)),
    required("workgroups", |f, b, c| c.lower_workgroups(f, b)),
    optional("atomics",  |f, b, c| opt::combine_atomics(f, b, c.checked_bounds) && opt::expand_scans(f, b)),
    required("divide",   |f, b, _| opt::divide(f, b)),
    optional("simplify", |f, b, _| opt::simplify(f, b)),
    optional("rebalance", |f, b, _| opt::rebalance(f, b)),
    optional("licm",     |f, b, c| c.licm(f, b)),
    optional("dead",     |f, b, _| opt::dead(f, b)),
    optional("guess",    |f, b, c| c.guess_layouts(f, b)),
];

/// The passes that fit the IR to AMD's GPUs.
#[rustfmt::skip]
const LOWER_RDNA: &[Pass<Rdna>] = &[
    required("clear",    |f, b, c| !c.zeroes_its_variables && opt::clear_variables(f, b)),
    optional("fuse",     |f, b, _| opt::fuse(f, b, &FusePolicy::NATIVE)),
    required("legalise", |f, b, _| opt::legalise(f, b, &opt::Native::RDNA)),
    optional("pack",     |f, b, c| opt::pack_stores(f, b, c.checked_bounds)),
    optional("atomics",  |f, b, c| opt::combine_atomics(f, b, c.checked_bounds)),
    required("divide",   |f, b, _| opt::divide_by_estimates(f, b)),
    optional("simplify", |f, b, _| opt::simplify(f, b)),
    optional("rebalance", |f, b, _| opt::rebalance(f, b)),
    optional("licm",     |f, b, c| opt::licm(f, b, &opt::LicmPolicy { vector_registers: 64, checked_bounds: c.checked_bounds })),
    optional("dead",     |f, b, _| opt::dead(f, b)),
];

/// What the passes for every target may depend on.
pub(crate) struct Portable {
    pub unrolling: opt::UnrollPolicy,
    pub checked_bounds: bool,
}

/// What the x86 stages may depend on.
pub(crate) struct X86 {
    pub level: Level,
    pub checked_bounds: bool,
    pub buffer_slots: u32,
    pub stoppable: bool,
    /// How many workgroups it takes to fill a wave, once they are lowered.
    pub groups_per_wave: Cell<u32>,
    /// The lane analysis of the last pass, if that left the function as it was.
    pub lanes: Cell<Option<opt::Lanes>>,
}

impl X86 {
    fn native(&self) -> opt::Native {
        if self.level == Level::V4 { opt::Native::X86_V4 } else { opt::Native::X86_V3 }
    }

    /// How many 32-bit values of this many lanes fit in registers.
    fn vector_registers(&self, lanes: u32) -> u32 {
        let registers = if self.level == Level::V4 { 32 } else { 16 };
        registers / lanes.div_ceil(self.level.lanes())
    }

    fn lower_workgroups(&self, function: &mut Function, builder: &mut Builder) -> bool {
        let lanes = function.subgroup_size;
        let max_parts = 4 / lanes.div_ceil(self.level.lanes());
        let policy = opt::WorkgroupPolicy { vector_registers: self.vector_registers(lanes), max_parts };
        self.groups_per_wave.set(opt::lower_workgroups(function, builder, &policy));
        true
    }

    fn guess_layouts(&self, function: &mut Function, builder: &mut Builder) -> bool {
        let lanes = opt::Lanes::of(function);
        let changed = opt::guess_layouts(function, builder, &lanes, self.level.lanes());
        self.lanes.set((!changed).then_some(lanes));
        changed
    }

    fn licm(&self, function: &mut Function, builder: &mut Builder) -> bool {
        let vector_registers = self.vector_registers(function.subgroup_size);
        opt::licm(function, builder, &opt::LicmPolicy { vector_registers, checked_bounds: self.checked_bounds })
    }
}

/// Returns whether it changed the function.
type Run<Context> = fn(&mut Function, &mut Builder, &Context) -> bool;

struct Pass<Context> {
    name: &'static str,
    optional: bool,
    run: Run<Context>,
}

/// A pass that only improves the code.
const fn optional<Context>(name: &'static str, run: Run<Context>) -> Pass<Context> {
    Pass { name, optional: true, run }
}

/// A pass that later stages rely on.
const fn required<Context>(name: &'static str, run: Run<Context>) -> Pass<Context> {
    Pass { name, optional: false, run }
}

/// The parts of the pass table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The passes for every target.
    Optimise,
    /// The passes for one target.
    Lower,
}

pub(crate) fn optimise(
    function: &mut Function,
    builder: &mut Builder,
    portable: &Portable,
    trace: &mut Trace,
) -> Result<()> {
    run(OPTIMISE, function, builder, portable, trace)
}

pub(crate) fn lower_x86(function: &mut Function, builder: &mut Builder, x86: &X86, trace: &mut Trace) -> Result<()> {
    run(LOWER_X86, function, builder, x86, trace)
}

pub(crate) fn generate_x86(function: &Function, x86: &X86, trace: &mut Trace) -> Result<Code> {
    trace.running = "x86";
    let X86 { level, checked_bounds, buffer_slots, stoppable, .. } = *x86;
    let (registers, check) = (trace.probes.registers, trace.probes.verify);
    let options = wavesmith_x86::Options { level, checked_bounds, registers, check, buffer_slots, stoppable };
    let lanes = x86.lanes.take().unwrap_or_else(|| opt::Lanes::of(function));
    trace.finished("lanes");
    let record = trace.record.take().map(|record| record.x86.insert(Default::default()));
    wavesmith_x86::compile(function, &lanes, &options, record, &mut |stage| trace.finished(stage)).map_err(|cause| {
        match cause {
            wavesmith_x86::Error::TooLarge(bytes) => {
                let limit = wavesmith_x86::MAX_SCRATCH_BYTES;
                error!(TooLarge, "a workgroup needs {bytes} bytes of memory or more, and the limit is {limit}")
            }
            wavesmith_x86::Error::Internal(cause) => error!(Internal, "internal error in `x86`: {cause}"),
        }
    })
}

pub(crate) fn lower_rdna(function: &mut Function, builder: &mut Builder, rdna: &Rdna, trace: &mut Trace) -> Result<()> {
    run(LOWER_RDNA, function, builder, rdna, trace)
}

pub(crate) fn generate_rdna(function: &Function, rdna: &Rdna, trace: &mut Trace) -> Result<wavesmith_rdna::Code> {
    trace.running = "rdna";
    let record = trace.record.take().map(|record| record.rdna.insert(Default::default()));
    wavesmith_rdna::compile(function, rdna, record, &mut |stage| trace.finished(stage)).map_err(|cause| match cause {
        wavesmith_rdna::Error::Unfit(cause) => error!(Unsupported, "{cause}"),
        wavesmith_rdna::Error::Internal(cause) => error!(Internal, "internal error in `rdna`: {cause}"),
    })
}

fn run<Context>(
    passes: &[Pass<Context>],
    function: &mut Function,
    builder: &mut Builder,
    context: &Context,
    trace: &mut Trace,
) -> Result<()> {
    for pass in passes {
        if !(pass.optional && trace.probes.disables(pass.name)) {
            trace.running = pass.name;
            let changed = (pass.run)(function, builder, context);
            trace.finished_ir(function, changed)?;
        }
    }
    Ok(())
}

/// The names of the stages that leave IR, in the order in which they first run.
pub fn stages() -> Vec<&'static str> {
    [vec!["read"], pass_names(|_| true)].concat()
}

/// The names of the passes that can be disabled.
pub fn optional_passes() -> Vec<&'static str> {
    pass_names(|optional| optional)
}

fn pass_names(wanted: fn(bool) -> bool) -> Vec<&'static str> {
    let portable = OPTIMISE.iter().map(|pass| (pass.name, pass.optional));
    let mut names = Vec::new();
    let x86 = LOWER_X86.iter().map(|pass| (pass.name, pass.optional));
    for (name, optional) in portable.chain(x86).chain(LOWER_RDNA.iter().map(|pass| (pass.name, pass.optional))) {
        if wanted(optional) && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

//! The passes that fit the IR to a CPU.

use wavesmith_backend::Job;
use wavesmith_ir::{Builder, Function};
use wavesmith_opt::pipeline::{Failure, Pass, Portable, Trace, optional, required, run_passes};
use wavesmith_opt::{
    self as opt, Analysed, Bounds, BranchPolicy, Launch, LegalOps, LicmPolicy, OffsetForm, UnrollPolicy,
};

use crate::{self as cpu, RowAxes, VectorFile, WorkgroupPolicy};

#[rustfmt::skip]
pub(crate) const PASSES: &[Pass<Settings>] = &[
    optional("fuse",       |f, b, _| opt::fuse(f, b)),
    optional("halves",     |f, b, _| cpu::widen_halves(f, b)),
    optional("tailor",     |f, b, s| s.may_be_tailored && opt::tailor(f, b, s.launch.as_ref(), &s.portable())),
    required("scans",      |f, b, _| opt::expand_scans(f, b)),
    optional("direction",  |f, b, s| cpu::choose_direction(f, b, s.row_axes)),
    optional("planes",     |f, b, _| cpu::split_planes(f, b)),
    optional("addresses",  |f, b, _| opt::split_addresses(f, b, OffsetForm::ScalarAndPattern)),
    optional("quotients",  |f, b, _| cpu::narrow_quotients(f, b)),
    required("legalise",   |f, b, s| opt::legalise(f, b, &s.traits.legal_ops)),
    required("workgroups", |f, b, s| cpu::lower_workgroups(f, b, &s.workgroups())),
    optional("atomics",    |f, b, s| cpu::share_atomics(f, b, s.bounds(), &s.traits.legal_ops)),
    optional("switches",   |f, b, _| cpu::search_switches(f, b)),
    required("divide",     |f, b, _| opt::divide(f, b)),
    optional("simplify",   |f, b, _| opt::simplify(f, b)),
    optional("rebalance",  |f, b, _| opt::rebalance(f, b, OffsetForm::ScalarAndPattern)),
    optional("pack",       |f, b, s| cpu::pack_records(f, b, s.bounds(), s.traits.lanes)),
    optional("licm",       |f, b, s| opt::licm(f, b, &s.licm(f))),
    optional("dead",       |f, b, _| opt::dead(f, b)),
    optional("blocking",   |f, b, s| cpu::block_sums(f, b, s.vector_file())),
    optional("resampling", |f, b, s| cpu::permute_resampled(f, b, s.bounds(), s.traits.lanes)),
    optional("guess",      |f, b, s| cpu::guess_strides(f, b, s.traits.lanes)),
    optional("devices",    |f, b, _| cpu::test_device_accesses(f, b)),
];

/// What the passes know of a processor.
#[derive(Clone, Copy)]
pub struct Traits {
    /// The number of 32-bit lanes in a vector register.
    pub lanes: u32,
    pub vector_registers: u32,
    /// The most vector registers that one value may span in a wave that is wider than its subgroup.
    pub max_parts: u32,
    pub legal_ops: LegalOps,
}

pub(crate) struct Settings {
    traits: Traits,
    checked_bounds: bool,
    row_axes: RowAxes,
    may_be_tailored: bool,
    launch: Option<Launch>,
    may_regroup: bool,
}

/// Runs the passes on a function that has been through the portable ones.
pub fn lower(
    traits: Traits,
    function: &mut Analysed,
    builder: &mut Builder,
    job: &Job,
    trace: &mut Trace,
) -> Result<(), Failure> {
    let row_axes = if job.may_turn_rows { RowAxes::Any } else { RowAxes::OnlyX };
    let may_regroup = job.refinements().regroup;
    let Job { checked_bounds, may_be_tailored, launch, .. } = *job;
    let settings = Settings { traits, checked_bounds, row_axes, may_be_tailored, launch: launch.cloned(), may_regroup };
    run_passes(PASSES, function, builder, &settings, trace)
}

impl Settings {
    fn bounds(&self) -> Bounds {
        Bounds::checked_if(self.checked_bounds)
    }

    fn portable(&self) -> Portable {
        Portable { branching: BranchPolicy { checked_bounds: self.checked_bounds }, unrolling: UnrollPolicy::CPU }
    }

    fn vector_file(&self) -> VectorFile {
        VectorFile { registers: self.traits.vector_registers, lanes: self.traits.lanes }
    }

    /// The registers that a 32-bit value of the function's wave spans.
    fn parts(&self, function: &Function) -> u32 {
        function.subgroup_size.div_ceil(self.traits.lanes)
    }

    fn workgroups(&self) -> WorkgroupPolicy {
        WorkgroupPolicy { file: self.vector_file(), max_parts: self.traits.max_parts, may_regroup: self.may_regroup }
    }

    fn licm(&self, function: &Function) -> LicmPolicy {
        let vector_registers = self.traits.vector_registers / self.parts(function);
        LicmPolicy { vector_registers, bounds: self.bounds() }
    }
}

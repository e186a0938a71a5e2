//! The passes that fit the IR to x86.

use wavesmith_cpu::{self as cpu, RowAxes, WorkgroupPolicy};
use wavesmith_ir::Function;
use wavesmith_opt::pipeline::{Pass, optional, required};
use wavesmith_opt::{self as opt, Bounds, LegalOps, LicmPolicy, OffsetForm};

use crate::Level;

/// The most vector registers that one value of a wave may span.
const MAX_PARTS: u32 = 4;

#[rustfmt::skip]
pub const PASSES: &[Pass<Settings>] = &[
    optional("fuse",       |f, b, _| opt::fuse(f, b)),
    optional("halves",     |f, b, _| cpu::widen_halves(f, b)),
    required("scans",      |f, b, _| opt::expand_scans(f, b)),
    optional("direction",  |f, b, s| cpu::choose_direction(f, b, s.row_axes)),
    optional("addresses",  |f, b, _| opt::split_addresses(f, b, OffsetForm::ScalarAndPattern)),
    optional("quotients",  |f, b, _| cpu::narrow_quotients(f, b)),
    required("legalise",   |f, b, s| opt::legalise(f, b, &s.level.legal_ops())),
    required("workgroups", |f, b, s| cpu::lower_workgroups(f, b, &s.workgroups(f))),
    optional("atomics",    |f, b, s| cpu::share_atomics(f, b, s.bounds(), &s.level.legal_ops())),
    optional("switches",   |f, b, _| cpu::search_switches(f, b)),
    required("divide",     |f, b, _| opt::divide(f, b)),
    optional("simplify",   |f, b, _| opt::simplify(f, b)),
    optional("rebalance",  |f, b, _| opt::rebalance(f, b, OffsetForm::ScalarAndPattern)),
    optional("pack",       |f, b, s| cpu::pack_records(f, b, s.bounds(), s.level.lanes())),
    optional("licm",       |f, b, s| opt::licm(f, b, &s.licm(f))),
    optional("dead",       |f, b, _| opt::dead(f, b)),
    optional("resampling", |f, b, s| cpu::permute_resampled(f, b, s.bounds(), s.level.lanes())),
    optional("guess",      |f, b, s| cpu::guess_strides(f, b, s.level.lanes())),
    optional("devices",    |f, b, _| cpu::test_device_accesses(f, b)),
];

pub struct Settings {
    pub level: Level,
    pub checked_bounds: bool,
    pub row_axes: RowAxes,
}

impl Level {
    pub(crate) fn legal_ops(self) -> LegalOps {
        let has_avx512 = self == Level::V4;
        LegalOps {
            rotate: has_avx512,
            leading_zeros: has_avx512,
            unsigned_conversions: has_avx512,
            bit_functions: false,
            scans: false,
            float_atomics: true,
            narrow_exchange: true,
            half_arithmetic: false,
        }
    }
}

impl Settings {
    fn bounds(&self) -> Bounds {
        Bounds::checked_if(self.checked_bounds)
    }

    /// The registers that a 32-bit value of the function's wave spans.
    fn parts(&self, function: &Function) -> u32 {
        function.subgroup_size.div_ceil(self.level.lanes())
    }

    fn workgroups(&self, function: &Function) -> WorkgroupPolicy {
        let parts = self.parts(function);
        WorkgroupPolicy { vector_registers: self.level.vector_registers() / parts, max_parts: MAX_PARTS / parts }
    }

    fn licm(&self, function: &Function) -> LicmPolicy {
        let vector_registers = self.level.vector_registers() / self.parts(function);
        LicmPolicy { vector_registers, bounds: self.bounds() }
    }
}

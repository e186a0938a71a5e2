//! The x86-64 back end, for AVX2 and AVX-512.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod absorb;
mod dump;
mod emit;
mod encode;
mod frame;
mod level;
#[cfg(feature = "listing")]
mod listing;
mod notes;
mod op;
mod passes;
mod processor;
mod registers;
mod select;
mod stages;

pub use level::Level;
use wavesmith_backend::{Backend, Capabilities, Code, Job};
use wavesmith_cpu::RowAxes;
use wavesmith_ir::{Builder, Repertoire};
use wavesmith_opt::pipeline::{Failure, Label, Precedence, Trace, labels, run_passes};
use wavesmith_opt::{Analysed, UnrollPolicy};

use self::passes::{PASSES, Settings};

impl Backend for Level {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            subgroup_sizes: match self {
                Level::V3 => &[8, 16, 32],
                Level::V4 => &[16, 32],
            },
            is_cpu: true,
            repertoire: Repertoire { rotates: self.legal_ops().rotate, estimates: false },
            unrolling: UnrollPolicy::CPU,
        }
    }

    fn missing_feature(&self) -> Option<&'static str> {
        processor::missing_feature(*self)
    }

    fn stages(&self) -> Vec<Label> {
        labels(PASSES).chain(labels(stages::STAGES)).collect()
    }

    fn order(&self) -> &'static [Precedence] {
        wavesmith_cpu::ORDER
    }

    fn lower(
        &self,
        function: &mut Analysed,
        builder: &mut Builder,
        job: &Job,
        trace: &mut Trace,
    ) -> Result<(), Failure> {
        let row_axes = if job.may_turn_rows { RowAxes::Any } else { RowAxes::OnlyX };
        let settings = Settings { level: *self, checked_bounds: job.checked_bounds, row_axes };
        run_passes(PASSES, function, builder, &settings, trace)
    }

    fn generate(&self, function: &Analysed, job: &Job, trace: &mut Trace) -> Result<Code, Failure> {
        stages::generate(function, *self, job, trace)
    }
}

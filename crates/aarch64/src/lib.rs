//! The AArch64 back end, for NEON.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod absorb;
mod dump;
mod emit;
mod encode;
mod level;
#[cfg(any(test, feature = "listing"))]
mod listing;
mod op;
mod registers;
mod select;

pub use level::Level;
use wavesmith_backend::{Backend, Capabilities, Code, CpuCode, Job};
use wavesmith_cpu::machine::dump::Assembly;
use wavesmith_cpu::machine::listing::Disassembly;
use wavesmith_cpu::machine::notes::Notes;
use wavesmith_cpu::machine::op::VECTOR;
use wavesmith_cpu::machine::{self, Cycles, Emission, Processor};
use wavesmith_cpu::select::Selection;
use wavesmith_ir::{Builder, Repertoire, Value};
use wavesmith_opt::pipeline::{Failure, Label, Precedence, Trace};
use wavesmith_opt::{Analysed, UnrollPolicy};
use wavesmith_wave::{Class, File, Program};

use self::level::{LANES, TRAITS};
use self::op::{Kind, Op, Own, Selected};

impl Backend for Level {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            subgroup_sizes: &[8, 16, 32],
            is_cpu: true,
            repertoire: Repertoire { rotates: true, estimates: false },
            unrolling: UnrollPolicy::CPU,
        }
    }

    fn missing_feature(&self) -> Option<&'static str> {
        Level::missing_feature(*self)
    }

    fn stages(&self) -> Vec<Label> {
        machine::stages::<Level>()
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
        wavesmith_cpu::lower(TRAITS, function, builder, job, trace)
    }

    fn generate(&self, function: &Analysed, job: &Job, trace: &mut Trace) -> Result<Code, Failure> {
        machine::generate(*self, function, job, trace)
    }
}

impl Processor for Level {
    type Own = Own;

    /// Small cores, such as the Cortex-A55, issue in order.
    const LATENCY: Option<Cycles<Own>> = Some(op::cycles);

    fn lanes(self) -> u32 {
        LANES
    }

    fn mask_class(self) -> Class {
        VECTOR
    }

    fn files(self, waves_take_turns: bool, limit: Option<u32>) -> [File; 3] {
        registers::files(waves_take_turns, limit)
    }

    fn register_name(self, class: Class, number: u32) -> String {
        registers::name(class, number)
    }

    fn select(self, selection: Selection<Own>) -> Result<Selected, Value> {
        select::select(selection, self.extensions())
    }

    fn fold(self, program: &mut Program<Op>, reads: &[u32]) {
        absorb::absorb(program, reads);
    }

    fn reads_memory(op: &Op) -> bool {
        op.address.is_some() || matches!(op.kind, Kind::Window(_) | Kind::Own(Own::Gather(_)))
    }

    fn emit(self, emission: Emission<Own>, notes: Option<&mut Notes>) -> Result<(CpuCode, u32), Failure> {
        emit::emit(emission, self.extensions(), notes)
    }

    #[cfg(feature = "listing")]
    fn disassemble(instructions: &[u8]) -> Option<Disassembly> {
        Some(listing::disassemble(instructions))
    }

    #[cfg(not(feature = "listing"))]
    fn disassemble(_: &[u8]) -> Option<Disassembly> {
        None
    }

    fn notation(assembly: &Assembly<Level>, op: Own, sources: Vec<String>) -> String {
        dump::notation(assembly, op, sources)
    }
}

//! The machine stages, from lowered IR to bytes.

use std::marker::PhantomData;

use wavesmith_backend::{Code, CpuCode, Decisions, Job, Runnable, Statistics, misallocated, unselectable};
use wavesmith_opt::Analysed;
use wavesmith_opt::pipeline::{Failure, Label, Machine, Stage, Trace, labels, optional, required, run_machine_stages};
use wavesmith_wave::survey::{Allocated, survey};
use wavesmith_wave::{Allocation, Class, File, allocate, check, define_constants, dump_in, prune, schedule};

use super::dump::Assembly;
use super::listing::{listing, report_lines};
use super::notes::Notes;
use super::op::{GENERAL, Kind, MASK, VECTOR};
use super::timing::Core;
use super::{Emission, Frames, Processor};
use crate::passes::PASSES;
use crate::select::{Selected, Selection};

type Outcome = Result<(), Failure>;
type Step<P> = fn(&mut Generator<P>) -> Outcome;

#[rustfmt::skip]
fn table<P: Processor>() -> [Stage<Step<P>>; 5] {
    [
        required("select",   |g| g.select()),
        optional("fold",     |g| g.fold()),
        optional("schedule", |g| g.schedule()),
        required("allocate", |g| g.allocate()),
        required("emit",     |g| g.emit()),
    ]
}

/// The passes and then the machine stages, in the order in which they run.
pub fn stages<P: Processor>() -> Vec<Label> {
    labels(PASSES).chain(labels(&table::<P>())).collect()
}

/// What the stages have made so far. Each field is empty until its stage has run.
struct Generator<'a, P: Processor> {
    function: &'a Analysed,
    processor: P,
    job: &'a Job<'a>,
    /// Only if the job wants a report.
    notes: Option<Notes>,
    selected: Selected<P::Own>,
    /// How often each register is read.
    reads: Vec<u32>,
    allocation: Option<Allocation>,
    code: Option<Code>,
}

pub fn generate<P: Processor>(
    processor: P,
    function: &Analysed,
    job: &Job,
    trace: &mut Trace,
) -> Result<Code, Failure> {
    let mut generator = Generator {
        function,
        processor,
        job,
        notes: job.wants_decisions.then(Notes::default),
        selected: Selected::empty(function, processor.lanes()),
        reads: Vec::new(),
        allocation: None,
        code: None,
    };
    run_machine_stages(&table(), &mut generator, trace)?;
    Ok(generator.code.expect("`emit` has run"))
}

impl<P: Processor> Generator<'_, P> {
    fn files(&self) -> [File; 3] {
        self.processor.files(self.selected.waves_take_turns(self.function), self.job.probes.registers)
    }

    fn select(&mut self) -> Outcome {
        let (lanes, masks) = (self.processor.lanes(), self.processor.mask_class());
        let selected =
            self.processor.select(Selection::new(self.function, self.job, lanes, masks, self.notes.as_mut()));
        self.selected = selected.map_err(|at| unselectable(self.function, at))?;
        self.reads = prune(&mut self.selected.program);
        Ok(())
    }

    fn fold(&mut self) -> Outcome {
        self.processor.fold(&mut self.selected.program, &self.reads);
        Ok(())
    }

    fn schedule(&mut self) -> Outcome {
        let files = &self.files();
        schedule(&mut self.selected.program, files, &Core::<P> { processor: PhantomData, files });
        Ok(())
    }

    fn allocate(&mut self) -> Outcome {
        let refinements = self.job.refinements();
        if !refinements.remake {
            define_constants(&mut self.selected.program, |_| Some(Kind::Rename.into()));
        }
        let (program, files) = (&self.selected.program, &self.files());
        let allocation = self.allocation.insert(allocate(program, files, refinements).map_err(misallocated)?);
        if self.job.probes.verify {
            check(program, files, allocation).map_err(misallocated)?;
        }
        if let Some(notes) = &mut self.notes {
            let name = |class, number| self.processor.register_name(class, number);
            notes.survey = survey(&self.function.body, &Allocated { program, files, allocation }, &notes.holders, name);
        }
        Ok(())
    }

    fn emit(&mut self) -> Outcome {
        let (function, job, selected) = (self.function, self.job, &self.selected);
        let allocation = self.allocation.as_ref().expect("`allocate` has run");
        let frames = Frames::new(function, selected, allocation)?;
        let (code, instructions) =
            self.processor.emit(Emission { function, job, selected, allocation, frames }, self.notes.as_mut())?;
        let usage = |class: Class| allocation.usage.get(class.file.index()).copied().unwrap_or_default();
        let reloads = |class: Class| allocation.reloads(&selected.program, class.file);
        let statistics = Statistics {
            instructions,
            code_bytes: code.bytes.len() as u32,
            vector_registers: usage(VECTOR).registers,
            scalar_registers: usage(GENERAL).registers,
            vector_spills: allocation.stores(VECTOR.file),
            scalar_spills: allocation.stores(GENERAL.file) + allocation.stores(MASK.file),
            vector_reloads: reloads(VECTOR),
            scalar_reloads: reloads(GENERAL) + reloads(MASK),
            scratch_bytes: frames.bytes,
            waves_per_simd: None,
        };
        let listing = if job.wants_listing { self.listing(&code) } else { None };
        let decisions = self.notes.take().map(|Notes { survey, accesses, parts, .. }| {
            let text = P::disassemble(&code.bytes[..code.text_bytes]);
            let lines = text.map(|text| report_lines(&parts, text)).unwrap_or_default();
            Decisions { survey, lines, accesses, ..Decisions::default() }
        });
        self.code = Some(Code { runnable: Runnable::Cpu(code), statistics, listing, decisions });
        Ok(())
    }

    fn listing(&self, code: &CpuCode) -> Option<String> {
        Some(listing(self.job.symbol, &code.bytes, code.text_bytes, P::disassemble(&code.bytes[..code.text_bytes])?))
    }
}

impl<P: Processor> Machine for Generator<'_, P> {
    fn dump(&self) -> String {
        if let Some(Code { runnable: Runnable::Cpu(code), .. }) = &self.code
            && let Some(listing) = self.listing(code)
        {
            return listing;
        }
        let notation = Assembly { selected: &self.selected, processor: self.processor };
        dump_in(notation, &self.selected.program, &self.files(), self.allocation.as_ref()).to_string()
    }
}

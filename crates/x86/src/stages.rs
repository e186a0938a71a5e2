//! The machine stages, from lowered IR to bytes.

use wavesmith_backend::{Code, CpuCode, Job, Runnable, misallocated, unselectable};
use wavesmith_opt::Analysed;
use wavesmith_opt::pipeline::{Failure, Machine, Stage, Trace, optional, required, run_machine_stages};
use wavesmith_wave::{Allocation, File, Graph, Pressure, Spill, allocate, check, dump, prune, schedule};

use crate::op::{Op, VECTOR};
use crate::record::Record;
use crate::select::{Selected, select};
use crate::{Level, MAX_SCRATCH_BYTES, emit, fold};

type Outcome = Result<(), Failure>;
type Run = fn(&mut Generator) -> Outcome;

#[rustfmt::skip]
pub const STAGES: &[Stage<Run>] = &[
    required("select",   |g| g.select()),
    optional("fold",     |g| g.fold()),
    optional("schedule", |g| g.schedule()),
    required("allocate", |g| g.allocate()),
    required("emit",     |g| g.emit()),
];

/// What the stages have made so far.
pub struct Generator<'a> {
    function: &'a Analysed,
    level: Level,
    job: &'a Job<'a>,
    record: Option<Record>,
    selection: Option<Selection>,
    allocation: Option<Allocation>,
    code: Option<Code>,
}

struct Selection {
    selected: Selected,
    /// How often each register is read.
    reads: Vec<u32>,
    files: [File; 3],
}

pub fn generate(function: &Analysed, level: Level, job: &Job, trace: &mut Trace) -> Result<Code, Failure> {
    let record = job.wants_decisions.then(Record::default);
    let mut generator = Generator { function, level, job, record, selection: None, allocation: None, code: None };
    run_machine_stages(STAGES, &mut generator, trace)?;
    Ok(generator.code.expect("`emit` has run"))
}

impl Generator<'_> {
    fn select(&mut self) -> Outcome {
        let selected = select(self.function, self.level, self.job, self.record.as_mut());
        let mut selected = selected.map_err(|at| unselectable(self.function, at))?;
        let (reads, files) = (prune(&mut selected.program), self.files(&selected));
        self.selection = Some(Selection { selected, reads, files });
        Ok(())
    }

    fn fold(&mut self) -> Outcome {
        let Selection { selected, reads, .. } = self.selection.as_mut().expect("`select` has run");
        fold::fold(&mut selected.program, reads, self.level, selected.size);
        Ok(())
    }

    fn schedule(&mut self) -> Outcome {
        let Selection { selected, reads, files } = self.selection.as_mut().expect("`select` has run");
        let pressure = Pressure { file: VECTOR.file, registers: files[usize::from(VECTOR.file)].registers };
        schedule(&mut selected.program, reads, pressure, Op::reads_memory);
        Ok(())
    }

    fn allocate(&mut self) -> Outcome {
        let Selection { selected, files, .. } = self.selection.as_ref().expect("`select` has run");
        let allocation = allocate(&selected.program, files).map_err(misallocated)?;
        if self.job.probes.verify {
            check(&selected.program, files, &allocation).map_err(misallocated)?;
        }
        if let Some(record) = &mut self.record {
            record.survey(&self.function.body, selected, files, &allocation);
        }
        self.allocation = Some(allocation);
        Ok(())
    }

    fn emit(&mut self) -> Outcome {
        let selected = &self.selection.as_ref().expect("`select` has run").selected;
        let allocation = self.allocation.as_ref().expect("`allocate` has run");
        let emitted = emit::emit(self.function, selected, allocation, self.level, self.job, self.record.as_mut());
        let (code, statistics) = emitted.map_err(|bytes| {
            let limit = MAX_SCRATCH_BYTES;
            Failure::TooLarge(format!("a workgroup needs {bytes} bytes of memory or more, and the limit is {limit}"))
        })?;
        let listing = self.job.wants_listing.then(|| listing(self.job.symbol, &code)).flatten();
        let decisions = self.record.take().map(|record| record.into_decisions(&code));
        self.code = Some(Code { runnable: Runnable::Cpu(code), statistics, listing, decisions });
        Ok(())
    }

    /// In the order of the classes in [`op`](crate::op).
    fn files(&self, selected: &Selected) -> [File; 3] {
        let general = emit::GENERAL_REGISTERS.len() as u32 - u32::from(selected.waves_take_turns(self.function));
        let masks = if self.level == Level::V4 { 7 } else { 0 };
        let sizes = [("general", general, 4), ("vector", self.level.vector_registers(), 4), ("mask", masks, 2)];
        sizes.map(|(name, all, least)| File {
            name,
            registers: self.job.probes.registers.map_or(all, |wanted| wanted.max(least).min(all)),
            graph: Graph::Linear,
            spill: Spill::Memory,
        })
    }
}

impl Machine for Generator<'_> {
    fn dump(&self) -> String {
        let assembly = self.code.as_ref().and_then(|code| match &code.runnable {
            Runnable::Cpu(code) => listing(self.job.symbol, code),
            Runnable::Gpu(_) => None,
        });
        let Selection { selected, files, .. } = self.selection.as_ref().expect("`select` has run");
        assembly.unwrap_or_else(|| dump(&selected.program, files, self.allocation.as_ref()).to_string())
    }
}

#[cfg(feature = "listing")]
fn listing(symbol: &str, code: &CpuCode) -> Option<String> {
    Some(crate::listing::listing(symbol, (&code.bytes, code.text_bytes)))
}

#[cfg(not(feature = "listing"))]
fn listing(_: &str, _: &CpuCode) -> Option<String> {
    None
}

//! The machine stages, from lowered IR to bytes.

use wavesmith_backend::{Code, CpuCode, Job, Runnable, misallocated, unselectable};
use wavesmith_opt::Analysed;
use wavesmith_opt::pipeline::{Failure, Machine, Stage, Trace, optional, required, run_machine_stages};
use wavesmith_wave::survey::Allocated;
use wavesmith_wave::{Allocation, File, allocate, check, define_constants, dump_in, prune, schedule};

use crate::absorb::absorb;
use crate::dump::Assembly;
use crate::emit::emit;
use crate::notes::Notes;
use crate::op::{Kind, Op, VECTOR};
use crate::select::{Selected, select};
use crate::{Level, registers};

type Outcome = Result<(), Failure>;
type Step = fn(&mut Generator) -> Outcome;

#[rustfmt::skip]
pub const STAGES: &[Stage<Step>] = &[
    required("select",   |g| g.select()),
    optional("fold",     |g| g.fold()),
    optional("schedule", |g| g.schedule()),
    required("allocate", |g| g.allocate()),
    required("emit",     |g| g.emit()),
];

/// What the stages have made so far. Each field is empty until its stage has run.
pub struct Generator<'a> {
    function: &'a Analysed,
    level: Level,
    job: &'a Job<'a>,
    /// Only if the job wants a report.
    notes: Option<Notes>,
    selected: Selected,
    /// How often each register is read.
    reads: Vec<u32>,
    allocation: Option<Allocation>,
    code: Option<Code>,
}

pub fn generate(function: &Analysed, level: Level, job: &Job, trace: &mut Trace) -> Result<Code, Failure> {
    let mut generator = Generator {
        function,
        level,
        job,
        notes: job.wants_decisions.then(Notes::default),
        selected: Selected::empty(function, level),
        reads: Vec::new(),
        allocation: None,
        code: None,
    };
    run_machine_stages(STAGES, &mut generator, trace)?;
    Ok(generator.code.expect("`emit` has run"))
}

impl Generator<'_> {
    fn files(&self) -> [File; 3] {
        registers::files(self.level, self.selected.waves_take_turns(self.function), self.job.probes.registers)
    }

    fn select(&mut self) -> Outcome {
        let selected = select(self.function, self.level, self.job, self.notes.as_mut());
        self.selected = selected.map_err(|at| unselectable(self.function, at))?;
        self.reads = prune(&mut self.selected.program);
        Ok(())
    }

    fn fold(&mut self) -> Outcome {
        absorb(&mut self.selected.program, &self.reads, self.level);
        Ok(())
    }

    fn schedule(&mut self) -> Outcome {
        let registers = self.files()[VECTOR.file.index()].registers;
        schedule(&mut self.selected.program, &self.reads, VECTOR.file, registers, Op::reads_memory);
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
            notes.take_survey(&self.function.body, self.level, &Allocated { program, files, allocation });
        }
        Ok(())
    }

    fn emit(&mut self) -> Outcome {
        let allocation = self.allocation.as_ref().expect("`allocate` has run");
        let (code, statistics) =
            emit(self.function, &self.selected, allocation, self.level, self.job, self.notes.as_mut())?;
        let listing = if self.job.wants_listing { listing(self.job.symbol, &code) } else { None };
        let decisions = self.notes.take().map(|notes| notes.into_decisions(&code));
        self.code = Some(Code { runnable: Runnable::Cpu(code), statistics, listing, decisions });
        Ok(())
    }
}

impl Machine for Generator<'_> {
    fn dump(&self) -> String {
        if let Some(Code { runnable: Runnable::Cpu(code), .. }) = &self.code
            && let Some(listing) = listing(self.job.symbol, code)
        {
            return listing;
        }
        let notation = Assembly { selected: &self.selected, level: self.level };
        dump_in(notation, &self.selected.program, &self.files(), self.allocation.as_ref()).to_string()
    }
}

#[cfg(feature = "listing")]
fn listing(symbol: &str, code: &CpuCode) -> Option<String> {
    Some(crate::listing::listing(symbol, &code.bytes, code.text_bytes))
}

#[cfg(not(feature = "listing"))]
fn listing(_: &str, _: &CpuCode) -> Option<String> {
    None
}

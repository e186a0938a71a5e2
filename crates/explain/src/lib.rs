//! Reports on what the compiler made of a kernel: findings, references, and a page that links source to machine code.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` command.

mod disassembly;
mod findings;
mod flow;
mod history;
pub mod json;
mod page;
mod profile;
mod refs;
mod source;
mod stages;
mod terminal;
mod values;

use std::io::Write;

use anyhow::{Context, Result};
use wavesmith::internal::{Counted, Program, Record};
use wavesmith::{Compiler, Kernel, Module, Options};
use wavesmith_backend::Decisions;
use wavesmith_ir::{Function, Space, Value};
use wavesmith_wave::survey::Survey;

use self::history::{History, Stage};
use self::profile::{Measurements, Profile};
use self::source::Source;
use self::terminal::printable;

/// A kernel, and all that is known of its compile.
struct Subject<'a> {
    program: &'a Program,
    source: &'a Source,
    history: History<'a>,
    profile: Option<Profile<'a>>,
    is_strict: bool,
}

impl<'a> Subject<'a> {
    /// What an access of a stage touches, as a sentence names it.
    fn memory_of(&self, stage: &Stage, access: Value) -> String {
        let Function { body, regions, .. } = stage.function;
        let interface = &self.program.interface;
        match body.region_of(&body[access]).map(|region| (stage.region_name(region), &regions[region].space)) {
            Some(("", Space::Push)) => "the push constants".into(),
            Some(("", _)) => "an unnamed array".into(),
            Some((name, _)) => format!("`{name}`"),
            None if !interface.uses_device_addresses => "an array of descriptors".into(),
            None if interface.bindings.iter().all(|binding| !binding.is_table) => "a device address".into(),
            None => "a device address or an array of descriptors".into(),
        }
    }

    /// `None` for the interpreter.
    fn survey(&self) -> Option<&'a Survey> {
        self.decisions().map(|decisions| &decisions.survey)
    }

    /// `None` for the interpreter.
    fn decisions(&self) -> Option<&'a Decisions> {
        self.program.code()?.decisions.as_ref()
    }

    /// Figures of the finished code, each with what it counts.
    fn figures(&self) -> Vec<(String, &'static str)> {
        let statistics = self.program.statistics();
        let [x, y, z] = self.program.interface.workgroup_size;
        let mut figures = vec![(format!("{x}x{y}x{z}"), "workgroup")];
        figures.push((self.history.last().function.subgroup_size.to_string(), "lanes"));
        figures.push((statistics.instructions.to_string(), "instructions"));
        if let Some(survey) = self.survey() {
            figures.push((statistics.vector_registers.to_string(), "vector registers"));
            figures.push((statistics.scalar_registers.to_string(), "scalar registers"));
            // The findings and the plots count the same traffic.
            let spills = survey.traffic.iter().filter(|traffic| traffic.is_store).count();
            figures.push((spills.to_string(), if spills == 1 { "spill" } else { "spills" }));
        }
        if let Some(occupancy) = self.decisions().and_then(|decisions| decisions.occupancy) {
            figures.push((format!("{} of {}", occupancy.waves, occupancy.most_waves), "waves per SIMD"));
        }
        figures
    }
}

/// One compile of a kernel, with all that it did.
pub struct Explanation {
    pub program: Program,
    record: Record,
    source: Source,
    measurements: Option<Measurements>,
    module: Module,
    options: Options,
}

impl Explanation {
    /// Compiles `module`, for which `file` stands in reports.
    pub fn new(
        compiler: &mut Compiler,
        module: &Module,
        options: &Options,
        file: &str,
    ) -> Result<Self, wavesmith::Error> {
        let (program, record) = compiler.explain(module, options)?;
        let source = Source::new(&record, file);
        Ok(Explanation {
            program,
            record,
            source,
            measurements: None,
            module: module.clone(),
            options: options.clone(),
        })
    }

    /// Measures a dispatch, by which the reports then rank. `dispatch` is called many times. It must run the kernel that
    /// it is given on the calling thread alone, each time from the same inputs.
    pub fn measure(&mut self, dispatch: &mut dyn FnMut(&Kernel) -> Result<()>) -> Result<()> {
        let last = &self.record.stages.last().expect("reading is a stage").function;
        let counter = self.program.counter(last)?;
        dispatch(&counter)?;
        match counter.take_counts(&self.options).context("a dispatch of no workgroups can't be measured")? {
            Counted::Counts(counts) => self.measurements = Some(Measurements::take(&self.program, counts, dispatch)?),
            Counted::Needs(options) => {
                *self = Explanation::new(&mut Compiler::new(), &self.module, &options, &self.source.path)?;
                self.measure(dispatch)?;
            }
        }
        Ok(())
    }

    /// The `top` things that cost the kernel time, costliest first, for a terminal.
    pub fn write_findings(&self, top: usize, to: &mut dyn Write) -> Result<()> {
        terminal::print(&self.subject(), top, to)
    }

    /// The HTML page.
    pub fn write_page(&self, to: &mut dyn Write) -> Result<()> {
        page::write(&self.subject(), to)
    }

    /// Where the source uses `name` and what became of each use, for a terminal.
    pub fn references(&self, name: &str) -> Result<String> {
        Ok(refs::report(&self.subject(), name)?.iter().map(|line| printable(line) + "\n").collect())
    }

    fn subject(&self) -> Subject<'_> {
        let Explanation { program, record, source, measurements, options, .. } = self;
        let (history, decisions) =
            (History::new(record, source), program.code().and_then(|code| code.decisions.as_ref()));
        let profile = |measured| Profile::new(measured, history.last(), decisions, source.rows.len());
        Subject {
            program,
            source,
            profile: measurements.as_ref().map(profile),
            history,
            is_strict: options.is_strict(),
        }
    }
}

/// As in "1 value" and "2 values".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first `most` items, and how many more there are.
fn abridged(items: &[String], most: usize) -> String {
    match items.split_at_checked(most) {
        Some((shown, rest @ [_, _, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

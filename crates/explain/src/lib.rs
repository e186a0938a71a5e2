//! Reports on what the compiler made of a kernel: findings, references, and a page that links source to machine code.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` command.

mod disassembly;
mod findings;
mod flow;
mod history;
pub mod json;
mod page;
mod refs;
mod source;
mod stages;
mod values;

use std::io::Write;

use anyhow::Result;
use wavesmith::internal::{Program, Record};
use wavesmith::{Compiler, Module, Options};
use wavesmith_backend::Decisions;
use wavesmith_wave::survey::Survey;

use self::findings::Finding;
use self::history::History;
use self::source::Source;

/// The terminal gets this much of a source line.
const LONGEST_EXCERPT: usize = 160;

/// A kernel, and all that is known of its compile.
struct Subject<'a> {
    program: &'a Program,
    source: &'a Source,
    history: History<'a>,
    is_strict: bool,
}

impl<'a> Subject<'a> {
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
        if self.survey().is_some() {
            figures.push((statistics.vector_registers.to_string(), "vector registers"));
            figures.push((statistics.scalar_registers.to_string(), "scalar registers"));
            figures.push(((statistics.vector_spills + statistics.scalar_spills).to_string(), "spills"));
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
    is_strict: bool,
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
        Ok(Explanation { program, record, source, is_strict: options.is_strict() })
    }

    /// What costs the kernel time, costliest first, for a terminal.
    pub fn write_findings(&self, to: &mut dyn Write) -> Result<()> {
        print_findings(&self.subject(), to)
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
        let Explanation { program, record, source, is_strict } = self;
        Subject { program, source, history: History::new(record, source), is_strict: *is_strict }
    }
}

fn print_findings(subject: &Subject, to: &mut dyn Write) -> Result<()> {
    let figures = Vec::from_iter(subject.figures().iter().map(|(figure, what)| format!("{figure} {what}")));
    let Program { interface, target, .. } = subject.program;
    print_line(to, &format!("{} for {target}: {}", interface.entry, figures.join(", ")))?;
    let findings = findings::find(subject);
    if findings.is_empty() {
        writeln!(to, "\nNo findings.")?;
    }
    for Finding { row, title, why, count, .. } in findings {
        let times = if count > 1 { format!(" ({count} times)") } else { String::new() };
        writeln!(to)?;
        print_line(to, &format!("{}: {title}{times}", subject.source.place(row)))?;
        row.iter().try_for_each(|&row| print_line(to, &format!("  | {}", excerpt(&subject.source.rows[row].text))))?;
        print_line(to, &format!("  {why}"))?;
    }
    Ok(())
}

fn excerpt(line: &str) -> String {
    let line = line.trim();
    line.char_indices().nth(LONGEST_EXCERPT).map_or(line.to_owned(), |(end, _)| format!("{}...", &line[..end]))
}

fn print_line(to: &mut dyn Write, line: &str) -> Result<()> {
    Ok(writeln!(to, "{}", printable(line))?)
}

/// A kernel's text must not steer the terminal.
fn printable(line: &str) -> String {
    line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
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

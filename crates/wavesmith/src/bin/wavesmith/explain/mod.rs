//! `wavesmith explain`.

mod code;
mod disassembly;
mod findings;
mod flow;
mod history;
mod lets;
mod page;
mod refs;
mod source;
mod stages;
mod values;

use std::io::Write;

use anyhow::Result;
use wavesmith::Compiler;
use wavesmith::internal::{Program, Record};
use wavesmith_wave::survey::Survey;

use self::findings::Finding;
use self::history::History;
use self::source::Source;
use crate::arguments::{Explain, Float};
use crate::compile::{self, Loaded};
use crate::output;

/// The terminal gets this much of a source line.
const LONGEST_EXCERPT: usize = 160;

/// A kernel, and all that is known of its compile.
struct Subject<'a> {
    program: &'a Program,
    record: &'a Record,
    source: &'a Source,
    history: History<'a>,
    is_strict: bool,
}

impl<'a> Subject<'a> {
    /// `None` for the interpreter.
    fn survey(&self) -> Option<&'a Survey> {
        let record = self.record;
        record.x86.as_ref().map(|x86| &x86.survey).or(record.rdna.as_ref().map(|rdna| &rdna.survey))
    }

    /// Figures of the finished code, each with what it counts.
    fn figures(&self) -> Vec<(String, &'static str)> {
        let stats = self.program.stats();
        let stat = |name| stats.iter().find(|stat| stat.0 == name).map_or(0, |stat| stat.1);
        let [x, y, z] = self.program.interface.workgroup_size;
        let mut figures = vec![(format!("{x}x{y}x{z}"), "workgroup")];
        figures.push((self.history.last().function.subgroup_size.to_string(), "lanes"));
        figures.push((stat("instructions").to_string(), "instructions"));
        if self.survey().is_some() {
            figures.push((stat("vector_registers").to_string(), "vector registers"));
            figures.push((stat("scalar_registers").to_string(), "scalar registers"));
            figures.push(((stat("vector_spills") + stat("scalar_spills")).to_string(), "spills"));
        }
        if let Some(rdna) = &self.record.rdna {
            figures.push((format!("{} of {}", rdna.occupancy.waves, rdna.occupancy.most_waves), "waves per SIMD"));
        }
        figures
    }
}

pub fn explain(arguments: &Explain) -> Result<()> {
    let options = compile::options(&arguments.compile, false);
    let mut compiler = Compiler::new();
    let loaded = Loaded::read(&arguments.compile.input)?;
    output::check_paths(&arguments.output, &compile::sources(&arguments.compile.input))?;
    let explained = loaded.with_module(|module| compiler.explain(module, &options, lets::with_names));
    eprint!("{}", compiler.take_log());
    let (program, record) = explained?;
    compile::warn(&arguments.compile, program.target, &program.interface);

    let source = Source::new(&record, &arguments.compile.input.kernel.display().to_string());
    let is_strict = matches!(arguments.compile.choices.float, Float::Strict);
    let history = History::new(&record, &source);
    let subject = Subject { program: &program, record: &record, source: &source, history, is_strict };
    let references = arguments.refs.as_ref().map(|name| refs::report(&subject, name)).transpose()?;
    if let Some(path) = &arguments.output {
        output::write_file(path, |to| page::write(&subject, to))?;
    }
    match references {
        Some(lines) => output::print(|to| lines.iter().try_for_each(|line| print_line(to, line))),
        None if arguments.output.is_none() => output::print(|to| print_findings(&subject, to)),
        None => Ok(()),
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

/// A kernel's text must not steer the terminal.
fn print_line(to: &mut dyn Write, line: &str) -> Result<()> {
    Ok(writeln!(to, "{}", line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}"))?)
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

//! The costliest lines and findings, as text.

use std::io::Write;

use anyhow::Result;
use wavesmith::internal::Program;

use crate::findings::{self, Finding};
use crate::profile::{Profile, RowProfile};
use crate::{Subject, counted};

/// The terminal gets this much of a source line.
const LONGEST_EXCERPT: usize = 160;

/// Lists at most `top` lines, and as many findings.
pub fn print(subject: &Subject, top: usize, to: &mut dyn Write) -> Result<()> {
    let figures = Vec::from_iter(subject.figures().iter().map(|(figure, what)| format!("{figure} {what}")));
    let Program { interface, target, .. } = subject.program;
    print_line(to, &format!("{} for {target}: {}", interface.entry, figures.join(", ")))?;
    subject.profile.iter().try_for_each(|profile| print_rows(subject, profile, top, to))?;
    let findings = findings::find(subject);
    if findings.is_empty() {
        writeln!(to, "\nNo findings.")?;
    }
    for Finding { row, title, why, count, cost, .. } in findings.iter().take(top) {
        let times = (*count > 1).then(|| format!("{count} times"));
        let share = subject.profile.as_ref().map(|profile| format!("{} of the {}", percent(*cost), profile.unit()));
        let remarks = Vec::from_iter(times.into_iter().chain(share)).join(", ");
        let remarks = if remarks.is_empty() { remarks } else { format!(" ({remarks})") };
        writeln!(to)?;
        print_line(to, &format!("{}: {title}{remarks}", subject.source.place(*row)))?;
        row.iter().try_for_each(|&row| print_line(to, &format!("  | {}", excerpt(&subject.source.rows[row].text))))?;
        print_line(to, &format!("  {why}"))?;
    }
    if let Some(more @ 1..) = findings.len().checked_sub(top) {
        writeln!(to, "\nThe report, or a larger --top, has {}.", counted(more, "more finding"))?;
        if subject.profile.is_none() {
            writeln!(to, "This order is an estimate. Given the kernel's buffers, it is measured.")?;
        }
    }
    Ok(())
}

fn print_rows(subject: &Subject, profile: &Profile, top: usize, to: &mut dyn Write) -> Result<()> {
    writeln!(to, "\n{}", profile.method())?;
    let (rows, unit) = (profile.costliest_rows(), profile.unit());
    let (rows, width) = (&rows[..top.min(rows.len())], unit.len().max("100.0%".len()));
    let place_width = rows.iter().map(|&(row, _)| subject.source.line(row).chars().count()).max().unwrap_or(0);
    if !rows.is_empty() {
        writeln!(to, "\n{unit:>width$}  lanes on")?;
    }
    for &(row, RowProfile { share, lanes }) in rows {
        let lanes = lanes.map_or("?".to_owned(), |lanes| format!("{:.0}%", 100.0 * lanes));
        let (place, text) = (subject.source.line(row), excerpt(&subject.source.rows[row].text));
        print_line(to, &format!("{:>width$}  {lanes:>8}  {place:place_width$}  {text}", percent(share)))?;
    }
    if !rows.is_empty() && profile.unplaced >= 0.01 {
        writeln!(to, "{:>width$}  {:8}  on no line, such as the loops over workgroups", percent(profile.unplaced), "")?;
    }
    Ok(())
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub fn excerpt(line: &str) -> String {
    let line = line.trim();
    line.char_indices().nth(LONGEST_EXCERPT).map_or(line.to_owned(), |(end, _)| format!("{}...", &line[..end]))
}

fn print_line(to: &mut dyn Write, line: &str) -> Result<()> {
    Ok(writeln!(to, "{}", printable(line))?)
}

/// A kernel's text must not steer the terminal.
pub fn printable(line: &str) -> String {
    line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

//! `wavesmith run --sanitize`: its progress and its report.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::json;
use wavesmith::{Dispatch, ErrorKind, Event, Finding};

use crate::arguments::Run;

/// A run that ends sooner shows no progress.
const FIRST_PROGRESS: Duration = Duration::from_secs(1);
const BETWEEN_PROGRESS: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Runs a dispatch and returns its findings. If time runs out, it prints those that it has, and fails.
pub fn dispatch(dispatch: &mut Dispatch, arguments: &Run) -> Result<Vec<Finding>> {
    let total: u128 = arguments.groups.into_iter().map(u128::from).product();
    let (began, on_terminal) = (Instant::now(), io::stderr().is_terminal());
    let mut next_progress = FIRST_PROGRESS;
    let findings = dispatch.sanitize_with_progress(&mut |done| {
        let elapsed = began.elapsed();
        if on_terminal && elapsed >= next_progress {
            eprint!("{CLEAR_LINE}sanitizing: {done} of {total} workgroups, {} s", elapsed.as_secs());
            next_progress = elapsed + BETWEEN_PROGRESS;
        }
    });
    if next_progress != FIRST_PROGRESS {
        eprint!("{CLEAR_LINE}");
    }
    match (findings, arguments.timeout) {
        (Err(error), Some(limit)) if error.kind() == ErrorKind::TimedOut => {
            print(error.findings());
            Err(anyhow!(crate::run::timed_out(limit)))
        }
        (findings, _) => Ok(findings?),
    }
}

pub fn print(findings: &[Finding]) {
    for finding in findings {
        eprintln!("error[{}]: {}", finding.kind, finding.message);
        for (index, event) in finding.events.iter().enumerate() {
            eprintln!("  {event}");
            let is_repeated = finding.events.get(index + 1).is_some_and(|next| line(next) == line(event));
            if let Some((_, number, text)) = line(event).filter(|_| !is_repeated) {
                eprintln!("  {number:>5} | {}", text.trim());
            }
        }
        eprintln!();
    }
}

fn line(event: &Event) -> Option<(&str, u32, &str)> {
    let location = event.location.as_ref()?;
    Some((&location.file, location.line, location.text.as_ref()?))
}

pub fn json(findings: &[Finding]) -> serde_json::Value {
    let event = |event: &Event| {
        let location = event.location.as_ref();
        json!({
            "action": event.action,
            "place": event.place,
            "file": location.map(|location| &location.file),
            "line": location.map(|location| location.line),
            "column": location.and_then(|location| location.column),
            "workgroup": event.workgroup,
            "invocation": event.invocation,
        })
    };
    let finding = |finding: &Finding| {
        json!({
            "kind": finding.kind.to_string(),
            "message": finding.message,
            "variable": finding.variable,
            "events": Vec::from_iter(finding.events.iter().map(event)),
        })
    };
    findings.iter().map(finding).collect()
}

/// Fails if there is a finding.
pub fn verdict(findings: &[Finding]) -> Result<()> {
    match findings.len() {
        0 => Ok(()),
        1 => Err(anyhow!("the sanitizer found 1 fault")),
        count => Err(anyhow!("the sanitizer found {count} faults")),
    }
}

//! The machine code as lines, each with the steps that it carries out.

use wavesmith::internal::instruction_lines;
use wavesmith_x86::Part;

use super::Subject;

pub struct Line {
    pub text: String,
    pub steps: Vec<u32>,
    /// It runs only when a bounds check or a guess fails.
    pub is_aside: bool,
}

/// None for the interpreter.
pub fn lines(subject: &Subject) -> Vec<Line> {
    match (&subject.record.x86, subject.program.machine_code(), &subject.record.rdna) {
        (Some(x86), Some(code), _) => x86_lines(&x86.parts, instruction_lines(code)),
        (_, _, Some(rdna)) => rdna_lines(&rdna.lines),
        _ => Vec::new(),
    }
}

fn x86_lines(parts: &[(u32, Part)], listing: Vec<(usize, String)>) -> Vec<Line> {
    let (mut lines, mut heading) = (Vec::new(), "");
    for (offset, text) in listing {
        let part = parts[parts.partition_point(|&(start, _)| start as usize <= offset) - 1].1;
        let (title, step, is_aside) = match part {
            Part::Prologue => ("entry", None, false),
            Part::Step(step) => ("kernel", Some(step), false),
            Part::Epilogue => ("exit", None, false),
            Part::SlowPath(step) => ("slow paths, for failed bounds checks and guesses", Some(step), true),
            Part::Routines => ("routines for the slow paths", None, true),
        };
        if std::mem::replace(&mut heading, title) != title {
            lines.push(Line { text: format!("; {title}"), steps: Vec::new(), is_aside });
        }
        let steps = step.into_iter().filter(|_| !is_label(&text)).collect();
        lines.push(Line { text: text.replacen("    ", "  ", usize::from(!is_label(&text))), steps, is_aside });
    }
    lines
}

/// A wait or a hint goes with the instruction after it, and a branch with the one before.
fn rdna_lines(listing: &[(String, Vec<u32>)]) -> Vec<Line> {
    let line = |(text, steps): &(String, Vec<u32>)| Line {
        text: text.replace('\t', "  "),
        steps: steps.clone(),
        is_aside: false,
    };
    let mut lines = Vec::from_iter(listing.iter().map(line));
    for block in lines.split_mut(|line| is_label(&line.text)) {
        let mut next = block.iter().rev().find_map(|line| line.steps.first().copied());
        for line in block.iter_mut().rev() {
            line.steps.extend(next.filter(|_| line.steps.is_empty()));
            next = line.steps.first().copied();
        }
    }
    lines
}

fn is_label(text: &str) -> bool {
    text.ends_with(':')
}

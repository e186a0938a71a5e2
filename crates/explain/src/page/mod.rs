//! The report: one HTML file that holds its style, its program, and its data as JSON.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value as Json, json};
use wavesmith_backend::Line;
use wavesmith_wave::survey::{FileUse, Survey, Traffic};

use super::profile::{Profile, RowProfile};
use super::source::Language;
use super::stages::{self, Changes, Text};
use super::{Subject, findings};

const PAGE: &str = include_str!("report.html");
const STYLE: &str = include_str!("report.css");
/// Each uses only those before it, until the last starts the page.
const SCRIPTS: [&str; 12] = [
    include_str!("dom.js"),
    include_str!("syntax.js"),
    include_str!("pane.js"),
    include_str!("stage.js"),
    include_str!("inspector.js"),
    include_str!("pressure.js"),
    include_str!("flow.js"),
    include_str!("profile.js"),
    include_str!("trail.js"),
    include_str!("report.js"),
    include_str!("search.js"),
    include_str!("controls.js"),
];

pub fn write(subject: &Subject, to: &mut dyn Write) -> Result<()> {
    let (head, rest) = PAGE.split_once("<!-- style -->").expect("the page has a place for its style");
    let (body, tail) = rest.split_once("<!-- scripts -->").expect("the page has a place for its scripts");
    write!(to, "{head}<style>\n{STYLE}</style>{body}")?;
    let (passes, last) = write_stages(subject, to)?;
    write_data(to, "report", &overview(subject, &passes, &last))?;
    Ok(write!(to, "<script type=\"module\">\n{}</script>{tail}", SCRIPTS.join("\n"))?)
}

/// Without a `<`, nothing in the data can end its element.
fn write_data(to: &mut dyn Write, id: &str, data: &Json) -> Result<()> {
    let text = data.to_string().replace('<', "\\u003c");
    Ok(writeln!(to, "<script type=\"application/json\" id=\"data-{id}\">{text}</script>")?)
}

/// Writes each stage that differs from the one before by itself, so that the page need parse only those that it shows.
/// Returns the list of passes, and the last text.
fn write_stages(subject: &Subject, to: &mut dyn Write) -> Result<(Vec<Json>, Text)> {
    let all = &subject.history.stages;
    let (mut text, mut changes, mut number) = (Text::new(&all[0]), None, 0);
    let mut passes = vec![json!({"name": all[0].name, "stage": 0, "changes": null})];
    for (old, new) in all.iter().zip(&all[1..]) {
        let (new_text, mut counts) = (Text::new(new), None);
        if new_text.lines != text.lines {
            write_data(to, &format!("stage-{number}"), &stages::data(subject, old, &text, changes.as_ref()))?;
            counts = Some(changes.insert(Changes::new((old, &text), (new, &new_text))).counts());
            number += 1;
        }
        passes.push(json!({"name": new.name, "stage": number, "changes": counts}));
        text = new_text;
    }
    write_data(
        to,
        &format!("stage-{number}"),
        &stages::data(subject, subject.history.last(), &text, changes.as_ref()),
    )?;
    Ok((passes, text))
}

fn overview(subject: &Subject, passes: &[Json], last: &Text) -> Json {
    let (source, program) = (subject.source, subject.program);
    let finding = |finding: &findings::Finding| {
        let findings::Finding { kind, row, at, title, why, cost, count, steps } = finding;
        let (place, number) = (row.map(|row| source.line(row)), at.and_then(|at| last.numbers[at]));
        json!({
            "kind": kind, "source": row, "place": place, "ir": at.and_then(|at| last.row(at)), "value": number,
            "title": title, "why": why, "cost": cost, "count": count, "steps": steps,
        })
    };
    json!({
        "path": source.path,
        "entry": program.interface.entry,
        "target": program.target.to_string(),
        "isAmd": program.gpu_code().is_some(),
        "figures": subject.figures(),
        "findings": Vec::from_iter(findings::find(subject).iter().map(finding)),
        "source": {
            "language": match source.language {
                Language::Wgsl | Language::Glsl => "text",
                Language::Disassembly => "disassembly",
                Language::None => "none",
            },
            "lines": Vec::from_iter(source.rows.iter().map(|row| &row.text)),
            "numbers": Vec::from_iter(source.rows.iter().map(|row| row.line)),
        },
        "passes": passes,
        "profile": subject.profile.as_ref().map(profile),
        "code": subject.decisions().map(|decisions| machine_code(&decisions.survey, &decisions.lines, last)),
    })
}

fn profile(profile: &Profile) -> Json {
    let rounded = |part: f64| (part * 1e4).round() / 1e4;
    let row = |row: &Option<RowProfile>| row.map(|row| (rounded(row.share), row.lanes.map(rounded)));
    json!({
        "method": profile.method(),
        "unit": profile.unit(),
        "source": Vec::from_iter(profile.rows.iter().map(row)),
        "code": Vec::from_iter(profile.lines.iter().copied().map(rounded)),
    })
}

fn machine_code(survey: &Survey, lines: &[Line], last: &Text) -> Json {
    let ir_rows = |line: &Line| {
        Vec::from_iter(line.steps.iter().filter_map(|&step| last.row(survey.steps[step as usize].source)))
    };
    let main = &lines[..lines.iter().position(|line| line.is_aside).unwrap_or(lines.len())];
    let along = |counts: &[u32]| {
        let levels = main.iter().scan(0, |level, line| {
            *level = line.steps.first().map_or(*level, |&step| counts[step as usize]);
            Some(*level)
        });
        Vec::from_iter(levels)
    };
    let file = |file: &FileUse| {
        let (occupied, needed) = (along(&file.occupied), along(&file.needed));
        json!({"name": file.name, "registers": file.registers, "occupied": occupied, "needed": needed})
    };
    // A step's last line is the one that does its work, unless that is a jump.
    let mut rows = vec![None; survey.steps.len()];
    for (row, line) in main.iter().enumerate() {
        for &step in &line.steps {
            let known = &mut rows[step as usize];
            *known = if is_jump(&line.text) { known.or(Some(row)) } else { Some(row) };
        }
    }
    let access = |access: &Traffic| {
        let row = rows[..=access.step as usize].iter().rev().find_map(|&row| row).unwrap_or(0);
        let number = last.numbers.0.get(access.value.index()).copied().flatten();
        (row, access.file, access.is_store, number, access.step)
    };
    let mut traffic = Vec::from_iter(survey.traffic.iter().map(access));
    traffic.sort_by_key(|access| access.0);
    json!({
        "lines": Vec::from_iter(lines.iter().map(|line| &line.text)),
        "ir": Vec::from_iter(lines.iter().map(ir_rows)),
        "main": main.len(),
        "files": Vec::from_iter(survey.files.iter().map(file)),
        "traffic": traffic,
    })
}

fn is_jump(line: &str) -> bool {
    ["j", "nop", "s_branch", "s_cbranch", "s_endpgm"].iter().any(|start| line.trim_start().starts_with(start))
}

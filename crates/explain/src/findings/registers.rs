//! Spills, and what limits a GPU's waves.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use wavesmith_backend::{Decisions, Limit, Occupancy};
use wavesmith_ir::{Op, Space, Ty, Value};
use wavesmith_wave::survey::{FileUse, HomeKind, Survey, Traffic};

use super::{Finding, weight};
use crate::history::Stage;
use crate::{Subject, counted};

/// What a GPU's store to scratch memory, or its load, costs.
const SCRATCH_COST: f64 = 4.0;
/// The share of a kernel's time that the other waves could hide, if it had only one.
const HIDDEN_SHARE: f64 = 0.25;
const NAMES_SHOWN: usize = 3;

fn depth(stage: &Stage, survey: &Survey, step: u32) -> u32 {
    stage.depths.0.get(survey.steps[step as usize].in_loop.index()).copied().unwrap_or(0)
}

fn row(stage: &Stage, at: Value) -> Option<usize> {
    *stage.rows.0.get(at.index())?
}

/// The instruction before which a file is most crowded, and what it needs there.
fn peak(survey: &Survey, file: &FileUse) -> (Value, u32) {
    let steps = survey.steps.iter().zip(&file.needed).rev();
    steps.max_by_key(|&(_, needed)| needed).map_or((Value::NONE, 0), |(step, &needed)| (step.source, needed))
}

/// The name that the author gave a value, if any. glslang calls every argument `param`.
fn own_name<'a>(stage: &Stage<'a>, value: Value) -> Option<&'a str> {
    (value != Value::NONE).then(|| stage.name_of(value)).filter(|name| !matches!(*name, "" | "param"))
}

/// For each file, a finding for each line whose values spill inside loops, and one for all other spills.
pub fn spills(subject: &Subject) -> Vec<Finding> {
    let Some(survey) = subject.survey() else { return Vec::new() };
    let stage = subject.history.last();
    let peaks = Vec::from_iter(survey.files.iter().map(|file| peak(survey, file)));
    let (mut groups, mut variables) = (BTreeMap::<_, Vec<&Traffic>>::new(), HashMap::new());
    for traffic in &survey.traffic {
        let in_loop = depth(stage, survey, traffic.step) > 0;
        let defined = row(stage, traffic.value).or_else(|| row(stage, survey.steps[traffic.step as usize].source));
        let row = match own_name(stage, traffic.value) {
            _ if !in_loop => row(stage, peaks[usize::from(traffic.file)].0),
            // A variable's values are on several lines, but are told of once.
            Some(name) => *variables.entry(name).or_insert(defined),
            None => defined,
        };
        groups.entry((traffic.file, row, in_loop)).or_default().push(traffic);
    }
    let in_slots = survey.homes.iter().filter(|home| home.kind == HomeKind::Slot).map(|home| home.value);
    let in_slots = BTreeSet::from_iter(in_slots.filter(|&value| value != Value::NONE));
    let yields = stage.function.body.insts.iter().any(|inst| inst.op == Op::Yield);
    let finding = |((number, row, in_loop), traffic): ((u8, Option<usize>, bool), Vec<&Traffic>)| {
        let (file, (crowded, needed)) = (&survey.files[usize::from(number)], peaks[usize::from(number)]);
        let values = BTreeSet::from_iter(traffic.iter().map(|traffic| traffic.value));
        let (who, is_plural) = spilled_names(stage, &traffic, file.name);
        let (verb, place) =
            (if is_plural { "spill" } else { "spills" }, if in_loop { "inside a loop" } else { "outside loops" });
        let cause = if yields && needed <= file.registers {
            "No register keeps its value across a switch between waves".into()
        } else {
            let place = subject.source.on_line(self::row(stage, crowded));
            format!("Live values need {needed} {} registers{place}, and there are {}", file.name, file.registers)
        };
        let stores = traffic.iter().filter(|traffic| traffic.is_store).count();
        let counts =
            [(stores, "spill"), (traffic.len() - stores, "reload")].into_iter().filter(|(count, _)| *count > 0);
        let counts = Vec::from_iter(counts.map(|(count, what)| counted(count, what))).join(" and ");
        let each = if subject.program.gpu_code().is_some() && file.name == "vector" { SCRATCH_COST } else { 1.0 };
        let steps = Vec::from_iter(BTreeSet::from_iter(traffic.iter().map(|traffic| traffic.step)));
        let cost = match &subject.profile {
            Some(profile) => {
                let at = |step: u32| survey.steps[step as usize].source;
                steps.iter().map(|&step| profile.at_least_a_trace(profile.steps[step as usize], at(step))).sum()
            }
            None => traffic.iter().map(|traffic| each * weight(depth(stage, survey, traffic.step))).sum(),
        };
        // An instruction is also blamed for its temporaries, but only a value that has a slot can be shown to spill.
        let spilled = values.iter().copied().filter(|value| in_slots.contains(value));
        let at = spilled.min_by_key(|&value| (self::row(stage, value) != row, own_name(stage, value).is_none()));
        let (title, why) = (format!("{who} {verb} {place}"), format!("{cause}. That takes {counts}."));
        Finding { kind: "spill", row, at, title, why, cost, count: 1, steps }
    };
    groups.into_iter().map(finding).collect()
}

/// The subject of a sentence, and whether it is plural.
fn spilled_names(stage: &Stage, traffic: &[&Traffic], file: &str) -> (String, bool) {
    let names = BTreeSet::from_iter(traffic.iter().filter_map(|traffic| own_name(stage, traffic.value)));
    // A branch is blamed for all that it passes on, each in a register of its own.
    let is_branch = |value: Value| value == Value::NONE || stage.function.body.ty(value) == Ty::Void;
    let unnamed = traffic.iter().filter(|traffic| own_name(stage, traffic.value).is_none());
    let identity = |traffic: &&Traffic| (traffic.value, is_branch(traffic.value).then_some(traffic.reg.0));
    let unnamed = BTreeSet::from_iter(unnamed.map(identity)).len();
    let mut parts = Vec::from_iter(names.iter().take(NAMES_SHOWN).map(|name| format!("`{name}`")));
    let (others, noun) = (names.len() - parts.len() + unnamed, if parts.is_empty() { "intermediate" } else { "other" });
    parts.extend((others > 0).then(|| counted(others, &format!("{noun} {file} value"))));
    let last = parts.pop().unwrap_or_default();
    (if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }, names.len() + unnamed > 1)
}

pub fn waves(subject: &Subject) -> Vec<Finding> {
    let Some(Decisions { survey, occupancy: Some(occupancy), .. }) = subject.decisions() else { return Vec::new() };
    let stage = subject.history.last();
    let Occupancy { waves, most_waves, registers, lds_bytes } = *occupancy;
    let work: f64 = (0..survey.steps.len() as u32).map(|step| weight(depth(stage, survey, step))).sum();
    let work = if subject.profile.is_some() { 1.0 } else { work };
    let cost = work * HIDDEN_SHARE * f64::from(most_waves - waves) / f64::from(most_waves);
    let finding = |what: &str, at: Option<Value>, why: String| {
        let (title, at) =
            (format!("{what} the waves to {waves} of {most_waves} per SIMD"), at.filter(|&at| at != Value::NONE));
        Finding {
            kind: "waves",
            row: at.and_then(|at| row(stage, at)),
            at,
            title,
            why,
            cost,
            count: 1,
            steps: Vec::new(),
        }
    };
    let mut findings = Vec::new();
    if let Some(Limit { used, enough }) = registers {
        let why = format!(
            "The kernel takes {used}, and needs most of them here. With {enough} or fewer, more waves would fit."
        );
        findings.push(finding("vector registers limit", Some(peak(survey, &survey.files[0]).0), why));
    }
    if let Some(Limit { used, enough }) = lds_bytes {
        let at = largest_shared(stage);
        let name = at.map(|at| subject.memory_of(stage, at)).filter(|name| name.starts_with('`'));
        let largest = name.map_or(String::new(), |name| format!(", and {name} is its largest array"));
        let why = format!("A workgroup takes {used} bytes{largest}. With {enough} or fewer, more waves would fit.");
        findings.push(finding("workgroup memory limits", at, why));
    }
    if findings.is_empty() && waves < most_waves {
        let why = format!(
            "Only whole workgroups run, and each has {}.",
            counted(stage.function.subgroups() as usize, "wave")
        );
        findings.push(finding("the workgroup's size limits", None, why));
    }
    findings
}

/// The first access to the largest region of workgroup memory.
fn largest_shared(stage: &Stage) -> Option<Value> {
    let (body, regions) = (&stage.function.body, &stage.function.regions);
    let accesses = body.iter().rev().filter(|(_, inst)| inst.op.is_access());
    let firsts =
        HashMap::<usize, Value>::from_iter(accesses.filter_map(|(at, inst)| Some((body.region_of(inst)?, at))));
    let shared = firsts.into_iter().filter(|&(region, _)| regions[region].space == Space::Workgroup);
    shared.max_by_key(|&(region, at)| (regions[region].size, std::cmp::Reverse(at))).map(|(_, at)| at)
}

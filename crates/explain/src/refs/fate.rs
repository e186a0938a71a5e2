//! What a variable became: memory, values in registers, or nothing.

use std::collections::{BTreeMap, BTreeSet};

use wavesmith_ir::{Class, Op, Space, Ty, Value};
use wavesmith_opt::Lanes;

use super::module::givers;
use crate::history::Stage;
use crate::{Subject, counted, values};

/// One phrase for each thing that it became.
pub fn of(subject: &Subject, name: &str) -> Vec<String> {
    let (history, last) = (&subject.history, subject.history.last());
    let givers = givers(&subject.source.instructions, name);
    let is_ever_named = history.stages.iter().any(|stage| !named(stage, name).is_empty());
    let own = |stage: &Stage| if is_ever_named { named(stage, name) } else { given(stage, &givers) };
    let fates = [memory(subject, name), described(subject, &own(last))].concat();
    if !fates.is_empty() {
        return fates;
    }
    let is_constant = |&giver: &usize| subject.source.instructions[giver].class.opcode.is_constant();
    vec![match history.stages.iter().rposition(|stage| !own(stage).is_empty() || !accesses(stage, name).is_empty()) {
        Some(stage) => format!(
            "nothing of its own: the `{}` pass folded or removed the last of it",
            history.stages[stage + 1].name
        ),
        None if givers.iter().any(is_constant) => "a constant, folded into its users".into(),
        None => "nothing of its own: it is a constant, another value's second name, or unused".into(),
    }]
}

fn results<'a>(stage: &Stage<'a>) -> impl Iterator<Item = Value> + use<'a> {
    let has_result = |inst: &wavesmith_ir::Inst| inst.ty != Ty::Void && inst.op.class() != Class::Floating;
    stage.function.body.iter().filter(move |(_, inst)| has_result(inst)).map(|(at, _)| at)
}

/// Of the values that `is_part` chooses, those that are not just steps toward another from the same instruction.
fn outcomes(stage: &Stage, is_part: impl Fn(Value) -> bool) -> Vec<Value> {
    let body = &stage.function.body;
    let mut is_step = vec![None; body.len()];
    for (user, inst) in body.iter() {
        for &used in body.uses(inst) {
            let stays_within =
                stage.origins[user] == stage.origins[used] && is_part(user) && body[used].op != Op::Param;
            *is_step[used.index()].get_or_insert(true) &= stays_within;
        }
    }
    results(stage).filter(|&at| is_part(at) && is_step[at.index()] != Some(true)).collect()
}

fn named(stage: &Stage, name: &str) -> Vec<Value> {
    outcomes(stage, |at| stage.name_of(at) == name)
}

fn given(stage: &Stage, givers: &BTreeSet<usize>) -> Vec<Value> {
    // A parameter only borrows its origin from an instruction nearby.
    let is_given = |at| stage.origins[at].is_some_and(|origin| givers.contains(&origin));
    outcomes(stage, |at| stage.function.body[at].op != Op::Param && is_given(at))
}

/// Each access to a region of this name, with the region.
fn accesses(stage: &Stage, name: &str) -> Vec<(usize, Value)> {
    let body = &stage.function.body;
    let all =
        body.iter().filter(|(_, inst)| inst.op.is_access()).filter_map(|(at, inst)| Some((body.region_of(inst)?, at)));
    all.filter(|&(region, _)| stage.region_name(region) == name).collect()
}

fn memory(subject: &Subject, name: &str) -> Vec<String> {
    let (last, portable) = (subject.history.last(), &subject.history.stages[subject.history.last_portable()]);
    let methods =
        BTreeMap::from_iter(subject.decisions().iter().flat_map(|decisions| decisions.accesses.iter().copied()));
    let mut regions = BTreeMap::<usize, BTreeMap<_, usize>>::new();
    for (region, at) in accesses(last, name) {
        let how = (last.function.body[at].op.name(), methods.get(&at).map(|&access| values::method(access)));
        *regions.entry(region).or_default().entry(how).or_default() += 1;
    }
    let describe = |(region, counts): (usize, BTreeMap<(&str, Option<&str>), usize>)| {
        let region = portable.function.regions.get(region).unwrap_or(&last.function.regions[region]);
        let what = match region.space {
            Space::Buffer { .. } => "a buffer".into(),
            Space::Push => "push constants".into(),
            Space::Constant(_) => format!("a constant table of {} bytes", region.size),
            Space::Workgroup => format!("{} bytes of workgroup memory", region.size),
            Space::Private => format!("{} bytes of memory for each invocation", region.size),
        };
        let count = |((op, method), count): ((&str, Option<&str>), usize)| {
            counted(count, op) + &method.map_or(String::new(), |method| format!(" ({method})"))
        };
        format!("{what}, with {}", Vec::from_iter(counts.into_iter().map(count)).join(", "))
    };
    regions.into_iter().map(describe).collect()
}

/// Values of the last stage, by line, shape and type.
fn described(subject: &Subject, own: &[Value]) -> Vec<String> {
    let last = subject.history.last();
    let lanes = Lanes::of(last.function);
    let mut groups = BTreeMap::<_, Vec<Value>>::new();
    for &at in own {
        let shape = values::shape(lanes.shape(at), last.function.subgroup_size);
        groups.entry((last.rows[at], shape, last.function.body.ty(at).name())).or_default().push(at);
    }
    let phrases = groups.into_iter().map(|((row, (class, shape), ty), own)| {
        let stride = if class == "affine" { format!(" ({shape})") } else { String::new() };
        let homes = subject.survey().map_or(String::new(), |survey| format!(", {}", values::homes(survey, &own)));
        format!("{}{stride}{}{homes}", counted(own.len(), &format!("{class} {ty} value")), subject.source.on_line(row))
    });
    phrases.collect()
}

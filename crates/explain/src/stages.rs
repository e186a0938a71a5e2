//! One stage's IR as the page shows it: its text, its values, its control flow, and what its pass changed.

use std::collections::HashMap;

use serde_json::{Value as Json, json};
use wavesmith_ir::{Body, Class, Inst, Op, Ty, Value, ValueMap, float_value};
use wavesmith_opt::{Facts, Lanes};

use crate::history::Stage;
use crate::{Subject, flow, values};

/// A function's text, and where its instructions are in it.
pub struct Text {
    pub lines: Vec<String>,
    /// A parameter is on its marker's line, and a constant on none.
    pub rows: ValueMap<Option<usize>>,
    /// The N of each `%N`.
    pub numbers: ValueMap<Option<usize>>,
}

fn has_line(inst: &Inst) -> bool {
    inst.op.class() != Class::Floating && inst.op != Op::Param
}

impl Text {
    pub fn new(stage: &Stage) -> Text {
        let body = &stage.function.body;
        // Panes are narrow, so each level gets half its indent.
        let narrowed = |line: &str| line[(line.len() - line.trim_start().len()) / 2..].to_owned();
        let lines = Vec::from_iter(stage.function.to_string().lines().map(narrowed));
        let mut row = lines.len() - body.insts.iter().filter(|inst| has_line(inst)).count() - 1;
        let rows = body.insts.iter().map(|inst| {
            row += usize::from(has_line(inst));
            (inst.op.class() != Class::Floating).then_some(row)
        });
        let mut results = 0..;
        let has_number = |inst: &Inst| inst.op.class() != Class::Floating && inst.ty != Ty::Void;
        let numbers = body.insts.iter().map(|inst| if has_number(inst) { results.next() } else { None });
        Text { rows: ValueMap(rows.collect()), numbers: ValueMap(numbers.collect()), lines }
    }

    /// `None` for `NONE` too.
    pub fn row(&self, at: Value) -> Option<usize> {
        *self.rows.0.get(at.index())?
    }

    /// For each line, what `of` says about its instruction.
    fn by_row<T: Clone + Default>(&self, body: &Body, of: impl Fn(Value) -> T) -> Vec<T> {
        let header = self.lines.len() - body.insts.iter().filter(|inst| has_line(inst)).count();
        let lined = body.iter().filter(|(_, inst)| has_line(inst));
        std::iter::repeat_n(T::default(), header).chain(lined.map(|(at, _)| of(at))).collect()
    }
}

/// How a stage differs from the one before, by line.
pub struct Changes {
    parents: Vec<Option<usize>>,
    added: Vec<usize>,
    /// Lifted out of a loop.
    moved: Vec<usize>,
    /// The line that each stood before, its text, and its row in the source.
    removed: Vec<(usize, String, Option<usize>)>,
}

impl Changes {
    /// An instruction is kept if the pass made one of it that differs at most in which values it reads.
    pub fn new((old, old_text): (&Stage, &Text), (new, new_text): (&Stage, &Text)) -> Changes {
        let (old_body, body) = (&old.function.body, &new.function.body);
        let parents = new_text.by_row(body, |at| old_text.row(new.parents[at.index()]));
        let mut changes = Changes { parents, added: Vec::new(), moved: Vec::new(), removed: Vec::new() };
        let mut copies = ValueMap::new(old_body, None);
        for (at, _) in body.iter().filter(|(_, inst)| has_line(inst)) {
            let (parent, row) = (new.parents[at.index()], new_text.row(at).unwrap_or_default());
            if parent == Value::NONE || copies[parent].is_some() || !is_alike((old_body, parent), (body, at)) {
                changes.added.push(row);
                continue;
            }
            let is_moved = new.depths[at] < old.depths[parent];
            changes.moved.extend(is_moved.then_some(row));
            copies[parent] = Some((row, is_moved));
        }
        let mut next = body.values().find_map(|at| new_text.row(at)).unwrap_or(new_text.lines.len());
        for (at, _) in old_body.iter().filter(|(_, inst)| has_line(inst)) {
            match copies[at] {
                Some((row, is_moved)) => next = if is_moved { next } else { row + 1 },
                None => changes.removed.push((
                    next,
                    old_text.lines[old_text.row(at).unwrap_or_default()].clone(),
                    old.rows[at],
                )),
            }
        }
        changes.removed.sort_by_key(|removed| removed.0);
        changes
    }

    /// The lines that were added, removed and moved.
    pub fn counts(&self) -> [usize; 3] {
        [self.added.len(), self.removed.len(), self.moved.len()]
    }
}

fn is_alike((old, before): (&Body, Value), (new, after): (&Body, Value)) -> bool {
    let (a, b) = (&old[before], &new[after]);
    let literal = |body: &Body, used: Value| Some(body[used]).filter(|inst| inst.op.class() == Class::Floating);
    (a.op, a.ty, a.aux, a.flags) == (b.op, b.ty, b.aux, b.flags)
        && (!a.op.is_access() || a.displacement() == b.displacement())
        && (a.op != Op::End || old.params(before).len() == new.params(after).len())
        && old.uses(a).iter().map(|&used| literal(old, used)).eq(new.uses(b).iter().map(|&used| literal(new, used)))
}

/// Most values share their descriptions with others, so each is written once.
#[derive(Default)]
struct Phrases {
    list: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Phrases {
    fn number(&mut self, phrase: &str) -> usize {
        self.numbers.get(phrase).copied().unwrap_or_else(|| {
            self.numbers.insert(phrase.to_owned(), self.list.len());
            self.list.push(phrase.to_owned());
            self.list.len() - 1
        })
    }
}

/// Only the last stage's values have registers. `stage.js` reads this.
pub fn data(subject: &Subject, stage: &Stage, text: &Text, changes: Option<&Changes>) -> Json {
    let (function, body) = (stage.function, &stage.function.body);
    let (lanes, facts) = (Lanes::of(function), Facts::of(function));
    let is_last = std::ptr::eq(stage, subject.history.last());
    let survey = subject.survey().filter(|_| is_last);
    let mut phrases = Phrases::default();
    let value = |at: Value| {
        let (class, shape) = values::shape(lanes.shape(at), function.subgroup_size);
        let (bits, range) = values::knowledge(function, &facts, at);
        let home = survey.map_or(String::new(), |survey| values::homes(survey, &[at]));
        let words = [stage.name_of(at), body.ty(at).name(), class, &shape, &bits, &range, &home];
        let mut fields = vec![json!(text.rows[at])];
        fields.extend(words.map(|phrase| json!(phrases.number(phrase))));
        fields.extend((body[at].op == Op::Param).then(|| incoming(body, text, at)));
        fields
    };
    let described = Vec::from_iter(body.values().filter(|&at| text.numbers[at].is_some()).map(value));
    let accesses = subject.decisions().into_iter().filter(|_| is_last).flat_map(|decisions| &decisions.accesses);
    let node = |node: flow::Node| {
        let flow::Node { first, last, size, depth, is_header, diverges, successors } = node;
        let over = match (stage.is_own[first], depth) {
            (true, _) => "own",
            (false, 1) => "workgroups",
            (false, _) => "waves",
        };
        json!([text.rows[first], text.rows[last], size, is_header.then_some(over), diverges, successors])
    };
    json!({
        "lines": text.lines,
        "source": text.by_row(body, |at| stage.rows[at]),
        "values": described,
        "phrases": phrases.list,
        "accesses": Vec::from_iter(accesses.map(|&(at, access)| (text.rows[at], values::method(access)))),
        "flow": Vec::from_iter(flow::nodes(body, &lanes.flow).into_iter().map(node)),
        "changes": changes.map(|Changes { parents, added, moved, removed }| {
            json!({"parents": parents, "added": added, "moved": moved, "removed": removed})
        }),
    })
}

/// For each way into a parameter, the branch's row, and the number of the value that it passes or a constant's text.
fn incoming(body: &Body, text: &Text, param: Value) -> Json {
    let owner = body.owner(param);
    let mut branches = match body[owner].op {
        Op::Loop => vec![owner, body[owner].partner()],
        _ => body.breaks(body[owner].partner()).collect(),
    };
    branches.sort();
    let passed = |branch: Value| {
        let value = body.uses(&body[branch])[body[param].position()];
        let passed = match (body.constant(value), body.ty(value)) {
            (None, _) => json!(text.numbers[value]),
            (Some(bits), Ty::Bool) => json!((bits == 1).to_string()),
            (Some(bits), Ty::F64) => json!(format!("{:?}", f64::from_bits(bits))),
            (Some(bits), ty) if ty.is_float() => json!(format!("{:?}", float_value(ty, bits) as f32)),
            (Some(bits), _) => json!(bits.to_string()),
        };
        json!([text.rows[branch], passed])
    };
    branches.into_iter().map(passed).collect()
}

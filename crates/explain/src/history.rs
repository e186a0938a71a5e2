//! Follows instructions from pass to pass, and back to the source.

use wavesmith::internal::Record;
use wavesmith_ir::{Body, Class, Function, Op, Value, ValueMap};
use wavesmith_opt::pipeline::{PORTABLE, labels};

use crate::source::Source;

pub struct History<'a> {
    pub stages: Vec<Stage<'a>>,
}

pub struct Stage<'a> {
    pub name: &'static str,
    pub function: &'a Function,
    pub parents: &'a [Value],
    /// The SPIR-V instruction that each one was made for, and the source's row.
    pub origins: ValueMap<Option<usize>>,
    pub rows: ValueMap<Option<usize>>,
    /// How many of the kernel's own loops are around each instruction; a loop is inside itself. Those that run
    /// workgroups and waves don't count.
    pub depths: ValueMap<u32>,
    /// For each `Loop`, whether it is the kernel's own.
    pub is_own: ValueMap<bool>,
    /// What a pass makes for an access has the name of the value that is loaded. These only lead up to it.
    is_addressing: ValueMap<bool>,
}

impl<'a> History<'a> {
    pub fn new(record: &'a Record, source: &Source) -> Self {
        let mut stages: Vec<Stage> = Vec::new();
        for recorded in &record.stages {
            let (function, before) = (&recorded.function, stages.last());
            let origin = |at: Value| match before {
                Some(before) => *before.origins.0.get(recorded.parents[at.index()].index())?,
                None => Some((*record.spirv_origins.get(at.index())?)? as usize),
            };
            let mut origins = ValueMap(function.body.values().map(origin).collect());
            if before.is_none() {
                place_loops(&function.body, &mut origins);
            }
            let mut stage = Stage {
                name: recorded.name,
                function,
                parents: &recorded.parents,
                rows: ValueMap(origins.0.iter().map(|&origin| *source.instruction_rows.get(origin?)?).collect()),
                origins,
                depths: ValueMap::new(&function.body, 0),
                is_own: ValueMap::new(&function.body, false),
                is_addressing: ValueMap::new(&function.body, false),
            };
            stage.count_loops(before);
            before.into_iter().for_each(|before| stage.find_addressing(before));
            stages.push(stage);
        }
        History { stages }
    }

    pub fn last(&self) -> &Stage<'a> {
        &self.stages[self.stages.len() - 1]
    }

    /// The number of the stage that the last run of a pass started from.
    pub fn before(&self, pass: &str) -> Option<usize> {
        self.stages.iter().rposition(|stage| stage.name == pass)?.checked_sub(1)
    }

    /// The number of the last stage before the target's own passes.
    pub fn last_portable(&self) -> usize {
        let is_portable = |stage: &&Stage| labels(PORTABLE).any(|label| label.name == stage.name);
        self.stages[1..].iter().take_while(is_portable).count()
    }

    /// What an instruction of the last stage was made from in an earlier one.
    pub fn ancestor(&self, at: Value, stage: usize) -> Option<Value> {
        let parent = |at: Value, stage: &Stage| Some(stage.parents[at.index()]).filter(|&parent| parent != Value::NONE);
        self.stages[stage + 1..].iter().rev().try_fold(at, parent)
    }

    /// For each instruction of a stage, the last that the last stage made of it.
    pub fn descendants(&self, stage: usize) -> ValueMap<Option<Value>> {
        let mut descendants = ValueMap::new(&self.stages[stage].function.body, None);
        for at in self.last().function.body.values() {
            self.ancestor(at, stage).into_iter().for_each(|ancestor| descendants[ancestor] = Some(at));
        }
        descendants
    }
}

/// The reader opens a loop at the branch that leads to it, which is often on the line before. So the loop, its
/// parameters and the blocks that it starts with are given the place of the first instruction in it.
fn place_loops(body: &Body, origins: &mut ValueMap<Option<usize>>) {
    let mut start = None;
    for (at, inst) in body.iter() {
        match (inst.op, inst.op.class()) {
            (Op::Loop, _) => start = start.or(Some(at)),
            (Op::Block | Op::Param, _) | (_, Class::Floating) => {}
            _ => {
                let origin = origins[at];
                origins.0[start.take().unwrap_or(at).index()..at.index()].fill(origin);
            }
        }
    }
}

impl<'a> Stage<'a> {
    fn count_loops(&mut self, before: Option<&Stage>) {
        let body = &self.function.body;
        let (mut open, mut depth) = (Vec::<Value>::new(), 0);
        for (at, inst) in body.iter() {
            if inst.op == Op::Loop {
                let parent = self.parents[at.index()];
                let from_loop =
                    before.filter(|before| parent != Value::NONE && before.function.body[parent].op == Op::Loop);
                self.is_own[at] = match from_loop {
                    // A loop over waves may take the origin of the loop that it is in.
                    Some(before) => {
                        before.is_own[parent] && open.last().is_none_or(|outer| self.parents[outer.index()] != parent)
                    }
                    None => self.name != "workgroups",
                };
                depth += u32::from(self.is_own[at]);
                open.push(at);
            }
            self.depths[at] = depth;
            if inst.op == Op::Continue {
                depth -= open.pop().map_or(0, |marker| u32::from(self.is_own[marker]));
            }
        }
    }

    fn find_addressing(&mut self, before: &Stage) {
        let body = &self.function.body;
        for (at, inst) in body.iter().filter(|(at, _)| self.parents[at.index()] != Value::NONE) {
            let parent = self.parents[at.index()];
            let has_its_name = body.origins[at.index()].name == before.function.body.origins[parent.index()].name;
            let is_loaded = |used: &Value| self.parents[used.index()] == parent && !self.is_addressing[*used];
            let is_result = inst.op.is_access() || inst.op == Op::Param || body.uses(inst).iter().any(is_loaded);
            self.is_addressing[at] = inst.op.class() == Class::Floating
                || has_its_name
                    && (before.is_addressing[parent] || before.function.body[parent].op.is_access() && !is_result);
        }
    }

    /// The source's name for a value, or nothing.
    pub fn name_of(&self, value: Value) -> &'a str {
        let name = if self.is_addressing[value] { 0 } else { self.function.body.origins[value.index()].name };
        &self.function.debug.names[name as usize]
    }

    pub fn region_name(&self, region: usize) -> &'a str {
        &self.function.debug.names[self.function.regions[region].name as usize]
    }
}

#[test]
fn the_portable_stages_end_where_the_targets_own_begin() {
    use wavesmith::internal::Probes;
    use wavesmith::{Compiler, Module, Options, Target};

    let module = Module::from_ir("store.ir", "region @out = buffer 0\nstore @out[0], 1");
    let probes = Probes { disabled: vec!["fuse".into()], ..Probes::default() };
    let options = Options::new().target(Target::X86_64V3).probes(probes);
    let explanation = crate::Explanation::new(&mut Compiler::new(), &module, &options, "store.ir").unwrap();
    let history = explanation.subject().history;
    let last = history.last_portable();
    assert_eq!([history.stages[last].name, history.stages[last + 1].name], ["dead", "halves"]);
}

#[test]
fn a_let_names_its_value_and_not_the_address_that_it_is_loaded_from() {
    use wavesmith::{Compiler, Module, Options, Target};

    let source = "@group(0) @binding(0) var<storage, read_write> points: array<vec2f>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            let point = points[id.x * 3 + id.y]; let square = point * point;
            points[id.x] = square.yx;
        }";
    let module = Module::from_wgsl("k.wgsl", source).unwrap();
    let options = Options::new().target(Target::X86_64V3);
    let explanation = crate::Explanation::new(&mut Compiler::new(), &module, &options, "k.wgsl").unwrap();
    for stage in &explanation.subject().history.stages {
        for name in ["point", "square"] {
            let named = stage.function.body.iter().filter(|&(at, _)| stage.name_of(at) == name);
            let types = Vec::from_iter(named.map(|(_, inst)| inst.ty.name()).filter(|&ty| ty != "void"));
            assert!(
                !types.is_empty() && types.iter().all(|&ty| ty == "f32"),
                "`{name}` after {}: {types:?}",
                stage.name
            );
        }
    }
}

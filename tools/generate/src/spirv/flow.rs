//! Blocks and loops as SPIR-V's constructs. Parameters are phis or live in variables, as do flags for the breaks that
//! SPIR-V can't make in one step.

use std::collections::BTreeSet;
use std::ops::Range;

use spirv::{Op as Spv, StorageClass};
use wavesmith_ir::{Class, Op, Ty, Value};

use super::{Id, Writer};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Switch,
    Loop,
    /// The part of a loop before its continue target.
    Round,
    /// A function's body.
    Call,
}

pub struct Construct {
    /// The block that leaving it leaves, if any.
    block: Value,
    form: Form,
    merge: Id,
    /// The blocks further out that are being left by way of `merge`.
    passing: BTreeSet<Value>,
}

impl Writer<'_> {
    pub(super) fn sequence(&mut self, mut range: Range<u32>) {
        while let Some(at) = range.next().map(Value) {
            let inst = self.body[at];
            match inst.op {
                _ if self.skipped[at] => {}
                _ if let Some(spelling) = self.notes.spellings.get(&at) => {
                    self.ids[at] = self.spelled(spelling, inst.ty)
                }
                Op::If if let cases @ [_, _, ..] = &self.cases(at, range.end)[..] => self.switch(cases),
                Op::Block => self.block(at),
                Op::Loop => self.repeat(at, Value::NONE),
                Op::If => {
                    let condition = self.id(inst.condition());
                    self.when(condition, |this, _| this.sequence(this.inside(at)));
                }
                Op::Break => {
                    self.pass(at, self.body[inst.partner()].partner());
                    self.leave(inst.partner());
                }
                Op::Param => self.ids[at] = self.load_parameter(at),
                op if op.is_access() => self.ids[at] = self.access(at),
                op if op.class() != Class::Floating => self.ids[at] = self.operation(&inst),
                _ => {}
            }
            if self.opens(at) {
                range.start = inst.partner().0 + 1;
            }
        }
    }

    /// The first instruction from `start` on that has a place in the control flow.
    fn next_placed(&self, start: Value) -> Option<Value> {
        (start.0..self.body.len() as u32).map(Value).find(|&at| self.body[at].op.class() != Class::Floating)
    }

    /// The `if`s from `first` on that each compare one word with another constant: the `if`, the word and the constant.
    fn cases(&self, first: Value, end: u32) -> Vec<(Value, Value, u32)> {
        let mut cases: Vec<(Value, Value, u32)> = Vec::new();
        let mut next = Some(first);
        while let Some(at) = next.filter(|&at| at.0 < end && self.body[at].op == Op::If)
            && let condition = self.body[self.body[at].condition()]
            && let (Op::Eq, &[selector, key]) = (condition.op, condition.operands())
            && let (Ty::I32, Some(key)) = (self.body.ty(selector), self.body.constant(key))
            && self.ids[selector] != 0
            && cases.iter().all(|case| case.1 == selector && case.2 != key as u32)
        {
            cases.push((at, selector, key as u32));
            next = self.next_placed(self.body[at].partner().next());
        }
        cases
    }

    fn switch(&mut self, cases: &[(Value, Value, u32)]) {
        let (merge, labels) = (self.new_id(), Vec::from_iter(cases.iter().map(|_| self.new_id())));
        let targets = cases.iter().zip(&labels).flat_map(|(case, &label)| [case.2, label]);
        self.say(Spv::SelectionMerge, &[merge, 0]);
        self.say(Spv::Switch, &Vec::from_iter([self.ids[cases[0].1], merge].into_iter().chain(targets)));
        self.open(Value::NONE, Form::Switch, merge);
        for (&(case, ..), label) in cases.iter().zip(labels) {
            self.start(label);
            self.sequence(self.inside(case));
            self.skipped[case] = true;
        }
        self.close();
    }

    /// The `if` and the two breaks of a block that is an if-else.
    fn as_if_else(&self, block: Value) -> Option<[Value; 3]> {
        let [last, first] = Vec::from_iter(self.body.breaks(block))[..] else { return None };
        let (end, arm_end) = (self.body[block].partner(), self.next_placed(first.next())?);
        let arm = self.body[arm_end].partner();
        let is_around = |at: Value| self.opens(at) && self.body[at].partner() > arm;
        let is_outermost = !(block.0 + 1..arm.0).map(Value).any(is_around);
        let fits = self.body[arm].op == Op::If && is_outermost && self.next_placed(last.next()) == Some(end);
        fits.then_some([arm, first, last])
    }

    fn opens(&self, at: Value) -> bool {
        matches!(self.body[at].op, Op::Block | Op::Loop | Op::If)
    }

    fn if_else(&mut self, block: Value, [arm, first, last]: [Value; 3]) {
        self.sequence(block.0 + 1..arm.0);
        let ([then, otherwise, merge], condition) =
            ([(); 3].map(|()| self.new_id()), self.id(self.body[arm].condition()));
        self.say(Spv::SelectionMerge, &[merge, 0]);
        self.say(Spv::BranchConditional, &[condition, then, otherwise]);
        let sides = [(then, arm, first), (otherwise, self.body[arm].partner(), last)].map(|(label, after, exit)| {
            self.start(label);
            self.sequence(after.0 + 1..exit.0);
            self.say(Spv::Branch, &[merge]);
            (self.arguments(exit), self.routine.label)
        });
        self.start(merge);
        for (position, param) in self.body.params(self.body[block].partner()).enumerate() {
            self.phi(param, sides.each_ref().map(|(arguments, label)| [arguments[position], *label]));
        }
    }

    fn arguments(&mut self, branch: Value) -> Vec<Id> {
        self.body.uses(&self.body[branch]).iter().map(|&argument| self.id(argument)).collect()
    }

    fn phi(&mut self, param: Value, sources: [[Id; 2]; 2]) {
        self.ids[param] = self.op(Spv::Phi, self.body.ty(param), sources.as_flattened());
        self.skipped[param] = true;
    }

    fn inside(&self, marker: Value) -> Range<u32> {
        marker.0 + 1..self.body[marker].partner().0
    }

    fn start(&mut self, label: Id) {
        self.say(Spv::Label, &[label]);
        self.routine.label = label;
    }

    fn go_on_at(&mut self, label: Id) {
        self.say(Spv::Branch, &[label]);
        self.start(label);
    }

    /// An `if`. `inside` is given the merge block, and must end its own.
    pub(super) fn when<T>(&mut self, condition: Id, inside: impl FnOnce(&mut Self, Id) -> T) -> T {
        let (then, merge) = (self.new_id(), self.new_id());
        self.say(Spv::SelectionMerge, &[merge, 0]);
        self.say(Spv::BranchConditional, &[condition, then, merge]);
        self.start(then);
        let result = inside(self, merge);
        self.start(merge);
        result
    }

    pub(super) fn declare_parameters(&mut self, marker: Value, class: StorageClass) {
        if class == StorageClass::Function && self.body.params(marker).len() > 0 && self.random.one_in(3) {
            let record = self.struct_of(self.body.params(marker));
            let variable = self.variable(class, record, &[]);
            return self.place_parameters(marker, variable);
        }
        for param in self.body.params(marker) {
            let ty = self.ty(self.body.ty(param));
            self.variables[param] = self.variable(class, ty, &[]);
        }
    }

    /// Keeps the parameters in a local struct.
    pub(super) fn place_parameters(&mut self, marker: Value, pointer: Id) {
        self.body.params(marker).for_each(|param| (self.variables[param], self.is_member[param]) = (pointer, true));
    }

    fn parameter_pointer(&mut self, param: Value) -> Id {
        if !self.is_member[param] {
            return self.variables[param];
        }
        let (ty, member) = (self.ty(self.body.ty(param)), self.word(self.body[param].position() as u32));
        let pointer = self.pointer(StorageClass::Function, ty);
        self.typed(Spv::AccessChain, pointer, &[self.variables[param], member])
    }

    pub(super) fn load_parameter(&mut self, param: Value) -> Id {
        let pointer = self.parameter_pointer(param);
        self.op(Spv::Load, self.body.ty(param), &[pointer])
    }

    fn pass(&mut self, branch: Value, marker: Value) {
        for (param, argument) in self.body.params(marker).zip(self.arguments(branch)) {
            let pointer = self.parameter_pointer(param);
            self.say(Spv::Store, &[pointer, argument]);
        }
    }

    fn set_flag(&mut self, block: Value, is_set: bool) {
        let value = self.constant(Ty::Bool, is_set.into());
        self.say(Spv::Store, &[self.variables[block], value]);
    }

    fn prepare(&mut self, block: Value) {
        let bool = self.ty(Ty::Bool);
        self.variables[block] = self.variable(StorageClass::Function, bool, &[]);
        self.set_flag(block, false);
        self.declare_parameters(self.body[block].partner(), StorageClass::Function);
    }

    pub(super) fn open(&mut self, block: Value, form: Form, merge: Id) {
        self.routine.open.push(Construct { block, form, merge, passing: BTreeSet::new() });
    }

    /// Starts the innermost construct's merge block, where those who are only passing go on outwards.
    fn close(&mut self) {
        let Construct { merge, passing, .. } = self.routine.open.pop().expect("a construct is open");
        self.start(merge);
        for block in passing {
            let is_left = self.op(Spv::Load, Ty::Bool, &[self.variables[block]]);
            self.when(is_left, |this, _| this.leave(block));
        }
    }

    fn leave(&mut self, block: Value) {
        let open = &mut self.routine.open;
        let depth = open.iter().position(|construct| construct.block == block).expect("the block is open");
        let Construct { form, merge, .. } = open[depth];
        let crosses = |form| open[depth + 1..].iter().any(|construct| construct.form == form);
        if form == Form::Call {
            self.leave_function();
        } else if crosses(Form::Loop) || form == Form::Switch && crosses(Form::Switch) {
            let inner = open.iter_mut().rfind(|construct| construct.form != Form::Round).expect("one is crossed");
            inner.passing.insert(block);
            let merge = inner.merge;
            self.set_flag(block, true);
            self.say(Spv::Branch, &[merge]);
        } else {
            self.say(Spv::Branch, &[merge]);
        }
    }

    fn block(&mut self, at: Value) {
        let (body, inside) = (self.body, self.inside(at));
        let insts = || inside.clone().map(|index| &body[Value(index)]);
        if insts().all(|inst| inst.op != Op::Break || inst.partner() >= at) && self.random.one_in(4) {
            return self.call(at, inside);
        }
        if let Some(parts) = self.as_if_else(at).filter(|_| !self.random.one_in(4)) {
            return self.if_else(at, parts);
        }
        self.prepare(at);
        let first = inside.clone().map(Value).find(|&value| body[value].op.class() == Class::Control);
        if let Some(first) = first.filter(|&first| body[first].op == Op::Loop) {
            self.sequence(inside.start..first.0);
            return self.repeat(first, at);
        }
        let [header, start, again, merge] = [(); 4].map(|()| self.new_id());
        let form = self.random.pick(&[Form::Switch, Form::Switch, Form::Loop]);
        self.go_on_at(header);
        if form == Form::Switch {
            let zero = self.word(0);
            self.say(Spv::SelectionMerge, &[merge, 0]);
            self.say(Spv::Switch, &[zero, start]);
            self.start(start);
        } else {
            self.say(Spv::LoopMerge, &[merge, again, 0]);
            self.go_on_at(start);
        }
        self.open(at, form, merge);
        self.sequence(inside);
        if form == Form::Loop {
            self.start(again);
            self.say(Spv::Branch, &[header]);
        }
        self.close();
    }

    /// A loop whose merge block is the end of `block`, if there is one.
    fn repeat(&mut self, at: Value, block: Value) {
        let (body, inside) = (self.body, self.inside(at));
        let [header, start, again, merge] = [(); 4].map(|()| self.new_id());
        let (has_phis, before) = (self.random.one_in(2), self.routine.label);
        if !has_phis {
            self.declare_parameters(at, StorageClass::Function);
            self.pass(at, at);
        }
        self.go_on_at(header);
        // Where each phi ends. Its last two words are filled in at the back edge.
        let mut phi_ends = Vec::new();
        for (param, first) in body.params(at).zip(self.arguments(at)).filter(|_| has_phis) {
            self.phi(param, [[first, before], [0, 0]]);
            phi_ends.push(self.routine.code.len());
        }
        // The IR numbers its hints as SPIR-V does.
        self.say(Spv::LoopMerge, &[merge, again, body[at].loop_hint() as u32]);
        self.go_on_at(start);
        self.open(block, Form::Loop, merge);
        // Breaking out of the round's last block is a `continue`.
        let last = inside.clone().map(Value).rfind(|&value| body[value].op == Op::End).map(|end| body[end].partner());
        if let Some(round) = last.filter(|&marker| body[marker].op == Op::Block) {
            self.sequence(inside.start..round.0);
            self.prepare(round);
            self.open(round, Form::Round, again);
            self.sequence(self.inside(round));
            self.close();
            self.sequence(self.inside(round).end + 1..inside.end);
        } else {
            self.sequence(inside.clone());
            self.go_on_at(again);
        }
        for (end, next) in phi_ends.into_iter().zip(self.arguments(Value(inside.end))) {
            self.routine.code[end - 2..end].copy_from_slice(&[next, self.routine.label]);
        }
        if !has_phis {
            self.pass(Value(inside.end), at);
        }
        self.say(Spv::Branch, &[header]);
        self.close();
        if block == Value::NONE {
            self.say(Spv::Unreachable, &[]);
        }
    }
}

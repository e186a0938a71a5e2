//! Blocks and loops as SPIR-V's constructs. Parameters live in variables, and so do flags for the breaks that SPIR-V
//! can't make in one step.

use std::collections::BTreeSet;
use std::ops::Range;

use spirv::{Op as Spv, StorageClass};
use wavesmith_ir::{Class, Op, Ty, Value};

use super::{Id, Routine, Writer, put};

#[derive(Clone, Copy, PartialEq)]
enum Shape {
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
    shape: Shape,
    merge: Id,
    /// The blocks further out that are being left by way of `merge`.
    passing: BTreeSet<Value>,
}

impl Writer<'_> {
    /// Writes a function with these parameters, from which a break out of `block` returns.
    pub(super) fn routine(&mut self, id: Id, parameters: &[Value], block: Value, range: Range<u32>) {
        let (caller, ids) = (std::mem::take(&mut self.routine), self.ids.clone());
        let types: Vec<Id> = parameters.iter().map(|&value| self.ty(self.body.ty(value))).collect();
        let void = self.ty(Ty::Void);
        let signature = self.declare(Spv::TypeFunction, &[&[void], &types[..]].concat());
        put(&mut self.routine.header, Spv::Function, &[void, id, 0, signature]);
        for (&value, ty) in parameters.iter().zip(types) {
            self.ids[value] = self.new_id();
            put(&mut self.routine.header, Spv::FunctionParameter, &[ty, self.ids[value]]);
        }
        self.routine.label = self.new_id();
        put(&mut self.routine.header, Spv::Label, &[self.routine.label]);
        self.open(block, Shape::Call, 0);
        self.sequence(range);
        if block == Value::NONE {
            self.say(Spv::Return, &[]);
        }
        self.say(Spv::FunctionEnd, &[]);
        let Routine { header, variables, code, .. } = std::mem::replace(&mut self.routine, caller);
        self.functions.extend([header, variables, code].concat());
        self.ids = ids;
    }

    fn sequence(&mut self, mut range: Range<u32>) {
        while let Some(at) = range.next().map(Value) {
            let inst = self.body[at];
            match inst.op {
                Op::Block => self.block(at),
                Op::Loop => self.repeat(at, Value::NONE),
                Op::If => {
                    let condition = self.id(inst.args[0]);
                    self.when(condition, |this, _| this.sequence(this.inside(at)));
                }
                Op::Break => {
                    self.pass(at, self.body[inst.partner()].partner());
                    self.leave(inst.partner());
                }
                Op::Param => self.ids[at] = self.op(Spv::Load, inst.ty, &[self.variables[at]]),
                op if op.is_access() => self.ids[at] = self.access(&inst),
                op if op.class() != Class::Floating => self.ids[at] = self.operation(&inst),
                _ => {}
            }
            if matches!(inst.op, Op::Block | Op::Loop | Op::If) {
                range.start = inst.partner().0 + 1;
            }
        }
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

    fn declare_parameters(&mut self, marker: Value, class: StorageClass) {
        for param in self.body.params(marker) {
            let ty = self.ty(self.body.ty(param));
            self.variables[param] = self.variable(class, ty, &[]);
        }
    }

    fn pass(&mut self, branch: Value, marker: Value) {
        for (param, &argument) in self.body.params(marker).zip(self.body.uses(&self.body[branch])) {
            let argument = self.id(argument);
            self.say(Spv::Store, &[self.variables[param], argument]);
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

    fn open(&mut self, block: Value, shape: Shape, merge: Id) {
        self.routine.open.push(Construct { block, shape, merge, passing: BTreeSet::new() });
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
        let Construct { shape, merge, .. } = open[depth];
        let crosses = |shape| open[depth + 1..].iter().any(|construct| construct.shape == shape);
        if shape == Shape::Call {
            self.say(Spv::Return, &[]);
        } else if crosses(Shape::Loop) || shape == Shape::Switch && crosses(Shape::Switch) {
            let inner = open.iter_mut().rfind(|construct| construct.shape != Shape::Round).expect("one is crossed");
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
        if insts().all(|inst| inst.op != Op::Break || inst.partner() >= at) && self.random.one_in(3) {
            let used = insts().flat_map(|inst| body.uses(inst).iter().copied());
            let free = BTreeSet::from_iter(used.filter(|&used| used < at && body[used].op.class() != Class::Floating));
            let (callee, parameters) = (self.new_id(), Vec::from_iter(free));
            self.declare_parameters(body[at].partner(), StorageClass::Private);
            self.routine(callee, &parameters, at, inside);
            let arguments = parameters.iter().map(|&value| self.ids[value]).collect();
            self.op(Spv::FunctionCall, Ty::Void, &[vec![callee], arguments].concat());
            return;
        }
        self.prepare(at);
        let first = inside.clone().map(Value).find(|&value| body[value].op.class() == Class::Control);
        if let Some(first) = first.filter(|&first| body[first].op == Op::Loop) {
            self.sequence(inside.start..first.0);
            return self.repeat(first, at);
        }
        let [header, start, again, merge] = [(); 4].map(|()| self.new_id());
        let shape = self.random.pick(&[Shape::Switch, Shape::Switch, Shape::Loop]);
        self.go_on_at(header);
        if shape == Shape::Switch {
            let zero = self.word(0);
            self.say(Spv::SelectionMerge, &[merge, 0]);
            self.say(Spv::Switch, &[zero, start]);
            self.start(start);
        } else {
            self.say(Spv::LoopMerge, &[merge, again, 0]);
            self.go_on_at(start);
        }
        self.open(at, shape, merge);
        self.sequence(inside);
        if shape == Shape::Loop {
            self.start(again);
            self.say(Spv::Branch, &[header]);
        }
        self.close();
    }

    /// A loop whose merge block is the end of `block`, if there is one.
    fn repeat(&mut self, at: Value, block: Value) {
        let (body, inside) = (self.body, self.inside(at));
        let [header, start, again, merge] = [(); 4].map(|()| self.new_id());
        self.declare_parameters(at, StorageClass::Function);
        self.pass(at, at);
        self.go_on_at(header);
        let control = self.random.below(3);
        self.say(Spv::LoopMerge, &[merge, again, control]);
        self.go_on_at(start);
        self.open(block, Shape::Loop, merge);
        // Breaking out of the round's last block is a `continue`.
        let last = inside.clone().map(Value).rfind(|&value| body[value].op == Op::End).map(|end| body[end].partner());
        if let Some(round) = last.filter(|&marker| body[marker].op == Op::Block) {
            self.sequence(inside.start..round.0);
            self.prepare(round);
            self.open(round, Shape::Round, again);
            self.sequence(self.inside(round));
            self.close();
            self.sequence(self.inside(round).end + 1..inside.end);
        } else {
            self.sequence(inside.clone());
            self.go_on_at(again);
        }
        self.pass(Value(inside.end), at);
        self.say(Spv::Branch, &[header]);
        self.close();
        if block == Value::NONE {
            self.say(Spv::Unreachable, &[]);
        }
    }
}

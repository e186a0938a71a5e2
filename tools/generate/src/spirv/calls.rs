//! Blocks as functions, with the ways in which values go in and come out.

use std::collections::BTreeSet;
use std::ops::Range;

use spirv::{Op as Spv, StorageClass};
use wavesmith_ir::{Class, Ty, Value, ValueMap};

use super::flow::Form;
use super::{Id, MAIN, Routine, Writer, put};

#[derive(Clone, Copy, PartialEq)]
enum Results {
    InGlobals,
    /// In a struct of the caller's.
    ThroughPointer,
    Returned,
}

impl Writer<'_> {
    pub(super) fn main(&mut self) {
        let void = self.ty(Ty::Void);
        self.begin_function(MAIN, void, &[]);
        self.open(Value::NONE, Form::Call, 0);
        self.sequence(0..self.body.len() as u32);
        self.say(Spv::Return, &[]);
        self.end_function(Routine::default());
    }

    /// Returns the parameters.
    fn begin_function(&mut self, id: Id, result: Id, types: &[Id]) -> Vec<Id> {
        let signature = self.declare(Spv::TypeFunction, &[&[result], types].concat());
        put(&mut self.routine.header, Spv::Function, &[result, id, 0, signature]);
        let parameters: Vec<Id> = types.iter().map(|_| self.new_id()).collect();
        for (&ty, &parameter) in types.iter().zip(&parameters) {
            put(&mut self.routine.header, Spv::FunctionParameter, &[ty, parameter]);
        }
        self.routine.label = self.new_id();
        put(&mut self.routine.header, Spv::Label, &[self.routine.label]);
        parameters
    }

    fn end_function(&mut self, caller: Routine) {
        self.say(Spv::FunctionEnd, &[]);
        let Routine { header, variables, code, .. } = std::mem::replace(&mut self.routine, caller);
        self.functions.extend([header, variables, code].concat());
    }

    pub(super) fn struct_of(&mut self, values: impl IntoIterator<Item = Value>) -> Id {
        let members: Vec<Id> = values.into_iter().map(|value| self.ty(self.body.ty(value))).collect();
        self.declare(Spv::TypeStruct, &members)
    }

    /// The values from before `block` that are used in it.
    fn free_values(&self, block: Value, inside: Range<u32>) -> Vec<Value> {
        let used = inside.map(Value).filter(|&at| !self.skipped[at]).flat_map(|at| self.uses(at));
        let free = used.filter(|&used| used < block && self.body[used].op.class() != Class::Floating);
        BTreeSet::from_iter(free).into_iter().collect()
    }

    /// Writes a block that no break passes through as a function, and calls it.
    pub(super) fn call(&mut self, block: Value, inside: Range<u32>) {
        let (end, free) = (self.body[block].partner(), self.free_values(block, inside.clone()));
        let (outputs, void) = (self.body.params(end), self.ty(Ty::Void));
        let results = match outputs.len() {
            0 => Results::InGlobals,
            _ => self.random.pick(&[Results::InGlobals, Results::ThroughPointer, Results::Returned]),
        };
        let record = if results == Results::InGlobals { void } else { self.struct_of(self.body.params(end)) };
        let result = if results == Results::Returned { record } else { void };
        let mut arguments: Vec<Id> = free.iter().map(|&value| self.ids[value]).collect();
        let mut types: Vec<Id> = free.iter().map(|&value| self.ty(self.body.ty(value))).collect();
        // A function may have only 255 parameters.
        let is_bundled = free.len() > 200 || !free.is_empty() && self.random.one_in(3);
        if is_bundled {
            types = vec![self.struct_of(free.iter().copied())];
            arguments = vec![self.typed(Spv::CompositeConstruct, types[0], &arguments)];
        }
        if results == Results::ThroughPointer {
            types.push(self.pointer(StorageClass::Function, record));
            arguments.push(self.variable(StorageClass::Function, record, &[]));
        }

        let (callee, caller) = (self.new_id(), std::mem::take(&mut self.routine));
        let ids = std::mem::replace(&mut self.ids, ValueMap::new(self.body, 0));
        let parameters = self.begin_function(callee, result, &types);
        for (position, &value) in free.iter().enumerate() {
            self.ids[value] = match is_bundled {
                true => self.op(Spv::CompositeExtract, self.body.ty(value), &[parameters[0], position as u32]),
                false => parameters[position],
            };
        }
        match results {
            Results::InGlobals => self.declare_parameters(end, StorageClass::Private),
            Results::ThroughPointer => self.place_parameters(end, parameters[types.len() - 1]),
            Results::Returned => self.declare_parameters(end, StorageClass::Function),
        }
        self.routine.returns = (results == Results::Returned).then_some(end);
        self.open(block, Form::Call, 0);
        self.sequence(inside);
        self.end_function(caller);
        self.ids = ids;

        let returned = self.typed(Spv::FunctionCall, result, &[&[callee], &arguments[..]].concat());
        match results {
            Results::InGlobals => {}
            Results::ThroughPointer => self.place_parameters(end, arguments[types.len() - 1]),
            Results::Returned => {
                for (position, param) in (0..).zip(outputs) {
                    self.ids[param] = self.op(Spv::CompositeExtract, self.body.ty(param), &[returned, position]);
                    self.skipped[param] = true;
                }
            }
        }
    }

    pub(super) fn leave_function(&mut self) {
        let Some(end) = self.routine.returns else { return self.say(Spv::Return, &[]) };
        let members: Vec<Id> = self.body.params(end).map(|param| self.load_parameter(param)).collect();
        let record = self.struct_of(self.body.params(end));
        let result = self.typed(Spv::CompositeConstruct, record, &members);
        self.say(Spv::ReturnValue, &[result]);
    }
}

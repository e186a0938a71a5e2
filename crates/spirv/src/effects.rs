//! Which variables each join, loop and call must pass on: those that it may write and that may be read afterwards.
//!
//! Functions are taken callees first. A parameter or a global variable counts as read everywhere.

use std::ops::Range;

use spirv::Op as Spv;

use crate::binary::{Id, Instruction, first, split};
use crate::error::{Result, require};
use crate::intervals::{self, Passed};
use crate::pointer::Base;
use crate::reader::{Item, Reader};

/// Ranges of `variables`, by block and by function.
#[derive(Default)]
pub(crate) struct Effects {
    variables: Vec<Id>,
    joins: Vec<Range<u32>>,
    loops: Vec<Range<u32>>,
    functions: Vec<Range<u32>>,
}

impl Effects {
    fn list(&self, range: Option<&Range<u32>>) -> &[Id] {
        range.map_or(&[], |range| &self.variables[range.start as usize..range.end as usize])
    }

    pub fn passed_to_join(&self, join: u32) -> &[Id] {
        self.list(self.joins.get(join as usize))
    }

    pub fn passed_around_loop(&self, header: u32) -> &[Id] {
        self.list(self.loops.get(header as usize))
    }

    /// The parameters and global variables that a function may write through.
    pub fn written_by(&self, function: u32) -> &[Id] {
        self.list(self.functions.get(function as usize))
    }

    fn add(&mut self, variables: impl Iterator<Item = Id>) -> Range<u32> {
        let start = self.variables.len() as u32;
        self.variables.extend(variables);
        start..self.variables.len() as u32
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    WritePart,
    WriteAll,
}

/// The accesses of one function.
#[derive(Default)]
struct Accesses {
    variables: Vec<Id>,
    /// By id, an index into `variables`, which is stale unless the id is found there.
    numbers: Vec<u32>,
    /// The block's position in the order, and the variable's number.
    list: Vec<(u32, u32, Access)>,
}

impl Accesses {
    fn number(&self, variable: Id) -> Option<usize> {
        let number = *self.numbers.get(variable as usize)? as usize;
        (self.variables.get(number) == Some(&variable)).then_some(number)
    }

    fn add(&mut self, position: u32, variable: Id, access: Access) {
        if self.number(variable).is_none() {
            self.numbers[variable as usize] = self.variables.len() as u32;
            self.variables.push(variable);
        }
        self.list.push((position, self.numbers[variable as usize], access));
    }
}

impl Reader<'_> {
    /// Analyses `entry` and all that it calls.
    pub fn analyse_functions(&mut self, entry: u32) -> Result<()> {
        let module = self.module;
        let mut accesses = Accesses::default();
        if module.has_private_variables {
            accesses.numbers = vec![0; module.bound()];
            let effects = &mut self.locals.effects;
            effects.joins = vec![0..0; module.blocks.len()];
            effects.loops = vec![0..0; module.blocks.len()];
            effects.functions = vec![0..0; module.functions.len()];
        }
        for function in self.callees_first(entry)? {
            let order = self.analyse_flow(function)?;
            if module.has_private_variables {
                self.find_accesses(&order, &mut accesses)?;
                self.find_effects(function, &order, &accesses)?;
            }
        }
        Ok(())
    }

    /// The functions that `entry` reaches, each after those that it calls.
    pub fn callees_first(&mut self, entry: u32) -> Result<Vec<u32>> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            Unseen,
            Calling,
            Done,
        }
        let module = self.module;
        let calls = |function: u32| module.calls_in(function).iter();
        let mut states = vec![State::Unseen; module.functions.len()];
        let (mut order, mut path) = (Vec::new(), vec![(entry, calls(entry))]);
        while let Some((function, remaining)) = path.last_mut() {
            states[*function as usize] = State::Calling;
            let Some(&call) = remaining.next() else {
                states[*function as usize] = State::Done;
                order.push(*function);
                path.pop();
                continue;
            };
            self.at = call;
            let callee = module.function(first::<3>(module.instruction(call)?.operands)?[2])?;
            require!(states[callee as usize] != State::Calling, "a function calls itself, which Vulkan forbids");
            if states[callee as usize] == State::Unseen {
                path.push((callee, calls(callee)));
            }
        }
        Ok(order)
    }

    fn find_accesses(&mut self, order: &[u32], accesses: &mut Accesses) -> Result<()> {
        accesses.variables.clear();
        accesses.list.clear();
        for (position, &block) in order.iter().enumerate() {
            let block = self.module.blocks[block as usize];
            for inst in self.module.instructions(block.start..block.terminator) {
                self.at = inst.at;
                let work = self.accesses_of(inst, &mut |pointer, access| {
                    let Some(variable) = self.module.root(pointer).filter(|&root| self.may_be_local(root)) else {
                        return;
                    };
                    let is_part = access == Access::WriteAll && variable != pointer;
                    accesses.add(position as u32, variable, if is_part { Access::WritePart } else { access });
                })?;
                self.charge(work)?;
            }
        }
        Ok(())
    }

    fn may_be_local(&self, variable: Id) -> bool {
        match self.item(variable) {
            Item::Pointer(_, index) => matches!(self.pointers[index as usize].base, Base::Local { .. }),
            _ => true,
        }
    }

    /// Reports each access that an instruction makes, and returns the work that a call took.
    fn accesses_of(&self, inst: Instruction, report: &mut impl FnMut(Id, Access)) -> Result<usize> {
        match (inst.op, inst.operands) {
            (Spv::Load, &[_, _, pointer, ..]) => report(pointer, Access::Read),
            (Spv::Store, &[pointer, ..]) => report(pointer, Access::WriteAll),
            (Spv::CopyMemory, &[target, source, ..]) => {
                report(source, Access::Read);
                report(target, Access::WriteAll);
            }
            (Spv::FunctionCall, operands) => {
                let ([_, _, callee], arguments) = split(operands)?;
                let callee = self.module.function(callee)?;
                let written = self.locals.effects.written_by(callee);
                for (&argument, [_, parameter]) in arguments.iter().zip(self.parameters(callee)) {
                    report(argument, Access::Read);
                    if written.contains(&parameter) {
                        report(argument, Access::WritePart);
                    }
                }
                written.iter().filter(|&&id| self.is_global(id)).for_each(|&global| report(global, Access::WritePart));
                return Ok(written.len() * (arguments.len() / 8 + 1));
            }
            (Spv::ExtInst, _) => inst.pointer_operands().iter().for_each(|&pointer| report(pointer, Access::WritePart)),
            _ => {}
        }
        Ok(0)
    }

    fn find_effects(&mut self, function: u32, order: &[u32], accesses: &Accesses) -> Result<()> {
        let variables = &accesses.variables;
        if variables.is_empty() {
            return Ok(());
        }
        let mut outlives = Vec::from_iter(variables.iter().map(|&id| self.is_global(id)));
        for number in self.parameters(function).filter_map(|[_, id]| accesses.number(id)) {
            outlives[number] = true;
        }
        let effects = &mut self.locals.effects;
        let work = intervals::find_passed(&self.flow.graph, order, &accesses.list, &outlives, |passed, numbers| {
            numbers.sort_unstable();
            let list = effects.add(numbers.iter().map(|&number| variables[number as usize]));
            match passed {
                Passed::ToJoin(block) => effects.joins[block as usize] = list,
                Passed::AroundLoop(block) => effects.loops[block as usize] = list,
                Passed::ToCaller => effects.functions[function as usize] = list,
            }
        });
        self.charge(work)
    }
}

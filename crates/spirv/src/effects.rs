//! Which variables each join, loop and call must pass on: those that it may write and that may be read afterwards.
//!
//! Functions are taken callees first. A parameter or a global variable counts as read everywhere.

use std::ops::Range;

use spirv::Op as Spv;

use crate::binary::{Id, Instruction, first, split};
use crate::error::{Result, require};
use crate::graph::NO_BLOCK;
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

    /// Lists the variables whose bits are set.
    fn add(&mut self, variables: &[Id], bits: impl Iterator<Item = u64>) -> Range<u32> {
        let start = self.variables.len() as u32;
        for (word, mut bits) in bits.enumerate() {
            while bits != 0 {
                self.variables.push(variables[word * 64 + bits.trailing_zeros() as usize]);
                bits &= bits - 1;
            }
        }
        start..self.variables.len() as u32
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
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

/// Sets of variables, 64 at a time, for one block.
#[derive(Clone, Copy, Default)]
struct Sets {
    live: u64,
    written: u64,
    replaced: u64,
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
        let words = accesses.variables.len().div_ceil(64);
        if words == 0 {
            return Ok(());
        }
        self.charge(order.len() * words * 8)?;
        let mut sets = vec![Sets::default(); order.len() * words];
        for &(position, number, access) in &accesses.list {
            let (sets, bit) = (&mut sets[position as usize * words + number as usize / 64], 1 << (number % 64));
            match access {
                Access::Read => sets.live |= bit & !sets.replaced,
                Access::WritePart => sets.written |= bit,
                Access::WriteAll => (sets.written, sets.replaced) = (sets.written | bit, sets.replaced | bit),
            }
        }
        self.spread_liveness(order, words, &mut sets)?;

        let mut outlives = vec![0u64; words];
        let globals = accesses.variables.iter().copied().filter(|&id| self.is_global(id));
        for number in self.parameters(function).map(|[_, id]| id).chain(globals).filter_map(|id| accesses.number(id)) {
            outlives[number / 64] |= 1 << (number % 64);
        }
        let written =
            |blocks: Range<u32>, word: usize| blocks.fold(0, |all, at| all | sets[at as usize * words + word].written);
        for (position, &block) in (0..).zip(order) {
            let (graph, effects) = (&self.flow.graph, &mut self.locals.effects);
            let mut work = 0;
            let mut passed = |blocks: Range<u32>| {
                let wanted = |word: usize| sets[position as usize * words + word].live | outlives[word];
                let list = effects.add(&accesses.variables, (0..words).map(|w| written(blocks.clone(), w) & wanted(w)));
                work += blocks.len() * words / 4 + list.len();
                list
            };
            let node = &graph[block];
            let into_join = node.is_join.then(|| {
                let opener = &graph[node.dominator];
                // Only a loop's merge block is opened ahead of its opener's instructions.
                passed(opener.order + u32::from(opener.loop_merge != block)..position)
            });
            let around_loop = (node.latch != NO_BLOCK).then(|| passed(position..graph[node.latch].order + 1));
            effects.joins[block as usize] = into_join.unwrap_or_default();
            effects.loops[block as usize] = around_loop.unwrap_or_default();
            self.charge(work)?;
        }
        let visible = (0..words).map(|word| written(0..order.len() as u32, word) & outlives[word]);
        self.locals.effects.functions[function as usize] = self.locals.effects.add(&accesses.variables, visible);
        Ok(())
    }

    /// Grows each block's live set from what it reads itself to what any path from its start may read.
    fn spread_liveness(&mut self, order: &[u32], words: usize, sets: &mut [Sets]) -> Result<()> {
        loop {
            let (graph, mut again, mut work) = (&self.flow.graph, false, 0);
            for (position, &block) in order.iter().enumerate().rev() {
                for &successor in graph.successors(block) {
                    for word in 0..words {
                        let later = sets[graph[successor].order as usize * words + word].live;
                        let own = &mut sets[position * words + word];
                        let new = later & !own.replaced & !own.live;
                        own.live |= new;
                        again |= new != 0 && graph[block].latch != NO_BLOCK;
                    }
                    work += words;
                }
            }
            self.charge(work)?;
            if !again {
                return Ok(());
            }
        }
    }
}

//! Walks control flow into the IR's blocks, ifs and loops, and inlines calls. A stack of tasks stands for recursion.

use std::ops::Range;

use smallvec::SmallVec;
use spirv::Op as Spv;
use wavesmith_ir::{Label, Op, Ty, Value, Values};

use crate::binary::{Id, Instruction, first, literal, refusal, split};
use crate::error::{Result, invalid, require, too_large};
use crate::graph::{Graph, NO_BLOCK};
use crate::limits;
use crate::locals::Cells;
use crate::pointer::Pointer;
use crate::reader::{Item, Reader, Sort};
use crate::types::{Kind, TypeId};

type Ids = SmallVec<[Id; 8]>;
const CLOSED: u32 = u32::MAX;
/// What entering and leaving a block costs, beside the words of its instructions.
const BLOCK_WORK: usize = 64;

#[derive(Default)]
pub(crate) struct Flow {
    pub graph: Graph,
    tasks: Vec<Task>,
    /// The IR blocks that are open, outermost first.
    exits: Vec<Exit>,
    /// For each basic block, the exit that a branch to it takes now.
    exit_to: Vec<u32>,
    /// The target and the literal of the cases of every switch so far.
    cases: Vec<(u32, u64)>,
    /// The function that is being read, and the exit that returns from it.
    pub function: u32,
    returns: u32,
}

enum Task {
    /// Builds a block whose phis are bound.
    Enter(u32),
    Branch {
        from: u32,
        to: u32,
    },
    /// Branches where the selector has the value of one of the cases, which all have the same target.
    Case {
        from: u32,
        selector: Value,
        cases: Range<usize>,
    },
    /// Holds the mark to which locals go back.
    EndIf(usize),
    EndLoop(u32),
    Join(u32),
    Return(Caller),
}

struct Caller {
    function: u32,
    returns: u32,
    block: u32,
    resume_at: u32,
    location: u32,
}

/// An open IR block, and what a break out of it passes.
struct Exit {
    label: Label,
    passed: Passed,
}

struct Passed {
    results: SmallVec<[PassedValue; 4]>,
    cells: Cells,
    /// The state of the locals where the block began.
    mark: usize,
}

/// A phi, or the result of a call.
#[derive(Clone, Copy)]
struct PassedValue {
    id: Id,
    ty: TypeId,
    /// For a large value, the index of a pointer to the memory through which it goes.
    through: Option<u32>,
}

impl<'a> Reader<'a> {
    /// Builds a function that takes nothing and returns nothing, with all that it calls.
    pub fn build_entry(&mut self, function: u32) -> Result<()> {
        self.flow.graph = Graph::new(self.module.blocks.len());
        self.flow.exit_to = vec![CLOSED; self.module.blocks.len()];
        self.flow.tasks.reserve(16);
        self.analyse_functions(function)?;
        self.flow.function = function;
        let passed = self.passed(&[], Cells::new())?;
        self.open_exit(passed)?;
        self.flow.tasks.push(Task::Enter(self.module.functions[function as usize].blocks.start));
        while let Some(task) = self.flow.tasks.pop() {
            self.perform(task)?;
        }
        self.ir.end_block();
        Ok(())
    }

    fn perform(&mut self, task: Task) -> Result<()> {
        match task {
            Task::Enter(block) => self.enter(block)?,
            Task::Branch { .. } | Task::Case { .. } if !self.ir.is_reachable() => {}
            Task::Branch { from, to } => self.branch(from, to)?,
            Task::Case { from, selector, cases } => {
                let to = self.flow.cases[cases.start].0;
                let mut taken = self.ir.bool(false);
                for case in cases {
                    let matches = self.ir.op_imm(Op::Eq, selector, self.flow.cases[case].1);
                    taken = self.ir.or(taken, matches);
                }
                self.branch_if(taken, from, to)?;
            }
            Task::EndIf(mark) => {
                self.ir.end_if();
                self.locals.restore(mark);
            }
            Task::EndLoop(header) => {
                self.flow.exit_to[header as usize] = CLOSED;
                self.flow.exits.pop();
                let next = self.ir.end_block();
                self.ir.end_loop(&next);
            }
            Task::Join(block) => {
                self.flow.exit_to[block as usize] = CLOSED;
                if self.close_exit()? {
                    self.enter(block)?;
                }
            }
            Task::Return(caller) => {
                (self.flow.function, self.flow.returns) = (caller.function, caller.returns);
                self.ir.origin.location = caller.location;
                if self.close_exit()? {
                    self.run(caller.block, caller.resume_at)?;
                }
            }
        }
        Ok(())
    }

    fn enter(&mut self, block: u32) -> Result<()> {
        self.charge(BLOCK_WORK)?;
        let node = &self.flow.graph[block];
        let (merge, hint) = (node.loop_merge, node.hint);
        if node.latch != NO_BLOCK {
            if self.flow.graph[merge].dominator == block {
                self.open_join(merge)?;
            }
            let cells = self.cells_around_loop(block);
            let passed = self.passed_to(block, cells)?;
            let phis: Ids = passed.results.iter().map(|phi| phi.id).collect();
            let first = self.arguments(&passed, &phis)?;
            let params = self.ir.begin_loop(hint, &first);
            self.receive(&passed, &params)?;
            self.flow.exit_to[block as usize] = self.open_exit(passed)?;
            self.flow.tasks.push(Task::EndLoop(block));
        }
        self.run(block, self.module.blocks[block as usize].start)
    }

    /// Builds a block's instructions from `at` on, up to its end or the next call.
    fn run(&mut self, block: u32, mut at: u32) -> Result<()> {
        let terminator = self.module.blocks[block as usize].terminator;
        loop {
            self.at = at;
            let inst = self.module.instruction(at)?;
            self.charge(inst.operands.len() + 1)?;
            if self.options.sanitize {
                self.note_offset();
            }
            if at == terminator {
                return self.terminate(block, inst);
            }
            if inst.op == Spv::FunctionCall {
                return self.call(block, inst);
            }
            self.instruction(inst)?;
            at = inst.end();
        }
    }

    fn terminate(&mut self, block: u32, inst: Instruction) -> Result<()> {
        let node = &self.flow.graph[block];
        let opened = if node.latch == NO_BLOCK { NO_BLOCK } else { node.loop_merge };
        let mut join = node.first_join;
        while join != NO_BLOCK {
            if join != opened {
                self.open_join(join)?;
            }
            join = self.flow.graph[join].next_join;
        }
        match inst.op {
            Spv::Branch => self.branch(block, self.flow.graph.successors(block)[0]),
            Spv::BranchConditional => self.branch_conditional(block, inst.operands[0]),
            Spv::Switch => self.switch(block, inst),
            Spv::Return => self.leave(self.flow.returns, &[]),
            Spv::ReturnValue => self.leave(self.flow.returns, &first::<1>(inst.operands)?),
            Spv::Unreachable => self.leave(0, &[]),
            op => Err(refusal(op)),
        }
    }

    fn branch(&mut self, from: u32, to: u32) -> Result<()> {
        let incoming = self.incoming(from, to)?;
        let exit = self.flow.exit_to[to as usize];
        if exit != CLOSED {
            return self.leave(exit, &incoming);
        }
        let graph = &self.flow.graph;
        require!(!graph[to].is_join && graph[to].order > graph[from].order, "the control flow is not structured");
        for (phi, value) in self.phis(to).zip(incoming) {
            let [ty, id] = first(phi.operands)?;
            let item = self.share(value, self.ty(ty)?)?;
            self.bind(id, item)?;
        }
        self.flow.tasks.push(Task::Enter(to));
        Ok(())
    }

    fn branch_if(&mut self, condition: Value, from: u32, to: u32) -> Result<()> {
        self.check_nesting()?;
        self.ir.begin_if(condition);
        self.flow.tasks.extend([Task::EndIf(self.locals.mark()), Task::Branch { from, to }]);
        Ok(())
    }

    fn branch_conditional(&mut self, from: u32, condition: Id) -> Result<()> {
        let mut condition = self.number(condition, Sort::Bool)?;
        let [mut inside, mut after] = first(self.flow.graph.successors(from))?;
        match self.ir.known(condition) {
            Some(0) => return self.branch(from, after),
            None if inside != after => {}
            _ => return self.branch(from, inside),
        }
        // The arm that leaves the most blocks goes in the `if`, and one that leaves only the innermost goes last.
        let distance = |to: u32| match self.flow.exit_to[to as usize] {
            CLOSED => 1,
            exit => 2 * (self.flow.exits.len() as u32 - 1 - exit),
        };
        if distance(after) > distance(inside) {
            std::mem::swap(&mut inside, &mut after);
            condition = self.ir.not(condition);
        }
        self.flow.tasks.push(Task::Branch { from, to: after });
        self.branch_if(condition, from, inside)
    }

    fn switch(&mut self, from: u32, inst: Instruction) -> Result<()> {
        let ([selector, _], cases) = split(inst.operands)?;
        let selector = self.number(selector, Sort::Int)?;
        let ty = self.ir.ty(selector);
        let Flow { graph, tasks, cases: all, .. } = &mut self.flow;
        let words = usize::from(graph[from].literal_words);
        require!(cases.is_empty() || (words == 2) == (ty == Ty::I64), "a switch's literals don't fit its selector");
        let ([default], targets) = split(graph.successors(from))?;
        let literals = cases.chunks(words + 1).map(|case| literal(&case[..words]) & ty.mask());
        let mut cases = targets.iter().copied().zip(literals);
        if let Some(known) = self.ir.known(selector) {
            let to = cases.find(|&(_, literal)| literal == known).map_or(default, |(to, _)| to);
            return self.branch(from, to);
        }
        let start = all.len();
        all.extend(cases.filter(|&(to, _)| to != default));
        all[start..].sort_unstable();
        tasks.push(Task::Branch { from, to: default });
        let mut end = all.len();
        for group in all[start..].chunk_by(|a, b| a.0 == b.0).rev() {
            tasks.push(Task::Case { from, selector, cases: end - group.len()..end });
            end -= group.len();
        }
        Ok(())
    }

    fn call(&mut self, block: u32, inst: Instruction) -> Result<()> {
        let ([ty, id, callee], arguments) = split(inst.operands)?;
        let (ty, function) = (self.ty(ty)?, self.module.function(callee)?);
        let mut parameters = self.parameters(function);
        for &argument in arguments {
            let [ty, id] = parameters.next().ok_or_else(|| invalid!("a call has too many arguments"))?;
            let ty = self.ty(ty)?;
            if self.module.is_volatile(id) && matches!(self.types[ty].kind, Kind::Pointer(..)) {
                let pointer = self.pointer(argument)?;
                self.define_pointer(ty, id, Pointer { volatile: true, ..pointer })?;
            } else {
                let item = self.share(argument, ty)?;
                self.bind(id, item)?;
            }
        }
        require!(parameters.next().is_none(), "a call has too few arguments");
        let cells = self.cells_out_of_call(function);
        let result = [(id, ty)];
        let passed = self.passed(if self.types[ty].kind == Kind::Void { &[] } else { &result }, cells)?;
        let Flow { function: caller, returns, .. } = self.flow;
        let location = self.ir.origin.location;
        (self.flow.function, self.flow.returns) = (function, self.open_exit(passed)?);
        self.flow.tasks.extend([
            Task::Return(Caller { function: caller, returns, block, resume_at: inst.end(), location }),
            Task::Enter(self.module.functions[function as usize].blocks.start),
        ]);
        Ok(())
    }

    /// The type and id of each parameter.
    pub fn parameters(&self, function: u32) -> impl Iterator<Item = [Id; 2]> + use<'a> {
        let function = &self.module.functions[function as usize];
        let end = self.module.blocks[function.blocks.start as usize].start;
        let head = self.module.instructions(function.parameters..end);
        head.filter(|inst| inst.op == Spv::FunctionParameter).filter_map(|inst| first(inst.operands).ok())
    }

    fn phis(&self, block: u32) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let block = self.module.blocks[block as usize];
        self.module.instructions(block.start..block.after_phis).filter(|inst| inst.op == Spv::Phi)
    }

    /// What each phi of `to` takes from `from`.
    fn incoming(&mut self, from: u32, to: u32) -> Result<Ids> {
        let (label, target) = (self.module.blocks[from as usize].label, self.module.blocks[to as usize]);
        self.charge((target.after_phis - target.start) as usize / 8)?;
        let mut values = Ids::new();
        for phi in self.phis(to) {
            let ([_, id], pairs) = split(phi.operands)?;
            let pair = pairs.as_chunks().0.iter().find(|&&[_, parent]| parent == label);
            values.push(pair.ok_or_else(|| invalid!("the phi %{id} has no value for the block %{label}"))?[0]);
        }
        Ok(values)
    }

    fn passed_to(&mut self, block: u32, cells: Cells) -> Result<Passed> {
        let mut results = SmallVec::<[_; 8]>::new();
        for phi in self.phis(block) {
            let [ty, id] = first(phi.operands)?;
            results.push((id, self.ty(ty)?));
        }
        self.passed(&results, cells)
    }

    fn passed(&mut self, results: &[(Id, TypeId)], cells: Cells) -> Result<Passed> {
        self.charge(results.len() + cells.len())?;
        let mut passed = Passed { results: SmallVec::new(), cells, mark: self.locals.mark() };
        for &(id, ty) in results {
            let memory = self.types[ty].is_large().then(|| self.temporary(ty));
            passed.results.push(PassedValue { id, ty, through: memory.map(|pointer| self.add_pointer(pointer)) });
        }
        Ok(passed)
    }

    fn check_nesting(&self) -> Result<()> {
        if self.ir.depth() >= limits::NESTING {
            return Err(too_large!("constructs and calls are nested more than {} deep", limits::NESTING));
        }
        Ok(())
    }

    fn open_exit(&mut self, passed: Passed) -> Result<u32> {
        self.check_nesting()?;
        self.flow.exits.push(Exit { label: self.ir.begin_block(), passed });
        Ok(self.flow.exits.len() as u32 - 1)
    }

    fn open_join(&mut self, join: u32) -> Result<()> {
        let cells = self.cells_into_join(join);
        let passed = self.passed_to(join, cells)?;
        self.flow.exit_to[join as usize] = self.open_exit(passed)?;
        self.flow.tasks.push(Task::Join(join));
        Ok(())
    }

    /// Closes the innermost block, and returns whether control goes on after it.
    fn close_exit(&mut self) -> Result<bool> {
        let exit = self.flow.exits.pop().expect("each task that closes a block has opened one");
        let params = self.ir.end_block();
        if self.ir.is_reachable() {
            self.receive(&exit.passed, &params)?;
        }
        Ok(self.ir.is_reachable())
    }

    fn leave(&mut self, exit: u32, values: &[Id]) -> Result<()> {
        let exits = std::mem::take(&mut self.flow.exits);
        let Exit { label, passed } = &exits[exit as usize];
        let arguments = self.arguments(passed, values)?;
        self.ir.break_to(*label, &arguments);
        self.flow.exits = exits;
        Ok(())
    }

    fn arguments(&mut self, passed: &Passed, values: &[Id]) -> Result<Values> {
        require!(values.len() == passed.results.len(), "a return does not match its function's type");
        let mut arguments = Values::new();
        for (result, &value) in passed.results.iter().zip(values) {
            match result.through {
                Some(memory) => self.store_value(self.pointers[memory as usize], value, Default::default())?,
                None => arguments.extend(self.values_as(value, result.ty)?),
            }
        }
        arguments.extend(passed.cells.iter().map(|&cell| self.locals.get(cell, self.ir)));
        self.charge(arguments.len())?;
        Ok(arguments)
    }

    fn receive(&mut self, passed: &Passed, mut params: &[Value]) -> Result<()> {
        for &PassedValue { id, ty, through } in &passed.results {
            let item: Item = match through {
                Some(memory) => self.snapshot(ty, self.pointers[memory as usize])?,
                None => {
                    let own;
                    (own, params) = params.split_at(self.types[ty].scalars as usize);
                    self.name_values(id, own);
                    self.hold(ty, own)
                }
            };
            self.bind(id, item)?;
        }
        self.locals.restore(passed.mark);
        for (&cell, &param) in passed.cells.iter().zip(params) {
            self.locals.set(cell, param, self.ir);
        }
        Ok(())
    }
}

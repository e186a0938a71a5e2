//! Where each value is defined and used, and whether it is live at a position.
//!
//! There are no live sets, whose total size is quadratic. Positions number the program in block order: a block has one
//! for its phis, one for each instruction, and one at its end, where the phis of its successors read their inputs.
//! Within a loop that doesn't define it, a value is live if its interval covers the loop. Elsewhere it is live if
//! forward edges lead to one of its uses. The answer may be a needless yes, but never turns from no to yes along a
//! forward edge.

use crate::{Block, BlockId, Constraint, Effect, Error, File, Graph, Program, Reg};

pub const NONE: u32 = u32::MAX;
pub const MAX_FILES: usize = 8;

/// After this many uses that can't be reached, a value is taken to be live.
const SEARCH_LIMIT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UseKind {
    Register,
    Memory,
    Phi,
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub position: u32,
    pub block: u32,
    pub kind: UseKind,
}

#[derive(Clone, Copy, Debug)]
pub struct Life {
    /// The position of the definition; 0 for a constant.
    pub start: u32,
    /// The last use, or the end of the outermost loop that holds that use but not the definition.
    pub end: u32,
    pub block: u32,
    pub first_use: u32,
    pub end_use: u32,
    /// A phi that takes this value.
    pub phi: u32,
    /// The phi at the end of the chain of last uses that starts here. Its register suits the whole chain.
    pub goal: u32,
    /// Its first use in a tuple, as an index into the operands.
    pub tuple: u32,
}

/// What is known of a block. The arrays are indexed by [`Graph`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    /// The innermost loop.
    pub within: u32,
    /// The block's number among the predecessors of its successors.
    pub edge: [u32; 2],
    /// Bit N is set if forward edges lead to the Nth block from here.
    near: [u64; 2],
    /// The last block to which forward edges lead.
    horizon: [u32; 2],
}

/// Loop 0 is the whole program.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub start: u32,
    pub end: u32,
    pub parent: u32,
    pub depth: u32,
}

/// One bit for each file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Touched {
    pub files: u8,
    /// Those in which an operand is fixed, wide, aligned or in a tuple.
    pub awkward: u8,
}

pub struct Liveness {
    pub lives: Vec<Life>,
    /// Grouped by value, and in order within each group.
    pub uses: Vec<Use>,
    pub spans: Vec<Span>,
    pub loops: Vec<Loop>,
    /// For each position.
    pub touched: Vec<Touched>,
    /// One bit for each file that has a value.
    pub files: u8,
}

impl Liveness {
    pub fn new<O>(program: &Program<O>, files: &[File]) -> Result<Liveness, Error> {
        let unseen =
            Life { start: NONE, end: 0, block: 0, first_use: 0, end_use: 0, phi: NONE, goal: NONE, tuple: NONE };
        let mut liveness = Liveness {
            lives: vec![unseen; program.regs.len()],
            uses: Vec::new(),
            spans: Vec::with_capacity(program.blocks.len()),
            loops: Vec::with_capacity(8),
            touched: Vec::new(),
            files: 0,
        };
        liveness.number(program);
        liveness.link(program)?;
        liveness.count_uses(program);
        liveness.make_room(program, files)?;
        liveness.list_uses(program, files);
        Ok(liveness)
    }

    fn number<O>(&mut self, program: &Program<O>) {
        let mut start = 0;
        for block in &program.blocks {
            let end = start + block.insts.len() as u32 + 1;
            self.spans.push(Span { start, end, ..Span::default() });
            start = end + 1;
        }
        self.touched = vec![Touched::default(); start as usize];
        self.loops.push(Loop { start: 0, end: start, parent: 0, depth: 0 });
        let mut within = 0;
        for (number, block) in program.blocks.iter().enumerate() {
            let start = self.spans[number].start;
            while self.loops[within as usize].end < start {
                within = self.loops[within as usize].parent;
            }
            if let Some(latch) = block.latch {
                let depth = self.loops[within as usize].depth + 1;
                self.loops.push(Loop { start, end: self.spans[latch.index()].end, parent: within, depth });
                within = self.loops.len() as u32 - 1;
            }
            self.spans[number].within = within;
        }
    }

    fn link<O>(&mut self, program: &Program<O>) -> Result<(), Error> {
        for (number, block) in program.blocks.iter().enumerate().rev() {
            for graph in 0..2 {
                let (mut near, mut horizon) = (1, number as u32);
                for &successor in block.successors[graph].iter().filter(|successor| successor.index() > number) {
                    let span = &self.spans[successor.index()];
                    near |= span.near[graph].checked_shl(successor.0 - number as u32).unwrap_or(0);
                    horizon = horizon.max(span.horizon[graph]);
                }
                (self.spans[number].near[graph], self.spans[number].horizon[graph]) = (near, horizon);
                if block.predecessors[graph].len() > 1 {
                    for (edge, &from) in block.predecessors[graph].iter().enumerate() {
                        if program[from].successors[graph].len() > 1 {
                            return Err(Error::new(format_args!("the edge from {from} to block{number} is critical")));
                        }
                        self.spans[from.index()].edge[graph] = edge as u32;
                    }
                }
            }
        }
        Ok(())
    }

    /// Finds the definitions, and leaves the number of each value's uses in `end_use`.
    fn count_uses<O>(&mut self, program: &Program<O>) {
        for (number, block) in program.blocks.iter().enumerate() {
            let start = self.spans[number].start;
            for phi in &block.phis {
                let life = &mut self.lives[phi.result.index()];
                (life.start, life.block) = (start, number as u32);
                for input in phi.inputs.iter().filter(|&&input| input != Reg::UNDEFINED) {
                    self.lives[input.index()].end_use += 1;
                }
            }
            for (inst, position) in block.insts.iter().zip(start + 1..) {
                let mut touched = Touched::default();
                let operands = &program.operands[inst.first as usize..inst.input_range().end];
                for (index, operand) in operands.iter().enumerate() {
                    let (class, life) = (program.class(operand.reg), &mut self.lives[operand.reg.index()]);
                    touched.files |= 1 << class.file;
                    let is_placed = matches!(
                        operand.constraint,
                        Constraint::Fixed(_) | Constraint::Aligned(_) | Constraint::Follows
                    );
                    if class.width | class.align > 1 || is_placed {
                        touched.awkward |= 1 << class.file;
                    }
                    if index < inst.results as usize {
                        (life.start, life.block) = (position, number as u32);
                    } else {
                        life.end_use += 1;
                    }
                }
                if inst.effect == Effect::ClobberAll {
                    touched.files = u8::MAX;
                }
                self.touched[position as usize] = touched;
            }
        }
    }

    /// Gives each value an empty range of `uses`, to be filled from its end.
    fn make_room<O>(&mut self, program: &Program<O>, files: &[File]) -> Result<(), Error> {
        let mut total = 0;
        for (number, (life, info)) in self.lives.iter_mut().zip(&program.regs).enumerate() {
            if life.end_use != 0 || life.start != NONE {
                let file = &files[info.class.file as usize];
                if info.constant.is_some() {
                    life.start = 0;
                } else if life.start == NONE {
                    return Err(Error::new(format_args!("%{number} is read but never written")));
                }
                if u32::from(info.class.width) > file.registers {
                    return Err(Error::too_few_registers(file, wavesmith_ir::Value::NONE));
                }
                self.files |= 1 << info.class.file;
            }
            total += life.end_use;
            (life.first_use, life.end_use, life.end) = (total, total, life.start);
        }
        self.uses = vec![Use { position: 0, block: 0, kind: UseKind::Register }; total as usize];
        Ok(())
    }

    fn list_uses<O>(&mut self, program: &Program<O>, files: &[File]) {
        for (number, block) in program.blocks.iter().enumerate().rev() {
            let span = self.spans[number];
            for graph in [Graph::Linear, Graph::Logical] {
                for &successor in &block.successors[graph as usize] {
                    for phi in &program[successor].phis {
                        if files[program.class(phi.result).file as usize].graph == graph {
                            let input = phi.inputs[span.edge[graph as usize] as usize];
                            self.add_phi_use(input, phi.result, number as u32, successor);
                        }
                    }
                }
            }
            self.list_operands(program, block, number as u32);
        }
    }

    fn add_phi_use(&mut self, input: Reg, phi: Reg, block: u32, successor: BlockId) {
        if input == Reg::UNDEFINED {
            return;
        }
        self.add_use(input, Use { position: self.spans[block as usize].end, block, kind: UseKind::Phi });
        let (onward, is_back_edge) = (self.lives[phi.index()].goal, successor.0 <= block);
        let life = &mut self.lives[input.index()];
        if is_back_edge || life.phi == NONE {
            life.phi = phi.0;
        }
        if is_back_edge || life.goal == NONE {
            life.goal = if is_back_edge || onward == NONE { phi.0 } else { onward };
        }
    }

    fn list_operands<O>(&mut self, program: &Program<O>, block: &Block<O>, number: u32) {
        let mut position = self.spans[number as usize].end;
        for inst in block.insts.iter().rev() {
            position -= 1;
            let result = program.results(inst).first();
            let goal = result.map_or(NONE, |result| self.lives[result.reg.index()].goal);
            for (index, input) in (inst.input_range().start as u32..).zip(program.inputs(inst)) {
                if input.constraint == Constraint::Follows {
                    self.lives[input.reg.index()].tuple = index;
                    self.lives[program.operands[index as usize - 1].reg.index()].tuple = index - 1;
                }
                let kind = if input.constraint == Constraint::Memory { UseKind::Memory } else { UseKind::Register };
                let is_last = self.add_use(input.reg, Use { position, block: number, kind });
                if is_last && goal != NONE && program.class(Reg(goal)) == program.class(input.reg) {
                    self.lives[input.reg.index()].goal = goal;
                }
            }
        }
    }

    /// Puts a use before those that are listed. Returns true if it is the value's last.
    #[inline]
    fn add_use(&mut self, reg: Reg, new: Use) -> bool {
        let life = self.lives[reg.index()];
        let is_last = life.first_use == life.end_use;
        if is_last {
            let outermost = if new.block == life.block && life.start != 0 { None } else { self.entered(&life, new) };
            self.lives[reg.index()].end = outermost.map_or(new.position, |outermost| outermost.end);
        }
        self.lives[reg.index()].first_use -= 1;
        self.uses[life.first_use as usize - 1] = new;
        is_last
    }

    /// The outermost loop that holds a use but not the definition.
    pub fn entered(&self, life: &Life, at: Use) -> Option<&Loop> {
        let (mut outermost, mut next) = (None, self.innermost(at.block));
        while life.start < next.start {
            (outermost, next) = (Some(next), &self.loops[next.parent as usize]);
        }
        outermost
    }

    #[inline]
    pub fn innermost(&self, block: u32) -> &Loop {
        &self.loops[self.spans[block as usize].within as usize]
    }

    #[inline]
    pub fn uses_of(&self, life: &Life) -> &[Use] {
        &self.uses[life.first_use as usize..life.end_use as usize]
    }

    /// The first of `uses`, which are in `block` or after it, to which forward edges may lead from there.
    #[inline]
    pub fn first_reached<'a>(&self, uses: &'a [Use], block: u32, graph: Graph) -> Option<&'a Use> {
        let span = &self.spans[block as usize];
        for (count, next) in uses.iter().enumerate() {
            let distance = next.block - block;
            if next.block > span.horizon[graph as usize] {
                break;
            }
            if distance >= u64::BITS || span.near[graph as usize] >> distance & 1 != 0 || count == SEARCH_LIMIT {
                return Some(next);
            }
        }
        None
    }

    /// Whether a value that was defined earlier may be read after `position`, which is in `block`.
    pub fn is_live_after(&self, value: u32, block: u32, position: u32, graph: Graph) -> bool {
        let (life, mut around) = (&self.lives[value as usize], self.innermost(block));
        if life.end <= position {
            return false;
        }
        if position == around.start {
            around = &self.loops[around.parent as usize];
        }
        let uses = self.uses_of(life);
        life.start < around.start
            || self.first_reached(&uses[uses.partition_point(|at| at.position <= position)..], block, graph).is_some()
    }
}

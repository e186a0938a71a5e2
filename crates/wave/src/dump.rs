//! A program as text, with or without its allocation.

use std::fmt::{self, Debug, Display, Formatter};
use std::ops::Range;

use crate::{Allocation, BlockId, Class, Constraint, File, Graph, Location, Operand, Program, Reg};

/// How a target writes what only it understands.
pub trait Notation<O> {
    /// An operation with its inputs, which are written already.
    fn instruction(&self, op: &O, inputs: Vec<String>) -> String;

    fn constant(&self, number: u32) -> String;

    /// A register's name, if it has a better one than its file's name and its number.
    fn register(&self, class: Class, first: u32) -> Option<String>;
}

/// The notation for any target: operations as `Debug` shows them, and constants by their numbers.
struct Plain;

impl<O: Debug> Notation<O> for Plain {
    fn instruction(&self, op: &O, inputs: Vec<String>) -> String {
        format!("{op:?} {}", inputs.join(", ")).trim_end().to_owned()
    }

    fn constant(&self, number: u32) -> String {
        format!("#{number}")
    }

    fn register(&self, _: Class, _: u32) -> Option<String> {
        None
    }
}

/// Shows `program`, and where its operands are if there is an `allocation`.
pub fn dump<'a, O: Debug>(
    program: &'a Program<O>,
    files: &'a [File],
    allocation: Option<&'a Allocation>,
) -> impl Display + 'a {
    dump_in(Plain, program, files, allocation)
}

/// [`dump`] in a target's own notation.
pub fn dump_in<'a, O>(
    notation: impl Notation<O> + 'a,
    program: &'a Program<O>,
    files: &'a [File],
    allocation: Option<&'a Allocation>,
) -> impl Display + 'a {
    Dump { notation, program, files, allocation }
}

/// Shows a location as `vector3`, `vector[4..6]`, `vector.slot0` or `constant7`.
pub(crate) fn place(files: &[File], class: Class, location: Location) -> impl Display {
    let name = files[class.file.index()].name;
    fmt::from_fn(move |f| {
        let (kind, first) = match location {
            Location::Register(first) => ("", first),
            Location::Slot(first) => (".slot", first),
            Location::Constant(number) => return write!(f, "constant{number}"),
        };
        match class.width {
            1 => write!(f, "{name}{kind}{first}"),
            width => write!(f, "{name}{kind}[{first}..{}]", u64::from(first) + u64::from(width)),
        }
    })
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if *self == Reg::UNDEFINED { f.write_str("undefined") } else { write!(f, "%{}", self.0) }
    }
}

impl Display for BlockId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "block{}", self.0)
    }
}

struct Dump<'a, O, N> {
    notation: N,
    program: &'a Program<O>,
    files: &'a [File],
    allocation: Option<&'a Allocation>,
}

impl<O, N: Notation<O>> Dump<'_, O, N> {
    fn reg(&self, reg: Reg) -> String {
        let constant = self.program.regs.get(reg.index()).and_then(|info| info.constant);
        constant.map_or_else(|| reg.to_string(), |number| self.notation.constant(number))
    }

    fn reg_with_class(&self, reg: Reg) -> String {
        let class = self.program.class(reg);
        let file = self.files[class.file.index()].name;
        if class.width > 1 { format!("{reg}:{file}*{}", class.width) } else { format!("{reg}:{file}") }
    }

    fn location(&self, class: Class, location: Location) -> String {
        let name = match location {
            Location::Register(first) => self.notation.register(class, first),
            Location::Constant(number) => Some(self.notation.constant(number)),
            Location::Slot(_) => None,
        };
        name.unwrap_or_else(|| place(self.files, class, location).to_string())
    }

    /// The operands in `range`, with their locations, or else as `unplaced` shows them.
    fn operands(&self, range: Range<usize>, unplaced: fn(&Self, Reg) -> String) -> Vec<String> {
        let operand = |index: usize| {
            let Operand { reg, constraint } = self.program.operands[index];
            let text = match self.allocation.map(|allocation| allocation.locations[index]) {
                None => unplaced(self, reg),
                Some(Location::Constant(_)) => self.reg(reg),
                Some(location) => format!("{}:{}", self.reg(reg), self.location(self.program.class(reg), location)),
            };
            match constraint {
                Constraint::Any => text,
                Constraint::Memory | Constraint::Reuse if self.allocation.is_some() => text,
                Constraint::Memory => text + "/m",
                Constraint::Reuse => text + " <reuse>",
                Constraint::Fixed(register) => format!("{text} <fixed {register}>"),
                Constraint::Tied(input) => format!("{text} <tied {input}>"),
                Constraint::EarlyClobber => text + " <early>",
                Constraint::Aligned(multiple) => format!("{text} <aligned {multiple}>"),
                Constraint::Follows => text + " <follows>",
            }
        };
        range.map(operand).collect()
    }

    fn header(&self, f: &mut Formatter<'_>, id: BlockId) -> fmt::Result {
        let block = &self.program[id];
        write!(f, "{id}:")?;
        for (graph, name) in [(Graph::Linear, "linear"), (Graph::Logical, "logical")] {
            let [from, to] = [&block.predecessors, &block.successors]
                .map(|edges| edges[graph as usize].iter().map(|block| block.0).collect::<Vec<_>>());
            if !from.is_empty() || !to.is_empty() {
                write!(f, "  {name} {from:?} -> {to:?}")?;
            }
        }
        if block.loop_depth > 0 {
            write!(f, "  depth {}", block.loop_depth)?;
        }
        if let Some(latch) = block.latch {
            write!(f, "  loop to {latch}")?;
        }
        writeln!(f)
    }
}

impl<O, N: Notation<O>> Display for Dump<'_, O, N> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (number, block) in self.program.blocks.iter().enumerate() {
            self.header(f, BlockId(number as u32))?;
            for phi in &block.phis {
                let inputs = Vec::from_iter(phi.inputs.iter().map(|&input| self.reg(input)));
                writeln!(f, "    {} = phi {}", self.reg_with_class(phi.result), inputs.join(", "))?;
            }
            let mut moves = self.allocation.iter().flat_map(|allocation| &allocation.moves[number]).peekable();
            for index in 0..=block.insts.len() {
                while let Some(step) = moves.next_if(|step| step.before as usize <= index) {
                    let [to, from] = [step.to, step.from].map(|location| self.location(step.class, location));
                    writeln!(f, "      {to} <- {from}")?;
                }
                let Some(inst) = block.insts.get(index) else { break };
                f.write_str(if index < block.prologue as usize { "  p " } else { "    " })?;
                if inst.results > 0 {
                    write!(f, "{} = ", self.operands(inst.result_range(), Self::reg_with_class).join(", "))?;
                }
                writeln!(f, "{}", self.notation.instruction(&inst.op, self.operands(inst.input_range(), Self::reg)))?;
            }
        }
        Ok(())
    }
}

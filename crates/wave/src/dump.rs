//! A program as text, with or without its allocation.

use std::fmt::{self, Debug, Display, Formatter};

use crate::{Allocation, BlockId, Class, Constraint, File, Graph, Location, Program, Reg};

/// Shows `program`, and where its operands are if there is an `allocation`.
pub fn dump<'a, O: Debug>(
    program: &'a Program<O>,
    files: &'a [File],
    allocation: Option<&'a Allocation>,
) -> impl Display + 'a {
    Dump { program, files, allocation }
}

/// Shows a location as `vector3`, `vector[4..6]`, `vector.slot0` or `constant7`.
pub(crate) fn place(files: &[File], class: Class, location: Location) -> impl Display {
    let name = files[class.file as usize].name;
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

struct Dump<'a, O> {
    program: &'a Program<O>,
    files: &'a [File],
    allocation: Option<&'a Allocation>,
}

impl<O: Debug> Dump<'_, O> {
    fn reg(&self, f: &mut Formatter<'_>, reg: Reg) -> fmt::Result {
        write!(f, "{reg}")?;
        match self.program.regs.get(reg.index()).and_then(|info| info.constant) {
            Some(number) => write!(f, "=#{number}"),
            None => Ok(()),
        }
    }

    fn class(&self, f: &mut Formatter<'_>, reg: Reg) -> fmt::Result {
        let class = self.program.class(reg);
        write!(f, ":{}", self.files[class.file as usize].name)?;
        if class.width > 1 { write!(f, "*{}", class.width) } else { Ok(()) }
    }

    fn operands(&self, f: &mut Formatter<'_>, range: std::ops::Range<usize>, are_results: bool) -> fmt::Result {
        for index in range.clone() {
            let operand = self.program.operands[index];
            f.write_str(if index == range.start { " " } else { ", " })?;
            self.reg(f, operand.reg)?;
            match self.allocation {
                Some(allocation) => {
                    write!(f, ":{}", place(self.files, self.program.class(operand.reg), allocation.locations[index]))?
                }
                None if are_results => self.class(f, operand.reg)?,
                None => {}
            }
            if operand.constraint != Constraint::Any {
                write!(f, " <{:?}>", operand.constraint)?;
            }
        }
        Ok(())
    }

    fn header(&self, f: &mut Formatter<'_>, id: BlockId) -> fmt::Result {
        let block = &self.program[id];
        write!(f, "{id}:")?;
        for (graph, name) in [(Graph::Linear, "linear"), (Graph::Logical, "logical")] {
            if graph == Graph::Linear || block.is_logical {
                let [from, to] = [&block.predecessors, &block.successors]
                    .map(|edges| edges[graph as usize].iter().map(|block| block.0).collect::<Vec<_>>());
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

impl<O: Debug> Display for Dump<'_, O> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (number, block) in self.program.blocks.iter().enumerate() {
            self.header(f, BlockId(number as u32))?;
            for phi in &block.phis {
                write!(f, "    {}", phi.result)?;
                self.class(f, phi.result)?;
                f.write_str(" = phi")?;
                for (index, &input) in phi.inputs.iter().enumerate() {
                    f.write_str(if index == 0 { " " } else { ", " })?;
                    self.reg(f, input)?;
                }
                writeln!(f)?;
            }
            let mut moves = self.allocation.iter().flat_map(|allocation| &allocation.moves[number]).peekable();
            for index in 0..=block.insts.len() {
                while let Some(step) = moves.next_if(|step| step.before as usize <= index) {
                    let [to, from] = [step.to, step.from].map(|location| place(self.files, step.class, location));
                    writeln!(f, "      {to} <- {from}")?;
                }
                let Some(inst) = block.insts.get(index) else { break };
                f.write_str(if index < block.prologue as usize { "  p" } else { "   " })?;
                self.operands(f, inst.result_range(), true)?;
                write!(f, "{} {:?}", if inst.results > 0 { " =" } else { "" }, inst.op)?;
                self.operands(f, inst.input_range(), false)?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

//! Prints a function. It never panics, so that it can show one that a pass has broken.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter, from_fn};

use super::tokens::Quoted;
use super::{attribute_name, immediate_name, implied_immediate, implied_type, literal};
use crate::{Aliasing, Class, Flags, Function, Inst, Op, Region, Space, Ty, Value};

/// Deeper constructs are indented no further, which keeps the text linear in size.
const DEEPEST_INDENT: usize = 40;

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let printer = Printer::new(self, f.alternate());
        let [x, y, z] = self.workgroup_size;
        writeln!(f, "workgroup {x}, {y}, {z}\nsubgroup {}", self.subgroup_size)?;
        for (region, label) in self.regions.iter().zip(&printer.region_labels) {
            printer.region(f, region, label)?;
        }
        writeln!(f)?;
        let mut depth = 0_usize;
        for (at, inst) in self.body.iter().filter(|(_, inst)| inst.op.class() != Class::Floating) {
            if inst.op != Op::Param {
                depth = depth.saturating_sub(matches!(inst.op, Op::End | Op::Continue).into());
                write!(f, "{:1$}", "", 2 * depth.min(DEEPEST_INDENT))?;
                printer.instruction(f, at)?;
                writeln!(f)?;
                depth += usize::from(matches!(inst.op, Op::Block | Op::If | Op::Loop));
            }
        }
        Ok(())
    }
}

/// One instruction, as it appears in the function's text.
pub(crate) fn instruction_text(function: &Function, at: Value) -> String {
    let printer = Printer::new(function, false);
    from_fn(|f| printer.instruction(f, at)).to_string()
}

struct Printer<'a> {
    function: &'a Function,
    /// For each result and each block, the number in its name.
    numbers: Vec<u32>,
    region_labels: Vec<String>,
    with_origins: bool,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function, with_origins: bool) -> Self {
        let (mut results, mut blocks) = (0.., 0..);
        let numbers = function.body.insts.iter().map(|inst| match inst.op {
            Op::Block => blocks.next(),
            op if op.class() != Class::Floating && inst.ty != Ty::Void => results.next(),
            _ => None,
        });
        let numbers = numbers.map(|number| number.unwrap_or(u32::MAX)).collect();
        let mut printer = Printer { function, numbers, region_labels: Vec::new(), with_origins };
        let mut taken = BTreeSet::new();
        for (index, region) in function.regions.iter().enumerate() {
            let name = printer.name(region.name);
            let is_word = name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            printer.region_labels.push(if is_word && taken.insert(name) { name.into() } else { index.to_string() });
        }
        printer
    }

    fn name(&self, index: u32) -> &'a str {
        self.function.debug.names.get(index as usize).map_or("", String::as_str)
    }

    fn inst(&self, value: Value) -> &'a Inst {
        self.function.body.insts.get(value.index()).unwrap_or(&Inst::NOP)
    }

    fn region(&self, f: &mut Formatter, region: &Region, label: &str) -> fmt::Result {
        write!(f, "region @{label} = ")?;
        match &region.space {
            Space::Buffer { slot, aliasing: Aliasing::Restrict } => write!(f, "buffer {slot} restrict")?,
            Space::Buffer { slot, aliasing: Aliasing::Apart } => write!(f, "buffer {slot}")?,
            Space::Buffer { slot, aliasing: Aliasing::Aliased } => write!(f, "buffer {slot} aliased")?,
            Space::Push => write!(f, "push {}", region.size)?,
            Space::Workgroup => write!(f, "workgroup {}", region.size)?,
            Space::Private => write!(f, "private {}", region.size)?,
            Space::Constant(bytes) => {
                f.write_str("constant")?;
                for (index, byte) in bytes.iter().enumerate() {
                    write!(f, "{}{byte:02x}", if index % 4 == 0 { " " } else { "" })?;
                }
            }
        }
        match self.name(region.name) {
            name if name.is_empty() || name == label && !name.starts_with(|c: char| c.is_ascii_digit()) => writeln!(f),
            name => writeln!(f, " {}", Quoted(name)),
        }
    }

    fn value(&self, value: Value) -> impl Display {
        let inst = self.inst(value);
        from_fn(move |f| match (inst.op, self.region_labels.get(inst.imm() as usize)) {
            (Op::Const, _) => literal::write(f, inst.ty, inst.bits()),
            (Op::Region, Some(label)) => write!(f, "@{label}"),
            (Op::Block, _) => write!(f, "^{}", self.numbers[value.index()]),
            (op, _) if op == Op::Region || op == Op::Nop || inst.ty == Ty::Void => write!(f, "<invalid {}>", value.0),
            _ => write!(f, "%{}", self.numbers[value.index()]),
        })
    }

    /// A result's name, where it is defined.
    fn definition(&self, value: Value) -> impl Display {
        let origin = self.function.body.origins.get(value.index()).filter(|_| self.with_origins);
        from_fn(move |f| match origin.map_or("", |origin| self.name(origin.name)) {
            "" => self.value(value).fmt(f),
            name => write!(f, "{} {}", self.value(value), Quoted(name)),
        })
    }

    fn instruction(&self, f: &mut Formatter, at: Value) -> fmt::Result {
        let (body, inst) = (&self.function.body, self.inst(at));
        if inst.op.class() == Class::Floating {
            return write!(f, "{} {}", inst.op.name(), self.value(at));
        }
        if inst.ty != Ty::Void {
            write!(f, "{} = ", self.definition(at))?;
        }
        f.write_str(inst.op.name())?;
        if let Some(attribute) = attribute_name(inst.op, inst.kind()) {
            write!(f, " {attribute}")?;
        }
        if inst.is_once() {
            f.write_str(" once")?;
        }
        let list = || body.lists.get(inst.list_range()).unwrap_or_default().iter().map(|&value| self.value(value));
        match inst.op {
            Op::Block => write!(f, " {}", self.value(at))?,
            Op::Break => {
                write!(f, " {}", self.value(inst.partner()))?;
                write_list(f, list())?;
            }
            Op::Continue => write_list(f, list())?,
            Op::End => write_list(f, body.params(at).map(|param| self.definition(param)))?,
            Op::Loop => {
                let pairs = body.params(at).map(|param| self.definition(param)).zip(list());
                write_list(f, pairs.map(|(param, first)| from_fn(move |f| write!(f, "{param} = {first}"))))?;
            }
            _ => self.operation(f, inst)?,
        }
        let origin = body.origins.get(at.index()).filter(|origin| self.with_origins && origin.location != 0);
        match origin.and_then(|origin| self.function.debug.locations.get(origin.location as usize)) {
            Some(place) => write!(f, "  at {} {}, {}", Quoted(self.name(place.file)), place.line, place.column),
            None => Ok(()),
        }
    }

    fn operation(&self, f: &mut Formatter, inst: &Inst) -> fmt::Result {
        if implied_type(inst, |value| self.inst(value).ty) != Some(inst.ty) {
            write!(f, " {}", inst.ty.name())?;
        }
        if let (true, [base, offset, rest @ ..]) = (inst.op.is_access(), inst.operands()) {
            write!(f, " {}[{}", self.value(*base), self.value(*offset))?;
            if inst.displacement() != 0 {
                write!(f, " + {}", inst.displacement() as i32)?;
            }
            f.write_str("]")?;
            rest.iter().try_for_each(|&operand| write!(f, ", {}", self.value(operand)))?;
        } else {
            write_list(f, inst.operands().iter().map(|&operand| self.value(operand)))?;
        }
        if let Some(name) = immediate_name(inst.op)
            && inst.imm() != implied_immediate(inst.op, self.function.subgroup_size)
        {
            write!(f, " {name} {}", inst.imm())?;
        }
        Flags::NAMED.iter().filter(|(flag, _)| inst.flags.has(*flag)).try_for_each(|(_, name)| write!(f, " {name}"))
    }
}

fn write_list(f: &mut Formatter, items: impl Iterator<Item = impl Display>) -> fmt::Result {
    items.enumerate().try_for_each(|(index, item)| write!(f, "{} {item}", if index == 0 { "" } else { "," }))
}

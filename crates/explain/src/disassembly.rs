//! SPIR-V as text, one line for each instruction, with names for the ids that have them.

use std::collections::{HashMap, HashSet};

use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_words};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use spirv::{GlslStd450Op, Op};

/// The instructions up to the first that rspirv doesn't know.
pub fn parse(words: &[u32]) -> Vec<Instruction> {
    struct Collector(Vec<Instruction>);

    impl Consumer for Collector {
        fn initialize(&mut self) -> ParseAction {
            ParseAction::Continue
        }

        fn finalize(&mut self) -> ParseAction {
            ParseAction::Continue
        }

        fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
            ParseAction::Continue
        }

        fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
            self.0.push(inst);
            ParseAction::Continue
        }
    }

    let mut collector = Collector(Vec::new());
    let _ = parse_words(words, &mut collector);
    collector.0
}

/// Each id that has a name, with it.
pub fn names(instructions: &[Instruction]) -> impl Iterator<Item = (u32, &str)> {
    instructions.iter().filter_map(|inst| match (inst.class.opcode, &inst.operands[..]) {
        (Op::Name, [Operand::IdRef(id), Operand::LiteralString(name)]) => Some((*id, name.as_str())),
        _ => None,
    })
}

/// Those of `all` instructions that were not `parsed` are shown as numbers.
pub fn lines<'a>(parsed: &[Instruction], all: impl Iterator<Item = (Option<Op>, &'a [u32])>) -> Vec<String> {
    let printer = Printer::new(parsed);
    let line = |(index, (op, words)): (usize, (Option<Op>, &[u32]))| match parsed.get(index) {
        Some(inst) => printer.line(inst),
        None => {
            let name = op.map_or_else(|| (words[0] & 0xffff).to_string(), |op| format!("{op:?}"));
            words[1..].iter().fold(format!("Op{name}"), |line, word| line + " " + &word.to_string())
        }
    };
    all.enumerate().map(line).collect()
}

struct Printer<'a> {
    labels: HashMap<u32, String>,
    definitions: HashMap<u32, &'a Instruction>,
}

impl<'a> Printer<'a> {
    fn new(instructions: &'a [Instruction]) -> Self {
        let definitions = instructions.iter().filter_map(|inst| Some((inst.result_id?, inst))).collect();
        let mut printer = Printer { labels: HashMap::new(), definitions };
        let mut taken = HashSet::new();
        let mut label = |printer: &mut Printer, id: u32, name: &str| {
            // GLSL's functions have their parameters' types in their names.
            let word = name.split('(').next().unwrap_or(name).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            if word.starts_with(|c: char| !c.is_ascii_digit()) && !printer.labels.contains_key(&id) {
                printer.labels.insert(id, if taken.insert(word.clone()) { word } else { format!("{word}.{id}") });
            }
        };
        names(instructions).for_each(|(id, name)| label(&mut printer, id, name));
        for inst in instructions {
            if let Some((id, name)) = inst.result_id.zip(printer.natural_name(inst)) {
                label(&mut printer, id, &name);
            }
        }
        printer
    }

    /// For the simple types and constants.
    fn natural_name(&self, inst: &Instruction) -> Option<String> {
        use Operand::{IdRef, LiteralBit32};
        Some(match (inst.class.opcode, &inst.operands[..]) {
            (Op::TypeVoid, _) => "void".into(),
            (Op::TypeBool, _) => "bool".into(),
            (Op::TypeInt, [LiteralBit32(bits), LiteralBit32(0)]) => format!("u{bits}"),
            (Op::TypeInt, [LiteralBit32(bits), _]) => format!("i{bits}"),
            (Op::TypeFloat, [LiteralBit32(bits)]) => format!("f{bits}"),
            (Op::TypeVector, [IdRef(of), LiteralBit32(count)]) => format!("{}x{count}", self.labels.get(of)?),
            (Op::Constant, [literal]) => {
                format!("{}_{}", self.labels.get(&inst.result_type?)?, self.constant(inst, literal)?.replace('-', "n"))
            }
            _ => return None,
        })
    }

    fn constant(&self, inst: &Instruction, literal: &Operand) -> Option<String> {
        use Operand::{LiteralBit32, LiteralBit64};
        let ty = self.definitions.get(&inst.result_type?)?;
        Some(match (ty.class.opcode, &ty.operands[..], literal) {
            (Op::TypeFloat, [LiteralBit32(16)], &LiteralBit32(bits)) => half::f16::from_bits(bits as u16).to_string(),
            (Op::TypeFloat, [LiteralBit32(32)], &LiteralBit32(bits)) => format!("{:?}", f32::from_bits(bits)),
            (Op::TypeFloat, _, &LiteralBit64(bits)) => format!("{:?}", f64::from_bits(bits)),
            (Op::TypeInt, [_, LiteralBit32(1)], &LiteralBit32(bits)) => bits.cast_signed().to_string(),
            (Op::TypeInt, [_, LiteralBit32(1)], &LiteralBit64(bits)) => bits.cast_signed().to_string(),
            _ => literal.disassemble(),
        })
    }

    fn id(&self, id: u32) -> String {
        self.labels.get(&id).map_or_else(|| format!("%{id}"), |label| format!("%{label}"))
    }

    fn operand(&self, inst: &Instruction, operand: &Operand) -> String {
        let special = match (inst.class.opcode, operand) {
            (Op::Constant | Op::SpecConstant, _) => self.constant(inst, operand),
            (_, &Operand::LiteralExtInstInteger(number)) => {
                let set = inst.operands[0].id_ref_any().and_then(|set| self.definitions.get(&set));
                let is_glsl = set.is_some_and(|set| set.operands == [Operand::from("GLSL.std.450")]);
                GlslStd450Op::from_u32(number).filter(|_| is_glsl).map(|op| format!("{op:?}"))
            }
            _ => operand.id_ref_any().map(|id| self.id(id)),
        };
        special.unwrap_or_else(|| operand.disassemble())
    }

    fn line(&self, inst: &Instruction) -> String {
        let result = inst.result_id.map_or(String::new(), |id| format!("{} = ", self.id(id)));
        let operands = inst.operands.iter().map(|operand| self.operand(inst, operand));
        let words = inst.result_type.map(|ty| self.id(ty)).into_iter().chain(operands);
        words.fold(format!("{result:>9}Op{}", inst.class.opname), |line, word| line + " " + &word)
    }
}

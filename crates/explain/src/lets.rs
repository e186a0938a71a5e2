//! Gives WGSL's `let` values the names that naga leaves out.

use std::collections::{BTreeMap, HashMap};

use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Operand};
use spirv::{Op, SourceLanguage};
use wavesmith::internal::spirv_instructions;

use crate::disassembly;

/// Any other module stays as it is.
pub fn with_names(words: &[u32]) -> Vec<u32> {
    let instructions = disassembly::parse(words);
    let Some(first_name) = instructions.iter().position(|inst| inst.class.opcode == Op::Name) else {
        return words.to_vec();
    };
    let text = wgsl_text(&instructions);
    let lines = Vec::from_iter(text.lines());
    let names = last_results(&instructions).into_iter().filter_map(|(line, id)| {
        let name = declared(lines.get((line as usize).checked_sub(1)?)?)?;
        Some(Instruction::new(Op::Name, None, None, vec![Operand::IdRef(id), name.into()]).assemble())
    });
    let rest: usize = spirv_instructions(words).skip(first_name).map(|(_, inst)| inst.len()).sum();
    let (before, after) = words.split_at(words.len() - rest);
    [before, &Vec::from_iter(names.flatten()), after].concat()
}

fn wgsl_text(instructions: &[Instruction]) -> String {
    let parts = instructions.iter().filter(|inst| matches!(inst.class.opcode, Op::Source | Op::SourceContinued));
    let is_wgsl = parts.clone().next().is_some_and(|first| first.operands[0] == SourceLanguage::WGSL.into());
    let texts = parts.filter(|_| is_wgsl).filter_map(|inst| match inst.operands.last()? {
        Operand::LiteralString(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

/// For each line, the last of its results that another line uses.
fn last_results(instructions: &[Instruction]) -> BTreeMap<u32, u32> {
    let (mut results, mut defined, mut line) = (BTreeMap::<u32, (usize, u32)>::new(), HashMap::new(), 0);
    for (position, inst) in instructions.iter().enumerate() {
        if let (Op::Line, [_, Operand::LiteralBit32(number), ..]) = (inst.class.opcode, &inst.operands[..]) {
            line = *number;
        }
        for id in inst.operands.iter().filter_map(Operand::id_ref_any) {
            if let Some(&(made_on, position)) = defined.get(&id).filter(|&&(made_on, _)| made_on != line) {
                let last = results.entry(made_on).or_insert((position, id));
                *last = (position, id).max(*last);
            }
        }
        match inst.class.opcode {
            Op::FunctionEnd => line = 0,
            _ => defined.extend(inst.result_type.and(inst.result_id).map(|id| (id, (line, position)))),
        }
    }
    results.into_iter().map(|(line, (_, id))| (line, id)).collect()
}

/// The name that a line declares, if it holds one `let` and no other statement.
fn declared(line: &str) -> Option<&str> {
    let code = line.split("//").next()?.trim();
    let rest = code.strip_prefix("let ").filter(|rest| !rest.trim_end_matches(';').contains(';'))?;
    rest.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next()
}

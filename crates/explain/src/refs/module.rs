//! Finds a name in SPIR-V: the instructions that mention it, and those that give it its values.

use std::collections::{BTreeSet, HashMap, HashSet};

use rspirv::dr::{Instruction, Operand};
use spirv::{Op, StorageClass};

use super::{Reference, Role};
use crate::disassembly::names;

fn ids(inst: &Instruction) -> impl Iterator<Item = u32> {
    inst.operands.iter().filter_map(Operand::id_ref_any)
}

fn is_access_chain(inst: &Instruction) -> bool {
    matches!(inst.class.opcode, Op::AccessChain | Op::InBoundsAccessChain)
}

/// GLSL's functions have their parameters' types in their names.
fn plain(name: &str) -> &str {
    name.split('(').next().unwrap_or(name)
}

/// The ids that have this name or number, and the pointers to members that have it.
fn named(instructions: &[Instruction], name: &str) -> HashSet<u32> {
    let name = name.strip_prefix('%').unwrap_or(name);
    let mut found = HashSet::from_iter(names(instructions).filter(|named| plain(named.1) == name).map(|named| named.0));
    found.extend(name.parse::<u32>());
    let definitions = HashMap::<_, _>::from_iter(instructions.iter().filter_map(|inst| Some((inst.result_id?, inst))));
    let members = Vec::from_iter(instructions.iter().filter_map(|inst| match &inst.operands[..] {
        [Operand::IdRef(ty), member, Operand::LiteralString(text)]
            if inst.class.opcode == Op::MemberName && text == name =>
        {
            Some((*ty, member))
        }
        _ => None,
    }));
    let selects_member = |chain: &Instruction| {
        let mut operands = ids(chain);
        let mut ty = ids(definitions.get(&definitions.get(&operands.next()?)?.result_type?)?).next()?;
        for index in operands {
            let (composite, constant) = (definitions.get(&ty)?, definitions.get(&index)?.operands.first());
            if constant.is_some_and(|constant| members.contains(&(ty, constant))) {
                return chain.result_id;
            }
            ty = match (composite.class.opcode, constant) {
                (Op::TypeStruct, Some(&Operand::LiteralBit32(member))) => ids(composite).nth(member as usize)?,
                _ => ids(composite).next()?,
            };
        }
        None
    };
    found.extend(instructions.iter().filter(|inst| is_access_chain(inst)).filter_map(selects_member));
    found
}

/// `ids`, and the pointers into them.
fn with_pointers(instructions: &[Instruction], mut found: HashSet<u32>) -> HashSet<u32> {
    for chain in instructions.iter().filter(|inst| is_access_chain(inst)) {
        found.extend(chain.result_id.filter(|_| ids(chain).next().is_some_and(|base| found.contains(&base))));
    }
    found
}

pub(super) fn references(instructions: &[Instruction], name: &str) -> Vec<Reference> {
    let own = named(instructions, name);
    let pointers = with_pointers(instructions, own.clone());
    let names = HashMap::<_, _>::from_iter(names(instructions));
    let (mut references, mut function) = (Vec::new(), String::new());
    for (row, inst) in instructions.iter().enumerate() {
        let (op, id) = (inst.class.opcode, inst.result_id.unwrap_or_default());
        if op == Op::Function {
            function = names.get(&id).map_or_else(|| format!("%{id}"), |name| plain(name).to_owned());
        }
        let is_defined = inst.result_id.is_some() && own.contains(&id) && !is_access_chain(inst);
        let defined = is_defined.then_some(if op == Op::FunctionParameter { Role::Argument } else { Role::Definition });
        let is_remark = inst.result_id.is_none() && function.is_empty();
        let mentions = ids(inst).enumerate().filter(|(_, used)| pointers.contains(used) && !is_remark);
        let mentions = mentions.map(|(position, _)| match (op, position) {
            (Op::Store | Op::CopyMemory, 0) => Role::Definition,
            (Op::FunctionCall, 1..) => Role::Argument,
            _ => Role::Use,
        });
        references.extend(defined.into_iter().chain(mentions).map(|role| Reference {
            row,
            function: function.clone(),
            role,
        }));
        if op == Op::FunctionEnd {
            function.clear();
        }
    }
    references
}

/// The numbers of the instructions that give a name its values, found through calls and local variables.
pub(super) fn givers(instructions: &[Instruction], name: &str) -> BTreeSet<usize> {
    // For each id, those whose values it takes, and the instruction that computes it if one does.
    let (mut sources, mut computed) = (HashMap::<u32, Vec<u32>>::new(), HashMap::new());
    let (mut parameters, mut locals, mut function) = (HashMap::<u32, Vec<u32>>::new(), HashSet::new(), 0);
    for inst in instructions {
        match (inst.class.opcode, inst.result_id) {
            (Op::Function, Some(id)) => function = id,
            (Op::FunctionParameter, Some(id)) => {
                parameters.entry(function).or_default().push(id);
                locals.insert(id);
            }
            (Op::Variable, Some(id)) if inst.operands[0] == StorageClass::Function.into() => drop(locals.insert(id)),
            _ => {}
        }
    }
    for (number, inst) in instructions.iter().enumerate() {
        let operands = Vec::from_iter(ids(inst));
        let mut takes = |id: u32, source: u32| sources.entry(id).or_default().push(source);
        match (inst.class.opcode, inst.result_id, &operands[..]) {
            (Op::Store, _, &[pointer, value, ..]) if locals.contains(&pointer) => takes(pointer, value),
            (Op::Load, Some(id), &[pointer, ..]) if locals.contains(&pointer) => takes(id, pointer),
            (Op::CopyObject | Op::Bitcast, Some(id), &[source]) => takes(id, source),
            (Op::Load, Some(id), &[pointer, ..]) => {
                takes(pointer, id);
                computed.insert(id, number);
            }
            (Op::AccessChain | Op::InBoundsAccessChain, Some(id), &[base, ..]) => takes(base, id),
            (Op::FunctionCall, _, [callee, arguments @ ..]) => {
                parameters.get(callee).into_iter().flatten().zip(arguments).for_each(|(&to, &from)| takes(to, from));
            }
            (Op::Variable | Op::FunctionParameter, ..) => {}
            (_, id, _) => computed.extend(id.map(|id| (id, number))),
        }
    }
    let mut seen = named(instructions, name);
    let mut pending = Vec::from_iter(seen.iter().copied());
    while let Some(id) = pending.pop() {
        pending.extend(sources.get(&id).into_iter().flatten().filter(|&&source| seen.insert(source)));
    }
    seen.iter().filter_map(|id| computed.get(id).copied()).collect()
}

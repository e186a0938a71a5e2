//! What the IR's instructions do in one lane, as far as random kernels use them.

use wavesmith_ir::{Builtin, Function, Inst, Op, Space, atomic_update, eval, reduction_identity};

pub struct Memory<'a> {
    pub buffers: Vec<Vec<u8>>,
    pub push: &'a [u8],
    /// For each region.
    pub shared: Vec<Vec<u8>>,
}

pub struct Invocation {
    pub groups: [u32; 3],
    pub group: [u32; 3],
    pub index: u32,
    /// For each region.
    pub private: Vec<Vec<u8>>,
}

/// The result of `inst` in `lane`, given the `operands` of all lanes and which of them are `active`.
pub fn compute(
    function: &Function,
    inst: &Inst,
    operands: &[[u64; 4]],
    active: &[usize],
    lane: usize,
    invocation: &mut Invocation,
    memory: &mut Memory,
) -> u64 {
    let [a, b, c, _] = operands[lane];
    let combine = |includes: &dyn Fn(usize) -> bool| {
        let values = active.iter().filter(|&&other| includes(other)).map(|&other| operands[other][0]);
        let combined = values.reduce(|sum, next| eval(inst.combiner(), 0, inst.ty, inst.ty, [sum, next, 0]));
        combined.or(reduction_identity(inst.combiner(), inst.ty)).expect("the operation can combine lanes")
    };
    match inst.op {
        Op::Builtin => builtin(function, inst.builtin(), invocation).into(),
        Op::Fence => 0,
        Op::Ballot => active.iter().map(|&other| operands[other][0] << other).sum(),
        Op::Shuffle => operands.get(b as usize % function.subgroup_size as usize).map_or(a, |other| other[0]),
        Op::ReadFirst => a,
        Op::Reduce => combine(&|other| other / inst.imm() as usize == lane / inst.imm() as usize),
        Op::InclusiveScan => combine(&|other| other <= lane),
        Op::ExclusiveScan => combine(&|other| other < lane),
        op if op.is_access() || op == Op::Length => access(function, inst, operands[lane], invocation, memory),
        op => eval(op, inst.aux, inst.ty, function.body.ty(inst.operands()[0]), [a, b, c]),
    }
}

fn builtin(function: &Function, builtin: Builtin, invocation: &Invocation) -> u32 {
    let (&Invocation { groups, group, index, .. }, [x, y, _]) = (invocation, function.workgroup_size);
    match builtin {
        Builtin::LocalX => index % x,
        Builtin::LocalY => index / x % y,
        Builtin::LocalZ => index / x / y,
        Builtin::GroupX => group[0],
        Builtin::GroupY => group[1],
        Builtin::GroupZ => group[2],
        Builtin::GroupCountX => groups[0],
        Builtin::GroupCountY => groups[1],
        Builtin::GroupCountZ => groups[2],
        Builtin::LocalIndex => index,
        Builtin::Subgroup => index / function.subgroup_size,
        Builtin::Lane => index % function.subgroup_size,
        Builtin::GroupEndX => group[0] + 1,
    }
}

fn access(function: &Function, inst: &Inst, operands: [u64; 4], owner: &mut Invocation, memory: &mut Memory) -> u64 {
    let [_, offset, value, expected] = operands;
    let region = function.body.region_of(inst).expect("there are no device addresses");
    let mut read_only;
    let bytes = match &function.regions[region].space {
        Space::Buffer { slot, .. } => &mut memory.buffers[*slot as usize],
        Space::Workgroup => &mut memory.shared[region],
        Space::Private => &mut owner.private[region],
        other => {
            read_only = if let Space::Constant(table) = other { table.clone() } else { memory.push.to_vec() };
            &mut read_only
        }
    };
    if inst.op == Op::Length {
        return bytes.len() as u64;
    }
    let (start, size) =
        ((offset as u32).wrapping_add(inst.displacement()) as usize, function.body.accessed_bytes(inst));
    let Some(bytes) = bytes.get_mut(start..start + size as usize) else { return 0 };
    let old = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let new = match inst.op {
        Op::Store => value,
        Op::Atomic => atomic_update(inst.atomic_op(), inst.ty, old, value),
        Op::CompareExchange if old == expected => value,
        _ => old,
    };
    bytes.copy_from_slice(&new.to_le_bytes()[..size as usize]);
    old
}

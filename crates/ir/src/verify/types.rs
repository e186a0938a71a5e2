//! The types and attributes that each operation allows.

use super::{Check, ensure};
use crate::{AtomicOp, Builtin, Flags, Function, Inst, LoopHint, Op, Scope, Space, Ty, Width, reduction_identity};

/// Checks an instruction whose operands are known to exist.
pub(super) fn check(function: &Function, inst: &Inst) -> Check {
    attributes(function, inst)?;
    let found = |position: usize| inst.operands().get(position).map_or(Ty::Void, |&value| function.body.ty(value));
    let (allowed, operands) = signature(inst, found(0), found(2));
    for (position, &expected) in operands.iter().enumerate().take(inst.op.arity()) {
        let found = found(position);
        ensure!(found == expected, "operand {position} is {}, not {}", found.name(), expected.name());
    }
    if !allowed {
        let operands: Vec<_> = (0..inst.op.arity()).map(|position| found(position).name()).collect();
        return Err(format!("`{}` can't give {} from ({})", inst.op.name(), inst.ty.name(), operands.join(", ")));
    }
    if inst.op.is_access() || inst.op == Op::Length { memory(function, inst) } else { Ok(()) }
}

fn is_number(ty: Ty) -> bool {
    ty.is_int() || ty.is_float()
}

fn is_data(ty: Ty) -> bool {
    is_number(ty) || ty == Ty::Bool
}

/// Whether `op` combines two numbers of type `ty`, for an operation that atomics or reductions have.
fn combines(op: Op, ty: Ty) -> bool {
    if matches!(op, Op::FAdd | Op::FMul | Op::FMin | Op::FMax) { ty.is_float() } else { ty.is_int() }
}

/// Whether the result's type goes with those of the first and third operands, and the types that all must then have.
fn signature(inst: &Inst, from: Ty, third: Ty) -> (bool, [Ty; 4]) {
    use Op::*;
    let ty = inst.ty;
    let alike = |allowed| (allowed, [ty; 4]);
    let converts = |allowed| (allowed, [from; 4]);
    let fixed = |result, operands| (ty == result, [operands; 4]);
    let access = |allowed, value| (allowed, [if from == Ty::Region { from } else { Ty::I64 }, Ty::I32, value, value]);
    match inst.op {
        Nop | Barrier | Fence | Yield | Block | If | End | Break | Loop | Continue => fixed(Ty::Void, Ty::Bool),
        Const | Copy | Param => alike(is_data(ty)),
        Region => fixed(Ty::Region, Ty::Void),
        Builtin | Length => fixed(Ty::I32, Ty::Region),
        Add | Sub | Mul | UMulHi | SMulHi | UDiv | SDiv | URem | SRem | UMin | UMax | SMin | SMax => alike(ty.is_int()),
        Popcount | Clz | Ctz | BitReverse => alike(ty.is_int()),
        And | Or | Xor => alike(ty.is_int() || ty == Ty::Bool),
        Shl | LShr | AShr | Rotl => (ty.is_int(), [ty, Ty::I32, ty, ty]),
        Dot4 => fixed(Ty::I32, Ty::I32),
        Eq | Ne | ULt | ULe | SLt | SLe => converts(ty == Ty::Bool && from.is_int()),
        FEq | FNe | FLt | FLe => converts(ty == Ty::Bool && from.is_float()),
        Select => (is_data(ty), [Ty::Bool, ty, ty, ty]),
        Exp2 | Log2 | SinTurns | CosTurns => alike(ty == Ty::F32),
        FAdd | FSub | FMul | FDiv | Fma | FNeg | FAbs | FMin | FMax | Sqrt | Rsqrt => alike(ty.is_float()),
        Floor | Ceil | RoundZero | RoundEven => alike(ty.is_float()),
        Zext | Sext => converts(ty.is_int() && from.is_int() && ty.bits() > from.bits()),
        Trunc => converts(ty.is_int() && from.is_int() && ty.bits() < from.bits()),
        FConvert => converts(ty.is_float() && from.is_float() && ty != from),
        SToF | UToF => converts(ty.is_float() && from.is_int()),
        FToS | FToU => converts(ty.is_int() && from.is_float()),
        Bitcast => converts(is_number(ty) && ty != from && ty.bits() == from.bits()),
        Pair => fixed(Ty::I64, Ty::I32),
        Low | High => fixed(Ty::I32, Ty::I64),
        HalfToFloat => fixed(Ty::F32, Ty::I32),
        FloatToHalf => fixed(Ty::I32, Ty::F32),
        Load => access(is_data(ty), ty),
        Store => access(ty == Ty::Void && is_data(third), third),
        Atomic => access(inst.atomic_op().combiner().map_or(is_number(ty), |op| combines(op, ty)), ty),
        CompareExchange => access(ty.is_int(), ty),
        Ballot => fixed(Ty::I32, Ty::Bool),
        Shuffle => (is_number(ty), [ty, Ty::I32, ty, ty]),
        ReadFirst => alike(is_number(ty)),
        Reduce | InclusiveScan | ExclusiveScan => {
            alike(combines(inst.combiner(), ty) && reduction_identity(inst.combiner(), ty).is_some())
        }
        All => fixed(Ty::Bool, Ty::Bool),
        Whole | Active => fixed(Ty::Bool, Ty::Void),
    }
}

fn attributes(function: &Function, inst: &Inst) -> Check {
    let kinds = match inst.op {
        Op::Builtin => Builtin::ALL.len(),
        Op::Atomic => AtomicOp::ALL.len(),
        Op::Fence => 2 * Scope::ALL.len(),
        Op::Loop => LoopHint::ALL.len(),
        Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => Op::ALL.len(),
        Op::Load | Op::Store | Op::CompareExchange => Width::ALL.len(),
        Op::Dot4 => 4,
        _ => 1,
    };
    ensure!(usize::from(inst.kind()) < kinds, "its attribute, {}, means nothing", inst.aux);
    ensure!(!inst.flags.has(Flags::VOLATILE) || inst.op.is_access(), "only an access can be volatile");
    let (imm, lanes) = (inst.imm(), function.subgroup_size);
    match inst.op {
        Op::Const => ensure!(inst.bits() <= inst.ty.mask(), "it has more bits than its type"),
        Op::Region => ensure!((imm as usize) < function.regions.len(), "there is no region {imm}"),
        Op::Ballot => ensure!(imm < 4, "a ballot has no word {imm}"),
        Op::Reduce => ensure!(imm.is_power_of_two() && imm <= lanes, "{lanes} lanes have no clusters of {imm}"),
        _ => {}
    }
    Ok(())
}

fn memory(function: &Function, inst: &Inst) -> Check {
    let space = function.body.region_of(inst).map(|index| &function.regions[index].space);
    match inst.op {
        Op::Length => ensure!(matches!(space, Some(Space::Buffer { .. })), "only a buffer has a length"),
        Op::Load => {}
        _ => ensure!(!matches!(space, Some(Space::Push | Space::Constant(_))), "the region is read-only"),
    }
    ensure!(inst.width() == Width::Full || function.body.accessed_ty(inst) == Ty::I32, "a narrow access needs an i32");
    let is_private = matches!(space, Some(Space::Private));
    ensure!(function.body.accessed_ty(inst) != Ty::Bool || is_private, "only private memory holds booleans");
    ensure!(!is_private || !matches!(inst.op, Op::Atomic | Op::CompareExchange), "private memory has no atomics");
    Ok(())
}

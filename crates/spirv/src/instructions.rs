//! Sends each instruction of a block to the code that builds it.

use smallvec::smallvec;
use spirv::Op as Spv;
use wavesmith_ir::{Op, Ty, Value, Values};

use crate::binary::{Id, Instruction, first, is_access_chain, is_atomic, refusal};
use crate::error::{Result, require};
use crate::image::is_image_instruction;
use crate::module::{InstructionSet, Role};
use crate::reader::{Item, Reader, Sort};
use crate::types::TypeId;

fn is_between(op: Spv, first: Spv, last: Spv) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}

impl Reader<'_> {
    /// Builds any instruction but a call or a terminator.
    pub fn instruction(&mut self, inst: Instruction) -> Result<()> {
        let operands = inst.operands;
        match inst.op {
            Spv::Nop | Spv::Phi | Spv::LoopMerge | Spv::SelectionMerge => Ok(()),
            Spv::AssumeTrueKHR | Spv::LifetimeStart | Spv::LifetimeStop => Ok(()),
            Spv::Line | Spv::NoLine => self.line(inst),
            Spv::Load => self.load_instruction(inst),
            Spv::Store => self.store_instruction(operands),
            Spv::CopyMemory => self.copy_instruction(operands),
            Spv::Variable => self.variable(operands),
            Spv::Undef => self.constant(inst),
            Spv::ControlBarrier => self.control_barrier(operands),
            Spv::MemoryBarrier => self.memory_barrier(operands),
            Spv::AtomicStore => self.atomic_store(operands),
            Spv::ImageWrite => self.image_write(operands),
            Spv::ImageTexelPointer => self.texel_pointer(operands),
            op if is_access_chain(op) => self.access_chain(inst),
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR
                if self.module.role(first::<3>(operands)?[2]) != Role::Import(InstructionSet::Glsl) =>
            {
                self.non_semantic(inst)
            }
            op => {
                let Some((Item::Type(ty), &[id, ref operands @ ..])) =
                    operands.split_first().map(|(&ty, rest)| (self.item(ty), rest))
                else {
                    return Err(self.without_result(inst));
                };
                self.with_result(op, ty, id, operands)
            }
        }
    }

    /// The error for an instruction that does not start with a type and an id.
    #[cold]
    fn without_result(&self, inst: Instruction) -> crate::Error {
        match inst.operands.first() {
            Some(&ty) if matches!(self.item(ty), Item::Undefined | Item::Refused(_)) => self.not_a("a type", ty),
            _ => refusal(inst.op),
        }
    }

    fn with_result(&mut self, op: Spv, ty: TypeId, id: Id, operands: &[u32]) -> Result<()> {
        let values = match op {
            Spv::CopyObject | Spv::CopyLogical | Spv::ExpectKHR => {
                let item = self.share(first::<1>(operands)?[0], ty)?;
                return self.bind(id, item);
            }
            _ if self.types[ty].is_large() => {
                let item = self.large_result(op, ty, operands)?;
                return self.bind(id, item);
            }
            Spv::ExtInst => self.glsl(ty, id, operands)?,
            Spv::ArrayLength => {
                let length = self.array_length(operands)?;
                smallvec![self.ir.resize(self.scalar_type(ty, Sort::Int)?, length, false)]
            }
            Spv::PtrEqual | Spv::PtrNotEqual | Spv::PtrDiff => smallvec![self.compare_pointers(op, ty, operands)?],
            _ if is_atomic(op) => smallvec![self.atomic(op, operands)?],
            _ if is_image_instruction(op) => self.image_instruction(op, ty, operands)?,
            _ if is_subgroup(op) => self.subgroup(op, ty, operands)?,
            _ => self.compute(op, ty, id, operands)?,
        };
        self.define(ty, id, &values)
    }

    /// The result of an instruction that is a function of its operands.
    pub fn compute(&mut self, op: Spv, ty: TypeId, id: Id, operands: &[u32]) -> Result<Values> {
        match op {
            _ if is_between(op, Spv::VectorExtractDynamic, Spv::Transpose) => self.composite(op, ty, operands),
            Spv::CompositeConstructReplicateEXT | Spv::Select => self.composite(op, ty, operands),
            Spv::Bitcast => self.bitcast(ty, operands),
            _ if is_between(op, Spv::ConvertFToU, Spv::ConvertUToPtr) => self.conversion(op, ty, id, operands),
            _ if is_between(op, Spv::VectorTimesScalar, Spv::Dot) => self.product(op, id, operands),
            Spv::FNegate | Spv::FAdd | Spv::FSub | Spv::FMul | Spv::FDiv | Spv::FRem | Spv::FMod | Spv::FmaKHR => {
                self.float_arithmetic(op, id, operands)
            }
            _ if is_between(op, Spv::FOrdEqual, Spv::FUnordGreaterThanEqual) => self.float_comparison(op, id, operands),
            _ if is_between(op, Spv::LogicalEqual, Spv::LogicalNot) => self.boolean(op, operands),
            Spv::IsNan | Spv::IsInf => self.float_class(op, operands),
            _ if is_between(op, Spv::SDot, Spv::SUDotAccSat) => Ok(smallvec![self.integer_dot(op, ty, operands)?]),
            _ => self.integer(op, ty, operands),
        }
    }

    /// Applies `build` to each component of `N` operands of one type.
    pub fn each<const N: usize>(
        &mut self,
        operands: &[Id],
        sort: Sort,
        build: &dyn Fn(&mut Self, [Value; N]) -> Value,
    ) -> Result<Values> {
        let all: [Values; N] = self.alike(operands, sort)?;
        Ok((0..all[0].len()).map(|component| build(self, all.each_ref().map(|operand| operand[component]))).collect())
    }

    fn compare_pointers(&mut self, op: Spv, ty: TypeId, operands: &[u32]) -> Result<Value> {
        let ids @ [a, b] = first(operands)?;
        let (a, b) = (self.pointer(a)?, self.pointer(b)?);
        require!(a.class == b.class, "pointers of different storage classes are compared");
        let bits = [self.pointer_bits(a)?, self.pointer_bits(b)?];
        if op != Spv::PtrDiff {
            return Ok(self.ir.op(if op == Spv::PtrEqual { Op::Eq } else { Op::Ne }, &bits));
        }
        let mut bytes = self.ir.op(Op::Sub, &bits);
        if a.class != spirv::StorageClass::PhysicalStorageBuffer {
            let [a, b] = bits.map(|bits| self.ir.resize(Ty::I32, bits, false));
            bytes = self.ir.sub(a, b);
        }
        let elements = self.ir.op_imm(Op::SDiv, bytes, self.pointer_stride(ids[0], &a)?.into());
        Ok(self.ir.resize(self.scalar_type(ty, Sort::Int)?, elements, true))
    }
}

fn is_subgroup(op: Spv) -> bool {
    is_between(op, Spv::GroupNonUniformElect, Spv::GroupNonUniformQuadSwap)
        || is_between(op, Spv::SubgroupAllKHR, Spv::SubgroupReadInvocationKHR)
        || matches!(op, Spv::SubgroupBallotKHR | Spv::SubgroupFirstInvocationKHR)
        || matches!(op, Spv::GroupNonUniformQuadAllKHR | Spv::GroupNonUniformQuadAnyKHR)
}

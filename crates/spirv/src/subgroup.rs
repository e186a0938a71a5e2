//! Subgroup operations. A set of lanes is worked on as one integer, as wide as the subgroup needs.

use smallvec::smallvec;
use spirv::{BuiltIn, GlslStd450Op, GroupOperation, Op as Spv};
use wavesmith_ir::{Builtin, Flags, Inst, LoopHint, Op, Ty, Value, Values};

use crate::binary::{Id, first, refusal, split};
use crate::error::{Result, invalid, require, unsupported};
use crate::glsl::find_bit;
use crate::integer::{equal, from_bool};
use crate::reader::{Reader, Sort};
use crate::types::TypeId;

const QUAD: u32 = 4;

fn combiner(op: Spv) -> Option<(Op, Sort)> {
    Some(match op {
        Spv::GroupNonUniformIAdd => (Op::Add, Sort::Int),
        Spv::GroupNonUniformIMul => (Op::Mul, Sort::Int),
        Spv::GroupNonUniformSMin => (Op::SMin, Sort::Int),
        Spv::GroupNonUniformUMin => (Op::UMin, Sort::Int),
        Spv::GroupNonUniformSMax => (Op::SMax, Sort::Int),
        Spv::GroupNonUniformUMax => (Op::UMax, Sort::Int),
        Spv::GroupNonUniformBitwiseAnd => (Op::And, Sort::Int),
        Spv::GroupNonUniformBitwiseOr => (Op::Or, Sort::Int),
        Spv::GroupNonUniformBitwiseXor => (Op::Xor, Sort::Int),
        Spv::GroupNonUniformFAdd => (Op::FAdd, Sort::Float),
        Spv::GroupNonUniformFMul => (Op::FMul, Sort::Float),
        Spv::GroupNonUniformFMin => (Op::FMin, Sort::Float),
        Spv::GroupNonUniformFMax => (Op::FMax, Sort::Float),
        Spv::GroupNonUniformLogicalAnd => (Op::And, Sort::Bool),
        Spv::GroupNonUniformLogicalOr => (Op::Or, Sort::Bool),
        Spv::GroupNonUniformLogicalXor => (Op::Xor, Sort::Bool),
        _ => return None,
    })
}

/// The instructions that are older than the scope operand, or do without it.
fn has_no_scope(op: Spv) -> bool {
    !(Spv::GroupNonUniformElect as u32..=Spv::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
        && op != Spv::GroupNonUniformRotateKHR
}

impl Reader<'_> {
    pub fn subgroup(&mut self, op: Spv, ty: TypeId, mut operands: &[u32]) -> Result<Values> {
        if !has_no_scope(op) {
            let scope;
            ([scope], operands) = split(operands)?;
            if self.constant_u32(scope)? != spirv::Scope::Subgroup as u32 {
                return Err(unsupported!("Op{op:?} is supported only within a subgroup"));
            }
        }
        self.ir.float_flags = Flags::NONE;
        if let Some((combiner, sort)) = combiner(op) {
            return self.combine_lanes(combiner, sort, operands);
        }
        if op == Spv::GroupNonUniformElect {
            let lane = self.ir.builtin(Builtin::Lane);
            let lowest = self.read_first(lane);
            return Ok(smallvec![self.ir.op(Op::Eq, &[lane, lowest])]);
        }
        let [operand] = first(operands)?;
        Ok(match op {
            Spv::GroupNonUniformAll | Spv::SubgroupAllKHR => {
                let holds = self.number(operand, Sort::Bool)?;
                smallvec![self.in_all_lanes(holds)]
            }
            Spv::GroupNonUniformAny | Spv::SubgroupAnyKHR => {
                let holds = self.number(operand, Sort::Bool)?;
                let lanes = self.ballot(holds);
                smallvec![self.ir.op_imm(Op::Ne, lanes, 0)]
            }
            Spv::GroupNonUniformAllEqual | Spv::SubgroupAllEqualKHR => {
                let is_same =
                    self.numbers(operand, Sort::Any)?.into_iter().fold(self.ir.bool(true), |so_far, value| {
                        let value = self.flush_scalar(value);
                        let lowest = self.read_first(value);
                        let is_same = equal(self.ir, value, lowest);
                        self.ir.and(so_far, is_same)
                    });
                smallvec![self.in_all_lanes(is_same)]
            }
            Spv::GroupNonUniformQuadAllKHR | Spv::GroupNonUniformQuadAnyKHR => {
                let combiner = if op == Spv::GroupNonUniformQuadAllKHR { Op::And } else { Op::Or };
                let reduce = Inst::new(Op::Reduce, Ty::Void, &[]).with_combiner(combiner).with_cluster(QUAD);
                self.each(operands, Sort::Bool, &|r, [value]| r.across_lanes(reduce, value))?
            }
            Spv::GroupNonUniformBroadcastFirst | Spv::SubgroupFirstInvocationKHR => {
                self.each(operands, Sort::Any, &|r, [value]| r.read_first(value))?
            }
            Spv::GroupNonUniformBallot | Spv::SubgroupBallotKHR => {
                let holds = self.number(operand, Sort::Bool)?;
                let lanes = self.ballot(holds);
                Values::from_slice(&self.mask_words(lanes))
            }
            _ if (Spv::GroupNonUniformInverseBallot as u32..=Spv::GroupNonUniformBallotFindMSB as u32)
                .contains(&(op as u32)) =>
            {
                smallvec![self.examine_ballot(op, ty, operands)?]
            }
            _ => {
                let shuffle = Inst::new(Op::Shuffle, Ty::Void, &[Value::NONE, self.source_lane(op, operands)?]);
                self.each(operands, Sort::Any, &|r, [value]| r.across_lanes(shuffle, value))?
            }
        })
    }

    /// Builds `inst` with `value` as its first operand. A boolean goes as a number.
    fn across_lanes(&mut self, mut inst: Inst, value: Value) -> Value {
        let is_bool = self.ir.ty(value) == Ty::Bool;
        let number = if is_bool { from_bool(self.ir, Ty::I32, value) } else { value };
        inst.ty = self.ir.ty(number);
        let result = self.ir.push(inst.with_input(number));
        if is_bool { self.ir.op_imm(Op::Ne, result, 0) } else { result }
    }

    fn read_first(&mut self, value: Value) -> Value {
        self.across_lanes(Inst::new(Op::ReadFirst, Ty::Void, &[]), value)
    }

    fn cluster_size(&self, id: Id) -> Result<u32> {
        let size = self.constant_u32(id)?;
        require!(size.is_power_of_two(), "a cluster's size must be a power of two, and {size} is not");
        Ok(size.min(self.function.subgroup_size))
    }

    fn combine_lanes(&mut self, combiner: Op, sort: Sort, operands: &[u32]) -> Result<Values> {
        let ([operation], operands) = split(operands)?;
        let (op, cluster) = match GroupOperation::from_u32(operation) {
            Some(GroupOperation::Reduce) => (Op::Reduce, self.function.subgroup_size),
            Some(GroupOperation::ClusteredReduce) => (Op::Reduce, self.cluster_size(first::<2>(operands)?[1])?),
            Some(GroupOperation::InclusiveScan) => (Op::InclusiveScan, 0),
            Some(GroupOperation::ExclusiveScan) => (Op::ExclusiveScan, 0),
            _ => return Err(unsupported!("partitioned subgroup operations are not supported")),
        };
        let inst = Inst::new(op, Ty::Void, &[]).with_combiner(combiner).with_cluster(cluster);
        self.each(operands, sort, &|r, [value]| match combiner {
            _ if cluster == 1 => value,
            Op::FAdd | Op::FMul if r.floats.govern(combiner, r.ir.ty(value)) => r.lane_by_lane(&inst, value),
            _ => r.across_lanes(inst, value),
        })
    }

    /// A sum or a product over lanes that flushes or rounds each step as the kernel asks, from the lowest lane up.
    fn lane_by_lane(&mut self, inst: &Inst, value: Value) -> Value {
        let (ty, combiner) = (self.ir.ty(value), inst.combiner());
        let start = match (combiner, inst.op) {
            (Op::FMul, _) => 1.0,
            (_, Op::ExclusiveScan) => 0.0,
            _ => -0.0,
        };
        let (start, own, always) = (self.ir.float(ty, start), self.ir.builtin(Builtin::Lane), self.ir.bool(true));
        let active = self.ballot(always);
        let done = self.ir.begin_block();
        let params = self.ir.begin_loop(LoopHint::DontUnroll, &[active, start]);
        let (left, so_far) = (params[0], params[1]);
        let lane = self.ir.op(Op::Ctz, &[left]);
        let lane = self.ir.resize(Ty::I32, lane, false);
        let counts = match inst.op {
            Op::InclusiveScan => self.ir.op(Op::ULe, &[lane, own]),
            Op::ExclusiveScan => self.ir.op(Op::ULt, &[lane, own]),
            _ => {
                let apart = self.ir.xor(lane, own);
                self.ir.op_imm(Op::ULt, apart, inst.cluster().into())
            }
        };
        let term = self.across_lanes(Inst::new(Op::Shuffle, Ty::Void, &[Value::NONE, lane]), value);
        let combined = self.rounded(combiner, &[so_far, term]);
        let (result, below) = (self.ir.select(counts, combined, so_far), self.ir.op_imm(Op::Sub, left, 1));
        let left = self.ir.and(left, below);
        let is_done = self.ir.op_imm(Op::Eq, left, 0);
        self.ir.break_if(is_done, done, &[result]);
        self.ir.end_loop(&[left, result]);
        self.ir.end_block().first().copied().unwrap_or(start)
    }

    /// The lane that a broadcast, a shuffle or a rotation reads.
    fn source_lane(&mut self, op: Spv, operands: &[u32]) -> Result<Value> {
        let ([_, amount], cluster) = split(operands)?;
        let amount = self.unsigned(amount)?;
        if matches!(op, Spv::GroupNonUniformBroadcast | Spv::GroupNonUniformShuffle | Spv::SubgroupReadInvocationKHR) {
            return Ok(amount);
        }
        let lane = self.ir.builtin(Builtin::Lane);
        let within_cluster = |reader: &mut Self, size: u32, position: Value| {
            let start = reader.ir.op_imm(Op::And, lane, !u64::from(size - 1));
            let position = reader.ir.op_imm(Op::And, position, (size - 1).into());
            reader.ir.or(start, position)
        };
        Ok(match (op, cluster) {
            (Spv::GroupNonUniformShuffleXor, _) => self.ir.xor(lane, amount),
            (Spv::GroupNonUniformShuffleUp, _) => self.ir.sub(lane, amount),
            (Spv::GroupNonUniformShuffleDown, _) | (Spv::GroupNonUniformRotateKHR, []) => self.ir.add(lane, amount),
            (Spv::GroupNonUniformRotateKHR, &[size, ..]) => {
                let (size, moved) = (self.cluster_size(size)?, self.ir.add(lane, amount));
                within_cluster(self, size, moved)
            }
            (Spv::GroupNonUniformQuadBroadcast, _) => within_cluster(self, QUAD, amount),
            (Spv::GroupNonUniformQuadSwap, _) => match self.ir.known(amount) {
                Some(direction @ 0..=2) => self.ir.op_imm(Op::Xor, lane, direction + 1),
                _ => return Err(invalid!("a quad swap's direction must be the constant 0, 1 or 2")),
            },
            _ => return Err(refusal(op)),
        })
    }

    fn mask_type(&self) -> Ty {
        if self.function.subgroup_size > 32 { Ty::I64 } else { Ty::I32 }
    }

    /// Clears the bits that stand for no lane.
    fn only_lanes(&mut self, mask: Value) -> Value {
        self.ir.op_imm(Op::And, mask, u64::MAX >> (64 - self.function.subgroup_size))
    }

    fn ballot(&mut self, holds: Value) -> Value {
        let words = 0..self.function.subgroup_size.div_ceil(32);
        let words: Values = words.map(|word| self.ir.push(Inst::ballot(holds, word))).collect();
        self.regroup(&words, self.mask_type())[0]
    }

    fn in_all_lanes(&mut self, holds: Value) -> Value {
        let fails = self.ir.not(holds);
        let lanes = self.ballot(fails);
        self.ir.op_imm(Op::Eq, lanes, 0)
    }

    /// A set of lanes as SPIR-V has it.
    pub fn mask_words(&mut self, mask: Value) -> [Value; 4] {
        let (words, zero) = (self.regroup(&[mask], Ty::I32), self.ir.i32(0));
        std::array::from_fn(|word| words.get(word).copied().unwrap_or(zero))
    }

    /// The lanes that compare with this one as the built-in's name says.
    pub fn lane_mask(&mut self, builtin: BuiltIn) -> Value {
        let (for_lane_0, is_complement) = match builtin {
            BuiltIn::SubgroupEqMask => (1, false),
            BuiltIn::SubgroupGeMask => (u64::MAX, false),
            BuiltIn::SubgroupLtMask => (u64::MAX, true),
            BuiltIn::SubgroupGtMask => (u64::MAX << 1, false),
            _ => (u64::MAX << 1, true),
        };
        let (for_lane_0, lane) = (self.ir.constant(self.mask_type(), for_lane_0), self.ir.builtin(Builtin::Lane));
        let mask = self.ir.op(Op::Shl, &[for_lane_0, lane]);
        if is_complement { self.ir.not(mask) } else { self.only_lanes(mask) }
    }

    fn examine_ballot(&mut self, op: Spv, ty: TypeId, operands: &[u32]) -> Result<Value> {
        let ballot = if op == Spv::GroupNonUniformBallotBitCount { first::<2>(operands)?[1] } else { operands[0] };
        let words = self.numbers(ballot, Sort::Int)?;
        require!(words.len() == 4 && self.ir.ty(words[0]) == Ty::I32, "%{ballot} is not a ballot");
        let mask = self.regroup(&words[..self.function.subgroup_size.div_ceil(32) as usize], self.mask_type())[0];
        if matches!(op, Spv::GroupNonUniformInverseBallot | Spv::GroupNonUniformBallotBitExtract) {
            let lane = match op {
                Spv::GroupNonUniformInverseBallot => self.ir.builtin(Builtin::Lane),
                _ => self.unsigned(first::<2>(operands)?[1])?,
            };
            let moved = self.ir.op(Op::LShr, &[mask, lane]);
            let bit = self.ir.op_imm(Op::And, moved, 1);
            return Ok(self.ir.op_imm(Op::Ne, bit, 0));
        }
        let mask = self.only_lanes(mask);
        let number = match op {
            Spv::GroupNonUniformBallotFindLSB => find_bit(self.ir, GlslStd450Op::FindILsb, mask),
            Spv::GroupNonUniformBallotFindMSB => find_bit(self.ir, GlslStd450Op::FindUMsb, mask),
            _ => {
                let counted = match GroupOperation::from_u32(operands[0]) {
                    Some(GroupOperation::Reduce) => mask,
                    Some(GroupOperation::InclusiveScan) => self.lane_mask(BuiltIn::SubgroupLeMask),
                    Some(GroupOperation::ExclusiveScan) => self.lane_mask(BuiltIn::SubgroupLtMask),
                    _ => return Err(invalid!("a ballot's bits can only be reduced or scanned")),
                };
                let counted = self.ir.and(mask, counted);
                self.ir.op(Op::Popcount, &[counted])
            }
        };
        Ok(self.ir.resize(self.scalar_type(ty, Sort::Int)?, number, true))
    }
}

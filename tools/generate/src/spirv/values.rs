//! Operations that are neither control flow nor accesses.

use spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, GroupOperation, MemorySemantics, Op as Spv};
use spirv::{Scope, StorageClass};
use wavesmith_ir::{Builtin, Inst, Op, Ty};

use super::{GLSL, Id, Writer};

/// Makes a function that gives an operation's namesake, or the listed counterpart.
macro_rules! counterparts {
    ($name:ident -> $kind:ident: $($same:ident)*; $($ours:ident $theirs:ident),*) => {
        fn $name(op: Op) -> Option<$kind> {
            Some(match op {
                $(Op::$same => $kind::$same,)*
                $(Op::$ours => $kind::$theirs,)*
                _ => return None,
            })
        }
    };
}

counterparts!(core -> Spv: UDiv SDiv SRem Select FAdd FSub FMul FDiv FConvert Bitcast;
    Copy CopyObject, Add IAdd, Sub ISub, Mul IMul, URem UMod, And BitwiseAnd, Or BitwiseOr, Xor BitwiseXor,
    Shl ShiftLeftLogical, LShr ShiftRightLogical, AShr ShiftRightArithmetic, Eq IEqual, Ne INotEqual, ULt ULessThan,
    ULe ULessThanEqual, SLt SLessThan, SLe SLessThanEqual, FEq FOrdEqual, FNe FUnordNotEqual, FLt FOrdLessThan,
    FLe FOrdLessThanEqual, FNeg FNegate, Zext UConvert, Sext SConvert, Trunc UConvert, Low UConvert, SToF ConvertSToF,
    UToF ConvertUToF, FToS ConvertFToS, FToU ConvertFToU);
counterparts!(logical -> Spv: ; And LogicalAnd, Or LogicalOr, Xor LogicalNotEqual);
counterparts!(mirrored -> Spv: ; ULt UGreaterThan, ULe UGreaterThanEqual, SLt SGreaterThan, SLe SGreaterThanEqual,
    FLt FOrdGreaterThan, FLe FOrdGreaterThanEqual);
counterparts!(extended -> Glsl: UMin UMax SMin SMax Fma FAbs Sqrt Floor Ceil RoundEven;
    FMin NMin, FMax NMax, Rsqrt InverseSqrt, RoundZero Trunc);
counterparts!(across_lanes -> Spv: ; Add GroupNonUniformIAdd, Mul GroupNonUniformIMul, And GroupNonUniformBitwiseAnd,
    Or GroupNonUniformBitwiseOr, Xor GroupNonUniformBitwiseXor, UMin GroupNonUniformUMin, UMax GroupNonUniformUMax,
    SMin GroupNonUniformSMin, SMax GroupNonUniformSMax, FAdd GroupNonUniformFAdd,
    FMul GroupNonUniformFMul, FMin GroupNonUniformFMin, FMax GroupNonUniformFMax);

impl Writer<'_> {
    pub(super) fn operation(&mut self, inst: &Inst) -> Id {
        let (op, ty) = (inst.op, inst.ty);
        let operands: Vec<Id> = inst.operands().iter().map(|&value| self.id(value)).collect();
        match (op, &operands[..]) {
            (Op::Builtin, _) => self.builtin(inst.builtin()),
            (Op::Length, _) => self.buffer_bytes(self.body[inst.input()].region_index()),
            (Op::Barrier | Op::Fence, _) => self.barrier(op),
            (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, &[a, b]) if self.is_portable => self.divide(op, ty, a, b),
            (Op::Shl | Op::LShr | Op::AShr, &[a, b]) => self.shift(op, ty, a, b),
            (Op::Rotl, &[a, b]) => {
                let back = self.op(Spv::SNegate, Ty::I32, &[b]);
                let parts = [self.shift(Op::Shl, ty, a, b), self.shift(Op::LShr, ty, a, back)];
                self.op(Spv::BitwiseOr, ty, &parts)
            }
            (Op::UMulHi | Op::SMulHi, _) => {
                let half = self.ty(ty);
                let both = self.declare(Spv::TypeStruct, &[half, half]);
                let multiply = if op == Op::UMulHi { Spv::UMulExtended } else { Spv::SMulExtended };
                let product = self.typed(multiply, both, &operands);
                self.op(Spv::CompositeExtract, ty, &[product, 1])
            }
            (Op::Popcount | Op::Clz | Op::Ctz | Op::BitReverse, &[a]) => self.on_words(op, ty, a),
            (Op::Dot4, &[a, b]) => {
                self.require(Capability::DotProduct);
                self.require(Capability::DotProductInput4x8BitPacked);
                let (dot, a, b) = match inst.signed_bytes() {
                    [false, false] => (Spv::UDot, a, b),
                    [true, false] => (Spv::SUDot, a, b),
                    [false, true] => (Spv::SUDot, b, a),
                    [true, true] => (Spv::SDot, a, b),
                };
                self.op(dot, ty, &[a, b, spirv::PackedVectorFormat::PackedVectorFormat4x8Bit as u32])
            }
            (Op::Pair, &[low, high]) => self.pair(low, high),
            (Op::High, &[a]) => self.high(a),
            _ if op.is_subgroup() => self.subgroup(inst, &operands),
            (Op::Xor, &[a, _]) if self.body.constant(inst.right()) == Some(ty.mask()) => {
                self.op(if ty == Ty::Bool { Spv::LogicalNot } else { Spv::Not }, ty, &[a])
            }
            (Op::FMin | Op::FMax, _) if self.random.one_in(2) => {
                self.glsl(if op == Op::FMin { Glsl::FMin } else { Glsl::FMax }, ty, &operands)
            }
            (_, &[a, b]) if let Some(mirrored) = mirrored(op).filter(|_| self.random.one_in(2)) => {
                self.op(mirrored, ty, &[b, a])
            }
            _ if let Some(function) = extended(op) => self.componentwise(function.into(), ty, inst.operands()),
            _ => {
                let found = logical(op).filter(|_| ty == Ty::Bool).or(core(op));
                self.componentwise(found.expect("the generator makes no other operation").into(), ty, inst.operands())
            }
        }
    }

    fn glsl(&mut self, function: Glsl, ty: Ty, operands: &[Id]) -> Id {
        self.op(Spv::ExtInst, ty, &[&[GLSL, function as u32], operands].concat())
    }

    pub(super) fn resize(&mut self, value: Id, from: Ty, to: Ty) -> Id {
        if from == to { value } else { self.op(Spv::UConvert, to, &[value]) }
    }

    pub(super) fn pair(&mut self, low: Id, high: Id) -> Id {
        let word = self.ty(Ty::I32);
        let words = self.declare(Spv::TypeVector, &[word, 2]);
        let both = self.typed(Spv::CompositeConstruct, words, &[low, high]);
        self.op(Spv::Bitcast, Ty::I64, &[both])
    }

    fn high(&mut self, value: Id) -> Id {
        let shifted = self.op_imm(Spv::ShiftRightLogical, Ty::I64, value, 32);
        self.resize(shifted, Ty::I64, Ty::I32)
    }

    fn shift(&mut self, op: Op, ty: Ty, value: Id, mut amount: Id) -> Id {
        if self.is_portable {
            amount = self.op_imm(Spv::BitwiseAnd, Ty::I32, amount, (ty.bits() - 1).into());
        }
        self.op(core(op).expect("a shift"), ty, &[value, amount])
    }

    /// Divides by one in place of a divisor for which Vulkan defines no result.
    fn divide(&mut self, op: Op, ty: Ty, a: Id, b: Id) -> Id {
        let [zero, one, ones, least] = [0, 1, u64::MAX, ty.sign_bit()].map(|bits| self.constant(ty, bits));
        let is_zero = self.op(Spv::IEqual, Ty::Bool, &[b, zero]);
        let mut is_undefined = is_zero;
        if matches!(op, Op::SDiv | Op::SRem) {
            let both = [[a, least], [b, ones]].map(|operands| self.op(Spv::IEqual, Ty::Bool, &operands));
            let overflows = self.op(Spv::LogicalAnd, Ty::Bool, &both);
            is_undefined = self.op(Spv::LogicalOr, Ty::Bool, &[is_zero, overflows]);
        }
        let divisor = self.op(Spv::Select, ty, &[is_undefined, one, b]);
        let mut result =
            self.op(core(if op == Op::SRem { Op::SDiv } else { op }).expect("a division"), ty, &[a, divisor]);
        // Vulkan leaves `OpSRem` open for negative operands.
        if op == Op::SRem {
            let whole = self.op(Spv::IMul, ty, &[result, divisor]);
            result = self.op(Spv::ISub, ty, &[a, whole]);
        }
        self.op(Spv::Select, ty, &[is_zero, if matches!(op, Op::UDiv | Op::SDiv) { ones } else { a }, result])
    }

    /// The operations that Vulkan has only at 32 bits.
    fn on_words(&mut self, op: Op, ty: Ty, value: Id) -> Id {
        let (word, width) = (Ty::I32, self.word(ty.bits()));
        let low = self.resize(value, ty, word);
        let high = if ty == Ty::I64 { self.high(value) } else { self.word(0) };
        let [low, high] = [low, high].map(|half| match op {
            Op::Popcount => self.op(Spv::BitCount, word, &[half]),
            Op::BitReverse => self.op(Spv::BitReverse, word, &[half]),
            _ => self.glsl(if op == Op::Clz { Glsl::FindUMsb } else { Glsl::FindILsb }, word, &[half]),
        });
        let result = match op {
            Op::Popcount => self.op(Spv::IAdd, word, &[low, high]),
            Op::BitReverse if ty == Ty::I64 => return self.pair(high, low),
            Op::BitReverse => self.op_imm(Spv::ShiftRightLogical, word, low, (32 - ty.bits()).into()),
            Op::Ctz => {
                let high = self.op_imm(Spv::BitwiseOr, word, high, 32);
                let first = self.glsl(Glsl::UMin, word, &[low, high]);
                self.glsl(Glsl::UMin, word, &[first, width])
            }
            _ => {
                let high = self.op_imm(Spv::BitwiseOr, word, high, 32);
                let last = self.glsl(Glsl::SMax, word, &[low, high]);
                let used = self.op_imm(Spv::IAdd, word, last, 1);
                self.op(Spv::ISub, word, &[width, used])
            }
        };
        self.resize(result, word, ty)
    }

    fn builtin(&mut self, builtin: Builtin) -> Id {
        let (which, axis) = match builtin {
            Builtin::LocalIndex => (BuiltIn::LocalInvocationIndex, None),
            Builtin::Subgroup => (BuiltIn::SubgroupId, None),
            Builtin::Lane => (BuiltIn::SubgroupLocalInvocationId, None),
            _ => {
                let vectors = [BuiltIn::LocalInvocationId, BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups];
                (vectors[builtin as usize / 3], Some(builtin as u32 % 3))
            }
        };
        self.require(Capability::GroupNonUniform);
        let word = self.ty(Ty::I32);
        let ty = if axis.is_some() { self.declare(Spv::TypeVector, &[word, 3]) } else { word };
        let variable = self.builtins.get(&(which as u32)).copied().unwrap_or_else(|| {
            let variable = self.variable(StorageClass::Input, ty, &[]);
            self.decorate(variable, Decoration::BuiltIn, &[which as u32]);
            self.builtins.insert(which as u32, variable);
            variable
        });
        let loaded = self.typed(Spv::Load, ty, &[variable]);
        axis.map_or(loaded, |axis| self.typed(Spv::CompositeExtract, word, &[loaded, axis]))
    }

    fn barrier(&mut self, op: Op) -> Id {
        let order =
            MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::UNIFORM_MEMORY;
        let (scope, order) = (self.word(Scope::Workgroup as u32), self.word(order.bits()));
        match op {
            Op::Barrier => self.say(Spv::ControlBarrier, &[scope, scope, order]),
            _ => self.say(Spv::MemoryBarrier, &[scope, order]),
        }
        0
    }

    pub(super) fn subgroup_scope(&mut self) -> Id {
        self.require(Capability::GroupNonUniformVote);
        self.require(Capability::GroupNonUniformBallot);
        self.require(Capability::GroupNonUniformShuffle);
        self.require(Capability::GroupNonUniformShuffleRelative);
        self.require(Capability::GroupNonUniformArithmetic);
        self.require(Capability::GroupNonUniformClustered);
        self.require(Capability::GroupNonUniformQuad);
        self.word(Scope::Subgroup as u32)
    }

    fn subgroup(&mut self, inst: &Inst, operands: &[Id]) -> Id {
        let (scope, value, ty) = (self.subgroup_scope(), operands[0], inst.ty);
        let (operation, cluster) = match inst.op {
            Op::Ballot => {
                let word = self.ty(ty);
                let words = self.declare(Spv::TypeVector, &[word, 4]);
                let ballot = self.typed(Spv::GroupNonUniformBallot, words, &[scope, value]);
                return self.op(Spv::CompositeExtract, ty, &[ballot, inst.ballot_word()]);
            }
            Op::Shuffle => return self.op(Spv::GroupNonUniformShuffle, ty, &[scope, value, operands[1]]),
            Op::ReadFirst => return self.op(Spv::GroupNonUniformBroadcastFirst, ty, &[scope, value]),
            Op::InclusiveScan => (GroupOperation::InclusiveScan, None),
            Op::ExclusiveScan => (GroupOperation::ExclusiveScan, None),
            _ if inst.cluster() == self.function.subgroup_size => (GroupOperation::Reduce, None),
            _ => (GroupOperation::ClusteredReduce, Some(self.word(inst.cluster()))),
        };
        let op = across_lanes(inst.combiner()).expect("the generator combines in no other way");
        self.op(op, ty, &[&[scope, operation as u32, value], cluster.as_slice()].concat())
    }
}

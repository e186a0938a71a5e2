//! Expressions of every type.

use wavesmith_ir::{Builtin, Inst, Op, Ty, Value};

use crate::generator::Generator;

pub const COMMON_INTEGER: &[Op] = &[Op::Add, Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor];
pub const RARE_INTEGER: &[Op] =
    &[Op::UMulHi, Op::SMulHi, Op::UDiv, Op::SDiv, Op::URem, Op::SRem, Op::UMin, Op::UMax, Op::SMin, Op::SMax];
pub const SHIFTS: &[Op] = &[Op::Shl, Op::LShr, Op::AShr, Op::Rotl];
pub const COMPARISONS: &[Op] = &[Op::Eq, Op::Ne, Op::ULt, Op::ULe, Op::SLt, Op::SLe];
const FLOAT_UNARY: &[Op] =
    &[Op::FNeg, Op::FAbs, Op::Sqrt, Op::Rsqrt, Op::Floor, Op::Ceil, Op::RoundZero, Op::RoundEven];
const FLOAT_BINARY: &[Op] = &[Op::FAdd, Op::FAdd, Op::FSub, Op::FMul, Op::FMul, Op::FDiv, Op::FMin, Op::FMax];
const FLOATS: &[f64] = &[0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 3.0, -2.5, 0.1, 1e-40, 65504.0, 3e9, f64::INFINITY, f64::NAN];
const VARYING_BUILTINS: &[Builtin] =
    &[Builtin::LocalIndex, Builtin::LocalX, Builtin::LocalX, Builtin::LocalY, Builtin::LocalZ];
const UNIFORM_BUILTINS: &[Builtin] = &[
    Builtin::GroupX,
    Builtin::GroupY,
    Builtin::GroupZ,
    Builtin::GroupCountX,
    Builtin::GroupCountY,
    Builtin::GroupCountZ,
];

impl Generator<'_> {
    /// An expression at most `depth` operations deep.
    pub fn value(&mut self, ty: Ty, depth: u32) -> Value {
        let mut value = self.leaf(ty);
        if depth > 0 && !self.random.one_in(6) {
            self.optional(|this| value = this.operation(ty, depth - 1));
            if self.random.one_in(self.features.watch_odds) {
                self.optional(|this| this.observe(value));
            }
        }
        value
    }

    fn operation(&mut self, ty: Ty, depth: u32) -> Value {
        match self.random.below(if self.features.functions { 18 } else { 14 }) {
            0 => {
                let operands = [self.value(Ty::Bool, depth), self.value(ty, depth), self.operand(ty, depth)];
                self.b.op(Op::Select, &operands)
            }
            1 if self.features.arrays => self.load_private(ty, depth),
            14 if self.random.one_in(3) => self.indexed_vector(ty, depth),
            14.. if ty.is_float() => self.float_function(ty, depth),
            14.. if ty.is_int() => self.integer_function(ty, depth),
            14.. => match self.any_type() {
                compared if compared.is_float() => self.float_test(compared, depth),
                _ => self.boolean_function(depth),
            },
            6 if ty == Ty::Bool && self.features.subgroups => self.vote(depth),
            _ if ty == Ty::Bool => self.boolean(depth),
            2 | 3 => self.load(ty, depth),
            4 | 5 => self.conversion(ty, depth),
            6 if self.features.subgroups => self.subgroup_operation(ty, depth),
            _ if ty.is_float() => self.float(ty, depth),
            _ => self.integer(ty, depth),
        }
    }

    fn leaf(&mut self, ty: Ty) -> Value {
        let (choice, counter) = (self.random.below(10), self.random.bits() as usize);
        match choice {
            0 if ty == Ty::I32 => self.b.builtin(self.random.pick(VARYING_BUILTINS)),
            1 | 2 if ty == Ty::I32 && !self.counters.is_empty() => self.counters[counter % self.counters.len()],
            3 if ty == Ty::I32 => self.uniform_value(0),
            _ => {
                let slot = self.varying_slot(ty);
                self.slots[slot].value
            }
        }
    }

    pub fn constant(&mut self, ty: Ty) -> Value {
        if ty.is_float() {
            return self.b.float(ty, self.random.pick(FLOATS));
        }
        let power = 1u64 << self.random.below(ty.bits());
        let (small, any) = (self.random.below(13).into(), self.random.bits());
        let choices = [small, small, small, power, power - 1, power.wrapping_neg(), u64::MAX, ty.sign_bit(), any];
        self.b.constant(ty, self.random.pick(&choices))
    }

    /// A second operand, which is often a constant.
    pub fn operand(&mut self, ty: Ty, depth: u32) -> Value {
        if self.random.one_in(3) { self.constant(ty) } else { self.value(ty, depth) }
    }

    fn binary(&mut self, ops: &[Op], ty: Ty, depth: u32) -> Value {
        let mut operands = [self.value(ty, depth), self.operand(ty, depth)];
        if self.random.one_in(4) {
            operands.reverse();
        }
        self.b.op(self.random.pick(ops), &operands)
    }

    fn unary(&mut self, ops: &[Op], ty: Ty, depth: u32) -> Value {
        let operand = self.value(ty, depth);
        self.b.op(self.random.pick(ops), &[operand])
    }

    fn boolean(&mut self, depth: u32) -> Value {
        let ty = self.any_type();
        match self.random.below(4) {
            _ if ty == Ty::Bool => self.binary(&[Op::And, Op::Or, Op::Xor], ty, depth),
            _ if ty.is_float() => self.binary(&[Op::FEq, Op::FNe, Op::FLt, Op::FLt, Op::FLe, Op::FLe], ty, depth),
            0 => {
                let value = self.value(ty, depth);
                self.test_bit(value)
            }
            _ => self.binary(COMPARISONS, ty, depth),
        }
    }

    pub fn test_bit(&mut self, value: Value) -> Value {
        let bit = self.b.op_imm(Op::And, value, 1 << self.random.below(4));
        self.b.op_imm(self.random.pick(&[Op::Eq, Op::Ne]), bit, 0)
    }

    fn integer(&mut self, ty: Ty, depth: u32) -> Value {
        match self.random.below(16) {
            0..3 => {
                let operands = [self.value(ty, depth), self.operand(Ty::I32, depth.min(1))];
                self.b.op(self.random.pick(SHIFTS), &operands)
            }
            3..7 => self.binary(RARE_INTEGER, ty, depth),
            7 => self.unary(&[Op::Popcount, Op::Clz, Op::Ctz, Op::BitReverse], ty, depth),
            8 if ty == Ty::I32 && self.random.one_in(3) => {
                let operands = [self.value(ty, depth), self.operand(ty, depth)];
                self.b.push(Inst::new(Op::Dot4, ty, &operands).with_aux(self.random.below(4) as u8))
            }
            8 if ty == Ty::I64 => self.binary(&[Op::Pair], Ty::I32, depth),
            9 if ty == Ty::I32 && self.features.types.contains(&Ty::I64) => self.unary(&[Op::High], Ty::I64, depth),
            10 => self.question_about_bits(ty, depth),
            _ => self.binary(COMMON_INTEGER, ty, depth),
        }
    }

    fn float(&mut self, ty: Ty, depth: u32) -> Value {
        match self.random.below(6) {
            0 => self.unary(FLOAT_UNARY, ty, depth),
            1 => {
                let operands = [self.value(ty, depth), self.operand(ty, depth), self.operand(ty, depth)];
                self.b.op(Op::Fma, &operands)
            }
            _ => self.binary(FLOAT_BINARY, ty, depth),
        }
    }

    fn conversion(&mut self, ty: Ty, depth: u32) -> Value {
        let from = self.type_where(|from| from != Ty::Bool && from != ty);
        let (value, signed) = (self.value(from, depth), self.random.one_in(2));
        let op = match (from.is_float(), ty.is_float()) {
            _ if from.bits() == ty.bits() && self.random.one_in(3) => {
                let value = self.without_nan(value);
                return self.b.bitcast(ty, value);
            }
            (false, false) => return self.b.resize(ty, value, signed),
            (true, true) => Op::FConvert,
            (true, false) => [Op::FToU, Op::FToS][usize::from(signed)],
            (false, true) => [Op::UToF, Op::SToF][usize::from(signed)],
        };
        self.b.convert(op, ty, value)
    }

    /// The value, or a number in place of a NaN, whose bits differ between targets.
    pub fn without_nan(&mut self, value: Value) -> Value {
        let ty = self.b.ty(value);
        if !ty.is_float() {
            return value;
        }
        let (is_nan, stand_in) = (self.b.op(Op::FNe, &[value, value]), self.b.float(ty, 7.25));
        self.b.select(is_nan, stand_in, value)
    }

    /// An i32 that is the same throughout the workgroup.
    pub fn uniform_value(&mut self, depth: u32) -> Value {
        let (slot, choice) = (self.uniform_slot(), self.random.below(8));
        let counter = self.counters.last().copied().filter(|_| self.converged);
        match choice {
            0 => self.uniform_leaf(),
            1 | 2 if counter.is_some() => counter.unwrap_or(self.slots[slot].value),
            3.. if depth > 0 => {
                let first = self.uniform_value(depth - 1);
                let second = if self.random.one_in(2) { self.constant(Ty::I32) } else { self.uniform_value(depth - 1) };
                let ops = self.random.pick(&[COMMON_INTEGER, COMMON_INTEGER, RARE_INTEGER, SHIFTS]);
                self.b.op(self.random.pick(ops), &[first, second])
            }
            _ => self.slots[slot].value,
        }
    }

    pub fn uniform_leaf(&mut self) -> Value {
        if self.random.one_in(3) { self.b.builtin(self.random.pick(UNIFORM_BUILTINS)) } else { self.uniform_load() }
    }

    pub fn uniform_condition(&mut self) -> Value {
        let value = self.uniform_value(1);
        if self.random.one_in(2) {
            return self.test_bit(value);
        }
        let other = self.uniform_value(1);
        self.b.op(self.random.pick(COMPARISONS), &[value, other])
    }
}

//! Short ways to build common instructions.

use crate::{Builder, Builtin, Inst, Op, Ty, Value, float_bits};

macro_rules! shorthands {
    ($($name:ident($($operand:ident),*) $op:ident;)*) => {
        $(pub fn $name(&mut self, $($operand: Value),*) -> Value {
            self.op(Op::$op, &[$($operand),*])
        })*
    };
}

impl Builder {
    shorthands! {
        add(a, b) Add;
        sub(a, b) Sub;
        mul(a, b) Mul;
        and(a, b) And;
        or(a, b) Or;
        xor(a, b) Xor;
        select(condition, if_true, if_false) Select;
        fadd(a, b) FAdd;
        fsub(a, b) FSub;
        fmul(a, b) FMul;
        fdiv(a, b) FDiv;
        fma(a, b, c) Fma;
        fneg(a) FNeg;
        fabs(a) FAbs;
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Ty::Bool, value.into())
    }

    pub fn i32(&mut self, value: u32) -> Value {
        self.constant(Ty::I32, value.into())
    }

    /// The constant of a float type that is nearest to `value`.
    pub fn float(&mut self, ty: Ty, value: f64) -> Value {
        self.constant(ty, float_bits(ty, value))
    }

    /// An operation whose second operand is the constant with these bits.
    pub fn op_imm(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let ty = if matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::Rotl) { Ty::I32 } else { self.ty(a) };
        let b = self.constant(ty, bits);
        self.op(op, &[a, b])
    }

    /// The complement of a boolean or an integer.
    pub fn not(&mut self, a: Value) -> Value {
        self.op_imm(Op::Xor, a, u64::MAX)
    }

    pub fn neg(&mut self, a: Value) -> Value {
        let zero = self.constant(self.ty(a), 0);
        self.sub(zero, a)
    }

    pub fn bitcast(&mut self, ty: Ty, value: Value) -> Value {
        self.convert(Op::Bitcast, ty, value)
    }

    /// Widens or narrows an integer to `ty`.
    pub fn resize(&mut self, ty: Ty, value: Value, signed: bool) -> Value {
        let widen = if signed { Op::Sext } else { Op::Zext };
        self.convert(if ty.bits() < self.ty(value).bits() { Op::Trunc } else { widen }, ty, value)
    }

    pub fn all(&mut self, holds: Value) -> Value {
        if self.known(holds).is_some() { holds } else { self.push(Inst::new(Op::All, Ty::Bool, &[holds])) }
    }

    pub fn whole(&mut self) -> Value {
        self.push(Inst::new(Op::Whole, Ty::Bool, &[]))
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        self.push(Inst::new(Op::Builtin, Ty::I32, &[]).with_aux(builtin as u8))
    }

    /// The base for accesses to the function's region number `index`.
    pub fn region(&mut self, index: usize) -> Value {
        self.push(Inst::new(Op::Region, Ty::Region, &[]).with_imm(index as u32))
    }

    pub fn load(&mut self, ty: Ty, base: Value, offset: Value, displacement: u32) -> Value {
        self.push(Inst::new(Op::Load, ty, &[base, offset]).with_displacement(displacement))
    }

    pub fn store(&mut self, base: Value, offset: Value, displacement: u32, value: Value) {
        self.push(Inst::new(Op::Store, Ty::Void, &[base, offset, value]).with_displacement(displacement));
    }
}

//! Integer instructions.

use smallvec::smallvec;
use spirv::Op as Spv;
use wavesmith_ir::{Builder, Inst, Op, Ty, Value, Values};

use crate::binary::{first, refusal, split};
use crate::error::{Result, require};
use crate::reader::{Reader, Sort};
use crate::types::TypeId;

/// The one operation that an instruction is, and whether its operands go in reverse.
fn direct(op: Spv) -> Option<(Op, bool)> {
    let int = |op| (op, false);
    let reversed = |op| (op, true);
    Some(match op {
        Spv::IAdd => int(Op::Add),
        Spv::ISub => int(Op::Sub),
        Spv::IMul => int(Op::Mul),
        Spv::UDiv => int(Op::UDiv),
        Spv::SDiv => int(Op::SDiv),
        Spv::UMod => int(Op::URem),
        Spv::SRem => int(Op::SRem),
        Spv::BitwiseAnd => int(Op::And),
        Spv::BitwiseOr => int(Op::Or),
        Spv::BitwiseXor => int(Op::Xor),
        Spv::IEqual => int(Op::Eq),
        Spv::INotEqual => int(Op::Ne),
        Spv::ULessThan => int(Op::ULt),
        Spv::ULessThanEqual => int(Op::ULe),
        Spv::SLessThan => int(Op::SLt),
        Spv::SLessThanEqual => int(Op::SLe),
        Spv::UGreaterThan => reversed(Op::ULt),
        Spv::UGreaterThanEqual => reversed(Op::ULe),
        Spv::SGreaterThan => reversed(Op::SLt),
        Spv::SGreaterThanEqual => reversed(Op::SLe),
        _ => return None,
    })
}

impl Reader<'_> {
    pub fn integer(&mut self, op: Spv, ty: TypeId, operands: &[u32]) -> Result<Values> {
        if (op == Spv::Not || direct(op).is_some()) && self.takes_booleans(operands) {
            return self.boolean(op, operands);
        }
        if let Some((op, is_reversed)) = direct(op) {
            return self
                .each(operands, Sort::Int, &|r, [a, b]| r.ir.op(op, &if is_reversed { [b, a] } else { [a, b] }));
        }
        match op {
            Spv::SNegate => self.each(operands, Sort::Int, &|r, [a]| r.ir.neg(a)),
            Spv::Not => self.each(operands, Sort::Int, &|r, [a]| r.ir.not(a)),
            Spv::SMod => self.each(operands, Sort::Int, &|r, [a, b]| modulo(r.ir, a, b)),
            Spv::BitReverse => self.each(operands, Sort::Int, &|r, [a]| r.ir.op(Op::BitReverse, &[a])),
            Spv::BitCount => {
                let ty = self.scalar_type(ty, Sort::Int)?;
                self.each(operands, Sort::Int, &|r, [a]| {
                    let count = r.ir.op(Op::Popcount, &[a]);
                    r.ir.resize(ty, count, false)
                })
            }
            Spv::Any | Spv::All => {
                let components = self.numbers(first::<1>(operands)?[0], Sort::Bool)?;
                let op = if op == Spv::Any { Op::Or } else { Op::And };
                Ok(components.into_iter().reduce(|a, b| self.ir.op(op, &[a, b])).into_iter().collect())
            }
            Spv::ShiftLeftLogical => self.shift(Op::Shl, operands),
            Spv::ShiftRightLogical => self.shift(Op::LShr, operands),
            Spv::ShiftRightArithmetic => self.shift(Op::AShr, operands),
            Spv::BitFieldInsert | Spv::BitFieldSExtract | Spv::BitFieldUExtract => self.bit_field(op, operands),
            Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => self.extended(op, operands),
            _ => Err(refusal(op)),
        }
    }

    fn shift(&mut self, op: Op, operands: &[u32]) -> Result<Values> {
        let [values, amounts] = first(operands)?;
        let (mut values, amounts) = (self.numbers(values, Sort::Int)?, self.numbers(amounts, Sort::Int)?);
        require!(values.len() == amounts.len(), "a shift's operands differ in their number of components");
        for (value, amount) in values.iter_mut().zip(amounts) {
            let amount = self.ir.resize(Ty::I32, amount, false);
            *value = self.ir.op(op, &[*value, amount]);
        }
        Ok(values)
    }

    fn bit_field(&mut self, op: Spv, operands: &[u32]) -> Result<Values> {
        let [offset, count] =
            first(operands.get(if op == Spv::BitFieldInsert { 2.. } else { 1.. }).unwrap_or_default())?;
        let (offset, count) = (self.unsigned(offset)?, self.unsigned(count)?);
        match op {
            Spv::BitFieldInsert => self.each(operands, Sort::Int, &|r, [base, field]| {
                let low_bits = low_bits(r.ir, r.ir.ty(base), count);
                let [mask, field] = [low_bits, field].map(|value| r.ir.op(Op::Shl, &[value, offset]));
                let outside = r.ir.not(mask);
                let (kept, inserted) = (r.ir.and(base, outside), r.ir.and(field, mask));
                r.ir.or(kept, inserted)
            }),
            Spv::BitFieldUExtract => self.each(operands, Sort::Int, &|r, [base]| {
                let (moved, mask) = (r.ir.op(Op::LShr, &[base, offset]), low_bits(r.ir, r.ir.ty(base), count));
                r.ir.and(moved, mask)
            }),
            _ => self.each(operands, Sort::Int, &|r, [base]| {
                let (ty, ir) = (r.ir.ty(base), &mut *r.ir);
                let width = ir.i32(ty.bits());
                let down = ir.sub(width, count);
                let up = ir.sub(down, offset);
                let at_top = ir.op(Op::Shl, &[base, up]);
                let (field, zero) = (ir.op(Op::AShr, &[at_top, down]), ir.constant(ty, 0));
                let is_empty = ir.op_imm(Op::Eq, count, 0);
                ir.select(is_empty, zero, field)
            }),
        }
    }

    /// An operation whose result is a struct of low parts and high parts.
    fn extended(&mut self, op: Spv, operands: &[u32]) -> Result<Values> {
        let low = match op {
            Spv::IAddCarry => Op::Add,
            Spv::ISubBorrow => Op::Sub,
            _ => Op::Mul,
        };
        let mut results = self.each(operands, Sort::Int, &|r, [a, b]| r.ir.op(low, &[a, b]))?;
        results.extend(self.each(operands, Sort::Int, &|r, [a, b]| {
            let compared = match op {
                Spv::UMulExtended => return r.ir.op(Op::UMulHi, &[a, b]),
                Spv::SMulExtended => return r.ir.op(Op::SMulHi, &[a, b]),
                Spv::IAddCarry => [r.ir.add(a, b), a],
                _ => [a, b],
            };
            let wrapped = r.ir.op(Op::ULt, &compared);
            from_bool(r.ir, r.ir.ty(a), wrapped)
        })?);
        Ok(results)
    }

    pub fn integer_dot(&mut self, op: Spv, ty: TypeId, operands: &[u32]) -> Result<Value> {
        let ty = self.scalar_type(ty, Sort::Int)?;
        let signed = match op {
            Spv::SDot | Spv::SDotAccSat => [true, true],
            Spv::UDot | Spv::UDotAccSat => [false, false],
            _ => [true, false],
        };
        let [mut a, mut b] = self.alike(operands, Sort::Int)?;
        if a.len() == 4 && self.ir.ty(a[0]) == Ty::I8 {
            [a, b] = [a, b].map(|bytes| self.packed_source(&bytes).map_or(bytes, |word| smallvec![word]));
            if a.len() != b.len() {
                [a, b] = [a, b].map(|operand| self.regroup(&operand, Ty::I32));
            }
        }
        let dot = if let ([a], [b]) = (&*a, &*b) {
            require!(self.ir.ty(*a) == Ty::I32, "a packed dot product takes 32-bit integers");
            let dot = Inst::new(Op::Dot4, Ty::I32, &[*a, *b]).with_aux(u8::from(signed[0]) | u8::from(signed[1]) << 1);
            let dot = self.ir.push(dot);
            self.ir.resize(ty, dot, true)
        } else {
            a.iter().zip(b).fold(self.ir.constant(ty, 0), |sum, (&a, b)| {
                let (a, b) = (self.ir.resize(ty, a, signed[0]), self.ir.resize(ty, b, signed[1]));
                let product = self.ir.mul(a, b);
                self.ir.add(sum, product)
            })
        };
        if matches!(op, Spv::SDot | Spv::UDot | Spv::SUDot) {
            return Ok(dot);
        }
        let ([_, _, accumulator], _) = split(operands)?;
        let accumulator = self.number(accumulator, Sort::Int)?;
        require!(self.ir.ty(accumulator) == ty, "a dot product's accumulator and result differ in type");
        Ok(saturating_add(self.ir, dot, accumulator, signed[0]))
    }

    /// The i32 that four bytes were cut from, in order.
    fn packed_source(&mut self, bytes: &[Value]) -> Option<Value> {
        let lowest = self.ir.body()[bytes[0]];
        if lowest.op != Op::Trunc || self.ir.ty(lowest.input()) != Ty::I32 {
            return None;
        }
        let word = lowest.input();
        (*self.regroup(&[word], Ty::I8) == *bytes).then_some(word)
    }
}

/// 1 or 0.
pub(crate) fn from_bool(ir: &mut Builder, ty: Ty, condition: Value) -> Value {
    let (one, zero) = (ir.constant(ty, 1), ir.constant(ty, 0));
    ir.select(condition, one, zero)
}

/// Compares scalars of any type.
pub(crate) fn equal(ir: &mut Builder, a: Value, b: Value) -> Value {
    match ir.ty(a) {
        Ty::Bool => {
            let differ = ir.xor(a, b);
            ir.not(differ)
        }
        ty => ir.op(if ty.is_float() { Op::FEq } else { Op::Eq }, &[a, b]),
    }
}

/// The lowest `count` bits set, where `count` is an i32 that may be the whole width.
fn low_bits(ir: &mut Builder, ty: Ty, count: Value) -> Value {
    let ones = ir.constant(ty, u64::MAX);
    let high_bits = ir.op(Op::Shl, &[ones, count]);
    let (some, is_partial) = (ir.not(high_bits), ir.op_imm(Op::ULt, count, ty.bits().into()));
    ir.select(is_partial, some, ones)
}

/// The remainder that takes the divisor's sign.
fn modulo(ir: &mut Builder, a: Value, b: Value) -> Value {
    let ty = ir.ty(a);
    let positive = ir.known(b).filter(|&divisor| ty.signed(divisor) > 0);
    if let Some(divisor) = positive.filter(|divisor| divisor.is_power_of_two()) {
        return ir.op_imm(Op::And, a, divisor - 1);
    }
    let remainder = ir.op(Op::SRem, &[a, b]);
    let has_wrong_sign = if positive.is_some() {
        ir.op_imm(Op::SLt, remainder, 0)
    } else {
        let signs = ir.xor(remainder, b);
        let (differ, has_sign) = (ir.op_imm(Op::SLt, signs, 0), ir.op_imm(Op::Ne, remainder, 0));
        ir.and(differ, has_sign)
    };
    let moved = ir.add(remainder, b);
    ir.select(has_wrong_sign, moved, remainder)
}

fn saturating_add(ir: &mut Builder, a: Value, b: Value, signed: bool) -> Value {
    let ty = ir.ty(a);
    if !signed {
        let room = ir.not(a);
        let added = ir.op(Op::UMin, &[b, room]);
        return ir.add(a, added);
    }
    let sum = ir.add(a, b);
    let (flipped_a, flipped_b) = (ir.xor(sum, a), ir.xor(sum, b));
    let flipped_both = ir.and(flipped_a, flipped_b);
    let (overflows, sign) = (ir.op_imm(Op::SLt, flipped_both, 0), ir.op_imm(Op::AShr, a, (ty.bits() - 1).into()));
    let limit = ir.op_imm(Op::Xor, sign, ty.mask() >> 1);
    ir.select(overflows, limit, sum)
}

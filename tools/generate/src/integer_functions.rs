//! Built-in functions on integers and booleans, and vectors with an index that is not constant.

use spirv::{GlslStd450Op as Glsl, Op as Spv};
use wavesmith_ir::{Builder, Op, Ty, Value};

use crate::Kind;
use crate::float_functions::{joined, piece};
use crate::generator::Generator;
use crate::spelling::Operand::{Scalar, Vector};
use crate::spelling::{Part, scalars};

fn one_if(b: &mut Builder, ty: Ty, condition: Value) -> Value {
    let (one, zero) = (b.constant(ty, 1), b.constant(ty, 0));
    b.select(condition, one, zero)
}

impl Generator<'_> {
    pub fn integer_function(&mut self, ty: Ty, depth: u32) -> Value {
        let is_portable = self.features.kind == Kind::Portable;
        match self.random.below(10) {
            0 | 1 if ty == Ty::I32 => self.bit_field(depth),
            2 if ty == Ty::I32 && !is_portable => self.packed_word(depth),
            3 if ty == Ty::I32 => self.integer_dot(depth),
            4 if ty == Ty::I32 => {
                let part = self.type_where(|ty| matches!(ty, Ty::I8 | Ty::I16 | Ty::I32));
                let pieces = self.components(part, 32 / part.bits() as usize, depth);
                let operand = if part == ty { Scalar(pieces[0]) } else { Vector(pieces.clone()) };
                self.spell(Spv::Bitcast, vec![operand], Part::Whole, |b| joined(b, &pieces))
            }
            0..3 if ty.bits() < 32 => {
                let (word, of) = (self.value(Ty::I32, depth), 32 / ty.bits() as usize);
                let at = self.random.below(of as u32) as usize;
                self.spell(Spv::Bitcast, scalars(&[word]), Part::Component { of, at }, |b| piece(b, word, ty, at))
            }
            _ => self.common_integer_function(ty, depth),
        }
    }

    fn common_integer_function(&mut self, ty: Ty, depth: u32) -> Value {
        let [x, y, z] = [self.value(ty, depth), self.operand(ty, depth.min(1)), self.operand(ty, 0)];
        let carry = Part::Member { of: [ty; 2], at: 1 };
        match self.random.below(8) {
            0 => self.call(Glsl::SAbs, &[x], |b| {
                let (is_negative, negated) = (b.op_imm(Op::SLt, x, 0), b.neg(x));
                b.select(is_negative, negated, x)
            }),
            1 => self.call(Glsl::SSign, &[x], |b| {
                let (sign, is_some) = (b.op_imm(Op::AShr, x, (ty.bits() - 1).into()), b.op_imm(Op::Ne, x, 0));
                let magnitude = one_if(b, ty, is_some);
                b.or(sign, magnitude)
            }),
            2 => self.spell(Spv::IAddCarry, scalars(&[x, y]), carry, |b| {
                let room = b.not(x);
                let carries = b.op(Op::ULt, &[room, y]);
                one_if(b, ty, carries)
            }),
            3 => self.spell(Spv::ISubBorrow, scalars(&[x, y]), carry, |b| {
                let borrows = b.op(Op::ULt, &[x, y]);
                one_if(b, ty, borrows)
            }),
            4 if self.features.kind != Kind::Portable => self.call(Spv::SMod, &[x, y], |b| {
                let remainder = b.op(Op::SRem, &[x, y]);
                let signs = [remainder, y].map(|value| b.op_imm(Op::SLt, value, 0));
                let (differ, is_some) = (b.xor(signs[0], signs[1]), b.op_imm(Op::Ne, remainder, 0));
                let (is_moved, moved) = (b.and(differ, is_some), b.add(remainder, y));
                b.select(is_moved, moved, remainder)
            }),
            5 if ty == Ty::I32 => self.call(Glsl::FindSMsb, &[x], |b| {
                let complement = b.not(x);
                let magnitude = b.op(Op::SMax, &[x, complement]);
                let (top, zeros) = (b.i32(31), b.op(Op::Clz, &[magnitude]));
                b.sub(top, zeros)
            }),
            _ => {
                let (function, min, max) =
                    self.random.pick(&[(Glsl::UClamp, Op::UMin, Op::UMax), (Glsl::SClamp, Op::SMin, Op::SMax)]);
                let (low, high) = (self.b.op(min, &[y, z]), self.b.op(max, &[y, z]));
                self.call(function, &[x, low, high], |b| {
                    let lowered = b.op(min, &[x, high]);
                    b.op(max, &[lowered, low])
                })
            }
        }
    }

    /// The field lies within the word, and may be empty or the whole of it.
    fn bit_field(&mut self, depth: u32) -> Value {
        let word = self.value(Ty::I32, depth);
        let [field, offset, count] = [(); 3].map(|()| self.operand(Ty::I32, 0));
        let (offset, count) = (self.b.op_imm(Op::And, offset, 31), self.b.op_imm(Op::And, count, 63));
        let width = self.b.i32(32);
        let room = self.b.sub(width, offset);
        let count = self.b.op(Op::UMin, &[count, room]);
        let low_bits = |b: &mut Builder| {
            let (ones, unused, is_empty) = (b.i32(u32::MAX), b.sub(width, count), b.op_imm(Op::Eq, count, 0));
            let some = b.op(Op::LShr, &[ones, unused]);
            b.select(is_empty, count, some)
        };
        let extract = |b: &mut Builder| {
            let (moved, mask) = (b.op(Op::LShr, &[word, offset]), low_bits(b));
            b.and(moved, mask)
        };
        match self.random.below(3) {
            0 => self.call(Spv::BitFieldUExtract, &[word, offset, count], extract),
            1 => self.call(Spv::BitFieldSExtract, &[word, offset, count], |b| {
                let (bits, mask) = (extract(b), low_bits(b));
                let below_sign = b.op_imm(Op::LShr, mask, 1);
                let sign = b.xor(mask, below_sign);
                let flipped = b.xor(bits, sign);
                b.sub(flipped, sign)
            }),
            _ => self.call(Spv::BitFieldInsert, &[word, field, offset, count], |b| {
                let (old, mask) = (extract(b), low_bits(b));
                let new = b.and(field, mask);
                let change = b.xor(old, new);
                let moved = b.op(Op::Shl, &[change, offset]);
                b.xor(word, moved)
            }),
        }
    }

    /// A dot product of vectors, which may go on to a saturating addition.
    fn integer_dot(&mut self, depth: u32) -> Value {
        let ty = self.type_where(|ty| matches!(ty, Ty::I8 | Ty::I16 | Ty::I32));
        let count = if ty == Ty::I8 { 4 } else { 2 };
        let (u, v, signed) = (self.components(ty, count, depth), self.components(ty, count, 0), self.random.one_in(2));
        let mut operands = vec![Vector(u.clone()), Vector(v.clone())];
        let dot = |b: &mut Builder| {
            u.iter().zip(&v).fold(b.i32(0), |sum, (&x, &y)| {
                let (x, y) = (b.resize(Ty::I32, x, signed), b.resize(Ty::I32, y, signed));
                let product = b.mul(x, y);
                b.add(sum, product)
            })
        };
        // Only the last addition may overflow in the saturating forms.
        if ty != Ty::I8 || self.random.one_in(2) {
            return self.spell(if signed { Spv::SDot } else { Spv::UDot }, operands, Part::Whole, dot);
        }
        let start = self.operand(Ty::I32, 0);
        operands.push(Scalar(start));
        self.spell(if signed { Spv::SDotAccSat } else { Spv::UDotAccSat }, operands, Part::Whole, |b| {
            let [dot, start] = [dot(b), start].map(|word| b.resize(Ty::I64, word, signed));
            let (low, high) = if signed { (i64::from(i32::MIN), i32::MAX.into()) } else { (0, i64::from(u32::MAX)) };
            let sum = b.add(dot, start);
            let raised = b.op_imm(Op::SMax, sum, low as u64);
            let clamped = b.op_imm(Op::SMin, raised, high as u64);
            b.op(Op::Low, &[clamped])
        })
    }

    pub fn boolean_function(&mut self, depth: u32) -> Value {
        let count = self.random.pick(&[2, 3, 4]);
        let all = self.components(Ty::Bool, count, depth);
        if self.random.one_in(3) {
            return self.call(Spv::LogicalEqual, &all[..2], |b| {
                let opposite = b.not(all[1]);
                b.xor(all[0], opposite)
            });
        }
        let (instruction, op) = self.random.pick(&[(Spv::Any, Op::Or), (Spv::All, Op::And)]);
        self.spell(instruction, vec![Vector(all.clone())], Part::Whole, |b| {
            all[1..].iter().fold(all[0], |so_far, &next| b.op(op, &[so_far, next]))
        })
    }

    /// Reads or replaces a vector's component.
    pub fn indexed_vector(&mut self, ty: Ty, depth: u32) -> Value {
        let of = self.random.pick(&[2, 3, 4]);
        let (all, index) = (self.components(ty, of, depth), self.value(Ty::I32, 0));
        let (index, vector) = (self.b.op_imm(Op::URem, index, of as u64), Vector(all.clone()));
        let choose = move |b: &mut Builder, at: usize, chosen, otherwise| {
            let is_chosen = b.op_imm(Op::Eq, index, at as u64);
            b.select(is_chosen, chosen, otherwise)
        };
        if self.random.one_in(2) {
            return self.spell(Spv::VectorExtractDynamic, vec![vector, Scalar(index)], Part::Whole, |b| {
                (1..of).fold(all[0], |otherwise, at| choose(b, at, all[at], otherwise))
            });
        }
        let (new, at) = (self.operand(ty, 0), self.random.below(of as u32) as usize);
        let operands = vec![vector, Scalar(new), Scalar(index)];
        self.spell(Spv::VectorInsertDynamic, operands, Part::Component { of, at }, |b| choose(b, at, new, all[at]))
    }
}

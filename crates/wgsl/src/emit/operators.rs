//! Operators and conversions.

use spirv::{GlslStd450Op as Glsl, Op};

use super::Emitter;
use super::writer::{Id, Ids};
use crate::constant::Lanes;
use crate::program::Value;
use crate::syntax::{Binary, Unary};
use crate::types::{Scalar, Type, TypeId};

/// The one of three forms that is for this kind of number.
pub fn by_kind<T>(scalar: Scalar, [float, signed, unsigned]: [T; 3]) -> T {
    match scalar {
        _ if scalar.is_float() => float,
        _ if scalar.is_signed_integer() => signed,
        _ => unsigned,
    }
}

fn instruction(operator: Binary, scalar: Scalar) -> Op {
    use Op::*;
    let forms = match operator {
        Binary::And if scalar == Scalar::Bool => return LogicalAnd,
        Binary::Or if scalar == Scalar::Bool => return LogicalOr,
        Binary::Equal if scalar == Scalar::Bool => return LogicalEqual,
        Binary::NotEqual if scalar == Scalar::Bool => return LogicalNotEqual,
        Binary::And => return BitwiseAnd,
        Binary::Or => return BitwiseOr,
        Binary::Xor => return BitwiseXor,
        Binary::ShiftLeft => return ShiftLeftLogical,
        Binary::ShiftRight if scalar.is_signed_integer() => return ShiftRightArithmetic,
        Binary::ShiftRight => return ShiftRightLogical,
        Binary::Add => [FAdd, IAdd, IAdd],
        Binary::Subtract => [FSub, ISub, ISub],
        Binary::Multiply => [FMul, IMul, IMul],
        Binary::Divide => [FDiv, SDiv, UDiv],
        Binary::Remainder => [FRem, SRem, UMod],
        Binary::Equal => [FOrdEqual, IEqual, IEqual],
        Binary::NotEqual => [FUnordNotEqual, INotEqual, INotEqual],
        Binary::Less => [FOrdLessThan, SLessThan, ULessThan],
        Binary::LessOrEqual => [FOrdLessThanEqual, SLessThanEqual, ULessThanEqual],
        Binary::Greater => [FOrdGreaterThan, SGreaterThan, UGreaterThan],
        Binary::GreaterOrEqual => [FOrdGreaterThanEqual, SGreaterThanEqual, UGreaterThanEqual],
        Binary::AndThen | Binary::OrElse => unreachable!("`{operator}` is control flow"),
    };
    by_kind(scalar, forms)
}

impl Emitter<'_> {
    pub(super) fn unary(&mut self, operator: Unary, ty: TypeId, operand: Value) -> Id {
        let op = match operator {
            Unary::Not => Op::LogicalNot,
            Unary::Complement => Op::Not,
            _ if self.types.scalar_of(ty).is_some_and(Scalar::is_float) => Op::FNegate,
            _ => Op::SNegate,
        };
        let operand = self.value(operand);
        self.op(op, ty, &[operand])
    }

    /// Whether the value is a constant whose integers all pass the test.
    pub(super) fn is_constant_where(&self, value: Value, test: impl Fn(i128) -> bool) -> bool {
        let integers = |constant| -> Lanes<i128> { self.program.constants.integers(self.types, constant) };
        matches!(value, Value::Constant(constant) if integers(constant).into_iter().all(test))
    }

    pub(super) fn binary(&mut self, operator: Binary, ty: TypeId, operands: [Value; 2]) -> Id {
        let types = operands.map(|operand| self.program.type_of(operand));
        let [left, mut right] = operands.map(|operand| self.value(operand));
        let [Some((scalar, _)), Some(_)] = types.map(TypeId::as_vector) else {
            return self.matrix_operation(operator, ty, types, [left, right]);
        };
        match operator {
            Binary::Divide | Binary::Remainder
                if scalar.is_integer()
                    && !self.is_constant_where(operands[1], |divisor| divisor != 0 && divisor != -1) =>
            {
                right = self.safe_divisor(ty, left, right);
            }
            Binary::ShiftLeft | Binary::ShiftRight
                if !self.is_constant_where(operands[1], |amount| amount < scalar.bits().into()) =>
            {
                let mask = self.number(types[1], (scalar.bits() - 1).into());
                right = self.op(Op::BitwiseAnd, types[1], &[right, mask]);
            }
            _ => {}
        }
        self.op(instruction(operator, scalar), ty, &[left, right])
    }

    /// 1 where the quotient would have no value, which gives the results that WGSL defines.
    fn safe_divisor(&mut self, ty: TypeId, dividend: Id, divisor: Id) -> Id {
        let (scalar, width) = ty.as_vector().expect("it is a number");
        let bools = TypeId::vector(Scalar::Bool, width);
        let mut equals = |value, number: i128| {
            let number = self.number(ty, number as u64);
            self.op(Op::IEqual, bools, &[value, number])
        };
        let mut has_no_value = equals(divisor, 0);
        if scalar.is_signed_integer() {
            let both = [equals(dividend, *scalar.range().start()), equals(divisor, -1)];
            let overflows = self.op(Op::LogicalAnd, bools, &both);
            has_no_value = self.op(Op::LogicalOr, bools, &[has_no_value, overflows]);
        }
        let one = self.number(ty, 1);
        self.op(Op::Select, ty, &[has_no_value, one, divisor])
    }

    fn matrix_operation(&mut self, operator: Binary, ty: TypeId, types: [TypeId; 2], [left, right]: [Id; 2]) -> Id {
        match types.map(|ty| self.types[ty]) {
            _ if operator != Binary::Multiply => self.by_column(ty, |emitter, column, index| {
                let operands = [left, right].map(|matrix| emitter.extract(column, matrix, index));
                emitter.op(instruction(operator, Scalar::F32), column, &operands)
            }),
            [Type::Scalar(_), _] => self.op(Op::MatrixTimesScalar, ty, &[right, left]),
            [_, Type::Scalar(_)] => self.op(Op::MatrixTimesScalar, ty, &[left, right]),
            [Type::Vector(..), _] => self.op(Op::VectorTimesMatrix, ty, &[left, right]),
            [_, Type::Vector(..)] => self.op(Op::MatrixTimesVector, ty, &[left, right]),
            _ => self.op(Op::MatrixTimesMatrix, ty, &[left, right]),
        }
    }

    /// Makes a matrix from what `column` gives for a column's type and position.
    fn by_column(&mut self, ty: TypeId, column: impl Fn(&mut Self, TypeId, u32) -> Id) -> Id {
        let columns: Ids =
            (0..self.types.part_count(ty)).map(|index| column(self, self.types.part(ty, 0), index)).collect();
        self.op(Op::CompositeConstruct, ty, &columns)
    }

    pub(super) fn convert(&mut self, from: TypeId, to: TypeId, value: Id) -> Id {
        let (Some((old, width)), Some((new, _))) = (from.as_vector(), to.as_vector()) else {
            return self.by_column(to, |emitter, column, index| {
                let old = emitter.extract(emitter.types.part(from, 0), value, index);
                emitter.op(Op::FConvert, column, &[old])
            });
        };
        match (old, new) {
            _ if old == new => value,
            (_, Scalar::Bool) => {
                let zero = self.number(from, 0);
                self.op(instruction(Binary::NotEqual, old), to, &[value, zero])
            }
            (Scalar::Bool, _) => {
                let (one, zero) =
                    (if new.is_float() { self.float(to, 1.0) } else { self.number(to, 1) }, self.number(to, 0));
                self.op(Op::Select, to, &[value, one, zero])
            }
            _ if new.is_float() => {
                self.op(by_kind(old, [Op::FConvert, Op::ConvertSToF, Op::ConvertUToF]), to, &[value])
            }
            _ if old.is_float() => self.float_to_integer([old, new], width, value),
            _ if old.bits() == new.bits() => self.bitcast(from, to, value),
            _ if old.is_signed_integer() => self.op(Op::SConvert, to, &[value]),
            _ => {
                let unsigned = [Scalar::U16, Scalar::U32, Scalar::U64][new.bits().ilog2() as usize - 4];
                let resized = self.op(Op::UConvert, TypeId::vector(unsigned, width), &[value]);
                self.bitcast(TypeId::vector(unsigned, width), to, resized)
            }
        }
    }

    /// Saturates, and makes 0 of NaN.
    fn float_to_integer(&mut self, [float, integer]: [Scalar; 2], width: u8, value: Id) -> Id {
        let [from, to, bools] = [float, integer, Scalar::Bool].map(|scalar| TypeId::vector(scalar, width));
        let (least, greatest) = float.range_shared_with(integer);
        let operands = [value, self.float(from, least), self.float(from, greatest)];
        if !integer.is_signed_integer() {
            let clamped = self.glsl(Glsl::NClamp, from, &operands);
            return self.op(Op::ConvertFToU, to, &[clamped]);
        }
        let (clamped, is_nan) = (self.glsl(Glsl::FClamp, from, &operands), self.op(Op::IsNan, bools, &[value]));
        let (converted, zero) = (self.op(Op::ConvertFToS, to, &[clamped]), self.number(to, 0));
        self.op(Op::Select, to, &[is_nan, zero, converted])
    }
}

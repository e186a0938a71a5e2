//! Unary and binary operators.

use super::Checker;
use super::operand::{Form, Operand, Part, Phase};
use crate::error::{Offset, Result, invalid, require};
use crate::program::Op;
use crate::syntax::{Binary, Unary};
use crate::types::{Scalar, Scalars, Type, TypeId};

impl Checker<'_> {
    pub(super) fn unary(&mut self, operator: Unary, operand: Operand, at: Offset) -> Result<Operand> {
        let scalars = match operator {
            Unary::AddressOf => return self.address_of(operand, at),
            Unary::Dereference => {
                return self.pointee(Operand { at, ..operand }).ok_or_else(|| self.mismatch(&operand, "a pointer"));
            }
            Unary::Negate => Scalars::SIGNED,
            Unary::Not => Scalars::BOOL,
            Unary::Complement => Scalars::INTEGERS,
        };
        self.require_value(&operand)?;
        let fits = operand.ty.as_vector().is_some_and(|(scalar, _)| scalars.has(scalar));
        require!(fits, at, "`{operator}` can't be applied to `{}`", self.spell(operand.ty));
        self.apply(Op::Unary(operator), operand.ty, &[operand], at)
    }

    fn address_of(&mut self, operand: Operand, at: Offset) -> Result<Operand> {
        match operand.form {
            Form::Reference(view) if view.part == Part::Whole => {
                let ty = self.program.types.intern(Type::Pointer(view.space, operand.ty, view.access));
                Ok(Operand { form: Form::Value, ty, at, ..operand })
            }
            Form::Reference(view) if view.part != Part::Spilled => {
                Err(invalid!(at, "a vector's components have no address"))
            }
            _ => Err(invalid!(at, "only a variable that holds data, or a part of one, has an address")),
        }
    }

    pub(super) fn binary(&mut self, operator: Binary, left: Operand, right: Operand, at: Offset) -> Result<Operand> {
        let typed = match (left.ty.as_vector(), right.ty.as_vector()) {
            (Some(a), Some(b)) if operator.is_shift() => self.shift_operands([left, right], a, b)?,
            (Some(a), Some(b)) => self.vector_operands(operator, [left, right], a, b)?,
            _ => self.matrix_operands(operator, [left, right])?,
        };
        let Some((operands, ty)) = typed else {
            let [left, right] = [left, right].map(|operand| self.spell(operand.ty));
            return Err(invalid!(at, "`{operator}` can't be applied to `{left}` and `{right}`"));
        };
        let divides = matches!(operator, Binary::Divide | Binary::Remainder);
        if divides && self.program.types.scalar_of(ty).is_some_and(Scalar::is_integer) {
            require!(!self.known_integers(&operands[1]).contains(&0), right.at, "this divisor is zero");
        }
        self.apply(Op::Binary(operator), ty, &operands, at)
    }

    // Each of these converts the operands and finds the result's type, or gives `None` if they don't fit.

    fn shift_operands(
        &mut self,
        [left, right]: [Operand; 2],
        (scalar, width): (Scalar, u8),
        (amount_scalar, amount_width): (Scalar, u8),
    ) -> Result<Option<([Operand; 2], TypeId)>> {
        if !scalar.is_integer() || !amount_scalar.converts_to(Scalar::U32) || width != amount_width {
            return Ok(None);
        }
        let right = self.convert_scalars(right, Scalar::U32)?;
        let scalar = if right.phase == Phase::Constant { scalar } else { scalar.concrete() };
        let left = self.convert_scalars(left, scalar)?;
        let fits = scalar.is_abstract() || self.known_integers(&right).iter().all(|&bits| bits < scalar.bits().into());
        require!(fits, right.at, "`{scalar}` can't be shifted by {} bits or more", scalar.bits());
        Ok(Some(([left, right], left.ty)))
    }

    fn vector_operands(
        &mut self,
        operator: Binary,
        mut operands: [Operand; 2],
        (left, left_width): (Scalar, u8),
        (right, right_width): (Scalar, u8),
    ) -> Result<Option<([Operand; 2], TypeId)>> {
        let (scalars, may_splat) = match operator {
            Binary::And | Binary::Or => (Scalars::INTEGERS.and(Scalars::BOOL), false),
            Binary::Xor => (Scalars::INTEGERS, false),
            Binary::Equal | Binary::NotEqual => (Scalars::ANY, false),
            _ => (Scalars::NUMBERS, !operator.is_comparison()),
        };
        let shapes_fit = left_width == right_width || (may_splat && left_width.min(right_width) == 1);
        let Some(scalar) = left.common(right).filter(|&scalar| shapes_fit && scalars.has(scalar)) else {
            return Ok(None);
        };
        let width = left_width.max(right_width);
        let ty = TypeId::vector(scalar, width);
        for operand in operands.iter_mut().filter(|operand| operand.ty != ty) {
            *operand = self.convert_scalars(*operand, scalar)?;
            if operand.ty != ty {
                *operand = self.splat(*operand, width)?;
            }
        }
        Ok(Some((operands, if operator.is_comparison() { TypeId::vector(Scalar::Bool, width) } else { ty })))
    }

    fn matrix_operands(
        &mut self,
        operator: Binary,
        [left, right]: [Operand; 2],
    ) -> Result<Option<([Operand; 2], TypeId)>> {
        let types = &mut self.program.types;
        let scalars = types.scalar_of(left.ty).zip(types.scalar_of(right.ty));
        let Some(scalar) = scalars.and_then(|(left, right)| left.common(right)) else { return Ok(None) };
        let [a, b] = [left, right].map(|operand| types.with_scalar(operand.ty, scalar));
        let ty = match (operator, types[a], types[b]) {
            (Binary::Add | Binary::Subtract, Type::Matrix { .. }, _) if a == b => a,
            (Binary::Multiply, Type::Matrix { .. }, Type::Scalar(_)) => a,
            (Binary::Multiply, Type::Scalar(_), Type::Matrix { .. }) => b,
            (Binary::Multiply, Type::Matrix { columns, rows, .. }, Type::Vector(_, width)) if width == columns => {
                TypeId::vector(scalar, rows)
            }
            (Binary::Multiply, Type::Vector(_, width), Type::Matrix { columns, rows, .. }) if width == rows => {
                TypeId::vector(scalar, columns)
            }
            (
                Binary::Multiply,
                Type::Matrix { columns: inner, rows, .. },
                Type::Matrix { columns, rows: other, .. },
            ) if inner == other => types.intern(Type::Matrix { scalar, columns, rows }),
            _ => return Ok(None),
        };
        Ok(Some(([self.convert(left, a)?, self.convert(right, b)?], ty)))
    }

    pub(super) fn splat(&mut self, operand: Operand, width: u8) -> Result<Operand> {
        let ty = TypeId::vector(operand.ty.as_scalar().expect("only a scalar is spread"), width);
        self.apply(Op::Construct, ty, &[operand; 4][..width.into()], operand.at)
    }
}

//! Evaluates one operation whose arguments are constants of the right types.

use std::cmp::Ordering;
use std::fmt;

use smallvec::SmallVec;

use super::floats::Floats;
use super::integers::Integers;
use super::{ConstantId, Constants, Lanes, packing};
use crate::builtins::Builtin;
use crate::program::Op;
use crate::syntax::{Binary, Unary};
use crate::types::{Scalar, Type, TypeId, Types};

/// Why an operation has no value.
#[derive(Clone, Copy)]
pub enum Fault {
    Overflow(Scalar),
    NotFinite(Scalar),
    IntegerDoesNotFit(i128, Scalar),
    FloatDoesNotFit(f64, Scalar),
}

pub type Evaluated<T> = Result<T, Fault>;

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::Overflow(scalar) => write!(f, "the result is too large for `{scalar}`"),
            Fault::NotFinite(scalar) => write!(f, "the result is not a finite `{scalar}`"),
            Fault::IntegerDoesNotFit(value, scalar) => write!(f, "`{scalar}` can't hold {value}"),
            Fault::FloatDoesNotFit(value, scalar) => write!(f, "`{scalar}` can't hold {value:?}"),
        }
    }
}

pub struct Evaluator<'a> {
    pub types: &'a Types,
    pub constants: &'a mut Constants,
}

/// Applies `each` to the lanes of arguments, of which a scalar stands for every lane.
pub fn lanewise<T: Copy, U>(arguments: &[Lanes<T>], mut each: impl FnMut(&[T]) -> Evaluated<U>) -> Evaluated<Lanes<U>> {
    let width = arguments.iter().map(|lanes| lanes.len()).max().unwrap_or(0);
    (0..width).map(|lane| each(&Lanes::from_iter(arguments.iter().map(|all| all[lane.min(all.len() - 1)])))).collect()
}

impl Evaluator<'_> {
    pub fn evaluate(&mut self, op: Op, ty: TypeId, arguments: &[ConstantId]) -> Evaluated<ConstantId> {
        let (types, first) = (self.types, arguments[0]);
        let lanes = match op {
            Op::Convert => return self.convert(first, ty),
            Op::Extract(index) => return Ok(self.constants.part(types, first, index)),
            Op::Construct if ty.as_vector().is_none() => return Ok(self.constants.composite(ty, arguments)),
            Op::Builtin(builtin @ (Builtin::Frexp | Builtin::Modf)) => return Ok(self.split(builtin, ty, first)),
            Op::Construct => arguments.iter().flat_map(|&part| self.constants.lanes(types, part)).collect(),
            Op::Swizzle(swizzle) => {
                let lanes = self.constants.lanes(types, first);
                swizzle.picked().iter().map(|&component| lanes[usize::from(component)]).collect()
            }
            Op::Unary(operator) => self.unary(operator, first)?,
            Op::Binary(operator) => self.binary(operator, [first, arguments[1]])?,
            Op::Builtin(builtin) => self.builtin(builtin, ty, arguments)?,
            _ => unreachable!("the operation has no constant form"),
        };
        Ok(self.constants.of_lanes(types, ty, &lanes))
    }

    fn scalar(&self, id: ConstantId) -> Scalar {
        self.types.scalar_of(self.constants.type_of(id)).expect("it has lanes")
    }

    fn floats(&self, arguments: &[ConstantId]) -> SmallVec<[Lanes<f64>; 3]> {
        let number = |&id: &ConstantId| match self.scalar(id).is_float() {
            true => self.constants.floats(self.types, id),
            false => self.constants.integers(self.types, id).into_iter().map(|value| value as f64).collect(),
        };
        arguments.iter().map(number).collect()
    }

    fn integers(&self, arguments: &[ConstantId]) -> SmallVec<[Lanes<i128>; 3]> {
        arguments.iter().map(|&id| self.constants.integers(self.types, id)).collect()
    }

    fn convert(&mut self, id: ConstantId, to: TypeId) -> Evaluated<ConstantId> {
        if let (Some(bits), Some(scalar)) = (self.constants.bits(id), to.as_scalar()) {
            return Ok(self.constants.scalar(to, convert_scalar(bits, self.scalar(id), scalar)?));
        }
        if let Some(&converted) = self.constants.conversions.get(&(id, to)) {
            return Ok(converted);
        }
        let mut parts = Lanes::from_slice(self.constants.parts(id));
        for (part, index) in parts.iter_mut().zip(0..) {
            *part = self.convert(*part, self.types.part(to, index))?;
        }
        let converted = if parts.is_empty() { self.constants.zero(to) } else { self.constants.composite(to, &parts) };
        self.constants.conversions.insert((id, to), converted);
        Ok(converted)
    }

    fn unary(&self, operator: Unary, id: ConstantId) -> Evaluated<Lanes<u64>> {
        let scalar = self.scalar(id);
        if scalar.is_float() {
            return lanewise(&self.floats(&[id]), |x| Ok((-x[0]).to_bits()));
        }
        lanewise(&self.integers(&[id]), |x| {
            Ok(match operator {
                Unary::Not => x[0] ^ 1,
                Unary::Complement => scalar.wrap(!x[0]),
                _ => scalar.wrap(-x[0]),
            } as u64)
        })
    }

    fn binary(&self, operator: Binary, operands: [ConstantId; 2]) -> Evaluated<Lanes<u64>> {
        let scalar = self.scalar(operands[0]);
        if !scalar.is_float() {
            return lanewise(&self.integers(&operands), |x| match operator.is_comparison() {
                true => Ok(holds(operator, Some(x[0].cmp(&x[1]))).into()),
                false => Integers(scalar).binary(operator, x[0], x[1]).map(|result| result as u64),
            });
        }
        let lanes = self.floats(&operands);
        if operator.is_comparison() {
            return lanewise(&lanes, |x| Ok(holds(operator, x[0].partial_cmp(&x[1])).into()));
        }
        let inner = match operands.map(|id| self.types[self.constants.type_of(id)]) {
            _ if operator != Binary::Multiply => None,
            [Type::Matrix { columns, .. }, Type::Matrix { .. } | Type::Vector(..)] => Some(columns),
            [Type::Vector(_, width), Type::Matrix { .. }] => Some(width),
            _ => None,
        };
        let result = match inner {
            Some(inner) => Floats(scalar).product(&lanes[0], &lanes[1], inner.into()),
            None => lanewise(&lanes, |x| Floats(scalar).binary(operator, x[0], x[1])),
        };
        Ok(result?.into_iter().map(f64::to_bits).collect())
    }

    fn builtin(&self, builtin: Builtin, ty: TypeId, arguments: &[ConstantId]) -> Evaluated<Lanes<u64>> {
        let (types, scalar) = (self.types, self.scalar(arguments[0]));
        let raw: SmallVec<[_; 3]> = arguments.iter().map(|&id| self.constants.lanes(types, id)).collect();
        if let Some(result) = packing::evaluate(builtin, &raw) {
            return result;
        }
        match builtin {
            Builtin::Select => lanewise(&raw, |x| Ok(x[x[2] as usize])),
            Builtin::All => Ok(smallvec::smallvec![raw[0].iter().fold(1, |all, lane| all & lane)]),
            Builtin::Any => Ok(smallvec::smallvec![raw[0].iter().fold(0, |any, lane| any | lane)]),
            Builtin::Bitcast => packing::bitcast(&raw[0], scalar, types.scalar_of(ty).expect("it is a number")),
            Builtin::Transpose => {
                let rows = types.part_count(ty) as usize;
                Ok((0..rows).flat_map(|row| raw[0].iter().copied().skip(row).step_by(rows)).collect())
            }
            _ if scalar.is_float() => {
                Ok(Floats(scalar).builtin(builtin, &self.floats(arguments))?.into_iter().map(f64::to_bits).collect())
            }
            _ => Ok(Integers(scalar).builtin(builtin, &self.integers(arguments))?.iter().map(|&x| x as u64).collect()),
        }
    }

    /// `frexp` or `modf`.
    fn split(&mut self, builtin: Builtin, ty: TypeId, id: ConstantId) -> ConstantId {
        let split = |x: f64| match builtin {
            Builtin::Modf => ((x - x.trunc()).to_bits(), x.trunc().to_bits()),
            _ => (libm::frexp(x).0.to_bits(), i64::from(libm::frexp(x).1) as u64),
        };
        let (first, second): (Lanes<_>, Lanes<_>) =
            self.constants.floats(self.types, id).into_iter().map(split).unzip();
        let parts = [(0, first), (1, second)]
            .map(|(index, lanes)| self.constants.of_lanes(self.types, self.types.part(ty, index), &lanes));
        self.constants.composite(ty, &parts)
    }
}

fn holds(comparison: Binary, order: Option<Ordering>) -> bool {
    order.map_or(comparison == Binary::NotEqual, |order| match comparison {
        Binary::Equal => order.is_eq(),
        Binary::NotEqual => order.is_ne(),
        Binary::Less => order.is_lt(),
        Binary::LessOrEqual => order.is_le(),
        Binary::Greater => order.is_gt(),
        _ => order.is_ge(),
    })
}

fn convert_scalar(bits: u64, from: Scalar, to: Scalar) -> Evaluated<u64> {
    if from.is_float() {
        let value = f64::from_bits(bits);
        return if to == Scalar::Bool {
            Ok((value != 0.0).into())
        } else if to.is_float() {
            Floats(to).round(value).map(f64::to_bits).map_err(|_| Fault::FloatDoesNotFit(value, to))
        } else {
            let (least, greatest) = from.range_shared_with(to);
            Ok(value.clamp(least, greatest) as i128 as u64)
        };
    }
    let value = from.wrap(bits.into());
    let does_not_fit = Fault::IntegerDoesNotFit(value, to);
    match to {
        Scalar::Bool => Ok((value != 0).into()),
        // By way of `f64`, it would be rounded twice.
        Scalar::F32 => Ok(f64::from(value as f32).to_bits()),
        _ if to.is_float() => Floats(to).round(value as f64).map(f64::to_bits).map_err(|_| does_not_fit),
        _ if from.is_abstract() && !to.range().contains(&value) => Err(does_not_fit),
        _ => Ok(to.wrap(value) as u64),
    }
}

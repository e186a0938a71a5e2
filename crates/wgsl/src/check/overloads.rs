//! Chooses among a built-in function's overloads.

use super::Checker;
use super::operand::{Operand, Phase, latest_phase};
use crate::builtins::{Builtin, Family, Overload, Shapes, Slot};
use crate::constant::Lanes;
use crate::error::{Error, Offset, Result, invalid};
use crate::types::{Scalar, Type, TypeId};

impl Checker<'_> {
    /// Converts the arguments for the overload that takes them, and returns its result's type.
    pub(super) fn choose_overload(
        &mut self,
        builtin: Builtin,
        arguments: &mut [Operand],
        at: Offset,
    ) -> Result<TypeId> {
        let is_constant = builtin.family() == Family::Constant && latest_phase(arguments) == Phase::Constant;
        for overload in builtin.overloads().iter().filter(|overload| overload.parameters.len() == arguments.len()) {
            let Some(generic) = self.generic_type(overload, arguments, is_constant) else { continue };
            let slots = overload.parameters.iter().zip(&*arguments);
            let wanted: Lanes<TypeId> = slots.map(|(&slot, given)| self.slot_type(slot, generic, given.ty)).collect();
            if arguments.iter().zip(&wanted).all(|(given, &ty)| self.program.types.converts(given.ty, ty)) {
                for (argument, ty) in arguments.iter_mut().zip(wanted) {
                    *argument = self.cast(*argument, ty)?;
                }
                return Ok(self.slot_type(overload.result, generic, TypeId::VOID));
            }
        }
        Err(self.no_overload(builtin, arguments, at))
    }

    #[cold]
    pub(super) fn no_overload(&self, builtin: Builtin, arguments: &[Operand], at: Offset) -> Error {
        invalid!(at, "`{builtin}` can't be called with ({})", self.spell_all(arguments))
    }

    /// The best `T` for the arguments, if they allow one.
    fn generic_type(&mut self, overload: &Overload, arguments: &[Operand], may_be_abstract: bool) -> Option<TypeId> {
        if overload.parameters.first() != Some(&Slot::T) {
            return Some(TypeId::VOID);
        }
        let (types, shape) = (&mut self.program.types, arguments[0].ty);
        let fits = match (overload.shapes, types[shape]) {
            (Shapes::ScalarOrVector, Type::Scalar(_) | Type::Vector(..)) => true,
            (Shapes::Vector, Type::Vector(..)) | (Shapes::Vector3, Type::Vector(_, 3)) => true,
            (Shapes::Matrix, Type::Matrix { .. }) => true,
            (Shapes::SquareMatrix, Type::Matrix { columns, rows, .. }) => columns == rows,
            _ => false,
        };
        let mut common = types.scalar_of(shape).filter(|_| fits)?;
        let generic = overload.parameters.iter().zip(arguments).filter(|(slot, _)| matches!(slot, Slot::T | Slot::S));
        for (_, argument) in generic {
            common = common.common(types.scalar_of(argument.ty)?)?;
        }
        let allowed = if may_be_abstract { overload.scalars } else { overload.scalars.concrete() };
        Some(types.with_scalar(shape, allowed.best_for(common)?))
    }

    fn slot_type(&mut self, slot: Slot, generic: TypeId, given: TypeId) -> TypeId {
        let types = &mut self.program.types;
        let scalar = types.scalar_of(generic).unwrap_or(Scalar::Bool);
        match (slot, types[generic]) {
            (Slot::S, _) => TypeId::scalar(scalar),
            (Slot::Bools, _) => types.with_scalar(generic, Scalar::Bool),
            (Slot::Exponents, _) if scalar.is_abstract() && types.scalar_of(given) == Some(Scalar::AbstractInt) => {
                types.with_scalar(generic, Scalar::AbstractInt)
            }
            (Slot::Exponents, _) => types.with_scalar(generic, Scalar::I32),
            (Slot::Index, _) if given == TypeId::U32 => TypeId::U32,
            (Slot::Index, _) => TypeId::I32,
            (Slot::Exactly(ty), _) => ty,
            (Slot::PairOf(pair), _) => types.intern(Type::Pair(pair, generic)),
            (Slot::Transposed, Type::Matrix { columns, rows, .. }) => {
                types.intern(Type::Matrix { scalar, columns: rows, rows: columns })
            }
            (Slot::T | Slot::Transposed, _) => generic,
        }
    }
}

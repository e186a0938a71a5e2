//! Calls of types: zero values, casts, and values made of parts.

use super::Checker;
use super::operand::{Operand, Operands, Root};
use super::predeclared::Generator;
use crate::error::{Error, Offset, Result, invalid, require};
use crate::program::Op;
use crate::syntax::Name;
use crate::types::{Count, Scalar, Scalars, Type, TypeId};

impl Checker<'_> {
    /// The type that `vec3(...)` and its like make, with no template list.
    pub(super) fn infer(
        &mut self,
        generator: Generator,
        name: Name,
        arguments: &[Operand],
        at: Offset,
    ) -> Result<TypeId> {
        let types = &mut self.program.types;
        let mut scalars = arguments.iter().map(|argument| types.scalar_of(argument.ty));
        let first = scalars.next().unwrap_or(Some(Scalar::AbstractInt));
        let scalar = scalars.fold(first, |common, next| common?.common(next?));
        let inferred = match generator {
            Generator::Vector(width) => scalar.map(|scalar| TypeId::vector(scalar, width)),
            Generator::Matrix { columns, rows } if !arguments.is_empty() => scalar
                .and_then(|scalar| Scalars::FLOATS.best_for(scalar))
                .map(|scalar| types.intern(Type::Matrix { scalar, columns, rows })),
            Generator::Array if !arguments.is_empty() => {
                match arguments.iter().try_fold(arguments[0].ty, |common, next| types.common(common, next.ty)) {
                    Some(element) => Some(self.array_type(element, Count::Fixed(arguments.len() as u32), at)?),
                    None => None,
                }
            }
            _ => return self.generate(generator, name, &[], at),
        };
        inferred.ok_or_else(|| invalid!(at, "`{}` can't be made from ({})", self.text(name), self.spell_all(arguments)))
    }

    pub(super) fn construct(&mut self, ty: TypeId, arguments: &mut [Operand], at: Offset) -> Result<Operand> {
        require!(self.program.types.properties(ty).is_constructible(), at, "`{}` has no constructor", self.spell(ty));
        let made = match (self.program.types[ty], &*arguments) {
            (_, []) => self.zero(ty, at),
            (Type::Scalar(_) | Type::Vector(..) | Type::Matrix { .. }, &[only]) if self.has_shape_of(only.ty, ty) => {
                self.cast(Operand { at, ..only }, ty)?
            }
            (Type::Vector(scalar, width), &[only]) if only.ty.as_scalar().is_some() => {
                let component = self.convert_scalars(only, scalar)?;
                self.splat(component, width)?
            }
            (Type::Vector(scalar, width), _) => {
                let widths = arguments.iter().map(|argument| Some(usize::from(argument.ty.as_vector()?.1)));
                if widths.sum::<Option<usize>>() != Some(width.into()) {
                    return Err(self.no_constructor(ty, arguments, at));
                }
                for argument in arguments.iter_mut() {
                    *argument = self.convert_scalars(*argument, scalar)?;
                }
                self.apply(Op::Construct, ty, arguments, at)?
            }
            (Type::Matrix { scalar, columns, rows }, _) if arguments.len() == usize::from(columns * rows) => {
                let mut parts = Operands::new();
                for column in arguments.chunks_mut(rows.into()) {
                    parts.push(self.join(TypeId::vector(scalar, rows), column, at)?);
                }
                self.join(ty, &mut parts, at)?
            }
            _ => self.join(ty, arguments, at)?,
        };
        Ok(Operand { at, root: Root::None, ..made })
    }

    fn has_shape_of(&mut self, from: TypeId, to: TypeId) -> bool {
        let types = &mut self.program.types;
        types.scalar_of(to).is_some_and(|scalar| types.with_scalar(from, scalar) == to)
    }

    /// Makes a composite from one argument for each of its parts.
    fn join(&mut self, ty: TypeId, arguments: &mut [Operand], at: Offset) -> Result<Operand> {
        if arguments.len() != self.program.types.part_count(ty) as usize {
            return Err(self.no_constructor(ty, arguments, at));
        }
        for (argument, index) in arguments.iter_mut().zip(0..) {
            *argument = self.convert(*argument, self.program.types.part(ty, index))?;
        }
        self.apply(Op::Construct, ty, arguments, at)
    }

    fn no_constructor(&self, ty: TypeId, arguments: &[Operand], at: Offset) -> Error {
        invalid!(at, "`{}` can't be made from ({})", self.spell(ty), self.spell_all(arguments))
    }
}

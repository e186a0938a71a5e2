//! `const`, `override`, `let` and `var`.

use super::Checker;
use super::operand::{Operand, Phase, Root};
use crate::Override;
use crate::dependencies::DeclarationId;
use crate::error::{Result, error, invalid, require, within};
use crate::limits;
use crate::program::{Op, Value, Variable, VariableId};
use crate::syntax::{Attribute, Attributes, Binder, Binding};
use crate::types::{Access, Space, Type, TypeId};

impl Checker<'_> {
    /// The type that is declared or inferred, and the initialiser with that type.
    fn initialised(&mut self, binding: &Binding) -> Result<(TypeId, Option<Operand>)> {
        let declared = binding.ty.map(|ty| self.ty(ty)).transpose()?;
        let Some(initialiser) = binding.initialiser else {
            return Ok((declared.expect("the parser asks for a type or a value"), None));
        };
        let value = self.value(initialiser)?;
        let value = match declared {
            Some(ty) => self.convert(value, ty)?,
            None if binding.binder == Binder::Const => value,
            None => self.concrete(value)?,
        };
        Ok((value.ty, Some(value)))
    }

    pub(super) fn named_constant(&mut self, binding: &Binding) -> Result<Operand> {
        let value = self.initialised(binding)?.1.expect("the parser asks for a value");
        self.require_phase(&value, Phase::Constant, "a `const`")?;
        Ok(value)
    }

    /// A declaration in a function.
    pub(super) fn local(&mut self, binding: &Binding) -> Result<Operand> {
        let &Binding { binder, name, at, .. } = binding;
        if binder == Binder::Const {
            return self.named_constant(binding);
        }
        let (space, access) = self.space_and_access(binding, Space::Function)?;
        require!(space == Space::Function, at, "a `{space}` variable can't be declared in a function");
        let (ty, value) = self.initialised(binding)?;
        if let (Binder::Let, Some(value)) = (binder, value) {
            require!(self.can_be_passed(ty), at, "a `let` can't hold `{}`", self.spell(ty));
            if !matches!(self.program.types[ty], Type::Pointer(..)) && !self.program.types.is_handle(ty) {
                self.mark(Op::Name(name), [value.value], at);
            }
            return Ok(Operand { phase: Phase::Runtime, ..value });
        }
        self.check_store_type(space, ty, access, at)?;
        let value = value.unwrap_or_else(|| self.zero(ty, at));
        let place = self.push(Op::Variable(name), ty, [], at);
        self.mark(Op::Store, [place, value.value], at);
        Ok(Operand { root: Root::Local(at), ..Operand::runtime(ty, place, at) }.reference(space, access))
    }

    /// Whether a `let` or a parameter can have the type.
    pub(super) fn can_be_passed(&self, ty: TypeId) -> bool {
        let types = &self.program.types;
        let is_view =
            matches!(types[ty], Type::Pointer(..) | Type::Texture(_) | Type::Sampler | Type::ComparisonSampler);
        is_view || types.properties(ty).is_constructible()
    }

    fn space_and_access(&mut self, binding: &Binding, default: Space) -> Result<(Space, Access)> {
        let space = binding.space.map(|space| self.operand(space)).transpose()?;
        let space = space.map_or(Ok(default), |space| self.as_space(&space))?;
        let access = binding.access.map(|access| self.operand(access)).transpose()?;
        Ok((space, self.access_in(space, access.as_ref())?))
    }

    pub(super) fn variable(
        &mut self,
        declaration: DeclarationId,
        binding: &Binding,
        attributes: &Attributes,
    ) -> Result<Operand> {
        let &Binding { name, at, .. } = binding;
        let (space, access) = self.space_and_access(binding, Space::Handle)?;
        require!(space != Space::Function, at, "a `function` variable must be declared in a function");
        let (ty, value) = self.initialised(binding)?;
        self.check_store_type(space, ty, access, at)?;
        if let Some(value) = &value {
            require!(
                space == Space::Private,
                value.at,
                "at module scope, only a `private` variable has an initialiser"
            );
            self.require_phase(value, Phase::Override, "this initialiser")?;
        }
        let group = self.attribute_value(attributes, Attribute::Group)?;
        let slot = group.zip(self.attribute_value(attributes, Attribute::Binding)?);
        match space {
            Space::Storage => {}
            Space::Uniform | Space::Handle => {
                attributes.allow(&[Attribute::Group, Attribute::Binding], "this variable")?
            }
            _ => attributes.allow(&[], "this variable")?,
        }
        let is_resource = matches!(space, Space::Storage | Space::Uniform | Space::Handle);
        require!(slot.is_some() || !is_resource, at, "`{}` needs `@group` and `@binding`", self.text(name));

        let access = self.program.types.storage_access(ty).unwrap_or(access);
        within(self.program.variables.len() + 1, limits::VARIABLES, at, "variables at module scope")?;
        let id = VariableId(self.program.variables.len() as u32);
        self.program.variables.push(Variable {
            declaration,
            name,
            at,
            ty,
            space,
            access,
            slot,
            initialiser: value.and_then(|value| self.known(&value)),
            is_coherent: attributes.has(Attribute::Coherent),
            is_volatile: attributes.has(Attribute::Volatile),
        });
        let operand = Operand { root: Root::Variable(id), ..Operand::runtime(ty, Value::Variable(id), at) };
        Ok(if space == Space::Handle { operand } else { operand.reference(space, access) })
    }

    pub(super) fn named_override(
        &mut self,
        declaration: DeclarationId,
        binding: &Binding,
        attributes: &Attributes,
    ) -> Result<Operand> {
        let (name, at) = (self.text(binding.name), binding.at);
        let given = self.override_values.and_then(|values| values.get(&declaration));
        // The initialiser of an override that is set only gives it its type.
        self.closed_guards = given.is_some().into();
        let (ty, initialiser) = self.initialised(binding)?;
        self.closed_guards = 0;
        let scalar = ty.as_scalar().ok_or_else(|| invalid!(at, "an override can't be `{}`", self.spell(ty)))?;
        initialiser.iter().try_for_each(|value| self.require_phase(value, Phase::Override, "an override"))?;

        let id = self.attribute_value(attributes, Attribute::Id)?;
        if let Some(id) = id {
            require!(id <= u16::MAX.into(), at, "an `@id` can be at most {}", u16::MAX);
            if let Some(other) = self.override_ids.insert(id, binding.name) {
                return Err(invalid!(at, "`{}` has the id {id} too", self.text(other)));
            }
        }
        let default = initialiser.and_then(|value| self.program.constants.bits(self.known(&value)?));
        let (default, must_be_set) = (default.map(|bits| scalar.encode(bits)), initialiser.is_none());
        self.overrides.push(Override {
            name: name.to_owned(),
            id,
            ty: scalar.text(),
            default,
            must_be_set,
            declaration,
        });

        let value = match (self.override_values, given, initialiser) {
            (None, ..) => Value::Unknown,
            (_, Some(&bits), _) => self.constant(ty, scalar.decode(bits), at).value,
            (_, _, Some(initialiser)) => initialiser.value,
            _ => return Err(error!(Override, at, "the override `{name}` has no default, so it must be set")),
        };
        Ok(Operand { root: Root::Override(at), ..Operand::new(ty, Phase::Override, value, at) })
    }
}

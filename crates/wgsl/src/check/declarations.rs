//! Declarations at module scope: structs and functions here, and the rest by way of `bindings`.

use rustc_hash::FxHashSet;

use super::behaviour::Behaviour;
use super::operand::{Operand, Phase, Root};
use super::type_names::check_limits;
use super::{Checker, Meaning, Summary};
use crate::dependencies::DeclarationId;
use crate::error::{Result, require};
use crate::program::{self, FunctionId, Op};
use crate::syntax::{Attribute, Attributes, Binder, Declaration, DeclarationKind, Field, Function, Name};
use crate::types::{Member, Properties, Type, TypeId};

impl Checker<'_> {
    pub(super) fn declaration(&mut self, id: DeclarationId) -> Result<()> {
        let declaration @ &Declaration { name, at, ref attributes, .. } = &self.syntax.declarations[id.index()];
        let name = || name.expect("only an assertion has no name");
        let operand = match &declaration.kind {
            DeclarationKind::Assert(condition) => return self.assertion(*condition),
            DeclarationKind::Function(function) => {
                let checked = self.function(name(), declaration, function)?;
                self.meanings[id.index()] = Some(Meaning::Function(checked));
                return self.entry_point(id, function, checked);
            }
            DeclarationKind::Alias(ty) => Operand::of_type(self.ty(*ty)?, at),
            DeclarationKind::Struct(fields) => Operand::of_type(self.structure(name(), fields)?, at),
            DeclarationKind::Binding(binding) => match binding.binder {
                Binder::Var => self.variable(id, binding, attributes)?,
                Binder::Override => self.named_override(id, binding, attributes)?,
                Binder::Const | Binder::Let => self.named_constant(binding)?,
            },
        };
        self.meanings[id.index()] = Some(Meaning::Operand(operand));
        Ok(())
    }

    /// The argument of an attribute that takes one constant which is not negative.
    pub(super) fn attribute_value(&mut self, attributes: &Attributes, attribute: Attribute) -> Result<Option<u32>> {
        let Some(written) = attributes.get(attribute) else { return Ok(None) };
        let value = self.value(written.arguments[0])?;
        let value = self.index_type(value, 1)?;
        self.require_phase(&value, Phase::Constant, "this attribute")?;
        let number = self.known_integer(&value).and_then(|number| u32::try_from(number).ok());
        require!(number.is_some(), value.at, "`@{attribute}` can't be negative");
        Ok(number)
    }

    fn structure(&mut self, name: Name, fields: &[Field]) -> Result<TypeId> {
        let (mut whole, mut names) = (Properties::EMPTY_STRUCT, FxHashSet::default());
        let (mut members, mut io) = (Vec::with_capacity(fields.len()), Vec::with_capacity(fields.len()));
        for &Field { name, at, ref attributes, ty } in fields {
            require!(names.insert(name), at, "this struct already has a member `{}`", self.text(name));
            require!(!whole.is_runtime_sized, at, "no member can follow an array of a run-time size");
            let ty = self.ty(ty)?;
            let own = *self.program.types.properties(ty);
            let is_runtime_array = own.is_runtime_sized && matches!(self.program.types[ty], Type::Array(..));
            require!(own.is_fixed() || is_runtime_array, at, "a struct can't hold `{}`", self.spell(ty));
            let alignment = self.attribute_value(attributes, Attribute::Align)?;
            require!(alignment.is_none_or(u32::is_power_of_two), at, "`@align` must be a power of two");
            let size = self.attribute_value(attributes, Attribute::Size)?;
            require!(size.is_none() || own.is_fixed(), at, "an array of a run-time size can't have `@size`");
            let least = own.size;
            require!(size.is_none_or(|size| u64::from(size) >= least), at, "`@size` must be at least {least} here");
            members.push(Member { name, ty, offset: whole.append(&own, alignment, size) as u32 });
            check_limits(&whole.padded(), at)?;
            io.push(self.io(attributes, ty, at)?);
        }
        let ty = self.program.types.add(Type::Struct(name), whole.padded(), &members);
        self.check_blend_sources(&io)?;
        self.member_io.insert(ty, io);
        Ok(ty)
    }

    fn function(&mut self, name: Name, declaration: &Declaration, function: &Function) -> Result<FunctionId> {
        let (at, must_be_used) = (declaration.at, declaration.attributes.has(Attribute::MustUse));
        self.summary = Summary { must_be_used, ..Summary::default() };
        self.result = function.result.as_ref().map_or(Ok(TypeId::VOID), |&(_, ty)| self.ty(ty))?;
        let (result, has_result) = (self.result, function.result.is_some());
        let is_constructible = self.program.types.properties(result).is_constructible();
        require!(is_constructible || !has_result, at, "a function can't return `{}`", self.spell(result));
        require!(has_result || !must_be_used, at, "`@must_use` needs a result");

        let parameters: Vec<TypeId> =
            function.parameters.iter().map(|field| self.ty(field.ty)).collect::<Result<_>>()?;
        let start = self.program.instructions.len() as u32;
        for (position, (&Field { name, at, .. }, &ty)) in function.parameters.iter().zip(&parameters).enumerate() {
            require!(self.can_be_passed(ty), at, "a parameter can't be `{}`", self.spell(ty));
            let held = if let Type::Pointer(_, held, _) = self.program.types[ty] { held } else { ty };
            let parameter = Operand::runtime(ty, self.push(Op::Parameter(name), held, [], at), at);
            let root = Root::Parameter(position as u8);
            self.locals[function.first_parameter.0 as usize + position] = Operand { root, ..parameter };
        }
        if self.block(&function.body)?.has(Behaviour::NEXT) {
            require!(!has_result, function.end, "`{}` can reach its end without returning a value", self.text(name));
            self.mark(Op::Return, [], function.end);
        }
        let body = start..self.program.instructions.len() as u32;
        self.program.functions.push(program::Function { name, parameters, result, body });
        self.summaries.push(std::mem::take(&mut self.summary));
        Ok(FunctionId(self.summaries.len() as u32 - 1))
    }
}

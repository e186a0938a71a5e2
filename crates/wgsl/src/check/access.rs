//! Members, swizzles and indices, of values and of references.

use super::Checker;
use super::operand::{Form, Operand, Operands, Part, Phase, View};
use crate::error::{Offset, Result, invalid, require};
use crate::program::{Op, Swizzle, Value};
use crate::syntax::Name;
use crate::types::{Access, Count, Scalar, Space, Type, TypeId};

fn parse_swizzle(name: &str) -> Option<Swizzle> {
    let letters = if name.starts_with(['x', 'y', 'z', 'w']) { b"xyzw" } else { b"rgba" };
    let mut components = [0; 4];
    for (position, letter) in name.bytes().enumerate() {
        *components.get_mut(position)? = letters.iter().position(|&known| known == letter)? as u8;
    }
    Some(Swizzle { components, count: name.len() as u8 })
}

impl Checker<'_> {
    /// The reference that a pointer stands for; `None` for anything else.
    pub(super) fn pointee(&self, operand: Operand) -> Option<Operand> {
        match (operand.form, self.program.types[operand.ty]) {
            (Form::Value, Type::Pointer(space, ty, access)) => Some(Operand { ty, ..operand }.reference(space, access)),
            _ => None,
        }
    }

    /// What is accessed: a reference or a value.
    fn base(&self, base: Operand) -> Result<Operand> {
        if !matches!(base.form, Form::Reference(_)) {
            self.require_value(&base)?;
        }
        Ok(self.pointee(base).unwrap_or(base))
    }

    /// A place within another.
    fn part_of(&mut self, base: Operand, op: Op, ty: TypeId, index: Option<Operand>) -> Operand {
        let value = self.push(op, ty, [base.value].into_iter().chain(index.map(|index| index.value)), base.at);
        Operand { ty, value, ..base }
    }

    /// A reference to the component of the vector at the place of `base`.
    pub(super) fn component(&mut self, base: Operand, view: View, index: Operand) -> Operand {
        let part = if view.part == Part::Spilled { Part::Spilled } else { Part::Component };
        let component = self.part_of(base, Op::Element, self.program.types.part(base.ty, 0), Some(index));
        Operand { form: Form::Reference(View { part, ..view }), ..component }
    }

    pub(super) fn member(&mut self, base: Operand, name: Name, at: Offset) -> Result<Operand> {
        let base = self.base(base)?;
        let (types, text) = (&self.program.types, self.text(name));
        if let Type::Vector(scalar, width) = types[base.ty]
            && let Some(swizzle) = parse_swizzle(text).filter(|swizzle| swizzle.picked().iter().all(|&c| c < width))
        {
            return self.swizzle(base, scalar, swizzle);
        }
        let Some(position) = types.position_of(base.ty, name) else {
            let members = types.members(base.ty).iter().map(|member| self.text(member.name));
            return Err(invalid!(at, "`{}` has no member `{text}`", self.spell(base.ty)).suggesting(text, members));
        };
        let ty = types.part(base.ty, position);
        match base.form {
            Form::Reference(_) => Ok(self.part_of(base, Op::Member(position), ty, None)),
            _ => self.apply(Op::Extract(position), ty, &[base], base.at),
        }
    }

    fn swizzle(&mut self, base: Operand, scalar: Scalar, mut swizzle: Swizzle) -> Result<Operand> {
        let ty = TypeId::vector(scalar, swizzle.count);
        let view = match base.form {
            Form::Reference(view) if view.part != Part::Spilled => view,
            _ => {
                let op =
                    if swizzle.count == 1 { Op::Extract(swizzle.components[0].into()) } else { Op::Swizzle(swizzle) };
                let vector = self.load(base)?;
                return self.apply(op, ty, &[vector], base.at);
            }
        };
        if let Part::Swizzle(outer) = view.part {
            swizzle.components = swizzle.components.map(|component| outer.components[usize::from(component)]);
        }
        if let [only] = *swizzle.picked() {
            let index = self.constant(TypeId::U32, only.into(), base.at);
            return Ok(self.component(base, view, index));
        }
        Ok(Operand { ty, form: Form::Reference(View { part: Part::Swizzle(swizzle), ..view }), ..base })
    }

    pub(super) fn index(&mut self, base: Operand, index: Operand) -> Result<Operand> {
        let base = self.base(base)?;
        let Some((element, count)) = self.program.types.elements(base.ty) else {
            return Err(invalid!(base.at, "`{}` can't be indexed", self.spell(base.ty)));
        };
        if !index.ty.as_scalar().is_some_and(Scalar::is_integer) {
            return Err(self.mismatch(&index, "an integer"));
        }
        let index = self.concrete(index)?;
        let end = if let Count::Fixed(count) = count { count.into() } else { i128::MAX };
        let mut known = self.evaluated_integer(&index);
        if let Some(position) = known.take_if(|position| !(0..end).contains(position)) {
            require!(self.closed_guards > 0, index.at, "the index {position} is outside `{}`", self.spell(base.ty));
        }
        match base.form {
            Form::Reference(view @ View { part: Part::Swizzle(swizzle), .. }) => {
                let picked = swizzle.picked().iter().map(|&c| self.constant(TypeId::U32, c.into(), base.at));
                let (picked, ty): (Operands, _) = (picked.collect(), TypeId::vector(Scalar::U32, swizzle.count));
                let components = self.apply(Op::Construct, ty, &picked, base.at)?;
                let index = self.index_value(components, index, known)?;
                Ok(self.component(base, view, index))
            }
            Form::Reference(view) if base.ty.as_vector().is_some() => Ok(self.component(base, view, index)),
            Form::Value if !self.program.types.is_handle(base.ty) => self.index_value(base, index, known),
            _ => Ok(self.part_of(base, Op::Element, element, Some(index))),
        }
    }

    fn index_value(&mut self, base: Operand, index: Operand, known: Option<i128>) -> Result<Operand> {
        let base = if index.phase == Phase::Constant { base } else { self.concrete(base)? };
        let (ty, phase, at) = (self.program.types.part(base.ty, 0), base.phase.max(index.phase), base.at);
        if phase < Phase::Runtime || known.is_some() {
            return match known {
                Some(position) => self.apply(Op::Extract(position as u32), ty, &[Operand { phase, ..base }], at),
                None => Ok(Operand::new(ty, phase, Value::Unknown, at)),
            };
        }
        if base.ty.as_vector().is_some() {
            return Ok(self.at_runtime(Op::ExtractDynamic, ty, &[base, index], at));
        }
        let form = Form::Reference(View { space: Space::Function, access: Access::Read, part: Part::Spilled });
        let spilled = Operand { form, ..self.at_runtime(Op::Spill, base.ty, &[base], at) };
        Ok(self.part_of(spilled, Op::Element, ty, Some(index)))
    }
}

//! Statements. Only braces make these functions recurse.

use rustc_hash::FxHashSet;

use super::Checker;
use super::aliasing::Use;
use super::behaviour::Behaviour;
use super::entry_points::ShaderStage;
use super::operand::{Form, Operand, Operands, Part, Phase, View};
use crate::error::{Offset, Result, invalid, require, within};
use crate::limits;
use crate::program::{Op, Value};
use crate::syntax::{Binary, Block, Case, Expression, Loop, Statement, StatementKind};
use crate::types::{Access, Scalar, Type, TypeId};

/// What a `break` or a `continue` may find around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Construct {
    Loop,
    Switch,
    Continuing,
}

impl Checker<'_> {
    pub(super) fn block(&mut self, block: &[Statement]) -> Result<Behaviour> {
        let mut behaviour = Behaviour::NEXT;
        for statement in block {
            behaviour = behaviour.then(self.statement(statement)?);
        }
        Ok(behaviour)
    }

    fn statement(&mut self, &Statement { ref kind, at }: &Statement) -> Result<Behaviour> {
        match kind {
            StatementKind::Block(block) => self.block(block),
            StatementKind::If { arms, otherwise } => self.if_statement(arms, otherwise.as_ref(), at),
            StatementKind::Switch { selector, cases } => self.switch(*selector, cases, at),
            StatementKind::Loop(parts) => self.loop_statement(parts, at),
            StatementKind::Break | StatementKind::Continue => self.jump(kind, at),
            StatementKind::Return(value) => self.return_statement(*value, at),
            _ => self.simple_statement(kind, at).map(|()| Behaviour::NEXT),
        }
    }

    fn simple_statement(&mut self, kind: &StatementKind, at: Offset) -> Result<()> {
        match *kind {
            StatementKind::Declare(id, ref binding) => self.locals[id.0 as usize] = self.local(binding)?,
            StatementKind::Assign { target, operator, value } => {
                let (target, view) = self.assignable(target)?;
                let old = operator.map(|_| self.load(target)).transpose()?;
                let mut value = self.value(value)?;
                if let Some((operator, old)) = operator.zip(old) {
                    value = self.binary(operator, old, value, at)?;
                }
                self.store(target, view, value)?;
            }
            StatementKind::Step { target, operator } => self.step(target, operator, at)?,
            StatementKind::Ignore(value) => {
                let value = self.value(value)?;
                let is_array = matches!(self.program.types[value.ty], Type::BindingArray(..));
                require!(!is_array, value.at, "an array of bindings can only be indexed");
            }
            StatementKind::Call(call) => self.call_statement(call)?,
            StatementKind::Assert(condition) => self.assertion(condition)?,
            StatementKind::Discard => self.summary.restrictions.only_in(ShaderStage::Fragment, "discard", at),
            _ => unreachable!("control flow is not simple"),
        }
        Ok(())
    }

    pub(super) fn assertion(&mut self, condition: Expression) -> Result<()> {
        let condition = self.value_of_type(condition, TypeId::BOOL)?;
        self.require_phase(&condition, Phase::Constant, "an assertion")?;
        require!(self.known_integer(&condition) == Some(1), condition.at, "this assertion is false");
        Ok(())
    }

    fn assignable(&mut self, target: Expression) -> Result<(Operand, View)> {
        let target = self.operand(target)?;
        let (at, properties) = (target.at, self.program.types.properties(target.ty));
        let view = match target.form {
            Form::Reference(view) if view.part != Part::Spilled => view,
            _ if self.pointee(target).is_some() => return Err(invalid!(at, "a pointer can't be assigned to; use `*`")),
            _ => return Err(invalid!(at, "only a `var`, or a part of one, can be assigned to")),
        };
        require!(view.access == Access::ReadWrite, at, "this `{}` memory is read-only", view.space);
        require!(!properties.has_atomic, at, "an atomic can only be written with `atomicStore` and its like");
        require!(properties.is_constructible(), at, "a whole `{}` can't be assigned to", self.spell(target.ty));
        self.summary.accesses.note(target.root, Use::WRITE);
        Ok((target, view))
    }

    fn store(&mut self, target: Operand, view: View, value: Operand) -> Result<()> {
        let (value, at) = (self.convert(value, target.ty)?, target.at);
        let Part::Swizzle(swizzle) = view.part else {
            self.mark(Op::Store, [target.value, value.value], at);
            return Ok(());
        };
        for (position, component) in swizzle.picked().iter().enumerate() {
            require!(!swizzle.picked()[..position].contains(component), at, "this assigns to one component twice");
            let index = self.constant(TypeId::U32, (*component).into(), at);
            let place = self.component(target, view, index);
            let part = self.apply(Op::Extract(position as u32), place.ty, &[value], at)?;
            self.mark(Op::Store, [place.value, part.value], at);
        }
        Ok(())
    }

    fn step(&mut self, target: Expression, operator: Binary, at: Offset) -> Result<()> {
        let (target, view) = self.assignable(target)?;
        if !target.ty.as_scalar().is_some_and(Scalar::is_integer) {
            return Err(self.mismatch(&target, "an integer"));
        }
        let (old, one) = (self.load(target)?, self.constant(target.ty, 1, at));
        let new = self.binary(operator, old, one, at)?;
        self.store(target, view, new)
    }

    fn jump(&mut self, kind: &StatementKind, at: Offset) -> Result<Behaviour> {
        let is_break = matches!(kind, StatementKind::Break);
        let target = self.constructs.iter().rfind(|&&construct| is_break || construct != Construct::Switch);
        let fault = match (target, is_break) {
            (None, true) => "`break` must be in a loop or a `switch`",
            (None, false) => "`continue` must be in a loop",
            (Some(Construct::Continuing), true) => "only `break if` can leave a `continuing` block",
            (Some(Construct::Continuing), false) => "`continue` can't leave a `continuing` block",
            _ => {
                self.mark(if is_break { Op::Break } else { Op::Continue }, [], at);
                return Ok(if is_break { Behaviour::BREAK } else { Behaviour::CONTINUE });
            }
        };
        Err(invalid!(at, "{fault}"))
    }

    fn return_statement(&mut self, value: Option<Expression>, at: Offset) -> Result<Behaviour> {
        require!(!self.constructs.contains(&Construct::Continuing), at, "`return` can't leave a `continuing` block");
        let value = match (value, self.result) {
            (None, TypeId::VOID) => None,
            (None, ty) => return Err(invalid!(at, "this function must return `{}`", self.spell(ty))),
            (Some(_), TypeId::VOID) => return Err(invalid!(at, "this function has no result type")),
            (Some(value), ty) => Some(self.value_of_type(value, ty)?.value),
        };
        self.mark(Op::Return, value, at);
        Ok(Behaviour::RETURN)
    }

    fn condition(&mut self, op: Op, condition: Expression) -> Result<()> {
        let condition = self.value_of_type(condition, TypeId::BOOL)?;
        self.mark(op, [condition.value], condition.at);
        Ok(())
    }

    fn if_statement(
        &mut self,
        arms: &[(Expression, Block)],
        otherwise: Option<&Block>,
        at: Offset,
    ) -> Result<Behaviour> {
        let mut behaviour = Behaviour::NONE;
        for (position, (condition, body)) in arms.iter().enumerate() {
            self.condition(Op::If, *condition)?;
            behaviour = behaviour | self.block(body)?;
            if otherwise.is_some() || position + 1 < arms.len() {
                self.mark(Op::Else, [], at);
            }
        }
        behaviour = behaviour | otherwise.map_or(Ok(Behaviour::NEXT), |block| self.block(block))?;
        arms.iter().for_each(|_| self.mark(Op::End, [], at));
        Ok(behaviour)
    }

    fn inside(&mut self, construct: Construct, block: &Block) -> Result<Behaviour> {
        self.constructs.push(construct);
        let behaviour = self.block(block)?;
        self.constructs.pop();
        Ok(behaviour)
    }

    fn switch(&mut self, selector: Expression, cases: &[Case], at: Offset) -> Result<Behaviour> {
        let mut values = self.begin_switch(selector, cases, at)?.into_iter();
        let mut behaviour = Behaviour::NONE;
        for Case { selectors, body } in cases {
            let count = selectors.iter().filter(|(value, _)| value.is_some()).count();
            self.mark(Op::Case { is_default: count < selectors.len() }, values.by_ref().take(count), at);
            behaviour = behaviour | self.inside(Construct::Switch, body)?;
        }
        self.mark(Op::End, [], at);
        Ok(behaviour.of_switch())
    }

    /// Returns the values of all the cases.
    fn begin_switch(&mut self, selector: Expression, cases: &[Case], at: Offset) -> Result<Vec<Value>> {
        let selector = self.value(selector)?;
        let (mut values, mut has_default, mut ty) = (Operands::new(), false, selector.ty);
        for &(value, at) in cases.iter().flat_map(|case| &case.selectors) {
            let Some(value) = value else {
                require!(!std::mem::replace(&mut has_default, true), at, "this `switch` already has a `default`");
                continue;
            };
            let value = self.value(value)?;
            self.require_phase(&value, Phase::Constant, "a case")?;
            ty = self.program.types.common(ty, value.ty).unwrap_or(ty);
            values.push(value);
        }
        require!(has_default, at, "a `switch` needs a `default`");
        within(values.len(), limits::CASES, at, "cases in a `switch`")?;
        let selector = self.convert(selector, ty)?;
        let selector = self.index_type(selector, 1)?;
        self.mark(Op::Switch, [selector.value], at);
        let mut seen = FxHashSet::default();
        let distinct = |value: Operand| {
            let value = self.convert(value, selector.ty)?;
            require!(seen.insert(self.known_integer(&value)), value.at, "this `switch` already has this case");
            Ok(value.value)
        };
        values.into_iter().map(distinct).collect()
    }

    fn loop_statement(&mut self, parts: &Loop, at: Offset) -> Result<Behaviour> {
        self.block(parts.start.as_slice())?;
        self.mark(Op::Loop, [], at);
        let test = |condition: Option<_>| Behaviour::NEXT | condition.map_or(Behaviour::NONE, |_| Behaviour::BREAK);
        if let Some(condition) = parts.condition {
            self.condition(Op::While, condition)?;
        }
        let body = test(parts.condition).then(self.inside(Construct::Loop, &parts.body)?);
        self.mark(Op::Continuing, [], at);
        let continuing = self.inside(Construct::Continuing, &parts.continuing)?.then(test(parts.break_if));
        match parts.break_if {
            Some(condition) => self.condition(Op::End, condition)?,
            None => self.mark(Op::End, [], at),
        }
        let behaviour = body.of_loop(continuing);
        require!(behaviour != Behaviour::NONE, at, "this loop has no way out");
        Ok(behaviour)
    }
}

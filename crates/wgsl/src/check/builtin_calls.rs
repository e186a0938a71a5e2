//! Calls of built-in functions, and the rules on those of their arguments that are known early.

use std::cmp::Ordering;

use super::Checker;
use super::entry_points::ShaderStage;
use super::operand::{Operand, Phase, Root};
use crate::builtins::{Builtin, Family};
use crate::constant::Lanes;
use crate::error::{Offset, Result, invalid, require};
use crate::program::Op;
use crate::types::{Scalar, Scalars, TypeId};

fn changes_nothing(builtin: Builtin, argument: TypeId) -> bool {
    match builtin {
        Builtin::All | Builtin::Any => argument == TypeId::BOOL,
        Builtin::Abs => argument.as_vector().is_some_and(|(scalar, _)| !Scalars::SIGNED.has(scalar)),
        _ => false,
    }
}

/// The result of a call that needs no instruction, so that a `let` of it can't rename its argument.
fn unchanged(argument: Operand, at: Offset) -> Operand {
    Operand { at, root: Root::None, ..argument }
}

impl Checker<'_> {
    pub(super) fn call_builtin(
        &mut self,
        builtin: Builtin,
        templates: &[Operand],
        arguments: &mut [Operand],
        at: Offset,
    ) -> Result<Operand> {
        let takes_type = matches!(builtin, Builtin::Bitcast | Builtin::BufferView | Builtin::BufferArrayView);
        match templates {
            [to] if builtin == Builtin::Bitcast => return self.bitcast(self.as_type(to)?, arguments, at),
            [to] if takes_type => return self.buffer_view(builtin, self.as_type(to)?, arguments, at),
            _ if takes_type => return Err(invalid!(at, "expected `{builtin}<type>`")),
            [] => {}
            _ => return Err(invalid!(at, "`{builtin}` takes no template arguments")),
        }
        let (restrictions, name) = (&mut self.summary.restrictions, builtin.text());
        match builtin.family() {
            Family::Derivative => restrictions.only_in(ShaderStage::Fragment, name, at),
            Family::Barrier => restrictions.only_in(ShaderStage::Compute, name, at),
            Family::Subgroup | Family::Atomic => restrictions.not_in(ShaderStage::Vertex, name, at),
            _ => {}
        }
        let ty = match builtin.family() {
            Family::Atomic => self.atomic(builtin, arguments, at)?,
            Family::Memory => self.memory_function(builtin, arguments, at)?,
            Family::Texture => self.texture_function(builtin, arguments, at)?,
            _ => self.choose_overload(builtin, arguments, at)?,
        };
        self.check_known_arguments(builtin, arguments)?;
        match builtin.family() {
            Family::Constant if changes_nothing(builtin, arguments[0].ty) => Ok(unchanged(arguments[0], at)),
            Family::Constant => self.apply(Op::Builtin(builtin), ty, arguments, at),
            _ => Ok(self.at_runtime(Op::Builtin(builtin), ty, arguments, at)),
        }
    }

    fn bitcast(&mut self, to: TypeId, arguments: &[Operand], at: Offset) -> Result<Operand> {
        let &[mut from] = arguments else { return Err(self.no_overload(Builtin::Bitcast, arguments, at)) };
        let is_unsigned = to.as_vector().is_some_and(|(scalar, _)| scalar == Scalar::U32);
        from = if is_unsigned && self.program.types.converts(from.ty, to) {
            self.cast(from, to)?
        } else {
            self.concrete(from)?
        };
        let bits = |ty: TypeId| {
            let (scalar, width) = ty.as_vector().filter(|&(scalar, _)| Scalars::NUMBERS.has(scalar))?;
            Some(scalar.bits() * u32::from(width))
        };
        let fits = bits(to).is_some() && bits(to) == bits(from.ty);
        require!(fits, at, "`bitcast` can't turn `{}` into `{}`", self.spell(from.ty), self.spell(to));
        let op = Op::Builtin(Builtin::Bitcast);
        if from.ty == to {
            return Ok(unchanged(from, at));
        } else if self.closed_guards > 0 {
            return self.apply(op, to, &[from], at);
        }
        // No constant can be infinite or NaN, but this is how kernels written for wgpu make those values.
        Ok(self.try_apply(op, to, &[from], at).unwrap_or_else(|_| {
            self.last_deferred_bitcast = Some(at);
            self.at_runtime(op, to, &[from], at)
        }))
    }

    fn check_known_arguments(&self, builtin: Builtin, arguments: &[Operand]) -> Result<()> {
        use Builtin::*;
        let scalar = || self.program.types.scalar_of(arguments[0].ty).expect("an overload took it");
        match (builtin, arguments) {
            (Clamp, [_, low, high]) => {
                let is_reversed = self.compare_known(low, high).contains(&Some(Ordering::Greater));
                require!(!is_reversed, low.at, "the lower bound of `clamp` is above its upper bound");
            }
            (Smoothstep, [low, high, _]) => {
                let is_empty = self.compare_known(low, high).contains(&Some(Ordering::Equal));
                require!(!is_empty, low.at, "the edges of `smoothstep` are equal");
            }
            (ExtractBits | InsertBits, [.., offset, count]) => {
                let end = self.known_integer(offset).zip(self.known_integer(count)).map_or(0, |(a, b)| a + b);
                require!(
                    end <= scalar().bits().into(),
                    offset.at,
                    "this field reaches past the bits of `{}`",
                    scalar()
                );
            }
            (Ldexp, [_, exponent]) => {
                let greatest = match scalar() {
                    Scalar::F16 => 16,
                    Scalar::F32 => 128,
                    _ => 1024,
                };
                let fits = self.known_integers(exponent).iter().all(|&exponent| exponent <= greatest);
                require!(fits, exponent.at, "an exponent for `{}` can be at most {greatest}", scalar());
            }
            (SubgroupBroadcast | QuadBroadcast, [_, lane]) => {
                self.require_phase(lane, Phase::Constant, "the invocation to broadcast from")?;
                self.require_within(lane, 0, if builtin == QuadBroadcast { 3 } else { 127 })?;
            }
            (SubgroupShuffle | SubgroupShuffleUp | SubgroupShuffleDown | SubgroupShuffleXor, [_, lane]) => {
                self.require_within(lane, 0, 127)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Fails if the operand is known, and any of its integers is outside the range.
    pub(super) fn require_within(&self, operand: &Operand, least: i128, greatest: i128) -> Result<()> {
        let fits = self.known_integers(operand).iter().all(|value| (least..=greatest).contains(value));
        require!(fits, operand.at, "this must be from {least} to {greatest}");
        Ok(())
    }

    /// Empty unless both are known.
    fn compare_known(&self, a: &Operand, b: &Operand) -> Lanes<Option<Ordering>> {
        let (types, constants) = (&self.program.types, &self.program.constants);
        let Some((first, second)) = self.known(a).zip(self.known(b)) else { return Lanes::new() };
        if types.scalar_of(a.ty).is_some_and(Scalar::is_float) {
            constants
                .floats(types, first)
                .iter()
                .zip(constants.floats(types, second))
                .map(|(a, b)| a.partial_cmp(&b))
                .collect()
        } else {
            self.known_integers(a).iter().zip(self.known_integers(b)).map(|(a, b)| a.partial_cmp(&b)).collect()
        }
    }
}

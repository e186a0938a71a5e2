//! Phi lowering: a parameter's value while lanes arrive at its block, some at a time.
//!
//! A linear register holds all lanes' answers, so a copy would destroy those of the lanes that came earlier. Each
//! break instead merges its argument in under the mask. Booleans have cheaper forms where the earlier mask is known.

use super::{Mask, MaskOp, Select};
use crate::{BlockId, Phi, Reg, Regs};

/// What the lanes that have arrived so far have left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Merged {
    Undefined,
    /// A boolean that is the same in all lanes.
    Constant(bool),
    /// A boolean that is false in every lane yet to arrive.
    Clear(Regs),
    Any(Regs),
}

/// A boolean argument.
pub(super) enum Input {
    Constant(bool),
    Lanes(Regs),
}

pub(super) fn combine<S: Select>(target: &mut S, op: MaskOp, a: &Regs, b: &Regs) -> Regs {
    a.iter().zip(b).map(|(&a, &b)| target.combine(op, a, b)).collect()
}

impl Merged {
    /// The boolean that is `input` in the active lanes and unchanged in those that arrived earlier.
    pub fn with_boolean<S: Select>(&self, target: &mut S, input: Input, active: &Mask) -> Merged {
        use MaskOp::{And, AndNot, Or, OrNot};
        let (Some(active), false) = (active, *self == Merged::Undefined) else {
            return match input {
                Input::Constant(on) => Merged::Constant(on),
                Input::Lanes(input) => Merged::Any(input),
            };
        };
        match (self, input) {
            (Merged::Constant(false), Input::Constant(true)) => Merged::Clear(active.clone()),
            (Merged::Constant(false), Input::Lanes(input)) => Merged::Clear(combine(target, And, &input, active)),
            (Merged::Constant(true), Input::Constant(false)) => {
                let ones = target.constant_mask(true);
                Merged::Any(combine(target, AndNot, &ones, active))
            }
            (Merged::Constant(true), Input::Lanes(input)) => Merged::Any(combine(target, OrNot, &input, active)),
            (Merged::Clear(earlier), Input::Constant(true)) => Merged::Clear(combine(target, Or, earlier, active)),
            (Merged::Clear(earlier), Input::Lanes(input)) => {
                let arriving = combine(target, And, &input, active);
                Merged::Clear(combine(target, Or, earlier, &arriving))
            }
            (Merged::Any(earlier), Input::Constant(on)) => {
                Merged::Any(combine(target, if on { Or } else { AndNot }, earlier, active))
            }
            (Merged::Any(earlier), Input::Lanes(input)) => {
                let kept = combine(target, AndNot, earlier, active);
                let arriving = combine(target, And, &input, active);
                Merged::Any(combine(target, Or, &kept, &arriving))
            }
            _ => self.clone(),
        }
    }

    pub fn is_clear(&self) -> bool {
        matches!(self, Merged::Undefined | Merged::Constant(false) | Merged::Clear(_))
    }

    /// The value's registers, if it is defined.
    pub fn regs<S: Select>(&self, target: &mut S) -> Option<Regs> {
        match self {
            Merged::Undefined => None,
            Merged::Constant(on) => Some(target.constant_mask(*on)),
            Merged::Clear(regs) | Merged::Any(regs) => Some(regs.clone()),
        }
    }

    /// The value at the start of `block`, given its value at the end of each linear predecessor.
    pub fn join<'a, S: Select>(
        target: &mut S,
        block: BlockId,
        inputs: impl Iterator<Item = &'a Merged> + Clone,
    ) -> Merged {
        let Some(first) = inputs.clone().find(|&input| *input != Merged::Undefined) else { return Merged::Undefined };
        // A register need not reach the edges on which the value is undefined, but a constant reaches them all.
        let agrees =
            |input: &Merged| input == first || *input == Merged::Undefined && matches!(first, Merged::Constant(_));
        if inputs.clone().all(agrees) {
            return first.clone();
        }
        let is_clear = inputs.clone().all(Merged::is_clear);
        let absent = is_clear.then(|| target.constant_mask(false));
        let regs: Vec<_> = inputs.map(|input| input.regs(target).or_else(|| absent.clone())).collect();
        let joined = phis(target, block, &regs, Need::WhereInputsDiffer);
        if is_clear { Merged::Clear(joined) } else { Merged::Any(joined) }
    }
}

/// Which of a value's registers get a phi.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Always,
    WhereInputsDiffer,
}

/// The registers of a value that comes from each predecessor of `block`. At least one input is defined.
pub(super) fn phis<S: Select>(target: &mut S, block: BlockId, inputs: &[Option<Regs>], need: Need) -> Regs {
    let program = target.program();
    let model = inputs.iter().flatten().next().expect("an input is defined");
    let phi = |(part, &like): (usize, &Reg)| {
        let inputs: Regs = inputs.iter().map(|regs| regs.as_ref().map_or(Reg::UNDEFINED, |regs| regs[part])).collect();
        if need == Need::WhereInputsDiffer && inputs.iter().all(|&input| input == like) {
            return like;
        }
        let result = program.add_reg(program.class(like));
        program[block].phis.push(Phi { result, inputs });
        result
    };
    model.iter().enumerate().map(phi).collect()
}

//! Replaces i32 division, which vector units lack, and float division by a uniform value.
//!
//! Runs after legalisation and builds only what is legal on every target. Whatever depends on a uniform divisor alone
//! is itself uniform, and `licm` can hoist it.

mod constant;
mod estimated;
#[cfg(test)]
mod tests;
mod variable;

use wavesmith_ir::{Builder, Flags, Inst, Op, Rewriter, Ty, Value};

use crate::lower::legalise::Legal;
use crate::{Analysed, Int, LegalOps};

/// What the target does for a division of floats.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hardware {
    Divides,
    Estimates,
}

#[derive(Clone, Copy)]
enum Divisor {
    Constant(u32),
    Uniform,
    Varying,
    /// Not a constant, on a target that can only estimate reciprocals.
    Estimated,
}

/// An integer division, with what is known of its operands.
#[derive(Clone, Copy)]
struct Division {
    divisor: Divisor,
    signed: bool,
    /// The dividend's greatest magnitude.
    limit: u32,
    /// Whether the divisor reads the same signed and unsigned.
    divisor_is_short: bool,
}

#[derive(Clone, Copy)]
enum Plan {
    Integer(Division),
    Reciprocal,
}

/// For a target that divides floats, and uniform integers too.
pub fn divide(function: &mut Analysed, builder: &mut Builder) -> bool {
    replace(function, builder, Hardware::Divides)
}

/// For a target that has only an estimate of the reciprocal, within one ulp. Leaves no integer division.
pub fn divide_by_estimates(function: &mut Analysed, builder: &mut Builder) -> bool {
    replace(function, builder, Hardware::Estimates)
}

fn replace(function: &mut Analysed, builder: &mut Builder, hardware: Hardware) -> bool {
    let plans = plan(function, hardware);
    if plans.is_empty() {
        return false;
    }
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| {
        let planned = is_candidate(&rewriter.old[at]).then(|| plans.binary_search_by_key(&at, |&(at, _)| at));
        let Some(Ok(position)) = planned else { return rewriter.copy(at) };
        let inst = rewriter.mapped(at);
        let result = match plans[position].1 {
            Plan::Integer(division) => integer(rewriter.new, &inst, division),
            Plan::Reciprocal => by_reciprocal(rewriter.new, &inst, hardware),
        };
        rewriter.set(at, result);
    });
    true
}

#[inline]
fn is_candidate(inst: &Inst) -> bool {
    match inst.op {
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => inst.ty == Ty::I32,
        Op::FDiv => inst.ty == Ty::F32 && inst.flags.has(Flags::APPROXIMATE),
        _ => false,
    }
}

/// The divisions to replace, in order.
fn plan(function: &Analysed, hardware: Hardware) -> Vec<(Value, Plan)> {
    let body = &function.body;
    let plan = |(at, inst): (Value, &Inst)| {
        let [x, y] = inst.sides();
        let divisor = match body.constant(y) {
            Some(bits) => Divisor::Constant(bits as u32),
            None if hardware == Hardware::Estimates => Divisor::Estimated,
            None if !function.lanes().is_uniform(y) => Divisor::Varying,
            None if function.lanes().is_uniform(x) => return None,
            None => Divisor::Uniform,
        };
        if inst.op == Op::FDiv {
            return matches!(divisor, Divisor::Uniform | Divisor::Estimated).then_some((at, Plan::Reciprocal));
        }
        let facts = function.facts();
        Some((at, Plan::Integer(Division::new(inst.op, divisor, facts.operand(at, 0), facts.operand(at, 1)))))
    };
    body.iter().filter(|(_, inst)| is_candidate(inst)).filter_map(plan).collect()
}

impl Division {
    fn new(op: Op, divisor: Divisor, x: &Int, y: &Int) -> Division {
        let signed = matches!(op, Op::SDiv | Op::SRem) && !(x.is_non_negative() && y.is_non_negative());
        let limit = if signed { x.signed_min.unsigned_abs().max(x.signed_max.unsigned_abs()) } else { x.max };
        Division { divisor, signed, limit: limit as u32, divisor_is_short: y.is_non_negative() }
    }
}

fn integer(b: &mut Builder, inst: &Inst, division: Division) -> Value {
    let [x, y] = inst.sides();
    let is_remainder = matches!(inst.op, Op::URem | Op::SRem);
    let legal = &mut Legal { b, ops: LegalOps::default() };
    let quotient = match division.divisor {
        // The builder has cheaper forms of these.
        Divisor::Constant(divisor) if divisor == 0 || !division.signed && divisor.is_power_of_two() => {
            return b.op(if is_remainder { Op::URem } else { Op::UDiv }, &[x, y]);
        }
        Divisor::Constant(divisor) if division.signed => constant::signed(b, x, divisor as i32),
        Divisor::Constant(divisor) => constant::unsigned(b, x, divisor, division.limit),
        Divisor::Estimated => return estimated::divide(b, inst, division),
        Divisor::Uniform => variable::by_uniform(legal, x, y, division),
        Divisor::Varying => variable::by_varying(legal, x, y, division),
    };
    // A zero divisor leaves the dividend, whatever the quotient is.
    if is_remainder {
        let taken = b.mul(quotient, y);
        return b.sub(x, taken);
    }
    let (by_zero, ones) = (b.op_imm(Op::Eq, y, 0), b.i32(u32::MAX));
    if matches!(division.divisor, Divisor::Varying) {
        return b.select(by_zero, ones, quotient);
    }
    let zero = b.i32(0);
    let mask = b.select(by_zero, ones, zero);
    b.or(quotient, mask)
}

/// Vulkan asks for 2.5 ulps where the divisor's magnitude is from 2^-126 to 2^126. There the reciprocal is normal, and
/// the two roundings lose at most 1.5.
fn by_reciprocal(b: &mut Builder, inst: &Inst, hardware: Hardware) -> Value {
    let one = b.float(Ty::F32, 1.0);
    let flags = if hardware == Hardware::Estimates { inst.flags } else { Flags::NONE };
    let reciprocal = b.push(Inst::new(Op::FDiv, Ty::F32, &[one, inst.right()]).with_flags(flags));
    if inst.left() == one {
        return reciprocal;
    }
    b.fmul(inst.left(), reciprocal)
}

//! The range of a clamped float that is converted to an integer.
//!
//! Bounds checks rest on integer ranges, so nothing here takes a flag's word that there is no NaN.

use wavesmith_ir::{Flags, Inst, Op, Value, eval, float_bits, float_value};

use super::Int;
use super::walk::Walk;

/// How many instructions before a conversion are looked at.
const REACH: u32 = 12;

impl Walk<'_> {
    /// What is known of the result of `FToS` or `FToU`.
    pub fn converted_to_integer(&self, inst: &Inst) -> Option<Int> {
        let (ty, from) = (inst.ty, self.body.ty(inst.input()));
        let bounds = self.bounds(inst.input(), &mut { REACH })?;
        let [low, high] = bounds.map(|bound| eval(inst.op, 0, ty, from, [float_bits(from, bound), 0, 0]));
        Some(match inst.op {
            Op::FToU => Int::between(ty.bits(), low, high),
            _ => Int::signed_between(ty.bits(), ty.signed(low), ty.signed(high)),
        })
    }

    /// The least and the greatest value of a float that is never NaN.
    fn bounds(&self, value: Value, fuel: &mut u32) -> Option<[f64; 2]> {
        let inst @ Inst { op, ty, flags, .. } = self.body[value];
        if op == Op::Const {
            return Some([float_value(ty, inst.bits()); 2]).filter(|bounds| !bounds[0].is_nan());
        }
        *fuel = fuel.checked_sub(1)?;
        let from = self.body.ty(*inst.operands().first()?);
        let apply = |operands| float_value(ty, eval(op, 0, ty, from, operands));
        match op {
            Op::UToF => {
                Some([self.facts.min(inst.input()), self.facts.max(inst.input())].map(|bound| apply([bound, 0, 0])))
            }
            Op::SToF => {
                let int = self.facts.int(inst.input());
                Some([int.signed_min, int.signed_max].map(|bound| apply([bound as u64 & int.mask(), 0, 0])))
            }
            Op::FMin | Op::FMax => {
                let mut operand = |operand: Value| {
                    // A target that is told of no NaN may pass one on.
                    let ignores_nan = !flags.has(Flags::NO_NAN) && !self.facts.never_nan(operand);
                    self.bounds(operand, fuel).map(Some).or(ignores_nan.then_some(None))
                };
                let (a, b) = (operand(inst.left())?, operand(inst.right())?);
                a.or(b)?;
                let [a, b] = [a, b].map(|bounds| bounds.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]));
                let choose = if op == Op::FMin { f64::min } else { f64::max };
                Some([choose(a[0], b[0]), choose(a[1], b[1])])
            }
            // Each is monotonic in each operand, and so is rounding, so the extremes are at the corners.
            Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FNeg | Op::FConvert => self.corners(value, fuel),
            Op::Floor | Op::Ceil | Op::RoundZero | Op::RoundEven => self.corners(value, fuel),
            _ => None,
        }
    }

    fn corners(&self, value: Value, fuel: &mut u32) -> Option<[f64; 2]> {
        let inst = &self.body[value];
        let from = self.body.ty(inst.operands()[0]);
        let mut ends = [[0; 2]; 3];
        for (ends, &operand) in ends.iter_mut().zip(inst.operands()) {
            let bounds = self.bounds(operand, fuel).filter(|bounds| bounds.iter().all(|bound| bound.is_finite()))?;
            *ends = bounds.map(|bound| float_bits(from, bound));
        }
        let corners = (0..1 << inst.op.arity()).map(|corner: usize| [0, 1, 2].map(|n| ends[n][corner >> n & 1]));
        let results = corners.map(|operands| float_value(inst.ty, eval(inst.op, 0, inst.ty, from, operands)));
        Some(results.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], x| [low.min(x), high.max(x)]))
    }
}

//! Carries a guard on one sum over to another that has the same terms, grouped or scaled differently.
//!
//! After `a + b < n`, address rebalancing may leave the offset `4a + 4b`, which never mentions `a + b`.

use smallvec::SmallVec;
use wavesmith_ir::{Body, Op, Ty, Value};

use super::Int;
use super::transfer::transfer;
use super::walk::Walk;

/// How many instructions of one sum are taken apart.
const PARTS: u32 = 16;
/// How many of the latest guards are searched for sums, and how many sums are tried.
const GUARDS: usize = 24;
const SUMS: usize = 4;

/// A constant plus multiples of i32 values, modulo 2^32.
#[derive(Clone, Default)]
struct Sum {
    terms: SmallVec<[(Value, u32); 8]>,
    constant: u32,
}

impl Sum {
    fn of(body: &Body, value: Value) -> Sum {
        let mut sum = Sum::default();
        sum.add(body, value, 1, &mut { PARTS });
        sum
    }

    fn add(&mut self, body: &Body, value: Value, factor: u32, fuel: &mut u32) {
        let op = body[value].op;
        if let Some(bits) = body.constant(value) {
            self.constant = self.constant.wrapping_add(factor.wrapping_mul(bits as u32));
            return;
        }
        if *fuel == 0 || !matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl) {
            return self.add_term(value, factor);
        }
        *fuel -= 1;
        let [a, b] = body[value].sides();
        match (op, body.constant(b)) {
            (Op::Mul, Some(by)) => self.add(body, a, factor.wrapping_mul(by as u32), fuel),
            (Op::Shl, Some(by)) => self.add(body, a, factor.wrapping_shl(by as u32), fuel),
            (Op::Mul | Op::Shl, None) => self.add_term(value, factor),
            _ => {
                self.add(body, a, factor, fuel);
                self.add(body, b, if op == Op::Sub { factor.wrapping_neg() } else { factor }, fuel);
            }
        }
    }

    fn add_term(&mut self, value: Value, factor: u32) {
        match self.terms.iter_mut().find(|term| term.0 == value) {
            Some(term) => term.1 = term.1.wrapping_add(factor),
            None => self.terms.push((value, factor)),
        }
    }

    /// Takes out the multiple of `part` that cancels its first term, and returns the factor.
    fn take(&mut self, part: &Sum) -> Option<u32> {
        let &(first, weight) = part.terms.first()?;
        let &(_, here) = self.terms.iter().find(|term| term.0 == first)?;
        let factor = (here as i32).checked_div(weight as i32).filter(|&factor| factor != 0)? as u32;
        for &(value, weight) in &part.terms {
            self.add_term(value, weight.wrapping_mul(factor).wrapping_neg());
        }
        self.constant = self.constant.wrapping_sub(part.constant.wrapping_mul(factor));
        Some(factor)
    }
}

impl Walk<'_> {
    /// Improves on what is `known` of an offset by the guards on sums within it.
    pub fn through_guarded_sums(&self, offset: Value, known: Int) -> Int {
        let body = self.body;
        let is_sum = |&value: &Value| body.ty(value) == Ty::I32 && matches!(body[value].op, Op::Add | Op::Sub);
        let guarded = self.guards.iter().rev().take(GUARDS).map(|guard| guard.value).filter(is_sum).take(SUMS);
        let mut rest = Sum::of(body, offset);
        let mut best = known;
        let mut taken = SmallVec::<[(Value, u32); SUMS]>::new();
        for value in guarded {
            let mut smaller = rest.clone();
            let Some(factor) = smaller.take(&Sum::of(body, value)) else { continue };
            let terms = smaller.terms.iter().chain(&taken).copied().chain([(value, factor)]);
            let whole = terms.fold(Int::exactly(32, smaller.constant.into()), |total, (value, factor)| {
                let term = transfer(Op::Mul, 32, self.current(value), &Int::exactly(32, factor.into()));
                transfer(Op::Add, 32, &total, &term)
            });
            best = best.meet(&whole).unwrap_or(best);
            // Two guards may bound different parts, such as a row and a column.
            if smaller.terms.len() == rest.terms.len() {
                rest = smaller;
                taken.push((value, factor));
            }
        }
        best
    }
}

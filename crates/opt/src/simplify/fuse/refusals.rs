//! Why the planner left a product and a sum apart.

use wavesmith_ir::{Flags, Op, Value};

use super::{Planner, sums};
use crate::Analysed;

#[derive(Clone, Copy, Debug)]
pub struct Unfused {
    pub sum: Value,
    pub product: Value,
    pub why: Refusal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The sum is an f16 that must be rounded exactly, which would cost more than fusing saves.
    ExactHalf,
    /// One of the two may not be contracted.
    Forbidden,
    /// The product is computed before the sum's loop.
    OutsideLoop,
    /// Both terms are the same product.
    SameProduct,
    /// The product is needed anyway, as by this user.
    Shared(Option<Value>),
}

/// The sums of a product that [`fuse`](super::fuse) leaves as they are.
pub fn unfused(function: &Analysed) -> Vec<Unfused> {
    let body = &function.body;
    let sums = sums(body);
    let planner = Planner::run(function, &sums);
    let mut other_users = vec![None; body.len()];
    for (at, inst) in body.iter().rev().filter(|(_, inst)| !matches!(inst.op, Op::FAdd | Op::FSub | Op::FNeg)) {
        body.uses(inst).iter().for_each(|used| other_users[used.index()] = Some(at));
    }
    let left = sums.iter().filter(|(sum, _)| planner.plans.binary_search_by_key(sum, |&(root, _)| root).is_err());
    let explain = |&(sum, in_loop): &(Value, Value)| {
        let terms = planner.terms(sum);
        let products = terms.iter().filter(|term| body[term.core].op == Op::FMul);
        let term = products.max_by_key(|term| term.core)?;
        let why = match planner.product(sum, term, in_loop) {
            None if term.core < in_loop => Refusal::OutsideLoop,
            None if (body[sum].flags & body[term.core].flags).has(Flags::CONTRACT) => Refusal::ExactHalf,
            None => Refusal::Forbidden,
            Some(_) if terms[0].core == terms[1].core => Refusal::SameProduct,
            Some(_) => Refusal::Shared(term.chain.iter().rev().find_map(|link| other_users[link.index()])),
        };
        Some(Unfused { sum, product: term.core, why })
    };
    left.filter_map(explain).collect()
}

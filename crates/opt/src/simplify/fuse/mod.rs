//! Turns multiplies and the additions that read them into multiply-adds.
//!
//! With `F` for a multiply-add and `e` for a widening from f16 to f32, a product is found under any negations and one
//! widening. That costs nothing: AMD's GPUs widen in the instruction, and x86 computes f16 in f32 anyway.
//!
//! ```text
//! ±xy ± z               F(±x, y, ±z)
//! ±e(xy) ± z            F(±ex, ey, ±z)
//! F(x, y, uv) ± z       F(x, y, F(u, v, ±z))          if all may reassociate and nothing is shared
//! F(x, y, e(uv)) ± z    F(x, y, F(eu, ev, ±z))        likewise
//! e(F(x, y, uv)) ± z    F(ex, ey, F(eu, ev, ±z))      likewise
//! ```
//!
//! The last three also reach through a chain of multiply-adds, as a dot product makes.
//!
//! Only operands are ever negated: negating a result would turn the +0 of an exact cancellation into -0.

mod refusals;

use std::cell::OnceCell;

use smallvec::{SmallVec, smallvec};
use wavesmith_ir::{Body, Builder, Flags, Inst, Op, Rewriter, Ty, Value, ValueMap};

pub use self::refusals::{Refusal, Unfused, unfused};
use crate::Analysed;

/// The most products that a sum is moved under, which keeps the pass linear.
const MAX_CHAIN: usize = 16;
/// The same for a loop's running sum, whose next round would wait for each of them.
const MAX_RUNNING_CHAIN: usize = 2;

/// A value seen through negations and a widening.
#[derive(Clone)]
struct Term {
    core: Value,
    negated: bool,
    /// From the outermost value to the core.
    chain: SmallVec<[Value; 4]>,
}

/// The multiplying half of a multiply-add. Factors of a narrower type are widened.
#[derive(Clone, Copy)]
struct Product {
    factors: [Value; 2],
    negated: bool,
}

/// `products[0] + (products[1] + (... + addend))`.
#[derive(Clone)]
struct Plan {
    products: SmallVec<[Product; 2]>,
    addend: Value,
    subtracts: bool,
    flags: Flags,
}

struct Planner<'a> {
    body: &'a Body,
    uses: &'a ValueMap<u32>,
    /// How many of each value's uses could be fused away.
    fusable_uses: ValueMap<u32>,
    /// Found when the first chain needs them.
    running_sums: OnceCell<ValueMap<bool>>,
    /// In order of place.
    plans: Vec<(Value, Plan)>,
}

pub fn fuse(function: &mut Analysed, builder: &mut Builder) -> bool {
    let body = &function.body;
    let sums = sums(body);
    if sums.is_empty() {
        return false;
    }
    let plans = Planner::run(function, &sums).plans;
    if plans.is_empty() {
        return false;
    }
    let needed = needed(body, &plans);
    let mut plans = plans.iter().peekable();
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| {
        while plans.next_if(|(root, _)| *root < at).is_some() {}
        match plans.peek() {
            _ if !needed[at] => {}
            Some((root, plan)) if *root == at => emit(rewriter, at, plan),
            _ => rewriter.copy(at),
        }
    });
    true
}

/// Each float addition and subtraction, with the start of the innermost loop around it or else of the body.
fn sums(body: &Body) -> Vec<(Value, Value)> {
    let (mut sums, mut loops) = (Vec::new(), SmallVec::<[Value; 8]>::new());
    for (at, inst) in body.iter() {
        match inst.op {
            Op::Loop => loops.push(at),
            Op::Continue => drop(loops.pop()),
            Op::FAdd | Op::FSub => sums.push((at, loops.last().copied().unwrap_or(Value(0)))),
            _ => {}
        }
    }
    sums
}

/// Marks the parameters, and the sums that build on one.
fn running_sums(body: &Body) -> ValueMap<bool> {
    let mut is_running = ValueMap::new(body, false);
    for (at, inst) in body.iter() {
        is_running[at] = match inst.op {
            Op::Param => true,
            Op::Fma => is_running[inst.addend()],
            Op::FAdd | Op::FSub | Op::FNeg | Op::Select => inst.operands().iter().any(|&operand| is_running[operand]),
            _ => false,
        };
    }
    is_running
}

/// The flags that a product and a sum of type `ty` both need. An f16 multiply-add goes through f32, and making that
/// round exactly once takes far more than a multiply and an addition do.
fn liberties(ty: Ty) -> Flags {
    if ty == Ty::F16 { Flags::CONTRACT | Flags::APPROXIMATE } else { Flags::CONTRACT }
}

impl<'a> Planner<'a> {
    fn run(function: &'a Analysed, sums: &[(Value, Value)]) -> Self {
        let body = &function.body;
        let mut planner = Planner {
            body,
            uses: function.use_counts(),
            running_sums: OnceCell::new(),
            fusable_uses: ValueMap::new(body, 0),
            plans: Vec::new(),
        };
        sums.iter().for_each(|&(root, in_loop)| planner.count_fusable_uses(root, in_loop));
        for &(root, in_loop) in sums {
            if let Some(plan) = planner.direct(root, in_loop).or_else(|| planner.chained(root, in_loop)) {
                planner.plans.push((root, plan));
            }
        }
        planner
    }

    fn term(&self, mut core: Value, mut negated: bool, wide: Ty) -> Term {
        let mut chain = SmallVec::new();
        loop {
            chain.push(core);
            let inst = &self.body[core];
            match inst.op {
                _ if chain.len() == chain.inline_size() => break,
                Op::FNeg => negated = !negated,
                Op::FConvert if wide == Ty::F32 && self.body.ty(inst.input()) == Ty::F16 => {}
                _ => break,
            }
            core = inst.input();
        }
        Term { core, negated, chain }
    }

    /// The two terms that `root` adds.
    fn terms(&self, root: Value) -> [Term; 2] {
        let Inst { op, ty, .. } = self.body[root];
        let [a, b] = self.body[root].sides();
        [self.term(a, false, ty), self.term(b, op == Op::FSub, ty)]
    }

    /// `term` as a product that `root` may take in. One from before the loop is left where it runs only once.
    fn product(&self, root: Value, term: &Term, in_loop: Value) -> Option<Product> {
        let (sum, multiply) = (&self.body[root], &self.body[term.core]);
        let fuses =
            multiply.op == Op::FMul && term.core >= in_loop && (sum.flags & multiply.flags).has(liberties(sum.ty));
        fuses.then(|| Product { factors: multiply.sides(), negated: term.negated })
    }

    fn count_fusable_uses(&mut self, root: Value, in_loop: Value) {
        for term in self.terms(root) {
            if self.product(root, &term, in_loop).is_none() {
                continue;
            }
            for link in term.chain {
                self.fusable_uses[link] += 1;
                // A negation or a widening is one use of its source, however many read it.
                if self.fusable_uses[link] > 1 {
                    break;
                }
            }
        }
    }

    fn is_single_use(&self, term: &Term) -> bool {
        term.chain.iter().all(|&link| self.uses[link] == 1)
    }

    /// A multiply that must stay for another user would be done twice.
    fn is_worth_fusing(&self, term: &Term) -> bool {
        term.chain.iter().all(|&link| self.fusable_uses[link] == self.uses[link])
    }

    /// The operand of `root` on the side opposite to `side`, and whether it is subtracted.
    fn addend(&self, root: Value, side: usize) -> (Value, bool) {
        (self.body[root].sides()[1 - side], side == 0 && self.body[root].op == Op::FSub)
    }

    fn direct(&self, root: Value, in_loop: Value) -> Option<Plan> {
        let terms = self.terms(root);
        // `xy - xy` would give the product's rounding error instead of zero.
        if terms[0].core == terms[1].core {
            return None;
        }
        let worthwhile = (0..2).filter(|&side| self.is_worth_fusing(&terms[side]));
        let products = worthwhile.filter_map(|side| Some((side, self.product(root, &terms[side], in_loop)?)));
        // Sums that share two products all pick the same one, so that it goes. The later is ready last.
        let cost = |term: &Term| (self.uses[term.core], std::cmp::Reverse(term.core));
        let (side, product) = products.min_by_key(|&(side, _)| cost(&terms[side]))?;
        let (addend, subtracts) = self.addend(root, side);
        let flags = self.body[root].flags & self.body[terms[side].core].flags;
        Some(Plan { products: smallvec![product], addend, subtracts, flags })
    }

    /// `value` as multiply-adds, whether it was written as one or is about to become some.
    fn multiply_adds(&self, value: Value) -> Option<Plan> {
        let inst @ Inst { op, flags, .. } = self.body[value];
        if op == Op::Fma {
            let products = smallvec![Product { factors: inst.sides(), negated: false }];
            return Some(Plan { products, addend: inst.addend(), subtracts: false, flags });
        }
        let position = self.plans.binary_search_by_key(&value, |&(root, _)| root).ok()?;
        Some(self.plans[position].1.clone())
    }

    fn chained(&self, root: Value, in_loop: Value) -> Option<Plan> {
        if !self.body[root].flags.has(Flags::REASSOCIATE) {
            return None;
        }
        self.terms(root).into_iter().enumerate().find_map(|(side, term)| self.under_chain(root, side, term, in_loop))
    }

    /// Follows the multiply-adds of `term` down to a bare product, and adds the other side of `root` to that.
    fn under_chain(&self, root: Value, side: usize, mut term: Term, in_loop: Value) -> Option<Plan> {
        let Inst { ty, mut flags, .. } = self.body[root];
        let (addend, subtracts) = self.addend(root, side);
        let (mut products, mut required) = (SmallVec::<[Product; 2]>::new(), Flags::REASSOCIATE | liberties(ty));
        while self.body[term.core].op != Op::FMul {
            if !self.is_single_use(&term) || products.len() >= MAX_CHAIN {
                return None;
            }
            let link = self.multiply_adds(term.core)?;
            flags = flags & link.flags;
            // Where its terms cancel, a negated sum is -0, but the sum of the negated terms is +0.
            if term.negated {
                required = required | Flags::NO_SIGNED_ZERO;
            }
            let signed = |&product: &Product| Product { negated: product.negated != term.negated, ..product };
            products.extend(link.products.iter().map(signed));
            term = self.term(link.addend, link.subtracts != term.negated, ty);
        }
        products.push(self.product(root, &term, in_loop)?);
        flags = flags & self.body[term.core].flags;
        let is_running = in_loop != Value(0) && self.running_sums.get_or_init(|| running_sums(self.body))[addend];
        let lengths = 2..=if is_running { MAX_RUNNING_CHAIN } else { MAX_CHAIN };
        let fuses = flags.has(required) && self.is_single_use(&term) && lengths.contains(&products.len());
        fuses.then_some(Plan { products, addend, subtracts, flags })
    }
}

/// All instructions but the float arithmetic that the plans leave unused.
fn needed(body: &Body, plans: &[(Value, Plan)]) -> ValueMap<bool> {
    let mut needed = ValueMap::new(body, false);
    let mut plans = plans.iter().rev().peekable();
    for (at, inst) in body.iter().rev() {
        let plan = plans.next_if(|(root, _)| *root == at);
        needed[at] |= !matches!(inst.op, Op::FMul | Op::FNeg | Op::FConvert | Op::FAdd | Op::FSub | Op::Fma);
        match plan {
            _ if !needed[at] => {}
            Some((_, plan)) => {
                let factors = plan.products.iter().flat_map(|product| product.factors);
                factors.chain([plan.addend]).for_each(|used| needed[used] = true);
            }
            None => body.uses(inst).iter().for_each(|&used| needed[used] = true),
        }
    }
    needed
}

fn emit(rewriter: &mut Rewriter, root: Value, plan: &Plan) {
    let ty = rewriter.old.ty(root);
    rewriter.new.float_flags = Flags::NONE;
    let mut sum = rewriter.get(plan.addend);
    if plan.subtracts {
        sum = rewriter.new.fneg(sum);
    }
    for product in plan.products.iter().rev() {
        let mut factors = product.factors.map(|factor| {
            let factor = rewriter.get(factor);
            rewriter.new.convert(Op::FConvert, ty, factor)
        });
        if product.negated {
            let second_folds = matches!(rewriter.new.body()[factors[1]].op, Op::Const | Op::FNeg);
            let factor = &mut factors[usize::from(second_folds)];
            *factor = rewriter.new.fneg(*factor);
        }
        sum = rewriter.new.push(Inst::new(Op::Fma, ty, &[factors[0], factors[1], sum]).with_flags(plan.flags));
    }
    rewriter.set(root, sum);
}

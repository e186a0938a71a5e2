//! Turns multiplies and the additions that read them into multiply-adds.
//!
//! With `F` for a multiply-add and `e` for a widening, a product is found under any negations and one widening:
//!
//! ```text
//! ±xy ± z               F(±x, y, ±z)
//! ±e(xy) ± z            F(±ex, ey, ±z)                if the target absorbs the widening
//! F(x, y, uv) ± z       F(x, y, F(u, v, ±z))          if all may reassociate and nothing is shared
//! F(x, y, e(uv)) ± z    F(x, y, F(eu, ev, ±z))        if, besides, the target is aggressive and absorbs the widening
//! e(F(x, y, uv)) ± z    F(ex, ey, F(eu, ev, ±z))      likewise
//! ```
//!
//! Only operands are ever negated: negating a result would turn the +0 of an exact cancellation into -0.

mod refusals;

use smallvec::SmallVec;
use wavesmith_ir::{Body, Builder, Flags, Inst, Op, Rewriter, Ty, Value, ValueMap};

pub use self::refusals::{Refusal, Unfused, unfused};
use crate::Analysed;

/// Which multiply-adds a target has, and how eagerly to use them.
#[derive(Clone, Copy, Debug)]
pub struct FusePolicy {
    /// The types with a fast `Fma`.
    pub fused: &'static [Ty],
    /// The types with a `Mad` that keeps denormals. It changes no result, so it is preferred and needs no flags.
    pub unfused: &'static [Ty],
    /// The narrow and wide types between which a multiply-add widens its factors for free.
    pub absorbed: &'static [(Ty, Ty)],
    pub sharing: Sharing,
}

impl FusePolicy {
    /// Both targets widen an f16 factor for nothing: AMD's in the instruction, and x86 since it computes in f32 anyway.
    pub const NATIVE: FusePolicy = FusePolicy {
        fused: &[Ty::F16, Ty::F32, Ty::F64],
        unfused: &[],
        absorbed: &[(Ty::F16, Ty::F32)],
        sharing: Sharing::AllUsers,
    };
}

/// When a product with several users is fused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Never.
    SingleUse,
    /// If every user can fuse it.
    AllUsers,
    /// Always, though the multiply stays.
    Aggressive,
}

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
    op: Op,
    factors: [Value; 2],
    negated: bool,
}

/// `outer + (inner + addend)`.
#[derive(Clone, Copy)]
struct Plan {
    outer: Product,
    inner: Option<Product>,
    addend: Value,
    subtracts: bool,
    flags: Flags,
}

struct Planner<'a> {
    body: &'a Body,
    policy: &'a FusePolicy,
    uses: ValueMap<u32>,
    /// How many of each value's uses could be fused away.
    fusable_uses: ValueMap<u32>,
    /// In order of place.
    plans: Vec<(Value, Plan)>,
}

pub fn fuse(function: &mut Analysed, builder: &mut Builder, policy: &FusePolicy) -> bool {
    let body = &function.body;
    let sums = sums(body);
    if sums.is_empty() {
        return false;
    }
    let plans = Planner::run(function, policy, &sums).plans;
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

impl<'a> Planner<'a> {
    fn run(function: &'a Analysed, policy: &'a FusePolicy, sums: &[(Value, Value)]) -> Self {
        let body = &function.body;
        let mut planner = Planner {
            body,
            policy,
            uses: function.use_counts().clone(),
            fusable_uses: ValueMap::new(body, 0),
            plans: Vec::new(),
        };
        sums.iter().for_each(|&(root, in_loop)| planner.count_fusable_uses(root, in_loop));
        for &(root, in_loop) in sums {
            if let Some(plan) = planner.direct(root, in_loop).or_else(|| planner.nested(root, in_loop)) {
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
                Op::FConvert
                    if inst.ty == wide && self.policy.absorbed.contains(&(self.body.ty(inst.input()), wide)) => {}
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

    /// The multiply-add that may stand for a product and a sum of type `ty`, given the flags that they share.
    fn form(&self, ty: Ty, flags: Flags, widens: bool) -> Option<Op> {
        let contracts = flags.has(Flags::CONTRACT);
        // Widening the factors skips the narrow product's rounding, even in a `Mad`.
        if self.policy.unfused.contains(&ty) && (contracts || !widens) {
            return Some(Op::Mad);
        }
        (contracts && self.policy.fused.contains(&ty)).then_some(Op::Fma)
    }

    /// `term` as a product that `root` may take in. One from before the loop is left where it runs only once.
    fn product(&self, root: Value, term: &Term, in_loop: Value) -> Option<Product> {
        let (sum, multiply) = (&self.body[root], &self.body[term.core]);
        if multiply.op != Op::FMul || term.core < in_loop {
            return None;
        }
        let op = self.form(sum.ty, sum.flags & multiply.flags, multiply.ty != sum.ty)?;
        Some(Product { op, factors: multiply.sides(), negated: term.negated })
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

    fn is_worth_fusing(&self, term: &Term) -> bool {
        match self.policy.sharing {
            Sharing::SingleUse => self.is_single_use(term),
            Sharing::AllUsers => term.chain.iter().all(|&link| self.fusable_uses[link] == self.uses[link]),
            Sharing::Aggressive => true,
        }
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
        let (side, outer) = products.min_by_key(|&(side, _)| cost(&terms[side]))?;
        let (addend, subtracts) = self.addend(root, side);
        let flags = self.body[root].flags & self.body[terms[side].core].flags;
        Some(Plan { outer, inner: None, addend, subtracts, flags })
    }

    /// `value` as one multiply-add, whether it was written as one or is about to become one.
    fn multiply_add(&self, value: Value) -> Option<Plan> {
        let inst @ Inst { op, flags, .. } = self.body[value];
        if matches!(op, Op::Fma | Op::Mad) {
            let outer = Product { op, factors: inst.sides(), negated: false };
            return Some(Plan { outer, inner: None, addend: inst.addend(), subtracts: false, flags });
        }
        let position = self.plans.binary_search_by_key(&value, |&(root, _)| root).ok()?;
        Some(self.plans[position].1).filter(|plan| plan.inner.is_none())
    }

    fn nested(&self, root: Value, in_loop: Value) -> Option<Plan> {
        let Inst { ty, flags, .. } = self.body[root];
        if !flags.has(Flags::REASSOCIATE) {
            return None;
        }
        self.terms(root).iter().enumerate().find_map(|(side, term)| {
            let found = self.multiply_add(term.core)?;
            let last = self.term(found.addend, found.subtracts != term.negated, ty);
            let inner = self.product(root, &last, in_loop)?;
            let flags = flags & found.flags & self.body[last.core].flags;
            let widens = self.body.ty(last.core) != ty;
            let is_legal = flags.has(Flags::REASSOCIATE) && (!term.negated || flags.has(Flags::NO_SIGNED_ZERO));
            let is_worthwhile = self.is_single_use(term)
                && self.is_single_use(&last)
                && (!widens || self.policy.sharing == Sharing::Aggressive);
            if !is_legal || !is_worthwhile {
                return None;
            }
            let op = if self.body.ty(term.core) == ty { found.outer.op } else { self.form(ty, flags, true)? };
            let outer = Product { op, negated: found.outer.negated != term.negated, ..found.outer };
            let (addend, subtracts) = self.addend(root, side);
            Some(Plan { outer, inner: Some(inner), addend, subtracts, flags })
        })
    }
}

/// All instructions but the float arithmetic that the plans leave unused.
fn needed(body: &Body, plans: &[(Value, Plan)]) -> ValueMap<bool> {
    let mut needed = ValueMap::new(body, false);
    let mut plans = plans.iter().rev().peekable();
    for (at, inst) in body.iter().rev() {
        let plan = plans.next_if(|(root, _)| *root == at);
        needed[at] |= !matches!(inst.op, Op::FMul | Op::FNeg | Op::FConvert | Op::FAdd | Op::FSub | Op::Fma | Op::Mad);
        match plan {
            _ if !needed[at] => {}
            Some((_, plan)) => {
                let factors = plan.inner.iter().chain([&plan.outer]).flat_map(|product| product.factors);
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
    for product in plan.inner.iter().chain([&plan.outer]) {
        let mut factors = product.factors.map(|factor| {
            let factor = rewriter.get(factor);
            rewriter.new.convert(Op::FConvert, ty, factor)
        });
        if product.negated {
            let second_folds = matches!(rewriter.new.body()[factors[1]].op, Op::Const | Op::FNeg);
            let factor = &mut factors[usize::from(second_folds)];
            *factor = rewriter.new.fneg(*factor);
        }
        sum = rewriter.new.push(Inst::new(product.op, ty, &[factors[0], factors[1], sum]).with_flags(plan.flags));
    }
    rewriter.set(root, sum);
}

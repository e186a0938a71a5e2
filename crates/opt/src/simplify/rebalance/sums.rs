//! Flattens the trees of additions, multiplications and shifts under offsets into sums of terms.

use smallvec::SmallVec;
use wavesmith_ir::{Body, Op, Ty, Value, ValueMap};

use crate::simplify::licm::least_depths;
use crate::{Analysed, Bounds, Uniformity};

/// A longer sum stays as it is, and is one leaf in those above it.
const MAX_TERMS: usize = 12;
/// The same for terms that vary and can't leave their loop, since each access pays for those in vector operations.
const MAX_COSTLY_TERMS: usize = 3;

pub(super) const NO_FACTORS: [Value; 2] = [Value::NONE; 2];

/// Terms of one rank are added together first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub varies: bool,
    /// The number of loops in which the term changes.
    depth: u32,
}

/// `coefficient * leaf * factors`, where `NONE` stands for 1. The factors are uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    pub rank: Rank,
    pub factors: [Value; 2],
    pub leaf: Value,
    pub coefficient: u32,
}

#[derive(Default)]
struct Sum {
    terms: SmallVec<[Term; MAX_TERMS]>,
    constant: u32,
}

/// Where a value's sorted terms are, and its constant.
#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    end: u32,
    constant: u32,
}

pub(super) struct Sums {
    entries: ValueMap<Option<Entry>>,
    terms: Vec<Term>,
}

/// Whether a value is i32 arithmetic that a sum can absorb.
fn is_arithmetic(body: &Body, value: Value) -> bool {
    let inst = &body[value];
    inst.ty == Ty::I32
        && (matches!(inst.op, Op::Add | Op::Sub | Op::Mul)
            || inst.op == Op::Shl && body.constant(inst.right()).is_some())
}

/// Marks offsets and the arithmetic under them.
fn under_offsets(body: &Body) -> ValueMap<bool> {
    let mut marked = ValueMap::new(body, false);
    for (at, inst) in body.iter().rev() {
        if inst.op.is_access() {
            marked[inst.offset()] = true;
        } else if marked[at] && is_arithmetic(body, at) {
            inst.operands().iter().for_each(|&operand| marked[operand] = true);
        }
    }
    marked
}

impl Sums {
    pub fn under_offsets(function: &Analysed) -> Sums {
        let (body, uniformity) = (&function.body, function.uniformity());
        let depths = least_depths(function, Bounds::Checked);
        let marked = under_offsets(body);
        let rank = |value: Value| Rank { varies: uniformity[value] == Uniformity::Lane, depth: depths[value] };
        let mut sums = Sums { entries: ValueMap::new(body, None), terms: Vec::new() };
        for at in body.values().filter(|&at| marked[at] && is_arithmetic(body, at)) {
            let Some(mut sum) = sums.expand(body, at, &rank) else { continue };
            sum.normalise();
            let costly = sum.terms.iter().filter(|term| term.rank.varies && term.rank.depth > 0);
            if sum.terms.len() <= MAX_TERMS && costly.count() <= MAX_COSTLY_TERMS {
                let start = sums.terms.len() as u32;
                sums.terms.extend_from_slice(&sum.terms);
                sums.entries[at] = Some(Entry { start, end: sums.terms.len() as u32, constant: sum.constant });
            }
        }
        sums
    }

    /// A value's terms and constant, unless it is a leaf.
    pub fn get(&self, value: Value) -> Option<(&[Term], u32)> {
        self.entries[value].map(|entry| (&self.terms[entry.start as usize..entry.end as usize], entry.constant))
    }

    /// Adds `value * coefficient` to a sum.
    fn add(&self, sum: &mut Sum, body: &Body, value: Value, coefficient: u32, rank: &impl Fn(Value) -> Rank) {
        let leaf = [Term { rank: rank(value), factors: NO_FACTORS, leaf: value, coefficient: 1 }];
        let (terms, constant) = match body.constant(value) {
            Some(constant) => (&[][..], constant as u32),
            None => self.get(value).unwrap_or((&leaf, 0)),
        };
        let scaled = |term: &Term| Term { coefficient: term.coefficient.wrapping_mul(coefficient), ..*term };
        sum.terms.extend(terms.iter().map(scaled));
        sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(coefficient));
    }

    fn expand(&self, body: &Body, at: Value, rank: &impl Fn(Value) -> Rank) -> Option<Sum> {
        let [a, b] = body[at].sides();
        let mut sum = Sum::default();
        match (body[at].op, body.constant(b)) {
            (Op::Shl, Some(amount)) => self.add(&mut sum, body, a, 1 << (amount % 32), rank),
            (Op::Mul, Some(factor)) => self.add(&mut sum, body, a, factor as u32, rank),
            (Op::Mul, None) => {
                let (spread, factor) = if rank(a) < rank(b) { (b, a) } else { (a, b) };
                self.add(&mut sum, body, spread, 1, rank);
                sum.distribute(factor, rank(factor))?;
            }
            (op, _) => {
                self.add(&mut sum, body, a, 1, rank);
                self.add(&mut sum, body, b, if op == Op::Sub { u32::MAX } else { 1 }, rank);
            }
        }
        Some(sum)
    }
}

impl Sum {
    /// Multiplies each term by a uniform factor, if that lets some of them be scalar or leave a loop.
    fn distribute(&mut self, factor: Value, rank: Rank) -> Option<()> {
        for term in &mut self.terms {
            *term.factors.iter_mut().find(|slot| **slot == Value::NONE)? = factor;
            term.factors.sort_unstable();
            term.rank.depth = term.rank.depth.max(rank.depth);
        }
        let first = self.terms.first()?.rank;
        if rank.varies || self.terms.iter().all(|term| term.rank == first && !first.varies) {
            return None;
        }
        // The constant joins the outermost uniform terms, and so needs no multiplication of its own.
        let depth = if first.varies { rank.depth } else { first.depth };
        let coefficient = std::mem::take(&mut self.constant);
        let rank = Rank { varies: false, depth };
        self.terms.push(Term { rank, factors: [factor, Value::NONE], leaf: Value::NONE, coefficient });
        Some(())
    }

    /// Sorts the terms, merges those that are alike, and drops those that cancel.
    fn normalise(&mut self) {
        self.terms.sort_unstable();
        self.terms.dedup_by(|next, kept| {
            let alike = (next.rank, next.factors, next.leaf) == (kept.rank, kept.factors, kept.leaf);
            if alike {
                kept.coefficient = kept.coefficient.wrapping_add(next.coefficient);
            }
            alike
        });
        self.terms.retain(|term| term.coefficient != 0);
    }
}

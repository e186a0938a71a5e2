//! Flattens device addresses into sums of terms, modulo 2^64.
//!
//! A sum reaches through an extension into i32 arithmetic only where value facts tell how often that wraps. Those facts
//! hold for the lanes that are active at each operation, which include all that are active at an access that uses it.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use wavesmith_ir::{Body, Op, Ty, Value, ValueMap};

use super::rank::{Rank, Ranks};
use crate::{Analysed, Facts, Int};

/// A longer sum stays as it is, and is one leaf in those above it.
const MAX_TERMS: usize = 8;

/// How an i32 becomes an i64. An i64 counts as signed, since either way is right modulo 2^64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Extension {
    Zero,
    Sign,
}

/// The least and the greatest of some whole numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Interval {
    pub min: i128,
    pub max: i128,
}

impl Interval {
    fn of(int: &Int, extension: Extension) -> Interval {
        match extension {
            Extension::Zero => Interval { min: int.min.into(), max: int.max.into() },
            Extension::Sign => Interval { min: int.signed_min.into(), max: int.signed_max.into() },
        }
    }

    fn plus(self, other: Interval) -> Interval {
        Interval { min: self.min + other.min, max: self.max + other.max }
    }

    fn times(self, factor: i64) -> Interval {
        let [a, b] = [self.min, self.max].map(|end| end * i128::from(factor));
        Interval { min: a.min(b), max: a.max(b) }
    }

    /// The values that the terms can add up to, if a 32-bit offset can tell them all apart.
    pub fn of_narrow_sum(terms: &[WideTerm]) -> Option<Interval> {
        terms.iter().try_fold(Interval::default(), |sum, term| {
            let sum = sum.plus(term.range.times(term.coefficient));
            (sum.max.max(0).abs_diff(sum.min.min(0)) <= u32::MAX.into()).then_some(sum)
        })
    }
}

/// `coefficient * leaf`.
#[derive(Clone, Copy, Debug)]
pub(super) struct WideTerm {
    pub rank: Rank,
    pub leaf: Value,
    pub extension: Extension,
    pub coefficient: i64,
    /// Of the extended leaf.
    pub range: Interval,
}

#[derive(Clone, Default)]
pub(super) struct WideSum {
    /// Sorted by rank.
    pub terms: SmallVec<[WideTerm; 4]>,
    pub constant: i64,
}

pub(super) struct WideSums<'a> {
    body: &'a Body,
    facts: &'a Facts,
    ranks: Ranks<'a>,
    sums: FxHashMap<(Value, Extension), WideSum>,
}

/// Whether a value is a sum of its operands, each times a constant.
fn is_linear(body: &Body, value: Value) -> bool {
    let inst = &body[value];
    match inst.op {
        Op::Add | Op::Sub => matches!(inst.ty, Ty::I32 | Ty::I64),
        Op::Mul | Op::Shl => matches!(inst.ty, Ty::I32 | Ty::I64) && body.constant(inst.right()).is_some(),
        Op::Zext | Op::Sext => inst.ty == Ty::I64 && body.ty(inst.input()) == Ty::I32,
        _ => false,
    }
}

impl<'a> WideSums<'a> {
    pub fn under_bases(function: &'a Analysed) -> Self {
        let body = &function.body;
        let mut marked = ValueMap::new(body, false);
        for (at, inst) in body.iter().rev() {
            if inst.op.is_access() {
                marked[inst.base()] = true;
            } else if marked[at] && is_linear(body, at) {
                inst.operands().iter().for_each(|&operand| marked[operand] = true);
            }
        }
        let mut sums =
            WideSums { body, facts: function.facts(), ranks: Ranks::new(function), sums: FxHashMap::default() };
        for at in body.values().filter(|&at| marked[at] && is_linear(body, at)) {
            sums.flatten(at, Extension::Sign);
            if body.ty(at) == Ty::I32 {
                sums.flatten(at, Extension::Zero);
            }
        }
        sums
    }

    /// An address's sum, unless it is a leaf.
    pub fn get(&self, address: Value) -> Option<&WideSum> {
        self.sums.get(&(address, Extension::Sign))
    }

    fn flatten(&mut self, at: Value, extension: Extension) {
        let Some(mut sum) = self.expand(at, extension) else { return };
        sum.normalise();
        // Nothing is gained by opening a sum of one rank with no constant, unless it could move into the offset.
        let rank = self.ranks.of(at);
        let has_parts = sum.constant != 0 || sum.terms.iter().any(|term| term.rank != rank);
        let is_wide = self.body.ty(at) == Ty::I64;
        let can_narrow = is_wide && rank.varies && Interval::of_narrow_sum(&sum.terms).is_some();
        if sum.terms.len() <= MAX_TERMS && (has_parts || can_narrow || is_wide && sum.terms.len() <= 1) {
            self.sums.insert((at, extension), sum);
        }
    }

    /// The sum that `at` is equal to, once extended, unless that depends on whether it wraps.
    fn expand(&self, at: Value, extension: Extension) -> Option<WideSum> {
        let inst = &self.body[at];
        let factor = || self.body.constant(inst.right()).expect("the operation is linear");
        let coefficients: SmallVec<[i64; 2]> = match inst.op {
            Op::Zext => return Some(self.operand(at, 0, Extension::Zero)),
            Op::Sext => return Some(self.operand(at, 0, Extension::Sign)),
            Op::Add => smallvec![1, 1],
            Op::Sub => smallvec![1, -1],
            Op::Mul => smallvec![inst.ty.signed(factor())],
            _ => smallvec![1 << (factor() % u64::from(inst.ty.bits()))],
        };
        let (mut sum, mut exact) = (WideSum::default(), Interval::default());
        for (position, coefficient) in coefficients.into_iter().enumerate() {
            sum.add(&self.operand(at, position, extension), coefficient);
            exact = exact.plus(Interval::of(self.facts.operand(at, position), extension).times(coefficient));
        }
        if inst.ty == Ty::I32 {
            // The i32 is the exact result less a multiple of 2^32, which must be the same for all operands' values.
            let least = if extension == Extension::Sign { i32::MIN.into() } else { 0i128 };
            let [wraps, most_wraps] = [exact.min, exact.max].map(|end| (end - least) >> 32);
            if wraps != most_wraps {
                return None;
            }
            sum.constant = sum.constant.wrapping_sub((wraps << 32) as i64);
        }
        Some(sum)
    }

    /// The sum that an operand of `user` is equal to, once extended.
    fn operand(&self, user: Value, position: usize, extension: Extension) -> WideSum {
        let (leaf, int) = (self.body[user].operands()[position], self.facts.operand(user, position));
        if let Some(bits) = self.body.constant(leaf) {
            let constant = if extension == Extension::Sign { self.body.ty(leaf).signed(bits) } else { bits as i64 };
            return WideSum { terms: SmallVec::new(), constant };
        }
        let is_either = self.body.ty(leaf) == Ty::I32 && int.is_non_negative();
        let other = if extension == Extension::Sign { Extension::Zero } else { Extension::Sign };
        let inner = self.sums.get(&(leaf, extension)).or_else(|| self.sums.get(&(leaf, other)).filter(|_| is_either));
        inner.cloned().unwrap_or_else(|| {
            let extension = if is_either { Extension::Zero } else { extension };
            let (rank, range) = (self.ranks.of(leaf), Interval::of(int, extension));
            WideSum { terms: smallvec![WideTerm { rank, leaf, extension, coefficient: 1, range }], constant: 0 }
        })
    }
}

impl WideSum {
    fn add(&mut self, other: &WideSum, coefficient: i64) {
        let scaled = |term: &WideTerm| WideTerm { coefficient: term.coefficient.wrapping_mul(coefficient), ..*term };
        self.terms.extend(other.terms.iter().map(scaled));
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(coefficient));
    }

    /// Sorts the terms, merges those that are alike, and drops those that cancel.
    fn normalise(&mut self) {
        self.terms.sort_by_key(|term| (term.rank, term.leaf, term.extension));
        self.terms.dedup_by(|next, kept| {
            let alike = (next.leaf, next.extension) == (kept.leaf, kept.extension);
            if alike {
                kept.coefficient = kept.coefficient.wrapping_add(next.coefficient);
            }
            alike
        });
        self.terms.retain(|term| term.coefficient != 0);
    }
}

//! Builds a sum's terms into a tree.

use smallvec::SmallVec;
use wavesmith_ir::{Body, Builder, Op, Rewriter, Value, ValueMap};

use super::OffsetForm;
use super::sums::{NO_FACTORS, Term, is_arithmetic};

/// A partial sum, and the number of leaves under it.
type Weighted = (Value, u32);

pub(super) struct Trees {
    form: OffsetForm,
    weights: ValueMap<u32>,
    /// The new value of each shared root, without its constant.
    balanced: ValueMap<Option<Value>>,
}

impl Trees {
    pub fn new(body: &Body, form: OffsetForm) -> Trees {
        Trees { form, weights: weights(body), balanced: ValueMap::new(body, None) }
    }

    pub fn balance_root(&mut self, rewriter: &mut Rewriter, root: Value, terms: &[Term]) {
        self.balanced[root] = Some(self.build(rewriter, terms));
    }

    /// The shift that is left until all terms have been added.
    fn last_shift(&self, terms: &[Term]) -> u32 {
        let has_several_ranks = terms.iter().any(|term| term.rank != terms[0].rank);
        if self.form == OffsetForm::Vector && has_several_ranks { common_shift(terms) } else { 0 }
    }

    /// Adds up terms that are sorted by rank.
    pub fn build(&self, rewriter: &mut Rewriter, terms: &[Term]) -> Value {
        let last_shift = self.last_shift(terms);
        let has_lane_part = terms.last().is_some_and(|term| term.rank.varies);
        let depth = terms.iter().map(|term| term.rank.depth).max().unwrap_or(0);
        let mut parts = [rewriter.new.i32(0); 2];
        for peers in terms.chunk_by(|a, b| a.rank == b.rank) {
            let (rank, sum) = (peers[0].rank, self.build_peers(rewriter, peers, last_shift));
            // An outer uniform term can be added to the lane part ahead of the loop.
            let joins_lanes = self.form == OffsetForm::Vector && has_lane_part && rank.depth < depth;
            let part = &mut parts[usize::from(rank.varies || joins_lanes)];
            *part = rewriter.new.add(*part, sum);
        }
        let sum = rewriter.new.add(parts[0], parts[1]);
        rewriter.new.op_imm(Op::Shl, sum, last_shift.into())
    }

    /// Adds up terms of one rank, multiplying once by whatever several have in common, except for `last_shift`.
    fn build_peers(&self, rewriter: &mut Rewriter, terms: &[Term], last_shift: u32) -> Value {
        // x * (a << k) + y * (b << k) = (x * a + y * b) << k
        let shift = common_shift(terms);
        let mut products = SmallVec::<[Weighted; 8]>::new();
        for alike in terms.chunk_by(|a, b| a.factors == b.factors) {
            let taken = if alike[0].factors == NO_FACTORS { shift } else { common_shift(alike) };
            let (mut added, mut subtracted) = (SmallVec::new(), SmallVec::new());
            for term in alike {
                let coefficient = term.coefficient as i32 >> taken;
                let (leaf, weight) = self.leaf(rewriter, term.leaf);
                let scaled = rewriter.new.op_imm(Op::Mul, leaf, coefficient.unsigned_abs().into());
                if coefficient < 0 { &mut subtracted } else { &mut added }.push((scaled, weight));
            }
            let (added, subtracted) = (join(rewriter.new, added), join(rewriter.new, subtracted));
            let (mut product, mut weight) =
                (rewriter.new.sub(added.0, subtracted.0), added.1.saturating_add(subtracted.1));
            for &factor in alike[0].factors.iter().filter(|&&factor| factor != Value::NONE) {
                weight = weight.saturating_add(self.weights[factor]);
                let factor = rewriter.get(factor);
                product = rewriter.new.mul(product, factor);
            }
            products.push((rewriter.new.op_imm(Op::Shl, product, (taken - shift).into()), weight));
        }
        let (sum, _) = join(rewriter.new, products);
        rewriter.new.op_imm(Op::Shl, sum, (shift - last_shift).into())
    }

    fn leaf(&self, rewriter: &mut Rewriter, leaf: Value) -> Weighted {
        if leaf == Value::NONE {
            return (rewriter.new.i32(1), 1);
        }
        (self.balanced[leaf].unwrap_or_else(|| rewriter.get(leaf)), self.weights[leaf])
    }
}

fn common_shift(terms: &[Term]) -> u32 {
    terms.iter().map(|term| term.coefficient.trailing_zeros()).min().unwrap_or(0)
}

/// Adds the two lightest until one is left, which keeps the tree shallow. Ties go by order.
fn join(builder: &mut Builder, mut addends: SmallVec<[Weighted; 8]>) -> Weighted {
    while addends.len() > 1 {
        addends.sort_by_key(|&(_, weight)| weight);
        let (a, b) = (addends.remove(0), addends.remove(0));
        addends.push((builder.add(a.0, b.0), a.1.saturating_add(b.1)));
    }
    addends.first().copied().unwrap_or_else(|| (builder.i32(0), 0))
}

/// For each value, the number of leaves in the arithmetic that computes it.
fn weights(body: &Body) -> ValueMap<u32> {
    let mut weights = ValueMap::new(body, 1u32);
    for (at, inst) in body.iter() {
        if inst.op == Op::Const {
            weights[at] = 0;
        } else if is_arithmetic(body, at) {
            weights[at] = weights[inst.left()].saturating_add(weights[inst.right()]);
        }
    }
    weights
}

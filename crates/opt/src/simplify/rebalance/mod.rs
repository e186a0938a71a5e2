//! Regroups the arithmetic under each access's offset.
//!
//! An offset becomes `uniform part + lane part`, with every constant in the displacement. Each part adds its terms
//! from the outermost loop inwards, so that code motion can lift the partial sums. The form is canonical: accesses
//! that differ by a constant get the same offset, and so can share a bounds check. Offsets and displacements wrap
//! alike, which makes all of this exact. What is left unused is for dead code removal.

mod inductions;
mod sums;

use smallvec::SmallVec;
use wavesmith_ir::{Builder, Op, Rewriter, Value};

pub use self::inductions::split_inductions;
use self::sums::{NO_FACTORS, Sums, Term};
use crate::{Analysed, Uniformity};

/// How far back to look for the same sum. Building it again gives the same value, only more slowly.
const RECENT_SUMS: usize = 8;

/// Rebalances addresses.
pub fn rebalance(function: &mut Analysed, builder: &mut Builder) -> bool {
    let body = &function.body;
    if body.insts.iter().all(|inst| !inst.op.is_access() || body.constant(inst.offset()).is_some()) {
        return false;
    }
    if let Some(split) = split_inductions(body, builder, function.uniformity(), Uniformity::Wave) {
        function.edit().body = split;
    }
    let sums = Sums::under_offsets(function);
    // The sums built since a construct last closed.
    let mut built: Vec<(&[Term], Value)> = Vec::new();
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| {
        let old = &rewriter.old[at];
        let Some((terms, constant)) = old.op.is_access().then(|| sums.get(old.offset())).flatten() else {
            if matches!(old.op, Op::End | Op::Continue) {
                built.clear();
            }
            return rewriter.copy(at);
        };
        let mut inst = rewriter.mapped(at);
        let recent = built.iter().rev().take(RECENT_SUMS).find(|sum| sum.0 == terms).map(|sum| sum.1);
        let offset = recent.unwrap_or_else(|| {
            let offset = build(rewriter, terms);
            built.push((terms, offset));
            offset
        });
        if inst.op == Op::CompareExchange {
            inst = inst.with_offset(rewriter.new.op_imm(Op::Add, offset, constant.into()));
        } else {
            inst = inst.with_offset(offset).with_displacement(inst.displacement().wrapping_add(constant));
        }
        let access = rewriter.new.push(inst);
        rewriter.set(at, access);
    });
    true
}

/// Adds up terms that are sorted by rank.
fn build(rewriter: &mut Rewriter, terms: &[Term]) -> Value {
    let mut parts = [rewriter.new.i32(0); 2];
    for peers in terms.chunk_by(|a, b| a.rank == b.rank) {
        let sum = build_peers(rewriter, peers);
        let part = &mut parts[usize::from(peers[0].rank.varies)];
        *part = rewriter.new.add(*part, sum);
    }
    rewriter.new.add(parts[0], parts[1])
}

/// A partial sum, and the number of leaves under it.
type Weighted = (Value, u32);

/// Adds up terms of one rank, multiplying once by whatever several have in common.
fn build_peers(rewriter: &mut Rewriter, terms: &[Term]) -> Value {
    // x * (a << k) + y * (b << k) = (x * a + y * b) << k
    let shift = terms.iter().map(|term| term.coefficient.trailing_zeros()).min().unwrap_or(0);
    let mut products = SmallVec::<[Weighted; 8]>::new();
    for alike in terms.chunk_by(|a, b| a.factors == b.factors) {
        let inner_shift = alike.iter().map(|term| term.coefficient.trailing_zeros()).min().unwrap_or(0);
        let is_product = alike[0].factors != NO_FACTORS;
        let taken = if is_product { inner_shift } else { shift };
        let (mut added, mut subtracted) = (SmallVec::new(), SmallVec::new());
        for term in alike {
            let coefficient = term.coefficient as i32 >> taken;
            let leaf = if term.leaf == Value::NONE { rewriter.new.i32(1) } else { rewriter.get(term.leaf) };
            let scaled = rewriter.new.op_imm(Op::Mul, leaf, coefficient.unsigned_abs().into());
            if coefficient < 0 { &mut subtracted } else { &mut added }.push((scaled, 1));
        }
        let (added, subtracted) = (join(rewriter.new, added), join(rewriter.new, subtracted));
        let mut product = rewriter.new.sub(added, subtracted);
        for &factor in alike[0].factors.iter().filter(|&&factor| factor != Value::NONE) {
            let factor = rewriter.get(factor);
            product = rewriter.new.mul(product, factor);
        }
        let product = rewriter.new.op_imm(Op::Shl, product, (taken - shift).into());
        products.push((product, alike.len() as u32 + u32::from(is_product)));
    }
    let sum = join(rewriter.new, products);
    rewriter.new.op_imm(Op::Shl, sum, shift.into())
}

/// Adds the two lightest until one is left, which keeps the tree shallow. Ties go by order.
fn join(builder: &mut Builder, mut addends: SmallVec<[Weighted; 8]>) -> Value {
    while addends.len() > 1 {
        addends.sort_by_key(|&(_, weight)| weight);
        let (a, b) = (addends.remove(0), addends.remove(0));
        addends.push((builder.add(a.0, b.0), a.1 + b.1));
    }
    addends.first().map_or_else(|| builder.i32(0), |&(sum, _)| sum)
}

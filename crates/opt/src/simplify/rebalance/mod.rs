//! Regroups the arithmetic under each access's offset.
//!
//! An offset becomes `uniform part + lane part`, with every constant in the displacement. Each part adds its terms
//! from the outermost loop inwards, so that code motion can lift the partial sums. A sum with several users is a
//! *root*, which is computed once and used whole. Accesses that differ by a constant get the same offset, and so can
//! share a bounds check. Offsets and displacements wrap alike, which makes all of this exact. What is left unused is
//! for dead code removal.

mod device;
mod inductions;
mod rank;
mod roots;
mod sums;
mod trees;
mod wide_sums;

use rustc_hash::FxHashMap;
use wavesmith_ir::{Builder, Op, Rewriter, Value};

pub use self::device::split_addresses;
pub use self::inductions::split_inductions;
use self::rank::Ranks;
use self::roots::{Root, find_roots};
use self::sums::{Sums, Term};
use self::trees::Trees;
use crate::{Analysed, Uniformity};

/// How a target's accesses take their offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetForm {
    /// Best as a scalar plus a fixed pattern of lanes, as on a CPU.
    ScalarAndPattern,
    /// Always as a vector, which one instruction can add and shift, as on a GPU.
    Vector,
}

/// Rebalances offsets.
pub fn rebalance(function: &mut Analysed, builder: &mut Builder, form: OffsetForm) -> bool {
    let body = &function.body;
    if body.insts.iter().all(|inst| !inst.op.is_access() || body.constant(inst.offset()).is_some()) {
        return false;
    }
    if form == OffsetForm::ScalarAndPattern
        && let Some(split) = split_inductions(body, builder, function.uniformity(), Uniformity::Wave)
    {
        function.edit().body = split;
    }
    let (body, ranks) = (&function.body, Ranks::new(function));
    let flat = Sums::flat(body, &ranks);
    let roots = find_roots(body, &flat, &ranks, form);
    let rooted = flat.down_to(&roots, body, &ranks);
    // Terms may cancel once roots are taken apart.
    let shortest = |sum: Value| {
        let [rooted, flat] = [&rooted, &flat].map(|sums| sums.get(sum).expect("it was flattened").0);
        if flat.len() < rooted.len() { flat } else { rooted }
    };
    let mut trees = Trees::new(body, form);
    // For each flat sum, its offset and the end of the construct in which that was built.
    let mut built: FxHashMap<&[Term], (Value, Value)> = FxHashMap::default();
    let mut ends = vec![Value(body.insts.len() as u32)];
    Rewriter::new(body, builder).visit_all(|rewriter, at| {
        let old = &body[at];
        match old.op {
            Op::Block | Op::If | Op::Loop => ends.push(old.partner()),
            Op::End | Op::Continue => drop(ends.pop()),
            _ if roots[at] == Some(Root::Shared) => trees.balance_root(rewriter, at, shortest(at)),
            _ => {}
        }
        let Some((terms, constant)) = old.op.is_access().then(|| flat.get(old.offset())).flatten() else {
            return rewriter.copy(at);
        };
        let offset = match built.get(terms) {
            Some(&(offset, end)) if at < end => offset,
            _ => {
                let offset = match roots[old.offset()] {
                    Some(_) => trees.build(rewriter, &[Term::leaf(old.offset(), &ranks)]),
                    None => trees.build(rewriter, shortest(old.offset())),
                };
                built.insert(terms, (offset, *ends.last().expect("the body is open")));
                offset
            }
        };
        let mut inst = rewriter.mapped(at);
        if inst.op == Op::CompareExchange {
            inst = inst.with_offset(rewriter.new.op_imm(Op::Add, offset, constant.into()));
        } else {
            inst = inst.with_offset(offset).with_displacement(inst.displacement().wrapping_add(constant));
        }
        let access = rewriter.new.push(inst);
        rewriter.set(at, access);
    });
    builder.finish(&mut function.edit().body);
    true
}

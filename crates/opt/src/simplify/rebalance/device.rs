//! Splits each device address into a 64-bit base, a 32-bit offset and a displacement.
//!
//! An access adds its offset and displacement modulo 2^32, and the base to that. So the terms that differ among lanes
//! move to the offset, and the constant to the displacement, only if their ranges prove that this sum doesn't wrap.
//! What stays in the base is added from the outermost loop inwards, uniform terms first.

use smallvec::SmallVec;
use wavesmith_ir::{Builder, Inst, Op, Rewriter, Ty, Value};

use super::wide_sums::{Extension, Interval, WideSum, WideSums, WideTerm};
use crate::Analysed;

/// Splits device addresses. It runs before legalisation, which makes 64-bit sums into words and carries.
pub fn split_addresses(function: &mut Analysed, builder: &mut Builder) -> bool {
    let body = &function.body;
    if body.insts.iter().all(|inst| !inst.op.is_access() || body.region_of(inst).is_some()) {
        return false;
    }
    let sums = WideSums::under_bases(function);
    Rewriter::new(body, builder).visit_all(|rewriter, at| {
        let Some(sum) = body[at].op.is_access().then(|| sums.get(body[at].base())).flatten() else {
            return rewriter.copy(at);
        };
        let access = rewriter.mapped(at);
        let access = split(rewriter, access, sum, function.facts().offset_max(at));
        let access = rewriter.new.push(access);
        rewriter.set(at, access);
    });
    builder.finish(&mut function.edit().body);
    true
}

/// `access` with `sum` as its base. Its offset and displacement add up to at most `offset_max`.
fn split(rewriter: &mut Rewriter, access: Inst, sum: &WideSum, offset_max: u64) -> Inst {
    let mut room = i128::from(u32::MAX) - i128::from(offset_max);
    let (mut in_base, mut offset, mut constant) = (&sum.terms[..], access.offset(), sum.constant);
    let mut displacement = 0u32;

    let (uniform, varying) = sum.terms.split_at(sum.terms.partition_point(|term| !term.rank.varies));
    // An offset can't be negative, so it borrows from the base.
    if let Some(range) = Interval::of_narrow_sum(varying)
        && let borrowed = -range.min.min(0)
        && range.max + borrowed <= room
    {
        let lanes = add_up(rewriter, Ty::I32, varying);
        (in_base, offset) = (uniform, rewriter.new.add(offset, lanes));
        (displacement, constant) = (borrowed as u32, constant.wrapping_sub(borrowed as i64));
        room -= range.max + borrowed;
    }
    if (0..=room.min(i32::MAX.into())).contains(&constant.into()) {
        displacement += std::mem::take(&mut constant) as u32;
    }

    let base = add_up(rewriter, Ty::I64, in_base);
    let base = rewriter.new.op_imm(Op::Add, base, constant as u64);
    if access.op == Op::CompareExchange {
        return access.with_base_and_offset([base, rewriter.new.op_imm(Op::Add, offset, displacement.into())]);
    }
    access.with_base_and_offset([base, offset]).with_displacement(access.displacement().wrapping_add(displacement))
}

/// The sum of `terms` in `ty`, with one multiplication for the terms of a rank that have the same coefficient.
fn add_up(rewriter: &mut Rewriter, ty: Ty, terms: &[WideTerm]) -> Value {
    let mut terms = SmallVec::<[WideTerm; 8]>::from_slice(terms);
    terms.sort_by_key(|term| (term.rank.depth, term.rank.varies, term.coefficient < 0, term.coefficient));
    let zero = rewriter.new.constant(ty, 0);
    let mut total = zero;
    for peers in terms.chunk_by(|a, b| a.rank == b.rank) {
        let mut part = zero;
        for alike in peers.chunk_by(|a, b| a.coefficient == b.coefficient) {
            let mut leaves = zero;
            for term in alike {
                let leaf = rewriter.get(term.leaf);
                let leaf = rewriter.new.resize(ty, leaf, term.extension == Extension::Sign);
                leaves = rewriter.new.add(leaves, leaf);
            }
            let coefficient = alike[0].coefficient;
            let scaled = rewriter.new.op_imm(Op::Mul, leaves, coefficient.unsigned_abs());
            part = rewriter.new.op(if coefficient < 0 { Op::Sub } else { Op::Add }, &[part, scaled]);
        }
        total = rewriter.new.add(total, part);
    }
    total
}

//! Splits each device address into a 64-bit base, a 32-bit offset and a displacement.
//!
//! An access adds its offset and displacement modulo 2^32, and the base to that. So the terms that differ among lanes
//! move to the offset, and the constant to the displacement, only if their ranges prove that this sum doesn't wrap.
//! What stays in the base is added from the outermost loop inwards, uniform terms first.
//!
//! A CPU gains far more from a uniform base than a test costs it. There an index with too wide a range is taken to be
//! small, and the accesses get a second form for when it is not.

use smallvec::SmallVec;
use wavesmith_ir::{Body, Builder, Flags, Inst, Op, Rewriter, Ty, Value, Values};

use super::OffsetForm;
use super::wide_sums::{Extension, Interval, WideSum, WideSums, WideTerm};
use crate::{Analysed, Form, Spans};

/// A term that spans at most this many bytes needs no test.
const SMALL_TERM: i128 = 1 << 24;
/// An index is not taken to be below a lesser limit than this.
const LEAST_LIMIT: i128 = 1 << 10;
/// What an access's own offset is taken to stay below, where it has to share.
const OFFSET_LIMIT: u64 = 1 << 31;

type Terms = SmallVec<[WideTerm; 4]>;

/// An address, with its terms divided between those that stay in the base and those that may move to the offset.
struct Address {
    staying: Terms,
    moving: Terms,
    constant: i64,
    /// The most that the access's offset and displacement add up to.
    offset_max: u64,
}

/// What must hold for the moving terms to fit.
struct Assumption {
    /// Values, each with a number that it is below.
    limits: SmallVec<[(Value, u64); 2]>,
    limits_offset: bool,
}

/// Splits device addresses. It runs before legalisation, which makes 64-bit sums into words and carries.
pub fn split_addresses(function: &mut Analysed, builder: &mut Builder, form: OffsetForm) -> bool {
    let body = &function.body;
    if body.insts.iter().all(|inst| !inst.op.is_access() || body.region_of(inst).is_some()) {
        return false;
    }
    let sums = WideSums::under_bases(function);
    let address = |at: Value| {
        let sum = body[at].op.is_access().then(|| sums.get(body[at].base())).flatten()?;
        Some(Address::new(body, sum, function.facts().offset_max(at), form))
    };
    let assumption = |at: Value| address(at).filter(|_| form == OffsetForm::ScalarAndPattern)?.assume_small();
    let tested = |at: Value| {
        let Assumption { limits, limits_offset } = assumption(at)?;
        Some(limits.iter().map(|&(leaf, _)| leaf).chain(limits_offset.then_some(body[at].offset())).collect::<Values>())
    };
    let spans = Spans::find(function, tested);
    let test = |rewriter: &mut Rewriter, accesses: &[Value]| {
        let assumed = accesses.iter().filter_map(|&at| Some((assumption(at)?, &body[at])));
        let mut conditions: Values =
            assumed.flat_map(|(assumption, access)| assumption.test(rewriter, access)).collect();
        conditions.sort_unstable();
        conditions.dedup();
        conditions.into_iter().map(|condition| rewriter.new.all(condition)).collect()
    };
    spans.rewrite(body, builder, test, |rewriter, at, form| {
        let Some(mut address) = address(at) else { return rewriter.copy(at) };
        let mut access = rewriter.mapped(at);
        match form {
            Form::Fast => drop(address.assume_small()),
            Form::Fallback => access.flags = access.flags | Flags::RARE,
            Form::Only => {}
        }
        let access = split(rewriter, access, address);
        let access = rewriter.new.push(access);
        rewriter.set(at, access);
    });
    builder.finish(&mut function.edit().body);
    true
}

impl Address {
    fn new(body: &Body, sum: &WideSum, offset_max: u64, form: OffsetForm) -> Address {
        // On a CPU, a wide term often turns out to be the same throughout a wave, as a row's start is.
        let is_wide = |term: &WideTerm| body.ty(term.leaf) == Ty::I64 && Interval::of_narrow_sum(&[*term]).is_none();
        let moves = |term: &WideTerm| term.rank.varies && (form == OffsetForm::Vector || !is_wide(term));
        let (moving, staying) = sum.terms.iter().copied().partition(moves);
        Address { staying, moving, constant: sum.constant, offset_max }
    }

    fn room(&self) -> i128 {
        i128::from(u32::MAX) - i128::from(self.offset_max)
    }

    /// Cuts the ranges until the moving terms fit, unless they do already or it would take too much.
    fn assume_small(&mut self) -> Option<Assumption> {
        let bytes = |terms: &[WideTerm]| Interval::of_narrow_sum(terms).map(|sum| sum.max - sum.min.min(0));
        if bytes(&self.moving).is_some_and(|bytes| bytes <= self.room()) {
            return None;
        }
        let is_large = |term: &WideTerm| bytes(&[*term]).is_none_or(|bytes| bytes > SMALL_TERM);
        let large = self.moving.iter().filter(|term| is_large(term)).count() as i128;
        let offset_max = self.offset_max.min(OFFSET_LIMIT - 1);
        let left = i128::from(u32::MAX) - i128::from(offset_max) - SMALL_TERM * self.moving.len() as i128;
        // Below 2^31, it does not matter how a leaf is extended.
        let limit = |term: &WideTerm| (left / large / i128::from(term.coefficient).abs()).min(1 << 31);
        if self.moving.iter().any(|term| is_large(term) && limit(term) < LEAST_LIMIT) {
            return None;
        }
        let mut assumption = Assumption { limits: SmallVec::new(), limits_offset: offset_max < self.offset_max };
        self.offset_max = offset_max;
        for term in self.moving.iter_mut().filter(|term| is_large(term)) {
            assumption.limits.push((term.leaf, limit(term) as u64));
            term.range = Interval { min: 0, max: limit(term) - 1 };
        }
        Some(assumption)
    }
}

impl Assumption {
    /// Its conditions, for an old access.
    fn test(&self, rewriter: &mut Rewriter, access: &Inst) -> Values {
        let mut conditions = Values::new();
        for &(leaf, limit) in &self.limits {
            let leaf = rewriter.get(leaf);
            conditions.push(rewriter.new.op_imm(Op::ULt, leaf, limit));
        }
        if self.limits_offset {
            let offset = rewriter.get(access.offset());
            let offset = rewriter.new.op_imm(Op::Add, offset, access.displacement().into());
            conditions.push(rewriter.new.op_imm(Op::ULt, offset, OFFSET_LIMIT));
        }
        conditions
    }
}

/// `access` with `address` as its base.
fn split(rewriter: &mut Rewriter, access: Inst, address: Address) -> Inst {
    let mut room = address.room();
    let Address { staying: mut in_base, moving, mut constant, .. } = address;
    let (mut offset, mut displacement) = (access.offset(), 0u32);

    // An offset can't be negative, so it borrows from the base.
    if let Some(range) = Interval::of_narrow_sum(&moving)
        && let borrowed = -range.min.min(0)
        && range.max + borrowed <= room
    {
        let lanes = add_up(rewriter, Ty::I32, &moving);
        offset = rewriter.new.add(offset, lanes);
        (displacement, constant) = (borrowed as u32, constant.wrapping_sub(borrowed as i64));
        room -= range.max + borrowed;
    } else {
        in_base.extend(moving);
    }
    if (0..=room.min(i32::MAX.into())).contains(&constant.into()) {
        displacement += std::mem::take(&mut constant) as u32;
    }

    let base = add_up(rewriter, Ty::I64, &in_base);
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

//! Gives scattered accesses a second, fast form for the strides that their lanes most likely have.
//!
//! Lane analysis loses a stride at a quotient, a clamp, or a shift of a sum that may carry. Mostly the stride is there
//! all the same, and one comparison finds out:
//!
//! ```text
//! expected = offset of each row's first lane + a constant for each lane
//! if every active lane's offset is the expected one { the accesses at `expected` } else { the accesses as they were }
//! ```

mod likely;

use smallvec::SmallVec;
use wavesmith_ir::{Builder, Builtin, Flags, Function, Inst, Op, Region, Rewriter, Space, Value, ValueMap, Values};
use wavesmith_opt::{Analysed, GroupLimits, Shape};

pub use self::likely::LikelyShapes;
use crate::LEAST_ROW;

/// Lanes further apart than this many bytes gain nothing from it.
const MAX_STRIDE: u32 = 512;
/// A region of up to this many bytes is permuted in registers anyway.
const TABLE_BYTES: u32 = 128;
/// Each group gets one test.
const LIMITS: GroupLimits = GroupLimits { members: 32, ..GroupLimits::open(8) };

/// Loads, or stores, that differ only in displacement, and that can all be made at one place.
struct Group {
    members: SmallVec<[Value; 8]>,
    likely: Shape,
}

impl Group {
    /// Loads move up to the first, and stores down to the last.
    fn place(&self, function: &Function) -> Value {
        let first = self.members[0];
        if function.body[first].op == Op::Load { first } else { self.members[self.members.len() - 1] }
    }
}

/// Runs after rebalancing, which gives neighbouring accesses one offset.
pub fn guess_strides(function: &mut Analysed, builder: &mut Builder, register_lanes: u32) -> bool {
    let lanes = function.lanes();
    let is_scattered = |inst: &Inst| {
        let is_large = |region: &Region| matches!(region.space, Space::Buffer { .. }) || region.size > TABLE_BYTES;
        matches!(inst.op, Op::Load | Op::Store)
            && inst.flags & (Flags::VOLATILE | Flags::RARE) == Flags::NONE
            && lanes.shape(inst.offset()).opaque_bits() & (LEAST_ROW - 1) != 0
            && lanes.is_uniform(inst.base())
            && function.body.region_of(inst).is_none_or(|region| is_large(&function.regions[region]))
    };
    if !function.body.insts.iter().any(is_scattered) {
        return false;
    }
    let likely = LikelyShapes::of(function);
    let plausible = |at: Value| likely.shape(function.body[at].offset());
    let found =
        function.group_accesses(LIMITS, |at| is_scattered(&function.body[at]) && plausible(at).is_some(), |_, _| true);
    let with_shapes =
        found.into_iter().filter_map(|group| Some(Group { likely: plausible(group.first())?, members: group.members }));
    let mut groups = Vec::from_iter(with_shapes);
    groups.retain(|group| is_worthwhile(function, group, register_lanes));
    if groups.is_empty() {
        return false;
    }
    let mut group_of = ValueMap::new(&function.body, None);
    for group in &groups {
        let place = group.place(function);
        group.members.iter().for_each(|&member| group_of[member] = Some((group, place)));
    }
    let size = function.subgroup_size;
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| match group_of[at] {
        Some((group, place)) if place == at => both_forms(rewriter, group, size),
        Some(_) => {}
        None => rewriter.copy(at),
    });
    true
}

fn is_worthwhile(function: &Function, group: &Group, register_lanes: u32) -> bool {
    let (body, likely) = (&function.body, &group.likely);
    let first = &body[group.members[0]];
    let element = body.accessed_bytes(first);
    let stride = |bit: u32| likely.distance(1 << bit);
    let is_near = |bit: u32| (stride(bit) as i32).unsigned_abs() <= MAX_STRIDE && stride(bit).is_multiple_of(element);
    if likely.opaque_bits() & (LEAST_ROW - 1) != 0 || !(0..LEAST_ROW.ilog2()).all(is_near) {
        return false;
    }
    let width = register_lanes.min(function.subgroup_size);
    let is_contiguous =
        likely.opaque_bits() & (width - 1) == 0 && (0..width.ilog2()).all(|bit| stride(bit) == element << bit);
    match first.op {
        // A gather of one word from a region makes this guess by itself, in less code.
        Op::Load => !(body.region_of(first).is_some() && is_contiguous && element == 4 && group.members.len() == 1),
        _ => is_contiguous || element == 4 && (0..LEAST_ROW.ilog2()).all(|bit| stride(bit) != 0),
    }
}

fn both_forms(rewriter: &mut Rewriter, group: &Group, lanes: u32) {
    let accesses: SmallVec<[Inst; 8]> = group.members.iter().map(|&member| rewriter.mapped(member)).collect();
    let (old, b, offset) = (rewriter.old, &mut *rewriter.new, accesses[0].offset());
    let expected = expected_offset(b, offset, &group.likely, lanes);
    let differs = b.op(Op::Ne, &[offset, expected]);
    let mut strays = b.i32(0);
    for word in 0..lanes.div_ceil(32) {
        let ballot = b.push(Inst::ballot(differs, word));
        strays = b.or(strays, ballot);
    }
    let is_as_expected = b.op_imm(Op::Eq, strays, 0);

    let done = b.begin_block();
    let form = |b: &mut Builder, offset: Value, flags: Flags| {
        let mut loaded = Values::new();
        for (&member, access) in group.members.iter().zip(accesses.iter().copied()) {
            b.origin = old.origins[member.index()];
            let value = b.push(access.with_offset(offset).with_flags(access.flags | flags));
            loaded.extend((access.op == Op::Load).then_some(value));
        }
        b.break_to(done, &loaded);
    };
    b.begin_if(is_as_expected);
    form(b, expected, Flags::NONE);
    b.end_if();
    form(b, offset, Flags::RARE);
    for (&member, value) in group.members.iter().zip(b.end_block()) {
        rewriter.set(member, value);
    }
}

/// A value that has the likely shape for certain, and equals `offset` in the first lane of each row.
fn expected_offset(b: &mut Builder, offset: Value, likely: &Shape, lanes: u32) -> Value {
    let lane = b.builtin(Builtin::Lane);
    let row = b.op_imm(Op::And, lane, likely.opaque_bits().into());
    let start = b.op(Op::Shuffle, &[offset, row]);
    let (mut distance, mut bit) = (b.i32(0), 0);
    while bit < lanes.ilog2() {
        // Bits whose strides double make one term.
        let stride = likely.distance(1 << bit);
        let count = (bit..lanes.ilog2())
            .take_while(|&next| likely.distance(1 << next) == stride << (next - bit))
            .count() as u32;
        let lowered = b.op_imm(Op::LShr, lane, bit.into());
        let steps = b.op_imm(Op::And, lowered, (1 << count) - 1);
        let term = b.op_imm(Op::Mul, steps, stride.into());
        (distance, bit) = (b.add(distance, term), bit + count);
    }
    b.add(start, distance)
}

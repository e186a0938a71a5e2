//! Gives the loads of a kernel that rescales a row a fast form, in which a vector is loaded and then permuted.
//!
//! Its index is a float that was rounded, so the lanes have no stride, but they mostly stay near each other:
//!
//! ```text
//! distance = offset - the offset of the row's first lane
//! if every distance is within one vector, or two { permute the vectors at that first offset } else { as it was }
//! ```

use wavesmith_ir::{Body, Builder, Builtin, Class, Flags, Inst, Op, Rewriter, Space, Value, ValueMap, Values};
use wavesmith_opt::{Analysed, Bounds, GroupLimits, Lanes};

/// Shorter rows are gathered as quickly.
const SHORTEST_ROW: u32 = 8;
/// The loads that share a test. Each keeps a register from there on.
const LIMITS: GroupLimits = GroupLimits { members: 4, ..GroupLimits::open(4) };
const WORD: u32 = 4;

/// Loads that differ only in displacement.
struct Group {
    members: Values,
    /// The term of their offset that differs along a row.
    column: Value,
    /// The lanes of a row.
    row: u32,
}

/// Runs after rebalancing, which makes each offset a sum of what differs among lanes and what does not.
///
/// A vector has words that no lane asked for, so this relies on the bounds checks.
pub fn permute_resampled(function: &mut Analysed, builder: &mut Builder, bounds: Bounds, register_lanes: u32) -> bool {
    let body = &function.body;
    if bounds == Bounds::Unchecked || function.subgroup_size > u32::BITS {
        return false;
    }
    let lanes = function.lanes();
    let is_scattered = |inst: &Inst| {
        inst.op == Op::Load
            && inst.flags == Flags::NONE
            && body.accessed_bytes(inst) == WORD
            && matches!(function.space_of(inst), Some(Space::Buffer { .. }))
            && lanes.shape(inst.offset()).opaque_bits() & 1 != 0
    };
    if !body.insts.iter().any(is_scattered) {
        return false;
    }
    let origins = origins(body, lanes);
    let resampled = |at: Value| {
        let column = is_scattered(&body[at]).then(|| column_of(body, lanes, body[at].offset()))?;
        // The row ends at the first bit of the lane number that only the other terms depend on.
        let row = register_lanes.min(function.subgroup_size).min(1 << lanes.shape(column).depends().trailing_ones());
        (origins[column] == Origin::Float && row >= SHORTEST_ROW).then_some((column, row))
    };
    let groups = function.group_accesses(LIMITS, |at| resampled(at).is_some(), |_, _| true);
    let groups = Vec::from_iter(groups.into_iter().filter_map(|group| {
        let (column, row) = resampled(group.first())?;
        Some(Group { members: Values::from_slice(&group.members), column, row })
    }));
    if groups.is_empty() {
        return false;
    }
    let mut group_of = ValueMap::new(body, None);
    for group in &groups {
        group.members.iter().for_each(|&member| group_of[member] = Some(group));
    }
    let size = function.subgroup_size;
    // The last group's test, which the next row of the same filter takes over.
    let mut tested: Option<(Value, Distance)> = None;
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| match group_of[at] {
        Some(group) if group.members[0] == at => {
            let shared = tested.filter(|&(column, _)| column == group.column).map(|(_, distance)| distance);
            let distance = shared.unwrap_or_else(|| Distance::measure(rewriter, group, size));
            tested = Some((group.column, distance));
            three_forms(rewriter, group, distance, size);
        }
        Some(_) => {}
        None => {
            tested = tested.filter(|_| rewriter.old[at].op.class() != Class::Control);
            rewriter.copy(at);
        }
    });
    true
}

/// What a value's differences among lanes come from. A value has the last that any of its operands has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// Integer arithmetic on the lane's number.
    Integer,
    Float,
    /// Memory or control flow, which may put lanes anywhere.
    Data,
}

fn origins(body: &Body, lanes: &Lanes) -> ValueMap<Origin> {
    let mut origins = ValueMap::new(body, Origin::Integer);
    for (at, inst) in body.iter().filter(|&(at, _)| lanes.shape(at).opaque_bits() != 0) {
        let own = match inst.op.class() {
            Class::Pure if inst.ty.is_float() => Origin::Float,
            Class::Pure => Origin::Integer,
            _ => Origin::Data,
        };
        origins[at] = inst.operands().iter().map(|&operand| origins[operand]).fold(own, Origin::max);
    }
    origins
}

/// The part of a sum that is left without the terms that are the same wherever it is.
fn column_of(body: &Body, lanes: &Lanes, mut sum: Value) -> Value {
    while body[sum].op == Op::Add {
        let [left, right] = body[sum].sides().map(|term| lanes.shape(term).depends());
        // The column has the low bits of the lane number to itself.
        let is_column = |own: u32, other: u32| own & 1 != 0 && own & other == 0;
        sum = match () {
            () if is_column(left, right) => body[sum].left(),
            () if is_column(right, left) => body[sum].right(),
            () => break,
        };
    }
    sum
}

/// How far each lane's word is from that of its row's first lane.
#[derive(Clone, Copy)]
struct Distance {
    bytes: Value,
    first_lane: Value,
    fits_one_vector: Value,
}

impl Distance {
    fn measure(rewriter: &mut Rewriter, group: &Group, lanes: u32) -> Distance {
        let (column, b) = (rewriter.get(group.column), &mut *rewriter.new);
        let lane = b.builtin(Builtin::Lane);
        let first_lane = b.op_imm(Op::And, lane, (lanes - group.row).into());
        let first_column = b.op(Op::Shuffle, &[column, first_lane]);
        let bytes = b.sub(column, first_column);
        Distance { bytes, first_lane, fits_one_vector: are_all_within(b, bytes, group.row, lanes) }
    }
}

/// Whether every distance is a whole number of words below `words`. Every lane must also be active, since each loads a word
/// that another may take.
fn are_all_within(b: &mut Builder, bytes: Value, words: u32, lanes: u32) -> Value {
    let beyond = b.op_imm(Op::And, bytes, (!((words - 1) * WORD)).into());
    let is_near = b.op_imm(Op::Eq, beyond, 0);
    let near_lanes = b.push(Inst::ballot(is_near, 0));
    b.op_imm(Op::Eq, near_lanes, (1 << lanes) - 1)
}

fn three_forms(rewriter: &mut Rewriter, group: &Group, measured: Distance, lanes: u32) {
    let loads = Vec::from_iter(group.members.iter().map(|&member| (member, rewriter.mapped(member))));
    let (offset, vector) = (loads[0].1.offset(), WORD * group.row);
    let (old, b) = (rewriter.old, &mut *rewriter.new);
    let Distance { bytes: distance, first_lane, fits_one_vector } = measured;
    let (lane, done) = (b.builtin(Builtin::Lane), b.begin_block());
    for vectors in [1, 2] {
        let fits = if vectors == 1 { fits_one_vector } else { are_all_within(b, distance, 2 * group.row, lanes) };
        b.begin_if(fits);
        let (start, in_row) =
            (b.op(Op::Shuffle, &[offset, first_lane]), b.op_imm(Op::And, lane, (group.row - 1).into()));
        let (step, mut source) =
            (b.op_imm(Op::Mul, in_row, WORD.into()), b.op_imm(Op::LShr, distance, WORD.ilog2().into()));
        if group.row < lanes {
            let in_vector = b.op_imm(Op::And, source, (group.row - 1).into());
            source = b.or(first_lane, in_vector);
        }
        let (own_word, is_in_first) = (b.add(start, step), b.op_imm(Op::SLt, distance, vector.into()));
        let permuted = |&(member, load): &(Value, Inst)| {
            b.origin = old.origins[member.index()];
            let words = Values::from_iter((0..vectors).map(|index| {
                let load =
                    load.with_offset(own_word).with_displacement(load.displacement().wrapping_add(index * vector));
                let loaded = b.push(load);
                b.op(Op::Shuffle, &[loaded, source])
            }));
            b.select(is_in_first, words[0], words[words.len() - 1])
        };
        let words: Values = loads.iter().map(permuted).collect();
        b.break_to(done, &words);
        b.end_if();
    }
    let as_it_was = |&(member, load): &(Value, Inst)| {
        b.origin = old.origins[member.index()];
        b.push(load)
    };
    let words: Values = loads.iter().map(as_it_was).collect();
    b.break_to(done, &words);
    for (&member, word) in group.members.iter().zip(b.end_block()) {
        rewriter.set(member, word);
    }
}

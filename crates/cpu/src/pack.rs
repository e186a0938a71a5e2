//! Stores the interleaved 8- and 16-bit elements of a record together, such as a pixel's channels.
//!
//! Elements that fill words are joined in each lane. Each is checked against its region's bounds by itself, so the words
//! are used only if all are inside. Records of other sizes that lie end to end are dealt out among the lanes instead,
//! so that each store is contiguous, and that takes a whole wave. Either way the stores remain, for when the test fails.

use smallvec::SmallVec;
use wavesmith_ir::{Builder, Builtin, Flags, Inst, Op, Rewriter, Ty, Value, ValueMap, Values, Width};
use wavesmith_opt::{AccessGroup, Analysed, Bounds, GroupLimits, is_inside};

const LIMITS: GroupLimits = GroupLimits { members: 32, ..GroupLimits::open(4) };
/// Dealing out a record takes a shuffle for each of its words and each of its elements.
const MAX_DEALT_BYTES: u32 = 14;

/// A store, and whether its value has no bits beyond those that it stores.
#[derive(Clone, Copy)]
struct Element {
    store: Inst,
    is_clean: bool,
}

/// Runs after rebalancing, which gives a record's stores one offset.
pub fn pack_records(function: &mut Analysed, builder: &mut Builder, bounds: Bounds, register_lanes: u32) -> bool {
    let body = &function.body;
    let is_narrow =
        |inst: &Inst| inst.op == Op::Store && inst.width() != Width::Full && !inst.flags.has(Flags::VOLATILE);
    if body.insts.iter().filter(|inst| is_narrow(inst)).nth(1).is_none() {
        return false;
    }
    let is_another_element = |group: &AccessGroup, store: Value| {
        let (inst, bytes) = (&body[store], body.accessed_bytes(&body[store]));
        group.members.iter().map(|&member| &body[member]).all(|member| {
            let apart = inst.displacement().wrapping_sub(member.displacement());
            body.accessed_bytes(member) == bytes && apart != 0 && apart.is_multiple_of(bytes)
        })
    };
    let mut groups = function.group_accesses(LIMITS, |at| is_narrow(&body[at]), is_another_element);
    groups.retain(|group| records(function, group).iter().any(|record| record.len() > 1));
    if groups.is_empty() {
        return false;
    }
    let mut group_of = ValueMap::new(body, None);
    for group in &groups {
        group.members.iter().for_each(|&member| group_of[member] = Some(group));
    }
    let is_masked = function.lanes().masked_places(body);
    function.rewrite(builder, |function, rewriter, at| match group_of[at] {
        Some(group) if group.last() == at => {
            for record in records(function, group) {
                store_record(function, rewriter, &record, bounds, register_lanes, &is_masked);
            }
        }
        Some(_) => {}
        None => rewriter.copy(at),
    });
    true
}

/// A group's stores, in runs that leave no gap.
fn records(function: &Analysed, group: &AccessGroup) -> Vec<Values> {
    let (body, mut stores) = (&function.body, group.members.clone());
    stores.sort_by_key(|&store| body[store].displacement() as i32);
    let end = |store: Value| body[store].displacement().wrapping_add(body.accessed_bytes(&body[store]));
    stores.chunk_by(|&a, &b| end(a) == body[b].displacement()).map(Values::from_slice).collect()
}

fn store_record(
    function: &Analysed,
    rewriter: &mut Rewriter,
    stores: &[Value],
    bounds: Bounds,
    register_lanes: u32,
    is_masked: &ValueMap<bool>,
) {
    let (body, facts, lanes) = (&function.body, function.facts(), function.lanes());
    let first = &body[stores[0]];
    let element_bytes = body.accessed_bytes(first);
    let bytes = element_bytes * stores.len() as u32;
    let element = |&store: &Value| Element {
        store: rewriter.mapped(store),
        is_clean: facts.max(body[store].stored()) >> (8 * element_bytes) == 0,
    };
    let elements: SmallVec<[Element; 8]> = stores.iter().map(element).collect();
    let b = &mut *rewriter.new;
    b.origin = body.origins[stores[0].index()];
    if let [only] = elements[..] {
        b.push(only.store);
        return;
    }

    let shape = lanes.shape(first.offset());
    let lie_end_to_end = lanes.is_uniform(first.base())
        && shape.opaque_bits() & (register_lanes - 1) == 0
        && (0..register_lanes.ilog2()).all(|bit| shape.distance(1 << bit) == bytes << bit);
    let is_dealt = lie_end_to_end && !bytes.is_multiple_of(4) && (3..=MAX_DEALT_BYTES).contains(&bytes);
    let is_proved = || bounds == Bounds::Unchecked || stores.iter().all(|&store| facts.is_in_bounds(function, store));
    let holds = match body.region_of(first) {
        _ if is_dealt && is_masked[stores[0]] => b.whole(),
        Some(region) if !is_dealt && !is_proved() => {
            let inside = is_inside(b, &function.regions[region], &elements[0].store, bytes);
            b.all(inside)
        }
        _ => b.bool(true),
    };
    let together = |b: &mut Builder| {
        if is_dealt {
            deal_out(b, &elements, element_bytes, register_lanes);
        } else {
            store_words(b, &elements, element_bytes);
        }
        Values::new()
    };
    b.either(holds, together, |b| {
        elements.iter().for_each(|&Element { store, .. }| _ = b.push(store.with_flags(store.flags | Flags::RARE)));
        Values::new()
    });
}

/// Up to a word's worth of elements, side by side.
fn join(b: &mut Builder, elements: &[Element], element_bytes: u32) -> Value {
    let bits = 8 * u64::from(element_bytes);
    elements.iter().zip(0..).fold(b.i32(0), |word, (element, position)| {
        let (value, is_last) = (element.store.stored(), position + 1 == elements.len() as u64);
        let field = if element.is_clean || is_last { value } else { b.op_imm(Op::And, value, (1 << bits) - 1) };
        let placed = b.op_imm(Op::Shl, field, position * bits);
        b.or(word, placed)
    })
}

fn store_words(b: &mut Builder, mut elements: &[Element], element_bytes: u32) {
    for (bytes, width) in [(4, Width::Full), (2, Width::U16), (1, Width::U8)] {
        let count = (bytes / element_bytes) as usize;
        while let Some((piece, rest)) = elements.split_at_checked(count).filter(|_| count > 0) {
            let value = join(b, piece, element_bytes);
            b.push(piece[0].store.with_stored(value).with_width(width));
            elements = rest;
        }
    }
}

/// Each `row` of lanes stores its records' elements in the order in which they lie, `row` at a time.
fn deal_out(b: &mut Builder, elements: &[Element], element_bytes: u32, row: u32) {
    let (count, per_word, first) = (elements.len() as u64, u64::from(4 / element_bytes), elements[0].store);
    let words: Values = elements.chunks(per_word as usize).map(|piece| join(b, piece, element_bytes)).collect();
    let lane = b.builtin(Builtin::Lane);
    let [within, row_start] = [row - 1, !(row - 1)].map(|mask| b.op_imm(Op::And, lane, mask.into()));
    let skipped = b.op_imm(Op::Mul, within, (count - 1) * u64::from(element_bytes));
    let offset = b.sub(first.offset(), skipped);
    for turn in 0..count {
        let index = b.op_imm(Op::Add, within, turn * u64::from(row));
        // Divides by the count, which is exact for so small an index. All of this is constant in each lane.
        let scaled = b.op_imm(Op::Mul, index, (1u64 << 16).div_ceil(count));
        let record = b.op_imm(Op::LShr, scaled, 16);
        let start = b.op_imm(Op::Mul, record, count);
        let (source, position) = (b.add(row_start, record), b.sub(index, start));
        let mut word = b.op(Op::Shuffle, &[words[0], source]);
        for (&later, number) in words[1..].iter().zip(1..) {
            let (is_earlier, later) =
                (b.op_imm(Op::ULt, position, number * per_word), b.op(Op::Shuffle, &[later, source]));
            word = b.select(is_earlier, word, later);
        }
        // A shift takes its amount modulo 32.
        let shift = b.op_imm(Op::Mul, position, 8 * u64::from(element_bytes));
        let value = b.push(Inst::new(Op::LShr, Ty::I32, &[word, shift]));
        let displacement = first.displacement().wrapping_add(turn as u32 * row * element_bytes);
        b.push(first.with_offset(offset).with_stored(value).with_displacement(displacement));
    }
}

//! Runs waves that never wait for each other, one after another.

use wavesmith_ir::{Builder, Builtin, LoopHint, Op, Value};

use super::AddedRegion;
use super::invocation::Lowering;
use super::regroup::Regrouping;
use super::tiling::{Pattern, Place};
use crate::steps::streams_along_x;

pub(super) fn emit(lowering: &mut Lowering, regrouping: Option<&Regrouping>) -> AddedRegion {
    regrouping.inspect(|regrouping| regrouping.empty_queues(lowering));
    let rows = lowering.tiling.rows();
    if rows > 1 && lowering.observed.is_independent() && streams_along_x(lowering.function) {
        lowering.repeat(rows, |lowering, row| along_x(lowering, Some(row), regrouping));
    } else {
        along_x(lowering, None, regrouping);
    }
    regrouping.map(|regrouping| ("queues", regrouping.bytes(lowering.tiling.lanes)))
}

/// Goes through the workgroups, running one row of waves of each, or else all its rows.
fn along_x(lowering: &mut Lowering, row: Option<Value>, regrouping: Option<&Regrouping>) {
    let tiling = lowering.tiling;
    if tiling.pattern == Pattern::AcrossGroups {
        return across_groups(lowering, row, regrouping);
    }
    lowering.for_each_group(|lowering, group| {
        for_rows(lowering, row, |lowering, row| {
            lowering.repeat(tiling.columns(), |lowering, column| {
                lowering.place = tiling.place(lowering.rewriter.new, group, column, row);
                let is_inside = tiling.is_inside(lowering.rewriter.new, &lowering.place);
                run_wave(lowering, is_inside, regrouping, |b| {
                    let (next, end) = (b.op_imm(Op::Add, group, 1), b.builtin(Builtin::GroupEndX));
                    let is_last_group = b.op(Op::ULe, &[end, next]);
                    let is_last_column = b.op_imm(Op::Eq, column, (tiling.columns() - 1).into());
                    b.and(is_last_group, is_last_column)
                });
            });
        });
    });
}

/// Runs the wave at the lowering's place. `ends_row` builds the test for whether no more waves follow along x.
fn run_wave(
    lowering: &mut Lowering,
    is_inside: Value,
    regrouping: Option<&Regrouping>,
    ends_row: impl FnOnce(&mut Builder) -> Value,
) {
    let Some(regrouping) = regrouping else {
        return lowering.masked(is_inside, |lowering, _| lowering.walk(lowering.whole_kernel(), Lowering::copy));
    };
    let b = &mut *lowering.rewriter.new;
    let (ends_row, is_last_row) =
        (ends_row(b), b.op_imm(Op::Eq, lowering.place.row, (lowering.tiling.rows() - 1).into()));
    let is_last = b.and(ends_row, is_last_row);
    regrouping.run_wave(lowering, is_inside, is_last);
}

fn for_rows(lowering: &mut Lowering, row: Option<Value>, inside: impl FnOnce(&mut Lowering, Value)) {
    match row {
        Some(row) => inside(lowering, row),
        None => lowering.repeat(lowering.tiling.rows(), inside),
    }
}

/// Steps along x a wave at a time, whatever the workgroups' borders. It counts in workgroups and a remainder, since
/// the number of invocations in a row may not fit 32 bits.
fn across_groups(lowering: &mut Lowering, row: Option<Value>, regrouping: Option<&Regrouping>) {
    let (lanes, width) = (u64::from(lowering.tiling.row_lanes()), u64::from(lowering.tiling.size[0]));
    let builder = &mut *lowering.rewriter.new;
    let [lane, first, end] = [Builtin::Lane, Builtin::GroupX, Builtin::GroupEndX].map(|id| builder.builtin(id));
    let zero = builder.i32(0);
    let carried = if lanes.is_multiple_of(width) { 1 } else { 2 };
    let done = builder.begin_block();
    let params = builder.begin_loop(LoopHint::DontUnroll, &[first, zero][..carried]);
    let (group, x) = (params[0], params.get(1).copied().unwrap_or(zero));

    let groups_left = builder.sub(end, group);
    let groups_in_sight = builder.op_imm(Op::UMin, groups_left, lanes + 1);
    let row_end = builder.op_imm(Op::Mul, groups_in_sight, width);
    let lanes_left = builder.sub(row_end, x);
    let along = if lanes == u64::from(lowering.tiling.lanes) { lane } else { builder.op_imm(Op::And, lane, lanes - 1) };
    let is_inside = builder.op(Op::ULt, &[along, lanes_left]);
    for_rows(lowering, row, |lowering, row| {
        lowering.place = Place { group, wave: zero, x, row };
        run_wave(lowering, is_inside, regrouping, |b| b.op_imm(Op::ULe, lanes_left, lanes));
    });

    let builder = &mut *lowering.rewriter.new;
    let is_last = builder.op_imm(Op::ULe, lanes_left, lanes);
    builder.break_if(is_last, done, &[]);
    let ahead = builder.op_imm(Op::Add, x, lanes);
    let groups_passed = builder.op_imm(Op::UDiv, ahead, width);
    let next = [builder.add(group, groups_passed), builder.op_imm(Op::URem, ahead, width)];
    builder.end_loop(&next[..carried]);
    builder.end_block();
}

use wavesmith_ir::{Function, Inst, Op, Value};
use wavesmith_opt::{OffsetForm, dead, rebalance};

use crate::{after, parse};

const FORMS: [OffsetForm; 2] = [OffsetForm::ScalarAndPattern, OffsetForm::Vector];

#[track_caller]
fn rebalanced(function: &Function) -> Function {
    after(function, |f, b| rebalance(f, b, OffsetForm::ScalarAndPattern))
}

fn loads(function: &Function) -> Vec<Inst> {
    function.body.insts.iter().filter(|inst| inst.op == Op::Load).copied().collect()
}

/// The operations in the tree under a value.
fn tree(function: &Function, value: Value) -> Vec<Op> {
    let inst = &function.body[value];
    inst.operands().iter().flat_map(|&operand| tree(function, operand)).chain([inst.op]).collect()
}

#[test]
fn a_stencil_has_one_offset_for_each_row_and_one_lane_part() {
    let mut text = String::from(
        "workgroup 4, 2
        %x = builtin local_x
        %y = builtin local_y
        %groups = builtin group_count_x
        %pitch = add %groups, 9
        %sum = const 0\n",
    );
    for (dy, dx) in (0..3).flat_map(|dy| (-1..2).map(move |dx| (dy, dx))) {
        text += &format!(
            "%row = add %y, {dy}
            %start = mul %row, %pitch
            %column = add %x, {dx}
            %index = add %start, %column
            %at = shl %index, 2
            %value = load i32 @in[%at]
            %sum = xor %sum, %value\n"
        );
    }
    let after = rebalanced(&parse(&(text + "%me = builtin local_index\n%at = shl %me, 2\nstore @out[%at], %sum")));
    let loads = loads(&after);
    let lane_part = loads[0].offset();
    for (index, row) in loads.chunks(3).enumerate() {
        assert!(row.iter().all(|load| load.offset() == row[0].offset()), "{after}");
        assert_eq!(Vec::from_iter(row.iter().map(|load| load.displacement() as i32)), [-4, 0, 4]);
        assert!(index == 0 || after.body[row[0].offset()].operands().contains(&lane_part), "{after}");
    }
}

#[test]
fn terms_cancel_and_constants_wrap() {
    let after = rebalanced(&parse(
        "workgroup 8
        %me = builtin local_x
        %group = builtin group_x
        %a = add %me, %group
        %b = add %a, 0x40000001
        %c = sub %b, %group
        %at = shl %c, 2
        %value = load i32 @in[%at]
        store @out[%at], %value",
    ));
    let load = loads(&after)[0];
    assert_eq!((tree(&after, load.offset()), load.displacement()), (vec![Op::Builtin, Op::Const, Op::Shl], 4));
}

#[test]
fn a_loop_that_strides_by_the_workgroup_gets_a_uniform_counter() {
    let after = rebalanced(&parse(
        "workgroup 8
        %me = builtin local_x
        block ^done
          loop %i = %me
            %past = ule 29, %i
            break ^done if %past
            %at = shl %i, 2
            %value = load i32 @in[%at]
            store @out[%at], %value
            %next = add %i, 8
          continue %next
        end",
    ));
    let counter = after.body.values().find(|&at| after.body[at].op == Op::Param).unwrap();
    assert_eq!(after.body.constant(after.body.incoming(counter).next().unwrap()), Some(0));
    let expected = [Op::Param, Op::Const, Op::Shl, Op::Builtin, Op::Const, Op::Shl, Op::Add];
    assert_eq!(tree(&after, loads(&after)[0].offset()), expected);
}

/// Four uniform values, `%a` to `%d`, of which nothing is known.
const UNKNOWNS: &str = "workgroup 8
    %me = builtin local_x
    %a = load i32 @in[0]
    %b = load i32 @in[4]
    %c = load i32 @in[8]
    %d = load i32 @in[12]\n";

/// The offsets of the stores, once the old arithmetic is gone.
fn store_offsets(text: &str, form: OffsetForm) -> (Function, Vec<Value>) {
    let after = after(&parse(&format!("{UNKNOWNS}{text}")), |f, b| rebalance(f, b, form) | dead(f, b));
    let offsets = after.body.insts.iter().filter(|inst| inst.op == Op::Store).map(Inst::offset).collect();
    (after, offsets)
}

fn count(function: &Function, op: Op) -> usize {
    function.body.insts.iter().filter(|inst| inst.op == op).count()
}

#[test]
fn a_shared_sum_is_computed_once() {
    for form in FORMS {
        let (after, _) = store_offsets(
            "%cd = add %c, %d
            %shared = add %cd, 8
            %first = add %shared, %a
            %second = add %shared, %b
            store @out[%first], %a
            store @out[%second], %b",
            form,
        );
        assert_eq!(count(&after, Op::Add), 3, "{after}");
        let mut stores = after.body.insts.iter().filter(|inst| inst.op == Op::Store);
        assert!(stores.all(|store| store.displacement() == 8), "{after}");
    }
}

#[test]
fn a_sum_that_is_needed_anyway_is_not_computed_again() {
    for form in FORMS {
        let (after, _) = store_offsets(
            "%cd = add %c, %d
            %needed = add %cd, %b
            %at = add %needed, %a
            store @out[%at], %needed",
            form,
        );
        assert_eq!(count(&after, Op::Add), 3, "{after}");
    }
}

#[test]
fn the_heaviest_leaf_is_added_last() {
    let (after, offsets) = store_offsets(
        "%ab = mul %a, %b
        %heavy = mul %ab, %ab
        %e = load i32 @in[16]
        %f = load i32 @in[20]
        %first = add %heavy, %e
        %at = add %first, %f
        store @out[%at], %a",
        OffsetForm::ScalarAndPattern,
    );
    let last = after.body[offsets[0]].sides().map(|side| after.body[side].op);
    assert!(last.contains(&Op::Mul) && last.contains(&Op::Add), "{after}");
}

#[test]
fn a_vector_offset_is_shifted_once() {
    let text = "%index = add %a, %me\n%at = shl %index, 2\nstore @out[%at], %a";
    assert_eq!(count(&store_offsets(text, OffsetForm::Vector).0, Op::Shl), 1);
    assert_eq!(count(&store_offsets(text, OffsetForm::ScalarAndPattern).0, Op::Shl), 2);
}

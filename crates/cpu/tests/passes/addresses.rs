use wavesmith_ir::{Builder, Function, Inst, Op, Value};
use wavesmith_opt::Analysed;
use wavesmith_opt::rebalance;

use crate::kernels::kernel;
use crate::{lowered, parse, run};

#[track_caller]
fn check(function: &Function) -> Function {
    let mut after = function.clone();
    Analysed::lend(&mut after, |f| rebalance(f, &mut Builder::default()));
    assert!(run(function, [2, 1, 1], 2) == run(&after, [2, 1, 1], 2), "{function}\nbecame\n{after}");
    after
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
fn random_kernels_compute_the_same() {
    for seed in 1000..1200 {
        let function = kernel(seed);
        check(&if seed % 3 == 0 { function } else { lowered(&function, 2) });
    }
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
    let after = check(&parse(&(text + "%me = builtin local_index\n%at = shl %me, 2\nstore @out[%at], %sum")));
    let loads = loads(&after);
    let lane_part = loads[0].args[1];
    for (index, row) in loads.chunks(3).enumerate() {
        assert!(row.iter().all(|load| load.args[1] == row[0].args[1]), "{after}");
        assert_eq!(Vec::from_iter(row.iter().map(|load| load.displacement() as i32)), [-4, 0, 4]);
        assert!(index == 0 || after.body[row[0].args[1]].operands().contains(&lane_part), "{after}");
    }
}

#[test]
fn terms_cancel_and_constants_wrap() {
    let after = check(&parse(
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
    assert_eq!((tree(&after, load.args[1]), load.displacement()), (vec![Op::Builtin, Op::Const, Op::Shl], 4));
}

#[test]
fn a_loop_that_strides_by_the_workgroup_gets_a_uniform_counter() {
    let after = check(&parse(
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
    assert_eq!(tree(&after, loads(&after)[0].args[1]), expected);
}

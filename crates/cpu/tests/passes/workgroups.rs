use wavesmith_ir::{Builtin, Function, Inst, Op, Space};

use crate::kernels::kernel;
use crate::{count, depths, lowered, parse, run};

/// Lowers, and checks that the result has the promised form and computes the same.
#[track_caller]
fn check(function: &Function, groups: [u32; 3], max_parts: u32) -> Function {
    let after = lowered(function, max_parts);
    let is_coroutine = after.workgroup_size != [after.subgroup_size, 1, 1];
    for inst in after.body.insts.iter().filter(|inst| inst.op == Op::Builtin) {
        let is_local =
            matches!(inst.builtin(), Builtin::LocalX | Builtin::LocalY | Builtin::LocalZ | Builtin::LocalIndex);
        assert!(!is_local && (is_coroutine || inst.builtin() != Builtin::Subgroup), "{after}");
    }
    assert_eq!(count(&after, Op::Barrier), 0);
    assert!(after.regions.iter().all(|region| region.space != Space::Private));
    assert!(run(function, groups, 1) == run(&after, groups, 3), "{function}\nbecame\n{after}");
    after
}

#[test]
fn random_kernels_compute_the_same() {
    let (mut split, mut coroutines, mut widened) = (0, 0, 0);
    for seed in 0..400 {
        let before = kernel(seed);
        let after = check(&before, [5, 1 + seed as u32 % 2, 1], [1, 4, 2][seed as usize % 3]);
        coroutines += usize::from(count(&after, Op::Yield) > 0);
        split += usize::from(count(&after, Op::Yield) == 0 && after.regions.len() > before.regions.len());
        widened += usize::from(after.subgroup_size > before.subgroup_size);
    }
    assert!(split > 50 && coroutines > 5 && widened > 10, "{split} {coroutines} {widened}");
}

const TREE: &str = "
    workgroup 64
    region @partial = workgroup 256
    %me = builtin local_x
    %mine = shl %me, 2
    %x = load i32 @in[%mine]
    store @partial[%mine], %x
    barrier
    block ^summed
      loop %half = 32
        %done = eq %half, 0
        break ^summed if %done
        block
          %idle = ule %half, %me
          break if %idle
          %far = shl %half, 2
          %other = add %mine, %far
          %a = load i32 @partial[%mine]
          %b = load i32 @partial[%other]
          %sum = add %a, %b
          store @partial[%mine], %sum
        end
        barrier
        %next = lshr %half, 1
      continue %next
    end
    block
      %follower = ne %me, 0
      break if %follower
      %total = load i32 @partial[0]
      store @out[0], %total
    end";

#[test]
fn a_reduction_runs_only_its_busy_waves_and_needs_no_slots() {
    let after = check(&parse(TREE), [2, 1, 1], 1);
    assert_eq!(count(&after, Op::Yield), 0);
    // The last store is in no loop but that over the workgroups.
    assert_eq!(depths(&after, Op::Store), [2, 3, 1]);
}

#[test]
fn a_workgroup_of_one_wave_needs_no_loop_over_waves() {
    let mut function = parse(TREE);
    function.subgroup_size = 64;
    assert_eq!(depths(&check(&function, [2, 1, 1], 1), Op::Loop), [0, 1]);
}

#[test]
fn an_accumulator_keeps_one_slot_around_a_loop() {
    let function = parse(
        "workgroup 32
        %me = builtin local_x
        %mine = shl %me, 2
        block ^done
          loop %i = 0, %sum = 0
            %x = load i32 @in[%mine]
            %more = add %sum, %x
            store @out[%mine], %more
            barrier
            %next = add %i, 1
            %last = eq %next, 3
            break ^done if %last
          continue %next, %more
        end",
    );
    let after = check(&function, [1, 1, 1], 1);
    assert_eq!(depths(&after, Op::Store), [2, 3, 3]);
}

#[test]
fn every_type_survives_a_barrier_and_a_private_array() {
    let function = parse(
        "workgroup 24
        region @table = private 24
        %me = builtin local_x
        %mine = shl %me, 5
        %wide = load i64 @in[%mine]
        %double = load f64 @in[%mine + 8]
        %word = load i32 @in[%mine + 16]
        %negative = slt %word, 0
        store @table[0], %wide
        store @table[8], %double
        store @table[16], %negative
        store u8 @table[20], %word
        barrier
        %wide_again = load i64 @table[0]
        %double_again = load f64 @table[8]
        %negative_again = load bool @table[16]
        %signed = load s8 @table[20]
        %unsigned = load u8 @table[20]
        %square = mul %wide, %wide_again
        %larger = fmax %double, %double_again
        %both = and %negative, %negative_again
        %byte = select %both, %signed, %unsigned
        store @out[%mine], %square
        store @out[%mine + 8], %larger
        store @out[%mine + 16], %byte",
    );
    check(&function, [1, 1, 1], 1);
}

#[test]
fn a_wild_private_index_stays_in_its_own_lane() {
    let function = parse(
        "workgroup 16
        region @table = private 16
        %me = builtin local_x
        %mine = shl %me, 2
        store @table[0], %me
        %wild = shl %me, 27
        store @table[%wild + 16], 99
        barrier
        %kept = load i32 @table[0]
        store @out[%mine], %kept",
    );
    assert_eq!(run(&lowered(&function, 1), [1, 1, 1], 1)[..16], Vec::from_iter(0..16));
}

#[test]
fn narrow_workgroups_share_waves() {
    for width in [1, 3, 4, 12] {
        let function = parse(&format!(
            "workgroup {width}
            %group = builtin group_x
            %local = builtin local_x
            %start = mul %group, {width}
            %x = add %start, %local
            %at = shl %x, 2
            store @out[%at], %x"
        ));
        let mut after = check(&function, [16, 1, 1], 1);
        // With each store turned into one of the lane's number, the output shows the waves.
        let lane = after.body.values().find(|&at| after.body[at].op == Op::Builtin).unwrap();
        after.body.insts.iter_mut().filter(|inst| inst.op == Op::Store).for_each(|inst| *inst = inst.with_stored(lane));
        assert_eq!(run(&after, [16, 1, 1], 16)[..16 * width], Vec::from_iter((0..16 * width as u32).map(|x| x % 8)));
    }
}

/// The first wave waits for the last, between barriers that the second wave never reaches.
#[test]
fn a_polling_loop_lets_other_waves_run() {
    let function = parse(
        "workgroup 32
        region @flag = workgroup 4
        %me = builtin local_x
        %group = builtin group_x
        %wave = lshr %me, 3
        block ^return
          store @flag[0], 0 volatile
          barrier
          %second = eq %wave, 1
          break ^return if %second
          block
            %other = ne %me, 31
            break if %other
            %ticket = add %group, 7
            store @flag[0], %ticket volatile
          end
          block ^seen
            loop
              %flag = load i32 @flag[0] volatile
              %set = ne %flag, 0
              break ^seen %flag if %set
            continue
          end %value
          barrier
          store @flag[0], 0 volatile
          %row = shl %group, 5
          %index = add %row, %me
          %at = shl %index, 2
          store @out[%at], %value
        end",
    );
    let after = check(&function, [4, 1, 1], 4);
    assert_eq!((after.subgroup_size, run(&after, [4, 1, 1], 4)[96]), (8, 10));
}

#[test]
fn a_retry_loop_is_not_polling_but_a_lock_is() {
    let kernel = |expected: &str| {
        parse(&format!(
            "workgroup 32
            block ^done
              loop %seen = 0
                %more = add %seen, 1
                %found = compare_exchange @out[0], %more, {expected}
                %won = eq %found, {expected}
                break ^done if %won
              continue %found
            end"
        ))
    };
    assert_eq!(count(&check(&kernel("%seen"), [2, 1, 1], 1), Op::Yield), 0);
    assert_ne!(count(&lowered(&kernel("0"), 1), Op::Yield), 0);
}

#[test]
fn a_read_polls_only_if_no_barrier_parts_it_from_the_writes() {
    let yields = |[before, between]: [&str; 2]| {
        let function = parse(&format!(
            "workgroup 32
            region @flag = workgroup 4
            block ^done
              loop %round = 0
                {before}
                store @flag[0], 1 volatile
                {between}
                block ^seen
                  loop
                    %flag = load i32 @flag[0] volatile
                    %set = ne %flag, 0
                    break ^seen if %set
                  continue
                end
                %next = add %round, 1
                %last = eq %next, 3
                break ^done if %last
              continue %next
            end"
        ));
        count(&check(&function, [1, 1, 1], 1), Op::Yield) > 0
    };
    // With no barrier before it, the next round's store runs beside the read.
    assert_eq!([["barrier", "barrier"], ["barrier", ""], ["", "barrier"]].map(yields), [false, true, true]);
}

#[test]
fn a_long_chain_widens_the_wave_unless_subgroups_show() {
    let kernel = |last: &str| {
        parse(&format!(
            "workgroup 64
            %me = builtin local_x
            %mine = shl %me, 2
            %first = utof f32 %me
            block ^done
              loop %i = 0, %x = %first
                %root = sqrt %x
                %next = add %i, 1
                %last = eq %next, 5
                break ^done %root if %last
              continue %next, %root
            end %result
            %stored = {last} %result
            store @out[%mine], %stored"
        ))
    };
    assert_eq!(check(&kernel("fneg"), [1, 1, 1], 4).subgroup_size, 32);
    assert_eq!(check(&kernel("read_first"), [1, 1, 1], 4).subgroup_size, 8);
}

#[test]
fn values_that_never_meet_share_a_slot() {
    let step = "%x = load i32 @out[%mine]\nbarrier\n%y = add %x, %me\nstore @out[%mine], %y\n";
    let kernel =
        |steps| parse(&format!("workgroup 32\n%me = builtin local_x\n%mine = shl %me, 2\n{}", step.repeat(steps)));
    let [one, many] = [1, 6].map(|steps| check(&kernel(steps), [1, 1, 1], 1).regions.pop().unwrap().size);
    assert_eq!(one, many);
}

#[test]
fn a_chain_that_stalls_widens_the_wave_even_if_it_then_spills() {
    let lanes = |steps: usize| {
        let loads = String::from_iter((0..40).map(|n| format!("%kept{n} = load i32 @in[%mine + {}]\n", 4 * n)));
        let roots = String::from_iter((0..steps).map(|n| format!("%x{} = sqrt %x{n}\n", n + 1)));
        let sums = String::from_iter((0..40).map(|n| format!("store @out[%mine + {}], %kept{n}\n", 256 * (n + 1))));
        let kernel = parse(&format!(
            "workgroup 64
            %me = builtin local_x
            %mine = shl %me, 2
            {loads}%x0 = utof f32 %me
            {roots}store @out[%mine], %x{steps}
            {sums}"
        ));
        check(&kernel, [1, 1, 1], 4).subgroup_size
    };
    assert_eq!([2, 20].map(lanes), [8, 16]);
}

#[test]
fn rows_share_a_wave_only_if_they_gather_the_same() {
    let kernel = |size: &str, across: &str| {
        parse(&format!(
            "workgroup {size}
             %x = builtin local_x \n %y = builtin local_y \n %index = builtin local_index \n %start = shl {across}, 4
             block \n loop %i = 0, %sum = %y
             %done = ule 16, %i \n if %done \n break %sum \n end
             %at = add %start, %i \n %a = load i32 @in[%at] \n %next = add %sum, %a \n %j = add %i, 4
             continue %j, %next \n end %total
             %own = shl %index, 2 \n store @out[%own], %total"
        ))
    };
    let has_rows = |size, across| {
        let after = check(&kernel(size, across), [1; 3], 4);
        let is_row_of_lane = |inst: &&Inst| inst.op == Op::LShr && after.body.constant(inst.right()) == Some(3);
        after.body.insts.iter().filter(is_row_of_lane).any(|inst| after.body[inst.left()].op == Op::Builtin)
    };
    assert!(has_rows("32, 4", "%x") && has_rows("32, 2", "%x"));
    assert!(!has_rows("32, 3", "%x") && !has_rows("32, 4", "%index"));
}

/// `%result` comes of a long loop that lanes leave at different times, with `before` and `after` around it.
fn sparse_loop(head: &str, before: &str, after: &str) -> Function {
    sparse_loop_of(50, head, before, after)
}

fn sparse_loop_of(length: u32, head: &str, before: &str, after: &str) -> Function {
    let steps = (0..length).map(|n| format!("%h{n} = lshr %w{n}, 13\n%w{} = add %h{n}, %first\n", n + 1));
    parse(&format!(
        "{head}
        %x = builtin local_index
        %group = builtin group_x
        %start = mul %group, 60
        %me = add %start, %x
        %mine = shl %me, 2
        %first = load i32 @in[%mine]
        {before}
        block ^done
          loop %i = 0, %w0 = %first
            %rounds = lshr %first, 28
            %is_over = eq %i, %rounds
            break ^done %w0 if %is_over
            {}%next = add %i, 1
          continue %next, %w{length}
        end %result
        {after}",
        String::from_iter(steps)
    ))
}

fn has_queues(function: &Function) -> bool {
    function.to_string().contains("queues")
}

#[test]
fn the_last_lanes_of_a_long_loop_wait_for_others_unless_subgroups_show() {
    for head in ["workgroup 60", "workgroup 5, 4, 3", "workgroup 1"] {
        for max_parts in [1, 4] {
            let kernel = sparse_loop(head, "", "store @out[%mine], %result");
            assert!(has_queues(&check(&kernel, [7, 1, 1], max_parts)), "{head}");
        }
    }
    let seen = sparse_loop("workgroup 60", "%sum = reduce add %first", "%r = add %result, %sum\nstore @out[%mine], %r");
    assert!(!has_queues(&check(&seen, [7, 1, 1], 1)));
}

#[test]
fn a_lane_that_waits_keeps_what_its_own_wave_read() {
    let before = "%turn = load i32 @out[0]\n%later = add %turn, 1\nstore @out[0], %later";
    let kernel = sparse_loop("workgroup 56", before, "%r = add %result, %turn\nstore @out[%mine + 4], %r");
    assert!(has_queues(&check(&kernel, [3, 1, 1], 1)));
}

#[test]
fn a_very_long_loop_counts_its_lanes_in_every_round_and_may_keep_many_values() {
    let before = String::from_iter((0..70).map(|n| format!("%kept{n} = mul %first, {}\n", 2 * n + 3)));
    let uses = String::from_iter((0..70).map(|n| format!("%result = xor %result, %kept{n}\n")));
    let kernel = |length| sparse_loop_of(length, "workgroup 60", &before, &format!("{uses}store @out[%mine], %result"));
    assert!(!has_queues(&check(&kernel(50), [7, 1, 1], 1)));
    let after = check(&kernel(900), [7, 1, 1], 2);
    let most_params =
        after.body.insts.iter().filter(|inst| inst.op == Op::Loop).map(|inst| after.body.uses(inst).len());
    // The loop over the queues has three, and the kernel's own has no counter of rounds added to its two.
    assert!(has_queues(&after) && most_params.max() == Some(3), "{after}");
}

#[test]
fn a_wide_subgroup_is_split_unless_its_lanes_may_count_on_running_in_step() {
    let lanes = |between: &str, last: &str| {
        let mut function = parse(&format!(
            "workgroup 32
            region @tile = workgroup 128
            %me = builtin local_x
            %mine = shl %me, 2
            %x = load i32 @in[%mine]
            store @tile[%mine], %x
            {between}
            %opposite = xor %mine, 124
            %y = load i32 @tile[%opposite]
            {last}
            store @out[%mine], %y"
        ));
        function.subgroup_size = 32;
        check(&function, [1; 3], 1).subgroup_size
    };
    assert_eq!(lanes("barrier", ""), 8);
    assert_eq!(lanes("", ""), 32);
    assert_eq!(lanes("barrier", "%y = reduce add %y"), 32);
    assert_eq!(lanes("barrier", "store @out[%mine], %x\n%y = load i32 @out[%opposite]"), 32);
}

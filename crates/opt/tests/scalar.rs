//! The shapes that `promote`, `dead`, `unroll` and `branches` leave. `random.rs` checks their meaning far more widely.

use std::fmt::Write;

use wavesmith_interp::run_words;
use wavesmith_ir::{Builder, Function, Op, Space, verify};
use wavesmith_opt::{Analysed, BranchPolicy, UnrollPolicy, dead, promote, promote_indexed};

type Pass = fn(&mut Analysed, &mut Builder) -> bool;

fn branches(function: &mut Analysed, builder: &mut Builder) -> bool {
    wavesmith_opt::branches(function, builder, &BranchPolicy { checked_bounds: true })
}

fn unroll(function: &mut Analysed, builder: &mut Builder) -> bool {
    wavesmith_opt::unroll(function, builder, &UnrollPolicy::CPU)
}

/// A kernel of eight invocations that each have `%me`, `%at` for their word of `@out`, and a condition `%odd`.
fn kernel(regions: &str, body: &str) -> Function {
    let text = format!(
        "workgroup 8 \n subgroup 8 \n region @out = buffer 0 \n {regions}
         %me = builtin local_x \n %at = shl %me, 2 \n %low = and %me, 1 \n %odd = ne %low, 0 \n {body}"
    );
    let function = text.parse().unwrap_or_else(|error| panic!("{error}"));
    verify(&function).unwrap();
    function
}

fn apply(passes: &[Pass], function: Function) -> Function {
    let mut function = Analysed::new(function);
    for pass in passes {
        pass(&mut function, &mut Builder::default());
        verify(&function).unwrap_or_else(|error| panic!("{error}\n{}", *function));
    }
    function.into_function()
}

fn changes(pass: Pass, function: Function) -> bool {
    pass(&mut Analysed::new(function), &mut Builder::default())
}

fn results(function: &Function) -> Vec<u32> {
    run_words(function, [1; 3], &[&[3, 1, 4, 1, 5, 9, 2, 6]]).remove(0)
}

/// The kernel after `passes`, which must not change its results.
#[track_caller]
fn optimised(passes: &[Pass], regions: &str, body: &str) -> Function {
    let before = kernel(regions, body);
    let after = apply(passes, before.clone());
    assert_eq!(results(&after), results(&before), "{after}");
    after
}

fn count(function: &Function, op: Op) -> usize {
    function.body.insts.iter().filter(|inst| inst.op == op).count()
}

/// The control markers and effects in order.
fn outline(function: &Function) -> String {
    let shown = function.body.insts.iter().filter(|inst| inst.has_effect() || inst.op.class() == Op::If.class());
    shown.map(|inst| inst.op.name()).collect::<Vec<_>>().join(" ")
}

/// A loop whose counter `%{name}` runs from 0 up to `bound`.
fn counted(name: &str, hint: &str, bound: &str, body: &str) -> String {
    format!(
        "block ^{name} \n loop {hint} %{name} = 0 \n %{name}_done = ule {bound}, %{name} \n break ^{name} if %{name}_done
         {body} \n %{name}_next = add %{name}, 1 \n continue %{name}_next \n end \n"
    )
}

mod promotion {
    use super::*;

    #[test]
    fn only_cells_that_are_written_and_read_later_get_parameters() {
        let body = "store @v[0], 1 \n store @v[4], 2 \n store @v[8], 3
                    block \n break if %odd \n store @v[0], %me \n store @v[8], %me \n break \n end
                    store @v[8], 4
                    %a = load i32 @v[0] \n %b = load i32 @v[4] \n %c = load i32 @v[8]
                    %ab = add %a, %b \n %abc = add %ab, %c \n store @out[%at], %abc";
        let function = optimised(&[promote], "region @v = private 12", body);
        assert_eq!(outline(&function), "block if break end break end param store");
        assert_eq!(function.regions[1].size, 0);
    }

    #[test]
    fn a_temporary_in_a_loop_is_no_parameter() {
        let round = "store @v[4], %i \n %t = load i32 @v[4] \n %sum = load i32 @v[0] \n %more = add %sum, %t
                     store @v[0], %more";
        let body =
            format!("store @v[0], 0 \n {} %r = load i32 @v[0] \n store @out[%at], %r", counted("i", "", "%me", round));
        let function = optimised(&[promote], "region @v = private 8", &body);
        assert_eq!(outline(&function), "block loop param param if break end continue end param store");
    }

    #[test]
    fn unwritten_and_outside_cells_read_as_zero() {
        let body =
            "store @v[8], 7 \n %a = load i32 @v[4] \n %b = load i32 @v[8] \n %c = or %a, %b \n store @out[%at], %c";
        assert_eq!(results(&apply(&[promote], kernel("region @v = private 8", body))), [0; 8]);
    }

    #[test]
    fn a_cell_may_change_type_but_not_width() {
        let body = "store @v[0], 1.0 \n %a = load i32 @v[0] \n store @w[0], 0x500000000:i64 \n %b = load i32 @w[4]
                    %c = add %a, %b \n store @out[%at], %c";
        let function = optimised(&[promote], "region @v = private 4 \n region @w = private 8", body);
        assert_eq!([function.regions[1].size, function.regions[2].size], [0, 8]);
    }

    #[test]
    fn a_small_indexed_array_becomes_selects_over_the_cells_that_its_stride_reaches() {
        let body = "store @v[4], 5 \n store @v[12], %me \n %index = shl %me, 3
                    %x = load i32 @v[%index + 4] \n store @out[%at], %x";
        assert_eq!(count(&optimised(&[promote], "region @v = private 16", body), Op::Load), 1);
        let function = optimised(&[promote_indexed], "region @v = private 16", body);
        assert_eq!([count(&function, Op::Load), count(&function, Op::Select)], [0, 2]);
    }

    #[test]
    fn an_array_of_constants_becomes_a_table() {
        let stores: String = (0..20).map(|n| format!("store @v[{}], {} \n", 4 * n, n * n)).collect();
        let body = format!("{stores} %x = load i32 @v[%at + 8] \n store @out[%at], %x");
        let function = optimised(&[promote_indexed], "region @v = private 80", &body);
        assert!(matches!(function.regions[1].space, Space::Constant(_)));
        assert_eq!(outline(&function), "store");
        let function = optimised(&[promote_indexed], "region @v = private 80", &format!("store @v[8], 1 \n {body}"));
        assert_eq!(function.regions[1].space, Space::Private);
    }

    #[test]
    fn many_cells_and_deep_nesting_add_no_needless_parameters() {
        const DEPTH: usize = 3000;
        let mut body = String::new();
        for level in 0..DEPTH {
            writeln!(body, "store @v[{}], %me \n block \n break if %odd", 4 * level).unwrap();
        }
        for level in (0..DEPTH).rev() {
            writeln!(body, "break \n end \n %x{level} = load i32 @v[{}] \n store @out[%at], %x{level}", 4 * level)
                .unwrap();
        }
        let function = optimised(&[promote], &format!("region @v = private {}", 4 * DEPTH), &body);
        assert_eq!([count(&function, Op::Param), count(&function, Op::Load)], [0, 0]);
    }
}

mod dead_code {
    use super::*;

    #[test]
    fn dead_and_trivial_cycles_of_parameters_go() {
        let body = "block ^exit
                      loop %i = 0, %same = %me, %unused = 1
                        %done = ule %me, %i
                        break ^exit %same, %unused, %i if %done
                        block \n break %same, %unused if %odd \n %twice = add %unused, %unused \n break %me, %twice
                        end %still, %more
                        %next = add %i, 1
                      continue %next, %still, %more
                    end %a, %b, %c
                    %sum = add %a, %c \n store @out[%at], %sum";
        assert_eq!(outline(&optimised(&[dead], "", body)), "block loop param if break end continue end param store");
    }

    #[test]
    fn a_long_shift_register_is_not_taken_for_trivial() {
        let first: String = (0..20).map(|n| format!(", %p{n} = 0")).collect();
        let shifted: String = (1..20).map(|n| format!(", %p{n}")).collect();
        let body = format!(
            "block \n loop %i = 0 {first} \n %done = eq %i, 25 \n break %p0 if %done \n %next = add %i, 1
             continue %next {shifted}, %i \n end %r \n store @out[%at], %r"
        );
        assert_eq!(results(&optimised(&[dead], "", &body)), [5; 8]);
    }

    #[test]
    fn memory_that_only_feeds_itself_goes() {
        let body = "%x = load i32 @s[%at] \n store @p[%at], %x \n %y = load i32 @p[0] \n store @s[%at], %y
                    %old = atomic add @s[0], 1 \n store @kept[%at], %me \n %z = load i32 @kept[%at] \n store @out[%at], %z";
        let regions = "region @s = workgroup 32 \n region @p = private 32 \n region @kept = workgroup 32";
        let function = optimised(&[dead], regions, body);
        assert_eq!(outline(&function), "store store");
        assert_eq!(function.regions.iter().map(|region| region.size).collect::<Vec<_>>(), [0, 0, 0, 32]);
    }

    #[test]
    fn an_idle_loop_goes_only_if_it_must_end() {
        for (exit, step, stays) in [
            ("ule %me, %i", "1", false),
            ("eq %me, %i", "-1", false),
            ("ule 1000, %i", "4", false),
            ("ule %me, %i", "0", true),
            ("ule %me, %i", "2", true),
            ("ult %me, %i", "1", true),
            ("ule -2, %i", "4", true),
            ("sle 0x7fffffff, %i", "2", true),
        ] {
            let body = format!(
                "block \n loop %i = 0 \n %done = {exit} \n break if %done \n %n = add %i, {step} \n continue %n \n end"
            );
            assert_eq!(count(&apply(&[dead], kernel("", &body)), Op::Loop) == 1, stays, "{exit}, step {step}");
        }
    }

    #[test]
    fn a_tidy_kernel_is_left_alone() {
        let function = kernel("", "block \n break if %odd \n store @out[%at], %me \n break \n end");
        assert!(!changes(dead, function));
    }
}

mod unrolling {
    use super::*;

    const ACCUMULATE: &str = "%x = load i32 @out[%at] \n %y = mul %x, 3 \n %z = add %y, %i \n store @out[%at], %z";

    fn stepping(hint: &str, first: u32, exit: &str, step: &str, body: &str) -> String {
        format!(
            "block \n loop {hint} %i = {first} \n %done = {exit} \n break if %done \n {body} \n %n = {step} \n continue %n \n end"
        )
    }

    #[test]
    fn any_step_is_evaluated() {
        for (first, exit, step, trips) in [
            (0, "ule 10, %i", "add %i, 3", 4),
            (64, "eq %i, 0", "lshr %i, 1", 7),
            (1, "ult 100, %i", "mul %i, 5", 3),
            (2, "slt %i, 0", "sub %i, 1", 3),
            (5, "ule 5, %i", "add %i, 1", 0),
        ] {
            let function = optimised(&[unroll], "", &stepping("", first, exit, step, ACCUMULATE));
            assert_eq!(outline(&function), vec!["store"; trips].join(" "));
        }
    }

    #[test]
    fn loops_that_never_end_or_refuse_are_left_alone() {
        for (hint, exit, step) in [
            ("unroll", "ule 4, %i", "add %i, 0"),
            ("unroll", "eq %i, 3", "add %i, 2"),
            ("unroll", "ule %me, %i", "add %i, 1"),
            ("dont_unroll", "ule 4, %i", "add %i, 1"),
            ("", "ule 100, %i", "add %i, 1"),
        ] {
            let function = kernel("", &stepping(hint, 0, exit, step, ACCUMULATE));
            assert!(!changes(unroll, function), "{hint} {exit} {step}");
        }
    }

    #[test]
    fn a_loop_that_strides_by_the_workgroup_is_counted() {
        for (exit, step, stores) in
            [("ule 8, %i", 8, 1), ("ule 20, %i", 8, 3), ("slt 16, %i", 8, 3), ("ule 20, %i", 4, 0)]
        {
            let body = stepping("", 0, exit, &format!("add %i, {step}"), ACCUMULATE).replace("%i = 0", "%i = %me");
            let function = optimised(&[unroll], "", &body);
            assert_eq!(
                [count(&function, Op::Loop), count(&function, Op::Store)],
                [usize::from(stores == 0), stores.max(1)]
            );
        }
    }

    #[test]
    fn other_exits_stay() {
        let body = counted("i", "", "3", &format!("%found = eq %i, %me \n break ^i if %found \n {ACCUMULATE}"));
        let function = optimised(&[unroll], "", &body);
        assert_eq!([Op::Loop, Op::If, Op::Store].map(|op| count(&function, op)), [0, 3, 3]);
    }

    #[test]
    fn a_tile_of_accumulators_is_promoted_but_its_outer_loop_stays() {
        let cell = |row, column| {
            format!(
                "%row{row} = shl %{row}, 5 \n %col{row} = shl %{column}, 2 \n %o{row} = add %row{row}, %col{row} \n"
            )
        };
        let tile =
            |row, column, body: &str| counted(row, "", "8", &counted(column, "", "8", &(cell(row, column) + body)));
        let body = tile("a", "b", "store @t[%oa], %b")
            + &counted(
                "k",
                "",
                "%me",
                &tile("c", "d", "%v = load i32 @t[%oc] \n %w = add %v, %k \n store @t[%oc], %w"),
            )
            + &tile(
                "e",
                "i",
                "%u = load i32 @t[%oe] \n %x = load i32 @out[%at] \n %s = add %x, %u \n store @out[%at], %s",
            );
        let function = optimised(&[unroll, promote], "region @t = private 256", &body);
        assert_eq!((count(&function, Op::Loop), function.regions[1].size), (1, 0));
    }

    #[test]
    fn an_inner_count_may_follow_an_outer_counter() {
        let function = optimised(&[unroll], "", &counted("j", "unroll", "5", &counted("i", "", "%j", ACCUMULATE)));
        assert_eq!(outline(&function), ["store"; 10].join(" "));
    }

    #[test]
    fn a_nest_that_would_fold_to_nothing_still_has_a_budget() {
        for follows_outer in [false, true] {
            let nest = (0..8).rev().fold(String::new(), |inner, n| {
                let bound = if follows_outer && n > 0 { format!("%i{}", n - 1) } else { "200".into() };
                counted(&format!("i{n}"), "unroll", &bound, &inner)
            });
            assert!(count(&apply(&[unroll], kernel("", &nest)), Op::Loop) > 0);
        }
    }

    #[test]
    fn a_small_stencil_unrolls_in_both_directions() {
        let tap = "%row = add %me, %j \n %pitch = length @out \n %start = mul %row, %pitch \n %left = add %start, %me
                   %column = add %left, %i \n %centred = add %column, 2 \n %o = shl %centred, 2 \n %x = load i32 @out[%o]
                   %y = mul %x, %x \n store @out[%at + 64], %y";
        let function = optimised(&[unroll], "", &counted("j", "", "5", &counted("i", "", "5", tap)));
        assert_eq!([count(&function, Op::Loop), count(&function, Op::Load)], [0, 25]);
    }

    #[test]
    fn growth_is_bounded() {
        let nest = |n: usize| {
            let (a, b) = (format!("a{n}"), format!("b{n}"));
            counted(&a, "unroll", "200", &counted(&b, "unroll", "200", &format!("store @out[%at], %{b}")))
        };
        let function = apply(&[unroll], kernel("", &(0..100).map(nest).collect::<String>()));
        assert!((1000..5000).contains(&count(&function, Op::Store)));
    }
}

mod branching {
    use super::*;

    const PLAIN_LOOP: &str = "block loop param if break end store continue end";

    #[test]
    fn each_shape_of_loop_gets_its_exit_at_the_top() {
        for round in [
            "block ^go \n break ^go if %more \n break ^exit \n end \n store @out[%at], %i",
            "block ^round \n if %more \n store @out[%at], %i \n break ^round \n end \n break ^exit \n end",
            "block ^round \n block ^go \n if %more \n break ^go \n end \n break ^exit \n end \n store @out[%at], %i
             break ^round \n end",
            "block ^round \n block ^merge \n if %more \n store @out[%at], %i \n break ^merge \n end \n break ^exit \n end
             break ^round \n end",
        ] {
            let body = format!("block ^exit \n loop %i = 0 \n %more = ult %i, %me \n {round} \n %n = add %i, 1 \n continue %n \n end");
            let function = optimised(&[branches], "", &body);
            assert_eq!(outline(&function), PLAIN_LOOP, "{round}");
            assert!(!changes(branches, function));
        }
    }

    #[test]
    fn an_inverted_condition_may_fold() {
        let body = "%never = ult -1, %me
                    block ^outer
                      block ^inner \n break ^inner if %never \n store @out[%at], 1 \n break ^outer \n end
                      store @out[%at], 2 \n break ^outer
                    end";
        assert_eq!(outline(&optimised(&[branches], "", body)), "store");
    }

    #[test]
    fn a_flag_for_the_first_round_goes() {
        for (step, expected) in
            [("", PLAIN_LOOP), ("store @out[%at], 9", "block loop param if break end store store continue end")]
        {
            let body = format!(
                "block ^exit \n loop %first = true, %before = 0
                   block \n break %before if %first \n {step} \n %stepped = add %before, 1 \n break %stepped \n end %i
                   %done = ule %me, %i \n break ^exit if %done \n store @out[%at], %i
                 continue false, %i \n end"
            );
            assert_eq!(outline(&optimised(&[branches, dead], "", &body)), expected);
        }
    }

    #[test]
    fn a_short_circuit_around_a_load_becomes_two_exits() {
        for decided in ["false", "%odd"] {
            let body = format!(
                "block ^skip
                   block \n if %odd \n %x = load i32 @out[%at] \n %big = ult 2, %x \n break %big \n end \n break {decided}
                   end %both
                   if %both \n store @out[%at], 0 \n break ^skip \n end
                   break ^skip
                 end"
            );
            let function = optimised(&[branches], "", &body);
            assert_eq!([count(&function, Op::Block), count(&function, Op::Param)], [1, 0], "{function}");
        }
    }

    #[test]
    fn cheap_choices_become_selects() {
        let body = "block ^r
                      if %odd \n %big = ult 4, %me \n break ^r 1 if %big \n %x = mul %me, 3 \n break ^r %x \n end
                      %y = load i32 @out[28] \n break ^r %y
                    end %r \n barrier \n store @out[%at], %r";
        assert_eq!(outline(&optimised(&[branches], "", body)), "barrier store");
        let unchecked: Pass = |f, b| wavesmith_opt::branches(f, b, &BranchPolicy { checked_bounds: false });
        assert_eq!(count(&optimised(&[unchecked], "", body), Op::If), 1);
    }

    #[test]
    fn gathers_divisions_and_subgroup_operations_stay_guarded() {
        for guarded in ["load i32 @out[%at]", "reduce add %me", "udiv 100, %me", "load i32 @out[0] volatile"] {
            let body =
                format!("block \n break 0 if %odd \n %x = {guarded} \n break %x \n end %r \n store @out[%at], %r");
            assert_eq!(count(&optimised(&[branches], "", &body), Op::If), 1, "{guarded}");
        }
    }

    #[test]
    fn a_block_starts_at_its_first_break() {
        let body =
            "block \n %x = mul %me, 7 \n store @out[%at], %x \n break if %odd \n store @out[%at], 1 \n break \n end
                    %y = mul %me, 7 \n %old = atomic add @out[%at], %y";
        let function = optimised(&[branches], "", body);
        assert_eq!(outline(&function), "store block if break end store break end atomic");
        assert_eq!(count(&function, Op::Mul), 1);
    }

    #[test]
    fn a_condition_is_known_inside_and_after_its_if_but_not_past_the_block() {
        let body = "%even = eq %low, 0
                    block ^b
                      if %odd \n break ^b if %even \n store @out[%at], 1 \n break ^b \n end
                      %x = select %even, 2, 3 \n store @out[%at], %x \n break ^b
                    end
                    %y = select %odd, 10, 20 \n %old = atomic add @out[%at], %y";
        let function = optimised(&[branches], "", body);
        assert_eq!([count(&function, Op::If), count(&function, Op::Select)], [1, 1]);
    }
}

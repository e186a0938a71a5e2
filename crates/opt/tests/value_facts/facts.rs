use wavesmith_opt::{Facts, Int};

use crate::{kernel, last_store};

const ANY: u64 = u32::MAX as u64;

/// What is known of the offset of the last store.
fn offset(lines: &str) -> Int {
    let function = kernel("i32", lines);
    *Facts::of(&function).offset(last_store(&function))
}

fn range(lines: &str) -> (u64, u64) {
    let offset = offset(lines);
    (offset.min, offset.max)
}

fn top_tested(first: &str, stays: &str, step: &str) -> (u64, u64) {
    range(&format!(
        "block ^done; loop %i = {first}; %c = {stays}; %stop = xor %c, true; break ^done if %stop
         store @shared[%i], 0; %next = {step}; continue %next; end"
    ))
}

fn bottom_tested(first: &str, step: &str, leaves: &str) -> (u64, u64) {
    range(&format!(
        "block ^done; loop %i = {first}; store @shared[%i], 0; %next = {step}; %c = {leaves}; break ^done if %c
         continue %next; end"
    ))
}

#[test]
fn seeds() {
    for (source, max) in [
        ("builtin local_x", 255),
        ("builtin local_y", 0),
        ("builtin lane", 15),
        ("builtin subgroup", 15),
        ("builtin group_x", ANY),
        ("length @x", ANY / 2),
        ("load u8 i32 @x[%me]", 255),
        ("load s8 i32 @x[%me]", ANY),
        ("ballot true word 0", 0xffff),
        ("reduce add %me cluster 16", 255 * 16),
        ("shuffle %me, %x", ANY),
    ] {
        assert_eq!(range(&format!("%a = {source}; store @shared[%a], 0")), (0, max), "{source}");
    }
}

#[test]
fn counted_loops_bound_their_counters() {
    assert_eq!(top_tested("0", "slt %i, 10", "add %i, 1"), (0, 9));
    assert_eq!(top_tested("0", "ult %i, 30", "add %i, 4"), (0, 28));
    assert_eq!(top_tested("0", "ne %i, 32", "add %i, 4"), (0, 28));
    assert_eq!(top_tested("%me", "slt %i, 1000", "add %i, 256"), (0, 999));
    assert_eq!(top_tested("0", "slt %i, %x", "add %i, 1"), (0, ANY / 2 - 1));
    assert_eq!(top_tested("9", "sle 0, %i", "add %i, -1"), (0, 9));
    assert_eq!(top_tested("128", "ne %i, 0", "lshr %i, 1"), (1, 128));
    assert_eq!(top_tested("128", "slt 0, %i", "sdiv %i, 2"), (1, 128));
    assert_eq!(top_tested("2", "sle %i, 256", "shl %i, 1"), (2, 256));
    assert_eq!(bottom_tested("0", "add %i, 1", "eq %next, 16"), (0, 15));
    assert_eq!(bottom_tested("0", "add %i, 16", "ule 256, %next"), (0, 240));
    assert_eq!(bottom_tested("8", "add %i, -1", "eq %next, 0"), (1, 8));
}

#[test]
fn counters_that_may_wrap_are_not_bounded() {
    assert_eq!(top_tested("0", "sle %i, %x", "add %i, 1"), (0, ANY));
    assert_eq!(top_tested("0", "ne %i, 10", "add %i, 4"), (0, ANY - 3));
    assert_eq!(top_tested("0", "slt %i, 10", "add %i, %x"), (0, ANY));
}

#[test]
fn a_guard_outlives_the_block_that_continue_leaves() {
    let lines = "block ^done; loop %i = 0; block ^round; %stop = sle 8, %i; break ^done if %stop
        %skip = eq %x, %i; break ^round if %skip; store @out[0], 0; end
        store @shared[%i], 0; %next = add %i, 1; continue %next; end";
    assert_eq!(range(lines), (0, 7));
}

#[test]
fn guards_bound_offsets_but_not_values() {
    let function =
        kernel("i32", "%a = shl %me, 2; block; %c = ult %me, 128; if %c; store @shared[%a + 512], 0; break; end; end");
    let (facts, store) = (Facts::of(&function), last_store(&function));
    assert_eq!((facts.offset_max(store), facts.max(function.body[store].offset())), (1020, 1020));
    assert!(facts.is_in_bounds(&function, store));

    let function = kernel("i32", "block; %c = ule 8, %x; break if %c; %a = add %x, 1; store @shared[%a], 0; end");
    let (facts, store) = (Facts::of(&function), last_store(&function));
    assert_eq!((facts.offset_max(store), facts.max(function.body[store].offset())), (8, ANY));
}

#[test]
fn guards_end_with_their_constructs() {
    assert_eq!(range("block; %c = ule 8, %me; break if %c; store @out[0], 0; end; store @shared[%me], 0"), (0, 255));
    assert_eq!(range("block; %c = ult %me, 8; if %c; break; end; store @shared[%me], 0; end"), (8, 255));
    assert_eq!(range("block; %c = ult %x, 8; break %x if %c; break 9; end %a; store @shared[%a], 0"), (0, 9));
}

#[test]
fn a_guard_orders_a_difference() {
    let lines = |test| format!("block; %c = {test}; break if %c; %a = sub %me, %x; store @shared[%a], 0; end");
    assert_eq!(range(&lines("ult %me, %x")), (0, 255));
    assert_eq!(range(&lines("ult %x, %me")), (0, ANY));
}

#[test]
fn depth_loses_nothing() {
    let chain = "%a = add %a, 8;".repeat(1000);
    let known = offset(&format!("%a = shl %me, 3; {chain} store @shared[%a], 0"));
    assert_eq!((known.max, known.trailing_zeros()), (255 * 8 + 8000, 3));
}

#[test]
fn a_slow_fixpoint_is_given_up_soundly() {
    // Each round moves an unknown value one parameter along.
    let list = |item: fn(usize) -> String| (0..200).map(item).collect::<Vec<_>>().join(", ");
    let (params, next) =
        (list(|n| format!("%p{n} = 0")), list(|n| if n == 0 { "%x".into() } else { format!("%p{}", n - 1) }));
    let lines = format!(
        "block ^b; loop {params}; store @shared[%p199], 0; %c = eq %p199, 5; break ^b if %c; continue {next}; end"
    );
    assert_eq!(range(&lines), (0, ANY));
}

#[test]
fn nan_through_operations_and_loops() {
    let stored = |lines: &str| {
        let function = kernel("f32", &format!("{lines}; store @out[0], %r"));
        let (facts, value) = (Facts::of(&function), function.body[last_store(&function)].stored());
        (facts.never_nan(value), facts.never_signalling(value))
    };
    assert_eq!(stored("%r = fneg %x"), (false, false));
    assert_eq!(stored("%r = fadd %x, 1.0"), (false, true));
    assert_eq!(stored("%r = fadd %x, %y no_nan"), (true, true));
    assert_eq!(stored("%a = fmax %x, 0.0; %r = sqrt %a"), (true, true));
    assert_eq!(stored("%a = utof f32 %me; %r = fmul %a, 0.5"), (true, true));
    assert_eq!(stored("%a = utof f32 %me; %r = fdiv %a, %a"), (false, true));
    let running = |op| {
        format!("block ^b; loop %m = 0.0; %c = flt %y, %m; break ^b %m if %c; %n = {op} %m, %x; continue %n; end %r")
    };
    assert!(stored(&running("fmax")).0);
    assert_eq!(stored(&running("fadd")), (false, true));

    let round = |params: &str, lines: &str| {
        stored(&format!("block ^b; loop {params}; %c = flt %y, %z; break ^b %m if %c; {lines}; end %r"))
    };
    assert_eq!(round("%m = 0.0", "%a = fmax %m, %x; %n = fmul %a, 0.5; continue %n"), (true, true));
    assert_eq!(round("%m = 0.0", "%a = fmax %x, 0.0; %n = fadd %m, %a; continue %n"), (true, true));
    assert_eq!(round("%m = 0.0", "%a = fmax %x, -1.0; %n = fadd %m, %a; continue %n"), (false, true));
    assert_eq!(round("%m = 0.0, %p = 0.0, %q = 0.0", "continue %p, %q, %x"), (false, false));
    // Further than a guess looks ahead.
    let chain = "%n = fneg %n;".repeat(40);
    assert_eq!(round("%m = 0.0", &format!("%n = fadd %m, %x; {chain} continue %n")), (false, true));

    assert_eq!(stored("%r = fconvert f64 %x"), (false, true));
    assert_eq!(stored("%a = fmax %x, 0.0; %h = float_to_half i32 %a; %r = half_to_float f32 %h"), (true, true));
    let carried = |change: &str| {
        stored(&format!(
            "block ^b; loop %h = 0; %c = flt %y, %z; break ^b %h if %c; %m = half_to_float f32 %h; %a = fmax %m, %x
             %n = float_to_half i32 %a; %k = {change}; continue %k; end %e; %r = half_to_float f32 %e"
        ))
    };
    assert_eq!([carried("xor %n, 0x8000"), carried("xor %n, 0x4000")], [(true, true), (false, true)]);
}

#[test]
fn a_slow_fixpoint_of_floats_costs_the_integers_nothing() {
    let list = |item: fn(usize) -> String| (0..200).map(item).collect::<Vec<_>>().join(", ");
    let (params, next) =
        (list(|n| format!("%p{n} = 1.0")), list(|n| if n == 199 { "%x".into() } else { format!("%p{}", n + 1) }));
    let lines = format!(
        "block ^b; loop %i = 0, {params}; store @shared[%i], %p0; %j = add %i, 4; %c = eq %j, 64; break ^b if %c
         continue %j, {next}; end"
    );
    let function = kernel("f32", &lines);
    let (facts, store) = (Facts::of(&function), last_store(&function));
    assert_eq!((facts.offset_max(store), facts.never_nan(function.body[store].stored())), (60, false));
}

#[test]
fn a_guard_on_a_product_bounds_its_factor_unless_it_may_wrap() {
    let guarded = |mask: u32| {
        range(&format!(
            "%a = and %x, {mask}; %b = shl %a, 2; block; %p = ule 16, %b; break if %p; store @shared[%a], 0; end"
        ))
    };
    assert_eq!(guarded(0x3fff_ffff), (0, 3));
    assert_eq!(guarded(0x7fff_ffff), (0, 0x7fff_ffff));
}

#[test]
fn a_guard_on_a_sum_bounds_its_regrouped_terms() {
    let guarded = |offset: &str| {
        range(&format!(
            "%a = shl %x, 2; %b = shl %y, 2; %c = mul %z, 64; %d = shl %u, 6; {offset}
             block; %column = add %x, %y; %p = ule 16, %column; break if %p; %row = add %z, %u; %q = ule 4, %row
             break if %q; store @shared[%at + 8], 0; end"
        ))
    };
    assert_eq!(guarded("%at = add %a, %b"), (8, 68));
    assert_eq!(guarded("%e = add %a, %c; %f = add %b, %d; %at = add %e, %f"), (8, 260));
    assert_eq!(guarded("%at = sub %a, %b"), (0, ANY - 3));
}

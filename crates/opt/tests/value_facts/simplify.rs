use wavesmith_ir::{Builder, Flags, Function, Op};
use wavesmith_opt::{Analysed, simplify};

use crate::{INTEGERS, after, count, float_outputs, formula, kernel, last_store, outputs, result};

/// Simplifies lines that define `%r`, and checks that no result changes.
fn simplified(ty: &str, lines: &str) -> Function {
    let before = kernel(ty, &format!("{lines}; store @out[%mine], %r"));
    let function = after(&before, simplify);
    if ty == "f32" {
        assert_eq!(float_outputs(&before), float_outputs(&function), "{lines}");
    } else {
        assert_eq!(outputs(&before, &INTEGERS), outputs(&function, &INTEGERS), "{lines}");
    }
    function
}

fn check(ty: &str, rows: &[(&str, &str)]) {
    for (lines, expected) in rows {
        assert_eq!(result(&simplified(ty, lines)), *expected, "{lines}");
    }
}

#[test]
fn masks_clamps_and_comparisons() {
    check(
        "i32",
        &[
            ("%r = and %me, 255", "me"),
            ("%r = and %me, 127", "and(me, 127)"),
            ("%a = lshr %x, 24; %r = and %a, 255", "lshr(x, 24)"),
            ("%r = umin %me, 255", "me"),
            ("%r = umin %me, 254", "umin(me, 254)"),
            ("%r = smax %me, 0", "me"),
            ("%r = urem %me, 300", "me"),
            ("%r = urem %me, 200", "umin(add(me, -200), me)"),
            ("%c = ult %me, 256; %r = select %c, %x, %y", "x"),
            ("%a = shl %x, 1; %c = eq %a, 7; %r = select %c, %x, %y", "y"),
            ("%a = and %y, 31; %r = shl %x, %a", "shl(x, y)"),
            ("%a = and %y, 15; %r = shl %x, %a", "shl(x, and(y, 15))"),
            ("%a = shl %x, 8; %b = add %a, %me; %r = and %b, 255", "me"),
            ("%a = and %x, -256; %b = add %a, %me; %r = lshr %b, 8", "lshr(x, 8)"),
            ("%a = and %x, -128; %b = add %a, %me; %r = lshr %b, 8", "lshr(add(and(x, -128), me), 8)"),
        ],
    );
}

#[test]
fn signed_operations_on_non_negative_values() {
    check(
        "i32",
        &[
            ("%r = sdiv %me, 4", "lshr(me, 2)"),
            ("%r = srem %me, 4", "and(me, 3)"),
            ("%r = sdiv %me, 3", "udiv(me, 3)"),
            ("%r = sdiv %x, 4", "sdiv(x, 4)"),
            ("%r = sdiv %me, %x", "sdiv(me, x)"),
            ("%r = ashr %me, %x", "lshr(me, x)"),
            ("%r = sext i64 %me", "zext(me)"),
            ("%r = utof f32 %me", "stof(me)"),
            ("%r = utof f32 %x", "utof(x)"),
            ("%a = mul %me, 12; %r = udiv %a, 3", "shl(me, 2)"),
            ("%a = mul %x, 12; %r = udiv %a, 3", "udiv(mul(x, 12), 3)"),
        ],
    );
}

#[test]
fn bytes() {
    check(
        "i32",
        &[
            ("%a = lshr %x, 8; %b = trunc i8 %a; %r = zext i32 %b", "and(lshr(x, 8), 255)"),
            ("%a = lshr %x, 24; %b = trunc i8 %a; %r = zext i32 %b", "lshr(x, 24)"),
            ("%a = ashr %x, 24; %r = and %a, 255", "lshr(x, 24)"),
            ("%a = ashr %x, 24; %b = trunc i8 %a; %r = sext i32 %b", "ashr(x, 24)"),
            ("%a = shl %x, 24; %b = ashr %a, 24; %r = and %b, 15", "and(x, 15)"),
            ("%a = shl %me, 16; %r = ashr %a, 16", "me"),
            ("%a = shl %me, 24; %r = ashr %a, 24", "ashr(shl(me, 24), 24)"),
            ("%a = shl %me, 5; %r = lshr %a, 3", "shl(me, 2)"),
            ("%a = and %x, 255; %r = trunc i8 %a", "trunc(x)"),
        ],
    );
}

#[test]
fn wide_arithmetic_narrows() {
    check(
        "i32",
        &[
            ("%a = zext i64 %me; %r = mul %a, 1000", "zext(mul(me, 1000))"),
            ("%a = zext i64 %x; %r = mul %a, 1000", "mul(zext(x), 1000)"),
            ("%a = zext i64 %me; %r = add %a, -7", "sext(add(me, -7))"),
            ("%a = zext i64 %x; %r = udiv %a, 7", "zext(udiv(x, 7))"),
            ("%a = zext i64 %x; %b = zext i64 %y; %r = urem %a, %b", "zext(urem(x, y))"),
            ("%a = zext i64 %x; %b = zext i64 %y; %r = udiv %a, %b", "udiv(zext(x), zext(y))"),
            ("%a = sext i64 %x; %b = sext i64 %y; %r = srem %a, %b", "sext(srem(x, y))"),
            ("%a = sext i64 %x; %b = sext i64 %y; %r = sdiv %a, %b", "sdiv(sext(x), sext(y))"),
            ("%a = zext i64 %x; %b = zext i64 %y; %c = slt %a, %b; %r = select %c, 1, 2", "select(ult(x, y), 1, 2)"),
            ("%a = zext i64 %x; %r = lshr %a, %me", "lshr(zext(x), me)"),
            ("%a = sext i64 %x; %r = stof f32 %a", "stof(x)"),
            ("%a = sext i64 %x; %r = utof f32 %a", "utof(sext(x))"),
        ],
    );
}

#[test]
fn selects_become_minima_and_maxima() {
    check(
        "i32",
        &[
            ("%c = ult %x, %y; %r = select %c, %x, %y", "umin(x, y)"),
            ("%c = sle %x, %y; %r = select %c, %y, %x", "smax(x, y)"),
            ("%c = slt %x, 0; %n = sub 0, %x; %r = select %c, %n, %x", "smax(sub(0, x), x)"),
            ("%c = slt %x, 0; %n = sub 0, %x; %r = select %c, %x, %n", "select(slt(x, 0), x, sub(0, x))"),
        ],
    );
    check(
        "f32",
        &[
            ("%c = flt %x, %y; %r = select %c, %x, %y", "select(flt(x, y), x, y)"),
            ("%a = fmin %x, 9.0; %c = flt %a, 1.0; %r = select %c, 1.0, %a", "fmax(fmin(x, 9), 1)"),
            (
                "%a = fmin %x, 9.0; %c = flt %a, 0.0; %r = select %c, 0.0, %a",
                "select(flt(fmin(x, 9), 0), 0, fmin(x, 9))",
            ),
        ],
    );
}

#[test]
fn minima_are_marked_with_what_is_proven() {
    let flags = |lines| {
        let function = simplified("f32", lines);
        function.body[function.body[last_store(&function)].stored()].flags
    };
    assert_eq!(flags("%r = fmin %x, %y"), Flags::NONE);
    assert_eq!(flags("%r = fmax %x, 1.0"), Flags::NO_SIGNED_ZERO);
    assert_eq!(flags("%a = fmin %x, 1.0; %r = fmax %a, 0.0"), Flags::NO_NAN);
    assert_eq!(flags("%a = fmax %x, 0.0; %r = fmin %a, 1.0"), Flags::NO_NAN | Flags::NO_SIGNED_ZERO);
}

#[test]
fn floats() {
    check(
        "f32",
        &[
            ("%a = sqrt %y; %r = fdiv %x, %a", "fdiv(x, sqrt(y))"),
            ("%a = roundzero %x; %r = ftos i32 %a", "ftos(x)"),
            ("%a = floor %x; %r = ftou i32 %a", "ftou(x)"),
            ("%a = floor %x; %r = ftos i32 %a", "ftos(floor(x))"),
            ("%a = utof f32 %me; %r = ftos i32 %a", "me"),
            ("%a = utof f32 %me; %r = fabs %a", "stof(me)"),
        ],
    );
    let quotient = kernel("f32", "%a = sqrt %y approximate; %r = fdiv %x, %a approximate; store @out[0], %r");
    assert_eq!(result(&after(&quotient, simplify)), "fmul(rsqrt(y), x)");
}

#[test]
fn disjoint_bits_are_added_only_in_offsets() {
    let offset = |low: &str| {
        let lines = format!("%a = shl %x, 8; %b = or %a, {low}; %c = shl %b, 2; store @out[%c], 0");
        let function = after(&kernel("i32", &lines), simplify);
        formula(&function, function.body[last_store(&function)].offset())
    };
    assert_eq!(offset("%me"), "shl(add(me, shl(x, 8)), 2)");
    assert_eq!(offset("%mine"), "shl(or(shl(me, 3), shl(x, 8)), 2)");
    check("i32", &[("%a = shl %x, 8; %r = or %a, %me", "or(me, shl(x, 8))")]);
}

#[test]
fn guards_decide_inner_tests_and_masks() {
    let lines = "block ^b; %c = ule 8, %x; break ^b 0 if %c; %d = ult 9, %x; break ^b 1 if %d
        %a = and %x, 7; break ^b %a; end %r";
    let function = simplified("i32", lines);
    assert_eq!((count(&function, Op::If), count(&function, Op::And)), (1, 0));
}

#[test]
fn a_parameter_that_never_changes_is_its_constant() {
    let lines = "block ^b; loop %i = 0, %k = 4; %c = ule 3, %i; break ^b %k if %c; %j = add %i, 1
        continue %j, %k; end %r";
    check("i32", &[(lines, "4")]);
}

#[test]
fn a_body_with_nothing_to_gain_is_left_alone() {
    let mut function = Analysed::new(kernel("i32", "%r = mul %x, %y; store @out[%mine], %r"));
    assert!(!simplify(&mut function, &mut Builder::default()));
}

#[test]
fn shifts_and_masks_merge() {
    check(
        "i32",
        &[
            ("%a = and %x, 31; %r = sub %x, %a", "and(x, -32)"),
            ("%a = and %y, 31; %r = sub %x, %a", "sub(x, and(y, 31))"),
            ("%a = and %x, 15; %b = and %x, 12; %r = sub %a, %b", "and(x, 3)"),
            ("%a = lshr %x, 1; %b = shl %a, 4; %r = and %b, 24", "and(shl(x, 3), 16)"),
            ("%a = shl %x, 4; %b = lshr %a, 12; %r = and %b, 255", "and(lshr(x, 8), 255)"),
            (
                "%a = lshr %x, 5; %b = and %a, 1; %c = ne %b, 0; %r = select %c, %y, %z",
                "select(ne(and(x, 32), 0), y, z)",
            ),
            ("%c = ult %x, %y; %a = select %c, 1, 0; %r = utof f32 %a", "select(ult(x, y), 1, 0)"),
        ],
    );
}

#[test]
fn constants_leave_the_quotients_in_offsets() {
    let offset = |lines: &str| {
        let before = kernel("i32", &format!("{lines}; %r = load i32 @z[%at]; store @out[%mine], %r"));
        let function = after(&before, simplify);
        assert_eq!(outputs(&before, &INTEGERS), outputs(&function, &INTEGERS), "{lines}");
        let load = function.body[function.body[last_store(&function)].stored()];
        format!("{} + {}", formula(&function, load.offset()), load.displacement())
    };
    assert_eq!(offset("%a = add %me, 256; %at = lshr %a, 4"), "lshr(me, 4) + 16");
    assert_eq!(offset("%a = add %me, 24; %at = lshr %a, 4"), "lshr(add(me, 24), 4) + 0");
    assert_eq!(offset("%a = add %x, 256; %at = lshr %a, 4"), "lshr(add(x, 256), 4) + 0");
    assert_eq!(offset("%a = add %me, 24; %at = udiv %a, 12"), "udiv(me, 12) + 2");
    assert_eq!(offset("%a = add %me, 24; %at = urem %a, 12"), "urem(me, 12) + 0");
    assert_eq!(offset("%a = add %x, 8; %at = and %a, -4"), "and(x, -4) + 8");
    assert_eq!(
        offset("%a = add %x, 16; %b = add %a, %y; %c = lshr %b, 2; %at = shl %c, 4"),
        "shl(lshr(add(x, y), 2), 4) + 64"
    );
}

#[test]
fn a_guard_fixes_an_offset() {
    let function =
        after(&kernel("i32", "block; %c = ne %me, 2; break if %c; store @shared[%mine + 4], %x; end"), simplify);
    let store = function.body[last_store(&function)];
    assert_eq!((formula(&function, store.offset()), store.displacement()), ("0".into(), 20));
}

#[test]
fn clamps_bound_conversions() {
    let unorm = |flags| {
        format!(
            "%a = fmax %x, 0.0 {flags}; %b = fmin %a, 1.0; %c = fmul %b, 255.0; %d = roundeven %c; %e = ftou i32 %d; %r = and %e, 255"
        )
    };
    check(
        "f32",
        &[
            (&unorm(""), "ftos(roundeven(fmul(fmin(fmax(x, 0), 1), 255)))"),
            (&unorm("no_nan"), "and(ftou(roundeven(fmul(fmin(fmax(x, 0), 1), 255))), 255)"),
            ("%a = fmin %x, 9.5; %b = ftos i32 %a; %r = smin %b, 9", "ftos(fmin(x, 9.5))"),
            ("%a = fmin %x, 9.5; %b = ftos i32 %a; %r = umin %b, 9", "umin(ftos(fmin(x, 9.5)), 9)"),
        ],
    );
}

#[test]
fn float_constants_join_only_where_they_may() {
    check(
        "f32",
        &[
            ("%a = fneg %x; %r = fmul %a, 3.0", "fmul(x, -3)"),
            ("%a = fmul %x, 3.0; %r = fneg %a", "fmul(x, -3)"),
            ("%a = fmul %x, 3.0; %r = fmul %a, 5.0 reassociate", "fmul(fmul(x, 3), 5)"),
        ],
    );
    let loose = |first: &str, second: &str| {
        let lines = format!("%a = {first} reassociate; %r = {second} reassociate; store @out[0], %r");
        after(&kernel("f32", &lines), simplify)
    };
    assert_eq!(result(&loose("fmul %x, 3.0", "fmul %a, 5.0")), "fmul(x, 15)");
    assert_eq!(result(&loose("fsub %x, 3.0", "fadd %a, 5.0")), "fadd(x, 2)");
    assert_eq!(count(&loose("fmul %x, 1e30", "fmul %a, 1e30"), Op::FMul), 2);
}

#[test]
fn a_constant_in_clear_low_bits_goes_to_the_remainder() {
    check(
        "i32",
        &[
            ("%a = shl %x, 2; %b = add %a, 3; %r = udiv %b, 28", "udiv(shl(x, 2), 28)"),
            ("%a = shl %x, 2; %b = add %a, 3; %r = urem %b, 28", "add(urem(shl(x, 2), 28), 3)"),
            ("%a = shl %x, 2; %b = add %a, 3; %r = udiv %b, 14", "udiv(add(shl(x, 2), 3), 14)"),
            ("%a = shl %x, 1; %b = add %a, 3; %r = udiv %b, 28", "udiv(add(shl(x, 1), 3), 28)"),
        ],
    );
}

#[test]
fn a_place_within_a_step_does_not_decide_a_bound_that_is_a_whole_step() {
    let compared = |within: u32, test: &str| {
        let lines =
            format!("%a = and %x, -16; %b = and %y, {within}; %s = add %a, %b; %c = {test}; %r = select %c, 5, 9");
        result(&simplified("i32", &lines)).contains("add")
    };
    for test in ["ult %s, 32", "ule 32, %s", "slt %s, -64", "sle 0, %s"] {
        assert!(!compared(15, test) && compared(16, test), "{test}");
    }
    assert!(["ult %s, 40", "ule %s, 32", "ult 32, %s"].into_iter().all(|test| compared(15, test)));
}

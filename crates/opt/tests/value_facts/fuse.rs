use wavesmith_ir::{Function, Op, Ty};
use wavesmith_opt::{FusePolicy, Sharing, fuse};

use crate::{after, count, float_outputs, kernel, outputs, result};

const STRICT: &str = "";
const DEFAULT: &str = "contract approximate";
const FAST: &str = "contract reassociate no_nan no_infinity no_signed_zero approximate";
/// `NoContraction` in the fast mode.
const PRECISE: &str = "no_nan no_infinity no_signed_zero approximate";

const WIDE: FusePolicy = FusePolicy { fused: &[Ty::F32, Ty::F64], absorbed: &[], ..FusePolicy::NATIVE };
const SINGLE: FusePolicy = FusePolicy { sharing: Sharing::SingleUse, ..WIDE };
const MIXED: FusePolicy = FusePolicy { fused: &[Ty::F16, Ty::F32], absorbed: &[(Ty::F16, Ty::F32)], ..SINGLE };
const AGGRESSIVE: FusePolicy = FusePolicy { sharing: Sharing::Aggressive, ..MIXED };
const UNFUSED: FusePolicy = FusePolicy { unfused: &[Ty::F32], ..MIXED };

/// Each `*` and `+` in `lines` stands for the flags of a multiply and of a sum. `%h` and `%k` are `%x` and `%y` as f16.
fn source(lines: &str, multiply: &str, sum: &str) -> Function {
    let lines = lines.replace('*', multiply).replace('+', sum);
    kernel("f32", &format!("%h = fconvert f16 %x; %k = fconvert f16 %y; {lines}; store @out[%mine], %r"))
}

fn fused(function: &Function, policy: &FusePolicy) -> Function {
    after(function, |function, builder| fuse(function, builder, policy))
}

fn outcome(lines: &str, multiply: &str, sum: &str, policy: &FusePolicy) -> String {
    let formula = result(&fused(&source(lines, multiply, sum), policy));
    let short = formula.replace("fconvert(x)", "h").replace("fconvert(y)", "k");
    short.replace("fconvert(h)", "eh").replace("fconvert(k)", "ek")
}

fn refuses(lines: &str, multiply: &str, sum: &str, policy: &FusePolicy) -> bool {
    let function = source(lines, multiply, sum);
    fused(&function, policy) == function
}

const PLAIN: [(&str, &str); 6] = [
    ("%p = fmul %x, %y *; %r = fadd %p, %z +", "fma(x, y, z)"),
    ("%p = fmul %x, %y *; %r = fadd %z, %p +", "fma(x, y, z)"),
    ("%p = fmul %x, %y *; %r = fsub %p, %z +", "fma(x, y, fneg(z))"),
    ("%p = fmul %x, %y *; %r = fsub %z, %p +", "fma(fneg(x), y, z)"),
    ("%p = fmul %x, %y *; %n = fneg %p; %r = fsub %n, %z +", "fma(fneg(x), y, fneg(z))"),
    ("%p = fmul %x, %y *; %n = fneg %p; %r = fsub %z, %n +", "fma(x, y, z)"),
];

const WIDENED: [(&str, &str); 7] = [
    ("%p = fmul %h, %k *; %e = fconvert f32 %p; %r = fadd %z, %e +", "fma(eh, ek, z)"),
    ("%p = fmul %h, %k *; %e = fconvert f32 %p; %r = fsub %e, %z +", "fma(eh, ek, fneg(z))"),
    ("%p = fmul %h, %k *; %e = fconvert f32 %p; %r = fsub %z, %e +", "fma(ek, fneg(eh), z)"),
    ("%p = fmul %h, %k *; %n = fneg %p; %e = fconvert f32 %n; %r = fsub %e, %z +", "fma(ek, fneg(eh), fneg(z))"),
    ("%p = fmul %h, %k *; %e = fconvert f32 %p; %n = fneg %e; %r = fsub %n, %z +", "fma(ek, fneg(eh), fneg(z))"),
    ("%p = fmul %h, %k *; %n = fneg %p; %e = fconvert f32 %n; %r = fsub %z, %e +", "fma(eh, ek, z)"),
    ("%p = fmul %h, %k *; %e = fconvert f32 %p; %n = fneg %e; %r = fsub %z, %n +", "fma(eh, ek, z)"),
];

const NESTED: [(&str, &str); 2] = [
    ("%p = fmul %u, %v *; %f = fma %x, %y, %p *; %r = fadd %f, %z +", "fma(x, y, fma(u, v, z))"),
    ("%p = fmul %u, %v *; %f = fma %x, %y, %p *; %r = fsub %f, %z +", "fma(x, y, fma(u, v, fneg(z)))"),
];

const NESTED_WIDENED: [(&str, &str); 2] = [
    (
        "%p = fmul %h, %k *; %e = fconvert f32 %p; %f = fma %u, %v, %e *; %r = fadd %f, %z +",
        "fma(u, v, fma(eh, ek, z))",
    ),
    (
        "%p = fmul %h, %k *; %f = fma %h, %h, %p *; %e = fconvert f32 %f; %r = fadd %z, %e +",
        "fma(eh, eh, fma(eh, ek, z))",
    ),
];

#[test]
fn both_the_multiply_and_the_sum_must_allow_contraction() {
    let rows = PLAIN.iter().map(|row| (row, &WIDE)).chain(WIDENED.iter().map(|row| (row, &MIXED)));
    for ((lines, expected), policy) in rows {
        for mode in [DEFAULT, FAST] {
            assert_eq!(outcome(lines, mode, mode, policy), *expected, "{lines}");
        }
        for (multiply, sum) in [(STRICT, STRICT), (PRECISE, FAST), (FAST, PRECISE), (STRICT, DEFAULT)] {
            assert!(refuses(lines, multiply, sum, policy), "{lines}");
        }
    }
}

#[test]
fn widening_needs_a_target_that_absorbs_it() {
    for (lines, _) in WIDENED.iter().chain(&NESTED_WIDENED) {
        assert!(refuses(lines, FAST, FAST, &FusePolicy { absorbed: &[], ..AGGRESSIVE }), "{lines}");
    }
}

#[test]
fn chains_need_reassociation_throughout() {
    let rows = NESTED.iter().map(|row| (row, &WIDE)).chain(NESTED_WIDENED.iter().map(|row| (row, &AGGRESSIVE)));
    for ((lines, expected), policy) in rows {
        assert_eq!(outcome(lines, FAST, FAST, policy), *expected, "{lines}");
        for other in [STRICT, DEFAULT, PRECISE] {
            assert!(refuses(lines, other, FAST, policy) && refuses(lines, FAST, other, policy), "{lines}");
        }
        for shared in ["%p", "%f"] {
            assert!(refuses(&format!("{lines}; store @shared[0], {shared}"), FAST, FAST, &AGGRESSIVE), "{lines}");
        }
    }
    assert!(NESTED_WIDENED.iter().all(|(lines, _)| refuses(lines, FAST, FAST, &MIXED)));
}

#[test]
fn a_chain_is_found_in_what_was_just_fused() {
    let lines = "%p = fmul %u, %v *; %q = fmul %x, %y *; %s = fsub %q, %p +; %r = fadd %s, %z +";
    assert_eq!(outcome(lines, FAST, FAST, &WIDE), "fma(x, y, fma(fneg(u), v, z))");
    assert_eq!(outcome(lines, DEFAULT, DEFAULT, &WIDE), "fadd(fma(x, y, fneg(fmul(u, v))), z)");
}

#[test]
fn a_subtracted_chain_needs_freedom_with_zeros() {
    let lines = "%p = fmul %u, %v *; %f = fma %x, %y, %p *; %r = fsub %z, %f +";
    assert_eq!(outcome(lines, FAST, FAST, &WIDE), "fma(fneg(x), y, fma(fneg(u), v, z))");
    assert!(refuses(lines, "contract reassociate", "contract reassociate", &WIDE));
}

#[test]
fn exact_products_keep_every_bit_and_the_sign_of_zero() {
    let values = std::array::from_fn(|n| [0.0f32, -0.0, 1.0, -1.0, 2.0, -2.0, -0.0][n % 7].to_bits().into());
    for (lines, _) in PLAIN.iter().chain(&WIDENED).chain(&NESTED).chain(&NESTED_WIDENED) {
        let function = source(lines, "contract reassociate", "contract reassociate");
        let (result, expected) = (fused(&function, &AGGRESSIVE), outputs(&function, &values));
        assert_eq!(count(&result, Op::FMul), 0, "{lines}");
        assert_eq!(outputs(&result, &values), expected, "{lines}");
    }
}

#[test]
fn the_unfused_form_changes_nothing_and_needs_no_flags() {
    for (lines, expected) in PLAIN {
        for mode in [STRICT, DEFAULT, FAST, PRECISE] {
            assert_eq!(outcome(lines, mode, mode, &UNFUSED), expected.replace("fma", "mad"));
        }
        let function = source(lines, STRICT, STRICT);
        assert_eq!(float_outputs(&fused(&function, &UNFUSED)), float_outputs(&function));
    }
    for (lines, expected) in WIDENED {
        assert!(refuses(lines, STRICT, STRICT, &UNFUSED), "{lines}");
        assert_eq!(outcome(lines, DEFAULT, DEFAULT, &UNFUSED), expected.replace("fma", "mad"));
    }
}

#[test]
fn shared_products_follow_the_policy() {
    let counts = |lines: &str| {
        [SINGLE, WIDE, AGGRESSIVE].map(|policy| {
            let function = fused(&source(lines, DEFAULT, DEFAULT), &policy);
            (count(&function, Op::FMul), count(&function, Op::Fma))
        })
    };
    let all_sums = "%p = fmul %x, %y *; %a = fadd %p, %z +; %r = fsub %a, %p +";
    assert_eq!(counts(all_sums), [(1, 0), (0, 2), (0, 2)]);
    assert_eq!(counts("%p = fmul %x, %y *; %a = fadd %p, %z +; %r = fdiv %a, %p"), [(1, 0), (1, 0), (1, 1)]);
    let squares = "%p = fmul %x, %x *; %q = fmul %y, %y *; %a = fadd %p, %q +; %b = fsub %q, %p +; %r = fdiv %a, %b";
    assert_eq!(counts(squares), [(2, 0), (1, 2), (1, 2)]);
    let less_used = "%q = fmul %u, %v *; %p = fmul %x, %y *; store @shared[0], %p; %r = fadd %p, %q +";
    assert_eq!(outcome(less_used, DEFAULT, DEFAULT, &AGGRESSIVE), "fma(u, v, fmul(x, y))");
}

#[test]
fn what_is_better_left_alone() {
    assert!(refuses("%p = fmul %x, %y *; %r = fsub %p, %p +", FAST, FAST, &AGGRESSIVE));
    assert!(refuses("%p = fmul %h, %k *; %r = fadd %p, %h +", FAST, FAST, &WIDE));
    let invariant = "%p = fmul %x, %y *; block ^b; loop %s = %z; %c = flt %u, %s; break ^b %s if %c
        %n = fadd %s, %p +; continue %n; end %r";
    assert!(refuses(invariant, FAST, FAST, &WIDE));
}

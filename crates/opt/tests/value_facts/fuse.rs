use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use wavesmith_ir::{Function, Op};
use wavesmith_opt::fuse;

use crate::{after, count, kernel, outputs, result};

const STRICT: &str = "";
const DEFAULT: &str = "contract approximate";
const FAST: &str = "contract reassociate no_nan no_infinity no_signed_zero approximate";
/// `NoContraction` in the fast mode.
const PRECISE: &str = "no_nan no_infinity no_signed_zero approximate";

/// Each `*` and `+` in `lines` stands for the flags of a multiply and of a sum. `%h` and `%k` are `%x` and `%y` as f16.
fn source(lines: &str, multiply: &str, sum: &str) -> Function {
    let lines = lines.replace('*', multiply).replace('+', sum);
    kernel("f32", &format!("%h = fconvert f16 %x; %k = fconvert f16 %y; {lines}; store @out[%mine], %r"))
}

fn outcome(lines: &str, multiply: &str, sum: &str) -> String {
    let formula = result(&after(&source(lines, multiply, sum), fuse));
    let short = formula.replace("fconvert(x)", "h").replace("fconvert(y)", "k");
    short.replace("fconvert(h)", "eh").replace("fconvert(k)", "ek")
}

fn refuses(lines: &str, multiply: &str, sum: &str) -> bool {
    let function = source(lines, multiply, sum);
    after(&function, fuse) == function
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
    for (lines, expected) in PLAIN.iter().chain(&WIDENED) {
        for mode in [DEFAULT, FAST] {
            assert_eq!(outcome(lines, mode, mode), *expected, "{lines}");
        }
        for (multiply, sum) in [(STRICT, STRICT), (PRECISE, FAST), (FAST, PRECISE), (STRICT, DEFAULT)] {
            assert!(refuses(lines, multiply, sum), "{lines}");
        }
    }
}

#[test]
fn chains_need_reassociation_throughout() {
    for (lines, expected) in NESTED.iter().chain(&NESTED_WIDENED) {
        assert_eq!(outcome(lines, FAST, FAST), *expected, "{lines}");
        for other in [STRICT, DEFAULT, PRECISE] {
            assert!(refuses(lines, other, FAST) && refuses(lines, FAST, other), "{lines}");
        }
        for shared in ["%p", "%f"] {
            assert!(refuses(&format!("{lines}; store @shared[0], {shared}"), FAST, FAST), "{lines}");
        }
    }
}

#[test]
fn a_chain_is_found_in_what_was_just_fused() {
    let lines = "%p = fmul %u, %v *; %q = fmul %x, %y *; %s = fsub %q, %p +; %r = fadd %s, %z +";
    assert_eq!(outcome(lines, FAST, FAST), "fma(x, y, fma(fneg(u), v, z))");
    assert_eq!(outcome(lines, DEFAULT, DEFAULT), "fadd(fma(x, y, fneg(fmul(u, v))), z)");
}

#[test]
fn a_subtracted_chain_needs_freedom_with_zeros() {
    let lines = "%p = fmul %u, %v *; %f = fma %x, %y, %p *; %r = fsub %z, %f +";
    assert_eq!(outcome(lines, FAST, FAST), "fma(fneg(x), y, fma(fneg(u), v, z))");
    assert!(refuses(lines, "contract reassociate", "contract reassociate"));
}

/// Their products and short sums are exact, even as f16, and many cancel.
fn small_values() -> [u64; 16] {
    std::array::from_fn(|n| [0.0f32, -0.0, 1.0, -1.0, 2.0, -2.0, -0.0][n % 7].to_bits().into())
}

/// Appends a random sum of products to `lines`, and names it.
fn random_sum(lines: &mut Vec<String>, random: &mut TestRng, depth: u32, leaves: &[&str]) -> String {
    let [x, y, flags] = [leaves, leaves, &["*", "*", "*", "*", "*", DEFAULT, STRICT]]
        .map(|choices| choices[random.next_u32() as usize % choices.len()]);
    let kind = if depth == 0 { 0 } else { random.next_u32() % 8 };
    let mut below = |depth, leaves| random_sum(lines, random, depth, leaves);
    let expression = match kind {
        0 => format!("fmul {x}, {y} {flags}"),
        1 => format!("fneg {}", below(depth - 1, leaves)),
        2 if leaves[0] != "%h" => format!("fconvert f32 {}", below(depth - 1, &["%h", "%k"])),
        2 | 3 => format!("fma {x}, {y}, {} {flags}", below(depth - 1, leaves)),
        _ => {
            let other = if kind < 6 { x.into() } else { below(depth / 2, leaves) };
            let mut sides = [below(depth - 1, leaves), other];
            sides.rotate_left(random.next_u32() as usize % 2);
            format!("{} {} {flags}", ["fadd", "fsub"][kind as usize % 2], sides.join(", "))
        }
    };
    let name = format!("%t{}", lines.len());
    lines.push(format!("{name} = {expression}"));
    name
}

#[test]
fn random_exact_sums_keep_every_bit_that_their_flags_ask_for() {
    let (random, values) = (&mut TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]), small_values());
    let mut reassociated = 0;
    for _ in 0..150 {
        let mut lines = Vec::new();
        let sum = random_sum(&mut lines, random, 5, &["%x", "%y", "%z", "%u", "%v"]);
        let lines = format!("{}; %r = copy {sum}", lines.join("; "));
        for (flags, ignored_zero) in [("contract reassociate approximate", 0), (FAST, 1 << 31)] {
            let function = source(&lines, flags, flags);
            let fused = after(&function, fuse);
            let [actual, expected] = [&fused, &function].map(|function| {
                let words = outputs(function, &values).into_iter();
                Vec::from_iter(words.map(|bits| if bits == ignored_zero { 0 } else { bits }))
            });
            assert!(actual == expected, "{function}\n{fused}");
            let contracted = after(&source(&lines, DEFAULT, DEFAULT), fuse);
            reassociated += usize::from(count(&fused, Op::FMul) < count(&contracted, Op::FMul));
        }
    }
    assert!(reassociated >= 20, "only {reassociated} sums went under a chain");
}

#[test]
fn exact_products_keep_every_bit_and_the_sign_of_zero() {
    let values = small_values();
    for (lines, _) in PLAIN.iter().chain(&WIDENED).chain(&NESTED).chain(&NESTED_WIDENED) {
        let function = source(lines, "contract reassociate", "contract reassociate");
        let (result, expected) = (after(&function, fuse), outputs(&function, &values));
        assert_eq!(count(&result, Op::FMul), 0, "{lines}");
        assert_eq!(outputs(&result, &values), expected, "{lines}");
    }
}

#[test]
fn a_shared_product_is_fused_only_if_the_multiply_goes() {
    let counts = |lines: &str| {
        let function = after(&source(lines, DEFAULT, DEFAULT), fuse);
        (count(&function, Op::FMul), count(&function, Op::Fma))
    };
    assert_eq!(counts("%p = fmul %x, %y *; %a = fadd %p, %z +; %r = fsub %a, %p +"), (0, 2));
    assert_eq!(counts("%p = fmul %x, %y *; %a = fadd %p, %z +; %r = fdiv %a, %p"), (1, 0));
    let squares = "%p = fmul %x, %x *; %q = fmul %y, %y *; %a = fadd %p, %q +; %b = fsub %q, %p +; %r = fdiv %a, %b";
    assert_eq!(counts(squares), (1, 2));
    let less_used = "%q = fmul %u, %v *; %p = fmul %x, %y *; store @shared[0], %p; %r = fadd %p, %q +";
    assert_eq!(outcome(less_used, DEFAULT, DEFAULT), "fma(u, v, fmul(x, y))");
}

#[test]
fn a_sum_goes_under_a_whole_chain_unless_a_loop_would_wait_for_it() {
    let chain = |x| format!("%p = fmul {x}, %v *; %f = fma %x, %y, %p *; %q = fmul {x}, %y *; %g = fsub %f, %q +");
    let once = format!("{}; %r = fadd %g, %z +", chain("%u"));
    assert_eq!(outcome(&once, FAST, FAST), "fma(fneg(u), y, fma(x, y, fma(u, v, z)))");
    let running = format!(
        "block ^b; loop %s = %z; %c = flt %u, %s; break ^b %s if %c; %w = load f32 @shared[%mine]; {}
        %n = fadd %s, %g +; continue %n; end %r",
        chain("%w")
    );
    assert_eq!(count(&after(&source(&running, FAST, FAST), fuse), Op::FAdd), 1);
}

#[test]
fn exact_f16_is_cheaper_unfused() {
    let lines = "%p = fmul %h, %k *; %r = fadd %p, %h +";
    assert_eq!(outcome(lines, DEFAULT, DEFAULT), "fma(h, k, h)");
    assert!(refuses(lines, "contract", "contract"));
}

#[test]
fn what_is_better_left_alone() {
    assert!(refuses("%p = fmul %x, %y *; %r = fsub %p, %p +", FAST, FAST));
    let invariant = "%p = fmul %x, %y *; block ^b; loop %s = %z; %c = flt %u, %s; break ^b %s if %c
        %n = fadd %s, %p +; continue %n; end %r";
    assert!(refuses(invariant, FAST, FAST));
}

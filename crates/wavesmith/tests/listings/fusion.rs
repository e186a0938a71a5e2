//! Each form of multiply-add. In `h * k` both are f16, and `f32` widens.

use wavesmith::{Bounds, FloatMode, Options};

use crate::Listings;

const OPERANDS: &str = "let a = x[i]; let b = x[i + 64]; let c = x[i + 128]; let d = x[i + 192]; let z = y[i];
    let h = f16(a); let k = f16(b); let m = f16(c); let n = f16(d);";

fn compiled(formula: &str, mode: FloatMode) -> Listings {
    let options = Options::new().bounds(Bounds::Unchecked).float_mode(mode);
    Listings::wgsl_with(&format!("{OPERANDS}\nout[i] = {formula};"), options)
}

/// Asserts that `formula` is these multiply-adds on x86, with `mixed` of them widening on AMD, and no other arithmetic.
#[track_caller]
fn fuses(formula: &str, mode: FloatMode, on_x86: &[&str], mixed: usize) {
    let code = compiled(formula, mode);
    for x86 in code.x86() {
        x86.has_exactly(on_x86.len(), " vf").lacks("vmulps").lacks("vaddps").lacks("vsubps").lacks("xor");
        for name in on_x86 {
            x86.has(name);
        }
    }
    code.gfx.has_exactly(on_x86.len(), "_fma").has_exactly(mixed, "v_fma_mix_f32");
    for separate in ["_mul_f", "_add_f", "_sub_f", "_subrev_f", "v_xor", "v_cvt_f32_f16"] {
        code.gfx.lacks(separate);
    }
}

/// Likewise in the fast mode, while the default mode keeps the last sum apart.
#[track_caller]
fn fuses_by_reassociating(formula: &str, on_x86: &[&str], mixed: usize) {
    fuses(formula, FloatMode::Fast, on_x86, mixed);
    for x86 in compiled(formula, FloatMode::Default).x86() {
        assert_eq!(x86.count("vaddps") + x86.count("vsubps"), 1, "{x86}");
    }
}

#[test]
fn a_product_and_a_sum() {
    fuses("a * b + z", FloatMode::Default, &["vfmadd"], 0);
    fuses("z + a * b", FloatMode::Default, &["vfmadd"], 0);
}

#[test]
fn a_widened_product_and_a_sum() {
    fuses("f32(h * k) + z", FloatMode::Default, &["vfmadd"], 1);
    fuses("z + f32(h * k)", FloatMode::Default, &["vfmadd"], 1);
}

#[test]
fn a_sum_goes_under_a_multiply_add() {
    for formula in ["fma(a, b, c * d) + z", "z + fma(a, b, c * d)", "a * b + c * d + z"] {
        fuses_by_reassociating(formula, &["vfmadd"; 2], 0);
    }
    fuses_by_reassociating("fma(a, b, c * d) - z", &["vfmadd", "vfmsub"], 0);
    fuses_by_reassociating("z - fma(a, b, c * d)", &["vfnmadd"; 2], 0);
}

#[test]
fn a_sum_goes_under_a_multiply_add_of_a_widened_product() {
    fuses_by_reassociating("fma(a, b, f32(m * n)) + z", &["vfmadd"; 2], 1);
    fuses_by_reassociating("z + fma(a, b, f32(m * n))", &["vfmadd"; 2], 1);
}

#[test]
fn a_sum_goes_under_a_widened_multiply_add() {
    for formula in ["f32(fma(h, k, m * n)) + z", "z + f32(fma(h, k, m * n))", "f32(h * k + m * n) + z"] {
        fuses_by_reassociating(formula, &["vfmadd"; 2], 2);
    }
}

#[test]
fn a_sum_goes_under_a_dot_product() {
    fuses_by_reassociating("z + dot(vec4(a, b, c, d), vec4(b, c, d, a))", &["vfmadd"; 4], 0);
    fuses_by_reassociating("z + f32(dot(vec4(h, k, m, n), vec4(k, m, n, h)))", &["vfmadd"; 4], 4);
}

#[test]
fn a_product_and_a_difference() {
    fuses("a * b - z", FloatMode::Default, &["vfmsub"], 0);
    fuses("z - a * b", FloatMode::Default, &["vfnmadd"], 0);
}

#[test]
fn a_negated_product_and_a_difference() {
    fuses("-(a * b) - z", FloatMode::Default, &["vfnmsub"], 0);
    fuses("z - (-(a * b))", FloatMode::Default, &["vfmadd"], 0);
}

#[test]
fn a_widened_product_and_a_difference() {
    fuses("f32(h * k) - z", FloatMode::Default, &["vfmsub"], 1);
    fuses("z - f32(h * k)", FloatMode::Default, &["vfnmadd"], 1);
}

#[test]
fn a_negated_widened_product_and_a_difference() {
    for negated in ["f32(-(h * k))", "(-f32(h * k))"] {
        fuses(&format!("{negated} - z"), FloatMode::Default, &["vfnmsub"], 1);
        fuses(&format!("z - {negated}"), FloatMode::Default, &["vfmadd"], 1);
    }
}

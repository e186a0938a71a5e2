//! Constant expressions, and overrides.

use wavesmith_wgsl::{ErrorKind, Module, Source};

use crate::kernel;

/// Each must be true, and so its negation false.
fn hold(conditions: &[&str]) {
    for condition in conditions {
        let assert = |not| Module::parse(&format!("enable f16; const_assert {not}all({condition});")).map(drop);
        assert("").unwrap_or_else(|error| panic!("{condition}: {error}"));
        assert_eq!(assert("!").unwrap_err().to_string(), "this assertion is false", "{condition}");
    }
}

#[test]
fn literals() {
    hold(&[
        "0x1.4p2h == 5",
        "0X.8 == .5",
        "0x1p-149f > 0",
        "1e2 == 100",
        "0xffffffffu == 4294967295",
        "0x1f == 31",
        "18446744073709551615lu > 1lu",
        "0.1f != f32(0.1h)",
        "1 /* a /* nested */ comment */ == 1",
    ]);
}

#[test]
fn composites() {
    hold(&[
        "vec4f(vec2f(), 1, 2).z == 1",
        "select(vec4(5, 6, 7, 8), vec4(vec2(1, 2), 3, 4), vec4(true, true, true, false)) == vec4(1, 2, 3, 8)",
        "array(vec2(1, 2.5), vec2(3, 4))[1].yxy == vec3(4, 3, 4)",
        "array<mat2x3f, 1000000>()[999999][1] == vec3()",
        "mat2x3(1, 2, 3, 4, 5, 6) * vec2(1, 10) == vec3(41, 52, 63)",
        "vec3(1, 10, 100) * mat2x3(1, 2, 3, 4, 5, 6) == vec2(321, 654)",
        "(mat2x2(1, 2, 3, 4) * mat2x2(5, 6, 7, 8))[1] == vec2(31, 46)",
        "transpose(mat2x3(1, 2, 3, 4, 5, 6))[2] == vec2(3, 6)",
        "determinant(mat3x3(2, 0, 1, 1, 3, 2, 1, 1, 4)) == 18",
    ]);
}

#[test]
fn integers() {
    hold(&[
        "2147483647i + 1 == -2147483648",
        "2147483647 + 1 == 2147483648",
        "-7 / 2 == -3 && -7 % 2 == -1",
        "5--2 == 7",
        "1 << 40 >> 38 == 4",
        "(3 * 5 & 6 | 1) == 7",
        "true || false && false",
        "~0u == 0xffffffff",
        "u32(-1i) == 0xffffffff && i64(0xffffffffu) == 0xffffffff",
        "i32(1e20f) == 2147483520 && u32(-3.5) == 0",
        "firstLeadingBit(vec3(-1, -8, 8)) == vec3(-1, 2, 3)",
        "extractBits(0xf0, 4, 4) == -1 && extractBits(0xf0u, 4, 4) == 15",
        "insertBits(0xffu, 0, 2, 4) == 0xc3",
        "reverseBits(1u) == 1u << 31 && countTrailingZeros(0) == 32",
    ]);
}

#[test]
fn floats_and_packing() {
    hold(&[
        "mix(2, 10, 0.25) == 4 && smoothstep(0, 4, 2) == 0.5",
        "round(vec2(2.5, 3.5)) == vec2(2, 4)",
        "frexp(8.0).exp == 4 && modf(-1.25).fract == -0.25 && ldexp(3, 4) == 48",
        "cross(vec3(1, 0, 0), vec3(0, 1, 0)) == vec3(0, 0, 1)",
        "distance(vec2(1, 1), vec2(4, 5)) == 5",
        "reflect(vec2(1, -1), vec2(0, 1)) == vec2(1, 1)",
        "quantizeToF16(2049) == 2048",
        "pack4x8snorm(vec4(-0.5, 0, 1, -1)) == 0x817f00c1",
        "unpack2x16float(pack2x16float(vec2(1.5, -2))) == vec2(1.5, -2)",
        "dot4I8Packed(0xff02, 0x0304) == 5",
        "bitcast<vec2h>(0x40003c00u) == vec2(1, 2)",
    ]);
}

#[test]
fn a_short_circuit_keeps_errors_from_its_right_side() {
    hold(&["!(false && 1 / 0 == 1)", "true || array<bool, array(1, 2)[1]>()[7]"]);
}

#[test]
fn the_initialiser_of_an_override_that_is_set_need_not_be_finite() {
    let text = kernel("override bits = 0x7f800000u; override far = bitcast<f32>(bits); --- _ = far;");
    Module::parse(&text).unwrap().to_spirv(0, &[(1, 0)], Source { file: "test.wgsl", text: &text }).unwrap();
}

#[test]
fn overrides_are_evaluated_once_they_have_values() {
    let text = kernel(
        "override n: i32; override unused: f32; override share = 64 / n; --- _ = n != 0 && 1 % n == 0; _ = share;",
    );
    let module = Module::parse(&text).unwrap();
    let translate = |values: &[_]| module.to_spirv(0, values, Source { file: "test.wgsl", text: &text }).map(drop);
    translate(&[(0, 4)]).unwrap();
    translate(&[(0, 0), (2, 1)]).unwrap();
    for (values, words) in [(&[][..], "`n` has no default"), (&[(0, 0)], "this divisor is zero")] {
        let error = translate(values).unwrap_err();
        assert!(error.kind() == ErrorKind::Override && error.to_string().contains(words), "{error}");
    }
}

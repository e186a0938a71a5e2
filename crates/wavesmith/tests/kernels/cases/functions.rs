//! The built-in functions of GLSL.std.450, and matrices. Under `strict` every target must give the same bits.

use std::array::from_fn;

use crate::harness::{Case, Each, Invocation, cases};

cases! {
    exponentials, trigonometry, common_functions, geometry, matrices, inverses, packing, float_parts, glsl_only,
    remaining_instructions, constant_powers_of_negative_halves, whole_powers_of_negative_numbers,
}

/// `a` and `b` are in [-4, 4), and `p` in (0, 4].
const OPERANDS: &str = "let a = f32(i32(x) >> 12) / 131072.0; let b = f32(i32(y) >> 12) / 131072.0; let p = f32((x >> 12) + 1) / 262144.0;";

fn operands(it: &Invocation) -> [f64; 3] {
    let signed = |bits: u32| f64::from(bits as i32 >> 12) / 131_072.0;
    [signed(it.x), signed(it.y), f64::from((it.x >> 12) + 1) / 262_144.0]
}

/// A kernel whose results must each be within `tolerance`, which is relative for those above 1.
fn near<const N: usize>(body: &str, tolerance: f64, rule: fn([f64; 3]) -> [f64; N]) -> Case {
    let each = Each::wgsl(&format!("{OPERANDS} {body}"));
    each.gives(move |it| put_near(it, tolerance, rule(operands(it)))).same_bits_when_strict()
}

fn put_near(it: &mut Invocation, tolerance: f64, values: impl IntoIterator<Item = f64>) {
    values.into_iter().for_each(|value| it.put_near(value, tolerance * value.abs().max(1.0)));
}

fn exponentials() -> Case {
    near(
        "putf(exp(a)); putf(exp2(a)); putf(log(p)); putf(log2(p)); putf(pow(p + 0.5, b)); putf(inverseSqrt(p));
         putf(sinh(a)); putf(cosh(a)); putf(tanh(a)); putf(asinh(a)); putf(acosh(p + 1.5)); putf(atanh(a / 5.0));",
        4e-6,
        |[a, b, p]| {
            let plain = [a.exp(), a.exp2(), p.ln(), p.log2(), (p + 0.5).powf(b), 1.0 / p.sqrt()];
            let hyperbolic = [a.sinh(), a.cosh(), a.tanh(), a.asinh(), (p + 1.5).acosh(), (a / 5.0).atanh()];
            from_fn::<_, 12, _>(|i| [plain, hyperbolic][i / 6][i % 6])
        },
    )
}

/// Vulkan asks for an absolute error of 2^-11.
fn trigonometry() -> Case {
    near(
        "putf(sin(a * 0.75)); putf(cos(a * 0.75)); putf(tan(a / 4.0)); putf(asin(a / 4.0)); putf(acos(a / 4.0));
         putf(atan(a)); putf(atan2(p, b)); putf(atan2(-p, b));",
        1.0 / 2048.0,
        |[a, b, p]| {
            let (angle, unit) = (a * 0.75, a / 4.0);
            [angle.sin(), angle.cos(), unit.tan(), unit.asin(), unit.acos(), a.atan(), p.atan2(b), (-p).atan2(b)]
        },
    )
}

fn common_functions() -> Case {
    near(
        "putf(abs(a)); putf(sign(a)); putf(clamp(a, -1.0, 2.0)); putf(mix(a, b, p / 4.0)); putf(step(a, b));
         putf(smoothstep(-1.0, 3.0, a)); putf(degrees(a)); putf(radians(a)); putf(a % 0.5); putf(saturate(a));",
        2e-6,
        |[a, b, p]| {
            let (t, sign) = (((a + 1.0) / 4.0).clamp(0.0, 1.0), f64::from(a > 0.0) - f64::from(a < 0.0));
            let (mixed, smooth) = (a + (b - a) * p / 4.0, t * t * (3.0 - 2.0 * t));
            let (degrees, radians, unit) = (a.to_degrees(), a.to_radians(), a.clamp(0.0, 1.0));
            [a.abs(), sign, a.clamp(-1.0, 2.0), mixed, f64::from(b >= a), smooth, degrees, radians, a % 0.5, unit]
        },
    )
}

fn geometry() -> Case {
    near(
        "let u = vec3f(a, b, 1.0); let v = vec3f(p, 2.0, a); let n = vec3f(0.0, 0.0, -1.0);
         putf(dot(u, v)); putf(length(u)); putf(distance(u, v)); putf(cross(u, v).x); putf(normalize(u).y);
         putf(faceForward(u, v, n).x); putf(reflect(u, v).y); putf(refract(u, n, 0.5).z);
         putf(refract(vec2f(a, 0.0), vec2f(0.0, 1.0), 2.0).x);",
        2e-5,
        |[a, b, p]| {
            let (dot, length) = (a * p + 2.0 * b + a, (a * a + b * b + 1.0).sqrt());
            let distance = ((a - p).powi(2) + (b - 2.0).powi(2) + (1.0 - a).powi(2)).sqrt();
            [dot, length, distance, b * a - 2.0, b / length, a.abs(), b - 4.0 * dot, 1.0, 0.0]
        },
    )
}

fn matrices() -> Case {
    near(
        "let m = mat2x3f(a, b, p, 1.0, 2.0, -a); let n = mat3x2f(p, 1.0, b, a, 3.0, 0.5);
         putf((m * vec2f(b, p)).z); putf((vec3f(b, p, 2.0) * m).y); putf((m * n)[2].y); putf((n * m)[1].x);
         putf(transpose(m)[2].x); putf((m * b + m)[1].z);
         var indexed = m; indexed[u32(a > 0.0)][1] = 9.0; putf(indexed[0].y);",
        1e-5,
        |[a, b, p]| {
            let products = [p * b - a * p, b + 2.0 * p - 2.0 * a, 3.0 * b + 1.0, p + 2.0 * b - 3.0 * a];
            [products[0], products[1], products[2], products[3], p, -a * b - a, if a > 0.0 { b } else { 9.0 }]
        },
    )
}

/// By expansion along the first row.
fn determinant(rows: &[Vec<f64>]) -> f64 {
    let Some((first, rest)) = rows.split_first() else { return 1.0 };
    let minor = |skip: usize| rest.iter().map(|row| [&row[..skip], &row[skip + 1..]].concat()).collect::<Vec<_>>();
    first.iter().enumerate().map(|(i, value)| value * [1.0, -1.0][i % 2] * determinant(&minor(i))).sum()
}

fn inverses() -> Case {
    Each::glsl(
        "mat4 m;
         for (int i = 0; i < 16; i++) m[i / 4][i % 4] = float(x >> 2 * i & 3) + (i % 5 == 0 ? 10.0 : 0.0);
         putf(determinant(mat2(m))); putf(determinant(mat3(m))); putf(determinant(m));
         mat2 two = inverse(mat2(m)) * mat2(m); mat3 three = inverse(mat3(m)) * mat3(m); mat4 four = inverse(m) * m;
         for (int i = 0; i < 4; i++) putf(two[i / 2][i % 2]);
         for (int i = 0; i < 9; i++) putf(three[i / 3][i % 3]);
         for (int i = 0; i < 16; i++) putf(four[i / 4][i % 4]);
         putf(outerProduct(m[0].xy, m[1].xyz)[2][1]); putf(matrixCompMult(m, m)[3][2]);",
    )
    .gives(|it| {
        let x = it.x;
        let entry = |i: u32| f64::from(x >> (2 * i) & 3) + if i.is_multiple_of(5) { 10.0 } else { 0.0 };
        let corner = |n: u32| (0..n).map(|c| (0..n).map(|r| entry(4 * c + r)).collect()).collect::<Vec<_>>();
        put_near(it, 1e-5, (2..=4).map(|n| determinant(&corner(n))));
        put_near(it, 1e-5, (2..=4).flat_map(|n| (0..n * n).map(move |i| f64::from(i / n == i % n))));
        put_near(it, 0.0, [entry(1) * entry(6), entry(14).powi(2)]);
    })
    .same_bits_when_strict()
}

fn packing() -> Case {
    Each::wgsl(
        "putf(unpack4x8unorm(x).y); putf(unpack4x8snorm(x).w); putf(unpack2x16unorm(x).y); putf(unpack2x16snorm(x).x);
         put(pack4x8unorm(unpack4x8unorm(x))); put(pack2x16unorm(unpack2x16unorm(x)));
         put(pack4x8snorm(unpack4x8snorm(x | 0x01010101))); put(pack2x16snorm(unpack2x16snorm(x | 0x00010001)));
         put(pack4x8unorm(vec4f(-f32(me), f32(me + 1), 0.2, 0.0))); put(pack2x16snorm(vec2f(-f32(me + 1), f32(me + 1))));
         put(pack2x16float(unpack2x16float(x & 0xbfffbfff).yx)); putf(unpack2x16float((x & 0x3ff) | 0x3c00).x);",
    )
    .gives(|it| {
        let x = it.x;
        let signed = [f64::from((x >> 24) as i8) / 127.0, f64::from(x as i16) / 32767.0].map(|value| value.max(-1.0));
        put_near(it, 3e-7, [f64::from(x >> 8 & 255) / 255.0, signed[0], f64::from(x >> 16) / 65535.0, signed[1]]);
        it.put_all([x, x, x | 0x0101_0101, x | 0x0001_0001, 0x0033_ff00, 0x7fff_8001, (x & 0xbfff_bfff).rotate_left(16)]);
        it.put_float(1.0 + (x & 0x3ff) as f32 / 1024.0);
    })
    .same_bits_when_strict()
}

fn float_parts() -> Case {
    near(
        "let whole = modf(a); putf(whole.whole); putf(whole.fract);
         let parts = frexp(-p); putf(parts.fract); putf(f32(parts.exp)); putf(ldexp(a, i32(b * 8.0)));",
        0.0,
        |[a, b, p]| {
            let exponent = p.log2().floor() + 1.0;
            [a.trunc(), a.fract(), -p / exponent.exp2(), exponent, a * (b * 8.0).trunc().exp2()]
        },
    )
}

fn glsl_only() -> Case {
    Each::glsl(
        "float a = float(int(x) >> 12) / 131072.0, whole; int exponent;
         putf(mod(a, 0.5)); putf(mod(a, -0.5)); putf(roundEven(a)); putf(modf(a, whole)); putf(whole);
         putf(frexp(8.0 + abs(a), exponent)); putf(float(exponent)); putf(mix(1.0, 2.0, a < 0.0));
         putf(float(exp(float16_t(int(a))))); putf(float(length(dvec2(a, 1.0))));",
    )
    .gives(|it| {
        let a = operands(it)[0];
        let modulo = |divisor: f64| a - divisor * (a / divisor).floor();
        put_near(it, 0.0, [modulo(0.5), modulo(-0.5), a.round_ties_even(), a.fract(), a.trunc()]);
        put_near(it, 0.0, [(8.0 + a.abs()) / 16.0, 4.0, 1.0 + f64::from(a < 0.0)]);
        put_near(it, 1e-2, [a.trunc().exp()]);
        put_near(it, 1e-6, [a.hypot(1.0)]);
    })
    .same_bits_when_strict()
}

/// Those that neither naga nor glslang emits.
fn remaining_instructions() -> Case {
    Each::assembly(
        "OpCapability SignedZeroInfNanPreserve
         OpExecutionMode %main SignedZeroInfNanPreserve 32
         ---
         %i32     = OpTypeInt 32 1
         %intptr  = OpTypePointer Private %i32
         %fltptr  = OpTypePointer Private %f32
         %power   = OpVariable %intptr Private
         %whole   = OpVariable %fltptr Private
         %nan     = OpConstant %f32 0x1.8p+128
         %low     = OpConstant %f32 1000.5
         %high    = OpConstant %f32 3e9
         ---
         %a       = OpConvertUToF %f32 %x
         %min     = OpExtInst %f32 %glsl NMin %nan %a
         %max     = OpExtInst %f32 %glsl NMax %min %nan
         %clamped = OpExtInst %f32 %glsl NClamp %max %low %high
         %part    = OpExtInst %f32 %glsl Modf %clamped %whole
         %integer = OpLoad %f32 %whole
         %scaled  = OpExtInst %f32 %glsl Frexp %integer %power
         %e       = OpLoad %i32 %power
         %bits    = OpBitcast %u32 %scaled
         %result  = OpIAdd %u32 %bits %e",
    )
    .gives(|it| {
        let bits = (it.x as f32).clamp(1000.5, 3e9).trunc().to_bits();
        it.put((bits & 0x7f_ffff | 0x3f00_0000) + (bits >> 23) - 126);
    })
}

fn constant_powers_of_negative_halves() -> Case {
    Each::wgsl("enable f16; \n---\n let h = -f16(x & 7); put(u32(-pow(h, 1.0))); put(u32(-pow(h, 3.0)));")
        .gives(|it| it.put_all([it.x & 7, (it.x & 7).pow(3)]))
}

fn whole_powers_of_negative_numbers() -> Case {
    Each::wgsl(
        "let base = -f32(x % 3 + 1);
         for (var k = 1; k < 4; k++) { putf(pow(base, f32(k))); }
         putf(pow(base, 5.0)); putf(pow(base, f32(y % 8) - 4.0));",
    )
    .gives(|it| {
        for exponent in [1, 2, 3, 5, (it.y % 8) as i32 - 4] {
            let exact = (-f64::from(it.x % 3 + 1)).powi(exponent);
            it.put_near(exact, 1e-5 * exact.abs());
        }
    })
}

//! Outside `fast`, a quotient or a root that the type can hold is exact.

use wavesmith::FloatMode;

use crate::harness::{Case, Each, assert_same, cases, random};

cases! {
    whole_quotients, exact_over_the_whole_range, zeros_and_infinities, precise_in_every_mode,
    remainders_keep_their_sign,
}

const CAREFUL: &[FloatMode] = &[FloatMode::Strict, FloatMode::Default];

/// By a constant, a shared and an own divisor, at each width.
fn whole_quotients() -> Case {
    let at_width = |ty| {
        format!(
            "{{ let q = {ty}(x % 32); let own = {ty}(y % 63 + 1); let same = {ty}(inputs[43] * 41);
             putf(f32(q * 41 / 41)); putf(f32(q * same / same)); putf(f32(q * own / own));
             putf(f32(q * 41 % 41)); putf(f32(q * same % same)); putf(f32(q * own % own));
             putf(f32(sqrt(q * q))); putf(f32(q * same / sqrt(same * same))); }}"
        )
    };
    Each::wgsl(&format!("enable f16, wgpu_f64; --- {}", ["f16", "f32", "f64"].map(at_width).concat()))
        .gives(|it| {
            let q = (it.x % 32) as f32;
            [q, q, q, 0.0, 0.0, 0.0, q, q].repeat(3).into_iter().for_each(|value| it.put_float(value));
        })
        .only_in(CAREFUL)
}

/// From denormal to the largest, and with few and many bits.
const DIVISORS: [f32; 16] = [
    3.0,
    -7.0,
    41.0,
    255.0,
    0.1875,
    4095.0,
    16_777_215.0,
    8_388_609.0,
    1e10,
    -6.591_797e-3,
    f32::MAX,
    f32::from_bits(3),
    f32::from_bits(0x7e40_0000),
    f32::from_bits(0x00a0_0000),
    f32::from_bits(0x7160_0000),
    f32::from_bits(0x0ca4_0000),
];
const ROW: usize = 256;

/// Random floats of any size whose products with the divisor are exact.
fn exact_quotients(divisor: f32) -> impl Iterator<Item = f32> {
    let candidates = random(divisor.to_bits().into()).map(|bits| {
        // Half are near or among the denormals, where a correction may underflow.
        let mask = if bits >> 63 == 0 { u32::MAX } else { 0x81ff_ffff };
        f32::from_bits(bits as u32 & mask & u32::MAX << ((bits >> 32) % 24))
    });
    let is_exact = move |&q: &f32| q.is_finite() && f64::from(q * divisor) == f64::from(q) * f64::from(divisor);
    candidates.filter(is_exact).take(ROW)
}

fn exact_over_the_whole_range() -> Case {
    let quotients = Vec::from_iter(DIVISORS.into_iter().flat_map(exact_quotients));
    let divisors = Vec::from_iter(DIVISORS.into_iter().flat_map(|divisor| [divisor; ROW]));
    let dividends = Vec::from_iter(quotients.iter().zip(&divisors).map(|(q, divisor)| q * divisor));
    let rows = DIVISORS.iter().enumerate().map(|(row, divisor)| {
        let (start, divisor) = (row * ROW, f64::from(*divisor));
        format!(
            "{{ let at = {start} + i; let x = dividends[at]; results[3 * at] = x / f32({divisor:e});
             results[3 * at + 1] = x / divisors[{start}]; results[3 * at + 2] = x / divisors[at]; }}"
        )
    });
    Case::wgsl(&format!(
        "@group(0) @binding(0) var<storage> dividends: array<f32>;
         @group(0) @binding(1) var<storage> divisors: array<f32>;
         @group(0) @binding(2) var<storage, read_write> results: array<f32>;
         @compute @workgroup_size({ROW}) fn main(@builtin(local_invocation_index) i: u32) {{ {} }}",
        String::from_iter(rows)
    ))
    .buffer(0, &dividends)
    .buffer(1, &divisors)
    .buffer(2, &vec![0_u32; 3 * quotients.len()])
    .check(move |outcome| {
        let expected = Vec::from_iter(quotients.iter().flat_map(|q| [q.to_bits(); 3]));
        assert_same("the quotients", &outcome.words(2), &expected);
    })
    .only_in(CAREFUL)
}

fn zeros_and_infinities() -> Case {
    const SPECIAL: [f32; 8] = [0.0, -0.0, 21.0, -21.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, 5.25];
    Each::wgsl(
        "@group(0) @binding(2) var<storage> special: array<f32, 8>;
         ---
         let a = special[me & 7];
         putf(a / special[(me >> 3) & 7]); putf(a / 3.0); putf(a / -7.0); putf(a / special[1]); putf(a / special[4]);",
    )
    .gives(|it| {
        let [a, b] = [it.me & 7, it.me >> 3 & 7].map(|index| SPECIAL[index as usize]);
        [b, 3.0, -7.0, -0.0, f32::INFINITY].into_iter().for_each(|divisor| it.put_float(a / divisor));
    })
    .buffer(2, &SPECIAL)
    .only_in(CAREFUL)
}

/// A `precise` quotient is correctly rounded.
fn precise_in_every_mode() -> Case {
    Each::glsl(
        "precise float a = float(x), own = a / float(y | 1), by_common = a / float(inputs[0]), by_constant = a / 41.0;
         putf(own); putf(by_common); putf(by_constant);",
    )
    .gives(|it| {
        let divisors = [(it.y | 1) as f32, it.input(0) as f32, 41.0];
        divisors.into_iter().for_each(|divisor| it.put_float(it.x as f32 / divisor));
    })
}

/// The f32 nearest to 0.1 is above it, so ten of them are more than 1, though the quotient rounds to 10.
fn remainders_keep_their_sign() -> Case {
    Each::wgsl(
        "let a = f32(1u << (x & 3)); let tenth = 0.1 * f32(inputs[43]);
         putf(abs(a % 0.1)); putf(abs(-a % 0.1)); putf(abs(a % -tenth)); putf(-a % 0.75);",
    )
    .gives(|it| {
        [0.0, 0.0, 0.0, -f32::from(1_u8 << (it.x & 3)) % 0.75].into_iter().for_each(|value| it.put_float(value));
    })
    .only_in(CAREFUL)
}

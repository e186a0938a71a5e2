//! The results of each form of multiply-add.

use wavesmith::FloatMode;

use crate::harness::{Case, Each, cases};

cases! {
    exact_results_keep_every_bit,
    widened_products_round_as_the_mode_says,
    only_fast_moves_a_sum_under_a_chain,
}

/// Every product and sum of these is exact, even as an f16, and many cancel.
const SMALL: [f32; 4] = [0.0, -0.0, 1.0, -1.0];

type Formula = (&'static str, fn([f32; 5]) -> f32);

/// `h`, `k`, `m` and `n` are `a` to `d` as f16.
const FORMULAS: [Formula; 17] = [
    ("a * b + z", |[a, b, _, _, z]| a * b + z),
    ("z + f32(h * k)", |[a, b, _, _, z]| z + a * b),
    ("fma(a, b, c * d) + z", |[a, b, c, d, z]| a * b + c * d + z),
    ("fma(a, b, c * d) - z", |[a, b, c, d, z]| a * b + c * d - z),
    ("z - fma(a, b, c * d)", |[a, b, c, d, z]| z - (a * b + c * d)),
    ("fma(a, b, f32(m * n)) + z", |[a, b, c, d, z]| a * b + c * d + z),
    ("f32(fma(h, k, m * n)) + z", |[a, b, c, d, z]| a * b + c * d + z),
    ("z - (a * b - (c * d - a * d))", |[a, b, c, d, z]| z - (a * b - (c * d - a * d))),
    ("z + f32(dot(vec3(h, k, m), vec3(k, m, n)))", |[a, b, c, d, z]| z + (a * b + b * c + c * d)),
    ("a * b - z", |[a, b, _, _, z]| a * b - z),
    ("z - a * b", |[a, b, _, _, z]| z - a * b),
    ("-(a * b) - z", |[a, b, _, _, z]| -(a * b) - z),
    ("f32(h * k) - z", |[a, b, _, _, z]| a * b - z),
    ("z - f32(h * k)", |[a, b, _, _, z]| z - a * b),
    ("f32(-(h * k)) - z", |[a, b, _, _, z]| -(a * b) - z),
    ("-f32(h * k) - z", |[a, b, _, _, z]| -(a * b) - z),
    ("z - f32(-(h * k))", |[a, b, _, _, z]| z + a * b),
];

fn exact_results_keep_every_bit() -> Case {
    let mut text = String::from(
        "enable f16;
         fn small(bits: u32) -> f32 { return bitcast<f32>((bits << 31) | (((bits >> 1) & 1) * 0x3f800000)); }
         ---\n",
    );
    // Each formula has its own operands, so that none shares a product.
    for (number, (formula, _)) in FORMULAS.iter().enumerate() {
        text += &format!(
            "{{ let bits = inputs[me + {number}];
                let a = small(bits); let b = small(bits >> 2); let c = small(bits >> 4); let d = small(bits >> 6);
                let z = small(bits >> 8); let h = f16(a); let k = f16(b); let m = f16(c); let n = f16(d);
                putf({formula}); }}"
        );
    }
    Each::wgsl(&text).gives(|it| {
        for (number, (_, formula)) in (0..).zip(FORMULAS) {
            let bits = it.input(it.me + number) as usize;
            let exact = formula(std::array::from_fn(|place| SMALL[bits >> (2 * place) & 3]));
            if it.float == FloatMode::Fast { it.put_near(exact.into(), 0.0) } else { it.put_float(exact) }
        }
    })
}

/// The product has up to 16 bits, which an f32 holds and an f16 does not.
fn widened_products_round_as_the_mode_says() -> Case {
    Each::wgsl("enable f16;\n---\nlet h = f16(x % 32 + 161); let k = f16(y % 32 + 161); putf(f32(h * k) - 0.5);").gives(
        |it| {
            let product = ((it.x % 32 + 161) * (it.y % 32 + 161)) as f32;
            let step = if product < 32768.0 { 16.0 } else { 32.0 };
            let rounded = (product / step).round_ties_even() * step;
            match it.float {
                FloatMode::Strict => it.put_float(rounded - 0.5),
                _ => it.put_either((rounded - 0.5).to_bits(), (product - 0.5).to_bits()),
            }
        },
    )
}

/// The products cancel, and `z` is too small to survive beside either.
fn only_fast_moves_a_sum_under_a_chain() -> Case {
    Each::wgsl(
        "let a = f32(x % 8 + 1) * 65536; let b = f32(y % 8 + 1) * 65536; let z = f32(x % 4 + 1);
         putf(fma(a, b, (a * -2) * (b * 0.5)) + z);",
    )
    .gives(|it| {
        let z = (it.x % 4 + 1) as f32;
        if it.float == FloatMode::Fast { it.put_either(z.to_bits(), 0) } else { it.put_float(z) }
    })
}

//! What the kernels of `arithmetic.cl` compute.

use crate::compiled::{Expect, INPUTS, Invocation};
use half::f16;

/// A result as a kernel stores it: zero-extended, with one NaN for each type.
pub trait Stored {
    fn stored(self) -> u64;
}

macro_rules! stored {
    ($($ty:ty: $value:ident => $bits:expr),*) => {
        $(impl Stored for $ty {
            fn stored(self) -> u64 {
                let $value = self;
                $bits
            }
        })*
    };
}
stored!(
    bool: v => v.into(), u8: v => v.into(), u16: v => v.into(), u32: v => v.into(), u64: v => v,
    i16: v => (v as u16).into(), i32: v => (v as u32).into(), i64: v => v as u64,
    f16: v => if v.is_nan() { 0x7e00 } else { v.to_bits().into() },
    f32: v => if v.is_nan() { 0x7fc0_0000 } else { v.to_bits().into() },
    f64: v => if v.is_nan() { 0x7ff8 << 48 } else { v.to_bits() }
);

macro_rules! results {
    ($($value:expr),* $(,)?) => { vec![$($crate::arithmetic::Stored::stored($value)),*] };
}
pub(crate) use results;

impl Invocation {
    pub fn longs(self) -> [u64; 3] {
        INPUTS.each_ref().map(|input| input[self.id])
    }

    pub fn words(self) -> [u32; 3] {
        self.longs().map(|input| input as u32)
    }

    fn floats(self) -> [f32; 3] {
        self.words().map(f32::from_bits)
    }
}

/// Bytes of the input buffer as a number.
pub fn input_bytes(offset: usize, len: usize) -> u64 {
    let byte = |at: usize| u64::from(INPUTS.as_flattened()[at / 8].to_le_bytes()[at % 8]);
    (0..len).map(|index| byte(offset + index) << (8 * index)).sum()
}

/// Rust leaves it open whether a signalling NaN loses to a number.
fn number_or<T: PartialOrd + Copy>(a: T, b: T, pick: fn(T, T) -> T) -> T {
    match (a.partial_cmp(&a), b.partial_cmp(&b)) {
        (None, _) => b,
        (_, None) => a,
        _ => pick(a, b),
    }
}

pub const KERNELS: &[(&str, Expect)] = &[
    ("integers", |at| {
        let [a, b, c] = at.words();
        let (i, j) = (a as i32, b as i32);
        results![
            a.wrapping_add(b).wrapping_add(c),
            a.wrapping_sub(b),
            a.wrapping_mul(b),
            (a as u64 * b as u64) >> 32,
            ((i as i64 * j as i64) >> 32) as i32,
            (a & 0xffffff).wrapping_mul(b & 0xffffff).wrapping_add(c),
            (i << 8 >> 8).wrapping_mul(j << 8 >> 8),
            a.min(b),
            i.max(j),
            a.max(b).max(c),
            i.clamp(-5, 1000),
            a.max(b).min(c),
            a.saturating_add(b),
            i.saturating_sub(j),
            i.unsigned_abs(),
            (a << 3).wrapping_add(b),
            a.wrapping_add(b) << 5,
            (a ^ b).wrapping_add(c),
            if a < b { c } else { 7 },
            i >= j && b != c,
        ]
    }),
    ("bits", |at| {
        let [a, b, c] = at.words();
        let unless_zero = |count| if a == 0 { u32::MAX } else { count };
        results![
            a.wrapping_shl(b),
            a.wrapping_shr(b),
            (a as i32).wrapping_shr(b),
            a & b | !a & c,
            a ^ b ^ c,
            a | b | c,
            !(a ^ b),
            a >> 7 & 0x1ff,
            (a << 5) as i32 >> 20,
            a.count_ones().wrapping_add(b),
            unless_zero(a.leading_zeros()),
            unless_zero(a.trailing_zeros()),
            a.reverse_bits(),
            a.swap_bytes(),
            a.rotate_right(b),
            a & 0xffff | b << 16,
            a as i8 as i32,
            a & !b,
            a | 1 << (b & 31),
        ]
    }),
    ("longs", |at| {
        let [a, b, c] = at.longs();
        results![
            a.wrapping_add(b),
            a.wrapping_sub(b),
            a.wrapping_mul(b).wrapping_add(c),
            a << (b & 63),
            a >> (b & 63),
            a as i64 >> (b & 63),
            a.min(b),
            (a as i64).max(b as i64),
            c.wrapping_add_signed(a as i32 as i64 * b as i32 as i64),
            a.count_ones(),
            a.leading_zeros(),
            a.trailing_zeros(),
            a == b,
            a & 0xffffff00,
            a | !b,
            a.wrapping_sub(0x7fffffff),
            a.reverse_bits(),
        ]
    }),
    ("shorts", |at| {
        let [x, y, _] = at.words();
        let [a, b, c] = at.words().map(|word| word as u16);
        let pairs = |x: u32, y: u32, each: fn(u16, u16) -> u16| {
            each(x as u16, y as u16) as u32 | (each((x >> 16) as u16, (y >> 16) as u16) as u32) << 16
        };
        results![
            a.wrapping_add(b),
            a.wrapping_sub(b),
            a.wrapping_mul(b).wrapping_add(c),
            a << (b & 15),
            a as i16 >> (b & 15),
            a.min(b),
            (a as i16).max(b as i16),
            (a as i16) < b as i16,
            a.saturating_add(b),
            pairs(x, y.rotate_left(16), u16::wrapping_add),
            pairs(x, y, |p, q| p.wrapping_mul(q).wrapping_add(3)),
            pairs(x, y, |p, q| p >> (q & 15)),
            pairs(x, y, |p, q| (p as i16).min(q as i16) as u16),
            pairs(x, 0x20001, u16::wrapping_sub),
        ]
    }),
    ("quotients", |at| {
        let ([a, b, _], [x, y, _]) = (at.words(), at.longs());
        let (b, y) = (b.max(1), y.max(1));
        let d = if b == u32::MAX { 3 } else { b as i32 };
        results![a / b, a % b, a as i32 / d, a as i32 % d, a / 7, x / y, x % y, (a & 0xffff) / (b & 0xff | 1)]
    }),
    ("dots", |at| {
        let [a, b, c] = at.words();
        let over_bytes = |each: fn(u8, u8) -> i32| -> i32 {
            a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(p, q)| each(p, q)).sum()
        };
        results![
            c.wrapping_add_signed(over_bytes(|p, q| p as i32 * q as i32)),
            c.wrapping_add_signed(over_bytes(|p, q| p as i8 as i32 * q as i8 as i32)),
            (c as i32).saturating_add(over_bytes(|p, q| p as i8 as i32 * q as i32)),
            c.wrapping_add((0..8).map(|i| (a >> (4 * i) & 15) * (b >> (4 * i) & 15)).sum()),
            c.wrapping_add_signed(over_bytes(|p, q| p.abs_diff(q).into())),
        ]
    }),
    ("floats", |at| {
        let [a, b, c] = at.floats();
        results![
            a + b,
            a - b.abs(),
            -a * b,
            a.mul_add(b, -c),
            a.mul_add(3.25, b),
            b.mul_add(c, 1.75),
            number_or(a, b, f32::min) + 0.0,
            if a * c > 0.0 { (a * c).min(1.0) } else { 0.0 },
            a.floor(),
            a.ceil(),
            a.trunc(),
            a.round_ties_even(),
            a.copysign(b),
            a < b,
            a < c || a.is_nan() || c.is_nan(),
            a == b,
            a.is_normal(),
            b.is_infinite(),
        ]
    }),
    ("float_quotients", |at| {
        let [a, b, c] = at.floats();
        results![a / b, b / c, c / a, 1.0 / a, a.sqrt()]
    }),
    ("doubles", |at| {
        let [a, b, c] = at.longs().map(f64::from_bits);
        results![
            a + b,
            -a * b.abs(),
            a.mul_add(b, c),
            a * 3.0 + 0.5,
            number_or(a, b, f64::max) + 0.0,
            a.floor(),
            a.round_ties_even(),
            a <= b,
            a / b,
            b / c,
            c / a,
            a.sqrt(),
        ]
    }),
    ("halves", |at| {
        let [a, b, c] = at.words().map(|word| f16::from_bits(word as u16).to_f32());
        let [p, q, _] = at.words().map(|word| f16::from_bits((word >> 16) as u16).to_f32());
        let half = f16::from_f32;
        results![
            half(a + b),
            half(a * -b),
            half(a / b),
            half(a.floor()),
            a > b,
            half(a * 2.0 + c),
            half(a + q),
            half(p + b),
            half(-a * 2.0),
            half(-p * 3.0),
            p.mul_add(-b, at.floats()[2]),
            a.abs().mul_add(2.0, b),
        ]
    }),
    ("conversions", |at| {
        let (x, a) = (at.longs()[0], at.floats()[0]);
        let double = f64::from_bits(x);
        results![
            x as i32 as f32,
            x as u32 as f32,
            x as i64 as f32,
            x as f32,
            (x >> 16) as u8 as f32,
            x as i32 as f64,
            x as f64,
            a as f64,
            double as f32,
            f16::from_f32(a),
            f16::from_bits(x as u16).to_f32(),
            f16::from_f32(x as i16 as f32),
            if a.abs() < 2e9 { a as i32 } else { 0 },
            if a < 4e9 { a as u32 } else { 0 },
            if a.abs() < 9e18 { a as i64 } else { 0 },
            if double.abs() < 9e18 { double as i64 } else { 0 },
        ]
    }),
    ("exponents", |at| {
        let ([x, y, _], a) = (at.longs(), at.floats()[0]);
        let (double, factor) = (f64::from_bits(x), 2f64.powi((y as i8).into()));
        let exponent = |value: f64| {
            let (mut size, mut exponent) = (value.abs(), 0i32);
            while size.is_finite() && size != 0.0 && !(0.5..1.0).contains(&size) {
                (size, exponent) = if size < 0.5 { (size * 2.0, exponent - 1) } else { (size / 2.0, exponent + 1) };
            }
            exponent
        };
        results![(a as f64 * factor) as f32, double * factor, a, exponent(a.into()), exponent(double)]
    }),
    ("transcendentals", |at| {
        let a = (at.words()[0] as u8 as f64 + 1.0) / 64.0;
        let (sine, cosine) = (a * std::f64::consts::TAU).sin_cos();
        results![
            a.exp2() as f32 * 2.0,
            a.log2() as f32 * 2.0,
            a.powf(-0.5) as f32 * 2.0,
            sine as f32 + 4.0,
            cosine as f32 + 4.0,
            a.fract() as f32,
        ]
    }),
    ("branches", |at| {
        let [a, b, c] = at.words().map(|word| word & 255);
        let (mut a, mut steps) = (a + 1, 0u32);
        while a != 1 && steps < 20 {
            let odd = a & 1 == 1;
            a = if odd { 3 * a + 1 } else { a / 2 };
            if odd && a % 5 == b % 5 {
                break;
            }
            steps += 1;
        }
        results![steps, a, [(a / (b + 1)).into(), (a * b).into(), at.longs()[0]][(c as usize & 3).min(2)]]
    }),
    ("calls", |at| results![at.longs().into_iter().reduce(|a, b| a.wrapping_mul(31).wrapping_add(b >> 3)).unwrap()]),
    ("tables", |at| {
        let (primes, [x, y, _]) = ([2u32, 3, 5, 7, 11, 13, 17, 19], at.longs());
        let element = if y & 15 == INPUTS[2][0] & 15 { 5 } else { (x >> (y & 15)) as u32 };
        results![primes[x as usize & 7], primes[at.id / 128 + 2], element]
    }),
    ("scratch", |at| {
        let ([a, b, c], [x, y, _]) = (at.words(), at.longs());
        results![if b % 50 == c % 50 { 9 } else { (x >> (b % 50)) as u32 }, (y >> (a % 40)) as i8 as i64]
    }),
    ("widths", |at| {
        let [x, y, z] = at.longs();
        let [p, q, r, s] = [0, 4, 8, 12].map(|offset| input_bytes(16 * at.id + offset, 4));
        let short = |index: u64| input_bytes(2 * (index as usize & 63), 2);
        results![
            (x >> 8) as u8,
            (y >> 24) as i8 as i64,
            (z >> 16) as i16 as i64,
            (p ^ (q + r) ^ s) as u32,
            short(z) | short(y) << 16,
            x >> 8 & 0xff00 | y << 48,
            s | r << 32,
            q | p << 32,
        ]
    }),
];

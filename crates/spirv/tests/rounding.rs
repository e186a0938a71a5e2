//! Checks the exact maths functions against arithmetic without rounding, through the constant folder.

use std::cmp::Ordering;

use wavesmith_ir::{Builder, Op, Ty, Value, eval, float_bits, float_value};
use wavesmith_spirv::math::{self, Rounding};

const FLOATS: [Ty; 3] = [Ty::F16, Ty::F32, Ty::F64];

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        self.0 ^ self.0 >> 32
    }

    /// Often an edge of the range, a denormal, or a number near 1.
    fn float(&mut self, ty: Ty) -> u64 {
        let (bits, infinity) = (self.next(), float_bits(ty, f64::INFINITY));
        let magnitude = match self.next() % 8 {
            0 => [0, 1, infinity - 1, infinity, infinity + 1, float_bits(ty, 1.0)][bits as usize % 6],
            1 => bits & !infinity,
            2 => float_bits(ty, (bits % 9) as f64),
            3..6 => float_bits(ty, bits as f64 / 2e18),
            _ => bits,
        };
        (magnitude ^ self.next() & ty.sign_bit()) & ty.mask()
    }
}

/// The sign of a sum of products of finite numbers.
fn sign_of_sum(products: &[(f64, f64)]) -> Ordering {
    let split = |x: f64| {
        let (exponent, fraction) = (x.abs().to_bits() >> 52, x.to_bits() & ((1 << 52) - 1));
        (i128::from(fraction | exponent.min(1) << 52) * x.signum() as i128, exponent.max(1) as usize)
    };
    let mut digits = [0i128; 260];
    for &(x, y) in products {
        let ((x, x_exponent), (y, y_exponent)) = (split(x), split(y));
        digits[(x_exponent + y_exponent) / 16] += (x * y) << ((x_exponent + y_exponent) % 16);
    }
    let (carry, rest) =
        digits.iter().fold((0, 0), |(carry, rest), digit| ((carry + digit) >> 16, rest | (carry + digit) & 0xffff));
    carry.cmp(&0).then(rest.cmp(&0))
}

fn fold(ty: Ty, operands: &[u64], build: impl FnOnce(&mut Builder, &[Value]) -> Value) -> u64 {
    let mut b = Builder::default();
    let operands: Vec<_> = operands.iter().map(|&bits| b.constant(ty, bits)).collect();
    let result = build(&mut b, &operands);
    b.known(result).expect("constants fold")
}

fn same(ty: Ty, a: u64, b: u64) -> bool {
    a == b || float_value(ty, a).is_nan() && float_value(ty, b).is_nan()
}

/// What `rounding` gives, if `nearest` compares with the exact result as `error` says.
fn directed(ty: Ty, nearest: u64, error: Ordering, rounding: Rounding) -> u64 {
    let is_negative = nearest & ty.sign_bit() != 0;
    let outward = if is_negative { error.reverse() } else { error };
    match (outward, rounding == if is_negative { Rounding::Down } else { Rounding::Up }) {
        (Ordering::Greater, false) => nearest - 1,
        (Ordering::Less, true) => nearest + 1,
        _ => nearest,
    }
}

#[test]
fn arithmetic_rounds_toward_zero() {
    let mut random = Random(1);
    for (ty, op) in
        FLOATS.iter().flat_map(|&ty| [Op::FAdd, Op::FSub, Op::FMul, Op::FDiv, Op::Fma, Op::Sqrt].map(|op| (ty, op)))
    {
        for round in 0..1200 {
            let mut bits = [(); 3].map(|()| random.float(ty));
            if round % 5 == 0 {
                bits[2] = eval(Op::FMul, 0, ty, ty, bits) ^ ty.sign_bit();
            }
            let nearest = eval(op, 0, ty, ty, bits);
            let ([x, y, z], r) = (bits.map(|bits| float_value(ty, bits)), float_value(ty, nearest));
            let is_special = [x, y, z][..op.arity()].iter().any(|x| !x.is_finite()) || op == Op::FDiv && y == 0.0;
            let error = match op {
                _ if is_special || r.is_nan() => Ordering::Equal,
                _ if r.is_infinite() => r.total_cmp(&0.0),
                Op::FAdd => sign_of_sum(&[(r, 1.0), (x, -1.0), (y, -1.0)]),
                Op::FSub => sign_of_sum(&[(r, 1.0), (x, -1.0), (y, 1.0)]),
                Op::FMul => sign_of_sum(&[(r, 1.0), (-x, y)]),
                Op::FDiv => sign_of_sum(&[(r, y.abs()), (-x, y.signum())]),
                Op::Fma => sign_of_sum(&[(r, 1.0), (-x, y), (z, -1.0)]),
                _ => sign_of_sum(&[(r, r), (x, -1.0)]),
            };
            let actual = fold(ty, &bits[..op.arity()], |b, operands| math::toward_zero(b, op, operands));
            assert!(same(ty, actual, directed(ty, nearest, error, Rounding::TowardZero)), "{op:?} {ty:?} {bits:x?}");
        }
    }
}

#[test]
fn conversions_round_in_each_direction() {
    let mut random = Random(2);
    let integers = [Ty::I8, Ty::I16, Ty::I32, Ty::I64].into_iter().flat_map(|ty| [(Op::SToF, ty), (Op::UToF, ty)]);
    for (op, from) in integers.chain(FLOATS.map(|ty| (Op::FConvert, ty))) {
        for (ty, round) in FLOATS.into_iter().flat_map(|ty| (0..200).map(move |round| (ty, round))) {
            let bits = match [from.mask(), from.sign_bit(), from.sign_bit() - 1].get(round) {
                _ if from.is_float() => random.float(from),
                Some(&edge) => edge,
                None => (random.next() as i64 >> (round % 64)) as u64 & from.mask(),
            };
            let nearest = eval(op, 0, ty, from, [bits, 0, 0]);
            let error = match (op, float_value(ty, nearest)) {
                (Op::FConvert, r) => r.partial_cmp(&float_value(from, bits)).unwrap_or(Ordering::Equal),
                (Op::SToF, r) => (r as i128).cmp(&from.signed(bits).into()),
                (_, r) => (r as i128).cmp(&bits.into()),
            };
            for rounding in [Rounding::TowardZero, Rounding::Up, Rounding::Down] {
                let actual = fold(from, &[bits], |b, x| math::convert_rounded(b, op, ty, x[0], rounding));
                assert!(
                    same(ty, actual, directed(ty, nearest, error, rounding)),
                    "{op:?} {ty:?} {bits:x} {rounding:?}"
                );
            }
        }
    }
    let roundings = [Rounding::NearestEven, Rounding::TowardZero, Rounding::Up, Rounding::Down];
    let whole = |rounding| {
        fold(Ty::F64, &[(-3.5f64).to_bits()], |b, x| math::convert_rounded(b, Op::FToS, Ty::I32, x[0], rounding)) as i32
    };
    assert_eq!(roundings.map(whole), [-4, -3, -3, -4]);
}

#[test]
fn ldexp_rounds_once() {
    let mut random = Random(3);
    for (ty, span) in [(Ty::F16, 45), (Ty::F32, 290), (Ty::F64, 2100)] {
        for round in 0..1500 {
            let bits = random.float(ty);
            let within = (random.next() % (2 * span)) as i32 - span as i32;
            let exponent = *[i32::MIN, i32::MAX, 0].get(round % 50).unwrap_or(&within);
            // Doubling and halving are exact until the last step, which takes all that remains of the way down.
            let (mut exact, mut left) = (float_value(ty, bits), exponent.clamp(-2200, 2200));
            while left > 0 || left < 0 && exact.abs() >= 2.0 * f64::MIN_POSITIVE {
                (exact, left) = if left > 0 { (exact * 2.0, left - 1) } else { (exact / 2.0, left + 1) };
            }
            let expected = float_bits(ty, exact * 2f64.powi(left.max(-100)));
            let actual = fold(ty, &[bits], |b, x| {
                let exponent = b.i32(exponent as u32);
                math::ldexp(b, x[0], exponent)
            });
            assert!(same(ty, actual, expected), "{ty:?} {bits:x} {exponent}");
        }
    }
}

#[test]
fn frexp_is_undone_by_ldexp() {
    let mut random = Random(4);
    for ty in FLOATS.repeat(400) {
        let bits = random.float(ty);
        let mantissa = fold(ty, &[bits], |b, x| math::frexp(b, x[0]).0);
        let x = float_value(ty, bits);
        if x == 0.0 || !x.is_finite() {
            assert!(same(ty, mantissa, bits) && fold(ty, &[bits], |b, x| math::frexp(b, x[0]).1) == 0);
            continue;
        }
        assert!((0.5..1.0).contains(&float_value(ty, mantissa).abs()), "{ty:?} {bits:x}");
        let rebuilt = fold(ty, &[bits], |b, x| {
            let (mantissa, exponent) = math::frexp(b, x[0]);
            math::ldexp(b, mantissa, exponent)
        });
        assert_eq!(rebuilt, bits);
    }
}

#[test]
fn only_denormals_are_flushed() {
    let mut random = Random(5);
    for ty in FLOATS.repeat(200) {
        let bits = random.float(ty);
        let expected = if bits & float_bits(ty, f64::INFINITY) == 0 { bits & ty.sign_bit() } else { bits };
        assert_eq!(fold(ty, &[bits], |b, x| math::flush_denormal(b, x[0])), expected);
    }
}

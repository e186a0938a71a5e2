//! Checks every transfer function against the operation's meaning: on all inputs at small widths, and on seeded
//! samples at the real ones.

use wavesmith_ir::{Inst, Op, Ty, Value, eval};

use super::int::{low_bits, sign_extend};
use super::transfer::{dot4, transfer};
use super::{Float, Int};

const BINARY: [Op; 20] = {
    use Op::*;
    [Add, Sub, Mul, UMulHi, SMulHi, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl, LShr, AShr, Rotl, UMin, UMax, SMin, SMax]
};
const UNARY: [Op; 4] = [Op::Popcount, Op::Clz, Op::Ctz, Op::BitReverse];
const COMPARISONS: [Op; 6] = [Op::Eq, Op::Ne, Op::ULt, Op::ULe, Op::SLt, Op::SLe];

/// `eval` for any width: the `to`-bit result of operands of `from` bits.
fn meaning(op: Op, to: u32, from: u32, a: u64, b: u64) -> u64 {
    let (sa, sb) = (sign_extend(a, from), sign_extend(b, from));
    let wide = |a, b| eval(op, 0, Ty::I64, Ty::I64, [a, b, 0]);
    let amount = b % u64::from(from);
    let result = match op {
        Op::SDiv | Op::SRem | Op::SMin | Op::SMax | Op::SLt | Op::SLe | Op::Sext => wide(sa as u64, sb as u64),
        Op::UMulHi => ((u128::from(a) * u128::from(b)) >> from) as u64,
        Op::SMulHi => ((i128::from(sa) * i128::from(sb)) >> from) as u64,
        Op::Shl | Op::LShr => wide(a, amount),
        Op::AShr => wide(sa as u64, amount),
        Op::Rotl => (0..amount).fold(a, |bits, _| (bits << 1 | bits >> (from - 1)) & low_bits(from)),
        Op::Clz => wide(a, 0) - u64::from(64 - from),
        Op::Ctz => wide(a, 0).min(from.into()),
        Op::BitReverse => wide(a, 0) >> (64 - from),
        Op::Pair => a | b << from,
        Op::High => a >> to,
        _ => wide(a, b),
    };
    result & low_bits(to)
}

/// Membership by the plain reading of each field.
fn admits(int: &Int, bits: u64) -> bool {
    bits & int.zeros == 0
        && !bits & int.ones == 0
        && (int.min..=int.max).contains(&bits)
        && (int.signed_min..=int.signed_max).contains(&sign_extend(bits, int.width))
}

fn describe(width: u32, values: impl IntoIterator<Item = u64>) -> Int {
    values.into_iter().map(|bits| Int::exactly(width, bits)).reduce(|all, one| all.join(&one)).unwrap()
}

fn members(int: Int) -> (Int, Vec<u64>) {
    (int, (0..=int.mask()).filter(|&bits| admits(&int, bits)).collect())
}

/// The best description of every set of values, with all that it admits.
fn every_fact(width: u32) -> Vec<(Int, Vec<u64>)> {
    let count = 1u64 << width;
    let sets = (1..1u64 << count).map(|set| describe(width, (0..count).filter(|bits| set >> bits & 1 != 0)));
    let mut facts: Vec<_> = sets.collect();
    facts.sort_by_key(|int| (int.zeros, int.ones, int.min, int.max, int.signed_min, int.signed_max));
    facts.dedup();
    facts.into_iter().map(members).collect()
}

fn check_all_pairs(op: Op, to: u32, from: u32, facts: &[(Int, Vec<u64>)]) {
    let table: Vec<_> = (0..1 << (2 * from)).map(|n| meaning(op, to, from, n >> from, n & low_bits(from))).collect();
    for (a, xs) in facts {
        for (b, ys) in facts {
            let result = transfer(op, to, a, b);
            for x in xs {
                for y in ys {
                    assert!(admits(&result, table[(x << from | y) as usize]), "{op:?} {x} {y}: {a:?} {b:?} {result:?}");
                }
            }
        }
    }
}

#[test]
fn binary_operations_on_all_facts() {
    for width in 1..=3 {
        let facts = every_fact(width);
        BINARY.iter().for_each(|&op| check_all_pairs(op, width, width, &facts));
        COMPARISONS.iter().for_each(|&op| check_all_pairs(op, 1, width, &facts));
        check_all_pairs(Op::Pair, 2 * width, width, &facts);
    }
}

#[test]
fn unary_operations_on_all_facts() {
    for from in 2..=4 {
        let conversions = [(Op::Zext, from + 2), (Op::Sext, from + 2), (Op::Trunc, from - 1), (Op::High, from / 2)];
        for (a, xs) in every_fact(from) {
            for (op, to) in UNARY.map(|op| (op, from)).into_iter().chain(conversions) {
                let result = transfer(op, to, &a, &a);
                assert!(xs.iter().all(|&x| admits(&result, meaning(op, to, from, x, 0))), "{op:?} {a:?} {result:?}");
            }
            let sign_bits = xs.iter().map(|&x| Int::exactly(from, x).sign_bits()).min();
            assert_eq!(Some(a.sign_bits()), sign_bits);
        }
    }
}

#[test]
fn guards_meets_and_widening_lose_no_value() {
    let facts = every_fact(3);
    for ((a, xs), (b, ys)) in facts.iter().flat_map(|a| facts.iter().map(move |b| (a, b))) {
        let (wide, both) = (a.widen(b), a.meet(b));
        assert!(xs.iter().chain(ys).all(|&x| admits(&wide, x)));
        assert!(xs.iter().filter(|x| ys.contains(x)).all(|&x| both.is_some_and(|both| admits(&both, x))));
        for op in COMPARISONS {
            let given = Int::given(op, a, b);
            for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                let is_kept = given.is_some_and(|(left, right)| admits(&left, x) && admits(&right, y));
                assert!(is_kept || meaning(op, 1, 3, x, y) == 0, "{op:?} {x} {y}: {a:?} {b:?}");
            }
        }
    }
}

struct Samples(u64);

impl Samples {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.0 ^ self.0 >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
    }

    /// Three values near each other, often at an edge of a range, and their description.
    fn fact(&mut self, width: u32) -> (Int, [u64; 3]) {
        let centre = [0, 0, u64::MAX, 1 << (width - 1), self.bits()][self.bits() as usize % 5];
        let spread = low_bits(self.bits() as u32 % (width + 1)) << [0, 0, 1, 5][self.bits() as usize % 4];
        let values = [(); 3].map(|()| (centre ^ self.bits() & spread) & low_bits(width));
        (describe(width, values), values)
    }
}

#[test]
fn operations_at_the_real_widths_agree_with_eval() {
    let mut samples = Samples(1);
    for ty in [Ty::I8, Ty::I16, Ty::I32, Ty::I64].repeat(500) {
        let same = BINARY.iter().chain(&UNARY).map(|&op| (op, ty)).chain(COMPARISONS.map(|op| (op, Ty::Bool)));
        let conversions: &[_] = match ty {
            Ty::I64 => &[(Op::Low, Ty::I32), (Op::High, Ty::I32), (Op::Trunc, Ty::I8)],
            Ty::I32 => &[(Op::Pair, Ty::I64), (Op::Sext, Ty::I64), (Op::Zext, Ty::I64), (Op::Trunc, Ty::I16)],
            _ => &[(Op::Sext, Ty::I32), (Op::Zext, Ty::I64)],
        };
        for (op, to) in same.chain(conversions.iter().copied()) {
            let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::Rotl);
            let ((a, xs), (b, ys)) = (samples.fact(ty.bits()), samples.fact(if is_shift { 32 } else { ty.bits() }));
            let result = transfer(op, to.bits(), &a, &b);
            for (x, y) in xs.into_iter().flat_map(|x| ys.map(|y| (x, y))) {
                let value = eval(op, 0, to, ty, [x, y, 0]);
                assert_eq!(value, meaning(op, to.bits(), ty.bits(), x, y), "{op:?}");
                assert!(admits(&result, value), "{op:?} {x} {y}: {a:?} {b:?} {result:?}");
            }
        }
    }
}

#[test]
fn dot_products() {
    let mut samples = Samples(2);
    for signs in [0, 1, 2, 3].repeat(500) {
        let ((a, xs), (b, ys)) = (samples.fact(32), samples.fact(32));
        let result = dot4(signs, &a, &b);
        assert!(xs.iter().zip(ys).all(|(&x, y)| admits(&result, eval(Op::Dot4, signs, Ty::I32, Ty::I32, [x, y, 0]))));
    }
}

fn check_float(inst: &Inst, from: Ty, operands: [u64; 3], known: Float) {
    let actual = Float::exactly(inst.ty, eval(inst.op, 0, inst.ty, from, operands));
    assert_eq!(actual.0 & !known.0, 0, "{:?} {operands:x?}", inst.op);
}

#[test]
fn float_operations_on_every_kind_of_value() {
    use Op::*;
    let magnitudes = [0, 1, 0x3800, 0x3c00, 0x7bff, 0x7c00, 0x7c01, 0x7e00];
    let values: Vec<u64> = magnitudes.iter().flat_map(|&bits| [bits, bits | 0x8000]).collect();
    for op in [FAdd, FSub, FMul, FDiv, Fma, FNeg, FAbs, FMin, FMax, Sqrt, Rsqrt, Floor, Ceil, RoundZero, RoundEven] {
        for n in 0..values.len().pow(op.arity() as u32) {
            let picks = [n % 16, n / 16 % 16, n / 256];
            let inst = Inst::new(op, Ty::F16, &picks.map(|pick| Value(pick as u32)));
            let operands = picks.map(|pick| values[pick]);
            let known = Float::transfer(&inst, Ty::F16, operands.map(|bits| Float::exactly(Ty::F16, bits)));
            check_float(&inst, Ty::F16, operands, known);
        }
    }
}

#[test]
fn conversions_to_float() {
    let narrow = Inst::new(Op::FConvert, Ty::F16, &[]);
    for value in [0.0, -1e-30, 1.0, 1e30, f32::NEG_INFINITY, f32::NAN] {
        let bits = value.to_bits().into();
        check_float(&narrow, Ty::F32, [bits; 3], Float::transfer(&narrow, Ty::F32, [Float::exactly(Ty::F32, bits); 3]));
    }
    for half in 0..=0xffff {
        let known = Float::exactly(Ty::F16, half);
        for op in [Op::FConvert, Op::HalfToFloat] {
            let widen = Inst::new(op, Ty::F32, &[]);
            let from = if op == Op::FConvert { Ty::F16 } else { Ty::I32 };
            check_float(&widen, from, [half; 3], Float::transfer(&widen, from, [known; 3]));
        }
        for (op, mask) in [(Op::And, 0xffff), (Op::And, 0x7fff), (Op::And, 0x7c00), (Op::Xor, 0x8000), (Op::Xor, 1)] {
            let actual = Float::exactly(Ty::F16, eval(op, 0, Ty::I32, Ty::I32, [half, mask, 0]));
            assert_eq!(actual.0 & !known.masked(op, mask).0, 0, "{op:?} {half:x} {mask:x}");
        }
        // These f32 have every sign and exponent, and both kinds of NaN.
        let (round, single) = (Inst::new(Op::FloatToHalf, Ty::I32, &[]), half << 16);
        let actual = Float::exactly(Ty::F16, eval(round.op, 0, Ty::I32, Ty::F32, [single; 3]));
        assert_eq!(actual.0 & !Float::transfer(&round, Ty::F32, [Float::exactly(Ty::F32, single); 3]).0, 0);
    }
    let mut samples = Samples(3);
    for op in [Op::SToF, Op::UToF].repeat(2000) {
        let ((a, xs), inst) = (samples.fact(32), Inst::new(op, Ty::F16, &[]));
        xs.into_iter().for_each(|x| check_float(&inst, Ty::I32, [x; 3], Float::converted(&inst, &a)));
    }
}

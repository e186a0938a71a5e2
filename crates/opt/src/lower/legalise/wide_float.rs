//! The i64 operations that go through f64: conversions and division.

use wavesmith_ir::{Op, Ty, Value};

use super::Legal;
use super::wide::Words;

const WORD: f64 = (1u64 << 32) as f64;

impl Legal<'_> {
    fn words_to_double(&mut self, [low, high]: Words, signed: bool) -> Value {
        let (low, high) = (self.word_to_float(Ty::F64, low, false), self.word_to_float(Ty::F64, high, signed));
        let scale = self.b.float(Ty::F64, WORD);
        self.b.fma(high, scale, low)
    }

    /// To f32 or f64.
    pub(super) fn wide_to_float(&mut self, ty: Ty, x: Value, signed: bool) -> Value {
        let [mut low, high] = self.words(x);
        if ty == Ty::F32 {
            // Past 53 bits, the lowest 11 merge into one sticky bit, so that the f64 is exact.
            let dropped = self.b.op_imm(Op::And, low, 0x7ff);
            let sticky = self.b.op_imm(Op::Add, dropped, 0x7ff);
            let merged = self.b.or(low, sticky);
            let merged = self.b.op_imm(Op::And, merged, !0x7ff);
            let bias = u64::from(signed) << 21;
            let biased = self.b.op_imm(Op::Add, high, bias);
            let fits = self.b.op_imm(Op::ULt, biased, bias + (1 << 21));
            low = self.b.select(fits, low, merged);
        }
        let double = self.words_to_double([low, high], signed);
        self.b.convert(Op::FConvert, ty, double)
    }

    /// When the high word saturates, what is left saturates the low word too.
    fn double_to_words(&mut self, x: Value, signed: bool) -> Words {
        let whole = if signed { self.b.op(Op::RoundZero, &[x]) } else { x };
        let [down, up] = [1.0 / WORD, -WORD].map(|factor| self.b.float(Ty::F64, factor));
        let scaled = self.b.fmul(whole, down);
        let scaled = if signed { self.b.op(Op::Floor, &[scaled]) } else { scaled };
        let high = self.float_to_word(scaled, signed);
        let taken = self.word_to_float(Ty::F64, high, signed);
        let left = self.b.fma(taken, up, whole);
        [self.float_to_word(left, false), high]
    }

    pub(super) fn float_to_wide(&mut self, x: Value, signed: bool) -> Value {
        let double = self.b.convert(Op::FConvert, Ty::F64, x);
        let words = self.double_to_words(double, signed);
        self.pair(words)
    }

    /// Negates `x` where `sign` is all ones.
    fn apply_sign(&mut self, x: Words, sign: Value) -> Words {
        let flipped = self.bitwise(Op::Xor, x, [sign; 2]);
        self.wide_sub(flipped, [sign; 2])
    }

    pub(super) fn wide_divide(&mut self, op: Op, x: Words, y: Words) -> Words {
        let (zero, ones) = (self.b.i32(0), self.b.i32(u32::MAX));
        let signed = matches!(op, Op::SDiv | Op::SRem);
        let signs = [x, y].map(|operand| if signed { self.sign_of(operand[1]) } else { zero });
        let (dividend, divisor) = (self.apply_sign(x, signs[0]), self.apply_sign(y, signs[1]));
        let (quotient, remainder) = self.divide_unsigned(dividend, divisor);
        if matches!(op, Op::URem | Op::SRem) {
            return self.apply_sign(remainder, signs[0]);
        }
        let sign = self.b.op(Op::Xor, &signs);
        let (quotient, by_zero) = (self.apply_sign(quotient, sign), self.compare(Op::Eq, y, [zero; 2]));
        self.choose(by_zero, [ones; 2], quotient)
    }

    /// Each estimate is too small by at most a part in 2^49 and its fraction. So the first leaves a quotient below
    /// 2^16, and the second leaves at most 1.
    fn divide_unsigned(&mut self, x: Words, y: Words) -> (Words, Words) {
        let (nearly_one, divisor) = (self.b.float(Ty::F64, 1.0 - 4.0 * f64::EPSILON), self.words_to_double(y, false));
        let reciprocal = self.b.fdiv(nearly_one, divisor);
        let (mut quotient, mut remainder) = ([self.b.i32(0); 2], x);
        for is_first in [true, false] {
            let dividend = self.words_to_double(remainder, false);
            let estimate = self.b.fmul(dividend, reciprocal);
            let part = if is_first {
                self.double_to_words(estimate, false)
            } else {
                let low = self.float_to_word(estimate, true);
                self.widen(low)
            };
            let taken = self.wide_mul(part, y);
            (quotient, remainder) = (self.wide_add(part, quotient), self.wide_sub(remainder, taken));
        }
        let (is_done, one) = (self.compare(Op::ULt, remainder, y), [1, 0].map(|word| self.b.i32(word)));
        let (more, less) = (self.wide_add(quotient, one), self.wide_sub(remainder, y));
        (self.choose(is_done, quotient, more), self.choose(is_done, remainder, less))
    }
}

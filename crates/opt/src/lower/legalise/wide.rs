//! i64 arithmetic on i32 words. The builder sees through each `Pair`, so only those that memory needs stay alive.

use wavesmith_ir::{Op, Value};

use super::{Carried, Legal};

/// The low word, then the high one.
pub(super) type Words = [Value; 2];

impl Legal<'_> {
    pub(super) fn words(&mut self, x: Value) -> Words {
        [Op::Low, Op::High].map(|word| self.b.op(word, &[x]))
    }

    pub(super) fn pair(&mut self, words: Words) -> Value {
        self.b.op(Op::Pair, &words)
    }

    pub(super) fn choose(&mut self, condition: Value, x: Words, y: Words) -> Words {
        [0, 1].map(|word| self.b.select(condition, x[word], y[word]))
    }

    pub(super) fn bitwise(&mut self, op: Op, x: Words, y: Words) -> Words {
        [0, 1].map(|word| self.b.op(op, &[x[word], y[word]]))
    }

    pub(super) fn widen(&mut self, low: Value) -> Words {
        [low, self.b.i32(0)]
    }

    pub(super) fn wide_operation(&mut self, op: Op, x: Value, y: Carried) -> Value {
        let x = self.words(x);
        let result = match op {
            Op::Popcount | Op::Clz | Op::Ctz | Op::BitReverse => self.wide_bit_function(op, x),
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => self.wide_shift(op, x, y.value),
            _ => {
                let y = self.words(y.value);
                if op.is_comparison() {
                    return self.compare(op, x, y);
                }
                self.wide_binary(op, x, y)
            }
        };
        self.pair(result)
    }

    fn wide_binary(&mut self, op: Op, x: Words, y: Words) -> Words {
        match op {
            Op::Add => self.wide_add(x, y),
            Op::Sub => self.wide_sub(x, y),
            Op::Mul => self.wide_mul(x, y),
            Op::UMulHi | Op::SMulHi => self.wide_mul_high(x, y, op == Op::SMulHi),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.wide_divide(op, x, y),
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
                let is_less = self.compare(if matches!(op, Op::UMin | Op::UMax) { Op::ULt } else { Op::SLt }, x, y);
                if matches!(op, Op::UMin | Op::SMin) { self.choose(is_less, x, y) } else { self.choose(is_less, y, x) }
            }
            _ => self.bitwise(op, x, y),
        }
    }

    pub(super) fn compare(&mut self, op: Op, x: Words, y: Words) -> Value {
        let (on_low, on_high) = match op {
            Op::Eq | Op::Ne => {
                let results = self.bitwise(op, x, y);
                return self.b.op(if op == Op::Eq { Op::And } else { Op::Or }, &results);
            }
            Op::SLt => (Op::ULt, Op::SLt),
            Op::SLe => (Op::ULe, Op::SLt),
            _ => (op, Op::ULt),
        };
        let (low, high) = (self.b.op(on_low, &[x[0], y[0]]), self.b.op(on_high, &[x[1], y[1]]));
        let is_tied = self.b.op(Op::Eq, &[x[1], y[1]]);
        let by_low = self.b.and(is_tied, low);
        self.b.or(high, by_low)
    }

    pub(super) fn wide_add(&mut self, x: Words, y: Words) -> Words {
        let [low, high] = self.bitwise(Op::Add, x, y);
        let carries = self.b.op(Op::ULt, &[low, y[0]]);
        [low, self.step_if(carries, high, Op::Add)]
    }

    pub(super) fn wide_sub(&mut self, x: Words, y: Words) -> Words {
        let [low, high] = self.bitwise(Op::Sub, x, y);
        let borrows = self.b.op(Op::ULt, &[x[0], y[0]]);
        [low, self.step_if(borrows, high, Op::Sub)]
    }

    /// The whole product of two unsigned i32.
    fn product(&mut self, x: Value, y: Value) -> Words {
        [Op::Mul, Op::UMulHi].map(|op| self.b.op(op, &[x, y]))
    }

    fn is_sign_extended(&self, [low, high]: Words) -> bool {
        if let (Some(low), Some(high)) = (self.b.known(low), self.b.known(high)) {
            return high as i32 == low as i32 >> 31;
        }
        let high = &self.b.body()[high];
        high.op == Op::AShr && high.left() == low && self.b.known(high.right()) == Some(31)
    }

    pub(super) fn wide_mul(&mut self, x: Words, y: Words) -> Words {
        if self.is_sign_extended(x) && self.is_sign_extended(y) {
            return [Op::Mul, Op::SMulHi].map(|op| self.b.op(op, &[x[0], y[0]]));
        }
        let [low, high] = self.product(x[0], y[0]);
        let crossed = self.bitwise(Op::Mul, x, [y[1], y[0]]);
        [low, crossed.into_iter().fold(high, |sum, term| self.b.add(sum, term))]
    }

    /// `x * y + z` for three unsigned i32, which can't overflow.
    fn product_plus(&mut self, x: Value, y: Value, z: Value) -> Words {
        let (product, z) = (self.product(x, y), self.widen(z));
        self.wide_add(product, z)
    }

    fn wide_mul_high(&mut self, x: Words, y: Words, signed: bool) -> Words {
        let lowest = self.b.op(Op::UMulHi, &[x[0], y[0]]);
        let first = self.product_plus(x[1], y[0], lowest);
        let second = self.product_plus(x[0], y[1], first[0]);
        let (top, carry) = (self.product_plus(x[1], y[1], first[1]), self.widen(second[1]));
        let unsigned = self.wide_add(top, carry);
        if !signed {
            return unsigned;
        }
        // Read as unsigned, a negative factor is 2^64 too large.
        [(x, y), (y, x)].into_iter().fold(unsigned, |high, (factor, other)| {
            let sign = self.sign_of(factor[1]);
            let excess = self.bitwise(Op::And, other, [sign; 2]);
            self.wide_sub(high, excess)
        })
    }

    /// Shifts `word` left or right, filling it from `neighbour`. The first step keeps an amount of 0 right.
    fn funnel(&mut self, op: Op, word: Value, neighbour: Value, amount: Value) -> Value {
        let opposite = if op == Op::Shl { Op::LShr } else { Op::Shl };
        let (started, rest) = (self.b.op_imm(opposite, neighbour, 1), self.b.not(amount));
        let (kept, filled) = (self.b.op(op, &[word, amount]), self.b.op(opposite, &[started, rest]));
        self.b.or(kept, filled)
    }

    fn wide_shift(&mut self, op: Op, [low, high]: Words, amount: Value) -> Words {
        let whole = self.b.op_imm(Op::And, amount, 32);
        let (is_far, zero) = (self.b.op_imm(Op::Ne, whole, 0), self.b.i32(0));
        match op {
            Op::Rotl => {
                let [low, high] = self.choose(is_far, [high, low], [low, high]);
                [self.funnel(Op::Shl, low, high, amount), self.funnel(Op::Shl, high, low, amount)]
            }
            Op::Shl => {
                let near = [self.b.op(op, &[low, amount]), self.funnel(op, high, low, amount)];
                self.choose(is_far, [zero, near[0]], near)
            }
            _ => {
                let near = [self.funnel(Op::LShr, low, high, amount), self.b.op(op, &[high, amount])];
                let fill = if op == Op::AShr { self.sign_of(high) } else { zero };
                self.choose(is_far, [near[1], fill], near)
            }
        }
    }

    fn wide_bit_function(&mut self, op: Op, x: Words) -> Words {
        let [low, high] = x.map(|word| self.bit_function(op, word));
        let sum = self.b.add(low, high);
        let count = match op {
            Op::BitReverse => return [high, low],
            Op::Popcount => sum,
            _ => {
                let (first, count) = if op == Op::Clz { (x[1], high) } else { (x[0], low) };
                let is_empty = self.b.op_imm(Op::Eq, first, 0);
                self.b.select(is_empty, sum, count)
            }
        };
        self.widen(count)
    }
}

//! Expressions that turn a wrong value fact into a wrong result.
//!
//! Little is known of most random values, and little code asks. These fix some bits or the range of an operation's
//! operands, and then put a question to its result that the compiler may answer without computing it.

use wavesmith_ir::{Op, Ty, Value};

use crate::generator::Generator;
use crate::values::{COMMON_INTEGER, COMPARISONS, RARE_INTEGER, SHIFTS};

impl Generator<'_> {
    pub fn question_about_bits(&mut self, ty: Ty, depth: u32) -> Value {
        if self.random.one_in(8) {
            return self.question_about_steps(ty);
        }
        let ops = self.random.pick(&[COMMON_INTEGER, COMMON_INTEGER, RARE_INTEGER, SHIFTS]);
        let operands = [ty, if ops == SHIFTS { Ty::I32 } else { ty }].map(|ty| self.partly_known(ty, depth.min(1)));
        let result = self.b.op(self.random.pick(ops), &operands);
        for _ in 0..3 {
            self.optional(|this| {
                let answer = this.ask(ty, result);
                this.observe(answer);
            });
        }
        result
    }

    /// Compares a multiple of a power of two, plus a little, with a bound that is about such a multiple.
    fn question_about_steps(&mut self, ty: Ty) -> Value {
        let [start, within] = [(); 2].map(|()| self.value(ty, 1));
        let step = self.random.pick(&[2u64, 4, 16]);
        let start = self.b.op_imm(Op::And, start, self.random.pick(&[3 * step, step.wrapping_neg()]));
        let within = self.b.op_imm(Op::And, within, self.random.pick(&[step - 1, step - 1, step]));
        let (sum, bound) =
            (self.b.add(start, within), self.b.constant(ty, 2 * step + self.random.pick(&[0, 0, 1, step / 2])));
        let sides = self.random.pick(&[[sum, bound], [bound, sum]]);
        let answer = self.b.op(self.random.pick(COMPARISONS), &sides);
        self.observe(answer);
        sum
    }

    fn partly_known(&mut self, ty: Ty, depth: u32) -> Value {
        let value = self.value(ty, depth);
        (0..self.random.pick(&[1, 2, 2])).fold(value, |value, _| {
            let op = self.random.pick(&[Op::And, Op::And, Op::Or, Op::Or, Op::UMin, Op::UMax, Op::SMin, Op::SMax]);
            let constant = self.constant(ty);
            self.b.op(op, &[value, constant])
        })
    }

    fn ask(&mut self, ty: Ty, value: Value) -> Value {
        let constant = self.constant(ty);
        match self.random.below(3) {
            0 => self.test_bit(value),
            1 => self.b.op(self.random.pick(&[Op::And, Op::Or, Op::UMin, Op::SMax]), &[value, constant]),
            _ => self.b.op(self.random.pick(COMPARISONS), &[value, constant]),
        }
    }
}

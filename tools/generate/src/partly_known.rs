//! Expressions that turn a wrong value fact into a wrong result.
//!
//! Little is known of most random values, and little code asks. These fix some bits or the range of an operation's
//! operands, and then put a question to its result that the compiler may answer without computing it.

use wavesmith_ir::{Op, Ty, Value};

use crate::generator::Generator;
use crate::values::{COMMON_INTEGER, COMPARISONS, RARE_INTEGER, SHIFTS};

impl Generator<'_> {
    pub fn question_about_bits(&mut self, ty: Ty, depth: u32) -> Value {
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

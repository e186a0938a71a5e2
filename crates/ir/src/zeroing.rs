//! Builds the code that zeroes a region.

use crate::{Builder, Builtin, LoopHint, Op, Ty, Value};

impl Builder {
    /// Has the `sharers` invocations that see a region of `size` bytes take turns at zeroing its words. That is one for
    /// a private region, and all for a workgroup's, which then needs a barrier.
    pub fn zero_region(&mut self, base: Value, size: u32, sharers: u32) {
        let zero = self.i32(0);
        let turn = if sharers == 1 { zero } else { self.builtin(Builtin::LocalIndex) };
        let (own, words_end) = (self.op_imm(Op::Mul, turn, 4), size & !3);

        let round = |b: &mut Builder, start: Value| {
            let offset = b.add(start, own);
            let is_inside = b.op_imm(Op::ULt, offset, words_end.into());
            b.when(is_inside, |b| b.store(base, offset, 0, zero));
        };
        if words_end <= sharers * 4 {
            round(self, zero);
        } else {
            let done = self.begin_block();
            let start = self.begin_loop(LoopHint::None, &[zero])[0];
            round(self, start);
            let next = self.op_imm(Op::Add, start, u64::from(sharers) * 4);
            let is_before_end = self.op_imm(Op::ULt, next, words_end.into());
            let is_done = self.not(is_before_end);
            self.break_if(is_done, done, &[]);
            self.end_loop(&[next]);
            self.end_block();
        }

        for byte in words_end..size {
            let zero_byte = self.constant(Ty::I8, 0);
            self.store(base, zero, byte, zero_byte);
        }
    }
}

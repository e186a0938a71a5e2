//! The idioms of irregular kernels: allocators, searches of workgroup memory, long chains in divergent loops, and
//! neighbours that overwrite each other's stores.

use wavesmith_ir::{AtomicOp, Builtin, Flags, Inst, LoopHint, Op, Space, Ty, Value};

use crate::atomics::BINS;
use crate::generator::Generator;
use crate::memory::{COUNTERS_START, TOTALS};

impl Generator<'_> {
    /// A loop of at most `most` rounds, which invocations leave at different times. `round` gets the counter and a word
    /// that it carries, and gives the next word and a further reason to leave. Returns the last word.
    fn ragged_loop(
        &mut self,
        most: u64,
        first: Value,
        round: impl FnOnce(&mut Self, Value, Value) -> (Value, Value),
    ) -> Value {
        let count = self.value(Ty::I32, 1);
        let (count, zero, done) = (self.b.op_imm(Op::And, count, most), self.b.i32(0), self.b.begin_block());
        let params = self.b.begin_loop(LoopHint::None, &[zero, first]);
        let (counter, word) = (params[0], params[1]);
        let is_over = self.b.op(Op::ULe, &[count, counter]);
        self.b.break_if(is_over, done, &[word]);
        let (next_word, leaves) = round(self, counter, word);
        let left_with = self.random.pick(&[word, word, next_word]);
        self.b.break_if(leaves, done, &[left_with]);
        let next = self.b.op_imm(Op::Add, counter, 1);
        self.b.end_loop(&[next, next_word]);
        self.b.end_block().first().copied().unwrap_or(first)
    }

    /// Takes ranges from a counter. Who gets which is open, but if they tile the whole, then the differences of the
    /// squares of their ends add up to the square of the total.
    pub fn allocator_loop(&mut self) {
        let zero = self.b.i32(0);
        let share = self.ragged_loop(7, zero, |this, _, share| {
            let bin = if this.random.one_in(2) { zero } else { this.contended_bin() };
            let amount = if this.random.one_in(2) { this.b.i32(this.random.below(64)) } else { this.value(Ty::I32, 1) };
            let amount = this.b.op_imm(Op::And, amount, 63);
            let amount = this.b.op_imm(Op::Add, amount, this.random.below(2).into());
            let (base, offset, displacement) = this.plain_element(TOTALS, COUNTERS_START, bin, 4);
            let take = Inst::atomic(AtomicOp::Add, Ty::I32, [base, offset], amount);
            let start = this.b.push(take.with_displacement(displacement));
            let end = this.b.add(start, amount);
            let [below, above] = [start, end].map(|bound| this.b.mul(bound, bound));
            let (more, room) = (this.b.sub(above, below), this.b.i32(1 << 30));
            (this.b.add(share, more), this.b.op(Op::ULt, &[room, end]))
        });
        let sum = Inst::atomic(AtomicOp::Add, Ty::I32, [self.b.region(TOTALS), zero], share);
        self.b.push(sum.with_displacement(COUNTERS_START + 4 * BINS));
    }

    /// Follows a chain of volatile loads through an array in workgroup memory. It ends the loop, but waits for nobody.
    pub fn search(&mut self, region: usize) {
        let (first, length) = (self.value(Ty::I32, 1), self.function.invocations());
        let found = self.ragged_loop(7, first, |this, counter, word| {
            let index = this.b.add(word, counter);
            let index = this.b.op_imm(Op::URem, index, length.into());
            let (base, offset, _) = this.plain_element(region, 0, index, 4);
            let next = this.b.push(Inst::new(Op::Load, Ty::I32, &[base, offset]).with_flags(Flags::VOLATILE));
            (next, this.test_bit(next))
        });
        self.assign(found);
    }

    /// A long chain, in which every step waits for the one before.
    fn stir(&mut self, word: Value, salt: Value) -> Value {
        (0..self.random.pick(&[4, 4, 14, 14, 34, 34, 40, 40, 190])).fold(word, |word, _| {
            let scaled = self.b.op_imm(Op::Mul, word, self.random.bits() | 1);
            let shifted = self.b.op_imm(Op::LShr, scaled, 15);
            self.b.xor(shifted, salt)
        })
    }

    /// A divergent loop around such a chain, as in ray marching.
    pub fn marching_loop(&mut self) {
        let first = self.value(Ty::I32, 1);
        let most = self.random.pick(&[7, 31, 31]);
        let last = self.ragged_loop(most, first, |this, counter, word| {
            let next = this.stir(word, counter);
            let bits = this.b.op_imm(Op::And, next, this.random.pick(&[3, 15]));
            (next, this.b.op_imm(Op::Eq, bits, 0))
        });
        self.assign(last);
    }

    /// A loop with one count for all, which few invocations reach.
    pub fn rare_loop(&mut self) {
        let (first, count) = (self.own_input(Ty::I32), self.hidden(Ty::I32, 3, 9));
        let bits = self.b.op_imm(Op::And, first, self.random.pick(&[3, 7]));
        let (skips, zero, done) = (self.b.op_imm(Op::Ne, bits, 0), self.b.i32(0), self.b.begin_block());
        self.b.break_if(skips, done, &[first]);
        let params = self.b.begin_loop(LoopHint::None, &[zero, first]);
        let (word, next) = (self.stir(params[1], params[0]), self.b.op_imm(Op::Add, params[0], 1));
        let is_over = self.b.op(Op::ULe, &[count, next]);
        self.b.break_if(is_over, done, &[word]);
        self.b.end_loop(&[next, word]);
        let last = self.b.end_block().first().copied().unwrap_or(first);
        self.assign(last);
    }

    /// Stores through one offset that look like the fields of a record. But each lands on a neighbour's earlier one, so
    /// only the barriers between them give their order.
    pub fn overlapping_stores(&mut self) {
        let (ty, fields) = (self.type_where(|ty| ty != Ty::Bool), self.random.pick(&[2, 2, 3, 4]));
        let ty = self.random.pick(&[ty, Ty::I32]);
        let region = self.add_region(Space::Workgroup, (self.function.invocations() + fields - 1) * ty.bytes());
        let values: Vec<Value> = (0..fields).map(|_| self.own_input(ty)).collect();
        let mut index = self.b.builtin(Builtin::LocalIndex);
        if !self.random.one_in(3) {
            let zero = self.hidden(Ty::I32, 0, 5);
            index = self.b.xor(index, zero);
        }
        let (base, offset, _) = self.plain_element(region, 0, index, ty.bytes());
        let (is_backwards, mut seen) = (self.random.one_in(2), Vec::new());
        for (step, value) in (0..).zip(values) {
            let displacement = if is_backwards { fields - 1 - step } else { step } * ty.bytes();
            self.b.store(base, offset, displacement, value);
            self.barrier();
            if step > 0 && (step + 1 == fields || self.random.one_in(3)) {
                let earlier = if is_backwards { displacement + ty.bytes() } else { displacement - ty.bytes() };
                seen.push(self.b.load(ty, base, offset, earlier));
                self.barrier();
            }
        }
        seen.into_iter().for_each(|value| self.observe(value));
    }
}

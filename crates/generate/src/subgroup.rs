//! Subgroup operations whose results are exact.

use wavesmith_ir::{Builtin, Inst, Op, Ty, Value};

use crate::generator::Generator;

const INTEGER_COMBINERS: &[Op] =
    &[Op::Add, Op::Add, Op::Mul, Op::And, Op::Or, Op::Xor, Op::UMin, Op::UMax, Op::SMin, Op::SMax];

impl Generator<'_> {
    pub fn subgroup_operation(&mut self, ty: Ty, depth: u32) -> Value {
        let lanes = self.function.subgroup_size;
        let choice = self.random.below(8);
        if ty == Ty::I32 && choice == 0 {
            return self.b.builtin(self.random.pick(&[Builtin::Lane, Builtin::Subgroup]));
        }
        if ty == Ty::I32 && choice == 1 {
            let condition = self.value(Ty::Bool, depth);
            return self
                .b
                .push(Inst::new(Op::Ballot, ty, &[condition]).with_imm(self.random.below(lanes.div_ceil(32))));
        }
        let value = self.value(ty, depth);
        let op = match choice {
            2 => return self.b.op(Op::ReadFirst, &[value]),
            3 | 4 => return self.shuffle(value, depth),
            5 => self.random.pick(&[Op::InclusiveScan, Op::ExclusiveScan]),
            _ => Op::Reduce,
        };
        let cluster = if op == Op::Reduce { lanes >> self.random.pick(&[0, 0, 0, 1, 2, 3]) } else { 0 };
        let combiner =
            self.random.pick(if ty.is_float() { &[Op::FMin, Op::FMax, Op::FAdd] } else { INTEGER_COMBINERS });
        let value = if combiner == Op::FAdd { self.small_whole_number(value) } else { self.without_nan(value) };
        self.b.push(Inst::new(op, ty, &[value]).with_aux(combiner as u8).with_imm(cluster))
    }

    /// A float whose sums are exact in any order.
    fn small_whole_number(&mut self, float: Value) -> Value {
        let whole = self.b.convert(Op::FToS, Ty::I32, float);
        let small = self.b.op_imm(Op::And, whole, 15);
        self.b.convert(Op::UToF, self.b.ty(float), small)
    }

    /// The value in another lane if that lane is active, and otherwise this lane's own.
    fn shuffle(&mut self, value: Value, depth: u32) -> Value {
        let (lane, distance) = (self.b.builtin(Builtin::Lane), self.random.pick(&[1, 2, 3, 4, 7]));
        let source = match self.random.below(4) {
            0 => self.value(Ty::I32, depth),
            1 => self.uniform_value(1),
            _ => self.b.op_imm(self.random.pick(&[Op::Xor, Op::Add, Op::Sub]), lane, distance),
        };
        let source = self.b.op_imm(Op::And, source, u64::from(self.function.subgroup_size.min(32) - 1));
        let always = self.b.bool(true);
        let active = self.b.push(Inst::new(Op::Ballot, Ty::I32, &[always]));
        let shifted = self.b.op(Op::LShr, &[active, source]);
        let bit = self.b.op_imm(Op::And, shifted, 1);
        let is_active = self.b.op_imm(Op::Ne, bit, 0);
        let shuffled = self.b.op(Op::Shuffle, &[value, source]);
        self.b.select(is_active, shuffled, value)
    }
}

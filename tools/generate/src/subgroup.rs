//! Subgroup operations whose results are exact.

use spirv::{GroupOperation, Op as Spv};
use wavesmith_ir::{Builder, Builtin, Inst, Op, Ty, Value};

use crate::generator::Generator;
use crate::spelling::Operand::{Literal, Vector};
use crate::spelling::Part;

const INTEGER_COMBINERS: &[Op] =
    &[Op::Add, Op::Add, Op::Mul, Op::And, Op::Or, Op::Xor, Op::UMin, Op::UMax, Op::SMin, Op::SMax];

fn ballot(b: &mut Builder, condition: Value, word: u32) -> Value {
    b.push(Inst::ballot(condition, word))
}

/// Whether the condition holds in some active lane of `lanes`.
fn anywhere(b: &mut Builder, condition: Value, lanes: u32) -> Value {
    let words: Vec<Value> = (0..lanes.div_ceil(32)).map(|word| ballot(b, condition, word)).collect();
    let some = words.into_iter().reduce(|low, high| b.or(low, high)).expect("a subgroup has lanes");
    b.op_imm(Op::Ne, some, 0)
}

impl Generator<'_> {
    fn lanes(&mut self) -> u32 {
        self.notes.depends_on_subgroup_size = true;
        self.function.subgroup_size
    }

    pub fn subgroup_operation(&mut self, ty: Ty, depth: u32) -> Value {
        let lanes = self.lanes();
        let choice = self.random.below(8);
        if ty == Ty::I32 && choice == 0 {
            return self.b.builtin(self.random.pick(&[Builtin::Lane, Builtin::Subgroup]));
        }
        if ty == Ty::I32 && choice == 1 {
            let condition = self.value(Ty::Bool, depth);
            if self.random.one_in(3) {
                return self.count_lanes(condition);
            }
            return ballot(&mut self.b, condition, self.random.below(lanes.div_ceil(32)));
        }
        let value = self.value(ty, depth);
        let op = match choice {
            2 => return self.b.op(Op::ReadFirst, &[value]),
            3 | 4 => return self.shuffle(value, depth),
            5 => self.random.pick(&[Op::InclusiveScan, Op::ExclusiveScan]),
            _ => Op::Reduce,
        };
        let cluster = if op == Op::Reduce { lanes >> self.random.pick(&[0, 0, 0, 1, 2, 3]) } else { 0 };
        let combiner = self.random.pick(if ty.is_float() {
            &[Op::FMin, Op::FMax, Op::FAdd, Op::FAdd, Op::FMul]
        } else {
            INTEGER_COMBINERS
        });
        let value = match combiner {
            Op::FAdd => self.small_whole_number(value),
            Op::FMul => {
                let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|number| self.b.float(ty, number));
                let is_negative = self.b.op(Op::FLt, &[value, zero]);
                self.b.select(is_negative, minus_one, one)
            }
            _ => self.without_nan(value),
        };
        self.b.push(Inst::new(op, ty, &[value]).with_combiner(combiner).with_cluster(cluster))
    }

    pub fn vote(&mut self, depth: u32) -> Value {
        let (condition, lanes) = (self.value(Ty::Bool, depth), self.lanes());
        let everywhere = |b: &mut Builder, condition| {
            let fails = b.not(condition);
            let fails_somewhere = anywhere(b, fails, lanes);
            b.not(fails_somewhere)
        };
        match self.random.below(4) {
            0 => self.call(Spv::GroupNonUniformAny, &[condition], |b| anywhere(b, condition, lanes)),
            1 => self.call(Spv::GroupNonUniformAll, &[condition], |b| everywhere(b, condition)),
            2 => self.call(Spv::GroupNonUniformAllEqual, &[condition], |b| {
                let (all, some) = (everywhere(b, condition), anywhere(b, condition, lanes));
                let none = b.not(some);
                b.or(all, none)
            }),
            _ => self.call(Spv::GroupNonUniformElect, &[], |b| {
                let one = b.i32(1);
                let before = b.push(Inst::new(Op::ExclusiveScan, Ty::I32, &[one]).with_combiner(Op::Add));
                b.op_imm(Op::Eq, before, 0)
            }),
        }
    }

    /// In how many lanes, of all or of those before this one, the condition holds.
    fn count_lanes(&mut self, condition: Value) -> Value {
        let (lanes, zero, one) = (self.lanes(), self.b.i32(0), self.b.i32(1));
        let words = (0..4).map(|word| if 32 * word < lanes { ballot(&mut self.b, condition, word) } else { zero });
        let words = Vector(words.collect());
        let (operation, op, cluster) = self.random.pick(&[
            (GroupOperation::Reduce, Op::Reduce, lanes),
            (GroupOperation::InclusiveScan, Op::InclusiveScan, 0),
            (GroupOperation::ExclusiveScan, Op::ExclusiveScan, 0),
        ]);
        self.spell(Spv::GroupNonUniformBallotBitCount, vec![Literal(operation as u32), words], Part::Whole, |b| {
            let own = b.select(condition, one, zero);
            b.push(Inst::new(op, Ty::I32, &[own]).with_combiner(Op::Add).with_cluster(cluster))
        })
    }

    /// A float whose sums are exact in any order.
    fn small_whole_number(&mut self, float: Value) -> Value {
        let whole = self.b.convert(Op::FToS, Ty::I32, float);
        let small = self.b.op_imm(Op::And, whole, 15);
        self.b.convert(Op::UToF, self.b.ty(float), small)
    }

    /// The value in another lane if that lane is active, and otherwise this lane's own.
    fn shuffle(&mut self, value: Value, depth: u32) -> Value {
        let (lanes, lane) = (self.lanes(), self.b.builtin(Builtin::Lane));
        let distance = self.random.pick(&[1, 2, 3, 4, 7, lanes / 2, lanes / 4]);
        let (named, op) = self.random.pick(&[
            (Spv::GroupNonUniformShuffleXor, Op::Xor),
            (Spv::GroupNonUniformShuffleDown, Op::Add),
            (Spv::GroupNonUniformShuffleUp, Op::Sub),
        ]);
        let (named, operand) = match op {
            Op::Xor if distance < 4 && self.random.one_in(2) => (Spv::GroupNonUniformQuadSwap, distance - 1),
            _ => (named, distance),
        };
        let (choice, relative) = (self.random.below(6), self.b.op_imm(op, lane, distance.into()));
        let source = match choice {
            0 => self.value(Ty::I32, depth),
            1 => self.uniform_value(1),
            _ => relative,
        };
        let source = self.b.op_imm(Op::And, source, u64::from(lanes - 1));
        let always = self.b.bool(true);
        let mut active = ballot(&mut self.b, always, 0);
        if lanes > 32 {
            let (is_low, high) = (self.b.op_imm(Op::ULt, source, 32), ballot(&mut self.b, always, 1));
            active = self.b.select(is_low, active, high);
        }
        let shifted = self.b.op(Op::LShr, &[active, source]);
        let bit = self.b.op_imm(Op::And, shifted, 1);
        let is_active = self.b.op_imm(Op::Ne, bit, 0);
        if choice < 4 {
            let shuffled = self.b.op(Op::Shuffle, &[value, source]);
            return self.b.select(is_active, shuffled, value);
        }
        // These forms don't wrap round.
        let (is_inside, operand) = (self.b.op(Op::Eq, &[source, relative]), self.b.i32(operand));
        let shuffled = self.call(named, &[value, operand], |b| b.op(Op::Shuffle, &[value, source]));
        let is_defined = self.b.and(is_active, is_inside);
        self.b.select(is_defined, shuffled, value)
    }
}

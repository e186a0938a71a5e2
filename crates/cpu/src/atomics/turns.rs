//! Applies the updates of a wave's lanes to one place, in lane order, with a single compare-exchange.
//!
//! ```text
//! loop start = load place
//!   break if no lane's update changes start
//!   value = start; for each active lane { that lane has seen value; value = its update(value) }
//!   break if value == start, or if compare_exchange place, value, start succeeds
//! ```

use wavesmith_ir::{Builder, Builtin, Flags, Inst, LoopHint, Op, Ty, Value};

/// The most instructions that the lanes' updates may take between them, written out.
const MAX_UNROLLED: u32 = 512;

/// The lanes that take turns.
#[derive(Clone, Copy)]
pub(super) struct Wave {
    pub lanes: u32,
    pub is_whole: bool,
}

/// What the lanes do to the value.
pub(super) struct Update<F> {
    pub ty: Ty,
    /// Makes a value into the next, as the lane with a given number would, or else as each lane would by itself.
    pub step: F,
    /// About how many instructions a step takes.
    pub size: u32,
    /// Whether it may often leave the value as it is, as a maximum does.
    pub may_settle: bool,
}

impl Wave {
    /// Adds each active lane's float `term` to the place that `access` has, and gives the sum that the lane found.
    pub fn add(self, b: &mut Builder, access: Inst, mut term: Value) -> Value {
        let ty = b.ty(term);
        if !self.is_whole {
            // Adding -0 changes nothing.
            let (active, nothing) = (b.push(Inst::new(Op::Active, Ty::Bool, &[])), b.constant(ty, ty.sign_bit()));
            term = b.select(active, term, nothing);
        }
        let step = |b: &mut Builder, sum, lane: Option<Value>| {
            let term = lane.map_or(term, |lane| b.op(Op::Shuffle, &[term, lane]));
            b.push(Inst::new(Op::FAdd, ty, &[sum, term]))
        };
        Wave { is_whole: true, ..self }.update(b, access, Update { ty, step, size: 2, may_settle: false })
    }

    /// Gives the value that each lane found.
    pub fn update(
        self,
        b: &mut Builder,
        access: Inst,
        Update { ty, step, size, may_settle }: Update<impl Fn(&mut Builder, Value, Option<Value>) -> Value>,
    ) -> Value {
        let (bits, width) = (ty.as_int(), access.width());
        let place = [access.base(), b.op_imm(Op::Add, access.offset(), access.displacement().into())];
        let first = b.push(Inst::new(Op::Load, bits, &place).with_width(width).with_flags(Flags::VOLATILE));
        let done = b.begin_block();
        let expected = b.begin_loop(LoopHint::DontUnroll, &[first])[0];
        let start = b.bitcast(ty, expected);
        if may_settle {
            let alone = step(b, start, None);
            let (alone, found) = (b.bitcast(bits, alone), b.bitcast(access.ty, start));
            let stays = b.op(Op::Eq, &[alone, expected]);
            let is_settled = b.all(stays);
            b.break_if(is_settled, done, &[found]);
        }
        let [end, seen] = self.take_turns(b, start, size, |b, value, lane| step(b, value, Some(lane)));
        let (end, seen) = (b.bitcast(bits, end), b.bitcast(access.ty, seen));
        let is_unchanged = b.op(Op::Eq, &[end, expected]);
        b.break_if(is_unchanged, done, &[seen]);
        let exchange = Inst::new(Op::CompareExchange, bits, &[place[0], place[1], end, expected]).with_width(width);
        let found = b.push(exchange.with_flags(access.flags & Flags::VOLATILE).once());
        let succeeded = b.op(Op::Eq, &[found, expected]);
        b.break_if(succeeded, done, &[seen]);
        b.end_loop(&[found]);
        b.end_block()[0]
    }

    /// The value after all turns, and in each lane the value before its own.
    fn take_turns(
        self,
        b: &mut Builder,
        start: Value,
        size: u32,
        step: impl Fn(&mut Builder, Value, Value) -> Value,
    ) -> [Value; 2] {
        let (lane, yes) = (b.builtin(Builtin::Lane), b.bool(true));
        let active = (!self.is_whole).then(|| [0, (self.lanes - 1) / 32].map(|word| b.push(Inst::ballot(yes, word))));
        let turn = |b: &mut Builder, [value, seen]: [Value; 2], number: Value| {
            let mut next = step(b, value, number);
            if let Some([low, high]) = active {
                let is_low = b.op_imm(Op::ULt, number, 32);
                let word = b.select(is_low, low, high);
                let shifted = b.op(Op::LShr, &[word, number]);
                let bit = b.op_imm(Op::And, shifted, 1);
                let is_active = b.op_imm(Op::Ne, bit, 0);
                next = b.select(is_active, next, value);
            }
            let is_mine = b.op(Op::Eq, &[lane, number]);
            [next, b.select(is_mine, value, seen)]
        };
        if size * self.lanes <= MAX_UNROLLED {
            return (0..self.lanes).fold([start; 2], |state, number| {
                let number = b.i32(number);
                turn(b, state, number)
            });
        }
        let (zero, done) = (b.i32(0), b.begin_block());
        let params = b.begin_loop(LoopHint::DontUnroll, &[start, start, zero]);
        let ([value, seen], next) = (turn(b, [params[0], params[1]], params[2]), b.op_imm(Op::Add, params[2], 1));
        let is_last = b.op_imm(Op::Eq, next, self.lanes.into());
        b.break_if(is_last, done, &[value, seen]);
        b.end_loop(&[value, seen, next]);
        let results = b.end_block();
        [results[0], results[1]]
    }
}

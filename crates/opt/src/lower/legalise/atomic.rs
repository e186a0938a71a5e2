//! Atomics that a target lacks, as compare-exchange loops.

use wavesmith_ir::{Flags, Inst, LoopHint, Op, Ty, Value, Width};

use super::{Carried, Legal};

impl Legal<'_> {
    pub(super) fn narrow_atomic(&mut self, inst: &Inst, operands: [Carried; 4]) -> Carried {
        let ([base, offset, operand, expected], ty) = (operands, inst.ty);
        self.b.float_flags = Flags::NONE;
        let width = if ty == Ty::I8 { Width::U8 } else { Width::U16 } as u8;
        let offset = self.b.op_imm(Op::Add, offset.value, inst.displacement().into());
        let (base, offset, first) = if self.ops.narrow_exchange {
            let load = Inst::new(Op::Load, Ty::I32, &[base.value, offset]).with_aux(width);
            (base.value, offset, self.b.push(load.with_flags(Flags::VOLATILE)))
        } else {
            // Only an exchange gives the rest of the word, so the first attempt stands in for a load.
            let (base, offset) = self.in_whole_words(base.value, offset);
            (base, offset, self.b.i32(0))
        };

        let done = self.b.begin_block();
        let word = self.b.begin_loop(LoopHint::DontUnroll, &[first])[0];
        let old = Carried::new(ty, word);
        let new = if inst.op == Op::CompareExchange {
            let matches = self.narrow_operation(&Inst::new(Op::Eq, Ty::Bool, &[]), old, expected);
            self.select(matches.value, operand, old)
        } else if let Some(op) = inst.atomic_op().combiner() {
            let unused = Carried::new(Ty::Void, Value(0));
            self.operation(&Inst::new(op, ty, &[]), [old, operand, unused, unused])
        } else {
            operand
        };
        let change = self.b.xor(old.value, new.value);
        let change = self.b.op_imm(Op::And, change, ty.mask());
        let updated = self.b.xor(word, change);
        let exchange = Inst::new(Op::CompareExchange, Ty::I32, &[base, offset, updated, word]).with_aux(width);
        let found = self.b.push(exchange.with_flags(inst.flags));
        let succeeded = self.b.op(Op::Eq, &[found, word]);
        self.b.break_if(succeeded, done, &[old.value]);
        self.b.end_loop(&[found]);
        Carried::new(ty, self.b.end_block()[0])
    }

    pub(super) fn float_atomic(&mut self, inst: &Inst, [base, offset, operand, _]: [Carried; 4]) -> Carried {
        self.b.float_flags = Flags::NONE;
        let (base, offset) = (base.value, self.b.op_imm(Op::Add, offset.value, inst.displacement().into()));
        let (ty, bits, count) = (inst.ty, inst.ty.as_int(), inst.ty.bytes() as usize / 4);
        let words = |legal: &mut Self, value| if count == 2 { legal.words(value) } else { legal.widen(value) };
        let first = self.b.push(Inst::new(Op::Load, bits, &[base, offset]).with_flags(Flags::VOLATILE));
        let first = words(self, first);

        let done = self.b.begin_block();
        let params = self.b.begin_loop(LoopHint::DontUnroll, &first[..count]);
        let expected = if count == 2 { self.pair([params[0], params[1]]) } else { params[0] };
        let old = self.b.bitcast(ty, expected);
        let new = self.b.op(inst.atomic_op().combiner().expect("an exchange is legal"), &[old, operand.value]);
        let new = self.b.bitcast(bits, new);
        let exchange = Inst::new(Op::CompareExchange, bits, &[base, offset, new, expected]);
        let found = self.b.push(exchange.with_flags(inst.flags));
        let (found, expected) = (words(self, found), words(self, expected));
        let succeeded = self.compare(Op::Eq, found, expected);
        self.b.break_if(succeeded, done, &[old]);
        self.b.end_loop(&found[..count]);
        Carried::new(ty, self.b.end_block()[0])
    }

    /// The same place, from a base that starts a word. The back end provides the rest of a region's last word.
    fn in_whole_words(&mut self, base: Value, offset: Value) -> (Value, Value) {
        if self.b.ty(base) == Ty::I64 {
            let (base, offset) = (self.words(base), self.widen(offset));
            let [low, high] = self.wide_add(base, offset);
            let aligned = self.b.op_imm(Op::And, low, !3);
            return (self.pair([aligned, high]), self.b.op_imm(Op::And, low, 3));
        }
        (base, offset)
    }
}

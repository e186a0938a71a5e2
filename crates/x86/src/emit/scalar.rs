//! Operations on general registers. Any result may share a register with any source.

use super::access::frame;
use super::moves::Word;
use super::{Emitter, Place};
use crate::encode::{Alu, Bits, Condition, Fields, Mem, RAX, RCX, RDX, Rm, Shift, Size, Unary, table};
use crate::frame::ASIDE;
use crate::op::{self, Kind, Test};

impl Emitter<'_> {
    pub(super) fn scalar(&mut self, kind: Kind, to: u8, sources: &[Place]) {
        let word = |index: usize| self.word(sources[index]);
        match kind {
            Kind::Alu(op, bits) => self.alu(op.into(), bits, to, word(0), word(1)),
            Kind::Shift(op::Shift::Shl, bits, 1) if let Place::Reg(a) = sources[0] => {
                self.asm.lea(bits, to, Mem::at(a, 0).indexed(a, 1));
            }
            Kind::Shift(op, bits, amount) => {
                self.move_word(bits, to, word(0));
                self.asm.shift(op.into(), bits, to, amount);
            }
            Kind::ShiftBy(op) => {
                let encoding = match op.into() {
                    Shift::Shl => table::SHLX,
                    Shift::Shr => table::SHRX,
                    _ => table::SARX,
                };
                self.asm.vex(encoding, Fields::new(Size::Xmm, to, sources[1].reg(), sources[0].reg()));
            }
            Kind::Multiply => self.multiply(to, word(0), word(1)),
            Kind::MultiplyHigh { signed } => self.multiply_high(signed, to, sources[0].reg(), sources[1].reg()),
            Kind::Divide { signed, remainder } => {
                self.divide(signed, remainder, to, sources[0].reg(), sources[1].reg())
            }
            Kind::LeadingZeros(bits) => self.asm.lzcnt(bits, to, sources[0].rm()),
            Kind::TrailingZeros(bits) => self.asm.tzcnt(bits, to, sources[0].rm()),
            Kind::Move { bits, signed: true } => self.asm.movsx(bits, to, sources[0].rm()),
            Kind::Move { bits, .. } => self.asm.mov(bits, to, sources[0].rm()),
            Kind::Store(bits) => self.asm.store(bits, sources[0].mem(), sources[1].reg()),
            Kind::AddToMemory => self.asm.alu_to_memory(Alu::Add, Bits::B32, sources[0].mem(), sources[1].reg()),
            Kind::Set(test) => {
                let holds = self.test(test, sources);
                self.asm.set(holds, RAX);
                self.asm.mov(Bits::B8, to, RAX);
            }
            Kind::Choose(test) => {
                let (holds, yes, no) = (self.test(test, sources), sources[2].reg(), sources[3].reg());
                let (holds, yes, no) = if yes == to { (holds.negated(), no, yes) } else { (holds, yes, no) };
                self.move_word(Bits::B32, to, Word::Rm(no.into()));
                self.asm.cmov(holds, Bits::B32, to, yes);
            }
            _ => unreachable!("{kind:?} is no scalar operation"),
        }
    }

    /// Sets the flags, and returns the condition under which the test holds.
    pub(super) fn test(&mut self, test: Test, sources: &[Place]) -> Condition {
        let holds = match test {
            Test::Compare(holds) => Condition::from(holds),
            Test::AnyLane | Test::NoLane => {
                let (encoding, size) =
                    if self.has_avx512 { (table::KORTEST, Size::Xmm) } else { (table::TESTPS, Size::Ymm) };
                self.asm.vex(encoding, Fields::new(size, sources[0].reg(), 0, sources[1].reg()));
                return if test == Test::AnyLane { Condition::NOT_EQUAL } else { Condition::EQUAL };
            }
        };
        let (holds, a, b) = match (self.word(sources[0]), self.word(sources[1])) {
            (Word::Rm(a), Word::Immediate(b)) => {
                self.asm.alu_immediate(Alu::Cmp, Bits::B32, a, b as i32);
                return holds;
            }
            (Word::Rm(Rm::Reg(a)), b) => (holds, a, b),
            (Word::Immediate(a), Word::Rm(b)) => {
                self.asm.alu_immediate(Alu::Cmp, Bits::B32, b, a as i32);
                return holds.mirrored();
            }
            (a, b) => (holds.mirrored(), self.in_register(b), a),
        };
        self.apply(Alu::Cmp, Bits::B32, a, b);
        holds
    }

    fn in_register(&mut self, word: Word) -> u8 {
        if let Word::Rm(Rm::Reg(reg)) = word {
            return reg;
        }
        self.move_word(Bits::B32, RAX, word);
        RAX
    }

    fn apply(&mut self, op: Alu, bits: Bits, to: u8, source: Word) {
        match source {
            Word::Rm(source) => self.asm.alu(op, bits, to, source),
            Word::Immediate(value) => self.asm.alu_immediate(op, bits, to, value as i32),
        }
    }

    /// `to = offset + displacement`, wrapping at 2^32.
    pub(super) fn displace(&mut self, to: u8, offset: Word, displacement: i32) {
        match offset {
            Word::Immediate(offset) => self.asm.mov_immediate(to, offset.wrapping_add(displacement as u32)),
            _ if displacement == 0 => self.move_word(Bits::B32, to, offset),
            _ => self.alu(Alu::Add, Bits::B32, to, offset, Word::Immediate(displacement as u32)),
        }
    }

    fn alu(&mut self, op: Alu, bits: Bits, to: u8, mut a: Word, mut b: Word) {
        let here = Word::Rm(to.into());
        if op != Alu::Sub && (b == here || matches!(a, Word::Immediate(_))) {
            (a, b) = (b, a);
        }
        match (op, a, b) {
            _ if a == here => self.apply(op, bits, to, b),
            (Alu::Add, Word::Rm(Rm::Reg(a)), Word::Rm(Rm::Reg(b))) => {
                self.asm.lea(bits, to, Mem::at(a, 0).indexed(b, 1))
            }
            (Alu::Add, Word::Rm(Rm::Reg(a)), Word::Immediate(b)) => self.asm.lea(bits, to, Mem::at(a, b as i32)),
            _ if b == here => {
                self.asm.unary(Unary::Neg, bits, to);
                if a != Word::Immediate(0) {
                    self.apply(Alu::Add, bits, to, a);
                }
            }
            _ => {
                self.move_word(bits, to, a);
                self.apply(op, bits, to, b);
            }
        }
    }

    fn multiply(&mut self, to: u8, a: Word, b: Word) {
        match (a, b) {
            (Word::Immediate(factor), Word::Rm(other)) | (Word::Rm(other), Word::Immediate(factor)) => {
                self.asm.imul_immediate(to, other, factor as i32);
            }
            (Word::Rm(other), here) if here == Word::Rm(to.into()) => self.asm.imul(Bits::B32, to, other),
            (_, Word::Rm(b)) => {
                self.move_word(Bits::B32, to, a);
                self.asm.imul(Bits::B32, to, b);
            }
            (Word::Immediate(a), Word::Immediate(b)) => self.asm.mov_immediate(to, a.wrapping_mul(b)),
        }
    }

    fn multiply_high(&mut self, signed: bool, to: u8, a: u8, b: u8) {
        for (to, from) in [(RAX, a), (to, b)] {
            if signed { self.asm.movsx(Bits::B32, to, from) } else { self.asm.mov(Bits::B32, to, from) }
        }
        self.asm.imul(Bits::B64, to, RAX);
        self.asm.shift(Shift::Shr, Bits::B64, to, 32);
    }

    /// The instruction traps on a divisor of 0, and of -1 under the least integer, so those take another way.
    fn divide(&mut self, signed: bool, remainder: bool, to: u8, a: u8, b: u8) {
        let (asm, bits) = (&mut self.asm, Bits::B32);
        let (done, by_zero) = (asm.label(), asm.label());
        asm.mov(bits, RAX, a);
        let borrowed = [(RDX, frame(ASIDE)), (RCX, frame(ASIDE + 8))];
        borrowed.into_iter().for_each(|(reg, place)| asm.store(Bits::B64, place, reg));
        asm.mov(bits, RCX, b);
        asm.test(bits, RCX, RCX);
        asm.jump_if(Condition::EQUAL, by_zero);
        if signed {
            let ordinary = asm.label();
            asm.alu_immediate(Alu::Cmp, bits, RCX, -1);
            asm.jump_if(Condition::NOT_EQUAL, ordinary);
            asm.unary(Unary::Neg, bits, RAX);
            asm.mov_immediate(RDX, 0);
            asm.jump(done);
            asm.bind(ordinary);
            asm.cdq();
        } else {
            asm.mov_immediate(RDX, 0);
        }
        asm.unary(if signed { Unary::Idiv } else { Unary::Div }, bits, RCX);
        asm.jump(done);
        asm.bind(by_zero);
        asm.mov(bits, RDX, RAX);
        asm.mov_immediate(RAX, u32::MAX);
        asm.bind(done);
        if remainder {
            asm.mov(bits, RAX, RDX);
        }
        borrowed.into_iter().for_each(|(reg, place)| asm.mov(Bits::B64, reg, place));
        asm.mov(bits, to, RAX);
    }
}

//! Comparisons, logic on lane masks, and choices.

use wavesmith_ir::{Op as Ir, Ty, Value};
use wavesmith_wave::{Class, Constraint, MaskOp};

use super::build::{Arg, Draft, Word, valu};
use super::{Selector, opcodes, word_count};
use crate::machine::Op as Code;
use crate::op::{Kind, SCALAR, Slot};

impl Selector<'_> {
    /// The operands of a comparison, if the scalar unit has them.
    fn scalar_comparison(&self, value: Value) -> Option<(Code, [Word; 2])> {
        let inst = &self.body[value];
        let ty = inst.op.is_comparison().then(|| self.body.ty(inst.left()))?;
        let code = opcodes::scalar_comparison(inst.op, ty).filter(|&code| self.generation.has(code))?;
        Some((code, [self.as_scalar(self.word(inst.left()))?, self.as_scalar(self.word(inst.right()))?]))
    }

    /// The start of an instruction that sets `scc` to a uniform boolean.
    pub(super) fn test(&mut self, kind: Kind, condition: Value) -> Draft {
        if let Some((code, words)) = self.scalar_comparison(condition) {
            let mut draft = Draft::new(kind, code);
            self.scalar_inputs(&mut draft, &words);
            return draft;
        }
        let (code, mask) = match self.negated(condition) {
            Some(opposite) => (self.wave.for_masks(Code::SAndNot1B32, Code::SAndNot1B64), opposite),
            None => (self.wave.for_masks(Code::SAndB32, Code::SAndB64), condition),
        };
        let mut draft = Draft::new(kind, code);
        draft.slot(Slot::Exec);
        draft.word(self.word(mask));
        draft
    }

    fn choose(&mut self, class: Class, condition: Value, words: [Word; 2]) -> Word {
        let mut draft = self.test(Kind::Choose, condition);
        self.scalar_inputs(&mut draft, &words);
        Word::Reg(self.compute(draft, class, Constraint::Any))
    }

    fn negated(&self, value: Value) -> Option<Value> {
        let inst = &self.body[value];
        (inst.op == Ir::Xor && self.word(inst.right()) == Word::ONES).then(|| inst.left())
    }

    /// A vector comparison that is better made again with the opposite sense than complemented.
    pub(super) fn opposite(&self, value: Value) -> Option<Value> {
        let is_fresh = self.uses[value] == 1 && self.lies_within(self.word(value), self.active);
        (self.body[value].op.is_comparison()
            && is_fresh
            && self.scalar_comparison(value).is_none()
            && self.is_near(value))
        .then_some(value)
    }

    /// The lanes in which a comparison gives `wanted`.
    pub(super) fn comparison(&mut self, at: Value, wanted: bool) -> Word {
        if self.scalar_comparison(at).is_some() {
            let arms = if wanted { [Word::ONES, Word::ZERO] } else { [Word::ZERO, Word::ONES] };
            return self.choose(self.mask_class, at, arms);
        }
        let inst = &self.body[at];
        let (operands, mut ty) = (inst.sides(), self.body.ty(inst.left()));
        let mut args = operands.map(|operand| self.float_arg(operand));
        if ty == Ty::F32
            && let [Some(x), Some(y)] = operands.map(|operand| self.half_arg(operand))
        {
            (ty, args) = (Ty::F16, [x, y]);
        }
        match opcodes::vector_comparison(inst.op, ty) {
            Some(codes) => self.compare(codes[usize::from(!wanted)], args),
            None => self.unsupported(),
        }
    }

    pub(super) fn compare(&mut self, code: Code, args: [Arg; 2]) -> Word {
        let mask = self.vector(code, &args)[0];
        if self.vector_class != crate::op::WHOLE {
            self.note_within(mask, self.active);
        }
        mask
    }

    fn note_within(&mut self, mask: Word, outer: Word) {
        if let Word::Reg(reg) = mask {
            self.within.resize(self.within.len().max(reg.index() + 1), None);
            self.within[reg.index()] = Some(outer);
        }
    }

    fn outer(&self, mask: Word) -> Option<Word> {
        if let Word::Reg(reg) = mask { *self.within.get(reg.index())? } else { None }
    }

    fn lies_within(&self, mask: Word, outer: Word) -> bool {
        mask == outer || mask == Word::ZERO || outer == Word::ONES || self.outer(mask) == Some(outer)
    }

    pub(super) fn combine_masks(&mut self, op: MaskOp, a: Word, b: Word) -> Word {
        let (narrow, wide) = match op {
            MaskOp::And if self.lies_within(a, b) => return a,
            MaskOp::And if self.lies_within(b, a) => return b,
            MaskOp::Or if self.lies_within(a, b) => return b,
            MaskOp::Or if self.lies_within(b, a) => return a,
            MaskOp::AndNot if self.lies_within(a, b) => return Word::ZERO,
            MaskOp::AndNot if b == Word::ZERO => return a,
            MaskOp::And => (Code::SAndB32, Code::SAndB64),
            MaskOp::Or => (Code::SOrB32, Code::SOrB64),
            MaskOp::AndNot => (Code::SAndNot1B32, Code::SAndNot1B64),
            MaskOp::OrNot => (Code::SOrNot1B32, Code::SOrNot1B64),
        };
        let result = Word::Reg(self.simple(self.wave.for_masks(narrow, wide), self.mask_class, &[a, b]));
        let [first, second] = [a, b].map(|mask| self.lies_within(mask, self.active));
        let stays_active = match op {
            MaskOp::And => first || second,
            MaskOp::Or => first && second,
            MaskOp::AndNot => first,
            MaskOp::OrNot => false,
        };
        if stays_active {
            self.note_within(result, self.active);
        }
        result
    }

    pub(super) fn logic(&mut self, at: Value) -> Word {
        let (inst, op) = (&self.body[at], self.body[at].op);
        let (plain, complemented) = match op {
            Ir::And => (MaskOp::And, MaskOp::AndNot),
            Ir::Or => (MaskOp::Or, MaskOp::OrNot),
            Ir::Xor => {
                if let Some(comparison) = self.negated(at).and_then(|inner| self.opposite(inner)) {
                    return self.comparison(comparison, false);
                }
                let code = self.wave.for_masks(Code::SXorB32, Code::SXorB64);
                return Word::Reg(self.simple(code, self.mask_class, &inst.sides().map(|side| self.word(side))));
            }
            _ => return self.unsupported(),
        };
        let [x, y] = inst.sides();
        for (one, other) in [(y, x), (x, y)] {
            let other = self.word(other);
            if self.uses[one] == 1 && self.is_near(one) && self.scalar_comparison(one).is_some() {
                let arms = if op == Ir::And { [other, Word::ZERO] } else { [Word::ONES, other] };
                return self.choose(self.mask_class, one, arms);
            }
            if let Some(inner) = self.negated(one) {
                return self.combine_masks(complemented, other, self.word(inner));
            }
        }
        self.combine_masks(plain, self.word(x), self.word(y))
    }

    pub(super) fn choice(&mut self, at: Value) -> [Word; 2] {
        let inst = &self.body[at];
        let (ty, condition, [x, y]) = (inst.ty, inst.condition(), inst.arms());
        let (mask, is_uniform) = (self.word(condition), self.lanes.is_uniform(condition));
        let mut words = [Word::ZERO; 2];
        for (part, word) in words[..word_count(ty)].iter_mut().enumerate() {
            let arms = [self.words[x][part], self.words[y][part]];
            *word = match arms.map(|arm| self.as_scalar(arm)) {
                _ if arms[0] == arms[1] => arms[0],
                _ if ty == Ty::Bool && is_uniform => self.choose(self.mask_class, condition, arms),
                _ if ty == Ty::Bool => {
                    let taken = self.combine_masks(MaskOp::And, arms[0], mask);
                    let left = self.combine_masks(MaskOp::AndNot, arms[1], mask);
                    self.combine_masks(MaskOp::Or, taken, left)
                }
                [Some(x), Some(y)] if is_uniform && (ty == Ty::I32 || self.scalar_comparison(condition).is_some()) => {
                    self.choose(SCALAR, condition, [x, y])
                }
                _ if ty == Ty::F32 => valu!(self, Code::VCndmaskB32, self.float_arg(y), self.float_arg(x), mask),
                _ => valu!(self, Code::VCndmaskB32, arms[1], arms[0], mask),
            };
        }
        words
    }
}

//! Does two f16 operations as one, where their results are to share a word and their operands already do.

use wavesmith_ir::{Op as Ir, Value};

use super::Selector;
use super::build::{Arg, Word};
use crate::machine::Op as Code;
use crate::op::SCALAR;

/// How many operations deep a pair is followed.
const DEPTH: u32 = 8;

impl Selector<'_> {
    /// A word of two rounded results, the low one first. Their plain forms are left to be pruned.
    pub(super) fn packed(&mut self, halves: [Value; 2]) -> Option<Word> {
        self.packed_within(halves, DEPTH)
    }

    fn packed_within(&mut self, halves: [Value; 2], depth: u32) -> Option<Word> {
        let body = self.body;
        let is_rounding = |&half: &Value| body[half].op == Ir::FloatToHalf && self.uses[half] == 1;
        if depth == 0 || !halves.iter().all(is_rounding) {
            return None;
        }
        let [low, high] = halves.map(|half| body[half].input());
        let single = self.half_code(low).filter(|&code| self.half_code(high) == Some(code))?;
        let code = match single {
            Code::VAddF16 | Code::VSubF16 => Code::VPkAddF16,
            Code::VMulF16 => Code::VPkMulF16,
            Code::VFmaF16 => Code::VPkFmaF16,
            _ => return None,
        };
        let mut pairs = [[Arg::from(0); 2]; 3];
        for (pair, (&low, &high)) in pairs.iter_mut().zip(body[low].operands().iter().zip(body[high].operands())) {
            *pair = self.packed_operand([low, high], depth)?;
        }
        if single == Code::VSubF16 {
            pairs[1] = pairs[1].map(|arg| -arg);
        }
        let count = code.inputs().len();
        let mut draft = self.vector_draft(code, &pairs.map(|[low, _]| low)[..count]);
        for (index, [_, high]) in pairs[..count].iter().enumerate() {
            // In a packed operation, `abs` negates the high half.
            draft.op.modifiers.abs |= u8::from(high.neg) << index;
            draft.op.modifiers.op_sel_hi &= !(u8::from(!high.high) << index);
        }
        Some(self.finish_vector(draft)[0])
    }

    /// Two f32 that equal f16, as halves of one word.
    fn packed_operand(&mut self, operands: [Value; 2], depth: u32) -> Option<[Arg; 2]> {
        let [low, high] = [self.half_arg(operands[0])?, self.half_arg(operands[1])?];
        let word = match (low.words[0], high.words[0]) {
            _ if low.abs || high.abs => return None,
            (Word::Reg(one), Word::Reg(other)) if one == other => return Some([low, high]),
            (Word::Const(one), Word::Const(other)) if !low.high && !high.high => {
                Word::Reg(self.constant_reg(SCALAR, one & 0xffff | other << 16))
            }
            _ => {
                let (body, widenings) = (self.body, operands.map(|operand| self.peel(operand).0));
                let is_only_use = |&widening: &Value| body[widening].op == Ir::HalfToFloat && self.uses[widening] == 1;
                if !widenings.iter().all(is_only_use) {
                    return None;
                }
                self.packed_within(widenings.map(|widening| body[widening].input()), depth - 1)?
            }
        };
        Some([Arg { neg: low.neg, ..word.into() }, Arg { neg: high.neg, high: true, ..word.into() }])
    }
}

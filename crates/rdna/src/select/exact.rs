//! Correctly rounded division and square root, from estimates and the instructions that scale and mend them.

use wavesmith_ir::{Ty, float_bits};

use super::build::{Arg, Word, valu};
use super::{Selector, word_count};
use crate::machine::Op as Code;
use crate::op::Kind;

/// The classes of -0, +0 and positive infinity.
const OWN_ROOTS: u32 = 0x260;

pub fn number(ty: Ty, value: f64) -> Arg {
    Word::pair(float_bits(ty, value)).into()
}

/// A division whose operands are moved to where no step overflows or underflows.
#[derive(Clone, Copy)]
struct Scaled {
    ty: Ty,
    /// As they were.
    operands: [Arg; 2],
    dividend: Arg,
    divisor: Arg,
    /// The lanes whose quotient must be scaled back.
    is_scaled: Word,
}

impl Selector<'_> {
    fn step(&mut self, ty: Ty, [single, double]: [Code; 2], args: &[Arg]) -> Arg {
        self.wide(if ty == Ty::F64 { double } else { single }, args).into()
    }

    fn fma(&mut self, ty: Ty, x: Arg, y: Arg, z: Arg) -> Arg {
        self.step(ty, [Code::VFmaF32, Code::VFmaF64], &[x, y, z])
    }

    fn product(&mut self, ty: Ty, x: Arg, y: Arg) -> Arg {
        self.step(ty, [Code::VMulF32, Code::VMulF64], &[x, y])
    }

    pub(super) fn exact_quotient(&mut self, ty: Ty, x: Arg, y: Arg) -> [Word; 2] {
        let division @ Scaled { dividend, divisor, .. } = self.scale_division(ty, x, y);
        let mut reciprocal = self.step(ty, [Code::VRcpF32, Code::VRcpF64], &[divisor]);
        for _ in 0..word_count(ty) {
            let error = self.fma(ty, -divisor, reciprocal, number(ty, 1.0));
            reciprocal = self.fma(ty, error, reciprocal, reciprocal);
        }
        reciprocal.words[0] = self.rounded_reciprocal(ty, divisor.words, reciprocal.words[0]);
        let mut quotient = self.product(ty, dividend, reciprocal);
        if ty == Ty::F32 {
            let residual = self.fma(ty, -divisor, quotient, dividend);
            quotient = self.fma(ty, residual, reciprocal, quotient);
        }
        self.finish_division(division, quotient, reciprocal)
    }

    /// An f32 quotient in half the instructions. The estimate is good to 22 bits and one correction doubles that, so
    /// the result is exact if an f32 holds it, and is rounded wrongly only right beside a tie.
    pub(super) fn corrected_quotient(&mut self, x: Arg, y: Arg) -> [Word; 2] {
        let division = self.scale_division(Ty::F32, x, y);
        let reciprocal = self.wide(Code::VRcpF32, &[division.divisor]).into();
        let quotient = self.product(Ty::F32, division.dividend, reciprocal);
        self.finish_division(division, quotient, reciprocal)
    }

    fn scale_division(&mut self, ty: Ty, x: Arg, y: Arg) -> Scaled {
        // The scaling instruction has no room for `abs`, and wants its first input to be one of the others.
        let [x, y] = [x, y].map(|arg| {
            let mut words = self.with_sign(ty, arg);
            words[..word_count(ty)].iter_mut().for_each(|word| *word = Word::Reg(self.in_vector(*word)));
            Arg::from(words)
        });
        let scale = if ty == Ty::F64 { Code::VDivScaleF64 } else { Code::VDivScaleF32 };
        let divisor = Arg::from(self.wide(scale, &[y, y, x]));
        let [low, high, is_scaled] = self.vector(scale, &[x, y, x]);
        Scaled { ty, operands: [x, y], dividend: [low, high].into(), divisor, is_scaled }
    }

    /// Corrects the quotient by its residual, scales it back, and deals with zeros, infinities and NaN.
    fn finish_division(&mut self, division: Scaled, quotient: Arg, reciprocal: Arg) -> [Word; 2] {
        let Scaled { ty, operands: [x, y], dividend, divisor, is_scaled } = division;
        let residual = self.fma(ty, -divisor, quotient, dividend);
        let code = if ty == Ty::F64 { Code::VDivFmasF64 } else { Code::VDivFmasF32 };
        let mut draft = self.vector_draft(code, &[residual, reciprocal, quotient]);
        draft.op.kind = Kind::ReadsVcc;
        draft.inputs.push(self.reg(self.mask_class, is_scaled).any());
        let [low, high, _] = self.finish_vector(draft);
        self.step(ty, [Code::VDivFixupF32, Code::VDivFixupF64], &[[low, high].into(), y, x]).words
    }

    /// The reciprocal's low word. Newton's steps round it correctly, except that where the divisor's mantissa is all
    /// ones they may stop at a power of two, one step short.
    fn rounded_reciprocal(&mut self, ty: Ty, [low, high]: [Word; 2], reciprocal: Word) -> Word {
        let mantissa = match ty {
            Ty::F64 => valu!(self, Code::VAndB32, low, valu!(self, Code::VOrB32, 0xfff0_0000, high)),
            _ => valu!(self, Code::VOrB32, 0xff80_0000, low),
        };
        let is_full = self.compare(Code::VCmpEqU32, [Word::ONES.into(), mantissa.into()]);
        valu!(self, Code::VCndmaskB32, reciprocal, valu!(self, Code::VOrB32, 1, reciprocal), is_full)
    }

    pub(super) fn exact_root(&mut self, ty: Ty, x: [Word; 2]) -> [Word; 2] {
        let (less, class, tiny, lift) = match ty {
            Ty::F64 => (Code::VCmpLtF64, Code::VCmpClassF64, -767f64, 256u32),
            _ => (Code::VCmpLtF32, Code::VCmpClassF32, -96f64, 32),
        };
        let ldexp = [Code::VLdexpF32, Code::VLdexpF64];
        let is_tiny = self.compare(less, [x.into(), number(ty, tiny.exp2())]);
        let [up, down] =
            [lift, (lift / 2).wrapping_neg()].map(|power| valu!(self, Code::VCndmaskB32, 0, power, is_tiny));
        let x = self.step(ty, ldexp, &[x.into(), up.into()]);
        let root = if ty == Ty::F64 { self.double_root(x) } else { self.single_root(x) };
        let mut root = self.step(ty, ldexp, &[root, down.into()]).words;
        let is_own = self.compare(class, [x, OWN_ROOTS.into()]);
        for (word, own) in root.iter_mut().zip(x.words).take(word_count(ty)) {
            *word = valu!(self, Code::VCndmaskB32, *word, own, is_own);
        }
        root
    }

    /// The estimate is within one step, and the residuals of its neighbours say which of the three is nearest.
    fn single_root(&mut self, x: Arg) -> Arg {
        let estimate = valu!(self, Code::VSqrtF32, x);
        let mut root = estimate;
        for (step, is_better) in [(u32::MAX, Code::VCmpLeF32), (1, Code::VCmpGtF32)] {
            let neighbour = valu!(self, Code::VAddNcU32, step, estimate);
            let residual = self.fma(Ty::F32, -Arg::from(neighbour), estimate.into(), x);
            root = valu!(self, Code::VCndmaskB32, root, neighbour, self.compare(is_better, [residual, 0.into()]));
        }
        root.into()
    }

    /// One Goldschmidt step, and two of Newton's.
    fn double_root(&mut self, x: Arg) -> Arg {
        let (ty, half) = (Ty::F64, number(Ty::F64, 0.5));
        let inverse = Arg::from(self.wide(Code::VRsqF64, &[x]));
        let (root, slope) = (self.product(ty, x, inverse), self.product(ty, inverse, half));
        let error = self.fma(ty, -slope, root, half);
        let (root, slope) = (self.fma(ty, root, error, root), self.fma(ty, slope, error, slope));
        (0..2).fold(root, |root, _| {
            let residual = self.fma(ty, -root, root, x);
            self.fma(ty, residual, slope, root)
        })
    }
}

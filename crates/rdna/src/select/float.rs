//! Float arithmetic and conversions, with the modifiers that come free.

use wavesmith_ir::{Flags, Op as Ir, Ty, Value};
use wavesmith_wave::Constraint;

use super::build::{Arg, Draft, Word, valu};
use super::{Selector, opcodes, word_count};
use crate::machine::{Op as Code, Type};
use crate::op::{Kind, SCALAR};

const ONE: u32 = 1f32.to_bits();
const SIGN: u32 = 1 << 31;

impl Selector<'_> {
    /// The value under any negations and absolute values, and the input that has them.
    pub(super) fn peel(&self, mut value: Value) -> (Value, Arg) {
        let (mut neg, mut abs) = (false, false);
        while let op @ (Ir::FNeg | Ir::FAbs) = self.body[value].op {
            neg ^= op == Ir::FNeg && !abs;
            abs |= op == Ir::FAbs;
            value = self.body[value].input();
        }
        (value, Arg { neg, abs, ..self.words[value].into() })
    }

    #[inline]
    pub(super) fn float_arg(&self, value: Value) -> Arg {
        self.peel(value).1
    }

    pub(super) fn float(&mut self, at: Value) -> [Word; 2] {
        let inst = &self.body[at];
        let (ty, is_double) = (inst.ty, inst.ty == Ty::F64);
        let mut args = [Arg::from(0); 3];
        args.iter_mut().zip(inst.operands()).for_each(|(arg, &operand)| *arg = self.float_arg(operand));
        let ([x, y, _], source) = (args, inst.operands().first().copied().unwrap_or(at));
        let is_estimate = inst.flags.has(Flags::APPROXIMATE) && !is_double;
        let stays_scalar = self.generation.has(Code::SCvtF32U32) && !self.is_vector(x.words[0]);
        let code = match inst.op {
            Ir::FNeg | Ir::FAbs => return self.with_sign(ty, self.float_arg(at)),
            Ir::FMin | Ir::FMax => return self.extreme(at),
            Ir::FDiv if is_estimate && self.constant(source) == Some(ONE) => return self.wide(Code::VRcpF32, &[y]),
            Ir::FDiv if !is_double && inst.flags.has(Flags::CONTRACT) => return self.corrected_quotient(x, y),
            Ir::FDiv => return self.exact_quotient(ty, x, y),
            Ir::Sqrt if is_estimate => Code::VSqrtF32,
            Ir::Sqrt => return self.exact_root(ty, self.words[source]),
            Ir::Rsqrt if is_estimate => Code::VRsqF32,
            Ir::Rsqrt => {
                let root = self.exact_root(ty, self.words[source]);
                return self.exact_quotient(ty, super::exact::number(ty, 1.0), root.into());
            }
            Ir::Exp2 => Code::VExpF32,
            Ir::Log2 => Code::VLogF32,
            Ir::SinTurns => Code::VSinF32,
            Ir::CosTurns => Code::VCosF32,
            Ir::HalfToFloat => return self.wide(Code::VCvtF32F16, &[self.half_bits(source)]),
            Ir::FConvert if is_double => Code::VCvtF64F32,
            Ir::FConvert => Code::VCvtF32F64,
            Ir::SToF | Ir::UToF if !is_double && !stays_scalar && self.facts.operand(at, 0).fits_unsigned(8) => {
                let (word, position) = self.field(source, 8);
                let codes = [Code::VCvtF32Ubyte0, Code::VCvtF32Ubyte1, Code::VCvtF32Ubyte2, Code::VCvtF32Ubyte3];
                return self.wide(codes[position as usize / 8], &[word.into()]);
            }
            Ir::SToF if is_double => Code::VCvtF64I32,
            Ir::UToF if is_double => Code::VCvtF64U32,
            Ir::SToF => Code::VCvtF32I32,
            Ir::UToF => Code::VCvtF32U32,
            Ir::FAdd | Ir::FSub | Ir::FMul | Ir::Fma if !is_double && let Some(mixed) = self.mixed(at) => {
                return self.wide(Code::VFmaMixF32, &mixed);
            }
            Ir::FSub if is_double => return self.wide(Code::VAddF64, &[x, -y]),
            op => match opcodes::float(op, ty) {
                Some(code) => code,
                None => return [self.unsupported(); 2],
            },
        };
        // A constant can take a negation itself, which leaves room for the short encodings.
        if let (Code::VMulF32 | Code::VFmaF32, true, Word::Const(bits)) = (code, x.neg && !y.abs, y.words[0]) {
            (args[0], args[1].words[0]) = (-x, Word::Const(bits ^ SIGN));
        }
        self.on_either_unit(code, &args[..inst.op.arity()])
    }

    /// Does what a vector operation does, on the scalar unit if that has the operation and its inputs.
    pub(super) fn on_either_unit(&mut self, code: Code, args: &[Arg]) -> [Word; 2] {
        let is_scalar = |arg: &Arg| !self.is_vector(arg.words[0]);
        let scalar = opcodes::scalar_float(code).filter(|&scalar| self.generation.has(scalar));
        let Some(scalar) = scalar.filter(|_| args.iter().all(is_scalar) && !self.clamps) else {
            return self.wide(code, args);
        };
        let mut words = [Word::ZERO; 3];
        words.iter_mut().zip(args).for_each(|(word, &arg)| *word = self.with_sign(Ty::F32, arg)[0]);
        if scalar != Code::SFmacF32 {
            return [self.scalar(scalar, &words[..args.len()]); 2];
        }
        let mut draft = Draft::new(Kind::Plain, scalar);
        self.scalar_inputs(&mut draft, &words[..2]);
        let addend = Constraint::Tied(draft.inputs.len() as u8);
        draft.inputs.push(self.scalar_reg(words[2]).any());
        [Word::Reg(self.compute(draft, SCALAR, addend)); 2]
    }

    /// Applies an input's modifiers to its bits.
    pub(super) fn with_sign(&mut self, ty: Ty, arg: Arg) -> [Word; 2] {
        let (op, mask) = match (arg.neg, arg.abs) {
            (false, false) => return arg.words,
            (true, false) => (Ir::Xor, SIGN),
            (true, true) => (Ir::Or, SIGN),
            (false, true) => (Ir::And, !SIGN),
        };
        let (mut words, [scalar, vector]) = (arg.words, opcodes::integer(op).expect("it is bitwise"));
        let top = &mut words[word_count(ty) - 1];
        *top = if self.is_vector(*top) {
            valu!(self, vector, mask, *top)
        } else {
            self.scalar(scalar, &[*top, Word::Const(mask)])
        };
        words
    }

    /// The inputs of a multiply-add that does an f32 operation and widens some of its operands, if that saves work.
    fn mixed(&self, at: Value) -> Option<[Arg; 3]> {
        let inst = &self.body[at];
        let (mut args, mut saves) = ([Arg::from(0); 3], false);
        for (arg, &operand) in args.iter_mut().zip(inst.operands()) {
            let core;
            (core, *arg) = self.peel(operand);
            // A widening that many share is better done once, since only plain multiply-adds issue in pairs.
            if self.body[core].op == Ir::HalfToFloat && self.uses[core] <= 8 && self.is_near(core) {
                (*arg, saves) = (self.half_arg(operand)?, true);
            } else if matches!(arg.words[0], Word::Const(bits) if Type::F32.inline(bits.into()).is_none()) {
                return None;
            }
        }
        let [x, y, _] = args;
        saves.then_some(match inst.op {
            Ir::FAdd => [x, ONE.into(), y],
            Ir::FSub => [x, ONE.into(), -y],
            Ir::FMul => [x, y, -Arg::from(0)],
            _ => args,
        })
    }

    /// An operand of a minimum or maximum, which would pass a signalling NaN on where the IR drops it.
    fn quiet_arg(&mut self, user: Value, value: Value) -> Arg {
        let (inst, arg) = (&self.body[user], self.float_arg(value));
        if inst.flags.has(Flags::NO_NAN) || self.facts.never_signalling(value) {
            return arg;
        }
        self.quieten(inst.ty, arg).into()
    }

    pub(super) fn quieten(&mut self, ty: Ty, arg: Arg) -> [Word; 2] {
        self.on_either_unit(if ty == Ty::F64 { Code::VMaxF64 } else { Code::VMaxF32 }, &[arg, arg])
    }

    fn extreme(&mut self, at: Value) -> [Word; 2] {
        let inst = &self.body[at];
        let [x, y] = inst.sides();
        for (inner, other) in [(x, y), (y, x)] {
            let op = self.body[inner].op;
            let code = match (inst.op, op) {
                _ if inst.ty != Ty::F32 || self.fused[inner] => continue,
                (Ir::FMin, Ir::FMin) => Code::VMin3F32,
                (Ir::FMax, Ir::FMax) => Code::VMax3F32,
                (Ir::FMin, Ir::FMax) => Code::VMaxminF32,
                (Ir::FMax, Ir::FMin) => Code::VMinmaxF32,
                _ => continue,
            };
            if !self.is_absorbable(inner) {
                continue;
            }
            let [a, b] = self.body[inner].sides();
            self.fused[at] = true;
            let saturates =
                code == Code::VMaxminF32 && [b, other].map(|bound| self.constant(bound)) == [Some(0), Some(ONE)];
            let takes_clamp =
                matches!(self.body[a].op, Ir::FAdd | Ir::FSub | Ir::FMul | Ir::Fma) && self.is_absorbable(a);
            if saturates && takes_clamp && inst.flags.has(Flags::APPROXIMATE) {
                self.clamps = true;
                return self.float(a);
            }
            let args = [self.quiet_arg(inner, a), self.quiet_arg(inner, b), self.quiet_arg(at, other)];
            return self.wide(code, &args);
        }
        let args = [self.quiet_arg(at, x), self.quiet_arg(at, y)];
        self.on_either_unit(opcodes::float(inst.op, inst.ty).expect("every width has it"), &args)
    }
}

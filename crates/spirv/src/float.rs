//! Float arithmetic and conversions, and the liberties and modes that govern them.

use spirv::{Decoration, ExecutionMode, FPFastMathMode, FPRoundingMode, Op as Spv};
use wavesmith_ir::{Flags, Op, Ty, Value, Values};

use crate::FloatMode;
use crate::binary::{Id, first, refusal};
use crate::error::{Result, require};
use crate::math::{self, Rounding};
use crate::module::{EntryPoint, Module};
use crate::reader::{Reader, Sort};
use crate::types::TypeId;

const SPECIAL_VALUES: Flags = Flags(Flags::NO_NAN.0 | Flags::NO_INFINITY.0 | Flags::NO_SIGNED_ZERO.0);

/// What the entry point asks of floats of one width.
#[derive(Clone, Copy, Default)]
struct Controls {
    flushes: bool,
    keeps_denormals: bool,
    keeps_special_values: bool,
    rounds_toward_zero: bool,
    /// What `FPFastMathDefault` grants.
    granted: Option<Flags>,
}

#[derive(Default)]
pub(crate) struct FloatControls {
    widths: [Controls; 3],
    forbids_contraction: bool,
    /// Whether the instruction that is being built may give either zero as the lesser or the greater.
    pub zeros_are_unordered: bool,
}

impl FloatControls {
    /// What the execution modes ask for. They name no ids, so they can be read before the specialised constants that
    /// they govern.
    pub fn of_entry(module: &Module, entry: EntryPoint) -> FloatControls {
        let mut floats = FloatControls::default();
        for (mode, operands) in module.modes_of(entry) {
            floats.forbids_contraction |= mode == ExecutionMode::ContractionOff;
            let Some(index) = width_index(operands.first().and_then(|&bits| Ty::float(bits))) else { continue };
            let controls = &mut floats.widths[index];
            match mode {
                ExecutionMode::DenormFlushToZero => controls.flushes = true,
                ExecutionMode::DenormPreserve => controls.keeps_denormals = true,
                ExecutionMode::SignedZeroInfNanPreserve => controls.keeps_special_values = true,
                ExecutionMode::RoundingModeRTZ => controls.rounds_toward_zero = true,
                _ => {}
            }
        }
        floats
    }

    fn of(&self, ty: Ty) -> Controls {
        width_index(Some(ty)).map_or(Controls::default(), |index| self.widths[index])
    }

    pub fn rounding(&self, ty: Ty) -> Rounding {
        if self.of(ty).rounds_toward_zero { Rounding::TowardZero } else { Rounding::NearestEven }
    }

    /// Whether `op` gives other results than the IR's, which round to nearest and keep denormals.
    pub fn govern(&self, op: Op, ty: Ty) -> bool {
        let controls = self.of(ty);
        controls.flushes || controls.rounds_toward_zero && !matches!(op, Op::FMin | Op::FMax)
    }
}

fn width_index(ty: Option<Ty>) -> Option<usize> {
    ty.filter(|ty| ty.is_float()).map(|ty| ty as usize - Ty::F16 as usize)
}

fn granted_by(mode: u32) -> Flags {
    let mode = FPFastMathMode::from_bits_retain(mode);
    let rows = [
        (FPFastMathMode::NOT_NAN, Flags::NO_NAN),
        (FPFastMathMode::NOT_INF, Flags::NO_INFINITY),
        (FPFastMathMode::NSZ, Flags::NO_SIGNED_ZERO),
        (FPFastMathMode::ALLOW_CONTRACT, Flags::CONTRACT),
        (FPFastMathMode::ALLOW_REASSOC, Flags::REASSOCIATE),
    ];
    let granted = rows.into_iter().filter(|&(bit, _)| mode.intersects(bit | FPFastMathMode::FAST));
    granted.fold(Flags::NONE, |all, (_, flag)| all | flag)
}

impl Reader<'_> {
    /// Takes note of `FPFastMathDefault`.
    pub fn fast_math_default(&mut self, operands: &[u32]) -> Result<()> {
        let [ty, granted] = first(operands)?;
        let granted = granted_by(self.constant_u32(granted)?);
        let named = width_index(self.ty(ty).ok().map(|ty| self.types[ty].scalar));
        for (index, controls) in self.floats.widths.iter_mut().enumerate() {
            controls.granted =
                if named == Some(index) { Some(granted) } else { controls.granted.or(Some(Flags::NONE)) };
        }
        Ok(())
    }

    /// Gives the builder the flags of the instruction that defines `result` from floats like those of `operand`.
    pub fn set_float_flags(&mut self, result: Id, operand: Id) -> Result<()> {
        let controls = self.floats.of(self.types[self.type_of(operand)?].scalar);
        let (mut granted, mut is_precise) = (controls.granted, self.floats.forbids_contraction);
        for note in self.module.notes(result) {
            match note.decoration {
                Some(Decoration::NoContraction) => is_precise = true,
                Some(Decoration::FPFastMathMode) => granted = Some(granted_by(note.number())),
                _ => {}
            }
        }
        let mut flags = match (self.options.float_mode, granted) {
            (FloatMode::Strict, _) => Flags::NONE,
            (_, Some(granted)) => granted | Flags::APPROXIMATE,
            (FloatMode::Default, None) => Flags::CONTRACT | Flags::APPROXIMATE,
            (FloatMode::Fast, None) => {
                let special = if controls.keeps_special_values { Flags::NONE } else { SPECIAL_VALUES };
                Flags::CONTRACT | Flags::APPROXIMATE | Flags::REASSOCIATE | special
            }
        };
        if is_precise || controls.rounds_toward_zero {
            flags = flags.without(Flags::CONTRACT | Flags::REASSOCIATE);
        }
        // Hardware estimates may flush, and round as they like.
        if controls.keeps_denormals || controls.rounds_toward_zero {
            flags = flags.without(Flags::APPROXIMATE);
        }
        self.ir.float_flags = flags;
        self.floats.zeros_are_unordered =
            self.options.float_mode != FloatMode::Strict && granted.is_none() && !controls.keeps_special_values;
        Ok(())
    }

    /// Builds with other float flags.
    pub fn with_flags<T>(&mut self, flags: Flags, build: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.ir.float_flags, flags);
        let result = build(self);
        self.ir.float_flags = before;
        result
    }

    /// Flushes the floats of each width for which the kernel asks that.
    #[inline]
    pub fn flush(&mut self, values: &mut [Value]) {
        if self.floats.widths.iter().any(|controls| controls.flushes) {
            values.iter_mut().for_each(|value| *value = self.flush_scalar(*value));
        }
    }

    pub fn flush_scalar(&mut self, value: Value) -> Value {
        if self.floats.of(self.ir.ty(value)).flushes { math::flush_denormal(self.ir, value) } else { value }
    }

    pub fn flushed(&mut self, mut values: Values) -> Values {
        self.flush(&mut values);
        values
    }

    /// A float operation in the kernel's rounding mode, with its result flushed if the kernel asks for that.
    pub fn rounded(&mut self, op: Op, operands: &[Value]) -> Value {
        let mut flags = self.ir.float_flags;
        // An estimate may fall just short of a whole quotient or root, which `floor` then makes a gross error.
        let may_fall_short = self.options.float_mode == FloatMode::Fast && flags.has(Flags::CONTRACT);
        if matches!(op, Op::FDiv | Op::Sqrt) && !may_fall_short {
            flags = flags.without(Flags::APPROXIMATE);
        }
        let result = match self.floats.rounding(self.ir.ty(operands[0])) {
            Rounding::TowardZero => math::toward_zero(self.ir, op, operands),
            _ => self.with_flags(flags, |r| r.ir.op(op, operands)),
        };
        self.flush_scalar(result)
    }

    /// A conversion between floats that is a step of some other instruction, in the kernel's modes.
    pub fn converted(&mut self, ty: Ty, x: Value) -> Value {
        let x = self.flush_scalar(x);
        let result = math::convert_rounded(self.ir, Op::FConvert, ty, x, self.floats.rounding(ty));
        self.flush_scalar(result)
    }

    pub fn float_arithmetic(&mut self, op: Spv, id: Id, operands: &[u32]) -> Result<Values> {
        self.set_float_flags(id, first::<1>(operands)?[0])?;
        let binary = |reader: &mut Self, op| reader.each(operands, Sort::Float, &|r, [a, b]| r.rounded(op, &[a, b]));
        match op {
            Spv::FNegate => self.each(operands, Sort::Float, &|r, [a]| r.ir.fneg(a)),
            Spv::FAdd => binary(self, Op::FAdd),
            Spv::FSub => binary(self, Op::FSub),
            Spv::FMul => binary(self, Op::FMul),
            Spv::FDiv => binary(self, Op::FDiv),
            // Unlike GLSL's, it must round exactly once.
            Spv::FmaKHR => self.with_flags(self.ir.float_flags & SPECIAL_VALUES, |r| {
                r.each(operands, Sort::Float, &|r, all: [Value; 3]| r.rounded(Op::Fma, &all))
            }),
            Spv::FRem => self.each(operands, Sort::Float, &|r, [a, b]| r.remainder(Op::RoundZero, a, b)),
            _ => self.each(operands, Sort::Float, &|r, [a, b]| r.remainder(Op::Floor, a, b)),
        }
    }

    fn remainder(&mut self, round: Op, a: Value, b: Value) -> Value {
        // An estimated quotient could fall just short of a whole number.
        let quotient = self.with_flags(self.ir.float_flags & SPECIAL_VALUES, |r| r.ir.fdiv(a, b));
        let whole = self.ir.op(round, &[quotient]);
        let multiple = self.rounded(Op::FMul, &[whole, b]);
        let remainder = self.rounded(Op::FSub, &[a, multiple]);
        if self.options.float_mode != FloatMode::Default || !self.ir.float_flags.has(Flags::CONTRACT) {
            return remainder;
        }
        // Where the quotient rounds up to a whole number, as `1.0 / 0.1` does, a fused subtraction overshoots zero.
        math::zero_unless_signed_like(self.ir, remainder, if round == Op::Floor { b } else { a })
    }

    pub fn float_comparison(&mut self, op: Spv, id: Id, operands: &[u32]) -> Result<Values> {
        self.set_float_flags(id, first::<1>(operands)?[0])?;
        self.each(operands, Sort::Float, &|r, [a, b]| {
            let (compare, operands, is_negated) = match op {
                Spv::FOrdEqual => (Op::FEq, [a, b], false),
                Spv::FUnordNotEqual => (Op::FNe, [a, b], false),
                Spv::FOrdLessThan => (Op::FLt, [a, b], false),
                Spv::FOrdLessThanEqual => (Op::FLe, [a, b], false),
                Spv::FOrdGreaterThan => (Op::FLt, [b, a], false),
                Spv::FOrdGreaterThanEqual => (Op::FLe, [b, a], false),
                Spv::FUnordLessThan => (Op::FLe, [b, a], true),
                Spv::FUnordLessThanEqual => (Op::FLt, [b, a], true),
                Spv::FUnordGreaterThan => (Op::FLe, [a, b], true),
                Spv::FUnordGreaterThanEqual => (Op::FLt, [a, b], true),
                _ => {
                    let (below, above) = (r.ir.op(Op::FLt, &[a, b]), r.ir.op(Op::FLt, &[b, a]));
                    let differ = r.ir.or(below, above);
                    return if op == Spv::FOrdNotEqual { differ } else { r.ir.not(differ) };
                }
            };
            let holds = r.ir.op(compare, &operands);
            if is_negated { r.ir.not(holds) } else { holds }
        })
    }

    pub fn float_class(&mut self, op: Spv, operands: &[u32]) -> Result<Values> {
        self.ir.float_flags = Flags::NONE;
        self.each(operands, Sort::Float, &|r, [a]| {
            if op == Spv::IsNan {
                return r.ir.op(Op::FNe, &[a, a]);
            }
            let (magnitude, infinity) = (r.ir.fabs(a), r.ir.float(r.ir.ty(a), f64::INFINITY));
            r.ir.op(Op::FEq, &[magnitude, infinity])
        })
    }

    pub fn conversion(&mut self, op: Spv, ty: TypeId, id: Id, operands: &[u32]) -> Result<Values> {
        let (convert, from, to) = match op {
            Spv::UConvert | Spv::SConvert | Spv::ConvertPtrToU | Spv::ConvertUToPtr => {
                let ty = self.scalar_type(ty, Sort::Int)?;
                return self.each(operands, Sort::Int, &|r, [a]| r.ir.resize(ty, a, op == Spv::SConvert));
            }
            Spv::QuantizeToF16 => {
                require!(self.scalar_type(ty, Sort::Float)? == Ty::F32, "only 32-bit floats can be quantised");
                self.ir.float_flags = Flags::NONE;
                return self.each(operands, Sort::Float, &|r, [a]| {
                    let half = r.ir.convert(Op::FConvert, Ty::F16, a);
                    let normal = math::flush_denormal(r.ir, half);
                    r.ir.convert(Op::FConvert, Ty::F32, normal)
                });
            }
            Spv::ConvertFToU => (Op::FToU, Sort::Float, Sort::Int),
            Spv::ConvertFToS => (Op::FToS, Sort::Float, Sort::Int),
            Spv::ConvertSToF => (Op::SToF, Sort::Int, Sort::Float),
            Spv::ConvertUToF => (Op::UToF, Sort::Int, Sort::Float),
            Spv::FConvert => (Op::FConvert, Sort::Float, Sort::Float),
            _ => return Err(refusal(op)),
        };
        let ty = self.scalar_type(ty, to)?;
        self.set_float_flags(id, first::<1>(operands)?[0])?;
        let rounding = match self.module.decoration(id, Decoration::FPRoundingMode).and_then(FPRoundingMode::from_u32) {
            Some(FPRoundingMode::RTE) => (to == Sort::Int).then_some(Rounding::NearestEven),
            Some(FPRoundingMode::RTZ) => Some(Rounding::TowardZero),
            Some(FPRoundingMode::RTP) => Some(Rounding::Up),
            Some(FPRoundingMode::RTN) => Some(Rounding::Down),
            None => self.floats.of(ty).rounds_toward_zero.then_some(Rounding::TowardZero),
        };
        let results = self.each(operands, from, &|r, [a]| match rounding {
            Some(rounding) if r.ir.ty(a) != ty => math::convert_rounded(r.ir, convert, ty, a, rounding),
            _ => r.ir.convert(convert, ty, a),
        })?;
        Ok(self.flushed(results))
    }
}

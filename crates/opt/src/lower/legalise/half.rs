//! f16 arithmetic through f32, which has enough bits that rounding twice harms only `Fma`.

use wavesmith_ir::{Flags, Inst, Op, Ty, Value};

use super::{Carried, Form, Legal};

/// Whether an operation on f16 operands gives an f32 that needs no rounding.
pub(super) fn is_exact(op: Op) -> bool {
    matches!(op, Op::FMin | Op::FMax | Op::Floor | Op::Ceil | Op::RoundZero | Op::RoundEven)
}

impl Legal<'_> {
    /// Whether [`Legal::float`] of an f16 costs nothing.
    pub(super) fn has_float(&self, x: Carried) -> bool {
        x.form.float != Value::NONE || self.b.known(x.value).is_some()
    }

    /// An f16 as an f32, and any other float as it is.
    pub(super) fn float(&mut self, x: Carried) -> Value {
        match (x.ty, x.form.float) {
            (Ty::F16, Value::NONE) => self.b.convert(Op::HalfToFloat, Ty::F32, x.value),
            (Ty::F16, float) => float,
            _ => x.value,
        }
    }

    pub(super) fn rounded_half(&mut self, float: Value) -> Carried {
        Carried { ty: Ty::F16, value: self.b.convert(Op::FloatToHalf, Ty::I32, float), form: Form::extended(false) }
    }

    /// The f16 for an f32 that needs no rounding, and so can serve the next operation as it is.
    pub(super) fn exact_half(&mut self, float: Value) -> Carried {
        let half = self.rounded_half(float);
        Carried { form: Form { float, ..half.form }, ..half }
    }

    pub(super) fn half_operation(&mut self, inst: &Inst, operands: [Carried; 3]) -> Carried {
        let op = inst.op;
        let floats = operands.map(|operand| self.float(operand));
        let [x, y, z] = floats;
        let rounded = match op {
            Op::FConvert if inst.ty != Ty::F16 => return Carried::new(inst.ty, self.b.convert(op, inst.ty, x)),
            Op::FConvert if operands[0].ty == Ty::F64 => self.narrow_to_odd(x),
            Op::FConvert => x,
            Op::FNeg | Op::FAbs => {
                let (bit_op, mask) = if op == Op::FNeg { (Op::Xor, 0x8000) } else { (Op::And, 0x7fff) };
                let value = self.b.op_imm(bit_op, operands[0].value, mask);
                return Carried { ty: Ty::F16, value, form: Form { float: self.b.op(op, &[x]), ..Form::RAW } };
            }
            Op::Fma if !inst.flags.has(Flags::APPROXIMATE | Flags::CONTRACT) => self.fma_to_odd(x, y, z),
            Op::Rsqrt if !inst.flags.has(Flags::APPROXIMATE) => {
                let root = self.b.op(Op::Sqrt, &[x]);
                let root = self.rounded_half(root);
                let (one, root) = (self.b.float(Ty::F32, 1.0), self.float(root));
                self.b.fdiv(one, root)
            }
            _ => self.b.op(op, &floats[..op.arity()]),
        };
        match op {
            _ if op.is_comparison() => Carried::new(Ty::Bool, rounded),
            _ if is_exact(op) => self.exact_half(rounded),
            _ => self.rounded_half(rounded),
        }
    }

    /// An f64 as an f32 that is odd unless exact, which rounds to f16 as the f64 would.
    fn narrow_to_odd(&mut self, x: Value) -> Value {
        self.b.float_flags = Flags::NONE;
        let nearest = self.b.convert(Op::FConvert, Ty::F32, x);
        let back = self.b.convert(Op::FConvert, Ty::F64, nearest);
        let magnitudes = [self.b.fabs(x), self.b.fabs(back)];
        let (grew, is_inexact) = (self.b.op(Op::FLt, &magnitudes), self.b.op(Op::FNe, &[x, back]));
        let bits = self.b.bitcast(Ty::I32, nearest);
        let truncated = self.step_if(grew, bits, Op::Sub);
        self.odd_if(is_inexact, truncated, bits)
    }

    /// `x * y + z` likewise. The product of two f16 is exact, so Knuth's two-sum finds the error.
    fn fma_to_odd(&mut self, x: Value, y: Value, z: Value) -> Value {
        let b = &mut *self.b;
        b.float_flags = Flags::NONE;
        let sum = b.fma(x, y, z);
        let product_part = b.fsub(sum, z);
        let (z_part, negated) = (b.fsub(sum, product_part), b.fneg(product_part));
        let (product_lack, z_lack) = (b.fma(x, y, negated), b.fsub(z, z_part));
        let lack = b.fadd(product_lack, z_lack);
        let (zero, magnitude) = (b.constant(Ty::F32, 0), b.fabs(lack));
        let is_inexact = b.op(Op::FLt, &[zero, magnitude]);
        let [bits, lack] = [sum, lack].map(|float| b.bitcast(Ty::I32, float));
        let signs = b.xor(bits, lack);
        let step = self.sign_of(signs);
        let truncated = self.b.add(bits, step);
        self.odd_if(is_inexact, truncated, bits)
    }

    fn odd_if(&mut self, is_inexact: Value, truncated: Value, exact: Value) -> Value {
        let odd = self.b.op_imm(Op::Or, truncated, 1);
        let bits = self.b.select(is_inexact, odd, exact);
        self.b.bitcast(Ty::F32, bits)
    }
}

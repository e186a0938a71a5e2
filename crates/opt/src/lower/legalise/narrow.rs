//! i8 and i16 in an i32. The bits above them are arbitrary until an operation needs an extension.

use wavesmith_ir::{Inst, Op, Ty, Value};

use super::{Carried, Legal};

/// What is at hand for a narrow value, beyond its low bits.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Form {
    pub zero_extended: bool,
    pub sign_extended: bool,
    /// The f32 that equals an f16, or `NONE`.
    pub float: Value,
}

impl Form {
    pub const RAW: Form = Form { zero_extended: false, sign_extended: false, float: Value::NONE };
    pub const NON_NEGATIVE: Form = Form { zero_extended: true, sign_extended: true, ..Form::RAW };

    pub fn extended(signed: bool) -> Form {
        Form { zero_extended: !signed, sign_extended: signed, ..Form::RAW }
    }

    pub fn of_constant(ty: Ty, bits: u64, signed: bool) -> Form {
        if bits & ty.sign_bit() == 0 { Form::NON_NEGATIVE } else { Form::extended(signed) }
    }

    /// The form in which an operation leaves a narrow integer.
    pub fn after(op: Op, [x, y]: [Form; 2]) -> Form {
        use Op::*;
        match op {
            And if x == Form::NON_NEGATIVE || y == Form::NON_NEGATIVE => Form::NON_NEGATIVE,
            And => Form { zero_extended: x.zero_extended || y.zero_extended, ..x.shared_with(y) },
            Or | Xor => x.shared_with(y),
            Zext | Popcount | Clz | Ctz => Form::NON_NEGATIVE,
            Sext | FToS | AShr | SMin | SMax | SRem | SMulHi => Form::extended(true),
            FToU | LShr | UMin | UMax | URem | UMulHi | BitReverse => Form::extended(false),
            // Even a division can leave the range: by zero, or of the least number by -1.
            _ => Form::RAW,
        }
    }

    pub fn of_bits(self) -> Form {
        Form { float: Value::NONE, ..self }
    }

    pub fn shared_with(self, other: Form) -> Form {
        let zero_extended = self.zero_extended && other.zero_extended;
        Form { zero_extended, sign_extended: self.sign_extended && other.sign_extended, ..Form::RAW }
    }
}

/// Whether an operation sign-extends its narrow operands.
pub(super) fn is_signed(op: Op) -> bool {
    use Op::*;
    matches!(op, Sext | SToF | AShr | SLt | SLe | SMin | SMax | SDiv | SRem | SMulHi)
}

/// Whether it zero-extends them.
pub(super) fn is_unsigned(op: Op) -> bool {
    use Op::*;
    matches!(op, Zext | UToF | LShr | Rotl | Eq | Ne | ULt | ULe | UMin | UMax | UDiv | URem | UMulHi | Popcount | Clz)
}

impl Legal<'_> {
    /// The i32 that equals an integer of up to 32 bits.
    pub(super) fn extend(&mut self, x: Carried, signed: bool) -> Value {
        if x.ty == Ty::I32 || if signed { x.form.sign_extended } else { x.form.zero_extended } {
            return x.value;
        }
        if !signed {
            return self.b.op_imm(Op::And, x.value, x.ty.mask());
        }
        let spare = u64::from(32 - x.ty.bits());
        // A field that was shifted down out of a word can go straight to the top instead.
        let shift = self.b.body()[x.value];
        let position = matches!(shift.op, Op::LShr | Op::AShr).then(|| self.b.known(shift.right())).flatten();
        let raised = match position {
            Some(position) if position <= spare => self.b.op_imm(Op::Shl, shift.left(), spare - position),
            _ => self.b.op_imm(Op::Shl, x.value, spare),
        };
        self.b.op_imm(Op::AShr, raised, spare)
    }

    fn on_extended(&mut self, op: Op, operands: [Carried; 2], signed: bool) -> Value {
        let operands = operands.map(|operand| self.extend(operand, signed));
        self.b.op(op, &operands)
    }

    pub(super) fn narrow_operation(&mut self, inst: &Inst, x: Carried, y: Carried) -> Carried {
        let (op, bits) = (inst.op, u64::from(x.ty.bits()));
        let signed = is_signed(op);
        let value = match op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => self.b.op(op, &[x.value, y.value]),
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => {
                let amount = self.b.op_imm(Op::And, y.value, bits - 1);
                self.narrow_shift(op, x, amount)
            }
            // Either extension keeps equality and the unsigned order.
            Op::Eq | Op::Ne | Op::ULt | Op::ULe => {
                let is_free = |x: Carried| x.form.sign_extended || self.b.known(x.value).is_some();
                let signed = is_free(x) && is_free(y) && !x.form.shared_with(y.form).zero_extended;
                self.on_extended(op, [x, y], signed)
            }
            Op::UMulHi | Op::SMulHi => {
                let product = self.on_extended(Op::Mul, [x, y], signed);
                self.b.op_imm(if signed { Op::AShr } else { Op::LShr }, product, bits)
            }
            Op::Popcount | Op::Clz | Op::Ctz | Op::BitReverse => self.narrow_bit_function(op, x),
            _ => self.on_extended(op, [x, y], signed),
        };
        Carried { ty: inst.ty, value, form: Form::after(op, [x.form, y.form]) }
    }

    fn narrow_shift(&mut self, op: Op, x: Carried, amount: Value) -> Value {
        let word = if op == Op::Shl { x.value } else { self.extend(x, op == Op::AShr) };
        if op != Op::Rotl {
            return self.b.op(op, &[word, amount]);
        }
        let raised = self.b.op(Op::Shl, &[word, amount]);
        let wrapped = self.b.op_imm(Op::LShr, raised, x.ty.bits().into());
        self.b.or(raised, wrapped)
    }

    fn narrow_bit_function(&mut self, op: Op, x: Carried) -> Value {
        let spare = u64::from(32 - x.ty.bits());
        let word = match op {
            Op::Ctz => self.b.op_imm(Op::Or, x.value, x.ty.mask() + 1),
            Op::BitReverse => x.value,
            _ => self.extend(x, false),
        };
        let result = self.bit_function(op, word);
        match op {
            Op::Clz => self.b.op_imm(Op::Sub, result, spare),
            Op::BitReverse => self.b.op_imm(Op::LShr, result, spare),
            _ => result,
        }
    }
}

//! i8 and i16 in an i32. The bits above them are arbitrary until an operation needs an extension.

use wavesmith_ir::{Body, Inst, Op, Ty, Value, ValueMap};

use super::{Carried, Legal, is_narrow};

/// What is at hand for a narrow value, beyond its low bits.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub zero_extended: bool,
    pub sign_extended: bool,
    /// The f32 that equals an f16, or `NONE`.
    pub float: Value,
}

impl Form {
    pub const RAW: Form = Form { zero_extended: false, sign_extended: false, float: Value::NONE };

    pub fn extended(signed: bool) -> Form {
        Form { zero_extended: !signed, sign_extended: signed, ..Form::RAW }
    }

    pub fn of_constant(ty: Ty, bits: u64) -> Form {
        Form { sign_extended: bits & ty.sign_bit() == 0, ..Form::extended(false) }
    }

    pub fn of_bits(self) -> Form {
        Form { float: Value::NONE, ..self }
    }

    pub fn shared_with(self, other: Form) -> Form {
        let zero_extended = self.zero_extended && other.zero_extended;
        Form { zero_extended, sign_extended: self.sign_extended && other.sign_extended, ..Form::RAW }
    }
}

fn is_signed(op: Op) -> bool {
    use Op::*;
    matches!(op, Sext | SToF | AShr | SLt | SLe | SMin | SMax | SDiv | SRem | SMulHi)
}

/// The forms to start from, in which a narrow load that has a signed use asks to be sign-extended.
pub(super) fn choose_load_extensions(body: &Body) -> ValueMap<Form> {
    let mut forms = ValueMap::new(body, Form::RAW);
    for &operand in body.insts.iter().filter(|inst| is_signed(inst.op)).flat_map(Inst::operands) {
        if body[operand].op == Op::Load && is_narrow(body.ty(operand)) {
            forms[operand] = Form::extended(true);
        }
    }
    forms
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
        let extended = Form::extended(signed);
        let (value, form) = match op {
            Op::Add | Op::Sub | Op::Mul => (self.b.op(op, &[x.value, y.value]), Form::RAW),
            Op::And | Op::Or | Op::Xor => {
                let mut form = x.form.shared_with(y.form);
                if op == Op::And {
                    form.zero_extended = x.form.zero_extended || y.form.zero_extended;
                    form.sign_extended |= [x, y].iter().any(|x| x.form.zero_extended && x.form.sign_extended);
                }
                (self.b.op(op, &[x.value, y.value]), form)
            }
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => {
                let amount = self.b.op_imm(Op::And, y.value, bits - 1);
                self.narrow_shift(op, x, amount)
            }
            // Either extension keeps equality and the unsigned order.
            Op::Eq | Op::Ne | Op::ULt | Op::ULe => {
                let is_free = |x: Carried| x.form.sign_extended || self.b.known(x.value).is_some();
                let signed = is_free(x) && is_free(y) && !x.form.shared_with(y.form).zero_extended;
                (self.on_extended(op, [x, y], signed), Form::RAW)
            }
            // Division by zero, and of the least number by -1, leave the range.
            Op::UDiv | Op::SDiv => (self.on_extended(op, [x, y], signed), Form::RAW),
            Op::UMulHi | Op::SMulHi => {
                let product = self.on_extended(Op::Mul, [x, y], signed);
                (self.b.op_imm(if signed { Op::AShr } else { Op::LShr }, product, bits), extended)
            }
            Op::Popcount | Op::Clz | Op::Ctz | Op::BitReverse => (self.narrow_bit_function(op, x), extended),
            _ => (self.on_extended(op, [x, y], signed), extended),
        };
        Carried { ty: inst.ty, value, form }
    }

    fn narrow_shift(&mut self, op: Op, x: Carried, amount: Value) -> (Value, Form) {
        if op == Op::Shl {
            return (self.b.op(op, &[x.value, amount]), Form::RAW);
        }
        let word = self.extend(x, op == Op::AShr);
        if op != Op::Rotl {
            return (self.b.op(op, &[word, amount]), Form::extended(op == Op::AShr));
        }
        let raised = self.b.op(Op::Shl, &[word, amount]);
        let wrapped = self.b.op_imm(Op::LShr, raised, x.ty.bits().into());
        (self.b.or(raised, wrapped), Form::RAW)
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

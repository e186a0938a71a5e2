//! Chooses each instruction's shortest encoding.

use super::inst::Form;
use super::{Field, Format, Generation, Inst, Modifiers, Op, Type};

pub(super) fn shorten(inst: &mut Inst, generation: &Generation) {
    if inst.modifiers.neg | inst.modifiers.abs != 0 {
        fold_sign(inst);
    }
    match generation.isa.spelling(inst.op).format {
        Format::Vop1 | Format::Vop2 | Format::Vopc => choose_vector_form(inst),
        Format::Vop3 if matches!(inst.op, Op::VFmaF32 | Op::VFmaF16) => shorten_fma(inst),
        Format::Sop1 | Format::Sop2 | Format::Sopc if inst.has_literal() => use_immediate(inst, generation),
        _ => {}
    }
}

/// Applies modifiers to an f64 literal that is infinite or NaN, since the assembler has no way to write them on one.
fn fold_sign(inst: &mut Inst) {
    let mut uses = (0..inst.op.inputs().len()).filter(|&index| inst.inputs[index] == Field::LITERAL);
    let (Some(index), None) = (uses.next(), uses.next()) else { return };
    if inst.op.inputs()[index] == Type::F64 && !f64::from_bits(u64::from(inst.literal) << 32).is_finite() {
        let Modifiers { neg, abs, .. } = &mut inst.modifiers;
        let sign = |bits: u8| u32::from(bits >> index & 1) << 31;
        inst.literal = inst.literal & !sign(*abs) ^ sign(*neg);
        *neg &= !(1 << index);
        *abs &= !(1 << index);
    }
}

impl Inst {
    /// The same with its first two inputs exchanged, if the operation allows.
    pub(super) fn swapped(&self) -> Option<Inst> {
        let swap = |bits: u8| bits & !3 | (bits & 1) << 1 | bits >> 1 & 1;
        let mut other = Inst { op: self.op.swapped().filter(|_| self.dpp.is_none())?, ..*self };
        other.inputs.swap(0, 1);
        let Modifiers { neg, abs, op_sel, .. } = &mut other.modifiers;
        (*neg, *abs, *op_sel) = (swap(*neg), swap(*abs), swap(*op_sel));
        Some(other)
    }

    /// Whether what the one-word formats have no room for is absent.
    fn is_plain(&self) -> bool {
        // They take a 16-bit operand's half from the top bit of its register number.
        let fits = |(field, ty): (&Field, &Type)| match ty {
            Type::Mask => *field == Field::VCC,
            _ => !ty.is_half() || field.0 < Field::V0.0 + 128,
        };
        self.modifiers == Modifiers::default()
            && self.inputs.iter().zip(self.op.inputs()).all(fits)
            && self.results.iter().zip(self.op.results()).all(fits)
    }
}

fn choose_vector_form(inst: &mut Inst) {
    // a + -b = a - b
    if inst.op == Op::VAddF32 && matches!(inst.modifiers.neg, 1 | 2) {
        inst.op = if inst.modifiers.neg == 2 { Op::VSubF32 } else { Op::VSubrevF32 };
        inst.modifiers.neg = 0;
    }
    if !inst.is_plain() {
        inst.form = Form::Vop3;
    } else if inst.op.format() != Format::Vop1 && !inst.inputs[1].is_vector() {
        match inst.swapped() {
            Some(swapped) if swapped.inputs[1].is_vector() => *inst = swapped,
            _ => inst.form = Form::Vop3,
        }
    }
}

fn shorten_fma(inst: &mut Inst) {
    if !inst.is_plain() || inst.dpp.is_some() {
        return;
    }
    let [accumulate, literal_addend, literal_factor] = match inst.op {
        Op::VFmaF32 => [Op::VFmacF32, Op::VFmaakF32, Op::VFmamkF32],
        _ => [Op::VFmacF16, Op::VFmaakF16, Op::VFmamkF16],
    };
    let [a, b, addend, none] = inst.inputs;
    let (other, vector) = if b.is_vector() { (a, b) } else { (b, a) };
    (inst.op, inst.inputs) = if vector.is_vector() && addend == inst.results[0] {
        (accumulate, [other, vector, none, none])
    } else if vector.is_vector() && addend == Field::LITERAL {
        (literal_addend, [other, vector, addend, none])
    } else if addend.is_vector() && inst.has_literal() {
        (literal_factor, [if b == Field::LITERAL { a } else { b }, Field::LITERAL, addend, none])
    } else {
        return;
    };
}

/// Moves a literal that fits in 16 bits into the instruction's own word.
fn use_immediate(inst: &mut Inst, generation: &Generation) {
    let ordered = if inst.inputs[0] == Field::LITERAL { inst.swapped().unwrap_or(*inst) } else { *inst };
    let (register, value) = (ordered.inputs[0], inst.literal as i32);
    let (signed, unsigned) = (i16::try_from(value).is_ok(), u16::try_from(value).is_ok());
    let op = match ordered.op {
        Op::SMovB32 if signed => Op::SMovkI32,
        _ if !register.is_scalar() || register == Field::SCC => return,
        Op::SAddI32 if signed && register == inst.results[0] => Op::SAddkI32,
        Op::SMulI32 if signed && register == inst.results[0] => Op::SMulkI32,
        Op::SCmpEqI32 | Op::SCmpEqU32 if signed => Op::SCmpkEqI32,
        Op::SCmpEqI32 | Op::SCmpEqU32 if unsigned => Op::SCmpkEqU32,
        Op::SCmpLgI32 | Op::SCmpLgU32 if signed => Op::SCmpkLgI32,
        Op::SCmpLgI32 | Op::SCmpLgU32 if unsigned => Op::SCmpkLgU32,
        Op::SCmpGtI32 if signed => Op::SCmpkGtI32,
        Op::SCmpGeI32 if signed => Op::SCmpkGeI32,
        Op::SCmpLtI32 if signed => Op::SCmpkLtI32,
        Op::SCmpLeI32 if signed => Op::SCmpkLeI32,
        Op::SCmpGtU32 if unsigned => Op::SCmpkGtU32,
        Op::SCmpGeU32 if unsigned => Op::SCmpkGeU32,
        Op::SCmpLtU32 if unsigned => Op::SCmpkLtU32,
        Op::SCmpLeU32 if unsigned => Op::SCmpkLeU32,
        _ => return,
    };
    if !generation.has(op) {
        return;
    }
    *inst = Inst { results: inst.results, tag: inst.tag, ..Inst::immediate(op, value & 0xffff) };
    if !op.inputs().is_empty() {
        inst.inputs[0] = register;
    }
}

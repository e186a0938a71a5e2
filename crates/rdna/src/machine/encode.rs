//! Instructions as words.

use super::inst::Form;
use super::{Access, Dpp, Field, Flags, Format, Inst, Op, Shuffle, dual};

/// The first input of an instruction that a DPP word follows.
const DPP: u32 = 0xfa;

/// Splits code into what issues at once: single instructions, and the two halves of dual ones.
pub(super) fn issues(mut insts: &[Inst]) -> impl Iterator<Item = &[Inst]> {
    std::iter::from_fn(move || {
        let length = 1 + usize::from(insts.first()?.form == Form::DualX);
        insts.split_off(..length)
    })
}

impl Inst {
    /// On an atomic, the bit asks for the old value.
    pub(super) fn has_glc(&self) -> bool {
        let is_atomic = self.op.has(Flags::LOADS) && self.op.has(Flags::STORES);
        if is_atomic { self.results[0] != Field::NULL } else { self.access.contains(Access::GLC) }
    }

    /// The input that the one-word formats hold as a vector register.
    pub(super) fn second_vector(&self) -> Field {
        self.inputs[if matches!(self.op, Op::VFmamkF32 | Op::VFmamkF16) { 2 } else { 1 }]
    }
}

/// The number of a vector register, or 0 where there is none.
fn vgpr(field: Field) -> u32 {
    if field.is_vector() { field.byte() } else { 0 }
}

pub(super) fn encode(issue: &[Inst], code: &mut Vec<u32>) {
    match issue {
        [x, y] => {
            let inputs = |inst: &Inst| u32::from(inst.inputs[0].0) | vgpr(inst.second_vector()) << 9;
            let number = |inst: &Inst| dual::number(inst.op).expect("only these are paired");
            code.push(0x32 << 26 | number(x) << 22 | number(y) << 17 | inputs(x));
            code.push(x.results[0].byte() << 24 | y.results[0].byte() >> 1 << 17 | inputs(y));
        }
        _ => encode_single(&issue[0], code),
    }
    code.extend(issue.iter().find(|inst| inst.has_literal()).map(|inst| inst.literal));
}

fn encode_single(inst: &Inst, code: &mut Vec<u32>) {
    let number = u32::from(inst.op.row().number);
    let result = inst.results[0].byte();
    let [a, b, c, d] = inst.inputs;
    let (offset, glc) = (inst.offset as u32, u32::from(inst.has_glc()));
    match inst.op.format() {
        Format::Sop1 if inst.op.inputs().is_empty() => code.push(0x17d << 23 | result << 16 | number << 8),
        Format::Sop1 => code.push(0x17d << 23 | result << 16 | number << 8 | a.byte()),
        Format::Sop2 => code.push(2 << 30 | number << 23 | result << 16 | b.byte() << 8 | a.byte()),
        Format::Sopc => code.push(0x17e << 23 | number << 16 | b.byte() << 8 | a.byte()),
        Format::Sopk => {
            let register = if inst.op.results().is_empty() { a.byte() } else { result };
            code.push(0xb << 28 | number << 23 | register << 16 | offset & 0xffff);
        }
        Format::Sopp => code.push(0x17f << 23 | number << 16 | offset & 0xffff),
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p => encode_vector(inst, code),
        Format::Smem if inst.op.inputs().is_empty() => code.extend([0x3d << 26 | number << 18, 0]),
        Format::Smem => {
            code.push(0x3d << 26 | number << 18 | glc << 14 | result << 6 | a.byte() >> 1);
            code.push(b.byte() << 25 | offset);
        }
        Format::Ds => {
            code.push(0x36 << 26 | number << 18 | offset);
            code.push(vgpr(inst.results[0]) << 24 | vgpr(c) << 16 | vgpr(b) << 8 | vgpr(a));
        }
        format @ (Format::Global | Format::Scratch) => {
            let (segment, has_vector) = if format == Format::Global { (2, 0) } else { (1, u32::from(a.is_vector())) };
            code.push(0x37 << 26 | number << 18 | segment << 16 | glc << 14 | offset & 0x1fff);
            code.push(vgpr(inst.results[0]) << 24 | has_vector << 23 | b.byte() << 16 | vgpr(c) << 8 | vgpr(a));
        }
        Format::Buffer if inst.op.inputs().is_empty() => code.extend([0x38 << 26 | number << 18, 0]),
        Format::Buffer => {
            let data = vgpr(if d.is_vector() { d } else { inst.results[0] });
            let scalar = if c == Field::NULL { Field::ZERO } else { c }.byte();
            code.push(0x38 << 26 | number << 18 | glc << 14 | offset);
            code.push(scalar << 24 | u32::from(a.is_vector()) << 22 | b.byte() >> 2 << 16 | data << 8 | vgpr(a));
        }
        Format::Pseudo => unreachable!("the pass that adds waits removes {:?}", inst.op),
    }
}

fn encode_vector(inst: &Inst, code: &mut Vec<u32>) {
    let number = u32::from(inst.op.row().number);
    let result = inst.results[0].byte();
    let first = if inst.dpp.is_some() { DPP } else { inst.inputs[0].0.into() };
    let second = vgpr(inst.second_vector());
    match (inst.op.format(), inst.form) {
        (Format::Vop1, Form::Shortest) => code.push(0x3f << 25 | result << 17 | number << 9 | first),
        (Format::Vop2, Form::Shortest) => code.push(number << 25 | result << 17 | second << 9 | first),
        (Format::Vopc, Form::Shortest) => code.push(0x3e << 25 | number << 17 | second << 9 | first),
        (format, _) => {
            let modifiers = inst.modifiers;
            let [neg, abs, op_sel] = [modifiers.neg, modifiers.abs, modifiers.op_sel].map(u32::from);
            let count = inst.op.inputs().len();
            let input = |index: usize| if index < count { u32::from(inst.inputs[index].0) } else { 0 };
            let mut low = u32::from(modifiers.clamp) << 15 | op_sel << 11 | abs << 8 | result;
            let mut high = neg << 29 | input(2) << 18 | input(1) << 9 | first;
            if format == Format::Vop3p {
                let op_sel_hi = u32::from(modifiers.op_sel_hi) | if count == 2 { 4 } else { 0 };
                low |= 0xcc << 24 | number << 16 | op_sel_hi >> 2 << 14;
                high |= (op_sel_hi & 3) << 27;
            } else {
                let base = match format {
                    Format::Vop1 => 0x180,
                    Format::Vop2 => 0x100,
                    _ => 0,
                };
                low |= 0x35 << 26 | (base + number) << 16;
                if inst.op.results().len() == 2 {
                    low |= inst.results[1].byte() << 8;
                }
            }
            code.extend([low, high]);
        }
    }
    code.extend(inst.dpp.map(|dpp| dpp_word(dpp) | inst.inputs[0].byte()));
}

fn dpp_word(dpp: Dpp) -> u32 {
    let (kind, lanes) = match dpp.shuffle {
        Shuffle::Quad(lanes) => (0, lanes),
        Shuffle::RowShiftRight(lanes) => (0x110, lanes),
        Shuffle::RowMirror => (0x140, 0),
        Shuffle::RowHalfMirror => (0x141, 0),
    };
    u32::from(dpp.written) << 24 | u32::from(dpp.zero_missing) << 19 | (kind | u32::from(lanes)) << 8
}

//! Instructions as words.

use super::encode_access::encode_access;
use super::inst::Form;
use super::{Dpp, Field, Format, Inst, Isa, Op, Shuffle, Spelling, dual};

/// The first input of an instruction that a DPP word follows.
const DPP: u32 = 0xfa;
/// The number of the workgroup's barrier, -1, as an operand.
const WORKGROUP_BARRIER: u32 = 193;

/// Splits code into what issues at once: single instructions, and the two halves of dual ones.
pub(super) fn issues(mut insts: &[Inst]) -> impl Iterator<Item = &[Inst]> {
    std::iter::from_fn(move || {
        let length = 1 + usize::from(insts.first()?.form == Form::DualX);
        insts.split_off(..length)
    })
}

impl Inst {
    /// The input that the one-word formats hold as a vector register.
    pub(super) fn second_vector(&self) -> Field {
        self.inputs[if matches!(self.op, Op::VFmamkF32 | Op::VFmamkF16) { 2 } else { 1 }]
    }
}

/// The number of a vector register, or 0 where there is none.
pub(super) fn vgpr(field: Field) -> u32 {
    if field.is_vector() { field.byte() } else { 0 }
}

pub(super) fn encode(issue: &[Inst], isa: Isa, code: &mut Vec<u32>) {
    match issue {
        [x, y] => {
            let inputs = |inst: &Inst| u32::from(inst.inputs[0].0) | vgpr(inst.second_vector()) << 9;
            let number = |inst: &Inst| dual::number(inst.op).expect("only these are paired");
            code.push(0x32 << 26 | number(x) << 22 | number(y) << 17 | inputs(x));
            code.push(x.results[0].byte() << 24 | y.results[0].byte() >> 1 << 17 | inputs(y));
        }
        _ => encode_single(&issue[0], isa, code),
    }
    code.extend(issue.iter().find(|inst| inst.has_literal()).map(|inst| inst.literal));
}

fn encode_single(inst: &Inst, isa: Isa, code: &mut Vec<u32>) {
    let Spelling { format, number, .. } = isa.spelling(inst.op);
    let number = u32::from(number);
    let result = inst.results[0].byte();
    let ([a, b, ..], offset) = (inst.inputs, inst.offset as u32);
    match format {
        _ if inst.op == Op::SBarrierSignal => code.push(0x17d << 23 | number << 8 | WORKGROUP_BARRIER),
        _ if inst.op == Op::SBarrierWait => code.push(0x17f << 23 | number << 16 | 0xffff),
        Format::Sop1 if inst.op.inputs().is_empty() => code.push(0x17d << 23 | result << 16 | number << 8),
        Format::Sop1 => code.push(0x17d << 23 | result << 16 | number << 8 | a.byte()),
        Format::Sop2 => code.push(2 << 30 | number << 23 | result << 16 | b.byte() << 8 | a.byte()),
        Format::Sopc => code.push(0x17e << 23 | number << 16 | b.byte() << 8 | a.byte()),
        Format::Sopk => {
            let register = if inst.op.results().is_empty() { a.byte() } else { result };
            code.push(0xb << 28 | number << 23 | register << 16 | offset & 0xffff);
        }
        Format::Sopp => code.push(0x17f << 23 | number << 16 | offset & 0xffff),
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p => encode_vector(inst, isa, code),
        Format::Smem | Format::Ds | Format::Global | Format::Scratch | Format::Buffer => encode_access(inst, isa, code),
        Format::Pseudo => unreachable!("the pass that adds waits removes {:?}", inst.op),
    }
}

fn encode_vector(inst: &Inst, isa: Isa, code: &mut Vec<u32>) {
    let Spelling { format, number, .. } = isa.spelling(inst.op);
    let number = u32::from(number);
    let result = inst.results[0].byte();
    let first = if inst.dpp.is_some() { DPP } else { inst.inputs[0].0.into() };
    let second = vgpr(inst.second_vector());
    match (format, inst.form) {
        (Format::Vop1, Form::Shortest) => code.push(0x3f << 25 | result << 17 | number << 9 | first),
        (Format::Vop2, Form::Shortest) => code.push(number << 25 | result << 17 | second << 9 | first),
        (Format::Vopc, Form::Shortest) => code.push(0x3e << 25 | number << 17 | second << 9 | first),
        _ => {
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

//! Instructions in the syntax of LLVM's assembler.

use std::fmt::{Display, Formatter, Result, from_fn};

use super::counters::named_counts;
use super::encode_access::Scope;
use super::inst::Form;
use super::operand::INLINE_FLOATS;
use super::{Dpp, Field, Flags, Format, Inst, Isa, Op, Shuffle, Type, Unit, Wave};

/// An instruction, or the two halves of a dual one.
pub(super) fn issue(insts: &[Inst], isa: Isa, wave: Wave) -> impl Display {
    from_fn(move |f| {
        for (index, inst) in insts.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { " :: " })?;
            Printer { f, inst, isa, wave, operands: 0 }.inst()?;
        }
        Ok(())
    })
}

struct Printer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    inst: &'a Inst,
    isa: Isa,
    wave: Wave,
    operands: u32,
}

impl Printer<'_, '_> {
    fn inst(&mut self) -> Result {
        let Inst { op, offset, form, .. } = *self.inst;
        let name = self.isa.spelling(op).name;
        match form {
            Form::DualX | Form::DualY => write!(self.f, "v_dual_{}", &name[2..])?,
            Form::Vop3 if self.inst.dpp.is_some() => write!(self.f, "{name}_e64_dpp")?,
            Form::Vop3 => write!(self.f, "{name}_e64")?,
            Form::Shortest => self.f.write_str(name)?,
        }
        match op {
            Op::SWaitcnt => write!(self.f, "{}", named_counts(offset)),
            Op::SSendmsg => self.f.write_str(" sendmsg(MSG_DEALLOC_VGPRS)"),
            Op::SBarrierSignal | Op::SBarrierWait => self.f.write_str(" -1"),
            Op::GlobalInvWorkgroup | Op::GlobalInvDevice => self.cache_policy(),
            _ if op.format() == Format::Sopp && op != Op::SBarrier => write!(self.f, " {offset:#x}"),
            _ if op.inputs().is_empty() && op.results().is_empty() => Ok(()),
            _ if self.inst.is_memory() => self.memory(),
            _ => self.arithmetic(),
        }
    }

    fn separate(&mut self) -> Result {
        self.operands += 1;
        self.f.write_str(if self.operands == 1 { " " } else { ", " })
    }

    fn field(&mut self, field: Field, ty: Type, high: bool) -> Result {
        let (number, count) = (field.byte(), u32::from(ty.registers(self.wave)));
        let file = if field.is_vector() { 'v' } else { 's' };
        let double = f64::from_bits(u64::from(self.inst.literal) << 32);
        match field.0 {
            256.. if ty.is_half() => write!(self.f, "v{number}.{}", if high { 'h' } else { 'l' }),
            0..106 | 256.. if count == 1 => write!(self.f, "{file}{number}"),
            0..106 | 256.. => write!(self.f, "{file}[{number}:{}]", number + count - 1),
            106 => self.f.write_str(if count == 1 { "vcc_lo" } else { "vcc" }),
            107 => self.f.write_str("vcc_hi"),
            108..124 => write!(self.f, "ttmp{}", number - 108),
            124 => self.f.write_str("null"),
            125 => self.f.write_str("m0"),
            126 => self.f.write_str(if count == 1 { "exec_lo" } else { "exec" }),
            127 => self.f.write_str("exec_hi"),
            128..=192 => write!(self.f, "{}", number - 128),
            193..=208 => write!(self.f, "-{}", number - 192),
            240..=248 => self.f.write_str(INLINE_FLOATS[number as usize - 240].0),
            253 => self.f.write_str("src_scc"),
            // The assembler takes modifiers on such a literal only if it is written as a float.
            255 if ty == Type::F64 && double.is_finite() => write!(self.f, "{double:.17e}"),
            // It would make the exponent inline if its bits were those of an inline float.
            255 if ty == Type::B16 && self.inst.op == Op::VLdexpF16 => write!(self.f, "lit({:#x})", self.inst.literal),
            255 => write!(self.f, "{:#x}", self.inst.literal),
            _ => self.f.write_str("?"),
        }
    }

    fn result(&mut self, index: usize) -> Result {
        self.separate()?;
        self.field(self.inst.results[index], self.inst.op.results()[index], self.inst.modifiers.op_sel & 8 != 0)
    }

    fn input(&mut self, index: usize) -> Result {
        self.separate()?;
        let Inst { op, modifiers, inputs, .. } = *self.inst;
        let ty = self.inst.input_type(index);
        let in_place = op.format() != Format::Vop3p || ty == Type::Mixed;
        let [neg, abs, high] = [modifiers.neg, modifiers.abs, modifiers.op_sel].map(|bits| bits >> index & 1 != 0);
        let (open, close) = match (neg && in_place, abs && in_place) {
            (false, false) => ("", ""),
            (false, true) => ("|", "|"),
            (true, true) => ("-|", "|"),
            (true, false) if inputs[index].is_register() => ("-", ""),
            (true, false) => ("neg(", ")"),
        };
        self.f.write_str(open)?;
        self.field(inputs[index], ty, high)?;
        self.f.write_str(close)
    }

    fn input_or(&mut self, index: usize, absent: &str) -> Result {
        if self.inst.inputs[index] != Field::NULL {
            return self.input(index);
        }
        self.separate()?;
        self.f.write_str(absent)
    }

    fn bits(&mut self, name: &str, bits: u8, usual: u8, count: usize) -> Result {
        if (bits ^ usual) & ((1 << count) - 1) == 0 {
            return Ok(());
        }
        write!(self.f, " {name}:[{}", bits & 1)?;
        (1..count).try_for_each(|index| write!(self.f, ",{}", bits >> index & 1))?;
        self.f.write_str("]")
    }

    fn arithmetic(&mut self) -> Result {
        let Inst { op, modifiers, form, .. } = *self.inst;
        // A dual selection does not name its mask.
        let count = op.inputs().len() - usize::from(op == Op::VCndmaskB32 && matches!(form, Form::DualX | Form::DualY));
        (0..op.results().len()).try_for_each(|index| self.result(index))?;
        (0..count).try_for_each(|index| self.input(index))?;
        if op.format() == Format::Sopk {
            return write!(self.f, ", {:#x}", self.inst.offset);
        }
        if op.format() == Format::Vop3p {
            let is_mixed = op.inputs()[0] == Type::Mixed;
            self.bits("op_sel", modifiers.op_sel, 0, count)?;
            self.bits("op_sel_hi", modifiers.op_sel_hi, if is_mixed { 0 } else { 7 }, count)?;
            if !is_mixed {
                self.bits("neg_lo", modifiers.neg, 0, count)?;
                self.bits("neg_hi", modifiers.abs, 0, count)?;
            }
        } else if op.has(Flags::PERMUTES) {
            self.bits("op_sel", modifiers.op_sel, 0, 2)?;
        } else if op.unit() == Unit::Vector {
            self.bits("op_sel", modifiers.op_sel & 7 | modifiers.op_sel >> 3 << count, 0, count + 1)?;
        }
        if modifiers.clamp {
            self.f.write_str(" clamp")?;
        }
        self.inst.dpp.map_or(Ok(()), |dpp| self.dpp(dpp))
    }

    fn dpp(&mut self, dpp: Dpp) -> Result {
        match dpp.shuffle {
            Shuffle::Quad(lanes) => {
                write!(self.f, " quad_perm:[{},{},{},{}]", lanes & 3, lanes >> 2 & 3, lanes >> 4 & 3, lanes >> 6)
            }
            Shuffle::RowShiftRight(lanes) => write!(self.f, " row_shr:{lanes}"),
            Shuffle::RowMirror => self.f.write_str(" row_mirror"),
            Shuffle::RowHalfMirror => self.f.write_str(" row_half_mirror"),
        }?;
        write!(self.f, " row_mask:{:#x} bank_mask:{:#x}", dpp.written >> 4, dpp.written & 15)?;
        self.word_if(dpp.zero_missing, "bound_ctrl:1")
    }

    fn word_if(&mut self, holds: bool, word: &str) -> Result {
        if holds { write!(self.f, " {word}") } else { Ok(()) }
    }

    fn memory(&mut self) -> Result {
        let Inst { op, offset, .. } = *self.inst;
        let count = op.inputs().len();
        if op.format() == Format::Buffer && count == 4 {
            self.input(3)?;
        } else if self.inst.results[0] != Field::NULL {
            self.result(0)?;
        }
        match op.format() {
            Format::Smem | Format::Ds => (0..count).try_for_each(|index| self.input(index))?,
            Format::Buffer => {
                self.input_or(0, "off")?;
                self.input(1)?;
                self.input_or(2, if self.isa == Isa::Gfx11 { "0" } else { "null" })?;
                self.word_if(self.inst.inputs[0].is_vector(), "offen")?;
            }
            _ => {
                self.input_or(0, "off")?;
                (2..count).try_for_each(|index| self.input(index))?;
                self.input_or(1, "off")?;
            }
        }
        if op.has(Flags::TWO_OFFSETS) {
            write!(self.f, " offset0:{} offset1:{}", offset & 0xff, offset >> 8)?;
        } else if offset != 0 {
            write!(self.f, " offset:{offset}")?;
        }
        if op.format() == Format::Ds { Ok(()) } else { self.cache_policy() }
    }

    fn cache_policy(&mut self) -> Result {
        if self.isa == Isa::Gfx11 {
            return self.word_if(self.inst.has_glc(), "glc");
        }
        self.word_if(self.inst.returns_old_value(), "th:TH_ATOMIC_RETURN")?;
        self.f.write_str(match self.inst.scope() {
            Scope::ComputeUnit => "",
            Scope::ShaderEngine => " scope:SCOPE_SE",
            Scope::Device => " scope:SCOPE_DEV",
        })
    }
}

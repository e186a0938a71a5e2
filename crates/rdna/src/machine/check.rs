//! The rules that an instruction must keep to have an encoding. Breaking one silently would give another instruction.

use super::{Chip, Field, Flags, Format, Inst, Modifiers, Op, Shuffle, Type, Unit, Wave};

/// One more than the highest register that the code names in each file, not counting the special ones.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Registers {
    pub sgprs: u32,
    pub vgprs: u32,
}

const VECTOR: u8 = 1;
const SCALAR: u8 = 2;
const INLINE: u8 = 4;
const LITERAL: u8 = 8;
const ABSENT: u8 = 16;
const UNIFORM: u8 = SCALAR | INLINE | LITERAL;

fn kind(field: Field) -> u8 {
    match field {
        _ if field.is_vector() => VECTOR,
        _ if field.is_scalar() => SCALAR,
        Field::NULL => ABSENT,
        Field::LITERAL => LITERAL,
        _ => INLINE,
    }
}

fn allowed_input(op: Op, index: usize, ty: Type) -> u8 {
    match (op.format(), index) {
        (Format::Smem, 0) | (Format::Buffer, 1) => SCALAR,
        (Format::Smem | Format::Global | Format::Scratch, 1) | (Format::Buffer, 2) => SCALAR | ABSENT,
        (Format::Scratch | Format::Buffer, 0) => VECTOR | ABSENT,
        (Format::Ds | Format::Global | Format::Scratch | Format::Buffer, _) => VECTOR,
        _ if op.unit() != Unit::Vector => UNIFORM,
        _ if ty == Type::Mask => SCALAR,
        (_, 0) if op.has(Flags::SCALAR_RESULT | Flags::PERMUTES) => VECTOR,
        (_, 1) if matches!(op, Op::VReadlaneB32 | Op::VWritelaneB32) => SCALAR | INLINE,
        _ if op.has(Flags::PERMUTES) || op == Op::VWritelaneB32 => UNIFORM,
        _ => VECTOR | UNIFORM,
    }
}

fn allowed_result(op: Op, ty: Type) -> u8 {
    match op.unit() {
        Unit::ScalarMemory => SCALAR,
        Unit::VectorMemory if op.has(Flags::STORES) => VECTOR | ABSENT,
        Unit::Scalar => SCALAR | ABSENT,
        _ if ty == Type::Mask || op.has(Flags::SCALAR_RESULT) => SCALAR | ABSENT,
        _ => VECTOR,
    }
}

fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}

impl Registers {
    fn add(&mut self, field: Field, ty: Type, wave: Wave) -> Result<(), &'static str> {
        let (first, count) = (u32::from(field.0), u32::from(ty.registers(wave)));
        if field.is_vector() {
            self.vgprs = self.vgprs.max(field.byte() + count);
            require(self.vgprs <= 256, "a register is past the last")
        } else if field.is_scalar() {
            require(first & (count.min(4) - 1) == 0, "a scalar register is misaligned")?;
            let end = match first {
                0..106 => {
                    self.sgprs = self.sgprs.max(first + count);
                    106
                }
                106 | 107 => 108,
                115 | 117 => first + 1,
                125..128 => 128,
                253 => 254,
                _ => 0,
            };
            require(first + count <= end, "a register is past the last")
        } else {
            Ok(())
        }
    }
}

/// Checks an instruction, and counts its registers.
pub(super) fn check(inst: &Inst, chip: Chip, wave: Wave, registers: &mut Registers) -> Result<(), &'static str> {
    let op = inst.op;
    require(chip.generation().has(op), "the chip lacks the operation")?;
    for (index, &ty) in op.inputs().iter().enumerate() {
        let field = inst.inputs[index];
        require(field != Field::UNENCODABLE, "a constant is neither inline nor the one literal")?;
        require(kind(field) & allowed_input(op, index, ty) != 0, "an input is of the wrong kind")?;
        registers.add(field, inst.input_type(index), wave)?;
    }
    for (&field, &ty) in inst.results.iter().zip(op.results()) {
        require(kind(field) & allowed_result(op, ty) != 0 && field != Field::SCC, "a result is of the wrong kind")?;
        registers.add(field, ty, wave)?;
    }
    if op.unit() == Unit::Vector {
        return check_vector(inst, wave);
    }
    require(inst.modifiers == Modifiers::default() && inst.dpp.is_none(), "only vector arithmetic has modifiers")?;
    if inst.is_memory() {
        require(chip.isa().offsets(op).contains(&inst.offset), "the offset is out of range")?;
        let is_special = |field: &Field| field.is_scalar() && field.0 > Field::NULL.0;
        require(!inst.inputs.iter().chain(&inst.results).any(is_special), "an access names a special register")?;
    }
    let returns_old = op.format() == Format::Buffer && op.has(Flags::STORES) && inst.results[0] != Field::NULL;
    require(!returns_old || inst.results[0] == inst.inputs[3], "the result is not in the data's registers")
}

fn check_vector(inst: &Inst, wave: Wave) -> Result<(), &'static str> {
    let op = inst.op;
    let (mut scalars, mut floats, mut narrow) = (0, 0, 0);
    for (index, &ty) in op.inputs().iter().enumerate() {
        let field = inst.inputs[index];
        let same =
            |other: usize| inst.inputs[other] == field && op.inputs()[other].registers(wave) == ty.registers(wave);
        scalars += usize::from(kind(field) & (SCALAR | LITERAL) != 0 && !(0..index).any(same));
        floats |= u8::from(ty.is_float()) << index;
        narrow |= u8::from(ty.is_half()) << index;
    }
    require(scalars <= op.scalar_limit(), "too many inputs are scalar")?;
    // With `exec` written only by the scalar unit, the hazard between a comparison and a permute cannot arise.
    require(!inst.writes_exec(), "a vector operation writes exec")?;
    if op.has(Flags::EARLY_CLOBBER) {
        let (result, mut overlaps) = (inst.results[0].span(op.results()[0], wave), false);
        inst.reads(wave, |input| overlaps |= input.start < result.end && result.start < input.end);
        require(!overlaps, "the result overlaps an input")?;
    }

    let Modifiers { neg, abs, op_sel, op_sel_hi, .. } = inst.modifiers;
    let all = (1 << op.inputs().len()) - 1;
    let (may_neg, may_abs, may_select) = match op {
        Op::VDot4I32Iu8 => (3, 0, 0),
        Op::VDot4U32U8 => (0, 0, 0),
        Op::VPermlane16B32 | Op::VPermlanex16B32 => (0, 0, 3),
        _ if op.format() == Format::Vop3p => (floats, floats, all),
        _ if op.results().len() == 2 => (floats, 0, 0),
        _ => (floats, floats, narrow | u8::from(op.results()[0].is_half()) << 3),
    };
    let stray = neg & !may_neg | abs & !may_abs | op_sel & !may_select;
    let may_select_high = op.format() == Format::Vop3p && may_select != 0 && op_sel_hi <= 7;
    require(
        stray == 0 && (may_select_high || op_sel_hi == Modifiers::plain(op).op_sel_hi),
        "a modifier does not apply",
    )?;

    let may_clamp = op.results()[0].is_float() || op.has(Flags::SATURATES);
    require(may_clamp || !inst.modifiers.clamp, "the result cannot be clamped")?;

    let Some(dpp) = inst.dpp else { return Ok(()) };
    let has_form = !op.has(Flags::SLOW | Flags::SCALAR_RESULT | Flags::PERMUTES | Flags::READS_VCC | Flags::MERGES)
        && !matches!(op.format(), Format::Vop3p)
        && !matches!(op, Op::VDivScaleF32 | Op::VDivFixupF32);
    let vectors = inst.inputs.iter().take(op.inputs().len().min(2)).all(|field| field.is_vector());
    require(has_form && vectors && !inst.has_literal(), "DPP does not apply")?;
    let in_range = match dpp.shuffle {
        Shuffle::RowShiftRight(lanes) => (1..16).contains(&lanes),
        Shuffle::Quad(_) | Shuffle::RowMirror | Shuffle::RowHalfMirror => true,
    };
    require(in_range, "a shuffle leaves its row")
}

impl Inst {
    /// Which rule it breaks, if any.
    pub fn check(&self, chip: Chip, wave: Wave) -> Result<(), &'static str> {
        check(self, chip, wave, &mut Registers::default())
    }
}

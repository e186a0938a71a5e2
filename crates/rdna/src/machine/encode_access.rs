//! Memory accesses as words. Each instruction set lays them out in its own way, but for LDS.

use super::encode::vgpr;
use super::{Access, Field, Flags, Format, Inst, Isa, Op};

/// How far a gfx12 access is coherent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    ComputeUnit = 0,
    /// Takes in both compute units of a workgroup.
    ShaderEngine = 1,
    Device = 2,
}

impl Inst {
    fn is_atomic(&self) -> bool {
        self.op.has(Flags::LOADS) && self.op.has(Flags::STORES)
    }

    pub(super) fn returns_old_value(&self) -> bool {
        self.is_atomic() && self.results[0] != Field::NULL
    }

    /// Gfx11's stores and atomics are always coherent. On an atomic, the bit asks for the old value.
    pub(super) fn has_glc(&self) -> bool {
        self.returns_old_value() || self.access.contains(Access::COHERENT) && !self.op.has(Flags::STORES)
    }

    pub(super) fn scope(&self) -> Scope {
        match self.op {
            Op::GlobalInvWorkgroup => Scope::ShaderEngine,
            Op::GlobalInvDevice => Scope::Device,
            _ if self.is_atomic() || self.access.contains(Access::COHERENT) => Scope::Device,
            _ => Scope::ComputeUnit,
        }
    }

    /// A buffer access has one field for what it loads or stores.
    fn buffer_data(&self) -> u32 {
        vgpr(if self.inputs[3].is_vector() { self.inputs[3] } else { self.results[0] })
    }
}

pub(super) fn encode_access(inst: &Inst, isa: Isa, code: &mut Vec<u32>) {
    let number = u32::from(isa.spelling(inst.op).number);
    match (inst.op.format(), isa) {
        (Format::Ds, _) => {
            let [address, first, second, _] = inst.inputs.map(vgpr);
            code.push(0x36 << 26 | number << 18 | inst.offset as u32);
            code.push(vgpr(inst.results[0]) << 24 | second << 16 | first << 8 | address);
        }
        (_, Isa::Gfx11) => encode_gfx11(inst, number, code),
        (_, Isa::Gfx12) => encode_gfx12(inst, number, code),
    }
}

fn encode_gfx11(inst: &Inst, number: u32, code: &mut Vec<u32>) {
    let [a, b, c, _] = inst.inputs;
    let (offset, glc, has_vector) = (inst.offset as u32, u32::from(inst.has_glc()), u32::from(a.is_vector()));
    match inst.op.format() {
        Format::Smem => {
            code.push(0x3d << 26 | number << 18 | glc << 14 | inst.results[0].byte() << 6 | a.byte() >> 1);
            code.push(b.byte() << 25 | offset);
        }
        Format::Buffer if inst.op.inputs().is_empty() => code.extend([0x38 << 26 | number << 18, 0]),
        Format::Buffer => {
            let scalar = if c == Field::NULL { Field::ZERO } else { c }.byte();
            code.push(0x38 << 26 | number << 18 | glc << 14 | offset);
            code.push(scalar << 24 | has_vector << 22 | b.byte() >> 2 << 16 | inst.buffer_data() << 8 | vgpr(a));
        }
        format => {
            let (segment, has_vector) = if format == Format::Global { (2, 0) } else { (1, has_vector) };
            code.push(0x37 << 26 | number << 18 | segment << 16 | glc << 14 | offset & 0x1fff);
            code.push(vgpr(inst.results[0]) << 24 | has_vector << 23 | b.byte() << 16 | vgpr(c) << 8 | vgpr(a));
        }
    }
}

fn encode_gfx12(inst: &Inst, number: u32, code: &mut Vec<u32>) {
    let [a, b, c, _] = inst.inputs;
    let (offset, scope, has_vector) = (inst.offset as u32, inst.scope() as u32, u32::from(a.is_vector()));
    let policy = u32::from(inst.returns_old_value()) << 20 | scope << 18;
    match inst.op.format() {
        Format::Smem => {
            code.push(0x3d << 26 | scope << 21 | number << 13 | inst.results[0].byte() << 6 | a.byte() >> 1);
            return code.push(b.byte() << 25 | offset);
        }
        Format::Buffer => {
            code.push(0x31 << 26 | number << 14 | c.byte());
            // The format is 1 in every access that has none.
            code.push(has_vector << 30 | 1 << 23 | policy | b.byte() << 9 | inst.buffer_data());
        }
        format => {
            let (segment, has_vector) = if format == Format::Global { (2, 0) } else { (1, has_vector) };
            code.push(0x3b << 26 | segment << 24 | number << 14 | b.byte());
            code.push(vgpr(c) << 23 | policy | has_vector << 17 | vgpr(inst.results[0]));
        }
    }
    code.push(offset << 8 | vgpr(a));
}

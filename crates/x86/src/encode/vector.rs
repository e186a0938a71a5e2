//! The VEX and EVEX prefixes.

use super::table::{Encoding, Memory};
use super::{Assembler, Rm};

/// A vector's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Size {
    Xmm,
    Ymm,
    Zmm,
}

impl Size {
    pub const fn bytes(self) -> u32 {
        16 << self as u32
    }

    /// The shortest vector that holds this many bytes.
    pub const fn holding(bytes: u32) -> Size {
        match bytes {
            ..=16 => Size::Xmm,
            17..=32 => Size::Ymm,
            _ => Size::Zmm,
        }
    }
}

/// An instruction's operands, by the field that holds them.
#[derive(Clone, Copy, Debug)]
pub struct Fields {
    pub size: Size,
    pub reg: u8,
    pub vvvv: u8,
    pub rm: Rm,
    pub immediate: Option<u8>,
    /// The rest are for EVEX alone. Mask register 0 is no mask.
    pub mask: u8,
    pub zeroing: bool,
    pub broadcast: bool,
}

impl Fields {
    pub fn new(size: Size, reg: u8, vvvv: u8, rm: impl Into<Rm>) -> Fields {
        Fields { size, reg, vvvv, rm: rm.into(), immediate: None, mask: 0, zeroing: false, broadcast: false }
    }
}

impl Assembler {
    #[inline]
    fn opcode_and_operands(&mut self, encoding: &Encoding, fields: &Fields, scale: u32) {
        self.bytes.push(encoding.opcode);
        self.operands(fields.reg, fields.rm, scale, fields.immediate.is_some().into());
        self.bytes.extend(fields.immediate);
    }

    pub fn vex(&mut self, encoding: &Encoding, fields: Fields) {
        debug_assert!(encoding.vex && fields.mask == 0 && !fields.broadcast, "{encoding:?} has no such VEX form");
        let (base, index) = fields.rm.base_and_index();
        let extensions = (fields.reg & 8) << 4 | (index & 8) << 3 | (base & 8) << 2;
        let last =
            u8::from(encoding.vex_w) << 7 | (!fields.vvvv & 15) << 3 | (fields.size as u8) << 2 | encoding.prefix;
        if extensions & 0x60 == 0 && encoding.map == 1 && !encoding.vex_w {
            self.start(&[0xc5, !extensions & 0x80 | last]);
        } else {
            self.start(&[0xc4, !extensions & 0xe0 | encoding.map, last]);
        }
        self.opcode_and_operands(encoding, &fields, 0);
    }

    pub fn evex(&mut self, encoding: &Encoding, fields: Fields) {
        debug_assert!(encoding.evex, "{encoding:?} has no EVEX form");
        let Fields { size, reg, vvvv, rm, .. } = fields;
        let (base, index) = rm.base_and_index();
        // The index's bit serves as a register operand's fifth, and `vvvv`'s fifth as a vector index's.
        let x = if matches!(rm, Rm::Reg(_)) { base >> 1 } else { index };
        let extensions = (reg & 8) << 4 | (x & 8) << 3 | (base & 8) << 2 | reg & 16;
        let modifiers = u8::from(fields.zeroing) << 7 | (size as u8) << 5 | u8::from(fields.broadcast) << 4;
        self.start(&[
            0x62,
            !extensions & 0xf0 | encoding.map,
            u8::from(encoding.evex_w) << 7 | (!vvvv & 15) << 3 | 4 | encoding.prefix,
            modifiers | (!(vvvv | index) & 16) >> 1 | fields.mask,
        ]);
        let bytes = match encoding.memory {
            _ if fields.broadcast => encoding.element.into(),
            Memory::Fraction(divisor) => size.bytes() / u32::from(divisor),
            Memory::Bytes(bytes) => bytes.into(),
            Memory::None => 1,
        };
        self.opcode_and_operands(encoding, &fields, bytes.ilog2());
    }
}

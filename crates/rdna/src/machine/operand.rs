//! Registers and constants.

use super::Type;

/// An operand as the caller gives it. A wide operand is named by its first register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// An optional operand that is absent, or a scalar result that nothing reads.
    None,
    /// `s0` to `s105`, or a special register by its number. Pairs are aligned to 2, and wider operands to 4.
    Sgpr(u8),
    Vgpr(u8),
    /// The bits of a value of the operand's type, zero-extended.
    Constant(u64),
}

impl Operand {
    /// Follows `s105`. Comparisons, carries and selections are shorter when their mask is here.
    pub const VCC: Operand = Operand::Sgpr(106);
    pub const VCC_HI: Operand = Operand::Sgpr(107);
    /// `ttmp9`, where gfx12 has the workgroup's x, and `ttmp7`, whose halves are its y and z.
    pub const GROUP_X: Operand = Operand::Sgpr(117);
    pub const GROUP_Y_Z: Operand = Operand::Sgpr(115);
    pub const EXEC: Operand = Operand::Sgpr(126);
}

/// An operand as the hardware numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field(pub(super) u16);

impl Field {
    pub(super) const VCC: Field = Field(106);
    pub(super) const NULL: Field = Field(124);
    pub(super) const EXEC: Field = Field(126);
    pub(super) const ZERO: Field = Field(128);
    pub(super) const SCC: Field = Field(253);
    /// A constant that the instruction cannot hold.
    pub(super) const UNENCODABLE: Field = Field(254);
    pub(super) const LITERAL: Field = Field(255);
    pub(super) const V0: Field = Field(256);
    /// One more than the highest number.
    pub(super) const COUNT: usize = 512;

    #[inline]
    pub(super) fn is_vector(self) -> bool {
        self.0 >= Field::V0.0
    }

    #[inline]
    pub(super) fn is_scalar(self) -> bool {
        self.0 < Field::ZERO.0 && self != Field::NULL || self == Field::SCC
    }

    #[inline]
    pub(super) fn is_register(self) -> bool {
        self.is_vector() || self.is_scalar()
    }

    /// The low 8 bits, as a field that takes only one file's registers has them.
    #[inline]
    pub(super) fn byte(self) -> u32 {
        u32::from(self.0 & 0xff)
    }
}

/// The inline floats from number 240 on: their text, and their bits as f16, f32 and f64.
pub(super) const INLINE_FLOATS: [(&str, u16, u32, u64); 9] = [
    ("0.5", 0x3800, 0x3f00_0000, 0x3fe0 << 48),
    ("-0.5", 0xb800, 0xbf00_0000, 0xbfe0 << 48),
    ("1.0", 0x3c00, 0x3f80_0000, 0x3ff0 << 48),
    ("-1.0", 0xbc00, 0xbf80_0000, 0xbff0 << 48),
    ("2.0", 0x4000, 0x4000_0000, 0x4000 << 48),
    ("-2.0", 0xc000, 0xc000_0000, 0xc000 << 48),
    ("4.0", 0x4400, 0x4080_0000, 0x4010 << 48),
    ("-4.0", 0xc400, 0xc080_0000, 0xc010 << 48),
    ("0.15915494309189532", 0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

impl Type {
    /// The operand that stands for this constant at no cost, if there is one.
    #[inline]
    pub fn inline(self, bits: u64) -> Option<Field> {
        let integer = match self {
            // An inline constant would not be the same in both halves.
            Type::F16x2 => return None,
            Type::B16 | Type::F16 => i64::from(bits as i16),
            Type::B64 | Type::F64 => bits as i64,
            _ => i64::from(bits as i32),
        };
        let float = match (integer, self) {
            (0..=64, _) => return Some(Field(128 + integer as u16)),
            (-16..0, _) => return Some(Field((192 - integer) as u16)),
            (_, Type::F16) => INLINE_FLOATS.iter().position(|float| float.1 == bits as u16),
            (_, Type::B32 | Type::F32 | Type::Mixed) => INLINE_FLOATS.iter().position(|float| float.2 == bits as u32),
            (_, Type::B64 | Type::F64) => INLINE_FLOATS.iter().position(|float| float.3 == bits),
            _ => None,
        };
        float.map(|index| Field(240 + index as u16))
    }

    /// The word after an instruction that stands for this constant, if there is one.
    #[inline]
    pub fn literal(self, bits: u64) -> Option<u32> {
        match self {
            Type::B16 | Type::F16 => Some(u32::from(bits as u16)),
            Type::B32 | Type::F32 => Some(bits as u32),
            // Operations differ in how they extend a literal, so it must not matter.
            Type::B64 if bits < 1 << 31 => Some(bits as u32),
            Type::F64 if bits as u32 == 0 => Some((bits >> 32) as u32),
            _ => None,
        }
    }
}

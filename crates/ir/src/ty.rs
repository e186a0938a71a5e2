//! Scalar types.

/// The type of a value. Integers have no sign; operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Ty {
    Void,
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    /// The base of an access to a [`Region`](crate::Region). Never a parameter, and never selected between.
    Region,
}

impl Ty {
    pub const ALL: [Ty; 10] =
        [Ty::Void, Ty::Bool, Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::F16, Ty::F32, Ty::F64, Ty::Region];

    pub const fn name(self) -> &'static str {
        ["void", "bool", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "region"][self as usize]
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        [0, 1, 8, 16, 32, 64, 16, 32, 64, 0][self as usize]
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self, Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64)
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Ty::F16 | Ty::F32 | Ty::F64)
    }

    /// The integer type with `bits` bits.
    pub const fn int(bits: u32) -> Option<Ty> {
        match bits {
            8 => Some(Ty::I8),
            16 => Some(Ty::I16),
            32 => Some(Ty::I32),
            64 => Some(Ty::I64),
            _ => None,
        }
    }

    /// The float type with `bits` bits.
    pub const fn float(bits: u32) -> Option<Ty> {
        match bits {
            16 => Some(Ty::F16),
            32 => Some(Ty::F32),
            64 => Some(Ty::F64),
            _ => None,
        }
    }

    /// The integer type that holds a float's bits; any other type is returned as it is.
    pub const fn as_int(self) -> Ty {
        match self {
            Ty::F16 => Ty::I16,
            Ty::F32 => Ty::I32,
            Ty::F64 => Ty::I64,
            other => other,
        }
    }

    /// All of the type's bits set. Values are always held zero-extended to 64 bits.
    #[inline]
    pub const fn mask(self) -> u64 {
        if self.bits() == 64 { u64::MAX } else { (1 << self.bits()) - 1 }
    }

    #[inline]
    pub const fn sign_bit(self) -> u64 {
        self.mask() ^ (self.mask() >> 1)
    }

    /// Reads `bits` as a signed number of this width.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        (bits ^ self.sign_bit()).wrapping_sub(self.sign_bit()) as i64
    }
}

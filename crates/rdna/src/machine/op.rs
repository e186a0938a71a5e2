//! What the table of operations says about each.

use super::{Op, Wave};

/// An instruction format. An operation in `Vop1`, `Vop2` or `Vopc` also has a `Vop3` form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Ds,
    Global,
    Scratch,
    Buffer,
    /// Never reaches the encoder.
    Pseudo,
}

/// The part of the processor that runs an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    Vector,
    ScalarMemory,
    Lds,
    VectorMemory,
    Control,
}

/// An operand's width, and how constants and modifiers apply to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    B16,
    F16,
    /// Two in one register.
    F16x2,
    B32,
    F32,
    /// An f32, or half of a register as an f16. A constant is an f32, and must be inline.
    Mixed,
    B64,
    F64,
    B96,
    B128,
    B256,
    B512,
    /// A bit for each lane, in scalar registers.
    Mask,
}

impl Type {
    #[inline]
    pub const fn registers(self, wave: Wave) -> u16 {
        match self {
            Type::B16 | Type::F16 | Type::F16x2 | Type::B32 | Type::F32 | Type::Mixed => 1,
            Type::B64 | Type::F64 => 2,
            Type::B96 => 3,
            Type::B128 => 4,
            Type::B256 => 8,
            Type::B512 => 16,
            Type::Mask => wave.lanes() as u16 / 32,
        }
    }

    #[inline]
    pub const fn is_half(self) -> bool {
        matches!(self, Type::B16 | Type::F16)
    }

    /// Whether an input of this type takes `neg` and `abs`, and a result `clamp`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::F16x2 | Type::F32 | Type::F64 | Type::Mixed)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const READS_SCC = 1;
        const WRITES_SCC = 1 << 1;
        /// Reads `vcc` without naming it, which counts as a scalar input.
        const READS_VCC = 1 << 2;
        /// Reads and writes `exec` without naming it.
        const WRITES_EXEC = 1 << 3;
        /// Reads the first result's old value.
        const MERGES = 1 << 4;
        const EARLY_CLOBBER = 1 << 5;
        const TRANSCENDENTAL = 1 << 6;
        /// Runs at a quarter of the full rate or less, and has no DPP form.
        const SLOW = 1 << 7;
        const SCALAR_RESULT = 1 << 8;
        const PERMUTES = 1 << 9;
        const LOADS = 1 << 10;
        const STORES = 1 << 11;
        const TWO_OFFSETS = 1 << 12;
        /// No memory access moves across it.
        const ORDERS = 1 << 13;
        /// Takes `clamp` though its result is no float.
        const SATURATES = 1 << 14;
        /// These three say which generations have it.
        const SCALAR_FLOAT = 1 << 15;
        const GFX11_ONLY = 1 << 16;
        const GFX12_ONLY = 1 << 17;
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub format: Format,
    pub unit: Unit,
    pub number: u16,
    pub flags: Flags,
    pub swapped: Option<Op>,
    results: ([Type; 2], u8),
    inputs: ([Type; 4], u8),
}

/// Types are held in the row, since a table of slices would have to be relocated when the program starts.
const fn padded<const N: usize>(types: &[Type]) -> ([Type; N], u8) {
    let mut all = [Type::B32; N];
    all.split_at_mut(types.len()).0.copy_from_slice(types);
    (all, types.len() as u8)
}

impl Row {
    pub const fn new(format: Format, number: u16, types: [&[Type]; 2], flags: Flags, swapped: &[Op]) -> Row {
        let unit = match format {
            Format::Sop1 | Format::Sop2 | Format::Sopc => Unit::Scalar,
            Format::Sopk if !types[0].is_empty() || !flags.is_empty() => Unit::Scalar,
            Format::Sopk | Format::Sopp | Format::Pseudo => Unit::Control,
            Format::Smem => Unit::ScalarMemory,
            Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p => Unit::Vector,
            Format::Ds => Unit::Lds,
            Format::Global | Format::Scratch | Format::Buffer => Unit::VectorMemory,
        };
        let swapped = swapped.first().copied();
        Row { format, unit, number, flags, swapped, results: padded(types[0]), inputs: padded(types[1]) }
    }
}

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $format:ident $number:literal [$($result:ident)*] [$($input:ident)*]
        $($flag:ident)* $(<> $swapped:ident)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($(#[$doc])* $op,)* }

        pub(super) static ROWS: [Row; Op::ALL.len()] = [$(Row::new(
            Format::$format,
            $number,
            [&[$(Type::$result),*], &[$(Type::$input),*]],
            Flags::empty()$(.union(Flags::$flag))*,
            &[$(Op::$swapped)?],
        ),)*];

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Op::$op => $name,)* }
            }
        }
    };
}
pub(super) use operations;

impl Op {
    #[inline]
    pub(super) fn row(self) -> &'static Row {
        &super::table::ROWS[self as usize]
    }

    #[inline]
    pub fn format(self) -> Format {
        self.row().format
    }

    #[inline]
    pub fn unit(self) -> Unit {
        self.row().unit
    }

    #[inline]
    pub fn results(self) -> &'static [Type] {
        let (types, count) = &self.row().results;
        &types[..*count as usize]
    }

    #[inline]
    pub fn inputs(self) -> &'static [Type] {
        let (types, count) = &self.row().inputs;
        &types[..*count as usize]
    }

    /// Whether it has any of these flags.
    #[inline]
    pub fn has(self, flags: Flags) -> bool {
        self.row().flags.intersects(flags)
    }

    /// The operation that gives the same result with the first two inputs exchanged.
    #[inline]
    pub fn swapped(self) -> Option<Op> {
        self.row().swapped
    }

    /// The cycles until its result can be read. Those of arithmetic are from LLVM's model of the processor.
    #[inline]
    pub fn latency(self) -> u16 {
        match self.unit() {
            Unit::Vector if self.has(Flags::TRANSCENDENTAL) => 10,
            Unit::Vector if self.has(Flags::SLOW) => 8,
            Unit::Vector => 5,
            Unit::Scalar if self.has(Flags::SCALAR_FLOAT) => 4,
            Unit::Scalar | Unit::Control => 2,
            Unit::Lds => 32,
            Unit::ScalarMemory => 40,
            Unit::VectorMemory => 320,
        }
    }

    /// How many different scalar registers and literals a vector operation may name, masks included.
    #[inline]
    pub fn scalar_limit(self) -> usize {
        if self.has(Flags::READS_VCC) { 1 } else { 2 }
    }
}

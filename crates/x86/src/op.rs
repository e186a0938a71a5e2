//! The machine IR's operations on x86.
//!
//! An operation may stand for several instructions, and may use rax, k0 and the flags, none of which lives across it.

use wavesmith_ir::AtomicOp;
use wavesmith_wave::{Class, FileId};

use crate::encode::table::{Encoding, Negated, Precision};
use crate::encode::{Alu, Bits, Condition, Shift, Size};

/// Holds 32-bit values zero-extended, and addresses.
pub const GENERAL: Class = Class::single(FileId(0));
pub const VECTOR: Class = Class::single(FileId(1));
/// AVX-512's mask registers. AVX2 keeps a mask in a vector register, as all ones or zero in each lane.
pub const MASK: Class = Class::single(FileId(2));

/// The most 32-bit lanes in a register.
pub const MAX_LANES: usize = 16;

/// A value that needs no register until it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Immediate(u32),
    /// What the prologue put at this offset in the frame: a word, an address or a whole vector.
    FrameWord(u32),
    FrameAddress(u32),
    FrameVector(u32),
    Splat(u32),
    Lanes([u32; MAX_LANES]),
    Mask(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// An input holds an address.
    Pointer,
    /// An input holds an offset into the frame.
    IndexedFrame,
    /// The displacement is an offset into the frame, and there is no input.
    Frame,
}

/// A memory operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// Its position among the operation's sources.
    pub position: u8,
    pub base: Base,
    /// One element is read, and repeated in every lane.
    pub broadcast: bool,
    pub displacement: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masking {
    None,
    /// The last source is a mask, and the instruction says what becomes of the other lanes.
    Plain,
    /// The last source is a mask, and the other lanes become zero.
    Zero,
    /// The last source is a mask, and the other lanes come from the first.
    Merge,
}

/// What sets the flags, from the operation's first sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// Two 32-bit integers.
    Compare(Condition),
    /// Whether any lane is on in two masks together: in either on AVX-512, in both on AVX2.
    AnyLane,
    /// The opposite.
    NoLane,
}

/// The bounds check of a *strip*: elements of one size, side by side. A strip that is not wholly inside takes a slow
/// path that checks each element.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    /// The frame offsets of the region's descriptor, of the least start that is outside, and of room for a copy.
    pub descriptor: u32,
    pub limit: u32,
    pub copy: u32,
    /// Added to the offset, wrapping, to give the strip's start.
    pub displacement: i32,
    pub bytes: u32,
    pub element: Bits,
    /// Nothing is written through it, so one that is wholly outside needs no copy of its own.
    pub is_read: bool,
}

/// What a gather tests its offsets for first, since a plain load is several times faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guess {
    None,
    /// They are of consecutive words.
    Contiguous,
    /// They are in the two vectors that start at the first lane's, an even number of bytes from it. `limit` is as in a
    /// [`Check`] of those. Only on AVX-512, and with a temporary.
    Near {
        limit: u32,
    },
}

/// What [`Kind::EachLane`] does at a lane's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Load { signed: bool },
    Store,
    Update { op: AtomicOp, gives_old: bool },
    CompareExchange,
}

/// Straight code that a store of [`Kind::EachLane`] has too, for when all bits are set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrolled {
    Anywhere,
    /// Each lane is this many bytes past the one before.
    Every(i16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One row of the table. Its sources are in the order of the row's form.
    Vector {
        encoding: &'static Encoding,
        size: Size,
        immediate: Option<u8>,
        masking: Masking,
    },
    /// `(c, a, b[, mask])`. Gives `a * b + c`, in whichever form needs no move. With a mask, the other lanes keep `c`.
    Fma {
        precision: Precision,
        negated: Negated,
        masked: bool,
    },
    Alu(Alu, Bits),
    /// By a constant.
    Shift(Shift, Bits, u8),
    /// By the second source; never a rotation.
    ShiftBy(Shift),
    Multiply,
    MultiplyHigh {
        signed: bool,
    },
    Divide {
        signed: bool,
        remainder: bool,
    },
    LeadingZeros(Bits),
    TrailingZeros(Bits),
    /// A load, or an extension of a register's low bits.
    Move {
        bits: Bits,
        signed: bool,
    },
    /// `(address, value)`
    Store(Bits),
    /// `(address, value)`, not atomic.
    AddToMemory,
    /// 1 if the test holds, else 0.
    Set(Test),
    /// The test's sources, then the result if it holds, then the result if not.
    Choose(Test),
    Branch(Test),
    /// From an offset, the address of the strip that the [`Check`] with this index describes, or of a copy of it with
    /// zeros where it is outside.
    Window(u32),
    /// For each bit of its source, copies what that lane's address in the frame points at, as a `Window` would, and
    /// points the address at the copy. Has a temporary.
    Redirect {
        check: u32,
        addresses: u32,
    },
    /// `(offset or address, lanes[, mask])`. Stores a lane to each element of a strip, with a [`Check`] if it has an
    /// offset.
    StoreStrip {
        check: Option<u32>,
        element: Bits,
        lanes: u8,
    },
    /// `(base, offsets, mask)`, whose second result is the used-up mask. Lanes that are off get zero.
    Gather(Guess),
    /// `(base, offsets, mask, values)`, whose result is the used-up mask.
    Scatter,
    /// Acts for each bit of its source, with operands and results in the frame's lane arrays. An address is the
    /// lane's offset plus the descriptor's base, or plus the lane's own base. Has temporaries.
    EachLane {
        action: Action,
        bits: Bits,
        descriptor: Option<u32>,
        locked: bool,
        unrolled: Option<Unrolled>,
    },
    /// `(address)`. Acts as [`Kind::EachLane`] would for the first lane. Has temporaries.
    Once {
        action: Action,
        bits: Bits,
        locked: bool,
    },
    /// `(lanes, base)`. For each bit of `lanes`, stores a record of `bytes` from the frame at the base plus the lane's
    /// offset, with a [`Check`] if there is one. The records lie transposed at `records`, a granule in every four
    /// vectors, and the lane array for bases says where each lane's start. Has temporaries.
    EachRecord {
        check: Option<u32>,
        records: u32,
        bytes: u8,
    },
    Fence,
    Yield,
    /// This wave's number among those that take turns.
    WaveNumber,
    /// Has no code: its result is tied to its source.
    Rename,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub kind: Kind,
    pub address: Option<Address>,
    /// A source that is written into the instruction, and its position among the others.
    pub literal: Option<(u8, u32)>,
}

impl Op {
    pub fn reads_memory(&self) -> bool {
        self.address.is_some() || matches!(self.kind, Kind::Window(_) | Kind::Gather(_))
    }
}

impl From<Kind> for Op {
    fn from(kind: Kind) -> Op {
        Op { kind, address: None, literal: None }
    }
}

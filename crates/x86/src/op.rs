//! The machine IR's operations on x86.
//!
//! An operation may stand for several instructions, and may use rax, k0 and the flags, none of which lives across it.

pub use wavesmith_cpu::machine::op::{
    Action, Address, Alu, Base, Check, Constant, GENERAL, MASK, MAX_LANES, Shift, Test, Unrolled, VECTOR,
};

use crate::encode::table::{Encoding, Negated, Precision};
use crate::encode::{Bits, Size};

pub type Kind = wavesmith_cpu::machine::op::Kind<Own>;
pub type Op = wavesmith_cpu::machine::op::Op<Own>;
pub type Selected = wavesmith_cpu::select::Selected<Own>;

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

/// What a gather tests its offsets for first, since a plain load is several times faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guess {
    None,
    /// They rise from wave to wave, as in a pass over a list. Nothing is tested, and a wrong guess costs one prefetch.
    Rising,
    /// They are of consecutive words.
    Contiguous,
    /// They are in the two vectors that start at the first lane's, an even number of bytes from it. `limit` is as in a
    /// [`Check`] of those. Only on AVX-512, and with a temporary.
    Near {
        limit: u32,
    },
}

/// The operations that only x86 has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Own {
    /// One row of the table. Its sources are in the order of the row's form.
    Vector { encoding: &'static Encoding, size: Size, immediate: Option<u8>, masking: Masking },
    /// `(c, a, b[, mask])`. Gives `a * b + c`, in whichever form needs no move. With a mask, the other lanes keep `c`.
    Fma { precision: Precision, negated: Negated, masked: bool },
    /// For each bit of its source, copies what that lane's address in the frame points at, as a `Window` would, and
    /// points the address at the copy. In a buffer, it also prefetches where those addresses seem to be heading.
    /// Has a temporary.
    Redirect { check: u32, addresses: u32, is_in_buffer: bool },
    /// `(offset or address, lanes[, mask])`. Stores a lane to each element of a strip, with a [`Check`] if it has an
    /// offset. With a temporary, it writes back what was in the lanes that are off.
    StoreStrip { check: Option<u32>, element: Bits, lanes: u8 },
    /// `(address)`. Asks for its cache line, and never faults.
    Prefetch,
    /// `(base, offsets, mask)`, whose second result is the used-up mask. Lanes that are off get zero.
    Gather(Guess),
    /// `(base, offsets, mask, values)`, whose result is the used-up mask.
    Scatter,
    /// `(lanes, base)`. For each bit of `lanes`, stores a record from the frame at the base plus the lane's offset, with a
    /// [`Check`] if there is one. Has temporaries.
    EachRecord { check: Option<u32>, place: RecordPlace, words: RecordWords, target: RecordTarget },
    /// `(base)`. Asks for the cache lines at the offsets that the frame has for this many lanes.
    PrefetchRecords { offsets: u32, lanes: u8 },
}

/// Where the frame has the [`Piece`]s of the lanes' records, and their offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordPlace {
    pub records: u32,
    pub offsets: u32,
}

/// Where scattered records go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordTarget {
    /// It may be far from the caches.
    Buffer,
    /// A buffer whose lines were asked for earlier.
    Prefetched,
    /// Workgroup memory, which this many lanes fill together if all are on.
    Tile { lanes: u8 },
}

/// The length of a cache line.
pub const LINE_BYTES: u32 = 64;
/// A longer record's copies dwarf the cost of a loop over the lanes.
pub const MOST_UNROLLED_PIECES: usize = 2;

/// A bit for each word of a record that is stored. The first always is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordWords(pub u16);

/// What one instruction moves of a record.
#[derive(Clone, Copy)]
pub struct Piece {
    /// Its first word.
    pub word: u32,
    /// Four words, which lie transposed, where the lane array for bases says. Else one, and the lanes' lie side by side.
    pub is_granule: bool,
}

impl Piece {
    /// Where all the lanes' are, from the start of the records.
    pub fn place(self) -> u32 {
        self.word * 4 * MAX_LANES as u32
    }
}

impl RecordWords {
    pub fn pieces(self) -> impl Iterator<Item = Piece> {
        let mut left = u32::from(self.0);
        std::iter::from_fn(move || {
            let word = (left != 0).then(|| left.trailing_zeros())?;
            let is_granule = left >> word & 0xf == 0xf;
            left &= !(if is_granule { 0xf } else { 1 } << word);
            Some(Piece { word, is_granule })
        })
    }
}

/// Where a lane's granule lies among a [`Piece`]'s. Each part has four vectors, whose granules go to its lanes in turn.
pub const fn granule_place(lane: u32, vector_bytes: u32) -> u32 {
    let (part, within) = (lane / (vector_bytes / 4), lane % (vector_bytes / 4));
    (4 * part + within % 4) * vector_bytes + within / 4 * 16
}

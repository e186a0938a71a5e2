//! The layout of a thread's scratch memory, at which a register points.
//!
//! The prologue copies into it all that the kernel needs of its arguments. Those values then count as constants,
//! which take no register and are never spilled.

use rustc_hash::{FxBuildHasher, FxHashMap};
use wavesmith_backend::Job;
use wavesmith_ir::Builtin;

/// The caller's float mode, and ours.
pub const SAVED_MODE: u32 = 0;
pub const OUR_MODE: u32 = 4;
/// The number of waves that have not finished, when they take turns.
pub const RUNNING: u32 = 8;
/// The address of a byte that equals the address's own low byte until the kernel must stop.
pub const STOP_FLAG_ADDRESS: u32 = 16;
/// Room for 32 bytes that one operation puts aside, or passes to a subroutine.
pub const ASIDE: u32 = 24;

/// The arrays that [`Kind::EachLane`](super::op::Kind) works on: 32-bit offsets, and three with room for 64-bit lanes.
/// Together they also hold one word for each lane of the widest wave.
pub const LANE_OFFSETS: u32 = 64;
pub const LANE_VALUES: u32 = 128;
pub const LANE_EXPECTED: u32 = 256;
pub const LANE_BASES: u32 = 384;
const HEADER_BYTES: u32 = 512;

/// A descriptor starts with the region's address. Then comes its length.
pub const LENGTH: u32 = 8;
/// The least offset, 0 or negative, from which four bytes can be read without a fault.
pub const LOWEST_WORD: u32 = 12;

/// A wave's own frame, at which another register points when waves take turns. Its spill slots follow.
pub const WAVE_NEXT: u32 = 0;
/// Not at 0, since Windows may take a jump through memory with no displacement for an epilogue.
pub const WAVE_RESUME: u32 = 8;
pub const WAVE_NUMBER: u32 = 16;
pub const WAVE_HEADER_BYTES: u32 = 64;

/// Where a buffer's address is among the kernel's arguments. Its length follows.
pub const fn buffer_argument(slot: u32) -> u32 {
    16 + slot * 16
}

/// Where the push constants start among the kernel's arguments.
pub const fn push_argument(job: &Job) -> u32 {
    buffer_argument(job.buffer_slots)
}

/// Something that the prologue computes. Each is written after those that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    Builtin(Builtin),
    PushWord(u32),
    PushAddress(u32),
    /// A vector of the word at this offset.
    Splat(u32),
    /// The descriptor of the region with this index.
    Descriptor(u32),
    /// Fills in a descriptor's [`LOWEST_WORD`].
    LowestWord(u32),
    /// The least offset at which this many bytes are not wholly inside a descriptor's region.
    Limit {
        descriptor: u32,
        bytes: u32,
    },
}

pub struct Frame {
    /// Saturates, so that a frame that is too large stays so.
    end: u32,
    pub entries: Vec<(Entry, u32)>,
    offsets: FxHashMap<Entry, u32>,
    /// For each workgroup region that is used, where it is.
    pub storage: Vec<Option<u32>>,
    /// How far an access whose active lanes are known to be inside may stray, with its inactive ones, from a region.
    pub overhang: u32,
    records: Option<u32>,
}

impl Frame {
    pub fn new(regions: usize) -> Frame {
        let storage = vec![None; regions];
        Frame {
            end: HEADER_BYTES,
            entries: Vec::with_capacity(4 * regions),
            offsets: FxHashMap::with_capacity_and_hasher(4 * regions, FxBuildHasher),
            storage,
            overhang: 0,
            records: None,
        }
    }

    pub fn reserve(&mut self, bytes: u32, alignment: u32) -> u32 {
        let start = self.end.checked_next_multiple_of(alignment).unwrap_or(u32::MAX).min(u32::MAX / 2);
        self.end = start.saturating_add(bytes);
        start
    }

    pub fn entry(&mut self, entry: Entry) -> u32 {
        if let Some(&offset) = self.offsets.get(&entry) {
            return offset;
        }
        let offset = match entry {
            Entry::Splat(_) => self.reserve(64, 64),
            Entry::Descriptor(_) => self.reserve(16, 8),
            Entry::PushAddress(_) => self.reserve(8, 8),
            Entry::LowestWord(descriptor) => descriptor + LOWEST_WORD,
            _ => self.reserve(4, 4),
        };
        self.offsets.insert(entry, offset);
        self.entries.push((entry, offset));
        offset
    }

    /// The one place, of this size, through which all scattered records are stored.
    pub fn records(&mut self, bytes: u32) -> u32 {
        let start = self.records.unwrap_or_else(|| self.reserve(bytes, 64));
        *self.records.insert(start)
    }

    /// Where a workgroup region is kept.
    pub fn storage(&mut self, region: usize, bytes: u32) -> u32 {
        if let Some(start) = self.storage[region] {
            return start;
        }
        // An access that strays below the region must still be inside the scratch memory.
        self.end = self.end.max(self.overhang);
        let start = self.reserve(bytes, 64);
        self.storage[region] = Some(start);
        start
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.end) + u64::from(self.overhang)
    }
}

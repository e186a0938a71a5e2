//! The accesses to each word of memory that a later one may race with.
//!
//! A word has a list of writes and a list of reads, newest first. A plain write replaces both, and any access replaces
//! those of its own kind that plainly precede it. A list that is still too long loses its second oldest record: that
//! can hide a race, but never invents one.

use rustc_hash::FxHashMap;

use super::super::lanes::each_lane;
use super::super::{Stopped, headroom};
use super::order::{Class, Order, Stamp};
use super::{Event, Gap};
use wavesmith_ir::Value;

const PAGE_WORDS: u64 = 256;
/// How many records of one mode a list keeps for the same bytes.
const KEPT: usize = 8;
/// A record stands for up to this many neighbouring invocations.
const BLOCK: u32 = 32;
const END: u32 = 0;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Mode {
    #[default]
    Plain,
    /// Atomic within its workgroup.
    NearAtomic,
    Atomic,
}

pub(super) struct Access {
    pub at: Value,
    pub invocation: u32,
    pub mode: Mode,
    pub writes: bool,
    /// Whether it writes what the memory already holds.
    pub changes_nothing: bool,
    /// The class of writes to this memory.
    pub memory: Class,
}

#[derive(Clone, Copy, Default)]
struct Record {
    /// The invocations of the block that made the access.
    members: u32,
    block: u8,
    /// The bytes of the word, as a mask.
    bytes: u8,
    mode: Mode,
    /// Whether other writes of the same value have been forgotten.
    has_lost_twins: bool,
    group: u32,
    time: u32,
    at: u32,
    next: u32,
}

#[derive(Clone, Copy, Default)]
struct Word {
    writes: u32,
    reads: u32,
}

#[derive(Default)]
pub(super) struct History {
    /// Where each page starts in `words`.
    pages: FxHashMap<u64, usize>,
    last_page: Option<(u64, usize)>,
    words: Vec<Word>,
    /// A link is one more than an index.
    records: Vec<Record>,
    free: u32,
}

impl Record {
    fn stamps(self, class: Class) -> impl Iterator<Item = Stamp> {
        let Record { group, time, block, .. } = self;
        let stamp = move |member| Stamp { group, invocation: u32::from(block) * BLOCK + member as u32, time, class };
        each_lane(self.members.into()).map(stamp)
    }

    /// One of its accesses that does not happen before `access`, if the two kinds can race at all.
    fn unordered(self, class: Class, access: &Access, order: &Order) -> Option<Stamp> {
        let is_atomic_pair = match (self.mode, access.mode) {
            (Mode::Plain, _) | (_, Mode::Plain) => false,
            (Mode::Atomic, Mode::Atomic) => true,
            _ => self.group == order.group(),
        };
        if is_atomic_pair || order.is_settled(self.group, self.time, class) {
            return None;
        }
        self.stamps(class).find(|&stamp| !order.precedes(stamp, access.invocation))
    }
}

impl History {
    pub fn clear(&mut self) {
        self.words.fill(Word::default());
        self.records.clear();
        self.free = END;
    }

    /// Notes an access to some bytes, and gives `race` each earlier access that it races with. Without memory for
    /// that it does nothing, and the run stops at its next step.
    pub fn access(
        &mut self,
        address: u64,
        bytes: u32,
        access: &Access,
        order: &Order,
        race: &mut impl FnMut(Event, Gap),
    ) {
        let (mut word, mut mask) = (address / 4, ((1u32 << bytes) - 1) << (address % 4));
        while mask != 0 {
            let Ok(index) = self.make_room_for(word) else { return };
            self.words[index] = self.access_word(self.words[index], mask as u8 & 0xf, access, order, race);
            (word, mask) = (word + 1, mask >> 4);
        }
    }

    /// Finds a word's index, and sees to it that one more record fits.
    fn make_room_for(&mut self, word: u64) -> Result<usize, Stopped> {
        headroom::reserve(&mut self.records, 1)?;
        let page = word / PAGE_WORDS;
        let start = match self.last_page {
            Some((last, start)) if last == page => start,
            _ if let Some(&start) = self.pages.get(&page) => start,
            _ => {
                headroom::reserve(&mut self.words, PAGE_WORDS as usize)?;
                headroom::reserve_entry(&mut self.pages)?;
                let start = self.words.len();
                self.words.resize(start + PAGE_WORDS as usize, Word::default());
                self.pages.insert(page, start);
                start
            }
        };
        self.last_page = Some((page, start));
        Ok(start + (word % PAGE_WORDS) as usize)
    }

    /// The records of a list that touch some of these bytes.
    fn touching(&self, first: u32, bytes: u8) -> impl Iterator<Item = Record> {
        let record = |link: u32| self.records.get((link as usize).wrapping_sub(1)).copied();
        std::iter::successors(record(first), move |newer| record(newer.next))
            .filter(move |record| record.bytes & bytes != 0)
    }

    fn access_word(
        &mut self,
        mut word: Word,
        bytes: u8,
        access: &Access,
        order: &Order,
        race: &mut impl FnMut(Event, Gap),
    ) -> Word {
        let mut report = |record: Record, stamp: Stamp| {
            let gap = if record.mode != Mode::Plain && access.mode != Mode::Plain {
                Gap::NarrowScope
            } else if order.is_settled(stamp.group, stamp.time, Class::Read) {
                Gap::OtherMemory
            } else if order.is_observed(stamp, access.invocation) {
                Gap::NoAcquire
            } else {
                Gap::Unordered
            };
            race(Event { at: Value(record.at), group: stamp.group, invocation: stamp.invocation }, gap);
        };
        // Plain writes of one value that nothing orders are twins. They count as one write, which any of them makes.
        let is_plain_write = access.writes && access.mode == Mode::Plain;
        let mut twinned = 0;
        for record in self.touching(word.writes, bytes) {
            let Some(stamp) = record.unordered(access.memory, access, order) else { continue };
            match record.mode {
                Mode::Plain if is_plain_write && access.changes_nothing => twinned |= record.bytes & bytes,
                Mode::Plain if !access.writes && record.bytes & bytes & !self.seen(word, access, order) == 0 => {}
                _ => report(record, stamp),
            }
        }
        if !access.writes {
            word.reads = self.add(word.reads, bytes, Class::Read, access, order);
            return word;
        }
        let changed = bytes & !twinned;
        for record in self.touching(word.reads, changed) {
            if let Some(stamp) = record.unordered(Class::Read, access, order) {
                report(record, stamp);
            }
        }
        if is_plain_write && changed != 0 {
            word.reads = self.edit(word.reads, |record| record.bytes &= !changed);
            word.writes = self.edit(word.writes, |record| record.bytes &= !changed);
        }
        word.writes = self.add(word.writes, bytes, access.memory, access, order);
        word
    }

    /// The bytes of which some plain write happens, or may happen, before `access`.
    fn seen(&self, word: Word, access: &Access, order: &Order) -> u8 {
        let precedes = |stamp| order.precedes(stamp, access.invocation);
        let plain = self.touching(word.writes, 0xf).filter(|record| record.mode == Mode::Plain);
        let seen = plain.filter(|record| record.has_lost_twins || record.stamps(access.memory).any(precedes));
        seen.fold(0, |bytes, record| bytes | record.bytes)
    }

    /// Puts an access at the head of a list, and returns the new head.
    fn add(&mut self, first: u32, bytes: u8, class: Class, access: &Access, order: &Order) -> u32 {
        let mut new = Record {
            members: 1 << (access.invocation % BLOCK),
            block: (access.invocation / BLOCK) as u8,
            bytes,
            mode: access.mode,
            has_lost_twins: false,
            group: order.group(),
            time: order.now(),
            at: access.at.0,
            next: END,
        };
        let but_members = |record: &Record| (record.at, record.block, record.time, record.group, record.bytes);
        if let Some(head) = self.records.get_mut((first as usize).wrapping_sub(1))
            && but_members(head) == but_members(&new)
        {
            head.members |= new.members;
            return first;
        }
        // A read may rely on the earliest of an invocation's twins, so plain writes don't replace each other here.
        let may_replace = !(access.writes && access.mode == Mode::Plain);
        let mut alike = 0;
        new.next = self.edit(first, |old| {
            if old.mode != new.mode || old.bytes & !bytes != 0 {
                return;
            }
            if may_replace && order.is_settled(old.group, old.time, class) {
                old.members = 0;
            } else if may_replace && (old.group, old.block) == (new.group, new.block) {
                old.members &= !new.members;
            }
            alike += usize::from(old.members != 0 && old.bytes == bytes);
        });
        if alike >= KEPT {
            new.has_lost_twins = true;
            new.next = self.edit(new.next, |old| {
                if (old.mode, old.bytes) == (new.mode, bytes) {
                    alike -= 1;
                    old.members = if alike == 1 { 0 } else { old.members };
                }
            });
        }
        self.allocate(new)
    }

    /// Changes each record of a list, drops those that are left empty, and returns the new head.
    fn edit(&mut self, mut first: u32, mut change: impl FnMut(&mut Record)) -> u32 {
        let (mut previous, mut link) = (END, first);
        while link != END {
            let record = &mut self.records[link as usize - 1];
            change(record);
            let next = record.next;
            if record.bytes != 0 && record.members != 0 {
                previous = link;
            } else {
                record.next = std::mem::replace(&mut self.free, link);
                *(if previous == END { &mut first } else { &mut self.records[previous as usize - 1].next }) = next;
            }
            link = next;
        }
        first
    }

    fn allocate(&mut self, record: Record) -> u32 {
        if self.free == END {
            self.records.push(record);
            return self.records.len() as u32;
        }
        let next_free = std::mem::replace(&mut self.records[self.free as usize - 1], record).next;
        std::mem::replace(&mut self.free, next_free)
    }
}

#[test]
fn a_record_stays_small() {
    assert_eq!(size_of::<Record>(), 24);
}

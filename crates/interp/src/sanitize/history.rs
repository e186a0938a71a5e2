//! The accesses to each word of memory that a later one may race with.
//!
//! A word has a list of writes and a list of reads, newest first. A plain write replaces both, and any access replaces
//! those of its own kind that plainly precede it. A list that is still too long loses its second oldest footprint:
//! that can hide a race, but never invents one.

use rustc_hash::FxHashMap;

use super::order::{Class, Order, Stamp};
use super::{Event, Gap};
use crate::lanes::each_lane;
use crate::{Stopped, headroom};
use wavesmith_ir::Value;

const PAGE_WORDS: u64 = 256;
/// How many footprints of one mode a list keeps for the same bytes.
const KEPT: usize = 8;
/// A footprint stands for up to this many neighbouring invocations.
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

/// One instruction's access to a word, by some neighbouring invocations at one time.
#[derive(Clone, Copy, Default)]
struct Footprint {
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
    footprints: Vec<Footprint>,
    free: u32,
}

impl Footprint {
    fn stamps(self, class: Class) -> impl Iterator<Item = Stamp> {
        let Footprint { group, time, block, .. } = self;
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
        self.footprints.clear();
        self.free = END;
    }

    /// Notes an access to some bytes, and gives `race` each earlier access that it races with. Without memory for
    /// that it does nothing, and the dispatch stops at its next step.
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

    /// Finds a word's index, and sees to it that one more footprint fits.
    fn make_room_for(&mut self, word: u64) -> Result<usize, Stopped> {
        headroom::reserve(&mut self.footprints, 1)?;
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

    /// The footprints of a list that touch some of these bytes.
    fn touching(&self, first: u32, bytes: u8) -> impl Iterator<Item = Footprint> {
        let footprint = |link: u32| self.footprints.get((link as usize).wrapping_sub(1)).copied();
        std::iter::successors(footprint(first), move |newer| footprint(newer.next))
            .filter(move |footprint| footprint.bytes & bytes != 0)
    }

    fn access_word(
        &mut self,
        mut word: Word,
        bytes: u8,
        access: &Access,
        order: &Order,
        race: &mut impl FnMut(Event, Gap),
    ) -> Word {
        let mut report = |footprint: Footprint, stamp: Stamp| {
            let gap = if footprint.mode != Mode::Plain && access.mode != Mode::Plain {
                Gap::NarrowScope
            } else if order.is_settled(stamp.group, stamp.time, Class::Read) {
                Gap::OtherMemory
            } else if order.is_observed(stamp, access.invocation) {
                Gap::NoAcquire
            } else {
                Gap::Unordered
            };
            race(Event { at: Value(footprint.at), group: stamp.group, invocation: stamp.invocation }, gap);
        };
        // Plain writes of one value that nothing orders are twins. They count as one write, which any of them makes.
        let is_plain_write = access.writes && access.mode == Mode::Plain;
        let mut twinned = 0;
        for footprint in self.touching(word.writes, bytes) {
            let Some(stamp) = footprint.unordered(access.memory, access, order) else { continue };
            match footprint.mode {
                Mode::Plain if is_plain_write && access.changes_nothing => twinned |= footprint.bytes & bytes,
                Mode::Plain if !access.writes && footprint.bytes & bytes & !self.seen(word, access, order) == 0 => {}
                _ => report(footprint, stamp),
            }
        }
        if !access.writes {
            word.reads = self.add(word.reads, bytes, Class::Read, access, order);
            return word;
        }
        let changed = bytes & !twinned;
        for footprint in self.touching(word.reads, changed) {
            if let Some(stamp) = footprint.unordered(Class::Read, access, order) {
                report(footprint, stamp);
            }
        }
        if is_plain_write && changed != 0 {
            word.reads = self.edit(word.reads, |footprint| footprint.bytes &= !changed);
            word.writes = self.edit(word.writes, |footprint| footprint.bytes &= !changed);
        }
        word.writes = self.add(word.writes, bytes, access.memory, access, order);
        word
    }

    /// The bytes of which some plain write happens, or may happen, before `access`.
    fn seen(&self, word: Word, access: &Access, order: &Order) -> u8 {
        let precedes = |stamp| order.precedes(stamp, access.invocation);
        let plain = self.touching(word.writes, 0xf).filter(|footprint| footprint.mode == Mode::Plain);
        let seen = plain.filter(|footprint| footprint.has_lost_twins || footprint.stamps(access.memory).any(precedes));
        seen.fold(0, |bytes, footprint| bytes | footprint.bytes)
    }

    /// Puts an access at the head of a list, and returns the new head.
    fn add(&mut self, first: u32, bytes: u8, class: Class, access: &Access, order: &Order) -> u32 {
        let mut new = Footprint {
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
        let but_members =
            |footprint: &Footprint| (footprint.at, footprint.block, footprint.time, footprint.group, footprint.bytes);
        if let Some(head) = self.footprints.get_mut((first as usize).wrapping_sub(1))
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

    /// Changes each footprint of a list, drops those that are left empty, and returns the new head.
    fn edit(&mut self, mut first: u32, mut change: impl FnMut(&mut Footprint)) -> u32 {
        let (mut previous, mut link) = (END, first);
        while link != END {
            let footprint = &mut self.footprints[link as usize - 1];
            change(footprint);
            let next = footprint.next;
            if footprint.bytes != 0 && footprint.members != 0 {
                previous = link;
            } else {
                footprint.next = std::mem::replace(&mut self.free, link);
                *(if previous == END { &mut first } else { &mut self.footprints[previous as usize - 1].next }) = next;
            }
            link = next;
        }
        first
    }

    fn allocate(&mut self, footprint: Footprint) -> u32 {
        if self.free == END {
            self.footprints.push(footprint);
            return self.footprints.len() as u32;
        }
        let next_free = std::mem::replace(&mut self.footprints[self.free as usize - 1], footprint).next;
        std::mem::replace(&mut self.free, next_free)
    }
}

#[test]
fn a_footprint_stays_small() {
    assert_eq!(size_of::<Footprint>(), 24);
}

//! Loads lanes that lie at constant distances, four lanes to each 16 bytes of a register.
//!
//! Moving words between a register's halves is slow, but a load can put 16 bytes in either half for next to nothing.
//! Every four lanes lie alike, so one shuffle within each 16 bytes then serves them all.

use wavesmith_cpu::select::prelude::*;
use wavesmith_cpu::select::{GRANULE, Method, Plan, Twin};
use wavesmith_ir::Width;
use wavesmith_wave::Reg;

use super::Selector;
use super::build::Modifiers;
use crate::encode::{Size, table};

const QUAD: u32 = 4;

/// A word in each 16 bytes of a register.
pub(super) type Word = (Reg, u32);

impl Selector<'_> {
    /// `None` where another way is better.
    pub(super) fn load_by_quads(&mut self, plan: &Plan, first: u32) -> Option<Reg> {
        let (inst, batch) = (self.body[plan.at], self.batches.of(plan.at).1);
        let (element, spread) = (self.body.accessed_bytes(&inst), batch.highest.abs_diff(batch.lowest));
        let places: [i32; QUAD as usize] = std::array::from_fn(|lane| plan.place(first + lane as u32));
        let (lowest, highest) = (*places.iter().min()?, *places.iter().max()?);
        let is_close = plan.rows.length >= QUAD && highest.abs_diff(lowest) < 2 * GRANULE;
        let is_in_words = places.iter().all(|place| (place - lowest) % 4 == 0);
        let has_better_way = match plan.method {
            Method::Contiguous => true,
            Method::Broadcast => {
                spread == 0 || self.lanes.shape(inst.offset()).depends() & (self.width - 1) < QUAD && is_close
            }
            _ => is_close && !is_in_words,
        };
        // A granule may reach past the last element, and memory behind a device address may end there.
        if has_better_way || element > 4 || self.space(&inst).is_none() {
            return None;
        }

        // Close lanes share granules. Others have one each, whose fields are then transposed together.
        let within = (plan.beyond % GRANULE) as i32;
        let start =
            |place: i32| if is_close { place - (place - lowest + within) % GRANULE as i32 } else { place - within };
        let covered = spread + element + if is_close { highest.abs_diff(lowest) } else { 0 };
        let plan = plan.reaching_past(covered.next_multiple_of(GRANULE) - covered);
        let words: [Word; QUAD as usize] = std::array::from_fn(|lane| {
            let (place, start) = (places[lane], start(places[lane]));
            (self.load_quads(&plan, first + lane as u32, start - place), (place - start) as u32 / 4)
        });
        let (words, bits) = (self.shuffle_quads(words), self.splat(plan.beyond % 4 * 8));
        let field = self.narrow_field(&inst, words, bits);
        if inst.width() == Width::U16 && is_close && lowest == highest && !self.has_avx512 {
            // Such as the f16 scales of two blocks of weights.
            let [low, high] = [first, first + QUAD].map(|lane| {
                let pointer = self.lane_pointer(&plan, lane);
                self.load_vector(table::BROADCASTW.sized(Size::Xmm), pointer)
            });
            let packed = self.vector(table::PBLENDD.sized(Size::Xmm).with(0b1100), &[low, high]);
            self.twins.insert((field, Twin::CompactShorts), packed);
        }
        self.prefetch(&plan, first);
        Some(field)
    }

    /// The granules at a distance from the element of `lane`, and from those of every fourth lane after it.
    fn load_quads(&mut self, plan: &Plan, lane: u32, distance: i32) -> Reg {
        let key = (self.batches.of(plan.at).0, plan.rows.anchor(lane), plan.place(lane) + distance);
        if let Some(&quads) = self.quads.get(&key) {
            return quads;
        }
        let pointer = self.lane_pointer(plan, lane).plus(distance);
        let depends = self.lanes.shape(self.body[plan.at].offset()).depends();
        let repeats = !self.has_avx512 && depends & QUAD == 0;
        let load = if repeats { table::BROADCAST128.into() } else { table::MOVUPS.sized(Size::Xmm) };
        let mut quads = self.load_vector(load, pointer);
        for quad in (1..self.width / QUAD).filter(|_| !repeats) {
            let pointer = self.lane_pointer(plan, lane + quad * QUAD).plus(distance);
            quads = self.load_into(table::INSERT128.with(quad as u8), &[quads], pointer);
        }
        self.quads.insert(key, quads);
        quads
    }

    /// Puts these four words in each 16 bytes.
    pub(super) fn shuffle_quads(&mut self, words: [Word; QUAD as usize]) -> Reg {
        let (low, [a, b]) = self.join_words(words[0], words[1]);
        let (high, [c, d]) = self.join_words(words[2], words[3]);
        let pattern = (a | b << 2 | c << 4 | d << 6) as u8;
        let shuffled = match low == high {
            true if [a, b, c, d] == [0, 1, 2, 3] => low,
            true => self.vector(table::PSHUFD.with(pattern), &[low]),
            false => self.shuffle_pair(low, high, pattern),
        };
        self.shuffled.insert(shuffled, words);
        shuffled
    }

    /// The narrow fields of one word share it.
    fn shuffle_pair(&mut self, low: Reg, high: Reg, pattern: u8) -> Reg {
        let key = (low, Twin::Shuffled(high, pattern));
        self.twins.get(&key).copied().unwrap_or_else(|| {
            let shuffled = self.vector(table::SHUFPS.with(pattern), &[low, high]);
            self.twins.insert(key, shuffled);
            shuffled
        })
    }

    /// A register that has both words, and where they are in it.
    fn join_words(&mut self, (a, in_a): Word, (b, in_b): Word) -> (Reg, [u32; 2]) {
        if a == b {
            return (a, [in_a, in_b]);
        }
        if in_a != in_b {
            return (self.shuffle_pair(a, b, (in_a | in_b << 4) as u8), [0, 2]);
        }
        // The next field can use this too.
        let key = (a, Twin::Unpacked(b, in_a >= 2));
        let unpacked = self.twins.get(&key).copied().unwrap_or_else(|| {
            let unpacked = self.vector(if in_a >= 2 { table::UNPCKHPS } else { table::UNPCKLPS }, &[a, b]);
            self.twins.insert(key, unpacked);
            unpacked
        });
        (unpacked, [in_a % 2 * 2, in_a % 2 * 2 + 1])
    }
}

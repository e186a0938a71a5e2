//! Loads whose lanes may be anywhere.

use smallvec::{SmallVec, smallvec};
use wavesmith_backend::Access;
use wavesmith_cpu::LikelyShapes;
use wavesmith_cpu::select::prelude::*;
use wavesmith_ir::{Flags, Space, Value};
use wavesmith_wave::{Constraint, Effect, Mask, Operand, Reg};

use super::Selector;
use super::build::Modifiers;
use super::mask::{LESS, Signedness};
use crate::encode::table;
use crate::frame::{Entry, LENGTH};
use crate::op::{Constant, Guess, Kind, Own, VECTOR};

impl Selector<'_> {
    /// A part's elements, extended to 32 bits; or of 64-bit elements, their low or high `word`.
    pub(super) fn gather_from_region(&mut self, at: Value, active: &Mask, part: usize, word: u32) -> Reg {
        let inst = self.body[at];
        let is_table = self.is_table(at);
        if !is_table && let Some(elements) = self.through_granules(at, active, part, word) {
            self.note_access(at, |_| Access::Records);
            return elements;
        }
        let is_shared = self.lanes_share_offset(at);
        let active = self.active_in(active, part).filter(|_| !is_shared);
        let (offsets, inside) = self.lanes_inside(at, active, part);
        if is_table {
            self.note_access(at, |_| Access::Table);
            return self.look_up(at, offsets, inside.filter(|_| is_shared || !self.stays_in_storage(at)));
        }
        if self.body.accessed_bytes(&inst) < 4 {
            let is_trusted = !is_shared && (!self.job.checked_bounds || self.stays_in_storage(at));
            return self.gather_narrow(at, part, is_trusted, active, (offsets, inside));
        }
        let starts = if word == 1 { self.with_splat(table::PADDD, offsets, 4) } else { offsets };
        self.gather_words(at, starts, inside)
    }

    fn gather_words(&mut self, at: Value, starts: Reg, mask: Option<Reg>) -> Reg {
        let inst = self.body[at];
        let (descriptor, limit) = (self.descriptor(self.region(&inst)), 2 * self.size.bytes());
        let likely = self.likely.get_or_init(|| LikelyShapes::of(self.function));
        let guess = match likely.stride(inst.offset(), self.width) {
            _ if inst.flags.has(Flags::RARE) => Guess::None,
            Some(4) if self.body.accessed_bytes(&inst) == 4 => Guess::Contiguous,
            Some(0 | 2 | 4 | 6 | 8) if self.has_avx512 => Guess::Near { limit: self.limit(&inst, limit).1 },
            _ if matches!(self.space(&inst), Some(Space::Buffer { .. })) => Guess::Rising,
            _ => Guess::None,
        };
        self.note_access(at, |why| Access::Gather { why, tries_load: !matches!(guess, Guess::None | Guess::Rising) });
        let base = self.constant(Constant::FrameAddress(descriptor));
        self.gather_from(base, starts, mask, guess)
    }

    /// The words at the signed offsets `starts` from `base`.
    pub(super) fn gather_from(&mut self, base: Reg, starts: Reg, mask: Option<Reg>, guess: Guess) -> Reg {
        let mask = mask.unwrap_or_else(|| self.mask_constant(u32::MAX));
        // AVX2's gather can't have its mask and its offsets in one register, as two equal constants would be.
        let starts = if starts == mask { self.vector(table::MOVUPS, &[starts]) } else { starts };
        let (words, used) = (self.temporary(VECTOR), self.new_reg(self.mask_class).with(Constraint::Tied(2)));
        let mut results: SmallVec<[Operand; 3]> = smallvec![words, used];
        results.extend(matches!(guess, Guess::Near { .. }).then(|| self.temporary(VECTOR)));
        self.push(Kind::Own(Own::Gather(guess)), Effect::None, &results, &[base, starts, mask].map(Reg::any));
        words.reg
    }

    /// The elements of a batch that lie in one word share a gather. `is_trusted` says that the active lanes' are inside.
    fn gather_narrow(
        &mut self,
        at: Value,
        part: usize,
        is_trusted: bool,
        active: Option<Reg>,
        (offsets, inside): (Reg, Option<Reg>),
    ) -> Reg {
        let (inst, (number, batch)) = (self.body[at], self.batches.of(at));
        let within = self.beyond(at) % 4;
        let first = inst.displacement().wrapping_sub(within);
        let is_all_read = batch.highest.abs_diff(first as i32) + self.body.accessed_bytes(&inst) >= 4;
        let is_exact = is_trusted && (is_all_read || self.space(&inst) == Some(&Space::Workgroup));
        let key = (number, part, first, is_exact);
        let (starts, words) = self.gathered.get(&key).copied().unwrap_or_else(|| {
            let offsets = self.part(inst.offset(), part);
            let wanted = if first == 0 { offsets } else { self.with_splat(table::PADDD, offsets, first) };
            let (starts, mask) = if is_exact { (wanted, active) } else { self.nearest_words(at, wanted, active) };
            let gathered = (starts, self.gather_words(at, starts, mask));
            self.gathered.insert(key, gathered);
            gathered
        });
        if is_exact {
            let bits = self.splat(within * 8);
            return self.narrow_field(&inst, words, bits);
        }
        let bytes = self.vector(table::PSUBD, &[offsets, starts]);
        let (bits, zero) = (self.vector(table::PSLLD.with(3), &[bytes]), self.splat(0));
        let elements = self.narrow_field(&inst, words, bits);
        inside.filter(|_| !is_trusted).map_or(elements, |inside| self.blend_lanes(inside, elements, zero))
    }

    /// Moves the words that straddle an end of the region inside it. In an empty region, no lane is on.
    fn nearest_words(&mut self, at: Value, wanted: Reg, active: Option<Reg>) -> (Reg, Option<Reg>) {
        let descriptor = self.descriptor(self.region(&self.body[at]));
        let lowest = self.out.frame.entry(Entry::LowestWord(descriptor));
        let (lowest, length, zero) = (self.frame_vector(lowest), self.frame_vector(descriptor + LENGTH), self.splat(0));
        let highest = self.with_splat(table::PSUBD, length, 4);
        let lowered = self.vector(table::PMINSD, &[wanted, highest]);
        (
            self.vector(table::PMAXSD, &[lowered, lowest]),
            Some(self.compare_integers(Signedness::Signed, LESS, zero, length, active)),
        )
    }

    /// Permutes the registers that hold a table.
    fn look_up(&mut self, at: Value, offsets: Reg, inside: Option<Reg>) -> Reg {
        let inst = self.body[at];
        let chunks = self.table_vectors(at);
        let indices = self.vector(table::PSRLD.with(2), &[offsets]);
        let mut words = Reg::UNDEFINED;
        let together = 1 + usize::from(self.has_avx512);
        for (position, chunks) in chunks.chunks(together).enumerate() {
            let found = match *chunks {
                [low, high] => self.vector(table::PERMT2D, &[low, indices, high]),
                _ => self.vector(table::PERMD, &[indices, chunks[0]]),
            };
            words = if position == 0 {
                found
            } else {
                let start = self.splat((position * together) as u32 * self.width);
                let is_earlier = self.compare_integers(Signedness::Signed, LESS, indices, start, None);
                self.blend_lanes(is_earlier, words, found)
            };
        }
        let (bytes, zero) = (self.with_splat(table::PAND, offsets, 3), self.splat(0));
        let bits = self.vector(table::PSLLD.with(3), &[bytes]);
        let elements = self.narrow_field(&inst, words, bits);
        inside.map_or(elements, |inside| self.blend_lanes(inside, elements, zero))
    }
}

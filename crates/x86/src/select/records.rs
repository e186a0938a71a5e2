//! Stores of neighbouring fields to scattered places: a transposition, then one record for each lane.

use std::ops::Range;

use wavesmith_cpu::select::prelude::*;
use wavesmith_cpu::select::{MAX_RECORD_BYTES, Pointer};
use wavesmith_ir::{Flags, Inst, Op as Ir, Space, Value};
use wavesmith_opt::Analysed;
use wavesmith_wave::{Constraint, Effect, Mask, Reg, Regs};

use super::Selector;
use super::build::Modifiers;
use crate::encode::{Bits, table};
use crate::frame::{LANE_BASES, LANE_OFFSETS};
use crate::op::{GENERAL, Kind, MAX_LANES, Own, Piece, RecordPlace, RecordTarget, RecordWords, VECTOR, granule_place};

const RECORDS_BYTES: u32 = MAX_LANES as u32 * MAX_RECORD_BYTES as u32;
/// A wave of this many instructions takes about as long as a line from memory does.
const LONG_KERNEL: usize = 160;

/// The records of some lanes, on their way through the frame.
#[derive(Clone, Copy)]
struct Staged {
    place: RecordPlace,
    words: RecordWords,
    check: Option<u32>,
    base: Reg,
    target: RecordTarget,
    lanes: u8,
}

/// Records that wait in the frame until the next come, or the call ends.
pub(super) struct Deferred {
    staged: Staged,
    /// Where the frame has a bit for each.
    lanes_on: u32,
}

impl Selector<'_> {
    /// Four fields, as granules: the first result holds that of the first lane in every four, and so on.
    pub(super) fn transpose_all(&mut self, fields: &[Reg]) -> [Reg; 4] {
        // A record that is only copied is still at hand as it was loaded.
        let loaded = self.shuffled.get(&fields[0]).map(|words| words.map(|(granules, _)| granules));
        let is_copied = |granules: &[Reg; 4]| {
            fields
                .iter()
                .zip(0..)
                .all(|(field, word)| self.shuffled.get(field) == Some(&granules.map(|reg| (reg, word))))
        };
        if let Some(granules) = loaded.filter(is_copied) {
            return granules;
        }
        let pairs = [table::UNPCKLPS, table::UNPCKHPS]
            .map(|unpack| [&fields[..2], &fields[2..]].map(|two_fields| self.vector(unpack, two_fields)));
        let halves = [0b01_00_01_00, 0b11_10_11_10];
        std::array::from_fn(|lane| self.vector(table::SHUFPS.with(halves[lane % 2]), &pairs[lane / 2]))
    }

    pub(super) fn store_transposed(&mut self, fields: &[Value], active: &Mask) {
        let body = self.body;
        let word_of = |&field: &Value| body[field].displacement().wrapping_sub(body[fields[0]].displacement()) / 4;
        let words = RecordWords(fields.iter().fold(0, |words, field| words | 1 << word_of(field)));
        if self.store_known_lanes(fields, words, active) {
            return;
        }
        let ((check, base), is_deferred) = (self.place_records(fields), self.may_defer(fields));
        // The end of a loop over the lanes is hard to predict, so as many as possible share one.
        let together = MAX_LANES / self.width as usize;
        for first_part in (0..self.parts).step_by(together) {
            let parts = first_part..self.parts.min(first_part + together);
            let lanes = (parts.len() as u32 * self.width) as u8;
            let target = match self.space(&body[fields[0]]) {
                Some(Space::Workgroup) => RecordTarget::Tile { lanes },
                _ if is_deferred => RecordTarget::Prefetched,
                _ => RecordTarget::Buffer,
            };
            let frame = &mut self.out.frame;
            if !is_deferred {
                let place = RecordPlace { records: frame.records(RECORDS_BYTES), offsets: LANE_OFFSETS };
                let staged = Staged { place, words, check, base, target, lanes };
                let on = self.stage(&staged, fields, active, parts);
                self.store_staged(&staged, on);
                continue;
            }
            let [records, offsets] = [RECORDS_BYTES, 4 * MAX_LANES as u32].map(|bytes| frame.reserve(bytes, 64));
            let staged = Staged { place: RecordPlace { records, offsets }, words, check, base, target, lanes };
            let deferred = Deferred { staged, lanes_on: frame.reserve(4, 4) };
            self.catch_up(&deferred);
            let on = self.stage(&staged, fields, active, parts);
            self.access(Kind::Store(Bits::B32), None, Pointer::frame(deferred.lanes_on), 0, &[on]);
            self.push(Kind::Own(Own::PrefetchRecords { offsets, lanes }), Effect::Keep, &[], &[base.any()]);
            self.deferred.push(deferred);
        }
    }

    /// Whether a wave may leave its records for the next wave to store, by when their cache lines have come. Nothing in the
    /// kernel may be able to tell, and it must be long enough to hide the wait and the extra instructions.
    fn may_defer(&self, fields: &[Value]) -> bool {
        let (body, first) = (self.body, &self.body[fields[0]]);
        let is_scattered = self.lanes.shape(first.offset()).opaque_bits() & 1 != 0
            && matches!(self.space(first), Some(Space::Buffer { .. }))
            && fields.iter().all(|&field| body[field].flags & (Flags::VOLATILE | Flags::RARE) == Flags::NONE);
        let counts = || self.access_counts.get_or_init(|| access_counts(self.function)).as_ref();
        is_scattered && counts().is_some_and(|counts| counts[self.function.memory(first).index()] == fields.len())
    }

    fn catch_up(&mut self, deferred: &Deferred) {
        let on = self.load_word(Pointer::frame(deferred.lanes_on));
        self.store_staged(&deferred.staged, on);
    }

    /// Stores what the last wave has left. Scratch memory starts as zeros, and the next call finds them again.
    pub(super) fn finish_records(&mut self) {
        let last = self.block();
        let ends_kernel = self.out.program[last].successors[0].is_empty();
        if ends_kernel {
            for deferred in std::mem::take(&mut self.deferred) {
                self.catch_up(&deferred);
                let none = self.immediate(0);
                self.access(Kind::Store(Bits::B32), None, Pointer::frame(deferred.lanes_on), 0, &[none]);
            }
        }
    }

    /// Puts some parts' records and offsets in the frame, and gives a bit for each lane that is on.
    fn stage(&mut self, staged: &Staged, fields: &[Value], active: &Mask, parts: Range<usize>) -> Reg {
        let (body, vector, mut masks) = (self.body, self.size.bytes(), Regs::new());
        let (first, RecordPlace { records, offsets }) = (body[fields[0]], staged.place);
        for (part, position) in parts.zip(0..) {
            for piece in staged.words.pieces() {
                let regs = self.piece_registers(fields, staged.words, piece, part);
                self.store_in_frame(records + piece.place() + position * regs.len() as u32 * vector, &regs);
            }
            let (mut starts, on) = (self.part(first.offset(), part), self.active_in(active, part));
            if first.displacement() != 0 {
                starts = self.with_splat(table::PADDD, starts, first.displacement());
            }
            if let Some(on) = on.filter(|_| staged.target == RecordTarget::Prefetched) {
                let zero = self.splat(0);
                starts = self.blend_lanes(on, starts, zero);
            }
            self.store_in_frame(offsets + position * vector, &[starts]);
            masks.push(on.unwrap_or_else(|| self.mask_constant(u32::MAX)));
        }
        self.wave_bits(&masks)
    }

    /// A part's words for one piece of its records. Those of a granule are transposed.
    pub(super) fn piece_registers(&mut self, fields: &[Value], words: RecordWords, piece: Piece, part: usize) -> Regs {
        let (body, earlier) = (self.body, (u32::from(words.0) & ((1 << piece.word) - 1)).count_ones() as usize);
        let stores = &fields[earlier..][..if piece.is_granule { 4 } else { 1 }];
        let regs: Regs = stores.iter().map(|&store| self.part(body[store].stored(), part)).collect();
        if piece.is_granule { self.transpose_all(&regs).into() } else { regs }
    }

    fn store_staged(&mut self, &Staged { place, words, check, base, target, lanes }: &Staged, on: Reg) {
        let vector = self.size.bytes();
        if words.pieces().any(|piece| piece.is_granule) {
            for first in (0..lanes.into()).step_by(self.width as usize) {
                let starts = self.lanes_constant(|lane| granule_place(first + lane, vector));
                self.store_in_frame(LANE_BASES + 4 * first, &[starts]);
            }
        }
        let used = self.new_reg(GENERAL).with(Constraint::Tied(0));
        let [lane, offset, granule] = [GENERAL, GENERAL, VECTOR].map(|class| self.temporary(class));
        let kind = Kind::Own(Own::EachRecord { check, place, words, target });
        self.push(kind, Effect::Keep, &[used, lane, offset, granule], &[on.any(), base.any()]);
    }
}

/// How many accesses each memory has. `None` for a kernel that is short, or that orders its accesses for others to see.
fn access_counts(function: &Analysed) -> Option<Vec<usize>> {
    let insts = &function.body.insts;
    let is_ordered = |inst: &Inst| matches!(inst.op, Ir::Fence | Ir::Yield);
    if insts.len() < LONG_KERNEL || function.subgroups() > 1 || insts.iter().any(is_ordered) {
        return None;
    }
    let mut counts = vec![0; function.aliases().memory_count()];
    insts.iter().filter(|inst| inst.op.is_access()).for_each(|access| counts[function.memory(access).index()] += 1);
    Some(counts)
}

//! The loop that stores a record for each lane.

use super::Emitter;
use super::access::{SlowPath, Work, frame};
use super::routines::{OWN_ARGUMENT, Routine};
use crate::encode::{Alu, Bits, Condition, Fields, Mem, RAX, Size, table};
use crate::frame::{LANE_BASES, LANE_VALUES};
use crate::op::{LINE_BYTES, MOST_UNROLLED_PIECES, RecordPlace, RecordTarget, RecordWords, granule_place};

/// One lane's record in the frame.
#[derive(Clone, Copy)]
pub(super) struct Record {
    place: RecordPlace,
    words: RecordWords,
    /// The register that holds the lane's number.
    lane: u8,
    /// A vector register to move it through.
    temporary: u8,
}

impl Emitter<'_> {
    pub(super) fn each_record(
        &mut self,
        check: Option<u32>,
        place: RecordPlace,
        words: RecordWords,
        target: RecordTarget,
        base: u8,
        regs: &[u8],
    ) {
        let [left, lane, offset, temporary] = [0, 1, 2, 3].map(|index| regs[index]);
        let record = Record { place, words, lane, temporary };
        let (done, outside) = (self.asm.label(), self.asm.label());
        if let (RecordTarget::Tile { lanes }, None, ..=MOST_UNROLLED_PIECES) = (target, check, words.pieces().count()) {
            let some_are_off = self.asm.label();
            self.asm.alu_immediate(Alu::Cmp, Bits::B32, left, (1 << lanes) - 1);
            self.asm.jump_if(Condition::NOT_EQUAL, some_are_off);
            (0..lanes.into()).for_each(|lane| self.copy_known_record(record, lane, [base, offset]));
            self.asm.jump(done);
            self.asm.bind(some_are_off);
        }
        self.asm.test(Bits::B32, left, left);
        self.asm.jump_if(Condition::EQUAL, done);
        let next = self.asm.here();
        self.asm.tzcnt(Bits::B32, lane, left);
        self.asm.mov(Bits::B32, offset, frame(place.offsets).indexed(lane, 4));
        if let Some(check) = check {
            self.asm.alu(Alu::Cmp, Bits::B32, offset, frame(self.selected.checks[check as usize].limit));
            self.asm.jump_if(Condition::BELOW.negated(), outside);
        }
        // Scattered records are mostly appended to lists, too many for the processor's prefetcher to follow.
        if target == RecordTarget::Buffer {
            self.asm.prefetch(Mem::at(base, LINE_BYTES as i32).indexed(offset, 1));
        }
        self.copy_record(record, |byte| Mem::at(base, byte as i32).indexed(offset, 1));
        let back = self.asm.here();
        self.slow_paths.extend(check.map(|check| SlowPath {
            entry: outside,
            back,
            work: Work::Words { check, record, offset },
        }));
        self.asm.vex(table::BLSR, Fields::new(Size::Xmm, 1, left, left));
        self.asm.jump_if(Condition::NOT_EQUAL, next);
        self.asm.bind(done);
    }

    /// A record may straddle two lines.
    pub(super) fn prefetch_records(&mut self, offsets: u32, lanes: u32, base: u8) {
        for lane in 0..lanes {
            self.asm.mov(Bits::B32, RAX, frame(offsets + 4 * lane));
            for line in [0, LINE_BYTES as i32] {
                self.asm.prefetch(Mem::at(base, line).indexed(RAX, 1));
            }
        }
    }

    /// Stores those words of a record that are inside its region.
    pub(super) fn store_words(&mut self, check: u32, record: Record, offset: u8) {
        let check = self.selected.checks[check as usize];
        self.copy_record(record, |byte| frame(LANE_VALUES + byte));
        self.asm.mov_immediate(frame(OWN_ARGUMENT), record.words.0.into());
        self.asm.mov(Bits::B32, RAX, offset);
        self.routines.call(&mut self.asm, Routine::Store, &check);
    }

    /// [`Emitter::copy_record`] for a lane whose number is a constant, to its offset from `base`.
    fn copy_known_record(&mut self, record: Record, lane: u32, [base, offset]: [u8; 2]) {
        self.asm.mov(Bits::B32, offset, frame(record.place.offsets + 4 * lane));
        for piece in record.words.pieces() {
            let (start, to) =
                (record.place.records + piece.place(), Mem::at(base, 4 * piece.word as i32).indexed(offset, 1));
            if piece.is_granule {
                let from = frame(start + granule_place(lane, self.size.bytes()));
                self.row(table::MOVUPS, Fields::new(Size::Xmm, record.temporary, 0, from));
                self.row(table::MOVUPS_STORE, Fields::new(Size::Xmm, record.temporary, 0, to));
            } else {
                self.asm.mov(Bits::B32, RAX, frame(start + 4 * lane));
                self.asm.store(Bits::B32, to, RAX);
            }
        }
    }

    fn copy_record(&mut self, record: Record, to: impl Fn(u32) -> Mem) {
        for piece in record.words.pieces() {
            let (from, to) = (frame(record.place.records + piece.place()), to(4 * piece.word));
            if piece.is_granule {
                self.asm.mov(Bits::B32, RAX, frame(LANE_BASES).indexed(record.lane, 4));
                self.row(table::MOVUPS, Fields::new(Size::Xmm, record.temporary, 0, from.indexed(RAX, 1)));
                self.row(table::MOVUPS_STORE, Fields::new(Size::Xmm, record.temporary, 0, to));
            } else {
                self.asm.mov(Bits::B32, RAX, from.indexed(record.lane, 4));
                self.asm.store(Bits::B32, to, RAX);
            }
        }
    }
}

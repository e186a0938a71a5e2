//! Bounds checks, vector stores, and their slow paths.

use super::gather::Gather;
use super::moves::Word;
use super::records::Record;
use super::routines::{OWN_ARGUMENT, Routine};
use super::{Emitter, Place};
use crate::encode::{Alu, Bits, Condition, Fields, Label, Mem, R15, RAX, RCX, RDX, Shift, Size, table};
use crate::frame::{ASIDE, LANE_VALUES, LENGTH};
use crate::op::{Check, MAX_LANES};

/// The longest strip that the constants have zeros for.
const MAX_ZEROS: u32 = 2048;
/// Lanes that lie further apart than this are taken to be in no order.
const MAX_STEP: i32 = 1024;

#[derive(Clone, Copy)]
pub(super) struct Strip {
    element: Bits,
    lanes: u32,
    value: u8,
    mask: Option<u8>,
}

#[derive(Clone, Copy)]
pub(super) enum Work {
    Gather(Gather),
    /// Copies a window, whose start is in `pointer`, and points at the copy.
    Copy {
        check: u32,
        pointer: u8,
    },
    /// Does so for each lane in `left`, whose address is in the frame.
    CopyEach {
        check: u32,
        addresses: u32,
        left: u8,
        lane: u8,
    },
    /// Stores a strip element by element.
    Elements {
        check: u32,
        offset: Word,
        strip: Strip,
    },
    /// Stores a lane's record word by word. Its offset is in `offset`.
    Words {
        check: u32,
        record: Record,
        offset: u8,
    },
    /// Stores under an AVX2 mask that is not full. The flags say whether it is empty.
    Masked {
        to: Mem,
        strip: Strip,
    },
}

pub(super) struct SlowPath {
    pub entry: Label,
    pub back: Label,
    pub work: Work,
}

pub(super) fn frame(offset: u32) -> Mem {
    Mem::at(R15, offset as i32)
}

impl Emitter<'_> {
    /// Turns an offset into an address in `to`, or goes to `outside` with the strip's start there.
    fn check(&mut self, check: u32, to: u8, offset: Word, outside: Label) {
        let check = self.selected.checks[check as usize];
        self.displace(to, offset, check.displacement);
        self.asm.alu(Alu::Cmp, Bits::B32, to, frame(check.limit));
        self.asm.jump_if(Condition::BELOW.negated(), outside);
        self.asm.alu(Alu::Add, Bits::B64, to, frame(check.descriptor));
    }

    pub(super) fn window(&mut self, check: u32, to: u8, offset: Place) {
        let entry = self.asm.label();
        self.check(check, to, self.word(offset), entry);
        let back = self.asm.here();
        self.slow_paths.push(SlowPath { entry, back, work: Work::Copy { check, pointer: to } });
    }

    pub(super) fn redirect(&mut self, check: u32, addresses: u32, [left, lane]: [u8; 2]) {
        let entry = self.asm.label();
        self.asm.test(Bits::B32, left, left);
        self.asm.jump_if(Condition::NOT_EQUAL, entry);
        let back = self.asm.here();
        self.slow_paths.push(SlowPath { entry, back, work: Work::CopyEach { check, addresses, left, lane } });
    }

    /// Indices from memory often rise slowly, as in a sorted list. Where the last lane's address is a little past the
    /// first's, this asks for what lies a few such steps further on. `zero` holds 0.
    pub(super) fn prefetch_ahead(&mut self, addresses: u32, [zero, step]: [u8; 2]) {
        self.asm.mov(Bits::B64, RAX, frame(addresses + 2 * self.size.bytes() - 8));
        self.asm.mov(Bits::B32, step, RAX);
        self.asm.alu(Alu::Sub, Bits::B32, step, frame(addresses));
        self.asm.alu_immediate(Alu::Cmp, Bits::B32, step, MAX_STEP);
        self.asm.cmov(Condition::BELOW.negated(), Bits::B32, step, zero);
        self.asm.lea(Bits::B64, RAX, Mem::at(RAX, 0).indexed(step, 4));
        self.asm.prefetch(Mem::at(RAX, 0));
        self.asm.shift(Shift::Shr, Bits::B32, step, 1);
        self.asm.prefetch(Mem::at(RAX, 0).indexed(step, 1));
    }

    pub(super) fn store_strip(
        &mut self,
        check: Option<u32>,
        element: Bits,
        lanes: u32,
        sources: &[Place],
        temporary: Option<u8>,
    ) {
        let strip = Strip { element, lanes, value: sources[1].reg(), mask: sources.get(2).map(|mask| mask.reg()) };
        let (outside, back) = (self.asm.label(), self.asm.label());
        let to = check.map_or_else(|| sources[0].mem(), |_| Mem::at(RAX, 0));
        if let Some(check) = check {
            let offset = self.word(sources[0]);
            self.check(check, RAX, offset, outside);
            self.slow_paths.push(SlowPath { entry: outside, back, work: Work::Elements { check, offset, strip } });
        }
        if let Some((mask, merged)) = strip.mask.zip(temporary) {
            let size = strip.register_size();
            self.row(table::MOVUPS, Fields::new(size, merged, 0, to));
            self.row(
                table::BLENDVPS,
                Fields { immediate: Some(mask << 4), ..Fields::new(size, merged, merged, strip.value) },
            );
            self.store_lanes(to, Strip { value: merged, ..strip }, 0);
            return self.asm.bind(back);
        }
        // AVX2's masked store is many times slower than a plain one on some processors.
        if let (Some(mask), false) = (strip.mask, self.has_avx512) {
            let ones = Mem::pool(self.pool.vector([u32::MAX; MAX_LANES], self.size.bytes()));
            self.asm.vex(table::TESTPS, Fields::new(strip.register_size(), mask, 0, ones));
            let entry = self.asm.label();
            self.asm.jump_if(Condition::BELOW.negated(), entry);
            self.slow_paths.push(SlowPath { entry, back, work: Work::Masked { to, strip } });
        }
        self.store_lanes(to, strip, strip.mask.filter(|_| self.has_avx512).unwrap_or(0));
        self.asm.bind(back);
    }

    /// On AVX2, narrow elements are packed already.
    fn store_lanes(&mut self, to: Mem, strip: Strip, mask: u8) {
        let (encoding, size) = match (strip.element, self.has_avx512) {
            (Bits::B8, true) => (table::PMOVDB, strip.register_size()),
            (Bits::B16, true) => (table::PMOVDW, strip.register_size()),
            (Bits::B8, false) => (table::MOVQ_STORE, Size::Xmm),
            (Bits::B16, false) => (table::MOVUPS_STORE, Size::Xmm),
            (Bits::B32, _) => (table::MOVUPS_STORE, strip.register_size()),
            (Bits::B64, _) => (table::MOVUPD_STORE, strip.register_size()),
        };
        self.row(encoding, Fields { mask, ..Fields::new(size, strip.value, 0, to) });
    }

    pub(super) fn slow_path(&mut self, path: &SlowPath) {
        self.asm.bind(path.entry);
        match path.work {
            Work::Gather(gather) => self.gather_words(gather),
            Work::Copy { check, pointer } => {
                let check = self.selected.checks[check as usize];
                self.asm.mov(Bits::B32, RAX, pointer);
                if check.is_read && check.bytes <= MAX_ZEROS {
                    self.point_at_zeros(&check, pointer, path.back);
                }
                self.asm.mov_immediate(frame(OWN_ARGUMENT), check.copy);
                self.routines.call(&mut self.asm, Routine::Load, &check);
                self.asm.lea(Bits::B64, pointer, frame(check.copy));
            }
            Work::CopyEach { check, addresses, left, lane } => {
                let (check, address) = (self.selected.checks[check as usize], frame(addresses).indexed(lane, 8));
                self.asm.tzcnt(Bits::B32, lane, left);
                self.asm.imul_immediate(RAX, lane, check.bytes as i32);
                self.asm.alu_immediate(Alu::Add, Bits::B32, RAX, check.copy as i32);
                self.asm.store(Bits::B32, frame(OWN_ARGUMENT), RAX);
                self.asm.mov(Bits::B32, RAX, address);
                self.asm.alu(Alu::Sub, Bits::B32, RAX, frame(check.descriptor));
                self.routines.call(&mut self.asm, Routine::Load, &check);
                self.asm.imul_immediate(RAX, lane, check.bytes as i32);
                self.asm.lea(Bits::B64, RAX, frame(check.copy).indexed(RAX, 1));
                self.asm.store(Bits::B64, address, RAX);
                self.asm.vex(table::BLSR, Fields::new(Size::Xmm, 1, left, left));
                self.asm.jump_if(Condition::NOT_EQUAL, path.entry);
            }
            Work::Elements { check, offset, strip } => {
                let check = self.selected.checks[check as usize];
                self.store_lanes(frame(LANE_VALUES), strip, 0);
                match strip.mask {
                    None => self.asm.mov_immediate(RAX, u32::MAX),
                    Some(mask) if self.has_avx512 => {
                        self.asm.vex(table::KMOV_TO_GENERAL, Fields::new(Size::Xmm, RAX, 0, mask))
                    }
                    Some(mask) => {
                        let signs = if strip.element == Bits::B64 { table::MOVMSKPD } else { table::MOVMSKPS };
                        self.asm.vex(signs, Fields::new(Size::Ymm, RAX, 0, mask));
                    }
                }
                self.asm.store(Bits::B32, frame(OWN_ARGUMENT), RAX);
                self.displace(RAX, offset, check.displacement);
                self.routines.call(&mut self.asm, Routine::Store, &check);
            }
            Work::Words { check, record, offset } => self.store_words(check, record, offset),
            Work::Masked { to, strip } => {
                self.asm.jump_if(Condition::EQUAL, path.back);
                self.store_some_lanes(to, strip);
            }
        }
        self.asm.jump(path.back);
    }

    /// AVX2 has a masked store only for 32 and 64 bits. Each narrower element is stored by itself, to the frame if its
    /// lane is off, which takes no branch that could be mispredicted.
    fn store_some_lanes(&mut self, to: Mem, strip: Strip) {
        let mask = strip.mask.expect("some lanes are off");
        if strip.element.bytes() >= 4 {
            return self.asm.vex(table::MASKMOVPS_STORE, Fields::new(strip.register_size(), strip.value, mask, to));
        }
        let borrowed @ [(lanes, _), (start, _)] = [(RCX, frame(ASIDE)), (RDX, frame(ASIDE + 8))];
        self.asm.lea(Bits::B64, RAX, to);
        borrowed.into_iter().for_each(|(reg, place)| self.asm.store(Bits::B64, place, reg));
        self.asm.vex(table::MOVMSKPS, Fields::new(Size::Ymm, lanes, 0, mask));
        let extract = if strip.element == Bits::B8 { table::PEXTRB } else { table::PEXTRW };
        for lane in 0..strip.lanes {
            self.asm.lea(Bits::B64, start, frame(LANE_VALUES));
            self.asm.shift(Shift::Shr, Bits::B32, lanes, 1);
            self.asm.cmov(Condition::BELOW, Bits::B64, start, RAX);
            let place = Mem::at(start, (lane * strip.element.bytes()) as i32);
            self.asm
                .vex(extract, Fields { immediate: Some(lane as u8), ..Fields::new(Size::Xmm, strip.value, 0, place) });
        }
        borrowed.into_iter().for_each(|(reg, place)| self.asm.mov(Bits::B64, reg, place));
    }

    /// Goes `back` if the strip that starts at rax is wholly outside. Tiled kernels read whole rows outside their buffers.
    fn point_at_zeros(&mut self, check: &Check, pointer: u8, back: Label) {
        let (zeros, straddles) = (Mem::pool(self.pool.zeros(check.bytes)), self.asm.label());
        self.asm.alu(Alu::Cmp, Bits::B32, RAX, frame(check.descriptor + LENGTH));
        self.asm.jump_if(Condition::BELOW, straddles);
        self.asm.lea(Bits::B64, pointer, zeros);
        // Later offsets would wrap back into the region.
        self.asm.alu_immediate(Alu::Cmp, Bits::B32, RAX, -(check.bytes as i32));
        self.asm.jump_if(Condition::BELOW, back);
        self.asm.bind(straddles);
    }

    /// A locked instruction orders earlier stores before later loads, which is all that x86 needs.
    pub(super) fn fence(&mut self) {
        self.asm.lock();
        self.asm.alu_immediate(Alu::Or, Bits::B32, frame(LANE_VALUES), 0);
    }
}

impl Strip {
    /// The length of the register whose lanes are stored, and of an AVX2 mask.
    fn register_size(self) -> Size {
        Size::holding(self.lanes * self.element.bytes().max(4))
    }
}

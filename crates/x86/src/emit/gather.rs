//! Gathers, the guesses that avoid them, and scatters.

use super::access::{SlowPath, Work, frame};
use super::{Emitter, Place};
use crate::encode::table::{self, Encoding, Form};
use crate::encode::{Alu, Bits, Condition, Fields, Label, Mem, RAX, Size};
use crate::op::Guess;

/// Predicates of `vpcmpd`.
const NOT_EQUAL: u8 = 4;
const GREATER: u8 = 6;
/// Several waves' worth of an array that is read roughly in order.
const RISING_LEAD: i32 = 512;

#[derive(Clone, Copy)]
pub(super) struct Gather {
    to: u8,
    base: u8,
    offsets: u8,
    mask: u8,
}

impl Emitter<'_> {
    pub(super) fn gather(&mut self, guess: Guess, results: &[u8], sources: &[Place]) {
        let [base, offsets, mask] = [0, 1, 2].map(|index| sources[index].reg());
        let (gather, entry) = (Gather { to: results[0], base, offsets, mask }, self.asm.label());
        match guess {
            Guess::None => return self.gather_words(gather),
            Guess::Rising => {
                self.row(table::MOVD_STORE, Fields::new(Size::Xmm, offsets, 0, RAX));
                self.asm.prefetch(Mem::at(base, RISING_LEAD).indexed(RAX, 1));
                return self.gather_words(gather);
            }
            Guess::Contiguous => self.load_if_contiguous(gather, entry),
            Guess::Near { limit } => self.permute_if_near(gather, results[2], limit, entry),
        }
        let back = self.asm.here();
        self.slow_paths.push(SlowPath { entry, back, work: Work::Gather(gather) });
    }

    pub(super) fn gather_words(&mut self, Gather { to, base, offsets, mask }: Gather) {
        self.clear_vector(to);
        let (vvvv, mask) = if self.has_avx512 { (0, mask) } else { (mask, 0) };
        let words = Mem::at(base, 0).indexed(offsets, 1);
        self.row(table::GATHERDPS, Fields { mask, ..Fields::new(self.size, to, vvvv, words) });
    }

    /// Jumps if the comparison in `fields`, which goes to k0, holds in some lane.
    fn jump_if_any(&mut self, compare: &Encoding, fields: Fields, label: Label) {
        self.row(compare, fields);
        self.row(table::KORTEST, Fields::new(Size::Xmm, 0, 0, 0));
        self.asm.jump_if(Condition::NOT_EQUAL, label);
    }

    fn load_if_contiguous(&mut self, Gather { to, base, offsets, mask }: Gather, otherwise: Label) {
        let size = self.size;
        let steps = Mem::pool(self.pool.vector(std::array::from_fn(|lane| lane as u32 * 4), size.bytes()));
        self.row(table::BROADCASTSS, Fields::new(size, to, 0, offsets));
        self.row(table::PADDD, Fields::new(size, to, to, steps));
        if self.has_avx512 {
            let differs = Fields { mask, immediate: Some(NOT_EQUAL), ..Fields::new(size, 0, to, offsets) };
            self.jump_if_any(table::PCMPD, differs, otherwise);
        } else {
            self.row(table::PCMPEQD, Fields::new(size, to, to, offsets));
            self.row(table::TESTPS, Fields::new(size, to, 0, mask));
            self.asm.jump_if(Condition::BELOW.negated(), otherwise);
        }
        // The first lane may be off, and just before the region.
        self.row(table::MOVD_STORE, Fields::new(Size::Xmm, offsets, 0, RAX));
        self.asm.movsx(Bits::B32, RAX, RAX);
        let words = Mem::at(base, 0).indexed(RAX, 1);
        if self.has_avx512 {
            self.row(table::MOVUPS, Fields { mask, zeroing: true, ..Fields::new(size, to, 0, words) });
        } else {
            self.row(table::MASKMOVPS, Fields::new(size, to, mask, words));
        }
    }

    fn shift_lanes(&mut self, encoding: &Encoding, to: u8, from: u8, amount: u8) {
        let Form::Digit(digit) = encoding.form else { unreachable!("{encoding:?} is no shift") };
        self.row(encoding, Fields { immediate: Some(amount), ..Fields::new(self.size, digit, to, from) });
    }

    /// Permutes 16-bit halves, so that words need not be aligned with each other.
    fn permute_if_near(
        &mut self,
        Gather { to, base, offsets, mask }: Gather,
        temporary: u8,
        limit: u32,
        otherwise: Label,
    ) {
        let size = self.size;
        let (last_half, next_half) = (Mem::pool(self.pool.word(size.bytes() - 2)), Mem::pool(self.pool.word(1 << 16)));
        self.row(table::MOVD_STORE, Fields::new(Size::Xmm, offsets, 0, RAX));
        self.asm.alu(Alu::Cmp, Bits::B32, RAX, frame(limit));
        self.asm.jump_if(Condition::BELOW.negated(), otherwise);
        self.row(table::BROADCASTSS, Fields::new(size, to, 0, offsets));
        self.row(table::PSUBD, Fields::new(size, to, offsets, to));
        // An odd distance becomes a large one.
        self.shift_lanes(table::PROLD, to, to, 31);
        let is_far = Fields { mask, broadcast: true, immediate: Some(GREATER), ..Fields::new(size, 0, to, last_half) };
        self.jump_if_any(table::PCMPUD, is_far, otherwise);
        self.shift_lanes(table::PSLLD, temporary, to, 16);
        self.row(table::PADDD, Fields { broadcast: true, ..Fields::new(size, to, to, next_half) });
        self.row(table::PADDD, Fields::new(size, to, to, temporary));
        let vector = |index: u32| Mem::at(base, (index * size.bytes()) as i32).indexed(RAX, 1);
        self.row(table::MOVUPS, Fields::new(size, temporary, 0, vector(0)));
        self.row(table::PERMI2W, Fields::new(size, to, temporary, vector(1)));
        self.row(table::MOVUPS, Fields { mask, zeroing: true, ..Fields::new(size, to, 0, to) });
    }

    pub(super) fn scatter(&mut self, sources: &[Place]) {
        let [base, offsets, mask, values] = [0, 1, 2, 3].map(|index| sources[index].reg());
        let to = Mem::at(base, 0).indexed(offsets, 1);
        self.asm.evex(table::SCATTERDPS, Fields { mask, ..Fields::new(self.size, values, 0, to) });
    }
}

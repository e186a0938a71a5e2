//! Stores of neighbouring fields to scattered places: a transposition, then one record for each lane.

use smallvec::SmallVec;
use wavesmith_backend::Access;
use wavesmith_ir::{Flags, Value};
use wavesmith_wave::{Constraint, Effect, Mask, Reg};

use super::Selector;
use super::build::Modifiers;
use crate::encode::table;
use crate::frame::{LANE_BASES, LANE_OFFSETS};
use crate::op::{Constant, GENERAL, Kind, VECTOR};

/// The most of a struct that is stored as one record.
pub(super) const MAX_RECORD_BYTES: i32 = 64;

impl Selector<'_> {
    /// 32-bit stores with one base and offset, in the order of their displacements.
    pub(super) fn scatter_fields(&mut self, stores: &[Value], active: &Mask) {
        let body = self.body;
        let follows = |&a: &Value, &b: &Value| body[a].displacement().wrapping_add(4) == body[b].displacement();
        for fields in stores.chunk_by(follows) {
            // Two scatters take fewer instructions than a loop over the lanes.
            let least = if self.has_avx512 && !body[fields[0]].flags.has(Flags::RARE) { 3 } else { 2 };
            if fields.len() < least {
                fields.iter().for_each(|&field| self.scatter(field, active));
            } else {
                self.store_records(fields, active);
            }
        }
    }

    /// Four fields, as granules: the first result holds that of the first lane in every four, and so on.
    fn transpose_all(&mut self, fields: &[Reg]) -> [Reg; 4] {
        let pairs = [table::UNPCKLPS, table::UNPCKHPS]
            .map(|unpack| [&fields[..2], &fields[2..]].map(|two_fields| self.vector(unpack, two_fields)));
        let halves = [0b01_00_01_00, 0b11_10_11_10];
        std::array::from_fn(|lane| self.vector(table::SHUFPS.with(halves[lane % 2]), &pairs[lane / 2]))
    }

    fn store_records(&mut self, fields: &[Value], active: &Mask) {
        let (first, bytes, vector) = (self.body[fields[0]], 4 * fields.len() as u32, self.out.size.bytes());
        debug_assert!(bytes as i32 <= MAX_RECORD_BYTES);
        fields.iter().for_each(|&field| self.note_access(field, |_| Access::Records));
        let region = self.body.region_of(&first);
        let is_checked =
            region.is_some() && self.job.checked_bounds && !fields.iter().all(|&field| self.stays_in_storage(field));
        let check = is_checked.then(|| self.add_check(&first, 0, bytes, 0));
        let base = match region {
            Some(region) => {
                let descriptor = self.descriptor(region);
                self.constant(Constant::FrameAddress(descriptor))
            }
            None => self.address(first.base()),
        };
        let records = self.out.frame.records(vector * MAX_RECORD_BYTES as u32 / 4);
        for part in 0..self.parts {
            for (granule, fields) in (0..).zip(fields.chunks(4)) {
                // Any value will do past the last field.
                let field = |word: usize| self.part(self.body[fields[word.min(fields.len() - 1)]].stored(), part);
                let words: SmallVec<[Reg; 4]> = (0..4).map(field).collect();
                let transposed = self.transpose_all(&words);
                self.store_in_frame(records + 4 * granule * vector, &transposed);
            }
            let mut offsets = self.part(first.offset(), part);
            if first.displacement() != 0 {
                offsets = self.with_splat(table::PADDD, offsets, first.displacement());
            }
            let starts = self.lanes_constant(|lane| lane % 4 * vector + lane / 4 * 16);
            self.store_in_frame(LANE_OFFSETS, &[offsets]);
            self.store_in_frame(LANE_BASES, &[starts]);

            let mask = self.active_in(active, part).unwrap_or_else(|| self.mask_constant(u32::MAX));
            let (lanes, used) = (self.mask_bits(mask), self.new_reg(GENERAL).with(Constraint::Tied(0)));
            let [start, offset, words] = [GENERAL, GENERAL, VECTOR].map(|class| self.temporary(class));
            let kind = Kind::EachRecord { check, records, bytes: bytes as u8 };
            self.push(kind, Effect::Keep, &[used, start, offset, words], &[lanes.any(), base.any()]);
        }
    }
}

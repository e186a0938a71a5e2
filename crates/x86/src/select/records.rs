//! Stores of neighbouring fields to scattered places: a transposition, then one record for each lane.

use wavesmith_cpu::select::MAX_RECORD_BYTES;
use wavesmith_cpu::select::prelude::*;
use wavesmith_ir::{Space, Value};
use wavesmith_wave::{Constraint, Effect, Mask, Reg, Regs};

use super::Selector;
use super::build::Modifiers;
use crate::encode::table;
use crate::frame::{LANE_BASES, LANE_OFFSETS};
use crate::op::{GENERAL, Kind, MAX_LANES, Own, RecordTarget, RecordWords, VECTOR, granule_place};

impl Selector<'_> {
    /// Four fields, as granules: the first result holds that of the first lane in every four, and so on.
    pub(super) fn transpose_all(&mut self, fields: &[Reg]) -> [Reg; 4] {
        let pairs = [table::UNPCKLPS, table::UNPCKHPS]
            .map(|unpack| [&fields[..2], &fields[2..]].map(|two_fields| self.vector(unpack, two_fields)));
        let halves = [0b01_00_01_00, 0b11_10_11_10];
        std::array::from_fn(|lane| self.vector(table::SHUFPS.with(halves[lane % 2]), &pairs[lane / 2]))
    }

    pub(super) fn store_transposed(&mut self, fields: &[Value], active: &Mask) {
        let (body, vector, width) = (self.body, self.size.bytes(), self.width);
        let word_of = |&field: &Value| body[field].displacement().wrapping_sub(body[fields[0]].displacement()) / 4;
        let words = RecordWords(fields.iter().fold(0, |words, field| words | 1 << word_of(field)));
        let (first, (check, base)) = (body[fields[0]], self.place_records(fields));
        let records = self.out.frame.records(MAX_LANES as u32 * MAX_RECORD_BYTES as u32);
        // The end of a loop over the lanes is hard to predict, so as many as possible share one.
        let together = MAX_LANES / width as usize;
        for first_part in (0..self.parts).step_by(together) {
            let mut masks = Regs::new();
            for (part, position) in (first_part..self.parts).take(together).zip(0..) {
                let mut stored = fields.iter().map(|&field| body[field].stored());
                for piece in words.pieces() {
                    let count = if piece.is_granule { 4 } else { 1 };
                    let mut regs: Regs = stored.by_ref().take(count).map(|value| self.part(value, part)).collect();
                    if piece.is_granule {
                        regs = self.transpose_all(&regs).into();
                    }
                    self.store_in_frame(records + piece.place() + position * count as u32 * vector, &regs);
                }
                let mut offsets = self.part(first.offset(), part);
                if first.displacement() != 0 {
                    offsets = self.with_splat(table::PADDD, offsets, first.displacement());
                }
                self.store_in_frame(LANE_OFFSETS + position * vector, &[offsets]);
                if words.pieces().any(|piece| piece.is_granule) {
                    let starts = self.lanes_constant(|lane| granule_place(position * width + lane, vector));
                    self.store_in_frame(LANE_BASES + position * vector, &[starts]);
                }
                masks.push(self.active_in(active, part).unwrap_or_else(|| self.mask_constant(u32::MAX)));
            }
            let (lanes, used) = (self.wave_bits(&masks), self.new_reg(GENERAL).with(Constraint::Tied(0)));
            let [lane, offset, granule] = [GENERAL, GENERAL, VECTOR].map(|class| self.temporary(class));
            let target = match self.space(&first) {
                Some(Space::Workgroup) => RecordTarget::Tile { lanes: (masks.len() as u32 * width) as u8 },
                _ => RecordTarget::Buffer,
            };
            let kind = Kind::Own(Own::EachRecord { check, records, words, target });
            self.push(kind, Effect::Keep, &[used, lane, offset, granule], &[lanes.any(), base.any()]);
        }
    }
}

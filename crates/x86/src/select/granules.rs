//! Loads 16 bytes from each lane's struct, through addresses in the frame.

use smallvec::SmallVec;
use wavesmith_cpu::select::prelude::*;
use wavesmith_cpu::select::{Extent, PIECE, Pointer};
use wavesmith_ir::{Space, Value};
use wavesmith_wave::{Constraint, Effect, Mask, Reg};

use super::Selector;
use super::build::Modifiers;
use super::mask::{LESS, NOT, Signedness};
use crate::encode::{Bits, Size, table};
use crate::op::{GENERAL, Kind, Own};

impl Selector<'_> {
    /// Deals the lanes' granules out to as few registers as hold them, one each in turn.
    pub(super) fn deal_granules(
        &mut self,
        at: Value,
        active: &Mask,
        part: usize,
        place: u32,
        lanes: &[u32],
    ) -> SmallVec<[Reg; 4]> {
        let (batch, shape) = (self.batches.of(at).1, *self.lanes.shape(self.body[at].offset()));
        let start =
            batch.is_proved.then(|| self.batch_window(at, 0, batch.lowest, 0, Extent::Exact).plus(place as i32));
        let addresses = if batch.is_proved { 0 } else { self.lane_addresses(at, active, part, place / PIECE) };
        let count = lanes.len().div_ceil(self.width as usize / 4);
        let load_register = |first: usize| {
            let mut reg = Reg::UNDEFINED;
            for (&lane, slot) in lanes[first..].iter().step_by(count).zip(0..) {
                let pointer = start.map(|start| start.plus(shape.distance(part as u32 * self.width + lane) as i32));
                let pointer = pointer.unwrap_or_else(|| {
                    let load = Kind::Move { bits: Bits::B64, signed: false };
                    let address = self.access(load, Some(GENERAL), Pointer::frame(addresses + lane * 8), 0, &[]);
                    Pointer::to(address).plus((place % PIECE) as i32)
                });
                reg = match slot {
                    0 => self.load_vector(table::MOVUPS.sized(Size::Xmm), pointer),
                    _ => self.load_into(table::INSERT128.with(slot), &[reg], pointer),
                };
            }
            reg
        };
        (0..count).map(load_register).collect()
    }

    /// Puts in the frame an address for each lane, from which it can read one piece of its struct. Says where.
    fn lane_addresses(&mut self, at: Value, active: &Mask, part: usize, piece: u32) -> u32 {
        let (inst, number) = (self.body[at], self.batches.of(at).0);
        if let Some(&addresses) = self.addresses.get(&(number, part, piece)) {
            return addresses;
        }
        let ((starts, bytes), zero) = (self.piece_starts(at, active, part, piece), self.splat(0));
        let check = self.add_check(&inst, 0, bytes, self.width);
        let crate::op::Check { descriptor, limit, .. } = self.out.checks[check as usize];

        let base = self.load_vector(table::BROADCASTSD, Pointer::frame(descriptor));
        let halves = self.zip_both(starts, zero).map(|offsets| self.vector(table::PADDQ, &[offsets, base]));
        let addresses = self.selection.out.frame.reserve(self.selection.width * 8, 64);
        self.store_in_frame(addresses, &halves);

        // Even with checks off, since a granule may end past what the kernel reads.
        let limit = self.frame_vector(limit);
        let outside = self.compare_integers(Signedness::Unsigned, LESS + NOT, starts, limit, None);
        let outside = self.mask_bits(outside);
        let results = [self.new_reg(GENERAL).with(Constraint::Tied(0)), self.temporary(GENERAL)];
        let is_in_buffer = matches!(self.space(&inst), Some(Space::Buffer { .. }));
        self.push(
            Kind::Own(Own::Redirect { check, addresses, is_in_buffer }),
            Effect::Keep,
            &results,
            &[outside.any()],
        );
        self.addresses.insert((number, part, piece), addresses);
        addresses
    }
}

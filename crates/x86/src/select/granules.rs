//! Loads of neighbouring fields from scattered places: 16 bytes for each lane, then a transposition.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith_ir::{Flags, Value};
use wavesmith_wave::{Constraint, Effect, Mask, Reg};

use super::Selector;
use super::batches::Extent;
use super::build::{Modifiers, Pointer, Twin};
use super::mask::{LESS, NOT, Signedness};
use crate::encode::{Bits, Size, table};
use crate::op::{GENERAL, Kind};

/// What one load takes from a lane's struct.
const GRANULE: u32 = 16;
/// How much of a struct one set of addresses, and one bounds check, serves.
const PIECE: u32 = 64;

/// What has been made for the batches that are read as structs.
#[derive(Default)]
pub(super) struct Granules {
    /// For each batch and granule, a bit for each word that is read.
    words: FxHashMap<(u32, u32), u8>,
    /// The frame offset of the lanes' addresses, by batch, part and piece.
    addresses: FxHashMap<(u32, usize, u32), u32>,
    /// By batch, part and granule.
    loaded: FxHashMap<(u32, usize, u32), SmallVec<[Reg; 4]>>,
}

impl Selector<'_> {
    /// As [`Selector::gather`], if that would take several gathers for one granule, or repeat lanes.
    pub(super) fn through_granules(&mut self, at: Value, active: &Mask, part: usize, word: u32) -> Option<Reg> {
        let inst = self.body[at];
        let (number, place) = (self.batches.of(at).0, self.beyond(at) + word * 4);
        let depends = self.lanes.shape(inst.offset()).depends() & (self.width - 1);
        let lanes: SmallVec<[u32; 16]> = (0..self.width).filter(|lane| lane & !depends == 0).collect();
        let is_every_lane = lanes.len() as u32 == self.width;
        if inst.has_effect()
            || inst.flags.has(Flags::RARE)
            || is_every_lane && self.words_read(number, place / GRANULE).count_ones() < 2
        {
            return None;
        }
        let key = (number, part, place / GRANULE);
        let regs = self.granules.loaded.get(&key).cloned().unwrap_or_else(|| {
            let regs = self.load_granules(at, active, part, place / GRANULE * GRANULE, &lanes);
            self.granules.loaded.insert(key, regs.clone());
            regs
        });
        let word = place % GRANULE / 4;
        let words = if is_every_lane {
            self.transpose(&regs, word)
        } else {
            let (count, width) = (regs.len() as u32, self.width);
            let position = |lane: u32| lanes.partition_point(|&distinct| distinct < lane & depends) as u32;
            self.permute(&regs, |lane| Some(position(lane) % count * width + position(lane) / count * 4 + word))
        };
        let bits = self.splat(place % 4 * 8);
        Some(self.narrow_field(&inst, words, bits))
    }

    fn words_read(&mut self, batch: u32, granule: u32) -> u8 {
        if self.granules.words.is_empty() {
            for load in self.batches.loads() {
                let (place, words) = (self.beyond(load), self.body.accessed_bytes(&self.body[load]).div_ceil(4));
                let read = self.granules.words.entry((self.batches.of(load).0, place / GRANULE)).or_default();
                *read |= ((1 << words) - 1) << (place % GRANULE / 4);
            }
        }
        self.granules.words[&(batch, granule)]
    }

    /// Deals the lanes' granules out to as few registers as hold them, one each in turn.
    fn load_granules(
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
        let (inst, (number, batch)) = (self.body[at], self.batches.of(at));
        if let Some(&addresses) = self.granules.addresses.get(&(number, part, piece)) {
            return addresses;
        }
        let rest = batch.highest.abs_diff(batch.lowest) + self.body.accessed_bytes(&inst) - piece * PIECE;
        let bytes = rest.min(PIECE).next_multiple_of(GRANULE);
        let (mut starts, displacement) =
            (self.part(inst.offset(), part), (batch.lowest as u32).wrapping_add(piece * PIECE));
        if displacement != 0 {
            starts = self.with_splat(table::PADDD, starts, displacement);
        }
        let zero = self.splat(0);
        if let Some(active) = self.active_in(active, part).filter(|_| !self.lanes_share_offset(at)) {
            starts = self.blend_lanes(active, starts, zero);
        }
        let check = self.add_check(&inst, 0, bytes, self.width);
        let crate::op::Check { descriptor, limit, .. } = self.out.checks[check as usize];

        let base = self.load_vector(table::BROADCASTSD, Pointer::frame(descriptor));
        let halves = self.zip_both(starts, zero).map(|offsets| self.vector(table::PADDQ, &[offsets, base]));
        let addresses = self.out.frame.reserve(self.width * 8, 64);
        self.store_in_frame(addresses, &halves);

        // Even with checks off, since a granule may end past what the kernel reads.
        let limit = self.frame_vector(limit);
        let outside = self.compare_integers(Signedness::Unsigned, LESS + NOT, starts, limit, None);
        let outside = self.mask_bits(outside);
        let results = [self.new_reg(GENERAL).with(Constraint::Tied(0)), self.temporary(GENERAL)];
        self.push(Kind::Redirect { check, addresses }, Effect::Keep, &results, &[outside.any()]);
        self.granules.addresses.insert((number, part, piece), addresses);
        addresses
    }

    /// One word of each granule of four registers, in the order in which they were dealt.
    fn transpose(&mut self, regs: &[Reg], word: u32) -> Reg {
        let is_high = word >= 2;
        let pairs = [0, 2].map(|first| {
            let (a, b) = (regs[first], regs[first + 1]);
            self.twins.get(&(a, Twin::Unpacked(b, is_high))).copied().unwrap_or_else(|| {
                let unpacked = self.vector(if is_high { table::UNPCKHPS } else { table::UNPCKLPS }, &[a, b]);
                self.twins.insert((a, Twin::Unpacked(b, is_high)), unpacked);
                unpacked
            })
        });
        self.vector(table::SHUFPS.with(if word.is_multiple_of(2) { 0b01_00_01_00 } else { 0b11_10_11_10 }), &pairs)
    }
}

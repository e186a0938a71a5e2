//! Stores that are contiguous, made of permutes and whole vectors, or scattered.

use smallvec::SmallVec;
use wavesmith_backend::Access;
use wavesmith_cpu::select::prelude::*;
use wavesmith_cpu::select::{Extent, Pointer, Rows, Words};
use wavesmith_ir::{Flags, Space, Value};
use wavesmith_wave::{Constraint, Effect, Mask, Reg};

use super::Selector;
use crate::encode::{Bits, Size, table};
use crate::op::{Address, Constant, Kind, Masking, Op, Own, RecordWords, VECTOR};

/// The widest struct whose fields are permuted into whole vectors.
const MAX_STRUCT_BYTES: i32 = 32;

impl Selector<'_> {
    /// A part's contiguous elements of 8, 16 or 64 bits.
    fn store_part(&mut self, at: Value, rows: &Rows, active: &Mask, part: usize) {
        let inst = self.body[at];
        let (lane, mask, value) = (part as u32 * self.width, self.active_in(active, part), inst.stored());
        let (anchor, start) = (rows.anchor(lane), (inst.displacement() as i32).wrapping_add(rows.distance(lane)));
        let element = self.body.accessed_bytes(&inst);
        if element == 8 {
            for (half, elements) in self.elements64(value, part).into_iter().enumerate() {
                let mask = mask.map(|mask| self.mask_half(mask, half));
                let start = start.wrapping_add(half as i32 * self.width as i32 * 4);
                self.store_strip(at, anchor, start, self.width / 2, elements, mask);
            }
            return;
        }
        let words = self.part(value, part);
        let elements = match element {
            _ if self.has_avx512 => words,
            1 => self.compact_bytes(words),
            _ => self.compact_shorts(words),
        };
        self.store_strip(at, anchor, start, self.width, elements, mask);
    }

    fn store_strip(&mut self, at: Value, anchor: u32, displacement: i32, lanes: u32, value: Reg, mask: Option<Reg>) {
        let inst = self.body[at];
        let element = Bits::of_bytes(self.body.accessed_bytes(&inst));
        if mask.is_some_and(|mask| self.known_mask(mask) == Some(0)) {
            return;
        }
        let (lanes, mask) = match mask.and_then(|mask| self.known_mask(mask)) {
            Some(known @ (0xf | 0xff)) if element == Bits::B32 => (known.count_ones().min(lanes), None),
            _ => (lanes, mask),
        };
        let sources: SmallVec<[Reg; 2]> = std::iter::once(value).chain(mask).collect();
        let extent = if mask.is_none() { Extent::Exact } else { Extent::Padded };
        let pointer = self.unchecked_pointer(at, anchor, displacement, extent);
        // No other thread sees workgroup memory, and a blend is much faster than some processors' masked store.
        let blends =
            mask.is_some() && !self.has_avx512 && element.bytes() >= 4 && self.space(&inst) == Some(&Space::Workgroup);
        let temporary = blends.then(|| self.temporary(VECTOR));
        let (check, address, place) = match pointer {
            Some(Pointer { reg, base, displacement }) => {
                (None, Some(Address { position: 0, base, broadcast: false, displacement }), reg.map(Reg::any))
            }
            None => {
                let check = self.add_check(&inst, displacement, lanes * element.bytes(), 0);
                (Some(check), None, Some(self.scalar_in(inst.offset(), anchor).or_memory()))
            }
        };
        let op = Op { address, ..Kind::Own(Own::StoreStrip { check, element, lanes: lanes as u8 }).into() };
        let inputs: SmallVec<[_; 3]> = place.into_iter().chain(sources.into_iter().map(Reg::any)).collect();
        self.push(op, Effect::Keep, temporary.as_slice(), &inputs);
    }
}

impl<'a> StoreOps<'a> for Selector<'a> {
    const RECORDS_HAVE_HOLES: bool = true;

    fn vector_store(&self, element: Option<Bits>) -> Kind {
        let (encoding, size) = match element {
            None => (table::MOVUPS_STORE, self.size),
            Some(Bits::B64) => (table::MOVQ_STORE, Size::Xmm),
            Some(_) => (table::MOVD_STORE, Size::Xmm),
        };
        Kind::Own(Own::Vector { encoding, size, immediate: None, masking: Masking::None })
    }

    fn store_fields(&mut self, stores: &[Value], rows: &Rows, active: &Mask) {
        let nearest = (0..rows.length).map(|lane| rows.distance(lane)).min().unwrap_or(0);
        let is_narrow = stores.len() == 1 || matches!(rows.stride, Some(8..=MAX_STRUCT_BYTES));
        // AVX2's masked store is too slow for many gaps.
        let is_dense = |words: &Words| self.has_avx512 || 2 * stores.len() * rows.length as usize >= words.len();
        let Some(words) = is_narrow.then(|| self.row_words(stores, rows, nearest)).flatten().filter(is_dense) else {
            return self.scatter_fields(stores, active);
        };
        let access = if rows.stride == Some(4) { Access::Contiguous } else { Access::Permuted };
        stores.iter().for_each(|&store| self.note_access(store, |_| access));
        let (width, row) = (self.width, rows.length);
        let struct_words = rows.stride.map_or(1, |stride| stride as u32 / 4).max(1);
        let is_interleaved = struct_words.is_power_of_two()
            && (struct_words * row).is_multiple_of(width)
            && 2 * stores.len() as u32 > struct_words
            && words.iter().zip(0..).all(|(&word, index)| word.is_none_or(|(_, lane)| lane == index / struct_words));
        let checked = self.least_proved(stores);
        for part in 0..self.parts {
            let mask = self.active_in(active, part);
            let values: SmallVec<[Reg; 8]> =
                stores.iter().map(|&store| self.part(self.body[store].stored(), part)).collect();
            // Any value will do for a field that is not stored.
            let field = |word| values[words.get(word).copied().flatten().map_or(0, |(field, _)| field as usize)];
            let fields = || (0..struct_words as usize).map(field).collect::<SmallVec<[Reg; 8]>>();
            let mut interleaved = if is_interleaved { self.interleave(&fields()) } else { SmallVec::new() }.into_iter();
            for first in (0..width).step_by(row as usize) {
                let lane = part as u32 * width + first;
                let start = (self.body[stores[0]].displacement() as i32).wrapping_add(rows.distance(lane) + nearest);
                for (index, chunk) in words.chunks(width as usize).enumerate() {
                    let source = |word: u32| chunk.get(word as usize).copied().flatten();
                    let value = interleaved.next().unwrap_or_else(|| {
                        self.permute(&values, |word| source(word).map(|(field, lane)| field * width + first + lane))
                    });
                    let lanes = (chunk.len() as u32).next_power_of_two().max(4);
                    let is_whole = mask.is_none() && (0..lanes).all(|word| source(word).is_some());
                    let mask =
                        (!is_whole).then(|| self.permute_mask(mask, |word| source(word).map(|(_, lane)| first + lane)));
                    let displacement = start.wrapping_add(index as i32 * width as i32 * 4);
                    self.store_strip(checked, rows.anchor(lane), displacement, lanes, value, mask);
                }
            }
        }
    }

    fn store_elements(&mut self, at: Value, rows: &Rows, active: &Mask) {
        (0..self.parts).for_each(|part| self.store_part(at, rows, active, part));
    }

    fn store_records(&mut self, fields: &[Value], active: &Mask) {
        // Two scatters take fewer instructions than a loop over the lanes.
        if fields.len() == 2 && self.has_avx512 && !self.body[fields[0]].flags.has(Flags::RARE) {
            fields.iter().for_each(|&field| self.scatter(field, active));
        } else {
            self.store_transposed(fields, active);
        }
    }

    fn scatter(&mut self, at: Value, active: &Mask) {
        let inst = self.body[at];
        if self.store_known_lanes(&[at], RecordWords(1), active) {
            return;
        }
        let Some(region) =
            self.body.region_of(&inst).filter(|_| self.has_avx512 && self.body.accessed_bytes(&inst) == 4)
        else {
            return self.each_lane(at, active);
        };
        self.note_access(at, Access::Scatter);
        let descriptor = self.descriptor(region);
        for part in 0..self.parts {
            let (offsets, inside) = self.lanes_inside(at, self.active_in(active, part), part);
            let inside = inside.unwrap_or_else(|| self.mask_constant(u32::MAX));
            let inputs =
                [self.constant(Constant::FrameAddress(descriptor)), offsets, inside, self.part(inst.stored(), part)];
            let used = self.new_reg(self.mask_class).with(Constraint::Tied(2));
            self.push(Kind::Own(Own::Scatter), Effect::Keep, &[used], &inputs.map(Reg::any));
        }
    }
}

//! Stores: scalar, contiguous, by permutes and whole vectors, or scattered.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use wavesmith_backend::Access;
use wavesmith_ir::{Op as Ir, Ty, Value};
use wavesmith_opt::{AccessGroup, ClosedBy, GroupLimits};
use wavesmith_wave::{Constraint, Effect, Mask, Reg};

use super::Selector;
use super::batches::Extent;
use super::records::MAX_RECORD_BYTES;
use super::rows::Rows;
use crate::encode::{Alu, Bits, Size, table};
use crate::op::{Constant, GENERAL, Kind, Masking};

/// How many instructions ahead a store looks for its neighbour.
const LOOKAHEAD: usize = 256;
/// The widest struct whose fields are permuted into whole vectors.
const MAX_STRUCT_BYTES: i32 = 32;

/// For each word of a row's memory, the store and the lane that write it.
type Words = SmallVec<[Option<(u32, u32)>; 64]>;

impl Selector<'_> {
    pub(super) fn store(&mut self, at: Value, active: &Mask) {
        let inst = self.body[at];
        let ([base, offset], value) = (inst.base_and_offset(), inst.stored());
        let (ty, element) = (self.body.ty(value), self.body.accessed_bytes(&inst));
        if ty.bits() < 32 {
            self.unsupported();
            return;
        }
        if self.lanes.is_uniform(base)
            && self.lanes.is_uniform(offset)
            && (ty.bits() == 32 || self.lanes.is_uniform(value))
        {
            return self.store_once(at, active);
        }
        // Through a device address, nothing says where an inactive lane's offset leads.
        let has_window = self.space(&inst).is_some() || self.lanes.is_uniform(base) && active.is_none();
        match self.store_rows(at).filter(|_| has_window) {
            rows if element == 4 => {
                self.pending_stores.push(at);
                if !self.waiting_stores.contains(&at) {
                    let mut stores = std::mem::take(&mut self.pending_stores);
                    stores.sort_by_key(|&store| self.body[store].displacement() as i32);
                    match rows {
                        Some(rows) => self.store_fields(&stores, &rows, active),
                        None => self.scatter_fields(&stores, active),
                    }
                }
            }
            Some(rows) if rows.stride == Some(element as i32) && rows.length == self.width => {
                self.note_access(at, |_| Access::Contiguous);
                (0..self.parts).for_each(|part| self.store_elements(at, &rows, active, part));
            }
            _ => self.scatter(at, active),
        }
    }

    /// All lanes have one address, so only the last active one's store matters.
    fn store_once(&mut self, at: Value, active: &Mask) {
        let inst = self.body[at];
        let (value, bits) = (inst.stored(), Bits::of_bytes(self.body.accessed_bytes(&inst)));
        let ty = self.body.ty(value);
        let (kind, reg) = match (ty, active) {
            (Ty::F32 | Ty::F64, _) if self.lanes.is_uniform(value) => {
                let encoding = if ty == Ty::F64 { table::MOVQ_STORE } else { table::MOVD_STORE };
                (
                    Kind::Vector { encoding, size: Size::Xmm, immediate: None, masking: Masking::None },
                    self.part(value, 0),
                )
            }
            (Ty::I64, _) => {
                let [low, high] = [0, 1].map(|half| self.word(value, half));
                (Kind::Store(bits), self.join_bits(low, high, 32))
            }
            (_, Some(mask)) if let Some(lane) = self.last_known_lane(mask) => {
                (Kind::Store(bits), self.scalar_in(value, lane))
            }
            (_, Some(mask)) if !self.lanes.is_uniform(value) => {
                let (lanes, top) = (self.wave_bits(mask), self.immediate(63));
                let above = self.compute(Kind::LeadingZeros(Bits::B64), GENERAL, &[lanes.any()]);
                let lane = self.alu(Alu::Xor, above, top);
                let pointer = self.lane_in_memory(value, lane);
                (Kind::Store(bits), self.load_word(pointer))
            }
            _ => (Kind::Store(bits), self.scalar_in(value, self.function.subgroup_size - 1)),
        };
        let pointer = self.window(at, 0, inst.displacement() as i32, bits.bytes(), Extent::Exact);
        self.access(kind, None, pointer, 0, &[reg]);
    }

    fn last_known_lane(&self, mask: &[Reg]) -> Option<u32> {
        let known = |lanes: u64, &part: &Reg| Some(lanes << self.width | u64::from(self.known_mask(part)?));
        mask.iter().rev().try_fold(0, known)?.checked_ilog2()
    }

    /// The stores that can wait for the next, which writes another field of the same structs.
    pub(super) fn find_waiting_stores(&self) -> FxHashSet<Value> {
        let body = self.body;
        let is_field = |at: Value| {
            body[at].op == Ir::Store && body.accessed_bytes(&body[at]) == 4 && self.lanes.is_uniform(body[at].base())
        };
        let limits = GroupLimits { closed_by: ClosedBy::AnyWrite, ..GroupLimits::open(1) };
        let groups = self.function.group_accesses(limits, is_field, |group, at| self.is_another_field(group, at));
        groups.iter().flat_map(|group| &group.members[..group.members.len() - 1]).copied().collect()
    }

    fn is_another_field(&self, fields: &AccessGroup, store: Value) -> bool {
        let offset = self.body[store].offset();
        let struct_bytes = match self.store_rows(store).and_then(|rows| rows.stride) {
            _ if self.lanes.is_uniform(offset) => return false,
            Some(stride @ -4..=4) => stride,
            Some(stride) => stride.abs().min(MAX_RECORD_BYTES),
            None if self.lanes.shape(offset).opaque_bits() & 1 == 0 => {
                (self.lanes.shape(offset).distance(1) as i32).saturating_abs().min(MAX_RECORD_BYTES)
            }
            None => MAX_RECORD_BYTES,
        };
        let displacement = |store: Value| i64::from(self.body[store].displacement() as i32);
        let is_beside = |&field: &Value| {
            let apart = displacement(field) - displacement(store);
            apart != 0 && apart % 4 == 0 && apart.abs() < struct_bytes.into()
        };
        store.index() - fields.last().index() <= LOOKAHEAD && fields.members.iter().all(is_beside)
    }

    /// `None` if the words are too far apart, collide, or leave too many gaps for AVX2's slow masked store.
    fn row_words(&self, stores: &[Value], rows: &Rows, nearest: i32) -> Option<Words> {
        let mut words = Words::new();
        for (field, &store) in stores.iter().enumerate() {
            let beyond = self.body[store].displacement().wrapping_sub(self.body[stores[0]].displacement());
            for lane in 0..rows.length {
                let word = (beyond + rows.distance(lane).abs_diff(nearest)) as usize / 4;
                if word >= 4 * stores.len() * rows.length as usize {
                    return None;
                }
                words.resize(words.len().max(word + 1), None);
                if words[word].replace((field as u32, lane)).is_some() {
                    return None;
                }
            }
        }
        let is_dense = 2 * stores.len() * rows.length as usize >= words.len();
        (self.has_avx512 || is_dense).then_some(words)
    }

    /// 32-bit stores with one offset, in the order of their displacements.
    fn store_fields(&mut self, stores: &[Value], rows: &Rows, active: &Mask) {
        let nearest = (0..rows.length).map(|lane| rows.distance(lane)).min().unwrap_or(0);
        let is_narrow = stores.len() == 1 || matches!(rows.stride, Some(8..=MAX_STRUCT_BYTES));
        let Some(words) = is_narrow.then(|| self.row_words(stores, rows, nearest)).flatten() else {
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
        // A check on any of the stores must cover them all.
        let checked = stores.iter().copied().find(|&store| !self.is_proved_inside(store)).unwrap_or(stores[0]);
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

    /// A part's contiguous elements of 8, 16 or 64 bits.
    fn store_elements(&mut self, at: Value, rows: &Rows, active: &Mask, part: usize) {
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

    /// A part of a 64-bit value, as whole elements side by side.
    pub(super) fn elements64(&mut self, value: Value, part: usize) -> [Reg; 2] {
        let [a, b] = [0, 1].map(|half| self.half(value, part, half));
        if self.body.ty(value) == Ty::F64 { [a, b] } else { self.zip_both(a, b) }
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
        // AVX2 has no masked store of narrow elements, and leaves those to the check's slow path.
        let needs_slow_path = mask.is_some() && element.bytes() < 4 && !self.has_avx512;
        let extent = if mask.is_none() { Extent::Exact } else { Extent::Padded };
        let pointer = if needs_slow_path { None } else { self.unchecked_pointer(at, anchor, displacement, extent) };
        if let Some(pointer) = pointer {
            self.access(Kind::StoreStrip { check: None, element, lanes: lanes as u8 }, None, pointer, 0, &sources);
            return;
        }
        let check = Some(self.add_check(&inst, displacement, lanes * element.bytes(), 0));
        let offset = self.scalar_in(inst.offset(), anchor).or_memory();
        let inputs: SmallVec<[_; 3]> = std::iter::once(offset).chain(sources.into_iter().map(Reg::any)).collect();
        self.push(Kind::StoreStrip { check, element, lanes: lanes as u8 }, Effect::Keep, &[], &inputs);
    }

    pub(super) fn scatter(&mut self, at: Value, active: &Mask) {
        let inst = self.body[at];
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
            let used = self.new_reg(self.mask_class()).with(Constraint::Tied(2));
            self.push(Kind::Scatter, Effect::Keep, &[used], &inputs.map(Reg::any));
        }
    }
}

//! Loads that are contiguous, or made of whole vectors and permutes.

use std::ops::Range;

use smallvec::SmallVec;
use wavesmith_cpu::select::prelude::*;
use wavesmith_cpu::select::{MAX_CHUNKS, Method, Plan, Pointer, Twin};
use wavesmith_ir::{Inst, Value, Width};
use wavesmith_wave::{Mask, Reg, Regs};

use super::Selector;
use super::build::Modifiers;
use crate::encode::{Bits, Size, table};
use crate::op::Constant;

impl Selector<'_> {
    fn contiguous_rows(&mut self, plan: &Plan, first: u32) -> Reg {
        let (pointer, row) = (self.lane_pointer(plan, first), plan.rows.length);
        let width = self.body[plan.at].width();
        let load = match width {
            Width::Full => table::MOVUPS,
            Width::U8 => table::PMOVZXBD,
            Width::S8 => table::PMOVSXBD,
            Width::U16 => table::PMOVZXWD,
            Width::S16 => table::PMOVSXWD,
        };
        let mut words = self.load_vector(load.sized(Size::holding(row * 4)), pointer);
        if width == Width::U16 {
            let packed = self.load_vector(table::MOVUPS.sized(Size::holding(row * 2)), pointer);
            self.twins.insert((words, Twin::CompactShorts), packed);
        }
        for index in 1..self.width / row {
            let pointer = self.lane_pointer(plan, first + index * row);
            words = self.load_into(self.insert(row * 4).with(index as u8), &[words], pointer);
        }
        words
    }

    fn pick(&mut self, plan: &Plan, first: u32) -> Option<Reg> {
        let (inst, width) = (self.body[plan.at], self.width);
        if self.has_avx512 && (0..width).any(|lane| (plan.place(first + lane) - plan.place(first)) % 4 == 2) {
            let bits = self.splat(plan.beyond % 4 * 8);
            if let Some(words) = self.pick_shorts(plan, first) {
                return Some(self.narrow_field(&inst, words, bits));
            }
        }
        let (keys, indices) = self.find_chunks(plan, first, 4, |lane| Some((lane, plan.place(first + lane))))?;
        let places = 1 << (self.lanes.shape(inst.offset()).depends() & (width - 1)).count_ones();
        if keys.len() == places && places <= MAX_CHUNKS && self.body.accessed_bytes(&inst) >= 4 {
            return Some(self.broadcast_places(plan, first));
        }
        let chunks: Regs = keys.into_iter().map(|(anchor, place)| self.chunk(plan, anchor, place)).collect();
        let words = self.permute(&chunks, |lane| indices[lane as usize]);
        let bits = self.lanes_constant(|lane| plan.place(first + lane) as u32 % 4 * 8);
        Some(self.narrow_field(&inst, words, bits))
    }

    /// The words that hold a part's narrow elements, where those words are not aligned with each other.
    fn pick_shorts(&mut self, plan: &Plan, first: u32) -> Option<Reg> {
        let key = (self.batches.of(plan.at).0, first, plan.beyond / 4);
        if let Some(&words) = self.picked.get(&key) {
            return Some(words);
        }
        let start = |lane: u32| plan.place(first + lane) - (plan.beyond % 4) as i32;
        if (0..self.width).any(|lane| start(lane) % 2 != 0) {
            return None;
        }
        // A half past the window's end holds no element of the batch.
        let half = |half: u32| {
            Some((half / 2, start(half / 2) + half as i32 % 2 * 2)).filter(|&(_, place)| place < plan.bytes as i32)
        };
        let (keys, indices) = self.find_chunks(plan, first, 2, half)?;
        let chunks: Regs = keys.into_iter().map(|(anchor, place)| self.chunk(plan, anchor, place)).collect();
        let words = self.permute_shorts(&chunks, &indices);
        self.picked.insert(key, words);
        Some(words)
    }

    /// The elements that start at these bits of their words.
    pub(super) fn shift_out_field(&mut self, inst: &Inst, words: Reg, bits: Reg) -> Reg {
        if inst.width() == Width::Full {
            return words;
        }
        let spare = 32 - 8 * self.body.accessed_bytes(inst);
        let known = if let Some(&Constant::Splat(bits)) = self.known(bits) { Some(bits) } else { None };
        let down = if inst.width().is_signed() { table::PSRAD } else { table::PSRLD }.with(spare as u8);
        let field = match known {
            Some(bits) if bits == spare => self.vector(down, &[words]),
            Some(0) if !inst.width().is_signed() => self.with_splat(table::PAND, words, u32::MAX >> spare),
            Some(bits) => {
                let raised = self.vector(table::PSLLD.with((spare - bits) as u8), &[words]);
                self.vector(down, &[raised])
            }
            None => {
                let lowered = self.vector(table::PSRLVD, &[words, bits]);
                let zero = self.splat(0);
                self.narrow_field(inst, lowered, zero)
            }
        };
        if let (Width::U16, Some(bits @ (0 | 16))) = (inst.width(), known) {
            self.twins.insert((field, Twin::Surrounding { bits: bits as u8 }), words);
        }
        field
    }
}

impl<'a> LoadOps<'a> for Selector<'a> {
    fn load_whole(&mut self, pointer: Pointer) -> Reg {
        self.load_vector(table::MOVUPS, pointer)
    }

    fn load_broadcast(&mut self, bits: Bits, pointer: Pointer, _: Option<&Plan>) -> Reg {
        self.load_vector(if bits == Bits::B64 { table::BROADCASTSD } else { table::BROADCASTSS }, pointer)
    }

    fn load_broadcast_short(&mut self, loaded: Reg, pointer: Pointer) -> Reg {
        let (words, packed) = (self.broadcast(loaded), self.load_vector(table::BROADCASTW, pointer));
        self.twins.insert((words, Twin::CompactShorts), packed);
        words
    }

    fn load_tail(&mut self, window: Pointer, bytes: Range<u32>) -> Reg {
        self.load_pieces(window, bytes)
    }

    fn load_planned(&mut self, plan: &Plan, first: u32) -> Option<Reg> {
        // AVX-512 permutes two whole vectors at a time, which is better as long as they are few.
        if !self.has_avx512
            && let Some(words) = self.load_by_quads(plan, first)
        {
            return Some(words);
        }
        let words = match plan.method {
            Method::Broadcast => Some(self.broadcast_places(plan, first)),
            Method::Contiguous => Some(self.contiguous_rows(plan, first)),
            Method::Deinterleave(stride) => Some(self.strided_rows(plan, first, stride)),
            Method::Pick => self.pick(plan, first).or_else(|| self.load_by_quads(plan, first)),
        }?;
        self.prefetch(plan, first);
        Some(words)
    }

    fn loads_narrow_from_device(&self, plan: Option<Plan>) -> bool {
        // A gather of narrow elements would read their neighbours, which may not exist.
        plan.is_some_and(|plan| {
            let is_near =
                |first: u32| self.find_chunks(&plan, first, 4, |lane| Some((lane, plan.place(first + lane)))).is_some();
            let mut parts = (0..self.function.subgroup_size).step_by(self.width as usize);
            plan.needed >= 4 && (plan.method != Method::Pick || parts.all(is_near))
        })
    }

    fn gather(&mut self, at: Value, active: &Mask, part: usize, word: u32) -> Reg {
        match self.space(&self.body[at]) {
            Some(_) => self.gather_from_region(at, active, part, word),
            None => self.gather_from_device(at, active, part, word),
        }
    }

    fn load_granules(
        &mut self,
        at: Value,
        active: &Mask,
        part: usize,
        place: u32,
        lanes: &[u32],
    ) -> SmallVec<[Reg; 4]> {
        self.deal_granules(at, active, part, place, lanes)
    }
}

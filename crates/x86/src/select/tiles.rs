//! Stores to workgroup memory for which it is known which lanes are on, and how far apart they lie.
//!
//! A kernel that copies a padded tile is made of them. Each lane's share goes straight from its register, with no loop.

use wavesmith_backend::Access;
use wavesmith_cpu::select::prelude::*;
use wavesmith_cpu::select::{Extent, Pointer};
use wavesmith_ir::{Flags, Value};
use wavesmith_wave::{Mask, Reg, Regs};

use super::Selector;
use super::build::Modifiers;
use crate::encode::{Size, table};
use crate::op::{MOST_UNROLLED_PIECES, RecordWords};

impl Selector<'_> {
    /// Says whether the stores, which make up one record, are of that kind. AVX-512 has masked stores and scatters instead.
    pub(super) fn store_known_lanes(&mut self, fields: &[Value], words: RecordWords, active: &Mask) -> bool {
        let (first, width) = (self.body[fields[0]], self.width);
        let element = self.body.accessed_bytes(&first);
        let lanes_on = |part| self.active_in(active, part).map_or(Some(self.all_lanes()), |mask| self.known_mask(mask));
        let is_direct = !self.has_avx512
            && element <= 4
            && !first.flags.has(Flags::RARE)
            && words.pieces().count() <= MOST_UNROLLED_PIECES
            && fields.iter().all(|&field| self.is_proved_inside(field));
        let Some(masks) = (0..self.parts).map(lanes_on).collect::<Option<Vec<u32>>>().filter(|_| is_direct) else {
            return false;
        };
        fields.iter().for_each(|&field| self.note_access(field, |_| Access::Records));
        let shape = *self.lanes.shape(first.offset());
        let start = self.unchecked_pointer(fields[0], 0, first.displacement() as i32, Extent::Exact);
        let start = start.expect("the stores need no check");
        for (part, mask) in masks.into_iter().enumerate() {
            let pieces =
                Vec::from_iter(words.pieces().map(|piece| (piece, self.piece_registers(fields, words, piece, part))));
            let uppers: Regs =
                pieces.iter().map(|(_, regs)| self.vector(table::EXTRACT128.with(1), &[regs[0]])).collect();
            for lane in (0..width).filter(|lane| mask >> lane & 1 == 1) {
                let record = start.plus(shape.distance(part as u32 * width + lane) as i32);
                for ((piece, regs), &upper) in pieces.iter().zip(&uppers) {
                    let to = record.plus(4 * piece.word as i32);
                    match piece.is_granule {
                        true => self.store_half(to, regs[lane as usize % 4], lane / 4),
                        false => self.store_element(to, if lane < 4 { regs[0] } else { upper }, lane % 4, element),
                    }
                }
            }
        }
        true
    }

    fn store_half(&mut self, to: Pointer, reg: Reg, half: u32) {
        let store = if half == 0 { table::MOVUPS_STORE.sized(Size::Xmm) } else { table::EXTRACT128.with(1) };
        self.store_vector(store, to, reg);
    }

    /// The low `bytes` of one of a register's first four words.
    fn store_element(&mut self, to: Pointer, reg: Reg, word: u32, bytes: u32) {
        let extract = [table::PEXTRB, table::PEXTRW, table::PEXTRD][bytes.ilog2() as usize];
        self.store_vector(extract.sized(Size::Xmm).with((word * 4 / bytes) as u8), to, reg);
    }
}

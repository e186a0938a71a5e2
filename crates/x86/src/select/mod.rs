//! Instruction selection: x86's side of [`wavesmith_cpu::select`].

mod build;
mod convert;
mod device;
mod float;
mod gather;
mod granules;
mod integer;
mod load;
mod mask;
mod permute;
mod prefetch;
mod quads;
mod records;
mod store;
mod tiles;

use std::cell::OnceCell;
use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use wavesmith_cpu::LikelyShapes;
use wavesmith_cpu::select::Selection;
use wavesmith_cpu::select::prelude::*;
use wavesmith_ir::{Inst, Value};
use wavesmith_wave::Reg;

use crate::Level;
use crate::encode::{Size, table};
use crate::op::{Own, Selected};

struct Selector<'a> {
    selection: Selection<'a, Own>,
    has_avx512: bool,
    /// The length of a part.
    size: Size,
    likely: OnceCell<LikelyShapes>,
    /// Gathered words' offsets and contents, by batch, part, displacement, and whether none was moved.
    gathered: FxHashMap<(u32, usize, u32, bool), (Reg, Reg)>,
    /// Words that were picked 16 bits at a time, by batch, first lane and displacement.
    picked: FxHashMap<(u32, u32, u32), Reg>,
    /// Granules of every fourth lane, by batch, and the first one's anchor lane and place.
    quads: FxHashMap<(u32, u32, i32), Reg>,
    /// Where the words in each 16 bytes of a register came from.
    shuffled: FxHashMap<Reg, [quads::Word; 4]>,
    prefetches: prefetch::Prefetches,
    /// The frame offset of the addresses of the lanes' structs, by batch, part and piece.
    addresses: FxHashMap<(u32, usize, u32), u32>,
    /// By memory, if the kernel may defer records.
    access_counts: OnceCell<Option<Vec<usize>>>,
    deferred: Vec<records::Deferred>,
}

pub fn select(selection: Selection<Own>, level: Level) -> Result<Selected, Value> {
    let mut selector = Selector {
        selection,
        has_avx512: level == Level::V4,
        size: level.vector_size(),
        likely: OnceCell::new(),
        gathered: FxHashMap::default(),
        picked: FxHashMap::default(),
        quads: FxHashMap::default(),
        shuffled: FxHashMap::default(),
        prefetches: prefetch::Prefetches::default(),
        addresses: FxHashMap::default(),
        access_counts: OnceCell::new(),
        deferred: Vec::new(),
    };
    wavesmith_cpu::select::select(&mut selector);
    selector.finish_records();
    selector.selection.finish()
}

impl<'a> Deref for Selector<'a> {
    type Target = Selection<'a, Own>;

    fn deref(&self) -> &Self::Target {
        &self.selection
    }
}

impl DerefMut for Selector<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.selection
    }
}

impl<'a> Arithmetic<'a> for Selector<'a> {
    fn integer(&mut self, at: Value, part: usize) -> Reg {
        self.integer_operation(at, part)
    }

    fn float(&mut self, inst: &Inst, part: usize, half: usize) -> Reg {
        self.float_operation(inst, part, half)
    }

    fn conversion(&mut self, inst: &Inst, part: usize, half: usize) -> Reg {
        self.convert(inst, part, half)
    }

    fn add_word(&mut self, words: Reg, word: u32) -> Reg {
        self.with_splat(table::PADDD, words, word)
    }

    fn narrow_field(&mut self, load: &Inst, words: Reg, bits: Reg) -> Reg {
        self.shift_out_field(load, words, bits)
    }
}

//! Where an image's texels are, and the accesses that move them.

use wavesmith_image::{Dimension, Geometry, ImageType, MAX_LEVELS, Record, ViewState};
use wavesmith_ir::{Flags, Inst, Note, Op, Region, Scope, Space, Ty, Value, Values};

use super::operands::Operands;
use super::texel::word_type;
use crate::access::Intent;
use crate::descriptors::{Target, Window};
use crate::error::{Result, too_large};
use crate::limits;
use crate::reader::Reader;
use crate::storage::Contents;

/// No memory reaches this offset.
pub(super) const OUTSIDE: u32 = 1 << 31;

/// An image whose descriptor is known.
#[derive(Clone, Copy)]
pub(super) struct Image {
    pub ty: ImageType,
    pub view: ViewState,
    pub window: Window,
    /// The base, the offset and the displacement of its [`Geometry`].
    geometry: ([Value; 2], u32),
    flags: Flags,
    /// For the sanitizer, its name, and whether its accesses count as atomic.
    name: u32,
    is_volatile: bool,
}

impl Image {
    pub fn with_view(&self, view: ViewState) -> Image {
        Image { view, ..*self }
    }

    pub fn with_operands(&self, operands: &Operands) -> Image {
        let flags = if operands.is_volatile || operands.is_coherent { Flags::VOLATILE } else { self.flags };
        Image { flags, is_volatile: self.is_volatile || operands.is_volatile, ..*self }
    }
}

/// A texel's place in an image.
pub(super) struct Position {
    /// x, y, and z or the layer, where the image has them.
    pub at: [Option<Value>; 3],
    pub level: Value,
    pub sample: Option<Value>,
}

/// One mip level. Distances are in texels.
#[derive(Clone, Copy)]
pub(super) struct Level {
    /// The width, the height, and the depth or the layers.
    pub extent: [Value; 3],
    row_pitch: Value,
    start: Value,
}

impl Reader<'_> {
    /// Its view is left for the caller to choose.
    pub(super) fn open_image(&mut self, target: Target, ty: ImageType, intent: Intent) -> Result<Image> {
        let window = self.window(target, intent)?;
        let geometry = match target.record {
            Some(record) => ([self.region(target.storage, Intent::Read)?, record], Record::GEOMETRY),
            None => self.pushed_geometry(target.storage)?,
        };
        let storage = self.memory.storage[target.storage as usize];
        let flags = if storage.has_volatile { Flags::VOLATILE } else { Flags::NONE };
        let (name, is_volatile) = if self.options.sanitize { self.note_image(storage.owner)? } else { (0, false) };
        Ok(Image { ty, view: ty.usual_format().into(), window, geometry, flags, name, is_volatile })
    }

    /// The region of what a dispatch pushes for itself. It grows as places in it are given out.
    pub fn region_after_push_constants(&mut self) -> Result<usize> {
        if self.images.geometry_region.is_none() {
            let size = self.push_size()?.next_multiple_of(8);
            self.images.geometry_region = Some(self.function.regions.len());
            self.function.regions.push(Region { space: Space::Push, size, name: 0 });
        }
        Ok(self.images.geometry_region.expect("it was just made"))
    }

    /// Gives an image's geometry a place after the push constants, unless it has one.
    fn pushed_geometry(&mut self, storage: u32) -> Result<([Value; 2], u32)> {
        let Contents::Buffer { binding, .. } = self.memory.storage[storage as usize].contents else {
            unreachable!("an image has a binding")
        };
        let region = self.region_after_push_constants()?;
        let size = &mut self.function.regions[region].size;
        let at = *self.memory.bindings[binding as usize].geometry_at.get_or_insert(*size);
        *size = (*size).max(at + Geometry::BYTES);
        if u64::from(*size) > limits::PUSH_BYTES + u64::from(limits::IMAGES * Geometry::BYTES) {
            return Err(too_large!(
                "the kernel uses more than {} images, apart from those in long arrays",
                limits::IMAGES
            ));
        }
        Ok(([self.ir.region(region), self.ir.i32(0)], at))
    }

    fn geometry_word(&mut self, image: &Image, at: u32) -> Value {
        self.load_hidden(Ty::I32, image.geometry.0, image.geometry.1 + at)
    }

    pub(super) fn level_count(&mut self, image: &Image) -> Value {
        self.geometry_word(image, Geometry::LEVELS)
    }

    pub(super) fn sample_count(&mut self, image: &Image) -> Value {
        self.geometry_word(image, Geometry::SAMPLES)
    }

    pub(super) fn level(&mut self, image: &Image, level: Value) -> Level {
        let mut extent = [0, 4, 8].map(|at| self.geometry_word(image, Geometry::EXTENT + at));
        let row_pitch = self.geometry_word(image, Geometry::ROW_PITCH);
        if self.ir.known(level) == Some(0) {
            return Level { extent, row_pitch, start: level };
        }
        let level = self.ir.op_imm(Op::UMin, level, (MAX_LEVELS - 1).into());
        for size in &mut extent[..if image.ty.dimension == Dimension::D3 { 3 } else { 2 }] {
            let (halved, least) = (self.ir.op(Op::LShr, &[*size, level]), self.ir.op_imm(Op::UMin, *size, 1));
            *size = self.ir.op(Op::UMax, &[halved, least]);
        }
        let is_first = self.ir.op_imm(Op::Eq, level, 0);
        let ([base, offset], displacement) = image.geometry;
        let entry = self.ir.op_imm(Op::Mul, level, 4);
        let entry = self.ir.add(offset, entry);
        let start = self.load_hidden(Ty::I32, [base, entry], displacement + Geometry::LEVEL_OFFSETS);
        Level { extent, row_pitch: self.ir.select(is_first, row_pitch, extent[0]), start }
    }

    /// The byte at which a texel starts, if it is in the image.
    pub(super) fn texel_offset(&mut self, image: &Image, level: &Level, at: [Option<Value>; 3]) -> Value {
        let [x, y, slice] = at.map(|coordinate| coordinate.unwrap_or_else(|| self.ir.i32(0)));
        let rows_before = self.ir.mul(slice, level.extent[1]);
        let row = self.ir.add(rows_before, y);
        let in_level = self.ir.mul(row, level.row_pitch);
        let row_start = self.ir.add(in_level, level.start);
        let texel = self.ir.add(row_start, x);
        self.ir.op_imm(Op::Mul, texel, image.view.format.bytes().into())
    }

    /// The byte at which a texel starts, and a condition. The texel is in the image if that holds and the byte is in the
    /// image's window.
    pub(super) fn locate_texel(
        &mut self,
        image: &Image,
        position: &Position,
        intent: Intent,
    ) -> Result<(Value, Value)> {
        const WIDTH: &str = "width";
        let level = self.level(image, position.level);
        let slices = if image.ty.dimension == Dimension::D3 { "depth" } else { "number of layers" };
        let mut limits = Vec::new();
        if self.ir.known(position.level) != Some(0) {
            limits.push((position.level, self.level_count(image), "number of levels"));
        }
        let axes = position.at.into_iter().zip(level.extent).zip([WIDTH, "height", slices]);
        limits.extend(axes.filter_map(|((coordinate, size), measure)| Some((coordinate?, size, measure))));
        let mut at = position.at;
        if let Some(sample) = position.sample {
            let (samples, layer) = (self.sample_count(image), at[2].unwrap_or_else(|| self.ir.i32(0)));
            let first = self.ir.mul(layer, samples);
            at[2] = Some(self.ir.add(first, sample));
            limits.push((sample, samples, "number of samples"));
        }
        let [mut has_row, mut has_column] = [self.ir.bool(true); 2];
        for (number, (index, limit, measure)) in limits.into_iter().enumerate() {
            if self.options.sanitize {
                let note =
                    Note::Index { array: image.name, measure, first: number == 0, writes: intent == Intent::Write };
                self.push_noted(Inst::new(Op::ULt, Ty::Bool, &[index, limit]), note);
            }
            if !self.options.sanitize && self.is_clamped_below(index, limit) {
                continue;
            }
            let is_below = self.ir.op(Op::ULt, &[index, limit]);
            let condition = if measure == WIDTH { &mut has_column } else { &mut has_row };
            *condition = self.ir.and(*condition, is_below);
        }
        self.charge(16)?;
        if self.options.sanitize || intent == Intent::Write {
            return Ok((self.texel_offset(image, &level, at), self.ir.and(has_row, has_column)));
        }
        // Lanes mostly share their row, so moving a missing one out of the window costs no vector instruction.
        let (row, outside) = (self.texel_offset(image, &level, [None, at[1], at[2]]), self.ir.i32(OUTSIDE));
        let (row, column) = (
            self.ir.select(has_row, row, outside),
            self.ir.op_imm(Op::Mul, position.at[0].expect("every image has an x"), image.view.format.bytes().into()),
        );
        Ok((self.ir.add(row, column), has_column))
    }

    /// Whether the kernel has itself clamped `index` from 0 to one less than `size`, which is a word of the geometry. If
    /// that is 0, the image has no memory, so its window is check enough.
    fn is_clamped_below(&self, index: Value, size: Value) -> bool {
        let body = self.ir.body();
        // The operand of `op` that is left once one that `is_other` accepts is taken away.
        let without = |op: Op, value: Value, is_other: &dyn Fn(Value) -> bool| {
            let [a, b] = Some(&body[value]).filter(|inst| inst.op == op)?.sides();
            [(a, b), (b, a)].into_iter().find(|&(_, other)| is_other(other)).map(|(own, _)| own)
        };
        let is_last = |last: Value| {
            let queried = without(Op::Add, last, &|step| self.ir.known(step) == Some(u32::MAX.into()));
            let is_size = |queried: &Inst| queried.op == Op::Copy && body[queried.input()] == body[size];
            body[size].op == Op::Load && queried.is_some_and(|queried| is_size(&body[queried]))
        };
        let is_zero = |value: Value| self.ir.known(value) == Some(0);
        without(Op::UMin, index, &is_last).is_some()
            || without(Op::SMin, index, &is_last).and_then(|raised| without(Op::SMax, raised, &is_zero)).is_some()
            || without(Op::SMax, index, &is_zero).and_then(|lowered| without(Op::SMin, lowered, &is_last)).is_some()
    }

    fn announce_texel(&mut self, image: &Image) {
        if self.options.sanitize {
            let atomic = image.is_volatile.then_some(Scope::Device);
            self.note(Note::Access { variable: image.name, atomic, indexed: false });
        }
    }

    /// The words of the texel that is `later` places after the one at `offset`; zeros unless `is_inside` holds.
    ///
    /// A texel outside the image is loaded all the same and then dropped, so that the offsets of a row stay contiguous.
    /// The window keeps that in the image's memory. Only the sanitizer could tell.
    pub(super) fn load_texel(&mut self, image: &Image, offset: Value, later: u32, is_inside: Option<Value>) -> Values {
        let (ty, bytes) = (word_type(image.view.format), image.view.format.bytes());
        let load = |reader: &mut Self| -> Values {
            reader.announce_texel(image);
            let word = |at: u32| {
                let load = Inst::new(Op::Load, ty, &[Value::NONE, offset]).with_displacement(later * bytes + at);
                let word = reader.access_in(image.window, load.with_flags(image.flags));
                reader.ir.resize(Ty::I32, word, false)
            };
            (0..bytes).step_by(ty.bytes() as usize).map(word).collect()
        };
        let zero = self.ir.i32(0);
        match is_inside {
            None => load(self),
            Some(is_inside) if self.options.sanitize => {
                self.either(is_inside, &load, &|_| Values::from_elem(zero, (bytes / ty.bytes()) as usize))
            }
            Some(is_inside) => load(self).iter().map(|&word| self.ir.select(is_inside, word, zero)).collect(),
        }
    }

    pub(super) fn store_texel(&mut self, image: &Image, offset: Value, is_inside: Value, words: &[Value]) {
        let ty = word_type(image.view.format);
        let store = |reader: &mut Self| {
            reader.announce_texel(image);
            for (&word, at) in words.iter().zip((0..).step_by(ty.bytes() as usize)) {
                let word = reader.ir.resize(ty, word, false);
                let store = Inst::new(Op::Store, Ty::Void, &[Value::NONE, offset, word]).with_displacement(at);
                reader.access_in(image.window, store.with_flags(image.flags));
            }
            Values::new()
        };
        self.either(is_inside, &store, &|_| Values::new());
    }
}

//! The image instructions, as ordinary accesses and arithmetic.
//!
//! As a value, an image or a sampler is an i64: the number of the image's storage, with that of the sampler's above it.
//! Formats and sampler state come from the options, so nothing branches on them unless a table has several.

mod cube;
mod declare;
mod filter;
mod geometry;
mod operands;
mod sample;
mod texel;

use std::collections::HashMap;

use smallvec::{SmallVec, smallvec};
use spirv::{Op as Spv, StorageClass};
use wavesmith_image::{Dimension, ImageType, ImageView, Record, Sampler, ViewState};
use wavesmith_ir::{Flags, Inst, Op, Ty, Value, Values};

pub(crate) use self::declare::Handle;
use self::geometry::{Image, OUTSIDE, Position};
use self::operands::Operands;
use crate::access::Intent;
use crate::binary::{Id, first, refusal, split};
use crate::descriptors::Target;
use crate::error::{Result, invalid, require, unsupported};
use crate::pointer::{Base, Pointer};
use crate::reader::{Reader, Sort};
use crate::types::{Kind, TypeId};

#[derive(Default)]
pub(crate) struct Images {
    /// The base that each storage's number was made from.
    bases: HashMap<Value, Base>,
    /// The push constants' region that has the images' geometry, once there is one.
    geometry_region: Option<usize>,
    srgb_table: Option<Value>,
}

pub(crate) fn is_image_instruction(op: Spv) -> bool {
    (Spv::SampledImage as u32..=Spv::ImageQuerySamples as u32).contains(&(op as u32))
}

impl Reader<'_> {
    /// The value of the image or the sampler that a pointer points to.
    pub fn load_handle(&mut self, pointer: &Pointer) -> Result<Values> {
        if !matches!(self.types[pointer.pointee].kind, Kind::Handle(_)) {
            return Err(unsupported!("an array of images or samplers can't be loaded as a whole"));
        }
        if self.options.sanitize {
            self.note_access(pointer, Default::default(), Intent::Read)?;
        }
        let number = self.storage_number(pointer.base);
        self.images.bases.insert(number, pointer.base);
        Ok(smallvec![self.ir.op(Op::Pair, &[number, number])])
    }

    /// The number of a handle's image, for `Op::Low`, or of its sampler, for `Op::High`.
    fn number_in(&mut self, handle: Id, half: Op) -> Result<Value> {
        let is_handle = matches!(self.types[self.type_of(handle)?].kind, Kind::Handle(_));
        require!(is_handle, "%{handle} is not an image or a sampler");
        let bits = self.values(handle)?[0];
        Ok(self.ir.op(half, &[bits]))
    }

    fn base_in(&mut self, handle: Id, half: Op) -> Result<Base> {
        let number = self.number_in(handle, half)?;
        Ok(self.images.bases.get(&number).copied().unwrap_or(Base::Numbered(number)))
    }

    fn image_type(&self, ty: TypeId) -> Result<ImageType> {
        let image = if let Kind::Handle(handle) = self.types[ty].kind { handle.image } else { None };
        image.ok_or_else(|| invalid!("%{} is not the type of an image", self.types[ty].id))
    }

    /// The storage of the variables whose handles `fits` accepts, for one that came through a choice or a variable.
    fn handle_targets(&mut self, fits: &dyn Fn(Handle) -> bool) -> Result<SmallVec<[u32; 8]>> {
        let mut targets = SmallVec::<[u32; 8]>::new();
        for index in 0..self.memory.variables.len() {
            let variable = self.memory.variables[index];
            if variable.handle.is_some_and(fits) && self.is_mentioned(variable.id)? {
                targets.extend(variable.first..variable.first + variable.count);
            }
        }
        self.charge(self.memory.variables.len() + targets.len())?;
        targets.sort_unstable();
        targets.dedup();
        Ok(targets)
    }

    /// Builds `build` for the state that a target has among `states`, which for a table its record says at `field`.
    fn with_state<State: Copy>(
        &mut self,
        (target, field): (Target, u32),
        states: &[State],
        results: &[Ty],
        build: &dyn Fn(&mut Self, State) -> Result<Values>,
    ) -> Result<Values> {
        let Some(record) = target.record else { return build(self, states[0]) };
        let table = self.region(target.storage, Intent::Read)?;
        let number = self.load_hidden(Ty::I32, [table, record], field);
        let done = self.ir.begin_block();
        for (own, &state) in (1..).zip(states) {
            let is_chosen = self.ir.op_imm(Op::Eq, number, own);
            self.ir.begin_if(is_chosen);
            let values = build(self, state)?;
            self.ir.break_to(done, &values);
            self.ir.end_if();
            self.charge(1)?;
        }
        let zeros = self.zeros_of(results);
        self.ir.break_to(done, &zeros);
        Ok(self.end_choice(zeros))
    }

    /// Builds `build` for each image that a base may stand for.
    fn with_image(
        &mut self,
        (base, ty): (Base, TypeId),
        intent: Intent,
        results: &[Ty],
        build: &dyn Fn(&mut Self, &Image) -> Result<Values>,
    ) -> Result<Values> {
        let declared = self.image_type(ty)?;
        let Kind::Handle(Handle { kind, .. }) = self.types[ty].kind else { unreachable!("it is an image") };
        let fits = |handle: Handle| handle.image == Some(declared) && handle.kind.is_writable() == kind.is_writable();
        self.with_target(base, &|reader| reader.handle_targets(&fits), results, &|reader, target| {
            let views = reader.binding_of(target.storage).map_or(Vec::new(), |binding| binding.state.views.clone());
            require!(!views.is_empty(), "a descriptor that is not an image is used as one");
            let image = reader.open_image(target, declared, intent)?;
            let with_view = |reader: &mut Self, view: ViewState| build(reader, &image.with_view(view));
            reader.with_state((target, Record::VIEW), &views, results, &with_view)
        })
    }

    fn with_sampler(
        &mut self,
        base: Base,
        results: &[Ty],
        build: &dyn Fn(&mut Self, Sampler) -> Result<Values>,
    ) -> Result<Values> {
        let candidates = |reader: &mut Self| reader.handle_targets(&|handle| handle.kind.has_sampler());
        self.with_target(base, &candidates, results, &|reader, target| {
            let states = reader.binding_of(target.storage).map_or(Vec::new(), |binding| binding.state.samplers.clone());
            require!(!states.is_empty(), "a descriptor that is not a sampler is used as one");
            reader.mark_used(target.storage);
            reader.with_state((target, Record::SAMPLER), &states, results, build)
        })
    }

    fn image_operand(&mut self, id: Id) -> Result<((Base, TypeId), ImageType)> {
        let ty = self.type_of(id)?;
        Ok(((self.base_in(id, Op::Low)?, ty), self.image_type(ty)?))
    }

    /// Any image instruction that has a result.
    pub fn image_instruction(&mut self, op: Spv, ty: TypeId, operands: &[u32]) -> Result<Values> {
        if matches!(op, Spv::Image | Spv::SampledImage) {
            let [image, sampler] = if op == Spv::Image { [first::<1>(operands)?[0]; 2] } else { first(operands)? };
            let numbers = [self.number_in(image, Op::Low)?, self.number_in(sampler, Op::High)?];
            return Ok(smallvec![self.ir.op(Op::Pair, &numbers)]);
        }
        let (scalar, count) = (self.scalar_type(ty, Sort::Any)?, self.types[ty].scalars as usize);
        require!(scalar != Ty::Bool && count <= 4, "an image instruction can't give the type %{}", self.types[ty].id);
        let results = &[scalar; 4][..count];
        let values = self.with_flags(Flags::NONE, |reader| match op {
            Spv::ImageFetch | Spv::ImageRead => reader.image_read(operands, results),
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod | Spv::ImageQueryLevels | Spv::ImageQuerySamples => {
                reader.image_query(op, operands, results)
            }
            Spv::ImageSampleExplicitLod | Spv::ImageSampleProjExplicitLod | Spv::ImageGather => {
                reader.image_sample(op, operands, results)
            }
            Spv::ImageSampleDrefExplicitLod | Spv::ImageSampleProjDrefExplicitLod | Spv::ImageDrefGather => {
                reader.image_sample(op, operands, results)
            }
            _ => Err(refusal(op)),
        })?;
        // Which code can be reached, and so which bindings are used, must not depend on a format or a sampler. A copy
        // hides a component that they make constant until the interface is settled.
        Ok(values.iter().map(|&value| self.opaque(value)).collect())
    }

    fn opaque(&mut self, value: Value) -> Value {
        let verbatim = std::mem::replace(&mut self.ir.verbatim, true);
        let copy = self.ir.push(Inst::new(Op::Copy, self.ir.ty(value), &[value]));
        self.ir.verbatim = verbatim;
        copy
    }

    /// A texel's integer coordinates, with the level, the sample and the offset that the operands give.
    fn position(&mut self, ty: ImageType, coordinates: Id, operands: &Operands) -> Result<Position> {
        let given = self.integers(coordinates)?;
        let zero = self.ir.i32(0);
        let (axes, has_slice) = match ty.dimension {
            Dimension::D1 => (1, ty.is_arrayed),
            Dimension::D2 => (2, ty.is_arrayed),
            _ => (2, true),
        };
        require!(given.len() >= axes + usize::from(has_slice), "%{coordinates} has too few coordinates");
        let mut at = [Some(given[0]), (axes == 2).then(|| given[1]), has_slice.then(|| given[axes])];
        if let Some(offset) = operands.offset {
            for (coordinate, step) in at.iter_mut().zip(self.integers(offset)?) {
                *coordinate = coordinate.map(|coordinate| self.ir.add(coordinate, step));
            }
        }
        let level = operands.lod.map_or(Ok(zero), |level| self.integer_operand(level))?;
        let sample = operands.sample.filter(|_| ty.is_multisampled).map(|id| self.integer_operand(id)).transpose()?;
        Ok(Position { at, level, sample })
    }

    fn image_read(&mut self, operands: &[u32], results: &[Ty]) -> Result<Values> {
        let ([image, coordinates], rest) = split(operands)?;
        let ((image, ty), operands) = (self.image_operand(image)?, Operands::parse(rest)?);
        let position = self.position(ty, coordinates, &operands)?;
        self.with_image(image, Intent::Read, results, &|reader, image| {
            let image = &image.with_operands(&operands);
            let (offset, is_inside) = reader.locate_texel(image, &position, Intent::Read)?;
            let words = reader.load_texel(image, offset, 0, Some(is_inside));
            if results[0] == Ty::I64 && image.view.format.bytes() == 8 && words.len() == 2 {
                let whole = reader.ir.op(Op::Pair, &words);
                let [zero, one] = [0, 1].map(|bits| reader.ir.constant(Ty::I64, bits));
                return Ok(Values::from_slice(&[whole, zero, zero, one][..results.len()]));
            }
            let channels = reader.unpack(image.view.format, &words);
            let channels = reader.normalise(image.view.format, &channels);
            let components = reader.swizzle(image.view, &channels);
            Ok(reader.as_results(image.view.format, &components, results))
        })
    }

    pub fn image_write(&mut self, operands: &[u32]) -> Result<()> {
        let ([image, coordinates, texel], rest) = split(operands)?;
        let ((image, ty), operands) = (self.image_operand(image)?, Operands::parse(rest)?);
        let (position, texel) = (self.position(ty, coordinates, &operands)?, self.numbers(texel, Sort::Any)?);
        require!(self.ir.ty(texel[0]) != Ty::Bool, "a texel can't hold booleans");
        let write = |reader: &mut Self, image: &Image| {
            let image = &image.with_operands(&operands);
            let words = reader.pack(image.view.format, &texel);
            let (offset, is_inside) = reader.locate_texel(image, &position, Intent::Write)?;
            reader.store_texel(image, offset, is_inside, &words);
            Ok(Values::new())
        };
        self.with_flags(Flags::NONE, |reader| reader.with_image(image, Intent::Write, &[], &write).map(drop))
    }

    /// A pointer for atomics.
    pub fn texel_pointer(&mut self, operands: &[u32]) -> Result<()> {
        let [ty, id, image, coordinates, sample] = first(operands)?;
        let (ty, variable) = (self.ty(ty)?, self.pointer(image)?);
        let (class, pointee) = self.pointer_type(ty)?;
        let is_texel = class == StorageClass::Image && self.types[pointee].kind == Kind::Scalar;
        require!(is_texel && variable.class == StorageClass::UniformConstant, "%{id} is not a pointer to a texel");
        let operands = Operands { sample: Some(sample), ..Operands::default() };
        let position = self.position(self.image_type(variable.pointee)?, coordinates, &operands)?;
        let offset =
            self.with_image((variable.base, variable.pointee), Intent::Read, &[Ty::I32], &|reader, image| {
                let (offset, is_inside) = reader.locate_texel(image, &position, Intent::Write)?;
                let (outside, format) = (reader.ir.i32(OUTSIDE), image.view.format);
                if !format.has_atomics() || format.bytes() != reader.types[pointee].scalar.bytes() {
                    // A table has other elements, which the atomic may be meant for.
                    let may_differ = image.window.length.is_some() || image.view == ImageView::NULL.state();
                    require!(may_differ, "this atomic can't update a texel of {format}");
                    return Ok(smallvec![outside]);
                }
                Ok(smallvec![reader.ir.select(is_inside, offset, outside)])
            })?[0];
        let pointer = self.new_pointer(pointee, class, variable.base);
        self.define_pointer(ty, id, Pointer { offset: Some(offset), trail: variable.trail, ..pointer })
    }

    fn image_query(&mut self, op: Spv, operands: &[u32], results: &[Ty]) -> Result<Values> {
        let (image, ty) = self.image_operand(first::<1>(operands)?[0])?;
        require!(results[0].is_int(), "a query of an image gives integers");
        let level = match op {
            Spv::ImageQuerySizeLod => self.integer_operand(first::<2>(operands)?[1])?,
            _ => self.ir.i32(0),
        };
        self.with_image(image, Intent::Read, results, &|reader, image| {
            let mut sizes = Values::new();
            match op {
                Spv::ImageQueryLevels => sizes.push(reader.level_count(image)),
                Spv::ImageQuerySamples => sizes.push(reader.sample_count(image)),
                _ => {
                    let [width, height, slices] = reader.level(image, level).extent;
                    sizes.push(width);
                    sizes.extend((ty.dimension != Dimension::D1).then_some(height));
                    let faces = if ty.dimension == Dimension::Cube { 6 } else { 1 };
                    if ty.is_arrayed || ty.dimension == Dimension::D3 {
                        sizes.push(reader.ir.op_imm(Op::UDiv, slices, faces));
                    }
                }
            }
            require!(sizes.len() == results.len(), "this query of an image gives {} numbers", sizes.len());
            Ok(sizes.iter().map(|&size| reader.ir.resize(results[0], size, false)).collect())
        })
    }
}

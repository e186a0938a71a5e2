//! Sampling and gathering: their operands, and the choice of mip levels.

use spirv::Op as Spv;
use wavesmith_image::{Dimension, Filter, ImageType, Numeric, Sampler};
use wavesmith_ir::{Op, Ty, Value, Values};

use super::cube::Face;
use super::geometry::Image;
use super::operands::Operands;
use crate::access::Intent;
use crate::binary::{Id, split};
use crate::error::{Result, invalid, require};
use crate::math;
use crate::reader::Reader;

/// Where an image is sampled, whatever the level.
#[derive(Clone)]
pub(super) struct Spot {
    /// One for each axis; for a cube, two on its face.
    pub coordinates: Values,
    /// Whole texels to add, or none.
    pub offsets: Values,
    pub face: Option<Face>,
    /// An f32 as the instruction gives it, until [`Reader::spot_in`] makes it the first of its slices.
    pub layer: Option<Value>,
    /// The depth to compare with.
    pub reference: Option<Value>,
}

enum Detail {
    Level(Value),
    /// The change in the spot's coordinates along each axis of the screen.
    Gradients([Values; 2]),
}

fn axes(ty: ImageType) -> usize {
    match ty.dimension {
        Dimension::D1 => 1,
        Dimension::D2 => 2,
        _ => 3,
    }
}

impl Reader<'_> {
    pub(super) fn image_sample(&mut self, op: Spv, operands: &[u32], results: &[Ty]) -> Result<Values> {
        let ([handle, coordinates], mut rest) = split(operands)?;
        let is_gather = matches!(op, Spv::ImageGather | Spv::ImageDrefGather);
        let (mut reference, mut component) = (None, 0);
        if !matches!(op, Spv::ImageSampleExplicitLod | Spv::ImageSampleProjExplicitLod) {
            let third;
            ([third], rest) = split(rest)?;
            match op {
                Spv::ImageGather => component = self.constant_u32(third)? as usize,
                _ => reference = Some(self.singles(third)?[0]),
            }
        }
        let ((image, ty), sampler) = (self.image_operand(handle)?, self.base_in(handle, Op::High)?);
        let operands = Operands::parse(rest)?;
        let is_projected = matches!(op, Spv::ImageSampleProjExplicitLod | Spv::ImageSampleProjDrefExplicitLod);
        let mut given = self.singles(coordinates)?;
        let count = axes(ty) + usize::from(ty.is_arrayed || is_projected);
        require!(given.len() >= count, "%{coordinates} has too few coordinates");
        if is_projected {
            let divisor = given[count - 1];
            given.iter_mut().chain(&mut reference).for_each(|value| *value = self.ir.fdiv(*value, divisor));
        }
        let (spot, detail) = self.spot(ty, &given, &operands)?;
        let spot = Spot { reference, ..spot };
        let least = operands.least_lod.map(|id| self.singles(id)).transpose()?.map(|values| values[0]);
        let offsets = operands.offsets.map(|id| self.gather_offsets(id)).transpose()?;
        require!(
            !is_gather || spot.coordinates.len() == 2 && component < 4,
            "this gather is not of a 2D image or a cube"
        );
        self.with_sampler(sampler, results, &|reader, sampler| {
            reader.with_image(image, Intent::Read, results, &|reader, image| {
                let spot = reader.spot_in(image, &spot);
                let components = if is_gather {
                    reader
                        .gather(image, &sampler, &spot, offsets)
                        .map(|texel| reader.swizzle(image.view, &texel)[component])
                } else {
                    let channels = reader.sample(image, &sampler, &spot, &detail, least);
                    reader.swizzle(image.view, &channels)
                };
                reader.charge(64)?;
                Ok(reader.as_results(image.view.format, &components, results))
            })
        })
    }

    fn gather_offsets(&mut self, id: Id) -> Result<[[Value; 2]; 4]> {
        let values = self.values(id)?;
        require!(values.iter().all(|&value| self.ir.ty(value).is_int()), "%{id} does not hold integers");
        let values: Values = values.iter().map(|&value| self.ir.resize(Ty::I32, value, true)).collect();
        values.as_chunks().0.try_into().map_err(|_| invalid!("%{id} is not four offsets"))
    }

    fn spot(&mut self, ty: ImageType, given: &[Value], operands: &Operands) -> Result<(Spot, Detail)> {
        let count = axes(ty);
        let along_axes = |id: Id, values: Values| {
            values.get(..count).map(Values::from_slice).ok_or_else(|| invalid!("%{id} has too few components"))
        };
        let mut detail = match (operands.gradients, operands.lod) {
            (Some([x, y]), _) => {
                Detail::Gradients([along_axes(x, self.singles(x)?)?, along_axes(y, self.singles(y)?)?])
            }
            (None, Some(level)) => Detail::Level(self.singles(level)?[0]),
            (None, None) => Detail::Level(self.single(0.0)),
        };
        let offsets = operands.offset.map(|id| along_axes(id, self.integers(id)?)).transpose()?.unwrap_or_default();
        let (coordinates, layer) = (Values::from_slice(&given[..count]), ty.is_arrayed.then(|| given[count]));
        let spot = Spot { coordinates, offsets, face: None, layer, reference: None };
        if ty.dimension != Dimension::Cube {
            return Ok((spot, detail));
        }
        let direction = [given[0], given[1], given[2]];
        let (face, half) = (self.face(direction), self.single(0.5));
        let [across, down, out] = self.onto_face(face, direction);
        let ratios = [across, down].map(|side| self.ir.fdiv(side, out));
        if let Detail::Gradients(gradients) = &mut detail {
            let scale = self.ir.fdiv(half, out);
            for gradient in gradients {
                let [across, down, out] = self.onto_face(face, [gradient[0], gradient[1], gradient[2]]);
                let inward = self.ir.fneg(out);
                let of_ratio = |(ratio, change): (Value, Value)| {
                    let change = self.ir.fma(ratio, inward, change);
                    self.ir.fmul(change, scale)
                };
                *gradient = ratios.into_iter().zip([across, down]).map(of_ratio).collect();
            }
        }
        let coordinates = ratios.iter().map(|&ratio| self.ir.fma(ratio, half, half)).collect();
        Ok((Spot { coordinates, offsets: Values::new(), face: Some(face), ..spot }, detail))
    }

    /// The spot with its layer and its reference brought into an image's range.
    fn spot_in(&mut self, image: &Image, spot: &Spot) -> Spot {
        let layer = spot.layer.map(|layer| {
            let (faces, zero) = (if spot.face.is_some() { 6 } else { 1 }, self.ir.i32(0));
            let slices = self.level(image, zero).extent[2];
            let layers = self.ir.op_imm(Op::UDiv, slices, faces);
            let last = self.ir.op_imm(Op::Sub, layers, 1);
            let bounded = self.clamp_between(layer, 0.0, wavesmith_image::MAX_EXTENT.into());
            let nearest = self.ir.op(Op::RoundEven, &[bounded]);
            let nearest = self.whole_to_integer(nearest);
            let inside = self.ir.op(Op::UMin, &[nearest, last]);
            self.ir.op_imm(Op::Mul, inside, faces)
        });
        let is_normalised = image.view.format.numeric() == Numeric::Unorm;
        let reference =
            spot.reference.map(|depth| if is_normalised { self.clamp_between(depth, 0.0, 1.0) } else { depth });
        Spot { layer, reference, ..spot.clone() }
    }

    /// The level of detail, before it is clamped to the image's levels.
    fn level_of_detail(&mut self, image: &Image, sampler: &Sampler, detail: &Detail, least: Option<Value>) -> Value {
        let [bias, lowest, highest] = sampler.detail().map(f64::from);
        if sampler.unnormalised || highest <= lowest {
            return self.single(if sampler.unnormalised { 0.0 } else { highest });
        }
        let base = match detail {
            Detail::Level(level) => *level,
            Detail::Gradients(gradients) => {
                let zero = self.ir.i32(0);
                let extent = self.level(image, zero).extent;
                let squares = gradients.each_ref().map(|gradient| {
                    gradient.iter().zip(extent).fold(self.single(0.0), |sum, (&change, size)| {
                        let (_, size) = self.sampled_size(size);
                        let texels = self.ir.fmul(change, size);
                        self.ir.fma(texels, texels, sum)
                    })
                });
                let longest = self.ir.op(Op::FMax, &squares);
                let doubled = math::log2(self.ir, longest);
                self.with_single(Op::FMul, doubled, 0.5)
            }
        };
        let biased = if bias == 0.0 { base } else { self.with_single(Op::FAdd, base, bias) };
        let raised = least.map_or(biased, |least| self.ir.op(Op::FMax, &[biased, least]));
        self.clamp_between(raised, lowest, highest)
    }

    /// The filtered channels, or the filtered result of the comparison.
    fn sample(
        &mut self,
        image: &Image,
        sampler: &Sampler,
        spot: &Spot,
        detail: &Detail,
        least: Option<Value>,
    ) -> Values {
        let is_filtered = !image.view.format.is_integer();
        let [magnify, minify, mipmap] = [sampler.magnify, sampler.minify, sampler.mipmap]
            .map(|filter| if is_filtered { filter } else { Filter::Nearest });
        let detail = self.level_of_detail(image, sampler, detail, least);
        let mut is_magnified = self.with_single(Op::FLe, detail, 0.0);
        if magnify == minify && self.ir.known(is_magnified).is_none() {
            is_magnified = self.ir.bool(false);
        }
        let first_level = self.ir.i32(0);
        let channels =
            self.either(is_magnified, &|reader| reader.filter(image, sampler, spot, first_level, magnify), &|reader| {
                reader.between_levels(image, detail, mipmap, &|reader, level| {
                    reader.filter(image, sampler, spot, level, minify)
                })
            });
        if spot.reference.is_some() { channels } else { self.normalise(image.view.format, &channels) }
    }

    fn between_levels(
        &mut self,
        image: &Image,
        detail: Value,
        mipmap: Filter,
        at_level: &dyn Fn(&mut Self, Value) -> Values,
    ) -> Values {
        let levels = self.level_count(image);
        let last = self.ir.op_imm(Op::Sub, levels, 1);
        let last = self.ir.op_imm(Op::And, last, (wavesmith_image::MAX_LEVELS - 1).into());
        let (zero, last) = (self.single(0.0), self.ir.convert(Op::SToF, Ty::F32, last));
        let detail = self.clamp_single(detail, zero, last);
        if mipmap == Filter::Nearest {
            let lowered = self.with_single(Op::FSub, detail, 0.5);
            let nearest = self.ir.op(Op::Ceil, &[lowered]);
            let level = self.whole_to_integer(nearest);
            return at_level(self, level);
        }
        let whole = self.ir.op(Op::Floor, &[detail]);
        let (level, weight) = (self.whole_to_integer(whole), self.ir.fsub(detail, whole));
        let (larger, is_between) = (at_level(self, level), self.ir.op(Op::FLt, &[zero, weight]));
        let mixed = |reader: &mut Self| {
            let next = reader.ir.op_imm(Op::Add, level, 1);
            let smaller = at_level(reader, next);
            larger.iter().zip(smaller).map(|(&a, b)| reader.mix(image.view.format, [a, b], weight)).collect()
        };
        self.either(is_between, &mixed, &|_| larger.clone())
    }
}

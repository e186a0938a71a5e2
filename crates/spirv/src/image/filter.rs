//! The texels around a spot in one mip level, and how they are combined.

use smallvec::SmallVec;
use wavesmith_image::{AddressMode, Border, Channel, Compare, Filter, Format, MAX_EXTENT, Numeric, Sampler};
use wavesmith_ir::{Op, Ty, Value, Values};

use super::cube::Face;
use super::geometry::{Image, Level};
use super::sample::Spot;
use crate::reader::Reader;

/// A coordinate this far out is beyond every image and its mirror image. It is the most that `whole_to_integer` takes.
const FARTHEST: f64 = (2 * (MAX_EXTENT + 1)) as f64;

/// Which texels are wanted along each axis.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Footprint {
    Nearest,
    /// Two, of which one with no weight may be any.
    Linear,
    /// Two, whatever their weights.
    Gather,
}

/// One texel's place along one axis.
#[derive(Clone, Copy)]
struct Tap {
    index: Value,
    /// Texels to add to the index, as a displacement that lets neighbours load together.
    later: u32,
    /// Where this is false, the border stands in.
    is_inside: Option<Value>,
}

impl Tap {
    fn at(index: Value) -> Tap {
        Tap { index, later: 0, is_inside: None }
    }
}

/// Up to eight texels, with x changing fastest.
struct Texels {
    words: SmallVec<[Values; 8]>,
    /// The second texel's weight along each axis.
    weights: Values,
    /// For a cube, whether each lies past a corner, where no face has it.
    is_missing: Option<[Value; 4]>,
}

/// The channels that count: all, or the first if it is compared.
fn channels(image: &Image, spot: &Spot) -> impl Iterator<Item = Channel> + use<> {
    image.view.format.channels().take(if spot.reference.is_some() { 1 } else { 4 })
}

impl Reader<'_> {
    /// A size as an i32 and as an f32. The mask tells the optimiser its range.
    pub(super) fn sampled_size(&mut self, size: Value) -> (Value, Value) {
        let size = self.ir.op_imm(Op::And, size, MAX_EXTENT.into());
        (size, self.ir.convert(Op::SToF, Ty::F32, size))
    }

    /// The channels at a spot, not yet normalised; or the result of the comparison.
    pub(super) fn filter(
        &mut self,
        image: &Image,
        sampler: &Sampler,
        spot: &Spot,
        level: Value,
        filter: Filter,
    ) -> Values {
        let footprint = if filter == Filter::Nearest { Footprint::Nearest } else { Footprint::Linear };
        let level = self.level(image, level);
        let texels = self.texels(image, sampler, spot, &level, footprint);
        // One channel at a time keeps the fewest values alive.
        let filtered = |channel: Channel| {
            let mut values = self.channel_of(&texels, channel, image, sampler, spot);
            for &weight in texels.weights.iter().filter(|_| footprint == Footprint::Linear) {
                values = values.chunks(2).map(|pair| self.mix(image.view.format, [pair[0], pair[1]], weight)).collect();
            }
            values[0]
        };
        channels(image, spot).map(filtered).collect()
    }

    /// The normalised channels of four texels, or the results of their comparisons, in the order that a gather has.
    pub(super) fn gather(
        &mut self,
        image: &Image,
        sampler: &Sampler,
        spot: &Spot,
        offsets: Option<[[Value; 2]; 4]>,
    ) -> [Values; 4] {
        let first_level = self.ir.i32(0);
        let level = self.level(image, first_level);
        let mut around = |spot: &Spot, wanted: &[usize]| {
            let texels = self.texels(image, sampler, spot, &level, Footprint::Gather);
            let all = Vec::from_iter(
                channels(image, spot).map(|channel| self.channel_of(&texels, channel, image, sampler, spot)),
            );
            Vec::from_iter(wanted.iter().map(|&texel| Values::from_iter(all.iter().map(|channel| channel[texel]))))
        };
        let texels = match offsets {
            Some(all) => {
                all.map(|own| around(&Spot { offsets: Values::from_slice(&own), ..spot.clone() }, &[0])).concat()
            }
            None => around(spot, &[2, 3, 1, 0]),
        };
        std::array::from_fn(|index| match spot.reference {
            Some(_) => texels[index].clone(),
            None => self.normalise(image.view.format, &texels[index]),
        })
    }

    /// Goes from `a` to `b` as the weight goes from 0 to 1.
    pub(super) fn mix(&mut self, format: Format, [a, b]: [Value; 2], weight: Value) -> Value {
        if !matches!(format.numeric(), Numeric::Float | Numeric::Ufloat) {
            let step = self.ir.fsub(b, a);
            return self.ir.fma(step, weight, a);
        }
        // An infinity must stay one, and a texel with no weight must not count even if it is NaN.
        let (one, has_no_weight) = (self.single(1.0), self.with_single(Op::FEq, weight, 0.0));
        let rest = self.ir.fsub(one, weight);
        let kept = self.ir.fmul(a, rest);
        let mixed = self.ir.fma(b, weight, kept);
        self.ir.select(has_no_weight, a, mixed)
    }

    fn texels(&mut self, image: &Image, sampler: &Sampler, spot: &Spot, level: &Level, footprint: Footprint) -> Texels {
        if let Some(face) = spot.face.filter(|_| footprint != Footprint::Nearest) {
            return self.cube_texels(image, spot, face, level);
        }
        let (mut axes, mut weights) = (SmallVec::<[[Tap; 2]; 3]>::new(), Values::new());
        for (axis, size) in level.extent.into_iter().enumerate().take(spot.coordinates.len()) {
            let (taps, weight) = self.taps(sampler, spot, axis, size, footprint);
            axes.push(taps);
            weights.push(weight);
        }
        let layer = match spot.face {
            Some(face) => {
                let first = spot.layer.unwrap_or_else(|| self.ir.i32(0));
                Some(self.face_layer(face, first))
            }
            None => spot.layer,
        };
        let texel = |corner: usize| {
            let (mut at, mut is_inside) = ([None, None, layer], None);
            for (axis, taps) in axes.iter().enumerate() {
                let tap = taps[corner >> axis & 1];
                at[axis] = Some(tap.index);
                is_inside = is_inside.into_iter().chain(tap.is_inside).reduce(|a, b| self.ir.and(a, b));
            }
            let offset = self.texel_offset(image, level, at);
            let mut words = self.load_texel(image, offset, axes[0][corner & 1].later, is_inside);
            if let Some(is_inside) = is_inside.filter(|_| sampler.border != Border::Transparent) {
                let (format, one) = (image.view.format, image.view.format.one());
                let colour = if sampler.border == Border::White { [one; 4] } else { [0, 0, 0, one] };
                for (word, border) in words.iter_mut().zip(self.constant_texel(format, colour)) {
                    *word = self.ir.select(is_inside, *word, border);
                }
            }
            words
        };
        let count = if footprint == Footprint::Nearest { 1 } else { 1 << axes.len() };
        Texels { words: (0..count).map(texel).collect(), weights, is_missing: None }
    }

    /// One channel of each texel, or the result of comparing it. A missing texel is the mean of the other three.
    fn channel_of(
        &mut self,
        texels: &Texels,
        channel: Channel,
        image: &Image,
        sampler: &Sampler,
        spot: &Spot,
    ) -> Values {
        let format = image.view.format;
        let unpack = |words: &Values| {
            let value = self.unpack_channel(format, channel, words);
            spot.reference.map_or(value, |reference| self.compare(format, sampler, reference, value))
        };
        let values: Values = texels.words.iter().map(unpack).collect();
        let Some(is_missing) = texels.is_missing.filter(|_| !format.is_integer()) else { return values };
        let complete = |corner: usize| {
            let [a, b, c] = [1, 2, 3].map(|other| values[corner ^ other]);
            let (to_b, to_c, third) = (self.ir.fsub(b, a), self.ir.fsub(c, a), self.single(1.0 / 3.0));
            let steps = self.ir.fadd(to_b, to_c);
            let mean = self.ir.fma(steps, third, a);
            self.ir.select(is_missing[corner], mean, values[corner])
        };
        (0..4).map(complete).collect()
    }

    fn compare(&mut self, format: Format, sampler: &Sampler, reference: Value, channel: Value) -> Value {
        let depth = self.normalise(format, &[channel])[0];
        let depth = self.ir.bitcast(Ty::F32, depth);
        let passes = match sampler.compare {
            Compare::Never | Compare::Always => self.ir.bool(sampler.compare == Compare::Always),
            Compare::Less => self.ir.op(Op::FLt, &[reference, depth]),
            Compare::Equal => self.ir.op(Op::FEq, &[reference, depth]),
            Compare::LessOrEqual => self.ir.op(Op::FLe, &[reference, depth]),
            Compare::Greater => self.ir.op(Op::FLt, &[depth, reference]),
            Compare::NotEqual => self.ir.op(Op::FNe, &[reference, depth]),
            Compare::GreaterOrEqual => self.ir.op(Op::FLe, &[depth, reference]),
        };
        let (one, zero) = (self.single(1.0), self.single(0.0));
        self.ir.select(passes, one, zero)
    }

    /// The two texels along an axis, and the second one's weight.
    fn taps(
        &mut self,
        sampler: &Sampler,
        spot: &Spot,
        axis: usize,
        size: Value,
        footprint: Footprint,
    ) -> ([Tap; 2], Value) {
        let mode = if spot.face.is_some() { AddressMode::Clamp } else { sampler.address[axis] };
        let (offset, (size, float_size)) = (spot.offsets.get(axis).copied(), self.sampled_size(size));
        let mut coordinate = spot.coordinates[axis];
        let is_reduced = matches!(mode, AddressMode::Repeat | AddressMode::Mirror) && !sampler.unnormalised;
        if is_reduced {
            let period = if mode == AddressMode::Mirror { 2.0 } else { 1.0 };
            let periods = self.with_single(Op::FMul, coordinate, 1.0 / period);
            let (whole, back) = (self.ir.op(Op::Floor, &[periods]), self.single(-period));
            coordinate = self.ir.fma(whole, back, coordinate);
        }
        let mut texels = if sampler.unnormalised { coordinate } else { self.ir.fmul(coordinate, float_size) };
        if footprint != Footprint::Nearest {
            texels = self.with_single(Op::FSub, texels, 0.5);
        }

        // Clamping the coordinate gives no weight to a texel past the edge, so the two are always neighbours in memory.
        if mode == AddressMode::Clamp && footprint != Footprint::Gather && offset.is_none() {
            let (zero, last) = (self.single(0.0), self.with_single(Op::FSub, float_size, 1.0));
            let inside = self.clamp_single(texels, zero, last);
            let whole = self.ir.op(Op::Floor, &[inside]);
            let first = self.whole_to_integer(whole);
            let second = if axis == 0 && !self.options.sanitize {
                Tap { later: 1, ..Tap::at(first) }
            } else {
                let next = self.ir.op_imm(Op::Add, first, 1);
                self.wrap(next, size, mode)
            };
            return ([Tap::at(first), second], self.ir.fsub(inside, whole));
        }

        let bounded = self.clamp_between(texels, if is_reduced { -1.0 } else { -FARTHEST }, FARTHEST);
        let whole = self.ir.op(Op::Floor, &[bounded]);
        let mut first = self.whole_to_integer(whole);
        first = offset.map_or(first, |offset| self.ir.add(first, offset));
        if matches!(mode, AddressMode::Repeat | AddressMode::Mirror) && (offset.is_some() || !is_reduced) {
            let period = self.period(size, mode);
            first = self.ir.op(Op::SRem, &[first, period]);
        }
        let second = self.ir.op_imm(Op::Add, first, 1);
        ([first, second].map(|index| self.wrap(index, size, mode)), self.ir.fsub(bounded, whole))
    }

    fn period(&mut self, size: Value, mode: AddressMode) -> Value {
        self.ir.op_imm(Op::Shl, size, (mode == AddressMode::Mirror).into())
    }

    /// Brings an index into the image. If that repeats, the index must be at most one period outside.
    fn wrap(&mut self, index: Value, size: Value, mode: AddressMode) -> Tap {
        let last = self.ir.op_imm(Op::Sub, size, 1);
        Tap::at(match mode {
            AddressMode::Border => {
                return Tap { is_inside: Some(self.ir.op(Op::ULt, &[index, size])), ..Tap::at(index) };
            }
            AddressMode::Repeat | AddressMode::Mirror => {
                // As unsigned numbers, the one of these three that is inside is the least.
                let period = self.period(size, mode);
                let others = [self.ir.add(index, period), self.ir.sub(index, period)];
                let inside = others.into_iter().fold(index, |least, other| self.ir.op(Op::UMin, &[least, other]));
                if mode == AddressMode::Repeat {
                    return Tap::at(inside);
                }
                let end = self.ir.add(size, last);
                let flipped = self.ir.sub(end, inside);
                self.ir.op(Op::UMin, &[inside, flipped])
            }
            _ => {
                let least = if mode == AddressMode::MirrorOnce { self.ir.not(index) } else { self.ir.i32(0) };
                let raised = self.ir.op(Op::SMax, &[index, least]);
                self.ir.op(Op::SMin, &[raised, last])
            }
        })
    }

    /// Four texels, from up to three faces.
    fn cube_texels(&mut self, image: &Image, spot: &Spot, face: Face, level: &Level) -> Texels {
        let (_, size) = self.sampled_size(level.extent[0]);
        let (first_layer, mut weights) = (spot.layer.unwrap_or_else(|| self.ir.i32(0)), Values::new());
        let axes = [0, 1].map(|axis| {
            let inside = self.clamp_between(spot.coordinates[axis], 0.0, 1.0);
            let texels = self.ir.fmul(inside, size);
            let texels = self.with_single(Op::FSub, texels, 0.5);
            let first = self.ir.op(Op::Floor, &[texels]);
            weights.push(self.ir.fsub(texels, first));
            let second = self.with_single(Op::FAdd, first, 1.0);
            [(first, self.with_single(Op::FLt, first, 0.0)), (second, self.ir.op(Op::FLe, &[size, second]))]
        });
        let found = [0, 1, 2, 3].map(|corner: usize| {
            let [(x, is_beside), (y, is_above)] = [axes[0][corner & 1], axes[1][corner >> 1]];
            let (face, [x, y]) = self.across_edge(face, [x, y], size);
            let layer = self.face_layer(face, first_layer);
            let offset = self.texel_offset(image, level, [x, y, layer].map(Some));
            (self.load_texel(image, offset, 0, None), self.ir.and(is_beside, is_above))
        });
        let is_missing = Some(found.each_ref().map(|&(_, is_missing)| is_missing));
        Texels { words: found.into_iter().map(|(words, _)| words).collect(), weights, is_missing }
    }
}

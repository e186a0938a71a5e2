//! Converts between a texel's words and its components.
//!
//! Reading has three steps. `unpack` gives a number for each channel, `normalise` scales those, and `swizzle` puts them
//! in order. A filter works between the first two, so it scales once and not for each texel.

use wavesmith_image::{Channel, Component, Format, Numeric, ViewState, srgb_to_linear};
use wavesmith_ir::{Flags, Op, Region, Space, Ty, Value, Values};

use crate::reader::Reader;
use crate::{FloatMode, math};

/// Adding this to an f32 from 0 to 2^23 rounds it to an integer, which the sum's low bits then hold.
const UNSIGNED_ROUNDER: f64 = 8_388_608.0;
/// The same from -2^22 to 2^22.
const SIGNED_ROUNDER: f64 = 12_582_912.0;
/// The difference between the exponent biases of f32 and of the floats with five bits of exponent.
const SMALL_FLOAT_BIAS: i32 = 127 - 15;

/// The pieces in which a texel moves: the largest, up to 32 bits, that it has a whole number of.
pub(super) fn word_type(format: Format) -> Ty {
    [Ty::I8, Ty::I16, Ty::I32][format.bytes().trailing_zeros().min(2) as usize]
}

/// The word that has a channel, and the channel's lowest bit in it.
fn place(format: Format, channel: Channel) -> (usize, u32) {
    let bits = word_type(format).bits();
    ((channel.shift / bits) as usize, channel.shift % bits)
}

/// The bit at which an unsigned normalised channel is converted. It stays where it is unless that would make it negative.
fn kept_shift(format: Format, channel: Channel) -> u32 {
    let (_, shift) = place(format, channel);
    if shift + channel.bits < 32 { shift } else { 0 }
}

/// Alpha is never on the sRGB curve.
fn numeric(format: Format, channel: Channel) -> Numeric {
    if format.numeric() == Numeric::Srgb && channel.component == 3 { Numeric::Unorm } else { format.numeric() }
}

impl Reader<'_> {
    pub(super) fn single(&mut self, value: f64) -> Value {
        self.ir.float(Ty::F32, value)
    }

    pub(super) fn with_single(&mut self, op: Op, x: Value, constant: f64) -> Value {
        let constant = self.single(constant);
        self.ir.op(op, &[x, constant])
    }

    /// NaN gives `least`.
    pub(super) fn clamp_single(&mut self, x: Value, least: Value, most: Value) -> Value {
        self.with_flags(Flags::NO_SIGNED_ZERO, |reader| {
            let raised = reader.ir.op(Op::FMax, &[x, least]);
            reader.ir.op(Op::FMin, &[raised, most])
        })
    }

    pub(super) fn clamp_between(&mut self, x: Value, least: f64, most: f64) -> Value {
        let (least, most) = (self.single(least), self.single(most));
        self.clamp_single(x, least, most)
    }

    /// The i32 of a whole number from -2^22 to 2^22. A conversion would have to allow for all others.
    pub(super) fn whole_to_integer(&mut self, whole: Value) -> Value {
        let sum = self.with_single(Op::FAdd, whole, SIGNED_ROUNDER);
        let bits = self.ir.bitcast(Ty::I32, sum);
        self.ir.op_imm(Op::Sub, bits, (SIGNED_ROUNDER as f32).to_bits().into())
    }

    /// The words of a texel that is known.
    pub(super) fn constant_texel(&mut self, format: Format, texel: [u32; 4]) -> Values {
        let mut bytes = [0; 16];
        format.encode(texel, &mut bytes);
        let words = bytes[..format.bytes() as usize].chunks(word_type(format).bytes() as usize);
        words.map(|word| self.ir.constant(Ty::I32, crate::constants::bits_of(word))).collect()
    }

    pub(super) fn unpack(&mut self, format: Format, words: &[Value]) -> Values {
        format.channels().map(|channel| self.unpack_channel(format, channel, words)).collect()
    }

    pub(super) fn unpack_channel(&mut self, format: Format, channel: Channel, words: &[Value]) -> Value {
        let (index, shift) = place(format, channel);
        let (word, mask) = (words[index], u64::from(channel.mask()));
        let unsigned = |reader: &mut Self| {
            let lowered = reader.ir.op_imm(Op::LShr, word, shift.into());
            if shift + channel.bits == 32 { lowered } else { reader.ir.op_imm(Op::And, lowered, mask) }
        };
        let signed = |reader: &mut Self| {
            let at_top = reader.ir.op_imm(Op::Shl, word, (32 - shift - channel.bits).into());
            reader.ir.op_imm(Op::AShr, at_top, (32 - channel.bits).into())
        };
        match numeric(format, channel) {
            Numeric::Uint => unsigned(self),
            Numeric::Sint => signed(self),
            Numeric::Unorm => {
                let is_kept = kept_shift(format, channel) == shift;
                let field = if is_kept { self.ir.op_imm(Op::And, word, mask << shift) } else { unsigned(self) };
                self.ir.convert(Op::SToF, Ty::F32, field)
            }
            Numeric::Snorm => {
                let field = signed(self);
                let field = self.ir.op_imm(Op::SMax, field, (mask >> 1).wrapping_neg());
                self.ir.convert(Op::SToF, Ty::F32, field)
            }
            Numeric::Srgb => {
                let (table, field) = (self.srgb_table(), unsigned(self));
                let entry = self.ir.op_imm(Op::Mul, field, 4);
                self.load_hidden(Ty::F32, [table, entry], 0)
            }
            Numeric::Float if channel.bits == 32 => self.ir.bitcast(Ty::F32, word),
            Numeric::Float | Numeric::Ufloat => {
                let field = unsigned(self);
                let bits = self.ir.op_imm(Op::Shl, field, 15u32.saturating_sub(channel.bits).into());
                let bits = self.ir.resize(Ty::I16, bits, false);
                let half = self.ir.bitcast(Ty::F16, bits);
                self.ir.convert(Op::FConvert, Ty::F32, half)
            }
            Numeric::SharedExponent => {
                let (field, exponent) = (unsigned(self), self.ir.op_imm(Op::LShr, word, 27));
                let (mantissa, biased) =
                    (self.ir.convert(Op::SToF, Ty::F32, field), self.ir.op_imm(Op::Add, exponent, 127 - 24));
                let scale = self.power_of_two(biased);
                self.ir.fmul(mantissa, scale)
            }
        }
    }

    fn power_of_two(&mut self, biased_exponent: Value) -> Value {
        let bits = self.ir.op_imm(Op::Shl, biased_exponent, 23);
        self.ir.bitcast(Ty::F32, bits)
    }

    fn srgb_table(&mut self) -> Value {
        *self.images.srgb_table.get_or_insert_with(|| {
            let entry = |code: u8| (srgb_to_linear(f64::from(code) / 255.0) as f32).to_le_bytes();
            let table = Vec::from_iter((0..=255).flat_map(entry));
            let name = self.function.debug.add_name("srgb");
            self.function.regions.push(Region { size: table.len() as u32, space: Space::Constant(table), name });
            self.ir.region(self.function.regions.len() - 1)
        })
    }

    pub(super) fn normalise(&mut self, format: Format, channels: &[Value]) -> Values {
        let normalise = |(channel, &value): (Channel, &Value)| {
            let one = match numeric(format, channel) {
                Numeric::Unorm => channel.mask() << kept_shift(format, channel),
                Numeric::Snorm => channel.mask() >> 1,
                _ => return value,
            };
            // With the reciprocal in two parts, a whole number gives the quotient rounded correctly.
            let high = f64::from((1.0 / f64::from(one)) as f32);
            if self.options.float_mode == FloatMode::Fast && (f64::from(one) * high) as f32 == 1.0 {
                return self.with_single(Op::FMul, value, high);
            }
            let (rest, high) = (self.with_single(Op::FMul, value, 1.0 / f64::from(one) - high), self.single(high));
            self.ir.fma(value, high, rest)
        };
        format.channels().zip(channels).map(normalise).collect()
    }

    /// Red, green, blue and alpha, from as many of the format's channels as there are.
    pub(super) fn swizzle(&mut self, view: ViewState, channels: &[Value]) -> [Value; 4] {
        let ty = self.ir.ty(channels[0]);
        let [zero, one] =
            [0, if ty == Ty::F32 { 1f32.to_bits() } else { 1 }].map(|bits| self.ir.constant(ty, bits.into()));
        let mut sources = [zero, zero, zero, one, zero, one];
        const _: () = assert!(Component::Zero as usize == 4 && Component::One as usize == 5);
        view.format.channels().zip(channels).for_each(|(channel, &value)| sources[channel.component] = value);
        view.swizzle.map(|source| sources[source as usize])
    }

    /// Components in the types that an instruction gives. Where one is a float and the other is not, the bits are kept.
    pub(super) fn as_results(&mut self, format: Format, components: &[Value], results: &[Ty]) -> Values {
        components.iter().zip(results).map(|(&value, &ty)| self.as_type(format, value, ty)).collect()
    }

    fn as_type(&mut self, format: Format, value: Value, ty: Ty) -> Value {
        let is_signed = format.numeric() == Numeric::Sint;
        let single = if self.ir.ty(value).is_float() {
            self.ir.convert(Op::FConvert, Ty::F32, value)
        } else {
            self.ir.resize(Ty::I32, value, is_signed)
        };
        let bits = self.ir.bitcast(if ty.is_float() { Ty::F32 } else { Ty::I32 }, single);
        if ty.is_float() { self.ir.convert(Op::FConvert, ty, bits) } else { self.ir.resize(ty, bits, is_signed) }
    }

    /// The words of a texel, each component as the nearest value that the format has.
    pub(super) fn pack(&mut self, format: Format, components: &[Value]) -> Values {
        if matches!(format, Format::R64Uint | Format::R64Sint) && self.ir.ty(components[0]) == Ty::I64 {
            return [Op::Low, Op::High].iter().map(|&half| self.ir.op(half, &components[..1])).collect();
        }
        let ty = if format.is_integer() { Ty::I32 } else { Ty::F32 };
        let components = [0, 1, 2, 3].map(|index| match components.get(index) {
            Some(&value) => self.as_type(format, value, ty),
            None => self.ir.constant(ty, 0),
        });
        if format.numeric() == Numeric::SharedExponent {
            return Values::from_elem(self.pack_shared_exponent(components), 1);
        }
        let mut words = Values::from_elem(self.ir.i32(0), (format.bytes() / word_type(format).bytes()) as usize);
        for channel in format.channels() {
            let (index, shift) = place(format, channel);
            let (mut field, clear_bits) =
                self.pack_channel(numeric(format, channel), channel, components[channel.component]);
            if shift + clear_bits < 32 {
                field = self.ir.op_imm(Op::And, field, channel.mask().into());
            }
            let moved = self.ir.op_imm(Op::Shl, field, shift.into());
            words[index] = self.ir.or(words[index], moved);
        }
        words
    }

    /// A channel in the low bits of an i32, and the lowest bit above it that may be set.
    fn pack_channel(&mut self, numeric: Numeric, channel: Channel, value: Value) -> (Value, u32) {
        let most = u64::from(channel.mask());
        match numeric {
            Numeric::Uint => (self.ir.op_imm(Op::UMin, value, most), 32),
            Numeric::Sint | Numeric::Float if channel.bits == 32 => (self.ir.bitcast(Ty::I32, value), 32),
            Numeric::Sint => {
                let raised = self.ir.op_imm(Op::SMax, value, !(most >> 1));
                (self.ir.op_imm(Op::SMin, raised, most >> 1), channel.bits)
            }
            Numeric::Unorm if channel.bits > 23 => {
                let clamped = self.clamp_between(value, 0.0, 1.0);
                let scaled = self.with_single(Op::FMul, clamped, most as f64);
                let whole = self.ir.op(Op::RoundEven, &[scaled]);
                (self.ir.convert(Op::FToS, Ty::I32, whole), 32)
            }
            Numeric::Unorm | Numeric::Srgb => {
                let clamped = self.clamp_between(value, 0.0, 1.0);
                let encoded = if numeric == Numeric::Srgb { self.linear_to_srgb(clamped) } else { clamped };
                (self.round_product(encoded, most as f64, UNSIGNED_ROUNDER), 24)
            }
            Numeric::Snorm => {
                let (is_number, zero) = (self.ir.op(Op::FEq, &[value, value]), self.single(0.0));
                let number = self.ir.select(is_number, value, zero);
                let clamped = self.clamp_between(number, -1.0, 1.0);
                (self.round_product(clamped, (most >> 1) as f64, SIGNED_ROUNDER), channel.bits)
            }
            Numeric::Float => {
                let half = self.ir.convert(Op::FConvert, Ty::F16, value);
                let bits = self.ir.bitcast(Ty::I16, half);
                (self.ir.resize(Ty::I32, bits, false), 32)
            }
            Numeric::Ufloat => (self.pack_unsigned_float(value, channel.bits - 5), 32),
            Numeric::SharedExponent => unreachable!("its channels depend on each other"),
        }
    }

    /// The bits of `x * factor + rounder`.
    fn round_product(&mut self, x: Value, factor: f64, rounder: f64) -> Value {
        let (factor, rounder) = (self.single(factor), self.single(rounder));
        let sum = self.ir.fma(x, factor, rounder);
        self.ir.bitcast(Ty::I32, sum)
    }

    fn linear_to_srgb(&mut self, linear: Value) -> Value {
        let [exponent, factor, offset] = [1.0 / 2.4, 1.055, -0.055].map(|constant| self.single(constant));
        let power = math::pow(self.ir, linear, exponent);
        let (curve, line) = (self.ir.fma(power, factor, offset), self.with_single(Op::FMul, linear, 12.92));
        let is_dark = self.with_single(Op::FLe, linear, 0.003_130_8);
        self.ir.select(is_dark, line, curve)
    }

    /// A finite value stays finite, and a negative one becomes 0.
    fn pack_unsigned_float(&mut self, value: Value, mantissa_bits: u32) -> Value {
        let (dropped, infinity) = (u64::from(23 - mantissa_bits), 31 << mantissa_bits);
        let clamped = self.clamp_between(value, 0.0, 65536.0 - f64::from(32768 >> mantissa_bits));
        // Adding the power of two whose ulp is the result's rounds it, and leaves its steps in the low bits.
        let least_normal = self.with_single(Op::FMax, clamped, 2f64.powi(-14));
        let bits = self.ir.bitcast(Ty::I32, least_normal);
        let exponent = self.ir.op_imm(Op::LShr, bits, 23);
        let raised = self.ir.op_imm(Op::Add, exponent, dropped);
        let rounder = self.power_of_two(raised);
        let sum = self.ir.fadd(clamped, rounder);
        let sum = self.ir.bitcast(Ty::I32, sum);
        let steps = self.ir.op_imm(Op::And, sum, 0xffff);
        let below = self.ir.op_imm(Op::Sub, exponent, SMALL_FLOAT_BIAS as u64 + 1);
        let start = self.ir.op_imm(Op::Shl, below, mantissa_bits.into());
        let finite = self.ir.add(start, steps);
        let (is_infinite, is_nan) =
            (self.with_single(Op::FEq, value, f64::INFINITY), self.ir.op(Op::FNe, &[value, value]));
        let [infinity, nan] = [infinity, infinity | 1].map(|bits| self.ir.i32(bits));
        let number = self.ir.select(is_infinite, infinity, finite);
        self.ir.select(is_nan, nan, number)
    }

    fn pack_shared_exponent(&mut self, [red, green, blue, _]: [Value; 4]) -> Value {
        let colours = [red, green, blue].map(|colour| self.clamp_between(colour, 0.0, 65408.0));
        let least = self.single(2f64.powi(-16));
        let largest = colours.into_iter().fold(least, |largest, colour| self.ir.op(Op::FMax, &[largest, colour]));
        // Half a step of the mantissa carries into the exponent if the largest would round up to 512.
        let bits = self.ir.bitcast(Ty::I32, largest);
        let rounded = self.ir.op_imm(Op::Add, bits, 1 << 14);
        let biased = self.ir.op_imm(Op::LShr, rounded, 23);
        let exponent = self.ir.op_imm(Op::Sub, biased, SMALL_FLOAT_BIAS as u64 - 1);
        let doubling = self.ir.i32(127 + 25);
        let doubling = self.ir.sub(doubling, exponent);
        let scale = self.power_of_two(doubling);
        let top = self.ir.op_imm(Op::Shl, exponent, 27);
        colours.into_iter().zip([0, 9, 18]).fold(top, |word, (colour, shift)| {
            let halves = self.ir.fmul(colour, scale);
            let halves = self.ir.convert(Op::FToS, Ty::I32, halves);
            let raised = self.ir.op_imm(Op::Add, halves, 1);
            let mantissa = self.ir.op_imm(Op::LShr, raised, 1);
            let moved = self.ir.op_imm(Op::Shl, mantissa, shift);
            self.ir.or(word, moved)
        })
    }
}

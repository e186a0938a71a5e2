//! Converts texels on the host, as a kernel's code does.

use half::f16;

use crate::{Channel, Format, Numeric};

/// Red, green, blue and alpha, as in a `VkClearColorValue`: integers if the format has them, and otherwise the bits
/// of f32. A 64-bit integer takes the first two.
pub type Texel = [u32; 4];

/// The light that a value on the sRGB curve stands for.
pub fn srgb_to_linear(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

fn linear_to_srgb(linear: f64) -> f64 {
    if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

impl Format {
    /// What a kernel sees as 1 in a component.
    #[doc(hidden)]
    pub fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// Reads the texel at the start of `bytes`. A colour that the format lacks is 0, and alpha 1.
    ///
    /// # Panics
    ///
    /// If the format is compressed, or the bytes are too few.
    #[doc(hidden)]
    pub fn decode(self, bytes: &[u8]) -> Texel {
        assert!(!self.is_compressed(), "{self} has no single texels");
        let whole = bytes[..self.bytes() as usize].iter().rev().fold(0, |whole, &byte| whole << 8 | u128::from(byte));
        let mut texel = [0, 0, 0, self.one()];
        for channel in self.channels() {
            let field = (whole >> channel.shift) as u32 & channel.mask();
            let signed = (field << (32 - channel.bits)) as i32 >> (32 - channel.bits);
            let fraction = f64::from(field) / f64::from(channel.mask());
            let float = |value: f64| (value as f32).to_bits();
            texel[channel.component] = match self.numeric() {
                Numeric::Srgb if channel.component < 3 => float(srgb_to_linear(fraction)),
                Numeric::Unorm | Numeric::Srgb => float(fraction),
                Numeric::Snorm => float((f64::from(signed) / f64::from(channel.mask() >> 1)).max(-1.0)),
                Numeric::Uint => field,
                Numeric::Sint => signed as u32,
                Numeric::Float if channel.bits == 32 => field,
                Numeric::Float => f16::from_bits(field as u16).to_f32().to_bits(),
                Numeric::Ufloat => f16::from_bits((field << (15 - channel.bits)) as u16).to_f32().to_bits(),
                Numeric::SharedExponent => float(f64::from(field) * 2f64.powi((whole >> 27) as i32 - 24)),
            };
        }
        texel
    }

    /// Writes a texel to the start of `bytes`, with each component as the nearest value that the format has.
    ///
    /// # Panics
    ///
    /// If the format is compressed, or the bytes are too few.
    #[doc(hidden)]
    pub fn encode(self, texel: Texel, bytes: &mut [u8]) {
        assert!(!self.is_compressed(), "{self} has no single texels");
        let field = |channel: Channel| u128::from(self.field(channel, texel[channel.component])) << channel.shift;
        let whole = match self.numeric() {
            Numeric::SharedExponent => with_shared_exponent(texel).into(),
            _ => self.channels().map(field).sum::<u128>(),
        };
        let size = self.bytes() as usize;
        bytes[..size].copy_from_slice(&whole.to_le_bytes()[..size]);
    }

    fn field(self, channel: Channel, component: u32) -> u32 {
        let (value, most) = (f32::from_bits(component), channel.mask());
        // A cast takes NaN to 0.
        let scaled = |value: f32, most: u32| (f64::from(value) * f64::from(most)).round_ties_even() as i32 as u32;
        let field = match self.numeric() {
            Numeric::Srgb if channel.component < 3 => scaled(linear_to_srgb(value.clamp(0.0, 1.0).into()) as f32, most),
            Numeric::Unorm | Numeric::Srgb => scaled(value.clamp(0.0, 1.0), most),
            Numeric::Snorm => scaled(value.clamp(-1.0, 1.0), most >> 1),
            Numeric::Uint => component.min(most),
            Numeric::Sint => (component as i32).clamp(!(most >> 1) as i32, (most >> 1) as i32) as u32,
            Numeric::Float if channel.bits == 32 => component,
            Numeric::Float => f16::from_f32(value).to_bits().into(),
            Numeric::Ufloat => unsigned_float(value, channel.bits - 5),
            Numeric::SharedExponent => unreachable!("its channels depend on each other"),
        };
        field & most
    }
}

/// A finite value stays finite, and a negative one becomes 0.
fn unsigned_float(value: f32, mantissa_bits: u32) -> u32 {
    let infinity = 31 << mantissa_bits;
    if value.is_nan() {
        return infinity | 1;
    } else if value == f32::INFINITY {
        return infinity;
    } else if value <= 0.0 {
        return 0;
    }
    let exponent = ((value.to_bits() >> 23) as i32 - 127).max(-14);
    let steps = (f64::from(value) * 2f64.powi(mantissa_bits as i32 - exponent)).round_ties_even() as u32;
    ((((exponent + 14) as u32) << mantissa_bits) + steps).min(infinity - 1)
}

fn with_shared_exponent([red, green, blue, _]: Texel) -> u32 {
    let clamp = |value: f32| if value > 0.0 { value.min(65408.0) } else { 0.0 };
    let colours = [red, green, blue].map(|bits| clamp(f32::from_bits(bits)));
    let largest = colours.into_iter().fold(0.0, f32::max);
    let mantissa = |value: f32, exponent: u32| (f64::from(value) * 2f64.powi(24 - exponent as i32) + 0.5) as u32;
    let exponent = (largest.to_bits() >> 23).saturating_sub(111);
    let exponent = exponent + mantissa(largest, exponent) / 512;
    let [red, green, blue] = colours.map(|value| mantissa(value, exponent));
    red | green << 9 | blue << 18 | exponent << 27
}

#[test]
fn texels_have_the_bits_that_vulkan_gives_them() {
    let floats = |values: [f32; 4]| values.map(f32::to_bits);
    for (format, texel, bits) in [
        (Format::Bgra8Unorm, floats([1.0, 0.2, 0.0, 0.4]), 0x66ff_3300u32),
        (Format::Rg8Snorm, floats([-1.0, 1.0, 0.0, 1.0]), 0x7f81),
        (Format::B5g6r5Unorm, floats([1.0, 0.0, 0.0, 1.0]), 0xf800),
        (Format::Rgb10a2Uint, [1, 2, 3, 2], 0x8030_0801),
        (Format::R16Sint, [-2i32 as u32, 0, 0, 1], 0xfffe),
        (Format::Rg11b10Ufloat, floats([1.0, 0.5, 2.0, 1.0]), 0x3c0 | 0x380 << 11 | 0x200 << 22),
        (Format::Rgb9e5Ufloat, floats([1.0, 0.5, 0.0, 1.0]), 256 | 128 << 9 | 16 << 27),
    ] {
        let mut bytes = [0; 4];
        format.encode(texel, &mut bytes);
        assert_eq!(u32::from_le_bytes(bytes), bits, "{format}");
        assert_eq!(format.decode(&bytes), texel, "{format}");
    }
    let mut bytes = [0; 4];
    Format::Rgba8UnormSrgb.encode(floats([0.5, f32::NAN, 7.0, 0.5]), &mut bytes);
    assert_eq!(bytes, [188, 0, 255, 128]);
}

#[test]
fn what_is_decoded_is_encoded_to_the_same_value() {
    for &format in Format::ALL.iter().filter(|format| !format.is_compressed()) {
        for seed in 0..500u128 {
            let texel = format.decode(&seed.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).to_le_bytes());
            let mut bytes = [0; 16];
            format.encode(texel, &mut bytes);
            let has_nan = !format.is_integer() && texel.iter().any(|&bits| f32::from_bits(bits).is_nan());
            assert!(has_nan || format.decode(&bytes) == texel, "{format} {texel:x?}");
        }
    }
}

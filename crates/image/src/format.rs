//! The texel formats, one table row each.

use std::fmt;
use std::str::FromStr;

/// How the bits of a format's channels stand for numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1.
    Snorm,
    /// As `Unorm`, with the colours on the sRGB curve.
    Srgb,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A 16- or 32-bit float.
    Float,
    /// A float with no sign and five bits of exponent.
    Ufloat,
    /// Three mantissas, and five bits of exponent above them.
    SharedExponent,
}

/// Where one component lies in a texel, which is a little-endian number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    /// 0 to 3, for red, green, blue and alpha.
    pub component: usize,
    /// Its lowest bit. No channel crosses a multiple of 32.
    pub shift: u32,
    /// Its width.
    pub bits: u32,
}

impl Channel {
    /// All of its bits set, from bit 0 on.
    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }
}

struct Row {
    name: &'static str,
    vulkan: u32,
    numeric: Numeric,
    /// The fields from the lowest bit up, where `x` is one that is no component.
    fields: &'static str,
    bits: &'static [u32],
}

macro_rules! formats {
    ($($format:ident $vulkan:literal $numeric:ident $fields:literal $bits:expr;)*) => {
        /// How a texel is stored. As in WebGPU, a name lists the channels from the lowest bit up.
        ///
        /// It displays as its name in lower case, such as `rgba8unorm`, and parses from that.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum Format { $($format,)* }

        impl Format {
            /// Every format.
            pub const ALL: &[Format] = &[$(Format::$format,)*];
        }

        const ROWS: &[Row] = &[$(
            Row { name: stringify!($format), vulkan: $vulkan, numeric: Numeric::$numeric, fields: $fields, bits: &$bits },
        )*];
    };
}

// A 64-bit integer is listed as its two halves, and a compressed block as one field.
formats! {
    R8Unorm 9 Unorm "r" [8];
    R8Snorm 10 Snorm "r" [8];
    R8Uint 13 Uint "r" [8];
    R8Sint 14 Sint "r" [8];
    R8UnormSrgb 15 Srgb "r" [8];
    Rg8Unorm 16 Unorm "rg" [8, 8];
    Rg8Snorm 17 Snorm "rg" [8, 8];
    Rg8Uint 20 Uint "rg" [8, 8];
    Rg8Sint 21 Sint "rg" [8, 8];
    Rg8UnormSrgb 22 Srgb "rg" [8, 8];
    Rgb8Unorm 23 Unorm "rgb" [8, 8, 8];
    Rgb8Uint 27 Uint "rgb" [8, 8, 8];
    Rgb8UnormSrgb 29 Srgb "rgb" [8, 8, 8];
    Rgba8Unorm 37 Unorm "rgba" [8, 8, 8, 8];
    Rgba8Snorm 38 Snorm "rgba" [8, 8, 8, 8];
    Rgba8Uint 41 Uint "rgba" [8, 8, 8, 8];
    Rgba8Sint 42 Sint "rgba" [8, 8, 8, 8];
    Rgba8UnormSrgb 43 Srgb "rgba" [8, 8, 8, 8];
    Bgra8Unorm 44 Unorm "bgra" [8, 8, 8, 8];
    Bgra8Snorm 45 Snorm "bgra" [8, 8, 8, 8];
    Bgra8Uint 48 Uint "bgra" [8, 8, 8, 8];
    Bgra8Sint 49 Sint "bgra" [8, 8, 8, 8];
    Bgra8UnormSrgb 50 Srgb "bgra" [8, 8, 8, 8];
    R16Unorm 70 Unorm "r" [16];
    R16Snorm 71 Snorm "r" [16];
    R16Uint 74 Uint "r" [16];
    R16Sint 75 Sint "r" [16];
    R16Float 76 Float "r" [16];
    Rg16Unorm 77 Unorm "rg" [16, 16];
    Rg16Snorm 78 Snorm "rg" [16, 16];
    Rg16Uint 81 Uint "rg" [16, 16];
    Rg16Sint 82 Sint "rg" [16, 16];
    Rg16Float 83 Float "rg" [16, 16];
    Rgb16Unorm 84 Unorm "rgb" [16, 16, 16];
    Rgb16Uint 88 Uint "rgb" [16, 16, 16];
    Rgb16Float 90 Float "rgb" [16, 16, 16];
    Rgba16Unorm 91 Unorm "rgba" [16, 16, 16, 16];
    Rgba16Snorm 92 Snorm "rgba" [16, 16, 16, 16];
    Rgba16Uint 95 Uint "rgba" [16, 16, 16, 16];
    Rgba16Sint 96 Sint "rgba" [16, 16, 16, 16];
    Rgba16Float 97 Float "rgba" [16, 16, 16, 16];
    R32Uint 98 Uint "r" [32];
    R32Sint 99 Sint "r" [32];
    R32Float 100 Float "r" [32];
    Rg32Uint 101 Uint "rg" [32, 32];
    Rg32Sint 102 Sint "rg" [32, 32];
    Rg32Float 103 Float "rg" [32, 32];
    Rgb32Uint 104 Uint "rgb" [32, 32, 32];
    Rgb32Sint 105 Sint "rgb" [32, 32, 32];
    Rgb32Float 106 Float "rgb" [32, 32, 32];
    Rgba32Uint 107 Uint "rgba" [32, 32, 32, 32];
    Rgba32Sint 108 Sint "rgba" [32, 32, 32, 32];
    Rgba32Float 109 Float "rgba" [32, 32, 32, 32];
    R64Uint 110 Uint "rg" [32, 32];
    R64Sint 111 Sint "rg" [32, 32];
    Abgr4Unorm 2 Unorm "abgr" [4, 4, 4, 4];
    Argb4Unorm 3 Unorm "argb" [4, 4, 4, 4];
    Bgra4Unorm 1000340000 Unorm "bgra" [4, 4, 4, 4];
    Rgba4Unorm 1000340001 Unorm "rgba" [4, 4, 4, 4];
    B5g6r5Unorm 4 Unorm "bgr" [5, 6, 5];
    R5g6b5Unorm 5 Unorm "rgb" [5, 6, 5];
    A1bgr5Unorm 6 Unorm "abgr" [1, 5, 5, 5];
    A1rgb5Unorm 7 Unorm "argb" [1, 5, 5, 5];
    Bgr5a1Unorm 8 Unorm "bgra" [5, 5, 5, 1];
    Bgr10a2Unorm 58 Unorm "bgra" [10, 10, 10, 2];
    Bgr10a2Uint 62 Uint "bgra" [10, 10, 10, 2];
    Rgb10a2Unorm 64 Unorm "rgba" [10, 10, 10, 2];
    Rgb10a2Uint 68 Uint "rgba" [10, 10, 10, 2];
    Rg11b10Ufloat 122 Ufloat "rgb" [11, 11, 10];
    Rgb9e5Ufloat 123 SharedExponent "rgbx" [9, 9, 9, 5];
    Depth16Unorm 124 Unorm "r" [16];
    Depth24Unorm 125 Unorm "rx" [24, 8];
    Depth32Float 126 Float "r" [32];
    Stencil8 127 Uint "r" [8];
    Bc1RgbUnorm 131 Unorm "x" [64];
    Bc1RgbUnormSrgb 132 Srgb "x" [64];
    Bc1RgbaUnorm 133 Unorm "x" [64];
    Bc1RgbaUnormSrgb 134 Srgb "x" [64];
    Bc2RgbaUnorm 135 Unorm "x" [128];
    Bc2RgbaUnormSrgb 136 Srgb "x" [128];
    Bc3RgbaUnorm 137 Unorm "x" [128];
    Bc3RgbaUnormSrgb 138 Srgb "x" [128];
    Bc4RUnorm 139 Unorm "x" [64];
    Bc4RSnorm 140 Snorm "x" [64];
    Bc5RgUnorm 141 Unorm "x" [128];
    Bc5RgSnorm 142 Snorm "x" [128];
    Bc6hRgbUfloat 143 Ufloat "x" [128];
    Bc6hRgbFloat 144 Float "x" [128];
    Bc7RgbaUnorm 145 Unorm "x" [128];
    Bc7RgbaUnormSrgb 146 Srgb "x" [128];
}

impl Format {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The format that has this `VkFormat`.
    pub fn from_vulkan(number: u32) -> Option<Format> {
        // The `A8B8G8R8_*_PACK32` formats are the `R8G8B8A8` ones on a little-endian machine.
        let number = if (51..=57).contains(&number) { number - 14 } else { number };
        Format::ALL.iter().copied().find(|format| format.vulkan() == number)
    }

    /// Its `VkFormat`.
    pub fn vulkan(self) -> u32 {
        self.row().vulkan
    }

    /// The bytes of a texel, or of a block if it is compressed.
    pub fn bytes(self) -> u32 {
        self.row().bits.iter().sum::<u32>() / 8
    }

    /// The texels along each side of a block: 4 if it is compressed, and otherwise 1.
    pub fn block_side(self) -> u32 {
        if self.is_compressed() { 4 } else { 1 }
    }

    /// Whether it is one of the BC formats, which a kernel can only read.
    pub fn is_compressed(self) -> bool {
        self.row().fields == "x"
    }

    /// Whether a kernel sees integers, which are never filtered.
    pub fn is_integer(self) -> bool {
        matches!(self.numeric(), Numeric::Uint | Numeric::Sint)
    }

    #[doc(hidden)]
    pub fn numeric(self) -> Numeric {
        self.row().numeric
    }

    #[doc(hidden)]
    pub fn is_depth(self) -> bool {
        matches!(self, Format::Depth16Unorm | Format::Depth24Unorm | Format::Depth32Float)
    }

    /// Whether a texel is one number that atomics take.
    #[doc(hidden)]
    pub fn has_atomics(self) -> bool {
        matches!(self, Format::R32Uint | Format::R32Sint | Format::R32Float | Format::R64Uint | Format::R64Sint)
    }

    /// From the lowest bit up; none if it is compressed.
    #[doc(hidden)]
    pub fn channels(self) -> impl Iterator<Item = Channel> + Clone {
        let mut end = 0;
        self.row().fields.chars().zip(self.row().bits).filter_map(move |(field, &bits)| {
            end += bits;
            Some(Channel { component: "rgba".find(field)?, shift: end - bits, bits })
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.row().name.to_ascii_lowercase())
    }
}

impl FromStr for Format {
    type Err = String;

    /// Also takes WebGPU's hyphens, as in `rgba8unorm-srgb`.
    fn from_str(text: &str) -> Result<Format, String> {
        let name = text.replace('-', "");
        let found = Format::ALL.iter().copied().find(|format| format.row().name.eq_ignore_ascii_case(&name));
        found.ok_or_else(|| format!("`{text}` is not a texel format, such as rgba8unorm, rg16float or r32uint"))
    }
}

#[test]
fn every_row_is_whole_and_is_found_again() {
    for &format in Format::ALL {
        assert_eq!(format.row().fields.len(), format.row().bits.len(), "{format}");
        assert!(format.channels().all(|channel| channel.shift % 32 + channel.bits <= 32), "{format}");
        assert_eq!(Format::from_vulkan(format.vulkan()), Some(format));
        assert_eq!(format.to_string().parse(), Ok(format));
    }
    assert_eq!(Format::from_vulkan(57), Some(Format::Rgba8UnormSrgb));
    assert_eq!("bc7-rgba-unorm-srgb".parse(), Ok(Format::Bc7RgbaUnormSrgb));
}

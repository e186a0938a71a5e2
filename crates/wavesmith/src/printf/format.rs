//! C's conversions for numbers, with Vulkan's `v2` to `v4` for vectors.

use wavesmith_ir::{Ty, float_value};
use wavesmith_spirv::{PrintSite, Scalar};

/// The largest width or precision.
const WIDEST: usize = 400;

#[derive(Default)]
struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

/// Adds one message, which ends its line. What is not a conversion, or has no argument, stays as it is.
pub fn write(text: &mut String, site: &PrintSite, mut words: &[u32]) {
    let (mut arguments, mut rest) = (site.arguments.iter(), &*site.format);
    let start = text.len();
    while let Some((plain, after)) = rest.split_once('%') {
        *text += plain;
        let converted =
            Conversion::parse(after).and_then(|(conversion, after)| Some((conversion, after, arguments.next()?)));
        let Some((conversion, after, &(scalar, count))) = converted else {
            text.push('%');
            rest = after.strip_prefix('%').unwrap_or(after);
            continue;
        };
        for component in 0..count {
            let (own, later) = words.split_at(scalar.ty.bits().div_ceil(32) as usize);
            let bits = own.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
            *text += if component == 0 { "" } else { ", " };
            *text += &conversion.apply(scalar, bits);
            words = later;
        }
        rest = after;
    }
    *text += rest;
    if !text[start..].ends_with('\n') {
        text.push('\n');
    }
}

impl Conversion<'_> {
    /// Takes what follows a `%`, and returns the rest too. The argument's own type says how wide and how long it is.
    fn parse(text: &str) -> Option<(Conversion<'_>, &str)> {
        fn take<'a>(text: &mut &'a str, allowed: &str) -> &'a str {
            let (taken, rest) = text.split_at(text.find(|c| !allowed.contains(c)).unwrap_or(text.len()));
            *text = rest;
            taken
        }
        let number = |text: &mut &str| take(text, "0123456789").parse().unwrap_or(0).min(WIDEST);
        let mut rest = text;
        let (flags, width) = (take(&mut rest, "-+ #0"), number(&mut rest));
        let precision = (!take(&mut rest, ".").is_empty()).then(|| number(&mut rest));
        take(&mut rest, "v234lh");
        let letter = rest.chars().next().filter(|&letter| "diuoxXpfFeEgGaA".contains(letter))?;
        // Vulkan's layers also spell a 64-bit number `%ul`.
        let rest = rest.strip_prefix("ul").unwrap_or(&rest[1..]);
        Some((Conversion { flags, width, precision, letter }, rest))
    }

    fn apply(&self, Scalar { ty, signed }: Scalar, bits: u64) -> String {
        let as_signed = if ty == Ty::Bool { bits as i64 } else { ty.as_int().signed(bits) };
        let has = |flag| self.flags.contains(flag);
        let digits = |digits: String| format!("{digits:0>0$}", self.precision.unwrap_or(0));
        let (is_negative, prefix, body, pads_with_zeros) = match self.letter.to_ascii_lowercase() {
            'd' | 'i' => (as_signed < 0, "", digits(as_signed.unsigned_abs().to_string()), self.precision.is_none()),
            'u' => (false, "", digits(bits.to_string()), self.precision.is_none()),
            'o' => (
                false,
                if has('#') && bits != 0 { "0" } else { "" },
                digits(format!("{bits:o}")),
                self.precision.is_none(),
            ),
            letter @ ('x' | 'p') => {
                let prefix = if letter == 'p' || has('#') && bits != 0 { "0x" } else { "" };
                (false, prefix, digits(format!("{bits:x}")), self.precision.is_none())
            }
            letter => {
                let integer = if signed { as_signed as f64 } else { bits as f64 };
                let value = if ty.is_float() { float_value(ty, bits) } else { integer };
                let prefix = if letter == 'a' && value.is_finite() { "0x" } else { "" };
                (
                    value.is_sign_negative() && !value.is_nan(),
                    prefix,
                    self.magnitude(letter, value.abs()),
                    value.is_finite(),
                )
            }
        };
        let sign = match () {
            _ if is_negative => "-",
            _ if "uoxXp".contains(self.letter) => "",
            _ if has('+') => "+",
            _ if has(' ') => " ",
            _ => "",
        };
        let (lead, width) = (format!("{sign}{prefix}"), self.width);
        let padded = match () {
            _ if has('-') => format!("{:width$}", lead + &body),
            _ if has('0') && pads_with_zeros => format!("{lead}{body:0>0$}", width.saturating_sub(lead.len())),
            _ => format!("{:>width$}", lead + &body),
        };
        if self.letter.is_ascii_uppercase() { padded.to_ascii_uppercase() } else { padded }
    }

    fn magnitude(&self, letter: char, value: f64) -> String {
        let scientific = |digits: usize| {
            let text = format!("{value:.digits$e}");
            let (mantissa, exponent) = text.split_once('e').expect("the number is finite");
            (mantissa.to_owned(), exponent.parse::<i32>().expect("an exponent is a number"))
        };
        let trimmed = |text: String| match text.contains('.') && !self.flags.contains('#') {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text,
        };
        let precision = self.precision.unwrap_or(6);
        match letter {
            _ if !value.is_finite() => value.to_string().to_lowercase(),
            'f' => format!("{value:.precision$}"),
            'e' => {
                let (mantissa, exponent) = scientific(precision);
                format!("{mantissa}e{exponent:+03}")
            }
            'g' => match scientific(precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    trimmed(format!("{value:.0$}", (precision.max(1) as i32 - 1 - exponent) as usize))
                }
                (mantissa, exponent) => format!("{}e{exponent:+03}", trimmed(mantissa)),
            },
            // Hexadecimal is for the exact value, so it takes no precision.
            _ => {
                let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
                let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
                format!("{}p{exponent:+}", trimmed(format!("{}.{fraction:013x}", biased.min(1))))
            }
        }
    }
}

#[test]
fn conversions_give_what_c_gives() {
    let float = |value: f32| (Ty::F32, vec![value.to_bits()]);
    for (format, (ty, words), want) in [
        ("%d|", (Ty::I32, vec![-5i32 as u32]), "-5|"),
        ("%+05i", (Ty::I32, vec![42]), "+0042"),
        ("%-6.3u|", (Ty::I32, vec![7]), "007   |"),
        ("%#06X", (Ty::I32, vec![171]), "0X00AB"),
        ("%#o", (Ty::I32, vec![8]), "010"),
        ("%d", (Ty::I8, vec![0xff]), "-1"),
        ("%d", (Ty::Bool, vec![1]), "1"),
        ("%lx", (Ty::I64, vec![1, 2]), "200000001"),
        ("%ul.", (Ty::I64, vec![0, 1]), "4294967296."),
        ("%f", float(-1.5), "-1.500000"),
        ("%07.2f", float(-1.005), "-001.00"),
        ("%05F", float(f32::INFINITY), "  INF"),
        ("%.1f", (Ty::F16, vec![0x3e00]), "1.5"),
        ("%.2e", float(12345.0), "1.23e+04"),
        ("%g", float(100000.0), "100000"),
        ("%g", float(1e6), "1e+06"),
        ("%g", float(0.0001), "0.0001"),
        ("%.3G", float(0.00001234), "1.23E-05"),
        ("%g", float(0.0), "0"),
        ("%a", float(0.75), "0x1.8p-1"),
        ("%x", float(1.0), "3f800000"),
        ("(%1.1v2f)", (Ty::F32, vec![0, 1f32.to_bits()]), "(0.0, 1.0)"),
        ("100%% %s %u %u %", (Ty::I32, vec![1]), "100% %s 1 %u %"),
    ] {
        let count = words.len() as u32 / ty.bits().div_ceil(32);
        let (site, mut text) =
            (PrintSite { format: format.into(), arguments: vec![(Scalar { ty, signed: true }, count)] }, String::new());
        write(&mut text, &site, &words);
        assert_eq!(text, format!("{want}\n"), "{format}");
    }
}

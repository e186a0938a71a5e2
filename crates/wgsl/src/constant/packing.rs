//! The constant functions that split a word into fields, or join them.

use smallvec::smallvec;

use super::Lanes;
use super::evaluate::Evaluated;
use super::floats::Floats;
use crate::builtins::Builtin::{self, *};
use crate::types::Scalar;

/// Joins the low bits of each field into one word.
fn join(fields: impl ExactSizeIterator<Item = i64>) -> Lanes<u64> {
    let bits = 32 / fields.len();
    smallvec![fields.enumerate().map(|(index, field)| (field as u64 & ((1 << bits) - 1)) << (index * bits)).sum()]
}

fn unsigned_fields(word: u64, bits: usize) -> impl Iterator<Item = i64> {
    (0..32).step_by(bits).map(move |at| (word >> at & ((1 << bits) - 1)) as i64)
}

fn signed_fields(word: u64, bits: usize) -> impl Iterator<Item = i64> {
    unsigned_fields(word, bits).map(move |field| field << (64 - bits) >> (64 - bits))
}

/// `None` for any other function.
pub fn evaluate(builtin: Builtin, arguments: &[Lanes<u64>]) -> Option<Evaluated<Lanes<u64>>> {
    let (lanes, word) = (arguments[0].iter(), arguments[0][0]);
    let normalised = |least: f64, scale: f32| {
        let scaled = |&x: &u64| (0.5 + scale * f64::from_bits(x).clamp(least, 1.0) as f32).floor() as i64;
        join(lanes.clone().map(scaled))
    };
    let fraction = |field: i64, scale: f32| f64::from((field as f32 / scale).max(-1.0)).to_bits();
    let dot =
        |products: &mut dyn Iterator<Item = (i64, i64)>| smallvec![products.map(|(a, b)| a * b).sum::<i64>() as u64];
    Some(Ok(match builtin {
        Pack4x8Snorm => normalised(-1.0, 127.0),
        Pack4x8Unorm => normalised(0.0, 255.0),
        Pack2x16Snorm => normalised(-1.0, 32767.0),
        Pack2x16Unorm => normalised(0.0, 65535.0),
        Pack2x16Float => {
            let overflow = lanes.clone().find_map(|&x| Floats::half(f64::from_bits(x)).err());
            return Some(overflow.map_or_else(|| bitcast(&arguments[0], Scalar::F16, Scalar::U32), Err));
        }
        Pack4xI8 | Pack4xU8 => join(lanes.map(|&x| x as i64)),
        Pack4xI8Clamp => join(lanes.map(|&x| (x as i64).clamp(-128, 127))),
        Pack4xU8Clamp => join(lanes.map(|&x| x.min(255) as i64)),
        Unpack4x8Snorm => signed_fields(word, 8).map(|field| fraction(field, 127.0)).collect(),
        Unpack4x8Unorm => unsigned_fields(word, 8).map(|field| fraction(field, 255.0)).collect(),
        Unpack2x16Snorm => signed_fields(word, 16).map(|field| fraction(field, 32767.0)).collect(),
        Unpack2x16Unorm => unsigned_fields(word, 16).map(|field| fraction(field, 65535.0)).collect(),
        Unpack2x16Float => return Some(bitcast(&[word], Scalar::U32, Scalar::F16)),
        Unpack4xI8 => signed_fields(word, 8).map(|field| field as u64).collect(),
        Unpack4xU8 => unsigned_fields(word, 8).map(|field| field as u64).collect(),
        Dot4I8Packed => dot(&mut signed_fields(word, 8).zip(signed_fields(arguments[1][0], 8))),
        Dot4U8Packed => dot(&mut unsigned_fields(word, 8).zip(unsigned_fields(arguments[1][0], 8))),
        _ => return None,
    }))
}

pub fn bitcast(lanes: &[u64], from: Scalar, to: Scalar) -> Evaluated<Lanes<u64>> {
    let [old_size, new_size] = [from, to].map(|scalar| scalar.bits() as usize / 8);
    let bytes: Vec<u8> =
        lanes.iter().flat_map(|&lane| from.encode(lane).to_le_bytes().into_iter().take(old_size)).collect();
    let lane = |bytes: &[u8]| {
        let bits = to.decode(bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)));
        if to.is_float() { Floats(to).round(f64::from_bits(bits)).map(f64::to_bits) } else { Ok(bits) }
    };
    bytes.chunks(new_size).map(lane).collect()
}

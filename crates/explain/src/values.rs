//! Puts what is known of a value into words.

use wavesmith_backend::Access;
use wavesmith_ir::{Function, Ty, Value};
use wavesmith_opt::{Facts, Int, Shape};
use wavesmith_wave::survey::{Home, HomeKind, Survey};

use crate::abridged;

/// How a value differs from lane to lane: "uniform", "affine" or "varying", and the particulars.
pub fn shape(shape: &Shape, lanes: u32) -> (&'static str, String) {
    let row = 1 << (shape.opaque_bits() | lanes).trailing_zeros();
    let strides = Vec::from_iter((0..u32::ilog2(row)).map(|bit| shape.distance(1 << bit).cast_signed()));
    let within = if row < lanes { format!(", within each row of {row} lanes") } else { String::new() };
    match strides[..] {
        _ if shape.is_uniform() => ("uniform", "the same in all lanes".into()),
        [] => ("varying", "may differ in every lane".into()),
        _ if strides.iter().all(|&stride| stride == 0) => {
            ("varying", format!("the same{}", within.trim_start_matches(',')))
        }
        [first, ..] if strides.iter().zip(0..).all(|(&stride, bit)| stride == first.wrapping_shl(bit)) => {
            ("affine", format!("stride {first}{within}"))
        }
        _ => {
            let strides = Vec::from_iter(strides.iter().map(i32::to_string)).join(", ");
            ("affine", format!("strides {strides} for the bits of the lane's number{within}"))
        }
    }
}

/// An integer's bits from the highest down, with `?` for each that is unknown; and a number's range or kinds.
pub fn knowledge(function: &Function, facts: &Facts, value: Value) -> (String, String) {
    let ty = function.body.ty(value);
    if ty.is_float() {
        let float = facts.float(value);
        let never = [
            (float.never_nan(), "NaN"),
            (float.never_infinite(), "infinite"),
            (float.never_zero(), "zero"),
            (float.never_negative(), "negative"),
        ];
        let never = Vec::from_iter(never.iter().filter(|kind| kind.0).map(|kind| format!("never {}", kind.1)));
        return (String::new(), never.join(", "));
    }
    let int = facts.int(value);
    if ty == Ty::Bool {
        return (String::new(), int.known().map_or(String::new(), |bit| format!("always {}", bit == 1)));
    }
    let digit = |bit: u32| ['?', '0', '1', '?'][(int.zeros >> bit & 1 | (int.ones >> bit & 1) << 1) as usize];
    ((0..int.width).rev().map(digit).collect(), range(int))
}

fn range(int: &Int) -> String {
    let (unsigned, signed) = (int.max - int.min, int.signed_max.abs_diff(int.signed_min));
    match unsigned.min(signed) {
        0 => format!("always {}", int.min),
        // A range that only repeats the known low bits says nothing.
        span if span >= int.mask() - (int.mask() >> 8) => String::new(),
        span if span == unsigned => format!("{} to {}", int.min, int.max),
        _ => format!("{} to {}", int.signed_min, int.signed_max),
    }
}

/// The registers and the slots that these values have at one time or another.
pub fn homes(survey: &Survey, values: &[Value]) -> String {
    let start = |value| Home { value, kind: HomeKind::Register, location: 0, name: String::new() };
    let mut homes =
        Vec::from_iter(values.iter().flat_map(|&value| survey.homes.range(start(value)..start(value.next()))));
    homes.sort_by_key(|home| (home.kind, home.location, &home.name));
    homes.dedup_by_key(|home| &home.name);
    let [registers, slots] = [HomeKind::Register, HomeKind::Slot].map(|kind| {
        abridged(&Vec::from_iter(homes.iter().filter(|home| home.kind == kind).map(|home| home.name.clone())), 8)
    });
    match (&registers[..], &slots[..]) {
        ("", "") if homes.is_empty() => "in no register of its own: its users' instructions take it in".into(),
        ("", "") => "in no register of its own: it is read or made again where it is needed".into(),
        (_, "") => format!("in {registers}"),
        ("", _) => format!("spilled to {slots}"),
        _ => format!("in {registers}; spilled to {slots}"),
    }
}

/// How selection made an access.
pub fn method(access: Access) -> &'static str {
    match access {
        Access::Broadcast => "one element for each row of lanes",
        Access::Contiguous => "contiguous",
        Access::Permuted => "whole vectors, permuted",
        Access::Table => "a look-up in registers",
        Access::Records => "a record for each lane",
        Access::Gather { .. } => "a gather",
        Access::Scatter(_) => "a scatter",
        Access::EachLane(_) => "lane by lane",
    }
}

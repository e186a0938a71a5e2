//! Atomic operations on memory.

use crate::decode::numbering::CONDITIONAL_SUBTRACT;
use crate::float::{self, Format};
use crate::instruction::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    SubtractFrom,
    SubtractToZero,
    SubtractIfEnough,
    Increment,
    Decrement,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
    MaskOr,
    FloatCompareSwap,
    FloatMin,
    FloatMax,
    /// A number beats even a signalling NaN.
    NumberMin,
    NumberMax,
    FloatAdd,
    HalfPairAdd,
}
use Atomic::*;

impl Atomic {
    /// The operation of a global or buffer opcode, and its size in bytes.
    pub fn of_memory(opcode: u32) -> Option<(Self, usize)> {
        const SHARED: [Atomic; 9] =
            [SignedMin, UnsignedMin, SignedMax, UnsignedMax, And, Or, Xor, Increment, Decrement];
        let index = opcode as usize;
        Some(match opcode {
            51..=55 => ([Swap, CompareSwap, Add, Subtract, SubtractToZero][index - 51], 4),
            56..=64 => (SHARED[index - 56], 4),
            65..=68 => ([Swap, CompareSwap, Add, Subtract][index - 65], 8),
            69..=77 => (SHARED[index - 69], 8),
            80..=82 => ([FloatCompareSwap, FloatMin, FloatMax][index - 80], 4),
            86 => (FloatAdd, 4),
            89 => (HalfPairAdd, 4),
            CONDITIONAL_SUBTRACT => (SubtractIfEnough, 4),
            _ => return None,
        })
    }

    /// The operation of a DS opcode, without the bits for size and for returning.
    pub fn of_lds(opcode: u32) -> Option<Self> {
        let index = opcode as usize;
        Some(match opcode {
            0..=4 => [Add, Subtract, SubtractFrom, Increment, Decrement][index],
            5..=12 => [SignedMin, SignedMax, UnsignedMin, UnsignedMax, And, Or, Xor, MaskOr][index - 5],
            13..=15 => Swap,
            16..=19 => [CompareSwap, FloatCompareSwap, FloatMin, FloatMax][index - 16],
            _ => return None,
        })
    }

    /// RDNA4's `_num` form of the operation.
    pub fn preferring_numbers(self) -> Self {
        match self {
            FloatMin => NumberMin,
            FloatMax => NumberMax,
            other => other,
        }
    }

    pub fn has_second_operand(self) -> bool {
        matches!(self, CompareSwap | FloatCompareSwap | MaskOr)
    }

    /// The value that replaces `old`.
    pub fn apply(self, old: u64, data: u64, second: u64, bytes: usize) -> u64 {
        let signed = |raw| Type::Signed(bytes as u32 * 8).extend(raw);
        let format = if bytes == 4 { Format::Single } else { Format::Double };
        let floats =
            |combine: fn(f64, f64) -> f64| format.narrow(combine(format.widen(old), format.widen(data)), false);
        let replace_if = |replace| if replace { data } else { old };
        match self {
            Swap => data,
            CompareSwap => replace_if(old == second),
            Add => old.wrapping_add(data),
            Subtract => old.wrapping_sub(data),
            SubtractFrom => data.wrapping_sub(old),
            SubtractToZero => old.saturating_sub(data),
            SubtractIfEnough => old.checked_sub(data).unwrap_or(old),
            Increment if old >= data => 0,
            Increment => old + 1,
            Decrement if old == 0 || old > data => data,
            Decrement => old - 1,
            SignedMin => replace_if(signed(data) < signed(old)),
            SignedMax => replace_if(signed(data) > signed(old)),
            UnsignedMin => old.min(data),
            UnsignedMax => old.max(data),
            And => old & data,
            Or => old | data,
            Xor => old ^ data,
            MaskOr => old & !data | second,
            FloatCompareSwap => replace_if(format.widen(old) == format.widen(second)),
            FloatMin => floats(float::min),
            FloatMax => floats(float::max),
            NumberMin => floats(|old, data| float::min(float::quiet(data), float::quiet(old))),
            NumberMax => floats(|old, data| float::max(float::quiet(data), float::quiet(old))),
            FloatAdd => floats(float::sum),
            HalfPairAdd => {
                let sum = |low: u32| Format::Half.widen(old >> low) + Format::Half.widen(data >> low);
                Format::Half.narrow(sum(0), false) | Format::Half.narrow(sum(16), false) << 16
            }
        }
    }
}

//! The scalar ALU's opcodes.

use super::*;

/// What becomes of SCC.
#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Kept,
    NonZero,
    /// The result doesn't fit its type.
    Overflow,
    FirstIsLess,
    FirstIsNotLess,
}
use Condition::*;

/// Sources that follow those in the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Implicit {
    Scc,
    OldResult,
    /// The result goes to `exec`, and its old value to the destination.
    SavedExec,
    /// The result goes to both `exec` and the destination.
    WrittenExec,
}

type Evaluate = fn(i128, i128, i128) -> i128;

#[derive(Clone, Copy)]
pub struct Opcode {
    pub result: Type,
    pub sources: [Type; 2],
    pub implicit: &'static [Implicit],
    pub condition: Condition,
    pub evaluate: Evaluate,
}

fn op(result: Type, condition: Condition, evaluate: Evaluate) -> Opcode {
    Opcode { result, sources: [result; 2], implicit: &[], condition, evaluate }
}

impl Opcode {
    fn of(self, first: Type, second: Type) -> Self {
        Self { sources: [first, second], ..self }
    }

    fn with(self, implicit: &'static [Implicit]) -> Self {
        Self { implicit, ..self }
    }
}

/// Most opcodes come in pairs, the odd one being 64 bits wide.
fn paired(opcode: u32) -> Type {
    if opcode & 1 == 0 { U32 } else { U64 }
}

const LOGIC: [Evaluate; 10] = [
    |a, b, _| a & b,
    |a, b, _| a | b,
    |a, b, _| a ^ b,
    |a, b, _| !(a & b),
    |a, b, _| !(a | b),
    |a, b, _| !(a ^ b),
    |a, b, _| !a & b,
    |a, b, _| !a | b,
    |a, b, _| a & !b,
    |a, b, _| a | !b,
];

pub fn sop2(opcode: u32) -> Option<Opcode> {
    let wide = paired(opcode);
    // A shift's count is as many bits as index the value.
    let count = Type::Unsigned(wide.bits().ilog2());
    Some(match opcode {
        0 => op(U32, Overflow, |a, b, _| a + b),
        1 => op(U32, Overflow, |a, b, _| a - b),
        2 => op(I32, Overflow, |a, b, _| a + b),
        3 => op(I32, Overflow, |a, b, _| a - b),
        4 => op(U32, Overflow, |a, b, carry| a + b + carry).with(&[Implicit::Scc]),
        5 => op(U32, Overflow, |a, b, borrow| a - b - borrow).with(&[Implicit::Scc]),
        6 => op(I32, NonZero, |a, b, _| i128::from((a - b) as i32).abs()),
        8 | 9 => op(wide, NonZero, |a, b, _| a << b).of(wide, count),
        10 | 11 => op(wide, NonZero, |a, b, _| a >> b).of(wide, count),
        12 | 13 => op(wide, NonZero, |a, b, _| a >> b).of(Type::Signed(wide.bits()), count),
        14 => op(U32, Overflow, |a, b, _| (a << 1) + b),
        15 => op(U32, Overflow, |a, b, _| (a << 2) + b),
        16 => op(U32, Overflow, |a, b, _| (a << 3) + b),
        17 => op(U32, Overflow, |a, b, _| (a << 4) + b),
        18 => op(I32, FirstIsLess, |a, b, _| a.min(b)),
        19 => op(U32, FirstIsLess, |a, b, _| a.min(b)),
        20 => op(I32, FirstIsNotLess, |a, b, _| a.max(b)),
        21 => op(U32, FirstIsNotLess, |a, b, _| a.max(b)),
        22..=33 => op(wide, NonZero, LOGIC[(opcode as usize - 22) / 2]),
        34..=37 => op(wide, NonZero, LOGIC[(opcode as usize - 18) / 2]),
        38 => op(U32, NonZero, |a, b, _| extract(a, b & 31, b >> 16 & 127, false)),
        39 => op(I32, NonZero, |a, b, _| extract(a, b & 31, b >> 16 & 127, true)),
        40 => op(U64, NonZero, |a, b, _| extract(a, b & 63, b >> 16 & 127, false)).of(U64, U32),
        41 => op(I64, NonZero, |a, b, _| extract(a, b & 63, b >> 16 & 127, true)).of(I64, U32),
        42 | 43 => op(wide, Kept, |a, b, _| ones(a) << b).of(count, count),
        44 => op(I32, Kept, |a, b, _| a * b),
        45 => op(U32, Kept, |a, b, _| (a * b) >> 32),
        46 => op(I32, Kept, |a, b, _| (a * b) >> 32),
        48 | 49 => op(wide, Kept, |a, b, scc| if scc == 1 { a } else { b }).with(&[Implicit::Scc]),
        50 => op(U32, Kept, |a, b, _| a & 0xffff | b << 16),
        51 => op(U32, Kept, |a, b, _| a & 0xffff | b & !0xffff),
        52 => op(U32, Kept, |a, b, _| a >> 16 | b & !0xffff),
        53 => op(U32, Kept, |a, b, _| a >> 16 | b << 16),
        83 => op(U64, Kept, |a, b, _| a + b),
        84 => op(U64, Kept, |a, b, _| a - b),
        85 => op(U64, Kept, |a, b, _| a.wrapping_mul(b)),
        _ => return None,
    })
}

pub fn sop1(opcode: u32) -> Option<Opcode> {
    use Implicit::*;
    let wide = paired(opcode);
    let count = Type::Unsigned(wide.bits().ilog2());
    Some(match opcode {
        0 | 1 => op(wide, Kept, |a, _, _| a),
        2 | 3 => op(wide, Kept, |a, old, scc| if scc == 1 { a } else { old }).with(&[OldResult, Scc]),
        4 => op(U32, Kept, |a, _, _| (a as u32).reverse_bits().into()),
        5 => op(U64, Kept, |a, _, _| (a as u64).reverse_bits().into()),
        8 | 9 => op(I32, Kept, |a, _, _| trailing_zeros(a)).of(wide, wide),
        10 => op(U32, Kept, |a, _, _| leading(a, 32)),
        11 => op(U32, Kept, |a, _, _| leading(a, 64)).of(U64, U64),
        12 => op(I32, Kept, |a, _, _| leading(a, 32)),
        13 => op(I32, Kept, |a, _, _| leading(a, 64)).of(I64, I64),
        14 => op(I32, Kept, |a, _, _| (a as i8).into()),
        15 => op(I32, Kept, |a, _, _| (a as i16).into()),
        16 | 17 => op(wide, Kept, |a, old, _| old & !(1 << a)).of(count, count).with(&[OldResult]),
        18 | 19 => op(wide, Kept, |a, old, _| old | 1 << a).of(count, count).with(&[OldResult]),
        20 => op(U64, Kept, |a, _, _| (0..32).map(|i| ((a >> i & 1) * 3) << (2 * i)).sum()).of(U32, U32),
        21 => op(I32, NonZero, |a, _, _| a.abs()),
        22 => op(U32, NonZero, |a, _, _| (32 - a.count_ones()).into()),
        23 => op(U32, NonZero, |a, _, _| (64 - a.count_ones()).into()).of(U64, U64),
        24 | 25 => op(U32, NonZero, |a, _, _| a.count_ones().into()).of(wide, wide),
        26 | 27 => op(wide, NonZero, |a, _, _| (0..16).filter(|i| a >> (4 * i) & 15 != 0).map(|i| 1 << i).sum()),
        28 | 29 => op(wide, NonZero, |a, _, _| (0..16).map(|i| 15 << (4 * i)).filter(|quad| a & quad != 0).sum()),
        30 | 31 => op(wide, NonZero, |a, _, _| !a),
        32..=51 => op(wide, NonZero, LOGIC[(opcode as usize - 32) / 2]).with(&[SavedExec]),
        52 | 53 => op(wide, NonZero, |a, exec, _| !a & exec).with(&[WrittenExec]),
        54 | 55 => op(wide, NonZero, |a, exec, _| a & !exec).with(&[WrittenExec]),
        _ => return None,
    })
}

pub fn sopc(opcode: u32) -> Option<Opcode> {
    const RELATIONS: [Evaluate; 6] = [
        |a, b, _| (a == b).into(),
        |a, b, _| (a != b).into(),
        |a, b, _| (a > b).into(),
        |a, b, _| (a >= b).into(),
        |a, b, _| (a < b).into(),
        |a, b, _| (a <= b).into(),
    ];
    const BIT_TESTS: [Evaluate; 2] = [|a, b, _| !a >> b & 1, |a, b, _| a >> b & 1];
    let index = opcode as usize;
    Some(match opcode {
        0..=5 => op(I32, NonZero, RELATIONS[index]),
        6..=11 => op(U32, NonZero, RELATIONS[index - 6]),
        12 | 13 => op(U32, NonZero, BIT_TESTS[index - 12]).of(U32, Type::Unsigned(5)),
        14 | 15 => op(U32, NonZero, BIT_TESTS[index - 14]).of(U64, Type::Unsigned(6)),
        16 | 17 => op(U32, NonZero, RELATIONS[index - 16]).of(U64, U64),
        _ => return None,
    })
}

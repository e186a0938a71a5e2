//! Loads and stores through device addresses, whose memory ends with the last element that is asked for.
//!
//! The harness puts a page that faults right after it, so a vector that reaches further crashes the trial.

use std::fmt::Write;

use wavesmith_ir::Ty;

use crate::harness::{Case, Test, assert_same, random};

const BLANK: u8 = 0x5a;
const SIZE: u32 = 32;
const GROUPS: u32 = 3;
/// Strides, and how many neighbouring fields are moved.
const LAYOUTS: [(u32, u32); 9] = [(1, 1), (2, 1), (2, 2), (3, 1), (3, 3), (4, 1), (4, 3), (7, 2), (12, 12)];

/// How the address is written.
#[derive(Clone, Copy, Debug)]
enum Spelling {
    Offset,
    /// The same, with offsets from 2^31 up, which a gather would take as negative.
    HighOffset,
    /// A 64-bit sum with a 32-bit index of unknown size.
    Index,
    /// The same, with indices that cross the limit of what fits in an offset.
    LargeIndex,
    /// Nothing shows that the bases are close.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
struct Plan {
    spelling: Spelling,
    ty: Ty,
    stride: u32,
    fields: u32,
    /// Whether lanes take their records in an order that only the dispatch decides.
    is_shuffled: bool,
    /// Whether the first invocation and the last few sit out. The first would be before the memory's start.
    is_guarded: bool,
}

pub fn tests() -> Vec<Test> {
    use Spelling::*;
    let test = |spelling: Spelling| {
        Test::generated(format!("{spelling:?}"), move || {
            let types = [Ty::I8, Ty::I16, Ty::F32, Ty::I64].into_iter();
            let plans = types.flat_map(|ty| LAYOUTS.map(|layout| (ty, layout))).zip(spelling as u32..);
            let plan = |((ty, (stride, fields)), n): (_, u32)| Plan {
                spelling,
                ty,
                stride,
                fields,
                is_shuffled: n % 5 == 0,
                is_guarded: n % 2 == 1,
            };
            plans.map(plan).map(Plan::case).collect()
        })
    };
    [Offset, HighOffset, Index, LargeIndex, Opaque].map(test).into()
}

impl Plan {
    fn records(self) -> u32 {
        SIZE * GROUPS - if self.is_guarded { 6 } else { 0 }
    }

    /// What is added to the index, or to the offset, and taken from the address again.
    fn bias(self) -> u32 {
        match self.spelling {
            Spelling::HighOffset => (1 << 31) - 64,
            Spelling::LargeIndex => (u32::MAX - (1 << 24)) / (self.stride * self.ty.bytes()).max(2) - 40,
            _ => 0,
        }
    }

    fn text(self) -> String {
        let (size, pitch, records) = (self.ty.bytes(), self.stride * self.ty.bytes(), self.records());
        let mut text = format!(
            "workgroup {SIZE} \n region @push = push 24
             %bias = load i32 @push[0] \n %one = load i32 @push[4] \n %from = load i64 @push[8] \n %to = load i64 @push[16]
             %wide_bias = zext i64 %bias
             %i = builtin group_x \n %i = mul %i, {SIZE} \n %local = builtin local_x \n %i = add %i, %local \n block \n"
        );
        if self.is_guarded {
            writeln!(text, "%i = sub %i, 1 \n %off = ule {records}, %i \n break if %off").unwrap();
        }
        if self.is_shuffled {
            text += "%i = xor %i, %one \n";
        }
        for name in ["%from", "%to"] {
            let address = match self.spelling {
                Spelling::Offset | Spelling::HighOffset => {
                    format!("%at = mul %i, {pitch} \n %at = add %at, %bias \n {name} = sub {name}, %wide_bias")
                }
                Spelling::Index | Spelling::LargeIndex => format!(
                    "%n = add %i, %bias \n %n = zext i64 %n \n %n = sub %n, %wide_bias \n %n = mul %n, {pitch}
                     {name} = add {name}, %n \n %at = const 0"
                ),
                Spelling::Opaque => format!(
                    "%n = zext i64 %i \n %n = mul %n, {pitch} \n %n = add {name}, %n \n {name} = umax {name}, %n
                     %low = low %n \n %high = high {name} \n {name} = pair %low, %high \n %at = const 0"
                ),
            };
            writeln!(text, "{address}").unwrap();
        }
        for field in 0..self.fields {
            writeln!(text, "%v{field} = load {} %from[%at + {}]", self.ty.name(), field * size).unwrap();
        }
        for field in 0..self.fields {
            writeln!(text, "store %to[%at + {}], %v{}", field * size, self.fields - 1 - field).unwrap();
        }
        text + "end"
    }

    fn case(self) -> Case {
        let [size, stride, fields, records] =
            [self.ty.bytes(), self.stride, self.fields, self.records()].map(|n| n as usize);
        let length = ((records - 1) * stride + fields) * size;
        // With bit 6 clear in every byte, no float is a NaN, and no element is blank.
        let source: Vec<u8> = random(2).take(length).map(|bits| bits as u8 & !0x40).collect();
        let mut expected = vec![BLANK; length];
        for (to, from) in expected.chunks_mut(stride * size).zip(source.chunks(stride * size)) {
            let reversed = from[..fields * size].chunks(size).rev().flatten();
            to.iter_mut().zip(reversed).for_each(|(to, from)| *to = *from);
        }
        Case::ir(&self.text())
            .labelled(format!("{self:?}"))
            .groups([GROUPS, 1, 1])
            .buffer(0, &source)
            .buffer(1, &vec![BLANK; length])
            .push(&[self.bias(), 1])
            .push_addresses(&[0, 1])
            .check(move |outcome| assert_same("the copy", outcome.bytes(1), &expected))
    }
}

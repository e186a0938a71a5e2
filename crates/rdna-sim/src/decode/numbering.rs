//! Which opcodes each generation has.
//!
//! The rest of the simulator knows an opcode by one common number: RDNA3's, or that of the generation that added it.

use crate::generation::Generation::{self, *};
use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    /// VOP1, VOP2, VOPC and VOP3, by their VOP3 numbers.
    Vector,
    Packed,
    Lds,
    /// Global, scratch and buffer instructions.
    Memory,
}

/// How one encoding's opcodes differ from RDNA3's.
struct Changes {
    added_in_rdna35: &'static [RangeInclusive<u32>],
    added_in_rdna4: &'static [RangeInclusive<u32>],
    dropped_in_rdna4: &'static [RangeInclusive<u32>],
    /// RDNA4's number, and the common one.
    moved_in_rdna4: &'static [(u32, u32)],
}

const NONE: Changes = Changes { added_in_rdna35: &[], added_in_rdna4: &[], dropped_in_rdna4: &[], moved_in_rdna4: &[] };

/// `cond_sub` has no common number of its own, since it took that of RDNA3's `cmpswap_f32`.
pub const CONDITIONAL_SUBTRACT: u32 = 256;

#[rustfmt::skip]
const fn changes(encoding: Encoding) -> &'static Changes {
    match encoding {
        Encoding::Sop1 => &Changes { added_in_rdna35: &[96..=110], added_in_rdna4: &[78..=78], ..NONE },
        Encoding::Sop2 => &Changes { added_in_rdna35: &[64..=78], added_in_rdna4: &[79..=85], ..NONE },
        Encoding::Sopc => &Changes { added_in_rdna35: &[65..=94], ..NONE },
        Encoding::Sopk => &Changes { dropped_in_rdna4: &[3..=14, 24..=27], ..NONE },
        // RDNA4's `s_waitcnt` still assembles, but no longer has counts.
        Encoding::Sopp => &Changes {
            added_in_rdna4: &[20..=20, 64..=73],
            dropped_in_rdna4: &[4..=4, 9..=9, 61..=61],
            ..NONE
        },
        Encoding::Vector => &Changes {
            added_in_rdna4: &[557..=560, 620..=623, 640..=649, 783..=784, 833..=834, 869..=872],
            // The comparisons that are always false or always true.
            dropped_in_rdna4: &[
                0..=0, 15..=16, 31..=32, 47..=47, 64..=64, 71..=72, 79..=80, 87..=88, 95..=95,
                128..=128, 143..=144, 159..=160, 175..=175, 192..=192, 199..=200, 207..=208, 215..=216, 223..=223,
            ],
            moved_in_rdna4: &[
                (258, 807), (262, 808), (287, 828),             // add_f64, mul_f64, lshlrev_b64
                (304, 314), (277, 271), (269, 809),             // min
                (305, 313), (278, 272), (270, 810),             // max
                (555, 585), (553, 537), (556, 588), (554, 540), // min3, max3
                (562, 591), (561, 543),                         // med3
                (618, 609), (616, 607), (619, 608), (617, 606), // minmax, maxmin
            ],
            ..NONE
        },
        Encoding::Packed => &Changes { added_in_rdna4: &[29..=30], moved_in_rdna4: &[(27, 17), (28, 18)], ..NONE },
        Encoding::Lds => &Changes {
            added_in_rdna4: &[152..=154, 168..=170],
            dropped_in_rdna4: &[17..=17, 49..=49, 81..=81, 113..=113],
            ..NONE
        },
        Encoding::Memory => &Changes {
            added_in_rdna4: &[89..=89],
            moved_in_rdna4: &[(80, CONDITIONAL_SUBTRACT)],
            ..NONE
        },
    }
}

/// The common number of an opcode, unless it belongs to other generations only.
pub fn common_number(encoding: Encoding, number: u32, generation: Generation) -> Option<u32> {
    let changes = changes(encoding);
    let among = |ranges: &[RangeInclusive<u32>]| ranges.iter().any(|range| range.contains(&number));
    let absent = match generation {
        Rdna3 => among(changes.added_in_rdna35) || among(changes.added_in_rdna4),
        Rdna35 => among(changes.added_in_rdna4),
        Rdna4 => match changes.moved_in_rdna4.iter().find(|&&(new, old)| number == new || number == old) {
            Some(&(new, old)) => return (number == new).then_some(old),
            None => among(changes.dropped_in_rdna4),
        },
    };
    (!absent).then_some(number)
}

//! The instructions that wait for memory.
//!
//! Gfx11 has one for stores and one for all else, in which LDS and scalar loads share a counter. Gfx12 has one for each
//! counter, and two that join LDS's with another.

use std::fmt::{Display, from_fn};

use super::{Inst, Isa, Op};

/// A count that waits for nothing.
pub(super) const ANY: u32 = 63;

/// How many accesses of each kind a wait leaves in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Counts {
    pub loads: u32,
    pub stores: u32,
    pub lds: u32,
    pub scalar: u32,
}

impl Counts {
    pub const NONE: Counts = Counts { loads: ANY, stores: ANY, lds: ANY, scalar: ANY };

    /// Waits for what either does.
    pub fn and(self, other: Counts) -> Counts {
        Counts {
            loads: self.loads.min(other.loads),
            stores: self.stores.min(other.stores),
            lds: self.lds.min(other.lds),
            scalar: self.scalar.min(other.scalar),
        }
    }

    pub fn emit(self, isa: Isa, mut emit: impl FnMut(Inst)) {
        let Counts { mut loads, mut stores, mut lds, scalar } = self;
        let mut push = |op: Op, immediate: u32| emit(Inst::immediate(op, immediate as i32));
        if isa == Isa::Gfx11 {
            if stores != ANY {
                push(Op::SWaitcntVscnt, stores);
            }
            if loads.min(lds).min(scalar) != ANY {
                push(Op::SWaitcnt, loads << 10 | lds.min(scalar) << 4 | 7);
            }
            return;
        }
        for (op, count) in [(Op::SWaitLoadcntDscnt, &mut loads), (Op::SWaitStorecntDscnt, &mut stores)] {
            if *count != ANY && lds != ANY {
                push(op, *count << 8 | lds);
                (*count, lds) = (ANY, ANY);
            }
        }
        let singles =
            [(Op::SWaitLoadcnt, loads), (Op::SWaitStorecnt, stores), (Op::SWaitDscnt, lds), (Op::SWaitKmcnt, scalar)];
        singles.into_iter().filter(|&(_, count)| count != ANY).for_each(|(op, count)| push(op, count));
    }
}

/// The operands of `s_waitcnt`.
pub(super) fn named_counts(immediate: i32) -> impl Display {
    let counts = [("vmcnt", immediate as u32 >> 10 & ANY), ("lgkmcnt", immediate as u32 >> 4 & ANY)];
    from_fn(move |f| {
        counts.iter().filter(|count| count.1 != ANY).try_for_each(|(name, count)| write!(f, " {name}({count})"))
    })
}

//! Instructions on virtual registers.

use wavesmith_wave::Class;

use crate::machine::{Access, Dpp, Modifiers, Op as Code};

pub const VECTOR: Class = Class::single(0);
pub const SCALAR: Class = Class::single(1);
pub const PAIR: Class = Class { width: 2, align: 2, ..SCALAR };
pub const QUAD: Class = Class { width: 4, align: 4, ..SCALAR };
/// Vector registers whose inactive lanes may be written too. They follow the others.
pub const WHOLE: Class = Class::single(2);

/// Where one of the hardware's inputs comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    None,
    /// The next this many inputs, which are in consecutive registers.
    Operands(u8),
    Exec,
    /// The high word of an f64, and sign-extended for another wide type.
    Constant(u32),
}

/// `scc` and `vcc` never live from one instruction to the next, so those that need them stand for short sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Only tells the allocator where its results are.
    Nothing,
    /// Sets `scc` from the first two inputs, and gives the third if it is set, else the fourth.
    Choose,
    /// Sets `scc` and branches on it.
    Branch,
    /// Sets `exec`.
    Activate,
    /// Branches on whether any lane is on.
    BranchOnAny,
    /// Runs in the lanes of a mask, which is its last input.
    Guarded,
    /// Has its last input in `vcc`.
    ReadsVcc,
    /// The address of the constant tables.
    DataAddress,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub kind: Kind,
    pub code: Code,
    /// How many of the results make up each of the hardware's.
    pub results: [u8; 2],
    /// The first input is in no slot: it only suggests its register for the result.
    pub has_suggestion: bool,
    pub slots: [Slot; 4],
    pub modifiers: Modifiers,
    pub dpp: Option<Dpp>,
    pub access: Access,
    pub offset: i32,
}

impl Op {
    #[inline]
    pub fn new(kind: Kind, code: Code) -> Op {
        let (slots, modifiers) = ([Slot::None; 4], Modifiers::plain(code));
        Op {
            kind,
            code,
            results: [0; 2],
            has_suggestion: false,
            slots,
            modifiers,
            dpp: None,
            access: Access::empty(),
            offset: 0,
        }
    }
}

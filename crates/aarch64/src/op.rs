//! The machine IR's operations on AArch64.
//!
//! An operation may stand for several instructions, and may use the [scratch registers](crate::registers).

use wavesmith_cpu::machine::op::{self, Bits};

use crate::encode::{Row, Transfer};

pub type Kind = op::Kind<Own>;
pub type Op = op::Op<Own>;
pub type Selected = wavesmith_cpu::select::Selected<Own>;

/// The operations that only AArch64 has.
///
/// No instruction here reads an operand from memory. So an operation with a [`Check`](op::Check), the shared `Window`
/// too, has the check's limit and the region's address as inputs, which a loop can keep in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Own {
    /// One row of a table, with its immediates. Its registers are the result and then the inputs, but for an input that
    /// the result is tied to, and for all after the first of a tuple.
    Plain(&'static Row, [u8; 2]),
    /// `(off, on, mask)`, in whichever form needs no move.
    Blend,
    /// `(word, a, b)`. Gives the address `a` if the word is zero, and `b` otherwise.
    IfZero,
    /// `(address)`. Gives the address itself.
    Address,
    /// `(address)`
    Load(Transfer),
    /// `(address, vector)`
    Store(Transfer),
    /// `(address[, vector])`. A row that takes no displacement, with its immediate if it has one: a load of structures,
    /// or of one lane into the vector.
    LoadElements(&'static Row, u8),
    /// `(address, values...)`, or with a check `(offset, limit, base[, lanes], values...)`. `lanes` has a byte of ones
    /// for each active lane, repeated to fill 64 bits. The slow path takes over unless all are active and inside.
    StoreStrip { strip: Strip, check: Option<u32>, is_masked: bool },
    /// `(offsets, base[, lanes])`. Gives each lane the element at its offset, zero-extended. With a bit for each lane,
    /// those that are off read nothing and get zero.
    Gather(Bits),
    /// `(offsets, base[, limit][, lanes], values...)`. Stores each active lane's element, or its record of `fields`.
    Scatter { element: Bits, fields: u8, check: Option<u32>, lanes: Lanes },
}

/// Lanes that lie end to end in memory. Each is one element, and they come packed in one or two registers. Or each is a
/// structure of words, which come in a tuple with a register for each field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strip {
    pub element: Bits,
    pub lanes: u8,
    pub fields: u8,
}

impl Strip {
    pub fn bytes(self) -> u32 {
        self.element.bytes() * u32::from(self.lanes * self.fields)
    }
}

/// The active lanes of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// A bit for each.
    Known(u8),
    /// An input has those bits.
    Given,
}

pub fn cycles(op: &Op) -> u16 {
    match op.kind {
        Kind::Own(Own::Gather(_)) => 12,
        Kind::Own(Own::Plain(row, _)) if row.text.starts_with("fdiv") || row.text.starts_with("fsqrt") => 10,
        _ if op.address.is_some() => 5,
        Kind::Own(Own::Plain(row, _)) if row.text.starts_with('f') => 4,
        Kind::Own(_) | Kind::Window(_) | Kind::Multiply => 2,
        _ => 1,
    }
}

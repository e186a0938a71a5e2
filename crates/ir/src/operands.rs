//! An instruction's operands by name. Each name asserts that the operation has such an operand.

use crate::{Inst, Op, Value};

impl Inst {
    /// The first operand of a unary operation, a conversion or a subgroup operation.
    #[inline]
    pub fn input(&self) -> Value {
        debug_assert!(self.op.arity() == 1 || self.op == Op::Shuffle, "{:?}", self.op);
        self.args[0]
    }

    /// The first of two operands, or the first factor of a multiply-add.
    #[inline]
    pub fn left(&self) -> Value {
        self.sides()[0]
    }

    /// The second of two operands, or the second factor of a multiply-add.
    #[inline]
    pub fn right(&self) -> Value {
        self.sides()[1]
    }

    #[inline]
    pub fn sides(&self) -> [Value; 2] {
        debug_assert!(self.op.arity() >= 2 && !self.op.is_access() && self.op != Op::Select, "{:?}", self.op);
        [self.args[0], self.args[1]]
    }

    /// What a multiply-add adds to its product.
    #[inline]
    pub fn addend(&self) -> Value {
        debug_assert_eq!(self.op, Op::Fma);
        self.args[2]
    }

    /// The boolean of an `If` or a `Select`.
    #[inline]
    pub fn condition(&self) -> Value {
        debug_assert!(matches!(self.op, Op::If | Op::Select), "{:?}", self.op);
        self.args[0]
    }

    /// What a `Select` gives where its condition holds, and where it doesn't.
    #[inline]
    pub fn arms(&self) -> [Value; 2] {
        debug_assert_eq!(self.op, Op::Select);
        [self.args[1], self.args[2]]
    }

    /// The number of the lane that a `Shuffle` reads.
    #[inline]
    pub fn source_lane(&self) -> Value {
        debug_assert_eq!(self.op, Op::Shuffle);
        self.args[1]
    }

    /// An access's region or device address.
    #[inline]
    pub fn base(&self) -> Value {
        self.base_and_offset()[0]
    }

    /// An access's offset from its base, without its displacement.
    #[inline]
    pub fn offset(&self) -> Value {
        self.base_and_offset()[1]
    }

    #[inline]
    pub fn base_and_offset(&self) -> [Value; 2] {
        debug_assert!(self.op.is_access(), "{:?}", self.op);
        [self.args[0], self.args[1]]
    }

    /// The value that a store writes, or that an atomic brings to memory.
    #[inline]
    pub fn stored(&self) -> Value {
        debug_assert!(self.op.is_access() && self.op != Op::Load, "{:?}", self.op);
        self.args[2]
    }

    /// What a `CompareExchange` must find in memory.
    #[inline]
    pub fn expected(&self) -> Value {
        debug_assert_eq!(self.op, Op::CompareExchange);
        self.args[3]
    }

    /// The same unary operation, conversion or subgroup operation on another value.
    #[must_use]
    pub fn with_input(mut self, input: Value) -> Inst {
        debug_assert!(self.op.arity() == 1 || self.op == Op::Shuffle, "{:?}", self.op);
        self.args[0] = input;
        self
    }

    /// The same access at another base and offset.
    #[must_use]
    pub fn with_base_and_offset(mut self, [base, offset]: [Value; 2]) -> Inst {
        debug_assert!(self.op.is_access(), "{:?}", self.op);
        (self.args[0], self.args[1]) = (base, offset);
        self
    }

    #[must_use]
    pub fn with_base(self, base: Value) -> Inst {
        self.with_base_and_offset([base, self.offset()])
    }

    #[must_use]
    pub fn with_offset(self, offset: Value) -> Inst {
        self.with_base_and_offset([self.base(), offset])
    }

    #[must_use]
    pub fn with_stored(mut self, stored: Value) -> Inst {
        debug_assert!(self.op.is_access() && self.op != Op::Load, "{:?}", self.op);
        self.args[2] = stored;
        self
    }
}

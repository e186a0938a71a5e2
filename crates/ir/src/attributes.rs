//! What an instruction keeps in `aux` and in its immediate, by name.

use crate::{AtomicOp, Builtin, Inst, LoopHint, Op, Scope, Ty, Value, Width};

/// The bit of an atomic's `aux` that says it is made [once](Inst::once).
const ONCE: u8 = 0x80;

impl Inst {
    pub fn atomic(op: AtomicOp, ty: Ty, [base, offset]: [Value; 2], operand: Value) -> Inst {
        Inst::new(Op::Atomic, ty, &[base, offset, operand]).with_aux(op as u8)
    }

    pub fn fence(scope: Scope) -> Inst {
        Inst::new(Op::Fence, Ty::Void, &[]).with_aux(scope as u8)
    }

    /// A fence that only releases: later loads need not see what others have stored.
    pub fn release_fence(scope: Scope) -> Inst {
        Inst::fence(scope).with_aux(scope as u8 + Scope::ALL.len() as u8)
    }

    /// The ballot of lanes `32 * word` and up.
    pub fn ballot(holds: Value, word: u32) -> Inst {
        Inst::new(Op::Ballot, Ty::I32, &[holds]).with_imm(word)
    }

    /// The same atomic or compare-exchange, made once for the whole wave. Its lanes must agree on the operands, and all
    /// get the result. Only lowering for a CPU makes it.
    #[must_use]
    pub fn once(self) -> Inst {
        debug_assert!(matches!(self.op, Op::Atomic | Op::CompareExchange), "{:?}", self.op);
        self.with_aux(self.aux | ONCE)
    }

    #[inline]
    pub fn is_once(&self) -> bool {
        matches!(self.op, Op::Atomic | Op::CompareExchange) && self.aux & ONCE != 0
    }

    /// The part of `aux` that picks one of the operation's kinds.
    #[inline]
    pub(crate) fn kind(&self) -> u8 {
        if self.is_once() { self.aux & !ONCE } else { self.aux }
    }

    pub fn builtin(&self) -> Builtin {
        Builtin::ALL[self.aux as usize]
    }

    pub fn atomic_op(&self) -> AtomicOp {
        AtomicOp::ALL[self.kind() as usize]
    }

    /// An access's width; an atomic's is always `Full`.
    #[inline]
    pub fn width(&self) -> Width {
        if matches!(self.op, Op::Load | Op::Store | Op::CompareExchange) {
            Width::ALL[self.kind() as usize]
        } else {
            Width::Full
        }
    }

    /// The operation with which a reduction or a scan combines lanes.
    pub fn combiner(&self) -> Op {
        Op::ALL[self.aux as usize]
    }

    /// The invocations among which a `Fence` orders memory.
    #[inline]
    pub fn scope(&self) -> Scope {
        debug_assert_eq!(self.op, Op::Fence);
        Scope::ALL[self.aux as usize % Scope::ALL.len()]
    }

    /// Whether a `Barrier` or a `Fence` acquires, as well as releasing.
    #[inline]
    pub fn acquires(&self) -> bool {
        debug_assert!(matches!(self.op, Op::Barrier | Op::Fence));
        usize::from(self.aux) < Scope::ALL.len()
    }

    #[inline]
    pub fn loop_hint(&self) -> LoopHint {
        debug_assert_eq!(self.op, Op::Loop);
        LoopHint::ALL[self.aux as usize]
    }

    /// For each operand of a `Dot4`, whether its bytes are signed.
    #[inline]
    pub fn signed_bytes(&self) -> [bool; 2] {
        debug_assert_eq!(self.op, Op::Dot4);
        [self.aux & 1 != 0, self.aux & 2 != 0]
    }

    /// An access's constant displacement.
    #[inline]
    pub fn displacement(&self) -> u32 {
        if self.op == Op::CompareExchange { 0 } else { self.imm() }
    }

    /// Which of the function's regions a `Region` stands for.
    #[inline]
    pub fn region_index(&self) -> usize {
        debug_assert_eq!(self.op, Op::Region);
        self.imm() as usize
    }

    /// Which of each branch's arguments a `Param` takes.
    #[inline]
    pub fn position(&self) -> usize {
        debug_assert_eq!(self.op, Op::Param);
        self.imm() as usize
    }

    /// How many neighbouring lanes a `Reduce` combines.
    #[inline]
    pub fn cluster(&self) -> u32 {
        debug_assert_eq!(self.op, Op::Reduce);
        self.imm()
    }

    /// Which 32 lanes a `Ballot` covers.
    #[inline]
    pub fn ballot_word(&self) -> u32 {
        debug_assert_eq!(self.op, Op::Ballot);
        self.imm()
    }

    #[must_use]
    pub fn with_displacement(self, displacement: u32) -> Inst {
        debug_assert!(matches!(self.op, Op::Load | Op::Store | Op::Atomic), "{:?}", self.op);
        self.with_imm(displacement)
    }

    #[must_use]
    pub fn with_width(self, width: Width) -> Inst {
        debug_assert!(matches!(self.op, Op::Load | Op::Store | Op::CompareExchange), "{:?}", self.op);
        self.with_aux(width as u8)
    }

    #[must_use]
    pub fn with_combiner(self, combiner: Op) -> Inst {
        debug_assert!(matches!(self.op, Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan), "{:?}", self.op);
        self.with_aux(combiner as u8)
    }

    /// A scan has no clusters, and takes 0.
    #[must_use]
    pub fn with_cluster(self, lanes: u32) -> Inst {
        debug_assert!(self.op == Op::Reduce || lanes == 0, "{:?}", self.op);
        self.with_imm(lanes)
    }
}

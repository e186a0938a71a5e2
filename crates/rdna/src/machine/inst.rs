//! Instructions on physical registers, and blocks of them.

use std::ops::Range;

use super::{Field, Flags, Format, Op, Operand, Type, Unit, Wave};

bitflags::bitflags! {
    /// How memory is accessed.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Access: u8 {
        /// A load or store that is coherent across the device, as every atomic is.
        const COHERENT = 1;
        /// A load from memory that the kernel never writes, which may move across stores and barriers.
        const INVARIANT = 2;
        /// Stays in order with all other accesses.
        const VOLATILE = 4;
    }
}

/// The lane from which each lane takes its first input. Rows have 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    /// Two bits for each lane of a quad.
    Quad(u8),
    /// From this many lanes lower, 1 to 15.
    RowShiftRight(u8),
    RowMirror,
    RowHalfMirror,
}

/// Data-parallel primitives: a shuffle as part of a vector operation on 32 bits or less, whose first two inputs are
/// vector registers, and which has no literal. A lane that is not written keeps its old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    pub shuffle: Shuffle,
    /// The rows that are written in the high four bits, and the quads of each row in the low four.
    pub written: u8,
    /// A lane whose source is missing or inactive reads 0, instead of not being written.
    pub zero_missing: bool,
}

impl Dpp {
    pub const fn new(shuffle: Shuffle) -> Dpp {
        Dpp { shuffle, written: 0xff, zero_missing: false }
    }
}

/// Bit N of each mask is for input N.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub neg: u8,
    /// On packed operations, negates the high half, and `neg` only the low one.
    pub abs: u8,
    /// Takes a 16-bit input from the high half; bit 3 puts a 16-bit result there. On packed operations, the half
    /// that goes into the low result.
    pub op_sel: u8,
    /// On packed operations, the half that goes into the high result. [`Inst::new`] makes it the high one.
    pub op_sel_hi: u8,
    pub clamp: bool,
}

impl Modifiers {
    /// None, but for what the operation needs to have its plain meaning.
    #[inline]
    pub fn plain(op: Op) -> Modifiers {
        let packed = op.format() == Format::Vop3p && op.inputs()[0] != Type::Mixed;
        Modifiers { op_sel_hi: if packed { 7 } else { 0 }, ..Modifiers::default() }
    }
}

/// How an instruction is encoded, where its operation leaves a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Shortest,
    Vop3,
    /// The first half of a dual instruction. The second follows.
    DualX,
    DualY,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub modifiers: Modifiers,
    pub dpp: Option<Dpp>,
    pub access: Access,
    /// A memory access's offset in bytes, within [`Isa::offsets`](super::Isa::offsets), or a scalar instruction's immediate.
    pub offset: i32,
    pub(super) results: [Field; 2],
    pub(super) inputs: [Field; 4],
    pub(super) literal: u32,
    pub(super) form: Form,
    /// The caller's mark, or 0. It goes wherever the instruction does.
    pub tag: u16,
}

const _: () = assert!(size_of::<Inst>() <= 36);

/// Consecutive registers, numbered as in [`Field`].
pub(super) type Span = Range<usize>;

impl Inst {
    /// Operands are in the order of the operation's row; those left off are [`Operand::None`].
    ///
    /// Inputs of vector arithmetic may be of any kind in any position, within [`Op::scalar_limit`]. Constants that
    /// are not [inline](Type::inline) must share one [literal](Type::literal). `finish` reports what breaks a rule.
    #[inline]
    pub fn new(op: Op, results: &[Operand], inputs: &[Operand]) -> Inst {
        let mut literal = None;
        let mut field = |operand: Operand, ty: Type| match operand {
            Operand::None => Field::NULL,
            Operand::Sgpr(number) => Field(number.into()),
            Operand::Vgpr(number) => Field(Field::V0.0 + u16::from(number)),
            Operand::Constant(bits) => ty.inline(bits).unwrap_or_else(|| match ty.literal(bits) {
                Some(word) if *literal.get_or_insert(word) == word => Field::LITERAL,
                _ => Field::UNENCODABLE,
            }),
        };
        debug_assert!(results.len() <= op.results().len() && inputs.len() <= op.inputs().len(), "{op:?}");
        let mut inst = Inst::immediate(op, 0);
        for ((slot, &operand), &ty) in inst.results.iter_mut().zip(results).zip(op.results()) {
            *slot = field(operand, ty);
        }
        for ((slot, &operand), &ty) in inst.inputs.iter_mut().zip(inputs).zip(op.inputs()) {
            *slot = field(operand, ty);
        }
        inst.literal = literal.unwrap_or(0);
        inst
    }

    #[inline]
    pub(super) fn immediate(op: Op, offset: i32) -> Inst {
        Inst {
            op,
            modifiers: Modifiers::plain(op),
            dpp: None,
            access: Access::empty(),
            offset,
            results: [Field::NULL; 2],
            inputs: [Field::NULL; 4],
            literal: 0,
            form: Form::Shortest,
            tag: 0,
        }
    }

    #[inline]
    pub fn with_offset(self, offset: i32) -> Inst {
        Inst { offset, ..self }
    }

    #[inline]
    pub fn with_access(self, access: Access) -> Inst {
        Inst { access, ..self }
    }

    #[inline]
    pub fn with_modifiers(self, modifiers: Modifiers) -> Inst {
        Inst { modifiers, ..self }
    }

    #[inline]
    pub(super) fn has_literal(&self) -> bool {
        self.inputs.contains(&Field::LITERAL)
    }

    #[inline]
    pub(super) fn input_type(&self, index: usize) -> Type {
        let whole_address = index == 0 && self.op.format() == Format::Global && self.inputs[1] == Field::NULL;
        if whole_address { Type::B64 } else { self.op.inputs()[index] }
    }

    /// Visits the registers that are read, but for `exec` as the mask of active lanes.
    #[inline]
    pub(super) fn reads(&self, wave: Wave, mut visit: impl FnMut(Span)) {
        let mut visit = |field: Field, ty: Type| {
            if field.is_register() {
                visit(field.span(ty, wave));
            }
        };
        for index in 0..self.op.inputs().len() {
            visit(self.inputs[index], self.input_type(index));
        }
        if self.op.has(Flags::MERGES) || self.dpp.is_some() {
            visit(self.results[0], self.op.results()[0]);
        }
        if self.op.has(Flags::READS_SCC) {
            visit(Field::SCC, Type::B32);
        } else if self.op.has(Flags::READS_VCC) {
            visit(Field::VCC, Type::Mask);
        } else if self.op.has(Flags::WRITES_EXEC) {
            visit(Field::EXEC, self.op.results()[0]);
        }
    }

    #[inline]
    pub(super) fn writes(&self, wave: Wave, mut visit: impl FnMut(Span)) {
        for (&field, &ty) in self.results.iter().zip(self.op.results()) {
            if field != Field::NULL {
                visit(field.span(ty, wave));
            }
        }
        if self.op.has(Flags::WRITES_SCC) {
            visit(Field::SCC.span(Type::B32, wave));
        }
        if self.op.has(Flags::WRITES_EXEC) {
            visit(Field::EXEC.span(self.op.results()[0], wave));
        }
    }

    #[inline]
    pub(super) fn writes_exec(&self) -> bool {
        self.op.has(Flags::WRITES_EXEC) || self.results.iter().any(|field| field.0 & !1 == Field::EXEC.0)
    }

    #[inline]
    pub(super) fn is_memory(&self) -> bool {
        matches!(self.op.unit(), Unit::ScalarMemory | Unit::Lds | Unit::VectorMemory)
    }
}

impl Field {
    #[inline]
    pub(super) fn span(self, ty: Type, wave: Wave) -> Span {
        usize::from(self.0)..usize::from(self.0 + ty.registers(wave))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    SccClear,
    SccSet,
    VccZero,
    VccNonzero,
    ExecZero,
    ExecNonzero,
}

impl Condition {
    pub(super) fn registers(self, wave: Wave) -> Span {
        match self {
            Condition::SccClear | Condition::SccSet => Field::SCC.span(Type::B32, wave),
            Condition::VccZero | Condition::VccNonzero => Field::VCC.span(Type::Mask, wave),
            Condition::ExecZero | Condition::ExecNonzero => Field::EXEC.span(Type::Mask, wave),
        }
    }

    /// The branches that are taken when it holds, and when it does not.
    pub(super) fn branches(self) -> [Op; 2] {
        match self {
            Condition::SccClear => [Op::SCbranchScc0, Op::SCbranchScc1],
            Condition::SccSet => [Op::SCbranchScc1, Op::SCbranchScc0],
            Condition::VccZero => [Op::SCbranchVccz, Op::SCbranchVccnz],
            Condition::VccNonzero => [Op::SCbranchVccnz, Op::SCbranchVccz],
            Condition::ExecZero => [Op::SCbranchExecz, Op::SCbranchExecnz],
            Condition::ExecNonzero => [Op::SCbranchExecnz, Op::SCbranchExecz],
        }
    }
}

/// How a block ends. Blocks are named by their index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    End,
    Jump(u32),
    /// To the first block if the condition holds, else to the second.
    Branch(Condition, u32, u32),
}

/// Blocks are laid out in their order, and the first is the entry. Empty blocks and jumps to the next cost nothing.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub insts: Vec<Inst>,
    pub exit: Exit,
}

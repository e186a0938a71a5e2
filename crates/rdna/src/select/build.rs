//! Emits instructions, and brings their operands within the hardware's limits.

use smallvec::SmallVec;
use wavesmith_ir::{Value, Width};
use wavesmith_wave::{BlockId, Class, Constraint, Effect, Operand, Reg};

use super::Selector;
use crate::machine::{Flags, Op as Code, Type};
use crate::op::{Kind, Op, SCALAR, Slot, VECTOR, WHOLE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    Reg(Reg),
    /// As a mask, either no lane or all.
    Const(u32),
}

impl Word {
    pub const ZERO: Word = Word::Const(0);
    pub const ONES: Word = Word::Const(u32::MAX);

    /// A constant's low and high words.
    pub fn pair(bits: u64) -> [Word; 2] {
        [Word::Const(bits as u32), Word::Const((bits >> 32) as u32)]
    }
}

/// How a number that is narrower than a word fills the bits above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    Zero,
    Sign,
}

impl From<Width> for Extension {
    fn from(width: Width) -> Extension {
        if width.is_signed() { Extension::Sign } else { Extension::Zero }
    }
}

/// An input of vector arithmetic. Only a wide one has a second word.
#[derive(Clone, Copy, Debug)]
pub struct Arg {
    pub words: [Word; 2],
    pub neg: bool,
    pub abs: bool,
    /// It is 16 bits wide, and in the word's high half.
    pub high: bool,
    /// It is an f16, for an operation that would otherwise take an f32.
    pub half: bool,
}

impl From<[Word; 2]> for Arg {
    fn from(words: [Word; 2]) -> Arg {
        Arg { words, neg: false, abs: false, high: false, half: false }
    }
}

impl From<Word> for Arg {
    fn from(word: Word) -> Arg {
        [word, Word::ZERO].into()
    }
}

impl From<u32> for Arg {
    fn from(bits: u32) -> Arg {
        Word::Const(bits).into()
    }
}

impl std::ops::Neg for Arg {
    type Output = Arg;

    fn neg(self) -> Arg {
        Arg { neg: !self.neg, ..self }
    }
}

/// Emits vector arithmetic, and gives the first word of its result.
macro_rules! valu {
    ($selector:ident, $code:expr, $($arg:expr),*) => {{
        let args = [$($crate::select::build::Arg::from($arg)),*];
        $selector.vector($code, &args)[0]
    }};
}
pub(super) use valu;

/// An instruction whose inputs are being listed.
pub struct Draft {
    pub op: Op,
    pub inputs: SmallVec<[Operand; 8]>,
    filled: usize,
}

impl Draft {
    #[inline]
    pub fn new(kind: Kind, code: Code) -> Draft {
        Draft { op: Op::new(kind, code), inputs: SmallVec::new(), filled: 0 }
    }

    #[inline]
    pub fn slot(&mut self, slot: Slot) {
        self.op.slots[self.filled] = slot;
        self.filled += 1;
    }

    /// An input in consecutive registers, or an absent one.
    #[inline]
    pub fn regs(&mut self, regs: &[Reg]) {
        self.slot(if regs.is_empty() { Slot::None } else { Slot::Operands(regs.len() as u8) });
        self.inputs.extend(tuple(regs, Constraint::Any));
    }

    #[inline]
    pub fn word(&mut self, word: Word) {
        match word {
            Word::Reg(reg) => self.regs(&[reg]),
            Word::Const(bits) => self.slot(Slot::Constant(bits)),
        }
    }
}

pub fn tuple(regs: &[Reg], first: Constraint) -> impl Iterator<Item = Operand> {
    regs.iter().enumerate().map(move |(index, reg)| reg.with(if index == 0 { first } else { Constraint::Follows }))
}

/// A construct, as a number. What was emitted inside it is available until it closes.
#[derive(Clone, Copy)]
pub struct Scope(u32);

pub struct Scopes {
    is_open: Vec<bool>,
    /// Each with the start of its innermost loop.
    stack: Vec<(Scope, Value)>,
    /// For each register, a copy in the other file.
    twins: Vec<Option<(Reg, Scope)>>,
}

impl Default for Scopes {
    fn default() -> Scopes {
        Scopes { is_open: vec![true], stack: vec![(Scope(0), Value(0))], twins: Vec::new() }
    }
}

impl Scopes {
    pub fn open(&mut self, loop_start: Option<Value>) {
        self.stack.push((Scope(self.is_open.len() as u32), loop_start.unwrap_or(self.loop_start())));
        self.is_open.push(true);
    }

    pub fn close(&mut self) {
        let closed = self.current();
        self.is_open[closed.0 as usize] = false;
        self.stack.pop();
    }

    pub fn current(&self) -> Scope {
        self.stack[self.stack.len() - 1].0
    }

    pub fn loop_start(&self) -> Value {
        self.stack[self.stack.len() - 1].1
    }

    pub fn available<T>(&self, entry: Option<(T, Scope)>) -> Option<T> {
        entry.filter(|(_, scope)| self.is_open[scope.0 as usize]).map(|(item, _)| item)
    }

    fn twin(&self, reg: Reg) -> Option<Reg> {
        self.available(*self.twins.get(reg.index())?)
    }

    fn set_twin(&mut self, reg: Reg, twin: Reg) {
        if self.twins.len() <= reg.index() {
            self.twins.resize(reg.index() + 64, None);
        }
        self.twins[reg.index()] = Some((twin, self.current()));
    }
}

/// The scalar registers and the literal that a vector instruction reads.
struct Bus {
    room: usize,
    regs: [Option<Reg>; 2],
    literal: Option<u32>,
}

impl Bus {
    fn take(&mut self) -> bool {
        let has_room = self.room > 0;
        self.room -= usize::from(has_room);
        has_room
    }

    fn admits(&mut self, reg: Reg) -> bool {
        if !self.regs.contains(&Some(reg)) && self.take() {
            self.regs[self.room] = Some(reg);
        }
        self.regs.contains(&Some(reg))
    }

    fn admits_constant(&mut self, ty: Type, bits: u64) -> bool {
        if ty.inline(bits).is_some() {
            return true;
        }
        let Some(word) = ty.literal(bits) else { return false };
        if self.literal.is_none() && self.take() {
            self.literal = Some(word);
        }
        self.literal == Some(word)
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn is_vector(&self, word: Word) -> bool {
        matches!(word, Word::Reg(reg) if self.program.class(reg).file != SCALAR.file)
    }

    /// The word as the scalar unit can read it, if that takes no instruction.
    #[inline]
    pub(super) fn as_scalar(&self, word: Word) -> Option<Word> {
        match word {
            Word::Reg(reg) if self.is_vector(word) => self.scopes.twin(reg).map(Word::Reg),
            _ => Some(word),
        }
    }

    pub(super) fn constant_reg(&mut self, class: Class, bits: u32) -> Reg {
        *self.constants.entry((class, bits)).or_insert_with(|| self.program.add_constant(class, bits))
    }

    /// A word of a class's file, in a register.
    pub(super) fn reg(&mut self, class: Class, word: Word) -> Reg {
        match word {
            Word::Reg(reg) => reg,
            Word::Const(bits) => self.constant_reg(class, bits),
        }
    }

    pub(super) fn word_of(&self, reg: Reg) -> Word {
        self.program.constant(reg).map_or(Word::Reg(reg), Word::Const)
    }

    pub(super) fn in_vector(&mut self, word: Word) -> Reg {
        match word {
            Word::Reg(reg) if self.is_vector(word) => reg,
            _ if self.vector_class == WHOLE => self.copy(WHOLE, word),
            Word::Const(bits) => self.constant_reg(VECTOR, bits),
            Word::Reg(reg) => self.scopes.twin(reg).unwrap_or_else(|| {
                let twin = self.copy(VECTOR, word);
                self.scopes.set_twin(reg, twin);
                twin
            }),
        }
    }

    /// A uniform word as a constant or in a scalar register.
    pub(super) fn in_scalar(&mut self, word: Word) -> Word {
        self.as_scalar(word).unwrap_or_else(|| {
            let reg = self.in_vector(word);
            let twin = self.simple(Code::VReadfirstlaneB32, SCALAR, &[word]);
            self.scopes.set_twin(reg, twin);
            Word::Reg(twin)
        })
    }

    pub(super) fn scalar_reg(&mut self, word: Word) -> Reg {
        let word = self.in_scalar(word);
        self.reg(SCALAR, word)
    }

    pub(super) fn copy(&mut self, class: Class, word: Word) -> Reg {
        self.simple(Code::VMovB32, class, &[word])
    }

    /// An instruction whose inputs are known to be within its limits.
    pub(super) fn simple(&mut self, code: Code, class: Class, inputs: &[Word]) -> Reg {
        let mut draft = Draft::new(Kind::Plain, code);
        inputs.iter().for_each(|&word| draft.word(word));
        self.compute(draft, class, Constraint::Any)
    }

    /// Emits an instruction that has one result and no effect.
    pub(super) fn compute(&mut self, mut draft: Draft, class: Class, constraint: Constraint) -> Reg {
        let result = self.program.add_reg(class);
        draft.op.results[0] = 1;
        self.push(&draft, Effect::None, &[result.with(constraint)]);
        result
    }

    #[inline]
    pub(super) fn push(&mut self, draft: &Draft, effect: Effect, results: &[Operand]) {
        let block = if self.entry.is_growing { BlockId(0) } else { self.program.last_block() };
        self.program.push(block, draft.op, effect, results, &draft.inputs);
    }

    /// Adds inputs of a scalar instruction, which has room for one literal.
    pub(super) fn scalar_inputs(&mut self, draft: &mut Draft, words: &[Word]) {
        let mut literal = None;
        for &word in words {
            match self.in_scalar(word) {
                Word::Const(bits)
                    if Type::B32.inline(bits.into()).is_none() && *literal.get_or_insert(bits) != bits =>
                {
                    draft.regs(&[self.constant_reg(SCALAR, bits)]);
                }
                word => draft.word(word),
            }
        }
    }

    pub(super) fn scalar(&mut self, code: Code, words: &[Word]) -> Word {
        let mut draft = Draft::new(Kind::Plain, code);
        self.scalar_inputs(&mut draft, words);
        Word::Reg(self.compute(draft, SCALAR, Constraint::Any))
    }

    /// Emits vector arithmetic. Gives the first result's two words, and then the second result.
    pub(super) fn vector(&mut self, code: Code, args: &[Arg]) -> [Word; 3] {
        let mut draft = self.vector_draft(code, args);
        // A multiply-add that overwrites its addend has a short form, which can also issue in pairs.
        if let (Code::VFmaF32 | Code::VFmaF16, [_, _, addend]) = (code, args)
            && self.is_vector(addend.words[0])
        {
            draft.inputs.insert(0, self.in_vector(addend.words[0]).any());
            draft.op.has_suggestion = true;
        }
        self.finish_vector(draft)
    }

    pub(super) fn wide(&mut self, code: Code, args: &[Arg]) -> [Word; 2] {
        let [low, high, _] = self.vector(code, args);
        [low, high]
    }

    pub(super) fn finish_vector(&mut self, mut draft: Draft) -> [Word; 3] {
        let (code, mut words) = (draft.op.code, [Word::ZERO; 3]);
        let mut results = SmallVec::<[Operand; 3]>::new();
        for (index, &ty) in code.results().iter().enumerate() {
            let class = match ty {
                Type::Mask => self.mask_class,
                _ if code.has(Flags::SCALAR_RESULT) => SCALAR,
                _ => self.vector_class,
            };
            draft.op.results[index] = if matches!(ty, Type::B64 | Type::F64) { 2 } else { 1 };
            for part in 0..draft.op.results[index] as usize {
                let reg = self.program.add_reg(class);
                words[2 * index + part] = Word::Reg(reg);
                results.push(reg.with(match part {
                    1 => Constraint::Follows,
                    _ if code.has(Flags::EARLY_CLOBBER) => Constraint::EarlyClobber,
                    _ => Constraint::Any,
                }));
            }
        }
        self.push(&draft, Effect::None, &results);
        words
    }

    pub(super) fn vector_draft(&mut self, code: Code, args: &[Arg]) -> Draft {
        let (mut draft, types) = (Draft::new(Kind::Plain, code), code.inputs());
        draft.op.modifiers.clamp = std::mem::take(&mut self.clamps);
        let masks = usize::from(types.last() == Some(&Type::Mask));
        let room = if code.has(Flags::READS_VCC) { 0 } else { code.scalar_limit() - masks };
        let mut bus = Bus { room, regs: [None; 2], literal: None };
        for (index, (arg, &ty)) in args.iter().zip(types).enumerate() {
            let modifiers = &mut draft.op.modifiers;
            modifiers.neg |= u8::from(arg.neg) << index;
            modifiers.abs |= u8::from(arg.abs) << index;
            modifiers.op_sel |= u8::from(arg.high) << index;
            modifiers.op_sel_hi |= u8::from(arg.half && ty == Type::Mixed) << index;
            match (ty, arg.words[0]) {
                (Type::Mask, word) => draft.regs(&[self.reg(self.mask_class, word)]),
                (Type::B64 | Type::F64, _) => self.wide_input(&mut draft, &mut bus, ty, arg.words),
                (_, Word::Const(bits))
                    if !(arg.high || arg.half && ty == Type::Mixed) && bus.admits_constant(ty, bits.into()) =>
                {
                    draft.slot(Slot::Constant(if ty.is_half() { bits & 0xffff } else { bits }));
                }
                (_, word) if self.is_vector(word) => draft.word(word),
                (_, word) => {
                    let reg = self.reg(SCALAR, word);
                    draft.regs(&[if bus.admits(reg) { reg } else { self.in_vector(word) }]);
                }
            }
        }
        draft
    }

    fn wide_input(&mut self, draft: &mut Draft, bus: &mut Bus, ty: Type, words: [Word; 2]) {
        if let ([Word::ZERO, Word::Const(high)], Type::F64) = (words, ty)
            && bus.admits_constant(ty, u64::from(high) << 32)
        {
            draft.slot(Slot::Constant(high));
        } else if !words.iter().any(|&word| self.is_vector(word)) && bus.take() {
            let first = draft.inputs.len();
            draft.regs(&words.map(|word| self.reg(SCALAR, word)));
            draft.inputs[first].constraint = Constraint::Aligned(2);
        } else {
            draft.regs(&words.map(|word| self.in_vector(word)));
        }
    }

    /// One wide scalar register made of several.
    pub(super) fn gather(&mut self, class: Class, parts: &[Reg]) -> Reg {
        let mut draft = Draft::new(Kind::Nothing, Code::SNop);
        draft.inputs.extend(tuple(parts, Constraint::Aligned(class.align)));
        self.compute(draft, class, Constraint::Tied(0))
    }
}

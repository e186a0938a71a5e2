//! Short ways to emit machine operations and name constants.

use smallvec::SmallVec;
use wavesmith_ir::Space;
use wavesmith_wave::{Class, Constraint, Effect, Operand, Reg};

use super::Selector;
use crate::encode::table::{self, Encoding, Form, Memory};
use crate::encode::{Bits, Size};
use crate::frame::Entry;
use crate::op::{Address, Base, Constant, GENERAL, Kind, MASK, MAX_LANES, Masking, Op, VECTOR};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Twin {
    /// The mask with the other lanes on.
    Complement,
    /// The lanes' low 16 bits, side by side.
    CompactShorts,
    /// Every other word of this register and another, from this one on.
    Unzipped(Reg, usize),
    /// The lower or the upper words of each 16 bytes of this register and another, in alternation.
    Unpacked(Reg, bool),
}

/// A place in memory.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub reg: Option<Reg>,
    pub base: Base,
    pub displacement: i32,
}

impl Pointer {
    pub fn frame(offset: u32) -> Pointer {
        Pointer { reg: None, base: Base::Frame, displacement: offset as i32 }
    }

    pub fn to(reg: Reg) -> Pointer {
        Pointer { reg: Some(reg), base: Base::Pointer, displacement: 0 }
    }

    #[must_use]
    pub fn plus(self, bytes: i32) -> Pointer {
        Pointer { displacement: self.displacement.wrapping_add(bytes), ..self }
    }
}

/// A vector instruction in the making.
#[derive(Clone, Copy)]
pub(super) struct Vector {
    encoding: &'static Encoding,
    size: Option<Size>,
    immediate: Option<u8>,
    mask: Option<(Reg, Masking)>,
    class: Class,
}

impl From<&'static Encoding> for Vector {
    fn from(encoding: &'static Encoding) -> Vector {
        Vector { encoding, size: None, immediate: None, mask: None, class: VECTOR }
    }
}

pub(super) trait Modifiers: Into<Vector> {
    fn sized(self, size: Size) -> Vector {
        Vector { size: Some(size), ..self.into() }
    }

    fn with(self, immediate: u8) -> Vector {
        Vector { immediate: Some(immediate), ..self.into() }
    }

    fn masked(self, mask: Option<Reg>, masking: Masking) -> Vector {
        Vector { mask: mask.map(|mask| (mask, masking)), ..self.into() }
    }

    fn giving(self, class: Class) -> Vector {
        Vector { class, ..self.into() }
    }
}

impl<T: Into<Vector>> Modifiers for T {}

type Operands = SmallVec<[Operand; 5]>;

impl Selector<'_> {
    pub(super) fn push(&mut self, op: impl Into<Op>, effect: Effect, results: &[Operand], inputs: &[Operand]) {
        let block = self.detour.unwrap_or_else(|| self.out.program.last_block());
        let is_literal = |(input, position): (&Operand, u8)| {
            Some((position, self.known_word(input.reg).filter(|_| input.constraint == Constraint::Memory)?))
        };
        let Some(literal) = inputs.iter().zip(0..).find_map(is_literal) else {
            return self.out.program.push(block, op.into(), effect, results, inputs);
        };
        let mut inputs = Operands::from_slice(inputs);
        inputs.remove(literal.0.into());
        self.out.program.push(block, Op { literal: Some(literal), ..op.into() }, effect, results, &inputs);
    }

    pub(super) fn new_reg(&mut self, class: Class) -> Reg {
        self.out.program.add_reg(class)
    }

    pub(super) fn temporary(&mut self, class: Class) -> Operand {
        self.new_reg(class).with(Constraint::EarlyClobber)
    }

    pub(super) fn compute_as(&mut self, op: impl Into<Op>, class: Class, place: Constraint, inputs: &[Operand]) -> Reg {
        let result = self.new_reg(class);
        self.push(op, Effect::None, &[result.with(place)], inputs);
        result
    }

    pub(super) fn compute(&mut self, op: impl Into<Op>, class: Class, inputs: &[Operand]) -> Reg {
        self.compute_as(op, class, Constraint::Any, inputs)
    }

    fn kind(&self, vector: &Vector) -> Kind {
        let masking = vector.mask.map_or(Masking::None, |(_, masking)| masking);
        let size = vector.size.unwrap_or(self.out.size);
        Kind::Vector { encoding: vector.encoding, size, immediate: vector.immediate, masking }
    }

    /// An instruction on registers, of which the one that the encoding allows may turn out to be in memory.
    pub(super) fn vector(&mut self, vector: impl Into<Vector>, sources: &[Reg]) -> Reg {
        let vector = vector.into();
        let Encoding { form, memory, commutes, .. } = *vector.encoding;
        let mut inputs: Operands = sources.iter().map(|source| source.any()).collect();
        let last = sources.len() - 1 - usize::from(form == Form::Ternary);
        if memory != Memory::None && form != Form::Store && self.out.program.class(sources[last]) == VECTOR {
            inputs[last - usize::from(commutes)..=last]
                .iter_mut()
                .for_each(|input| input.constraint = Constraint::Memory);
        }
        inputs.extend(vector.mask.map(|(mask, _)| mask.any()));
        let is_tied = form == Form::Accumulate || matches!(vector.mask, Some((_, Masking::Merge)));
        self.compute_as(
            self.kind(&vector),
            vector.class,
            if is_tied { Constraint::Tied(0) } else { Constraint::Any },
            &inputs,
        )
    }

    /// `kind` with `pointer` among its sources, after the first `position` of the others.
    pub(super) fn access(
        &mut self,
        kind: Kind,
        result: Option<Class>,
        pointer: Pointer,
        position: usize,
        others: &[Reg],
    ) -> Reg {
        let Pointer { reg, base, displacement } = pointer;
        let address = Some(Address { position: position as u8, base, broadcast: false, displacement });
        let (before, after) = others.split_at(position);
        let inputs: Operands = before.iter().chain(&reg).chain(after).map(|input| input.any()).collect();
        let Some(class) = result else {
            self.push(Op { address, ..kind.into() }, Effect::Keep, &[], &inputs);
            return Reg::UNDEFINED;
        };
        self.compute(Op { address, ..kind.into() }, class, &inputs)
    }

    pub(super) fn load_word(&mut self, pointer: Pointer) -> Reg {
        self.access(Kind::Move { bits: Bits::B32, signed: false }, Some(GENERAL), pointer, 0, &[])
    }

    pub(super) fn load_vector(&mut self, vector: impl Into<Vector>, pointer: Pointer) -> Reg {
        self.load_into(vector, &[], pointer)
    }

    /// An instruction whose last source is in memory.
    pub(super) fn load_into(&mut self, vector: impl Into<Vector>, sources: &[Reg], pointer: Pointer) -> Reg {
        self.access(self.kind(&vector.into()), Some(VECTOR), pointer, sources.len(), sources)
    }

    /// Stores registers side by side in the frame.
    pub(super) fn store_in_frame(&mut self, offset: u32, regs: &[Reg]) {
        for (index, &reg) in regs.iter().enumerate() {
            let pointer = Pointer::frame(offset + index as u32 * self.out.size.bytes());
            self.access(self.kind(&table::MOVUPS_STORE.into()), None, pointer, 0, &[reg]);
        }
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Reg {
        *self.constant_regs.entry(constant).or_insert_with(|| {
            let class = match constant {
                Constant::Immediate(_) | Constant::FrameWord(_) | Constant::FrameAddress(_) => GENERAL,
                Constant::FrameVector(_) | Constant::Splat(_) | Constant::Lanes(_) => VECTOR,
                Constant::Mask(_) => MASK,
            };
            self.out.constants.push(constant);
            self.out.program.add_constant(class, self.out.constants.len() as u32 - 1)
        })
    }

    pub(super) fn known(&self, reg: Reg) -> Option<&Constant> {
        self.out.program.constant(reg).map(|number| &self.out.constants[number as usize])
    }

    /// The words of a vector constant.
    pub(super) fn known_lanes(&self, reg: Reg) -> Option<[u32; MAX_LANES]> {
        match *self.known(reg)? {
            Constant::Splat(word) => Some([word; MAX_LANES]),
            Constant::Lanes(words) => Some(words),
            _ => None,
        }
    }

    pub(super) fn immediate(&mut self, value: u32) -> Reg {
        self.constant(Constant::Immediate(value))
    }

    pub(super) fn splat(&mut self, word: u32) -> Reg {
        self.constant(Constant::Splat(word))
    }

    /// The vector constant with `word(lane)` in each lane.
    pub(super) fn lanes_constant(&mut self, word: impl Fn(u32) -> u32) -> Reg {
        let words: [u32; MAX_LANES] = std::array::from_fn(|lane| word(lane as u32 % self.width));
        self.constant(if words.iter().all(|&word| word == words[0]) {
            Constant::Splat(words[0])
        } else {
            Constant::Lanes(words)
        })
    }

    pub(super) fn splat64(&mut self, bits: u64) -> Reg {
        self.lanes_constant(|lane| (bits >> (lane % 2 * 32)) as u32)
    }

    /// A vector operation whose second source is the same constant in every lane.
    pub(super) fn with_splat(&mut self, encoding: &'static Encoding, a: Reg, word: u32) -> Reg {
        let b = self.splat(word);
        self.vector(encoding, &[a, b])
    }

    pub(super) fn frame_vector(&mut self, word_offset: u32) -> Reg {
        let offset = self.out.frame.entry(Entry::Splat(word_offset));
        self.constant(Constant::FrameVector(offset))
    }

    pub(super) fn descriptor(&mut self, region: usize) -> u32 {
        if self.function.regions[region].space == Space::Workgroup {
            self.storage(region);
        }
        self.out.frame.entry(Entry::Descriptor(region as u32))
    }

    pub(super) fn storage(&mut self, region: usize) -> u32 {
        self.out.frame.storage(region, self.function.regions[region].size)
    }
}

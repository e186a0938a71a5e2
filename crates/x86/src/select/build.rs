//! Short ways to emit machine operations.

use smallvec::SmallVec;
use wavesmith_cpu::select::Pointer;
use wavesmith_cpu::select::prelude::*;
use wavesmith_wave::{Class, Constraint, Effect, Operand, Reg};

use super::Selector;
use crate::encode::Size;
use crate::encode::table::{Encoding, Form, Memory};
use crate::op::{Kind, Masking, Op, Own, VECTOR};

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
    fn kind(&self, vector: &Vector) -> Kind {
        let masking = vector.mask.map_or(Masking::None, |(_, masking)| masking);
        let size = vector.size.unwrap_or(self.size);
        Kind::Own(Own::Vector { encoding: vector.encoding, size, immediate: vector.immediate, masking })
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

    pub(super) fn load_vector(&mut self, vector: impl Into<Vector>, pointer: Pointer) -> Reg {
        self.load_into(vector, &[], pointer)
    }

    /// An instruction whose last source is in memory.
    pub(super) fn load_into(&mut self, vector: impl Into<Vector>, sources: &[Reg], pointer: Pointer) -> Reg {
        self.access(self.kind(&vector.into()), Some(VECTOR), pointer, sources.len(), sources)
    }

    pub(super) fn store_vector(&mut self, vector: impl Into<Vector>, pointer: Pointer, source: Reg) {
        self.access(self.kind(&vector.into()), None, pointer, 0, &[source]);
    }

    /// A vector operation whose second source is the same constant in every lane.
    pub(super) fn with_splat(&mut self, encoding: &'static Encoding, a: Reg, word: u32) -> Reg {
        let b = self.splat(word);
        self.vector(encoding, &[a, b])
    }
}

impl<'a> Selects<'a> for Selector<'a> {
    type Own = Own;

    fn push(&mut self, op: impl Into<Op>, effect: Effect, results: &[Operand], inputs: &[Operand]) {
        let is_literal = |(input, position): (&Operand, u8)| {
            Some((position, self.known_word(input.reg).filter(|_| input.constraint == Constraint::Memory)?))
        };
        let Some(literal) = inputs.iter().zip(0..).find_map(is_literal) else {
            return self.append(op.into(), effect, results, inputs);
        };
        let mut inputs = Operands::from_slice(inputs);
        inputs.remove(literal.0.into());
        self.append(Op { literal: Some(literal), ..op.into() }, effect, results, &inputs);
    }
}

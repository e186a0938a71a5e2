//! The operands of image instructions.

use spirv::ImageOperands as Mask;
use wavesmith_ir::{Op, Ty, Value, Values};

use crate::binary::{Id, split};
use crate::error::Result;
use crate::reader::{Reader, Sort};

/// The optional operands.
#[derive(Default)]
pub(super) struct Operands {
    pub lod: Option<Id>,
    pub gradients: Option<[Id; 2]>,
    pub offset: Option<Id>,
    /// One for each texel of a gather.
    pub offsets: Option<Id>,
    pub sample: Option<Id>,
    pub least_lod: Option<Id>,
    pub is_volatile: bool,
    pub is_coherent: bool,
}

impl Operands {
    pub fn parse(words: &[u32]) -> Result<Operands> {
        let Some((&mask, mut ids)) = words.split_first() else { return Ok(Operands::default()) };
        let mask = Mask::from_bits_retain(mask);
        // The ids come in the order of their bits.
        let mut take = |bit: Mask| -> Result<Option<Id>> {
            if !mask.contains(bit) {
                return Ok(None);
            }
            let id;
            ([id], ids) = split(ids)?;
            Ok(Some(id))
        };
        take(Mask::BIAS)?;
        let lod = take(Mask::LOD)?;
        let gradients = take(Mask::GRAD)?.zip(take(Mask::GRAD)?).map(Into::into);
        let offset = take(Mask::CONST_OFFSET)?.or(take(Mask::OFFSET)?);
        let (offsets, sample, least_lod) = (take(Mask::CONST_OFFSETS)?, take(Mask::SAMPLE)?, take(Mask::MIN_LOD)?);
        let is_coherent = take(Mask::MAKE_TEXEL_AVAILABLE)?.or(take(Mask::MAKE_TEXEL_VISIBLE)?).is_some();
        let (offsets, is_volatile) = (offsets.or(take(Mask::OFFSETS)?), mask.contains(Mask::VOLATILE_TEXEL));
        Ok(Operands { lod, gradients, offset, offsets, sample, least_lod, is_volatile, is_coherent })
    }
}

impl Reader<'_> {
    /// Integers of any width, as i32.
    pub(super) fn integers(&mut self, id: Id) -> Result<Values> {
        Ok(self.numbers(id, Sort::Int)?.iter().map(|&value| self.ir.resize(Ty::I32, value, true)).collect())
    }

    pub(super) fn integer_operand(&mut self, id: Id) -> Result<Value> {
        Ok(self.integers(id)?[0])
    }

    /// Floats of any width, as f32.
    pub(super) fn singles(&mut self, id: Id) -> Result<Values> {
        Ok(self.numbers(id, Sort::Float)?.iter().map(|&value| self.ir.convert(Op::FConvert, Ty::F32, value)).collect())
    }
}

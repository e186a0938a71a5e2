//! Float arithmetic on scalar registers: the scalar unit's from RDNA3.5, and RDNA4's `v_s_*` transcendentals.
//!
//! Each computes what a vector opcode does in one lane.

use super::*;
use crate::meaning::vector::{self, FMA_F32, VOP1, VOP2};
use crate::meaning::{F16, F32};

impl Decoder<'_> {
    /// SOP1 opcodes 96 to 110.
    pub(super) fn unary_float(&mut self, opcode: u32, destination: Register, source: u32) -> Result<Action> {
        const CONVERT_HIGH_HALF: u32 = 106;
        let number = VOP1 + [34, 36, 33, 35, 5, 6, 8, 7, 10, 11, 11, 92, 91, 93, 94][opcode as usize - 96];
        let mut operation = self.uniform_operation(number, destination, &[source])?;
        if opcode == CONVERT_HIGH_HALF {
            // An inline constant is a whole word here.
            operation.sources[0] = Operand { ty: F16, high: true, ..self.source(source, F32)? };
        }
        Ok(Action::Uniform(operation))
    }

    /// SOP2 opcodes 64 to 82.
    pub(super) fn binary_float(&mut self, opcode: u32, destination: Register, [a, b]: [u32; 2]) -> Result<Action> {
        let accumulating = [a, b, destination as u32];
        let (number, sources) = match opcode {
            64..=68 => (VOP2 + [3, 4, 15, 16, 8][opcode as usize - 64], accumulating),
            69 => (FMA_F32, [a, b, LITERAL]),
            70 => (FMA_F32, [a, LITERAL, b]),
            71..=78 => (VOP2 + [43, 47, 50, 51, 58, 57, 53, 54][opcode as usize - 71], accumulating),
            _ => (869 + opcode - 79, accumulating),
        };
        self.uniform_operation(number, destination, &sources).map(Action::Uniform)
    }

    /// SOPC opcodes 65 to 78 for singles, and 81 to 94 for halves.
    pub(super) fn compare_floats(&mut self, opcode: u32, sources: [u32; 2]) -> Result<Action> {
        let number = if opcode < 80 { opcode - 48 } else { opcode - 80 };
        self.uniform_operation(number, NULL, &sources).map(Action::Uniform)
    }

    /// VOP3 opcodes 640 to 649, without their modifiers.
    pub(super) fn scalar_transcendental(&mut self, opcode: u32, to: Register, from: u32) -> Result<VectorOperation> {
        if from >= 256 || to >= VCC && to != NULL {
            stop!(Instruction, "a v_s_* instruction takes a scalar source, and writes an SGPR other than vcc");
        }
        let number = VOP1 + [37, 88, 39, 87, 42, 84, 46, 86, 51, 85][opcode as usize - 640];
        self.uniform_operation(number, to, &[from])
    }

    /// The vector opcode `number`, on as many of `codes` as it has sources. A comparison sets SCC.
    fn uniform_operation(&mut self, number: u32, destination: Register, codes: &[u32]) -> Result<VectorOperation> {
        let Some(opcode) = vector::opcode(number) else { return self.unknown() };
        let sources = codes.iter().zip(opcode.sources).map(|(&code, &ty)| self.source(code, ty));
        let sources = sources.collect::<Result<_>>()?;
        let (result, flags) = match opcode.result {
            Type::Mask => (None, Some(Place::Scc)),
            ty => (Some(Operand::new(self.write(destination, 1)?, ty)), None),
        };
        Ok(VectorOperation {
            meaning: opcode.meaning,
            sources,
            result,
            flags,
            clamp: false,
            output_modifier: 0,
            always_flushes: opcode.flushes,
            shuffle: None,
        })
    }
}

//! RDNA4's layouts of scalar loads, and its three-word VGLOBAL, VSCRATCH and VBUFFER.

use super::memory::{BufferFields, Policy, ScalarLoadFields};
use super::*;

fn scope(word: u32, low: u32) -> Scope {
    [Scope::ComputeUnit, Scope::Engine, Scope::Device, Scope::Device][field(word, low, 2) as usize]
}

/// Of the temporal hint, only the bit that makes an atomic return bears on results.
fn policy(second: u32) -> Policy {
    Policy { scope: scope(second, 18), returns: flag(second, 20) }
}

impl Decoder<'_> {
    pub(super) fn rdna4_scalar_memory(&mut self, word: u32) -> Result<Action> {
        let (opcode, second) = (field(word, 13, 6), self.next_word()?);
        let (bytes, signed) = match opcode & !16 {
            _ if opcode == 33 => return Ok(Action::Control(Control::Invalidate(Cache::Scalar))),
            size @ 0..=4 => (4 << size, false),
            5 => (12, false),
            size @ 8..=11 => (size as usize / 2 - 3, size & 1 == 0),
            _ => return self.unknown(),
        };
        let (is_buffer, offset) = (flag(opcode, 4), signed_field(second, 0, 24));
        let coherent = scope(word, 21) == Scope::Device;
        self.scalar_load(word, second, ScalarLoadFields { bytes, signed, is_buffer, offset, coherent })
    }

    pub(super) fn rdna4_global_or_scratch(&mut self, word: u32) -> Result<Action> {
        let (opcode, second, third) = (field(word, 14, 8), self.next_word()?, self.next_word()?);
        let (vector, scalar) = (vgpr(third, 0), field(word, 0, 7) as Register);
        let address = match (field(word, 24, 2), opcode) {
            (1, ..=37) => self.scratch_address(flag(second, 17).then_some(vector), scalar)?,
            (2, 43) => return Ok(Action::Control(Control::InvalidateWithin(policy(second).scope))),
            (2, 44) => return Ok(Action::Control(Control::WriteBack)),
            (2, _) => self.global_address(vector, scalar)?,
            _ => return self.unknown(),
        };
        let part = Part { offset: signed_field(third, 8, 24), data: vgpr(second, 23), result: vgpr(second, 0) };
        self.vector_memory(opcode, address, part, policy(second))
    }

    pub(super) fn rdna4_buffer(&mut self, word: u32) -> Result<Action> {
        let (opcode, second, third) = (field(word, 14, 8), self.next_word()?, self.next_word()?);
        let (reports_faults, offset) = (flag(word, 22), signed_field(third, 8, 24));
        if reports_faults {
            return self.unknown();
        }
        if offset < 0 {
            stop!(Instruction, "a buffer instruction's offset must be below 2^23");
        }
        let address = self.buffer_address(BufferFields {
            descriptor: field(second, 9, 9) as Register,
            first: vgpr(third, 0),
            has_index: flag(second, 31),
            has_offset: flag(second, 30),
            scalar_offset: field(word, 0, 7),
        })?;
        let part = Part { offset, data: vgpr(second, 0), result: vgpr(second, 0) };
        self.vector_memory(opcode, address, part, policy(second))
    }
}

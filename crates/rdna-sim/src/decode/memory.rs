//! SMEM, DS, GLOBAL, SCRATCH and MUBUF, and what RDNA4's memory encodings share with them.

use super::*;
use crate::meaning::U32;
use crate::meaning::atomic::Atomic;

const LOAD: Movement = Movement::Load { signed: false, half: None };
const STORE: Movement = Movement::Store { high: false };

/// The parts of a scalar load that lie elsewhere on RDNA4.
pub struct ScalarLoadFields {
    pub bytes: usize,
    pub signed: bool,
    pub is_buffer: bool,
    pub offset: i64,
    pub coherent: bool,
}

pub struct BufferFields {
    pub descriptor: Register,
    /// The VGPR of the index, if there is one, which that of the offset follows.
    pub first: Register,
    pub has_index: bool,
    pub has_offset: bool,
    /// An operand code.
    pub scalar_offset: u32,
}

/// What a vector memory instruction's cache bits ask for.
#[derive(Clone, Copy)]
pub struct Policy {
    pub scope: Scope,
    /// Whether an atomic gives the old value.
    pub returns: bool,
}

impl Policy {
    /// Before RDNA4, `glc` makes a load coherent and an atomic return. Atomics are always coherent.
    fn of_glc(word: u32, opcode: u32) -> Self {
        let glc = flag(word, 14);
        let coherent = glc || Atomic::of_memory(opcode).is_some();
        Self { scope: if coherent { Scope::Device } else { Scope::ComputeUnit }, returns: glc }
    }
}

impl Decoder<'_> {
    pub(super) fn scalar_memory(&mut self, word: u32) -> Result<Action> {
        let (opcode, second) = (field(word, 18, 8), self.next_word()?);
        match opcode {
            0..=4 | 8..=12 => {}
            32 => return Ok(Action::Control(Control::Invalidate(Cache::L1))),
            33 => return Ok(Action::Control(Control::Invalidate(Cache::Scalar))),
            _ => return self.unknown(),
        }
        let (bytes, is_buffer, offset) = (4 << (opcode & 7), opcode >= 8, signed_field(second, 0, 21));
        let coherent = flag(word, 14);
        self.scalar_load(word, second, ScalarLoadFields { bytes, signed: false, is_buffer, offset, coherent })
    }

    pub(super) fn scalar_load(&mut self, word: u32, second: u32, fields: ScalarLoadFields) -> Result<Action> {
        let ScalarLoadFields { bytes, signed, is_buffer, offset, coherent } = fields;
        let (to, base) = (field(word, 6, 7) as Register, 2 * field(word, 0, 6) as Register);
        if to >= NULL || base >= NULL || is_buffer && offset < 0 {
            stop!(Instruction, "a scalar load can't use null, m0 or exec here, nor a negative offset in a buffer");
        }
        self.read(base, if is_buffer { 4 } else { 2 })?;
        self.write(to, bytes.div_ceil(4))?;
        let scalar_offset = self.read(field(second, 25, 7) as Register, 1)?;
        Ok(Action::ScalarLoad(ScalarLoad { to, bytes, signed, base, is_buffer, scalar_offset, offset, coherent }))
    }

    pub(super) fn lds(&mut self, word: u32) -> Result<Action> {
        let opcode = self.opcode(Encoding::Lds, field(word, 18, 8))?;
        let (offset, second) = (field(word, 0, 16), self.next_word()?);
        let [address, data, more_data, result] = [0, 8, 16, 24].map(|low| vgpr(second, low));
        if flag(word, 17) {
            return self.unknown();
        }
        if let 53 | 178 | 179 = opcode {
            let (route, from) = match opcode {
                53 => (Route::Swizzle, address),
                178 => (Route::Push(address), data),
                _ => (Route::Pull(address), data),
            };
            self.read(address, 1)?;
            self.read(from, 1)?;
            self.write(result, 1)?;
            let whole_wave = opcode != 53 && self.has(Feature::WholeWavePermute);
            let span = if whole_wave { self.kernel.wave_size as usize } else { 32 };
            return Ok(Action::Permute(Permute { to: result, from, offset, route, span }));
        }
        let size = if flag(opcode, 6) { 8 } else { 4 };
        let atomic = |operation: Atomic, returns| Movement::Atomic {
            operation,
            second: operation.has_second_operand().then_some(more_data),
            returns,
        };
        let (movement, bytes) = match opcode {
            13..=15 | 77..=79 => (STORE, size),
            21 | 121 => (atomic(Atomic::FloatAdd, opcode == 121), 4),
            30 | 31 => (STORE, opcode as usize - 29),
            54..=56 | 118..=120 => (LOAD, size),
            57..=60 => (Movement::Load { signed: opcode & 1 == 1, half: None }, if opcode < 59 { 1 } else { 2 }),
            152..=154 | 168..=170 => {
                let operations = [Atomic::SubtractIfEnough, Atomic::SubtractToZero, Atomic::HalfPairAdd];
                (atomic(operations[opcode as usize % 4], opcode >= 168), 4)
            }
            160 | 161 => (Movement::Store { high: true }, opcode as usize - 159),
            162..=167 => {
                let load = Movement::Load { signed: matches!(opcode, 164 | 165), half: Some(opcode & 1 == 1) };
                (load, if opcode < 166 { 1 } else { 2 })
            }
            222 | 223 => (STORE, 4 * (opcode as usize - 219)),
            254 | 255 => (LOAD, 4 * (opcode as usize - 251)),
            _ => match Atomic::of_lds(opcode & !96) {
                Some(operation) => (atomic(operation, flag(opcode, 5)), size),
                None => return self.unknown(),
            },
        };
        let pair = |stride: usize| {
            let offset = |low| i64::from(field(word, low, 8)) * stride as i64;
            vec![
                Part { offset: offset(0), data, result },
                Part { offset: offset(8), data: more_data, result: result + bytes / 4 },
            ]
        };
        let parts = match opcode & !64 {
            14 | 46 | 55 => pair(bytes),
            15 | 47 | 56 => pair(64 * bytes),
            _ => vec![Part { offset: offset.into(), data, result }],
        };
        let address = Address::Lds(self.read(address, 1)?);
        self.transfer(Transfer { address, movement, bytes, parts, scope: Scope::ComputeUnit })
    }

    pub(super) fn global_or_scratch(&mut self, word: u32) -> Result<Action> {
        let (opcode, second) = (field(word, 18, 7), self.next_word()?);
        let (vector, scalar) = (vgpr(second, 0), field(second, 16, 7) as Register);
        let address = match field(word, 16, 2) {
            1 if opcode <= 37 => self.scratch_address(flag(second, 23).then_some(vector), scalar)?,
            2 => self.global_address(vector, scalar)?,
            _ => return self.unknown(),
        };
        let part = Part { offset: signed_field(word, 0, 13), data: vgpr(second, 8), result: vgpr(second, 24) };
        self.vector_memory(opcode, address, part, Policy::of_glc(word, opcode))
    }

    pub(super) fn scratch_address(&mut self, vector: Option<Register>, scalar: Register) -> Result<Address> {
        Ok(Address::Scratch { vector: self.read(vector.unwrap_or(NULL), 1)?, scalar: self.read(scalar, 1)? })
    }

    pub(super) fn global_address(&mut self, vector: Register, scalar: Register) -> Result<Address> {
        let vector = self.read(vector, if scalar == NULL { 2 } else { 1 })?;
        Ok(Address::Global { vector, scalar: self.read(scalar, 2)? })
    }

    pub(super) fn buffer(&mut self, word: u32) -> Result<Action> {
        let (opcode, second) = (field(word, 18, 8), self.next_word()?);
        let (reports_faults, has_offset, has_index) = (flag(second, 21), flag(second, 22), flag(second, 23));
        match opcode {
            43 => return Ok(Action::Control(Control::Invalidate(Cache::L0))),
            44 => return Ok(Action::Control(Control::Invalidate(Cache::L1))),
            _ if reports_faults || second >> 24 == LITERAL => return self.unknown(),
            _ => {}
        }
        let (descriptor, first, scalar_offset) = (4 * field(second, 16, 5) as Register, vgpr(second, 0), second >> 24);
        let address = self.buffer_address(BufferFields { descriptor, first, has_index, has_offset, scalar_offset })?;
        let part = Part { offset: field(word, 0, 12).into(), data: vgpr(second, 8), result: vgpr(second, 8) };
        self.vector_memory(opcode, address, part, Policy::of_glc(word, opcode))
    }

    pub(super) fn buffer_address(&mut self, fields: BufferFields) -> Result<Address> {
        let BufferFields { descriptor, first, has_index, has_offset, scalar_offset } = fields;
        if descriptor >= NULL {
            stop!(Instruction, "a buffer descriptor must be in four SGPRs");
        }
        self.read(descriptor, 4)?;
        Ok(Address::Buffer {
            descriptor,
            index: self.read(if has_index { first } else { NULL }, 1)?,
            vector: self.read(if has_offset { first + usize::from(has_index) } else { NULL }, 1)?,
            scalar: self.source(scalar_offset, U32)?.place,
        })
    }

    /// The opcodes that global, scratch and buffer instructions share.
    pub(super) fn vector_memory(
        &mut self,
        number: u32,
        address: Address,
        part: Part,
        policy: Policy,
    ) -> Result<Action> {
        let opcode = self.opcode(Encoding::Memory, number)?;
        let index = opcode as usize;
        let (movement, bytes) = match (opcode, Atomic::of_memory(opcode)) {
            (16..=19, _) => (Movement::Load { signed: opcode & 1 == 1, half: None }, (index - 14) / 2),
            (20..=23, _) => (LOAD, 4 * (index - 19)),
            (24..=29, _) => (STORE, [1, 2, 4, 8, 12, 16][index - 24]),
            (30..=35, _) => (Movement::Load { signed: index % 3 == 1, half: Some(opcode >= 33) }, [1, 1, 2][index % 3]),
            (36 | 37, _) => (Movement::Store { high: true }, index - 35),
            (_, Some((operation, bytes))) => {
                let second = operation.has_second_operand().then_some(part.data + bytes / 4);
                (Movement::Atomic { operation, second, returns: policy.returns }, bytes)
            }
            _ => return self.unknown(),
        };
        self.transfer(Transfer { address, movement, bytes, parts: vec![part], scope: policy.scope })
    }

    fn transfer(&mut self, mut transfer: Transfer) -> Result<Action> {
        if let Movement::Atomic { operation, .. } = &mut transfer.movement
            && !self.has(Feature::NanModes)
        {
            *operation = operation.preferring_numbers();
        }
        let words = transfer.bytes.div_ceil(4);
        for part in &transfer.parts {
            if !matches!(transfer.movement, Movement::Load { .. }) {
                self.read(part.data, words)?;
            }
            if let Movement::Atomic { second: Some(second), .. } = transfer.movement {
                self.read(second, words)?;
            }
            if let Movement::Load { .. } | Movement::Atomic { returns: true, .. } = transfer.movement {
                self.write(part.result, words)?;
            }
        }
        Ok(Action::Transfer(transfer))
    }
}

//! Turns bytes into an [`Instruction`], and checks all that doesn't depend on what ran before.

mod memory;
mod memory_rdna4;
pub mod numbering;
mod scalar;
mod uniform_float;
mod vector;

use crate::Kernel;
use crate::error::{Result, stop};
use crate::float::Format;
use crate::generation::{Feature, Generation};
use crate::instruction::*;
use numbering::Encoding;

const LITERAL: u32 = 255;

pub fn decode(code: &[u8], kernel: &Kernel) -> Result<Instruction> {
    let mut decoder = Decoder {
        code: code.as_chunks().0,
        kernel,
        taken: 0,
        literal: None,
        reads: Vec::new(),
        writes: Vec::new(),
        traits: Traits::default(),
    };
    let word = decoder.next_word()?;
    let is_rdna4 = kernel.generation == Generation::Rdna4;
    let (unit, action) = match word >> 26 {
        0..0x20 => (Unit::Vector, decoder.short_vector(word)?),
        0x20..=0x2f => decoder.scalar(word)?,
        0x32 => (Unit::Vector, decoder.dual(word)?),
        0x33 if word >> 23 & 7 == 0 => (Unit::Vector, decoder.packed(word)?),
        0x35 => (Unit::Vector, decoder.long_vector(word)?),
        0x36 => (Unit::Lds, decoder.lds(word)?),
        0x31 if is_rdna4 => (Unit::VectorMemory, decoder.rdna4_buffer(word)?),
        0x3b if is_rdna4 => (Unit::VectorMemory, decoder.rdna4_global_or_scratch(word)?),
        0x3d if is_rdna4 => (Unit::ScalarMemory, decoder.rdna4_scalar_memory(word)?),
        0x37 if !is_rdna4 => (Unit::VectorMemory, decoder.global_or_scratch(word)?),
        0x38 if !is_rdna4 => (Unit::VectorMemory, decoder.buffer(word)?),
        0x3d => (Unit::ScalarMemory, decoder.scalar_memory(word)?),
        _ => return decoder.unknown(),
    };
    let Decoder { taken, reads, writes, traits, .. } = decoder;
    Ok(Instruction { bytes: 4 * taken as u64, unit, action, reads, writes, traits })
}

/// Checks that the kernel has declared `register`.
pub fn check_declared(register: Register, kernel: &Kernel) -> Result {
    let (count, kind) = match register {
        0..VCC if register >= kernel.sgprs as usize => (kernel.sgprs, "SGPRs"),
        V0.. if register - V0 >= kernel.vgprs as usize => (kernel.vgprs, "VGPRs"),
        108..NULL => stop!(Register, "{} is not the kernel's to use", register_name(register)),
        128..V0 => stop!(Register, "there is no scalar register {register}"),
        _ => return Ok(()),
    };
    stop!(Register, "{} is beyond the {count} {kind} declared", register_name(register))
}

struct Decoder<'a> {
    code: &'a [[u8; 4]],
    kernel: &'a Kernel,
    taken: usize,
    literal: Option<u32>,
    reads: Vec<Register>,
    writes: Vec<Register>,
    traits: Traits,
}

impl Decoder<'_> {
    fn unknown<T>(&self) -> Result<T> {
        stop!(Instruction, "unknown or unsupported instruction {:#010x}", u32::from_le_bytes(self.code[0]))
    }

    fn has(&self, feature: Feature) -> bool {
        self.kernel.generation.has(feature)
    }

    /// The common number of an opcode that this generation has.
    fn opcode(&self, encoding: Encoding, number: u32) -> Result<u32> {
        numbering::common_number(encoding, number, self.kernel.generation).map_or_else(|| self.unknown(), Ok)
    }

    fn next_word(&mut self) -> Result<u32> {
        let Some(&word) = self.code.get(self.taken) else {
            stop!(Instruction, "execution ran off the end of the code")
        };
        self.taken += 1;
        Ok(u32::from_le_bytes(word))
    }

    /// The one literal that all operands share.
    fn literal(&mut self) -> Result<u32> {
        let literal = match self.literal {
            Some(literal) => literal,
            None => self.next_word()?,
        };
        self.literal = Some(literal);
        Ok(literal)
    }

    fn words(&self, ty: Type) -> usize {
        if ty == Type::Mask { self.kernel.wave_size } else { ty.bits() }.div_ceil(32) as usize
    }

    fn registers(&self, first: Register, count: usize) -> Result<Place> {
        if first < V0 && !first.is_multiple_of(count.next_power_of_two().min(4)) {
            stop!(Instruction, "{count} scalar registers can't begin at {}", register_name(first));
        }
        if first < VCC && first + count > VCC {
            stop!(Register, "{count} registers from s{first} run past s105");
        }
        (first..first + count).try_for_each(|register| check_declared(register, self.kernel))?;
        Ok(Place::Registers(first, count))
    }

    fn read(&mut self, first: Register, count: usize) -> Result<Place> {
        if first == NULL {
            return Ok(Place::Constant(0));
        }
        self.reads.extend(first..first + count);
        if count == 1 && (TTMP7..=TTMP9).contains(&first) && self.has(Feature::IdsInTrapRegisters) {
            return Ok(Place::Registers(first, 1));
        }
        self.registers(first, count)
    }

    /// `null` becomes a constant, which takes no writes.
    fn write(&mut self, first: Register, count: usize) -> Result<Place> {
        if first == NULL {
            return Ok(Place::Constant(0));
        }
        self.writes.extend(first..first + count);
        self.registers(first, count)
    }

    fn source(&mut self, code: u32, ty: Type) -> Result<Operand> {
        const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];
        let place = match code {
            0..128 | 256.. => self.read(code as Register, self.words(ty))?,
            128..=192 => Place::Constant((code - 128).into()),
            193..=208 => Place::Constant((192 - i64::from(code)) as u64),
            240..=248 => {
                let format = match ty {
                    Type::Float(format) => format,
                    Type::HalfPair => Format::Half,
                    _ if ty.bits() == 64 => Format::Double,
                    _ => Format::Single,
                };
                Place::Constant(format.narrow(FLOATS[code as usize - 240], false))
            }
            253 => Place::Scc,
            LITERAL => Place::Constant(match (self.literal()?, ty) {
                (literal, Type::Float(Format::Double)) => u64::from(literal) << 32,
                (literal, Type::Signed(_)) => literal as i32 as u64,
                (literal, _) => literal.into(),
            }),
            _ => stop!(Instruction, "operand code {code} is reserved or unsupported here"),
        };
        Ok(Operand::new(place, ty))
    }
}

/// The vector register in the eight bits from `low`.
fn vgpr(word: u32, low: u32) -> Register {
    V0 + field(word, low, 8) as Register
}

fn flag(word: u32, bit: u32) -> bool {
    word >> bit & 1 == 1
}

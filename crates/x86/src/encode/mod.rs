//! Turns instructions into bytes.

mod scalar;
mod stack;
pub mod table;
#[cfg(test)]
mod tests;
mod vector;

pub use scalar::{Alu, Condition, Shift, Unary};
pub use vector::{Fields, Size};
pub use wavesmith_cpu::machine::op::Bits;

pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const RDX: u8 = 2;
pub const RBX: u8 = 3;
pub const RSP: u8 = 4;
pub const RBP: u8 = 5;
pub const RSI: u8 = 6;
pub const RDI: u8 = 7;
pub const R8: u8 = 8;
pub const R9: u8 = 9;
pub const R14: u8 = 14;
pub const R15: u8 = 15;

/// Stands for the start of the constants as an address's base.
const POOL: u8 = 0x40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    base: u8,
    /// A register, and the logarithm of its factor.
    index: Option<(u8, u8)>,
    displacement: i32,
}

impl Mem {
    pub const fn at(base: u8, displacement: i32) -> Mem {
        Mem { base, index: None, displacement }
    }

    /// An offset into the constants that follow the code.
    pub const fn pool(offset: u32) -> Mem {
        Mem::at(POOL, offset as i32)
    }

    #[must_use]
    pub const fn indexed(self, index: u8, factor: u32) -> Mem {
        Mem { index: Some((index, factor.ilog2() as u8)), ..self }
    }
}

/// The operand that may be in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Reg(u8),
    Mem(Mem),
}

impl From<u8> for Rm {
    fn from(reg: u8) -> Rm {
        Rm::Reg(reg)
    }
}

impl From<Mem> for Rm {
    fn from(mem: Mem) -> Rm {
        Rm::Mem(mem)
    }
}

impl Rm {
    /// The numbers of the base and index registers, whose upper bits go into the prefix.
    fn base_and_index(self) -> (u8, u8) {
        match self {
            Rm::Reg(reg) => (reg, 0),
            Rm::Mem(mem) => (mem.base, mem.index.map_or(0, |(index, _)| index)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

const UNBOUND: u32 = u32::MAX;

#[derive(Default)]
pub struct Assembler {
    bytes: Vec<u8>,
    pub instructions: u32,
    labels: Vec<u32>,
    /// The positions of 32-bit distances to labels, and to the constants.
    label_uses: Vec<(u32, Label)>,
    pool_uses: Vec<u32>,
    pub procedures: Vec<wavesmith_backend::Procedure>,
}

impl Assembler {
    pub fn with_capacity(bytes: usize) -> Assembler {
        Assembler {
            bytes: Vec::with_capacity(bytes),
            instructions: 0,
            labels: Vec::with_capacity(bytes / 64),
            label_uses: Vec::with_capacity(bytes / 64),
            pool_uses: Vec::with_capacity(bytes / 64),
            procedures: Vec::new(),
        }
    }

    pub fn position(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.position();
    }

    /// A new label at the current position.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    #[inline]
    fn start(&mut self, bytes: &[u8]) {
        self.instructions += 1;
        // So few are pushed sooner than `memcpy` is called.
        bytes.iter().for_each(|&byte| self.bytes.push(byte));
    }

    #[inline]
    fn word(&mut self, word: i32) {
        self.bytes.extend_from_slice(&word.to_le_bytes());
    }

    fn distance_to(&mut self, label: Label) {
        self.label_uses.push((self.position(), label));
        self.word(0);
    }

    /// The ModRM byte and what follows it. A one-byte displacement counts in units of 2^`scale`, and `trailing`
    /// bytes of immediate will follow.
    #[inline]
    fn operands(&mut self, reg: u8, rm: Rm, scale: u32, trailing: i32) {
        let reg = (reg & 7) << 3;
        let Mem { base, index, displacement } = match rm {
            Rm::Reg(rm) => return self.bytes.push(0xc0 | reg | rm & 7),
            Rm::Mem(mem) => mem,
        };
        if base == POOL {
            self.bytes.push(reg | 5);
            self.pool_uses.push(self.position());
            return self.word(displacement - trailing);
        }
        let short = i8::try_from(displacement >> scale).ok().filter(|_| displacement.trailing_zeros() >= scale);
        let mode = match short {
            Some(0) if base & 7 != RBP => 0x00,
            Some(_) => 0x40,
            None => 0x80,
        };
        match index.or((base & 7 == RSP).then_some((RSP, 0))) {
            Some((index, factor)) => self.bytes.extend([mode | reg | 4, factor << 6 | (index & 7) << 3 | base & 7]),
            None => self.bytes.push(mode | reg | base & 7),
        }
        match short {
            Some(_) if mode == 0 => {}
            Some(short) => self.bytes.push(short as u8),
            None => self.word(displacement),
        }
    }

    /// Pads to a multiple of `alignment` with instructions that do nothing.
    pub fn align(&mut self, alignment: u32) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while let missing @ 1.. = self.position().wrapping_neg() % alignment {
            self.start(NOPS[missing.min(8) as usize - 1]);
        }
    }

    /// The code, followed from the next multiple of 64 bytes by `pool`.
    pub fn finish(mut self, pool: &[u8]) -> Vec<u8> {
        let pool_start = self.position().next_multiple_of(64);
        let labels = self.label_uses.iter().map(|&(at, label)| (at, self.labels[label.0 as usize]));
        for (at, target) in labels.chain(self.pool_uses.iter().map(|&at| (at, pool_start))) {
            debug_assert_ne!(target, UNBOUND);
            let field = self.bytes[at as usize..].first_chunk_mut().expect("the field was written");
            *field = u32::from_le_bytes(*field).wrapping_add(target).wrapping_sub(at + 4).to_le_bytes();
        }
        if !pool.is_empty() {
            self.bytes.resize(pool_start as usize, 0xcc);
            self.bytes.extend_from_slice(pool);
        }
        self.bytes
    }
}

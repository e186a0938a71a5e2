//! The instructions that move the stack pointer. Windows can unwind code only if they all stand at its start and its ends.

use wavesmith_backend::Procedure;

use super::Assembler;

impl Assembler {
    fn with_register_in_opcode(&mut self, opcode: u8, reg: u8) {
        self.start(&[0x41, opcode | reg & 7][usize::from(reg < 8)..]);
    }

    /// Starts a procedure, by pushing the registers that its caller counts on.
    pub fn begin_procedure(&mut self, saved: &'static [u8]) {
        self.procedures.push(Procedure { start: self.position(), saved });
        saved.iter().for_each(|&reg| self.with_register_in_opcode(0x50, reg));
    }

    pub fn restore_and_return(&mut self) {
        let Procedure { saved, .. } = *self.procedures.last().expect("a procedure has begun");
        saved.iter().rev().for_each(|&reg| self.with_register_in_opcode(0x58, reg));
        self.ret();
    }
}

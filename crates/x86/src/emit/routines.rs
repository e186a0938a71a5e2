//! The subroutines that check a run element by element. They keep every register but rax and the flags.

use crate::encode::{
    Alu, Assembler, Bits, Condition, Label, Mem, R8, R9, R15, RAX, RBX, RCX, RDI, RDX, RSI, RSP, Shift,
};
use crate::frame::{LANE_VALUES, LENGTH};

/// Both take the run's start in eax, and on the stack one argument of their own, the run's length in bytes, and the
/// frame offset of the region's descriptor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Routine {
    /// Copies the run to the frame offset in its argument, with zeros for elements that are outside.
    Load,
    /// Stores those elements of the frame's lane values that are inside, and whose bit in its argument is set.
    Store,
}

#[derive(Default)]
pub(super) struct Routines(Vec<(Routine, Bits, Label)>);

const SAVED: [u8; 7] = [RCX, RDX, RBX, RSI, RDI, R8, R9];

impl Routines {
    pub fn call(&mut self, asm: &mut Assembler, routine: Routine, element: Bits) {
        let earlier = self.0.iter().find(|entry| (entry.0, entry.1) == (routine, element));
        let label = earlier.map(|entry| entry.2).unwrap_or_else(|| {
            self.0.push((routine, element, asm.label()));
            self.0[self.0.len() - 1].2
        });
        asm.call(label);
    }

    pub fn write(&self, asm: &mut Assembler) {
        for &(routine, element, label) in &self.0 {
            asm.bind(label);
            SAVED.into_iter().for_each(|reg| asm.push(reg));
            write_loop(asm, routine, element);
            SAVED.into_iter().rev().for_each(|reg| asm.pop(reg));
            asm.ret(24);
        }
    }
}

fn write_loop(asm: &mut Assembler, routine: Routine, element: Bits) {
    let (left, value, argument, base, in_frame, length, end) = (RCX, RDX, RBX, RSI, RDI, R8, R9);
    let step = element.bytes() as i32;
    for (position, reg) in [base, left, argument].into_iter().enumerate() {
        asm.mov(Bits::B32, reg, Mem::at(RSP, 8 * (SAVED.len() + 1 + position) as i32));
    }
    asm.mov(Bits::B32, length, Mem::at(R15, LENGTH as i32).indexed(base, 1));
    asm.mov(Bits::B64, base, Mem::at(R15, 0).indexed(base, 1));
    let start =
        if routine == Routine::Load { Mem::at(R15, 0).indexed(argument, 1) } else { Mem::at(R15, LANE_VALUES as i32) };
    asm.lea(Bits::B64, in_frame, start);

    let (next, skip) = (asm.here(), asm.label());
    if routine == Routine::Load {
        asm.mov_immediate(value, 0);
    } else {
        asm.shift(Shift::Shr, Bits::B32, argument, 1);
        asm.jump_if(Condition::BELOW.negated(), skip);
    }
    asm.lea(Bits::B64, end, Mem::at(RAX, step));
    asm.alu(Alu::Cmp, Bits::B64, length, end);
    asm.jump_if(Condition::BELOW, skip);
    let in_region = Mem::at(base, 0).indexed(RAX, 1);
    if routine == Routine::Load {
        asm.mov(element, value, in_region);
        asm.bind(skip);
        asm.store(element, Mem::at(in_frame, 0), value);
    } else {
        asm.mov(element, value, Mem::at(in_frame, 0));
        asm.store(element, in_region, value);
        asm.bind(skip);
    }
    asm.alu_immediate(Alu::Add, Bits::B32, RAX, step);
    asm.alu_immediate(Alu::Add, Bits::B64, in_frame, step);
    asm.alu_immediate(Alu::Sub, Bits::B32, left, step);
    asm.jump_if(Condition::NOT_EQUAL, next);
}

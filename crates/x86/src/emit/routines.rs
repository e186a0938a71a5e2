//! The subroutines that check a strip element by element. They keep every register but rax and the flags.

use super::access::frame;
use crate::encode::{Alu, Assembler, Bits, Condition, Label, Mem, R8, R9, R15, RAX, RBX, RCX, RDI, RDX, RSI, Shift};
use crate::frame::{ASIDE, LANE_VALUES, LENGTH};
use crate::op::Check;

/// Where a subroutine finds one argument of its own, the strip's length in bytes, and the frame offset of the region's
/// descriptor.
pub(super) const OWN_ARGUMENT: u32 = ASIDE;
const STRIP_BYTES: u32 = ASIDE + 4;
const DESCRIPTOR: u32 = ASIDE + 8;

/// Both take the strip's start in eax.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Routine {
    /// Copies the strip to the frame offset in its argument, with zeros for elements that are outside.
    Load,
    /// Stores those elements of the frame's lane values that are inside, and whose bit in its argument is set.
    Store,
}

#[derive(Default)]
pub(super) struct Routines(Vec<(Routine, Bits, Label)>);

const SAVED: [u8; 7] = [RCX, RDX, RBX, RSI, RDI, R8, R9];

impl Routines {
    pub fn call(&mut self, asm: &mut Assembler, routine: Routine, check: &Check) {
        let element = check.element;
        let earlier = self.0.iter().find(|entry| (entry.0, entry.1) == (routine, element));
        let label = earlier.map(|entry| entry.2).unwrap_or_else(|| {
            self.0.push((routine, element, asm.label()));
            self.0[self.0.len() - 1].2
        });
        asm.mov_immediate(frame(STRIP_BYTES), check.bytes);
        asm.mov_immediate(frame(DESCRIPTOR), check.descriptor);
        asm.call(label);
    }

    pub fn write(&self, asm: &mut Assembler) {
        for &(routine, element, label) in &self.0 {
            asm.bind(label);
            asm.begin_procedure(&SAVED);
            write_loop(asm, routine, element);
            asm.restore_and_return();
        }
    }
}

/// The bytes that remain.
const LEFT: u8 = RCX;
const VALUE: u8 = RDX;
const ARGUMENT: u8 = RBX;
const BASE: u8 = RSI;
const IN_FRAME: u8 = RDI;
const REGION_BYTES: u8 = R8;
const END: u8 = R9;

fn write_loop(asm: &mut Assembler, routine: Routine, element: Bits) {
    let step = element.bytes() as i32;
    for (reg, place) in [(BASE, DESCRIPTOR), (LEFT, STRIP_BYTES), (ARGUMENT, OWN_ARGUMENT)] {
        asm.mov(Bits::B32, reg, frame(place));
    }
    asm.mov(Bits::B32, REGION_BYTES, Mem::at(R15, LENGTH as i32).indexed(BASE, 1));
    asm.mov(Bits::B64, BASE, Mem::at(R15, 0).indexed(BASE, 1));
    let start =
        if routine == Routine::Load { Mem::at(R15, 0).indexed(ARGUMENT, 1) } else { Mem::at(R15, LANE_VALUES as i32) };
    asm.lea(Bits::B64, IN_FRAME, start);

    let (next, skip, done) = (asm.here(), asm.label(), asm.label());
    if routine == Routine::Load {
        for bytes in [64, 8] {
            load_block(asm, bytes, next, done);
        }
        asm.mov_immediate(VALUE, 0);
    } else {
        asm.shift(Shift::Shr, Bits::B32, ARGUMENT, 1);
        asm.jump_if(Condition::BELOW.negated(), skip);
    }
    asm.lea(Bits::B64, END, Mem::at(RAX, step));
    asm.alu(Alu::Cmp, Bits::B64, REGION_BYTES, END);
    asm.jump_if(Condition::BELOW, skip);
    let in_region = Mem::at(BASE, 0).indexed(RAX, 1);
    if routine == Routine::Load {
        asm.mov(element, VALUE, in_region);
        asm.bind(skip);
        asm.store(element, Mem::at(IN_FRAME, 0), VALUE);
    } else {
        asm.mov(element, VALUE, Mem::at(IN_FRAME, 0));
        asm.store(element, in_region, VALUE);
        asm.bind(skip);
    }
    advance(asm, step, next);
    asm.bind(done);
}

/// Takes this many bytes at once if they are all inside the region or all outside it, and otherwise falls through.
fn load_block(asm: &mut Assembler, bytes: i32, next: Label, done: Label) {
    let (crosses_end, taken, declined) = (asm.label(), asm.label(), asm.label());
    asm.alu_immediate(Alu::Cmp, Bits::B32, LEFT, bytes);
    asm.jump_if(Condition::BELOW, declined);
    asm.mov(Bits::B32, END, RAX);
    asm.alu_immediate(Alu::Add, Bits::B32, END, bytes);
    // A carry: the offsets wrap back into the region.
    asm.jump_if(Condition::BELOW, declined);
    asm.alu(Alu::Cmp, Bits::B32, REGION_BYTES, END);
    asm.jump_if(Condition::BELOW, crosses_end);
    for word in (0..bytes).step_by(8) {
        asm.mov(Bits::B64, VALUE, Mem::at(BASE, word).indexed(RAX, 1));
        asm.store(Bits::B64, Mem::at(IN_FRAME, word), VALUE);
    }
    asm.jump(taken);

    asm.bind(crosses_end);
    asm.alu(Alu::Cmp, Bits::B32, RAX, REGION_BYTES);
    asm.jump_if(Condition::BELOW, declined);
    asm.mov_immediate(VALUE, 0);
    (0..bytes).step_by(8).for_each(|word| asm.store(Bits::B64, Mem::at(IN_FRAME, word), VALUE));

    asm.bind(taken);
    advance(asm, bytes, next);
    asm.jump(done);
    asm.bind(declined);
}

/// Goes on at `next` unless the strip is finished.
fn advance(asm: &mut Assembler, bytes: i32, next: Label) {
    asm.alu_immediate(Alu::Add, Bits::B32, RAX, bytes);
    asm.alu_immediate(Alu::Add, Bits::B64, IN_FRAME, bytes);
    asm.alu_immediate(Alu::Sub, Bits::B32, LEFT, bytes);
    asm.jump_if(Condition::NOT_EQUAL, next);
}

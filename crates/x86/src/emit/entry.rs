//! Entering and leaving the kernel, and passing the turn from wave to wave.

use wavesmith_cpu::machine::Frames;
use wavesmith_ir::{Builtin, Space};

use super::Emitter;
use super::access::frame;
use crate::encode::{
    Alu, Bits, Condition, Fields, Mem, R8, R9, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI, Size, table,
};
use crate::frame::{
    Entry, LENGTH, OUR_MODE, RUNNING, SAVED_MODE, STOP_FLAG_ADDRESS, WAVE_NEXT, WAVE_NUMBER, WAVE_RESUME,
    buffer_argument, push_argument,
};

const CALLEE_SAVED: [u8; 6] = [RBX, RBP, 12, 13, R14, R15];
/// Round to nearest, keep denormals, and trap on nothing.
const FLOAT_MODE: u32 = 0x1f80;
const PAGE_BYTES: i32 = 4096;

fn wave(offset: u32) -> Mem {
    Mem::at(R14, offset as i32)
}

fn argument(offset: u32) -> Mem {
    Mem::at(RDI, offset as i32)
}

impl Emitter<'_> {
    /// The first entry: clears the scratch memory, 64 bytes at a time from its end, and falls into the second entry.
    /// A caller of that one has done the same itself, once for a whole dispatch.
    pub(super) fn prepare_scratch(&mut self) {
        debug_assert!(self.frames.bytes > 0 && self.frames.bytes.is_multiple_of(64));
        self.asm.begin_procedure(&[]);
        self.asm.vex(table::PXOR, Fields::new(Size::Xmm, 0, 0, 0));
        self.asm.mov_immediate(RAX, self.frames.bytes);
        let (next, size) = (self.asm.here(), self.size);
        for below in (size.bytes()..=64).step_by(size.bytes() as usize) {
            self.row(table::MOVUPS_STORE, Fields::new(size, 0, 0, Mem::at(RSI, -(below as i32)).indexed(RAX, 1)));
        }
        self.asm.alu_immediate(Alu::Sub, Bits::B32, RAX, 64);
        self.asm.jump_if(Condition::NOT_EQUAL, next);
        if self.job.is_stoppable {
            // This entry has no flag. An address stored at itself starts with its own low byte, so polls never stop.
            self.asm.lea(Bits::B64, RAX, Mem::at(RSI, STOP_FLAG_ADDRESS as i32));
            self.asm.store(Bits::B64, Mem::at(RAX, 0), RAX);
        }
    }

    pub(super) fn prologue(&mut self) {
        self.asm.begin_procedure(&CALLEE_SAVED);
        self.asm.mov(Bits::B64, R15, RSI);
        self.asm.stmxcsr(frame(SAVED_MODE));
        self.asm.mov_immediate(frame(OUR_MODE), FLOAT_MODE);
        self.asm.ldmxcsr(frame(OUR_MODE));
        for &(entry, offset) in &self.selected.frame.entries {
            self.fill(entry, offset);
        }
        if self.frames.waves_take_turns {
            self.link_waves();
        }
    }

    /// Uses rax and rbx, and keeps the registers that hold arguments.
    fn fill(&mut self, entry: Entry, offset: u32) {
        let copy = |emitter: &mut Self, from: Mem| {
            emitter.asm.mov(Bits::B32, RAX, from);
            RAX
        };
        let word = match entry {
            Entry::Builtin(Builtin::GroupX) => RDX,
            Entry::Builtin(Builtin::GroupEndX) => RCX,
            Entry::Builtin(Builtin::GroupY) => R8,
            Entry::Builtin(Builtin::GroupZ) => R9,
            Entry::Builtin(count) => copy(self, argument((count as u32 - Builtin::GroupCountX as u32) * 4)),
            Entry::PushWord(place) => copy(self, argument(push_argument(self.job) + place)),
            Entry::PushAddress(place) => {
                self.asm.mov(Bits::B64, RAX, argument(push_argument(self.job) + place));
                return self.asm.store(Bits::B64, frame(offset), RAX);
            }
            Entry::Splat(word) => {
                self.row(table::BROADCASTSS, Fields::new(self.size, 0, 0, frame(word)));
                return self.row(table::MOVUPS_STORE, Fields::new(self.size, 0, 0, frame(offset)));
            }
            Entry::Descriptor(region) => return self.describe(region as usize, offset),
            Entry::Limit { descriptor, bytes } => {
                self.asm.mov(Bits::B32, RAX, frame(descriptor + LENGTH));
                self.asm.mov_immediate(RBX, 0);
                self.asm.alu_immediate(Alu::Sub, Bits::B32, RAX, bytes as i32 - 1);
                self.asm.cmov(Condition::BELOW, Bits::B32, RAX, RBX);
                RAX
            }
            Entry::LowestWord(descriptor) => self.lowest_word(descriptor),
        };
        self.asm.store(Bits::B32, frame(offset), word);
    }

    fn describe(&mut self, index: usize, descriptor: u32) {
        let region = &self.function.regions[index];
        match &region.space {
            Space::Buffer { slot, .. } => {
                let entry = buffer_argument(*slot);
                // Offsets are taken as signed, so nothing past 2 GiB may count as inside.
                self.asm.mov_immediate(RAX, i32::MAX as u32);
                self.asm.alu(Alu::Cmp, Bits::B64, RAX, argument(entry + 8));
                self.asm.cmov(Condition::BELOW.negated(), Bits::B32, RAX, argument(entry + 8));
                self.asm.store(Bits::B32, frame(descriptor + LENGTH), RAX);
                self.asm.mov(Bits::B64, RAX, argument(entry));
                return self.asm.store(Bits::B64, frame(descriptor), RAX);
            }
            Space::Push => self.asm.lea(Bits::B64, RAX, argument(push_argument(self.job))),
            Space::Constant(bytes) => {
                let table = Mem::pool(self.pool.table(bytes));
                self.asm.lea(Bits::B64, RAX, table);
            }
            Space::Workgroup | Space::Private => {
                self.asm.lea(Bits::B64, RAX, frame(self.selected.frame.storage[index].unwrap_or_default()));
            }
        }
        self.asm.store(Bits::B64, frame(descriptor), RAX);
        self.asm.mov_immediate(frame(descriptor + LENGTH), region.size);
    }

    /// A region of under four bytes is read with its neighbours: those before it, unless they are on another page.
    fn lowest_word(&mut self, descriptor: u32) -> u8 {
        let (asm, bits) = (&mut self.asm, Bits::B32);
        let (zero, done) = (asm.label(), asm.label());
        asm.mov(bits, RAX, frame(descriptor));
        asm.alu_immediate(Alu::And, bits, RAX, PAGE_BYTES - 4);
        asm.jump_if(Condition::EQUAL, zero);
        asm.mov(bits, RAX, frame(descriptor + LENGTH));
        asm.alu_immediate(Alu::Sub, bits, RAX, 4);
        asm.jump_if(Condition::BELOW, done);
        asm.bind(zero);
        asm.mov_immediate(RAX, 0);
        asm.bind(done);
        RAX
    }

    /// Joins the waves' frames in a ring, each to resume at the kernel's start, and leaves r14 at the first.
    fn link_waves(&mut self) {
        let Frames { first_wave, wave_bytes, waves, .. } = self.frames;
        let asm = &mut self.asm;
        let start = asm.label();
        asm.mov_immediate(frame(RUNNING), waves);
        asm.lea_label(RDX, start);
        asm.lea(Bits::B64, RAX, frame(first_wave));
        asm.lea(Bits::B64, R14, frame(first_wave + waves * wave_bytes));
        asm.mov_immediate(RCX, waves);
        let next = asm.here();
        asm.alu_immediate(Alu::Sub, Bits::B64, R14, wave_bytes as i32);
        asm.store(Bits::B64, wave(WAVE_RESUME), RDX);
        asm.store(Bits::B64, wave(WAVE_NEXT), RAX);
        asm.mov(Bits::B64, RAX, R14);
        asm.alu_immediate(Alu::Sub, Bits::B32, RCX, 1);
        asm.store(Bits::B32, wave(WAVE_NUMBER), RCX);
        asm.jump_if(Condition::NOT_EQUAL, next);
        asm.bind(start);
    }

    pub(super) fn wave_number(&mut self, to: u8) {
        if self.frames.waves_take_turns {
            self.asm.mov(Bits::B32, to, wave(WAVE_NUMBER))
        } else {
            self.asm.mov_immediate(to, 0)
        }
    }

    pub(super) fn yield_turn(&mut self) {
        let resume = self.asm.label();
        self.asm.lea_label(RAX, resume);
        self.asm.store(Bits::B64, wave(WAVE_RESUME), RAX);
        self.asm.mov(Bits::B64, R14, wave(WAVE_NEXT));
        self.asm.jump_through(wave(WAVE_RESUME));
        self.asm.bind(resume);
    }

    pub(super) fn epilogue(&mut self) {
        if self.frames.waves_take_turns {
            let last = self.asm.label();
            self.asm.alu_immediate(Alu::Sub, Bits::B32, frame(RUNNING), 1);
            self.asm.jump_if(Condition::EQUAL, last);
            let finished = self.asm.here();
            self.yield_turn();
            self.asm.jump(finished);
            self.asm.bind(last);
        }
        self.leave();
    }

    /// Leaves the kernel if its stop flag is raised. The flag is at a multiple of 256, so its address's low byte serves
    /// as the zero to compare it with: a comparison of memory with a register fuses with its jump, where one with a
    /// constant would not.
    pub(super) fn poll(&mut self) {
        let stopped = *self.stopped.get_or_insert_with(|| self.asm.label());
        self.asm.mov(Bits::B64, RAX, frame(STOP_FLAG_ADDRESS));
        self.asm.compare_bytes(RAX, Mem::at(RAX, 0));
        self.asm.jump_if(Condition::NOT_EQUAL, stopped);
    }

    /// Returns to the caller, whatever the other waves are doing.
    pub(super) fn leave(&mut self) {
        self.asm.ldmxcsr(frame(SAVED_MODE));
        self.asm.vzeroupper();
        self.asm.restore_and_return();
    }
}

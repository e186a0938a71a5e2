//! What the `schedule` stage is told of each instruction.
//!
//! Times are in half cycles, since in wave32 two simple operations may issue as one.

use wavesmith_wave::{Effect, File, FileId, Inst, Model, Motion, Room, Timing};

use crate::budget::Budget;
use crate::machine::{Access, Flags, Unit, Wave};
use crate::op::{Kind, Op, VECTOR};
use crate::parities::may_pair;

const CYCLE: u8 = 2;

/// The memories, whose loads each return in order. Scalar loads read only what the kernel never writes.
const VECTOR_MEMORY: u8 = 0;
const LDS: u8 = 1;
const SCALAR_MEMORY: u8 = 2;

pub struct Simd<'a> {
    pub budget: &'a Budget,
    pub files: &'a [File],
}

impl Model<Op> for Simd<'_> {
    fn timing(&self, inst: &Inst<Op>) -> Timing {
        timing(inst, self.budget.wave)
    }

    fn dearest_file(&self) -> FileId {
        VECTOR.file
    }

    fn stalls(&self) -> bool {
        true
    }

    fn room(&self, file: FileId, peak: u32) -> Room {
        self.budget.room(self.files[file.index()], file, peak)
    }
}

fn timing(inst: &Inst<Op>, wave: Wave) -> Timing {
    let Op { kind, code, .. } = inst.op;
    let (issue, cycles) = match code.unit() {
        _ if kind == Kind::Nothing => (0, 0),
        Unit::Vector if wave == Wave::W64 => (2 * CYCLE, code.latency()),
        Unit::Vector if may_pair(&inst.op) => (CYCLE / 2, code.latency()),
        _ => (CYCLE, code.latency()),
    };
    Timing { motion: motion(inst), issue, latency: cycles * u16::from(CYCLE) }
}

fn motion(inst: &Inst<Op>) -> Motion {
    let Op { kind, code, access, .. } = inst.op;
    let (memory, lead) = match code.unit() {
        Unit::Lds => (LDS, 24),
        Unit::ScalarMemory => (SCALAR_MEMORY, 32),
        _ => (VECTOR_MEMORY, 96),
    };
    match kind {
        Kind::Activate | Kind::Branch | Kind::BranchOnAny => Motion::Wall,
        _ if code.has(Flags::ORDERS) || access.contains(Access::VOLATILE) => Motion::Effect { changes: 0b111 },
        _ if code.has(Flags::STORES) => Motion::Effect { changes: 1 << memory },
        _ if inst.effect != Effect::None => Motion::Wall,
        _ if code.has(Flags::LOADS) => Motion::Load { memory, lead, is_invariant: access.contains(Access::INVARIANT) },
        _ => Motion::Free,
    }
}

//! What the `schedule` stage is told of a CPU.

use std::marker::PhantomData;

use wavesmith_wave::{Effect, File, FileId, Inst, Model, Motion, Room, Timing};

use super::Processor;
use super::op::{Op, VECTOR};

/// How many instructions early a load may start.
const LOAD_LEAD: u8 = 8;
/// The registers of each file that are left for constants, which are not counted.
const MARGIN: u32 = 6;

pub(super) struct Core<'a, P> {
    pub processor: PhantomData<P>,
    pub files: &'a [File],
}

impl<P: Processor> Model<Op<P::Own>> for Core<'_, P> {
    fn timing(&self, inst: &Inst<Op<P::Own>>) -> Timing {
        let motion = match inst.effect {
            Effect::None if P::reads_memory(&inst.op) => {
                Motion::Load { memory: 0, lead: LOAD_LEAD, is_invariant: false }
            }
            Effect::None => Motion::Free,
            Effect::Keep | Effect::ClobberAll => Motion::Effect { changes: 1 },
        };
        Timing { motion, issue: 1, latency: P::LATENCY.map_or(0, |cycles| 2 * cycles(&inst.op)) }
    }

    fn dearest_file(&self) -> FileId {
        VECTOR.file
    }

    fn stalls(&self) -> bool {
        P::LATENCY.is_some()
    }

    fn room(&self, file: FileId, _: u32) -> Room {
        let registers = self.files[file.index()].registers.saturating_sub(MARGIN);
        Room { for_loads: registers, for_arithmetic: registers }
    }
}

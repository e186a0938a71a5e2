//! RDNA4's hazard on scalar registers.
//!
//! Once a vector operation has read either register of a pair, a later value in that pair may be read too early. What
//! the scalar unit wrote must then be waited for by both units, and what the vector unit wrote by the vector unit. The
//! two halves of `vcc` count as one register. Memory accesses wait by themselves.

use super::encode::issues;
use super::graph::{Insertions, Outflow, Tracker, track};
use super::hazards::{SCALAR_UNIT_SGPRS, VECTOR_UNIT_SGPRS, VECTOR_UNIT_VCC, scalar_bits, wait};
use super::inst::Span;
use super::{Block, Exit, Field, Fixes, Inst, Unit, Wave};

const VCC: u128 = 3 << Field::VCC.0;
const EVEN: u128 = u128::MAX / 3;

/// Sets of registers.
#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    /// Their pair has been read by the vector unit.
    exposed: u128,
    /// They were written since, by each unit, and have not been waited for.
    by_scalar: u128,
    by_vector: u128,
}

struct ScalarReads {
    wave: Wave,
    /// The counters that may be waited on.
    counters: u16,
}

pub(super) fn fix_scalar_reads(blocks: &mut [Block], wave: Wave, fixes: Fixes) {
    let kinds = [
        (Fixes::SCALAR_WRITE, SCALAR_UNIT_SGPRS),
        (Fixes::VECTOR_SGPR_WRITE, VECTOR_UNIT_SGPRS),
        (Fixes::VECTOR_VCC_WRITE, VECTOR_UNIT_VCC),
    ];
    let counters = kinds.iter().filter(|kind| fixes.contains(kind.0)).map(|kind| kind.1).sum();
    if counters != 0 {
        track(blocks, &mut ScalarReads { wave, counters });
    }
}

fn registers(span: Span) -> u128 {
    let bits = scalar_bits(span);
    if bits & VCC == 0 { bits } else { bits | VCC }
}

impl ScalarReads {
    /// Waits until a unit may read some registers.
    fn read(&self, read: u128, unit: Unit, state: &mut State, at: usize, insertions: &mut Insertions) {
        let mut counters = 0;
        if read & state.by_scalar != 0 {
            (counters, state.by_scalar) = (SCALAR_UNIT_SGPRS, 0);
        }
        if unit == Unit::Vector {
            for (counter, counted) in [(VECTOR_UNIT_SGPRS, !VCC), (VECTOR_UNIT_VCC, VCC)] {
                if read & state.by_vector & counted != 0 {
                    counters |= counter;
                    state.by_vector &= !counted;
                }
            }
        }
        // The scalar unit waits for the vector unit by itself.
        state.by_vector &= !read;
        if counters & self.counters != 0 {
            wait(counters & self.counters, at, insertions);
        }
    }

    fn issue(&self, issue: &[Inst], state: &mut State, at: usize, insertions: &mut Insertions) {
        let (unit, mut read, mut written) = (issue[0].op.unit(), 0, 0);
        for inst in issue {
            inst.reads(self.wave, |span| read |= registers(span));
            inst.writes(self.wave, |span| written |= registers(span));
        }
        self.read(read, unit, state, at, insertions);
        if unit == Unit::Vector {
            state.exposed |= read | (read & EVEN) << 1 | read >> 1 & EVEN;
            state.by_vector |= written & state.exposed;
        } else {
            state.by_scalar |= written & state.exposed;
        }
    }
}

impl Tracker for ScalarReads {
    type State = State;

    fn follow(&mut self, block: &Block, state: &mut State, outflow: Outflow, insertions: &mut Insertions) {
        let mut at = 0;
        for issue in issues(&block.insts) {
            match issue[0].op.unit() {
                Unit::Scalar | Unit::Vector => self.issue(issue, state, at, insertions),
                // A vector access would do as much, but the hardware may skip it when no lane is on.
                Unit::ScalarMemory => (state.by_scalar, state.by_vector) = (0, 0),
                Unit::Lds | Unit::VectorMemory | Unit::Control => {}
            }
            at += issue.len();
        }
        if let Exit::Branch(condition, ..) = block.exit {
            self.read(registers(condition.registers(self.wave)), Unit::Scalar, state, at, insertions);
        }
        if outflow == Outflow::Drained {
            self.read(u128::MAX, Unit::Vector, state, at, insertions);
        }
    }

    fn join(state: &mut State, other: &State) -> bool {
        let old = *state;
        state.exposed |= other.exposed;
        state.by_scalar |= other.by_scalar;
        state.by_vector |= other.by_vector;
        *state != old
    }

    /// No wait ends a register's exposure.
    fn give_up(&self, state: &mut State) {
        state.exposed = u128::MAX;
    }
}

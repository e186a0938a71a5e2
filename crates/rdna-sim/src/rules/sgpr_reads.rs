//! RDNA4's hazard: once a vector instruction has read an SGPR pair, a new value in it may be read stale.
//!
//! LLVM's `AMDGPUWaitSGPRHazards` and ACO each know of cases that need no wait. All of them are let through.

use super::hazards::{Dependencies, VCC_SET, scalar_set};
use crate::error::{Result, stop};
use crate::instruction::*;

/// By ACO, how many scalar instructions after a scalar write make it safe for a scalar or a vector one to read.
const SCALAR_READ_DISTANCE: u64 = 10;
const VECTOR_READ_DISTANCE: u64 = 11;

pub struct SgprReads {
    /// Both registers of each pair that a vector instruction has ever read.
    tracked: u128,
    /// The tracked registers with a write that has not been waited for.
    written_by_scalar: u128,
    written_by_vector: u128,
    scalar_count: u64,
    /// `scalar_count` at each register's last scalar write.
    written_at: [u64; NULL],
}

/// Adds the other register of each aligned pair.
fn whole_pairs(set: u128) -> u128 {
    const EVEN: u128 = u128::MAX / 3;
    ((set | set >> 1) & EVEN) * 3
}

impl SgprReads {
    pub fn new() -> Self {
        Self { tracked: 0, written_by_scalar: 0, written_by_vector: 0, scalar_count: 0, written_at: [0; NULL] }
    }

    pub fn issue(&mut self, instruction: &Instruction) -> Result {
        match (instruction.unit, &instruction.action) {
            (_, &Action::Control(Control::WaitDependencies(fields))) => self.wait(Dependencies::new(fields)),
            (Unit::ScalarMemory, _) | (_, Action::Transfer(Transfer { address: Address::Buffer { .. }, .. })) => {
                (self.written_by_scalar, self.written_by_vector) = (0, 0)
            }
            (Unit::Vector, _) => self.issue_vector(instruction)?,
            (Unit::Scalar | Unit::Control, _) => self.issue_scalar(instruction)?,
            (Unit::Lds | Unit::VectorMemory, _) => {}
        }
        Ok(())
    }

    fn wait(&mut self, waits: Dependencies) {
        if waits.sa_sdst {
            self.written_by_scalar = 0;
        }
        if waits.va_sdst {
            self.written_by_vector &= VCC_SET;
        }
        if waits.va_vcc {
            self.written_by_vector &= !VCC_SET;
        }
    }

    fn issue_vector(&mut self, instruction: &Instruction) -> Result {
        let (reads, writes) = (scalar_set(&instruction.reads), scalar_set(&instruction.writes));
        self.check_scalar_writes(instruction, VECTOR_READ_DISTANCE)?;
        let stale = reads & self.written_by_vector;
        if stale != 0 {
            let register = stale.trailing_zeros() as Register;
            return report(register, if register & !1 == VCC { "va_vcc" } else { "va_sdst" });
        }
        self.tracked |= whole_pairs(reads);
        if writes & VCC_SET != 0 {
            self.written_by_scalar &= !VCC_SET;
        }
        self.written_by_vector |= writes & self.tracked;
        Ok(())
    }

    fn issue_scalar(&mut self, instruction: &Instruction) -> Result {
        let (reads, writes) = (scalar_set(&instruction.reads), scalar_set(&instruction.writes));
        self.check_scalar_writes(instruction, SCALAR_READ_DISTANCE)?;
        // The scalar unit waits by itself for vector writes: to `vcc`, or to all other registers.
        if reads & !VCC_SET != 0 {
            self.written_by_vector &= VCC_SET;
        }
        if (reads | writes) & VCC_SET != 0 {
            self.written_by_vector &= !VCC_SET;
        }
        self.scalar_count += u64::from(instruction.unit == Unit::Scalar);
        self.written_by_scalar |= writes & self.tracked;
        for &register in instruction.writes.iter().filter(|&&register| register < NULL) {
            self.written_at[register] = self.scalar_count;
        }
        Ok(())
    }

    fn check_scalar_writes(&self, instruction: &Instruction, safe_distance: u64) -> Result {
        let is_stale = |register: Register| {
            register < NULL
                && self.written_by_scalar >> register & 1 == 1
                && self.scalar_count - self.written_at[register] < safe_distance
        };
        instruction.reads.iter().find(|&&register| is_stale(register)).map_or(Ok(()), |&stale| report(stale, "sa_sdst"))
    }
}

fn report(register: Register, wait: &str) -> Result {
    let name = register_name(register);
    stop!(Hazard, "{name} was overwritten after a vector instruction read its pair: reading it needs {wait}(0)")
}

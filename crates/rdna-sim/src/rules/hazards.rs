//! Sequences of ALU instructions that the hardware gets wrong.

use super::sgpr_reads::SgprReads;
use crate::error::{Result, stop};
use crate::generation::{Feature, Generation};
use crate::instruction::*;

/// When a VGPR was written, as counts of vector ALU instructions. 0 is never.
#[derive(Clone, Copy, Default)]
struct Written {
    at: u64,
    /// The count when the scalar unit had last written `exec` before that.
    after_exec: u64,
    by_transcendental: u64,
    /// The count of transcendentals at `by_transcendental`.
    transcendentals: u64,
}

#[derive(Default)]
pub struct Hazards {
    has_transcendental_use: bool,
    has_partial_forwarding: bool,
    has_mask_write: bool,
    sgpr_reads: Option<SgprReads>,
    vector_count: u64,
    transcendental_count: u64,
    /// Vector results up to this count have reached their registers.
    settled: u64,
    exec_written: u64,
    vgprs: Vec<Written>,
    after_cmpx: bool,
    after_nop: bool,
    vgprs_freed: bool,
    /// The instructions left in a clause, and the unit of its first.
    clause: (u32, Option<Unit>),
    /// Sets of scalar registers: read as a lane mask, and then overwritten by either unit.
    masks: u128,
    masks_written_by_scalar: u128,
    masks_written_by_vector: u128,
}

/// The instruction can ask for 63, but LLVM and ACO both know of faults beyond this.
const LONGEST_CLAUSE: u32 = 32;

pub const VCC_SET: u128 = 3 << VCC;

/// The kinds of result that an `s_waitcnt_depctr` waits for to the last.
pub struct Dependencies {
    pub va_vdst: bool,
    pub va_sdst: bool,
    pub va_vcc: bool,
    pub sa_sdst: bool,
}

impl Dependencies {
    pub fn new(fields: u32) -> Self {
        let waits = |low, bits| field(fields, low, bits) == 0;
        Self { va_vdst: waits(12, 4), va_sdst: waits(9, 3), va_vcc: waits(1, 1), sa_sdst: waits(0, 1) }
    }
}

/// The SGPRs and halves of `vcc` among `registers`.
pub fn scalar_set(registers: &[Register]) -> u128 {
    registers.iter().filter(|&&register| register < NULL).fold(0, |set, register| set | 1 << register)
}

impl Hazards {
    pub fn new(vgprs: usize, lanes: usize, generation: Generation) -> Self {
        Self {
            has_transcendental_use: generation.has(Feature::TranscendentalUseHazard),
            has_partial_forwarding: lanes == 64 && generation.has(Feature::PartialForwardingHazard),
            has_mask_write: lanes == 64 && generation.has(Feature::MaskWriteHazard),
            sgpr_reads: generation.has(Feature::SgprReadHazard).then(SgprReads::new),
            vgprs: vec![Written::default(); vgprs],
            ..Self::default()
        }
    }

    pub fn issue(&mut self, instruction: &Instruction, exec: u64) -> Result {
        let control = if let Action::Control(control) = instruction.action { Some(control) } else { None };
        self.check_clause(instruction.unit, control)?;
        self.check_freeing(instruction, control)?;
        if let Some(sgpr_reads) = &mut self.sgpr_reads {
            sgpr_reads.issue(instruction)?;
        }
        if self.has_mask_write && matches!(instruction.unit, Unit::Control | Unit::Scalar | Unit::Vector) {
            self.check_mask_write(instruction)?;
        }
        match (instruction.unit, control) {
            (_, Some(Control::WaitDependencies(fields))) => self.wait(Dependencies::new(fields)),
            (Unit::Vector, _) => self.issue_vector(instruction, control == Some(Control::Nop))?,
            // An access waits for vector results, unless it is skipped because no lane is on.
            (Unit::Lds | Unit::VectorMemory, _) if exec != 0 => self.settled = self.vector_count,
            _ if writes_exec(instruction) => self.exec_written = self.vector_count,
            _ => {}
        }
        Ok(())
    }

    fn wait(&mut self, Dependencies { va_vdst, va_sdst, va_vcc, sa_sdst }: Dependencies) {
        if va_vdst {
            self.settled = self.vector_count;
        }
        if va_vdst || va_sdst {
            self.masks_written_by_vector &= VCC_SET;
        }
        if va_vdst || va_vcc {
            self.masks_written_by_vector &= !VCC_SET;
        }
        if sa_sdst {
            self.masks_written_by_scalar = 0;
        }
    }

    fn issue_vector(&mut self, instruction: &Instruction, is_nop: bool) -> Result {
        if self.has_transcendental_use {
            self.check_transcendental_use(instruction)?;
        }
        if self.has_partial_forwarding {
            self.check_partial_forwarding(instruction)?;
        }
        if instruction.traits.permlane && self.after_cmpx {
            stop!(Hazard, "a permlane follows v_cmpx: needs a vector instruction other than v_nop between them");
        }
        if !is_nop {
            self.after_cmpx = writes_exec(instruction);
        }
        self.vector_count += 1;
        self.transcendental_count += u64::from(instruction.traits.transcendental);
        for vgpr in instruction.writes.iter().filter_map(|register| register.checked_sub(V0)) {
            let written = &mut self.vgprs[vgpr];
            (written.at, written.after_exec) = (self.vector_count, self.exec_written);
            if instruction.traits.transcendental {
                (written.by_transcendental, written.transcendentals) = (self.vector_count, self.transcendental_count);
            }
        }
        Ok(())
    }

    fn sources<'a>(&'a self, instruction: &'a Instruction) -> impl Iterator<Item = (Register, &'a Written)> {
        instruction
            .reads
            .iter()
            .filter(|&&register| register >= V0)
            .map(|&register| (register, &self.vgprs[register - V0]))
    }

    fn check_transcendental_use(&self, instruction: &Instruction) -> Result {
        for (register, written) in self.sources(instruction) {
            if written.by_transcendental > self.settled
                && self.vector_count - written.by_transcendental <= 5
                && self.transcendental_count - written.transcendentals <= 1
            {
                let name = register_name(register);
                stop!(Hazard, "{name} is read too soon after a transcendental wrote it: needs va_vdst(0)");
            }
        }
        Ok(())
    }

    /// Two sources were written just now, on either side of a scalar write to `exec`.
    fn check_partial_forwarding(&self, instruction: &Instruction) -> Result {
        let recent = || self.sources(instruction).filter(|(_, written)| written.at > self.settled);
        if let Some((second, after)) = recent().max_by_key(|(_, written)| written.at)
            && self.vector_count - after.at <= 4
            && let Some((first, _)) =
                recent().find(|(_, before)| before.at <= after.after_exec && after.at - before.at <= 3)
        {
            let (first, second) = (register_name(first), register_name(second));
            stop!(Hazard, "{first} and {second} are forwarded partially across a write to exec: needs va_vdst(0)");
        }
        Ok(())
    }

    /// A register is read as a lane mask, overwritten, and read again.
    fn check_mask_write(&mut self, instruction: &Instruction) -> Result {
        let (reads, writes) = (scalar_set(&instruction.reads), scalar_set(&instruction.writes));
        for (written, wait) in [
            (self.masks_written_by_scalar, "sa_sdst"),
            (self.masks_written_by_vector & VCC_SET, "va_vcc"),
            (self.masks_written_by_vector, "va_sdst"),
        ] {
            if reads & written != 0 {
                let name = register_name((reads & written).trailing_zeros() as Register);
                stop!(Hazard, "{name} was read as a lane mask and then overwritten: reading it needs {wait}(0)");
            }
        }
        if instruction.unit == Unit::Vector {
            // Reading any scalar register pushes the earlier mask out of the pipeline.
            if reads != 0 {
                self.masks = 0;
            }
            self.masks_written_by_vector |= self.masks & writes;
        } else {
            self.masks_written_by_scalar |= self.masks & writes;
        }
        self.masks &= !writes;
        if let Some(mask @ ..NULL) = instruction.traits.mask {
            self.masks |= 3 << mask;
        }
        Ok(())
    }

    fn check_clause(&mut self, unit: Unit, control: Option<Control>) -> Result {
        let (left, first) = &mut self.clause;
        if *left > 0 {
            *left -= 1;
            let is_filler = matches!(control, Some(Control::Nop | Control::Hint)) && first.is_some();
            if !is_filler && (matches!(unit, Unit::Control | Unit::Scalar) || *first.get_or_insert(unit) != unit) {
                stop!(Hazard, "a clause must hold only memory or only vector instructions, all of one kind");
            }
        } else if let Some(Control::Clause(length)) = control {
            if length > LONGEST_CLAUSE {
                stop!(Hazard, "a clause of {length} instructions is longer than the {LONGEST_CLAUSE} that are safe");
            }
            self.clause = (length, None);
        }
        Ok(())
    }

    fn check_freeing(&mut self, instruction: &Instruction, control: Option<Control>) -> Result {
        if self.vgprs_freed && instruction.reads.iter().chain(&instruction.writes).any(|&register| register >= V0) {
            stop!(Register, "a VGPR is used after the message that frees them");
        }
        if control == Some(Control::FreeVgprs) {
            if !self.after_nop {
                stop!(Hazard, "the message that frees VGPRs needs an s_nop just before it");
            }
            self.vgprs_freed = true;
        }
        self.after_nop = control == Some(Control::Nop) && instruction.unit == Unit::Control;
        Ok(())
    }
}

fn writes_exec(instruction: &Instruction) -> bool {
    instruction.writes.iter().any(|register| register & !1 == EXEC)
}

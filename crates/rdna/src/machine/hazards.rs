//! Waits for the dependences that gfx11 fails to notice. `scalar_reads.rs` has gfx12's.
//!
//! - Transcendental use: a vector operation reads a transcendental's result with at most 5 vector operations between
//!   them, of which at most 1 is transcendental.
//! - Partial forwarding, in wave64: one register is written, then `exec`, then another register, with at most 2 vector
//!   operations between the two; then with at most 4 more between, one operation reads both.
//! - Mask write, in wave64: a scalar register is read as a lane mask and then written. What reads it next may get the
//!   old value.
//!
//! A memory access waits for all vector results, but the hardware may skip it when no lane is on. So it ends no hazard.

use smallvec::SmallVec;

use super::encode::issues;
use super::graph::{Insertions, Outflow, Tracker, track};
use super::inst::Span;
use super::{Block, Field, Fixes, Flags, Inst, Op, Type, Unit, Wave};

/// The counters of `s_waitcnt_depctr`, which waits for those whose bits are clear.
const VECTOR_RESULTS: u16 = 0xf000;
pub(super) const VECTOR_UNIT_SGPRS: u16 = 0x0e00;
pub(super) const VECTOR_UNIT_VCC: u16 = 0x0002;
pub(super) const SCALAR_UNIT_SGPRS: u16 = 0x0001;

/// A vector register that was written lately. Where paths join, each field is the worst on any.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Write {
    register: usize,
    /// Vector operations since.
    age: u8,
    /// How many more transcendentals must issue before it is safe to read; 0 if it is safe.
    unsafe_for: u8,
    /// `exec` was written soon after it, so it may be the first register of a partial forwarding.
    before_exec: bool,
    /// It was written soon after such a register, so it may be the second.
    after_exec: bool,
}

#[derive(Clone, Default, PartialEq)]
struct State {
    writes: SmallVec<[Write; 4]>,
    /// The scalar registers that were read as masks.
    masks: u128,
}

struct Hazards {
    wave: Wave,
    transcendental_use: bool,
    partial_forwarding: bool,
    mask_write: bool,
}

pub(super) fn fix_hazards(blocks: &mut [Block], wave: Wave, fixes: Fixes) {
    let is_transcendental = |inst: &Inst| inst.op.has(Flags::TRANSCENDENTAL);
    let mut hazards = Hazards {
        wave,
        transcendental_use: fixes.contains(Fixes::TRANSCENDENTAL_USE)
            && blocks.iter().any(|block| block.insts.iter().any(is_transcendental)),
        partial_forwarding: wave == Wave::W64 && fixes.contains(Fixes::PARTIAL_FORWARDING),
        mask_write: wave == Wave::W64 && fixes.contains(Fixes::MASK_WRITE),
    };
    if hazards.transcendental_use || hazards.partial_forwarding || hazards.mask_write {
        track(blocks, &mut hazards);
    }
}

pub(super) fn wait(counters: u16, at: usize, insertions: &mut Insertions) {
    match insertions.last_mut() {
        Some((earlier, inst)) if *earlier == at => inst.offset &= i32::from(!counters),
        _ => insertions.push((at, Inst::immediate(Op::SWaitcntDepctr, i32::from(!counters)))),
    }
}

/// The general scalar registers and `vcc` among these.
pub(super) fn scalar_bits(registers: Span) -> u128 {
    if registers.start < Field::NULL.0.into() { ((1 << registers.len()) - 1) << registers.start } else { 0 }
}

impl Hazards {
    fn reads_too_soon(&self, issue: &[Inst], writes: &[Write]) -> bool {
        let (mut unsafe_read, mut first, mut second, mut involved) = (false, false, false, 0u32);
        for inst in issue {
            inst.reads(self.wave, |registers| {
                for (index, write) in writes.iter().enumerate().filter(|(_, write)| registers.contains(&write.register))
                {
                    let is_second = write.after_exec && write.age <= 4;
                    unsafe_read |= write.unsafe_for > 0;
                    first |= write.before_exec;
                    second |= is_second;
                    involved |= u32::from(write.before_exec || is_second) << index.min(31);
                }
            });
        }
        // The two must be different registers. Bit 31 stands for any number of them.
        unsafe_read || first && second && (involved.count_ones() > 1 || involved >> 31 != 0)
    }

    fn record_writes(&self, issue: &[Inst], writes: &mut SmallVec<[Write; 4]>) {
        let is_transcendental = issue[0].op.has(Flags::TRANSCENDENTAL) && self.transcendental_use;
        let after_exec = writes.iter().any(|write| write.before_exec && write.age <= 2);
        writes.retain(|write| {
            write.age += 1;
            write.unsafe_for =
                if write.age > 5 { 0 } else { write.unsafe_for.saturating_sub(is_transcendental.into()) };
            write.unsafe_for > 0 || self.partial_forwarding && write.age <= 8
        });
        if is_transcendental || self.partial_forwarding {
            let unsafe_for = if is_transcendental { 2 } else { 0 };
            for inst in issue.iter().filter(|inst| inst.results[0].is_vector()) {
                for register in inst.results[0].span(inst.op.results()[0], self.wave) {
                    merge(writes, Write { register, age: 0, unsafe_for, before_exec: false, after_exec });
                }
            }
        }
    }

    /// The counters to wait for after `inst`.
    fn follow_masks(&self, inst: &Inst, masks: &mut u128) -> u16 {
        let mut counters = 0;
        inst.writes(self.wave, |registers| {
            let is_vcc = registers.start >= Field::VCC.0.into();
            let overwritten = *masks & scalar_bits(registers);
            let counter = match inst.op.unit() {
                Unit::Scalar => SCALAR_UNIT_SGPRS,
                Unit::Vector if is_vcc => VECTOR_UNIT_VCC,
                Unit::Vector => VECTOR_UNIT_SGPRS,
                _ => return,
            };
            if overwritten != 0 {
                counters |= counter;
                *masks &= !overwritten;
            }
        });
        if inst.op.has(Flags::READS_VCC) {
            *masks |= scalar_bits(Field::VCC.span(Type::Mask, self.wave));
        } else if inst.op.inputs().get(2) == Some(&Type::Mask) {
            *masks |= scalar_bits(inst.inputs[2].span(Type::Mask, self.wave));
        }
        counters
    }
}

fn merge(writes: &mut SmallVec<[Write; 4]>, new: Write) {
    let Some(old) = writes.iter_mut().find(|old| old.register == new.register) else { return writes.push(new) };
    old.age = old.age.min(new.age);
    old.unsafe_for = old.unsafe_for.max(new.unsafe_for);
    old.before_exec |= new.before_exec;
    old.after_exec |= new.after_exec;
}

impl Tracker for Hazards {
    type State = State;

    fn follow(&mut self, block: &Block, state: &mut State, outflow: Outflow, insertions: &mut Insertions) {
        let mut at = 0;
        for issue in issues(&block.insts) {
            let inst = &issue[0];
            match inst.op.unit() {
                Unit::Vector => {
                    if !state.writes.is_empty() && self.reads_too_soon(issue, &state.writes) {
                        wait(VECTOR_RESULTS, at, insertions);
                        state.writes.clear();
                    }
                    self.record_writes(issue, &mut state.writes);
                }
                Unit::Scalar if self.partial_forwarding && inst.writes_exec() => {
                    state.writes.iter_mut().for_each(|write| write.before_exec |= write.age <= 2);
                }
                _ => {}
            }
            at += issue.len();
            if self.mask_write
                && let counters @ 1.. = self.follow_masks(inst, &mut state.masks)
            {
                wait(counters, at, insertions);
            }
        }
        if outflow == Outflow::Drained {
            wait(VECTOR_RESULTS, at, insertions);
            state.writes.clear();
        }
    }

    fn join(state: &mut State, other: &State) -> bool {
        let old = state.clone();
        state.masks |= other.masks;
        other.writes.iter().for_each(|&write| merge(&mut state.writes, write));
        *state != old
    }

    /// No wait forgets a mask, so every register is taken for one.
    fn give_up(&self, state: &mut State) {
        if self.mask_write {
            state.masks = u128::MAX;
        }
    }
}

//! The `hoist` stage: moves loads up, each with the scalar arithmetic for its address, so that other work hides their latency.
//!
//! Unlike `schedule`, it runs once registers are assigned, so it never costs a wave, and it also moves scalar loads
//! and reloads of spills. Loads of one kind keep their order, and gather into clauses. Vector arithmetic stays
//! where `schedule` put it to hide its own latency.

use super::traffic::Traffic;
use super::{Access, Flags, Inst, Unit, Wave};

/// How far a load may move.
const WINDOW: usize = 32;
/// How many instructions it may take along.
const COMPANIONS: u32 = 6;

pub(super) fn hoist_loads(insts: &mut [Inst], wave: Wave) {
    for index in 1..insts.len() {
        let load = &insts[index];
        if load.op.has(Flags::LOADS) && !load.op.has(Flags::STORES) && !load.access.contains(Access::VOLATILE) {
            hoist_last(&mut insts[index.saturating_sub(WINDOW)..=index], wave);
        }
    }
}

fn may_cross(load: &Inst, other: &Inst) -> bool {
    if other.writes_exec() {
        return false;
    }
    let same_memory = (load.op.unit() == Unit::Lds) == (other.op.unit() == Unit::Lds);
    let orders = other.op.has(Flags::ORDERS) || other.access.contains(Access::VOLATILE);
    load.access.contains(Access::INVARIANT) || !(orders || same_memory && other.op.has(Flags::STORES))
}

fn hoist_last(insts: &mut [Inst], wave: Wave) {
    let last = insts.len() - 1;
    let load = insts[last];
    let mut traffic = Traffic::default();
    traffic.add(&load, wave);
    // The instructions that move, as bits, and where the first of them goes.
    let (mut group, mut top) = (1u64 << last, last);
    let mut after_load = false;
    for index in (0..last).rev() {
        let other = &insts[index];
        after_load = other.op.unit() == load.op.unit() && other.op.has(Flags::LOADS);
        if after_load || !may_cross(&load, other) {
            break;
        }
        if traffic.is_fed_by(other, wave) {
            match other.op.unit() {
                Unit::Scalar if group.count_ones() <= COMPANIONS => {}
                // Moving up to the load that gives the address would only wait for it sooner.
                Unit::Lds | Unit::VectorMemory => return,
                _ => break,
            }
            traffic.add(other, wave);
            group |= 1 << index;
        } else if traffic.overwrites(other, wave) {
            break;
        }
        top = index;
    }
    let mut end = top;
    for index in (top..=last).filter(|index| group >> index & 1 != 0) {
        insts[end..=index].rotate_right(1);
        end += 1;
    }
    if after_load && end - top > 1 {
        join_clause(&mut insts[..end - 1], top, wave);
    }
}

/// Moves the arithmetic from `start` on above the loads before it, if it does not depend on them.
fn join_clause(insts: &mut [Inst], start: usize, wave: Wave) {
    let mut traffic = Traffic::default();
    insts[start..].iter().for_each(|inst| traffic.add(inst, wave));
    let unit = insts[start - 1].op.unit();
    let clause = insts[..start].iter().rev().take_while(|inst| inst.op.unit() == unit).count();
    if !insts[start - clause..start].iter().any(|inst| traffic.conflicts(inst, wave)) {
        insts[start - clause..].rotate_left(clause);
    }
}

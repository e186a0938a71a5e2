//! The `schedule` stage: moves loads up within their blocks, before allocation, as far as registers are to spare.
//!
//! A load takes along the arithmetic that makes its address. Loads of one kind keep their order, so they end up side
//! by side.

use smallvec::SmallVec;
use wavesmith_wave::{Effect, Graph, Inst, Program, Reg, pressure_by_instruction};

use crate::machine::{Access, Flags, Unit};
use crate::op::{Kind, Op, VECTOR};

/// How many instructions a load may move past.
const MEMORY_REACH: usize = 96;
const LDS_REACH: usize = 24;
/// How many instructions a load may take along.
const COMPANIONS: usize = 8;
/// Registers that are left for what the estimate of pressure misses: constants, and gaps between tuples.
const MARGIN: i32 = 12;

pub fn schedule_loads(program: &mut Program<Op>, registers: u32) {
    let limit = registers as i32 - MARGIN;
    if limit <= 0 {
        return;
    }
    let (mut pressure, mut start) = (pressure_by_instruction(program, VECTOR, Graph::Logical), 0);
    for number in 0..program.blocks.len() {
        let mut insts = std::mem::take(&mut program.blocks[number].insts);
        for index in 1..insts.len() {
            let (load, unit) = (&insts[index], insts[index].op.code.unit());
            if load.op.code.has(Flags::LOADS) && load.effect == Effect::None && unit != Unit::ScalarMemory {
                let first = index.saturating_sub(if unit == Unit::Lds { LDS_REACH } else { MEMORY_REACH });
                let pressure = &mut pressure[start + first..=start + index];
                raise_last(program, &mut insts[first..=index], pressure, limit);
            }
        }
        start += insts.len() + 1;
        program.blocks[number].insts = insts;
    }
}

fn may_cross(load: &Op, other: &Inst<Op>) -> bool {
    let same_memory = (load.code.unit() == Unit::Lds) == (other.op.code.unit() == Unit::Lds);
    let orders = other.op.code.has(Flags::ORDERS) || other.op.access.contains(Access::VOLATILE);
    let is_free =
        load.access.contains(Access::INVARIANT) || !(orders || same_memory && other.op.code.has(Flags::STORES));
    is_free
        && other.op.kind != Kind::Activate
        && !(other.op.code.unit() == load.code.unit() && other.op.code.has(Flags::LOADS))
}

/// Moves the last instruction, a load, up as far as `pressure` stays within `limit`, and brings `pressure` up to date.
fn raise_last(program: &Program<Op>, insts: &mut [Inst<Op>], pressure: &mut [i32], limit: i32) {
    let last = insts.len() - 1;
    let load = insts[last];
    let mut wanted: SmallVec<[Reg; 24]> = program.inputs(&load).iter().map(|input| input.reg).collect();
    // The load and what computes its address, latest first.
    let mut group = SmallVec::<[usize; COMPANIONS + 1]>::from_slice(&[last]);
    // The best move so far: the first `count` of the group go before the unrelated instruction at `top`.
    let (mut count, mut top) = (1, last);
    for (index, other) in insts[..last].iter().enumerate().rev() {
        if !may_cross(&load.op, other) || pressure[index] + i32::from(load.results) + i32::from(group.len() > 1) > limit
        {
            break;
        }
        if !program.results(other).iter().any(|result| wanted.contains(&result.reg)) {
            (count, top) = (group.len(), index);
        } else if matches!(other.op.code.unit(), Unit::Scalar | Unit::Vector) && group.len() <= COMPANIONS {
            wanted.extend(program.inputs(other).iter().map(|input| input.reg));
            group.push(index);
        } else if matches!(other.op.code.unit(), Unit::Lds | Unit::VectorMemory) {
            // Moving up to the load that gives the address would only wait for it sooner.
            return;
        } else {
            break;
        }
    }
    let before = pressure[top.saturating_sub(1)];
    for (place, &index) in (top..).zip(group[..count].iter().rev()) {
        insts[place..=index].rotate_right(1);
        pressure[place..=index].rotate_right(1);
        pressure[place] = before;
    }
    pressure[top..last].iter_mut().for_each(|live| *live += i32::from(load.results) + i32::from(count > 1));
}

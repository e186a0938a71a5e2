//! Instructions that change only how waves take turns.

use super::encode::issues;
use super::graph::{Insertions, insert};
use super::{Block, Field, Flags, Inst, Op, Unit, Wave};

const LONGEST_CLAUSE: usize = 32;

pub(super) fn add_hints(blocks: &mut [Block], wave: Wave) {
    let mut insertions = Insertions::new();
    // The first block of the loops that the current one is in.
    let mut loop_start = usize::MAX;
    for (index, block) in blocks.iter_mut().enumerate().rev() {
        loop_start = block.exit.targets().filter(|&target| target <= index).fold(loop_start, usize::min);
        insertions.clear();
        find_clauses(&block.insts, &mut insertions);
        insert(&mut block.insts, &insertions);
        if loop_start <= index {
            insertions.clear();
            find_delays(&block.insts, wave, &mut insertions);
            insert(&mut block.insts, &insertions);
        }
    }
}

/// `s_clause` keeps other waves' accesses from coming between loads that are likely to share cache lines.
fn find_clauses(insts: &[Inst], insertions: &mut Insertions) {
    let is_load =
        |inst: &Inst| inst.op.has(Flags::LOADS) && !inst.op.has(Flags::STORES) && inst.op.unit() == Unit::VectorMemory;
    let together =
        |a: &Inst, b: &Inst| is_load(a) && is_load(b) && a.op.format() == b.op.format() && a.inputs[1] == b.inputs[1];
    let mut at = 0;
    for clause in insts.chunk_by(together).flat_map(|loads| loads.chunks(LONGEST_CLAUSE)) {
        if clause.len() > 1 {
            insertions.push((at, Inst::immediate(Op::SClause, clause.len() as i32 - 1)));
        }
        at += clause.len();
    }
}

/// `s_delay_alu` lets another wave use the vector unit while this one waits for a result; without it the unit stalls.
/// That pays in loops, for the longest stalls: on the result of the operation just before.
fn find_delays(insts: &[Inst], wave: Wave, insertions: &mut Insertions) {
    const LAST_VECTOR: i32 = 1;
    /// One hint covers a second instruction up to this far after its first.
    const REACH: usize = 5;

    let mut results = [Field::NULL; 2];
    // The position of the last hinted instruction, while its hint has room for another.
    let mut open = None;
    let mut at = 0;
    for (position, issue) in issues(insts).enumerate() {
        let op = issue[0].op;
        if op.unit() == Unit::Vector {
            let mut depends = false;
            for inst in issue {
                inst.reads(wave, |registers| {
                    depends |= results.iter().any(|field| registers.contains(&field.0.into()))
                });
            }
            if depends {
                match (open.take(), insertions.last_mut()) {
                    (Some(first), Some((_, hint))) if position - first <= REACH => {
                        hint.offset |= ((position - first) as i32) << 4 | LAST_VECTOR << 7;
                    }
                    _ => {
                        insertions.push((at, Inst::immediate(Op::SDelayAlu, LAST_VECTOR)));
                        open = Some(position);
                    }
                }
            }
            // A transcendental's result is waited for as a hazard.
            if !op.has(Flags::TRANSCENDENTAL) {
                results = [issue[0].results[0], issue[issue.len() - 1].results[0]];
            }
        } else if op.unit() != Unit::Scalar {
            (results, open) = ([Field::NULL; 2], None);
        }
        at += issue.len();
    }
}

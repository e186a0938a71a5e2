//! Instructions that change only how waves take turns.

use super::encode::issues;
use super::graph::{Insertions, insert};
use super::inst::Span;
use super::{Block, Field, Flags, Inst, Op, Unit, Wave};

const LONGEST_CLAUSE: usize = 32;
/// In cycles. A hint takes room in the instruction cache, so a shorter stall gets none.
const HINTED_STALL: u32 = 4;

pub(super) fn add_hints(blocks: &mut [Block], wave: Wave) {
    let mut insertions = Insertions::new();
    for block in blocks {
        insertions.clear();
        find_clauses(&block.insts, &mut insertions);
        insert(&mut block.insts, &insertions);
        insertions.clear();
        find_delays(&block.insts, wave, &mut insertions);
        insert(&mut block.insts, &insertions);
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

/// The latest results of one pipeline, the last first: their registers, and the cycle at which they arrive.
struct Pipeline<const DEPTH: usize> {
    results: [([Field; 2], u32); DEPTH],
    /// What a hint calls the last of them.
    first_name: i32,
}

impl<const DEPTH: usize> Pipeline<DEPTH> {
    fn new(first_name: i32) -> Self {
        Pipeline { results: [([Field::NULL; 2], 0); DEPTH], first_name }
    }

    /// When the last of its results among some registers arrives, and that result's name.
    fn arrival(&self, registers: &Span) -> (u32, i32) {
        let is_read = |field: &Field| registers.contains(&field.0.into());
        let mut named = self.results.iter().zip(self.first_name..);
        named.find(|((fields, _), _)| fields.iter().any(is_read)).map_or((0, 0), |(result, name)| (result.1, name))
    }

    fn push(&mut self, issue: &[Inst], start: u32) {
        self.results.rotate_right(1);
        let registers = [issue[0].results[0], issue[issue.len() - 1].results[0]];
        self.results[0] = (registers, start + u32::from(issue[0].op.latency()));
    }
}

/// `s_delay_alu` lets another wave use the vector unit while this one waits for a result; without it the unit stalls.
fn find_delays(insts: &[Inst], wave: Wave, insertions: &mut Insertions) {
    /// One hint covers a second instruction up to this far after its first.
    const REACH: usize = 5;

    let idle = || (Pipeline::<4>::new(1), Pipeline::<3>::new(5));
    let (mut plain, mut transcendental) = idle();
    // The position of the last hinted instruction, while its hint has room for another.
    let mut open = None;
    let (mut at, mut now) = (0, 0);
    for (position, issue) in issues(insts).enumerate() {
        let op = issue[0].op;
        if op.unit() == Unit::Vector {
            let mut latest = (now, 0);
            for inst in issue {
                inst.reads(wave, |read| latest = latest.max(plain.arrival(&read)).max(transcendental.arrival(&read)));
            }
            let (start, name) = latest;
            if start - now >= HINTED_STALL {
                match (open.take(), insertions.last_mut()) {
                    (Some(first), Some((_, hint))) if position - first <= REACH => {
                        hint.offset |= ((position - first) as i32) << 4 | name << 7;
                    }
                    _ => {
                        insertions.push((at, Inst::immediate(Op::SDelayAlu, name)));
                        open = Some(position);
                    }
                }
            }
            now = start;
            if op.has(Flags::TRANSCENDENTAL) { transcendental.push(issue, start) } else { plain.push(issue, start) }
        } else if op.unit() != Unit::Scalar {
            // An access or a wait takes about as long as any result does.
            ((plain, transcendental), open) = (idle(), None);
        }
        now += 1;
        at += issue.len();
    }
}

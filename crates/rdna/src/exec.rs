//! Removes writes of `exec` that change nothing, or that nothing sees.
//!
//! Lowering sets the mask at the top of nearly every block, since the allocator may put moves there.

use wavesmith_wave::{Allocation, Block, Effect, Graph, Inst, Program, Reg};

use crate::machine::{Flags, Unit};
use crate::op::{Kind, Op, SCALAR, Slot};

const LINEAR: usize = Graph::Linear as usize;

#[derive(Clone, Copy, PartialEq)]
enum Exec {
    Unknown,
    Constant(u32),
    Reg(Reg),
}

fn held_by(program: &Program<Op>, reg: Reg) -> Exec {
    if reg == Reg::UNDEFINED { Exec::Unknown } else { program.constant(reg).map_or(Exec::Reg(reg), Exec::Constant) }
}

/// What `exec` equals after an instruction that says so.
fn set_by(program: &Program<Op>, inst: &Inst<Op>) -> Option<Exec> {
    match (inst.op.kind, inst.op.slots[0]) {
        (Kind::Activate | Kind::BranchOnAny, Slot::Constant(bits)) => Some(Exec::Constant(bits)),
        (Kind::Activate | Kind::BranchOnAny, Slot::Operands(_)) => Some(Exec::Reg(program.inputs(inst)[0].reg)),
        (Kind::Plain, Slot::Exec) => Some(Exec::Reg(program.results(inst)[0].reg)),
        _ => None,
    }
}

/// What `exec` equals at the start of a block, given what it does at the ends of those in `exits`.
fn on_entry(program: &Program<Op>, block: &Block<Op>, exits: &[Exec]) -> Exec {
    let incoming =
        || block.predecessors[LINEAR].iter().map(|from| exits.get(from.index()).copied().unwrap_or(Exec::Unknown));
    let first = incoming().next().unwrap_or(Exec::Constant(u32::MAX));
    let carries = |phi: &&wavesmith_wave::Phi| {
        program.class(phi.result).file == SCALAR.file
            && phi
                .inputs
                .iter()
                .zip(incoming())
                .all(|(&input, exec)| exec != Exec::Unknown && held_by(program, input) == exec)
    };
    // A wave64 mask is a pair, so a word that equals the same constant is not one.
    let wanted = block.insts.first().and_then(|inst| set_by(program, inst));
    let phi = block.phis.iter().filter(|phi| wanted == Some(Exec::Reg(phi.result))).find(carries);
    phi.map(|phi| Exec::Reg(phi.result)).unwrap_or(if incoming().all(|exec| exec == first) {
        first
    } else {
        Exec::Unknown
    })
}

pub fn drop_repeats(program: &mut Program<Op>) {
    let mut exits = Vec::with_capacity(program.blocks.len());
    for block in &program.blocks {
        let last = block.insts.iter().rev().find_map(|inst| set_by(program, inst));
        exits.push(last.unwrap_or_else(|| on_entry(program, block, &exits)));
    }
    for number in 0..program.blocks.len() {
        let mut exec = on_entry(program, &program.blocks[number], &exits);
        let mut insts = std::mem::take(&mut program.blocks[number].insts);
        let (mut prologue, mut index) = (program.blocks[number].prologue, 0);
        insts.retain_mut(|inst| {
            index += 1;
            let Some(new) = set_by(program, inst) else { return true };
            let is_repeat = std::mem::replace(&mut exec, new) == new;
            if is_repeat && inst.op.kind == Kind::BranchOnAny {
                (inst.op.slots[0], inst.inputs) = (Slot::None, 0);
            }
            let is_dropped = is_repeat && inst.op.kind == Kind::Activate;
            prologue -= u32::from(is_dropped && index == 1 && prologue > 0);
            !is_dropped
        });
        (program.blocks[number].insts, program.blocks[number].prologue) = (insts, prologue);
    }
}

fn reads_exec(op: &Op) -> bool {
    match op.kind {
        Kind::Nothing | Kind::Activate => false,
        Kind::BranchOnAny => op.slots[0] == Slot::None,
        _ => {
            op.slots[0] == Slot::Exec
                || matches!(op.code.unit(), Unit::Vector | Unit::Lds | Unit::VectorMemory)
                    && !op.code.has(Flags::ORDERS)
        }
    }
}

/// Finds, for each block, the instructions that need not be emitted: masks that
/// no instruction or move runs under, and what computed only those.
pub fn find_unseen(program: &Program<Op>, allocation: &Allocation) -> Vec<Vec<bool>> {
    let mut reads = vec![0u32; program.regs.len()];
    for block in &program.blocks {
        let phis = block.phis.iter().flat_map(|phi| &phi.inputs).filter(|&&input| input != Reg::UNDEFINED);
        phis.for_each(|input| reads[input.index()] += 1);
        block.insts.iter().flat_map(|inst| program.inputs(inst)).for_each(|input| reads[input.reg.index()] += 1);
    }
    // A loop's header is met after its latch, and is taken to need the mask unless it sets one first.
    let mut is_needed: Vec<bool> = program.blocks.iter().map(|block| block.prologue == 0).collect();
    let mut unseen = vec![Vec::new(); program.blocks.len()];
    for (number, block) in program.blocks.iter().enumerate().rev() {
        let mut needed = block.successors[LINEAR].iter().any(|next| is_needed[next.index()]);
        let mut moves = allocation.moves[number].iter().rev().peekable();
        let mut moves_from = |index: usize| {
            let mut is_vector = false;
            while let Some(step) = moves.next_if(|step| step.before as usize >= index) {
                is_vector |= step.class.file != SCALAR.file && step.from != step.to;
            }
            is_vector
        };
        unseen[number] = vec![false; block.insts.len()];
        for (index, inst) in block.insts.iter().enumerate().rev() {
            needed |= moves_from(index + 1);
            let is_unread = || program.results(inst).iter().all(|result| reads[result.reg.index()] == 0);
            let is_unseen =
                if inst.op.kind == Kind::Activate { !needed } else { inst.effect == Effect::None && is_unread() };
            if is_unseen {
                program.inputs(inst).iter().for_each(|input| reads[input.reg.index()] -= 1);
                unseen[number][index] = true;
            } else {
                needed = reads_exec(&inst.op) || needed && !matches!(inst.op.kind, Kind::Activate | Kind::BranchOnAny);
            }
        }
        is_needed[number] = moves_from(0) || needed;
    }
    unseen
}

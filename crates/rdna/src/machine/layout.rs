//! Places the blocks, and encodes them with their branches.

use std::collections::BTreeMap;

use super::encode::{encode, issues};
use wavesmith_opt::pipeline::Failure;

use super::{Block, Exit, Inst, Isa, Op, Unit};

/// A section's instructions, of at most 3 words each. A branch can reach across two sections and their islands.
const SECTION: usize = 4096;

pub(super) struct Code {
    pub words: Vec<u32>,
    pub instructions: u32,
}

/// The instructions that end the block with this index, and their targets.
pub(super) fn branches(exit: Exit, index: usize) -> impl Iterator<Item = (Op, Option<u32>)> {
    let next = index as u32 + 1;
    let jump = |to: u32| (to != next).then_some((Op::SBranch, Some(to)));
    let both = match exit {
        Exit::End => [Some((Op::SEndpgm, None)), None],
        Exit::Jump(to) => [jump(to), None],
        // A loop's edge is the likelier, so it gets the first branch.
        Exit::Branch(condition, taken, otherwise) if taken == next || otherwise < next => {
            [Some((condition.branches()[1], Some(otherwise))), jump(taken)]
        }
        Exit::Branch(condition, taken, otherwise) => [Some((condition.branches()[0], Some(taken))), jump(otherwise)],
    };
    both.into_iter().flatten()
}

pub(super) fn lay_out(blocks: &mut Vec<Block>, isa: Isa) -> Result<Code, Failure> {
    if let Some(code) = assemble(blocks, isa) {
        return Ok(code);
    }
    *blocks = add_islands(split(std::mem::take(blocks)));
    assemble(blocks, isa).ok_or_else(|| Failure::Unsupported("too many branches reach further than 128 KiB".into()))
}

/// Fails if a branch cannot reach its target.
fn assemble(blocks: &[Block], isa: Isa) -> Option<Code> {
    let mut words = Vec::with_capacity(blocks.iter().map(|block| 2 * block.insts.len() + 2).sum());
    let mut starts = Vec::with_capacity(blocks.len());
    let mut unresolved = Vec::new();
    let mut instructions = 0;
    for (index, block) in blocks.iter().enumerate() {
        starts.push(words.len());
        for issue in issues(&block.insts) {
            encode(issue, isa, &mut words);
            instructions += 1;
        }
        for (op, target) in branches(block.exit, index) {
            unresolved.extend(target.map(|target| (words.len(), target)));
            encode(&[Inst::immediate(op, 0)], isa, &mut words);
            instructions += 1;
        }
    }
    for (at, target) in unresolved {
        let distance = i16::try_from(starts[target as usize] as isize - at as isize - 1).ok()?;
        words[at] |= u32::from(distance as u16);
    }
    Some(Code { words, instructions })
}

/// Cuts blocks into pieces much shorter than a section, keeping clauses and dual instructions whole.
fn split(blocks: Vec<Block>) -> Vec<Block> {
    let mut pieces = Vec::new();
    let (mut firsts, mut lasts) = (Vec::new(), Vec::new());
    for block in blocks {
        firsts.push(pieces.len() as u32);
        let (mut insts, mut in_clause) = (Vec::new(), 0);
        for issue in issues(&block.insts) {
            if insts.len() >= SECTION / 8 && in_clause == 0 {
                pieces.push(Block { insts: std::mem::take(&mut insts), exit: Exit::Jump(pieces.len() as u32 + 1) });
            }
            match issue[0].op {
                Op::SClause => in_clause = issue[0].offset + 1,
                Op::SNop => in_clause = 1,
                op if op.unit() == Unit::VectorMemory && in_clause > 0 => in_clause -= 1,
                _ => in_clause = 0,
            }
            insts.extend_from_slice(issue);
        }
        lasts.push(pieces.len());
        pieces.push(Block { insts, exit: block.exit });
    }
    for last in lasts {
        pieces[last].exit = pieces[last].exit.map(|target| firsts[target]);
    }
    pieces
}

/// Puts an island of jumps after each section, by which far branches hop. Unlike a computed jump, that needs no
/// register and keeps `scc`.
fn add_islands(mut blocks: Vec<Block>) -> Vec<Block> {
    let (mut section, mut size) = (0, 0);
    let mut sections = Vec::with_capacity(blocks.len());
    for block in &blocks {
        if size + block.insts.len() > SECTION {
            (section, size) = (section + 1, 0);
        }
        size += block.insts.len() + 1;
        sections.push(section);
    }

    // Hops are added at the end, and sorted into place after. A place is twice the section, plus one for its island.
    let mut places: Vec<usize> = sections.iter().map(|section| 2 * section).collect();
    let mut hops = BTreeMap::new();
    let mut index = 0;
    while index < blocks.len() {
        let from = places[index];
        let exit = blocks[index].exit;
        blocks[index].exit = exit.map(|target| {
            let to = places[target];
            if from.abs_diff(to) <= 3 {
                return target as u32;
            }
            let island = if to > from { (from + 1) | 1 } else { (from - 2) | 1 };
            *hops.entry((island, target)).or_insert_with(|| {
                places.push(island);
                blocks.push(Block { insts: Vec::new(), exit: Exit::Jump(target as u32) });
                blocks.len() as u32 - 1
            })
        });
        index += 1;
    }

    let mut placed: Vec<(usize, Block)> = blocks.into_iter().enumerate().collect();
    placed.sort_by_key(|(index, _)| places[*index]);
    let mut positions = vec![0; placed.len()];
    for (position, (index, _)) in placed.iter().enumerate() {
        positions[*index] = position as u32;
    }
    placed.into_iter().map(|(_, block)| Block { exit: block.exit.map(|target| positions[target]), ..block }).collect()
}

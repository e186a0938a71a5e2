//! Branches.

use std::collections::HashMap;

use wavesmith_rdna::machine::Operand::{Constant, Sgpr};
use wavesmith_rdna::machine::*;

use crate::{block, build, kernel, lines, read};

#[test]
fn empty_blocks_and_jumps_to_the_next_cost_nothing() {
    let blocks = vec![
        block(&[], Exit::Branch(Condition::ExecNonzero, 1, 3)),
        block(&[], Exit::Jump(2)),
        block(&[read(0)], Exit::Jump(4)),
        block(&[], Exit::Jump(4)),
        block(&[read(1)], Exit::Jump(5)),
        block(&[], Exit::End),
    ];
    let expected = ["s_cbranch_execz .L2", "v_not_b32 v40, v0", "v_not_b32 v40, v1", "s_endpgm"];
    assert_eq!(lines(blocks, Wave::W32, Fixes::empty()), expected);
}

#[test]
fn far_branches_hop_to_their_targets() {
    let mark = |number: u64| Inst::new(Op::SMovB32, &[Sgpr(0)], &[Constant(number)]);
    let blocks = vec![
        block(&[mark(1)], Exit::Branch(Condition::ExecZero, 2, 1)),
        block(&vec![mark(0x1234_5678); 40_000], Exit::Branch(Condition::SccSet, 0, 2)),
        block(&[mark(2)], Exit::End),
    ];
    let listing = build(blocks, &kernel(Wave::W32)).unwrap().listing.unwrap();
    let lines: Vec<_> = listing.lines().map(str::trim).collect();
    let labels: HashMap<_, _> =
        lines.iter().zip(0..).filter_map(|(line, at)| Some((line.strip_suffix(':')?, at))).collect();
    // The marks that run after a branch is taken, when no other is.
    let marks_after = |branch: &str| {
        let mut at = lines.iter().position(|line| line.starts_with(branch)).unwrap();
        let mut marks = Vec::new();
        while lines[at] != "s_endpgm" {
            match lines[at].split_once(' ') {
                Some((name, label)) if name == "s_branch" || name == branch && marks.is_empty() => at = labels[label],
                Some(("s_mov_b32", operands)) => marks.push(operands),
                _ => {}
            }
            at += 1;
        }
        marks
    };
    assert_eq!(marks_after("s_cbranch_execz"), ["s0, 2"]);
    let around = marks_after("s_cbranch_scc1");
    assert_eq!((around[0], around.len(), around[40_001]), ("s0, 1", 40_002, "s0, 2"));
}

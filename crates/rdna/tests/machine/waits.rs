//! Waits for memory.

use wavesmith_rdna::machine::Operand::{Sgpr, Vgpr};
use wavesmith_rdna::machine::*;

use crate::{bare, block, lines, load, read, store, vector, waits_in};

fn waits(blocks: Vec<Block>) -> Vec<String> {
    waits_in(&lines(blocks, Wave::W32, Fixes::empty()))
}

fn straight(insts: &[Inst]) -> Vec<String> {
    waits(vec![block(insts, Exit::End)])
}

#[test]
fn younger_loads_stay_in_flight() {
    let insts = [load(1, 0), load(2, 0), load(3, 0), store(0), read(2), read(1), vector(Op::VMovB32, 3, &[0])];
    assert_eq!(straight(&insts), ["s_waitcnt vmcnt(1); v_not_b32", "s_waitcnt vmcnt(0); v_mov_b32"]);
}

#[test]
fn only_a_load_from_another_queue_waits_to_overwrite() {
    assert!(straight(&[load(1, 0), load(1, 0)]).is_empty());
    assert_eq!(straight(&[load(1, 0), vector(Op::DsLoadB32, 1, &[0])]), ["s_waitcnt vmcnt(0); ds_load_b32"]);
}

#[test]
fn a_count_never_overflows() {
    let mut insts = vec![load(1, 0)];
    insts.extend([load(2, 0); 70]);
    insts.push(read(1));
    assert_eq!(straight(&insts), ["s_waitcnt vmcnt(62); v_not_b32"]);
}

#[test]
fn a_scalar_load_makes_the_shared_counter_unordered() {
    let lds = [vector(Op::DsLoadB32, 1, &[0]), vector(Op::DsLoadB32, 2, &[0]), read(1)];
    assert_eq!(straight(&lds), ["s_waitcnt lgkmcnt(1); v_not_b32"]);
    let scalar = Inst::new(Op::SLoadB32, &[Sgpr(4)], &[Sgpr(0)]);
    assert_eq!(straight(&[&[scalar], &lds[..]].concat()), ["s_waitcnt lgkmcnt(0); v_not_b32"]);
}

#[test]
fn a_branch_waits_for_its_condition() {
    let scalar = Inst::new(Op::SLoadB32, &[Operand::VCC], &[Sgpr(0)]);
    let blocks = vec![
        block(&[scalar], Exit::Branch(Condition::VccZero, 2, 1)),
        block(&[read(0)], Exit::End),
        block(&[], Exit::End),
    ];
    assert_eq!(waits(blocks), ["s_waitcnt lgkmcnt(0); s_cbranch_vccz"]);
}

#[test]
fn a_join_takes_the_path_with_the_fewest_younger_loads() {
    let blocks = vec![
        block(&[load(1, 0), load(2, 0)], Exit::Branch(Condition::SccSet, 2, 1)),
        block(&[load(3, 0)], Exit::Jump(2)),
        block(&[read(1)], Exit::End),
    ];
    assert_eq!(waits(blocks), ["s_waitcnt vmcnt(1); v_not_b32"]);
}

#[test]
fn a_load_is_followed_around_a_loop() {
    let body = [read(1), load(1, 0), load(2, 0)];
    let blocks = vec![block(&body, Exit::Branch(Condition::SccSet, 0, 1)), block(&[], Exit::End)];
    assert_eq!(waits(blocks), ["s_waitcnt vmcnt(1); v_not_b32"]);
}

#[test]
fn a_long_chain_of_back_edges_is_drained() {
    let mut blocks = vec![block(&[read(1)], Exit::Jump(1))];
    blocks.extend((1..20).map(|index| block(&[read(0)], Exit::Branch(Condition::SccSet, index - 1, index + 1))));
    blocks.push(block(&[load(1, 0)], Exit::Jump(19)));
    assert!(waits(blocks).iter().any(|wait| wait.starts_with("s_waitcnt vmcnt(0) lgkmcnt(0)")));
}

#[test]
fn fences_wait_only_for_what_is_in_flight() {
    let barrier = [bare(Op::WaitLds), bare(Op::WaitMemory), bare(Op::SBarrier)];
    let after = |insts: &[Inst]| straight(&[insts, &barrier, &barrier].concat());
    let lds = Inst::new(Op::DsStoreB32, &[], &[Vgpr(0), Vgpr(0)]);
    assert!(after(&[load(1, 0).with_access(Access::INVARIANT)]).is_empty());
    assert_eq!(after(&[store(0)]), ["s_waitcnt_vscnt null, 0x0; s_barrier"]);
    assert_eq!(
        after(&[lds, store(0), load(1, 0)]),
        ["s_waitcnt_vscnt null, 0x0; s_waitcnt", "s_waitcnt vmcnt(0) lgkmcnt(0); s_barrier"]
    );
}

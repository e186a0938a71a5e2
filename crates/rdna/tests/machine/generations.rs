//! Where RDNA3.5 and RDNA4 need other waits than RDNA3.

use wavesmith_rdna::machine::Operand::{Constant, Sgpr, Vgpr};
use wavesmith_rdna::machine::*;

use crate::{CHIPS, bare, block, kernel_for, lines_of, load, read, store, vector, waits_in};

fn waits(chip: Chip, blocks: Vec<Block>) -> Vec<String> {
    waits_in(&lines_of(blocks, &kernel_for(chip, Wave::W32), Fixes::empty()))
}

fn on_rdna4(insts: &[Inst]) -> Vec<String> {
    waits(Chip::Gfx1201, vec![block(insts, Exit::End)])
}

fn vector_read(register: Operand) -> Inst {
    Inst::new(Op::VNotB32, &[Vgpr(1)], &[register])
}

fn copy(to: Operand, from: Operand) -> Inst {
    Inst::new(Op::SMovB32, &[to], &[from])
}

#[test]
fn only_rdna3_waits_for_a_transcendental() {
    let insts = [vector(Op::VRcpF32, 1, &[0]), read(1)];
    assert_eq!(CHIPS.map(|chip| waits(chip, vec![block(&insts, Exit::End)]).len()), [1, 0, 0]);
}

#[test]
fn a_scalar_load_leaves_lds_in_order() {
    let scalar = Inst::new(Op::SLoadB32, &[Sgpr(4)], &[Sgpr(0)]);
    let insts = [scalar, vector(Op::DsLoadB32, 1, &[0]), vector(Op::DsLoadB32, 2, &[0]), read(1), vector_read(Sgpr(4))];
    assert_eq!(on_rdna4(&insts), ["s_wait_dscnt 0x1; v_not_b32", "s_wait_kmcnt 0x0; v_not_b32"]);
}

#[test]
fn a_load_waits_to_overwrite_another() {
    assert_eq!(on_rdna4(&[load(1, 0), load(1, 0)]), ["s_wait_loadcnt 0x0; global_load_b32"]);
}

#[test]
fn a_fence_joins_its_waits_and_counts_an_invalidation() {
    let fence = [bare(Op::WaitLds), bare(Op::WaitMemory), bare(Op::GlobalInvDevice)];
    let lds = Inst::new(Op::DsStoreB32, &[], &[Vgpr(0), Vgpr(0)]);
    assert_eq!(
        on_rdna4(&[&[lds, store(0)][..], &fence, &fence].concat()),
        ["s_wait_storecnt_dscnt 0x0; global_inv", "s_wait_loadcnt 0x0; global_inv"]
    );
}

#[test]
fn a_new_value_in_a_pair_that_the_vector_unit_read_is_waited_for() {
    let compare = |mask| Inst::new(Op::VCmpEqU32, &[mask], &[Vgpr(2), Vgpr(3)]);
    let (set, scalar_read) = (copy(Sgpr(4), Constant(1)), copy(Sgpr(8), Sgpr(4)));
    for (insts, expected) in [
        ([vector_read(Sgpr(5)), set, scalar_read], &["s_wait_alu 0xfffe; s_mov_b32"][..]),
        ([vector_read(Sgpr(4)), set, vector_read(Sgpr(4))], &["s_wait_alu 0xfffe; v_not_b32"]),
        ([vector_read(Sgpr(4)), compare(Sgpr(4)), vector_read(Sgpr(4))], &["s_wait_alu 0xf1ff; v_not_b32"]),
        (
            [vector_read(Operand::VCC), compare(Operand::VCC), vector_read(Operand::VCC_HI)],
            &["s_wait_alu 0xfffd; v_not_b32"],
        ),
        ([vector_read(Sgpr(4)), compare(Sgpr(4)), scalar_read], &[]),
        ([vector_read(Sgpr(6)), set, vector_read(Sgpr(4))], &[]),
    ] {
        assert_eq!(on_rdna4(&insts), expected);
    }
}

#[test]
fn a_read_by_the_vector_unit_is_followed_around_a_loop() {
    let body = [copy(Sgpr(4), Constant(1)), vector_read(Sgpr(4))];
    let blocks = vec![block(&body, Exit::Branch(Condition::SccSet, 0, 1)), block(&[], Exit::End)];
    assert_eq!(waits(Chip::Gfx1201, blocks), ["s_wait_alu 0xfffe; v_not_b32"]);
}

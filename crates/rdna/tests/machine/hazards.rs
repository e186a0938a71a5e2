//! Hazards, at the edges of their windows.

use wavesmith_rdna::machine::Operand::{Constant, Sgpr, Vgpr};
use wavesmith_rdna::machine::*;

use crate::{block, lines, read, store, vector, waits_in};

fn waits(parts: &[&[Inst]], wave: Wave) -> Vec<String> {
    waits_in(&lines(vec![block(&parts.concat(), Exit::End)], wave, Fixes::empty()))
}

#[test]
fn a_transcendental_is_not_read_too_soon() {
    let other = vector(Op::VRcpF32, 2, &[0]);
    let after = |between: &[Inst]| waits(&[&[vector(Op::VRcpF32, 1, &[0])], between, &[read(1)]], Wave::W32);
    for between in [&[][..], &[read(0); 5], &[other], &[store(0)]] {
        assert_eq!(after(between), ["s_waitcnt_depctr 0xfff; v_not_b32"]);
    }
    for between in [&[read(0); 6][..], &[other; 2]] {
        assert!(after(between).is_empty());
    }
}

#[test]
fn a_transcendental_is_followed_around_a_loop() {
    let body = [read(1), vector(Op::VRcpF32, 1, &[0])];
    let blocks = vec![block(&body, Exit::Branch(Condition::SccSet, 0, 1)), block(&[], Exit::End)];
    assert_eq!(waits_in(&lines(blocks, Wave::W32, Fixes::empty())), ["s_waitcnt_depctr 0xfff; v_not_b32"]);
}

#[test]
fn writes_on_both_sides_of_an_exec_write_are_not_read_together_too_soon() {
    let exec = Inst::new(Op::SMovB64, &[Operand::EXEC], &[Sgpr(4)]);
    let (first, second, both) =
        (vector(Op::VNotB32, 1, &[0]), vector(Op::VNotB32, 2, &[0]), vector(Op::VOrB32, 3, &[1, 2]));
    let filler = [read(0); 5];
    let count = |[a, b, c]: [usize; 3], wave| {
        waits(&[&[first], &filler[..a], &[exec], &filler[..b], &[second], &filler[..c], &[both]], wave).len()
    };
    for gaps in [[0, 0, 0], [2, 0, 4], [1, 1, 4], [0, 2, 4]] {
        assert_eq!((count(gaps, Wave::W64), count(gaps, Wave::W32)), (1, 0), "{gaps:?}");
    }
    for gaps in [[3, 0, 0], [0, 3, 0], [0, 0, 5]] {
        assert_eq!(count(gaps, Wave::W64), 0, "{gaps:?}");
    }
}

#[test]
fn overwriting_a_mask_is_waited_for() {
    let select = |mask| Inst::new(Op::VCndmaskB32, &[Vgpr(1)], &[Vgpr(2), Vgpr(3), mask]);
    let compare = |mask| Inst::new(Op::VCmpEqU32, &[mask], &[Vgpr(2), Vgpr(3)]);
    let clear = Inst::new(Op::SMovB64, &[Sgpr(4)], &[Constant(0)]);
    let carry = Inst::new(Op::VAddCoCiU32, &[Vgpr(1), Sgpr(4)], &[Vgpr(2), Vgpr(3), Sgpr(4)]);
    for (insts, counters) in [
        ([select(Sgpr(4)), clear], "0xfffe"),
        ([carry, clear], "0xfffe"),
        ([select(Sgpr(4)), compare(Sgpr(4))], "0xf1ff"),
        ([select(Operand::VCC), compare(Operand::VCC)], "0xfffd"),
    ] {
        assert_eq!(waits(&[&insts], Wave::W64), [format!("s_waitcnt_depctr {counters}; s_endpgm")]);
        assert!(waits(&[&insts], Wave::W32).is_empty());
    }
    assert!(waits(&[&[select(Sgpr(6)), clear]], Wave::W64).is_empty());
}

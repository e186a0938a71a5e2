use wavesmith_cpu::guess_strides;
use wavesmith_ir::{Flags, Op};
use wavesmith_opt::{Lanes, OffsetForm, divide, rebalance};

use crate::{after, parse, run};

/// The distances of the first four lanes in each access that has a guessed form. `%n` and `%pitch` are unknown.
#[track_caller]
fn guessed(offset: &str, accesses: &str) -> Vec<[u32; 4]> {
    let function = parse(&format!(
        "workgroup 8 \n %x = builtin local_x \n %group = builtin group_x \n %first = mul %group, 11 \n %i = add %first, %x
         %groups = builtin group_count_x \n %n = add %groups, 17 \n %pitch = sub %groups, 3
         %own = shl %group, 8 \n %slot = shl %x, 2 \n %own = add %own, %slot \n {offset} \n {accesses}"
    ));
    let expected = run(&function, [4, 1, 1], 4);
    let function =
        after(&function, |f, b| divide(f, b) | rebalance(f, b, OffsetForm::ScalarAndPattern) | guess_strides(f, b, 8));
    assert!(run(&function, [4, 1, 1], 4) == expected, "{function}");

    let (body, lanes) = (&function.body, Lanes::of(&function));
    let rare = body.insts.iter().filter(|inst| inst.flags.has(Flags::RARE)).count();
    let is_guessed =
        |offset| body[offset].op == Op::Add && body[offset].operands().iter().any(|&term| body[term].op == Op::Shuffle);
    let fast = body.insts.iter().filter(|inst| inst.op.is_access() && is_guessed(inst.offset()));
    let distances: Vec<_> =
        fast.map(|inst| [0, 1, 2, 3].map(|lane| lanes.shape(inst.offset()).distance(lane))).collect();
    assert_eq!(distances.len(), rare, "{function}");
    distances
}

const PAIR: &str = "%a = load i32 @in[%at] \n %b = load i32 @in[%at + 4] \n %c = xor %a, %b \n store @out[%own], %c";
const STORE: &str = "store @out[%at + 4096], %i";

#[test]
fn a_remainder_or_a_clamp_keeps_its_stride() {
    assert_eq!(guessed("%r = urem %i, %n \n %at = shl %r, 3", PAIR), [[0, 8, 16, 24]; 2]);
    assert_eq!(guessed("%r = umin %i, %n \n %at = mul %r, 12", PAIR), [[0, 12, 24, 36]; 2]);
}

#[test]
fn a_shifted_sum_is_taken_not_to_carry() {
    let blocks = "%q = lshr %i, 1 \n %q = mul %q, 20 \n %r = and %i, 1 \n %r = shl %r, 3 \n %at = add %q, %r";
    assert_eq!(guessed(blocks, PAIR), [[0, 8, 20, 28]; 2]);
}

#[test]
fn an_unknown_stride_is_taken_for_one_only_beside_a_division() {
    assert_eq!(
        guessed(
            "%r = urem %i, %n \n %r = mul %r, %pitch \n %q = udiv %i, %n \n %q = mul %q, 99 \n %r = add %r, %q \n %at = shl %r, 2",
            STORE
        ),
        [[0, 4, 8, 12]]
    );
    assert!(guessed("%r = mul %i, %pitch \n %at = shl %r, 2", STORE).is_empty());
}

#[test]
fn an_index_from_memory_is_not_guessed() {
    assert!(guessed("%r = load i32 @in[%slot] \n %at = and %r, 1016", PAIR).is_empty());
}

#[test]
fn a_load_stays_behind_the_store_that_it_follows() {
    let offset = "%r = umin %i, 999 \n %r = urem %r, 64 \n %at = shl %r, 3";
    let accesses = "%a = load i32 @out[%at + 4096] \n %b = load i32 @out[%at + 4100] \n store @out[%at + 4100], %i
                    %c = load i32 @out[%at + 4100] \n %d = add %a, %b \n %d = add %d, %c \n store @out[%own], %d";
    assert_eq!(guessed(offset, accesses).len(), 4);
}

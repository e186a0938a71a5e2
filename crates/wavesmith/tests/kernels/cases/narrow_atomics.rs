//! Atomics on less than a word, which share that word with their neighbours or with what follows the buffer.

use crate::harness::{Case, Each, assert_same, cases};

cases! {
    halves_at_the_end_of_a_buffer, bytes_at_the_end_of_a_buffer, a_half_at_a_fixed_place,
    halves_by_address, halves_in_workgroup_memory,
}

/// Four invocations of each of three workgroups add 1 to each of the first 8 halves, of which the buffer has only some.
fn halves_at_the_end_of_a_buffer() -> Case {
    const TWO: u16 = 0x4000;
    const FOURTEEN: u16 = 0x4b00;
    let case = Case::ir(
        "workgroup 32 \n region @halves = buffer 0
         %local = builtin local_x \n %index = and %local, 7 \n %at = shl %index, 1
         %old = atomic fadd @halves[%at], 1.0:f16",
    );
    let with_halves = |case: Case, count: usize| {
        let expected = FOURTEEN.to_le_bytes().repeat(count);
        let case = case.groups([3, 1, 1]).buffer(0, &vec![TWO; count]);
        case.check(move |outcome| assert_same("the halves", outcome.bytes(0), &expected))
    };
    [2, 3, 7].into_iter().fold(with_halves(case, 1), |case, count| with_halves(case.again(), count))
}

/// Each lane gets its own old byte, or 0 outside the buffer.
fn bytes_at_the_end_of_a_buffer() -> Case {
    Case::ir(
        "workgroup 8 \n region @bytes = buffer 0 \n region @olds = buffer 1
         %at = builtin local_x \n %old = atomic add @bytes[%at], 255:i8 \n store @olds[%at], %old",
    )
    .buffer(0, &[1_u8, 2, 3, 4, 5, 6, 7])
    .buffer(1, &[9_u8; 8])
    .check(|outcome| assert_same("the bytes", outcome.bytes(0), &[0, 1, 2, 3, 4, 5, 6]))
    .check(|outcome| assert_same("the old bytes", outcome.bytes(1), &[1, 2, 3, 4, 5, 6, 7, 0]))
}

fn a_half_at_a_fixed_place() -> Case {
    Case::ir(
        "workgroup 8 \n region @halves = buffer 0
         %upper = atomic add @halves[2], 1:i16 \n %last = atomic add @halves[4], 2:i16",
    )
    .buffer(0, &[1_u16, 2, 3])
    .check(|outcome| assert_same("the halves", outcome.bytes(0), &[1, 0, 10, 0, 19, 0]))
    .also_unchecked()
}

/// The buffer starts in the middle of a word.
fn halves_by_address() -> Case {
    Case::ir(
        "workgroup 9 \n region @given = push 8
         %base = load i64 @given[0] \n %local = builtin local_x \n %index = urem %local, 3 \n %at = shl %index, 1
         %old = atomic add %base[%at], 1:i16",
    )
    .buffer(0, &[1_u16, 2, 3])
    .push_addresses(&[0])
    .check(|outcome| assert_same("the halves", outcome.bytes(0), &[4, 0, 5, 0, 6, 0]))
}

fn halves_in_workgroup_memory() -> Case {
    Each::ir(
        "region @cells = workgroup 6
         %index = urem %local, 3 \n %own = shl %index, 1 \n store @cells[%own], 5:i16
         barrier
         %old = atomic add @cells[%own], 1:i16
         barrier
         %sum = load i16 @cells[%own] \n %sum = zext i32 %sum
         put %sum",
    )
    .gives(|it| it.put(if it.me % 64 % 3 == 0 { 27 } else { 26 }))
}

//! Invocations that reach each other's elements through one offset, with only a barrier to order them.
//!
//! To one invocation such accesses look like the fields of a record. Where one wave makes them all, no loop parts them.

use crate::harness::{Case, cases};

cases! {
    a_load_between_two_fields, scattered_stores, scattered_stores_in_a_subgroup, scattered_stores_by_the_first_wave,
    narrow_stores,
}

/// `code` is run by a workgroup of `size`, on `@words`. `%at` is the offset of a word that only the dispatch decides,
/// and is another of the first eight for each of the first eight invocations.
fn on_words(size: u32, code: &str, expected: [u32; 10]) -> Case {
    Case::ir(&format!(
        "workgroup {size} \n region @words = buffer 0 \n region @push = push 4
         %me = builtin local_x \n %lane = builtin lane \n %five = load i32 @push[0]
         %at = mul %lane, %five \n %at = and %at, 7 \n %at = mul %at, 4
         {code}"
    ))
    .buffer(0, &[0u32; 10])
    .push(&[5])
    .expect(0, move |_| expected.to_vec())
}

fn a_load_between_two_fields() -> Case {
    let code = "%pair = mul %me, 8 \n %mine = add %me, 1
                store @words[%pair], %mine \n barrier
                %next = load i32 @words[%pair + 8] \n barrier
                store @words[%pair + 4], %next";
    on_words(4, code, [1, 2, 2, 3, 3, 4, 4, 0, 0, 0])
}

/// Three rounds of stores, each a word further on than the last.
fn in_rounds(size: u32, between: &str) -> Case {
    let round = |n: u32| {
        format!("block \n %idle = ule 8, %me \n break if %idle \n store @words[%at + {}], {} \n end", 4 * n, n + 1)
    };
    on_words(size, &[0, 1, 2].map(round).join(&format!("\n {between} \n")), [1, 2, 3, 3, 3, 3, 3, 3, 3, 3])
}

fn scattered_stores() -> Case {
    in_rounds(8, "barrier")
}

fn scattered_stores_in_a_subgroup() -> Case {
    in_rounds(8, "fence subgroup")
}

fn scattered_stores_by_the_first_wave() -> Case {
    in_rounds(128, "barrier")
}

fn narrow_stores() -> Case {
    let code = "store @words[%me], 1:i8 \n barrier \n store @words[%me + 1], 2:i8";
    on_words(8, code, [0x0202_0201, 0x0202_0202, 2, 0, 0, 0, 0, 0, 0, 0])
}

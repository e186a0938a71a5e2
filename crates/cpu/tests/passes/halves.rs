use wavesmith_cpu::widen_halves;
use wavesmith_ir::{Function, Op};
use wavesmith_opt::dead;

use crate::{after, depths, parse, run};

fn widened(text: &str) -> Function {
    after(&parse(text), |f, b| widen_halves(f, b) | dead(f, b))
}

/// Adds 1 to 2048 eight times, where an f16 has no odd numbers.
fn counted_up(step: &str) -> Function {
    widened(&format!(
        "%groups = builtin group_count_x \n %one = utof f16 %groups
         block \n loop %i = 0, %sum = 2048.0:f16
         %done = ule 8, %i \n if %done \n break %sum \n end
         %next = {step} \n %j = add %i, 1 \n continue %j, %next \n end %total
         %whole = ftou i32 %total \n store @out[0], %whole"
    ))
}

#[test]
fn a_chain_of_multiply_adds_is_rounded_once_if_it_may_be_contracted() {
    let contracted = counted_up("fma %one, %one, %sum contract approximate");
    assert_eq!(run(&contracted, [1; 3], 1)[0], 2056);
    assert_eq!(depths(&contracted, Op::FConvert), [1, 0]);
    for step in ["fma %one, %one, %sum", "fadd %one, %sum contract approximate"] {
        assert_eq!(run(&counted_up(step), [1; 3], 1)[0], 2048, "{step}");
    }
}

#[test]
fn a_plain_sum_sees_a_rounded_multiply_add() {
    let function = widened(
        "%groups = builtin group_count_x \n %one = utof f16 %groups
         %raised = fma %one, 2.5:f16, 2048.0:f16 contract approximate
         %rounded = fsub %raised, 2048.0:f16 contract approximate \n %float = fconvert f32 %rounded \n store @out[0], %float",
    );
    assert_eq!(run(&function, [1; 3], 1)[0], 2f32.to_bits());
}

fn tile(extra: &str) -> Function {
    let text = format!(
        "workgroup 8 \n region @tile = workgroup 16
         %x = builtin local_x \n %at = shl %x, 1 \n %third = utof f32 %x \n %third = fdiv %third, 3.0 \n %half = fconvert f16 %third
         store @tile[%at], %half \n barrier \n {extra}
         %a = load f16 @tile[%at + 2] \n %b = load f16 @tile[6] \n %c = fmul %a, %b \n %c = fconvert f32 %c
         %own = shl %x, 2 \n store @out[%own], %c"
    );
    let function = widened(&text);
    assert!(run(&function, [1; 3], 1) == run(&parse(&text), [1; 3], 1), "{function}");
    function
}

#[test]
fn workgroup_memory_is_widened_only_if_it_holds_nothing_but_halves() {
    let size = |extra| tile(extra).regions[2].size;
    assert_eq!(size(""), 32);
    assert_eq!(size("%bits = load i32 @tile[4] \n store @out[64], %bits"), 16);
    assert_eq!(size("%odd = load f16 @tile[3] \n store @out[64], %odd"), 16);
}

#[test]
fn a_narrow_store_of_zero_clears_only_its_own_half() {
    let function = widened(
        "region @tile = workgroup 8
         %groups = builtin group_count_x \n %one = utof f16 %groups
         store @tile[2], %one \n store u16 @tile[0], 0
         %a = load f16 @tile[2] \n %b = load f16 @tile[2] \n %c = load f16 @tile[2]
         %ab = fadd %a, %b \n %sum = fadd %ab, %c \n %whole = ftou i32 %sum \n store @out[0], %whole",
    );
    assert_eq!(run(&function, [1; 3], 1)[0], 3);
}

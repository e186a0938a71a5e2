use wavesmith_ir::{Builder, Function, Op};
use wavesmith_opt::Analysed;
use wavesmith_opt::{LicmPolicy, licm, rebalance};

use crate::kernels::kernel;
use crate::{depths, lowered, parse, run};

#[track_caller]
fn check(function: &Function, checked_bounds: bool) -> Function {
    let mut after = function.clone();
    Analysed::lend(&mut after, |f| {
        licm(f, &mut Builder::default(), &LicmPolicy { vector_registers: 16, checked_bounds })
    });
    assert!(run(function, [2, 1, 1], 2) == run(&after, [2, 1, 1], 2), "{function}\nbecame\n{after}");
    after
}

/// `inside` stands in two loops, whose counters are `%i` and `%j`, and defines `%value`.
fn nest(inside: &str) -> Function {
    parse(&format!(
        "workgroup 8
        %me = builtin local_x
        %mine = shl %me, 2
        block ^outer
          loop %i = 0
            block ^inner
              loop %j = 0
                {inside}
                %sum = add %value, %j
                store @out[%mine], %sum
                %next_j = add %j, 1
                %last = eq %next_j, 3
                break ^inner if %last
              continue %next_j
            end
            %next_i = add %i, 1
            %last = eq %next_i, 2
            break ^outer if %last
          continue %next_i
        end"
    ))
}

#[test]
fn random_kernels_compute_the_same() {
    for seed in 2000..2200 {
        let mut function = if seed % 3 == 0 { kernel(seed) } else { lowered(&kernel(seed), 2) };
        Analysed::lend(&mut function, |f| rebalance(f, &mut Builder::default()));
        check(&function, seed % 7 > 0);
    }
}

#[test]
fn a_value_leaves_every_loop_that_it_can() {
    let after = check(&nest("%x = load i32 @in[%mine]\n%y = udiv %x, %i\n%value = urem %y, %j"), true);
    assert_eq!([Op::Load, Op::UDiv, Op::URem].map(|op| depths(&after, op)[0]), [0, 1, 2]);
}

#[test]
fn a_load_stays_with_a_store_and_when_volatile() {
    for load in ["@out[%mine]", "@in[%mine] volatile"] {
        assert_eq!(depths(&check(&nest(&format!("%value = load i32 {load}")), true), Op::Load), [2]);
    }
}

#[test]
fn a_load_that_may_fault_passes_no_branch() {
    let guarded = nest("%skip = ult %me, 3\nbreak ^inner if %skip\n%value = load i32 @in[%mine]");
    assert_eq!(depths(&check(&guarded, true), Op::Load), [0]);
    assert_eq!(depths(&check(&guarded, false), Op::Load), [2]);
    assert_eq!(depths(&check(&nest("%value = load i32 @in[%mine]"), false), Op::Load), [0]);
    let device = nest("%skip = ult %me, 3\nbreak ^inner if %skip\n%base = pair %mine, 1\n%value = load i32 %base[0]");
    assert_eq!(depths(&check(&device, true), Op::Load), [2]);
}

#[test]
fn a_rare_branch_keeps_its_work() {
    let function = nest(
        "block
          %rare = eq %j, 77
          if %rare
            %quotient = udiv %me, %i
            break %quotient
          end
          break 0
        end %value",
    );
    assert_eq!(depths(&check(&function, true), Op::UDiv), [2]);
}

#[test]
fn only_a_few_cheap_values_leave() {
    let steps: String = (1..=20).map(|n| format!("%x = xor %me, {n}\n%value = add %value, %x\n")).collect();
    let found = depths(&check(&nest(&format!("%value = or %j, %me\n{steps}")), true), Op::Xor);
    assert_eq!(found.iter().filter(|&&depth| depth < 2).count(), 4);
}

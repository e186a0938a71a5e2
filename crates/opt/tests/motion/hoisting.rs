use wavesmith_ir::{Function, Op};
use wavesmith_opt::Bounds::{self, Checked, Unchecked};
use wavesmith_opt::{LicmPolicy, licm};

use crate::{after, parse};

#[track_caller]
fn hoisted(function: &Function, bounds: Bounds) -> Function {
    after(function, |f, b| licm(f, b, &LicmPolicy { vector_registers: 16, bounds }))
}

/// How many loops lie around each instruction with this operation.
fn depths(function: &Function, op: Op) -> Vec<usize> {
    let body = &function.body;
    let loops_around =
        |at| body.iter().filter(|&(marker, inst)| inst.op == Op::Loop && marker < at && at < inst.partner()).count();
    body.values().filter(|&at| body[at].op == op).map(loops_around).collect()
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
fn a_value_leaves_every_loop_that_it_can() {
    let after = hoisted(&nest("%x = load i32 @in[%mine]\n%y = udiv %x, %i\n%value = urem %y, %j"), Checked);
    assert_eq!([Op::Load, Op::UDiv, Op::URem].map(|op| depths(&after, op)[0]), [0, 1, 2]);
}

#[test]
fn a_load_stays_with_a_store_and_when_volatile() {
    for load in ["@out[%mine]", "@in[%mine] volatile"] {
        assert_eq!(depths(&hoisted(&nest(&format!("%value = load i32 {load}")), Checked), Op::Load), [2]);
    }
}

#[test]
fn a_load_that_may_fault_passes_no_branch() {
    let guarded = nest("%skip = ult %me, 3\nbreak ^inner if %skip\n%value = load i32 @in[%mine]");
    assert_eq!(depths(&hoisted(&guarded, Checked), Op::Load), [0]);
    assert_eq!(depths(&hoisted(&guarded, Unchecked), Op::Load), [2]);
    assert_eq!(depths(&hoisted(&nest("%value = load i32 @in[%mine]"), Unchecked), Op::Load), [0]);
    let device = nest("%skip = ult %me, 3\nbreak ^inner if %skip\n%base = pair %mine, 1\n%value = load i32 %base[0]");
    assert_eq!(depths(&hoisted(&device, Checked), Op::Load), [2]);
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
    assert_eq!(depths(&hoisted(&function, Checked), Op::UDiv), [2]);
}

#[test]
fn only_a_few_cheap_values_leave() {
    let steps: String = (1..=20).map(|n| format!("%x = xor %me, {n}\n%value = add %value, %x\n")).collect();
    let found = depths(&hoisted(&nest(&format!("%value = or %j, %me\n{steps}")), Checked), Op::Xor);
    assert_eq!(found.iter().filter(|&&depth| depth < 2).count(), 4);
}

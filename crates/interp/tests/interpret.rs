//! What the interpreter promises beyond the meaning of single operations.

use std::sync::atomic::AtomicBool;

use wavesmith_interp::{Dispatch, Interpreter, Stopped, run, run_words};
use wavesmith_ir::Function;

fn kernel(invocations: u32, lanes: u32, body: &str) -> Function {
    let head = "region @out = buffer 0 \n region @shared = workgroup 1024 \n region @own = private 8
                %me = builtin local_index \n %at = shl %me, 2";
    format!("workgroup {invocations} \n subgroup {lanes} \n {head} \n {body}").parse().unwrap()
}

/// What each invocation has in `%result` at the end.
fn results(invocations: u32, lanes: u32, body: &str) -> Vec<u32> {
    let function = kernel(invocations, lanes, &format!("{body} \n store @out[%at], %result"));
    run_words(&function, [1; 3], &[&vec![0; invocations as usize]]).remove(0)
}

#[test]
fn lanes_leave_a_loop_with_their_own_values_and_reconverge() {
    let body = "block
                  loop %i = 0, %a = 1, %b = 2
                    %inside = reduce add 1
                    %done = eq %i, %me
                    break %a, %inside if %done
                    %next = add %i, 1
                  continue %next, %b, %a
                end %swapped, %left
                %all = reduce add 256
                %high = shl %swapped, 16
                %low = add %all, %left
                %result = or %high, %low";
    for lanes in [8, 16, 32, 64] {
        let end = |me: u32| ((me / lanes + 1) * lanes).min(70);
        let expected = (0..70).map(|me| (1 + me % 2) << 16 | (end(me) - me / lanes * lanes) << 8 | (end(me) - me));
        assert_eq!(results(70, lanes, body), expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_finished_wave_counts_as_arrived() {
    let body = "%wave = builtin subgroup
                store @shared[%at], 0
                block
                  loop %i = 0
                    barrier
                    %seen = load i32 @shared[92]
                    %done = eq %i, %wave
                    break %seen if %done
                    %next = add %i, 1
                    barrier
                    store @shared[%at], %next
                  continue %next
                end %result";
    assert_eq!(results(24, 8, body), [[0; 8], [1; 8], [2; 8]].concat());
}

#[test]
fn polling_lets_a_later_wave_run() {
    for poll in ["load i32 @shared[60] volatile", "atomic or @shared[60], 0"] {
        let body = format!(
            "store @shared[%at], 7 \n block \n loop \n %flag = {poll} \n %set = eq %flag, 7 \n break %flag if %set
             continue \n end %result"
        );
        assert_eq!(results(16, 8, &body), [7; 16]);
    }
}

#[test]
fn with_yields_only_they_switch_waves() {
    let body = "block
                  loop %again = true
                    %old = atomic add @shared[0], 1
                    %done = xor %again, true
                    break %old if %done
                  continue false
                end %ticket
                yield
                %total = load i32 @shared[0]
                %result = sub %total, %ticket";
    let expected: Vec<u32> = (8..16).chain(24..32).map(|ticket| 32 - ticket).collect();
    assert_eq!(results(16, 8, body), expected);
}

#[test]
fn inactive_lanes_compute_too() {
    let body = "%on = active \n %x = select %on, %me, 100 \n %from = add %me, 2 \n %result = shuffle %x, %from";
    assert_eq!(results(4, 8, body), [2, 3, 100, 100]);
}

#[test]
fn memory_starts_as_junk_and_is_confined() {
    let body = "store @own[8], 1 \n store @own[6], 1 \n store u8 @own[-1 + 5], 0x180
                %outside = load i32 @shared[1021] \n %kept = load s16 @own[4] \n %result = add %outside, %kept";
    assert_eq!(results(2, 8, body), [0xffff_a580; 2]);
}

#[test]
fn a_range_runs_in_one_go_if_the_function_asks_for_its_end() {
    let function = kernel(1, 8, "%x = builtin group_x \n %end = builtin group_end_x \n store u8 @out[%x], %end");
    for (chunk, expected) in [(1, [1, 2, 3, 4, 5]), (3, [3, 0, 0, 5, 0])] {
        let mut memory = vec![vec![0; 5]];
        Interpreter::new(&function, Dispatch::new([5, 1, 1])).run_all(&mut memory, chunk).unwrap();
        assert_eq!(memory[0], expected);
    }
}

#[test]
fn an_endless_loop_can_be_stopped() {
    let (function, dispatch) = (kernel(1, 8, "loop \n continue"), Dispatch::new([1; 3]));
    assert_eq!(run(&function, Dispatch { step_limit: 100, ..dispatch }, &mut vec![]), Err(Stopped::StepLimit));
    let flag = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| flag.store(true, std::sync::atomic::Ordering::Relaxed));
        assert_eq!(run(&function, Dispatch { cancel: Some(&flag), ..dispatch }, &mut vec![]), Err(Stopped::Cancelled));
    });
}

#[test]
fn what_a_register_held_before_does_not_leak_from_inactive_lanes() {
    let body = "store @own[0], false \n store @own[4], 1:i8
                %odd = and %me, 1 \n %is_odd = ne %odd, 0
                %junk = or %me, -1 \n %more = xor %junk, %odd \n store @shared[%at], %more
                block ^done
                  break ^done 0 if %is_odd
                  %flag = load bool @own[0]
                  %byte = load i8 @own[4]
                  break ^done 1 if %flag
                  %zeros = clz %byte
                  %wide = zext i32 %zeros
                  break ^done %wide
                end %result";
    assert_eq!(results(4, 8, body), [7, 0, 7, 0]);
}

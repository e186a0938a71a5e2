//! The generator must reach every operation, and notice and reduce a fault.

use std::panic::catch_unwind;

use wavesmith_generate::{Kernel, check};
use wavesmith_ir::Op;

#[test]
fn every_operation_that_a_reader_makes_turns_up() {
    let mut missing = Op::ALL.to_vec();
    for seed in 0..150 {
        let insts = Kernel::new(seed, 16).function.body.insts;
        missing.retain(|&op| insts.iter().all(|inst| inst.op != op));
    }
    let made_by_lowering = [Op::Mad, Op::HalfToFloat, Op::FloatToHalf, Op::Yield, Op::Active, Op::Copy];
    missing.retain(|op| !made_by_lowering.contains(op) && !op.is_estimate());
    assert_eq!(missing, []);
}

#[test]
fn a_seed_names_one_kernel() {
    let [first, second] = [7, 7].map(|seed| Kernel::new(seed, 8));
    assert_eq!((first.function, first.buffers), (second.function, second.buffers));
}

#[test]
fn a_planted_fault_is_found_and_reduced() {
    let failure = catch_unwind(|| {
        check(0..50, 8, |kernel| {
            let mut function = kernel.function.clone();
            function.body.insts.iter_mut().filter(|inst| inst.op == Op::SMin).for_each(|inst| inst.op = Op::UMin);
            kernel.interpret(&function)
        });
    });
    let message = failure.unwrap_err().downcast::<String>().unwrap();
    assert!(message.contains("smin") && message.lines().count() < 150, "{message}");
}

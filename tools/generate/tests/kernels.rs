//! The generator must reach every operation, and notice and reduce a fault.

use std::collections::HashSet;
use std::io::Write;
use std::panic::catch_unwind;
use std::process::{Command, Stdio};

use spirv::{GlslStd450Op as Glsl, Op as Spv};
use wavesmith_generate::{Kernel, Kind, Random, check, seeds};
use wavesmith_interp::{self as interpret, Dispatch};
use wavesmith_ir::Op;

#[test]
fn every_operation_that_a_reader_makes_turns_up() {
    let mut missing = Op::ALL.to_vec();
    for seed in 0..150 {
        let insts = Kernel::new(seed, 16).function.body.insts;
        missing.retain(|&op| insts.iter().all(|inst| inst.op != op));
    }
    let made_by_lowering = [Op::HalfToFloat, Op::FloatToHalf, Op::Yield, Op::All, Op::Whole, Op::Active, Op::Copy];
    missing.retain(|op| !made_by_lowering.contains(op) && !op.is_estimate());
    assert_eq!(missing, []);
}

#[test]
fn the_spirv_has_built_in_functions_composites_and_calls() {
    let (mut ops, mut functions) = (HashSet::new(), HashSet::new());
    for seed in 0..1500 {
        let words = Kernel::of_kind([Kind::Any, Kind::Defined][seed as usize % 2], seed, 8).spirv();
        let mut rest = &words[5..];
        while let Some(inst) = rest.first().and_then(|first| rest.split_off(..(first >> 16) as usize)) {
            ops.insert(inst[0] & 0xffff);
            functions.extend((inst[0] & 0xffff == Spv::ExtInst as u32).then(|| inst[4]));
        }
    }
    // Those that write through pointers, are for fragments, or are only bitcasts or set aside.
    let absent = [Glsl::Modf, Glsl::Frexp, Glsl::IMix, Glsl::PackDouble2x32, Glsl::UnpackDouble2x32];
    let all = (Glsl::Round as u32..=Glsl::NClamp as u32).filter(|number| !functions.contains(number));
    let mut missing = Vec::from_iter(all.filter_map(Glsl::from_u32));
    missing.retain(|function| !absent.contains(function) && !format!("{function:?}").starts_with("Interpolate"));
    assert_eq!(missing, []);
    let composites = Spv::VectorExtractDynamic as u32..=Spv::CompositeInsert as u32;
    let arithmetic = Spv::SNegate as u32..=Spv::IsInf as u32;
    let others = [Spv::FunctionCall, Spv::ReturnValue, Spv::Phi, Spv::Switch, Spv::Transpose, Spv::ConvertUToPtr];
    let wanted = composites.chain(arithmetic).chain(others.map(|op| op as u32));
    assert_eq!(Vec::from_iter(wanted.filter(|op| !ops.contains(op)).filter_map(Spv::from_u32)), []);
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

#[test]
fn many_kernels_show_a_change_to_one_operation() {
    let swaps = [
        (Op::Add, Op::Sub),
        (Op::Xor, Op::Or),
        (Op::FAdd, Op::FSub),
        (Op::FMul, Op::FDiv),
        (Op::UMin, Op::UMax),
        (Op::ULt, Op::Ne),
    ];
    let (mut planted, mut shown) = (0, 0);
    for seed in 0..60 {
        let (kernel, mut random) = (Kernel::new(seed, 8), Random(seed));
        let (from, to) = random.pick(&swaps);
        let mut function = kernel.function.clone();
        let mut places: Vec<_> = function.body.insts.iter_mut().filter(|inst| inst.op == from).collect();
        if !places.is_empty() {
            let place = random.below(places.len() as u32) as usize;
            places[place].op = to;
            planted += 1;
            // The change may make a loop endless.
            let outcomes = [&function, &kernel.function].map(|function| {
                let (mut buffers, dispatch) = (kernel.buffers.clone(), Dispatch::new(kernel.groups));
                interpret::run(function, Dispatch { push: &kernel.push, step_limit: 3000, ..dispatch }, &mut buffers)
                    .map(|()| buffers)
            });
            shown += u32::from(outcomes[0] != outcomes[1]);
        }
    }
    println!("{shown} of {planted}");
    assert!(3 * shown > planted, "{shown} of {planted}");
}

#[test]
#[ignore = "needs spirv-val"]
fn the_spirv_is_valid() {
    for seed in seeds(0..120) {
        let words = Kernel::of_kind([Kind::Any, Kind::Defined, Kind::Portable][seed as usize % 3], seed, 8).spirv();
        let arguments = ["--target-env", "vulkan1.3", "--scalar-block-layout", "-"];
        let mut validator = Command::new("spirv-val").args(arguments).stdin(Stdio::piped()).spawn().unwrap();
        validator
            .stdin
            .take()
            .unwrap()
            .write_all(&Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)))
            .unwrap();
        assert!(validator.wait().unwrap().success(), "seed {seed}");
    }
}

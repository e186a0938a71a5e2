//! The switches for looking into the compiler, and IR text as input.

use wavesmith::ErrorKind::{InvalidArgument, InvalidKernel, Unsupported};
use wavesmith::internal::{Phase, Probes, optional_stages};
use wavesmith::{Compiler, Kernel, Module, Options, Target};
use wavesmith_backend::Job;
use wavesmith_opt::Analysed;
use wavesmith_opt::pipeline::{Failure, Label, Trace};

use crate::{SAXPY, assert_error, compile, targets, try_compile, words};

#[track_caller]
fn check_saxpy(kernel: &Kernel) {
    let mut y = [10.0f32, 20.0];
    kernel.dispatch([1, 1, 1]).bind("x", &[1.0f32, 2.0]).bind_mut((1, 2), &mut y).push("a", 3).run().unwrap();
    assert_eq!(y, [13.0, 26.0]);
}

#[test]
fn any_optional_pass_can_be_left_out() {
    for target in Target::all().filter(|target| target.is_available()) {
        for pass in optional_stages().into_iter().chain(["all"]) {
            let probes = Probes { disabled: vec![pass.into()], verify: true, registers: Some(0), ..Probes::default() };
            check_saxpy(&compile(SAXPY, &Options::new().target(target).probes(probes)));
        }
    }
    let probes = Probes { disabled: vec!["workgroups".into()], ..Probes::default() };
    assert_error(try_compile(SAXPY, &Options::new().probes(probes)), InvalidArgument, "not an optional pass");
}

#[test]
fn the_log_has_times_and_dumps() {
    let probes = Probes {
        time_passes: true,
        dump_after: vec!["read".into()],
        disabled: vec!["unroll".into()],
        ..Probes::default()
    };
    let mut compiler = Compiler::new();
    compiler.compile(&Module::from_wgsl("test.wgsl", SAXPY).unwrap(), &Options::new().probes(probes)).unwrap();
    let log = compiler.take_log();
    let has = |start| log.lines().any(|line| line.starts_with(start));
    assert!(["read ", "# after read", "workgroup 64", "promote ", "total "].into_iter().all(has), "{log}");
    assert!(!has("unroll") && !has("# after promote"), "{log}");
    assert_eq!(compiler.take_log(), "");
}

#[test]
fn x86_stages_are_dumped_like_assembly() {
    let dump =
        |stage: &str| log_of_saxpy(Target::X86_64V4, Probes { dump_after: vec![stage.into()], ..Probes::default() });
    let [selected, folded, allocated] = ["select", "fold", "allocate"].map(dump);
    assert!(["= vfmaddps %", "splat(push[0])", "in region0)"].iter().all(|text| selected.contains(text)), "{selected}");
    let adds_memory = |dump: &str| dump.lines().any(|line| line.contains("vfmaddps") && line.contains("[%"));
    assert!(!adds_memory(&selected) && adds_memory(&folded), "{folded}");
    assert!(allocated.contains(":zmm0") && allocated.contains("<- group_x"), "{allocated}");
}

/// Each target that has a back end, with that one's passes and machine stages.
fn back_ends() -> impl Iterator<Item = (Target, Vec<Label>)> {
    Target::all().filter_map(|target| Some((target, target.backend()?.stages())))
}

/// It only builds, so the processor need not run the target.
fn log_of_saxpy(target: Target, probes: Probes) -> String {
    let mut compiler = Compiler::new();
    let options = Options::new().target(target).probes(probes);
    compiler.build(&Module::from_wgsl("test.wgsl", SAXPY).unwrap(), &options).unwrap();
    compiler.take_log()
}

fn timed_stages(target: Target, disabled: &[&str]) -> Vec<String> {
    let disabled = disabled.iter().map(|&name| name.into()).collect();
    let log = log_of_saxpy(target, Probes { time_passes: true, disabled, ..Probes::default() });
    log.lines().filter_map(|line| line.split(' ').next()).filter(|&name| name != "total").map(String::from).collect()
}

#[test]
fn every_stage_of_every_back_end_is_timed_in_order() {
    for (target, stages) in back_ends() {
        let (timed, names) = (timed_stages(target, &[]), Vec::from_iter(stages.iter().map(|stage| stage.name)));
        assert!(["select", "schedule", "allocate", "emit"].iter().all(|name| names.contains(name)), "{names:?}");
        assert_eq!(timed[timed.len() - names.len()..], names, "{target}");
    }
}

#[test]
fn every_stage_of_every_back_end_can_be_dumped() {
    for (target, stages) in back_ends() {
        for Label { name, .. } in stages {
            let log = log_of_saxpy(target, Probes { dump_after: vec![name.into()], ..Probes::default() });
            let dumps = Vec::from_iter(log.split("# after ").skip(1));
            let is_whole = |dump: &&str| dump.starts_with(name) && dump.lines().count() > 5;
            assert!(!dumps.is_empty() && dumps.iter().all(is_whole), "{name} of {target}: {log}");
        }
    }
}

#[test]
fn disabling_a_stage_of_a_back_end_skips_that_one_alone() {
    for (target, stages) in back_ends() {
        let all = timed_stages(target, &[]);
        for Label { name, .. } in stages.into_iter().filter(|stage| stage.is_optional) {
            let others = Vec::from_iter(all.iter().filter(|&other| other != name).cloned());
            assert_eq!(timed_stages(target, &[name]), others, "{name} of {target}");
        }
    }
}

#[test]
fn a_machine_stage_that_fails_is_the_one_to_blame() {
    for backend in Target::all().filter_map(Target::backend) {
        // No target selects a division that its passes have not lowered.
        let text = format!(
            "workgroup 64\nsubgroup {}\nregion @out = buffer 0\n%x = builtin local_x\n%q = udiv 1000:i32, %x\nstore @out[0], %q",
            backend.capabilities().subgroup_sizes[0]
        );
        let (function, probes) = (Analysed::new(text.parse().unwrap()), Probes::default());
        let mut trace = Trace::new(&probes);
        let failure = backend.generate(&function, &Job { buffer_slots: 1, ..Job::new(&probes) }, &mut trace).err();
        assert!(matches!(failure, Some(Failure::Internal(_))), "{failure:?}");
        assert_eq!(trace.running(), "select");
    }
}

fn ir_of_saxpy(target: Target, phase: Phase) -> Module {
    let options = Options::new().target(target).probes(Probes { stop_after: Some(phase), ..Probes::default() });
    let program = Compiler::new().build(&Module::from_wgsl("test.wgsl", SAXPY).unwrap(), &options).unwrap();
    let module = Module::from_ir("saxpy.ir", &program.ir().unwrap());
    check_saxpy(&program.load().unwrap());
    module
}

#[test]
fn a_gpus_estimates_are_refused_for_x86_alone() {
    for op in wavesmith_ir::Op::ALL.iter().filter(|op| op.is_estimate()).map(|op| op.name()) {
        let text = format!("region @0 = buffer 0 # {op}\n%x = load f32 @0[0]\n%y = {op} %x\nstore @0[0], %y");
        let module = Module::from_ir("gpu.ir", &text);
        let build = |target| Compiler::new().build(&module, &Options::new().target(target)).map(drop);
        for target in [Target::X86_64V3, Target::X86_64V4] {
            let error = assert_error(build(target), Unsupported, &format!("`{op}` is a GPU's estimate"));
            assert_eq!(error.location().unwrap().line, 3);
        }
        for target in [Target::Gfx1100, Target::Interpreter] {
            build(target).unwrap();
        }
    }
}

#[test]
fn emitted_ir_compiles_again_with_its_interface() {
    for target in targets() {
        let module = ir_of_saxpy(target, Phase::Optimise);
        for target in [target, Target::Interpreter] {
            check_saxpy(&Compiler::new().compile(&module, &Options::new().target(target)).unwrap());
        }
        let other_size = Options::new().target(Target::Interpreter).subgroup_size(64);
        assert_error(Compiler::new().compile(&module, &other_size), InvalidArgument, "is for subgroups of");
    }
}

#[test]
fn lowered_ir_is_interpreted_but_not_compiled_again() {
    let module = ir_of_saxpy(Target::X86_64V4, Phase::Lower);
    assert_error(Compiler::new().compile(&module, &Options::new().target(Target::Interpreter)), Unsupported, "lowered");
}

#[test]
fn ir_with_no_subgroup_size_takes_the_targets() {
    let module =
        Module::from_ir("count.ir", "workgroup 64\nregion @out = buffer 0\n%n = reduce add 1:i32\nstore @out[0], %n");
    for target in targets() {
        let kernel = Compiler::new().compile(&module, &Options::new().target(target)).unwrap();
        assert_eq!(words(&kernel), [kernel.subgroup_size()]);
        assert_error(kernel.dispatch([1, 1, 1]).bind("out", &[0u32]).run(), InvalidArgument, "writes 0:0 `out`");
    }
}

#[test]
fn faults_in_ir_text_have_their_line() {
    assert_error(Module::from_ir("bad.ir", "\n").interfaces(), InvalidKernel, "bad.ir is empty");
    for line in ["%x = frobnicate 1", "#: push a f33 0"] {
        let described = Module::from_ir("bad.ir", &format!("\u{feff}workgroup 1 # a comment\r{line}\r\n")).interfaces();
        let error = assert_error(described, InvalidKernel, "");
        assert_eq!(error.location().map(|at| (at.line, at.text.as_deref())), Some((2, Some(line))));
    }
}

//! Random kernels must give the interpreter's bits on every target, with whole and with cut register files.

mod damaged;
mod fenced;

use std::ops::Range;

use libtest_mimic::{Arguments, Trial};
use wavesmith::internal::Probes;
use wavesmith::{Compiler, FloatMode, Module, Options, Target};
use wavesmith_generate::{Buffers, Kernel, Kind, check, check_kind};

type Test = fn(Range<u64>, u32, &Options);

const KERNELS_PER_TRIAL: u64 = 8;
const SOURCES: [(&str, Test); 3] = [("ir", from_ir), ("spirv", from_spirv), ("wild", with_wild_indices)];

fn run(
    compiler: &mut Compiler,
    options: &Options,
    module: &Module,
    kernel: &Kernel,
) -> Result<Buffers, wavesmith::Error> {
    let compiled = compiler.compile(module, options)?;
    let mut buffers = kernel.buffers.clone();
    let mut dispatch = compiled.dispatch(kernel.groups);
    for (slot, bytes) in (0u32..).zip(&mut buffers) {
        if compiled.interface().find_binding(slot)?.is_some() {
            dispatch.bind_mut(slot, bytes);
        }
    }
    dispatch.push_bytes(&kernel.push[..compiled.interface().push_size as usize]).run()?;
    drop(dispatch);
    Ok(buffers)
}

fn as_ir(kernel: &Kernel) -> Module {
    Module::from_ir("random", &kernel.function.to_string())
}

fn from_ir(seeds: Range<u64>, lanes: u32, options: &Options) {
    let mut compiler = Compiler::new();
    check(seeds, lanes, |kernel| run(&mut compiler, options, &as_ir(kernel), kernel).map_err(|why| why.to_string()));
}

fn from_spirv(seeds: Range<u64>, lanes: u32, options: &Options) {
    let mut compiler = Compiler::new();
    check(seeds, lanes, |kernel| {
        run(&mut compiler, options, &Module::from_spirv_words(kernel.spirv()), kernel).map_err(|why| why.to_string())
    });
}

fn with_wild_indices(seeds: Range<u64>, lanes: u32, options: &Options) {
    let mut compiler = Compiler::new();
    check_kind(Kind::Wild, seeds, lanes, |kernel| {
        Ok(fenced::run(&compiler.build(&as_ir(kernel), options).map_err(|why| why.to_string())?, kernel))
    });
}

fn main() -> std::process::ExitCode {
    let mut trials = Vec::new();
    for (target, lanes) in [(Target::X86_64V3, 8), (Target::X86_64V4, 16), (Target::Gfx1100, 32), (Target::Gfx1100, 64)]
    {
        let probes = Probes { verify: true, ..Probes::default() };
        for (name, probes) in [
            ("plain", probes.clone()),
            ("spilling", Probes { registers: Some(1), ..probes.clone() }),
            ("unoptimised", Probes { disabled: vec!["all".into()], ..probes }),
        ] {
            let options = Options::new().target(target).float_mode(FloatMode::Strict).probes(probes);
            // Guard pages fence in only x86 code.
            for (source, test) in
                SOURCES.into_iter().filter(|&(source, _)| source != "wild" || target != Target::Gfx1100)
            {
                let (first, options) = (trials.len() as u64 * KERNELS_PER_TRIAL, options.clone());
                let trial = Trial::test(format!("{source}::{target}-{lanes}::{name}"), move || {
                    test(first..first + KERNELS_PER_TRIAL, lanes, &options);
                    Ok(())
                });
                trials.push(trial.with_ignored_flag(!target.is_available()));
            }
        }
    }
    for (name, test) in [("damaged::spirv", damaged::spirv as fn()), ("damaged::ir", damaged::ir)] {
        trials.push(Trial::test(name, move || {
            test();
            Ok(())
        }));
    }
    trials.push(Trial::test("gfx1100::an_atomic_maximum_drops_a_nan", || {
        let module = Module::from_ir("maximum", "region @data = buffer 0\n%old = atomic fmax @data[0], 2.0");
        let kernel = Compiler::new().compile(&module, &Options::new().target(Target::Gfx1100))?;
        let mut data = [f32::NAN];
        kernel.dispatch([1; 3]).bind_mut(0, &mut data).run()?;
        assert_eq!(data, [2.0]);
        Ok(())
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

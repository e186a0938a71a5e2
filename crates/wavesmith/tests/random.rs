//! Random kernels must give the interpreter's bits on every target, with whole and with cut register files.

use libtest_mimic::{Arguments, Trial};
use wavesmith::internal::Probes;
use wavesmith::{Compiler, FloatMode, Module, Options, Target};
use wavesmith_generate::{Buffers, Kernel, check};

const KERNELS_PER_TRIAL: u64 = 20;

fn run(compiler: &mut Compiler, options: &Options, kernel: &Kernel) -> Result<Buffers, wavesmith::Error> {
    let compiled = compiler.compile(&Module::from_ir("random", &kernel.function.to_string()), options)?;
    let mut buffers = kernel.buffers.clone();
    let mut dispatch = compiled.dispatch(kernel.groups);
    for (slot, bytes) in (0u32..).zip(&mut buffers) {
        dispatch.bind_mut(slot, bytes);
    }
    dispatch.push_bytes(&kernel.push).run()?;
    drop(dispatch);
    Ok(buffers)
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
            let first = trials.len() as u64 * KERNELS_PER_TRIAL;
            let trial = Trial::test(format!("{target}-{lanes}::{name}"), move || {
                let mut compiler = Compiler::new();
                check(first..first + KERNELS_PER_TRIAL, lanes, |kernel| {
                    run(&mut compiler, &options, kernel).map_err(|error| error.to_string())
                });
                Ok(())
            });
            trials.push(trial.with_ignored_flag(!target.is_available()));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

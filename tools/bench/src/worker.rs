//! One measurement in a process of its own, where the first compile is cold and a crash costs one figure.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use bytemuck::{cast_slice, pod_read_unaligned};

use crate::arguments::{Arguments, Engine};
use crate::case::{Case, to_words};
use crate::cases::{self, Benchmark, Size};
use crate::engines::{Outcome, Repeats, Times, ispc, library, vulkan};
use crate::tools::call;

/// Something to time.
#[derive(Clone, PartialEq, Eq)]
pub enum Contender {
    Wavesmith {
        threads: usize,
    },
    /// `lavapipe_bits` is the width of that driver's vectors.
    Vulkan {
        lavapipe_bits: Option<u32>,
    },
    Ispc,
}

impl Contender {
    pub fn label(&self) -> String {
        match self {
            Contender::Wavesmith { threads } => format!("Wavesmith with --threads={threads}"),
            Contender::Vulkan { lavapipe_bits: Some(bits) } => format!("lavapipe at {bits} bits"),
            Contender::Vulkan { .. } => "Vulkan".into(),
            Contender::Ispc => "ISPC".into(),
        }
    }

    /// Has a worker run `code`, which is the kernel's SPIR-V or the library with its twin.
    pub fn measure(&self, benchmark: &Benchmark, code: &Path, case: &Case, arguments: &Arguments) -> Result<Outcome> {
        let mut command = Command::new(env::current_exe()?);
        command.arg(benchmark.name).arg("--code").arg(code).arg(format!("--repeat={}", arguments.repeat));
        match self {
            Contender::Wavesmith { threads } => {
                command.arg("--worker=wavesmith").arg(format!("--target={}", arguments.target));
                command.arg(format!("--threads={threads}"));
            }
            Contender::Vulkan { lavapipe_bits } => {
                command.arg("--worker=vulkan").env("MESA_SHADER_CACHE_DISABLE", "true");
                command.envs(lavapipe_bits.map(|bits| ("LP_NATIVE_VECTOR_WIDTH", bits.to_string())));
                command.envs((arguments.threads > 0).then(|| ("LP_NUM_THREADS", arguments.threads.to_string())));
            }
            Contender::Ispc => _ = command.arg("--worker=ispc"),
        }
        decode(&call(&mut command)?, case).context("the worker's answer is cut short")
    }
}

/// Measures, and writes the three times and then the buffers to standard output.
pub fn serve(engine: Engine, arguments: &Arguments) -> Result<()> {
    let benchmark = cases::all().find(|each| arguments.filters == [each.name]).context("a worker needs one kernel")?;
    let code = arguments.code.as_deref().context("a worker needs --code")?;
    let spirv = || fs::read(code).map(|bytes| to_words(&bytes));
    let case = || benchmark.case(Size::Full);
    let repeats = |compiles| Repeats { compiles, dispatches: arguments.repeat };
    let Outcome { times, buffers } = match engine {
        Engine::Wavesmith => {
            let &Arguments { target, threads, .. } = arguments;
            let settings = library::Settings { target, threads };
            library::measure(&spirv()?, &settings, case, repeats(10))?
        }
        // A driver's compiles are slow, and vary little after the first.
        Engine::Vulkan => vulkan::measure(&spirv()?, &case(), repeats(2))?,
        Engine::Ispc => ispc::measure(code, benchmark.name, &case(), repeats(0))?,
    };
    let mut out = io::stdout().lock();
    out.write_all(cast_slice(&[times.first_compile, times.best_compile, times.dispatch]))?;
    buffers.iter().try_for_each(|buffer| out.write_all(cast_slice(buffer)))?;
    Ok(out.flush()?)
}

fn decode(mut answer: &[u8], case: &Case) -> Option<Outcome> {
    let [first_compile, best_compile, dispatch] = pod_read_unaligned(answer.split_off(..size_of::<[f64; 3]>())?);
    let buffers = case.buffers.iter().map(|buffer| answer.split_off(..4 * buffer.len()).map(to_words));
    Some(Outcome { times: Times { first_compile, best_compile, dispatch }, buffers: buffers.collect::<Option<_>>()? })
}

//! Times every contender on every kernel, in turns.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use bytemuck::cast_slice;
use wavesmith::{Compiler, Module, Options, Target};

use crate::arguments::Arguments;
use crate::cases::{self, Benchmark, ONE_WORKGROUP, Size};
use crate::engines::{Times, vulkan};
use crate::tools::{self, Twins};
use crate::worker::Contender;

pub struct Race<'a> {
    pub arguments: &'a Arguments,
    /// Never `Native`.
    pub target: Target,
    pub vulkan_device: Option<String>,
    pub results: Vec<Results>,
    /// How many of Wavesmith's measurements failed.
    pub faults: usize,
}

/// The best times on one kernel, of each contender that was right in every round.
pub struct Results {
    pub name: &'static str,
    times: Vec<(Contender, Times)>,
}

impl Results {
    pub fn wavesmith(&self, threads: usize) -> Option<Times> {
        self.best(|contender| *contender == Contender::Wavesmith { threads })
    }

    pub fn vulkan(&self) -> Option<Times> {
        self.best(|contender| matches!(contender, Contender::Vulkan { .. }))
    }

    pub fn ispc(&self) -> Option<Times> {
        self.best(|contender| *contender == Contender::Ispc)
    }

    fn best(&self, wanted: impl Fn(&Contender) -> bool) -> Option<Times> {
        self.times.iter().filter(|(contender, _)| wanted(contender)).map(|&(_, times)| times).reduce(Times::best)
    }
}

impl<'a> Race<'a> {
    pub fn run(arguments: &'a Arguments) -> Result<Race<'a>> {
        // Whatever is missing or mistyped is found before anything is timed.
        let benchmarks = cases::matching(&arguments.filters)?;
        let target = resolve_target(arguments)?;
        let vulkan_device = arguments.vulkan.then(vulkan::describe).transpose()?;
        let folder = tempfile::tempdir().context("can't make a temporary folder")?;
        let twins = arguments.ispc.then(|| Twins::build(folder.path(), target)).transpose()?;
        let module_path = |benchmark: &Benchmark| folder.path().join(benchmark.name).with_extension("spv");
        for benchmark in &benchmarks {
            fs::write(module_path(benchmark), cast_slice(&tools::spirv(benchmark)?))?;
        }

        let mut race = Race { arguments, target, vulkan_device, results: Vec::new(), faults: 0 };
        for (index, benchmark) in benchmarks.iter().enumerate() {
            eprintln!("[{}/{}] {}", index + 1, benchmarks.len(), benchmark.name);
            let (module, twin) = (module_path(benchmark), twins.as_ref().and_then(|twins| twins.library(benchmark)));
            let contenders = race.contenders(twin.is_some()).into_iter().map(|contender| match twin {
                Some(library) if contender == Contender::Ispc => (contender, library),
                _ => (contender, module.as_path()),
            });
            race.time(benchmark, contenders.collect());
        }
        Ok(race)
    }

    fn contenders(&self, has_twin: bool) -> Vec<Contender> {
        let &Arguments { threads, scaling, .. } = self.arguments;
        let mut counts = Vec::from_iter([Some(threads), (scaling || has_twin).then_some(1), scaling.then_some(2)]);
        counts.sort_unstable();
        counts.dedup();
        let mut all = Vec::new();
        all.extend(counts.into_iter().flatten().map(|threads| Contender::Wavesmith { threads }));
        let widths: &[_] = match &self.vulkan_device {
            // Which of its widths is faster depends on the kernel.
            Some(device) if device.starts_with("llvmpipe") => &[Some(256), Some(512)],
            Some(_) => &[None],
            None => &[],
        };
        all.extend(widths.iter().map(|&lavapipe_bits| Contender::Vulkan { lavapipe_bits }));
        all.extend(has_twin.then_some(Contender::Ispc));
        all
    }

    /// Each round gives every contender a turn, so that a slow spell of the machine falls on them all.
    fn time(&mut self, benchmark: &Benchmark, mut contenders: Vec<(Contender, &Path)>) {
        let case = benchmark.case(Size::Full);
        let expected = case.expected();
        let mut times = Vec::new();
        for _ in 0..self.arguments.rounds {
            contenders.retain(|(contender, code)| {
                let outcome = contender.measure(benchmark, code, &case, self.arguments);
                match outcome.and_then(|outcome| outcome.check(&expected).map(|()| outcome.times)) {
                    Ok(measured) => {
                        times.push((contender.clone(), measured));
                        true
                    }
                    Err(fault) => {
                        eprintln!("{} on {}: {fault:#}", benchmark.name, contender.label());
                        self.faults += usize::from(matches!(contender, Contender::Wavesmith { .. }));
                        times.retain(|(other, _)| other != contender);
                        false
                    }
                }
            });
        }
        self.results.push(Results { name: benchmark.name, times });
    }
}

/// Compiles a kernel, which fails if the processor lacks the target.
fn resolve_target(arguments: &Arguments) -> Result<Target> {
    let module = Module::from_spirv_words(tools::spirv(&ONE_WORKGROUP)?);
    Ok(Compiler::new().compile(&module, &Options::new().target(arguments.target))?.target())
}

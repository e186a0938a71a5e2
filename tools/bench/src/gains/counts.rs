//! Compiles and runs each kernel in each variant, and keeps the counts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::iter::zip;

use anyhow::{Context, Result, ensure};
use wavesmith::internal::Probes;
use wavesmith::{Compiler, Module, Options, Target};
use wavesmith_backend::Statistics;

use super::launch::Launch;
use super::{callgrind, simulator};
use crate::cases::{Benchmark, Size};
use crate::tools;

/// A way to compile.
#[derive(Clone, PartialEq, Eq)]
pub struct Variant {
    /// The passes that are off, joined by `+`.
    pub without: Option<String>,
    pub registers: Option<u32>,
}

impl Variant {
    pub fn with_all_passes(&self) -> Variant {
        Variant { without: None, registers: self.registers }
    }

    fn options(&self, target: Target) -> Options {
        let disabled = self.without.iter().flat_map(|passes| passes.split('+')).map(String::from).collect();
        Options::new().target(target).probes(Probes { disabled, registers: self.registers, ..Probes::default() })
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "all passes")?;
        self.without.iter().try_for_each(|passes| write!(f, " but {passes}"))?;
        self.registers.iter().try_for_each(|count| write!(f, " and {count} registers"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count {
    pub executed: u64,
    /// As the code has them, however often they run.
    pub spills: u64,
    pub reloads: u64,
}

/// Executed instructions, spills and reloads, under the names of the kernel, the target and the variant.
pub struct Counts(BTreeMap<String, [u64; 3]>);

fn key(target: Target, variant: &Variant, kernel: &str) -> String {
    format!("{kernel} on {target} with {variant}")
}

impl Counts {
    /// Fails at the first wrong result. `worker` is a command that calls [`callgrind::serve`].
    pub fn measure(
        benchmarks: &[&Benchmark],
        targets: &[Target],
        variants: &[Variant],
        worker: &[OsString],
    ) -> Result<Counts> {
        let mut counts = Counts(BTreeMap::new());
        let mut compiler = Compiler::new();
        let inputs = benchmarks.iter().map(|benchmark| {
            let case = benchmark.case(Size::Small);
            Ok((benchmark.name, Module::from_spirv_words(tools::spirv(benchmark)?), case.expected(), case))
        });
        let inputs: Vec<_> = inputs.collect::<Result<_>>()?;
        for &target in targets {
            // Many variants leave a kernel's code as it is, and then share a launch.
            let (mut launches, mut checks) = (Vec::<Launch>::new(), Vec::new());
            let mut builds: Vec<(String, Statistics, usize)> = Vec::new();
            for (kernel, module, expected, case) in &inputs {
                for variant in variants {
                    let key = key(target, variant, kernel);
                    let program = compiler.build(module, &variant.options(target)).with_context(|| key.clone())?;
                    let is_countable = target == Target::X86_64V3 || program.gpu_code().is_some();
                    ensure!(is_countable, "instructions can be counted on x86-64-v3 and AMD's targets, not {target}");
                    let statistics = program.statistics();
                    let launch = Launch { program, case };
                    let index = launches.iter().position(|other| other.is_same(&launch)).unwrap_or_else(|| {
                        launches.push(launch);
                        checks.push((key.clone(), expected));
                        launches.len() - 1
                    });
                    builds.push((key, statistics, index));
                }
            }
            let outcomes = match target {
                Target::X86_64V3 => callgrind::count(&launches, worker)?,
                _ => zip(&launches, &checks)
                    .map(|(launch, (key, _))| simulator::count(launch).with_context(|| key.clone()))
                    .collect::<Result<_>>()?,
            };
            for (outcome, (key, expected)) in zip(&outcomes, checks) {
                expected.iter().try_for_each(|expected| expected.check(&outcome.buffers)).context(key)?;
            }
            for (key, statistics, index) in builds {
                let spills = statistics.vector_spills + statistics.scalar_spills;
                let reloads = statistics.vector_reloads + statistics.scalar_reloads;
                counts.0.insert(key, [outcomes[index].executed, spills.into(), reloads.into()]);
            }
        }
        Ok(counts)
    }

    pub fn get(&self, target: Target, variant: &Variant, kernel: &str) -> Option<Count> {
        self.0.get(&key(target, variant, kernel)).map(|&[executed, spills, reloads]| Count {
            executed,
            spills,
            reloads,
        })
    }

    pub fn to_json(&self) -> String {
        serde_json::json!(self.0).to_string()
    }

    pub fn from_json(text: &str) -> Result<Counts> {
        Ok(Counts(serde_json::from_str(text)?))
    }
}

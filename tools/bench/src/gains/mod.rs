//! What each algorithm gains, in counts that are the same in every run.

mod callgrind;
mod counts;
mod launch;
mod report;
mod simulator;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use wavesmith::Target;

use crate::cases::{self, ONE_WORKGROUP};
use counts::{Counts, Variant};
use report::Comparison;

/// Each algorithm, with the passes that turn it off.
const ALGORITHMS: &[(&str, &str)] = &[
    ("Value facts", "simplify+memory"),
    ("Value facts", "simplify"),
    ("Value facts", "memory"),
    ("Fusion", "fuse"),
    ("Rebalancing", "rebalance"),
];

/// Counts executed instructions, spills and reloads with and without each algorithm, and checks every result.
#[derive(Parser)]
#[command(name = "gains")]
struct Arguments {
    /// Runs only the kernels whose file names contain one of these, such as `matmul` or `.wgsl`
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// x86-64-v3, which needs valgrind, or AMD's targets
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "x86-64-v3,gfx1100")]
    targets: Vec<Target>,
    /// Measures these passes in place of the five algorithms; `a+b` turns two off together
    #[arg(long, value_name = "PASS,...", value_delimiter = ',')]
    without: Vec<String>,
    /// Cuts every register file to N registers, or to its minimum
    #[arg(long, value_name = "N")]
    registers: Option<u32>,
    /// Adds a row for each kernel whose counts differ
    #[arg(long)]
    kernels: bool,
    /// Saves the counts
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Measures this build against the counts that another saved, with all passes on
    #[arg(long, value_name = "FILE", conflicts_with = "without")]
    against: Option<PathBuf>,
}

/// Runs the command.
pub fn main() -> Result<()> {
    if let Some(outcome) = callgrind::serve() {
        return outcome;
    }
    let Arguments { filters, targets, without, registers, kernels, json, against } = Arguments::parse();
    let mut benchmarks = cases::matching(&filters)?;
    benchmarks.retain(|benchmark| benchmark.name != ONE_WORKGROUP.name);
    ensure!(!benchmarks.is_empty(), "{} only measures the cost of a dispatch", ONE_WORKGROUP.name);

    let whole = Variant { without: None, registers };
    let saved = against.map(|path| -> Result<Counts> {
        let read = || Counts::from_json(&fs::read_to_string(&path)?);
        let saved = read().with_context(|| format!("can't read {}", path.display()))?;
        for &target in &targets {
            let has_some = benchmarks.iter().any(|each| saved.get(target, &whole, each.name).is_some());
            ensure!(has_some, "{} has no counts of these kernels for {target} with {whole}", path.display());
        }
        Ok(saved)
    });
    let saved = saved.transpose()?;
    let algorithms = match (&saved, &without[..]) {
        (Some(_), _) => Vec::new(),
        (None, []) => ALGORITHMS.to_vec(),
        (None, sets) => sets.iter().map(|passes| ("", passes.as_str())).collect(),
    };
    let lacking = |passes: &str| Variant { without: Some(passes.into()), registers };
    let mut variants = vec![whole.clone()];
    variants.extend(algorithms.iter().map(|(_, passes)| lacking(passes)));

    let counts = Counts::measure(&benchmarks, &targets, &variants, &[env::current_exe()?.into()])?;
    if let Some(path) = json {
        fs::write(&path, counts.to_json()).with_context(|| format!("can't write {}", path.display()))?;
    }
    for &target in &targets {
        let compare = |name: String, before: &Counts, variant: &Variant| {
            let pairs = benchmarks.iter().filter_map(|each| {
                Some((each.name, before.get(target, variant, each.name)?, counts.get(target, &whole, each.name)?))
            });
            Comparison { name, kernels: pairs.collect() }
        };
        let mut comparisons = Vec::from_iter(saved.iter().map(|saved| compare("This build".into(), saved, &whole)));
        for (name, passes) in &algorithms {
            let name = if name.is_empty() { format!("`{passes}`") } else { format!("{name}: `{passes}`") };
            comparisons.push(compare(name, &counts, &lacking(passes)));
        }
        println!("### `{target}`\n\n{}", report::summary(&comparisons));
        if kernels {
            println!("{}", report::by_kernel(&comparisons));
        }
    }
    Ok(())
}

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

/// Few kernels spill with whole register files, and on AMD none does.
const FEW_REGISTERS: Option<u32> = Some(12);

/// The table's rows: an algorithm, the passes that turn it off, and what the register files are cut to.
const ALGORITHMS: &[(&str, &str, Option<u32>)] = &[
    ("Value facts", "simplify+memory", None),
    ("Value facts", "simplify", None),
    ("Value facts", "memory", None),
    ("Fusion", "fuse", None),
    ("Rebalancing", "rebalance", None),
    ("Phi lowering", "masks", None),
    ("Phi lowering", "in-place", None),
    ("Spilling", "next-use", None),
    ("Spilling", "remake", None),
    ("Spilling", "next-use", FEW_REGISTERS),
    ("Spilling", "remake", FEW_REGISTERS),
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
    let rows = if saved.is_some() { Vec::new() } else { rows(&without, registers) };
    let mut variants = vec![whole.clone()];
    for variant in rows.iter().flat_map(|(_, variant)| [variant.clone(), variant.with_all_passes()]) {
        if !variants.contains(&variant) {
            variants.push(variant);
        }
    }

    let counts = Counts::measure(&benchmarks, &targets, &variants, &[env::current_exe()?.into()])?;
    if let Some(path) = json {
        fs::write(&path, counts.to_json()).with_context(|| format!("can't write {}", path.display()))?;
    }
    for &target in &targets {
        let compare = |name: String, before: &Counts, variant: &Variant| {
            let whole = variant.with_all_passes();
            let pairs = benchmarks.iter().filter_map(|each| {
                Some((each.name, before.get(target, variant, each.name)?, counts.get(target, &whole, each.name)?))
            });
            Comparison { name, kernels: pairs.collect() }
        };
        let mut comparisons = Vec::from_iter(saved.iter().map(|saved| compare("This build".into(), saved, &whole)));
        comparisons.extend(rows.iter().map(|(name, variant)| compare(name.clone(), &counts, variant)));
        println!("### `{target}`\n\n{}", report::summary(&comparisons));
        if kernels {
            println!("{}", report::by_kernel(&comparisons));
        }
    }
    Ok(())
}

/// Each row's name, and the variant that lacks what it measures. `registers` takes the place of the table's own cuts.
fn rows(sets_of_passes: &[String], registers: Option<u32>) -> Vec<(String, Variant)> {
    let lacking = |passes: &str, registers| Variant { without: Some(passes.into()), registers };
    if !sets_of_passes.is_empty() {
        return sets_of_passes.iter().map(|passes| (format!("`{passes}`"), lacking(passes, registers))).collect();
    }
    let row = |&(algorithm, passes, cut): &(&str, &str, Option<u32>)| match (cut, registers) {
        (None, _) => Some((format!("{algorithm}: `{passes}`"), lacking(passes, registers))),
        (Some(count), None) => Some((format!("{algorithm}: `{passes}`, {count} registers"), lacking(passes, cut))),
        (Some(_), Some(_)) => None,
    };
    ALGORITHMS.iter().filter_map(row).collect()
}

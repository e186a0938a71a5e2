//! The benchmark that docs/performance.md describes.

mod arguments;
mod case;
mod cases;
mod chart;
pub mod cliffs;
mod engines;
pub mod gains;
pub mod growth;
mod race;
mod report;
mod table;
mod tools;
pub mod wgsl;
mod worker;

use std::fs;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use wavesmith::Target;

use arguments::Arguments;
pub use cases::Language;
use cases::Size;
use engines::Repeats;
use race::Race;

/// Runs the command.
pub fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let Some(engine) = arguments.worker {
        return worker::serve(engine, &arguments);
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: without --release, compile times and the cost of a dispatch mean nothing");
    }
    let race = Race::run(&arguments)?;
    print!("{}", report::markdown(&race));
    if let Some(path) = &arguments.chart {
        let svg = chart::svg(&report::ratios_to_peers(&race));
        fs::write(path, svg).with_context(|| format!("can't write {}", path.display()))?;
    }
    ensure!(race.faults == 0, "Wavesmith failed in {} of the measurements", race.faults);
    Ok(())
}

/// Runs each kernel of one language at a tiny size, and describes every failure.
pub fn check_all(language: Language, targets: &[Target]) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for benchmark in cases::all().filter(|benchmark| benchmark.language == language) {
        let (spirv, case) = (tools::spirv(benchmark)?, benchmark.case(Size::Tiny));
        let expected = case.expected();
        for &target in targets {
            let settings = engines::library::Settings { target, threads: 0 };
            let repeats = Repeats { compiles: 0, dispatches: 0 };
            let outcome = engines::library::measure(&spirv, &settings, || benchmark.case(Size::Tiny), repeats);
            if let Err(fault) = outcome.and_then(|outcome| outcome.check(&expected)) {
                faults.push(format!("{} on {target}: {fault:#}", benchmark.name));
            }
        }
    }
    Ok(faults)
}

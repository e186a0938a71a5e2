//! How compile time and memory grow when a kernel becomes ten times as large.

mod families;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use peak_alloc::PeakAlloc;
use rustix::time::{ClockId, clock_gettime};
use wavesmith::{Compiler, Module, Options, Target};

use crate::table::three_digits;
use crate::tools;
use families::{FAMILIES, Source};

pub(crate) const FACTOR: usize = 10;
pub(crate) const MOST_GROWTH: f64 = 15.0;

/// Compiles kernels at two sizes, and fails if ten times the kernel takes over 15 times the time or memory.
#[derive(Parser)]
struct Arguments {
    /// Measures only the families whose names contain one of these
    filters: Vec<String>,
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "x86-64-v3,x86-64-v4,gfx1100")]
    targets: Vec<Target>,
    /// Takes the best of this many compiles
    #[arg(long, value_name = "N", default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Writes the kernels there, for `wavesmith build --time-passes`, and measures nothing
    #[arg(long, value_name = "FOLDER")]
    write: Option<PathBuf>,
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    bytes: f64,
}

/// Runs the command. `heap` must be the global allocator.
pub fn main(heap: &PeakAlloc) -> Result<()> {
    let Arguments { filters, targets, repeat, write } = Arguments::parse();
    let wanted = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let families = Vec::from_iter(FAMILIES.iter().filter(|family| wanted(family.name)));
    ensure!(!families.is_empty(), "no family's name contains {}", filters.join(" or "));
    if let Some(folder) = write {
        for (family, count) in
            families.iter().flat_map(|family| [(family, family.count), (family, FACTOR * family.count)])
        {
            let (extension, bytes) = match (family.source)(count) {
                Source::Glsl(text) => ("spv", bytemuck::cast_slice(&translate(&text)?).to_vec()),
                Source::Ir(text) => ("ir", text.into()),
            };
            let path = folder.join(format!("{}-{count}.{extension}", family.name.replace(' ', "-")));
            fs::write(&path, bytes).with_context(|| format!("can't write {}", path.display()))?;
        }
        return Ok(());
    }

    println!("| Grows in | From |{}", String::from_iter(targets.iter().map(|name| format!(" {name} time | Memory |"))));
    println!("|---|--:|{}", "--:|--:|".repeat(targets.len()));
    let mut excesses = 0;
    for family in families {
        let modules = [module((family.source)(family.count))?, module((family.source)(FACTOR * family.count))?];
        let mut row = format!("| {} | {} |", family.name, family.count);
        for &target in &targets {
            let [small, large] =
                least_costs(&modules, target, repeat, heap).with_context(|| format!("{} on {target}", family.name))?;
            let (time, memory) = (large.seconds / small.seconds, large.bytes / small.bytes);
            excesses += [time, memory].iter().filter(|&&growth| growth > MOST_GROWTH).count();
            let (milliseconds, megabytes) = (three_digits(large.seconds * 1e3), three_digits(large.bytes / 1e6));
            row += &format!(" {time:.1}x to {milliseconds} ms | {memory:.1}x to {megabytes} MB |");
        }
        println!("{row}");
    }
    ensure!(excesses == 0, "{excesses} of the figures grew more than {MOST_GROWTH} times");
    Ok(())
}

fn translate(glsl: &str) -> Result<Vec<u32>> {
    tools::from_glsl("growth.comp", glsl)
}

fn module(source: Source) -> Result<Module> {
    Ok(match source {
        Source::Glsl(text) => Module::from_spirv_words(translate(&text)?),
        Source::Ir(text) => Module::from_ir("growth.ir", &text),
    })
}

/// The two sizes take turns, so that a busy spell of the machine slows both.
fn least_costs(modules: &[Module; 2], target: Target, repeat: u32, heap: &PeakAlloc) -> Result<[Cost; 2]> {
    let options = Options::new().target(target);
    let mut costs = [Cost { seconds: f64::INFINITY, bytes: 0.0 }; 2];
    for _ in 0..repeat {
        for (module, cost) in modules.iter().zip(&mut costs) {
            heap.reset_peak_usage();
            let (held, start) = (heap.current_usage(), thread_seconds());
            Compiler::new().build(module, &options)?;
            cost.seconds = cost.seconds.min(thread_seconds() - start);
            cost.bytes = (heap.peak_usage() - held) as f64;
        }
    }
    Ok(costs)
}

pub(crate) fn thread_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A family whose parts were optimised away would measure nothing.
    #[test]
    #[ignore = "needs glslc"]
    fn every_family_grows_its_code() {
        for family in FAMILIES {
            let [small, large] = [5, 20].map(|count| {
                let options = Options::new().target(Target::X86_64V3);
                let program = Compiler::new().build(&module((family.source)(count)).unwrap(), &options).unwrap();
                program.cpu_code().unwrap().text_bytes
            });
            assert!(large >= small + 15 * 8, "{} grew from {small} to only {large} bytes", family.name);
        }
    }
}

//! How compile time and memory grow when a kernel becomes ten times as large.

mod families;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use peak_alloc::PeakAlloc;
use rustix::time::{ClockId, clock_gettime};
use wavesmith::{Compiler, Module, Options, Target};

use crate::table::three_digits;
use crate::tools;
use families::{FAMILIES, Family, Source};

pub(crate) const FACTOR: usize = 10;
pub(crate) const MOST_GROWTH: f64 = 15.0;
/// The size of a kernel that runs most of the compiler's code for its family, and leaves little memory to reuse.
const TINY: usize = 3;

/// Compiles kernels at two sizes, and fails if ten times the kernel takes over 15 times the time or memory.
#[derive(Parser)]
struct Arguments {
    /// Measures only the families whose names contain one of these
    filters: Vec<String>,
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        default_value = "x86-64-v3,x86-64-v4,aarch64-ext,gfx1100"
    )]
    targets: Vec<Target>,
    /// Takes the median of this many pairs of compiles
    #[arg(long, value_name = "N", default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Writes the kernels there, for `wavesmith build --time-passes`, and measures nothing
    #[arg(long, value_name = "FOLDER")]
    write: Option<PathBuf>,
    /// Prints the cost of one compile, for `typical_costs`
    #[arg(long, hide = true, num_args = 2, value_names = ["TINY", "KERNEL"])]
    once: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    bytes: f64,
}

/// Runs the command. `heap` must be the global allocator.
pub fn main(heap: &PeakAlloc) -> Result<()> {
    let Arguments { filters, targets, repeat, write, once } = Arguments::parse();
    if let [tiny, kernel] = &once[..] {
        return print_cost(tiny, kernel, targets[0], heap);
    }
    let wanted = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let families = Vec::from_iter(FAMILIES.iter().filter(|family| wanted(family.name)));
    ensure!(!families.is_empty(), "no family's name contains {}", filters.join(" or "));
    if let Some(folder) = write {
        for family in families {
            write_kernel(family, family.count, &folder)?;
            write_kernel(family, FACTOR * family.count, &folder)?;
        }
        return Ok(());
    }

    let folder = tempfile::tempdir()?;
    println!("| Grows in | From |{}", String::from_iter(targets.iter().map(|name| format!(" {name} time | Memory |"))));
    println!("|---|--:|{}", "--:|--:|".repeat(targets.len()));
    let mut excesses = 0;
    for family in families {
        let write = |count| write_kernel(family, count, folder.path());
        let kernels = [write(TINY)?, write(family.count)?, write(FACTOR * family.count)?];
        let mut row = format!("| {} | {} |", family.name, family.count);
        for &target in &targets {
            let [small, large] =
                typical_costs(&kernels, target, repeat).with_context(|| format!("{} on {target}", family.name))?;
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

/// Writes a family's kernel into `folder`, and returns its path.
fn write_kernel(family: &Family, count: usize, folder: &Path) -> Result<PathBuf> {
    let (extension, bytes) = match (family.source)(count) {
        Source::Glsl(text) => ("spv", bytemuck::cast_slice(&translate(&text)?).to_vec()),
        Source::Ir(text) => ("ir", text.into()),
    };
    let path = folder.join(format!("{}-{count}.{extension}", family.name.replace(' ', "-")));
    fs::write(&path, bytes).with_context(|| format!("can't write {}", path.display()))?;
    Ok(path)
}

fn read_kernel(path: &Path) -> Result<Module> {
    Ok(match path.extension() {
        Some(extension) if extension == "ir" => Module::from_ir("growth.ir", &fs::read_to_string(path)?),
        _ => Module::from_spirv(&fs::read(path)?)?,
    })
}

/// Each compile has a process of its own. Within one, the allocator would keep the smaller kernel's memory for the next
/// round but give back the larger's, so only the larger would pay for its pages. The two take turns, so that a busy
/// spell of the machine slows both, and the pair whose ratio is the median counts. The best of each would favour the
/// smaller, which fits in a quiet spell more often.
fn typical_costs([tiny, small, large]: &[PathBuf; 3], target: Target, repeat: u32) -> Result<[Cost; 2]> {
    let cost = |path: &PathBuf| -> Result<Cost> {
        let mut command = Command::new(std::env::current_exe()?);
        let printed = tools::call(command.arg(format!("--targets={target}")).arg("--once").args([tiny, path]))?;
        let (seconds, bytes) = serde_json::from_slice(&printed)?;
        Ok(Cost { seconds, bytes })
    };
    let mut pairs = (0..repeat).map(|_| Ok([cost(small)?, cost(large)?])).collect::<Result<Vec<_>>>()?;
    let growth = |[small, large]: &[Cost; 2]| large.seconds / small.seconds;
    pairs.sort_by(|a, b| growth(a).total_cmp(&growth(b)));
    Ok(pairs[pairs.len() / 2])
}

/// Prints the cost of compiling `kernel`. `tiny` goes first, so that the fixed cost of a first compile hides no growth.
fn print_cost(tiny: &Path, kernel: &Path, target: Target, heap: &PeakAlloc) -> Result<()> {
    let (options, module) = (Options::new().target(target), read_kernel(kernel)?);
    Compiler::new().build(&read_kernel(tiny)?, &options)?;
    heap.reset_peak_usage();
    let (held, start) = (heap.current_usage(), thread_seconds());
    Compiler::new().build(&module, &options)?;
    println!("[{}, {}]", thread_seconds() - start, heap.peak_usage() - held);
    Ok(())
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
        let folder = tempfile::tempdir().unwrap();
        for family in FAMILIES {
            let [small, large] = [5, 20].map(|count| {
                let options = Options::new().target(Target::X86_64V3);
                let module = read_kernel(&write_kernel(family, count, folder.path()).unwrap()).unwrap();
                let program = Compiler::new().build(&module, &options).unwrap();
                program.cpu_code().unwrap().text_bytes
            });
            assert!(large >= small + 15 * 8, "{} grew from {small} to only {large} bytes", family.name);
        }
    }
}

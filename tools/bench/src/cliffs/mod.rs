//! What a natural change of spelling costs: each kernel is timed in two forms that compute the same.

mod pairs;

use anyhow::{Context, Result, ensure};
use bytemuck::cast_slice;
use clap::{Parser, value_parser};
use wavesmith::{Bounds, Compiler, Kernel, Module, Options, Target};

use crate::case::{Words, to_words};
use crate::engines::{HostMemory, timed};
use crate::table::{aligned, geometric_mean, three_digits};
use crate::tools;
use pairs::{COUNT, PAIRS, Pair};

const MOST_MEAN: f64 = 1.6;

/// Times two spellings of each kernel on one thread, and fails if the awkward ones take over 1.6 times as long on the
/// mean, or any is over its own limit, which for most is 3 times.
#[derive(Parser)]
struct Arguments {
    /// Runs only the kernels whose names contain one of these
    filters: Vec<String>,
    /// A target that this processor runs
    #[arg(long, default_value_t)]
    target: Target,
    /// Takes the best of this many dispatches
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = value_parser!(u32).range(1..))]
    repeat: u32,
}

#[derive(Clone, Copy)]
enum Spelling {
    Plain,
    Awkward,
}

/// Runs the command.
pub fn main() -> Result<()> {
    let Arguments { filters, target, repeat } = Arguments::parse();
    let is_wanted = |pair: &&Pair| filters.is_empty() || filters.iter().any(|filter| pair.name.contains(filter));
    let mut rows = vec![["Kernel", "Plain, µs", "Awkward, µs", "Ratio"].map(String::from).into()];
    let (mut ratios, mut too_slow) = (Vec::new(), Vec::new());
    for pair in PAIRS.iter().filter(is_wanted) {
        let [plain, awkward] = measure(pair, target, repeat).context(pair.name)?;
        let [plain_time, awkward_time, ratio] = [1e6 * plain, 1e6 * awkward, awkward / plain].map(three_digits);
        rows.push(vec![format!("`{}`", pair.name), plain_time, awkward_time, ratio + "x"]);
        ratios.push(awkward / plain);
        if awkward / plain > pair.most_ratio {
            too_slow.push(format!("{} is over {}x", pair.name, pair.most_ratio));
        }
    }
    let mean = geometric_mean(ratios.iter().copied());
    let mean = mean.with_context(|| format!("no kernel's name contains {}", filters.join(" or ")))?;
    rows.push(vec!["Geometric mean".into(), String::new(), String::new(), three_digits(mean) + "x"]);
    print!("{}", aligned(rows, 1..4));
    ensure!(mean <= MOST_MEAN, "the mean is over {MOST_MEAN}x");
    ensure!(too_slow.is_empty(), "{}", too_slow.join(", and "));
    Ok(())
}

/// Runs both spellings of every kernel once, and fails unless they agree.
pub fn check(target: Target) -> Result<()> {
    PAIRS.iter().try_for_each(|pair| measure(pair, target, 1).map(drop).context(pair.name))
}

/// The best seconds of each spelling. They take turns, so that a slow spell of the machine falls on both.
fn measure(pair: &Pair, target: Target, repeat: u32) -> Result<[f64; 2]> {
    let spellings = [Spelling::Plain, Spelling::Awkward];
    let kernels = [compile(pair, spellings[0], target)?, compile(pair, spellings[1], target)?];
    let inputs = [pair.input.words(), vec![0; COUNT], vec![0]];
    let (mut memory, mut best, mut results) = (HostMemory::new(&inputs), [f64::INFINITY; 2], <[Words; 2]>::default());
    for spelling in (0..repeat).flat_map(|_| spellings) {
        let (mut buffers, index) = (memory.buffers(), spelling as usize);
        buffers.iter_mut().zip(&inputs).for_each(|(buffer, input)| buffer.copy_from_slice(input));
        best[index] = best[index].min(dispatch(pair, spelling, &kernels[index], &mut buffers)?);
        results[index].clear();
        results[index].extend_from_slice(buffers[1]);
    }
    ensure!(results[0] == results[1], "the two spellings give different results");
    ensure!(results[0] != inputs[1], "the kernel wrote nothing");
    Ok(best)
}

fn compile(pair: &Pair, spelling: Spelling, target: Target) -> Result<Kernel> {
    let source = match spelling {
        Spelling::Plain => pair.source.into(),
        Spelling::Awkward => pair.source.replacen('\n', "\n#define AWKWARD\n", 1),
    };
    let module = Module::from_spirv_words(tools::from_glsl(&format!("{}.comp", pair.name), &source)?);
    let bounds = if pair.has_addresses { Bounds::Unchecked } else { Bounds::Checked };
    Ok(Compiler::new().compile(&module, &Options::new().target(target).bounds(bounds))?)
}

#[allow(unsafe_code)]
fn dispatch(pair: &Pair, spelling: Spelling, kernel: &Kernel, buffers: &mut [&mut [u32]]) -> Result<f64> {
    let mut push = pair.push[spelling as usize].to_vec();
    let mut dispatch = kernel.dispatch(pair.groups[spelling as usize]);
    for (binding, buffer) in (0u32..).zip(buffers) {
        if kernel.interface().find_binding(binding)?.is_some() {
            dispatch.bind_mut(binding, buffer);
        } else if pair.has_addresses && binding < 2 {
            push.extend(to_words(&[buffer.as_mut_ptr().expose_provenance() as u64]));
        }
    }
    let dispatch = dispatch.push_bytes(cast_slice(&push)).threads(1);
    // SAFETY: the kernels that have addresses or unchecked bounds stay inside these buffers, which outlive the call.
    let ((), seconds) = timed(|| Ok(unsafe { dispatch.run_unchecked() }?))?;
    Ok(seconds)
}

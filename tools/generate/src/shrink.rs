//! Runs a test over many seeds, and reduces the first kernel that fails it.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::generator::generate;
use crate::{Buffers, Kernel, Kind};

/// Checks that `run` gives what the interpreter gives, for the kernel of each seed.
///
/// # Panics
/// If it doesn't, or fails or panics itself. The message has the kernel, less every statement that the fault can do
/// without.
#[track_caller]
pub fn check(seeds: Range<u64>, subgroup_size: u32, run: impl FnMut(&Kernel) -> Result<Buffers, String>) {
    check_kind(Kind::Defined, seeds, subgroup_size, run);
}

/// [`check`], for any kind of kernel.
#[track_caller]
pub fn check_kind(
    kind: Kind,
    usual: Range<u64>,
    subgroup_size: u32,
    mut run: impl FnMut(&Kernel) -> Result<Buffers, String>,
) {
    for seed in seeds(usual) {
        let mut without = |skipped: &[u64]| fault(&Kernel::without(kind, seed, subgroup_size, skipped), &mut run);
        let Some(problem) = without(&[]) else { continue };
        let (kernel, problem) = reduce(kind, seed, subgroup_size, problem, without);
        panic!("seed {seed}, groups {:?}: {problem}\nreduced kernel:\n{}", kernel.groups, kernel.function);
    }
}

/// Leaves out every statement that a kernel's problem can do without. `fault` gives the problem, if there still is one,
/// of the kernel [without](Kernel::without) some statements.
pub fn reduce(
    kind: Kind,
    seed: u64,
    subgroup_size: u32,
    mut problem: String,
    mut fault: impl FnMut(&[u64]) -> Option<String>,
) -> (Kernel, String) {
    let ((mut kernel, mut statements), mut skipped) = (generate(kind, seed, subgroup_size, &[]), Vec::new());
    loop {
        let (skipped_before, mut next) = (skipped.len(), 0);
        while let Some(&statement) = statements.get(next) {
            skipped.push(statement);
            match fault(&skipped) {
                Some(still) => ((kernel, statements), problem) = (generate(kind, seed, subgroup_size, &skipped), still),
                None => (_, next) = (skipped.pop(), next + 1),
            }
        }
        if skipped.len() == skipped_before {
            return (kernel, problem);
        }
    }
}

/// Reads a range such as `0..1000`.
pub fn parse_seeds(text: &str) -> Option<Range<u64>> {
    text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?))
}

/// The seeds that `WAVESMITH_SEEDS` asks for, or else the usual ones.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("WAVESMITH_SEEDS") else { return usual };
    parse_seeds(&text).expect("WAVESMITH_SEEDS is a range such as 0..1000")
}

fn fault(kernel: &Kernel, run: &mut impl FnMut(&Kernel) -> Result<Buffers, String>) -> Option<String> {
    let expected = match kernel.interpret(&kernel.function) {
        Ok(buffers) => buffers,
        Err(problem) => panic!("seed {} gives a bad kernel: {problem}", kernel.seed),
    };
    match catch_unwind(AssertUnwindSafe(|| run(kernel))) {
        Ok(Ok(found)) => kernel.difference(&expected, &found),
        Ok(Err(problem)) => Some(problem),
        Err(_) => Some("panicked".into()),
    }
}

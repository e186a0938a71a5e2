//! Runs a test over many seeds, and reduces the first kernel that fails it.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::generator::generate;
use crate::{Buffers, Kernel, Kind, WILD_SLOT};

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
        let (mut kernel, mut statements) = generate(kind, seed, subgroup_size, &[]);
        let Some(mut problem) = fault(&kernel, &mut run) else { continue };
        let mut skipped = Vec::new();
        loop {
            let skipped_before = skipped.len();
            let mut next = 0;
            while let Some(&statement) = statements.get(next) {
                skipped.push(statement);
                let (smaller, left) = generate(kind, seed, subgroup_size, &skipped);
                match fault(&smaller, &mut run) {
                    Some(still) => (kernel, statements, problem) = (smaller, left, still),
                    None => (_, next) = (skipped.pop(), next + 1),
                }
            }
            if skipped.len() == skipped_before {
                break;
            }
        }
        panic!("seed {seed}, groups {:?}: {problem}\nreduced kernel:\n{}", kernel.groups, kernel.function);
    }
}

/// The seeds that `WAVESMITH_SEEDS` asks for, or else the usual ones.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("WAVESMITH_SEEDS") else { return usual };
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    range.expect("WAVESMITH_SEEDS is a range such as 0..1000")
}

fn fault(kernel: &Kernel, run: &mut impl FnMut(&Kernel) -> Result<Buffers, String>) -> Option<String> {
    let expected = match kernel.interpret(&kernel.function) {
        Ok(buffers) => buffers,
        Err(problem) => panic!("seed {} gives a bad kernel: {problem}", kernel.seed),
    };
    match catch_unwind(AssertUnwindSafe(|| run(kernel))) {
        Ok(Ok(found)) => first_difference(&expected, &found),
        Ok(Err(problem)) => Some(problem),
        Err(_) => Some("panicked".into()),
    }
}

fn first_difference(expected: &Buffers, found: &Buffers) -> Option<String> {
    if !expected.iter().map(Vec::len).eq(found.iter().map(Vec::len)) {
        return Some("the buffers changed in number or length".into());
    }
    let (slot, (expected, found)) =
        expected.iter().zip(found).take(WILD_SLOT).enumerate().find(|(_, (a, b))| a != b)?;
    let (word, (expected, found)) = expected.chunks(4).zip(found.chunks(4)).enumerate().find(|(_, (a, b))| a != b)?;
    Some(format!("buffer {slot} at byte {} holds {found:02x?}, not {expected:02x?}", word * 4))
}

//! The allocator and its checker, on machine programs.

mod generate;

use generate::{Target, generate};
use wavesmith_wave::{Allocation, File, Program, allocate, check, dump};

/// Set `WAVESMITH_SEEDS` for a longer run.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("WAVESMITH_SEEDS").map_or(usual, |count| count.parse().expect("a number of seeds"))
}

fn checked<O: std::fmt::Debug>(program: &Program<O>, files: &[File], name: &str) -> Allocation {
    let allocation =
        allocate(program, files).unwrap_or_else(|error| panic!("{}{name}: {error}", dump(program, files, None)));
    if let Err(error) = check(program, files, &allocation) {
        panic!("{}{name}: {error}", dump(program, files, Some(&allocation)));
    }
    allocation
}

fn allocates_random_programs(targets: &[Target]) {
    let mut spills = 0;
    for seed in seeds(140) {
        let target = &targets[seed as usize % targets.len()];
        let program = generate(seed, target, [10, 30, 60, 100, 400][(seed / 7 % 5) as usize]);
        spills += checked(&program, &target.files, &format!("seed {seed}")).usage[1].spills;
    }
    assert!(spills > 0);
}

#[test]
fn random_programs_on_x86() {
    let sizes = [(13, 32, 7), (12, 16, 7), (6, 7, 6), (3, 4, 2), (2, 2, 1), (1, 1, 1)];
    allocates_random_programs(&sizes.map(|(general, vector, mask)| Target::x86(general, vector, mask)));
}

#[test]
fn random_programs_on_rdna() {
    let sizes = [(104, 252), (24, 24), (12, 9), (8, 6), (4, 3)];
    allocates_random_programs(&sizes.map(|(scalar, vector)| Target::rdna(scalar, vector)));
}

//! The allocator and its checker, on machine programs.

mod damage;
mod generate;
mod quality;

use std::ops::Range;

use generate::{Target, generate, linear};
use wavesmith_wave::{
    Allocation, BlockId, Class, Constraint, Effect, File, FileId, Program, Refinements, allocate, check, dump,
};

/// `WAVESMITH_SEEDS=1000..2000` replaces the usual ones.
fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("WAVESMITH_SEEDS") else { return usual };
    let (start, end) = text.split_once("..").expect("a range of seeds");
    start.parse().expect("a first seed")..end.parse().expect("a last seed")
}

fn checked<O: std::fmt::Debug>(program: &Program<O>, files: &[File], name: &str) -> Allocation {
    let allocation = allocate(program, files, Refinements::ALL)
        .unwrap_or_else(|error| panic!("{}{name}: {error}", dump(program, files, None)));
    if let Err(error) = check(program, files, &allocation) {
        panic!("{}{name}: {error}", dump(program, files, Some(&allocation)));
    }
    allocation
}

fn allocates_random_programs(targets: &[Target]) {
    let mut spills = 0;
    for seed in seeds(0..140) {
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

#[test]
fn a_file_that_is_too_small_is_an_error() {
    let mut program = Program { source: wavesmith_ir::Value(7), ..Program::default() };
    let inputs = [0, 1].map(|number| program.add_constant(Class::single(FileId(0)), number).any());
    let result = program.add_reg(Class::single(FileId(0))).with(Constraint::EarlyClobber);
    program.push(BlockId(0), (), Effect::Keep, &[result], &inputs);
    checked(&program, &[linear("general", 3)], "three registers");
    let error = allocate(&program, &[linear("general", 2)], Refinements::ALL).unwrap_err();
    assert_eq!((&*error.message, error.source.0), ("an instruction needs more than the 2 general registers", 7));
    assert!(allocate(&program, &[linear("general", 0)], Refinements::ALL).is_err());
}

#[test]
fn a_value_without_a_definition_is_an_error() {
    let mut program = Program::default();
    let input = program.add_reg(Class::single(FileId(0))).any();
    program.push(BlockId(0), (), Effect::Keep, &[], &[input]);
    assert_eq!(
        allocate(&program, &[linear("general", 4)], Refinements::ALL).unwrap_err().message,
        "%0 is read but never written"
    );
}

//! Every pass must leave the results of random kernels as they were.

use std::ops::Range;

use wavesmith_ir::{Builder, Function, verify};
use wavesmith_opt::*;

type Pass = (&'static str, fn(&mut Function, &mut Builder) -> bool);

const PROMOTE: Pass = ("promote", promote);
const PROMOTE_INDEXED: Pass = ("promote_indexed", promote_indexed);
const UNROLL: Pass = ("unroll", unroll);
const DEAD: Pass = ("dead", dead);
const BRANCHES: Pass = ("branches", |f, b| branches(f, b, &BranchPolicy { checked_bounds: true }));

/// Runs `passes` in order, with one builder for all kernels so that stale state would show.
fn check(seeds: Range<u64>, subgroup_size: u32, passes: &[Pass]) {
    let mut builder = Builder::default();
    wavesmith_generate::check(seeds, subgroup_size, |kernel| {
        builder.reset();
        let mut function = kernel.function.clone();
        for (name, pass) in passes {
            pass(&mut function, &mut builder);
            verify(&function).map_err(|error| format!("after {name}: {error}\n{function}"))?;
        }
        kernel.interpret(&function)
    });
}

#[test]
fn promotion() {
    check(0..20, 8, &[PROMOTE]);
    check(20..40, 32, &[PROMOTE_INDEXED]);
}

#[test]
fn dead_code_removal() {
    check(40..70, 16, &[DEAD]);
}

#[test]
fn unrolling() {
    check(70..100, 16, &[UNROLL]);
}

#[test]
fn branch_simplification() {
    check(100..140, 8, &[BRANCHES]);
}

#[test]
fn the_scalar_passes_together() {
    check(140..180, 16, &[PROMOTE, BRANCHES, UNROLL, PROMOTE_INDEXED, DEAD, BRANCHES, DEAD]);
}

//! Rebalancing and code motion on the nests of loops that workgroup lowering makes.

use wavesmith_ir::Function;
use wavesmith_opt::{Bounds, LicmPolicy, OffsetForm, licm, rebalance};

use crate::kernels::kernel;
use crate::{after, lowered, run};

fn mostly_lowered(seed: u64) -> Function {
    if seed.is_multiple_of(3) { kernel(seed) } else { lowered(&kernel(seed), 2) }
}

#[track_caller]
fn assert_same_results(before: &Function, after: &Function) {
    assert!(run(before, [2, 1, 1], 2) == run(after, [2, 1, 1], 2), "{before}\nbecame\n{after}");
}

#[test]
fn rebalanced_kernels_compute_the_same() {
    for function in (1000..1200).map(mostly_lowered) {
        for form in [OffsetForm::ScalarAndPattern, OffsetForm::Vector] {
            assert_same_results(&function, &after(&function, |f, b| rebalance(f, b, form)));
        }
    }
}

#[test]
fn hoisted_kernels_compute_the_same() {
    for seed in 2000..2200 {
        let function = after(&mostly_lowered(seed), |f, b| rebalance(f, b, OffsetForm::ScalarAndPattern));
        let policy = LicmPolicy { vector_registers: 16, bounds: Bounds::checked_if(seed % 7 > 0) };
        assert_same_results(&function, &after(&function, |f, b| licm(f, b, &policy)));
    }
}

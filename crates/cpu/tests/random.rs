//! Every pass must leave the results of random kernels as they were.

use std::ops::Range;

use wavesmith_cpu::*;
use wavesmith_generate::{Kernel, seeds};
use wavesmith_ir::{Builder, Inst, Op, Value, verify};
use wavesmith_opt::*;

type Pass = (&'static str, fn(&mut Analysed, &mut Builder) -> bool);

const EVERY_OP: LegalOps = LegalOps {
    rotate: true,
    leading_zeros: true,
    unsigned_conversions: true,
    bit_functions: true,
    scans: true,
    float_atomics: true,
    narrow_exchange: true,
    half_arithmetic: false,
};

const PROMOTE: Pass = ("promote", promote);
const PROMOTE_INDEXED: Pass = ("promote_indexed", promote_indexed);
const COUNTS: Pass = ("counts", drop_countdowns);
const UNROLL: Pass = ("unroll", |f, b| unroll(f, b, &UnrollPolicy::CPU));
const DEAD: Pass = ("dead", dead);
const BRANCHES: Pass = ("branches", |f, b| branches(f, b, &BranchPolicy { checked_bounds: true }));
const SIMPLIFY: Pass = ("simplify", simplify);
const MEMORY: Pass = ("memory", memory);
const DIVIDE: Pass = ("divide", divide);
const FUSE: Pass = ("fuse", fuse);
const HALVES: Pass = ("halves", widen_halves);
const GUESS: Pass = ("guess", |f, b| guess_strides(f, b, 8));
const SCANS: Pass = ("scans", expand_scans);
const LEGALISE: Pass = ("legalise", |f, b| legalise(f, b, &LegalOps { scans: false, ..EVERY_OP }));
const LEGALISE_ALL: Pass = ("legalise", |f, b| legalise(f, b, &LegalOps::default()));
const POLICY: WorkgroupPolicy =
    WorkgroupPolicy { file: VectorFile { registers: 16, lanes: 8 }, max_parts: 1, may_regroup: true };
const WORKGROUPS: Pass = ("workgroups", |f, b| lower_workgroups(f, b, &POLICY));
const WIDE_WORKGROUPS: Pass = ("workgroups", |f, b| {
    lower_workgroups(f, b, &WorkgroupPolicy { file: VectorFile { registers: 32, lanes: 16 }, max_parts: 2, ..POLICY })
});
const REBALANCE: Pass = ("rebalance", |f, b| rebalance(f, b, OffsetForm::ScalarAndPattern));
const REBALANCE_VECTORS: Pass = ("rebalance", |f, b| rebalance(f, b, OffsetForm::Vector));
const ADDRESSES: Pass = ("addresses", |f, b| split_addresses(f, b, OffsetForm::Vector));
const TESTED_ADDRESSES: Pass = ("addresses", |f, b| split_addresses(f, b, OffsetForm::ScalarAndPattern));
const DEVICES: Pass = ("devices", test_device_accesses);
const DIRECTION: Pass = ("direction", |f, b| choose_direction(f, b, RowAxes::Any));
const QUOTIENTS: Pass = ("quotients", narrow_quotients);
const ATOMICS: Pass = ("atomics", |f, b| share_atomics(f, b, Bounds::Checked, &LegalOps { scans: false, ..EVERY_OP }));
const PLANES: Pass = ("planes", split_planes);
const BLOCKING: Pass = ("blocking", |f, b| block_sums(f, b, VectorFile { registers: 4, lanes: 8 }));
const PACK: Pass = ("pack", |f, b| pack_records(f, b, Bounds::Checked, 8));
const LICM: Pass = ("licm", |f, b| licm(f, b, &LicmPolicy { vector_registers: 16, bounds: Bounds::Checked }));

/// Runs `passes` in order, with one builder for all kernels so that stale state would show.
fn check(seeds: Range<u64>, subgroup_size: u32, passes: &[Pass]) {
    let mut builder = Builder::default();
    wavesmith_generate::check(seeds, subgroup_size, |kernel| {
        builder.reset();
        let mut function = Analysed::new(kernel.function.clone());
        for (name, pass) in passes {
            pass(&mut function, &mut builder);
            verify(&function).map_err(|error| format!("after {name}: {error}\n{}", *function))?;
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
fn simplification() {
    check(140..160, 16, &[PROMOTE, SIMPLIFY]);
}

#[test]
fn memory_optimisation() {
    check(160..180, 8, &[MEMORY]);
}

#[test]
fn fusion_keeps_strict_results() {
    check(180..200, 32, &[FUSE]);
}

#[test]
fn scan_expansion() {
    check(200..215, 8, &[SCANS]);
    check(215..230, 64, &[SCANS]);
}

#[test]
fn legalisation() {
    check(230..245, 16, &[LEGALISE]);
    check(245..260, 8, &[LEGALISE_ALL]);
}

#[test]
fn workgroup_lowering() {
    check(260..275, 8, &[LEGALISE, WORKGROUPS]);
    check(275..290, 16, &[PROMOTE, BRANCHES, DEAD, LEGALISE, WIDE_WORKGROUPS]);
    check(600..630, 32, &[PROMOTE, BRANCHES, DEAD, LEGALISE, WORKGROUPS]);
}

#[test]
fn regrouping() {
    let mut seeds_that_wait = Vec::new();
    for seed in seeds(0..600) {
        let kernel = Kernel::new(seed, 8);
        // Larger kernels take most of the time, and seldom get queues.
        if kernel.function.body.len() > 1500 {
            continue;
        }
        let mut function = Analysed::new(kernel.function.clone());
        for (_, pass) in [PROMOTE, BRANCHES, PROMOTE_INDEXED, DEAD, LEGALISE, WORKGROUPS] {
            pass(&mut function, &mut Builder::default());
        }
        let mut function = function.into_function();
        if !function.to_string().contains("queues") {
            continue;
        }
        let expected = kernel.interpret(&kernel.function).unwrap();
        assert_eq!(kernel.difference(&expected, &kernel.interpret(&function).unwrap()), None, "seed {seed}");

        // Lanes did wait if the result changes when no queue's length may grow.
        let (queues, body) = (Some(function.regions.len() - 1), &mut function.body);
        let lengthens = |&at: &Value| {
            let inst = &body[at];
            let is_fixed = || body.region_of(inst) == queues && body.constant(inst.offset()).is_some();
            inst.op == Op::Store && is_fixed() && inst.displacement() < 64 && body[inst.stored()].op == Op::Add
        };
        Vec::from_iter(body.values().filter(lengthens)).into_iter().for_each(|store| body[store] = Inst::NOP);
        seeds_that_wait.extend((kernel.interpret(&function) != Ok(expected)).then_some(seed));
    }
    assert!(seeds_that_wait.len() >= 2, "{seeds_that_wait:?}");
}

#[test]
fn address_rebalancing() {
    check(290..310, 16, &[REBALANCE]);
    check(460..480, 32, &[PROMOTE, ADDRESSES, REBALANCE_VECTORS]);
}

#[test]
fn code_motion() {
    check(310..330, 16, &[PROMOTE, LICM]);
}

#[test]
fn division() {
    check(330..350, 16, &[LEGALISE, DIVIDE]);
}

#[test]
fn halves_kept_as_floats() {
    check(410..430, 16, &[PROMOTE, HALVES]);
}

#[test]
fn guessed_strides() {
    check(430..450, 8, &[PROMOTE, LEGALISE, DIVIDE, REBALANCE, GUESS]);
    check(450..460, 64, &[PROMOTE, LEGALISE, REBALANCE, GUESS]);
}

#[test]
fn forms_for_awkward_spellings() {
    let before = [PROMOTE, BRANCHES, DEAD, SCANS, DIRECTION, TESTED_ADDRESSES, QUOTIENTS, LEGALISE];
    let passes = [&before[..], &[WIDE_WORKGROUPS, ATOMICS, DIVIDE, REBALANCE, PACK, DEVICES]].concat();
    check(480..510, 8, &passes);
    check(510..520, 32, &passes);
}

#[test]
fn forms_for_matrix_products() {
    check(520..580, 8, &[PROMOTE, BRANCHES, DEAD, PLANES, LEGALISE, WORKGROUPS, LICM, DEAD, BLOCKING]);
}

#[test]
fn all_passes_together() {
    let portable = [PROMOTE, COUNTS, BRANCHES, UNROLL, PROMOTE_INDEXED, MEMORY, SIMPLIFY, BRANCHES, DEAD];
    check(350..380, 32, &portable);
    let lowering = [SCANS, LEGALISE_ALL, WIDE_WORKGROUPS, DIVIDE, SIMPLIFY, REBALANCE, LICM, DEAD];
    check(380..410, 8, &[&portable[..], &lowering].concat());
}

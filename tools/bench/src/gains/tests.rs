use std::env;
use std::ffi::OsString;

use wavesmith::{Compiler, Module, Options, Target};

use super::callgrind;
use super::counts::{Count, Counts, Variant};
use super::launch::Launch;
use super::report::{Comparison, summary};
use crate::cases::{self, ONE_WORKGROUP, Size};
use crate::tools;

const WHOLE: Variant = Variant { without: None, registers: None };

/// `attention` must gain from fusion and spill more with few registers. `life` has no floats to fuse.
fn check_counts(target: Target, worker: &[OsString]) {
    let unfused = Variant { without: Some("fuse".into()), ..WHOLE };
    let cramped = Variant { registers: Some(1), ..WHOLE };
    let benchmarks = cases::matching(&["attention".into(), "life".into()]).unwrap();
    let counts = Counts::measure(&benchmarks, &[target], &[WHOLE, unfused.clone(), cramped.clone()], worker).unwrap();
    let counts = Counts::from_json(&counts.to_json()).unwrap();
    let count = |variant, kernel| counts.get(target, variant, kernel).unwrap();
    assert!(count(&WHOLE, "attention").executed < count(&unfused, "attention").executed);
    assert_eq!(count(&WHOLE, "life"), count(&unfused, "life"));
    let (roomy, cramped) = (count(&WHOLE, "attention"), count(&cramped, "attention"));
    assert!(roomy.spills < cramped.spills && roomy.reloads < cramped.reloads, "{roomy:?} and {cramped:?}");
}

#[test]
fn the_simulator_counts_gains_and_spills() {
    check_counts(Target::Gfx1100, &[]);
}

#[test]
#[ignore = "needs valgrind"]
fn callgrind_counts_the_generated_code_alone() {
    if let Some(outcome) = callgrind::serve() {
        return outcome.unwrap();
    }
    let this_test = "gains::tests::callgrind_counts_the_generated_code_alone";
    let worker = [env::current_exe().unwrap().into(), "--ignored".into(), "--exact".into(), this_test.into()];
    check_counts(Target::X86_64V3, &worker);

    // Each row of workgroups is one call, so three rows take just three times the instructions of one.
    let module = Module::from_spirv_words(tools::spirv(&ONE_WORKGROUP).unwrap());
    let cases = [1, 3].map(|rows| {
        let mut case = ONE_WORKGROUP.case(Size::Small);
        case.groups[1] = rows;
        case
    });
    let build = || Compiler::new().build(&module, &Options::new().target(Target::X86_64V3)).unwrap();
    let launches = cases.each_ref().map(|case| Launch { program: build(), case });
    let counted = callgrind::count(&launches, &worker).unwrap();
    assert_eq!(counted[1].executed, 3 * counted[0].executed);
    // The workgroup is eight waves, which each load, add and store, and run no instruction twice.
    let most = 8 * u64::from(build().statistics().instructions);
    assert!((8 * 2..=most).contains(&counted[0].executed), "{}", counted[0].executed);
}

#[test]
fn every_row_of_the_table_can_be_measured() {
    let variants = Vec::from_iter(super::rows(&[], None).into_iter().map(|(_, variant)| variant));
    let counts = Counts::measure(&[&ONE_WORKGROUP], &[Target::Gfx1100], &variants, &[]).unwrap();
    assert!(variants.iter().all(|each| counts.get(Target::Gfx1100, each, ONE_WORKGROUP.name).unwrap().executed > 0));
}

#[test]
fn a_wrong_result_is_refused() {
    let mut wrong = ONE_WORKGROUP;
    wrong.source = wrong.source.replace("+ 1", "+ 2").leak();
    let why = Counts::measure(&[&wrong], &[Target::Gfx1100], &[WHOLE], &[]).err().unwrap();
    assert!(format!("{why:#}").starts_with("one_workgroup on gfx1100 with all passes: wrong result"), "{why:#}");
}

#[test]
fn a_profile_gives_neither_the_host_nor_what_a_call_repeats() {
    let profile =
        "ob=/bin/gains\n0x10 7\ncob=???\ncalls=1 0x40\n0x11 9\n\nob=???\n0x40 2\ncalls=1 0x50\n0x44 3\n0x50 3\n0x40 4";
    assert_eq!(Vec::from_iter(callgrind::generated_instructions(profile).unwrap()), [(0x40, 6), (0x50, 3)]);
}

#[test]
fn the_summary_has_means_totals_and_extremes() {
    let count = |executed, spills| Count { executed, spills, reloads: 2 * spills };
    let kernels =
        vec![("a", count(160, 3), count(10, 1)), ("b", count(5, 1), count(10, 0)), ("c", count(7, 0), count(7, 0))];
    let table = summary(&[Comparison { name: "x".into(), kernels }]);
    let cells = Vec::from_iter(table.lines().last().unwrap().trim_matches('|').split('|').map(str::trim));
    assert_eq!(cells, ["x", "2.000x", "1", "1", "4 to 1", "8 to 2", "`a` 16.00x", "`b` 0.50x"]);
}

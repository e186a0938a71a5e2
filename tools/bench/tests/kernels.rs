//! Every kernel agrees with its reference at a tiny size.

use wavesmith::Target;
use wavesmith_bench::{Language, check_all};

fn check(language: Language) {
    let targets = [Target::Interpreter, Target::X86_64V3, Target::X86_64V4];
    let targets = Vec::from_iter(targets.into_iter().filter(|target| target.is_available()));
    let faults = check_all(language, &targets).unwrap();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn wgsl() {
    check(Language::Wgsl);
}

#[test]
#[ignore = "needs glslc"]
fn glsl() {
    check(Language::Glsl);
}

#[test]
#[ignore = "needs glslc"]
fn both_spellings_agree() {
    wavesmith_bench::cliffs::check(Target::Native).unwrap();
}

//! `spirv-val` accepts what is written. The test kernels in `wavesmith` go through it too.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{TOUR, translate};

fn validate(name: &str, text: &str) {
    let modules = translate(text).unwrap_or_else(|error| panic!("{name}:{:?}: {error}", error.line_and_column(text)));
    assert!(!modules.is_empty(), "{name} has no entry point");
    for words in modules {
        let mut command = Command::new("spirv-val");
        command.args(["--target-env", "vulkan1.3", "--uniform-buffer-standard-layout", "-"]);
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("spirv-val is installed");
        child.stdin.take().unwrap().write_all(&Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes))).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn the_tour_has_three_kernels() {
    assert_eq!(translate(TOUR).unwrap().len(), 3);
}

#[test]
#[ignore = "needs spirv-val"]
fn the_tour_is_valid() {
    validate("tour.wgsl", TOUR);
    // Its text then takes several instructions, with a character across the first boundary.
    validate("a long tour", &format!("// {}\n{TOUR}", "é".repeat(300_000)));
}

#[test]
#[ignore = "needs spirv-val"]
fn the_examples_and_the_benchmarks_are_valid() {
    for folder in ["examples", "tools/bench/kernels"] {
        let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder).read_dir().unwrap();
        let files = Vec::from_iter(
            files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("wgsl".as_ref())),
        );
        assert!(!files.is_empty(), "{folder} has no WGSL");
        files.iter().for_each(|path| validate(&path.display().to_string(), &std::fs::read_to_string(path).unwrap()));
    }
}

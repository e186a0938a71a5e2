//! Tests on code that LLVM 22 compiled or assembled.

mod arithmetic;
mod assembly;
mod compiled;
mod cooperation;
mod generations;
mod instructions;
mod opcodes;
mod removals;
mod rules;

use std::path::Path;
use std::process::Command;

/// Runs a command line in `directory`, and returns what it printed.
fn tool(directory: &Path, line: &str) -> String {
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap()).args(words).current_dir(directory).output();
    let output = output.unwrap_or_else(|error| panic!("{line}: {error}"));
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Links `kernel.o` into `kernel.hsaco`, and returns its bytes.
fn link(directory: &Path) -> Vec<u8> {
    tool(directory, "ld.lld-22 -shared kernel.o -o kernel.hsaco");
    std::fs::read(directory.join("kernel.hsaco")).unwrap()
}

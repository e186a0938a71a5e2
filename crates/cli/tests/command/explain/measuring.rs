//! `explain` with buffers.

use super::{data, report};
use crate::Folder;

/// The estimate puts line 7 first, which runs only if `mode` is 1. A quarter of the lanes do the real work, on line 11.
pub const TWO_PATHS: &str = "\
@group(0) @binding(0) var<uniform> mode: u32;
@group(0) @binding(1) var<storage> next: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    var node = id.x;
    if mode == 1 { for (var i = 0u; i < next[1]; i++) { for (var j = 0u; j < next[2]; j++) {
        node = next[node * node];
    } } }
    if id.x % 4 == 0 {
        for (var i = 0u; i < next[0]; i++) {
            node = next[(node * node + i) % 61];
        }
        out[id.x] = node;
    }
}
";
pub const BUFFERS: &str = "--groups 2 --bind next=u32:200,3,3 --bind out=zeros:u32:128";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("paths.wgsl", TWO_PATHS);
    folder
}

#[test]
fn a_path_that_never_runs_has_no_finding() {
    let folder = folder();
    let first = |flags: &str| {
        let printed = folder.ok(&format!("wavesmith explain paths.wgsl --target x86-64-v3 {flags}"));
        Vec::from_iter(
            printed.lines().filter_map(|line| Some(line.strip_prefix("paths.wgsl:")?.split_once(':')?.0.to_owned())),
        )
    };
    assert_eq!(first("")[0], "7");
    let measured = first(&format!("{BUFFERS} --set mode=0"));
    assert!(measured.contains(&"11".to_owned()) && !measured.contains(&"7".to_owned()), "{measured:?}");
}

#[test]
fn each_line_has_its_share_and_its_lanes_on_every_target() {
    let folder = folder();
    for target in super::TARGETS {
        let profile = &data(
            &report(&folder, &format!("paths.wgsl --target {target} {BUFFERS} --set mode=0")),
            "report",
        )["profile"];
        let rows = profile["source"].as_array().unwrap();
        let share = |line: usize| rows[line - 1][0].as_f64().unwrap_or(0.0);
        assert!(rows[6].is_null() && share(10) + share(11) > 0.5, "{target}: {profile}");
        assert!((0.25..0.26).contains(&rows[10][1].as_f64().unwrap()), "{target}: {profile}");
    }
}

#[test]
fn the_terminal_has_the_costliest_lines_and_says_how_they_were_measured() {
    let printed = folder().ok(&format!("wavesmith explain paths.wgsl --target gfx1100 {BUFFERS} --set mode=0 --top 2"));
    let lines = Vec::from_iter(printed.lines());
    assert_eq!(lines[2], "Nothing was timed: instructions and lanes are counted in 2 workgroups.");
    assert!(
        lines[5].ends_with("25%  line 11  node = next[(node * node + i) % 61];") && lines[6].contains("line 10"),
        "{printed}"
    );
    assert_eq!(printed.matches("%  line ").count(), 2);
}

#[test]
fn the_terminal_has_ten_findings() {
    let folder = Folder::new();
    let loads = String::from_iter((2..15).map(|factor| format!("sum += data[data[id.x] * {factor}];\n")));
    folder.write(
        "many.wgsl",
        crate::INCREMENT.replace("data[id.x] += 1;", &format!("var sum = 0u;\n{loads}data[id.x] = sum;")),
    );
    let printed = folder.ok("wavesmith explain many.wgsl --target x86-64-v3");
    assert!(printed.matches("gathers").count() == 10 && printed.contains("has 3 more findings"), "{printed}");
}

#[test]
fn a_measurement_needs_all_that_a_run_needs() {
    let folder = folder();
    folder.fails(&format!("wavesmith explain paths.wgsl {BUFFERS}"), 1, "no buffer is bound to 0:0 `mode`");
    let endless = "--set mode=1 --bind next=u32:0,0xffffffff,0xffffffff --bind out=u32:0 --timeout 0.1";
    folder.fails(&format!("wavesmith explain paths.wgsl {endless}"), 1, "did not finish within the --timeout");
}

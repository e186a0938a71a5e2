//! `run --sanitize`.

use crate::Folder;

const OVERRUN: &str = "wavesmith run increment.wgsl --sanitize --bind data=u32:1,2,3";

#[test]
fn a_clean_run_says_nothing() {
    let printed = Folder::new().ok("wavesmith run increment.wgsl --sanitize --bind data=zeros:u32:64 --print data");
    assert_eq!(printed.split_whitespace().collect::<Vec<_>>(), ["1"; 64]);
    let report = Folder::new().json("wavesmith run increment.wgsl --sanitize --bind data=zeros:u32:64 --json");
    assert_eq!(report["findings"], serde_json::json!([]));
}

#[test]
fn findings_fail_the_run_after_its_results() {
    let outcome = Folder::new().run(&format!("{OVERRUN} --print data"));
    assert_eq!((outcome.status, &*outcome.stdout), (Some(1), "2 3 4\n"));
    assert_eq!(
        outcome.stderr,
        "error[out-of-bounds]: index 3 is out of bounds for `data`, whose length is 3
  increment.wgsl:4:57: invocation (3, 0, 0) of workgroup (0, 0, 0) reads
      4 | fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] += 1; }

error: the sanitizer found 1 fault
"
    );
}

#[test]
fn findings_are_in_the_json() {
    let outcome = Folder::new().run(&format!("{OVERRUN} --json"));
    let report: serde_json::Value = outcome.stdout.parse().unwrap();
    let (finding, event) = (&report["findings"][0], &report["findings"][0]["events"][0]);
    assert_eq!(
        (outcome.status, &finding["kind"], &finding["variable"]),
        (Some(1), &"out-of-bounds".into(), &"data".into())
    );
    assert_eq!((&event["file"], &event["line"]), (&"increment.wgsl".into(), &4.into()));
    assert_eq!(event["invocation"], serde_json::json!([3, 0, 0]));
}

#[test]
fn a_timeout_keeps_the_findings_so_far_and_a_pipe_gets_no_progress() {
    let folder = Folder::new();
    folder.write(
        "endless.wgsl",
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
         @compute @workgroup_size(1) fn main() { while data[1] == 0 {} }",
    );
    let outcome = folder.run("wavesmith run endless.wgsl --sanitize --bind data=u32:0 --timeout 1.3");
    assert_eq!(outcome.status, Some(1));
    assert!(outcome.stderr.starts_with("error[out-of-bounds]"), "{outcome:?}");
    assert!(outcome.stderr.ends_with("within the --timeout of 1.3 s\n") && !outcome.stderr.contains('\r'));
}

#[test]
#[ignore = "needs glslc and spirv-dis"]
fn optimised_spirv_without_lines_gets_offsets() {
    let folder = Folder::new();
    folder.write(
        "bare.comp",
        "#version 450
         layout(binding = 3) buffer Data { uint data[]; };
         void main() { uint unset; data[0] = unset + data[1]; }",
    );
    folder.ok("glslc -O bare.comp -o bare.spv");
    let outcome = folder.run("wavesmith run bare.spv --sanitize --bind 3=u32:0 --json");
    let report: serde_json::Value = outcome.stdout.parse().unwrap();
    let listing = folder.ok("spirv-dis --offsets bare.spv");
    let instruction = |event: &serde_json::Value| {
        let offset = event["place"].as_str().unwrap().rsplit(' ').next().unwrap();
        listing.lines().find(|line| line.contains(offset)).unwrap()
    };
    let [outside, unset] = &report["findings"].as_array().unwrap()[..] else { panic!("{outcome:?}") };
    assert_eq!((&outside["variable"], &unset["kind"]), (&"binding 0:3".into(), &"uninitialised".into()));
    assert!(instruction(&outside["events"][0]).contains("OpLoad"));
    assert!(instruction(&unset["events"][1]).contains("OpStore"));
}

#[test]
fn a_suppression_covers_one_kind_at_one_place() {
    let folder = Folder::new();
    folder.write("harmless", "# The tail is padding.\nout-of-bounds increment.wgsl:4\n");
    folder.write("other", "race increment.wgsl:4\nout-of-bounds increment.wgsl:3\n");
    folder.write("wrong", "\nraces increment.wgsl:4\n");
    assert_eq!(folder.json(&format!("{OVERRUN} --suppress harmless --json"))["findings"], serde_json::json!([]));
    assert!(folder.command(OVERRUN).env("WAVESMITH_SUPPRESS", "harmless").status().unwrap().success());
    folder.fails(&format!("{OVERRUN} --suppress other"), 1, "found 1 fault");
    folder.fails(&format!("{OVERRUN} --suppress wrong"), 1, "--> wrong:2");
}

//! `run` and `info`.

use serde_json::json;

use crate::Folder;

const SAXPY: &str = "wavesmith run saxpy.wgsl --bind x=f32:1,2,3 --bind 0:1=f32:10,20,30";

#[test]
fn push_constants_come_by_name_or_as_bytes() {
    let folder = Folder::new();
    for push in ["--push a=2", "--push-bytes 00000040ffff", "--push-bytes 00000000 --push a=2e0 --target interp"] {
        assert_eq!(folder.ok(&format!("{SAXPY} {push} --print y")), "12.0 24.0 36.0\n");
    }
    folder.fails(&format!("{SAXPY} --push-bytes 0000"), 1, "too short");
    folder.fails(SAXPY, 1, "not set: `a`");
}

#[test]
fn buffers_print_by_rows() {
    let folder = Folder::new();
    assert_eq!(folder.ok("wavesmith run increment.wgsl --bind 0=zeros:u16:2x3 --print data"), "1 0 1\n0 1 0\n");
    let both =
        folder.ok("wavesmith run saxpy.wgsl --bind y=same:x --bind x=f32:-1,0.25 --push a=1 --print x --print 1");
    assert_eq!(both, "x:\n-2.0 0.5\n1:\n-2.0 0.5\n");
}

#[test]
fn repeats_start_from_the_inputs_and_are_reported() {
    let folder = Folder::new();
    // Starting from the first result, this would never finish.
    let source = "
        @group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
        @compute @workgroup_size(1, 1, 1) fn main() { while atomicLoad(&count) != 5 {} atomicAdd(&count, 1); }";
    folder.write("once.wgsl", source);
    let report =
        folder.json("wavesmith run once.wgsl --bind 0=u32:5 --save 0=out.bin --repeat 3 --timeout 60 --wave 8 --json");
    assert_eq!(folder.read("out.bin"), [6, 0, 0, 0]);
    assert_eq!(report["dispatch_us"].as_array().unwrap().len(), 4);
    assert!(report["compile_us"].as_f64().unwrap() > 0.0 && report["stats"]["instructions"].as_u64().unwrap() > 0);
    assert_eq!(
        [&report["symbol"], &report["workgroup_size"], &report["subgroup_size"]],
        [&json!("once"), &json!([1, 1, 1]), &json!(8)]
    );

    for flags in ["", "--bounds unchecked", "--target interp", "--target gfx1100"] {
        let line = format!("wavesmith run once.wgsl --bind 0=u32:0 --save 0=never.bin --timeout 0.05 {flags}");
        folder.fails(&line, 1, "--timeout of 0.05 s");
    }
    folder.ok("wavesmith run once.wgsl --bind 0=u32:5 --timeout 1e19");
    assert!(!folder.path("never.bin").exists());
}

#[test]
fn what_the_kernel_ignores_draws_a_warning() {
    let outcome =
        Folder::new().run("wavesmith run increment.wgsl --bind 0=u32:1 --bind 3=i8:-7 --spec 9=1 --print 0:3");
    assert_eq!((outcome.status, &*outcome.stdout), (Some(0), "-7\n"));
    let warnings = "warning: the kernel has no specialisation constant 9\nwarning: the kernel does not use 3\n";
    assert_eq!(outcome.stderr, warnings);
}

#[test]
fn bad_input_exits_with_1() {
    let folder = Folder::new();
    for (rest, words) in [
        ("saxpy.wgsl --bind x=f32:1", "the kernel uses 0:0 `x` (read), 0:1 `y` (written)"),
        ("increment.wgsl --bind 0=u32:1 --bind data=u32:1", "data is bound twice"),
        ("increment.wgsl --bind 0=u32:1 --print dada", "0:0 `data`"),
        ("increment.wgsl --bind 0=absent.npy", "can't read absent.npy"),
        ("increment.wgsl --bind 0=zeros:f64:4294967296x4294967296", "under 2 GiB"),
        ("increment.wgsl --bind 0=u32:1 --save 0=absent/out.npy", "can't write absent/out.npy"),
        ("increment.wgsl --entry other", "`main`"),
        ("increment.wgsl --target x86-64-v3 --wave 64", "only of 8"),
        ("absent.spv", "can't read absent.spv"),
        ("saxpy.c", "can't tell the language"),
    ] {
        folder.fails(&format!("wavesmith run {rest}"), 1, words);
    }
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = Folder::new();
    for (flag, words) in [
        ("--groups 1,2,3,4", "three axes"),
        ("--groups=-1", "not a count"),
        ("--bind 0", "both sides"),
        ("--bind 0=zeros:float:4", "not one of u8"),
        ("--bind 0=zeros:f32", "zeros:TYPE:SHAPE"),
        ("--bind 0=u8:256", "256 is not a value of type u8"),
        ("--push-bytes abc", "two digits"),
        ("--spec 0=many", "not a number"),
        ("--target z80", "x86-64-v3"),
        ("--wave 12", "8, 16, 32 or 64"),
        ("--threads 0", "1..=1024"),
        ("--timeout nan", "positive number"),
        ("--disable-pass workgroups", "possible values"),
    ] {
        folder.fails(&format!("wavesmith run increment.wgsl {flag}"), 2, words);
    }
    folder.fails("wavesmith", 2, "Usage");
}

#[test]
fn an_error_points_into_the_source_line() {
    let folder = Folder::new();
    folder.write("bad.wgsl", "fn f() {\n\tlet é = oops;\n}");
    folder.fails("wavesmith run bad.wgsl", 1, " --> bad.wgsl:2:11\n2 | \tlet é = oops;\n  | \t        ^\n");
}

#[test]
fn device_addresses_need_unchecked_bounds() {
    let folder = Folder::new();
    folder.write("poke.ir", "#: push to u64 0\nregion @push = push 8\n%to = load i64 @push[0]\nstore %to[4], 42:i32");
    let line = "wavesmith run poke.ir --bind heap=u32:1,2 --push to=address:heap --print heap";
    folder.fails(line, 1, "--bounds unchecked");
    assert_eq!(folder.ok(&format!("{line} --bounds unchecked")), "1 42\n");
}

#[test]
fn info_prints_what_the_manual_shows() {
    let listing = Folder::new().ok("wavesmith info saxpy.wgsl");
    let manual = include_str!("../../../../docs/command.md");
    assert!(manual.contains(&format!("$ wavesmith info examples/saxpy.wgsl\n{listing}```")), "{listing}");
    assert!(Folder::new().ok("wavesmith info scene.wgsl").ends_with("constants\n    angle  f32  default 0.5\n"));
}

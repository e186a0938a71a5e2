//! Each kind of finding, with a kernel that draws it and a twin that doesn't.

use crate::Folder;

/// The body starts on line 8.
fn kernel(declarations: &str, body: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage> ints: array<u32>;
        @group(0) @binding(1) var<storage> input: array<f32>;
        @group(0) @binding(2) var<storage, read_write> output: array<f32>;
        @group(0) @binding(3) var<storage, read_write> counts: array<atomic<u32>>;
        {declarations}
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
        let i = id.x;
        {body}
        }}"
    )
}

fn findings(flags: &str, declarations: &str, body: &str) -> String {
    let folder = Folder::new();
    folder.write("k.wgsl", kernel(declarations, body));
    folder.ok(&format!("wavesmith explain k.wgsl --target {flags}"))
}

#[track_caller]
fn assert_has(findings: &str, phrases: &[&str]) {
    assert!(phrases.iter().all(|phrase| findings.contains(phrase)), "{phrases:?} are not all in:\n{findings}");
}

#[track_caller]
fn assert_none(findings: &str) {
    assert_has(findings, &["\nNo findings.\n"]);
}

#[test]
fn a_gather_names_its_cause() {
    for (index, why) in [
        ("ints[i]", "Its index depends on a load from `ints` on line 8"),
        ("i * 300u", "Neighbouring lanes are 1200 bytes apart"),
        ("i * ints[0]", "Its index is multiplied by something that is not a constant on line 8"),
        ("min(i, ints[0])", "Its index is clamped on line 8"),
        ("i % ints[0]", "Its index goes through a division or a remainder on line 8"),
        ("atomicAdd(&counts[0], 1u)", "Its index depends on the result of an atomic on line 8"),
    ] {
        let found = findings("x86-64-v4", "", &format!("let at = {index};\noutput[i] = input[at];"));
        assert_has(&found, &["k.wgsl:9: the load from `input` gathers\n  | output[i] = input[at];\n", why]);
    }
    assert_none(&findings("x86-64-v4", "", "output[i] = input[2u * i + ints[0]];"));
}

#[test]
fn a_store_scatters_or_goes_lane_by_lane() {
    let body = "output[ints[i]] = 1.0;";
    assert_has(&findings("x86-64-v4", "", body), &["k.wgsl:8: the store to `output` scatters", "a load from `ints`"]);
    assert_has(
        &findings("x86-64-v3", "", body),
        &["the store to `output` goes lane by lane", "This target has no scatter"],
    );
    assert_has(&findings("x86-64-v4", "", "output[min(i, ints[0])] = 1.0;"), &["That is only the fallback"]);
    assert_none(&findings("x86-64-v3", "", "output[i + ints[0]] = 1.0;"));
}

#[test]
fn an_atomic_goes_lane_by_lane_unless_it_is_combined() {
    assert_has(
        &findings("x86-64-v4", "", "atomicAdd(&counts[i], 1u);"),
        &["k.wgsl:8: the atomic on `counts` goes lane by lane"],
    );
    assert_has(&findings("x86-64-v4", "", "atomicExchange(&counts[0], i);"), &["are not combined across a wave"]);
    assert_none(&findings("x86-64-v4", "", "atomicAdd(&counts[0], i);"));
}

/// This many sums stay live through a loop.
fn sums(count: usize) -> String {
    let each = |step: &dyn Fn(usize) -> String| String::from_iter((0..count).map(step));
    format!(
        "{}\nfor (var k = 0u; k < ints[0]; k++) {{\n{}\n}}\n{}",
        each(&|n| format!("var sum{n} = input[i + {n}u];")),
        each(&|n| format!("sum{n} = sqrt(sum{n});")),
        each(&|n| format!("output[i + {}u] = sum{n};", 64 * n)),
    )
}

#[test]
fn values_spill_inside_a_loop() {
    let found = findings("x86-64-v3 --disable-pass blocking", "", &sums(24));
    assert_has(&found, &["`sum", " spill inside a loop", "vector registers on line", "and there are 16", "reloads"]);
    assert_has(&findings("gfx1100 --registers 16", "", &sums(24)), &["`sum", " spill inside a loop"]);
    assert_none(&findings("x86-64-v4", "", &sums(3)));
}

#[test]
fn the_values_that_one_branch_passes_on_are_each_counted() {
    let each = |line: &str| String::from_iter((0..24).map(|n| line.replace('#', &n.to_string()) + "\n"));
    let kernel = [
        each("var on# = ints[i + #] > 9;"),
        "for (var k = 0u; k < ints[i]; k++) {\nif ints[k + i] > 5 { output[i] = 2.0;\n".into(),
        each("on# = !on#;"),
        "} else { output[k] = 3.0;\n".into(),
        each("on# = ints[k + i] > #;"),
        "}\n}\n".into(),
        each("if on# { output[i + #] = 1.0; }"),
    ];
    let found = findings("x86-64-v3", "", &kernel.concat());
    assert!(found.contains("intermediate vector values spill inside a loop"), "{found}");
}

#[test]
fn the_loop_over_workgroups_is_not_the_kernels() {
    let found = findings("x86-64-v3 --registers 4", "", "output[i] = atan2(input[i], input[i + 1u]);");
    assert!(found.contains(" outside loops") && !found.contains("inside a loop"), "{found}");
}

#[test]
fn an_unfused_multiply_add_names_its_cause() {
    let (product, sum) = ("let product = input[i] * input[i + 1u];\n", "output[i] = product + 1.0;\n");
    let title = "k.wgsl:9: the multiply-add is not fused";
    for target in ["x86-64-v4", "gfx1100"] {
        assert_none(&findings(target, "", &[product, sum].concat()));
        let strict = findings(&format!("{target} --float strict"), "", &[product, sum].concat());
        assert_has(&strict, &[title, "`--float strict`"]);
        let shared = findings(target, "", &[product, sum, "output[i + 64u] = product;"].concat());
        assert_has(&shared, &[title, "The product is also used on line 10"]);
    }
    let looped = [product, "for (var k = 0u; k < ints[0]; k++) { output[i + k] += product; }"].concat();
    assert_has(&findings("gfx1100", "", &looped), &[title, "The product on line 8 is computed before the loop"]);
    assert_none(&findings("gfx1100 --float strict", "", "output[i] = exp(input[i]);"));
}

#[test]
#[ignore = "needs glslc"]
fn precise_arithmetic_is_not_fused() {
    let folder = Folder::new();
    let source = "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data { float x[]; };
        void main() {
            QUALIFIER float y = x[gl_GlobalInvocationID.x] * 3.0 + 1.0;
            x[gl_GlobalInvocationID.x] = y;
        }";
    folder.write("k.comp", source);
    let found = folder.ok("wavesmith explain k.comp --target gfx1100 -DQUALIFIER=precise");
    assert_has(&found, &["k.comp:5: the multiply-add is not fused", "The sum on line 5 is `precise`"]);
    assert_none(&folder.ok("wavesmith explain k.comp --target gfx1100 -DQUALIFIER=highp"));
}

#[test]
fn an_indexed_array_stays_in_memory() {
    let body = |length| format!("var table: array<f32, {length}>;\ntable[ints[i]] = input[i];\noutput[i] = table[1];");
    assert_has(&findings("interp", "", &body(100)), &["k.wgsl:9: `table` stays in memory", "400 bytes"]);
    assert_none(&findings("interp", "", &body(4)));
}

#[test]
fn a_barrier_may_need_coroutines() {
    let shared = "var<workgroup> tile: array<f32, 64>; var<workgroup> flag: atomic<u32>;";
    let exchange = "tile[i % 64u] = input[i];\nworkgroupBarrier();\noutput[i] = tile[63u - i % 64u];\n";
    let waits = format!("{exchange}atomicStore(&flag, ints[i]); while atomicLoad(&flag) == 1u {{}}");
    let found = findings("x86-64-v4", shared, &waits);
    assert_has(
        &found,
        &["k.wgsl:9: the barrier switches between waves", "A loop on line 11 may wait", ":11: the read switches"],
    );
    let guarded = format!("if ints[i] == 0u {{ {exchange} }}");
    assert!(!findings("x86-64-v4", shared, &guarded).contains("switches"));
    let found = findings("x86-64-v4", shared, &format!("{guarded} output[i + 1u] = 0.0;"));
    assert_has(&found, &["k.wgsl:9: the barrier switches between waves", "is not known to take one path"]);
    assert!(!findings("x86-64-v4", shared, exchange).contains("switches"));
}

#[test]
fn amd_says_what_limits_the_waves() {
    let found = findings("gfx1100", "", &sums(130));
    assert_has(&found, &["vector registers limit the waves to 10 of 16 per SIMD", "With 120 or fewer"]);
    let exchange = "tile[ints[i]] = 1.0; workgroupBarrier(); output[i] = tile[i];";
    let found = findings("gfx1100", "var<workgroup> tile: array<f32, 4096>;", exchange);
    assert_has(
        &found,
        &["workgroup memory limits the waves to 4 of 16", "takes 16384 bytes, and `tile`", "With 14336 or"],
    );
    let found = findings("gfx1100", "var<workgroup> tile: array<f32, 64>;", exchange);
    assert_has(&found, &["16 of 16 waves per SIMD", "No findings."]);

    let folder = Folder::new();
    folder.write("k.wgsl", kernel("", "output[i] = 1.0;").replace("size(64)", "size(768)"));
    assert_has(
        &folder.ok("wavesmith explain k.wgsl --target gfx1100"),
        &["the workgroup's size limits the waves to 12 of 16"],
    );
}

#[test]
fn a_loop_outranks_straight_code() {
    let body = "var sum = input[ints[i]];\nfor (var k = 0u; k < ints[0]; k++) {\nsum += input[ints[i + k]];\n}\noutput[i] = sum;";
    let found = findings("x86-64-v4", "", body);
    let [inside, before] = ["k.wgsl:10: the load", "k.wgsl:8: the load"].map(|place| found.find(place).expect(&found));
    assert!(inside < before, "{found}");
}

#[test]
fn a_kernel_cannot_steer_the_terminal() {
    let found = findings("x86-64-v4", "", "output[i] = input[ints[i]]; // \u{1b}[2J");
    assert!(found.contains("// \u{fffd}[2J") && !found.contains('\u{1b}'), "{found}");
}

#[test]
fn a_queue_for_a_long_loop_is_named_as_the_cause() {
    let round = "x = x * x + 0.25; x = abs(x) - 1.5;".repeat(60);
    let body = format!("var x = input[i]; let n = ints[i]; for (var j = 0u; j < n; j++) {{ {round} }} output[i] = x;");
    let found = findings("x86-64-v3", "", &body);
    assert_has(&found, &["the store to `output`", "waited in a long loop's queue"]);
    assert!(!found.contains("`queues`") && !found.contains("barrier"), "{found}");
}

#[test]
fn an_image_from_a_table_is_blamed_on_nothing_that_the_source_lacks() {
    let declarations = "@group(1) @binding(0) var images: binding_array<texture_2d<f32>, 8>; \
        @group(1) @binding(1) var bilinear: sampler;";
    let body = "output[i] = textureSampleLevel(images[i & 7], bilinear, vec2(input[i]), 0).r;";
    let found = findings("x86-64-v3", declarations, body);
    assert_has(&found, &["the load from an array of descriptors", "only if the lanes pick the same element"]);
    assert!(["device address", "precise", "unnamed"].iter().all(|word| !found.contains(word)), "{found}");
}

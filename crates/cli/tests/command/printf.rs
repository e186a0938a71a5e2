//! `debugPrintfEXT`.

use crate::Folder;

fn folder(body: &str) -> Folder {
    let folder = Folder::new();
    let head = "#version 450
        #extension GL_EXT_debug_printf : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 40) in;
        layout(push_constant) uniform Pushed { float scale; };
        layout(binding = 0) buffer Out { uint o[]; };";
    folder.write(
        "print.comp",
        format!("{head}\nvoid main() {{ uint i = gl_GlobalInvocationID.x; o[i] = uint(scale); {body} }}"),
    );
    folder
}

const RUN: &str = "wavesmith run print.comp --push scale=1.5 --bind o=zeros:u32:80";

#[test]
#[ignore = "needs glslc"]
fn every_target_prints_the_same_lines_in_order() {
    let folder = folder(
        r#"if (i % 39 == 0) for (int n = 0; n < 2; n++) debugPrintfEXT("%u.%d: %.1v2f", i, -n, vec2(i, n) * scale);
           barrier();
           if (i == 1) debugPrintfEXT("%lx %g %d %d %f\n", uint64_t(i) << 40, double(i) / 4, i < 2, int8_t(-i), float16_t(i));"#,
    );
    let want = "0.0: 0.0, 0.0\n0.-1: 0.0, 1.5\n10000000000 0.25 1 -1 1.000000\n\
        39.0: 58.5, 0.0\n39.-1: 58.5, 1.5\n78.0: 117.0, 0.0\n78.-1: 117.0, 1.5\n";
    for flags in ["", "--target interp", "--target gfx1100", "--sanitize", "--bounds unchecked", "--interpret --verify"]
    {
        let outcome = folder.run(&format!("{RUN} --groups 2 {flags}"));
        assert_eq!((outcome.status, &*outcome.stdout, &*outcome.stderr), (Some(0), "", want), "{flags}");
    }
    assert!(!folder.ok("wavesmith build print.comp --emit ir").contains("atomic"));
}

#[test]
#[ignore = "needs glslc"]
fn a_dispatch_that_is_stopped_still_prints() {
    let folder = folder(r#"if (i == 0) debugPrintfEXT("started"); while (atomicOr(o[79], 0) == 0) {}"#);
    folder.fails(&format!("{RUN} --timeout 1"), 1, "started\nerror: the dispatch did not finish");
}

#[test]
#[ignore = "needs glslc"]
fn a_full_log_says_so() {
    let arguments = ", dvec4(n)".repeat(31);
    let folder = folder(&format!(r#"for (int n = 0; n < 2000; n++) debugPrintfEXT("."{arguments});"#));
    let said = folder.run(RUN).stderr;
    assert_eq!(said.matches(".\n").count(), ((1 << 24) - 1) / (5 + 31 * 8));
    assert!(said.ends_with("log of 64 MiB is full, so the other messages are lost)\n"));
}

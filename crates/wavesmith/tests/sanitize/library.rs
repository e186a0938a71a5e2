use wavesmith::{Compiler, ErrorKind, FindingKind, Module, Options};

use crate::{WGSL, options, sanitize};

const SHIFT: &str = "fn main() { data[id.x] = inputs[id.x + 1] + 1; }";

#[test]
fn a_finding_names_both_invocations() {
    let text = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(4, 2) fn main(@builtin(global_invocation_id) id: vec3u) {
            if all(id == vec3u(3, 1, 0)) { data[2] = 1; }
            if all(id == vec3u(5, 2, 1)) { data[0] = data[2]; }
        }";
    let kernel = Compiler::new().compile(&Module::from_wgsl("two.wgsl", text).unwrap(), &options(8)).unwrap();
    let findings = kernel.dispatch([2, 3, 2]).bind_mut(0, &mut [0u32; 3]).sanitize().unwrap();
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].variable.as_deref(), Some("data"));
    assert_eq!(
        findings[0].to_string(),
        "data race on `data` at byte 8, between workgroups
  two.wgsl:3:44: invocation (3, 1, 0) of workgroup (0, 0, 0) writes
  two.wgsl:4:54: invocation (1, 0, 0) of workgroup (1, 1, 1) reads"
    );
}

#[test]
fn aliased_bindings_race() {
    let module = WGSL.0(
        "@group(0) @binding(2) var<storage> other: array<u32>;
         fn main() { data[me] = other[63 - me]; }",
    );
    let kernel = Compiler::new().compile(&module, &options(8)).unwrap();
    let (mut data, other) = ([0u32; 64], [0u32; 64]);
    assert_eq!(kernel.dispatch([1, 1, 1]).bind_mut(1, &mut data).bind(2, &other).sanitize().unwrap(), []);
    let findings = kernel.dispatch([1, 1, 1]).bind_aliased([1, 2], &mut data).sanitize().unwrap();
    assert_eq!(findings[0].kind, FindingKind::Race);
}

#[test]
fn run_gives_the_usual_results_and_fails_on_a_finding() {
    let kernel = Compiler::new().compile(&WGSL.0(SHIFT), &Options::new().sanitize(true)).unwrap();
    let (inputs, mut data) = ([4u32; 65], [0u32; 64]);
    kernel.dispatch([1, 1, 1]).bind(0, &inputs).bind_mut(1, &mut data).run().unwrap();
    assert_eq!(data, [5; 64]);
    let error = kernel.dispatch([1, 1, 1]).bind(0, &inputs[1..]).bind_mut(1, &mut data).run().unwrap_err();
    assert_eq!((error.kind(), error.location().unwrap().line), (ErrorKind::InvalidKernel, 1));
    assert_eq!(data[62..], [5, 1]);
}

#[test]
fn an_ordinary_kernel_can_not_be_sanitized() {
    let kernel = Compiler::new().compile(&WGSL.0(SHIFT), &Options::new()).unwrap();
    assert_eq!(kernel.dispatch([1, 1, 1]).sanitize().unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
fn a_compiler_makes_ordinary_kernels_afterwards() {
    let (mut compiler, module) = (Compiler::new(), WGSL.0(SHIFT));
    let before = compiler.build(&module, &Options::new()).unwrap().statistics();
    compiler.compile(&module, &options(8)).unwrap();
    assert_eq!(compiler.build(&module, &Options::new()).unwrap().statistics(), before);
}

#[test]
fn ir_has_races_and_barriers_too() {
    let text = |barrier| {
        let body = format!(
            "workgroup 64\nsubgroup 8\nregion @tile = workgroup 256\nregion @out = buffer 0
             %me = builtin local_x\n%at = shl %me, 2\nstore @tile[%at], %me\n{barrier}
             %other = xor %at, 4\n%x = load i32 @tile[%other]"
        );
        Vec::from_iter(sanitize(&Module::from_ir("a.ir", &body), 8, 1, 64).iter().map(|finding| finding.kind))
    };
    assert_eq!(text(""), [FindingKind::Race]);
    assert_eq!(text("barrier"), []);
    assert_eq!(text("fence subgroup"), []);
}

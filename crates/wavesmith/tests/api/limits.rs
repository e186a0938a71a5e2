//! Input that is short to write but would be huge to compile, and races that must stay inside the kernel's memory.

use wavesmith::ErrorKind::{InvalidKernel, TooLarge};
use wavesmith::{Compiler, Error, Kernel, Module, Options, Target};

use crate::{assert_error, kernels, try_compile, words};

fn wgsl(declarations: &str, body: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> out: u32; {declarations}
        @compute @workgroup_size(1) fn main() {{ {body} }}"
    )
}

fn from_ir(text: &str) -> Result<Kernel, Error> {
    Compiler::new().compile(&Module::from_ir("test.ir", text), &Options::new().target(Target::Interpreter))
}

fn each(count: u32, text: impl Fn(u32) -> String) -> String {
    (0..count).map(text).collect()
}

#[test]
fn a_chain_of_branches_past_the_limit_is_refused() {
    let chain = "if out == 1 {} else ".repeat(100_000) + "{}";
    assert_error(try_compile(&wgsl("", &chain), &Options::new()), TooLarge, "2048 deep");
}

#[test]
fn a_long_chain_of_branches_is_dropped_on_a_small_stack() {
    let module = Module::from_wgsl("test.wgsl", &wgsl("", &("if true {} else ".repeat(1000) + "{}"))).unwrap();
    std::thread::Builder::new().stack_size(64 << 10).spawn(|| drop(module)).unwrap().join().unwrap();
}

#[test]
fn wgsl_has_limits_on_all_that_its_parser_recurses_through() {
    let refused = |text: &str, cause| assert_error(Module::from_wgsl("test.wgsl", text), TooLarge, cause);
    let error = refused(&wgsl("", &format!("out = {}1{};", "(".repeat(500), ")".repeat(500))), "255 brackets");
    assert!(error.location().is_some());
    refused(&wgsl("", &"{".repeat(100_000)), "127 braces");
    refused(&"\n".repeat((1 << 24) + 1), "16777216 bytes");
}

#[test]
fn long_chains_of_operators_and_declarations_need_no_stack() {
    let sum = wgsl("", &format!("out = 1{};", " + (out + 1) // ;\n".repeat(600)));
    let constants = wgsl(&(each(8000, |n| format!("const c{n} = c{};", n + 1)) + "const c8000 = 601u;"), "out = c0;");
    for source in [sum, constants] {
        let thread = std::thread::Builder::new().stack_size(1 << 20);
        let compiled = thread.spawn(move || try_compile(&source, &Options::new())).unwrap().join().unwrap();
        assert_eq!(words(&compiled.unwrap()), [601]);
    }
}

#[test]
fn large_arrays_start_as_zero_and_huge_ones_are_refused() {
    let body = |length| format!("var a: array<u32, {length}>; a[out + 9] = 5; out = a[9] + a[out + 99999] + 1;");
    kernels(&wgsl("", &body(100_000))).for_each(|kernel| assert_eq!(words(&kernel), [6]));
    assert_error(try_compile(&wgsl("", &body(400_000_000)), &Options::new()), TooLarge, "private memory");
    let shared = wgsl("var<workgroup> a: array<u32, 400000000>;", "out = a[out];");
    assert_error(try_compile(&shared, &Options::new()), TooLarge, "workgroup memory");
}

#[test]
fn branches_may_pass_on_only_so_many_values() {
    // 40 variables of 32 scalars each leave the loop by 900 breaks.
    let body = each(40, |n| format!("var v{n}: Wide;"))
        + "loop {"
        + &each(40, |n| format!("v{n}.a[0].x = f32(out);"))
        + &"if out == 1 { break; }".repeat(900)
        + "}"
        + &each(40, |n| format!("out += u32(v{n}.a[0].x);"));
    let source = wgsl("struct Wide { a: mat4x4f, b: mat4x4f }", &body);
    assert_error(try_compile(&source, &Options::new()), TooLarge, "pass on more than");
}

#[test]
fn an_array_stays_in_memory_if_its_elements_would_take_too_many_arguments() {
    let text = "region @out = buffer 0\nregion @a = private 4400\n%x = load i32 @out[0]\nblock\n".to_owned()
        + &each(1100, |n| format!("store @a[{}], {n}\n", 4 * n))
        + &each(1100, |n| format!("%c = eq %x, {}\nbreak if %c\nstore @a[{}], %x\n", 1099 - n, 4 * n))
        + "end\n"
        + &each(1100, |n| format!("%y = load i32 @a[{}]\n%x = add %x, %y\n", 4 * n))
        + "store @out[0], %x\n";
    assert_eq!(words(&from_ir(&text).unwrap()), [1099]);
}

#[test]
fn ir_text_has_the_limits_of_spirv() {
    assert_error(from_ir("workgroup 65536, 65535, 1"), TooLarge, "1024 invocations");
    assert_error(from_ir("region @a = private 4294967295"), TooLarge, "private memory");
    assert_error(from_ir("region @a = workgroup 4294967295"), TooLarge, "workgroup memory");
    // More would put the other arguments past the reach of AMD's scalar loads.
    assert_error(from_ir("region @a = push 1048576"), TooLarge, "4096 bytes of push constants");
    assert_error(from_ir("region @a = buffer 4096"), TooLarge, "4096 buffers");
    assert_error(from_ir(&"end\n".repeat((1 << 20) + 1)), TooLarge, "1048576 instructions");
    assert_error(from_ir(&"block\n".repeat(5000)), InvalidKernel, "4096 deep");
}

/// If `index` were read once for the comparison and again for the offsets, the second could be far outside.
#[test]
fn a_race_through_an_undeclared_alias_stays_inside_workgroup_memory() {
    let source = "
        @group(0) @binding(0) var<storage> indices: array<u32>;
        @group(0) @binding(1) var<storage, read_write> same: array<atomic<u32>>;
        var<workgroup> cells: array<u32, 1024>;

        @compute @workgroup_size(16)
        fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) me: u32) {
            for (var round = 0u; round < 20000; round++) {
                if group.x % 2 == 0 {
                    if me == 0 { atomicStore(&same[0], (round % 2) << 28); }
                    continue;
                }
                let index = indices[round >> 20];
                if index < 32 { cells[max(index, me * me & 63)] += 1; }
            }
            if group.x % 2 == 1 { atomicMax(&same[1], cells[1023 - me] + 1); }
        }";
    for kernel in kernels(source).filter(|kernel| kernel.target() != Target::Interpreter) {
        let mut words = [0u32; 2];
        kernel.dispatch([128, 1, 1]).bind_aliased([0, 1], &mut words).threads(4).run().unwrap();
        assert_eq!(words[1], 1);
    }
}

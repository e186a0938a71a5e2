//! Buffers, push constants, and the line between safe and unsafe dispatches.

#![allow(unsafe_code)]

use wavesmith::ErrorKind::{InvalidArgument, TooLarge};
use wavesmith::{Bounds, Compiler, Module, Options};

use crate::{SAXPY, assert_error, compile, kernels, targets};

const ONE: [u32; 3] = [1; 3];

#[test]
fn buffers_go_by_number_or_name_and_a_dispatch_can_run_again() {
    for kernel in kernels(SAXPY) {
        let (x, mut y) = ([1.0f32, 2.0], [10.0f32, 20.0]);
        kernel.dispatch(ONE).bind(0, &x).bind_mut((1, 2), &mut y).push("a", 1).run().unwrap();
        kernel.dispatch(ONE).bind("x", &x).bind_mut("1:2", &mut y).push_bytes(&2f32.to_le_bytes()).run().unwrap();
        assert_eq!(y, [13.0, 26.0]);

        let mut dispatch = kernel.dispatch(ONE);
        dispatch.bind("0", &x).bind_mut("y", &mut y).bind(7, &x).push("a", 0.5).run().unwrap();
        dispatch.push("a", -1.0).run().unwrap();
        assert_eq!(y, [12.5, 25.0]);
    }
}

#[test]
fn accesses_stay_within_slices_of_any_length_and_alignment() {
    for kernel in kernels(SAXPY) {
        for (start, bytes) in [(0, 0), (1, 3), (2, 4), (3, 70), (0, 255)] {
            let (x, mut memory) = ([1.0f32; 16], [0u8; 600]);
            let y = &mut memory[start..start + bytes];
            kernel.dispatch([2, 1, 1]).bind(0, &x).bind_mut("y", y).push("a", 0.1).run().unwrap();
            let mut want = [0; 600];
            let written = 0.1f32.to_le_bytes().repeat((bytes / 4).min(x.len()));
            want[start..][..written.len()].copy_from_slice(&written);
            assert_eq!(memory, want, "{kernel:?}");
        }
    }
}

#[test]
fn mistakes_are_reported_before_the_kernel_starts() {
    let kernel = compile(SAXPY, &Options::new());
    let (x, mut y) = ([1.0f32], [5.0f32]);
    let missing = "no buffer is bound to 0:0 `x`\nthe kernel uses 0:0 `x` (read), 1:2 `y` (written)";
    assert_error(kernel.dispatch(ONE).bind_mut("y", &mut y).push("a", 1).run(), InvalidArgument, missing);
    let read_only = kernel.dispatch(ONE).bind("x", &x).bind_mut("y", &mut y).bind("y", &x).push("a", 1).run();
    assert_error(read_only, InvalidArgument, "writes 1:2 `y`");

    let mut refused = |push: &dyn Fn(&mut wavesmith::Dispatch), words| {
        let mut dispatch = kernel.dispatch(ONE);
        push(dispatch.bind("x", &x).bind_mut("y", &mut y));
        assert_error(dispatch.run(), InvalidArgument, words);
    };
    refused(&|_| {}, "not set: `a`");
    refused(&|dispatch| _ = dispatch.push_bytes(&[0; 3]), "too short: 3 bytes of 4");
    refused(&|dispatch| _ = dispatch.push("b", 1).push("a", 1), "no push constant is named `b`; the kernel has `a`");
    refused(&|dispatch| _ = dispatch.push("a", true), "true is not a value of type f32");
    refused(&|dispatch| _ = dispatch.push_values("a", [1, 2]), "takes 1 x f32");
    refused(&|dispatch| _ = dispatch.push_values("a", [0; 0]), "takes 1 x f32");
    assert_eq!(y, [5.0]);
}

#[test]
fn sizes_have_limits() {
    let kernel = compile(SAXPY, &Options::new());
    // The pages are never touched.
    let (huge, mut y) = (vec![0u8; 1 << 31], [1.0f32]);
    assert_error(kernel.dispatch(ONE).bind(0, &huge).run(), TooLarge, "under 2 GiB");
    let mut run = |groups| kernel.dispatch(groups).bind(0, &huge[1..]).bind_mut("y", &mut y).push("a", f32::NAN).run();
    assert_error(run([u32::MAX; 3]), TooLarge, "2^64 workgroups");
    run([5, 0, 5]).unwrap();
    assert_eq!(y, [1.0]);
}

#[test]
fn push_constants_land_at_their_offsets() {
    let source = "
        struct Inner { n: i32 }
        struct Parameters { first: u32, size: vec3u, inner: Inner, turn: mat2x2f }
        var<immediate> p: Parameters;
        @group(0) @binding(0) var<storage, read_write> out: array<f32, 5>;
        @compute @workgroup_size(1)
        fn main() { out = array(f32(p.first), f32(p.size.z), f32(p.inner.n), p.turn[0].y, p.turn[1].x); }";
    for kernel in kernels(source) {
        let mut out = [0.0f32; 5];
        let mut dispatch = kernel.dispatch(ONE);
        dispatch.bind_mut(0, &mut out).push_bytes(&[9, 0, 0, 0]).push_values("size", [1, 2, 3]).push("inner.n", -4);
        assert_error(dispatch.run(), InvalidArgument, "leave out `turn`");
        dispatch.push_values("turn", [5.0, 6.0, 7.0, 8.0]).run().unwrap();
        assert_eq!(out, [9.0, 3.0, -4.0, 6.0, 7.0]);
    }
}

#[test]
fn a_push_constant_outside_a_struct_has_its_variables_name() {
    let source = "
        var<immediate> other: u32;
        var<immediate> size: vec2u;
        @group(0) @binding(0) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = size.x * size.y; }";
    let mut out = [0u32];
    compile(source, &Options::new()).dispatch(ONE).bind_mut(0, &mut out).push_values("size", [6, 7]).run().unwrap();
    assert_eq!(out, [42]);
}

#[test]
fn one_buffer_can_serve_two_slots() {
    for kernel in kernels(SAXPY) {
        let mut both = [1.0f32, 2.0];
        kernel.dispatch(ONE).bind_aliased(["x", "y"], &mut both).push("a", 2).run().unwrap();
        assert_eq!(both, [3.0, 6.0]);
    }
}

#[test]
fn a_name_that_fits_two_buffers_is_refused() {
    let text = "#: binding 0 a data\n#: binding 1 b data\n#: binding 1[1] b data\nregion @out = buffer 0";
    let interface = Module::from_ir("names.ir", text).interfaces().unwrap().remove(0);
    assert_eq!(
        ["b", "b[1]", "1[1]", "c"].map(|slot| interface.find_binding(slot).unwrap()),
        [Some(1), Some(2), Some(2), None]
    );
    assert_error(interface.find_binding("data"), InvalidArgument, "use a number: 0:0, 0:1");
}

#[test]
fn unchecked_bounds_need_the_unsafe_method() {
    for target in targets() {
        let kernel = compile(SAXPY, &Options::new().target(target).bounds(Bounds::Unchecked));
        let mut y = [1.0f32; 64];
        let mut dispatch = kernel.dispatch(ONE);
        dispatch.bind("x", &[2.0f32; 64]).bind_mut("y", &mut y).push("a", 3);
        assert_error(dispatch.run(), InvalidArgument, "run_unchecked");
        // SAFETY: each buffer has an element for every invocation.
        unsafe { dispatch.run_unchecked() }.unwrap();
        assert_eq!(y, [7.0; 64]);
    }
}

#[test]
fn device_addresses_need_the_unsafe_method() {
    let text = "#: push to u64 0\nregion @push = push 8\n%to = load i64 @push[0]\nstore %to[4], 42:i32";
    for target in targets() {
        let kernel =
            Compiler::new().compile(&Module::from_ir("poke.ir", text), &Options::new().target(target)).unwrap();
        let mut words = [0u32; 2];
        let mut dispatch = kernel.dispatch(ONE);
        dispatch.push("to", words.as_mut_ptr().expose_provenance());
        assert_error(dispatch.run(), InvalidArgument, "device addresses");
        // SAFETY: the kernel writes only the second word.
        unsafe { dispatch.run_unchecked() }.unwrap();
        assert_eq!(words, [0, 42]);
    }
}

#[test]
fn overlap_is_seen_in_each_dispatch() {
    let source = "
        @group(0) @binding(0) var<storage> source: array<u32>;
        @group(0) @binding(1) var<storage, read_write> result: array<u32>;
        @compute @workgroup_size(1) fn main() { result[0] = source[0] + 1; result[0] = source[0] * 10; }";
    for kernel in kernels(source) {
        for _ in 0..2 {
            let (mut apart, mut both) = ([0u32], [4u32]);
            kernel.dispatch(ONE).bind(0, &[4u32]).bind_mut(1, &mut apart).run().unwrap();
            kernel.dispatch(ONE).bind_aliased([0, 1], &mut both).run().unwrap();
            assert_eq!((apart, both), ([40], [50]));
        }
    }
}

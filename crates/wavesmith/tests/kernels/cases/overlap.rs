//! One buffer under several names. Each invocation must see its accesses in program order.

use crate::harness::{Case, Each, cases};

cases! {
    a_uniform_buffer_that_is_written,
    two_bindings, two_blocks_in_glsl, loop_reads_what_it_wrote, two_regions_on_one_slot, fields_stored_around_a_load,
    value_shared_across_a_barrier,
}

const TWO_BINDINGS: &str = "
    @group(0) @binding(2) var<storage> source: array<u32>;
    @group(0) @binding(3) var<storage, read_write> target_: array<u32>;
    ---";

fn in_place(case: Case) -> Case {
    case.buffer(2, &[7_u32; 512]).alias(3)
}

fn two_bindings() -> Case {
    in_place(
        Each::wgsl(&format!(
            "{TWO_BINDINGS} target_[me] = source[me] + x; target_[me] = source[me] * 10; put(source[me]);"
        ))
        .gives(|it| it.put(it.x.wrapping_add(7).wrapping_mul(10))),
    )
}

fn two_blocks_in_glsl() -> Case {
    in_place(
        Each::glsl(
            "layout(binding = 2) buffer Source { uint source[]; };
             layout(binding = 3) buffer Target { uint target[]; };
             ---
             put(source[me]); target[me] = x; put(source[me]);",
        )
        .gives(|it| it.put_all([7, it.x])),
    )
}

fn loop_reads_what_it_wrote() -> Case {
    in_place(
        Each::wgsl(&format!(
            "{TWO_BINDINGS} for (var i = 0u; i < (x & 7); i++) {{ target_[me] = source[me] + 2; }} put(target_[me]);"
        ))
        .gives(|it| it.put(7 + 2 * (it.x & 7))),
    )
}

/// The second load must not share the first one's vector.
fn two_regions_on_one_slot() -> Case {
    Each::ir(
        "region @a = buffer 2
         region @b = buffer 2
         %pair = mul %at, 2
         %first = load i32 @a[%pair] \n put %first
         store @b[%pair + 4], 77
         %second = load i32 @a[%pair + 4] \n put %second",
    )
    .gives(|it| it.put_all([7, 77]))
    .buffer(2, &[7_u32; 256])
}

/// The first store must not wait for its neighbour.
fn fields_stored_around_a_load() -> Case {
    in_place(
        Each::wgsl(&format!(
            "{TWO_BINDINGS} target_[2 * me] = x; target_[2 * me + 1] = source[2 * me] + 1; put(target_[2 * me + 1]);"
        ))
        .gives(|it| it.put(it.x.wrapping_add(1))),
    )
}

/// A barrier brings others' writes into view, also through a binding that the kernel never writes.
fn value_shared_across_a_barrier() -> Case {
    in_place(
        Each::wgsl(&format!(
            "{TWO_BINDINGS}
             let before = source[0];
             storageBarrier();
             if local == 0 {{ target_[0] = 9; }}
             storageBarrier();
             put(before); put(source[0]);"
        ))
        .groups(1)
        .gives(|it| it.put_all([7, 9])),
    )
}

/// A tailored form may not take its words for constants.
fn a_uniform_buffer_that_is_written() -> Case {
    Case::wgsl(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
         @group(0) @binding(1) var<uniform> sizes: vec4u;
         @compute @workgroup_size(1) fn main() {
             data[0] = sizes.x + 1;
             data[1] = 10 * sizes.x;
         }",
    )
    .buffer(0, &[6u32, 0, 0, 0])
    .alias(1)
    .expect(0, |_| vec![7, 70, 0, 0])
}

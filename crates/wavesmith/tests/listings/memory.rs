//! Loads and stores.

use wavesmith::{Compiler, Module, Options, Target};

use crate::Listings;
use crate::listing::Listing;

#[test]
fn contiguous_accesses_move_whole_vectors() {
    let code = Listings::wgsl("out[i] = x[i];");
    for x86 in code.x86() {
        x86.has_exactly(2, "vmovups").lacks("gather").lacks("scatter");
    }
    code.gfx.has_exactly(1, "global_load_b32").has_exactly(1, "global_store_b32");
    code.pin("contiguous");
}

#[test]
fn a_bounds_check_serves_a_whole_vector() {
    let code = Listings::wgsl_with("out[i] = x[i];", Options::new());
    for x86 in code.x86() {
        x86.has_exactly(2, "jae").lacks("vpcmp").lacks("gather");
    }
    code.pin("contiguous_checked");
}

#[test]
fn a_uniform_address_is_loaded_once() {
    let code = Listings::wgsl("out[i] = x[push.n];");
    for x86 in code.x86() {
        x86.has("broadcast").lacks("gather");
    }
    code.gfx.has("s_load_b32").lacks("global_load");
    code.pin("broadcast");
}

#[test]
fn interleaved_fields_share_their_loads() {
    let code = Listings::wgsl("out[i] = x[2 * i] + x[2 * i + 1];");
    let [v3, v4] = code.x86();
    v3.has_exactly(2, "vshufps").lacks("gather");
    v4.has("vperm").lacks("gather");
    code.gfx.has_exactly(1, "global_load");
    code.pin("interleaved");
}

#[test]
fn a_loaded_index_gathers() {
    let code = Listings::wgsl("out[i] = x[indices[i]];");
    for x86 in code.x86() {
        x86.has("gather");
    }
    code.v3.has("prefetch");
    code.pin("gather");
}

#[test]
fn a_loaded_index_scatters_where_the_target_can() {
    let code = Listings::wgsl("out[indices[i]] = x[i];");
    code.v3.lacks("scatter");
    code.v4.has("scatter");
    code.pin("scatter");
}

#[test]
fn bytes_are_widened_and_narrowed_as_vectors() {
    let code = Listings::ir(
        "workgroup 64, 1, 1
        region @in = buffer 0
        region @out = buffer 1
        %me = builtin local_x
        %byte = load i8 @in[%me]
        %more = add %byte, 1
        store @out[%me], %more",
    );
    for x86 in code.x86() {
        x86.has("vpmovzxbd").lacks("gather");
    }
    code.gfx.has("global_load_u8").has("global_store_b8");
    code.pin("bytes");
}

#[test]
fn a_device_address_has_a_scalar_base_and_a_displacement() {
    let code = Listings::ir(
        "workgroup 64, 1, 1
        region @push = push 8
        %pointer = load i64 @push[0]
        %group = builtin group_x
        %me = builtin local_x
        %first = shl %group, 6
        %index = add %first, %me
        %wide = zext i64 %index
        %bytes = shl %wide, 2
        %from = add %pointer, %bytes
        %to = add %from, 1024
        %value = load f32 %from[0]
        store %to[0], %value",
    );
    code.gfx.has("offset:1024").lacks("v_add_co");
    code.pin("device_address");
}

#[test]
fn scattered_records_in_a_buffer_are_prefetched() {
    let loads = Listings::wgsl("let at = indices[i] * 4; out[i] = x[at] * x[at + 1] + x[at + 2] * x[at + 3];");
    let stores = Listings::wgsl("let at = indices[i] * 3; out[at] = x[i]; out[at + 1] = y[i]; out[at + 2] = 1;");
    for x86 in loads.x86().into_iter().chain(stores.x86()) {
        x86.has("prefetch");
    }
}

#[test]
fn bytes_under_a_mask_are_stored_one_by_one_with_no_loop() {
    let text = "workgroup 8, 1, 1
        region @out = buffer 0
        region @in = buffer 1
        %me = builtin local_x
        %byte = load i8 @in[%me]
        block
          %is_dark = ult %byte, 40
          break if %is_dark
          store @out[%me], %byte
        end";
    let options = Options::new().target(Target::X86_64V3).keep_listing(true);
    let listing = Compiler::new().build(&Module::from_ir("case.ir", text), &options).unwrap().listing().unwrap();
    assert_eq!(listing.matches("vpextrb").count(), 8, "{listing}");
}

/// The AVX2 code of a kernel with the buffers `@in` and `@out`, in which `%id` is the global id and `%me` the local one.
fn row_kernel(lines: &str) -> Listing {
    let text = format!(
        "workgroup 64 \n region @in = buffer 0 restrict \n region @out = buffer 1 restrict \n region @tile = workgroup 4096
        %me = builtin local_x \n %group = builtin group_x \n %first = shl %group, 6 \n %id = add %first, %me
        {}",
        lines.replace(';', "\n")
    );
    Listings::ir(&text).v3
}

#[test]
fn the_block_of_a_later_workgroup_is_prefetched() {
    let copy = "%x = load i32 @in[%at]; %to = shl %id, 2; store @out[%to], %x";
    // Seven blocks of 612 bytes lead by more than a page.
    row_kernel(&format!("%start = mul %group, 612; %at = shl %me, 2; %at = add %at, %start; {copy}")).has("+0x10bc]");
    row_kernel(&format!("%at = shl %me, 2; {copy}")).lacks("prefetch");
}

#[test]
fn a_sliding_or_sparse_window_is_not_prefetched() {
    let filter = |apart: u32, step: u32| {
        row_kernel(&format!(
            "%n = load i32 @in[0]; %mine = mul %me, {apart}; %block = shl %group, 12; %start = add %block, %mine
            block ^done; loop %k = 0, %sum = 0; %is_over = ule %n, %k; break ^done %sum if %is_over
            %at = add %start, %k; %x = load i32 @in[%at]; %more = add %sum, %x; %next = add %k, {step}
            continue %next, %more; end %total; %to = shl %id, 2; store @out[%to], %total"
        ))
    };
    filter(8, 512).has("+0x1000]");
    filter(8, 4).lacks("+0x1000]");
    filter(128, 512).lacks("+0x1000]");
}

#[test]
fn a_loop_that_strides_over_all_workgroups_prefetches_nothing() {
    let summing = |step: u32| {
        row_kernel(&format!(
            "%n = load i32 @in[0]; %start = shl %id, 2; block ^done; loop %at = %start, %sum = 0
            %is_over = ule %n, %at; break ^done %sum if %is_over
            %x = load i32 @in[%at]; %more = add %sum, %x; %next = add %at, {step}
            continue %next, %more; end %total; store @out[%start], %total"
        ))
    };
    summing(1 << 16).lacks("prefetch");
    summing(256).has("prefetch");
}

#[test]
fn a_long_kernel_asks_for_its_records_a_wave_before_it_stores_them() {
    let scatter = |length: usize, more: &str| {
        let stir = "%x = mul %x, %x; %x = xor %x, %at;".repeat(length);
        let listing = row_kernel(&format!(
            "%from = shl %me, 2; %at = load i32 @in[%from]; %x = add %at, 1; {stir}
            store @out[%at], %x; store @out[%at + 4], %id; store @out[%at + 8], %x; {more}"
        ));
        listing.count("prefetch") >= 16
    };
    assert!(scatter(100, ""));
    assert!(!scatter(4, "") && !scatter(100, "fence device") && !scatter(100, "store @out[0], 1"));
}

#[test]
fn records_go_straight_from_a_buffer_to_a_padded_tile() {
    let fields = |line: &str| String::from_iter([0, 4, 8, 12].map(|field| line.replace('#', &field.to_string())));
    let listing = row_kernel(&format!(
        "%from = shl %id, 4; %to = mul %me, 52; {} {} barrier; %at = shl %me, 2; %x = load i32 @tile[%at]; store @out[%at], %x",
        fields("%x# = load i32 @in[%from + #];"),
        fields("store @tile[%to + #], %x#;"),
    ));
    listing.has("vextractf128").lacks("tzcnt").lacks("vunpck").lacks("vshufps");
}

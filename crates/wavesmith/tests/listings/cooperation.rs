//! What invocations do together.

use crate::Listings;

#[test]
fn a_reduction_takes_one_step_for_each_halving() {
    let code = Listings::wgsl("out[i] = subgroupAdd(x[i]);");
    code.v3.has_exactly(3, "vaddps");
    code.v4.has_exactly(4, "vaddps");
    code.gfx.has_exactly(5, "v_add_f32");
    code.pin("reduction");
}

#[test]
fn a_wave_sums_what_it_adds_to_one_address() {
    let code = Listings::wgsl("atomicAdd(&counter, indices[i]);");
    for x86 in code.x86() {
        x86.has("vpaddd").has_exactly(1, "lock");
    }
    code.gfx.has("row_mirror").has_exactly(1, "global_atomic_add");
    code.pin("atomic");
}

#[test]
fn a_barrier_is_an_instruction_only_on_a_gpu() {
    // It is IR, since WGSL would zero the array behind a barrier of its own.
    let code = Listings::ir(
        "workgroup 64, 1, 1
        region @data = buffer 0
        region @tile = workgroup 256
        %me = builtin local_x
        %at = shl %me, 2
        %mine = load f32 @data[%at]
        store @tile[%at], %mine
        barrier
        %other = xor %at, 128
        %theirs = load f32 @tile[%other]
        store @data[%at], %theirs",
    );
    for x86 in code.x86() {
        x86.lacks("fence").lacks("call").lacks("jmp");
    }
    code.gfx.has_exactly(1, "s_barrier");
    code.pin("barrier");
}

#[test]
fn part_of_a_wave_stores_to_workgroup_memory_with_a_blend() {
    let code = Listings::ir(
        "workgroup 8, 1, 1
        region @data = buffer 0
        region @tile = workgroup 16
        %me = builtin local_x
        %at = shl %me, 2
        %mine = load f32 @data[%at]
        block
          %past = ule 16, %at
          break if %past
          %skips = flt %mine, 0.0
          break if %skips
          store @tile[%at], %mine
        end
        barrier
        %first = load f32 @tile[4]
        store @data[%at], %first",
    );
    code.v3.has("vblendvps").lacks("jae");
    code.pin("masked_workgroup_store");
}

#[test]
fn a_gpu_keeps_a_loop_with_a_barrier_even_if_it_asks_to_be_unrolled() {
    let code = Listings::ir(
        "workgroup 256, 1, 1
        region @data = buffer 0
        region @tile = workgroup 1024
        %me = builtin local_x
        %at = shl %me, 2
        block ^done
          loop unroll %round = 0
            %is_last = ule 30, %round
            break ^done if %is_last
            %other = xor %at, 512
            %theirs = load i32 @tile[%other]
            %sum = add %theirs, %round
            store @data[%at], %sum
            barrier
            store @tile[%at], %sum
            %next = add %round, 1
          continue %next
        end",
    );
    code.gfx.has_exactly(1, "s_barrier");
}

#[test]
fn a_whole_wave_stores_its_records_to_a_tile_with_no_loop() {
    let code = Listings::ir(
        "workgroup 16, 1, 1
        region @data = buffer 0
        region @tile = workgroup 512
        %me = builtin local_x
        %at = shl %me, 2
        %index = load i32 @data[%at]
        %place = and %index, 0x1f8
        store @tile[%place], %me
        store @tile[%place + 4], %index
        barrier
        %mine = load i32 @tile[%at]
        store @data[%at], %mine",
    );
    assert!(code.v3.count("+4], eax") > 8, "{}", code.v3);
    code.v3.lacks("prefetch");
}

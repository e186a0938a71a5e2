//! Buffers, private and workgroup memory, and their bounds.

use crate::harness::{Case, Each, cases, inputs};

cases! {
    wrapping_index, offsets_wrap, store_then_load, loop_writes_what_it_reads, private_table, private_aggregates,
    outside_a_buffer, components_are_checked_alone, empty_buffers, array_lengths, indices_stay_in_their_array,
    memory_starts_as_declared, initialisers, aliased_buffers, variable_pointers, device_addresses, buffer_arrays,
    large_private_array, aliased_by_decoration, whole_copies, shared_atomics_outside_a_buffer, fields_of_swapped_records,
}

/// An index is right only modulo 2^32: no part of it may be widened or checked alone.
fn wrapping_index() -> Case {
    Each::wgsl(
        "var<immediate> bias: u32;
         ---
         let below = me - bias;
         put(inputs[below + 70]); put(inputs[(below << 1) + 140 - me]); put(inputs[127 - me]);",
    )
    .gives(|it| it.put_all([it.me + 6, it.me + 12, 127 - it.me].map(|index| it.input(index))))
    .push(&[64])
    .also_unchecked()
}

/// The bounds check comes after the offset wraps, even in the middle of a wave.
fn offsets_wrap() -> Case {
    Each::ir(
        "region @given = push 4
         %bias = load i32 @given[0]
         %below = sub %at, %bias
         %a = load i32 @inputs[%below] \n put %a
         %b = load i32 @inputs[%below + 8] \n put %b
         %c = load i32 @inputs[%at + -12] \n put %c
         %high = add %at, 0x80000000
         %d = load i32 @inputs[%high] \n put %d
         %e = load i32 @inputs[%high + 0x80000004] \n put %e",
    )
    .gives(|it| {
        let back = |words: u32| it.input(it.me.wrapping_sub(words));
        it.put_all([back(5), back(3), back(3), 0, it.input(it.me + 1)]);
    })
    .push(&[20])
}

/// A load may not be taken from an earlier store across a write that might be to the same place.
fn store_then_load() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> cells: array<u32>;
         ---
         cells[2 * me] = x; put(cells[2 * me]);
         cells[2 * me + (x & 1)] = 9; put(cells[2 * me]);
         if (x & 2) != 0 { cells[2 * me] += 5; }
         put(cells[2 * me]);",
    )
    .gives(|it| {
        let after = if it.x & 1 == 0 { 9 } else { it.x };
        it.put_all([it.x, after, after.wrapping_add(if it.x & 2 == 0 { 0 } else { 5 })]);
    })
    .buffer(2, &[0_u32; 256])
    .also_unchecked()
}

fn loop_writes_what_it_reads() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> cells: array<u32>;
         ---
         var sum = 0u;
         for (var i = 0u; i < (y & 7); i++) { sum += cells[2 * me]; cells[2 * me + ((x >> i) & 1)] = i; }
         put(sum);",
    )
    .gives(|it| {
        let round = |(sum, cell): (u32, u32), i| (sum + cell, if it.x >> i & 1 == 0 { i } else { cell });
        it.put((0..it.y & 7).fold((0, 100), round).0);
    })
    .buffer(2, &[100_u32; 256])
}

fn private_table() -> Case {
    Each::wgsl(
        "var table: array<u32, 37>;
         for (var i = 0u; i < 37; i++) { table[i] = x + i; }
         for (var i = 0u; i < (x & 31); i++) { table[(x >> i) % 37] += table[(i * 5) % 37]; }
         put(table[x % 37]); put(table[3]);",
    )
    .gives(|it| {
        let mut table: [u32; 37] = std::array::from_fn(|i| it.x.wrapping_add(i as u32));
        for i in 0..it.x as usize & 31 {
            let at = (it.x as usize >> i) % 37;
            table[at] = table[at].wrapping_add(table[i * 5 % 37]);
        }
        it.put_all([table[it.x as usize % 37], table[3]]);
    })
}

/// Booleans and every width in private memory, and arrays that are indexed as values.
fn private_aggregates() -> Case {
    Each::wgsl(
        "enable f16;
         struct Item { on: bool, half: f16, wide: u64, pair: vec2u }
         const PRIMES = array(2u, 3u, 5u, 7u, 11u);
         ---
         var items: array<Item, 5>;
         items[x % 5] = Item(true, 2.5h, (u64(x) << 32) | 1, vec2u(y, me));
         let copy = items;
         items[y % 5].on = false;
         let item = copy[y % 5];
         put(u32(item.on)); putf(f32(item.half)); put(u32(item.wide >> 32)); put(item.pair[me & 1]);
         put(u32(items[x % 5].on)); put(PRIMES[x % 5]);",
    )
    .gives(|it| {
        let same = it.x % 5 == it.y % 5;
        it.put_all(if same { [1, 2.5_f32.to_bits(), it.x, [it.y, it.me][it.me as usize & 1]] } else { [0; 4] });
        it.put_all([(!same).into(), [2, 3, 5, 7, 11][it.x as usize % 5]]);
    })
}

/// Loads give 0, even straight after a store; stores and atomics do nothing.
fn outside_a_buffer() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> cells: array<u32>;
         @group(0) @binding(3) var<storage, read_write> counts: array<atomic<u32>>;
         ---
         put(cells[me]); cells[me] = x; put(cells[me]); put(inputs[x >> 22]); put(inputs[1000 + me / 64]);
         put(atomicAdd(&counts[me], 2)); put(atomicCompareExchangeWeak(&counts[me], 9, 4).old_value);
         atomicAdd(&counts[5000], 1);",
    )
    .gives(|it| {
        it.put_all(if it.me < 77 { [7, it.x] } else { [0; 2] });
        it.put_all([it.input(it.x >> 22), 0]);
        it.put_all(if it.me < 13 { [7, 9] } else { [0; 2] });
    })
    .buffer(2, &[7_u32; 77])
    .buffer(3, &[7_u32; 13])
    .expect(2, |_| inputs()[..77].to_vec())
    .expect(3, |_| vec![4; 13])
}

fn components_are_checked_alone() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> cells: array<vec4u>;
         ---
         let v = cells[me]; put(v.x); put(v.y); put(v.z); put(v.w); cells[me] = vec4u(1, 2, 3, 4);",
    )
    .gives(|it| {
        it.put_all([0, 1, 2, 3].map(|i| 4 * it.me + i).map(|index| if index < 86 { it.input(index) } else { 0 }))
    })
    .buffer(2, &inputs()[..86])
    .expect(2, |_| (0..86).map(|index| index % 4 + 1).collect())
}

fn empty_buffers() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> cells: array<u32>;
         ---
         cells[0] = 1; cells[me] = 2; cells[x] = 3; put(cells[0] + cells[me] + cells[y] + arrayLength(&cells) + 5);",
    )
    .gives(|it| it.put(5))
    .buffer::<u32>(2, &[])
}

fn array_lengths() -> Case {
    Each::wgsl(
        "struct List { head: vec4u, items: array<array<u32, 3>> }
         @group(0) @binding(2) var<storage> list: List;
         @group(0) @binding(3) var<storage> short: List;
         ---
         put(arrayLength(&inputs)); put(arrayLength(&list.items)); put(arrayLength(&short.items));",
    )
    .gives(|it| it.put_all([inputs().len() as u32, 5, 0]))
    .buffer(2, &[0_u32; 4 + 5 * 3 + 2])
    .buffer(3, &[0_u32; 2])
}

/// A wild index gives some element of its own array, or 0, and harms no other variable.
fn indices_stay_in_their_array() -> Case {
    Each::wgsl(
        "var<workgroup> before: array<u32, 64>; var<workgroup> victim: array<u32, 10>; var<workgroup> after: array<u32, 64>;
         ---
         var first = array(me, me, me); var own: array<u32, 5>; var last = array(x, x, x);
         before[local] = x; after[local] = y;
         workgroupBarrier();
         for (var i = 0u; i < 4; i++) {
             let wild = array(x, local + 3, 0 - local, inputs[9] >> 3)[i];
             victim[wild] = 1; own[wild] = 1; put(own[wild + 1] >> 1); put(victim[wild + 1] >> 1);
         }
         workgroupBarrier();
         put(before[local]); put(after[local]); put(first[x % 3]); put(last[y % 3]);",
    )
    .gives(|it| {
        it.put_all([0; 8]);
        it.put_all([it.x, it.y, it.me, it.x]);
    })
}

/// WGSL's variables start as zero, in each workgroup and in each round of a loop.
fn memory_starts_as_declared() -> Case {
    Each::wgsl(
        "var<workgroup> tile: array<vec2u, 75>; var<workgroup> total: atomic<u32>;
         var<private> table = array(4u, 5u, 6u); var<private> count = 7u;
         ---
         put(tile[x % 75].y); put(atomicLoad(&total)); put(table[x % 3]); put(count);
         workgroupBarrier();
         tile[local] = vec2u(1, 2); tile[74 - local].y = 3; atomicAdd(&total, 1); table[y % 3] = 0; count = 0;
         for (var i = 0u; i < 2; i++) { var fresh = array<u32, 9>(); fresh[x % 9] += 1; put(fresh[x % 9]); }",
    )
    .size(40)
    .groups(5)
    .gives(|it| it.put_all([0, 0, 4 + it.x % 3, 7, 1, 1]))
}

fn initialisers() -> Case {
    Each::glsl(
        "shared uint zeroed[100] = {};
         const uvec2 table[3] = uvec2[](uvec2(1, 2), uvec2(3, 4), uvec2(5, 6));
         uint global[4] = uint[](10, 20, 30, 40);
         ---
         put(zeroed[x % 100]); put(table[x % 3][y & 1]);
         barrier();
         zeroed[me % 100] = 1; global[y & 3]++;
         put(global[x & 3]);",
    )
    .gives(|it| {
        it.put_all([0, 2 * (it.x % 3) + (it.y & 1) + 1, 10 * (it.x & 3) + 10 + u32::from(it.x & 3 == it.y & 3)])
    })
}

fn aliased_buffers() -> Case {
    Each::ir(
        "region @one = buffer 2 aliased
         region @other = buffer 3 aliased
         store @one[%at], %x
         %a = load i32 @other[%at] \n put %a
         %b = load i32 @one[%at] \n put %b
         store @other[%at], %y
         %c = load i32 @one[%at] \n put %c",
    )
    .gives(|it| it.put_all([it.x, it.x, it.y]))
    .buffer(2, &[0_u32; 128])
    .alias(3)
}

/// A pointer is chosen between two buffers, and then walks along its array through a phi.
fn variable_pointers() -> Case {
    Each::assembly(
        "OpCapability VariablePointers
         OpDecorate %other DescriptorSet 0
         OpDecorate %other Binding 2
         OpDecorate %wordptr ArrayStride 4
         ---
         %other   = OpVariable %blockptr StorageBuffer
         ---
         %left    = OpAccessChain %wordptr %inputs %0 %me
         %right   = OpAccessChain %wordptr %other %0 %1
         %lower   = OpULessThan %bool %x %y
         %chosen  = OpSelect %wordptr %lower %left %right
         %rounds  = OpBitwiseAnd %u32 %x %3
                    OpBranch %head
         %head    = OpLabel
         %pointer = OpPhi %wordptr %chosen %entry %moved %body
         %i       = OpPhi %u32 %0 %entry %next %body
         %more    = OpULessThan %bool %i %rounds
                    OpLoopMerge %after %body None
                    OpBranchConditional %more %body %after
         %body    = OpLabel
         %moved   = OpPtrAccessChain %wordptr %pointer %2
         %next    = OpIAdd %u32 %i %1
                    OpBranch %head
         %after   = OpLabel
         %result  = OpLoad %u32 %pointer",
    )
    .gives(|it| {
        let steps = 2 * (it.x & 3);
        it.put(if it.x < it.y { it.input(it.me + steps) } else { 11 + steps });
    })
    .buffer(2, &[10_u32, 11, 12, 13, 14, 15, 16, 17])
}

/// The base differs between lanes, is loaded back from memory, and takes integer arithmetic.
fn device_addresses() -> Case {
    Each::glsl(
        "layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
         layout(buffer_reference, buffer_reference_align = 8) buffer Links { Words to[]; };
         layout(push_constant) uniform Given { Words first; Words second; Links links; };
         ---
         links.to[me] = (x & 1) == 0 ? first : second;
         put(links.to[me].at[y & 63]); put(first.at[me]);
         put(Words(uint64_t(second) + 4 * (x & 31)).at[1]);
         atomicAdd(first.at[200 + (x & 1)], 1);",
    )
    .gives(|it| it.put_all([if it.x & 1 == 0 { it.input(it.y & 63) } else { it.y & 63 }, it.x, (it.x & 31) + 1]))
    .buffer(2, &[&inputs()[..200], &[0, 0]].concat())
    .buffer(3, &(0..64).collect::<Vec<u32>>())
    .buffer(4, &[0_u64; 128])
    .push_addresses(&[2, 3, 4])
    .expect(2, |_| {
        let odd: u32 = inputs()[..128].iter().map(|x| x & 1).sum();
        [&inputs()[..200], &[128 - odd, odd]].concat()
    })
}

fn buffer_arrays() -> Case {
    Each::glsl(
        "layout(binding = 2) readonly buffer Table { uint at[]; } tables[2];
         ---
         put(tables[1].at[x & 1]); put(tables[gl_WorkGroupID.x].at[x & 1]); put(tables[gl_WorkGroupID.x].at.length());",
    )
    .gives(|it| it.put_all([20 + (it.x & 1), 10 * (1 + it.me / 64) + (it.x & 1), 2 + it.me / 64]))
    .buffer(2, &[10_u32, 11])
    .buffer(2, &[20_u32, 21, 22])
}

/// 128 KiB for each invocation.
fn large_private_array() -> Case {
    Each::ir(
        "region @large = private 131072
         %first = and %x, 0xfffc
         %second = and %y, 0xfffc
         store @large[%first], %x
         store @large[%second + 65536], %y
         barrier
         %a = load i32 @large[%first] \n put %a
         %b = load i32 @large[%second + 65536] \n put %b",
    )
    .size(20)
    .gives(|it| it.put_all([it.x, it.y]))
}

fn aliased_by_decoration() -> Case {
    Each::assembly(
        "OpDecorate %one DescriptorSet 0 \n OpDecorate %one Binding 2 \n OpDecorate %one Aliased
         OpDecorate %other DescriptorSet 0 \n OpDecorate %other Binding 3 \n OpDecorate %other Aliased
         ---
         %one     = OpVariable %blockptr StorageBuffer
         %other   = OpVariable %blockptr StorageBuffer
         ---
         %here    = OpAccessChain %wordptr %one %0 %me
         %there   = OpAccessChain %wordptr %other %0 %me
                    OpStore %here %x
                    OpStore %there %y
         %result  = OpLoad %u32 %here",
    )
    .gives(|it| it.put(it.y))
    .buffer(2, &[0_u32; 128])
    .alias(3)
}

/// From a buffer to a private variable with another layout, and on to a second one.
fn whole_copies() -> Case {
    Each::assembly(
        "OpDecorate %spaced ArrayStride 8
         OpDecorate %holder Block
         OpDecorate %source DescriptorSet 0 \n OpDecorate %source Binding 2
         OpMemberDecorate %holder 0 Offset 4
         ---
         %spaced    = OpTypeArray %u32 %3
         %plain     = OpTypeArray %u32 %3
         %holder    = OpTypeStruct %spaced
         %holderptr = OpTypePointer StorageBuffer %holder
         %plainptr  = OpTypePointer Private %plain
         %ownptr    = OpTypePointer Private %u32
         %source    = OpVariable %holderptr StorageBuffer
         %first     = OpVariable %plainptr Private
         %second    = OpVariable %plainptr Private
         ---
         %whole   = OpLoad %holder %source
         %member  = OpCompositeExtract %spaced %whole 0
         %logical = OpCopyLogical %plain %member
                    OpStore %first %logical
                    OpCopyMemory %second %first
         %index   = OpUMod %u32 %x %3
         %item    = OpAccessChain %ownptr %second %index
         %result  = OpLoad %u32 %item",
    )
    .gives(|it| it.put(1 + it.x % 3 * 2))
    .buffer(2, &[0_u32, 1, 2, 3, 4, 5, 6])
}

/// The lanes' atomics on one address are combined, and yet none may see another's operand.
fn shared_atomics_outside_a_buffer() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> counters: array<atomic<u32>>;
         ---
         let end = arrayLength(&counters);
         put(atomicAdd(&counters[end], 1u)); put(atomicMax(&counters[end + 9], x));
         put(u32(atomicAdd(&counters[end - 1], 1u) >= 5));",
    )
    .gives(|it| it.put_all([0, 0, 1]))
    .buffer(2, &[3_u32, 5])
    .expect(2, |_| vec![3, 5 + 128])
}

/// The first lane's record is not the lowest, and x86 reads some fields by permutes and others by records.
fn fields_of_swapped_records() -> Case {
    const FIELDS: [u32; 4] = [0, 1, 4, 5];
    let fill = (0..5).map(|row| format!("%v = add %local, {}\nstore @cells[%own + {}], %v\n", row * 64, row * 256));
    let read = FIELDS.map(|field| format!("%v = load i32 @cells[%record + {}]\nput %v\n", field * 4));
    Each::ir(&format!(
        "region @cells = workgroup 1280
         %own = shl %local, 2 \n {} barrier
         %swapped = xor %local, 12 \n %record = shl %swapped, 4 \n {}",
        String::from_iter(fill),
        read.concat()
    ))
    .gives(|it| it.put_all(FIELDS.map(|field| ((it.me % 64) ^ 12) * 4 + field)))
}

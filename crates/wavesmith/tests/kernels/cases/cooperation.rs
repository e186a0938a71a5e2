//! Barriers, atomics, and waiting for others.

use crate::harness::{Case, Each, cases, inputs};

cases! {
    tree_reduction, bitonic_sort, transpose, barriers_in_uniform_branches, finished_waves_count_as_arrived,
    buffer_through_barrier, integer_atomics, tickets_are_unique, compare_exchange_loop, wide_atomics, float_atomics,
    waves_wait_for_later_waves, polling_between_barriers, groups_wait_for_earlier_groups,
}

fn tree_reduction() -> Case {
    Each::wgsl(
        "var<workgroup> sums: array<u32, 200>;
         ---
         sums[local] = x;
         for (var step = 128u; step > 0; step >>= 1) {
             workgroupBarrier();
             if local < step && local + step < 200 { sums[local] += sums[local + step]; }
         }
         put(workgroupUniformLoad(&sums[0])); put(y);",
    )
    .size(200)
    .gives(|it| it.put_all([it.workgroup().map(|n| it.input(n)).fold(0, u32::wrapping_add), it.y]))
}

fn bitonic_sort() -> Case {
    Each::wgsl(
        "var<workgroup> keys: array<u32, 64>;
         ---
         keys[local] = x;
         for (var run = 2u; run <= 64; run *= 2) {
             for (var gap = run / 2; gap > 0; gap /= 2) {
                 workgroupBarrier();
                 let other = local ^ gap;
                 if other > local && (keys[local] > keys[other]) == ((local & run) == 0) {
                     let key = keys[local]; keys[local] = keys[other]; keys[other] = key;
                 }
             }
         }
         workgroupBarrier();
         put(keys[local]);",
    )
    .gives(|it| {
        let mut keys: Vec<u32> = it.workgroup().map(|n| it.input(n)).collect();
        keys.sort_unstable();
        it.put(keys[it.me as usize % 64]);
    })
}

/// An 8x8 workgroup, on a matrix whose edges cut through the tiles.
fn transpose() -> Case {
    Case::wgsl(
        "@group(0) @binding(0) var<storage> source: array<u32>;
         @group(0) @binding(1) var<storage, read_write> result: array<u32>;
         var<workgroup> tile: array<array<u32, 9>, 8>;
         @compute @workgroup_size(8, 8)
         fn main(@builtin(local_invocation_id) local: vec3u, @builtin(workgroup_id) group: vec3u) {
             let old = group.xy * 8 + local.xy; let now = group.yx * 8 + local.xy;
             if all(old < vec2u(21, 13)) { tile[local.y][local.x] = source[old.y * 21 + old.x]; }
             workgroupBarrier();
             if all(now < vec2u(13, 21)) { result[now.y * 13 + now.x] = tile[local.x][local.y]; }
         }",
    )
    .groups([3, 2, 1])
    .buffer(0, &inputs()[..273])
    .buffer(1, &[0_u32; 273])
    .expect(1, |_| (0..273).map(|n| inputs()[n % 13 * 21 + n / 13]).collect())
    .also_unchecked()
}

/// The conditions come from memory, and values of every kind live across the barriers.
fn barriers_in_uniform_branches() -> Case {
    Each::wgsl(
        "var<workgroup> ring: array<u32, 48>;
         fn pass_on(local: u32, value: u32) -> u32 {
             ring[local] = value; workgroupBarrier();
             let next = ring[(local + 1) % 48]; workgroupBarrier();
             return next;
         }
         ---
         var value = x; let lower = x < y; let wide = u64(x) * u64(y); var own = array(x, y, me);
         for (var i = 0u; i < 5 + me / 48; i++) {
             if (inputs[i + 10] & 1) == 0 { value = pass_on(local, value); } else { value ^= i; }
         }
         put(value); put(u32(lower)); put(u32(wide >> 32)); put(own[x % 3]);",
    )
    .size(48)
    .gives(|it| {
        let (kept, passed): (Vec<u32>, Vec<u32>) = (0..5 + it.me / 48).partition(|i| it.input(i + 10) & 1 != 0);
        let source = it.input(it.workgroup().start + (it.me + passed.len() as u32) % 48);
        it.put_all([kept.iter().fold(source, |value, i| value ^ i), (it.x < it.y).into()]);
        it.put_all([((u64::from(it.x) * u64::from(it.y)) >> 32) as u32, [it.x, it.y, it.me][it.x as usize % 3]]);
    })
}

/// Each 64 invocations leave a round later than those before them, and the last few never start.
fn finished_waves_count_as_arrived() -> Case {
    Each::wgsl(
        "var<workgroup> arrivals: atomic<u32>;
         ---
         if local >= 187 { return; }
         for (var i = 0u; i <= local / 64; i++) {
             atomicAdd(&arrivals, 1); workgroupBarrier();
             put(atomicLoad(&arrivals)); workgroupBarrier();
         }",
    )
    .size(192)
    .gives(|it| {
        let local = it.me % 192;
        it.put_all([187, 187 + 123, 187 + 123 + 59].into_iter().take(if local < 187 {
            local as usize / 64 + 1
        } else {
            0
        }));
    })
}

fn buffer_through_barrier() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> cells: array<u32>;
         ---
         put(cells[me ^ 63]); storageBarrier(); cells[me] = x; storageBarrier(); put(cells[me ^ 63]);",
    )
    .gives(|it| it.put_all([5, it.input(it.me ^ 63)]))
    .buffer(2, &[5_u32; 128])
}

/// On one word for all lanes, and on words that lanes choose, in both kinds of memory.
fn integer_atomics() -> Case {
    let taking_part = || inputs()[..512].iter().copied().filter(|x| x & 4 != 0);
    Each::wgsl(
        "struct Cells { plain: array<atomic<u32>, 7>, with_sign: array<atomic<i32>, 2>, bins: array<atomic<u32>, 8> }
         @group(0) @binding(2) var<storage, read_write> cells: Cells;
         var<workgroup> bins: array<atomic<u32>, 8>;
         ---
         if (x & 4) != 0 {
             atomicAdd(&cells.plain[0], x); atomicSub(&cells.plain[1], 3); atomicMax(&cells.plain[2], x);
             atomicMin(&cells.plain[3], x); atomicAnd(&cells.plain[4], x | 0xff00); atomicOr(&cells.plain[5], x & 0xf0f);
             atomicXor(&cells.plain[6], x); atomicMin(&cells.with_sign[0], i32(x)); atomicMax(&cells.with_sign[1], i32(x));
             atomicAdd(&bins[x >> 29], 1);
         }
         workgroupBarrier();
         if local < 8 { atomicAdd(&cells.bins[local], atomicExchange(&bins[local], 77)); put(atomicLoad(&bins[local])); }",
    )
    .groups(8)
    .gives(|it| it.put_all((it.me % 64 < 8).then_some(77)))
    .buffer(2, &[&[0, 10_000, 0, u32::MAX, u32::MAX], &[0; 12][..]].concat())
    .expect(2, move |_| {
        let fold = |first, combine: fn(u32, u32) -> u32| taking_part().fold(first, combine);
        let mut cells = vec![fold(0, u32::wrapping_add), fold(10_000, |a, _| a - 3), fold(0, u32::max), fold(!0, u32::min)];
        cells.extend([fold(!0, |a, x| a & (x | 0xff00)), fold(0, |a, x| a | x & 0xf0f), fold(0, |a, x| a ^ x)]);
        cells.extend([fold(0, |a, x| (a as i32).min(x as i32) as u32), fold(0, |a, x| (a as i32).max(x as i32) as u32)]);
        cells.extend((0..8).map(|bin| taking_part().filter(|x| x >> 29 == bin).count() as u32));
        cells
    })
}

/// An atomic's result differs between lanes even when its operands don't.
fn tickets_are_unique() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> next: atomic<u32>;
         @group(0) @binding(3) var<storage, read_write> taken: array<u32>;
         ---
         if me % 3 != 0 { taken[atomicAdd(&next, 1)] += 1; }",
    )
    .groups(9)
    .gives(|_| {})
    .buffer(2, &[0_u32])
    .buffer(3, &[0_u32; 400])
    .expect(2, |_| vec![384])
    .expect(3, |_| (0..400).map(|ticket| u32::from(ticket < 384)).collect())
}

fn compare_exchange_loop() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> product: atomic<u32>;
         ---
         var old = atomicLoad(&product);
         loop {
             let outcome = atomicCompareExchangeWeak(&product, old, old * (x | 1));
             if outcome.exchanged { break; }
             old = outcome.old_value;
         }",
    )
    .gives(|_| {})
    .buffer(2, &[1_u32])
    .expect(2, |_| vec![inputs()[..128].iter().fold(1, |product, x| product.wrapping_mul(x | 1))])
}

fn wide_atomics() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> cells: array<atomic<u64>, 2>;
         ---
         atomicAdd(&cells[0], u64(x)); atomicMax(&cells[1], (u64(x >> 30) << 32) | u64(me));",
    )
    .gives(|_| {})
    .buffer(2, &[0_u64; 2])
    .expect(2, |_| {
        let sum: u64 = inputs()[..128].iter().map(|&x| u64::from(x)).sum();
        let (high, low) = (0..128).map(|me| (inputs()[me as usize] >> 30, me)).max().unwrap();
        vec![sum as u32, (sum >> 32) as u32, low, high]
    })
}

/// The terms are small integers, so that their order does not matter.
fn float_atomics() -> Case {
    Each::glsl(
        "layout(binding = 2) buffer Cells { float sum, least, most; };
         shared float partial;
         ---
         float value = float(int(x) >> 24);
         if (me % 64 == 0) partial = 0.0;
         barrier();
         atomicAdd(partial, value); atomicMin(least, value); atomicMax(most, value);
         barrier();
         if (me % 64 == 0) atomicAdd(sum, partial);",
    )
    .gives(|_| {})
    .buffer(2, &[0.5_f32, 0.0, 0.0])
    .expect(2, |_| {
        let values = || inputs()[..128].iter().map(|&x| (x as i32 >> 24) as f32);
        [values().sum::<f32>() + 0.5, values().fold(0.0, f32::min), values().fold(0.0, f32::max)]
            .map(f32::to_bits)
            .into()
    })
}

fn waves_wait_for_later_waves() -> Case {
    Each::wgsl(
        "var<workgroup> turn: atomic<u32>;
         ---
         if local % 64 == 0 {
             while atomicLoad(&turn) != 2 - local / 64 {}
             put(atomicAdd(&turn, 1));
         }",
    )
    .size(192)
    .gives(|it| it.put_all(it.me.is_multiple_of(64).then_some(2 - it.me % 192 / 64)))
}

/// A wave that gives way while polling has not arrived at the barrier.
fn polling_between_barriers() -> Case {
    Each::wgsl(
        "var<workgroup> flag: atomic<u32>; var<workgroup> answer: u32;
         ---
         for (var round = 1u; round < 4; round++) {
             if local == 0 { while atomicLoad(&flag) != round {} answer = 10 * round; }
             if local == 127 { atomicStore(&flag, round); }
             workgroupBarrier();
             put(answer);
             workgroupBarrier();
         }",
    )
    .size(128)
    .gives(|it| it.put_all([10, 20, 30]))
}

fn groups_wait_for_earlier_groups() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> totals: array<atomic<u32>>;
         ---
         if local == 0 {
             var before = 0u;
             while before == 0 { before = atomicLoad(&totals[me / 4]); }
             atomicStore(&totals[me / 4 + 1], before + me / 4);
         }",
    )
    .size(4)
    .groups(100)
    .gives(|_| {})
    .buffer(2, &[&[1], &[0_u32; 100][..]].concat())
    .expect(2, |_| (0..101).map(|n| 1 + (0..n).sum::<u32>()).collect())
}

//! Patterns of access for which a back end has something better than a gather or a scatter.

use crate::harness::{Case, Each, cases, inputs};

cases! {
    clamped_and_wrapped, near_each_other, small_tables, narrow_neighbours, records_with_gaps, flipped_lanes, places_from_a_counter,
    scattered_records, padded_tile_of_halves,
}

/// Contiguous in some waves and not in others, and running off both ends of the buffer.
fn clamped_and_wrapped() -> Case {
    Each::wgsl(
        "var<immediate> size: u32;
         ---
         put(inputs[clamp(i32(me) - 3, 0, i32(size))]); put(inputs[(me + 90) % size]);
         put(inputs[min(me + 490, size * 7)]);
         var chosen = 7u;
         if (x & 3) != 0 { chosen = inputs[min(i32(me), i32(size)) - 2]; }
         put(chosen);",
    )
    .gives(|it| {
        let chosen = if it.x & 3 == 0 { 7 } else { it.input(it.me.min(100).wrapping_sub(2)) };
        let indices = [it.me.saturating_sub(3).min(100), (it.me + 90) % 100, it.me + 490];
        it.put_all(indices.map(|index| it.input(index)).into_iter().chain([chosen]));
    })
    .push(&[100])
}

/// Blocks of 17 halves, as quantised weights are stored, and words that are repeated or skipped.
fn near_each_other() -> Case {
    Each::ir(
        "region @given = push 4
         %bias = load i32 @given[0]
         %place = add %at, %bias
         %block = lshr %place, 4 \n %within = and %place, 15
         %start = mul %block, 34 \n %inner = shl %within, 1 \n %offset = add %start, %inner
         %half = load i16 @inputs[%offset + 2] \n %a = zext i32 %half \n put %a
         %byte = load i8 @inputs[%offset + 1399] \n %b = zext i32 %byte \n put %b
         %pair = lshr %place, 3 \n %twice = shl %pair, 2
         %c = load i32 @inputs[%twice + -8] \n put %c",
    )
    .gives(|it| {
        let place = it.me * 4 + 4;
        let offset = place / 16 * 34 + place % 16 * 2;
        let field = |at: u32, mask: u32| it.input(at / 4) >> (at % 4 * 8) & mask;
        it.put_all([field(offset + 2, 0xffff), field(offset + 1399, 0xff), it.input((place / 8).wrapping_sub(2))]);
    })
    .push(&[4])
}

/// Bytes and halves that are stored and gathered a word at a time.
fn narrow_neighbours() -> Case {
    Each::ir(
        "region @cells = workgroup 512
         %local = builtin local_index \n %slot = shl %local, 3
         %x0 = trunc i16 %x \n %y0 = trunc i16 %y \n %x1 = trunc i8 %x \n %y1 = trunc i8 %y
         store @cells[%slot], %x0 \n store @cells[%slot + 2], %y0
         store @cells[%slot + 4], %y1 \n store @cells[%slot + 5], %x1 \n store @cells[%slot + 6], %x1
         store @cells[%slot + 7], %y1
         barrier
         %other = and %y, 504
         %a = load i16 @cells[%other + 2] \n %a32 = sext i32 %a \n put %a32
         %b = load i16 @cells[%other + 4] \n %b32 = zext i32 %b \n put %b32
         %place = and %x, 2046
         %c = load i16 @inputs[%place] \n %c32 = zext i32 %c \n put %c32
         %d = load i16 @inputs[%place + 2] \n %d32 = zext i32 %d \n put %d32
         %e = load i16 @inputs[%place + 4] \n %e32 = zext i32 %e \n put %e32",
    )
    .gives(|it| {
        let other = it.workgroup().start + (it.y & 504) / 8;
        let (x, y) = (it.input(other), it.input(other ^ 1));
        let half = |at: u32| it.input(at / 4) >> (at % 4 * 8) & 0xffff;
        let gathered = [0, 2, 4].map(|beyond| half((it.x & 2046) + beyond));
        it.put_all([y as i16 as u32, y & 0xff | (x & 0xff) << 8].into_iter().chain(gathered));
    })
    .also_unchecked()
}

fn small_tables() -> Case {
    Each::wgsl(
        "enable f16;
         var<workgroup> few: array<u32, 5>; var<workgroup> many: array<u32, 64>; var<workgroup> halves: array<f16, 32>;
         const PRIMES = array(2u, 3u, 5u, 7u, 11u, 13u, 17u, 19u, 23u, 29u, 31u, 37u, 41u, 43u, 47u, 53u, 59u, 61u);
         ---
         if local < 5 { few[local] = local * 9; }
         if local < 32 { halves[local] = f16(local); }
         many[local] = x;
         workgroupBarrier();
         put(few[y % 5]); put(many[y & 63]); put(u32(halves[x >> 27])); put(PRIMES[x % 18]);",
    )
    .gives(|it| {
        let prime = (2..).filter(|n| (2..*n).all(|factor| n % factor != 0)).nth(it.x as usize % 18).unwrap();
        it.put_all([it.y % 5 * 9, it.input(it.me / 64 * 64 + it.y % 64), it.x >> 27, prime]);
    })
}

/// The fields that are not stored keep their values, and so do the records of inactive lanes.
fn records_with_gaps() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> records: array<array<u32, 8>>;
         ---
         if (x & 5) != 0 { records[me][1] = x; records[me][2] = 2; records[me][4] = 4; records[me][5] = 5; records[me][7] = me; }",
    )
    .gives(|_| {})
    .buffer(2, &[9_u32; 8 * 128 - 3])
    .expect(2, |_| {
        let record = |(&x, me): (&u32, u32)| if x & 5 == 0 { [9; 8] } else { [9, x, 2, 9, 4, 5, 9, me] };
        inputs().iter().zip(0..).flat_map(record).take(8 * 128 - 3).collect()
    })
}

fn flipped_lanes() -> Case {
    Each::wgsl(
        "var<workgroup> cells: array<u32, 64>;
         ---
         put(inputs[me ^ 5]); put(inputs[me ^ 43]);
         if (x & 1) != 0 { cells[local ^ 19] = x; }
         workgroupBarrier();
         put(cells[local]);",
    )
    .gives(|it| {
        let stored = it.input(it.me ^ 19);
        it.put_all([it.input(it.me ^ 5), it.input(it.me ^ 43), stored * (stored & 1)]);
    })
}

/// Each invocation that takes part gets a range of its own, and the ranges leave no gap.
fn places_from_a_counter() -> Case {
    let total = || inputs()[..128].iter().map(|x| x & 3).sum::<u32>();
    Each::wgsl(
        "struct List { length: atomic<u32>, items: array<atomic<u32>> }
         @group(0) @binding(2) var<storage, read_write> list: List;
         ---
         if (x & 3) != 0 {
             let start = atomicAdd(&list.length, x & 3);
             for (var i = 0u; i < (x & 3); i++) { atomicAdd(&list.items[start + i], 1); }
         }",
    )
    .gives(|_| {})
    .buffer(2, &[0_u32; 400])
    .expect(2, move |_| [total()].into_iter().chain((0..399).map(|place| u32::from(place < total()))).collect())
}

/// Records of odd sizes at random places, the last of which are partly or wholly outside the buffer.
fn scattered_records() -> Case {
    Each::wgsl(
        "let small = (x % 203) * 3; let large = (y % 30) * 21; let shared_by_four = (inputs[me / 4] % 90) * 7;
         put(inputs[small]); put(inputs[small + 2]); put(inputs[small + 1]);
         if (x & 6) != 0 { for (var i = 0u; i < 21; i += 2) { put(inputs[large + i]); } }
         put(inputs[shared_by_four + 3]);",
    )
    .gives(|it| {
        let (small, large) = (it.x % 203 * 3, it.y % 30 * 21);
        it.put_all([0, 2, 1].map(|field| it.input(small + field)));
        let fields: Vec<u32> =
            (0..21).step_by(2).filter(|_| it.x & 6 != 0).map(|field| it.input(large + field)).collect();
        it.put_all(fields);
        it.put(it.input(it.input(it.me / 4) % 90 * 7 + 3));
    })
}

/// A tile with a gap after each row, written along its rows and read down its columns.
fn padded_tile_of_halves() -> Case {
    Each::wgsl(
        "enable f16;
         var<workgroup> tile: array<vec2h, 16 * 17>;
         ---
         for (var i = 0u; i < 4; i++) {
             tile[local / 4 * 17 + local % 4 * 4 + i] = vec2h(f16((x >> (4 * i)) & 7), f16((x >> (4 * i + 16)) & 7));
         }
         workgroupBarrier();
         var sums = vec2h();
         for (var i = 0u; i < 16; i++) {
             let a = tile[local % 8 * 34 + i]; let b = tile[local / 8 * 17 + i];
             sums = fma(a, b, sums); sums += a.yx * b;
         }
         put(u32(sums.x)); put(u32(sums.y));",
    )
    .gives(|it| {
        let cell = |row: u32, i: u32| {
            [0, 16].map(|shift| it.input(it.me / 64 * 64 + row * 4 + i / 4) >> (i % 4 * 4 + shift) & 7)
        };
        let products = (0..16).map(|i| (cell(it.me % 8 * 2, i), cell(it.me % 64 / 8, i)));
        let sums = [0, 1].map(|half| products.clone().map(|(a, b)| (a[0] + a[1]) * b[half]).sum::<u32>());
        it.put_all(sums);
    })
}

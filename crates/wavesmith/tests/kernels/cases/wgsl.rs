//! What WGSL defines beyond the SPIR-V that it becomes.

use wavesmith::FloatMode;

use crate::harness::{Case, Each, cases};

cases! {
    pointers_to_parts,
    pointers_into_buffers,
    parts_of_values_are_indexed,
    order_of_evaluation,
    swizzle_assignment,
    variables_start_as_zero_in_each_round,
    a_let_is_not_a_constant,
    return_only_from_a_loop,
    not_a_number,
    packing_rounds_halves_up,
    the_exponent_of_a_half,
    an_aligned_member_aligns_its_struct,
    overrides_in_initialisers_and_guards,
    linear_indices_and_subgroups,
    buffer_views,
    buffer_views_of_halves,
}

fn pointers_to_parts() -> Case {
    Each::wgsl(
        "struct Span { low: u32, high: array<u32, 3> }
         var<private> kept: Span;
         fn raise(bound: ptr<function, u32>, to: u32) { *bound = max(*bound, to); }
         fn raise_one(span: ptr<function, Span>, at: u32, to: u32) { raise(&span.high[at], to); }
         fn add(to: ptr<private, u32>, n: u32) { *to += n; }
         ---
         var span = Span(7, array(1, 2, 3));
         raise(&span.low, x);
         raise_one(&span, me % 3, y);
         add(&kept.high[me % 3], x);
         add(&kept.low, y);
         put(span.low); put(span.high[me % 3]); put(span.high[(me + 1) % 3]); put(kept.high[me % 3] ^ kept.low);",
    )
    .gives(|it| it.put_all([it.x.max(7), it.y.max(it.me % 3 + 1), (it.me + 1) % 3 + 1, it.x ^ it.y]))
    .beyond_naga()
}

fn pointers_into_buffers() -> Case {
    Each::wgsl(
        "fn from_end(all: ptr<storage, array<u32>>, back: u32) -> u32 { return all[arrayLength(all) - 1 - back]; }
         fn read(one: ptr<storage, u32>) -> u32 { return *one; }
         ---
         put(from_end(&inputs, me)); put(read(&inputs[me + 2]));",
    )
    .gives(|it| it.put_all([it.input(599 - it.me), it.input(it.me + 2)]))
    .beyond_naga()
}

fn parts_of_values_are_indexed() -> Case {
    Each::wgsl(
        "struct Grid { tag: u32, rows: array<array<u32, 2>, 2> }
         fn corner(grid: Grid, at: u32) -> u32 { return grid.rows[1][at]; }
         ---
         let at = me & 1;
         for (var round = 0u; round < 2; round++) {
             let grid = Grid(9, array(array(x, round), array(y, 7)));
             if x > y { put(grid.rows[0][at]); } else { put(grid.rows[0][1 - at]); }
             put(grid.rows[1][at]); put(grid.rows[at][0]); put(corner(grid, at));
         }
         let fixed = Grid(9, array(array(1, 2), array(3, 4)));
         let zero = Grid();
         put(fixed.rows[1][at]); put(zero.rows[1][at]);",
    )
    .gives(|it| {
        let at = it.me as usize & 1;
        for round in 0..2 {
            let rows = [[it.x, round], [it.y, 7]];
            it.put_all([rows[0][if it.x > it.y { at } else { 1 - at }], rows[1][at], rows[at][0], rows[1][at]]);
        }
        it.put_all([[3, 4][at], 0]);
    })
}

fn order_of_evaluation() -> Case {
    Each::wgsl(
        "var<private> n: u32;
         fn next() -> u32 { n++; return n; }
         ---
         n = x % 100;
         put(n + next() * 1000);
         n += next();
         put(n);
         var slots: array<u32, 2>;
         n = 0;
         slots[next()] = next();
         put(slots[1]);
         put(u32(x > y && next() > 0) + n);",
    )
    .gives(|it| {
        let n = it.x % 100;
        it.put_all([n + (n + 1) * 1000, 2 * n + 3, 2, if it.x > it.y { 4 } else { 2 }]);
    })
    .beyond_naga()
}

fn swizzle_assignment() -> Case {
    Each::wgsl(
        "var v = vec4(1u, 2, 3, 4);
         v.wx = vec2(x, y);
         v.xy = v.yx;
         v.zyx.xz *= 10;
         v.zx[me & 1]++;
         put(v.x); put(v.y); put(v.z); put(v.w);",
    )
    .gives(|it| it.put_all([20 + (it.me & 1), it.y, 31 - (it.me & 1), it.x]))
    .beyond_naga()
}

fn variables_start_as_zero_in_each_round() -> Case {
    Each::wgsl(
        "for (var i = 0u; i < 3; i++) { var a: array<u32, 3>; var n: u32; put(a[me % 3] + n); a[i] = x; n = y; }",
    )
    .gives(|it| it.put_all([0; 3]))
}

fn a_let_is_not_a_constant() -> Case {
    Each::wgsl(
        "let zero = 0u; let far = 33u;
         put(x / zero); put(x % zero); put(x << far); put(extractBits(x, far - 5, far));",
    )
    .gives(|it| it.put_all([it.x, 0, it.x << 1, it.x >> 28]))
    .beyond_naga()
}

fn return_only_from_a_loop() -> Case {
    Each::wgsl("fn top(n: u32) -> u32 { var m = n; loop { if m < 16 { return m; } m /= 16; } } --- put(top(x));")
        .gives(|it| it.put(it.x >> (it.x.max(1).ilog2() / 4 * 4)))
        .beyond_naga()
}

fn not_a_number() -> Case {
    Each::wgsl(
        "let nan = bitcast<f32>(x | 0x7fc00000);
         put(u32(nan != nan)); put(u32(nan == nan)); put(u32(bool(nan))); puti(i32(nan)); put(u32(nan));
         putf(bitcast<f32>(0x7f800000u));",
    )
    .gives(|it| it.put_all([1, 0, 1, 0, 0, f32::INFINITY.to_bits()]))
    .only_in(&[FloatMode::Strict, FloatMode::Default])
    .beyond_naga()
}

fn packing_rounds_halves_up() -> Case {
    Each::wgsl("let half = f32(me / 1000) - 0.5; put(pack4x8snorm(vec4(half, 0, 0, -half))); put(pack2x16snorm(vec2(half, 0)));")
        .gives(|it| it.put_all([0x4000_00c1, 0xc001]))
        .beyond_naga()
}

fn the_exponent_of_a_half() -> Case {
    Case::wgsl(
        "enable f16;
         @group(0) @binding(0) var<storage, read_write> n: i32;
         @compute @workgroup_size(1) fn main() { n = frexp(f16(n) * 0x1.0p2h).exp; }",
    )
    .buffer(0, &[8_u32])
    .expect(0, |_| vec![6])
    .beyond_naga()
}

fn an_aligned_member_aligns_its_struct() -> Case {
    Case::wgsl(
        "struct Inner { @align(16) value: u32 }
         struct Outer { tag: u32, inner: array<Inner, 2> }
         @group(0) @binding(0) var<storage, read_write> outer: Outer;
         @compute @workgroup_size(1) fn main() { outer = Outer(1, array(Inner(2), Inner(3))); }",
    )
    .buffer(0, &[9_u32; 12])
    .expect(0, |_| vec![1, 9, 9, 9, 2, 9, 9, 9, 3, 9, 9, 9])
    .beyond_naga()
}

fn overrides_in_initialisers_and_guards() -> Case {
    Each::wgsl(
        "override tile = 8u;
         override tiled = tile != 0 && 64 % tile == 0;
         override weight = 0.25;
         var<private> start = vec2(tile + 1, 2);
         ---
         var blend = mix(0.0, 8.0, weight);
         let gaps = tile;
         put(u32(tiled)); putf(blend); put(start.x); put(x / gaps);",
    )
    .gives(|it| it.put_all([0, 2_f32.to_bits(), 1, it.x]))
    .options(|options| options.specialise("tile", 0))
    .beyond_naga()
}

fn linear_indices_and_subgroups() -> Case {
    Case::wgsl(
        "enable subgroups;
         struct Ids { @builtin(global_invocation_index) all: u32, @builtin(workgroup_index) group: u32 }
         @group(0) @binding(0) var<storage, read_write> out: array<u32>;
         @compute @workgroup_size(2, 2) fn main(ids: Ids, @builtin(subgroup_invocation_id) lane: u32) {
             out[ids.all] = 100 * ids.group + 10 * lane + u32(subgroupElect());
         }",
    )
    .groups([2, 2, 1])
    .buffer(0, &[0_u32; 16])
    .expect(0, |_| {
        let word = |x: u32, y: u32| 100 * (y / 2 * 2 + x / 2) + 10 * (y % 2 * 2 + x % 2) + u32::from((x | y) & 1 == 0);
        (0..16).map(|n| word(n % 4, n / 4)).collect()
    })
    .beyond_naga()
}

fn buffer_views() -> Case {
    Case::wgsl(
        "struct Tail { count: u32, pairs: array<vec2u> }
         @group(0) @binding(0) var<storage, read_write> bytes: buffer;
         var<workgroup> scratch: buffer<32>;
         fn any_length(p: ptr<workgroup, buffer>) -> u32 { return bufferLength(p); }
         fn short_length(p: ptr<workgroup, buffer<8>>) -> u32 { return any_length(p); }
         @compute @workgroup_size(1) fn main() {
             let tail = bufferView<Tail>(&bytes, *bufferView<i32>(&bytes, 0));
             tail.count = arrayLength(&tail.pairs);
             *bufferView<vec2f>(&scratch, 8) = vec2(1, 2);
             tail.pairs[0] = bufferView<array<vec2u, 2>>(&scratch, 0)[1].yx;
             tail.pairs[1] = vec2(any_length(&scratch), short_length(&scratch));
             *bufferView<u32>(&bytes, 4) = arrayLength(bufferArrayView<array<u32>>(&bytes, 4, 12));
         }",
    )
    .buffer(0, &[11_u32, 9, 9, 9, 9, 9, 9, 9])
    .expect(0, |_| vec![11, 3, 2, 9, 2_f32.to_bits(), 1_f32.to_bits(), 32, 8])
    .beyond_naga()
}

fn buffer_views_of_halves() -> Case {
    Case::wgsl(
        "enable f16;
         @group(0) @binding(0) var<storage, read_write> bytes: buffer<8>;
         @compute @workgroup_size(1) fn main() {
             *bufferView<f16>(&bytes, 2) = 2;
             *bufferView<u32>(&bytes, 4) = *bufferView<u32>(&bytes, 0) + 1;
         }",
    )
    .buffer(0, &[0x1111_2222_u32, 0])
    .expect(0, |_| vec![0x4000_2222, 0x4000_2223])
    .beyond_naga()
}

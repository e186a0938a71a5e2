//! Kinds of fault that other compilers have shipped. `docs/internals/testing.md` lists those that other topics cover.

use half::f16;
use wavesmith::FloatMode;

use crate::harness::{Case, Each, Invocation, cases, inputs};

cases! {
    a_narrow_product_that_wraps_bounds_nothing,
    nan_in_min_max_and_clamp, nan_in_n_clamp, spills_where_no_lane_is_on, division_at_the_edges, proofs_end_with_their_guard,
    precise_narrow_floats, compensated_sum, precise_compensated_sum, inactive_lanes_and_addresses, zeroing_comes_first,
    reconvergence_after_a_called_loop, chained_scan, exits_from_several_loops, run_once_loops, huge_kernel,
}

/// Copies of `line`, in which `#` counts up from 0.
fn repeat(count: u32, line: &str) -> String {
    (0..count).map(|n| line.replace('#', &n.to_string()) + "\n").collect()
}

/// Three numbers, the infinities, a quiet NaN of each sign, and a signalling one.
const SPECIAL: [u32; 8] =
    [0xc020_0000, 0x3f00_0000, 0x4040_0000, 0x7f80_0000, 0xff80_0000, 0x7fc0_0000, 0xffc0_0001, 0x7fa0_0000];

/// `a` if it `wins` over `b`, or if `b` is a NaN.
fn choose(a: f32, b: f32, wins: fn(&f32, &f32) -> bool) -> f32 {
    if b.is_nan() || wins(&a, &b) { a } else { b }
}

fn clamp(x: f32, low: f32, high: f32) -> f32 {
    choose(choose(x, low, f32::gt), high, f32::lt)
}

/// Each of 512 invocations has another three of the values. The last is the same in all of a workgroup.
fn special_operands(it: &Invocation) -> [f32; 3] {
    [0, 3, 6].map(|shift| f32::from_bits(SPECIAL[it.me as usize >> shift & 7]))
}

/// A NaN is dropped, whether its operand varies, is uniform or is beside a constant, and at each width.
fn nan_in_min_max_and_clamp() -> Case {
    Each::glsl(
        "layout(binding = 2) readonly buffer Special { float special[8]; };
         ---
         float a = special[me & 7], b = special[me >> 3 & 7], c = special[gl_WorkGroupID.x];
         putf(clamp(a, b, c)); putf(clamp(c, a, b)); putf(clamp(b, c, a));
         putf(clamp(a, 0.0, 1.0)); putf(clamp(c, 0.0, 1.0)); putf(clamp(1.0, a, b)); putf(clamp(a, -1.0, b));
         putf(float(clamp(float16_t(a), float16_t(b), float16_t(c)))); putf(float(clamp(double(a), double(b), double(c))));
         putf(min(a, c)); putf(min(c, a)); putf(min(a, 1.0)); putf(min(min(a, b), c));
         putf(max(a, c)); putf(max(c, a)); putf(max(1.0, a)); putf(max(max(a, b), c));
         putf(max(min(a, 1.0), 0.25));",
    )
    .groups(8)
    .gives(|it| {
        let [a, b, c] = special_operands(it);
        let triples = [[a, b, c], [c, a, b], [b, c, a], [a, 0.0, 1.0], [c, 0.0, 1.0], [1.0, a, b], [a, -1.0, b]];
        for [x, low, high] in triples.into_iter().chain([[a, b, c]; 2]) {
            it.put_float(clamp(x, low, high));
        }
        for wins in [f32::lt, f32::gt] {
            for [x, y] in [[a, c], [c, a], [a, 1.0], [choose(a, b, wins), c]] {
                it.put_float(choose(x, y, wins));
            }
        }
        it.put_float(choose(choose(a, 1.0, f32::lt), 0.25, f32::gt));
    })
    .buffer(2, &SPECIAL)
    .only_in(&[FloatMode::Strict, FloatMode::Default])
}

/// `NClamp` is there to handle NaNs, so it does in `fast` too.
fn nan_in_n_clamp() -> Case {
    Each::assembly(
        "---
         %kept    = OpConstant %u32 0x80400000
         %inf     = OpConstant %u32 0x7f800000
         ---
         %z       = OpShiftLeftLogical %u32 %x %3
         %xk      = OpBitwiseAnd %u32 %x %kept \n %xb = OpBitwiseOr %u32 %xk %inf \n %a = OpBitcast %f32 %xb
         %yk      = OpBitwiseAnd %u32 %y %kept \n %yb = OpBitwiseOr %u32 %yk %inf \n %b = OpBitcast %f32 %yb
         %zk      = OpBitwiseAnd %u32 %z %kept \n %zb = OpBitwiseOr %u32 %zk %inf \n %c = OpBitcast %f32 %zb
         %clamped = OpExtInst %f32 %glsl NClamp %a %b %c
         %result  = OpBitcast %u32 %clamped",
    )
    .groups(4)
    .gives(|it| {
        let [a, b, c] = [it.x, it.y, it.x << 3].map(|bits| f32::from_bits(bits & 0x8040_0000 | 0x7f80_0000));
        it.put_float(clamp(a, b, c));
    })
}

/// Pressure peaks in a branch that no lane takes, in one that all take, and as the last lanes leave a loop. A value that
/// is stored or reloaded under an empty mask is lost.
fn spills_where_no_lane_is_on() -> Case {
    const LIVE: u32 = 24;
    let burst = repeat(LIVE, "z = z * 5 + #; let t# = z;") + &repeat(LIVE, "z = (z * 3) ^ t#;");
    Each::wgsl(&format!(
        "var z = x; {before}
         if x == 12345 {{ {burst} put(z); }}
         if x != 12345 {{ {burst} put(z); }} else {{ z = v0; }}
         for (var i = 0u; ; i++) {{ if i == (y & 1) {{ break; }} if i > 5 {{ {burst} }} z ^= v1; }}
         {after} put(z);",
        before = repeat(LIVE, "z = z * 31 + #; let v# = z;"),
        after = repeat(LIVE, "z = (z * 3) ^ v#;"),
    ))
    .gives(|it| {
        let chain = |mut z: u32, factor: u32| {
            Vec::from_iter((0..LIVE).map(|n| {
                z = z.wrapping_mul(factor).wrapping_add(n);
                z
            }))
        };
        let mix = |z: u32, values: &[u32]| values.iter().fold(z, |z, value| z.wrapping_mul(3) ^ value);
        let kept = chain(it.x, 31);
        let burst = chain(kept[kept.len() - 1], 5);
        let z = mix(burst[burst.len() - 1], &burst);
        it.put_all([z, mix(z ^ (kept[1] * (it.y & 1)), &kept)]);
    })
    .only_in(&[FloatMode::Default])
}

/// The widths around those up to which a float quotient or a short multiplier is exact.
const WIDTHS: [u32; 11] = [8, 15, 16, 20, 21, 22, 23, 24, 25, 31, 32];

/// The dividend is known to fit each width, and is its last multiple of the divisor, or one less.
fn division_at_the_edges() -> Case {
    const DIVISORS: [u32; 8] = [1, 3, 7, 41, 255, 4097, 0xff_ffff, 0x8000_0001];
    // The divisor varies, is uniform, and is constant.
    let divisors = |me: u32| [DIVISORS[me as usize / 2 % 8] + me / 16, DIVISORS[me as usize / 16], 7];
    let dividend = |me: u32, width: u32, divisor: u32| {
        let most = u32::MAX >> (32 - width);
        (most / divisor).saturating_sub(me % 16 / 4).wrapping_mul(divisor).wrapping_sub(me & 1) & most
    };
    let mut table = Vec::from_iter((0..128).map(|me| divisors(me)[0]).chain(DIVISORS));
    let mut body = "let d = array(table[me], table[128 + id.x / 16], 7u);".to_owned();
    for (width, kind) in WIDTHS.into_iter().flat_map(|width| [0, 1, 2].map(|kind| (width, kind))) {
        let (at, most, unused) = (table.len(), u32::MAX >> (32 - width), 32 - width);
        table.extend((0..128).map(|me| dividend(me, width, divisors(me)[kind])));
        body += &format!(
            "{{ let n = table[{at} + me] & {most}u; put(n / d[{kind}]); puti((i32(~n << {unused}) >> {unused}) / i32(d[{kind}])); }}"
        );
    }
    Each::wgsl(&format!("@group(0) @binding(2) var<storage> table: array<u32>; --- {body}"))
        .size(16)
        .groups(8)
        .gives(move |it| {
            for width in WIDTHS {
                for divisor in divisors(it.me) {
                    let n = dividend(it.me, width, divisor);
                    it.put_all([n / divisor, (((!n << (32 - width)) as i32 >> (32 - width)) / divisor as i32) as u32]);
                }
            }
        })
        .buffer(2, &table)
        .only_in(&[FloatMode::Default])
}

/// What is narrowed under a condition may not be shared with, or hoisted to, where that does not hold. Nor does a loop's
/// first round speak for the later ones.
fn proofs_end_with_their_guard() -> Case {
    let puts = "put(n / d); put(n * d); put(n / 7); putf(f32(n)); put(n & 0xffff); puti(i32(n) % 8);";
    Each::wgsl(&format!(
        "let n = x >> (y & 16); let d = (y >> 24) + 1;
         if n < 0x10000 {{ {puts} }}
         var grown = x & 0xff; var sum = 0u;
         for (var i = 0u; i < 3 + (y & 1); i++) {{
             if n < 0x10000 {{ sum += n / d + n * n; }}
             sum += grown / d + grown * d;
             grown = grown * 0x1001 + 1;
         }}
         put(sum); {puts}"
    ))
    .gives(|it| {
        let (n, d) = (it.x >> (it.y & 16), (it.y >> 24) + 1);
        let results = [n / d, n.wrapping_mul(d), n / 7, (n as f32).to_bits(), n & 0xffff, (n as i32 % 8) as u32];
        if n < 0x10000 {
            it.put_all(results);
        }
        let (mut grown, mut sum) = (it.x & 0xff, 0_u32);
        for _ in 0..3 + (it.y & 1) {
            sum = sum.wrapping_add(if n < 0x10000 { n / d + n * n } else { 0 });
            sum = sum.wrapping_add(grown / d).wrapping_add(grown.wrapping_mul(d));
            grown = grown.wrapping_mul(0x1001).wrapping_add(1);
        }
        it.put(sum);
        it.put_all(results);
    })
}

/// Under `precise`, no rounding is skipped by doing f16 work in f32, or by a fused or mixed-precision instruction.
fn precise_narrow_floats() -> Case {
    Each::glsl(
        "float a = uintBitsToFloat(x >> 9 | 0x3f800000), b = uintBitsToFloat(y >> 9 | 0x3f800000);
         float16_t h = float16_t(a), g = float16_t(b);
         precise float16_t narrow = h * g - float16_t(1.75);
         precise float widened = float(h * g) - 1.75;
         precise float mixed = float(h) * b - 1.75;
         precise float lost = a - float(h);
         precise float from_double = float(double(a) * double(b)) - 1.75;
         putf(float(narrow)); putf(widened); putf(mixed); putf(lost); putf(from_double);",
    )
    .gives(|it| {
        let round = |value: f32| f16::from_f32(value).to_f32();
        let [a, b] = [it.x, it.y].map(|bits| f32::from_bits(bits >> 9 | 0x3f80_0000));
        let (h, g) = (round(a), round(b));
        for value in [round(round(h * g) - 1.75), round(h * g) - 1.75, h * b - 1.75, a - h, a * b - 1.75] {
            it.put_float(value);
        }
    })
}

/// Kahan's sum of up to 40 terms, each of which is too small to change the total by itself.
fn kahan(it: &mut Invocation) {
    let (mut sum, mut correction) = (1e8_f32, 0.0);
    for i in 0..25 + (it.x & 15) {
        let term = (it.input(it.me + i) >> 22) as f32 / 256.0 - correction;
        let total = sum + term;
        (sum, correction) = (total, (total - sum) - term);
    }
    it.put_float(sum);
    it.put_float(correction);
}

fn compensated_sum() -> Case {
    Each::wgsl(
        "var sum = 1e8f; var correction = 0f;
         for (var i = 0u; i < 25 + (x & 15); i++) {
             let term = f32(inputs[me + i] >> 22) * 0.00390625 - correction; let total = sum + term;
             correction = (total - sum) - term; sum = total;
         }
         putf(sum); putf(correction);",
    )
    .gives(kahan)
    .only_in(&[FloatMode::Strict, FloatMode::Default])
}

fn precise_compensated_sum() -> Case {
    Each::glsl(
        "precise float sum = 1e8, correction = 0.0;
         for (uint i = 0; i < 25 + (x & 15); i++) {
             float term = float(inputs[me + i] >> 22) * 0.00390625 - correction, total = sum + term;
             correction = (total - sum) - term; sum = total;
         }
         putf(sum); putf(correction);",
    )
    .gives(kahan)
}

/// Null addresses, uniform and varying, and divisions that trap on x86, in lanes and in whole waves that skip them.
fn inactive_lanes_and_addresses() -> Case {
    Each::ir(
        "region @push = push 16
         %null = load i64 @push[0]
         %good = load i64 @push[8]
         %odd = and %x, 1
         %on = eq %odd, 1
         %base = select %on, %good, %null
         block
           %off = eq %odd, 0
           break 0 if %off
           %word = load i32 %base[%at]
           break %word
         end %loaded
         block
           loop %i = 0, %sum = %loaded
             %zero = trunc i32 %null
             %rounds = mul %x, %zero
             %done = eq %i, %rounds
             break %sum if %done
             %word = load i32 %null[0]
             store %null[4], %word
             %old = atomic add %null[8], 1
             %least = xor %zero, 0x80000000
             %minus = xor %zero, -1
             %overflow = sdiv %least, %minus
             %wide = udiv %good, %null
             %low = trunc i32 %wide
             %a = add %overflow, %low
             %b = add %word, %old
             %c = add %a, %b
             %next = add %i, 1
           continue %next, %c
         end %result
         put %result",
    )
    .gives(|it| it.put(if it.x & 1 == 1 { it.x } else { 0 }))
    .buffer(2, inputs())
    .push(&[0, 0])
    .push_addresses(&[2])
}

/// The kernel's first act is to write, with no barrier, what other waves are to zero. And it reads what they zero.
fn zeroing_comes_first() -> Case {
    Each::wgsl(
        "var<workgroup> cells: array<u32, 1000>; var<workgroup> total: atomic<u32>;
         ---
         cells[999 - local] = x; atomicAdd(&total, 1); put(cells[local * 3]);
         workgroupBarrier();
         put(cells[999 - (local ^ 1)]); put(atomicLoad(&total));
         cells[local * 3] = 9;",
    )
    .size(192)
    .groups(3)
    .gives(|it| it.put_all([0, it.y, 192]))
    .only_in(&[FloatMode::Default])
}

/// Lanes return from different rounds, and by different returns, and are together again at once.
fn reconvergence_after_a_called_loop() -> Case {
    Each::wgsl(
        "fn search(x: u32) -> u32 {
             for (var i = 0u; i < 6; i++) {
                 for (var j = 0u; j < 2; j++) { if ((x >> (4 * i + 2 * j)) & 3) == 0 { return 2 * i + j; } }
             }
             return 12;
         }
         ---
         put(subgroupAdd(search(x)));
         if (y & 1) == 0 { let found = search(y); put(subgroupAdd(1u)); put(subgroupMax(found)); }",
    )
    .gives(|it| {
        let search = |x: u32| (0..12).find(|n| x >> (2 * n) & 3 == 0).unwrap_or(12);
        it.put(it.subgroup().map(|n| search(it.input(n))).sum());
        if it.y & 1 == 0 {
            let found = Vec::from_iter(it.subgroup().map(|n| it.input(n ^ 1)).filter(|y| y & 1 == 0).map(search));
            it.put_all([found.len() as u32, *found.iter().max().unwrap()]);
        }
    })
}

/// A prefix sum in one dispatch. The last invocation polls for the total so far while the others wait at a barrier.
fn chained_scan() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<storage, read_write> totals: array<atomic<u32>>;
         var<workgroup> terms: array<u32, 40>; var<workgroup> carried: u32;
         ---
         terms[local] = x >> 20;
         workgroupBarrier();
         var sum = 0u;
         for (var i = 0u; i <= local; i++) { sum += terms[i]; }
         if local == 39 {
             var before = 0u;
             while before == 0 { before = atomicLoad(&totals[me / 40]); }
             atomicStore(&totals[me / 40 + 1], before + sum);
             carried = before;
         }
         put(workgroupUniformLoad(&carried) + sum);",
    )
    .size(40)
    .groups(12)
    .gives(|it| it.put(1 + (0..=it.me).map(|n| it.input(n) >> 20).sum::<u32>()))
    .buffer(2, &[&[1], &[0_u32; 12][..]].concat())
    .only_in(&[FloatMode::Default])
}

/// From the innermost of three loops, lanes go on with any of them or leave all, and one exit is uniform.
fn exits_from_several_loops() -> Case {
    Each::ir(
        "%limit = load i32 @inputs[172]
         block ^all
           loop %i = 0, %v = %x
             %done = eq %i, 3
             break ^all %v, false if %done
             block ^middle
               loop %j = 0, %v = %v
                 %done = eq %j, 3
                 break ^middle %v if %done
                 block ^inner
                   loop %v = %v
                     %v = mul %v, 1664525
                     %v = add %v, 1013904223
                     %top = lshr %v, 28
                     %odd = eq %j, 1
                     %leave = eq %top, 0
                     break ^all %v, %odd if %leave
                     %leave = ult %top, 3
                     break ^middle %v if %leave
                     %leave = ult %top, 10
                     break ^inner %v if %leave
                     %both = mul %i, %j
                     %leave = ult %limit, %both
                     break ^all %j, true if %leave
                   continue %v
                 end %v
                 %v = xor %v, %j
                 %j = add %j, 1
               continue %j, %v
             end %v
             %v = add %v, %i
             %i = add %i, 1
           continue %i, %v
         end %v, %flag
         %flag = select %flag, 1, 0
         put %v
         put %flag",
    )
    .gives(|it| {
        let (mut v, limit) = (it.x, it.input(43));
        for i in 0..3 {
            'middle: for j in 0..3 {
                loop {
                    v = v.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                    match v >> 28 {
                        0 => return it.put_all([v, (j == 1).into()]),
                        1..3 => break 'middle,
                        3..10 => break,
                        _ if limit < i * j => return it.put_all([j, 1]),
                        _ => {}
                    }
                }
                v ^= j;
            }
            v = v.wrapping_add(i);
        }
        it.put_all([v, 0]);
    })
}

/// Loops that only give `break` and `continue` somewhere to go, as inliners and macros write them. Lanes still
/// reconverge at their ends.
fn run_once_loops() -> Case {
    Each::wgsl(
        "var v = 0u;
         loop {
             if (x & 1) == 0 { v = 1; break; }
             loop { if (x & 2) == 0 { continue; } v += 2; continuing { v += 4; break if true; } }
             put(subgroupAdd(1u));
             switch 0 { default: { if (x & 4) == 0 { break; } v += 8; } }
             for (var once = true; once; once = false) { if (x & 8) == 0 { continue; } v += 16; }
             break;
         }
         put(subgroupAdd(v));",
    )
    .gives(|it| {
        if it.x & 1 != 0 {
            it.put(it.subgroup().map(|n| it.input(n) & 1).sum());
        }
        let v = |x: u32| if x & 1 == 0 { 1 } else { 4 + (x & 2) + 2 * (x & 12) };
        it.put(it.subgroup().map(|n| v(it.input(n))).sum());
    })
}

/// A divergent loop whose code is longer than the 128 KiB that an AMD branch reaches.
fn huge_kernel() -> Case {
    const STEPS: u32 = 220;
    let step =
        "%d = lshr %v, 29 \n %d = add %d, # \n %q = udiv %v, %d \n %v = mul %v, 0x9e3779b97f4a7c15 \n %v = add %v, %q";
    Each::ir(&format!(
        "%v = zext i64 %x
         %rounds = and %y, 1
         block
           loop %i = 0, %v = %v
             %done = ult %rounds, %i
             break %v if %done
             {}
             %i = add %i, 1
           continue %i, %v
         end %v
         %low = trunc i32 %v
         put %low",
        repeat(STEPS, step)
    ))
    .size(8)
    .groups(1)
    .gives(|it| {
        let step = |v: u64, n: u32| {
            let quotient = v.checked_div((v >> 29) + u64::from(n)).unwrap_or(u64::MAX);
            v.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(quotient)
        };
        it.put((0..=it.y & 1).flat_map(|_| 0..STEPS).fold(it.x.into(), step) as u32);
    })
    .slow()
}

fn a_narrow_product_that_wraps_bounds_nothing() -> Case {
    Each::glsl(
        "uint16_t h = uint16_t(x); uint8_t b = uint8_t(y);
         if (uint16_t(h << 12) < 0x8000us) put(uint(h) >> 4);
         if (uint8_t(b * uint8_t(24)) < uint8_t(128)) put(uint(b) >> 3);",
    )
    .gives(|it| {
        let (h, b) = (it.x as u16, it.y as u8);
        it.put_all((h << 12 < 0x8000).then_some(u32::from(h >> 4)));
        it.put_all((b.wrapping_mul(24) < 128).then_some(u32::from(b >> 3)));
    })
}

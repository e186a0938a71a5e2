//! Control flow, and values that cross it.

use std::fmt::Write;

use crate::harness::{Case, Each, cases, inputs};

cases! {
    large_uniform_switches,
    bool_leaves_loop, uniform_leaves_loop, tangled_flow, calls_and_early_returns, continuing_block, short_circuits,
    parameters_rotate, uniform_inside_divergent, divergent_merge_of_uniforms, sparse_switch, long_loop, guarded_faults,
    pressure, switch_falls_through, out_parameters, dominating_values, wide_switch, few_lanes_in_long_loops,
    variables_outlast_their_loops,
}

/// A boolean keeps the value that it had when its own lane left.
fn bool_leaves_loop() -> Case {
    Each::wgsl(
        "var odd = false; var seen = false; var last: bool;
         for (var i = 0u; ; i++) {
             last = (i & 1) == 0;
             if i == x % 11 { break; }
             odd = !odd;
             if ((x >> i) & 1) == 0 { continue; }
             seen = seen != (i > 2);
         }
         put(u32(odd)); put(u32(seen)); put(u32(last));",
    )
    .gives(|it| {
        let rounds = it.x % 11;
        it.put_all([rounds & 1, (3..rounds).map(|i| it.x >> i & 1).sum::<u32>() & 1, !rounds & 1]);
    })
}

/// What is uniform inside a loop is not uniform after a divergent exit.
fn uniform_leaves_loop() -> Case {
    Each::wgsl(
        "var i = 0u; var loaded: u32;
         for (; ; i++) {
             loaded = inputs[i];
             if i >= (x & 15) { break; }
         }
         put(inputs[i + 1]); put(loaded); put(me + i);",
    )
    .gives(|it| {
        let i = it.x & 15;
        it.put_all([it.input(i + 1), it.input(i), it.me + i]);
    })
}

fn walk(x: u32) -> u32 {
    let mut sum = 0;
    for i in 0..6 {
        for j in 0..x >> i & 3 {
            sum = match (x >> (2 * i + j)) % 6 {
                0 => (sum + 1) * 3,
                1 => sum * 3,
                2 => continue,
                3 if sum > 40 => return sum + 1000,
                _ => sum + i + j,
            };
            if sum % 7 == 6 {
                break;
            }
            sum += 2;
        }
    }
    sum
}

/// Nested break, continue and return, in a workgroup that fills no whole wave.
fn tangled_flow() -> Case {
    Each::wgsl(
        "fn walk(x: u32) -> u32 {
             var sum = 0u;
             for (var i = 0u; i < 6; i++) {
                 for (var j = 0u; j < ((x >> i) & 3); j++) {
                     let arm = (x >> (2 * i + j)) % 6;
                     switch arm {
                         case 0, 1: { sum = (sum + u32(arm == 0)) * 3; }
                         case 2: { continue; }
                         default: { if arm == 3 && sum > 40 { return sum + 1000; } sum += i + j; }
                     }
                     if sum % 7 == 6 { break; }
                     sum += 2;
                 }
             }
             return sum;
         }
         ---
         put(walk(x));",
    )
    .size(50)
    .gives(|it| it.put(walk(it.x)))
}

fn switch_falls_through() -> Case {
    Each::glsl(
        "uint walk(uint x) {
             uint sum = 0;
             for (uint i = 0; i < 6; i++) {
                 for (uint j = 0; j < (x >> i & 3); j++) {
                     switch ((x >> 2 * i + j) % 6) {
                     case 0: sum += 1;
                     case 1: sum *= 3; break;
                     case 2: continue;
                     case 3: if (sum > 40) return sum + 1000;
                     default: sum += i + j;
                     }
                     if (sum % 7 == 6) break;
                     sum += 2;
                 }
             }
             return sum;
         }
         ---
         put(walk(x));
         uint trail = 0;
         switch (y & 7) { case 5: trail += 1; default: trail += 2; case 1: trail += 4; break; case 2: case 3: trail = 8; }
         put(trail);",
    )
    .size(50)
    .gives(|it| it.put_all([walk(it.x), [6, 4, 8, 8, 6, 7, 6, 6][it.y as usize & 7]]))
}

fn calls_and_early_returns() -> Case {
    Each::wgsl(
        "fn take_bit(bits: ptr<function, u32>) -> bool { let low = *bits & 1; *bits >>= 1; return low != 0; }
         fn first_set(bits: ptr<function, u32>) -> u32 {
             for (var i = 0u; i < 3; i++) { if take_bit(bits) { return i; } }
             return 9;
         }
         ---
         var bits = x;
         put(first_set(&bits));
         if y % 3 == 0 { return; }
         put(first_set(&bits)); put(bits);",
    )
    .gives(|it| {
        let mut bits = it.x;
        let mut first_set = || {
            let zeros = bits.trailing_zeros();
            bits >>= (zeros + 1).min(3);
            if zeros < 3 { zeros } else { 9 }
        };
        it.put(first_set());
        if !it.y.is_multiple_of(3) {
            it.put(first_set());
            it.put(bits);
        }
    })
}

fn continuing_block() -> Case {
    Each::wgsl(
        "var i = 0u; var sum = 0u;
         loop {
             let bit = (x >> i) & 1;
             if bit == 0 { continue; }
             sum += i;
             continuing { i += 1 + bit; break if i > (y & 15); }
         }
         put(i); put(sum);",
    )
    .gives(|it| {
        let (mut i, mut sum) = (0, 0);
        while i <= it.y & 15 {
            let bit = it.x >> i & 1;
            sum += bit * i;
            i += 1 + bit;
        }
        it.put_all([i, sum]);
    })
}

fn short_circuits() -> Case {
    Each::wgsl(
        "var<private> asked: u32;
         fn bit(x: u32, n: u32) -> bool { asked |= 1u << n; return ((x >> n) & 1) != 0; }
         ---
         put(u32((bit(x, 0) && bit(x, 1)) || (!bit(x, 2) && (bit(x, 3) || bit(x, 4))))); put(asked);",
    )
    .gives(|it| {
        let mut asked = 0;
        let mut bit = |n: u32| {
            asked |= 1 << n;
            it.x >> n & 1 != 0
        };
        let result = bit(0) && bit(1) || !bit(2) && (bit(3) || bit(4));
        it.put_all([result.into(), asked]);
    })
}

/// Cycles of copies on a back edge, in every register file.
fn parameters_rotate() -> Case {
    Each::wgsl(
        "var a = x; var b = y; var c = me; var s = inputs[0]; var t = inputs[1]; var p = x < y; var q = me > 40;
         for (var i = 0u; i < (x & 7); i++) {
             let old = a; a = b; b = c; c = old;
             let uniform_old = s; s = t; t = uniform_old;
             let bool_old = p; p = q; q = bool_old;
         }
         put(a); put(b); put(c); put(s); put(u32(p));",
    )
    .gives(|it| {
        let mut values = [it.x, it.y, it.me];
        values.rotate_left((it.x & 7) as usize % 3);
        it.put_all(values);
        it.put_all([it.input(it.x & 1), [it.x < it.y, it.me > 40][it.x as usize & 1].into()]);
    })
}

fn uniform_inside_divergent() -> Case {
    Each::wgsl(
        "var sum = 0u;
         if (x & 1) == 0 {
             for (var i = 0u; i < 8 + (inputs[0] & 3); i++) {
                 if (inputs[i] & 1) == 0 { sum ^= inputs[i]; continue; }
                 if ((y >> i) & 7) == 0 { break; }
                 if i == 9 { put(7); return; }
                 sum += i;
             }
         } else if inputs[2] > inputs[3] { sum = 1; } else { sum = 2; }
         put(sum);",
    )
    .gives(|it| {
        if it.x & 1 != 0 {
            return it.put(if it.input(2) > it.input(3) { 1 } else { 2 });
        }
        let mut sum = 0;
        for i in 0..8 + (it.input(0) & 3) {
            match it.input(i) {
                even if even & 1 == 0 => sum ^= even,
                _ if it.y >> i & 7 == 0 => break,
                _ if i == 9 => return it.put(7),
                _ => sum = sum.wrapping_add(i),
            }
        }
        it.put(sum);
    })
}

/// Uniform and affine values stop being so when lanes choose between them.
fn divergent_merge_of_uniforms() -> Case {
    Each::wgsl(
        "var index = me; var scale = 3u; var flag = true;
         if (x & 4) != 0 { index = me + 9; scale = inputs[1]; flag = inputs[0] == 0; put(1); } else { put(2); }
         put(inputs[index]); put(scale); put(u32(flag));",
    )
    .gives(|it| match it.x & 4 {
        0 => it.put_all([2, it.x, 3, 1]),
        _ => it.put_all([1, it.input(it.me + 9), it.input(1), (it.input(0) == 0).into()]),
    })
}

fn sparse_switch() -> Case {
    Each::wgsl(
        "fn pick(key: i32, x: u32) -> u32 {
             switch key {
                 case -4: { return 1; }
                 case -1, 2: { if (x & 64) != 0 { break; } return 2; }
                 case 0, default: { return 3; }
                 case 3: {}
             }
             return 4;
         }
         ---
         put(pick(i32(x) >> 29, x)); put(pick(i32(me / 64) * 3 - 1, x));",
    )
    .gives(|it| {
        for key in [it.x as i32 >> 29, (it.me / 64 * 3) as i32 - 1] {
            it.put(match key {
                -4 => 1,
                -1 | 2 if it.x & 64 == 0 => 2,
                -1 | 2 | 3 => 4,
                _ => 3,
            });
        }
    })
}

/// No loop is cut short.
fn long_loop() -> Case {
    Each::wgsl("var v = x; for (var left = 66000 + (x & 7); left > 0; left--) { v = v * 1664525 + 7; } put(v);")
        .size(2)
        .gives(|it| it.put((0..66000 + (it.x & 7)).fold(it.x, |v, _| v.wrapping_mul(1_664_525).wrapping_add(7))))
        .slow()
}

/// Work that would trap, or read far outside a buffer, in the lanes and waves that skip it.
fn guarded_faults() -> Case {
    Each::wgsl(
        "@group(0) @binding(2) var<uniform> given: vec2u;
         ---
         let zero = given.x; let far = given.y; let divisor = x & 3;
         var result = 1u;
         if divisor != 0 { result = x / divisor + u32(i32(x) / -i32(divisor + 1)); }
         if x * zero != 0 { result += inputs[far] + far / zero; }
         let index = select(far, x & 63, divisor == 1);
         if divisor == 1 { result += inputs[index]; }
         put(result);",
    )
    .gives(|it| {
        let divisor = it.x & 3;
        let signed = (it.x as i32).wrapping_div(-1 - divisor as i32);
        let result = it.x.checked_div(divisor).map_or(1, |quotient| quotient.wrapping_add_signed(signed));
        it.put(result.wrapping_add(if divisor == 1 { it.input(it.x & 63) } else { 0 }));
    })
    .buffer(2, &[0, 0x3fff_fff0_u32])
    .also_unchecked()
}

/// More vectors, scalars and masks than any target has registers stay live across a divergent loop and a barrier.
fn pressure() -> Case {
    const VECTORS: u32 = 70;
    const SCALARS: u32 = 40;
    const MASKS: u32 = 20;
    let repeat = |count: u32, line: &str| {
        (0..count).fold(String::new(), |mut text, n| {
            writeln!(text, "{}", line.replace('#', &n.to_string())).unwrap();
            text
        })
    };
    let source = [
        "var<workgroup> exchange: array<u32, 64>; \n --- \n var z = x; var seed = inputs[0];",
        &repeat(VECTORS, "z = z * 31 + #; var v# = z;"),
        &repeat(SCALARS, "seed = (seed * 17) ^ #; let s# = seed;"),
        &repeat(MASKS, "var m# = ((z >> #) & 1) != 0;"),
        "for (var i = 0u; i < (x & 3); i++) { if (z & 16) != 0 {",
        &repeat(VECTORS, "v# ^= z; z = v# * 5 + 1;"),
        "} else {",
        &repeat(SCALARS, "z = z * 3 + s#;"),
        "}",
        &repeat(MASKS, "m# = m# != (((z >> #) & 1) != 0);"),
        "} exchange[local] = z; workgroupBarrier(); z = exchange[63 - local];",
        &repeat(VECTORS, "z = z * 3 + v#;"),
        &repeat(SCALARS, "z = z * 3 + s#;"),
        &repeat(MASKS, "z = z * 3 + u32(m#);"),
        "put(z);",
    ];
    let step = |z: u32, value: &u32| z.wrapping_mul(3).wrapping_add(*value);
    let before_barrier = move |x: u32, mut seed: u32| {
        let (mut z, mut vectors, mut scalars) = (x, Vec::new(), Vec::new());
        for n in 0..VECTORS {
            z = z.wrapping_mul(31).wrapping_add(n);
            vectors.push(z);
        }
        for n in 0..SCALARS {
            seed = seed.wrapping_mul(17) ^ n;
            scalars.push(seed);
        }
        let mut masks = z;
        for _ in 0..x & 3 {
            if z & 16 == 0 {
                z = scalars.iter().fold(z, step);
            } else {
                for vector in &mut vectors {
                    *vector ^= z;
                    z = vector.wrapping_mul(5).wrapping_add(1);
                }
            }
            masks ^= z;
        }
        (z, [vectors, scalars, (0..MASKS).map(|n| masks >> n & 1).collect()].concat())
    };
    let rule = move |it: &mut crate::harness::Invocation| {
        let other = before_barrier(it.input(it.me ^ 63), it.input(0)).0;
        it.put(before_barrier(it.x, it.input(0)).1.iter().fold(other, step));
    };
    Each::wgsl(&source.concat()).gives(rule).slow()
}

fn out_parameters() -> Case {
    Each::glsl(
        "struct Pair { uint low; uvec2 rest[2]; };
         bool split(uint x, out Pair pair, inout uint calls) {
             calls++;
             pair = Pair(x & 15, uvec2[](uvec2(x >> 4, 1), uvec2(2, x >> 8)));
             do { if ((x & 3) == 0) return false; x >>= 2; calls++; } while (x > 1u << 26);
             return true;
         }
         ---
         Pair pair; uint calls = 0;
         put(uint(split(x, pair, calls))); put(calls); put(pair.low); put(pair.rest[y & 1][y >> 1 & 1]);",
    )
    .gives(|it| {
        let (mut x, mut calls) = (it.x, 1);
        let finished = loop {
            if x & 3 == 0 {
                break false;
            }
            (x, calls) = (x >> 2, calls + 1);
            if x <= 1 << 26 {
                break true;
            }
        };
        it.put_all([finished.into(), calls, it.x & 15, [it.x >> 4, 2, 1, it.x >> 8][it.y as usize & 3]]);
    })
}

/// A value from inside a loop is used after it with no phi, and a switch's case leaves the loop directly.
fn dominating_values() -> Case {
    Each::assembly(
        "---
         ---
                    OpBranch %head
         %head    = OpLabel
         %i       = OpPhi %u32 %0 %entry %next %latch
         %bits    = OpShiftRightLogical %u32 %x %i
         %key     = OpBitwiseAnd %u32 %bits %3
         %next    = OpIAdd %u32 %i %2
                    OpLoopMerge %after %latch None
                    OpBranch %choose
         %choose  = OpLabel
                    OpSelectionMerge %chosen None
                    OpSwitch %key %chosen 0 %leave 1 %skip
         %leave   = OpLabel
                    OpBranch %after
         %skip    = OpLabel
                    OpBranch %latch
         %chosen  = OpLabel
         %enough  = OpUGreaterThan %bool %i %3
                    OpBranchConditional %enough %after %latch
         %latch   = OpLabel
         %again   = OpULessThan %bool %next %8
                    OpBranchConditional %again %head %after
         %after   = OpLabel
         %why     = OpPhi %u32 %0 %leave %1 %chosen %2 %latch
         %result  = OpIAdd %u32 %bits %why",
    )
    .gives(|it| {
        let exit = |i: u32| match it.x >> i & 3 {
            0 => Some(0),
            2 | 3 if i > 3 => Some(1),
            _ => (i == 6).then_some(2),
        };
        it.put([0, 2, 4, 6].into_iter().find_map(|i| Some((it.x >> i) + exit(i)?)).unwrap());
    })
}

/// The cases differ only in their high words.
fn wide_switch() -> Case {
    Each::assembly(
        "OpCapability Int64
         ---
         %u64     = OpTypeInt 64 0
         %pair    = OpTypeVector %u32 2
         ---
         %high    = OpBitwiseAnd %u32 %x %3
         %halves  = OpCompositeConstruct %pair %8 %high
         %key     = OpBitcast %u64 %halves
                    OpSelectionMerge %after None
                    OpSwitch %key %after 8 %zero 0x200000008 %two 0x300000000 %never
         %zero    = OpLabel
                    OpBranch %after
         %two     = OpLabel
                    OpBranch %after
         %never   = OpLabel
                    OpUnreachable
         %after   = OpLabel
         %result  = OpPhi %u32 %y %entry %1 %zero %me %two",
    )
    .gives(|it| it.put([1, it.y, it.me, it.y][it.x as usize & 3]))
}

/// Out of order, with gaps, with a case whose literals lie among the others', and with a switch inside a case.
fn large_uniform_switches() -> Case {
    let cases = |step: u32| String::from_iter((0..11).map(|n| format!("case {}u: {{ put(y + {n}); }}", n * step % 23)));
    let (outer, inner) = (cases(7), cases(5));
    Each::wgsl(&format!(
        "for (var round = 0u; round < arrayLength(&inputs) / 24; round++) {{
             switch round {{
                 case 2u, 16u, 0xffffffffu: {{ put(x); continue; }}
                 {outer}
                 case 22u, 23u: {{ switch round - 13 + me / 64 {{ {inner} default: {{ put(2); }} }} }}
                 default: {{ put(1); }}
             }}
             if (x & 31) == round {{ break; }}
         }}"
    ))
    .gives(|it| {
        let case = |step: u32, selector: u32| (0..11).find(|n| n * step % 23 == selector).map(|n| it.y.wrapping_add(n));
        let word = |round: u32| match round {
            2 | 16 => it.x,
            22 | 23 => case(5, round - 13 + it.me / 64).unwrap_or(2),
            _ => case(7, round).unwrap_or(1),
        };
        let last = if matches!(it.x & 31, 2 | 16) { 24 } else { (it.x & 31).min(24) };
        let words = Vec::from_iter((0..=last).map(word));
        it.put_all(words);
    })
}

/// On a CPU, the last lanes of a wave wait at each loop for those of other waves, with all that they still need.
fn few_lanes_in_long_loops() -> Case {
    fn stir(word: u32) -> u32 {
        (0..33).fold(word, |word, _| (word ^ word >> 15).wrapping_mul(0x2c1b_3c6d))
    }
    Each::wgsl(&format!(
        "fn stir(start: u32) -> u32 {{ var w = start; {} return w; }}
         ---
         let odd = (y & 1) != 0; let half = f32(x & 0xffff) * 0.5; let shared_by_all = arrayLength(&inputs);
         var word = x; var rounds = 0u;
         if (x & 6) != 0 {{
             while (word & 15) != 3 && rounds < 40 {{ word = stir(word + shared_by_all); rounds++; }}
         }}
         if (word & 0x300) == 0 {{
             for (var i = 0u; i < shared_by_all % 3 + 2; i++) {{ word = stir(word ^ i); }}
         }}
         put(word); put(rounds + me); put(select(u32(half), y, odd));",
        "w = (w ^ (w >> 15)) * 0x2c1b3c6d;".repeat(33)
    ))
    .size(44)
    .groups(5)
    .gives(|it| {
        let (mut word, mut rounds, length) = (it.x, 0, inputs().len() as u32);
        while it.x & 6 != 0 && word & 15 != 3 && rounds < 40 {
            (word, rounds) = (stir(word.wrapping_add(length)), rounds + 1);
        }
        if word & 0x300 == 0 {
            word = (0..length % 3 + 2).fold(word, |word, i| stir(word ^ i));
        }
        it.put_all([word, rounds + it.me, if it.y & 1 != 0 { it.y } else { (it.x & 0xffff) / 2 }]);
    })
}

/// Each variable has one register for the lanes that go round and for those that have left, by whichever exit.
fn variables_outlast_their_loops() -> Case {
    Each::wgsl(
        "var a = x; var b = y; var c = x ^ y; var d = x + 3 * y;
         if y % 5 != 0 {
             for (var i = 0u; i < x % 9; i++) {
                 let before = a;
                 if ((y >> i) & 1) == 0 { a += inputs[b & 63]; put(i); }
                 if a % 7 == 0 { a = before; d = c; break; }
                 for (var j = 0u; j < (b & 3); j++) { c = 3 * c + j; }
                 if c % 23 == 0 { put(a); return; }
                 if (c & 8) == 0 { continue; }
                 b = 5 * b + c;
                 d ^= b;
             }
         }
         loop {
             let first = a;
             a = b; b = c; c = d * d; d = (first >> 9) * (first & 0xff);
             if (a & 3) == 0 { break; }
             d &= 0xfffffff0;
         }
         put(a); put(b); put(c); put(d);",
    )
    .gives(|it| {
        let (x, y) = (it.x, it.y);
        let (mut a, mut b, mut c, mut d) = (x, y, x ^ y, y.wrapping_mul(3).wrapping_add(x));
        for i in 0..if y % 5 == 0 { 0 } else { x % 9 } {
            let before = a;
            if y >> i & 1 == 0 {
                a = a.wrapping_add(it.input(b & 63));
                it.put(i);
            }
            if a % 7 == 0 {
                (a, d) = (before, c);
                break;
            }
            c = (0..b & 3).fold(c, |c, j| c.wrapping_mul(3).wrapping_add(j));
            if c % 23 == 0 {
                return it.put(a);
            }
            if c & 8 != 0 {
                b = b.wrapping_mul(5).wrapping_add(c);
                d ^= b;
            }
        }
        loop {
            (a, b, c, d) = (b, c, d.wrapping_mul(d), (a >> 9) * (a & 0xff));
            if a & 3 == 0 {
                break;
            }
            d &= !15;
        }
        it.put_all([a, b, c, d]);
    })
}

//! Subgroup operations see exactly the active lanes.

use crate::harness::{Case, Each, Invocation, cases};

cases! {
    active_lanes, reconvergence, arithmetic, votes_and_ballots, shuffles, other_types, ballot_functions,
    clusters, rotations, all_scans, signs_of_a_broadcast_constant, barrier_that_orders_a_wider_scope,
}

/// The inputs of this invocation's subgroup that satisfy `on`, each with its lane.
fn lanes_where(it: &Invocation, on: impl Fn(u32) -> bool) -> Vec<(u32, u32)> {
    (0..).zip(it.subgroup().map(|n| it.input(n))).filter(|&(_, x)| on(x)).collect()
}

fn ballot(lanes: &[(u32, u32)]) -> u64 {
    lanes.iter().map(|(lane, _)| 1 << lane).sum()
}

fn active_lanes() -> Case {
    Each::wgsl(
        "for (var i = 0u; i < (x & 3); i++) { put(subgroupAdd(x >> 8)); put(subgroupAdd(1u)); put(subgroupBroadcastFirst(x)); }
         put(subgroupAdd(1u));",
    )
    .size(70)
    .gives(|it| {
        for i in 0..it.x & 3 {
            let active = lanes_where(it, |x| i < x & 3);
            it.put_all([active.iter().map(|(_, x)| x >> 8).sum(), active.len() as u32, active[0].1]);
        }
        it.put(it.subgroup().len() as u32);
    })
}

/// After a branch, a `continue`, a switch and a call; and apart on the way out of a loop.
fn reconvergence() -> Case {
    Each::wgsl(
        "fn count() -> u32 { return subgroupAdd(1u); }
         fn early(x: u32) -> u32 { if (x & 1) == 0 { return count(); } return count(); }
         ---
         put(early(x)); put(count());
         switch x & 3 { case 0: { put(count()); } default: { put(count()); } }
         var i = 0u;
         loop {
             if i == (x & 3) { put(count()); break; }
             if (y & 1) == 0 { continue; }
             put(9);
             continuing { put(count()); i++; }
         }
         put(count());",
    )
    .gives(|it| {
        let (x, all) = (it.x, it.subgroup().len() as u32);
        let count = |it: &Invocation, on: &dyn Fn(u32) -> bool| lanes_where(it, on).len() as u32;
        it.put_all([count(it, &|other| other & 1 == x & 1), all, count(it, &|other| (other & 3 == 0) == (x & 3 == 0))]);
        for i in 0..x & 3 {
            it.put_all((it.y & 1 != 0).then_some(9));
            it.put(count(it, &|other| other & 3 > i));
        }
        it.put_all([count(it, &|other| other & 3 == x & 3), all]);
    })
}

fn arithmetic() -> Case {
    Each::wgsl(
        "if (x & 16) == 0 { return; }
         put(subgroupAdd(x)); put(subgroupMul(x | 1)); put(subgroupMin(x)); puti(subgroupMax(i32(x)));
         put(subgroupAnd(x)); put(subgroupOr(x)); put(subgroupXor(x));
         put(subgroupInclusiveAdd(x)); put(subgroupExclusiveAdd(x)); put(subgroupExclusiveMul(x | 1));
         put(subgroupExclusiveAdd(3u)); putf(subgroupInclusiveAdd(f32(x >> 24))); putf(subgroupMax(-f32(x | 1)));",
    )
    .size(100)
    .gives(|it| {
        if it.x & 16 == 0 {
            return;
        }
        let active = lanes_where(it, |x| x & 16 != 0);
        let all: Vec<u32> = active.iter().map(|&(_, x)| x).collect();
        let rank = active.iter().filter(|&&(lane, _)| lane < it.lane).count();
        let sum = |values: &[u32]| values.iter().fold(0, |a: u32, &x| a.wrapping_add(x));
        let product = |values: &[u32]| values.iter().fold(1, |a: u32, x| a.wrapping_mul(x | 1));
        let reduce = |combine: fn(u32, u32) -> u32| all.iter().copied().reduce(combine).unwrap();
        it.put_all([sum(&all), product(&all), reduce(u32::min), reduce(|a, b| (a as i32).max(b as i32) as u32)]);
        it.put_all([reduce(|a, b| a & b), reduce(|a, b| a | b), reduce(|a, b| a ^ b)]);
        it.put_all([sum(&all[..=rank]), sum(&all[..rank]), product(&all[..rank]), 3 * rank as u32]);
        it.put_float(all[..=rank].iter().map(|x| x >> 24).sum::<u32>() as f32);
        it.put_float(-((reduce(u32::min) | 1) as f32));
    })
}

fn votes_and_ballots() -> Case {
    Each::wgsl(
        "if x % 3 != 0 {
             let bits = subgroupBallot((x & 1) == 0); put(bits.x); put(bits.y); put(bits.z | bits.w);
             put(u32(subgroupAll(x % 3 != 0))); put(u32(subgroupAny(x % 3 == 0))); put(u32(subgroupAny(x % 16 == 5)));
             put(subgroupBallot(true).x);
         }",
    )
    .size(75)
    .gives(|it| {
        if !it.x.is_multiple_of(3) {
            let active = |on: fn(u32) -> bool| ballot(&lanes_where(it, |x| !x.is_multiple_of(3) && on(x)));
            let (even, rare, all) = (active(|x| x & 1 == 0), active(|x| x % 16 == 5), active(|_| true));
            it.put64(even);
            it.put_all([0, 1, 0, (rare != 0).into(), all as u32]);
        }
    })
}

fn shuffles() -> Case {
    Each::wgsl(
        "put(subgroupShuffle(x, y % lanes)); put(subgroupBroadcast(x, 5u)); put(subgroupShuffleXor(x, 6u));
         put(subgroupShuffle(me, inputs[9] % lanes));
         let up = subgroupShuffleUp(x, 3u); let down = subgroupShuffleDown(x, 2u);
         put(select(0, up, lane >= 3)); put(select(0, down, lane + 2 < lanes));
         put(quadBroadcast(x, 2u)); put(quadSwapX(x)); put(quadSwapY(x)); put(quadSwapDiagonal(x));",
    )
    .gives(|it| {
        let (first, lane, lanes) = (it.subgroup().start, it.lane, it.lanes);
        it.put_all([it.y % lanes, 5, lane ^ 6].map(|from| it.input(first + from)));
        it.put(first + it.input(9) % lanes);
        it.put_all([lane.wrapping_sub(3), lane + 2].map(|from| if from < lanes { it.input(first + from) } else { 0 }));
        it.put_all([lane & !3 | 2, lane ^ 1, lane ^ 2, lane ^ 3].map(|from| it.input(first + from)));
    })
}

fn other_types() -> Case {
    Each::glsl(
        "put(uint(subgroupAdd(uint64_t(x)) >> 16)); put(uint(subgroupAdd(uint8_t(x)))); put(int(subgroupMin(int16_t(x))));
         put(uint(subgroupAdd(double(x)) / 64.0)); put(uint(subgroupMax(float16_t(x >> 24))));
         put(subgroupShuffleXor(uvec2(x, me), 1).y); put(uint(subgroupShuffleXor(x < y, 1)));
         put(uint(subgroupXor((x & 1) != 0))); put(uint(subgroupAllEqual(me / 16))); put(uint(subgroupAllEqual(vec2(1, x))));",
    )
    .gives(|it| {
        let all: Vec<u32> = it.subgroup().map(|n| it.input(n)).collect();
        let sum: u64 = all.iter().map(|&x| u64::from(x)).sum();
        it.put_all([(sum >> 16) as u32, sum as u32 & 255, all.iter().map(|&x| x as i16).min().unwrap() as u32]);
        it.put_all([(sum / 64) as u32, all.iter().max().unwrap() >> 24, it.me ^ 1, (it.y < it.x).into()]);
        it.put_all([sum as u32 & 1, (it.lanes <= 16).into(), 0]);
    })
}

fn ballot_functions() -> Case {
    Each::glsl(
        "if ((x & 2) == 0) return;
         uvec4 on = subgroupBallot(true);
         put(uint(subgroupElect())); put(subgroupBallotBitCount(on)); put(subgroupBallotInclusiveBitCount(on));
         put(subgroupBallotExclusiveBitCount(on)); put(subgroupBallotFindLSB(on)); put(subgroupBallotFindMSB(on));
         put(uint(subgroupBallotBitExtract(on, y % gl_SubgroupSize))); put(uint(subgroupInverseBallot(uvec4(0x11111111))));
         put(subgroupBallotBitCount(uvec4(~0u)));
         subgroupBarrier(); subgroupMemoryBarrier();
         uvec4 masks[] = { gl_SubgroupEqMask, gl_SubgroupLtMask, gl_SubgroupLeMask, gl_SubgroupGtMask, gl_SubgroupGeMask };
         for (int i = 0; i < 5; i++) { put(masks[i].x); put(masks[i].y); }",
    )
    .gives(|it| {
        if it.x & 2 == 0 {
            return;
        }
        let (on, own, all) = (ballot(&lanes_where(it, |x| x & 2 != 0)), 1_u64 << it.lane, u64::MAX >> (64 - it.lanes));
        let rank = (on & (own - 1)).count_ones();
        it.put_all([(rank == 0).into(), on.count_ones(), rank + 1, rank, on.trailing_zeros(), on.ilog2()]);
        it.put_all([(on >> (it.y % it.lanes)) as u32 & 1, it.lane.is_multiple_of(4).into(), it.lanes]);
        let (below, through) = (own - 1, own - 1 + own);
        [own, below, through, all & !through, all & !below].into_iter().for_each(|mask| it.put64(mask));
    })
}

fn clusters() -> Case {
    Each::glsl(
        "if ((x & 8) != 0) { put(subgroupClusteredAdd(x >> 8, 1)); put(subgroupClusteredAdd(x >> 8, 2)); put(subgroupClusteredMax(x, 8)); }",
    )
    .gives(|it| {
        if it.x & 8 != 0 {
            let cluster = |size: u32| (0..size).map(|n| it.input(it.me ^ n)).filter(|x| x & 8 != 0).collect::<Vec<_>>();
            it.put_all([it.x >> 8, cluster(2).iter().map(|x| x >> 8).sum(), cluster(8).into_iter().max().unwrap()]);
        }
    })
}

fn rotations() -> Case {
    Each::assembly(
        "OpCapability GroupNonUniformRotateKHR
         OpExtension \"SPV_KHR_subgroup_rotate\"
         ---
         ---
         %whole   = OpGroupNonUniformRotateKHR %u32 %3 %x %3
         %partial = OpGroupNonUniformRotateKHR %u32 %3 %x %1 %8
         %result  = OpISub %u32 %whole %partial",
    )
    .gives(|it| {
        let whole = it.input(it.subgroup().start + (it.lane + 3) % it.lanes);
        it.put(whole.wrapping_sub(it.input(it.me & !7 | (it.me + 1) & 7)));
    })
}

/// The first active lane gets each operation's identity.
fn all_scans() -> Case {
    Each::glsl(
        "if ((x & 8) == 0) return;
         put(subgroupExclusiveMin(x)); put(subgroupExclusiveMax(int(x))); put(subgroupExclusiveAnd(x));
         put(subgroupExclusiveXor(x)); put(subgroupInclusiveOr(x)); putf(subgroupExclusiveMin(float(x)));",
    )
    .gives(|it| {
        if it.x & 8 != 0 {
            let before: Vec<u32> = (it.subgroup().start..it.me).map(|n| it.input(n)).filter(|x| x & 8 != 0).collect();
            let fold = |first, combine: fn(u32, u32) -> u32| before.iter().copied().fold(first, combine);
            it.put_all([
                fold(!0, u32::min),
                fold(1 << 31, |a, b| (a as i32).max(b as i32) as u32),
                fold(!0, |a, b| a & b),
            ]);
            it.put_all([fold(0, |a, b| a ^ b), fold(it.x, |a, b| a | b)]);
            it.put_float(before.iter().map(|&x| x as f32).fold(f32::INFINITY, f32::min));
        }
    })
    .only_in(&[wavesmith::FloatMode::Strict, wavesmith::FloatMode::Default])
}

/// A back end may see through the broadcast, and so meet an absolute value that was not folded.
fn signs_of_a_broadcast_constant() -> Case {
    Each::wgsl(
        "let negated = -vec2f(vec2(x, y) & vec2(255));
         let size = abs(subgroupBroadcastFirst(-2.0f));
         put(bitcast<u32>(negated.x * size)); put(bitcast<u32>(fma(negated.y, size, 1.0)));",
    )
    .gives(|it| it.put_all([-2.0 * (it.x & 255) as f32, 1.0 - 2.0 * (it.y & 255) as f32].map(f32::to_bits)))
}

/// The many live values make a narrow wave the faster choice, in which a later part's zero would land last.
fn barrier_that_orders_a_wider_scope() -> Case {
    let stir = String::from_iter((0..24).map(|n| format!("v[{n}] = v[{n}] * 3 + v[{}];", (n + 1) % 24)));
    let fill = String::from_iter((0..24).map(|n| format!("v[{n}] = x >> {n};")));
    Each::glsl(&format!(
        "#extension GL_KHR_memory_scope_semantics : require
        #extension GL_KHR_shader_subgroup_basic : require
        shared uint cells[64];
        ---
        uint local = gl_LocalInvocationID.x, v[24];
        cells[local] = 0;
        controlBarrier(gl_ScopeSubgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
        cells[local ^ (gl_SubgroupSize - 1)] = local + 1;
        barrier();
        {fill}
        for (uint round = 0; round < (x & 3); round++) {{ {stir} }}
        put(cells[local]); put(v[0]);"
    ))
    .gives(|it| {
        let mut v: [u32; 24] = std::array::from_fn(|n| it.x >> n);
        for n in (0..it.x & 3).flat_map(|_| 0..24) {
            v[n] = v[n].wrapping_mul(3).wrapping_add(v[(n + 1) % 24]);
        }
        it.put_all([((it.me % 64) ^ (it.lanes - 1)) + 1, v[0]]);
    })
}

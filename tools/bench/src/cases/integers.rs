//! Sums, sorts, searches, counts, hashes and parsers.

use std::array;

use bytemuck::cast_slice;

use super::Size;
use crate::case::{Case, Expected, Random, Words, floats, to_words};

pub fn one_workgroup(random: &mut Random, size: Size) -> Case {
    Case::new([1, 1, 1], [random.words(64), vec![0; 64]], |buffers| {
        [Expected::exactly(1, buffers[0].iter().map(|x| x.wrapping_add(1)))]
    })
    .batch(size.pick(2, 1, 1000))
}

/// The wrapping sum of the values before each one.
fn sums_before(values: &[u32]) -> impl Iterator<Item = u32> {
    values.iter().scan(0u32, |sum, &x| Some(std::mem::replace(sum, sum.wrapping_add(x))))
}

pub fn reduce(random: &mut Random, size: Size) -> Case {
    let runs = size.pick(3, 16, 8192);
    Case::new([runs, 1, 1], [random.words(runs * 256), vec![0; runs]], |buffers| {
        [Expected::exactly(1, buffers[0].chunks(256).map(|run| run.iter().copied().fold(0, u32::wrapping_add)))]
    })
}

pub fn scan(random: &mut Random, size: Size) -> Case {
    let runs = size.pick(3, 16, 8192);
    Case::new([runs, 1, 1], [random.words(runs * 256)], |buffers| {
        let before = buffers[0].chunks(256).flat_map(sums_before);
        [Expected::exactly(0, before.zip(&buffers[0]).map(|(sum, &x)| sum.wrapping_add(x)))]
    })
}

pub fn blelloch(random: &mut Random, size: Size) -> Case {
    let runs = size.pick(2, 8, 1024);
    Case::new([runs, 1, 1], [random.words(runs * 512)], |buffers| {
        [Expected::exactly(0, buffers[0].chunks(512).flat_map(sums_before))]
    })
}

fn counts(bins: usize, samples: impl Iterator<Item = usize>) -> Words {
    let mut counts = vec![0; bins];
    samples.for_each(|bin| counts[bin] += 1);
    counts
}

pub fn histogram(random: &mut Random, size: Size) -> Case {
    let groups = size.pick(2, 2, 256);
    Case::new([groups, 1, 1], [random.words(groups * 4096), vec![0; 256]], |buffers| {
        [Expected::exactly(1, counts(256, cast_slice::<u32, u8>(&buffers[0]).iter().map(|&byte| byte.into())))]
    })
}

pub fn histogram_global(random: &mut Random, size: Size) -> Case {
    const BINS: usize = 1024;
    let n = size.pick(1000, 4000, 500_000usize);
    Case::new([n.div_ceil(64), 1, 1], [random.fractions(n), vec![0; BINS]], |buffers| {
        [Expected::exactly(1, counts(BINS, floats(&buffers[0]).iter().map(|x| (x * BINS as f32) as usize)))]
    })
}

pub fn compact(random: &mut Random, size: Size) -> Case {
    const THRESHOLD: f32 = 0.7;
    let n = size.pick(700, 4000, 1_000_000usize);
    let buffers = [random.fractions(n), vec![0; n], vec![0], vec![THRESHOLD.to_bits()]];
    Case::new([n.div_ceil(256), 1, 1], buffers, move |buffers| {
        let mut kept: Words = buffers[0].iter().copied().filter(|&x| f32::from_bits(x) > THRESHOLD).collect();
        let count = kept.len() as u32;
        kept.resize(n, 0);
        [Expected::in_any_order(1, kept), Expected::exactly(2, [count])]
    })
}

pub fn bitonic(random: &mut Random, size: Size) -> Case {
    let runs = size.pick(2, 4, 512);
    Case::new([runs, 1, 1], [random.words(runs * 256)], |buffers| {
        let mut keys = buffers[0].clone();
        keys.chunks_mut(256).for_each(<[u32]>::sort_unstable);
        [Expected::exactly(0, keys)]
    })
}

pub fn binary_search(random: &mut Random, size: Size) -> Case {
    let (keys, queries) = size.pick((100, 300), (4000, 2000), (100_000, 250_000usize));
    let mut sorted = random.words(keys);
    sorted.sort_unstable();
    Case::new([queries.div_ceil(128), 1, 1], [sorted, random.words(queries), vec![0; queries]], |buffers| {
        [Expected::exactly(2, buffers[1].iter().map(|query| buffers[0].partition_point(|key| key < query) as u32))]
    })
}

pub fn collatz(random: &mut Random, size: Size) -> Case {
    let n = size.pick(40, 256, 20_000);
    let steps_to_one = |&start: &u32| {
        let (mut n, mut steps) = (start, 0);
        while n > 1 {
            n = match n % 2 {
                0 => n / 2,
                _ if n >= 0x5555_5555 => return u32::MAX,
                _ => 3 * n + 1,
            };
            steps += 1;
        }
        steps
    };
    Case::new([n, 1, 1], [(0..n).map(|_| random.below(1 << 24)).collect()], move |buffers| {
        [Expected::exactly(0, buffers[0].iter().map(steps_to_one))]
    })
}

pub fn hash(_: &mut Random, size: Size) -> Case {
    let n = size.pick(250, 2000, 500_000usize);
    let (width, buckets, rounds) = (size.pick(17, 1920, 1920), 1_000_003, 8);
    Case::new([n.div_ceil(100), 1, 1], [vec![0; n], vec![width, buckets, rounds, 0]], move |_| {
        let scramble = |seed: u32| {
            let x = (seed ^ seed >> 15).wrapping_mul(0x2c1b_3c6d);
            x ^ x >> 12
        };
        let bucket = |id| (0..rounds).fold(id / width, |bucket, i| scramble(bucket * 31 + id % width + i) % buckets);
        [Expected::exactly(0, (0..n as u32).map(bucket))]
    })
}

pub fn chacha(random: &mut Random, size: Size) -> Case {
    let blocks = size.pick(128, 512, 250_048);
    Case::new([blocks / 64, 1, 1], [random.words(16), vec![0; 16 * blocks]], move |buffers| {
        let mut stream = vec![0; 16 * blocks];
        for block in 0..blocks {
            let mut start: [u32; 16] = array::from_fn(|i| buffers[0][i]);
            start[12] = start[12].wrapping_add(block as u32);
            for (i, word) in chacha_rounds(start).into_iter().enumerate() {
                stream[i * blocks + block] = word.wrapping_add(start[i]);
            }
        }
        [Expected::exactly(1, stream)]
    })
    .push([blocks as u32])
}

fn chacha_rounds(mut x: [u32; 16]) -> [u32; 16] {
    for round in 0..20 {
        let slant = round % 2;
        for a in 0..4 {
            let (b, c, d) = (4 + (a + slant) % 4, 8 + (a + 2 * slant) % 4, 12 + (a + 3 * slant) % 4);
            for (sum, addend, mixed, bits) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
                x[sum] = x[sum].wrapping_add(x[addend]);
                x[mixed] = (x[mixed] ^ x[sum]).rotate_left(bits);
            }
        }
    }
    x
}

pub fn csv(random: &mut Random, size: Size) -> Case {
    const PIECES: [&str; 8] = ["17,", "2048,", "north,", ",", "\"a, b\",", "\"say \\\"hi\\\"\",", "x\\,y,", "3.5,"];
    const FAULTS: [&str; 3] = ["5\" nail,", "\"open", "\\"];
    let lines = size.pick(64, 512, 1 << 16);
    let (mut starts, mut text) = (vec![0], String::new());
    for _ in 0..lines {
        for _ in 0..random.below(12) {
            let pieces = if random.below(20) == 0 { &FAULTS[..] } else { &PIECES };
            text += pieces[random.below(pieces.len()) as usize];
        }
        starts.push(text.len() as u32);
    }
    Case::new([lines / 64, 1, 1], [starts, to_words(text.as_bytes()), vec![0; lines]], move |buffers| {
        let lines = buffers[0].windows(2).map(|ends| &text.as_bytes()[ends[0] as usize..ends[1] as usize]);
        [Expected::exactly(2, lines.map(|line| summarise(line).unwrap_or(u32::MAX)))]
    })
}

/// A well-formed line's number of separators, above its highest byte.
fn summarise(line: &[u8]) -> Option<u32> {
    let (mut is_quoted, mut commas, mut at) = (false, 0, 0);
    while at < line.len() {
        match line[at] {
            b'\\' => at += 1,
            b'"' if !is_quoted && at > 0 && line[at - 1] != b',' => return None,
            b'"' => is_quoted = !is_quoted,
            b',' if !is_quoted => commas += 1,
            _ => {}
        }
        at += 1;
    }
    (!is_quoted && at == line.len()).then(|| commas << 8 | u32::from(line.iter().copied().max().unwrap_or(0)))
}

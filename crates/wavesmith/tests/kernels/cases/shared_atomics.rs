//! Atomics and compare-exchange loops whose lanes share addresses, some of the time.
//!
//! Each invocation reports what it found. Whatever the order, those reports must form a chain for each word: every
//! update starts from what the one before it left.

use crate::harness::{Case, cases, inputs};

cases! {
    integer_sums, float_sums, float_maxima, wide_sums, loop_with_a_guess, loop_that_loads, loop_with_a_flag,
    loop_that_gives_up, loop_with_a_long_update, loop_on_doubles, loop_without_results,
}

const SIZE: u32 = 96;
/// The last of the words that invocations pick is outside the buffer.
const WORDS: u32 = 5;
const SKIPPED: u64 = 0xdead_beef;

/// IR for the word that `%me` picks, and the same in Rust, with `%five` known only to the dispatch.
type Pick = (&'static str, fn(u32) -> u32);
const PICKS: [Pick; 5] = [
    ("copy 1", |_| 1),
    ("copy %five", |_| 5),
    ("mul %five, 4 \n %word = udiv %me, %word", |me| me / 20),
    ("lshr %me, 1 \n %word = urem %word, %five", |me| me / 2 % 5),
    ("urem %x, 6", |me| inputs()[me as usize] % 6),
];

/// `code` updates `@words[%at]` by the random `%x`, and gives the bits that were there as `%found`.
#[derive(Clone, Copy)]
struct Update {
    bytes: u32,
    code: &'static str,
    start: u64,
    apply: fn(u64, u32) -> u64,
}

impl Update {
    /// One kernel makes the update for each pick, with all invocations and then with some.
    fn case(self) -> Case {
        let (bytes, rounds) = (self.bytes, 2 * PICKS.len() as u32);
        let mut text = format!(
            "workgroup {SIZE} \n region @inputs = buffer 0 \n region @found = buffer 1 \n region @push = push 4
             %me = builtin local_x \n %own = shl %me, 2 \n %x = load i32 @inputs[%own] \n %own = shl %me, 3
             %five = load i32 @push[0] \n"
        );
        for round in 0..rounds {
            let skips = if round.is_multiple_of(2) { "copy false" } else { "ult %x, 0x50000000" };
            text += &format!(
                "region @words{round} = buffer {} \n block \n %skips = {skips} \n break if %skips
                 %word = {} \n %at = mul %word, {bytes} \n {} \n store @found[%own + {}], %found \n end \n",
                round + 2,
                PICKS[round as usize / 2].0,
                self.code.replace("@words", &format!("@words{round}")),
                round * SIZE * 8,
            );
        }
        let words = self.start.to_le_bytes()[..bytes as usize].repeat(WORDS as usize);
        let case = Case::ir(&text).buffer(0, inputs()).buffer(1, &vec![SKIPPED; (rounds * SIZE) as usize]).push(&[5]);
        (0..rounds).fold(case, |case, round| {
            case.buffer(round + 2, &words).check(move |outcome| {
                let found = numbers(outcome.bytes(1), 8);
                self.check(round, &found[(round * SIZE) as usize..], &numbers(outcome.bytes(round + 2), bytes));
            })
        })
    }

    fn check(self, round: u32, found: &[u64], words: &[u64]) {
        let (x, pick) = (|me: u32| inputs()[me as usize], PICKS[round as usize / 2].1);
        let (active, skipped): (Vec<u32>, Vec<u32>) =
            (0..SIZE).partition(|&me| round.is_multiple_of(2) || x(me) >= 0x5000_0000);
        assert!(skipped.iter().all(|&me| found[me as usize] == SKIPPED), "round {round}");
        for word in 0..=WORDS {
            let picked = active.iter().filter(|&&me| pick(me) == word);
            let mut left: Vec<(u64, u32)> = picked.map(|&me| (found[me as usize], x(me))).collect();
            let Some(&last) = words.get(word as usize) else {
                assert!(left.iter().all(|&(found, _)| found == 0), "outside the buffer, in round {round}");
                continue;
            };
            // Those that leave the word as it is go first.
            left.sort_by_key(|&(found, x)| (self.apply)(found, x) != found);
            let mut value = self.start;
            while let Some(next) = left.iter().position(|&(found, _)| found == value) {
                value = (self.apply)(value, left.remove(next).1);
            }
            assert_eq!((value, left), (last, Vec::new()), "word {word} in round {round}");
        }
    }
}

fn numbers(bytes: &[u8], size: u32) -> Vec<u64> {
    bytes
        .chunks(size as usize)
        .map(|bytes| bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte)))
        .collect()
}

fn word(code: &'static str, start: u32, apply: fn(u64, u32) -> u64) -> Case {
    Update { bytes: 4, code, start: start.into(), apply }.case()
}

/// Each sum is rounded, so the order shows.
fn add_float(old: u64, x: u32) -> u64 {
    (f32::from_bits(old as u32) + x as i32 as f32).to_bits().into()
}

/// No two orders give the same.
fn stir(old: u64, x: u32) -> u64 {
    (old as u32).wrapping_mul(31).wrapping_add(x).into()
}

fn integer_sums() -> Case {
    word("%found = atomic add @words[%at], %x", 7, |old, x| (old as u32).wrapping_add(x).into())
}

fn float_sums() -> Case {
    word("%term = stof f32 %x \n %found = atomic fadd @words[%at], %term", 0.5f32.to_bits(), add_float)
}

/// The words start as NaN, which the first to come must be told.
fn float_maxima() -> Case {
    word("%term = stof f32 %x \n %found = atomic fmax @words[%at], %term", f32::NAN.to_bits(), |old, x| {
        f32::from_bits(old as u32).max(x as i32 as f32).to_bits().into()
    })
}

fn wide_sums() -> Case {
    let code = "%term = zext i64 %x \n %found = atomic add @words[%at], %term";
    Update { bytes: 8, code, start: 0xffff_fff0, apply: |old, x| old + u64::from(x) }.case()
}

fn loop_with_a_guess() -> Case {
    let code = "block \n loop %seen = %me
          %old = bitcast f32 %seen \n %term = stof f32 %x \n %new = fadd %old, %term \n %new = bitcast i32 %new
          %was = compare_exchange @words[%at], %new, %seen \n %done = eq %was, %seen \n break %seen if %done
        continue %was \n end %found";
    word(code, 0.5f32.to_bits(), add_float)
}

fn loop_that_loads() -> Case {
    let code = "block \n loop
          %seen = load i32 @words[%at] volatile \n %new = mul %seen, 31 \n %new = add %new, %x
          %was = compare_exchange @words[%at], %new, %seen \n %done = eq %was, %seen \n break %was if %done
        continue \n end %found";
    word(code, 3, stir)
}

fn loop_with_a_flag() -> Case {
    let code = "block \n loop %seen = 0, %done = false
          break %seen if %done \n %new = mul %seen, 31 \n %new = add %new, %x
          %was = compare_exchange @words[%at], %new, %seen \n %now = eq %was, %seen
        continue %was, %now \n end %found";
    word(code, 3, stir)
}

fn loop_that_gives_up() -> Case {
    let code = "%first = load i32 @words[%at] volatile \n block \n loop %seen = %first
          %is_enough = ule %x, %seen \n break %seen if %is_enough
          %was = compare_exchange @words[%at], %x, %seen \n %done = eq %was, %seen \n break %seen if %done
        continue %was \n end %found";
    word(code, 0x2000_0000, |old, x| old.max(x.into()))
}

/// Too long to be written out for each of 32 lanes.
fn loop_with_a_long_update() -> Case {
    let code = "%is_odd = and %x, 1 \n %is_odd = ne %is_odd, 0 \n block \n loop %seen = 0
          %n = mul %seen, 31 \n %n = xor %n, %x \n %s = lshr %n, 7 \n %n = add %n, %s
          %n = mul %n, 31 \n %n = xor %n, %x \n %s = lshr %n, 7 \n %n = add %n, %s
          %n = mul %n, 31 \n %n = xor %n, %x \n %s = lshr %n, 7 \n %n = add %n, %s
          %other = sub %x, %n \n %n = select %is_odd, %other, %n
          %was = compare_exchange @words[%at], %n, %seen \n %done = eq %was, %seen \n break %seen if %done
        continue %was \n end %found";
    word(code, 3, |old, x| {
        let round = |n: u32, _| (n.wrapping_mul(31) ^ x).wrapping_add((n.wrapping_mul(31) ^ x) >> 7);
        let n = (0..3).fold(old as u32, round);
        if x & 1 != 0 { x.wrapping_sub(n) } else { n }.into()
    })
}

fn loop_on_doubles() -> Case {
    let code = "block \n loop %seen = 0:i64
          %old = bitcast f64 %seen \n %term = stof f64 %x \n %new = fmul %old, 0.75 \n %new = fsub %new, %term
          %new = bitcast i64 %new
          %was = compare_exchange @words[%at], %new, %seen \n %done = eq %was, %seen \n break %seen if %done
        continue %was \n end %found";
    let apply = |old, x| (f64::from_bits(old) * 0.75 - f64::from(x as i32)).to_bits();
    Update { bytes: 8, code, start: 0.1f64.to_bits(), apply }.case()
}

/// The float sum of WGSL, from many workgroups at once.
fn loop_without_results() -> Case {
    Case::wgsl(
        "@group(0) @binding(0) var<storage, read_write> sums: array<atomic<u32>>;
         @compute @workgroup_size(64)
         fn main(@builtin(global_invocation_id) id: vec3u) {
             let sum = &sums[id.x / 1000];
             var old = atomicLoad(sum);
             loop {
                 let result = atomicCompareExchangeWeak(sum, old, bitcast<u32>(bitcast<f32>(old) + f32(id.x % 7)));
                 if result.exchanged { break; }
                 old = result.old_value;
             }
         }",
    )
    .groups([40, 1, 1])
    .buffer(0, &[0u32; 3])
    .expect(0, |_| {
        let sum = |bin: u32| (bin * 1000..2560.min(bin * 1000 + 1000)).map(|id| id % 7).sum::<u32>() as f32;
        (0..3).map(|bin| sum(bin).to_bits()).collect()
    })
}

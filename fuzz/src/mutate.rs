//! Changes that respect instructions and words. Changes to single bytes seldom get past a reader's first checks.

use std::sync::LazyLock;

use libfuzzer_sys::fuzzer_mutate;
use wavesmith_generate::{Random, damage};

/// The low byte of the header's generator word, which means nothing to the reader, chooses the options.
pub const SPIRV_CHOICE: usize = 8;
const HEADER_WORDS: usize = 5;
/// `damage` removes up to three instructions or lines, and needs one to be left.
const LEAST_PARTS: usize = 4;

/// Those of SPIR-V itself, and the extensions that the reader knows lie among these.
static OPCODES: LazyLock<Vec<u32>> =
    LazyLock::new(|| (0..4500).chain(5600..6100).filter(|&code| spirv::Op::from_u32(code).is_some()).collect());

/// A first line of `#` and a number chooses the options.
pub fn ir_choice(text: &str) -> Option<(u8, &str)> {
    let (choice, rest) = text.strip_prefix('#')?.split_once('\n')?;
    Some((choice.parse().ok()?, rest))
}

/// Whether the words are a header and some whole instructions.
fn is_framed(words: &[u32]) -> bool {
    let (mut at, mut count) = (HEADER_WORDS, 0);
    while let Some(length @ 1..) = words.get(at).map(|&word| word as usize >> 16) {
        (at, count) = (at + length, count + 1);
    }
    at == words.len() && count >= LEAST_PARTS && words[3] != 0
}

/// Leaves a share of the inputs, and any that `change` can't handle or makes too long, to libFuzzer.
fn mutate(
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
    change: fn(&[u8], &mut Random) -> Option<Vec<u8>>,
) -> usize {
    let mut random = Random(seed.into());
    let changed = if random.one_in(4) { None } else { change(&data[..size], &mut random) };
    let Some(changed) = changed.filter(|changed| changed.len() <= max_size) else {
        return fuzzer_mutate(data, size, max_size);
    };
    data[..changed.len()].copy_from_slice(&changed);
    changed.len()
}

pub fn spirv(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    mutate(data, size, max_size, seed, |bytes, random| {
        let mut words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        if !is_framed(&words) {
            return None;
        }
        match random.below(8) {
            0 => words[SPIRV_CHOICE / 4] = random.below(256),
            1 => words = damage::spirv(&words, &OPCODES, random),
            _ => words = damage::spirv(&words, &damage::opcodes(std::slice::from_ref(&words)), random),
        }
        Some(words.into_iter().flat_map(u32::to_le_bytes).collect())
    })
}

pub fn ir(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    mutate(data, size, max_size, seed, |bytes, random| {
        let text = str::from_utf8(bytes).ok()?;
        let (choice, text) = ir_choice(text).unwrap_or((0, text));
        if random.one_in(8) {
            return Some(format!("#{}\n{text}", random.below(256)).into());
        }
        text.lines().filter(|line| !line.trim().is_empty()).nth(LEAST_PARTS - 1)?;
        Some(format!("#{choice}\n{}", damage::text(text, random)).into())
    })
}

//! Records that are scattered by a long kernel, or copied to a padded tile.

use crate::harness::{Case, cases, inputs};

cases! {
    scattered_by_a_long_kernel, scattered_in_rounds, scattered_across_the_end, copied_to_a_padded_tile,
}

const ROUNDS: usize = 70;
const COUNT: u32 = 5 * 24;
const ALL_WORDS: usize = 5 * (COUNT as usize - 1);

fn stirred(word: u32) -> u32 {
    (0..ROUNDS).fold(word, |word, _| word.wrapping_mul(0x9e37_79b9) ^ word >> 7)
}

/// Each invocation whose input is odd writes its record `rounds` times. The last place is left out, and the buffer has
/// room for so many `words`.
fn scattered(rounds: u32, words: usize) -> Case {
    let places = Vec::from_iter((0..COUNT).map(|id| id * 7 % COUNT));
    let stir = "word = (word * 0x9e3779b9) ^ (word >> 7);".repeat(ROUNDS);
    Case::wgsl(&format!(
        "@group(0) @binding(0) var<storage> places: array<u32>;
        @group(0) @binding(1) var<storage> words: array<u32>;
        @group(0) @binding(2) var<storage, read_write> out: array<u32>;
        var<immediate> rounds: u32;
        @compute @workgroup_size(24) fn main(@builtin(global_invocation_id) id: vec3u) {{
            var word = words[id.x];
            if (word & 1) == 0 {{ return; }}
            {stir}
            let place = places[id.x];
            for (var round = 0u; round < rounds && place < {COUNT} - 1; round++) {{
                let record = array(word, id.x, round, 7, word + 1);
                for (var field = 0u; field < 5; field++) {{ out[5 * place + field] = record[field]; }}
            }}
        }}"
    ))
    .groups([5, 1, 1])
    .buffer(0, &places)
    .buffer(1, &inputs()[..COUNT as usize])
    .buffer(2, &vec![9u32; words])
    .push(&[rounds])
    .expect(2, move |_| {
        let mut out = vec![[9; 5]; COUNT as usize];
        for (id, &input) in (0..COUNT).zip(inputs()).filter(|(_, input)| *input & 1 == 1) {
            let word = stirred(input);
            out[places[id as usize] as usize] = [word, id, rounds - 1, 7, word.wrapping_add(1)];
        }
        out.concat()[..words].to_vec()
    })
}

fn scattered_by_a_long_kernel() -> Case {
    scattered(1, ALL_WORDS)
}

fn scattered_in_rounds() -> Case {
    scattered(3, ALL_WORDS)
}

/// The buffer ends within a record that is written.
fn scattered_across_the_end() -> Case {
    let writer = (10..).find(|&id| inputs()[id] & 1 == 1).unwrap();
    scattered(1, 5 * (writer * 7 % COUNT as usize) + 3)
}

/// Two invocations share each row of nine words, and the first of them also writes the last word.
fn copied_to_a_padded_tile() -> Case {
    Case::wgsl(
        "@group(0) @binding(0) var<storage> source: array<vec4u>;
        @group(0) @binding(1) var<storage, read_write> out: array<u32>;
        var<workgroup> tile: array<u32, 288>;
        @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) me: u32) {
            for (var first = 0u; me / 2 + first < 32; first += 16) {
                let row = me / 2 + first;
                let words = source[2 * row + me % 2];
                for (var word = 0u; word < 4; word++) { tile[9 * row + 4 * (me % 2) + word] = words[word]; }
                if me % 2 == 0 { tile[9 * row + 8] = row; }
            }
            workgroupBarrier();
            for (var at = me; at < 288; at += 32) { out[at] = tile[at]; }
        }",
    )
    .buffer(0, &inputs()[..256])
    .buffer(1, &[0u32; 288])
    .expect(1, |_| (0..32).zip(inputs().chunks(8)).flat_map(|(row, words)| [words, &[row]].concat()).collect())
}

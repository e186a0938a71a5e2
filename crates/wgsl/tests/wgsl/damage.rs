//! Text with a word removed, doubled or replaced is translated or refused, and never panics.

use crate::{TOUR, translate};

#[test]
fn damaged_text_is_translated_or_refused() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(400, |rounds| rounds.parse().expect("a number"));
    let words = Vec::from_iter(
        TOUR.as_bytes().chunk_by(|a, b| [a, b].iter().all(|c| c.is_ascii_alphanumeric() || **c == b'_')),
    );
    let visible = Vec::from_iter((0..words.len()).filter(|&at| !words[at][0].is_ascii_whitespace()));
    let (mut state, mut translated) = (1u64, 0);
    let mut pick = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        visible[(state >> 33) as usize % visible.len()]
    };
    for round in 0..rounds {
        let (mut damaged, at) = (words.clone(), pick());
        match round % 4 {
            0 => drop(damaged.remove(at)),
            1 => damaged.insert(at, words[at]),
            _ => damaged[at] = words[pick()],
        }
        let text = String::from_utf8(damaged.concat()).unwrap();
        let outcome = std::panic::catch_unwind(|| translate(&text)).unwrap_or_else(|_| panic!("on this text:\n{text}"));
        translated += usize::from(outcome.is_ok());
    }
    assert!((1..rounds).contains(&translated), "{translated} of {rounds} were translated");
}

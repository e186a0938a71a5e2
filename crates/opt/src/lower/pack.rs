//! Joins narrow stores that fill a word between them.
//!
//! Each scalar is checked against its region's bounds by itself, so a word may stand for its pieces only where it can't
//! straddle an end: in workgroup memory if it is aligned, and anywhere if bounds are unchecked.

use wavesmith_ir::{Builder, Flags, Op, Rewriter, Space, Value, Width};

use crate::{AccessGroup, Analysed, Bounds, ClosedBy, GroupLimits};

/// Runs after legalisation, which gives stores their widths.
pub fn pack_stores(function: &mut Analysed, builder: &mut Builder, bounds: Bounds) -> bool {
    let mut words = whole_words(function);
    if bounds == Bounds::Checked && !words.is_empty() {
        let facts = function.facts();
        words.retain(|word| {
            let first = &function.body[word.first()];
            let region = function.body.region_of(first).map(|region| &function.regions[region]);
            region.is_none_or(|region| {
                let is_aligned = facts.offset(word.first()).trailing_zeros() >= 2;
                region.space == Space::Workgroup && region.size.is_multiple_of(4) && is_aligned
            })
        });
    }
    if words.is_empty() {
        return false;
    }
    let mut words = words.iter().peekable();
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| {
        // A word in unreachable code is never visited.
        while words.next_if(|word| word.last() < at).is_some() {}
        match words.peek().filter(|word| word.members.contains(&at)) {
            Some(word) if word.last() == at => store_word(rewriter, &word.members),
            Some(_) => {}
            None => rewriter.copy(at),
        }
    });
    true
}

/// In order, the words whose pieces are stored from the lowest address up, with only pure instructions between.
fn whole_words(function: &Analysed) -> Vec<AccessGroup> {
    let body = &function.body;
    let is_piece = |at: Value| {
        let inst = &body[at];
        inst.op == Op::Store && inst.width() != Width::Full && !inst.flags.has(Flags::VOLATILE)
    };
    let bytes = |piece: Value| body.accessed_bytes(&body[piece]);
    let is_whole = |word: &AccessGroup| word.members.len() as u32 * bytes(word.first()) == 4;
    let follows = |word: &AccessGroup, piece: Value| {
        let end = body[word.last()].displacement().wrapping_add(bytes(piece));
        !is_whole(word) && bytes(word.last()) == bytes(piece) && end == body[piece].displacement()
    };
    let limits = GroupLimits { closed_by: ClosedBy::AllButPure, ..GroupLimits::open(1) };
    let mut words = function.group_accesses(limits, is_piece, follows);
    words.retain(is_whole);
    words
}

fn store_word(rewriter: &mut Rewriter, pieces: &[Value]) {
    let bits = 32 / pieces.len() as u64;
    let mut word = rewriter.new.i32(0);
    for (&piece, shift) in pieces.iter().zip((0..).step_by(bits as usize)) {
        let value = rewriter.mapped(piece).stored();
        let field = if shift + bits < 32 { rewriter.new.op_imm(Op::And, value, (1 << bits) - 1) } else { value };
        let placed = rewriter.new.op_imm(Op::Shl, field, shift);
        word = rewriter.new.or(word, placed);
    }
    let first = rewriter.mapped(pieces[0]);
    rewriter.new.store(first.base(), first.offset(), first.displacement(), word);
}

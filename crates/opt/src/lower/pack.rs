//! Joins narrow stores that fill a word between them.
//!
//! Each scalar is checked against its region's bounds by itself, so a word may stand for its pieces only where it can't
//! straddle an end: in workgroup memory if it is aligned, and anywhere if bounds are unchecked.

use smallvec::SmallVec;
use wavesmith_ir::{Body, Builder, Class, Flags, Inst, Op, Rewriter, Space, Value, Width};

use crate::{Analysed, Bounds};

/// The stores of one word, from its lowest address up.
type Pieces = SmallVec<[Value; 4]>;

/// Runs after legalisation, which gives stores their widths.
pub fn pack_stores(function: &mut Analysed, builder: &mut Builder, bounds: Bounds) -> bool {
    let mut words = whole_words(&function.body);
    if bounds == Bounds::Checked && !words.is_empty() {
        let facts = function.facts();
        words.retain(|pieces| {
            let first = &function.body[pieces[0]];
            let region = function.body.region_of(first).map(|region| &function.regions[region]);
            region.is_none_or(|region| {
                let is_aligned = facts.offset(pieces[0]).trailing_zeros() >= 2;
                region.space == Space::Workgroup && region.size.is_multiple_of(4) && is_aligned
            })
        });
    }
    if words.is_empty() {
        return false;
    }
    let mut words = words.iter().peekable();
    Rewriter::run(&mut function.edit().body, builder, |rewriter, at| {
        let last = |pieces: &Pieces| pieces.iter().copied().max();
        // A word in unreachable code is never visited.
        while words.next_if(|pieces| last(pieces) < Some(at)).is_some() {}
        match words.peek().filter(|pieces| pieces.contains(&at)) {
            Some(pieces) if last(pieces) == Some(at) => store_word(rewriter, pieces),
            Some(_) => {}
            None => rewriter.copy(at),
        }
    });
    true
}

fn is_piece(inst: &Inst) -> bool {
    inst.op == Op::Store && inst.width() != Width::Full && !inst.flags.has(Flags::VOLATILE)
}

/// In order, the words whose pieces are stored one after another, with only pure instructions between.
fn whole_words(body: &Body) -> Vec<Pieces> {
    let (mut words, mut pieces) = (Vec::new(), Pieces::new());
    for (at, inst) in body.iter().filter(|(_, inst)| !matches!(inst.op.class(), Class::Pure | Class::Floating)) {
        let follows = |&earlier: &Value| {
            let (earlier, bytes) = (&body[earlier], body.accessed_bytes(inst));
            earlier.base_and_offset() == inst.base_and_offset()
                && body.accessed_bytes(earlier) == bytes
                && earlier.imm().wrapping_add(bytes) == inst.imm()
        };
        if !is_piece(inst) || !pieces.last().is_some_and(follows) {
            pieces.clear();
        }
        if is_piece(inst) {
            pieces.push(at);
            if pieces.len() as u32 * body.accessed_bytes(inst) == 4 {
                words.push(std::mem::take(&mut pieces));
            }
        }
    }
    words
}

fn store_word(rewriter: &mut Rewriter, pieces: &Pieces) {
    let bits = 32 / pieces.len() as u64;
    let mut word = rewriter.new.i32(0);
    for (&piece, shift) in pieces.iter().zip((0..).step_by(bits as usize)) {
        let value = rewriter.mapped(piece).stored();
        let field = if shift + bits < 32 { rewriter.new.op_imm(Op::And, value, (1 << bits) - 1) } else { value };
        let placed = rewriter.new.op_imm(Op::Shl, field, shift);
        word = rewriter.new.or(word, placed);
    }
    let first = rewriter.mapped(pieces[0]);
    rewriter.new.store(first.base(), first.offset(), first.imm(), word);
}

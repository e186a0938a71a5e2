//! Gives accesses through device addresses a form in which a back end can move whole vectors.
//!
//! Such memory has no known end, so a vector may cover only what the kernel itself touches. That takes one base for the
//! wave, and every lane active. Where either is not certain, it is tested:
//!
//! ```text
//! if the bases have one high word, and the wave is whole { (high word, 0)[low word + offset] } else { as it was }
//! ```

use wavesmith_ir::{Body, Builder, Flags, Inst, Op, Rewriter, Value, Values};
use wavesmith_opt::{Analysed, Form, Lanes, Spans};

use crate::LEAST_ROW;

/// Runs last, since no pass keeps a test next to its accesses.
pub fn test_device_accesses(function: &mut Analysed, builder: &mut Builder) -> bool {
    let body = &function.body;
    let is_candidate = |inst: &Inst| {
        matches!(inst.op, Op::Load | Op::Store) && body.region_of(inst).is_none() && !inst.flags.has(Flags::RARE)
    };
    if !body.insts.iter().any(is_candidate) {
        return false;
    }
    let lanes = function.lanes();
    let is_masked = lanes.masked_places(body);
    let needs_whole = |at: Value| is_masked[at] && has_rows(body, lanes, &body[at]);
    // Scattered stores go lane by lane whatever their base is.
    let needs_base = |at: Value| {
        let inst = &body[at];
        is_candidate(inst) && !lanes.is_uniform(inst.base()) && (inst.op == Op::Load || has_rows(body, lanes, inst))
    };
    let spans = Spans::find(function, |at| match is_candidate(&body[at]) {
        true if needs_base(at) => Some(Values::from_slice(&body[at].base_and_offset())),
        true => needs_whole(at).then(Values::new),
        false => None,
    });
    if spans.is_empty() {
        return false;
    }
    // For each base that varies in the span at hand, the base that its lanes share.
    let shared = std::cell::RefCell::new(Vec::new());
    let test = |rewriter: &mut Rewriter, members: &[Value]| {
        let varying: Values = members.iter().copied().filter(|&member| needs_base(member)).collect();
        let mut tests = share_bases(rewriter, &varying, &mut shared.borrow_mut());
        // A back end looks for this one just ahead of the accesses.
        tests.extend(members.iter().any(|&member| needs_whole(member)).then(|| rewriter.new.whole()));
        tests
    };
    spans.rewrite(body, builder, test, |rewriter, at, form| {
        if form != Form::Fast || !needs_base(at) {
            return rewriter.copy(at);
        }
        let (access, b) = (rewriter.mapped(at), &mut *rewriter.new);
        let &(_, base) = shared.borrow().iter().find(|(old, _)| *old == body[at].base()).expect("it was tested");
        let low = b.op(Op::Low, &[access.base()]);
        let offset = b.add(low, access.offset());
        let access = b.push(access.with_base_and_offset([base, offset]));
        rewriter.set(at, access);
    });
    builder.finish(&mut function.edit().body);
    true
}

/// Whether neighbouring lanes have addresses whose low words are at constant distances, and not all are the same.
fn has_rows(body: &Body, lanes: &Lanes, access: &Inst) -> bool {
    let base = &body[access.base()];
    let low = if base.op == Op::Pair { base.left() } else { access.base() };
    let shapes = [low, access.offset()].map(|part| lanes.shape(part));
    shapes.iter().all(|shape| shape.opaque_bits() & (LEAST_ROW - 1) == 0)
        && !access.base_and_offset().iter().all(|&part| lanes.is_uniform(part))
}

/// Fills `shared`, and gives the conditions under which those bases serve the old `accesses`.
fn share_bases(rewriter: &mut Rewriter, accesses: &[Value], shared: &mut Vec<(Value, Value)>) -> Values {
    let body = rewriter.old;
    let mut tests = Values::new();
    shared.clear();
    for access in accesses.iter().map(|&access| &body[access]) {
        let ([base, offset], b) = (access.base_and_offset().map(|part| rewriter.get(part)), &mut *rewriter.new);
        let [low, high] = [Op::Low, Op::High].map(|word| b.op(word, &[base]));
        if shared.iter().all(|&(old, _)| old != access.base()) {
            let words = [b.i32(0), b.op(Op::ReadFirst, &[high])];
            let is_same = b.op(Op::Eq, &[high, words[1]]);
            tests.push(b.all(is_same));
            shared.push((access.base(), b.op(Op::Pair, &words)));
        }
        // The low word must have room for the offset. Among constant offsets, the furthest vouches for the rest.
        let is_further = |other: &Inst| {
            other.base_and_offset() == access.base_and_offset() && other.displacement() > access.displacement()
        };
        if b.known(offset) != Some(0) || !accesses.iter().any(|&other| is_further(&body[other])) {
            let beyond = b.op_imm(Op::Add, offset, access.displacement().into());
            let room = b.not(beyond);
            let fits = b.op(Op::ULe, &[low, room]);
            tests.push(b.all(fits));
        }
    }
    tests
}

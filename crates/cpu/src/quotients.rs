//! Divides 64-bit integers as 32-bit ones whenever they turn out to be that small, as indices mostly do.

use wavesmith_ir::{Builder, Inst, Op, Rewriter, Ty, Value, Values};
use wavesmith_opt::{Analysed, Form, Spans};

/// Runs before legalisation, which makes about a hundred instructions of each such division.
pub fn narrow_quotients(function: &mut Analysed, builder: &mut Builder) -> bool {
    let body = &function.body;
    // The builder has made shifts and masks of the unsigned ones by powers of two.
    let is_wide = |inst: &Inst| {
        matches!(inst.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
            && inst.ty == Ty::I64
            && inst.sides().iter().all(|&side| body.constant(side).is_none_or(|bits| bits >> 32 == 0))
    };
    if !body.insts.iter().any(is_wide) {
        return false;
    }
    let tested = |at: Value| is_wide(&body[at]).then(|| Values::from_slice(&body[at].sides()));
    let test = |rewriter: &mut Rewriter, divisions: &[Value]| {
        let with_tests = |&division: &Value| {
            let division = rewriter.mapped(division);
            is_small(rewriter.new, &division)
        };
        divisions.iter().flat_map(with_tests).collect()
    };
    let spans = Spans::find(function, tested);
    spans.rewrite(body, builder, test, |rewriter, at, form| {
        if form != Form::Fast || !is_wide(&body[at]) {
            return rewriter.copy(at);
        }
        let (division, b) = (rewriter.mapped(at), &mut *rewriter.new);
        let words = division.sides().map(|side| b.op(Op::Low, &[side]));
        let narrow = b.op(if is_quotient(&division) { Op::UDiv } else { Op::URem }, &words);
        let wide = b.convert(Op::Zext, Ty::I64, narrow);
        rewriter.set(at, wide);
    });
    builder.finish(&mut function.edit().body);
    true
}

fn is_quotient(division: &Inst) -> bool {
    matches!(division.op, Op::UDiv | Op::SDiv)
}

/// A quotient by zero has all 64 bits set, so it is not small.
fn is_small(b: &mut Builder, division: &Inst) -> [Value; 2] {
    let [dividend, mut divisor] = division.sides().map(|side| {
        let high = b.op(Op::High, &[side]);
        b.op_imm(Op::Eq, high, 0)
    });
    if is_quotient(division) {
        let low = b.op(Op::Low, &[division.right()]);
        let is_number = b.op_imm(Op::Ne, low, 0);
        divisor = b.and(divisor, is_number);
    }
    [divisor, dividend].map(|holds| b.all(holds))
}

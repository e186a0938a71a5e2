//! Finds the floats for which it can't be told whether a zero is +0 or -0.

use wavesmith_ir::{Body, Inst, Op, Value, ValueMap};

/// Marks each float whose sign may reach a result of the kernel even when it is zero.
pub(crate) fn shown_zero_signs(body: &Body) -> ValueMap<bool> {
    let mut pending = Vec::from_iter(body.insts.iter().flat_map(shown_operands).copied());
    let mut is_shown = ValueMap::new(body, false);
    while let Some(value) = pending.pop() {
        match body[value].op {
            _ if !body.ty(value).is_float() || std::mem::replace(&mut is_shown[value], true) => {}
            Op::Param => pending.extend(body.incoming(value)),
            _ => pending.extend(body[value].operands()),
        }
    }
    is_shown
}

/// The operands whose zeros' signs can change more of the result than the sign of a zero.
fn shown_operands(inst: &Inst) -> &[Value] {
    match inst.op {
        Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FNeg | Op::FAbs | Op::FMin | Op::FMax | Op::Select => &[],
        Op::Floor | Op::Ceil | Op::RoundZero | Op::RoundEven | Op::FConvert | Op::FToS | Op::FToU => &[],
        op if op.is_comparison() => &[],
        Op::FDiv => &inst.operands()[1..],
        _ => inst.operands(),
    }
}

#[test]
fn a_sign_shows_in_memory_and_as_a_divisor_but_not_in_an_integer() {
    let is_shown = |lines: &str| {
        let text = format!(
            "region @data = buffer 0 \n %x = load f32 @data[0] \n %y = load f32 @data[4] \n %m = fmin %x, %y
            {} \n store @data[0], %r",
            lines.replace(';', "\n")
        );
        let body = text.parse::<wavesmith_ir::Function>().unwrap().body;
        shown_zero_signs(&body)[body.values().find(|&at| body[at].op == Op::FMin).unwrap()]
    };
    assert!(
        is_shown("%r = floor %m") && is_shown("%r = bitcast i32 %m") && is_shown("%q = fdiv %x, %m; %r = ftos i32 %q")
    );
    assert!(is_shown("block; break %m; end %r") && !is_shown("block; break %m; end %p; %r = ftos i32 %p"));
    assert!(!is_shown("%q = fdiv %m, %x; %r = ftos i32 %q") && !is_shown("%c = flt %m, %x; %r = select %c, 1, 2"));
}

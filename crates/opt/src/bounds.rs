//! Keeps the rule that an access outside its region gives zero, for passes that compute its result some other way.

use wavesmith_ir::{Builder, Inst, Op, Region, Space, Value};

/// `value` if `access`, whose result has the type that it reads, lies inside `region`, and otherwise zero.
pub(crate) fn zero_outside(b: &mut Builder, region: &Region, access: &Inst, value: Value) -> Value {
    let length = match region.space {
        Space::Buffer { .. } => b.op(Op::Length, &[access.args[0]]),
        _ => b.i32(region.size),
    };
    let slack = u64::from(access.ty.bytes() - 1);
    let length = b.op_imm(Op::UMax, length, slack);
    let limit = b.op_imm(Op::Sub, length, slack);
    let offset = b.op_imm(Op::Add, access.args[1], access.displacement().into());
    let (inside, zero) = (b.op(Op::ULt, &[offset, limit]), b.constant(access.ty, 0));
    b.select(inside, value, zero)
}

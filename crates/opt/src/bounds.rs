//! What happens to an access outside its region.

use wavesmith_ir::{Builder, Inst, Op, Region, Space, Value};

/// Whether the target keeps accesses inside their regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// Outside its region a load gives zero, and a store does nothing.
    Checked,
    /// The kernel is trusted, so an access that it would not have made may fault.
    Unchecked,
}

impl Bounds {
    pub fn checked_if(is_checked: bool) -> Bounds {
        if is_checked { Bounds::Checked } else { Bounds::Unchecked }
    }
}

/// Whether the `bytes` that start where `access` does lie inside `region`.
pub fn is_inside(b: &mut Builder, region: &Region, access: &Inst, bytes: u32) -> Value {
    let length = match region.space {
        Space::Buffer { .. } => b.op(Op::Length, &[access.base()]),
        _ => b.i32(region.size),
    };
    let slack = u64::from(bytes - 1);
    let length = b.op_imm(Op::UMax, length, slack);
    let limit = b.op_imm(Op::Sub, length, slack);
    let offset = b.op_imm(Op::Add, access.offset(), access.displacement().into());
    b.op(Op::ULt, &[offset, limit])
}

/// For a pass that computes an access's result some other way:
/// `value` if `access`, whose result has the type that it reads, lies inside `region`, and otherwise zero.
pub fn zero_outside(b: &mut Builder, region: &Region, access: &Inst, value: Value) -> Value {
    let bytes = b.body().accessed_bytes(access);
    let (inside, zero) = (is_inside(b, region, access, bytes), b.constant(access.ty, 0));
    b.select(inside, value, zero)
}

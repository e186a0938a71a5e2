//! Which bytes an access touches, and whether two accesses can touch the same ones.

use wavesmith_ir::{Body, Flags, Inst, Op, Value, Width};

use crate::Analysed;

/// How many steps of an offset are looked through.
const OFFSET_STEPS: usize = 6;

/// The bytes at `base[index * scale + start]`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Address {
    base: Value,
    index: Value,
    pub scale: u32,
    pub start: u32,
    pub bytes: u32,
}

impl Address {
    pub fn of(body: &Body, access: &Inst) -> Address {
        let [base, mut index] = access.base_and_offset();
        let (mut scale, mut start) = (1u32, access.displacement());
        for _ in 0..OFFSET_STEPS {
            let op = body[index].op;
            if op == Op::Const {
                start = start.wrapping_add(scale.wrapping_mul(body[index].bits() as u32));
                (index, scale) = (Value::NONE, 0);
                break;
            }
            let &[inner, by] = body[index].operands() else { break };
            match (op, body.constant(by)) {
                (Op::Add, Some(by)) => start = start.wrapping_add(scale.wrapping_mul(by as u32)),
                (Op::Mul, Some(by)) => scale = scale.wrapping_mul(by as u32),
                (Op::Shl, Some(by)) => scale = scale.wrapping_shl(by as u32),
                _ => break,
            }
            index = inner;
        }
        Address { base, index, scale, start, bytes: body.accessed_bytes(access) }
    }

    /// Whether the two overlap, if they are a constant distance apart.
    pub fn overlaps(&self, other: &Address) -> Option<bool> {
        let distance = other.start.wrapping_sub(self.start);
        ((self.base, self.index, self.scale) == (other.base, other.index, other.scale))
            .then_some(distance < self.bytes || distance.wrapping_neg() < other.bytes)
    }
}

/// Whether `write` leaves the bytes of `access` alone. The values that make up the address of `access` must not be
/// computed anew between the two.
pub(super) fn misses(function: &Analysed, write: Value, access: Value) -> bool {
    let body = &function.body;
    let overlaps = Address::of(body, &body[write]).overlaps(&Address::of(body, &body[access]));
    overlaps.map_or_else(|| are_apart(function, write, access), |overlaps| !overlaps)
}

/// Whether the ranges or the low bits of two accesses' offsets keep them from overlapping.
fn are_apart(function: &Analysed, a: Value, b: Value) -> bool {
    let body = &function.body;
    if body.region_of(&body[a]).is_none() || body[a].base() != body[b].base() {
        return false;
    }
    let [(x, x_bytes), (y, y_bytes)] =
        [a, b].map(|access| (function.facts().offset(access), u64::from(body.accessed_bytes(&body[access]))));
    let period = 1u64 << x.trailing_known().min(y.trailing_known());
    let distance = y.ones.wrapping_sub(x.ones) % period;
    x.max + x_bytes <= y.min || y.max + y_bytes <= x.min || x_bytes <= distance && distance + y_bytes <= period
}

/// Whether an access is a load or a store of a whole value, with no constraint.
pub(super) fn is_plain(access: &Inst) -> bool {
    matches!(access.op, Op::Load | Op::Store) && access.width() == Width::Full && !access.flags.has(Flags::VOLATILE)
}

//! Atomics whose outcome does not depend on their order.

use wavesmith_ir::{AtomicOp, Inst, Op, Scope, Ty};

use crate::generator::Generator;
use crate::memory::TOTALS;

/// Each of the commuting operations has this many words to itself.
const BINS: u32 = 4;
const COMMUTING: &[AtomicOp] = &[
    AtomicOp::Add,
    AtomicOp::And,
    AtomicOp::Or,
    AtomicOp::Xor,
    AtomicOp::UMin,
    AtomicOp::UMax,
    AtomicOp::SMin,
    AtomicOp::SMax,
];

impl Generator<'_> {
    pub fn atomic(&mut self) {
        if self.random.one_in(8) {
            self.b.push(Inst::fence(self.random.pick(Scope::ALL)));
        }
        let plane = self.random.pick(&self.arrangement.planes);
        if plane.ty.bits() < 32 || self.random.one_in(2) {
            return self.contended_atomic();
        }
        // Nothing else touches this invocation's element, so the old value is certain.
        let value = self.value(plane.ty, 2);
        let (value, place @ (base, offset, displacement)) = (self.without_nan(value), self.own_element(plane));
        let inst = if plane.ty.is_int() && self.random.one_in(4) {
            let (held, other) = (self.load_from(plane.ty, place), self.value(plane.ty, 0));
            let matches = self.value(Ty::Bool, 1);
            let offset = self.b.op_imm(Op::Add, offset, displacement.into());
            Inst::new(Op::CompareExchange, plane.ty, &[base, offset, value, self.b.select(matches, held, other)])
        } else {
            let combining = self.random.pick(if plane.ty.is_int() {
                COMMUTING
            } else {
                &[AtomicOp::FMin, AtomicOp::FMax, AtomicOp::FAdd]
            });
            let op = self.random.pick(&[combining, combining, AtomicOp::Exchange]);
            Inst::atomic(op, plane.ty, [base, offset], value).with_displacement(displacement)
        };
        let old = self.b.push(inst);
        // A sum may be a NaN.
        if inst.op == Op::Atomic && inst.atomic_op() == AtomicOp::FAdd {
            let sum = self.load_from(plane.ty, place);
            let sum = self.without_nan(sum);
            self.b.store(base, offset, displacement, sum);
        }
        self.assign(old);
    }

    fn contended_atomic(&mut self) {
        let which = self.random.below(COMMUTING.len() as u32);
        let bin = match self.random.below(3) {
            0 => self.b.i32(0),
            1 => self.uniform_value(1),
            _ => self.value(Ty::I32, 1),
        };
        let bin = self.b.op_imm(Op::URem, bin, BINS.into());
        let value = if self.random.one_in(3) { self.constant(Ty::I32) } else { self.value(Ty::I32, 2) };
        let (base, offset, displacement) = self.element(TOTALS, 4 * BINS * which, bin, 4);
        let atomic =
            Inst::atomic(COMMUTING[which as usize], Ty::I32, [base, offset], value).with_displacement(displacement);
        self.b.push(atomic);
    }
}

//! Accesses that may be anywhere, in the forms that tempt a compiler to drop their checks.
//!
//! They have regions to themselves, and what they load goes only to those. So the rest of the kernel keeps its one right
//! answer, unless one of them strays.

use wavesmith_ir::{Aliasing, AtomicOp, Builtin, Flags, Inst, Op, Region, Space, Ty, Value};

use crate::generator::Generator;
use crate::{Buffers, WILD_SLOT};

/// The size of buffer that indices aim at.
const BUFFER_BYTES: u32 = 256;

impl Generator<'_> {
    pub fn declare_wild_regions(&mut self, buffers: &mut Buffers) {
        buffers.push(vec![0xc3; self.random.pick(&[0, 3, 100, BUFFER_BYTES, BUFFER_BYTES]) as usize]);
        let buffer = Space::Buffer { slot: WILD_SLOT as u32, aliasing: Aliasing::Apart };
        for space in [buffer, Space::Workgroup, Space::Workgroup, Space::Workgroup, Space::Private] {
            let size = if matches!(space, Space::Buffer { .. }) { 0 } else { self.random.pick(&[8, 64, 200, 1024]) };
            self.wild_regions.push(self.function.regions.len());
            self.function.regions.push(Region { space, size, name: 0 });
        }
    }

    pub fn wild_access(&mut self) {
        let region = self.random.pick(&self.wild_regions);
        let Region { space, size, .. } = self.function.regions[region].clone();
        let ty = self.type_where(|ty| ty != Ty::Bool);
        let element = if space == Space::Private { ty.bytes().max(4) } else { ty.bytes() };
        let stride = element * self.random.pick(&[1, 1, 1, 2, 3, 8]);
        let length = (if size == 0 { BUFFER_BYTES } else { size } / stride).max(1);
        let (value, mut index) = (self.value(ty, 1), self.wild_index(length));
        let (bound, lane) = (length + self.random.pick(&[0, 0, 0, 1]), self.value(Ty::I32, 0));
        let is_inside = self.b.op_imm(self.random.pick(&[Op::ULt, Op::ULt, Op::SLt]), index, bound.into());
        let conditions = [is_inside, is_inside, self.value(Ty::Bool, 1), self.b.bool(true)];
        let label = self.b.begin_block();
        self.b.begin_if(self.random.pick(&conditions));
        index = match self.random.below(10) {
            0 => self.b.op(Op::ReadFirst, &[index]),
            1 => self.b.op(Op::Shuffle, &[index, lane]),
            _ => index,
        };
        for field in 0..self.random.pick(&[1, 1, 2, 4]) {
            let (base, offset, displacement) = self.element(region, field * element, index, stride);
            match self.random.below(5) {
                0 if ty == Ty::I32 && space != Space::Private => {
                    let atomic = Inst::atomic(AtomicOp::Add, ty, [base, offset], value).with_displacement(displacement);
                    self.b.push(atomic);
                }
                0..3 => self.b.store(base, offset, displacement, value),
                _ => {
                    let loaded = self.b.load(ty, base, offset, displacement);
                    let local = self.b.builtin(Builtin::LocalIndex);
                    let (base, offset, displacement) = self.element(self.wild_regions[0], 8 * field, local, ty.bytes());
                    self.b.store(base, offset, displacement, loaded);
                }
            }
        }
        self.b.break_to(label, &[]);
        self.b.end_if();
        self.b.break_to(label, &[]);
        self.b.end_block();
    }

    /// What a region was left with, by an earlier access or by no one.
    fn leftover(&mut self, ty: Ty) -> Value {
        let (region, index) = (self.random.pick(&self.wild_regions), self.index(16, 1));
        let place = self.element(region, 0, index, 4);
        self.load_from(ty, place)
    }

    fn wild_index(&mut self, length: u32) -> Value {
        match self.random.below(8) {
            0 => self.value(Ty::I32, 2),
            1 => self.uniform_value(2),
            2 => {
                let (start, lane) = (self.uniform_value(2), self.b.builtin(Builtin::LocalIndex));
                self.b.op(self.random.pick(&[Op::Add, Op::Sub, Op::Xor]), &[start, lane])
            }
            3 => self.leftover(Ty::I32),
            4 | 5 => self.clamped_float(length),
            _ => self.index(length, 2),
        }
    }

    /// An index from a float that is often NaN, though some of the operations on it are told that it is not.
    fn clamped_float(&mut self, length: u32) -> Value {
        let mut float = self.leftover(Ty::F32);
        let other = self.value(Ty::F32, 1);
        let [low, high] = [0, length - 1].map(|end| self.b.float(Ty::F32, end.into()));
        let mut clamp = [(Op::FMax, low), (Op::FMin, high)];
        clamp.rotate_left(self.random.below(2) as usize);
        let first = (self.random.pick(&[Op::FAbs, Op::FNeg, Op::FMul, Op::FMin]), other);
        for (op, operand) in std::iter::once(first).chain(clamp) {
            let flags = self.random.pick(&[Flags::NONE, Flags::NO_NAN | Flags::NO_INFINITY]);
            float = self.b.push(Inst::new(op, Ty::F32, &[float, operand][..op.arity()]).with_flags(flags));
        }
        self.b.convert(self.random.pick(&[Op::FToS, Op::FToU]), Ty::I32, float)
    }
}

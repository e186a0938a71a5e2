//! Regions as arrays. A buffer has one variable for each type that is read from it or written to it.

use spirv::{Capability, Decoration, MemoryAccess, Op as Spv, Scope, StorageClass};
use wavesmith_ir::{AtomicOp, Flags, Inst, Op, Space, Ty};

use super::{Id, Writer, put};

fn class(space: &Space) -> StorageClass {
    match space {
        Space::Buffer { .. } => StorageClass::StorageBuffer,
        Space::Push => StorageClass::PushConstant,
        Space::Workgroup => StorageClass::Workgroup,
        Space::Constant(_) | Space::Private => StorageClass::Private,
    }
}

fn stride(space: &Space, ty: Ty) -> u32 {
    if *space == Space::Private { ty.bytes().max(4) } else { ty.bytes() }
}

impl Writer<'_> {
    fn array(&mut self, index: usize, ty: Ty) -> Id {
        if let Some(&variable) = self.arrays.get(&(index, ty)) {
            return variable;
        }
        let region = &self.function.regions[index];
        let (element, stride) = (self.ty(ty), stride(&region.space, ty));
        let mut pointee = if let Space::Buffer { .. } = region.space {
            self.new_type(Spv::TypeRuntimeArray, &[element])
        } else {
            let length = self.word(region.size / stride);
            self.new_type(Spv::TypeArray, &[element, length])
        };
        let mut initialiser = None;
        match &region.space {
            Space::Buffer { .. } | Space::Push => {
                self.decorate(pointee, Decoration::ArrayStride, &[stride]);
                pointee = self.new_type(Spv::TypeStruct, &[pointee]);
                self.decorate(pointee, Decoration::Block, &[]);
                put(&mut self.decorations, Spv::MemberDecorate, &[pointee, 0, Decoration::Offset as u32, 0]);
            }
            Space::Constant(bytes) => {
                let words = bytes.as_chunks().0.iter().map(|&word| self.word(u32::from_le_bytes(word)));
                let operands = Vec::from_iter(std::iter::once(pointee).chain(words));
                initialiser = Some(self.declare(Spv::ConstantComposite, &operands));
            }
            _ => {}
        }
        let variable = self.variable(class(&region.space), pointee, initialiser.as_slice());
        if let Space::Buffer { slot, .. } = region.space {
            self.decorate(variable, Decoration::DescriptorSet, &[0]);
            self.decorate(variable, Decoration::Binding, &[slot]);
            match stride {
                1 => self.require(Capability::StorageBuffer8BitAccess),
                2 => self.require(Capability::StorageBuffer16BitAccess),
                _ => {}
            }
        }
        self.arrays.insert((index, ty), variable);
        variable
    }

    /// The number of elements of this type in a region.
    pub(super) fn length(&mut self, index: usize, ty: Ty) -> Id {
        let (region, array) = (&self.function.regions[index], self.array(index, ty));
        match region.space {
            Space::Buffer { .. } => self.op(Spv::ArrayLength, Ty::I32, &[array, 0]),
            _ => self.word(region.size / stride(&region.space, ty)),
        }
    }

    pub(super) fn access(&mut self, inst: &Inst) -> Id {
        let (region, ty) = (self.body.region_of(inst).expect("no device address"), self.body.accessed_ty(inst));
        let offset = self.id(inst.args[1]);
        let offset = self.op_imm(Spv::IAdd, Ty::I32, offset, inst.displacement().into());
        if !matches!(self.function.regions[region].space, Space::Push | Space::Constant(_)) {
            return self.element(inst, region, ty, offset);
        }
        // These have one variable, of words.
        let word = Inst { ty: Ty::I32, ..*inst };
        let low = self.element(&word, region, Ty::I32, offset);
        let bits = if ty.bits() == 64 {
            let next = self.op_imm(Spv::IAdd, Ty::I32, offset, 4);
            let high = self.element(&word, region, Ty::I32, next);
            self.pair(low, high)
        } else {
            let byte = self.op_imm(Spv::BitwiseAnd, Ty::I32, offset, 3);
            let bit = self.op_imm(Spv::IMul, Ty::I32, byte, 8);
            let shifted = self.op(Spv::ShiftRightLogical, Ty::I32, &[low, bit]);
            self.resize(shifted, Ty::I32, ty.as_int())
        };
        if ty.is_float() { self.op(Spv::Bitcast, ty, &[bits]) } else { bits }
    }

    fn element(&mut self, inst: &Inst, region: usize, ty: Ty, offset: Id) -> Id {
        let space = &self.function.regions[region].space;
        let index = self.op_imm(Spv::ShiftRightLogical, Ty::I32, offset, stride(space, ty).ilog2().into());
        if *space == Space::Private || matches!(space, Space::Buffer { .. }) && !self.is_portable {
            return self.touch(inst, region, ty, index);
        }
        let (length, before) = (self.length(region, ty), self.routine.label);
        let is_inside = self.op(Spv::ULessThan, Ty::Bool, &[index, length]);
        let (found, from) = self.when(is_inside, |this, merge| {
            let found = this.touch(inst, region, ty, index);
            this.say(Spv::Branch, &[merge]);
            (found, this.routine.label)
        });
        let zero = self.constant(ty, 0);
        if inst.op == Op::Store { zero } else { self.op(Spv::Phi, ty, &[found, from, zero, before]) }
    }

    fn touch(&mut self, inst: &Inst, region: usize, ty: Ty, index: Id) -> Id {
        let (space, array, element) = (&self.function.regions[region].space, self.array(region, ty), self.ty(ty));
        let (pointer, zero, scope) =
            (self.pointer(class(space), element), self.word(0), self.word(Scope::Device as u32));
        let path = if matches!(space, Space::Buffer { .. } | Space::Push) {
            &[array, zero, index][..]
        } else {
            &[array, index]
        };
        let place = self.typed(Spv::AccessChain, pointer, path);
        let values: Vec<Id> = inst.operands()[2..].iter().map(|&value| self.id(value)).collect();
        let volatile = if inst.flags.has(Flags::VOLATILE) { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
        if ty == Ty::I64 && matches!(inst.op, Op::Atomic | Op::CompareExchange) {
            self.require(Capability::Int64Atomics);
        }
        match inst.op {
            Op::Load => self.op(Spv::Load, ty, &[place, volatile.bits()]),
            Op::Store => {
                self.say(Spv::Store, &[place, values[0], volatile.bits()]);
                zero
            }
            Op::Atomic => {
                let op = self.atomic(inst.atomic_op(), ty);
                self.op(op, ty, &[place, scope, zero, values[0]])
            }
            _ => self.op(Spv::AtomicCompareExchange, ty, &[place, scope, zero, zero, values[0], values[1]]),
        }
    }

    fn atomic(&mut self, op: AtomicOp, ty: Ty) -> Spv {
        if matches!(op, AtomicOp::FMin | AtomicOp::FMax) {
            let wide = ty == Ty::F64;
            self.require(if wide { Capability::AtomicFloat64MinMaxEXT } else { Capability::AtomicFloat32MinMaxEXT });
        }
        match op {
            AtomicOp::Exchange => Spv::AtomicExchange,
            AtomicOp::Add => Spv::AtomicIAdd,
            AtomicOp::And => Spv::AtomicAnd,
            AtomicOp::Or => Spv::AtomicOr,
            AtomicOp::Xor => Spv::AtomicXor,
            AtomicOp::UMin => Spv::AtomicUMin,
            AtomicOp::UMax => Spv::AtomicUMax,
            AtomicOp::SMin => Spv::AtomicSMin,
            AtomicOp::SMax => Spv::AtomicSMax,
            AtomicOp::FAdd => Spv::AtomicFAddEXT,
            AtomicOp::FMin => Spv::AtomicFMinEXT,
            AtomicOp::FMax => Spv::AtomicFMaxEXT,
        }
    }
}

//! Regions as arrays of records. A buffer has one variable for each type of record that is read from it or written to
//! it.

use spirv::{Capability, Decoration, MemoryAccess, Op as Spv, Scope, StorageClass};
use wavesmith_ir::{AtomicOp, Class, Flags, Inst, Op, Space, Ty, Value};

use super::{Id, Writer, put};

/// An array of records that have `fields` scalars each.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct View {
    /// `None` for what a device address points at.
    region: Option<usize>,
    ty: Ty,
    fields: u32,
}

impl<'a> Writer<'a> {
    fn space(&self, view: View) -> Option<&'a Space> {
        view.region.map(|region| &self.function.regions[region].space)
    }

    fn class(&self, view: View) -> StorageClass {
        match self.space(view) {
            None => StorageClass::PhysicalStorageBuffer,
            Some(Space::Buffer { .. }) => StorageClass::StorageBuffer,
            Some(Space::Push) if self.pushes_through_a_buffer => StorageClass::Uniform,
            Some(Space::Push) => StorageClass::PushConstant,
            Some(Space::Workgroup) => StorageClass::Workgroup,
            Some(Space::Constant(_) | Space::Private) => StorageClass::Private,
        }
    }

    fn has_layout(&self, view: View) -> bool {
        !matches!(self.class(view), StorageClass::Workgroup | StorageClass::Private)
    }

    fn field_bytes(&self, view: View) -> u32 {
        if self.space(view) == Some(&Space::Private) { view.ty.bytes().max(4) } else { view.ty.bytes() }
    }

    /// The number of records, where the kernel fixes it.
    fn fixed_length(&self, view: View) -> Option<u32> {
        let size = self.function.regions[view.region?].size;
        (size > 0).then(|| size / self.field_bytes(view) / view.fields)
    }

    fn record_type(&mut self, view: View) -> Id {
        let scalar = self.ty(view.ty);
        match view.fields {
            1 => scalar,
            2..=4 if self.space(view) == Some(&Space::Private) && view.region.is_some_and(|n| n % 2 == 0) => {
                self.declare(Spv::TypeStruct, &vec![scalar; view.fields as usize])
            }
            2..=4 => self.vector(view.ty, view.fields as usize),
            _ => {
                let length = self.word(view.fields);
                let array = self.new_type(Spv::TypeArray, &[scalar, length]);
                self.decorate(array, Decoration::ArrayStride, &[view.ty.bytes()]);
                array
            }
        }
    }

    /// The view's variable, or for a device address the type of a pointer to it.
    fn array(&mut self, view: View) -> Id {
        if let Some(&variable) = self.arrays.get(&view) {
            return variable;
        }
        let record = self.record_type(view);
        let mut pointee = match self.fixed_length(view).map(|length| self.word(length)) {
            Some(length) => self.new_type(Spv::TypeArray, &[record, length]),
            None => self.new_type(Spv::TypeRuntimeArray, &[record]),
        };
        if self.has_layout(view) {
            self.decorate(pointee, Decoration::ArrayStride, &[view.ty.bytes() * view.fields]);
            pointee = self.new_type(Spv::TypeStruct, &[pointee]);
            self.decorate(pointee, Decoration::Block, &[]);
            put(&mut self.decorations, Spv::MemberDecorate, &[pointee, 0, Decoration::Offset as u32, 0]);
            match view.ty.bytes() {
                1 => self.require(Capability::StorageBuffer8BitAccess),
                2 => self.require(Capability::StorageBuffer16BitAccess),
                _ => {}
            }
        }
        let id = match self.space(view) {
            None => {
                self.require(Capability::PhysicalStorageBufferAddresses);
                self.pointer(self.class(view), pointee)
            }
            Some(Space::Constant(bytes)) => {
                let words = bytes.as_chunks().0.iter().map(|&word| self.word(u32::from_le_bytes(word)));
                let operands = Vec::from_iter(std::iter::once(pointee).chain(words));
                let initialiser = self.declare(Spv::ConstantComposite, &operands);
                self.variable(self.class(view), pointee, &[initialiser])
            }
            Some(_) => self.variable(self.class(view), pointee, &[]),
        };
        let binding = match self.space(view) {
            Some(&Space::Buffer { slot, .. }) => Some(slot),
            _ => (self.class(view) == StorageClass::Uniform).then_some(crate::UNIFORM_BINDING),
        };
        if let Some(binding) = binding {
            self.decorate(id, Decoration::DescriptorSet, &[0]);
            self.decorate(id, Decoration::Binding, &[binding]);
        }
        self.arrays.insert(view, id);
        id
    }

    fn length(&mut self, view: View) -> Id {
        let array = self.array(view);
        match self.fixed_length(view) {
            Some(length) => self.word(length),
            None => self.op(Spv::ArrayLength, Ty::I32, &[array, 0]),
        }
    }

    pub(super) fn buffer_bytes(&mut self, region: usize) -> Id {
        self.length(View { region: Some(region), ty: Ty::I8, fields: 1 })
    }

    /// An offset as an index and a stride.
    fn as_product(&self, offset: Value) -> Option<(Value, u32)> {
        if self.body.constant(offset) == Some(0) {
            return Some((offset, 0));
        }
        let &[index, by] = self.body[offset].operands() else { return None };
        let stride = match self.body[offset].op {
            Op::Mul => self.body.constant(by)?,
            Op::Shl => 1 << (self.body.constant(by)? % 32),
            _ => return None,
        };
        (stride <= 4096 && self.ids[index] != 0).then_some((index, stride as u32))
    }

    pub(super) fn access(&mut self, at: Value) -> Id {
        let inst = &self.body[at];
        let mut view = View { region: self.body.region_of(inst), ty: self.body.accessed_ty(inst), fields: 1 };
        match self.space(view) {
            // Unlike push constants, a buffer may have a second view.
            Some(Space::Push) if self.pushes_through_a_buffer && view.ty == Ty::I64 => {
                return self.guarded(inst, view, 0);
            }
            Some(Space::Push | Space::Constant(_)) => return self.load_from_words(inst, view),
            Some(Space::Private | Space::Workgroup) => {
                match view.region.and_then(|region| self.notes.confined.get(&region)) {
                    Some(&fields) => view.fields = fields,
                    None if self.space(view) == Some(&Space::Workgroup) => return self.guarded(inst, view, 0),
                    None => {}
                }
            }
            _ if self.is_portable => return self.guarded(inst, view, 0),
            _ if self.has_few_views => view.ty = if inst.op == Op::Atomic { view.ty } else { view.ty.as_int() },
            _ => {
                let stride = self.as_product(inst.offset()).map(|(_, stride)| stride);
                let stride = stride.filter(|stride| stride.is_multiple_of(view.ty.bytes()));
                view.fields = (stride.unwrap_or(0) / view.ty.bytes()).max(1);
            }
        }
        let (unit, displacement) = (self.field_bytes(view), inst.displacement());
        let record = unit * view.fields;
        let index = match self.as_product(inst.offset()).filter(|(_, stride)| stride.is_multiple_of(record)) {
            Some((index, stride)) => {
                let index = self.id(index);
                let scaled = self.unless_neutral(Spv::IMul, index, stride / record, 1);
                self.unless_neutral(Spv::IAdd, scaled, displacement / record, 0)
            }
            None => self.shifted_index(inst, 0, record),
        };
        let field = displacement % record / unit;
        match self.whole_record(at, view).filter(|_| field == 0) {
            Some(accesses) => self.move_record(&accesses, view, index),
            None => {
                let path = [index, self.word(field)];
                self.touch(inst, view, &path[..view.fields.min(2) as usize])
            }
        }
    }

    fn unless_neutral(&mut self, op: Spv, word: Id, constant: u32, neutral: u32) -> Id {
        if constant == neutral { word } else { self.op_imm(op, Ty::I32, word, constant.into()) }
    }

    /// The index of the record that is `further` bytes on from an access, among records whose size is a power of two.
    fn shifted_index(&mut self, inst: &Inst, further: u32, record: u32) -> Id {
        let offset = self.id(inst.offset());
        let offset = self.unless_neutral(Spv::IAdd, offset, inst.displacement().wrapping_add(further), 0);
        self.unless_neutral(Spv::ShiftRightLogical, offset, record.ilog2(), 0)
    }

    /// The loads or the stores from `at` on, if they are of the fields of one record in order.
    fn whole_record(&self, at: Value, view: View) -> Option<Vec<Value>> {
        let first = &self.body[at];
        let following = self.body.iter().skip(at.index()).filter(|(_, inst)| inst.op.class() != Class::Floating);
        let fields = (0..view.fields).zip(following).take_while(|&(field, (_, inst))| {
            (inst.op, inst.flags) == (first.op, first.flags)
                && inst.base_and_offset() == first.base_and_offset()
                && self.body.accessed_ty(inst) == view.ty
                && inst.displacement() == first.displacement().wrapping_add(field * self.field_bytes(view))
        });
        let accesses = Vec::from_iter(fields.map(|(_, (access, _))| access));
        let fits = matches!(first.op, Op::Load | Op::Store) && (2..=4).contains(&view.fields);
        (fits && accesses.len() == view.fields as usize).then_some(accesses)
    }

    fn move_record(&mut self, accesses: &[Value], view: View, index: Id) -> Id {
        let (first, record) = (&self.body[accesses[0]], self.record_type(view));
        let (place, operands) = (self.chain(first, view, record, &[index]), self.memory_operands(first, view));
        accesses.iter().for_each(|&access| self.skipped[access] = true);
        if first.op == Op::Store {
            let fields: Vec<Id> = accesses.iter().map(|&store| self.id(self.body[store].stored())).collect();
            let whole = self.typed(Spv::CompositeConstruct, record, &fields);
            self.say(Spv::Store, &[vec![place, whole], operands].concat());
            return 0;
        }
        let whole = self.typed(Spv::Load, record, &[vec![place], operands].concat());
        for (field, &load) in (0..).zip(accesses) {
            self.ids[load] = self.op(Spv::CompositeExtract, view.ty, &[whole, field]);
        }
        self.ids[accesses[0]]
    }

    /// Push constants and tables have one variable, of words.
    fn load_from_words(&mut self, inst: &Inst, View { region, ty, .. }: View) -> Id {
        let (word, view) = (inst.with_ty(Ty::I32), View { region, ty: Ty::I32, fields: 1 });
        let low = self.guarded(&word, view, 0);
        let bits = match ty.bits() {
            64 => {
                let high = self.guarded(&word, view, 4);
                self.pair(low, high)
            }
            32 => low,
            _ => {
                let offset = self.shifted_index(inst, 0, 1);
                let byte = self.op_imm(Spv::BitwiseAnd, Ty::I32, offset, 3);
                let bit = self.op_imm(Spv::IMul, Ty::I32, byte, 8);
                let shifted = self.op(Spv::ShiftRightLogical, Ty::I32, &[low, bit]);
                self.resize(shifted, Ty::I32, ty.as_int())
            }
        };
        self.reinterpret(bits, ty.as_int(), ty)
    }

    fn reinterpret(&mut self, value: Id, from: Ty, to: Ty) -> Id {
        if from == to { value } else { self.op(Spv::Bitcast, to, &[value]) }
    }

    /// An access with a bounds check of its own.
    fn guarded(&mut self, inst: &Inst, view: View, further: u32) -> Id {
        let known = self.body.constant(inst.offset()).map(|offset| (offset as u32).wrapping_add(inst.displacement()));
        let known = known.map(|offset| offset.wrapping_add(further) / view.ty.bytes());
        if let Some(index) = known.filter(|&index| Some(index) < self.fixed_length(view)) {
            let index = self.word(index);
            return self.touch(inst, view, &[index]);
        }
        let index = self.shifted_index(inst, further, view.ty.bytes());
        let (length, before) = (self.length(view), self.routine.label);
        let is_inside = self.op(Spv::ULessThan, Ty::Bool, &[index, length]);
        let (found, from) = self.when(is_inside, |this, merge| {
            let found = this.touch(inst, view, &[index]);
            this.say(Spv::Branch, &[merge]);
            (found, this.routine.label)
        });
        let zero = self.constant(view.ty, 0);
        if inst.op == Op::Store { zero } else { self.op(Spv::Phi, view.ty, &[found, from, zero, before]) }
    }

    fn chain(&mut self, inst: &Inst, view: View, pointee: Id, path: &[Id]) -> Id {
        let mut start = vec![self.array(view)];
        if view.region.is_none() {
            let address = self.id(inst.base());
            start[0] = self.typed(Spv::ConvertUToPtr, start[0], &[address]);
        }
        start.extend(self.has_layout(view).then(|| self.word(0)));
        let pointer = self.pointer(self.class(view), pointee);
        self.typed(Spv::AccessChain, pointer, &[&start, path].concat())
    }

    fn memory_operands(&self, inst: &Inst, view: View) -> Vec<u32> {
        let volatile = if inst.flags.has(Flags::VOLATILE) { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
        match view.region {
            Some(_) => vec![volatile.bits()],
            None => vec![(volatile | MemoryAccess::ALIGNED).bits(), view.ty.bytes()],
        }
    }

    fn touch(&mut self, inst: &Inst, view: View, path: &[Id]) -> Id {
        let (ty, scalar) = (view.ty, self.ty(view.ty));
        let (place, operands) = (self.chain(inst, view, scalar, path), self.memory_operands(inst, view));
        let (zero, scope) = (self.word(0), self.word(Scope::Device as u32));
        let values: Vec<Id> = inst.operands()[2..].iter().map(|&value| self.id(value)).collect();
        if ty == Ty::I64 && matches!(inst.op, Op::Atomic | Op::CompareExchange) {
            self.require(Capability::Int64Atomics);
        }
        match inst.op {
            Op::Load => {
                let loaded = self.op(Spv::Load, ty, &[vec![place], operands].concat());
                self.reinterpret(loaded, ty, inst.ty)
            }
            Op::Store => {
                let value = self.reinterpret(values[0], self.body.accessed_ty(inst), ty);
                self.say(Spv::Store, &[vec![place, value], operands].concat());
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
        match (op, ty) {
            (AtomicOp::FAdd, Ty::F32) => self.require(Capability::AtomicFloat32AddEXT),
            (AtomicOp::FAdd, _) => self.require(Capability::AtomicFloat64AddEXT),
            (AtomicOp::FMin | AtomicOp::FMax, Ty::F32) => self.require(Capability::AtomicFloat32MinMaxEXT),
            (AtomicOp::FMin | AtomicOp::FMax, _) => self.require(Capability::AtomicFloat64MinMaxEXT),
            _ => {}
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

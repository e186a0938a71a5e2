//! Pointers and access chains. A pointer stays symbolic until it is used, or must pass as a value.

use spirv::{BuiltIn, Decoration, Op as Spv, StorageClass};
use wavesmith_ir::{Op, Ty, Value};

use crate::access::Intent;
use crate::binary::{Id, Instruction, split};
use crate::error::{Result, invalid, require, unsupported};
use crate::locals::CELL_BYTES;
use crate::reader::{Item, Reader, Sort};
use crate::types::{Kind, Layout, MatrixLayout, TypeId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Base {
    /// Reads as zeros, and ignores writes.
    Nowhere,
    /// An index into the storage table.
    Storage(u32),
    /// An array of descriptors, whose storage is consecutive.
    Descriptors {
        first: u32,
        count: u32,
    },
    /// One of an array of descriptors, chosen at run time.
    Descriptor {
        first: u32,
        count: u32,
        index: Value,
    },
    /// An array of descriptors whose storage is a table of records.
    Table(u32),
    /// One of those.
    Element {
        table: u32,
        index: Value,
    },
    /// A variable pointer's storage: one more than its index, or a number for each element of a table. 0 is null.
    Numbered(Value),
    /// An i64 device address.
    Address(Value),
    /// A range of the cells of local variables.
    Local {
        first: u32,
        count: u32,
    },
    Builtin(BuiltIn),
    /// An input block whose members are built-ins.
    BuiltinBlock,
}

#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub pointee: TypeId,
    pub class: StorageClass,
    pub base: Base,
    /// The part of the offset that is not constant, an i32.
    pub offset: Option<Value>,
    pub displacement: u32,
    pub layout: Layout,
    pub matrix: MatrixLayout,
    pub volatile: bool,
    /// Whether the storage holds more than the array that this points to or into, so an index needs a clamp.
    pub has_neighbours: bool,
    /// For the sanitizer, the steps that made it.
    pub trail: u32,
}

/// An index that is known, or an integer of any width.
#[derive(Clone, Copy)]
pub(crate) enum Index {
    Known(i64),
    Dynamic(Value),
}

/// Which way a valid index may move a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Into an array.
    Forward,
    /// From one element of an array to another.
    EitherWay,
}

impl Reader<'_> {
    pub fn new_pointer(&self, pointee: TypeId, class: StorageClass, base: Base) -> Pointer {
        let layout = match class {
            StorageClass::Function | StorageClass::Private | StorageClass::Input => Layout::Cells,
            StorageClass::Workgroup if !matches!(base, Base::Storage(index) if self.is_workgroup_blocks(index)) => {
                Layout::Packed
            }
            _ => Layout::Explicit,
        };
        let matrix = MatrixLayout::default();
        Pointer {
            pointee,
            class,
            base,
            offset: None,
            displacement: 0,
            layout,
            matrix,
            volatile: false,
            has_neighbours: false,
            trail: 0,
        }
    }

    pub fn add_pointer(&mut self, pointer: Pointer) -> u32 {
        self.pointers.push(pointer);
        self.pointers.len() as u32 - 1
    }

    pub fn define_pointer(&mut self, ty: TypeId, id: Id, pointer: Pointer) -> Result<()> {
        let (class, pointee) = self.pointer_type(ty)?;
        let [declared, actual] = [pointee, pointer.pointee].map(|ty| &self.types[ty]);
        let fits = class == pointer.class && (declared.scalar, declared.scalars) == (actual.scalar, actual.scalars);
        require!(fits, "the pointer %{id} does not have the type %{}", self.types[ty].id);
        let index = self.add_pointer(pointer);
        self.bind(id, Item::Pointer(ty, index))
    }

    pub fn pointer_type(&self, ty: TypeId) -> Result<(StorageClass, TypeId)> {
        match self.types[ty].kind {
            Kind::Pointer(class, pointee) => Ok((class, self.ty(pointee)?)),
            _ => Err(invalid!("%{} is not a pointer type", self.types[ty].id)),
        }
    }

    #[inline]
    pub fn pointer(&mut self, id: Id) -> Result<Pointer> {
        match self.item(id) {
            Item::Pointer(_, index) => Ok(self.pointers[index as usize]),
            _ => self.pointer_from_bits(id),
        }
    }

    fn pointer_from_bits(&mut self, id: Id) -> Result<Pointer> {
        let (class, pointee) = self.pointer_type(self.type_of(id)?)?;
        let bits = self.values(id)?[0];
        if class == StorageClass::PhysicalStorageBuffer {
            // An address of anything but a block may be that of some block's volatile member.
            let volatile =
                self.memory.has_volatile_addresses && !self.module.has(self.types[pointee].id, Decoration::Block);
            return Ok(Pointer { volatile, ..self.new_pointer(pointee, class, Base::Address(bits)) });
        }
        check_variable_pointer(class)?;
        let (offset, number) = (self.ir.op(Op::Low, &[bits]), self.ir.op(Op::High, &[bits]));
        let mut pointer = self.new_pointer(pointee, class, Base::Numbered(number));
        // The bits don't say how the memory was declared, so the pointer takes after all that it may point into.
        for target in self.pointer_targets(class, Intent::Read)? {
            pointer.volatile |= self.memory.storage[target as usize].has_volatile;
            if self.is_workgroup_blocks(target) {
                pointer.layout = Layout::Explicit;
            }
        }
        Ok(Pointer { offset: Some(offset), has_neighbours: true, ..pointer })
    }

    /// A pointer as an i64: a device address, or an offset with its storage's number above it.
    pub fn pointer_bits(&mut self, pointer: Pointer) -> Result<Value> {
        let offset = self.whole_offset(&pointer);
        if let Base::Address(base) = pointer.base {
            let offset = self.ir.resize(Ty::I64, offset, false);
            return Ok(self.ir.add(base, offset));
        }
        check_variable_pointer(pointer.class)?;
        if matches!(pointer.base, Base::Descriptors { .. } | Base::Table(_)) {
            return Err(unsupported!("a pointer to an array of descriptors can't vary"));
        }
        let number = self.storage_number(pointer.base);
        Ok(self.ir.op(Op::Pair, &[offset, number]))
    }

    /// The offset with the displacement added.
    pub fn whole_offset(&mut self, pointer: &Pointer) -> Value {
        match pointer.offset {
            Some(offset) => self.ir.op_imm(Op::Add, offset, pointer.displacement.into()),
            None => self.ir.i32(pointer.displacement),
        }
    }

    pub fn access_chain(&mut self, inst: Instruction) -> Result<()> {
        let ([ty, id, base], mut indices) = split(inst.operands)?;
        let mut pointer = self.pointer(base)?;
        if matches!(inst.op, Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain) {
            let element;
            ([element], indices) = split(indices)?;
            let (stride, index) = (self.pointer_stride(base, &pointer)?, self.index(element)?);
            self.advance(&mut pointer, index, stride, Reach::EitherWay);
        }
        for &index in indices {
            let index = self.index(index)?;
            self.step(&mut pointer, index)?;
        }
        self.define_pointer(self.ty(ty)?, id, pointer)
    }

    /// The bytes between the elements of the array that the pointer `id` points into.
    pub fn pointer_stride(&self, id: Id, pointer: &Pointer) -> Result<u32> {
        Ok(match self.types[self.type_of(id)?].stride[pointer.layout as usize] {
            0 => self.types[pointer.pointee].size[pointer.layout as usize],
            stride => stride,
        })
    }

    fn index(&mut self, id: Id) -> Result<Index> {
        if let Some((ty, bits)) = self.known_scalar(id).filter(|(ty, _)| ty.is_int()) {
            return Ok(Index::Known(ty.signed(bits)));
        }
        Ok(Index::Dynamic(self.number(id, Sort::Int)?))
    }

    /// Moves a pointer to a member or an element of what it points to.
    pub fn step(&mut self, pointer: &mut Pointer, mut index: Index) -> Result<()> {
        if self.options.sanitize {
            self.trails.extend(pointer, index);
        }
        let whole = pointer.pointee;
        let (length, size) = (self.types[whole].length, self.types[whole].size[pointer.layout as usize]);
        let Some(element) = self.types[whole].element() else {
            let Index::Known(index) = index else { return Err(invalid!("a member's index is not a constant")) };
            let member = usize::try_from(index).ok().and_then(|index| self.types.members(whole).get(index));
            let member = member.ok_or_else(|| invalid!("the type %{} has no member {index}", self.types[whole].id))?;
            pointer.displacement = pointer.displacement.wrapping_add(member.offset[pointer.layout as usize]);
            (pointer.pointee, pointer.matrix) = (member.ty, member.matrix);
            pointer.volatile |= member.volatile;
            pointer.has_neighbours |= length > 1;
            if let (Base::BuiltinBlock, Some(builtin)) = (pointer.base, member.builtin) {
                (pointer.base, pointer.displacement) = (Base::Builtin(builtin), 0);
            }
            return Ok(());
        };
        pointer.pointee = element;
        match (pointer.base, pointer.class) {
            (Base::Descriptors { first, count }, _) => {
                pointer.base = match index {
                    Index::Known(index) if (0..count.into()).contains(&index) => Base::Storage(first + index as u32),
                    Index::Known(_) => Base::Nowhere,
                    Index::Dynamic(index) => {
                        Base::Descriptor { first, count, index: self.ir.resize(Ty::I32, index, true) }
                    }
                };
                return Ok(());
            }
            (Base::Table(table), _) => {
                let index = match index {
                    Index::Known(index) => self.ir.i32(index.try_into().unwrap_or(u32::MAX)),
                    Index::Dynamic(index) => self.ir.resize(Ty::I32, index, true),
                };
                pointer.base = Base::Element { table, index };
                return Ok(());
            }
            // Only the cells of what is indexed are chosen among.
            (Base::Local { first, count }, _) if pointer.offset.is_none() => {
                let skipped = (std::mem::take(&mut pointer.displacement) / CELL_BYTES).min(count);
                pointer.base = Base::Local { first: first + skipped, count: (size / CELL_BYTES).min(count - skipped) };
            }
            (_, StorageClass::Function | StorageClass::Private | StorageClass::Workgroup) if pointer.has_neighbours => {
                match length.checked_sub(1) {
                    Some(last) => index = self.clamp_index(index, last),
                    None => pointer.base = Base::Nowhere,
                }
            }
            _ => {}
        }
        let stride = self.types.stride(whole, pointer.layout, pointer.matrix);
        self.advance(pointer, index, stride, Reach::Forward);
        Ok(())
    }

    fn clamp_index(&mut self, index: Index, last: u32) -> Index {
        match index {
            Index::Known(index) => Index::Known((index as u32).min(last).into()),
            Index::Dynamic(index) => {
                let index = self.ir.resize(Ty::I32, index, true);
                Index::Dynamic(self.ir.op_imm(Op::UMin, index, last.into()))
            }
        }
    }

    /// A device address moves in 64 bits if the index is that wide or may be negative.
    fn advance(&mut self, pointer: &mut Pointer, index: Index, stride: u32, reach: Reach) {
        let stride = u64::from(stride);
        match (index, pointer.base) {
            (Index::Known(index), Base::Address(base)) if (index as u64).wrapping_mul(stride) >> 31 != 0 => {
                pointer.base = Base::Address(self.ir.op_imm(Op::Add, base, (index as u64).wrapping_mul(stride)));
            }
            (Index::Known(index), _) => {
                pointer.displacement = pointer.displacement.wrapping_add((index as u32).wrapping_mul(stride as u32));
            }
            (Index::Dynamic(index), Base::Address(base))
                if reach == Reach::EitherWay || self.ir.ty(index) == Ty::I64 =>
            {
                let index = self.ir.resize(Ty::I64, index, true);
                let bytes = self.ir.op_imm(Op::Mul, index, stride);
                pointer.base = Base::Address(self.ir.add(base, bytes));
            }
            (Index::Dynamic(index), _) => {
                let index = self.ir.resize(Ty::I32, index, true);
                let bytes = self.ir.op_imm(Op::Mul, index, stride);
                pointer.offset = Some(pointer.offset.map_or(bytes, |offset| self.ir.add(offset, bytes)));
            }
        }
    }

    /// A pointer to a member or an element.
    pub fn part_of(&mut self, mut pointer: Pointer, index: u32) -> Result<Pointer> {
        self.types.part(pointer.pointee, index)?;
        self.step(&mut pointer, Index::Known(index.into()))?;
        Ok(pointer)
    }
}

fn check_variable_pointer(class: StorageClass) -> Result<()> {
    if !matches!(class, StorageClass::StorageBuffer | StorageClass::Workgroup) {
        return Err(unsupported!("variable pointers into {class:?} storage are not supported"));
    }
    Ok(())
}

//! Loads, stores and copies.

use smallvec::{SmallVec, smallvec};
use spirv::{MemoryAccess, Op as Spv, StorageClass};
use wavesmith_ir::{Flags, Inst, LoopHint, Op, Space, Ty, Value, Values};

use crate::binary::{Id, Instruction, first, split};
use crate::descriptors::Window;
use crate::error::{Result, invalid, require, too_large};
use crate::limits;
use crate::pointer::{Base, Index, Pointer};
use crate::reader::{Item, Reader};
use crate::storage::Contents;
use crate::types::{Kind, Layout, TypeId};

/// What an access does to memory. An atomic that updates it counts as a write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    Write,
}

/// An instruction's memory operands.
#[derive(Clone, Copy, Default)]
pub(crate) struct AccessMode(u32);

impl AccessMode {
    pub const ATOMIC: AccessMode = AccessMode(MemoryAccess::VOLATILE.bits());

    fn of(operands: &[u32]) -> AccessMode {
        AccessMode(operands.first().copied().unwrap_or(0))
    }

    pub fn is_volatile(self) -> bool {
        self.0 & MemoryAccess::VOLATILE.bits() != 0
    }

    /// The words that its operands take, itself included.
    fn words(self) -> usize {
        let with_operand =
            MemoryAccess::ALIGNED | MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
        1 + (self.0 & with_operand.bits()).count_ones() as usize
    }
}

impl Reader<'_> {
    fn access_flags(&self, pointer: &Pointer, mode: AccessMode) -> Flags {
        let coherent = MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
        let asked = match pointer.class {
            StorageClass::Function | StorageClass::Private | StorageClass::PushConstant => return Flags::NONE,
            // Workgroup memory is always coherent, and barriers order it.
            StorageClass::Workgroup => MemoryAccess::VOLATILE,
            _ => MemoryAccess::VOLATILE | coherent,
        };
        let is_volatile = pointer.volatile || mode.0 & asked.bits() != 0 || self.types[pointer.pointee].has_volatile;
        if is_volatile { Flags::VOLATILE } else { Flags::NONE }
    }

    /// Builds `access` for the window that a pointer has, or for each that it may have. Where it has none, the results
    /// are zeros of the types in `results`.
    pub fn with_window(
        &mut self,
        pointer: &Pointer,
        intent: Intent,
        results: &[(Ty, u32)],
        access: &dyn Fn(&mut Self, Window) -> Values,
    ) -> Result<Values> {
        let base = match pointer.base {
            Base::Storage(index) => self.region(index, intent)?,
            Base::Address(base) => {
                self.memory.uses_device_addresses = true;
                base
            }
            base => {
                let results: SmallVec<[Ty; 8]> = results.iter().map(|&(ty, _)| ty).collect();
                let candidates = |reader: &mut Self| reader.pointer_targets(pointer.class, intent);
                return self.with_target(base, &candidates, &results, &|reader, target| {
                    let window = reader.window(target, intent)?;
                    Ok(access(reader, window))
                });
            }
        };
        Ok(access(self, Window { base, length: None }))
    }

    /// Loads a value that is not large.
    pub fn load(&mut self, pointer: &Pointer, mode: AccessMode) -> Result<Values> {
        if pointer.class == StorageClass::UniformConstant {
            return self.load_handle(pointer);
        }
        let leaves = self.leaves(pointer.pointee, pointer.layout, pointer.matrix)?;
        let noted = if self.options.sanitize { Some(self.note_access(pointer, mode, Intent::Read)?) } else { None };
        match pointer.base {
            Base::Local { .. } => {
                let mut values: Values =
                    leaves.iter().map(|&(ty, at)| self.locals.load(pointer, ty, at, self.ir)).collect();
                if let Some(variable) = noted {
                    self.note_reads(&mut values, variable);
                }
                Ok(values)
            }
            Base::Builtin(builtin) => self.load_builtin(builtin, pointer, &leaves),
            Base::BuiltinBlock => self.load_builtin_block(*pointer),
            _ => {
                let flags = self.access_flags(pointer, mode);
                let offset = pointer.offset.unwrap_or_else(|| self.ir.i32(0));
                self.with_window(pointer, Intent::Read, &leaves, &|reader, window| {
                    let load = |&(ty, at): &(Ty, u32)| {
                        reader.load_scalar(ty, window, offset, pointer.displacement.wrapping_add(at), flags)
                    };
                    leaves.iter().map(load).collect()
                })
            }
        }
    }

    fn space(&self, base: Value) -> Option<&Space> {
        let base = &self.ir.body()[base];
        (base.op == Op::Region).then(|| &self.function.regions[base.region_index()].space)
    }

    /// Outside private memory a boolean is an i32.
    fn type_in_memory(&self, ty: Ty, base: Value) -> Ty {
        if ty == Ty::Bool && !matches!(self.space(base), Some(Space::Private)) { Ty::I32 } else { ty }
    }

    fn load_scalar(&mut self, ty: Ty, window: Window, offset: Value, displacement: u32, flags: Flags) -> Value {
        let base = window.base;
        if let (Some(offset), Some(Space::Constant(table))) = (self.ir.known(offset), self.space(base)) {
            let start = (offset as u32).wrapping_add(displacement) as usize;
            let bits = table.get(start..start + ty.bytes() as usize).map_or(0, crate::constants::bits_of);
            return self.ir.constant(ty, bits);
        }
        let held = self.type_in_memory(ty, base);
        let load = Inst::new(Op::Load, held, &[base, offset]).with_displacement(displacement);
        let value = self.access_in(window, load.with_flags(flags));
        if held == ty { value } else { self.ir.op_imm(Op::Ne, value, 0) }
    }

    pub fn store(&mut self, pointer: &Pointer, values: &[Value], mode: AccessMode) -> Result<()> {
        self.check(pointer.pointee, values)?;
        require!(
            pointer.class != StorageClass::UniformConstant,
            "a variable for an image or a sampler can't be written"
        );
        let leaves = self.leaves(pointer.pointee, pointer.layout, pointer.matrix)?;
        if self.options.sanitize {
            self.note_access(pointer, mode, Intent::Write)?;
        }
        if let Base::Local { .. } = pointer.base {
            leaves.iter().zip(values).for_each(|(&(_, at), &value)| self.locals.store(pointer, at, value, self.ir));
            return Ok(());
        }
        let flags = self.access_flags(pointer, mode);
        let offset = pointer.offset.unwrap_or_else(|| self.ir.i32(0));
        self.with_window(pointer, Intent::Write, &[], &|reader, window| {
            for (&(ty, at), &(mut value)) in leaves.iter().zip(values) {
                if reader.type_in_memory(ty, window.base) != ty {
                    let (one, zero) = (reader.ir.i32(1), reader.ir.i32(0));
                    value = reader.ir.select(value, one, zero);
                }
                let store = Inst::new(Op::Store, Ty::Void, &[window.base, offset, value]).with_flags(flags);
                reader.access_in(window, store.with_displacement(pointer.displacement.wrapping_add(at)));
            }
            Values::new()
        })?;
        Ok(())
    }

    /// Stores a value of any size.
    pub fn store_value(&mut self, pointer: Pointer, value: Id, mode: AccessMode) -> Result<()> {
        // A variable is a table, or nowhere, only if all that is ever stored to it is the constant that it reads as.
        if self.is_fixed(&pointer) && matches!(pointer.class, StorageClass::Function | StorageClass::Private) {
            return self.type_of(value).map(drop);
        }
        if self.types[pointer.pointee].is_large() {
            let source = self.stored(value)?;
            return self.copy(pointer, source, [mode, AccessMode::default()]);
        }
        let values = self.values(value)?;
        self.store(&pointer, &values, mode)
    }

    /// Whether what a pointer points to never changes.
    pub fn is_fixed(&self, pointer: &Pointer) -> bool {
        match pointer.base {
            Base::Nowhere => true,
            Base::Storage(index) => {
                matches!(self.memory.storage[index as usize].contents, Contents::Table(_) | Contents::Push(_))
            }
            _ => false,
        }
    }

    /// Memory that holds a large value.
    pub fn stored(&mut self, id: Id) -> Result<Pointer> {
        match self.item(id) {
            Item::Stored(_, index) => Ok(self.pointers[index as usize]),
            Item::Constant(ty, _) if self.types[ty].is_large() => {
                let base = self.table(id, ty, id);
                Ok(self.new_pointer(ty, StorageClass::Function, base))
            }
            _ => Err(self.not_a("an aggregate of the right size", id)),
        }
    }

    /// A large value with the present contents of `source`.
    pub fn snapshot(&mut self, ty: TypeId, mut source: Pointer) -> Result<Item> {
        if !self.is_fixed(&source) || source.pointee != ty {
            let copy = self.temporary(ty);
            self.copy(copy, source, Default::default())?;
            source = copy;
        }
        Ok(Item::Stored(ty, self.add_pointer(source)))
    }

    pub fn load_instruction(&mut self, inst: Instruction) -> Result<()> {
        let ([ty, id, pointer], rest) = split(inst.operands)?;
        let (ty, mut pointer, mode) = (self.ty(ty)?, self.pointer(pointer)?, AccessMode::of(rest));
        if !self.types[ty].is_large() {
            let values = self.load(&pointer, mode)?;
            return self.define(ty, id, &values);
        }
        pointer.volatile = self.access_flags(&pointer, mode) == Flags::VOLATILE;
        let item = if pointer.pointee == ty && self.is_only_stored_next(id, inst)? {
            Item::Stored(ty, self.add_pointer(pointer))
        } else {
            self.snapshot(ty, pointer)?
        };
        self.bind(id, item)
    }

    /// Whether the only use of what `load` gives is the store that follows it.
    fn is_only_stored_next(&mut self, id: Id, load: Instruction) -> Result<bool> {
        let function = &self.module.functions[self.flow.function as usize];
        let next = self.module.instructions(load.end()..function.end).find(|inst| inst.op != Spv::Line);
        if !next.is_some_and(|next| next.op == Spv::Store && next.operands.get(1) == Some(&id)) {
            return Ok(false);
        }
        let words = &self.module.words[function.parameters as usize..function.end as usize];
        self.charge(words.len() / 16)?;
        Ok(words.iter().filter(|&&word| word == id).count() == 2)
    }

    pub fn store_instruction(&mut self, operands: &[u32]) -> Result<()> {
        let ([pointer, value], rest) = split(operands)?;
        let pointer = self.pointer(pointer)?;
        require!(pointer.class != StorageClass::PushConstant, "push constants can't be written");
        self.store_value(pointer, value, AccessMode::of(rest))
    }

    pub fn copy_instruction(&mut self, operands: &[u32]) -> Result<()> {
        let ([target, source], rest) = split(operands)?;
        let (target, source, mode) = (self.pointer(target)?, self.pointer(source)?, AccessMode::of(rest));
        let for_source = rest.get(mode.words()..).filter(|second| !second.is_empty()).map_or(mode, AccessMode::of);
        self.copy(target, source, [mode, for_source])
    }

    /// Copies between types of the same shape. Each large array takes a loop.
    pub fn copy(&mut self, target: Pointer, source: Pointer, [store_mode, load_mode]: [AccessMode; 2]) -> Result<()> {
        enum Step {
            Copy(Pointer, Pointer),
            Repeat { index: Value, length: u32, done: wavesmith_ir::Label },
        }
        let mut steps: SmallVec<[Step; 4]> = smallvec![Step::Copy(target, source)];
        while let Some(step) = steps.pop() {
            self.charge(8)?;
            match step {
                Step::Copy(target, source) if !self.types[target.pointee].is_large() => {
                    let values = self.load(&source, load_mode)?;
                    self.store(&target, &values, store_mode)?;
                }
                Step::Copy(mut target, mut source) => {
                    let (to, from) = (self.types[target.pointee], self.types[source.pointee]);
                    require!(
                        to.length == from.length,
                        "a value of the type %{} can't be copied to %{}",
                        from.id,
                        to.id
                    );
                    match (to.kind, from.kind) {
                        (Kind::Struct(_), Kind::Struct(_)) => {
                            for member in (0..to.length).rev() {
                                steps.push(Step::Copy(self.part_of(target, member)?, self.part_of(source, member)?));
                            }
                        }
                        (Kind::Array(_), Kind::Array(_)) if self.ir.depth() < limits::NESTING => {
                            let (done, zero) = (self.ir.begin_block(), self.ir.i32(0));
                            let index = self.ir.begin_loop(LoopHint::None, &[zero])[0];
                            for pointer in [&mut target, &mut source] {
                                pointer.has_neighbours = false;
                                self.step(pointer, Index::Dynamic(index))?;
                            }
                            steps.extend([Step::Repeat { index, length: to.length, done }, Step::Copy(target, source)]);
                        }
                        (Kind::Array(_), Kind::Array(_)) => return Err(too_large!("arrays are nested too deeply")),
                        _ => return Err(invalid!("a value of the type %{} can't be copied to %{}", from.id, to.id)),
                    }
                }
                Step::Repeat { index, length, done } => {
                    let next = self.ir.op_imm(Op::Add, index, 1);
                    let is_done = self.ir.op_imm(Op::Eq, next, length.into());
                    self.ir.break_if(is_done, done, &[]);
                    self.ir.end_loop(&[next]);
                    self.ir.end_block();
                }
            }
        }
        Ok(())
    }

    /// The length of the buffer that a pointer points into.
    pub fn buffer_bytes(&mut self, pointer: &Pointer) -> Result<Value> {
        let length = |reader: &mut Self, window| smallvec![reader.length_of(window)];
        Ok(self.with_window(pointer, Intent::Read, &[(Ty::I32, 0)], &length)?[0])
    }

    pub fn array_length(&mut self, operands: &[u32]) -> Result<Value> {
        let [block, member] = first(operands)?;
        let block = self.pointer(block)?;
        let array = self.part_of(block, member)?;
        let is_buffer = matches!(array.class, StorageClass::StorageBuffer | StorageClass::Uniform);
        require!(
            is_buffer && matches!(self.types[array.pointee].kind, Kind::RuntimeArray(_)),
            "only a buffer's runtime array has a length"
        );
        let bytes = self.buffer_bytes(&array)?;
        let start = self.whole_offset(&array);
        let end = self.ir.op(Op::UMax, &[bytes, start]);
        let inside = self.ir.sub(end, start);
        Ok(self.ir.op_imm(Op::UDiv, inside, self.types[array.pointee].stride[Layout::Explicit as usize].into()))
    }
}

//! Variables, and the memory behind them. Storage becomes a region when code that can be reached first touches it.

use smallvec::SmallVec;
use spirv::{Decoration, StorageClass};
use wavesmith_ir::{Aliasing, Inst, Op, Region, Space, Ty, Value};

use crate::access::Intent;
use crate::binary::{Id, split};
use crate::bindings::BoundVariable;
use crate::error::{Result, invalid, require, too_large, unsupported};
use crate::interface::{Binding, BindingKind};
use crate::limits;
use crate::module::Role;
use crate::pointer::{Base, Pointer};
use crate::reader::Reader;
use crate::types::{Layout, TypeId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    /// An index into [`Memory::bindings`].
    Buffer {
        binding: u32,
        aliasing: Aliasing,
    },
    Push(TypeId),
    Workgroup,
    Private,
    /// A constant.
    Table(Id),
}

#[derive(Clone, Copy)]
pub(crate) struct Storage {
    pub contents: Contents,
    /// The variable or the constant that it is named after.
    pub owner: Id,
    size: u32,
    /// Whether a variable declares any of it volatile or coherent.
    pub has_volatile: bool,
    /// Its region's index and value, once it has one.
    pub region: Option<(u32, Value)>,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub storage: Vec<Storage>,
    pub variables: Vec<BoundVariable>,
    /// Sorted by set, binding and element.
    pub bindings: Vec<Binding>,
    /// The storage that all workgroup variables share, if they are blocks with an explicit layout.
    workgroup_blocks: Option<u32>,
    workgroup_variables: Vec<(Id, u32)>,
    /// Global variables and their initialisers.
    initialisers: Vec<(Id, Id)>,
    /// By id, the storage of a constant's table.
    tables: Vec<Option<u32>>,
    /// The bytes of workgroup, private and constant regions.
    totals: [u64; 3],
    /// By id, whether the entry point's functions take it as a pointer. Empty until it is needed.
    mentioned: Vec<bool>,
    pub entry: u32,
    pub uses_device_addresses: bool,
    /// Whether device addresses point to a type with a volatile or coherent member.
    pub has_volatile_addresses: bool,
}

impl Reader<'_> {
    pub fn add_storage(&mut self, contents: Contents, owner: Id, size: u32) -> u32 {
        self.memory.storage.push(Storage { contents, owner, size, has_volatile: false, region: None });
        self.memory.storage.len() as u32 - 1
    }

    fn private_storage(&mut self, owner: Id, ty: TypeId) -> Base {
        Base::Storage(self.add_storage(Contents::Private, owner, self.types[ty].size[Layout::Cells as usize]))
    }

    /// Fresh private memory for a large value.
    pub fn temporary(&mut self, ty: TypeId) -> Pointer {
        let base = self.private_storage(0, ty);
        self.new_pointer(ty, StorageClass::Function, base)
    }

    /// Memory that holds a constant of type `ty`.
    pub fn table(&mut self, constant: Id, ty: TypeId, owner: Id) -> Base {
        if self.is_null(constant) {
            return Base::Nowhere;
        }
        self.memory.tables.resize(self.module.bound(), None);
        let index = self.memory.tables[constant as usize].unwrap_or_else(|| {
            self.add_storage(Contents::Table(constant), owner, self.types[ty].size[Layout::Cells as usize])
        });
        self.memory.tables[constant as usize] = Some(index);
        Base::Storage(index)
    }

    /// Reads an `OpVariable`, in a function or not.
    pub fn variable(&mut self, operands: &[u32]) -> Result<()> {
        let is_global = !self.in_functions;
        let ([ty, id, _], initialiser) = split(operands)?;
        let ty = self.ty(ty)?;
        let (class, pointee) = self.pointer_type(ty)?;
        require!(is_global != (class == StorageClass::Function), "a {class:?} variable can't be declared here");
        require!(operands[2] == class as u32, "the variable %{id} and its type differ in storage class");
        let base = match class {
            StorageClass::Function | StorageClass::Private => self.private_variable(id, pointee)?,
            StorageClass::Workgroup => self.workgroup_variable(id, pointee, initialiser),
            StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::UniformConstant => {
                self.bound_variable(id, class, pointee)?
            }
            StorageClass::PushConstant => {
                let size = self.types[pointee].size[Layout::Explicit as usize];
                Base::Storage(self.add_storage(Contents::Push(pointee), id, size))
            }
            StorageClass::Input => self.input_variable(id, pointee)?,
            _ => return Err(unsupported!("variables in the {class:?} storage class are not supported")),
        };
        let mut pointer = self.new_pointer(pointee, class, base);
        pointer.volatile = self.module.is_volatile(id);
        pointer.has_neighbours = class == StorageClass::Workgroup && pointer.layout == Layout::Explicit;
        if self.options.sanitize {
            self.note_variable(id, &mut pointer)?;
        }
        self.define_pointer(ty, id, pointer)?;
        match *initialiser {
            [value, ..] if is_global => self.memory.initialisers.push((id, value)),
            [value, ..] => self.store_value(pointer, value, Default::default())?,
            [] => {}
        }
        Ok(())
    }

    fn private_variable(&mut self, id: Id, ty: TypeId) -> Result<Base> {
        if !self.types[ty].has_array && !self.types[ty].is_large() {
            return self.add_local(id, ty);
        }
        Ok(match self.module.role(id) {
            Role::Holds(value) if self.is_constant(value) && self.type_of(value)? == ty => self.table(value, ty, id),
            _ => self.private_storage(id, ty),
        })
    }

    fn workgroup_variable(&mut self, id: Id, ty: TypeId, initialiser: &[Id]) -> Base {
        let is_zeroed = !initialiser.is_empty();
        let is_block = self.module.has_workgroup_blocks && self.module.has(self.types[ty].id, Decoration::Block);
        if is_block && self.memory.workgroup_blocks.is_none() {
            self.memory.workgroup_blocks = Some(self.add_storage(Contents::Workgroup, id, 0));
        }
        let layout = if is_block { Layout::Explicit } else { Layout::Packed };
        let shared = self.memory.workgroup_blocks.filter(|_| is_block);
        let index = shared.unwrap_or_else(|| self.add_storage(Contents::Workgroup, id, 0));
        let size = self.types[ty].size[layout as usize];
        let storage = &mut self.memory.storage[index as usize];
        storage.size = storage.size.max(if is_zeroed || is_block { size.saturating_add(3) & !3 } else { size });
        storage.has_volatile |= self.module.is_volatile(id) || self.types[ty].has_volatile;
        self.memory.workgroup_variables.push((id, index));
        Base::Storage(index)
    }

    pub fn is_workgroup_blocks(&self, storage: u32) -> bool {
        self.memory.workgroup_blocks == Some(storage)
    }

    /// Whether the entry point's functions mention a global variable, or one that starts as a pointer to it.
    pub fn is_mentioned(&mut self, variable: Id) -> Result<bool> {
        if self.memory.mentioned.is_empty() {
            let mut mentioned = vec![false; self.module.bound()];
            let at = self.at;
            for function in self.callees_first(self.memory.entry)? {
                let function = &self.module.functions[function as usize];
                for inst in self.module.instructions(function.parameters..function.end) {
                    for &id in inst.pointer_operands() {
                        if let Some(is_mentioned) = mentioned.get_mut(id as usize) {
                            *is_mentioned = true;
                        }
                    }
                }
            }
            // A variable that holds a pointer may start as the address of an earlier one.
            for &(holder, value) in self.memory.initialisers.iter().rev() {
                if mentioned[holder as usize]
                    && let Some(is) = mentioned.get_mut(value as usize)
                {
                    *is = true;
                }
            }
            (self.memory.mentioned, self.at) = (mentioned, at);
        }
        Ok(self.memory.mentioned[variable as usize])
    }

    pub fn set_entry(&mut self, function: u32) {
        self.memory.entry = function;
        self.memory.mentioned.clear();
    }

    /// The storage that a variable pointer of this class may point into.
    pub fn pointer_targets(&mut self, class: StorageClass, intent: Intent) -> Result<SmallVec<[u32; 8]>> {
        let mut targets = SmallVec::<[u32; 8]>::new();
        if class == StorageClass::Workgroup {
            for index in 0..self.memory.workgroup_variables.len() {
                let (id, storage) = self.memory.workgroup_variables[index];
                targets.extend(self.is_mentioned(id)?.then_some(storage));
            }
        } else {
            for index in 0..self.memory.variables.len() {
                let buffer = self.memory.variables[index];
                if buffer.kind == BindingKind::Storage
                    && !(intent == Intent::Write && buffer.is_read_only)
                    && self.is_mentioned(buffer.id)?
                {
                    self.charge(buffer.count as usize)?;
                    targets.extend(buffer.first..buffer.first + buffer.count);
                }
            }
        }
        self.charge(self.memory.workgroup_variables.len() + self.memory.variables.len())?;
        targets.sort_unstable();
        targets.dedup();
        Ok(targets)
    }

    /// The base for an access to some storage.
    #[inline]
    pub fn region(&mut self, index: u32, intent: Intent) -> Result<Value> {
        let storage = self.memory.storage[index as usize];
        match storage.contents {
            Contents::Buffer { binding, .. } if intent == Intent::Write => {
                let binding = &mut self.memory.bindings[binding as usize];
                let what = if binding.kind == BindingKind::Uniform { "a uniform buffer" } else { "a sampled image" };
                require!(binding.kind.is_writable(), "{what} can't be written");
                binding.written = true;
            }
            Contents::Push(_) | Contents::Table(_) if intent == Intent::Write => {
                return Err(invalid!("constants can't be written"));
            }
            _ => {}
        }
        storage.region.map_or_else(|| self.add_region(index), |(_, base)| Ok(base))
    }

    /// For a sampler, which has no memory.
    pub fn mark_used(&mut self, index: u32) {
        if let Contents::Buffer { binding, .. } = self.memory.storage[index as usize].contents {
            self.memory.bindings[binding as usize].used = true;
        }
    }

    fn add_region(&mut self, index: u32) -> Result<Value> {
        let Storage { contents, owner, size, .. } = self.memory.storage[index as usize];
        let reserve = |total: &mut u64, limit: u64, what: &str| {
            *total += u64::from(size);
            if *total > limit { Err(too_large!("the kernel has more than {limit} bytes of {what}")) } else { Ok(()) }
        };
        let [workgroup, private, tables] = &mut self.memory.totals;
        let space = match contents {
            Contents::Buffer { binding, aliasing } => {
                self.memory.bindings[binding as usize].used = true;
                Space::Buffer { slot: binding, aliasing }
            }
            Contents::Push(_) => reserve(&mut 0, limits::PUSH_BYTES, "push constants").map(|()| Space::Push)?,
            Contents::Workgroup => {
                reserve(workgroup, limits::WORKGROUP_BYTES, "workgroup memory").map(|()| Space::Workgroup)?
            }
            Contents::Private => reserve(private, limits::PRIVATE_BYTES, "private memory").map(|()| Space::Private)?,
            Contents::Table(constant) => {
                reserve(tables, limits::TABLE_BYTES, "constant tables")?;
                let mut bytes = vec![0; size as usize];
                self.write_constant(constant, &mut bytes)?;
                Space::Constant(bytes)
            }
        };
        let name = match (self.name(owner), contents) {
            (0, Contents::Buffer { binding, .. }) => {
                let best = self.memory.bindings[binding as usize].names.first();
                best.map_or(0, |name| self.function.debug.add_name(name))
            }
            (name, _) => name,
        };
        let number = self.function.regions.len();
        self.function.regions.push(Region { space, size, name });
        let base = self.ir.region(number);
        self.memory.storage[index as usize].region = Some((number as u32, base));
        Ok(base)
    }

    /// Builds the code that gives global variables their first values.
    pub fn initialise_globals(&mut self) -> Result<()> {
        let mut zeroed = Vec::new();
        for (variable, value) in self.memory.initialisers.clone() {
            let pointer = self.pointer(variable)?;
            match (pointer.class, pointer.base) {
                (StorageClass::Workgroup, Base::Storage(index)) => {
                    require!(self.is_null(value), "workgroup memory can only be initialised to zero");
                    zeroed.push(index);
                }
                _ if !self.is_mentioned(variable)? => {}
                (StorageClass::Private, _) => self.store_value(pointer, value, Default::default())?,
                (class, _) => return Err(invalid!("a {class:?} variable can't have an initialiser")),
            }
        }
        if zeroed.is_empty() {
            return Ok(());
        }
        // A block may be reached only through another that shares its storage.
        let mut cleared = self.pointer_targets(StorageClass::Workgroup, Intent::Write)?;
        zeroed.sort_unstable();
        cleared.retain(|index| zeroed.binary_search(index).is_ok());
        for &index in &cleared {
            let (base, size) = (self.region(index, Intent::Write)?, self.memory.storage[index as usize].size);
            self.ir.zero_region(base, size, self.function.invocations());
        }
        if !cleared.is_empty() {
            self.ir.push(Inst::new(Op::Barrier, Ty::Void, &[]));
        }
        Ok(())
    }
}

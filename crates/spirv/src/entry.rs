//! An entry point: its execution modes, its code and its interface.

use spirv::ExecutionMode;
use wavesmith_ir::{Function, ScopeError, Space, close_scopes};

use crate::binary::{first, string};
use crate::builtins::BASE_GROUP_BYTES;
use crate::error::{Result, invalid, require, too_large};
use crate::interface::{Interface, PushConstant, Scalar};
use crate::limits;
use crate::module::EntryPoint;
use crate::reader::{Reader, Sort, too_many_arguments};
use crate::storage::Contents;
use crate::types::{Kind, Layout, MatrixLayout, TypeId};

impl Reader<'_> {
    /// Reads an entry point's execution modes, and returns its function.
    fn select_entry(&mut self, entry: EntryPoint) -> Result<u32> {
        self.at = 0;
        let function = self.module.function(entry.function)?;
        self.set_entry(function);
        self.settle_handles()?;
        self.charge(self.module.modes.len())?;
        let mut size = None;
        for (mode, operands) in self.module.modes_of(entry) {
            match mode {
                ExecutionMode::LocalSize => size = Some(first(operands)?),
                ExecutionMode::LocalSizeId => {
                    let [x, y, z] = first(operands)?;
                    size = Some([self.constant_u32(x)?, self.constant_u32(y)?, self.constant_u32(z)?]);
                }
                ExecutionMode::FPFastMathDefault => self.fast_math_default(operands)?,
                _ => {}
            }
        }
        if let Some(id) = self.module.workgroup_size.filter(|&id| self.is_constant(id)) {
            let components = self.numbers(id, Sort::Int)?;
            let known: Option<Vec<u32>> =
                components.iter().map(|&value| self.ir.known(value)?.try_into().ok()).collect();
            size = known.and_then(|known| known.try_into().ok());
        }
        self.function.workgroup_size = size.ok_or_else(|| invalid!("the entry point has no workgroup size"))?;
        Ok(function)
    }

    pub fn build(&mut self, entry: EntryPoint) -> Result<(Function, Interface)> {
        let function = self.select_entry(entry)?;
        let [x, y, z] = self.function.workgroup_size;
        require!(x.min(y).min(z) > 0, "a workgroup of {x}x{y}x{z} has no invocations");
        if (u64::from(x) * u64::from(y)).saturating_mul(z.into()) > limits::INVOCATIONS {
            return Err(too_large!("a workgroup of {x}x{y}x{z} has more than {} invocations", limits::INVOCATIONS));
        }
        require!(self.parameters(function).next().is_none(), "an entry point can't have parameters");
        self.initialise_globals()?;
        self.build_entry(function)?;
        self.ir.finish(&mut self.function.body);
        self.at = 0;
        // Annotated instructions must not fold.
        self.ir.verbatim = self.options.sanitize;
        close_scopes(&mut self.function.body, self.ir).map_err(|error| match error {
            ScopeError::Undominated(origin) => {
                self.locate(invalid!("a value is used where its definition does not dominate"), origin.location)
            }
            ScopeError::TooManyArguments(origin) => self.locate(too_many_arguments(), origin.location),
        })?;

        let mut interface = self.interface(entry)?;
        if self.options.sanitize {
            let sources = interface.sources.iter().map(|source| (source.file.clone(), source.text.clone()));
            self.function.debug.annotations.sources = sources.collect();
        }
        interface.bindings = std::mem::take(&mut self.memory.bindings);
        let mut used_so_far = 0;
        let slots: Vec<u32> = interface
            .bindings
            .iter()
            .map(|binding| {
                used_so_far += u32::from(binding.used);
                used_so_far.wrapping_sub(1)
            })
            .collect();
        for region in &mut self.function.regions {
            if let Space::Buffer { slot, .. } = &mut region.space {
                *slot = slots[*slot as usize];
            }
        }
        interface.bindings.sort_by_key(|binding| !binding.used);
        Ok((std::mem::take(&mut self.function), interface))
    }

    pub fn describe(&mut self, entry: EntryPoint) -> Result<Interface> {
        self.select_entry(entry)?;
        self.charge(self.module.words.len() + self.module.bound() / 16 + self.memory.bindings.len() * 16)?;
        let mut interface = self.interface(entry)?;
        interface.uses_device_addresses = self.types.addressed().next().is_some();
        interface.bindings = self.memory.bindings.clone();
        for buffer in self.memory.variables.clone() {
            if !self.is_mentioned(buffer.id)? {
                continue;
            }
            for storage in &self.memory.storage[buffer.first as usize..][..buffer.count as usize] {
                if let Contents::Buffer { binding, .. } = storage.contents {
                    let binding = &mut interface.bindings[binding as usize];
                    (binding.used, binding.written) = (true, binding.written || !buffer.is_read_only);
                }
            }
        }
        interface.bindings.sort_by_key(|binding| !binding.used);
        Ok(interface)
    }

    /// All of the interface but its bindings.
    fn interface(&mut self, entry: EntryPoint) -> Result<Interface> {
        let mut interface = Interface {
            entry: string(entry.name),
            spec_constants: self.spec_constants.clone(),
            workgroup_size: self.function.workgroup_size,
            uses_device_addresses: self.memory.uses_device_addresses,
            sources: self.sources(),
            print_log: self.printing.log.take(),
            declarations: self.buffer_declarations()?,
            ..Interface::default()
        };
        // Constants may share an id, as a named one and a workgroup size do.
        interface.spec_constants.sort_by_key(|constant| (constant.id, constant.name.is_empty()));
        interface.spec_constants.dedup_by_key(|constant| constant.id);
        if let Some(block) = self.push_block()? {
            interface.push_constants = self.push_constants(block)?;
        }
        interface.push_size = self.push_size()?;
        Ok(interface)
    }

    /// The type of the entry point's push constants.
    fn push_block(&mut self) -> Result<Option<TypeId>> {
        let mut found = None;
        for index in 0..self.memory.storage.len() {
            let storage = self.memory.storage[index];
            if let Contents::Push(block) = storage.contents
                && (storage.region.is_some() || self.is_mentioned(storage.owner)?)
            {
                require!(found.replace(block).is_none(), "the entry point uses two push constant blocks");
                let whole = &self.types[block];
                if u64::from(whole.size[Layout::Explicit as usize].max(whole.scalars)) > limits::PUSH_BYTES {
                    return Err(too_large!("the kernel has more than {} bytes of push constants", limits::PUSH_BYTES));
                }
            }
        }
        Ok(found)
    }

    pub fn push_size(&mut self) -> Result<u32> {
        let declared = self.push_block()?.map_or(0, |block| self.types[block].size[Layout::Explicit as usize]);
        Ok(declared.max(self.options.base_group_at.map_or(0, |at| at + BASE_GROUP_BYTES)))
    }

    fn push_constants(&mut self, block: TypeId) -> Result<Vec<PushConstant>> {
        let (size, mut constants) = (self.types[block].size[Layout::Explicit as usize], Vec::new());
        let mut pending = vec![(String::new(), block, 0u32, MatrixLayout::default())];
        while let Some((name, ty, offset, matrix)) = pending.pop() {
            let info = self.types[ty];
            self.charge(name.len() + 1)?;
            match info.kind {
                _ if info.scalars == 0 => {}
                Kind::Struct(_) => {
                    for (number, member) in self.types.members(ty).iter().enumerate().rev() {
                        let own = Some(string(member.name))
                            .filter(|own| !own.is_empty())
                            .unwrap_or_else(|| number.to_string());
                        let name = if name.is_empty() { own } else { format!("{name}.{own}") };
                        pending.push((
                            name,
                            member.ty,
                            offset.wrapping_add(member.offset[Layout::Explicit as usize]),
                            member.matrix,
                        ));
                    }
                }
                Kind::Array(element) if info.scalar == wavesmith_ir::Ty::Void => {
                    let at =
                        |index: u32| offset.wrapping_add(index.wrapping_mul(info.stride[Layout::Explicit as usize]));
                    pending.extend(
                        (0..info.length).rev().map(|index| (format!("{name}[{index}]"), element, at(index), matrix)),
                    );
                }
                _ => {
                    let (leaves, steps) = self.types.leaves(ty, Layout::Explicit, matrix);
                    self.charge(steps)?;
                    let offsets: Vec<u32> = leaves.iter().map(|&(_, within)| offset.wrapping_add(within)).collect();
                    let is_inside = |&at: &u32| at.saturating_add(info.scalar.bytes()) <= size;
                    require!(offsets.iter().all(is_inside), "the push constant `{name}` reaches past its block");
                    constants.push(PushConstant {
                        name,
                        scalar: Scalar { ty: info.scalar, signed: info.signed },
                        offsets,
                    });
                }
            }
        }
        Ok(constants)
    }
}

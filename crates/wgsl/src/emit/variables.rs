//! Variables at module scope, and the entry point's inputs.

use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use super::Emitter;
use super::declarations::Layout;
use super::writer::{Id, Ids};
use crate::dependencies::DeclarationId;
use crate::program::Variable;
use crate::syntax::BuiltinValue;
use crate::types::{Access, Scalar, Space, Type, TypeId};

const VEC3U: TypeId = TypeId::vector(Scalar::U32, 3);

pub fn storage_class(space: Space) -> StorageClass {
    match space {
        Space::Function => StorageClass::Function,
        Space::Private => StorageClass::Private,
        Space::Workgroup => StorageClass::Workgroup,
        Space::Uniform => StorageClass::Uniform,
        Space::Storage => StorageClass::StorageBuffer,
        Space::Immediate => StorageClass::PushConstant,
        Space::Handle => StorageClass::UniformConstant,
    }
}

impl Emitter<'_> {
    pub(super) fn declare_variables(&mut self, used: &[DeclarationId]) {
        let mut used = used.to_vec();
        used.sort_unstable();
        for (index, variable) in self.program.variables.iter().enumerate() {
            if used.binary_search(&variable.declaration).is_ok() {
                self.variable_ids[index] = self.declare_variable(variable);
            }
        }
    }

    /// Whether the variable is the only member of a block. A struct is the block itself where it must be, and where
    /// its members are the push constants.
    pub(super) fn is_wrapped(&self, variable: &Variable) -> bool {
        match self.types[variable.ty] {
            _ if !variable.space.is_shared_with_host() => false,
            Type::Struct(_) => {
                variable.space != Space::Immediate && !self.types.properties(variable.ty).is_runtime_sized
            }
            Type::BindingArray(..) => false,
            _ => true,
        }
    }

    fn wrapper(&mut self, variable: &Variable) -> Id {
        let contents = self.laid_out(variable.ty, Layout::Explicit);
        let block = self.module.declare(Op::TypeStruct, None, &[contents]);
        self.module.decorate(block, Decoration::Block, &[]);
        self.place_member(block, 0, variable.ty, 0);
        if variable.space == Space::Immediate {
            self.module.name_member(block, 0, &self.names[variable.name]);
        }
        block
    }

    fn declare_variable(&mut self, variable: &Variable) -> Id {
        let &Variable { ty, space, access, .. } = variable;
        let held = match space.is_shared_with_host() {
            true if self.is_wrapped(variable) => self.wrapper(variable),
            true => self.laid_out(ty, Layout::Block),
            false => self.ty(ty),
        };
        let initialiser = match variable.initialiser {
            Some(constant) => Some(self.constant(constant)),
            None => matches!(space, Space::Private | Space::Workgroup).then(|| self.null(ty)),
        };
        let id = self.global_variable(storage_class(space), held, initialiser);
        self.module.name(id, &self.names[variable.name]);
        if let Some((group, binding)) = variable.slot {
            self.module.decorate(id, Decoration::DescriptorSet, &[group]);
            self.module.decorate(id, Decoration::Binding, &[binding]);
        }
        let has_access_mode = space == Space::Storage || self.types.storage_access(ty).is_some();
        let decorations = [
            (Decoration::NonWritable, has_access_mode && access == Access::Read),
            (Decoration::NonReadable, access == Access::Write),
            (Decoration::Coherent, variable.is_coherent),
            (Decoration::Volatile, variable.is_volatile),
        ];
        for (decoration, _) in decorations.into_iter().filter(|&(_, applies)| applies) {
            self.module.decorate(id, decoration, &[]);
        }
        id
    }

    fn global_variable(&mut self, class: StorageClass, held: Id, initialiser: Option<Id>) -> Id {
        let pointer = self.module.share(Op::TypePointer, None, &[class as u32, held]);
        let operands = Ids::from_iter([class as u32].into_iter().chain(initialiser));
        let id = self.module.declare(Op::Variable, Some(pointer), &operands);
        self.module.interface.push(id);
        id
    }

    /// Asks for 16-bit access to each kind of buffer that there is, if there are such types.
    pub(super) fn need_narrow_storage(&mut self) {
        if !self.module.has(Capability::Float16) && !self.module.has(Capability::Int16) {
            return;
        }
        for (variable, _) in self.program.variables.iter().zip(&self.variable_ids).filter(|&(_, &id)| id != 0) {
            match variable.space {
                Space::Storage => self.module.need(Capability::StorageBuffer16BitAccess),
                Space::Uniform => self.module.need(Capability::UniformAndStorageBuffer16BitAccess),
                Space::Immediate => self.module.need(Capability::StoragePushConstant16),
                _ => {}
            }
        }
    }

    fn load_input(&mut self, builtin: BuiltIn, ty: TypeId) -> Id {
        if !self.input_ids.contains_key(&builtin) {
            let held = self.ty(ty);
            let id = self.global_variable(StorageClass::Input, held, None);
            self.module.decorate(id, Decoration::BuiltIn, &[builtin as u32]);
            self.input_ids.insert(builtin, id);
        }
        self.op(Op::Load, ty, &[self.input_ids[&builtin]])
    }

    pub(super) fn input(&mut self, value: BuiltinValue) -> Id {
        let of_subgroups = match value {
            BuiltinValue::LocalInvocationId => return self.load_input(BuiltIn::LocalInvocationId, VEC3U),
            BuiltinValue::LocalInvocationIndex => return self.load_input(BuiltIn::LocalInvocationIndex, TypeId::U32),
            BuiltinValue::GlobalInvocationId => return self.load_input(BuiltIn::GlobalInvocationId, VEC3U),
            BuiltinValue::WorkgroupId => return self.load_input(BuiltIn::WorkgroupId, VEC3U),
            BuiltinValue::NumWorkgroups => return self.load_input(BuiltIn::NumWorkgroups, VEC3U),
            BuiltinValue::WorkgroupIndex => return self.linear_index(BuiltIn::WorkgroupId, [1; 3]),
            BuiltinValue::GlobalInvocationIndex => {
                return self.linear_index(BuiltIn::GlobalInvocationId, self.entry.workgroup_size);
            }
            BuiltinValue::SubgroupInvocationId => BuiltIn::SubgroupLocalInvocationId,
            BuiltinValue::SubgroupSize => BuiltIn::SubgroupSize,
            BuiltinValue::SubgroupId => BuiltIn::SubgroupId,
            BuiltinValue::NumSubgroups => BuiltIn::NumSubgroups,
            _ => unreachable!("`{value}` is not an input of a compute shader"),
        };
        self.module.need(Capability::GroupNonUniform);
        self.load_input(of_subgroups, TypeId::U32)
    }

    /// The number of a position in the dispatch's grid, in which each workgroup has the extent `size`.
    fn linear_index(&mut self, position: BuiltIn, size: [u32; 3]) -> Id {
        let (position, groups) = (self.load_input(position, VEC3U), self.load_input(BuiltIn::NumWorkgroups, VEC3U));
        let mut index = self.extract(TypeId::U32, position, 2);
        for axis in [1, 0] {
            let (count, size) = (self.extract(TypeId::U32, groups, axis), self.uint(size[axis as usize]));
            let extent = self.op(Op::IMul, TypeId::U32, &[count, size]);
            let (before, own) =
                (self.op(Op::IMul, TypeId::U32, &[index, extent]), self.extract(TypeId::U32, position, axis));
            index = self.op(Op::IAdd, TypeId::U32, &[before, own]);
        }
        index
    }
}

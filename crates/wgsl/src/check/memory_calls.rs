//! The built-in functions that take a pointer.

use super::Checker;
use super::aliasing::Use;
use super::entry_points::ShaderStage;
use super::operand::Operand;
use crate::builtins::Builtin::{self, *};
use crate::error::{Offset, Result, require};
use crate::program::Op;
use crate::types::{Count, Pair, Space, Type, TypeId};

impl Checker<'_> {
    /// The address space and the type that the first argument points to.
    fn target(&self, builtin: Builtin, arguments: &[Operand], at: Offset) -> Result<(Space, TypeId)> {
        match arguments.first().map(|pointer| self.program.types[pointer.ty]) {
            Some(Type::Pointer(space, ty, _)) => Ok((space, ty)),
            _ => Err(self.no_overload(builtin, arguments, at)),
        }
    }

    pub(super) fn atomic(&mut self, builtin: Builtin, arguments: &mut [Operand], at: Offset) -> Result<TypeId> {
        let (count, usage) = match builtin {
            AtomicLoad => (1, Use::READ),
            AtomicCompareExchangeWeak => (3, Use::WRITE),
            _ => (2, Use::WRITE),
        };
        let takes_floats = matches!(builtin, AtomicLoad | AtomicStore | AtomicAdd | AtomicSub | AtomicExchange);
        let ty = match self.program.types[self.target(builtin, arguments, at)?.1] {
            Type::Atomic(scalar) if arguments.len() == count && (takes_floats || !scalar.is_float()) => {
                TypeId::scalar(scalar)
            }
            _ => return Err(self.no_overload(builtin, arguments, at)),
        };
        for argument in &mut arguments[1..] {
            *argument = self.convert(*argument, ty)?;
        }
        self.summary.accesses.note(arguments[0].root, usage);
        Ok(match builtin {
            AtomicStore => TypeId::VOID,
            AtomicCompareExchangeWeak => self.program.types.intern(Type::Pair(Pair::CompareExchange, ty)),
            _ => ty,
        })
    }

    pub(super) fn memory_function(&mut self, builtin: Builtin, arguments: &[Operand], at: Offset) -> Result<TypeId> {
        let ((space, ty), types) = (self.target(builtin, arguments, at)?, &self.program.types);
        let result = match (builtin, space, types[ty]) {
            _ if arguments.len() != 1 => None,
            (ArrayLength, _, Type::Array(_, Count::Runtime)) | (BufferLength, _, Type::Buffer(_)) => Some(TypeId::U32),
            (WorkgroupUniformLoad, Space::Workgroup, Type::Atomic(scalar)) => Some(TypeId::scalar(scalar)),
            (WorkgroupUniformLoad, Space::Workgroup, _) if types.properties(ty).is_constructible() => Some(ty),
            _ => None,
        };
        if builtin == WorkgroupUniformLoad {
            self.summary.restrictions.only_in(ShaderStage::Compute, builtin.text(), at);
            self.summary.accesses.note(arguments[0].root, Use::READ);
        }
        result.ok_or_else(|| self.no_overload(builtin, arguments, at))
    }

    /// `bufferView` or `bufferArrayView`.
    pub(super) fn buffer_view(
        &mut self,
        builtin: Builtin,
        ty: TypeId,
        arguments: &mut [Operand],
        at: Offset,
    ) -> Result<Operand> {
        let types = &self.program.types;
        let (Type::Buffer(count), Type::Pointer(space, _, access), true) = (
            types[self.target(builtin, arguments, at)?.1],
            types[arguments[0].ty],
            arguments.len() == if builtin == BufferView { 2 } else { 3 },
        ) else {
            return Err(self.no_overload(builtin, arguments, at));
        };
        let (alignment, least_size, array) =
            (types.properties(ty).alignment, types.least_size(ty), types.runtime_array(ty));
        let fits = self.is_viewable(ty) && (builtin == BufferView || array.is_some());
        require!(fits, at, "`{builtin}` can't see bytes as `{}`", self.spell(ty));
        for argument in &mut arguments[1..] {
            *argument = self.index_type(*argument, 1)?;
            self.require_within(argument, 0, u32::MAX.into())?;
        }
        let offset = self.known_integer(&arguments[1]).unwrap_or(0) as u64;
        require!(
            offset.is_multiple_of(alignment.into()),
            arguments[1].at,
            "this offset is not a multiple of {alignment}"
        );
        let size = arguments.get(2).and_then(|size| self.known_integer(size)).map_or(least_size, |size| size as u64);
        if let (Some((start, stride)), Some(&Operand { at, .. })) = (array, arguments.get(2)) {
            require!(size >= least_size, at, "`{}` needs at least {least_size} bytes", self.spell(ty));
            let is_whole = (size - u64::from(start)).is_multiple_of(stride.into());
            require!(is_whole, at, "this size does not hold a whole number of elements");
        }
        if let Count::Fixed(bytes) = count {
            require!(offset + size <= bytes.into(), at, "this view reaches past the buffer's {bytes} bytes");
        }
        let place = self.at_runtime(Op::Builtin(builtin), ty, arguments, at);
        Ok(Operand {
            ty: self.program.types.intern(Type::Pointer(space, ty, access)),
            root: arguments[0].root,
            ..place
        })
    }
}

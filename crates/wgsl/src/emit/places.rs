//! References, pointers, textures and samplers. Each is a path from a variable, which becomes an access chain only where
//! it is used. So a function can be given any of them, though SPIR-V passes only whole variables.

use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op};

use super::Emitter;
use super::declarations::Layout;
use super::variables::storage_class;
use super::writer::{Id, Ids};
use crate::error::Result;
use crate::program::{Value, VariableId};
use crate::types::{Space, Type, TypeId};

/// A position among the function's places.
#[derive(Clone, Copy)]
pub struct PlaceId(pub u32);

/// One step of a path, without the values that it has at run time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    Variable(VariableId),
    /// Its operand is the variable.
    Local(TypeId),
    Member(u32),
    /// Its operand is an index of this type.
    Element(TypeId),
    /// A buffer that is taken for one of this type.
    Shorten(TypeId),
    /// Part of a buffer as this type. Its operands are the part's offset and its size.
    View(TypeId),
}

#[derive(Clone, Copy)]
pub struct Place {
    pub parent: Option<PlaceId>,
    pub step: Step,
    pub operands: [Id; 2],
    /// What it holds.
    pub ty: TypeId,
    pub space: Space,
    pub is_in_view: bool,
}

impl Step {
    pub fn operand_count(self) -> usize {
        match self {
            Step::Variable(_) | Step::Member(_) | Step::Shorten(_) => 0,
            Step::Local(_) | Step::Element(_) => 1,
            Step::View(_) => 2,
        }
    }
}

impl Emitter<'_> {
    pub(super) fn at(&self, id: PlaceId) -> Place {
        self.places[id.0 as usize]
    }

    /// The place that one more step leads to.
    pub(super) fn step(&mut self, parent: Option<PlaceId>, step: Step, operands: [Id; 2]) -> PlaceId {
        let from = parent.map(|parent| self.at(parent));
        let (ty, space) = match (step, from) {
            (Step::Variable(id), _) => {
                let variable = &self.program.variables[id.0 as usize];
                (variable.ty, variable.space)
            }
            (Step::Local(ty), _) => (ty, Space::Function),
            (Step::Member(position), Some(from)) => (self.types.part(from.ty, position), from.space),
            (Step::Element(_), Some(from)) => (self.types.part(from.ty, 0), from.space),
            (Step::Shorten(ty) | Step::View(ty), Some(from)) => (ty, from.space),
            _ => unreachable!("a path starts at a variable"),
        };
        let is_in_view = matches!(step, Step::View(_)) || from.is_some_and(|from| from.is_in_view);
        self.places.push(Place { parent, step, operands, ty, space, is_in_view });
        PlaceId(self.places.len() as u32 - 1)
    }

    pub(super) fn place(&mut self, value: Value) -> PlaceId {
        match value {
            Value::Variable(id) => self.step(None, Step::Variable(id), [0; 2]),
            Value::Result(index) => PlaceId(self.emitted(index).id),
            _ => unreachable!("a constant is not a place"),
        }
    }

    /// The places from the variable to this one.
    pub(super) fn path(&self, id: PlaceId) -> SmallVec<[Place; 4]> {
        let mut path: SmallVec<[Place; 4]> =
            std::iter::successors(Some(self.at(id)), |place| place.parent.map(|parent| self.at(parent))).collect();
        path.reverse();
        path
    }

    fn layout_at(&self, place: Place) -> Layout {
        let is_block = match (place.step, place.parent) {
            _ if !place.space.is_shared_with_host() => return Layout::Plain,
            (Step::Variable(id), _) => !self.is_wrapped(&self.program.variables[id.0 as usize]),
            (_, parent) => {
                parent.is_some_and(|parent| matches!(self.types[self.at(parent).ty], Type::BindingArray(..)))
            }
        };
        if is_block { Layout::Block } else { Layout::Explicit }
    }

    /// The variable and the indices that lead to a place.
    pub(super) fn chain(&mut self, path: &[Place]) -> Ids {
        let mut chain = Ids::new();
        for place in path {
            match place.step {
                Step::Variable(id) => {
                    chain.push(self.variable_ids[id.0 as usize]);
                    if self.is_wrapped(&self.program.variables[id.0 as usize]) {
                        chain.push(self.uint(0));
                    }
                }
                Step::Local(_) | Step::Element(_) => chain.push(place.operands[0]),
                Step::Member(position) => chain.push(self.uint(position)),
                Step::Shorten(_) => {}
                Step::View(_) => unreachable!("a view is accessed by its bytes"),
            }
        }
        chain
    }

    pub(super) fn pointer(&mut self, id: PlaceId) -> Id {
        let place = self.at(id);
        if let Step::Local(_) = place.step {
            return place.operands[0];
        }
        let path = self.path(id);
        let chain = self.chain(&path);
        if let [variable] = chain[..] {
            return variable;
        }
        let ty = self.pointer_type(storage_class(place.space), place.ty, self.layout_at(place));
        let pointer = self.op_of(Op::AccessChain, ty, &chain);
        self.allow_varying_binding(id, pointer);
        pointer
    }

    /// Says that `result` may differ between invocations, if it comes from an array of bindings.
    pub(super) fn allow_varying_binding(&mut self, mut id: PlaceId, result: Id) {
        while let Some(parent) = self.at(id).parent {
            id = parent;
        }
        let Place { ty, space, .. } = self.at(id);
        if let Type::BindingArray(..) = self.types[ty] {
            self.module.need(match space {
                Space::Storage => Capability::StorageBufferArrayNonUniformIndexing,
                Space::Uniform => Capability::UniformBufferArrayNonUniformIndexing,
                _ if self.types.storage_access(ty).is_some() => Capability::StorageImageArrayNonUniformIndexing,
                _ => Capability::SampledImageArrayNonUniformIndexing,
            });
            self.module.need(Capability::ShaderNonUniform);
            self.module.decorate(result, Decoration::NonUniform, &[]);
        }
    }

    pub(super) fn load(&mut self, id: PlaceId) -> Result<Id> {
        let place = self.at(id);
        if place.is_in_view {
            return self.load_from_view(id);
        }
        let (pointer, held) = (self.pointer(id), self.laid_out(place.ty, self.layout_at(place)));
        let loaded = self.op_of(Op::Load, held, &[pointer]);
        Ok(if held == self.ty(place.ty) { loaded } else { self.op(Op::CopyLogical, place.ty, &[loaded]) })
    }

    pub(super) fn store(&mut self, id: PlaceId, value: Id) -> Result<()> {
        let place = self.at(id);
        if place.is_in_view {
            return self.store_to_view(id, value);
        }
        let (pointer, held) = (self.pointer(id), self.laid_out(place.ty, self.layout_at(place)));
        let stored = if held == self.ty(place.ty) { value } else { self.op_of(Op::CopyLogical, held, &[value]) };
        self.act(Op::Store, &[pointer, stored]);
        Ok(())
    }

    /// The length of the array that ends a storage buffer.
    pub(super) fn array_length(&mut self, id: PlaceId) -> Id {
        let (block, member) = match self.at(id) {
            Place { is_in_view: true, .. } => return self.length_in_view(id),
            Place { step: Step::Member(position), parent: Some(parent), .. } => (self.pointer(parent), position),
            Place { step: Step::Variable(variable), .. } => (self.variable_ids[variable.0 as usize], 0),
            _ => unreachable!("such an array is a whole variable, or a member"),
        };
        self.op(Op::ArrayLength, TypeId::U32, &[block, member])
    }
}

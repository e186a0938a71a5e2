//! The reader's state, and what each id stands for in it.

use wavesmith_ir::{Builder, Function, Ty, Value, Values};

use crate::Options;
use crate::annotate::Trails;
use crate::binary::Id;
use crate::debug::DebugState;
use crate::error::{Error, Result, invalid, require, too_large};
use crate::float::FloatControls;
use crate::flow::Flow;
use crate::image::Images;
use crate::interface::SpecConstant;
use crate::limits;
use crate::locals::Locals;
use crate::module::Module;
use crate::pointer::Pointer;
use crate::storage::Memory;
use crate::types::{Kind, Layout, Leaves, MatrixLayout, TypeId, Types};

/// What an id stands for. Those of a function are overwritten each time that it is inlined.
#[derive(Clone, Copy)]
pub(crate) enum Item {
    Undefined,
    Type(TypeId),
    /// A value that is split, and the index of its first scalar.
    Scalars(TypeId, u32),
    /// A constant that is built when it is first used, and the offset of its instruction.
    Constant(TypeId, u32),
    /// A pointer's type and index.
    Pointer(TypeId, u32),
    /// A large value, and the index of a pointer to memory that holds it.
    Stored(TypeId, u32),
    /// A declaration that is not supported, and the index of the error that any use of it gets.
    Refused(u32),
}

/// The scalar types that an operand may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    Bool,
    Int,
    Float,
    Any,
}

impl Sort {
    fn admits(self, ty: Ty) -> bool {
        match self {
            Sort::Bool => ty == Ty::Bool,
            Sort::Int => ty.is_int(),
            Sort::Float => ty.is_float(),
            Sort::Any => ty != Ty::Void,
        }
    }

    fn plural(self) -> &'static str {
        ["booleans", "integers", "floats", "scalars of one type"][self as usize]
    }
}

pub(crate) struct Reader<'a> {
    pub module: &'a Module<'a>,
    pub options: &'a Options,
    pub ir: &'a mut Builder,
    /// All of the result but its body.
    pub function: Function,
    pub types: Types<'a>,
    items: Vec<Item>,
    is_global: Vec<bool>,
    pub in_functions: bool,
    scalars: Vec<Value>,
    pub pointers: Vec<Pointer>,
    pub refusals: Vec<Error>,
    pub spec_constants: Vec<SpecConstant>,
    pub memory: Memory,
    pub images: Images,
    pub locals: Locals,
    pub flow: Flow,
    pub floats: FloatControls,
    pub debug: DebugState,
    pub trails: Trails,
    pub printing: crate::printf::Printing,
    /// The offset of the instruction that is being read.
    pub at: u32,
    work: u64,
}

impl<'a> Reader<'a> {
    pub fn new(module: &'a Module<'a>, options: &'a Options, floats: FloatControls, ir: &'a mut Builder) -> Self {
        Reader {
            module,
            options,
            ir,
            function: Function { subgroup_size: options.subgroup_size, ..Function::default() },
            types: Types::new(),
            items: vec![Item::Undefined; module.bound()],
            is_global: vec![false; module.bound()],
            in_functions: false,
            scalars: Vec::with_capacity(module.words.len() / 4),
            pointers: Vec::with_capacity(32),
            refusals: Vec::new(),
            spec_constants: Vec::new(),
            memory: Memory::default(),
            images: Images::default(),
            locals: Locals::default(),
            flow: Flow::default(),
            floats,
            debug: DebugState::default(),
            trails: Trails::default(),
            printing: Default::default(),
            at: 0,
            work: 0,
        }
    }

    /// Counts work toward the limit, which stops a small module from taking long.
    #[inline]
    pub fn charge(&mut self, work: usize) -> Result<()> {
        self.work += work as u64;
        if self.work > limits::WORK || self.ir.body().len() > limits::INSTRUCTIONS {
            return Err(too_large!("the kernel is too large once its calls are inlined and its values are split"));
        }
        if self.ir.body().lists.len() > limits::ARGUMENTS {
            return Err(too_many_arguments());
        }
        Ok(())
    }

    /// From now on the ids that are defined so far keep their meaning, and others may be defined again.
    pub fn end_declarations(&mut self) {
        self.in_functions = true;
    }

    #[inline]
    pub fn item(&self, id: Id) -> Item {
        self.items.get(id as usize).copied().unwrap_or(Item::Undefined)
    }

    pub fn is_global(&self, id: Id) -> bool {
        self.is_global.get(id as usize) == Some(&true)
    }

    #[inline]
    pub fn bind(&mut self, id: Id, item: Item) -> Result<()> {
        let Some(is_global @ false) = self.is_global.get_mut(id as usize) else {
            return Err(invalid!("%{id} is defined twice, or is past the module's id bound"));
        };
        *is_global = !self.in_functions;
        self.items[id as usize] = item;
        Ok(())
    }

    /// Changes the form in which a defined id is held.
    pub fn rebind(&mut self, id: Id, item: Item) {
        self.items[id as usize] = item;
    }

    /// The error for an id that is not what an instruction needs.
    #[cold]
    pub fn not_a(&self, wanted: &str, id: Id) -> Error {
        match self.item(id) {
            Item::Refused(index) => self.refusals[index as usize].clone(),
            Item::Undefined => invalid!("%{id} is used as {wanted}, but is not defined as one before that"),
            _ => invalid!("%{id} is not {wanted}"),
        }
    }

    #[inline]
    pub fn ty(&self, id: Id) -> Result<TypeId> {
        match self.item(id) {
            Item::Type(ty) => Ok(ty),
            _ => Err(self.not_a("a type", id)),
        }
    }

    #[inline]
    pub fn type_of(&self, id: Id) -> Result<TypeId> {
        match self.item(id) {
            Item::Scalars(ty, _) | Item::Constant(ty, _) | Item::Pointer(ty, _) | Item::Stored(ty, _) => Ok(ty),
            _ => Err(self.not_a("a value", id)),
        }
    }

    /// The type of all the scalars of a result.
    pub fn scalar_type(&self, ty: TypeId, sort: Sort) -> Result<Ty> {
        let ty = &self.types[ty];
        require!(sort.admits(ty.scalar) && !ty.has_array, "the type %{} does not hold {}", ty.id, sort.plural());
        Ok(ty.scalar)
    }

    #[inline]
    pub fn leaves(&mut self, ty: TypeId, layout: Layout, matrix: MatrixLayout) -> Result<Leaves> {
        if self.types[ty].kind == Kind::Scalar {
            return Ok(Leaves::from_slice(&[(self.types[ty].scalar, 0)]));
        }
        self.composite_leaves(ty, layout, matrix)
    }

    fn composite_leaves(&mut self, ty: TypeId, layout: Layout, matrix: MatrixLayout) -> Result<Leaves> {
        require!(!self.types[ty].is_large(), "the type %{} is too large for this instruction", self.types[ty].id);
        let (leaves, steps) = self.types.leaves(ty, layout, matrix);
        self.charge(steps)?;
        Ok(leaves)
    }

    pub fn zeros(&mut self, ty: TypeId) -> Result<Values> {
        let leaves = self.leaves(ty, Layout::Cells, MatrixLayout::default())?;
        Ok(leaves.iter().map(|&(ty, _)| self.ir.constant(ty, 0)).collect())
    }

    /// The scalars of any value that is not large.
    pub fn values(&mut self, id: Id) -> Result<Values> {
        match self.item(id) {
            Item::Scalars(ty, start) => Ok(Values::from_slice(self.held(ty, start))),
            Item::Constant(ty, _) if !self.types[ty].is_large() => self.build_constant(id, ty),
            Item::Pointer(_, index) => Ok(Values::from_slice(&[self.pointer_bits(self.pointers[index as usize])?])),
            _ => Err(self.not_a("a value that this instruction can take", id)),
        }
    }

    #[inline]
    pub fn held(&self, ty: TypeId, start: u32) -> &[Value] {
        &self.scalars[start as usize..][..self.types[ty].scalars as usize]
    }

    /// The scalars of a value that must have the type `ty`.
    pub fn values_as(&mut self, id: Id, ty: TypeId) -> Result<Values> {
        let values = self.values(id)?;
        if self.type_of(id)? != ty {
            self.check(ty, &values)?;
        }
        Ok(values)
    }

    /// The components of a scalar, a vector or a matrix. Floats are flushed if the kernel asks for that.
    pub fn numbers(&mut self, id: Id, sort: Sort) -> Result<Values> {
        let ty = &self.types[self.type_of(id)?];
        require!(sort.admits(ty.scalar) && !ty.has_array, "%{id} does not hold {}", sort.plural());
        let mut values = self.values(id)?;
        if sort == Sort::Float {
            self.flush(&mut values);
        }
        Ok(values)
    }

    /// Operands that must all have the same type.
    pub fn alike<const N: usize>(&mut self, operands: &[Id], sort: Sort) -> Result<[Values; N]> {
        let ids: [Id; N] = crate::binary::first(operands)?;
        let mut all: [Values; N] = std::array::from_fn(|_| Values::new());
        for (index, id) in ids.into_iter().enumerate() {
            all[index] = self.numbers(id, sort)?;
            let signature = |values: &Values| (values.len(), self.ir.ty(values[0]));
            require!(signature(&all[index]) == signature(&all[0]), "%{} and %{id} differ in type", ids[0]);
        }
        Ok(all)
    }

    pub fn number(&mut self, id: Id, sort: Sort) -> Result<Value> {
        match *self.numbers(id, sort)? {
            [value] => Ok(value),
            _ => Err(invalid!("%{id} is not a scalar")),
        }
    }

    /// A scalar integer of any width, as an i32.
    pub fn unsigned(&mut self, id: Id) -> Result<Value> {
        let value = self.number(id, Sort::Int)?;
        Ok(self.ir.resize(Ty::I32, value, false))
    }

    /// Checks that `values` are the scalars of the type.
    #[inline]
    pub fn check(&mut self, ty: TypeId, values: &[Value]) -> Result<()> {
        let info = &self.types[ty];
        let (id, scalar) = (info.id, info.scalar);
        let fits = values.len() == info.scalars as usize
            && !info.is_large()
            && if scalar == Ty::Void {
                let leaves = self.leaves(ty, Layout::Cells, MatrixLayout::default())?;
                leaves.iter().zip(values).all(|(&(ty, _), &value)| self.ir.ty(value) == ty)
            } else {
                values.iter().all(|&value| self.ir.ty(value) == scalar)
            };
        require!(fits, "a value does not have the type %{id}");
        Ok(())
    }

    /// An item for values that are known to have the type.
    #[inline]
    pub fn hold(&mut self, ty: TypeId, values: &[Value]) -> Item {
        let start = self.scalars.len() as u32;
        self.scalars.extend_from_slice(values);
        self.work += values.len() as u64;
        Item::Scalars(ty, start)
    }

    pub fn define(&mut self, ty: TypeId, id: Id, values: &[Value]) -> Result<()> {
        self.check(ty, values)?;
        self.name_values(id, values);
        let item = self.hold(ty, values);
        self.bind(id, item)
    }

    /// The item of `id`, for another id of the type `ty` to stand for.
    pub fn share(&mut self, id: Id, ty: TypeId) -> Result<Item> {
        let own = self.type_of(id)?;
        let is_same_pointer =
            matches!(self.types[ty].kind, Kind::Pointer(..)) && self.types[own].kind == self.types[ty].kind;
        match self.item(id) {
            Item::Pointer(_, index) if is_same_pointer => Ok(Item::Pointer(ty, index)),
            item @ (Item::Scalars(..) | Item::Stored(..)) if own == ty => Ok(item),
            Item::Constant(..) if own == ty && self.types[ty].is_large() => {
                let pointer = self.stored(id)?;
                Ok(Item::Stored(ty, self.add_pointer(pointer)))
            }
            _ if self.types[ty].is_large() => {
                let source = self.stored(id)?;
                self.snapshot(ty, source)
            }
            _ => {
                let values = self.values_as(id, ty)?;
                Ok(self.hold(ty, &values))
            }
        }
    }
}

pub(crate) fn too_many_arguments() -> crate::Error {
    too_large!("the kernel's branches pass on more than {} values in all", limits::ARGUMENTS)
}

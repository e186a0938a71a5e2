//! Notes for the sanitizer: the names and indices behind each access, what is never written, and what each barrier
//! orders. Nothing here runs unless [`Options::sanitize`](crate::Options::sanitize) is set.
//!
//! A pointer keeps a trail of the steps that made it. Its indices are checked only when it is used, since a pointer
//! past the end of an array is harmless until then.

use spirv::{Decoration, MemorySemantics, Op as Spv};
use wavesmith_ir::{Inst, Note, Op, Scope, Semantics, Site, Ty, Value, Values};

use crate::access::{AccessMode, Intent};
use crate::atomics::DEVICE_MEMORY;
use crate::binary::{Id, string};
use crate::error::Result;
use crate::pointer::{Base, Index, Pointer};
use crate::reader::{Item, Reader};
use crate::types::{Kind, Layout, MatrixLayout, TypeId};

#[derive(Clone, Copy)]
enum Step {
    Variable(Id),
    /// A member or an element of what the pointer points to.
    Part(Pointer, Index),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OrderingKind {
    /// Only orders memory.
    Fence,
    /// Also makes invocations wait for each other.
    Barrier,
}

#[derive(Default)]
pub(crate) struct Trails {
    /// A pointer's trail is one more than the index of its last step.
    steps: Vec<Step>,
    /// The scope of the coming access, if it is atomic.
    pub atomic: Option<Scope>,
}

impl Trails {
    fn add(&mut self, step: Step) -> u32 {
        self.steps.push(step);
        self.steps.len() as u32
    }

    pub fn extend(&mut self, pointer: &mut Pointer, index: Index) {
        pointer.trail = self.add(Step::Part(*pointer, index));
    }

    /// From the variable on.
    fn steps_of(&self, pointer: &Pointer) -> Vec<Step> {
        let last = |pointer: &Pointer| self.steps.get((pointer.trail as usize).wrapping_sub(1)).copied();
        let earlier = |step: &Step| if let Step::Part(whole, _) = step { last(whole) } else { None };
        let mut steps = Vec::from_iter(std::iter::successors(last(pointer), earlier));
        steps.reverse();
        steps
    }
}

/// What the source calls part of a variable, such as `particles[].speed`.
#[derive(Default)]
struct Path {
    text: String,
    /// The indices since the last name.
    indices: usize,
    variable: Option<Id>,
}

impl Path {
    fn add_member(&mut self, name: &str) {
        if name.is_empty() {
            return;
        }
        if !self.text.is_empty() {
            self.text += &"[]".repeat(self.indices);
            self.text.push('.');
        }
        self.text += name;
        self.indices = 0;
    }
}

impl Reader<'_> {
    /// Gives what is built from now on a location of its own, with this note.
    pub fn note(&mut self, note: Note) {
        let function = self.module.functions.get(self.flow.function as usize).map_or(0, |function| function.id);
        let site = Site { function: self.name(function), word: self.at, note };
        let debug = &mut self.function.debug;
        debug.annotations.sites.resize(debug.locations.len(), Site::default());
        debug.annotations.sites.push(site);
        self.ir.origin.location = debug.add_location(debug.locations[self.ir.origin.location as usize]);
    }

    /// Builds one instruction as it stands, with a note that no other shares.
    pub fn push_noted(&mut self, inst: Inst, note: Note) -> Value {
        let location = self.ir.origin.location;
        self.note(note);
        self.ir.verbatim = true;
        let value = self.ir.push(inst);
        (self.ir.verbatim, self.ir.origin.location) = (false, location);
        value
    }

    /// Lets the instruction's offset stand in where there is no source line.
    pub fn note_offset(&mut self) {
        if self.function.debug.locations[self.ir.origin.location as usize].line == 0 {
            self.note(Note::None);
        }
    }

    pub fn note_ordering(&mut self, semantics: MemorySemantics, kind: OrderingKind) {
        use MemorySemantics as Bits;
        let (acquires, releases) = (semantics.contains(Bits::ACQUIRE), semantics.contains(Bits::RELEASE));
        self.note(Note::Orders(Semantics {
            workgroup_memory: semantics.contains(Bits::WORKGROUP_MEMORY),
            buffers: semantics.intersects(DEVICE_MEMORY),
            // Without a direction it is both, or an old compiler's way to say so.
            acquires: acquires || !releases,
            releases: releases || !acquires,
            waits: kind == OrderingKind::Barrier,
        }));
    }

    /// Starts a variable's trail, and its life with nothing in it.
    pub fn note_variable(&mut self, id: Id, pointer: &mut Pointer) -> Result<()> {
        pointer.trail = self.trails.add(Step::Variable(id));
        match pointer.base {
            Base::Local { .. } => {
                for (ty, at) in self.leaves(pointer.pointee, Layout::Cells, MatrixLayout::default())? {
                    let value = self.unwritten(ty);
                    self.locals.store(pointer, at, value, self.ir);
                }
            }
            // A function may be called again, and must not find what it left.
            Base::Storage(index)
                if pointer.class == spirv::StorageClass::Function
                    && self.flow.function != self.memory.entry
                    && !self.is_fixed(pointer) =>
            {
                let (region, zero) = (self.region(index, Intent::Read)?, self.ir.i32(0));
                self.push_noted(Inst::new(Op::Load, Ty::I32, &[region, zero]), Note::Declare);
            }
            _ => {}
        }
        Ok(())
    }

    fn unwritten(&mut self, ty: Ty) -> Value {
        let zero = self.ir.constant(ty, 0);
        self.push_noted(Inst::new(Op::Copy, ty, &[zero]), Note::Unwritten)
    }

    /// Marks the scalars that a load takes from a variable's cells, if they may never have been written.
    pub fn note_reads(&mut self, values: &mut [Value], variable: u32) {
        for value in values {
            let Inst { op, ty, .. } = self.ir.body()[*value];
            // A choice between booleans folds to logic.
            if matches!(op, Op::Copy | Op::Param | Op::Select) || ty == Ty::Bool && op != Op::Const {
                *value = self.push_noted(Inst::new(Op::Copy, ty, &[*value]), Note::Read { variable });
            }
        }
    }

    /// The scalars of `id` if it is an `OpUndef`, which is what an optimiser leaves of an uninitialised variable.
    pub fn undefined(&mut self, id: Id, ty: TypeId) -> Result<Option<Values>> {
        let Item::Constant(_, at) = self.item(id) else { return Ok(None) };
        if self.module.instruction(at)?.op != Spv::Undef || self.at < self.module.declarations.end {
            return Ok(None);
        }
        let leaves = self.leaves(ty, Layout::Cells, MatrixLayout::default())?;
        let mut values: Values = leaves.iter().map(|&(ty, _)| self.unwritten(ty)).collect();
        let variable = self.name_path(&Path { variable: Some(id), ..Path::default() }, 0)?;
        self.note_reads(&mut values, variable);
        Ok(Some(values))
    }

    /// Checks the indices of an access and notes what it is, for the instructions that are built next. Returns the
    /// name of what it touches.
    pub fn note_access(&mut self, pointer: &Pointer, mode: AccessMode, intent: Intent) -> Result<u32> {
        let (mut is_volatile, writes) = (mode.is_volatile(), intent == Intent::Write);
        // A texel's coordinates were checked when the pointer to it was made.
        let (mut path, mut indexed) = (Path::default(), pointer.class == spirv::StorageClass::Image);
        for step in self.trails.steps_of(pointer) {
            self.charge(8)?;
            match step {
                Step::Variable(id) => {
                    path = Path { text: self.module.text(id), indices: 0, variable: Some(id) };
                    is_volatile |= self.is_volatile(id, None)?;
                }
                Step::Part(whole, index) if self.types[whole.pointee].element().is_some() => {
                    if let Some(operands) = self.index_and_length(&whole, index)? {
                        let array = self.name_path(&path, path.indices)?;
                        let note = Note::Index { array, measure: "length", first: !indexed, writes };
                        self.push_noted(Inst::new(Op::ULt, Ty::Bool, &operands), note);
                        indexed = true;
                    }
                    path.indices += 1;
                }
                Step::Part(whole, Index::Known(member)) => {
                    path.add_member(&string(self.types.members(whole.pointee)[member as usize].name));
                    self.charge(path.text.len() / 8)?;
                    is_volatile |= self.is_volatile(self.types[whole.pointee].id, Some(member as u32))?;
                }
                Step::Part(..) => {}
            }
        }
        is_volatile |= pointer.volatile && matches!(pointer.base, Base::Numbered(_));
        let variable = self.name_path(&path, 0)?;
        let atomic = self.trails.atomic.take().or(is_volatile.then_some(Scope::Device));
        self.note(Note::Access { variable, atomic, indexed });
        Ok(variable)
    }

    /// The name of an image's variable, and whether that is volatile.
    pub fn note_image(&mut self, id: Id) -> Result<(u32, bool)> {
        let path = Path { text: self.module.text(id), indices: 0, variable: Some(id) };
        Ok((self.name_path(&path, 0)?, self.is_volatile(id, None)?))
    }

    /// Checks an index into a vector that is a value.
    pub fn note_component(&mut self, vector: Id, index: Value, components: usize, intent: Intent) {
        let writes = intent == Intent::Write;
        let (array, length) = (self.name(vector), self.ir.i32(components as u32));
        let note = Note::Index { array, measure: "length", first: true, writes };
        self.push_noted(Inst::new(Op::ULt, Ty::Bool, &[index, length]), note);
    }

    /// Whether a variable or a member is volatile, and not merely coherent.
    fn is_volatile(&mut self, id: Id, member: Option<u32>) -> Result<bool> {
        self.charge(self.module.notes(id).count())?;
        let mut volatile = self.module.notes(id).filter(|note| note.decoration == Some(Decoration::Volatile));
        Ok(volatile.any(|note| member.is_none_or(|member| member == note.member)))
    }

    /// Where the module has no name, the binding or the id stands in.
    fn name_path(&mut self, path: &Path, indices: usize) -> Result<u32> {
        let decoration = |id, decoration| self.module.decoration(id, decoration);
        let name = match path.variable {
            _ if !path.text.is_empty() => path.text.clone() + &"[]".repeat(indices),
            None => return Ok(0),
            Some(id) => match decoration(id, Decoration::Binding) {
                Some(binding) => {
                    format!("binding {}:{binding}", decoration(id, Decoration::DescriptorSet).unwrap_or(0))
                }
                None => format!("%{id}"),
            },
        };
        self.charge(name.len())?;
        Ok(self.function.debug.add_name(name))
    }

    /// An index and the length that it must be below, unless it plainly is or the length can't be known.
    fn index_and_length(&mut self, array: &Pointer, index: Index) -> Result<Option<[Value; 2]>> {
        let ty = self.types[array.pointee];
        let length = match (ty.kind, index) {
            (Kind::RuntimeArray(_), _) if let Base::Table(table) = array.base => {
                let region = self.region(table, Intent::Read)?;
                let bytes = self.ir.op(Op::Length, &[region]);
                self.ir.op_imm(Op::UDiv, bytes, self.record_bytes(table).into())
            }
            (Kind::RuntimeArray(_), _) if !self.is_in_buffer(array) => return Ok(None),
            (Kind::RuntimeArray(_), _) => {
                let bytes = self.buffer_bytes(array)?;
                let (start, stride) = (self.whole_offset(array), ty.stride[Layout::Explicit as usize].max(1));
                let end = self.ir.op(Op::UMax, &[bytes, start]);
                let inside = self.ir.sub(end, start);
                // The last element may lack its padding.
                let padded = self.ir.op_imm(Op::Add, inside, (stride - 1).into());
                self.ir.op_imm(Op::UDiv, padded, stride.into())
            }
            (_, Index::Known(index)) if (0..ty.length.into()).contains(&index) => return Ok(None),
            _ => self.ir.i32(ty.length),
        };
        let index = match index {
            Index::Known(index) => self.ir.constant(Ty::I64, index as u64),
            Index::Dynamic(index) => self.ir.resize(self.ir.ty(index).max(Ty::I32), index, true),
        };
        Ok(Some([index, self.ir.resize(self.ir.ty(index), length, false)]))
    }

    fn is_in_buffer(&self, pointer: &Pointer) -> bool {
        matches!(pointer.class, spirv::StorageClass::StorageBuffer | spirv::StorageClass::Uniform)
    }
}

//! Buffer views. A `buffer` is an array of words or of half words, and an access through a view takes or gives those
//! for each of its scalars.

use spirv::{GlslStd450Op as Glsl, Op};

use super::Emitter;
use super::declarations::Layout;
use super::places::{PlaceId, Step};
use super::variables::storage_class;
use super::writer::{Id, Ids};
use crate::error::{Result, within};
use crate::limits;
use crate::program::Value;
use crate::types::{Count, Type, TypeId};

const U32: TypeId = TypeId::U32;

/// Where an access through a view starts.
struct Units {
    /// The access chain of the buffer.
    buffer: Ids,
    pointer_type: Id,
    /// An index into the buffer.
    first: Id,
}

impl Emitter<'_> {
    fn unit_bytes(&self) -> u32 {
        self.buffer_unit.bits() / 8
    }

    fn with_uint(&mut self, op: Op, value: Id, constant: u32) -> Id {
        let constant = self.uint(constant);
        self.op(op, U32, &[value, constant])
    }

    /// `a - b`, or 0 if that is negative.
    fn saturating_difference(&mut self, a: Id, b: Id) -> Id {
        let larger = self.glsl(Glsl::UMax, U32, &[a, b]);
        self.op(Op::ISub, U32, &[larger, b])
    }

    /// A buffer that is passed as one of the type `ty`. One with no size keeps the size that it has.
    pub(super) fn shorten(&mut self, buffer: PlaceId, ty: TypeId) -> PlaceId {
        if self.types[ty] == Type::Buffer(Count::Runtime) {
            return buffer;
        }
        let variable = self.at(buffer).parent.unwrap_or(buffer);
        self.step(Some(variable), Step::Shorten(ty), [0; 2])
    }

    pub(super) fn buffer_length(&mut self, id: PlaceId) -> Id {
        if let Type::Buffer(Count::Fixed(bytes)) = self.types[self.at(id).ty] {
            return self.uint(bytes);
        }
        let units = self.array_length(id);
        self.with_uint(Op::IMul, units, self.unit_bytes())
    }

    /// `bufferView`, or `bufferArrayView`, which has a size.
    pub(super) fn view(&mut self, ty: TypeId, arguments: &[Value]) -> PlaceId {
        let (buffer, offset) = (self.place(arguments[0]), self.unsigned(arguments[1]));
        let offset = self.with_uint(Op::BitwiseAnd, offset, self.types.properties(ty).alignment.wrapping_neg());
        let length = self.buffer_length(buffer);
        let mut size = self.saturating_difference(length, offset);
        if let Some(&asked) = arguments.get(2) {
            let asked = self.unsigned(asked);
            size = self.glsl(Glsl::UMin, U32, &[size, asked]);
        }
        self.step(Some(buffer), Step::View(ty), [offset, size])
    }

    pub(super) fn length_in_view(&mut self, id: PlaceId) -> Id {
        let path = self.path(id);
        let view = path.iter().find(|place| place.is_in_view).expect("it is in a view");
        let (start, stride) = self.types.runtime_array(view.ty).expect("the view ends in the array");
        let start = self.uint(start);
        let bytes = self.saturating_difference(view.operands[1], start);
        self.with_uint(Op::UDiv, bytes, stride)
    }

    fn units(&mut self, id: PlaceId) -> Result<Units> {
        let (place, path) = (self.at(id), self.path(id));
        self.charge(self.types.properties(place.ty).size as usize / self.unit_bytes() as usize - 1)?;
        let (buffer, inside) = path.split_at(path.partition_point(|place| !place.is_in_view));
        let mut offset = inside[0].operands[0];
        for [whole, part] in inside.array_windows() {
            let further = match part.step {
                Step::Member(position) => self.uint(self.offset_of(whole.ty, position)),
                Step::Element(index_type) => {
                    let index = self.convert(index_type, U32, part.operands[0]);
                    self.with_uint(Op::IMul, index, self.offset_of(whole.ty, 1))
                }
                _ => unreachable!("a view has only members and elements"),
            };
            offset = self.op(Op::IAdd, U32, &[offset, further]);
        }
        Ok(Units {
            buffer: self.chain(buffer),
            pointer_type: self.pointer_type(
                storage_class(place.space),
                TypeId::scalar(self.buffer_unit),
                Layout::Plain,
            ),
            first: self.with_uint(Op::ShiftRightLogical, offset, self.unit_bytes().ilog2()),
        })
    }

    fn offset_of(&self, ty: TypeId, part: u32) -> u32 {
        match self.types.elements(ty) {
            Some((element, _)) => part * self.types.properties(element).stride() as u32,
            None => self.types.members(ty)[part as usize].offset,
        }
    }

    /// The type that has a scalar's bits as units, and a pointer to each of them.
    fn unit_pointers(&mut self, units: &Units, ty: TypeId, offset: u32) -> (TypeId, Ids) {
        let (start, count) = (offset / self.unit_bytes(), self.types.properties(ty).size as u32 / self.unit_bytes());
        let bits = TypeId::vector(self.buffer_unit, count as u8);
        let pointer = |unit| {
            let mut chain = units.buffer.clone();
            chain.push(self.with_uint(Op::IAdd, units.first, unit));
            self.op_of(Op::AccessChain, units.pointer_type, &chain)
        };
        (bits, (start..start + count).map(pointer).collect())
    }

    pub(super) fn load_from_view(&mut self, id: PlaceId) -> Result<Id> {
        let units = self.units(id)?;
        self.load_units(&units, self.at(id).ty, 0)
    }

    fn load_units(&mut self, units: &Units, ty: TypeId, offset: u32) -> Result<Id> {
        if ty.as_scalar().is_some() {
            let ((bits, pointers), unit) = (self.unit_pointers(units, ty, offset), TypeId::scalar(self.buffer_unit));
            let parts: Ids = pointers.into_iter().map(|pointer| self.op(Op::Load, unit, &[pointer])).collect();
            let joined = if bits == unit { parts[0] } else { self.op(Op::CompositeConstruct, bits, &parts) };
            return Ok(self.bitcast(bits, ty, joined));
        }
        let count = self.types.part_count(ty);
        within(count as usize, limits::ARGUMENTS, self.code.at, "elements in an array that is read through a view")?;
        self.charge(1)?;
        let part = |part| self.load_units(units, self.types.part(ty, part), offset + self.offset_of(ty, part));
        let parts: Ids = (0..count).map(part).collect::<Result<_>>()?;
        Ok(self.op(Op::CompositeConstruct, ty, &parts))
    }

    pub(super) fn store_to_view(&mut self, id: PlaceId, value: Id) -> Result<()> {
        let units = self.units(id)?;
        self.store_units(&units, self.at(id).ty, 0, value)
    }

    fn store_units(&mut self, units: &Units, ty: TypeId, offset: u32, value: Id) -> Result<()> {
        if ty.as_scalar().is_some() {
            let ((bits, pointers), unit) = (self.unit_pointers(units, ty, offset), TypeId::scalar(self.buffer_unit));
            let joined = self.bitcast(ty, bits, value);
            for (pointer, index) in pointers.into_iter().zip(0..) {
                let part = if bits == unit { joined } else { self.extract(unit, joined, index) };
                self.act(Op::Store, &[pointer, part]);
            }
            return Ok(());
        }
        self.charge(1)?;
        (0..self.types.part_count(ty)).try_for_each(|index| {
            let part_type = self.types.part(ty, index);
            let part = self.extract(part_type, value, index);
            self.store_units(units, part_type, offset + self.offset_of(ty, index), part)
        })
    }
}

//! Instructions that only move scalars or their bits around.

use smallvec::smallvec;
use spirv::Op as Spv;
use wavesmith_ir::{Op, Ty, Value, Values};

use crate::access::Intent;
use crate::binary::{Id, first, refusal, split};
use crate::error::{Result, invalid, require};
use crate::pointer::Pointer;
use crate::reader::{Item, Reader, Sort};
use crate::types::{Kind, TypeId};

impl Reader<'_> {
    pub fn composite(&mut self, op: Spv, ty: TypeId, operands: &[u32]) -> Result<Values> {
        Ok(match op {
            Spv::CompositeExtract => {
                let ([whole], indices) = split(operands)?;
                let whole_ty = self.type_of(whole)?;
                if self.types[whole_ty].is_large() {
                    let part = self.stored_part(whole, indices)?;
                    return self.load(&part, Default::default());
                }
                let range = self.scalar_range(whole_ty, indices)?.1;
                Values::from_slice(&self.values(whole)?[range])
            }
            Spv::CompositeInsert => {
                let ([part, whole], indices) = split(operands)?;
                let mut values = self.values_as(whole, ty)?;
                let (part_ty, range) = self.scalar_range(ty, indices)?;
                values[range].copy_from_slice(&self.values_as(part, part_ty)?);
                values
            }
            Spv::CompositeConstruct => {
                let mut values = Values::new();
                for &part in operands {
                    values.extend(self.values(part)?);
                }
                values
            }
            Spv::CompositeConstructReplicateEXT => {
                let part = self.values(first::<1>(operands)?[0])?;
                part.iter().copied().cycle().take(self.types[ty].scalars as usize).collect()
            }
            Spv::VectorShuffle => {
                let ([a, b], components) = split(operands)?;
                let mut both = self.numbers(a, Sort::Any)?;
                both.extend(self.numbers(b, Sort::Any)?);
                let pick = |&component: &u32| match both.get(component as usize) {
                    Some(&value) => Ok(value),
                    None if component == u32::MAX => Ok(self.ir.constant(self.ir.ty(both[0]), 0)),
                    None => Err(invalid!("a shuffle has no component {component}")),
                };
                components.iter().map(pick).collect::<Result<_>>()?
            }
            Spv::VectorExtractDynamic => {
                let [vector, index] = first(operands)?;
                let (components, index) = (self.numbers(vector, Sort::Any)?, self.unsigned(index)?);
                if self.options.sanitize {
                    self.note_component(vector, index, components.len(), Intent::Read);
                }
                smallvec![self.choose(&components, index)]
            }
            Spv::VectorInsertDynamic => {
                let [vector, component, index] = first(operands)?;
                let (mut values, index) = (self.numbers(vector, Sort::Any)?, self.unsigned(index)?);
                let new = self.number(component, Sort::Any)?;
                require!(self.ir.ty(new) == self.ir.ty(values[0]), "%{component} does not fit into %{vector}");
                if self.options.sanitize {
                    self.note_component(vector, index, values.len(), Intent::Write);
                }
                for (position, value) in (0..).zip(&mut values) {
                    let is_chosen = self.ir.op_imm(Op::Eq, index, position);
                    *value = self.ir.select(is_chosen, new, *value);
                }
                values
            }
            Spv::Transpose => self.matrix(first::<1>(operands)?[0], Sort::Any)?.transposed().values,
            Spv::Select => {
                let [condition, a, b] = first(operands)?;
                let (conditions, a, b) =
                    (self.numbers(condition, Sort::Bool)?, self.values_as(a, ty)?, self.values_as(b, ty)?);
                require!([1, a.len()].contains(&conditions.len()), "a condition has the wrong number of components");
                (conditions.iter().cycle().zip(a).zip(b)).map(|((&holds, a), b)| self.ir.select(holds, a, b)).collect()
            }
            Spv::CopyObject => self.values(first::<1>(operands)?[0])?,
            _ => return Err(refusal(op)),
        })
    }

    /// The value at an i32 index, or the first if there is none there.
    pub fn choose(&mut self, values: &[Value], index: Value) -> Value {
        (1..).zip(&values[1..]).fold(values[0], |other, (position, &value)| {
            let is_chosen = self.ir.op_imm(Op::Eq, index, position);
            self.ir.select(is_chosen, value, other)
        })
    }

    /// The type of a part of a value that is split, and which of its scalars that is.
    fn scalar_range(&self, mut ty: TypeId, indices: &[u32]) -> Result<(TypeId, std::ops::Range<usize>)> {
        let mut start = 0;
        for &index in indices {
            let (part, before) = self.types.part(ty, index)?;
            (ty, start) = (part, start + before as usize);
        }
        Ok((ty, start..start + self.types[ty].scalars as usize))
    }

    fn stored_part(&mut self, whole: Id, indices: &[u32]) -> Result<Pointer> {
        let whole = self.stored(whole)?;
        indices.iter().try_fold(whole, |pointer, &index| self.part_of(pointer, index))
    }

    /// The result of an instruction whose type is kept in memory.
    pub fn large_result(&mut self, op: Spv, ty: TypeId, operands: &[u32]) -> Result<Item> {
        if op == Spv::CompositeExtract {
            let ([whole], indices) = split(operands)?;
            let part = self.stored_part(whole, indices)?;
            require!(part.pointee == ty, "a part of %{whole} does not have the type %{}", self.types[ty].id);
            return Ok(Item::Stored(ty, self.add_pointer(part)));
        }
        let result = self.temporary(ty);
        let store = |reader: &mut Self, pointer, value| reader.store_value(pointer, value, Default::default());
        match op {
            Spv::CompositeInsert => {
                let ([part, whole], indices) = split(operands)?;
                store(self, result, whole)?;
                let place = indices.iter().try_fold(result, |pointer, &index| self.part_of(pointer, index))?;
                store(self, place, part)?;
            }
            Spv::CompositeConstruct | Spv::CompositeConstructReplicateEXT => {
                let length = self.types[ty].length;
                let expected = if op == Spv::CompositeConstruct { length as usize } else { 1 };
                require!(operands.len() == expected, "a composite has the wrong number of parts");
                for (index, &part) in (0..length).zip(operands.iter().cycle()) {
                    let place = self.part_of(result, index)?;
                    store(self, place, part)?;
                }
            }
            Spv::Select => {
                let [condition, a, b] = first(operands)?;
                let (condition, done) = (self.number(condition, Sort::Bool)?, self.ir.begin_block());
                self.ir.begin_if(condition);
                if self.ir.is_reachable() {
                    store(self, result, a)?;
                    self.ir.break_to(done, &[]);
                }
                self.ir.end_if();
                if self.ir.is_reachable() {
                    store(self, result, b)?;
                }
                self.ir.end_block();
            }
            _ => return Err(invalid!("Op{op:?} can't give a value of the type %{}", self.types[ty].id)),
        }
        Ok(Item::Stored(ty, self.add_pointer(result)))
    }

    pub fn bitcast(&mut self, ty: TypeId, operands: &[u32]) -> Result<Values> {
        let (to, from) = (self.scalar_type(ty, Sort::Any)?, self.numbers(first::<1>(operands)?[0], Sort::Any)?);
        let from_ty = self.ir.ty(from[0]);
        let same_size = from.len() as u32 * from_ty.bits() == self.types[ty].scalars * to.bits();
        let is_matrix = matches!(self.types[ty].kind, Kind::Matrix(_));
        require!(same_size && !is_matrix && to != Ty::Bool && from_ty != Ty::Bool, "a bit cast's types differ in size");
        Ok(self.regroup(&from, to))
    }

    /// The same bits as numbers of another type, low bits first. They must make a whole number of those.
    pub fn regroup(&mut self, from: &[Value], to: Ty) -> Values {
        let ir = &mut *self.ir;
        let mut values: Values = from.iter().map(|&value| ir.bitcast(ir.ty(value).as_int(), value)).collect();
        if ir.ty(values[0]) == Ty::I64 && to.bits() < 64 {
            values = values.iter().flat_map(|&wide| [Op::Low, Op::High].map(|half| ir.op(half, &[wide]))).collect();
        }
        let (have, want) = (ir.ty(values[0]), to.as_int().min(Ty::I32));
        if have != Ty::I64 && have > want {
            let shifts = (0..have.bits()).step_by(want.bits() as usize);
            let pieces = values.iter().flat_map(|&value| shifts.clone().map(move |shift| (value, shift)));
            let extract = |(value, shift): (Value, u32)| {
                let moved = ir.op_imm(Op::LShr, value, shift.into());
                ir.resize(want, moved, false)
            };
            values = pieces.map(extract).collect();
        } else if have < want {
            let join = |pieces: &[Value]| {
                (0..).zip(pieces).fold(ir.constant(want, 0), |whole, (position, &piece)| {
                    let wide = ir.resize(want, piece, false);
                    let moved = ir.op_imm(Op::Shl, wide, position * u64::from(have.bits()));
                    ir.or(whole, moved)
                })
            };
            values = values.chunks((want.bits() / have.bits()) as usize).map(join).collect();
        }
        if to.bits() == 64 && have != Ty::I64 {
            values = values.chunks(2).map(|words| ir.op(Op::Pair, words)).collect();
        }
        values.iter().map(|&value| ir.bitcast(to, value)).collect()
    }
}

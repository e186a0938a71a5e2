//! Constants. Those that specialisation may change are folded at once; the others are built when first used.

use smallvec::{SmallVec, smallvec};
use spirv::{Decoration, Op as Spv};
use wavesmith_ir::{Ty, Values};

use crate::binary::{Id, Instruction, literal, refusal, split};
use crate::error::{Result, invalid, require, unsupported};
use crate::interface::{Scalar, SpecConstant};
use crate::limits;
use crate::reader::{Item, Reader};
use crate::types::{Kind, Layout, MatrixLayout, TypeId};

pub(crate) fn bits_of(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The bits of a scalar constant, or the default of one that can be specialised.
fn declared_bits(inst: Instruction) -> u64 {
    match inst.op {
        Spv::ConstantTrue | Spv::SpecConstantTrue => 1,
        Spv::Constant | Spv::SpecConstant => literal(&inst.operands[2..]),
        _ => 0,
    }
}

fn is_replicated(op: Spv) -> bool {
    matches!(op, Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT)
}

impl Reader<'_> {
    pub fn constant(&mut self, inst: Instruction) -> Result<()> {
        let ([ty, id], operands) = split(inst.operands)?;
        let ty = self.ty(ty)?;
        let (is_scalar, scalar) = (self.types[ty].kind == Kind::Scalar, self.types[ty].scalar);
        let fits = match inst.op {
            Spv::ConstantTrue | Spv::ConstantFalse | Spv::SpecConstantTrue | Spv::SpecConstantFalse => {
                is_scalar && scalar == Ty::Bool
            }
            Spv::Constant | Spv::SpecConstant => {
                is_scalar && scalar != Ty::Bool && operands.len() == scalar.bits().div_ceil(32) as usize
            }
            Spv::ConstantNull | Spv::Undef => true,
            Spv::ConstantComposite | Spv::SpecConstantComposite => {
                operands.len() == self.types[ty].length as usize && self.are_constant_parts(ty, operands)?
            }
            op if is_replicated(op) => {
                operands.len() == 1 && self.types[ty].element().is_some() && self.are_constant_parts(ty, operands)?
            }
            Spv::SpecConstantOp => return self.fold_operation(ty, id, operands),
            op => return Err(refusal(op)),
        };
        require!(fits, "the constant %{id} does not fit its type");
        if matches!(inst.op, Spv::SpecConstant | Spv::SpecConstantTrue | Spv::SpecConstantFalse) {
            return self.specialise(ty, id, declared_bits(inst) & scalar.mask());
        }
        self.bind(id, Item::Constant(ty, inst.at))
    }

    fn are_constant_parts(&self, ty: TypeId, parts: &[Id]) -> Result<bool> {
        let whole = &self.types[ty];
        for (index, &part) in parts.iter().enumerate() {
            let wanted = whole.element().unwrap_or_else(|| self.types.members(ty)[index].ty);
            if self.type_of(part)? != wanted || !self.is_constant(part) {
                return Ok(false);
            }
        }
        Ok(!matches!(whole.kind, Kind::Void | Kind::Scalar | Kind::Pointer(..) | Kind::Handle(_)))
    }

    fn specialise(&mut self, ty: TypeId, id: Id, default: u64) -> Result<()> {
        let scalar = Scalar { ty: self.types[ty].scalar, signed: self.types[ty].signed };
        let mut bits = default;
        if let Some(number) = self.module.decoration(id, Decoration::SpecId) {
            if let Some(&(_, given)) = self.options.specialisations.iter().rfind(|&&(given, _)| given == number) {
                bits = if scalar.ty == Ty::Bool { (given != 0).into() } else { given };
            }
            self.spec_constants.push(SpecConstant { id: number, name: self.module.text(id), scalar, default });
        }
        let value = self.ir.constant(scalar.ty, bits);
        self.define(ty, id, &[value])
    }

    fn fold_operation(&mut self, ty: TypeId, id: Id, operands: &[u32]) -> Result<()> {
        let ([op], operands) = split(operands)?;
        let op = Spv::from_u32(op).ok_or_else(|| invalid!("opcode {op} is unknown"))?;
        if self.types[ty].is_large() {
            return Err(unsupported!("a specialised operation can't give more than {} scalars", limits::SPLIT_SCALARS));
        }
        let values = self.compute(op, ty, id, operands)?;
        require!(values.iter().all(|&value| self.ir.known(value).is_some()), "Op{op:?} does not give a constant");
        self.define(ty, id, &values)
    }

    pub fn is_constant(&self, id: Id) -> bool {
        self.is_global(id) && matches!(self.item(id), Item::Constant(..) | Item::Scalars(..))
    }

    pub fn is_null(&self, id: Id) -> bool {
        let Item::Constant(_, at) = self.item(id) else { return false };
        self.module.instruction(at).is_ok_and(|inst| matches!(inst.op, Spv::ConstantNull | Spv::Undef))
    }

    /// The type and bits of a scalar whose value is known.
    #[inline]
    pub fn known_scalar(&self, id: Id) -> Option<(Ty, u64)> {
        match self.item(id) {
            Item::Constant(ty, at) if self.types[ty].kind == Kind::Scalar => {
                let ty = self.types[ty].scalar;
                Some((ty, declared_bits(self.module.instruction(at).ok()?) & ty.mask()))
            }
            Item::Scalars(ty, start) if self.types[ty].kind == Kind::Scalar => {
                Some((self.types[ty].scalar, self.ir.known(self.held(ty, start)[0])?))
            }
            _ => None,
        }
    }

    /// A constant integer, which saturates if it is wider.
    pub fn constant_u32(&self, id: Id) -> Result<u32> {
        match self.known_scalar(id) {
            Some((ty, bits)) if ty.is_int() => Ok(bits.try_into().unwrap_or(u32::MAX)),
            _ => Err(self.not_a("a constant integer", id)),
        }
    }

    /// The scalars of a constant that is not large.
    pub fn build_constant(&mut self, id: Id, ty: TypeId) -> Result<Values> {
        if self.options.sanitize
            && let Some(values) = self.undefined(id, ty)?
        {
            return Ok(values);
        }
        let values = if let Some((ty, bits)) = self.known_scalar(id) {
            smallvec![self.ir.constant(ty, bits)]
        } else if self.is_null(id) {
            return self.zeros(ty);
        } else {
            let mut bytes = [0; limits::SPLIT_SCALARS as usize * 8];
            self.write_constant(id, &mut bytes)?;
            let leaves = self.leaves(ty, Layout::Cells, MatrixLayout::default())?;
            let build =
                |&(ty, at): &(Ty, u32)| self.ir.constant(ty, bits_of(&bytes[at as usize..][..ty.bytes() as usize]));
            leaves.iter().map(build).collect()
        };
        let item = self.hold(ty, &values);
        self.rebind(id, item);
        Ok(values)
    }

    /// Lays a constant out in cells. `bytes` are zero, and enough.
    pub fn write_constant(&mut self, id: Id, bytes: &mut [u8]) -> Result<()> {
        let mut write = |at: u32, ty: Ty, bits: u64| {
            let length = ty.bytes() as usize;
            bytes[at as usize..][..length].copy_from_slice(&bits.to_le_bytes()[..length]);
        };
        let mut pending: SmallVec<[(Id, u32); 8]> = smallvec![(id, 0)];
        while let Some((id, start)) = pending.pop() {
            if let Some((ty, bits)) = self.known_scalar(id) {
                write(start, ty, bits);
                continue;
            }
            match self.item(id) {
                Item::Scalars(ty, held) => {
                    let leaves = self.leaves(ty, Layout::Cells, MatrixLayout::default())?;
                    for (&(ty, at), &value) in leaves.iter().zip(self.held(ty, held)) {
                        write(start + at, ty, self.ir.known(value).unwrap_or(0));
                    }
                }
                Item::Constant(ty, at) if !self.is_null(id) && self.types[ty].scalars > 0 => {
                    let inst = self.module.instruction(at)?;
                    let (length, stride) = (self.types[ty].length, self.types[ty].stride[Layout::Cells as usize]);
                    self.charge(length as usize)?;
                    for index in 0..length {
                        let member = self.types.members(ty).get(index as usize);
                        let at = member.map_or(index * stride, |member| member.offset[Layout::Cells as usize]);
                        let part = inst.operands[2 + if is_replicated(inst.op) { 0 } else { index as usize }];
                        pending.push((part, start + at));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

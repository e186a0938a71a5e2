//! The section of types, constants and global variables.

use smallvec::SmallVec;
use spirv::{Decoration, Op as Spv, StorageClass};
use wavesmith_ir::Ty;

use crate::binary::{Id, Instruction, first, refusal, split};
use crate::error::{ErrorKind, Result, invalid, unsupported};
use crate::reader::{Item, Reader};
use crate::types::{Kind, TypeId};

impl Reader<'_> {
    pub fn read_declarations(&mut self) -> Result<()> {
        for inst in self.module.instructions(self.module.declarations.clone()) {
            self.at = inst.at;
            let Err(error) = self.declaration(inst) else { continue };
            // Another stage's entry point may be all that needs it.
            match declared_id(inst).filter(|_| error.kind() == ErrorKind::Unsupported) {
                Some(id) if !self.is_global(id) => {
                    self.bind(id, Item::Refused(self.refusals.len() as u32))?;
                    self.refusals.push(error);
                }
                _ => return Err(error),
            }
        }
        self.ir.origin = Default::default();
        self.end_declarations();
        let has_volatile = |id| self.ty(id).is_ok_and(|ty| self.types[ty].has_volatile);
        self.memory.has_volatile_addresses = self.types.addressed().any(has_volatile);
        self.assign_bindings()
    }

    fn declaration(&mut self, inst: Instruction) -> Result<()> {
        match inst.op {
            Spv::Variable => self.variable(inst.operands),
            Spv::Line | Spv::NoLine => self.line(inst),
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => self.non_semantic(inst),
            Spv::Undef => self.constant(inst),
            Spv::Nop | Spv::String | Spv::Name | Spv::MemberName | Spv::Decorate | Spv::MemberDecorate => Ok(()),
            Spv::TypeFunction => Ok(()),
            op if op.is_type() => self.declare_type(inst),
            op if op.is_constant() => self.constant(inst),
            op => Err(refusal(op)),
        }
    }

    fn declare_type(&mut self, inst: Instruction) -> Result<()> {
        let ([id], operands) = split(inst.operands)?;
        let ty = match inst.op {
            Spv::TypeVoid => self.types.add_void(id),
            Spv::TypeBool => self.types.add_scalar(id, Ty::Bool, false),
            Spv::TypeInt => {
                let [bits, signed] = first(operands)?;
                let ty = Ty::int(bits).ok_or_else(|| unsupported!("{bits}-bit integers are not supported"))?;
                self.types.add_scalar(id, ty, signed != 0)
            }
            Spv::TypeFloat => {
                let ([bits], encoding) = split(operands)?;
                if !encoding.is_empty() {
                    return Err(unsupported!("bfloat16 and 8-bit floats are not supported"));
                }
                let ty = Ty::float(bits).ok_or_else(|| unsupported!("{bits}-bit floats are not supported"))?;
                self.types.add_scalar(id, ty, true)
            }
            Spv::TypeVector | Spv::TypeMatrix => {
                let [element, length] = first(operands)?;
                let kind = if inst.op == Spv::TypeVector { Kind::Vector } else { Kind::Matrix };
                self.types.add_sequence(id, kind, self.ty(element)?, length, None)?
            }
            Spv::TypeArray | Spv::TypeRuntimeArray => self.array_type(inst.op, id, operands)?,
            Spv::TypeImage | Spv::TypeSampler | Spv::TypeSampledImage => self.handle_type(inst.op, id, operands)?,
            Spv::TypeStruct => {
                let members = operands.iter().map(|&member| self.ty(member)).collect::<Result<SmallVec<[_; 8]>>>()?;
                self.types.add_struct(id, &members, self.module)?
            }
            Spv::TypePointer | Spv::TypeForwardPointer => {
                let [class] = first(operands)?;
                let class = StorageClass::from_u32(class).ok_or_else(|| invalid!("{class} is not a storage class"))?;
                let pointee = if inst.op == Spv::TypePointer { first::<2>(operands)?[1] } else { 0 };
                if let Item::Type(declared_ahead) = self.item(id) {
                    return self.types.set_pointee(declared_ahead, pointee);
                }
                let stride = self.module.decoration(id, Decoration::ArrayStride).unwrap_or(0);
                self.types.add_pointer(id, class, pointee, stride)
            }
            op => return Err(refusal(op)),
        };
        self.bind(id, Item::Type(ty))
    }

    fn array_type(&mut self, op: Spv, id: Id, operands: &[u32]) -> Result<TypeId> {
        let element = self.ty(first::<1>(operands)?[0])?;
        let stride = self.module.decoration(id, Decoration::ArrayStride);
        if op == Spv::TypeRuntimeArray {
            return self.types.add_sequence(id, Kind::RuntimeArray, element, 0, stride);
        }
        let length = self.constant_u32(first::<2>(operands)?[1])?;
        self.types.add_sequence(id, Kind::Array, element, length, stride)
    }
}

fn declared_id(inst: Instruction) -> Option<Id> {
    match inst.op {
        op if op.is_type() => inst.operands.first().copied(),
        op if op.is_constant() || matches!(op, Spv::Variable | Spv::Undef) => inst.operands.get(1).copied(),
        _ => None,
    }
}

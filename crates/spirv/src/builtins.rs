//! Built-in variables.

use smallvec::smallvec;
use spirv::{BuiltIn, Decoration};
use wavesmith_ir::{Builtin, Op, Region, Space, Ty, Value, Values};

use crate::binary::Id;
use crate::error::{Result, require, unsupported};
use crate::locals::CELL_BYTES;
use crate::pointer::{Base, Pointer};
use crate::reader::Reader;
use crate::types::TypeId;

pub const BASE_GROUP_BYTES: u32 = 12;

const LOCAL: [Builtin; 3] = [Builtin::LocalX, Builtin::LocalY, Builtin::LocalZ];
const GROUP: [Builtin; 3] = [Builtin::GroupX, Builtin::GroupY, Builtin::GroupZ];
const GROUP_COUNT: [Builtin; 3] = [Builtin::GroupCountX, Builtin::GroupCountY, Builtin::GroupCountZ];

impl Reader<'_> {
    pub fn load_builtin(&mut self, builtin: BuiltIn, pointer: &Pointer, leaves: &[(Ty, u32)]) -> Result<Values> {
        let mut values = Values::new();
        for &(ty, within) in leaves {
            require!(ty == Ty::I32, "the built-in {builtin:?} must hold 32-bit integers");
            let start = pointer.displacement.wrapping_add(within);
            values.push(match pointer.offset {
                None => self.builtin_component(builtin, (start / CELL_BYTES) as usize)?,
                Some(offset) => {
                    let mut components: Values = smallvec![];
                    for component in 0..4 {
                        components.push(self.builtin_component(builtin, component)?);
                    }
                    let bytes = self.ir.op_imm(Op::Add, offset, start.into());
                    let index = self.ir.op_imm(Op::UDiv, bytes, CELL_BYTES.into());
                    self.choose(&components, index)
                }
            });
        }
        Ok(values)
    }

    /// The base of an input variable, which is a built-in or a block of them.
    pub fn input_variable(&self, id: Id, ty: TypeId) -> Result<Base> {
        let members = self.types.members(ty);
        match self.module.decoration(id, Decoration::BuiltIn).and_then(BuiltIn::from_u32) {
            Some(builtin) => Ok(Base::Builtin(builtin)),
            None if !members.is_empty() && members.iter().all(|member| member.builtin.is_some()) => {
                Ok(Base::BuiltinBlock)
            }
            None => Err(unsupported!("inputs other than built-ins belong to graphics stages")),
        }
    }

    pub fn load_builtin_block(&mut self, block: Pointer) -> Result<Values> {
        let mut values = Values::new();
        for member in 0..self.types[block.pointee].length {
            let member = self.part_of(block, member)?;
            values.extend(self.load(&member, Default::default())?);
        }
        Ok(values)
    }

    fn local_id(&mut self, axis: usize) -> Value {
        if self.function.workgroup_size[axis] == 1 { self.ir.i32(0) } else { self.ir.builtin(LOCAL[axis]) }
    }

    pub fn local_index(&mut self) -> Value {
        if self.function.invocations() == 1 { self.ir.i32(0) } else { self.ir.builtin(Builtin::LocalIndex) }
    }

    pub fn group_id(&mut self, axis: usize) -> Value {
        let id = self.ir.builtin(GROUP[axis]);
        let Some(at) = self.options.base_group_at else { return id };
        let (regions, size) = (&mut self.function.regions, at + BASE_GROUP_BYTES);
        let known = regions.iter().position(|region| region.space == Space::Push && region.size == size);
        let region = known.unwrap_or_else(|| {
            regions.push(Region { space: Space::Push, size, name: 0 });
            regions.len() - 1
        });
        let (block, zero) = (self.ir.region(region), self.ir.i32(0));
        let base = self.ir.load(Ty::I32, block, zero, at + 4 * axis as u32);
        self.ir.add(id, base)
    }

    fn builtin_component(&mut self, builtin: BuiltIn, component: usize) -> Result<Value> {
        let axis = component.min(2);
        let size = self.function.workgroup_size[axis];
        Ok(match builtin {
            BuiltIn::LocalInvocationId => self.local_id(axis),
            BuiltIn::WorkgroupId => self.group_id(axis),
            BuiltIn::NumWorkgroups => self.ir.builtin(GROUP_COUNT[axis]),
            BuiltIn::WorkgroupSize => self.ir.i32(size),
            BuiltIn::GlobalInvocationId => {
                let group = self.group_id(axis);
                let (start, local) = (self.ir.op_imm(Op::Mul, group, size.into()), self.local_id(axis));
                self.ir.add(start, local)
            }
            BuiltIn::LocalInvocationIndex => self.local_index(),
            BuiltIn::SubgroupId if self.function.subgroups() == 1 => self.ir.i32(0),
            BuiltIn::SubgroupId => self.ir.builtin(Builtin::Subgroup),
            BuiltIn::SubgroupLocalInvocationId => self.ir.builtin(Builtin::Lane),
            BuiltIn::SubgroupSize => self.ir.i32(self.function.subgroup_size),
            BuiltIn::NumSubgroups => self.ir.i32(self.function.subgroups()),
            BuiltIn::DeviceIndex => self.ir.i32(0),
            BuiltIn::SubgroupEqMask
            | BuiltIn::SubgroupGeMask
            | BuiltIn::SubgroupGtMask
            | BuiltIn::SubgroupLeMask
            | BuiltIn::SubgroupLtMask => {
                let mask = self.lane_mask(builtin);
                self.mask_words(mask)[component.min(3)]
            }
            _ => return Err(unsupported!("the built-in {builtin:?} is not supported in the compute stage")),
        })
    }
}

//! What a module declares about the contents of its buffers. Kernels see only bytes; this is for whoever fills them.

use crate::binary::string;
use crate::error::Result;
use crate::interface::Scalar;
use crate::reader::Reader;
use crate::types::{Kind, Layout, MatrixLayout, TypeId};

/// A type that nests deeper is not described, so a description can be walked by recursion.
const DEEPEST: u32 = 64;
/// The types and the words of names in all of a module's descriptions. A struct counts at each of its uses.
const BUDGET: usize = 1 << 17;

/// The block of one variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    pub set: u32,
    pub binding: u32,
    pub block: Declared,
}

/// A type in the explicit layout. Strides and offsets are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Declared {
    Scalar(Scalar),
    Vector { scalar: Scalar, length: u32 },
    Matrix { scalar: Scalar, columns: u32, rows: u32, column_stride: u32, row_stride: u32 },
    Array { element: Box<Declared>, length: Option<u32>, stride: u32 },
    Struct { name: String, members: Vec<DeclaredMember> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclaredMember {
    /// Empty if the module has none.
    pub name: String,
    pub offset: u32,
    pub ty: Declared,
}

impl Reader<'_> {
    /// Sorted by set and binding. Of the variables that share a binding, those that the entry point mentions come alone.
    pub fn buffer_declarations(&mut self) -> Result<Vec<Declaration>> {
        let (mut declarations, mut budget) = (Vec::new(), BUDGET);
        let buffers =
            Vec::from_iter(self.memory.variables.iter().copied().filter(|variable| variable.kind.is_buffer()));
        for sharing in buffers.chunk_by(|a, b| a.slot == b.slot) {
            let mut mentioned = Vec::new();
            for variable in sharing.iter().filter(|_| sharing.len() > 1) {
                mentioned.extend(self.is_mentioned(variable.id)?.then_some(*variable));
            }
            for variable in if mentioned.is_empty() { sharing } else { &mentioned } {
                let (set, binding) = variable.slot;
                let block = self.declared(variable.block, MatrixLayout::default(), DEEPEST, &mut budget);
                declarations.extend(block.map(|block| Declaration { set, binding, block }));
            }
        }
        Ok(declarations)
    }

    fn declared(&self, id: TypeId, matrix: MatrixLayout, depth: u32, budget: &mut usize) -> Option<Declared> {
        let (ty, depth) = (&self.types[id], depth.checked_sub(1)?);
        *budget = budget.checked_sub(1)?;
        let scalar = Scalar { ty: ty.scalar, signed: ty.signed };
        let stride = |ty| self.types.stride(ty, Layout::Explicit, matrix);
        Some(match ty.kind {
            // A boolean has no layout, and the reader gives it a word.
            Kind::Scalar | Kind::Vector(_) if ty.scalar == wavesmith_ir::Ty::Bool => return None,
            Kind::Scalar | Kind::Pointer(..) => Declared::Scalar(scalar),
            Kind::Vector(_) => Declared::Vector { scalar, length: ty.length },
            Kind::Matrix(column) => Declared::Matrix {
                scalar,
                columns: ty.length,
                rows: self.types[column].length,
                column_stride: stride(id),
                row_stride: stride(column),
            },
            Kind::Array(element) | Kind::RuntimeArray(element) => Declared::Array {
                element: self.declared(element, matrix, depth, budget)?.into(),
                length: matches!(ty.kind, Kind::Array(_)).then_some(ty.length),
                stride: stride(id),
            },
            Kind::Struct(_) => {
                let name = self.module.text(ty.id);
                *budget = budget.checked_sub(name.len() / 4)?;
                let members = self.types.members(id).iter().map(|member| {
                    *budget = budget.checked_sub(member.name.len())?;
                    let ty = self.declared(member.ty, member.matrix, depth, budget)?;
                    let offset = member.offset[Layout::Explicit as usize];
                    Some(DeclaredMember { name: string(member.name), offset, ty })
                });
                Declared::Struct { name, members: members.collect::<Option<_>>()? }
            }
            _ => return None,
        })
    }
}

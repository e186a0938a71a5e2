//! Vectors and matrices: the instructions that the generator asks for by name, and detours for scalar operations.

use spirv::{Capability, Op as Spv};
use wavesmith_ir::{Ty, Value};

use super::{GLSL, Id, Writer};
use crate::spelling::{Instruction, Operand, Part, Spelling};

impl Writer<'_> {
    pub(super) fn vector(&mut self, ty: Ty, components: usize) -> Id {
        let scalar = self.ty(ty);
        self.declare(Spv::TypeVector, &[scalar, components as u32])
    }

    fn matrix(&mut self, ty: Ty, side: usize) -> Id {
        let column = self.vector(ty, side);
        self.declare(Spv::TypeMatrix, &[column, side as u32])
    }

    fn construct(&mut self, values: &[Value]) -> Id {
        let (ty, ids) = (self.body.ty(values[0]), Vec::from_iter(values.iter().map(|&value| self.id(value))));
        let vector = self.vector(ty, ids.len());
        if values.iter().all(|&value| self.body.constant(value).is_some()) {
            return self.declare(Spv::ConstantComposite, &[vec![vector], ids].concat());
        }
        self.typed(Spv::CompositeConstruct, vector, &ids)
    }

    fn operand(&mut self, operand: &Operand) -> u32 {
        match operand {
            Operand::Scalar(value) => self.id(*value),
            Operand::Vector(values) => self.construct(values),
            Operand::Literal(word) => *word,
            Operand::Matrix(cells) => {
                let (side, is_transposed) = (cells.len().isqrt(), self.random.one_in(3));
                let (matrix, mut lines) = (self.matrix(self.body.ty(cells[0]), side), Vec::new());
                for line in 0..side {
                    let cell = |n| cells[if is_transposed { n * side + line } else { line * side + n }];
                    lines.push(self.construct(&Vec::from_iter((0..side).map(cell))));
                }
                let built = self.typed(Spv::CompositeConstruct, matrix, &lines);
                if is_transposed { self.typed(Spv::Transpose, matrix, &[built]) } else { built }
            }
        }
    }

    fn apply(&mut self, instruction: Instruction, ty: Id, operands: &[u32]) -> Id {
        match instruction {
            Instruction::Core(op) => self.typed(op, ty, operands),
            Instruction::Glsl(function) => self.typed(Spv::ExtInst, ty, &[&[GLSL, function as u32], operands].concat()),
        }
    }

    pub(super) fn spelled(&mut self, spelling: &Spelling, ty: Ty) -> Id {
        let Spelling { instruction, ref operands, part } = *spelling;
        let mut words: Vec<u32> = operands.iter().map(|operand| self.operand(operand)).collect();
        match instruction {
            Instruction::Core(Spv::SDot | Spv::UDot | Spv::SDotAccSat | Spv::UDotAccSat) => {
                self.require(Capability::DotProduct);
                self.require(Capability::DotProductInputAll);
            }
            Instruction::Core(op) if (Spv::GroupNonUniformElect..=Spv::GroupNonUniformQuadSwap).contains(&op) => {
                words.insert(0, self.subgroup_scope());
            }
            _ => {}
        }
        let (whole, path) = match part {
            Part::Whole => (self.ty(ty), vec![]),
            Part::Component { of, at } => (self.vector(ty, of), vec![at as u32]),
            Part::Cell { of, column, row } => (self.matrix(ty, of), vec![column as u32, row as u32]),
            Part::Member { of, at } => {
                let members = of.map(|ty| self.ty(ty));
                (self.declare(Spv::TypeStruct, &members), vec![at as u32])
            }
        };
        let result = self.apply(instruction, whole, &words);
        if path.is_empty() { result } else { self.op(Spv::CompositeExtract, ty, &[vec![result], path].concat()) }
    }

    /// An operation that also takes vectors. Now and then it is done in one component of some.
    pub(super) fn componentwise(&mut self, instruction: Instruction, ty: Ty, operands: &[Value]) -> Id {
        let mut ids: Vec<Id> = operands.iter().map(|&value| self.id(value)).collect();
        if !self.random.one_in(24) {
            let ty = self.ty(ty);
            return self.apply(instruction, ty, &ids);
        }
        let count = self.random.pick(&[2, 2, 3, 4]);
        let at = self.random.below(count as u32);
        for (id, &operand) in ids.iter_mut().zip(operands) {
            let vector = self.vector(self.body.ty(operand), count);
            let zeros = self.declare(Spv::ConstantNull, &[vector]);
            *id = self.typed(Spv::CompositeInsert, vector, &[*id, zeros, at]);
        }
        let (vector, pair) = (self.vector(ty, count), self.vector(ty, 2));
        let (result, zeros) = (self.apply(instruction, vector, &ids), self.declare(Spv::ConstantNull, &[pair]));
        let shuffled = self.typed(Spv::VectorShuffle, pair, &[zeros, result, 0, 2 + at]);
        self.op(Spv::CompositeExtract, ty, &[shuffled, 1])
    }
}

//! SPIR-V instructions that are no single operation of the IR.
//!
//! The generator builds what such an instruction means, and notes that the SPIR-V is to have the instruction itself.
//! So the reference does not depend on the reader.

use rustc_hash::FxHashMap as HashMap;
use spirv::{GlslStd450Op as Glsl, Op as Spv};
use wavesmith_ir::{Builder, Class, Ty, Value};

use crate::generator::Generator;

/// What is known of a kernel beyond its IR.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// If not, the seed gives the same instructions for every subgroup size.
    pub depends_on_subgroup_size: bool,
    pub(crate) spellings: HashMap<Value, Spelling>,
    /// The regions that no access strays from, each with the number of fields in its records.
    pub(crate) confined: HashMap<usize, u32>,
}

#[derive(Clone, Debug)]
pub struct Spelling {
    pub instruction: Instruction,
    pub operands: Vec<Operand>,
    pub part: Part,
}

#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Core(Spv),
    Glsl(Glsl),
}

impl From<Spv> for Instruction {
    fn from(op: Spv) -> Self {
        Instruction::Core(op)
    }
}

impl From<Glsl> for Instruction {
    fn from(function: Glsl) -> Self {
        Instruction::Glsl(function)
    }
}

#[derive(Clone, Debug)]
pub enum Operand {
    Scalar(Value),
    Vector(Vec<Value>),
    /// A square matrix, column by column.
    Matrix(Vec<Value>),
    Literal(u32),
}

impl Operand {
    pub fn values(&self) -> &[Value] {
        match self {
            Operand::Scalar(value) => std::slice::from_ref(value),
            Operand::Vector(values) | Operand::Matrix(values) => values,
            Operand::Literal(_) => &[],
        }
    }
}

/// Which scalar of the instruction's result is meant.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    Whole,
    Component { of: usize, at: usize },
    Cell { of: usize, column: usize, row: usize },
    Member { of: [Ty; 2], at: usize },
}

pub fn scalars(values: &[Value]) -> Vec<Operand> {
    values.iter().copied().map(Operand::Scalar).collect()
}

impl Generator<'_> {
    /// Builds `meaning`, which the SPIR-V will have as a part of the result of `instruction`.
    pub fn spell(
        &mut self,
        instruction: impl Into<Instruction>,
        operands: Vec<Operand>,
        part: Part,
        meaning: impl FnOnce(&mut Builder) -> Value,
    ) -> Value {
        let before = self.b.body().len();
        let result = meaning(&mut self.b);
        // An older value may stand before the operands.
        if result.index() >= before && self.b.body()[result].op.class() != Class::Floating {
            self.notes.spellings.insert(result, Spelling { instruction: instruction.into(), operands, part });
        }
        result
    }

    /// [`spell`](Self::spell), for a scalar function of scalars.
    pub fn call(
        &mut self,
        instruction: impl Into<Instruction>,
        operands: &[Value],
        meaning: impl FnOnce(&mut Builder) -> Value,
    ) -> Value {
        self.spell(instruction, scalars(operands), Part::Whole, meaning)
    }

    /// Components, of which only the first may be more than a leaf.
    pub fn components(&mut self, ty: Ty, count: usize, depth: u32) -> Vec<Value> {
        (0..count).map(|n| if n == 0 { self.value(ty, depth) } else { self.operand(ty, 0) }).collect()
    }
}

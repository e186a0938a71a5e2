//! A checked module: what the checker makes, and the emitter reads.
//!
//! A function is one flat list of typed instructions in the order of evaluation, with marks for its control flow.
//! Constant expressions are already evaluated, and no abstract type is left.

use std::ops::Range;

use crate::builtins::Builtin;
use crate::constant::{ConstantId, Constants};
use crate::dependencies::DeclarationId;
use crate::error::Offset;
use crate::syntax::{Binary, BuiltinValue, Name, Unary};
use crate::types::{Access, Space, TypeId, Types};

pub struct Program {
    pub types: Types,
    pub constants: Constants,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub entries: Vec<Entry>,
    pub instructions: Vec<Instruction>,
    pub arguments: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VariableId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionId(pub u32);

/// A variable at module scope.
pub struct Variable {
    pub declaration: DeclarationId,
    pub name: Name,
    pub at: Offset,
    pub ty: TypeId,
    pub space: Space,
    pub access: Access,
    /// Its group and binding.
    pub slot: Option<(u32, u32)>,
    pub initialiser: Option<ConstantId>,
    pub is_coherent: bool,
    pub is_volatile: bool,
}

pub struct Function {
    pub name: Name,
    pub parameters: Vec<TypeId>,
    pub result: TypeId,
    /// Starts with a `Parameter` for each.
    pub body: Range<u32>,
}

/// A compute entry point.
pub struct Entry {
    pub declaration: DeclarationId,
    pub function: FunctionId,
    pub workgroup_size: [u32; 3],
    /// For each parameter in turn, its built-in value, or those of its members.
    pub inputs: Vec<BuiltinValue>,
}

/// An operand. References, pointers, textures and samplers are all *places*: a variable, or the result of an
/// instruction that gives one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value {
    Constant(ConstantId),
    Result(u32),
    Variable(VariableId),
    /// Depends on an override that has no value yet, or is never evaluated. None is ever emitted.
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub op: Op,
    /// That of the result; for a place, that of what it holds.
    pub ty: TypeId,
    pub at: Offset,
    /// Where its arguments start, and how many it has.
    pub arguments: (u32, u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Op {
    // These give values.
    Parameter(Name),
    Unary(Unary),
    /// Both operands have one shape, unless one is a matrix.
    Binary(Binary),
    Convert,
    /// Joins parts. Those of a vector may be vectors.
    Construct,
    Extract(u32),
    /// Takes the component of a vector that an index names.
    ExtractDynamic,
    Swizzle(Swizzle),
    Load,
    Builtin(Builtin),
    Call(FunctionId),

    // These give places.
    Variable(Name),
    /// A copy of a value in memory, where it can be indexed.
    Spill,
    Member(u32),
    Element,
    /// The bytes of a buffer, up to this many.
    Shorten,

    // These give nothing.
    Store,
    /// Says that a `let` has this name for its argument.
    Name(Name),

    // Control flow. `If`, `ShortCircuit`, `Switch` and `Loop` each open a construct, which an `End` closes.
    If,
    Else,
    /// Takes the left operand of `&&` or `||`. Its `End` takes the right one, and gives the result.
    ShortCircuit(Binary),
    /// Takes the selector.
    Switch,
    /// Takes the constants that select it.
    Case {
        is_default: bool,
    },
    Loop,
    /// Leaves the loop unless its argument holds.
    While,
    Continuing,
    /// A loop's takes the condition of its `break if`.
    End,
    Break,
    Continue,
    Return,
}

/// The components that a swizzle picks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Swizzle {
    pub components: [u8; 4],
    pub count: u8,
}

impl Swizzle {
    pub fn picked(&self) -> &[u8] {
        &self.components[..self.count.into()]
    }
}

impl Program {
    pub fn new() -> Program {
        Program {
            types: Types::new(),
            constants: Constants::default(),
            variables: Vec::new(),
            functions: Vec::new(),
            entries: Vec::new(),
            instructions: Vec::new(),
            arguments: Vec::new(),
        }
    }

    pub fn arguments_of(&self, instruction: &Instruction) -> &[Value] {
        let (start, count) = instruction.arguments;
        &self.arguments[start as usize..][..count as usize]
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        match value {
            Value::Constant(constant) => self.constants.type_of(constant),
            Value::Result(index) => self.instructions[index as usize].ty,
            Value::Variable(id) => self.variables[id.0 as usize].ty,
            Value::Unknown => unreachable!("an unknown value is never emitted"),
        }
    }
}

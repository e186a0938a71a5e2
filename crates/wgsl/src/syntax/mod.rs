//! The grammar: text to a syntax tree in which each local name is already tied to its declaration.
//!
//! An expression is a run of [`Node`]s with operands before their operator, so nothing recurses through it.

mod attributes;
mod declarations;
mod directives;
mod expressions;
mod lexer;
mod names;
mod number;
mod parser;
mod scopes;
mod statements;
mod token;

use std::ops::Range;

pub use attributes::{Attribute, Attributes, BuiltinValue, Interpolation};
pub use directives::{Extension, Extensions};
pub use names::{Name, Names};
pub use parser::parse;

use crate::error::Offset;
use crate::types::Scalar;
use crate::words::words;

pub struct Syntax {
    pub names: Names,
    pub extensions: Extensions,
    pub nodes: Vec<Node>,
    pub declarations: Vec<Declaration>,
    /// The name of each parameter and each declaration in a function.
    pub locals: Vec<Local>,
}

pub struct Local {
    pub name: Name,
    /// The text in which the name means this.
    pub scope: Range<Offset>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LocalId(pub u32);

#[derive(Clone, Copy)]
pub struct Literal {
    pub scalar: Scalar,
    /// An integer, or the bits of an `f64`.
    pub bits: u64,
}

words! {
    pub enum Unary { Negate "-", Not "!", Complement "~", AddressOf "&", Dereference "*", }
}

words! {
    pub enum Binary {
        Add "+", Subtract "-", Multiply "*", Divide "/", Remainder "%", And "&", Or "|", Xor "^", ShiftLeft "<<",
        ShiftRight ">>", Equal "==", NotEqual "!=", Less "<", LessOrEqual "<=", Greater ">", GreaterOrEqual ">=",
        AndThen "&&", OrElse "||",
    }
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        use Binary::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Binary::ShiftLeft | Binary::ShiftRight)
    }
}

#[derive(Clone, Copy)]
pub struct Node {
    pub kind: NodeKind,
    pub at: Offset,
    /// Whether what uses it wants a reference as it is. Any other is loaded at once, which keeps the order of effects.
    pub keeps_reference: bool,
}

#[derive(Clone, Copy)]
pub enum NodeKind {
    Literal(Literal),
    Local(LocalId),
    /// A name that is declared at module scope, or by WGSL, after its template arguments.
    Global {
        name: Name,
        templates: u16,
    },
    Call {
        name: Name,
        templates: u16,
        arguments: u16,
    },
    Unary(Unary),
    Binary(Binary),
    /// Stands between the operands of `&&` or `||`.
    ShortCircuit(Binary),
    Index,
    Member(Name),
}

/// A range of nodes. Types are expressions too.
#[derive(Clone, Copy)]
pub struct Expression {
    pub start: u32,
    pub end: u32,
}

impl Syntax {
    pub fn nodes_of(&self, expression: Expression) -> &[Node] {
        &self.nodes[expression.start as usize..expression.end as usize]
    }
}

pub struct Declaration {
    /// An assertion has none.
    pub name: Option<Name>,
    pub at: Offset,
    pub attributes: Attributes,
    pub kind: DeclarationKind,
    /// All the expressions in it.
    pub nodes: Expression,
}

pub enum DeclarationKind {
    Binding(Binding),
    Alias(Expression),
    Struct(Vec<Field>),
    Function(Function),
    Assert(Expression),
}

words! {
    pub enum Binder { Const "const", Override "override", Let "let", Var "var", }
}

/// What gives a name to a value or a variable.
pub struct Binding {
    pub binder: Binder,
    pub name: Name,
    pub at: Offset,
    pub space: Option<Expression>,
    pub access: Option<Expression>,
    pub ty: Option<Expression>,
    pub initialiser: Option<Expression>,
}

/// A struct's member, or a function's parameter.
pub struct Field {
    pub name: Name,
    pub at: Offset,
    pub attributes: Attributes,
    pub ty: Expression,
}

pub struct Function {
    pub parameters: Vec<Field>,
    /// The other parameters follow it.
    pub first_parameter: LocalId,
    pub result: Option<(Attributes, Expression)>,
    pub body: Block,
    /// The closing brace.
    pub end: Offset,
}

pub type Block = Vec<Statement>;

pub struct Statement {
    pub kind: StatementKind,
    pub at: Offset,
}

pub enum StatementKind {
    Block(Block),
    Declare(LocalId, Binding),
    Assign {
        target: Expression,
        operator: Option<Binary>,
        value: Expression,
    },
    /// `++` or `--`.
    Step {
        target: Expression,
        operator: Binary,
    },
    /// `_ = value`.
    Ignore(Expression),
    Call(Expression),
    /// The arms after the first are those of `else if`.
    If {
        arms: Vec<(Expression, Block)>,
        otherwise: Option<Block>,
    },
    Switch {
        selector: Expression,
        cases: Vec<Case>,
    },
    Loop(Box<Loop>),
    Break,
    Continue,
    Return(Option<Expression>),
    Discard,
    Assert(Expression),
}

pub struct Case {
    /// `None` is `default`.
    pub selectors: Vec<(Option<Expression>, Offset)>,
    pub body: Block,
}

/// `loop`, `while` or `for`.
#[derive(Default)]
pub struct Loop {
    pub start: Option<Statement>,
    pub condition: Option<Expression>,
    pub body: Block,
    pub continuing: Block,
    pub break_if: Option<Expression>,
}

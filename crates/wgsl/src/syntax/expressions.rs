//! Expressions. Only brackets make these functions recurse.

use smallvec::SmallVec;

use super::parser::Parser;
use super::token::{Keyword, Kind};
use super::{Binary, Expression, Literal, Node, NodeKind, Unary};
use crate::error::{Offset, Result, invalid, require, within};
use crate::limits;
use crate::types::Scalar;

impl Parser {
    pub(super) fn expression(&mut self) -> Result<Expression> {
        self.span(Self::any_expression)
    }

    pub(super) fn type_specifier(&mut self) -> Result<Expression> {
        if self.peek() != Kind::Name {
            return Err(self.expected("a type"));
        }
        self.span(|p| p.named(false))
    }

    /// What a statement assigns to, or calls.
    pub(super) fn target(&mut self) -> Result<Expression> {
        let target = self.span(Self::unary)?;
        self.keep_reference();
        Ok(target)
    }

    fn span(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<Expression> {
        let start = self.nodes.len() as u32;
        read(self)?;
        Ok(Expression { start, end: self.nodes.len() as u32 })
    }

    fn push(&mut self, kind: NodeKind, at: Offset) {
        self.nodes.push(Node { kind, at, keeps_reference: false });
    }

    fn keep_reference(&mut self) {
        self.nodes.last_mut().expect("an operand comes first").keeps_reference = true;
    }

    /// Takes the next token if it is a binary operator.
    fn operator(&mut self) -> Option<(Binary, Offset)> {
        match self.peek() {
            Kind::Operator(operator) => Some((operator, self.advance().at)),
            // In `a--b`, the first half.
            Kind::Decrement => {
                let token = &mut self.tokens[self.next];
                (token.kind, token.at) = (Kind::Operator(Binary::Subtract), token.at + 1);
                Some((Binary::Subtract, token.at - 1))
            }
            _ => None,
        }
    }

    fn any_expression(&mut self) -> Result<()> {
        // The operators whose right operands are not complete, each tighter than the one before.
        let mut waiting = SmallVec::<[(Binary, Offset); 4]>::new();
        loop {
            self.unary()?;
            let next = self.operator();
            while let Some(&(operator, at)) = waiting.last()
                && next.is_none_or(|(next, _)| tightness(next) <= tightness(operator))
            {
                self.push(NodeKind::Binary(operator), at);
                waiting.pop();
            }
            let Some((operator, at)) = next else { return Ok(()) };
            if matches!(operator, Binary::AndThen | Binary::OrElse) {
                self.push(NodeKind::ShortCircuit(operator), at);
            }
            waiting.push((operator, at));
        }
    }

    fn unary(&mut self) -> Result<()> {
        let first = self.next;
        while !prefixes(self.peek()).is_empty() {
            self.next += 1;
        }
        let operand = self.next;
        self.primary()?;
        self.accessors()?;
        for position in (first..operand).rev() {
            let token = self.tokens[position];
            for &operator in prefixes(token.kind) {
                if operator == Unary::AddressOf {
                    self.keep_reference();
                }
                self.push(NodeKind::Unary(operator), token.at);
            }
        }
        Ok(())
    }

    fn accessors(&mut self) -> Result<()> {
        loop {
            match self.peek() {
                Kind::Dot => {
                    self.keep_reference();
                    self.advance();
                    let (name, at) = self.name()?;
                    self.push(NodeKind::Member(name), at);
                }
                Kind::OpenBracket => {
                    self.keep_reference();
                    let at = self.at();
                    self.bracketed(Kind::CloseBracket)?;
                    self.push(NodeKind::Index, at);
                }
                _ => return Ok(()),
            }
        }
    }

    fn open_bracket(&mut self) -> Result<()> {
        self.brackets += 1;
        let at = self.advance().at;
        within(self.brackets, limits::BRACKETS, at, "brackets inside one another")
    }

    fn bracketed(&mut self, close: Kind) -> Result<()> {
        self.open_bracket()?;
        self.any_expression()?;
        self.brackets -= 1;
        self.expect(close)
    }

    fn arguments(&mut self, close: Kind) -> Result<u16> {
        let at = self.at();
        self.open_bracket()?;
        let count = self.list(close, Self::any_expression)?;
        self.brackets -= 1;
        within(count, limits::ARGUMENTS, at, "arguments")?;
        require!(count > 0 || close == Kind::CloseParen, at, "a template list can't be empty");
        Ok(count as u16)
    }

    fn primary(&mut self) -> Result<()> {
        let token = self.tokens[self.next];
        let literal = match token.kind {
            Kind::Name => return self.named(true),
            Kind::OpenParen => return self.bracketed(Kind::CloseParen),
            Kind::Number => self.literals[token.index as usize],
            Kind::Keyword(Keyword::True) => Literal { scalar: Scalar::Bool, bits: 1 },
            Kind::Keyword(Keyword::False) => Literal { scalar: Scalar::Bool, bits: 0 },
            _ => return Err(self.expected("an expression")),
        };
        self.advance();
        self.push(NodeKind::Literal(literal), token.at);
        Ok(())
    }

    fn named(&mut self, may_call: bool) -> Result<()> {
        let (name, at) = self.name()?;
        let templates = if self.peek() == Kind::OpenTemplate { self.arguments(Kind::CloseTemplate)? } else { 0 };
        let is_call = may_call && self.peek() == Kind::OpenParen;
        let kind = match self.scopes.find(name, at, &self.names)? {
            Some(_) if templates > 0 && !is_call => {
                let name = &self.names[name];
                return Err(invalid!(
                    at,
                    "WGSL reads `{name} < ... >` as a template list; put a comparison in parentheses"
                ));
            }
            Some(_) if is_call => {
                return Err(invalid!(at, "`{}` is a value here, not a function or a type", &self.names[name]));
            }
            Some(local) => NodeKind::Local(local),
            None if is_call => NodeKind::Call { name, templates, arguments: self.arguments(Kind::CloseParen)? },
            None => NodeKind::Global { name, templates },
        };
        self.push(kind, at);
        Ok(())
    }
}

/// WGSL asks for parentheses in mixtures such as `a * b & c`. Kernels written for wgpu leave them out, and mean what C does.
fn tightness(operator: Binary) -> u8 {
    use Binary::*;
    match operator {
        OrElse => 0,
        AndThen => 1,
        Or => 2,
        Xor => 3,
        And => 4,
        Equal | NotEqual => 5,
        Less | LessOrEqual | Greater | GreaterOrEqual => 6,
        ShiftLeft | ShiftRight => 7,
        Add | Subtract => 8,
        Multiply | Divide | Remainder => 9,
    }
}

/// The operators that a token stands for before an operand.
fn prefixes(kind: Kind) -> &'static [Unary] {
    match kind {
        Kind::Operator(Binary::Subtract) => &[Unary::Negate],
        Kind::Decrement => &[Unary::Negate, Unary::Negate],
        Kind::Operator(Binary::And) => &[Unary::AddressOf],
        Kind::Operator(Binary::Multiply) => &[Unary::Dereference],
        Kind::Bang => &[Unary::Not],
        Kind::Tilde => &[Unary::Complement],
        _ => &[],
    }
}

//! Declarations.

use super::Attribute::{self, *};
use super::parser::Parser;
use super::token::{Keyword, Kind};
use super::{Binder, Binding, Declaration, DeclarationKind, Expression, Field, Function, Name};
use crate::error::{Result, invalid, require, within};
use crate::limits;

const ON_PARAMETERS: &[Attribute] = &[Builtin, Location, Interpolate, Invariant];
const ON_MEMBERS: &[Attribute] = &[Builtin, Location, Interpolate, Invariant, BlendSrc, Align, Size];
const ON_FUNCTIONS: &[Attribute] = &[Compute, Vertex, Fragment, WorkgroupSize, MustUse, Diagnostic, EarlyDepthTest];
const ON_VARIABLES: &[Attribute] = &[Group, Attribute::Binding, Coherent, Volatile];

impl Parser {
    pub(super) fn declarations(&mut self) -> Result<Vec<Declaration>> {
        let mut declarations = Vec::new();
        while self.peek() != Kind::End {
            if !self.eat(Kind::Semicolon) {
                declarations.push(self.declaration()?);
            }
        }
        Ok(declarations)
    }

    fn declaration(&mut self) -> Result<Declaration> {
        let start = self.nodes.len() as u32;
        let attributes = self.attributes()?;
        let Kind::Keyword(keyword) = self.peek() else { return Err(self.not_a_declaration()) };
        let (allowed, place) = match keyword {
            Keyword::Fn => (ON_FUNCTIONS, "a function"),
            Keyword::Var => (ON_VARIABLES, "a variable"),
            Keyword::Override => (&[Id][..], "an override"),
            Keyword::Const | Keyword::Alias | Keyword::Struct | Keyword::ConstAssert => (&[][..], "this declaration"),
            Keyword::Let => return Err(invalid!(self.at(), "`let` belongs in a function; use `const` here")),
            Keyword::Enable | Keyword::Requires | Keyword::Diagnostic => {
                return Err(invalid!(self.at(), "`{keyword}` must come before all declarations"));
            }
            _ => return Err(self.not_a_declaration()),
        };
        attributes.allow(allowed, place)?;
        let keyword_at = self.advance().at;
        let (named, kind) = match keyword {
            Keyword::Fn => (Some(self.name()?), DeclarationKind::Function(self.function()?)),
            Keyword::Struct => (Some(self.name()?), DeclarationKind::Struct(self.members()?)),
            Keyword::ConstAssert => (None, DeclarationKind::Assert(self.expression()?)),
            Keyword::Alias => {
                let named = self.name()?;
                self.expect(Kind::Assign)?;
                (Some(named), DeclarationKind::Alias(self.type_specifier()?))
            }
            _ => {
                let binding = self.binding(keyword)?;
                (Some((binding.name, binding.at)), DeclarationKind::Binding(binding))
            }
        };
        if !matches!(keyword, Keyword::Fn | Keyword::Struct) {
            self.expect(Kind::Semicolon)?;
        }
        let (name, at) = named.map_or((None, keyword_at), |(name, at)| (Some(name), at));
        Ok(Declaration { name, at, attributes, kind, nodes: Expression { start, end: self.nodes.len() as u32 } })
    }

    fn not_a_declaration(&self) -> crate::Error {
        let (error, token) = (self.expected("a declaration"), self.tokens[self.next]);
        if token.kind != Kind::Name {
            return error;
        }
        error.suggesting(&self.names[Name(token.index)], Keyword::SPELLINGS.iter().copied())
    }

    /// Reads what follows `const`, `override`, `let` or `var`.
    pub(super) fn binding(&mut self, keyword: Keyword) -> Result<Binding> {
        let binder = match keyword {
            Keyword::Const => Binder::Const,
            Keyword::Override => Binder::Override,
            Keyword::Let => Binder::Let,
            _ => Binder::Var,
        };
        let (mut space, mut access) = (None, None);
        if binder == Binder::Var && self.eat(Kind::OpenTemplate) {
            space = Some(self.expression()?);
            if self.eat(Kind::Comma) && self.peek() != Kind::CloseTemplate {
                access = Some(self.expression()?);
                self.eat(Kind::Comma);
            }
            self.expect(Kind::CloseTemplate)?;
        }
        let (name, at) = self.name()?;
        let ty = if self.eat(Kind::Colon) { Some(self.type_specifier()?) } else { None };
        if matches!(binder, Binder::Const | Binder::Let) && self.peek() != Kind::Assign {
            return Err(self.expected("`=`"));
        }
        let initialiser = if self.eat(Kind::Assign) { Some(self.expression()?) } else { None };
        require!(ty.is_some() || initialiser.is_some(), at, "`{}` needs a type or a value", &self.names[name]);
        Ok(Binding { binder, name, at, space, access, ty, initialiser })
    }

    fn fields(&mut self, close: Kind, allowed: &[Attribute], place: &str) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        self.list(close, |p| {
            let attributes = p.attributes()?;
            attributes.allow(allowed, place)?;
            let (name, at) = p.name()?;
            p.expect(Kind::Colon)?;
            fields.push(Field { name, at, attributes, ty: p.type_specifier()? });
            Ok(())
        })?;
        Ok(fields)
    }

    fn members(&mut self) -> Result<Vec<Field>> {
        let at = self.at();
        self.expect(Kind::OpenBrace)?;
        let members = self.fields(Kind::CloseBrace, ON_MEMBERS, "a member")?;
        require!(!members.is_empty(), at, "a struct needs at least one member");
        within(members.len(), limits::MEMBERS, at, "members in a struct")?;
        Ok(members)
    }

    fn function(&mut self) -> Result<Function> {
        let at = self.at();
        self.expect(Kind::OpenParen)?;
        let parameters = self.fields(Kind::CloseParen, ON_PARAMETERS, "a parameter")?;
        within(parameters.len(), limits::PARAMETERS, at, "parameters of a function")?;
        let mut result = None;
        if self.eat(Kind::Arrow) {
            let attributes = self.attributes()?;
            attributes.allow(ON_PARAMETERS, "a result")?;
            result = Some((attributes, self.type_specifier()?));
        }
        let (first_parameter, body_at) = (self.scopes.next_id(), self.at());
        self.open_block()?;
        for parameter in &parameters {
            self.scopes.declare(parameter.name, parameter.at, body_at, &self.names)?;
        }
        let (body, end) = (self.statements()?, self.at());
        self.close_block()?;
        Ok(Function { parameters, first_parameter, result, body, end })
    }
}

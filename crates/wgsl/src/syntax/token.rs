//! Tokens.

use super::Binary;
use crate::error::Offset;
use crate::words::words;

words! {
    pub enum Keyword {
        Alias "alias", Break "break", Case "case", Const "const", ConstAssert "const_assert", Continue "continue",
        Continuing "continuing", Default "default", Diagnostic "diagnostic", Discard "discard", Else "else",
        Enable "enable", False "false", Fn "fn", For "for", If "if", Let "let", Loop "loop", Override "override",
        Requires "requires", Return "return", Struct "struct", Switch "switch", True "true", Var "var", While "while",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// A word that has the form of a name, but can't be one.
    Reserved,
    Keyword(Keyword),
    Number,
    Operator(Binary),
    /// An operator and `=`.
    Update(Binary),
    Increment,
    Decrement,
    Assign,
    Arrow,
    At,
    Bang,
    Tilde,
    Colon,
    Comma,
    Dot,
    Semicolon,
    Underscore,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    OpenParen,
    CloseParen,
    OpenTemplate,
    CloseTemplate,
    End,
}

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub at: Offset,
    /// The name of a word, or the position of a number among the literals.
    pub index: u32,
}

impl Kind {
    /// How a message names it.
    pub fn describe(self) -> String {
        let symbol = match self {
            Kind::Name | Kind::Reserved => return "a name".into(),
            Kind::Number => return "a number".into(),
            Kind::End => return "the end of the text".into(),
            Kind::Update(operator) => return format!("`{operator}=`"),
            Kind::Keyword(keyword) => keyword.text(),
            Kind::Operator(operator) => operator.text(),
            Kind::Increment => "++",
            Kind::Decrement => "--",
            Kind::Assign => "=",
            Kind::Arrow => "->",
            Kind::At => "@",
            Kind::Bang => "!",
            Kind::Tilde => "~",
            Kind::Colon => ":",
            Kind::Comma => ",",
            Kind::Dot => ".",
            Kind::Semicolon => ";",
            Kind::Underscore => "_",
            Kind::OpenBrace => "{",
            Kind::CloseBrace => "}",
            Kind::OpenBracket => "[",
            Kind::CloseBracket => "]",
            Kind::OpenParen => "(",
            Kind::CloseParen => ")",
            Kind::OpenTemplate => "<",
            Kind::CloseTemplate => ">",
        };
        format!("`{symbol}`")
    }
}

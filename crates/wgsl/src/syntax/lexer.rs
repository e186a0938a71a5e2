//! Splits text into tokens, and tells the brackets of template lists from comparisons.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::names::{Name, Names, is_reserved};
use super::token::{Keyword, Kind, Token};
use super::{Binary, Literal, number};
use crate::error::{Offset, Result, invalid, require, within};
use crate::limits;

pub struct Lexed {
    /// The last is `End`.
    pub tokens: Vec<Token>,
    pub literals: Vec<Literal>,
    pub names: Names,
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    lexed: Lexed,
    words: FxHashMap<&'a str, (Kind, Name)>,
    /// Each `<` that may yet turn out to open a template list: its token, and the brackets around it.
    candidates: Vec<(usize, u32)>,
    brackets: u32,
}

pub fn lex(text: &str) -> Result<Lexed> {
    if let Some(at) = text.find('\0') {
        return Err(invalid!(at as Offset, "WGSL can't contain a null character"));
    }
    let lexed = Lexed { tokens: Vec::with_capacity(text.len() / 6), literals: Vec::new(), names: Names::default() };
    let words = FxHashMap::with_capacity_and_hasher((text.len() / 48).min(4096), Default::default());
    let mut lexer = Lexer { text, at: 0, lexed, words, candidates: Vec::new(), brackets: 0 };
    for word in Name::KNOWN {
        lexer.words.insert(word, (Kind::Name, lexer.lexed.names.add(word)));
    }
    lexer.run()?;
    Ok(lexer.lexed)
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

impl Lexer<'_> {
    fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn push(&mut self, kind: Kind, length: usize, index: u32) {
        self.lexed.tokens.push(Token { kind, at: self.at as Offset, index });
        self.at += length;
    }

    fn run(&mut self) -> Result<()> {
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            match byte {
                b' ' | b'\t'..=b'\r' => self.at += 1,
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word()?,
                b'0'..=b'9' => self.number()?,
                b'.' if self.byte(1).is_ascii_digit() => self.number()?,
                b'/' if self.byte(1) == b'/' => self.line_comment(),
                b'/' if self.byte(1) == b'*' => self.block_comment()?,
                0x80.. => self.beyond_ascii()?,
                _ => self.symbol(byte)?,
            }
        }
        self.at = self.text.trim_end().len();
        self.push(Kind::End, 0, 0);
        Ok(())
    }

    fn beyond_ascii(&mut self) -> Result<()> {
        match self.text[self.at..].chars().next() {
            Some(c) if is_line_break(c) || matches!(c, '\u{200e}' | '\u{200f}') => self.at += c.len_utf8(),
            Some(c) if unicode_ident::is_xid_start(c) => self.word()?,
            _ => return Err(self.stray()),
        }
        Ok(())
    }

    fn stray(&self) -> crate::Error {
        let c = self.text[self.at..].chars().next().unwrap_or_default();
        invalid!(self.at as Offset, "the character {c:?} has no meaning in WGSL")
    }

    fn line_comment(&mut self) {
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            self.at += rest.iter().position(|&byte| (byte as i8) < b' ' as i8).unwrap_or(rest.len());
            match self.text[self.at..].chars().next() {
                Some(c) if !is_line_break(c) => self.at += c.len_utf8(),
                _ => return,
            }
        }
    }

    fn block_comment(&mut self) -> Result<()> {
        let (start, mut depth) = (self.at, 0);
        loop {
            match (self.byte(0), self.byte(1)) {
                (b'/', b'*') => (depth, self.at) = (depth + 1, self.at + 2),
                (b'*', b'/') => (depth, self.at) = (depth - 1, self.at + 2),
                (0, _) => return Err(invalid!(start as Offset, "this comment has no end")),
                _ => self.at += 1,
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    fn word(&mut self) -> Result<()> {
        let rest = &self.text[self.at..];
        let mut length =
            rest.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_').unwrap_or(rest.len());
        if self.byte(length) >= 0x80 {
            length = rest.find(|c| !unicode_ident::is_xid_continue(c)).unwrap_or(rest.len());
        }
        let (word, at) = (&rest[..length], self.at as Offset);
        let (kind, name) = match self.words.entry(word) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                within(length, limits::NAME_BYTES, at, "bytes in a name")?;
                let kind = match Keyword::parse(word) {
                    Some(keyword) => Kind::Keyword(keyword),
                    None if word == "_" => Kind::Underscore,
                    None if is_reserved(word) || word.starts_with("__") => Kind::Reserved,
                    None => Kind::Name,
                };
                *new.insert((kind, self.lexed.names.add(word)))
            }
        };
        self.push(kind, length, name.0);
        Ok(())
    }

    fn number(&mut self) -> Result<()> {
        let at = self.at as Offset;
        let (literal, length) = number::read(&self.text[self.at..], at)?;
        require!(!self.byte(length).is_ascii_digit(), at, "a whole number can't start with 0");
        self.push(Kind::Number, length, self.lexed.literals.len() as u32);
        self.lexed.literals.push(literal);
        Ok(())
    }

    fn symbol(&mut self, byte: u8) -> Result<()> {
        use Binary::*;
        let operator = |operator, length| match self.byte(length) {
            b'=' => (Kind::Update(operator), length + 1),
            _ => (Kind::Operator(operator), length),
        };
        let closes = || self.candidates.last().is_some_and(|&(_, brackets)| brackets == self.brackets);
        let (kind, length) = match (byte, self.byte(1)) {
            (b'(', _) => (Kind::OpenParen, 1),
            (b')', _) => (Kind::CloseParen, 1),
            (b'[', _) => (Kind::OpenBracket, 1),
            (b']', _) => (Kind::CloseBracket, 1),
            (b'{', _) => (Kind::OpenBrace, 1),
            (b'}', _) => (Kind::CloseBrace, 1),
            (b';', _) => (Kind::Semicolon, 1),
            (b':', _) => (Kind::Colon, 1),
            (b',', _) => (Kind::Comma, 1),
            (b'.', _) => (Kind::Dot, 1),
            (b'@', _) => (Kind::At, 1),
            (b'~', _) => (Kind::Tilde, 1),
            (b'=', b'=') => (Kind::Operator(Equal), 2),
            (b'=', _) => (Kind::Assign, 1),
            (b'!', b'=') => (Kind::Operator(NotEqual), 2),
            (b'!', _) => (Kind::Bang, 1),
            (b'+', b'+') => (Kind::Increment, 2),
            (b'-', b'-') => (Kind::Decrement, 2),
            (b'-', b'>') => (Kind::Arrow, 2),
            (b'&', b'&') => (Kind::Operator(AndThen), 2),
            (b'|', b'|') => (Kind::Operator(OrElse), 2),
            (b'<', b'<') => operator(ShiftLeft, 2),
            (b'<', b'=') => (Kind::Operator(LessOrEqual), 2),
            (b'<', _) => (Kind::Operator(Less), 1),
            (b'>', _) if closes() => (Kind::CloseTemplate, 1),
            (b'>', b'>') => operator(ShiftRight, 2),
            (b'>', b'=') => (Kind::Operator(GreaterOrEqual), 2),
            (b'>', _) => (Kind::Operator(Greater), 1),
            (b'+', _) => operator(Add, 1),
            (b'-', _) => operator(Subtract, 1),
            (b'*', _) => operator(Multiply, 1),
            (b'/', _) => operator(Divide, 1),
            (b'%', _) => operator(Remainder, 1),
            (b'&', _) => operator(And, 1),
            (b'|', _) => operator(Or, 1),
            (b'^', _) => operator(Xor, 1),
            _ => return Err(self.stray()),
        };
        self.discover_templates(kind);
        self.push(kind, length, 0);
        Ok(())
    }

    /// One step of the specification's template list discovery.
    fn discover_templates(&mut self, next: Kind) {
        let tokens = &mut self.lexed.tokens;
        let takes_templates = |last: &Token| matches!(last.kind, Kind::Name | Kind::Keyword(Keyword::Var));
        match next {
            Kind::Operator(Binary::Less) if tokens.last().is_some_and(takes_templates) => {
                self.candidates.push((tokens.len(), self.brackets));
            }
            Kind::CloseTemplate => {
                let (open, _) = self.candidates.pop().expect("only a candidate is closed");
                tokens[open].kind = Kind::OpenTemplate;
            }
            Kind::OpenParen | Kind::OpenBracket => self.brackets += 1,
            Kind::CloseParen | Kind::CloseBracket => {
                self.drop_innermost_candidates();
                self.brackets = self.brackets.saturating_sub(1);
            }
            Kind::Operator(Binary::AndThen | Binary::OrElse) => self.drop_innermost_candidates(),
            Kind::Assign | Kind::Update(_) | Kind::Semicolon | Kind::Colon | Kind::OpenBrace => {
                self.candidates.clear();
                self.brackets = 0;
            }
            _ => {}
        }
    }

    fn drop_innermost_candidates(&mut self) {
        while self.candidates.pop_if(|(_, brackets)| *brackets >= self.brackets).is_some() {}
    }
}

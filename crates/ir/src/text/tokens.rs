//! Splits one line into words, quoted strings and punctuation.

use std::fmt;

pub(super) type Result<T> = std::result::Result<T, String>;

/// The part of a line that has not been read.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a>(pub &'a str);

impl<'a> Tokens<'a> {
    /// The next token, which is empty at the end of the line or at a comment.
    pub fn peek(mut self) -> &'a str {
        self.take()
    }

    pub fn take(&mut self) -> &'a str {
        let rest = self.0.trim_start();
        let is_punctuation = |c| ",=[]+#".contains(c);
        let length = match rest.chars().next() {
            None | Some('#') => 0,
            Some('"') => rest[1..].find('"').map_or(rest.len(), |inside| inside + 2),
            Some(first) if is_punctuation(first) => 1,
            _ => rest.find(|c: char| c.is_whitespace() || is_punctuation(c)).unwrap_or(rest.len()),
        };
        self.0 = &rest[length..];
        &rest[..length]
    }

    /// Takes the next token if `read` makes something of it.
    pub fn take_if<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let result = read(self.peek())?;
        self.take();
        Some(result)
    }

    pub fn require<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.take_if(read).ok_or_else(|| match self.peek() {
            "" => format!("expected {what} before the end of the line"),
            found => format!("expected {what}, found `{found}`"),
        })
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.take_if(|next| (next == token).then_some(())).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.require(&format!("`{token}`"), |_| None) }
    }

    pub fn finish(&mut self) -> Result<()> {
        self.require("the end of the line", |next| next.is_empty().then_some(()))
    }

    /// A name with its sigil, if one comes next.
    pub fn name(&mut self, sigil: char) -> Option<&'a str> {
        self.take_if(|next| (next.len() > 1 && next.starts_with(sigil)).then_some(next))
    }

    pub fn number(&mut self) -> Result<u32> {
        self.require("a 32-bit number", |next| super::literal::parse(next, Some(crate::Ty::I32)).ok())
            .map(|(_, bits)| bits as u32)
    }

    /// What [`Quoted`] wrote, if it comes next.
    pub fn string(&mut self) -> Option<String> {
        self.take_if(|next| {
            let mut parts = next.strip_prefix('"')?.strip_suffix('"')?.split('\\');
            let mut text = parts.next()?.to_owned();
            for part in parts {
                text.push(u8::from_str_radix(part.get(..2)?, 16).ok()?.into());
                text += part.get(2..)?;
            }
            Some(text)
        })
    }
}

/// Writes a string in quotes, with a backslash and two hexadecimal digits for each awkward character.
pub(super) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("\"")?;
        for c in self.0.chars() {
            if c.is_control() || c == '"' || c == '\\' { write!(f, "\\{:02x}", c as u32) } else { write!(f, "{c}") }?;
        }
        f.write_str("\"")
    }
}

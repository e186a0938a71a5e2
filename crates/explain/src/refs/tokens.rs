//! Splits WGSL and languages like C into words and signs, without their comments.

use crate::source::{Language, Source};

const LONG_SIGNS: [&str; 19] = [
    "<<=", ">>=", "==", "!=", "<=", ">=", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "&&", "||", "->",
];

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub row: usize,
    /// The row on which the preprocessor's directive starts, if the token is in one.
    pub directive: Option<usize>,
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

pub fn tokens(source: &Source) -> Vec<Token<'_>> {
    let (mut tokens, mut comments, mut directive) = (Vec::new(), 0, None);
    for (row, line) in source.rows.iter().enumerate().filter(|(_, row)| row.line > 0) {
        let mut rest = line.text.trim();
        if comments == 0 && rest.starts_with('#') {
            directive.get_or_insert(row);
        }
        while let Some(first) = rest.chars().next() {
            let length = if rest.starts_with("/*") && (comments == 0 || source.language == Language::Wgsl) {
                comments += 1;
                2
            } else if rest.starts_with("*/") && comments > 0 {
                comments -= 1;
                2
            } else if comments > 0 || first.is_whitespace() || first == '\\' {
                first.len_utf8()
            } else if rest.starts_with("//") {
                break;
            } else {
                let text = &rest[..token_length(rest, first)];
                tokens.push(Token { text, row, directive });
                text.len()
            };
            rest = &rest[length..];
        }
        directive = directive.filter(|_| line.text.trim_end().ends_with('\\'));
    }
    tokens
}

fn token_length(text: &str, first: char) -> usize {
    let is_inner = |c: char| c.is_alphanumeric() || c == '_' || c == '.' && first.is_ascii_digit();
    match first {
        '"' => text[1..].find('"').map_or(text.len(), |end| end + 2),
        _ if is_inner(first) => text.find(|c| !is_inner(c)).unwrap_or(text.len()),
        _ => LONG_SIGNS.iter().find(|sign| text.starts_with(**sign)).map_or(first.len_utf8(), |sign| sign.len()),
    }
}

//! How deeply naga will recurse through some WGSL, found before it does.

use wavesmith_spirv::limits::NESTING;

const MAX_BYTES: usize = 1 << 24;
const MAX_OPERATORS: usize = 1 << 15;
const MAX_DECLARATIONS: usize = 1 << 16;

/// Upper bounds on each kind of recursion.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Depths {
    /// The most `else` branches inside one another. Each `else if` is inside the branch before it.
    pub branches: usize,
    /// The most operators between an expression's top and one of its leaves.
    pub operators: usize,
    /// Functions, constants, overrides and types, each of which may depend on the next.
    pub declarations: usize,
}

/// A limit that the text exceeds, and the offset at which it does.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Excess {
    pub message: String,
    pub at: usize,
}

/// Where statements are, among braces and `else` branches.
#[derive(Clone, Copy, Default)]
struct Nesting {
    braces: usize,
    branches: usize,
}

/// The expressions of a statement, or those between a pair of brackets.
#[derive(Default)]
struct List {
    /// The height of the tallest expression that has ended.
    tallest: usize,
    /// The current expression's operators, and the height of the tallest list inside it.
    operators: usize,
    inner: usize,
    /// A comma after an unmatched `<` may be inside a type, where it ends no expression.
    angles: usize,
}

impl List {
    fn height(&self) -> usize {
        self.tallest.max(self.operators + self.inner)
    }
}

pub(crate) fn measure(text: &str) -> Result<Depths, Excess> {
    if text.len() > MAX_BYTES {
        return Err(Excess { message: format!("the text has more than {MAX_BYTES} bytes"), at: 0 });
    }
    let mut depths = Depths::default();
    let (mut nesting, mut open_braces, mut follows_else) = (Nesting::default(), Vec::new(), false);
    let (mut list, mut open_lists) = (List::default(), Vec::new());
    for (at, token) in tokens(text) {
        match token {
            b"{" => {
                open_braces.push(nesting);
                nesting.braces += 1;
            }
            b"}" => nesting = open_braces.pop().unwrap_or_default(),
            b"else" => nesting.branches += 1,
            b"if" if !follows_else => nesting.branches = open_braces.last().map_or(0, |outside| outside.branches),
            b"alias" | b"const" | b"fn" | b"override" | b"struct" => depths.declarations += 1,
            b"(" | b"[" => open_lists.push(std::mem::take(&mut list)),
            b")" | b"]" => {
                let inner = std::mem::replace(&mut list, open_lists.pop().unwrap_or_default()).height();
                (list.operators, list.inner) = (list.operators + 1, list.inner.max(inner));
            }
            b"," if list.angles == 0 => list = List { tallest: list.height(), ..List::default() },
            b"<" => (list.operators, list.angles) = (list.operators + 1, list.angles + 1),
            b">" => (list.operators, list.angles) = (list.operators + 1, list.angles.saturating_sub(1)),
            [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'~' | b'!' | b'<' | b'=' | b'.', ..] => {
                list.operators += 1;
            }
            _ => {}
        }
        if matches!(token, b";" | b"{" | b"}") {
            list = List::default();
        }
        follows_else = token == b"else";
        depths.branches = depths.branches.max(nesting.branches);
        depths.operators = depths.operators.max(list.height());
        let message = if nesting.braces + nesting.branches > NESTING {
            format!("blocks and `else` branches are nested more than {NESTING} deep")
        } else if open_lists.len() > NESTING {
            format!("brackets are nested more than {NESTING} deep")
        } else if depths.operators > MAX_OPERATORS {
            format!("an expression chains more than {MAX_OPERATORS} operators; give parts of it names with `let`")
        } else if depths.declarations > MAX_DECLARATIONS {
            format!("the module declares more than {MAX_DECLARATIONS} functions, constants and types")
        } else {
            continue;
        };
        return Err(Excess { message, at });
    }
    Ok(depths)
}

/// Words, operators and punctuation with their offsets, and no comments. The point in a number is a token too.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &[u8])> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() && !is_blank(c);
    let (mut end, mut comments) = (0, 0);
    std::iter::from_fn(move || {
        loop {
            let at = end;
            let rest = &text.as_bytes()[at..];
            let (length, is_token) = match rest {
                [] => return None,
                [b'/', b'*', ..] => {
                    comments += 1;
                    (2, false)
                }
                [b'*', b'/', ..] if comments > 0 => {
                    comments -= 1;
                    (2, false)
                }
                _ if comments > 0 => (1, false),
                [b' ' | b'\t'..=b'\r', ..] => (1, false),
                [b'/', b'/', ..] => (text[at..].find(is_line_break).unwrap_or(rest.len()), false),
                [b'<', b'<' | b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] | [b'=' | b'!', b'=', ..] => (2, true),
                _ => match text[at..].find(|c| !is_in_word(c)).unwrap_or(rest.len()) {
                    0 => (text.ceil_char_boundary(at + 1) - at, rest[0].is_ascii()),
                    length => (length, true),
                },
            };
            end += length;
            if is_token {
                return Some((at, &rest[..length]));
            }
        }
    })
}

fn is_line_break(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(character: char) -> bool {
    is_line_break(character) || matches!(character, ' ' | '\t' | '\u{200e}' | '\u{200f}')
}

#[cfg(test)]
mod tests {
    use super::measure;

    #[test]
    fn a_chain_nests_but_separate_statements_and_comments_do_not() {
        let text =
            "{ if a {} else {} if b {} /* else /* é { */ { */ else // else {\n if c {} else\u{200e}if elsewhere {} }";
        assert_eq!(measure(text).unwrap().branches, 2);
    }

    #[test]
    fn operators_add_up_within_one_expression() {
        for (text, operators) in [
            ("a + b + c; a + b;", 2),
            ("a + /* ; */ b + // ;\n c + é", 3),
            ("f(-1, -2, 1 << 3, a + b + c, -5)", 3),
            ("(a + b + c) * d * e", 5),
            ("f(a + b + array<u32, 2>()[0] + c)", 8),
        ] {
            assert_eq!(measure(text).unwrap().operators, operators, "{text}");
        }
    }
}

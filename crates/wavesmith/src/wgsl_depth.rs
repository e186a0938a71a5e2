//! How deeply WGSL's statements nest, found before naga recurses through them. Each `else if` is one level further in.

/// The offset of the first brace or `else` that is nested more than `limit` deep.
pub(crate) fn first_past(text: &str, limit: usize) -> Option<usize> {
    // Each level takes at least one byte.
    if text.len() <= limit {
        return None;
    }
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    // The depth at which each open brace's statements start, and to which its end returns.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let (mut at, mut depth, mut comments, mut follows_else) = (0, 0, 0, false);
    while at < text.len() {
        let rest = &text.as_bytes()[at..];
        let mut length = 1;
        match rest {
            [b'/', b'*', ..] => (comments, length) = (comments + 1, 2),
            [b'*', b'/', ..] if comments > 0 => (comments, length) = (comments - 1, 2),
            _ if comments > 0 => {}
            [b'/', b'/', ..] => length = text[at..].find(is_line_break).unwrap_or(rest.len()),
            [b'{', ..] => {
                open.push((depth + 1, depth));
                (depth, follows_else) = (depth + 1, false);
            }
            [b'}', ..] => depth = open.pop().map_or(0, |(_, outside)| outside),
            [first, ..] if is_in_word(first) => {
                length = rest.iter().take_while(|byte| is_in_word(byte)).count();
                match &rest[..length] {
                    b"else" => depth += 1,
                    b"if" if !follows_else => depth = open.last().map_or(0, |&(inside, _)| inside),
                    _ => {}
                }
                follows_else = &rest[..length] == b"else";
            }
            _ => {}
        }
        if depth > limit {
            return Some(at);
        }
        at += length;
    }
    None
}

fn is_line_break(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

#[cfg(test)]
mod tests {
    use super::first_past;

    #[test]
    fn a_chain_nests_but_separate_statements_and_comments_do_not() {
        let text = "{ if a {} else {} if b {} /* else /* { */ { */ else // else {\n if c {} else if elsewhere {} }";
        assert_eq!(first_past(text, 4), None);
        assert_eq!(first_past(text, 3), text.rfind('{'));
    }
}

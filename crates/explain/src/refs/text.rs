//! Finds a name in source text. It goes by the tokens around the name, so it also sees code that was compiled away.

use std::collections::HashSet;

use super::tokens::{Token, is_word, tokens};
use super::{Reference, Role};
use crate::source::{Language, Source};

const ASSIGNMENTS: [&str; 13] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"];
/// The words that may come just before a variable without declaring it.
const NOT_TYPES: [&str; 10] = ["return", "else", "case", "do", "if", "elif", "ifdef", "ifndef", "undef", "defined"];

/// Where the scan is.
#[derive(Clone, Default)]
struct Context<'a> {
    /// Each open bracket, with the token before it.
    open: Vec<(&'a str, &'a str)>,
    function: &'a str,
    /// While a declaration lasts, how many brackets are open around it.
    declaring: Option<usize>,
}

struct Occurrence<'a> {
    at: usize,
    function: &'a str,
    is_declared: bool,
    is_parameter: bool,
    /// It is declared in a struct or a block.
    is_member: bool,
    /// The token before the innermost parenthesis.
    callee: &'a str,
}

struct Scan<'a> {
    tokens: &'a [Token<'a>],
    is_wgsl: bool,
    functions: HashSet<&'a str>,
}

pub(super) fn references(source: &Source, name: &str) -> Vec<Reference> {
    let tokens = tokens(source);
    let mut scan = Scan { tokens: &tokens, is_wgsl: source.language == Language::Wgsl, functions: HashSet::new() };
    let mut found = scan.occurrences(name);
    // After a dot the name is a member's or a swizzle, which counts only where no variable has it.
    let is_selected = |occurrence: &Occurrence| scan.before(occurrence.at) == ".";
    if found.iter().any(|occurrence| occurrence.is_declared && !occurrence.is_member) {
        found.retain(|occurrence| !(is_selected(occurrence) || occurrence.is_member && scan.is_wgsl));
    }
    let reference = |occurrence: &Occurrence| Reference {
        row: tokens[occurrence.at].row,
        function: occurrence.function.to_owned(),
        role: scan.role(occurrence),
    };
    found.iter().map(reference).collect()
}

impl<'a> Scan<'a> {
    /// The text of a token, if it is in the same directive as the one at `from`, or like it in none.
    fn near(&self, from: usize, at: usize) -> &'a str {
        self.tokens
            .get(at)
            .filter(|token| token.directive == self.tokens[from].directive)
            .map_or("", |token| token.text)
    }

    fn before(&self, at: usize) -> &'a str {
        self.near(at, at.wrapping_sub(1))
    }

    fn occurrences(&mut self, name: &str) -> Vec<Occurrence<'a>> {
        let (mut found, mut code, mut in_directive) = (Vec::new(), Context::default(), Context::default());
        // The context at each open `#if`, from which its other arms start too.
        let mut conditions = Vec::new();
        for (at, token) in self.tokens.iter().enumerate() {
            if token.directive.is_some() && self.before(at).is_empty() {
                match self.near(at, at + 1) {
                    "if" | "ifdef" | "ifndef" => conditions.push(code.clone()),
                    "else" | "elif" => code = conditions.last().cloned().unwrap_or(code),
                    "endif" => drop(conditions.pop()),
                    _ => {}
                }
                in_directive = Context { function: code.function, ..Context::default() };
            }
            let context = if token.directive.is_some() { &mut in_directive } else { &mut code };
            let is_declared = is_word(token.text) && self.is_declared(at, context);
            if token.text == name {
                let callee = context.open.last().filter(|open| open.0 == "(").map_or("", |open| open.1);
                let is_parameter = context.open.len() == 1 && !callee.is_empty() && callee == context.function;
                let is_member = context.function.is_empty() && context.open.first().is_some_and(|open| open.0 == "{");
                let is_declared = is_declared || is_parameter && matches!(self.near(at, at + 1), "," | ")");
                found.push(Occurrence { at, function: context.function, is_declared, is_parameter, is_member, callee });
            }
            self.advance(at, is_declared, context);
        }
        found
    }

    fn is_declared(&self, at: usize, context: &Context) -> bool {
        let before = self.before(at);
        if self.is_wgsl {
            let has_type = self.near(at, at + 1) == ":" && !matches!(before, "case");
            return has_type || matches!(before, "var" | "let" | "const" | "override" | "fn" | "struct" | "alias");
        }
        // A macro's body follows its name without declaring anything.
        let follows_macro = at >= 2 && self.near(at, at - 2) == "define";
        is_word(before) && !NOT_TYPES.contains(&before) && !follows_macro
            || before == "," && context.declaring == Some(context.open.len())
            || before == "}" && context.open.is_empty() && matches!(self.near(at, at + 1), ";" | "[")
    }

    fn advance(&mut self, at: usize, is_declared: bool, context: &mut Context<'a>) {
        let Token { text, directive, .. } = self.tokens[at];
        match text {
            _ if is_declared && context.open.is_empty() && self.near(at, at + 1) == "(" => {
                context.function = text;
                self.functions.insert(text);
            }
            _ if is_declared => context.declaring = Some(context.open.len()),
            "(" | "[" | "{" => context.open.push((text, self.before(at))),
            ")" | "]" | "}" => drop(context.open.pop()),
            _ => {}
        }
        if matches!(text, ";" | "{") || context.declaring > Some(context.open.len()) {
            context.declaring = None;
        }
        if matches!(text, ";" | "}") && context.open.is_empty() && directive.is_none() {
            context.function = "";
        }
    }

    fn role(&self, occurrence: &Occurrence) -> Role {
        let at = occurrence.at;
        let mut start = at;
        while self.before(start) == "." && is_word(self.before(start - 1)) {
            start -= 2;
        }
        let (before, after) = (self.before(start), self.near(at, self.past_selectors(at)));
        let is_whole = matches!(before, "(" | "," | "&") && matches!(after, "," | ")");
        match occurrence {
            Occurrence { is_declared: true, is_parameter: true, .. } => Role::Argument,
            Occurrence { is_declared: true, .. } => Role::Definition,
            _ if ASSIGNMENTS.contains(&after) || matches!(before, "++" | "--") => Role::Definition,
            _ if is_whole && self.functions.contains(occurrence.callee) => Role::Argument,
            _ => Role::Use,
        }
    }

    /// The first token after a name's indices and members.
    fn past_selectors(&self, name: usize) -> usize {
        let (mut at, mut depth) = (name + 1, 0);
        loop {
            match self.near(name, at) {
                "[" => depth += 1,
                "]" if depth > 0 => depth -= 1,
                "." if depth == 0 => at += 1,
                text if depth == 0 || matches!(text, "" | ";") => return at,
                _ => {}
            }
            at += 1;
        }
    }
}

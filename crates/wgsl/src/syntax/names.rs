//! Identifiers, each kept once.

use std::ops::Index;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(pub u32);

impl Name {
    pub const FRACT: Name = Name(0);
    pub const EXP: Name = Name(1);
    pub const WHOLE: Name = Name(2);
    pub const OLD_VALUE: Name = Name(3);
    pub const EXCHANGED: Name = Name(4);

    /// The spellings of those above: the members of the structs that built-in functions return.
    pub const KNOWN: [&str; 5] = ["fract", "exp", "whole", "old_value", "exchanged"];

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub struct Names {
    text: String,
    ranges: Vec<(u32, u32)>,
}

impl Names {
    pub fn add(&mut self, name: &str) -> Name {
        let start = self.text.len() as u32;
        self.text += name;
        self.ranges.push((start, self.text.len() as u32));
        Name(self.ranges.len() as u32 - 1)
    }

    pub fn count(&self) -> usize {
        self.ranges.len()
    }
}

impl Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        let (start, end) = self.ranges[name.index()];
        &self.text[start as usize..end as usize]
    }
}

/// Whether WGSL keeps this word for the future.
#[rustfmt::skip]
pub fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "NULL" | "Self" | "abstract" | "active" | "alignas" | "alignof" | "as" | "asm" | "asm_fragment" | "async"
        | "attribute" | "auto" | "await" | "become" | "cast" | "catch" | "class" | "co_await" | "co_return"
        | "co_yield" | "coherent" | "column_major" | "common" | "compile" | "compile_fragment" | "concept"
        | "const_cast" | "consteval" | "constexpr" | "constinit" | "crate" | "debugger" | "decltype" | "delete"
        | "demote" | "demote_to_helper" | "do" | "dynamic_cast" | "enum" | "explicit" | "export" | "extends" | "extern"
        | "external" | "fallthrough" | "filter" | "final" | "finally" | "friend" | "from" | "fxgroup" | "get" | "goto"
        | "groupshared" | "highp" | "impl" | "implements" | "import" | "inline" | "instanceof" | "interface" | "layout"
        | "lowp" | "macro" | "macro_rules" | "match" | "mediump" | "meta" | "mod" | "module" | "move" | "mut"
        | "mutable" | "namespace" | "new" | "nil" | "noexcept" | "noinline" | "nointerpolation" | "non_coherent"
        | "noncoherent" | "noperspective" | "null" | "nullptr" | "of" | "operator" | "package" | "packoffset"
        | "partition" | "pass" | "patch" | "pixelfragment" | "precise" | "precision" | "premerge" | "priv"
        | "protected" | "pub" | "public" | "readonly" | "ref" | "regardless" | "register" | "reinterpret_cast"
        | "require" | "resource" | "restrict" | "self" | "set" | "shared" | "sizeof" | "smooth" | "snorm" | "static"
        | "static_assert" | "static_cast" | "std" | "subroutine" | "super" | "target" | "template" | "this"
        | "thread_local" | "throw" | "trait" | "try" | "type" | "typedef" | "typeid" | "typename" | "typeof" | "union"
        | "unless" | "unorm" | "unsafe" | "unsized" | "use" | "using" | "varying" | "virtual" | "volatile" | "wgsl"
        | "where" | "with" | "writeonly" | "yield"
    )
}

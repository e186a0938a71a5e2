//! What the sanitizer needs to know about the source, and the IR has no use for.
//!
//! A note belongs to a location, and means something only for the operation that it names. Passes know nothing of
//! notes, so an annotated function goes straight to the interpreter.

use crate::Scope;

/// Empty unless the function was read for the sanitizer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    /// By location. Those past the end have the default.
    pub sites: Vec<Site>,
    /// The name and the text of each source file that is known.
    pub sources: Vec<(String, String)>,
}

impl Annotations {
    pub fn site(&self, location: u32) -> Site {
        self.sites.get(location as usize).copied().unwrap_or_default()
    }
}

/// Names are indices into [`DebugInfo::names`](crate::DebugInfo::names).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Site {
    /// The name of the SPIR-V function, or 0.
    pub function: u32,
    /// The SPIR-V instruction's offset in words, or 0.
    pub word: u32,
    pub note: Note,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Note {
    #[default]
    None,
    /// On a `ULt` of an index and the length of `array`, ahead of the accesses that rely on it. `first` starts the
    /// indices of a new access. `measure` is what the length is called, such as an image's width.
    Index { array: u32, measure: &'static str, first: bool, writes: bool },
    /// On an access. `atomic` is its scope if it is atomic or volatile, and `indexed` says that indices precede it.
    Access { variable: u32, atomic: Option<Scope>, indexed: bool },
    /// On a `Copy`, which stands for a value that was never written.
    Unwritten,
    /// On a `Copy`, which stands for a load from a variable that is kept in values.
    Read { variable: u32 },
    /// On a `Load`, whose private region starts a new life.
    Declare,
    /// On a `Barrier` or a `Fence`.
    Orders(Semantics),
}

/// What a barrier or a fence orders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Semantics {
    pub workgroup_memory: bool,
    pub buffers: bool,
    pub acquires: bool,
    pub releases: bool,
    /// Whether the invocations wait for each other, which makes a `Fence` a subgroup barrier.
    pub waits: bool,
}

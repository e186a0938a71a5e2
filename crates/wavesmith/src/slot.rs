//! The ways to name a buffer.

use std::fmt;

/// Names one of a kernel's buffers, images or samplers. Made with `into()` from any of these:
///
/// | Value | Names |
/// |---|---|
/// | `2` or `"2"` | Binding 2 of set 0 |
/// | `(1, 2)` or `"1:2"` | Binding 2 of set 1 |
/// | `"weights"` | The buffer that has this name in the source |
/// | `"1:2[3]"` or `"weights[3]"` | One buffer of an array of them |
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot<'a> {
    pub(crate) key: Key<'a>,
    pub(crate) element: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key<'a> {
    Number { set: u32, binding: u32 },
    Name(&'a str),
}

impl Slot<'_> {
    /// The position in an array of descriptors; otherwise 0.
    pub fn element(self) -> u32 {
        self.element
    }

    /// Names another descriptor of the same array.
    #[must_use]
    pub fn with_element(self, element: u32) -> Self {
        Slot { element, ..self }
    }
}

impl From<u32> for Slot<'_> {
    fn from(binding: u32) -> Self {
        (0, binding).into()
    }
}

impl From<(u32, u32)> for Slot<'_> {
    fn from((set, binding): (u32, u32)) -> Self {
        Slot { key: Key::Number { set, binding }, element: 0 }
    }
}

impl<'a> From<&'a str> for Slot<'a> {
    fn from(text: &'a str) -> Self {
        let indexed = || {
            let (base, index) = text.strip_suffix(']')?.split_once('[')?;
            Some((base, index.parse().ok()?))
        };
        let (base, element) = indexed().unwrap_or((text, 0));
        let (set, binding) = base.split_once(':').unwrap_or(("0", base));
        let key = match (set.parse(), binding.parse()) {
            (Ok(set), Ok(binding)) => Key::Number { set, binding },
            _ => Key::Name(base),
        };
        Slot { key, element }
    }
}

impl fmt::Display for Slot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.key {
            Key::Number { set, binding } => write!(f, "{set}:{binding}")?,
            Key::Name(name) => f.write_str(name)?,
        }
        if self.element == 0 { Ok(()) } else { write!(f, "[{}]", self.element) }
    }
}

//! What the sanitizer reports.

use std::fmt;

use crate::Location;

/// A fault that [`Dispatch::sanitize`](crate::Dispatch::sanitize) found. It displays as its message, and then a line
/// for each event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of fault it is.
    pub kind: FindingKind,
    /// One line, whose wording may change between releases.
    pub message: String,
    /// What the source calls the memory, such as `particles[].speed`. A barrier has none.
    pub variable: Option<String>,
    /// One or two things that invocations did, the earlier first.
    pub events: Vec<Event>,
}

/// The kinds of [`Finding`]. Each displays as the name that starts its description.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// `out-of-bounds`: an access leaves its array or its buffer.
    OutOfBounds,
    /// `race`: two invocations access the same bytes, one of them writes, and nothing orders them.
    Race,
    /// `uninitialised`: a value that was never written decides a branch or an address, or reaches a buffer.
    Uninitialised,
    /// `divergent-barrier`: only some of a workgroup's invocations reach a barrier.
    DivergentBarrier,
}

/// One invocation's part in a [`Finding`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// What it does, such as "writes". The wording may change between releases.
    pub action: String,
    /// Where that is in the source, if the module has line information.
    pub location: Option<Location>,
    /// The location as text. Without one, it is the function and the byte offset in the SPIR-V.
    pub place: String,
    /// The workgroup's id.
    pub workgroup: [u32; 3],
    /// The invocation's id within its workgroup.
    pub invocation: [u32; 3],
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(["out-of-bounds", "race", "uninitialised", "divergent-barrier"][*self as usize])
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Event { action, place, workgroup: [x, y, z], invocation: [i, j, k], .. } = self;
        write!(f, "{place}: invocation ({i}, {j}, {k}) of workgroup ({x}, {y}, {z}) {action}")
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.events.iter().try_for_each(|event| write!(f, "\n  {event}"))
    }
}

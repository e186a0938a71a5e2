//! The parts of required stages that only improve the code. They can be turned off, to measure what they gain.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refinements {
    /// The spiller evicts the value whose next use is farthest. Otherwise it evicts the oldest.
    pub next_use: bool,
    /// Constants are made again where they are needed. Otherwise see [`define_constants`](crate::define_constants).
    pub remake: bool,
    /// Merging a boolean uses what is known of both sides. Otherwise it is `(earlier & !active) | (input & active)`.
    pub masks: bool,
    /// On a CPU, a variable keeps its registers through divergent branches and loops. Otherwise each merge starts afresh.
    pub in_place: bool,
    /// On a CPU, the few lanes that are left in a long loop wait for others, to fill a wave with them.
    pub regroup: bool,
}

impl Refinements {
    pub const ALL: Refinements =
        Refinements { next_use: true, remake: true, masks: true, in_place: true, regroup: true };

    /// In the order of the fields.
    pub const NAMES: [&str; 5] = ["next-use", "remake", "masks", "in-place", "regroup"];

    pub fn without(is_disabled: impl Fn(&str) -> bool) -> Refinements {
        let [next_use, remake, masks, in_place, regroup] = Refinements::NAMES.map(|name| !is_disabled(name));
        Refinements { next_use, remake, masks, in_place, regroup }
    }
}

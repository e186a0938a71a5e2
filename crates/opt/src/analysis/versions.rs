//! The versions of a memory: what last changed it, along each path to a place.
//!
//! This is SSA form for memory, with each version found when it is asked for. A search goes from one change straight
//! to the one before, however much other code lies between, and takes logarithmic time for each step.

use smallvec::{SmallVec, smallvec};
use wavesmith_ir::{Op, Value};

use crate::{Analysed, Memory};

/// How many steps one search may take, which keeps a pass that searches from each access linear.
const STEPS: u32 = 192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    /// As this write or stop left it, which lies on every path to the place.
    After(Value),
    /// As it was at whichever break left this block.
    Joined(Value),
    /// As it was on entering this loop, or at the end of its previous round.
    Round(Value),
}

/// One search backwards through the versions of a memory.
pub(crate) struct Versions<'a> {
    function: &'a Analysed,
    memory: Memory,
    /// Instructions, in order, that begin a version although they may change nothing.
    stops: &'a [Value],
    steps: u32,
}

impl<'a> Versions<'a> {
    pub fn new(function: &'a Analysed, memory: Memory, stops: &'a [Value]) -> Self {
        Versions { function, memory, stops, steps: STEPS }
    }

    /// The last change or stop that stands before `place`, whether or not a path leads from it to there.
    fn latest(&self, place: Value) -> Option<Value> {
        let stop = self.stops[..self.stops.partition_point(|&stop| stop < place)].last().copied();
        stop.max(self.function.writes().last_change_before(self.memory, place))
    }

    /// The version that the instruction at `place` meets. There is none if the memory is as the kernel found it, if
    /// other invocations may have just changed it, or if the search has run out of steps.
    pub fn before(&mut self, mut place: Value) -> Option<Version> {
        let (body, nest) = (&self.function.body, self.function.nest());
        loop {
            self.steps = self.steps.checked_sub(1)?;
            let latest = self.latest(place);
            if let Some(entered) = nest.loop_around_both(place, place).filter(|&marker| latest <= Some(marker)) {
                if self.latest(body[entered].partner()) > Some(entered) {
                    return Some(Version::Round(entered));
                }
                if latest == Some(entered) {
                    return Some(Version::After(entered));
                }
                place = entered;
                continue;
            }
            let latest = latest?;
            match nest.outermost_closed(latest, place) {
                None if self.function.writes().is_shared_at(self.memory, latest) => return None,
                None => return Some(Version::After(latest)),
                Some(block) if body[block].op == Op::Block => return Some(Version::Joined(block)),
                // Control never falls out of an `if`, so no path to here has been inside.
                Some(skipped) => place = skipped,
            }
        }
    }
}

impl Analysed {
    /// Whether `is_harmless` holds for every write to `memory` that lies on a path from `from` to `to`, and no other
    /// invocation's comes into view there. All paths to `to` must lead through `from`, which may be a loop around it. A
    /// search that gets too long says no.
    pub(crate) fn all_changes_between(
        &self,
        memory: Memory,
        [from, to]: [Value; 2],
        mut is_harmless: impl FnMut(Value) -> bool,
    ) -> bool {
        let stop = [from];
        let mut versions = Versions::new(self, memory, &stop);
        let mut pending: SmallVec<[Value; 8]> = smallvec![to];
        let mut seen: SmallVec<[Version; 16]> = SmallVec::new();
        while let Some(place) = pending.pop() {
            let Some(version) = versions.before(place) else { return false };
            if seen.contains(&version) {
                continue;
            }
            seen.push(version);
            match version {
                Version::After(change) if change == from => {}
                Version::After(change) if is_harmless(change) => pending.push(change),
                Version::After(_) => return false,
                // Each break costs a step, so the search fails before it could reach any that are left out.
                Version::Joined(block) => pending.extend(self.body.breaks(block).take(STEPS as usize)),
                Version::Round(marker) => {
                    pending.extend((marker != from).then_some(marker));
                    pending.push(self.body[marker].partner());
                }
            }
        }
        true
    }
}

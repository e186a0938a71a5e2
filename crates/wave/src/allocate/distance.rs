//! How far away a value's next use is, along the shortest path to it.
//!
//! Block order makes a use in an `else` seem farther than it is, by the length of the other side, and one behind a loop
//! seem nearer. The paper has a map of distances for each block. We only find how far the next few blocks are from the
//! current one, and only if it evicts something. Beyond those, block order stands in.

use super::liveness::{Use, UseKind};
use super::numbers::Position;
use super::walk::Walk;
use crate::{BlockId, Reg};

/// The number of blocks to which paths are measured.
const WINDOW: usize = 64;

/// The number of a value's uses that are compared.
const USES: usize = 16;

/// The length of an edge that leaves a loop, since the loop runs many times first.
const LOOP_EXIT: u32 = u16::MAX as u32;

/// How many positions lie between the start of the current block and that of the Nth from it, if forward edges lead
/// there.
pub type Paths = [Option<u32>; WINDOW];

impl<O, const W: usize> Walk<'_, O, W> {
    /// The distance to the nearest use of `value`, in this round of the current loop, in the next, or after it.
    pub fn shortest_distance(&self, value: Reg) -> Option<u32> {
        let life = &self.liveness.lives[value];
        let uses = self.liveness.uses_of(life);
        let goes_to_slot = self.values.get(life.goal).is_some_and(|phi| phi.is_spilled_phi);
        let distance = |at: &Use| {
            // A use that wants the value in memory is no reason to keep its register.
            let penalty = if goes_to_slot && at.kind == UseKind::Phi { LOOP_EXIT } else { 0 };
            Some(self.distance_to(at.block, at.position)? + penalty)
        };
        let later = &uses[uses.partition_point(|at| at.position <= self.position)..];
        later.iter().take(USES).filter_map(distance).chain(self.distance_in_next_round(value)).min()
    }

    /// The distance by way of the back edge, for a value that the current loop reads but doesn't define.
    fn distance_in_next_round(&self, value: Reg) -> Option<u32> {
        let (life, around) = (&self.liveness.lives[value], &self.around.bounds);
        if life.start >= around.start {
            return None;
        }
        let uses = self.liveness.uses_of(life);
        let first = uses[uses.partition_point(|at| at.position < around.start)..].first();
        let first = first.filter(|at| at.position <= around.end)?;
        let to_latch = self.distance_to(around.last_block, around.end).unwrap_or(LOOP_EXIT);
        Some(to_latch + (first.position - around.start))
    }

    /// The distance to a later `position` in `block`, if forward edges may lead there.
    fn distance_to(&self, block: BlockId, position: Position) -> Option<u32> {
        let least = if position > self.around.bounds.end { LOOP_EXIT } else { 0 };
        let offset = |block: BlockId, position: Position| position - self.liveness.spans[block].start;
        match self.paths.get_or_init(|| self.find_paths()).get(block.index() - self.block.index()) {
            Some(&path) => Some((path? + offset(block, position) - offset(self.block, self.position)).max(least)),
            None => Some(position - self.position + least),
        }
    }

    fn find_paths(&self) -> Paths {
        let mut paths = [None; WINDOW];
        paths[0] = Some(0);
        for (step, from) in (self.block.0..=self.program.last_block().0).map(BlockId).take(WINDOW).enumerate() {
            let Some(to_start) = paths[step] else { continue };
            let (block, span) = (&self.program[from], &self.liveness.spans[from]);
            let to_end = to_start + (span.end + 1 - span.start);
            for &to in block.successors[self.graph as usize].iter().filter(|&&to| to > from) {
                let length = to_end + if self.program[to].loop_depth < block.loop_depth { LOOP_EXIT } else { 0 };
                if let Some(path) = paths.get_mut(to.index() - self.block.index()) {
                    *path = Some(path.map_or(length, |other| other.min(length)));
                }
            }
        }
        paths
    }
}

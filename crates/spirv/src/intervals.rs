//! Which written variables are live at each join and loop of a function, in time that follows the size of the answer.
//!
//! A variable is taken to be live from its first access to its last read, and round the loops that hold that read but not
//! that access. So a few more values may be passed on than are needed.

use std::ops::Range;

use crate::effects::Access;
use crate::graph::{Graph, NO_BLOCK};
use crate::limits;

/// The positions in the order of blocks at whose start a variable may be live, loops aside.
#[derive(Clone, Copy)]
struct Life {
    first: u32,
    /// One past the last read, or 0.
    end: u32,
}

impl Life {
    /// `loops` holds the headers of those around `position`, outermost first.
    fn holds(self, position: u32, loops: &[u32]) -> bool {
        let outermost = loops.get(loops.partition_point(|&header| header < self.first));
        outermost.map_or(position, |&header| header.min(position)) < self.end
    }
}

pub(crate) enum Passed {
    ToJoin(u32),
    AroundLoop(u32),
    ToCaller,
}

/// The position and the variable of each write so far. Each query drops those that no later one needs.
struct Writes {
    list: Vec<(u32, u32)>,
    /// By variable, the position of its latest write.
    latest: Vec<u32>,
    lives: Vec<Life>,
    found: Vec<u32>,
    work: usize,
}

impl Writes {
    /// The variables that were written from position `since` on, and are live at position `at` inside `loops`.
    fn live(&mut self, since: u32, at: u32, loops: &[u32]) -> &mut [u32] {
        let start = self.list.partition_point(|&(written, _)| written < since);
        self.work += self.list.len() - start;
        self.found.clear();
        let is_needless = |&mut (written, number): &mut (u32, u32)| {
            let life = self.lives[number as usize];
            let is_needed = self.latest[number as usize] == written && life.holds(at, loops);
            self.found.extend((is_needed && life.first <= at).then_some(number));
            !is_needed
        };
        self.list.extract_if(start.., is_needless).for_each(drop);
        &mut self.found
    }
}

/// Reports the numbers of the variables that each place is passed. Returns its work, and stops early past the limit on that.
pub(crate) fn find_passed(
    graph: &Graph,
    order: &[u32],
    mut accesses: &[(u32, u32, Access)],
    outlives: &[bool],
    mut report: impl FnMut(Passed, &mut [u32]),
) -> usize {
    let (lives, latest) = (lives(graph, order, accesses, outlives), vec![NO_BLOCK; outlives.len()]);
    let mut writes = Writes { list: Vec::new(), latest, lives, found: Vec::new(), work: 0 };
    let mut loops = Vec::new();
    for (position, &block) in (0..).zip(order) {
        if graph[block].is_join {
            report(Passed::ToJoin(block), writes.live(graph.join_start(block), position, &loops));
        }
        if graph[block].latch != NO_BLOCK {
            loops.push(position);
        }
        while let Some((&(_, number, access), rest)) = accesses.split_first().filter(|(next, _)| next.0 == position) {
            if access != Access::Read && std::mem::replace(&mut writes.latest[number as usize], position) != position {
                writes.list.push((position, number));
            }
            accesses = rest;
        }
        while let Some(header) = loops.pop_if(|header| graph[graph[order[*header as usize]].latch].order <= position) {
            report(Passed::AroundLoop(order[header as usize]), writes.live(header, header, &loops));
        }
        if writes.work > limits::WORK as usize {
            break;
        }
    }
    let is_seen_outside = |&number: &u32| outlives[number as usize] && writes.latest[number as usize] != NO_BLOCK;
    report(Passed::ToCaller, &mut Vec::from_iter((0..outlives.len() as u32).filter(is_seen_outside)));
    writes.work
}

fn lives(graph: &Graph, order: &[u32], accesses: &[(u32, u32, Access)], outlives: &[bool]) -> Vec<Life> {
    let subtrees = dominator_subtrees(graph, order);
    let life =
        |&outlives: &bool| if outlives { Life { first: 0, end: u32::MAX } } else { Life { first: u32::MAX, end: 0 } };
    let mut lives = Vec::from_iter(outlives.iter().map(life));
    for &(position, number, access) in accesses {
        let life = &mut lives[number as usize];
        // It starts late only if its first access replaces all of it, on every path to the others.
        life.first = match life.first {
            u32::MAX if access == Access::WriteAll => position + 1,
            first @ 1..u32::MAX if subtrees[first as usize - 1].contains(&subtrees[position as usize].start) => first,
            _ => 0,
        };
        if access == Access::Read {
            life.end = life.end.max(position + 1);
        }
    }
    lives
}

/// By position, the numbers that a walk of the dominator tree gives to a block and to those that it dominates.
fn dominator_subtrees(graph: &Graph, order: &[u32]) -> Vec<Range<u32>> {
    let parent = |position: usize| graph[graph[order[position]].dominator].order as usize;
    let mut sizes = vec![1; order.len()];
    for position in (1..order.len()).rev() {
        sizes[parent(position)] += sizes[position];
    }
    // Each range grows as its children take their shares.
    let mut subtrees = vec![0..1; order.len()];
    for position in 1..order.len() {
        let start = subtrees[parent(position)].end;
        subtrees[parent(position)].end += sizes[position];
        subtrees[position] = start..start + 1;
    }
    subtrees
}

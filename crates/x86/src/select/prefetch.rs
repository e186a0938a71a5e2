//! Asks ahead for the cache lines that the processor's own prefetcher would miss.
//!
//! That follows only accesses in rising order, and stops at each page's end. A workgroup that reads a block of its own
//! does so in any order, and a tile is a short piece of each of many rows.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;
use wavesmith_cpu::select::prelude::*;
use wavesmith_cpu::select::{Advances, Plan};
use wavesmith_ir::{Body, Op as Ir, Space, ValueMap};

use super::Selector;
use crate::op::{Kind, LINE_BYTES, Own};

/// The usual width of a tile. A piece that is shorter is a part of it, and one that is longer than two is a stream.
const TILE_BYTES: u32 = 128;
/// Workgroups' blocks that are smaller share their lines, and larger ones would leave the cache before their turn.
const BLOCK_BYTES: RangeInclusive<u32> = 2 * LINE_BYTES..=64 << 10;
/// About what a core reads while it waits for memory a few times.
const LEAD_BYTES: u32 = 4096;

#[derive(Default)]
pub(super) struct Prefetches {
    advances: OnceCell<Advances>,
    is_in_tile_loop: OnceCell<ValueMap<bool>>,
    /// By batch and anchor lane.
    made: FxHashSet<(u32, u32)>,
}

impl Selector<'_> {
    pub(super) fn prefetch(&mut self, plan: &Plan, first: u32) {
        let Some(distance) = self.prefetch_distance(plan) else { return };
        for anchor in (first..first + self.width).map(|lane| plan.rows.anchor(lane)) {
            if self.prefetches.made.insert((self.selection.batches.of(plan.at).0, anchor)) {
                let next = self.plan_window(plan, anchor).plus(distance as i32);
                for line in (0..plan.needed).step_by(LINE_BYTES as usize) {
                    self.access(Kind::Own(Own::Prefetch), None, next.plus(line as i32), 0, &[]);
                }
            }
        }
    }

    /// How far beyond a batch lies what it will read in a later workgroup, or in the next round of a loop over tiles.
    fn prefetch_distance(&self, plan: &Plan) -> Option<u32> {
        let (body, load, (_, batch)) = (self.body, &self.body[plan.at], self.batches.of(plan.at));
        // Such as the scale of a block of weights, whose line the weights ask for.
        let is_lone_field = body.accessed_bytes(load) < 4
            && batch.lowest == batch.highest
            && plan.rows.stride != Some(body.accessed_bytes(load) as i32);
        if plan.needed < LINE_BYTES / 2 || is_lone_field || !matches!(self.space(load), Some(Space::Buffer { .. })) {
            return None;
        }
        let advances = self.prefetches.advances.get_or_init(|| Advances::of(body));
        let rise = advances.rise(load.offset());
        // A window that slides, as a filter's does, would ask for the same lines in every round.
        let slides = advances.creeps(load.offset(), plan.needed.min(LINE_BYTES) / 2);
        let is_sparse = plan.needed > (batch.highest.abs_diff(batch.lowest) + LINE_BYTES) * self.width;
        if BLOCK_BYTES.contains(&rise) && !slides && !is_sparse {
            return Some(LEAD_BYTES.next_multiple_of(rise));
        }
        let is_tile =
            plan.needed <= 2 * TILE_BYTES && self.prefetches.is_in_tile_loop.get_or_init(|| tile_loops(body))[plan.at];
        is_tile.then(|| plan.needed.max(TILE_BYTES))
    }
}

/// Marks what comes before a barrier's fence in the innermost loop around that, unless it is the loop over workgroups.
fn tile_loops(body: &Body) -> ValueMap<bool> {
    let (mut is_marked, mut has_fence) = (ValueMap::new(body, false), Vec::new());
    for (at, inst) in body.iter().rev() {
        match (inst.op, &mut has_fence[..]) {
            (Ir::Continue, around) => {
                let inherited = around.last() == Some(&true);
                has_fence.push(inherited);
            }
            (Ir::Loop, _) => _ = has_fence.pop(),
            (Ir::Fence, [_, .., innermost]) => *innermost = true,
            _ => {}
        }
        is_marked[at] = has_fence.last() == Some(&true);
    }
    is_marked
}

//! Asks for the next tile's cache lines while a kernel copies one to workgroup memory.
//!
//! A tile is a short piece of each of many rows, which the processor's prefetcher can't follow. What comes after each
//! piece is wanted by the loop's next round, or by the next workgroup.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use wavesmith_cpu::select::Plan;
use wavesmith_cpu::select::prelude::*;
use wavesmith_ir::{Body, Op as Ir, Space, ValueMap};

use super::Selector;
use crate::op::{Kind, LINE_BYTES, Own};

/// The usual width of a tile. A piece that is shorter is a part of it, and one that is longer than two is a stream.
const TILE_BYTES: u32 = 128;

#[derive(Default)]
pub(super) struct Prefetches {
    is_in_tile_loop: OnceCell<ValueMap<bool>>,
    /// By batch and anchor lane.
    made: FxHashSet<(u32, u32)>,
}

impl Selector<'_> {
    pub(super) fn prefetch_next_tile(&mut self, plan: &Plan, first: u32) {
        let body = self.body;
        let is_piece = (LINE_BYTES / 2..=2 * TILE_BYTES).contains(&plan.needed)
            && matches!(self.space(&body[plan.at]), Some(Space::Buffer { .. }));
        if !is_piece || !self.prefetches.is_in_tile_loop.get_or_init(|| tile_loops(body))[plan.at] {
            return;
        }
        for anchor in (first..first + self.width).map(|lane| plan.rows.anchor(lane)) {
            if self.prefetches.made.insert((self.selection.batches.of(plan.at).0, anchor)) {
                let next = self.plan_window(plan, anchor).plus(plan.needed.max(TILE_BYTES) as i32);
                for line in (0..plan.needed).step_by(LINE_BYTES as usize) {
                    self.access(Kind::Own(Own::Prefetch), None, next.plus(line as i32), 0, &[]);
                }
            }
        }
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

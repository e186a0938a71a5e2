//! Lowers structured control flow to lane masks, over a linear and a logical graph.
//!
//! One walk drives the target's selection. A uniform branch stays a branch. A divergent one narrows the mask, and
//! the wave goes on to wherever lanes are waiting (see [`Flow`]). Every edge but a loop's leads to the end of an open
//! construct, so each construct collects its edges, with the state on each, and joins them when it closes.

mod loops;
mod merge;
mod presets;
mod select;

use merge::{Input, Merged, Need, combine, phis};
pub use select::{Mask, MaskOp, Select};
use smallvec::SmallVec;
use wavesmith_ir::{Body, Class, Flow, Op, Ty, Value};

use crate::{BlockId, Graph, Refinements, Regs};

/// Code that costs this much is skipped when no lane is on.
const WORTH_SKIPPING: f32 = 4.0;
/// How far ahead to look for that cost.
const LOOKAHEAD: usize = 64;

#[derive(Clone, PartialEq)]
struct Active {
    mask: Mask,
    may_be_empty: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum EdgeKind {
    /// Its source has no other successor.
    Jump,
    /// One way out of a block that ends in a branch.
    Branch,
}

/// A linear edge to the end of a construct.
struct Edge {
    from: BlockId,
    kind: EdgeKind,
    active: Active,
    /// Those of [`Lowering::merged`] that the construct may change.
    merged: Vec<Merged>,
}

/// A break to a block, or the way around an `if`.
struct Arrival {
    from: BlockId,
    arguments: Vec<Regs>,
}

struct Open {
    marker: Value,
    /// The lanes that run after the construct if none leak from it.
    after: Active,
    /// A divergent block's entries in [`Lowering::merged`] start here: the lanes that arrived, then its parameters.
    first_merged: usize,
    /// The entries that an edge to the construct's end carries.
    carried: std::ops::Range<usize>,
    edges: Vec<Edge>,
    arrivals: Vec<Arrival>,
    /// A block's breaks from the latest loop on, last first. They are listed when a loop first asks.
    breaks: Option<SmallVec<[Value; 4]>>,
}

struct Lowering<'a, S> {
    body: &'a Body,
    flow: &'a Flow,
    target: &'a mut S,
    refinements: Refinements,
    open: Vec<Open>,
    loops: Vec<loops::Header>,
    merged: Vec<Merged>,
    presets: presets::Presets,
    /// The break whose numbers are in `merged` already, but for those that have presets.
    merged_early: Value,
    active: Active,
}

/// Selects all of `body` into the target's program.
pub fn lower<S: Select>(body: &Body, flow: &Flow, target: &mut S, refinements: Refinements) {
    let active = Active { mask: None, may_be_empty: false };
    let mut lowering = Lowering {
        body,
        flow,
        target,
        refinements,
        open: Vec::new(),
        loops: Vec::new(),
        merged: Vec::new(),
        presets: presets::Presets::default(),
        merged_early: Value::NONE,
        active,
    };
    for (at, inst) in body.iter() {
        if inst.op.class() == Class::Floating || inst.op == Op::Param {
            continue;
        }
        lowering.target.program().source = at;
        match inst.op {
            Op::Block => lowering.begin_block(at),
            Op::If => lowering.begin_if(at),
            Op::Break => lowering.leave(at),
            Op::End => lowering.end(at),
            Op::Loop => lowering.begin_loop(at),
            Op::Continue => lowering.end_loop(at),
            _ => {
                if lowering.active.may_be_empty && lowering.target.needs_active_lane(at) {
                    lowering.skip_if_empty(at);
                }
                lowering.target.select(at, &lowering.active.mask);
            }
        }
    }
}

impl<S: Select> Lowering<'_, S> {
    fn current(&mut self) -> BlockId {
        self.target.program().last_block()
    }

    /// Every block is in the linear graph, so `Logical` puts the new one in both.
    fn add_block(&mut self, graph: Graph) -> BlockId {
        self.target.program().add_block(self.loops.len() as u32, graph == Graph::Logical)
    }

    fn add_logical_edge(&mut self, from: BlockId, to: BlockId) {
        if S::HAS_LOGICAL_VALUES {
            self.target.program().add_edge(Graph::Logical, from, to);
        }
    }

    fn activate(&mut self) {
        self.target.activate(&self.active.mask);
        let block = self.current();
        let block = &mut self.target.program()[block];
        block.prologue = block.insts.len() as u32;
    }

    /// Goes on in a new block, which follows the current one in both graphs.
    fn fall_through(&mut self) -> BlockId {
        let (from, to) = (self.current(), self.add_block(Graph::Logical));
        self.target.program().add_edge(Graph::Linear, from, to);
        self.add_logical_edge(from, to);
        to
    }

    fn depth_of(&self, marker: Value) -> usize {
        self.open.partition_point(|open| open.marker < marker)
    }

    /// Opens a construct that has `own` entries in `merged`.
    fn push(&mut self, marker: Value, after: Active, own: usize) {
        let first_merged = self.merged.len();
        self.merged.resize(first_merged + own, Merged::Undefined);
        let outermost = self.open.get(self.depth_of(self.flow.outermost_exit(marker)));
        let carried = outermost.map_or(first_merged, |open| open.first_merged)..self.merged.len();
        self.open.push(Open {
            marker,
            after,
            first_merged,
            carried,
            edges: Vec::new(),
            arrivals: Vec::new(),
            breaks: None,
        });
        self.target.open(marker);
    }

    fn add_edge(&mut self, depth: usize, kind: EdgeKind) {
        let merged = self.merged[self.open[depth].carried.clone()].to_vec();
        let edge = Edge { from: self.current(), kind, active: self.active.clone(), merged };
        self.open[depth].edges.push(edge);
    }

    /// The innermost construct at whose end lanes may be waiting.
    fn resume_depth(&self, at: Value) -> Option<usize> {
        self.open.iter().rposition(|open| self.flow.has_waiting_lanes(open.marker, at))
    }

    /// Branches to the waiting lanes if none is active.
    fn skip_if_empty(&mut self, at: Value) {
        if let (true, Some(mask), Some(depth)) = (self.active.may_be_empty, &self.active.mask, self.resume_depth(at)) {
            self.target.branch_on_any(mask);
            self.add_edge(depth, EdgeKind::Branch);
            self.fall_through();
            self.activate();
        }
        self.active.may_be_empty = false;
    }

    /// Called where the mask may have become empty. Looks as far as the next point where it widens again.
    fn skip_if_worthwhile(&mut self, at: Value) {
        let Some(depth) = self.resume_depth(at).filter(|_| self.active.may_be_empty) else { return };
        let end = self.body[self.open[depth].marker].partner();
        let mut cost = 0.0;
        let worthwhile = (at.0 + 1..end.0).map(Value).enumerate().any(|(distance, ahead)| {
            cost += match self.body[ahead].op {
                Op::Loop | Op::Continue => WORTH_SKIPPING,
                _ => self.target.cost(ahead),
            };
            cost >= WORTH_SKIPPING || distance > LOOKAHEAD
        });
        if worthwhile {
            self.skip_if_empty(at);
        }
    }

    fn begin_block(&mut self, at: Value) {
        let own = if self.flow.is_divergent(at) { 1 + self.body.params(self.body[at].partner()).len() } else { 0 };
        self.push(at, self.active.clone(), own);
        if own > 0 {
            let arrived = self.merged.len() - own;
            self.merged[arrived] = Merged::Constant(false);
            self.preset(at, arrived + 1);
        }
    }

    fn begin_if(&mut self, at: Value) {
        let condition = self.body[at].condition();
        let from = self.current();
        if self.flow.is_divergent(at) {
            // Lanes that only leave often need no mask of their own, so the others' is the one computed directly.
            let first = (at.0 + 1..).map(Value).find(|&inside| self.body[inside].op.class() != Class::Floating);
            let only_leaves =
                first.filter(|&first| self.body[first].op == Op::Break).inspect(|&exit| self.merge_early(exit));
            let direct = self.target.narrow(&self.active.mask, condition, only_leaves.is_none());
            let rest = match &self.active.mask {
                Some(mask) => combine(self.target, MaskOp::AndNot, mask, &direct),
                None => self.target.narrow(&None, condition, only_leaves.is_some()),
            };
            let masks = if only_leaves.is_some() { [rest, direct] } else { [direct, rest] };
            let [inside, outside] =
                masks.map(|mask| Active { may_be_empty: !self.target.is_known_on(&mask), mask: Some(mask) });
            self.push(at, outside, 0);
            self.active = inside;
            self.skip_if_worthwhile(at);
            if S::HAS_LOGICAL_VALUES && self.current() == from {
                self.fall_through();
                self.activate();
            }
        } else {
            self.target.branch_on(condition);
            self.push(at, self.active.clone(), 0);
            self.add_edge(self.open.len() - 1, EdgeKind::Branch);
            self.fall_through();
        }
        self.open.last_mut().expect("the `if` is open").arrivals.push(Arrival { from, arguments: Vec::new() });
    }

    /// Merges a break's numbers under the mask from before its `if`. The lanes that stay will overwrite theirs.
    fn merge_early(&mut self, exit: Value) {
        let (body, block) = (self.body, self.body[exit].partner());
        let first = self.open[self.depth_of(block)].first_merged + 1;
        for (entry, (param, &value)) in (first..).zip(body.params(body[block].partner()).zip(body.uses(&body[exit]))) {
            if body.ty(param) != Ty::Bool && self.may_merge_early(entry, value) {
                let regs = self.target.argument(value, param);
                self.merge(entry, param, value, &regs);
                self.note_early_merge(entry, value);
            }
        }
        self.merged_early = exit;
    }

    fn leave(&mut self, at: Value) {
        let body = self.body;
        let block = body[at].partner();
        let depth = self.depth_of(block);
        let params = || body.params(body[block].partner()).zip(body.uses(&body[at]));
        let arguments: Vec<Regs> = params().map(|(param, &value)| self.target.argument(value, param)).collect();
        if self.flow.is_divergent(block) {
            let first = self.open[depth].first_merged;
            if self.flow.leaks(block) {
                self.merge_boolean(first, Input::Constant(true));
            }
            for (entry, ((param, &value), regs)) in (first + 1..).zip(params().zip(&arguments)) {
                if self.merged_early != at || body.ty(param) == Ty::Bool || self.presets.held(entry).is_some() {
                    self.merge(entry, param, value, regs);
                }
            }
        }
        let from = self.current();
        self.open[depth].arrivals.push(Arrival { from, arguments });
        self.add_edge(self.resume_depth(at).map_or(depth, |waiting| waiting.max(depth)), EdgeKind::Jump);
    }

    fn is_logical(&mut self, regs: &Regs) -> bool {
        S::HAS_LOGICAL_VALUES && {
            let class = self.target.program().class(regs[0]);
            self.target.is_logical(class)
        }
    }

    /// Merges the active lanes' `value` into a parameter of a divergent block.
    fn merge(&mut self, entry: usize, param: Value, value: Value, regs: &Regs) {
        if self.is_logical(regs) || self.presets.held(entry) == Some(value) {
            return;
        }
        self.merged[entry] = match (&self.merged[entry], &self.active.mask) {
            _ if self.target.is_uniform(param) => Merged::Any(regs.clone()),
            _ if self.body.ty(param) == Ty::Bool => {
                let input = self.body.constant(value).map_or(Input::Lanes(regs.clone()), |on| Input::Constant(on == 1));
                return self.merge_boolean(entry, input);
            }
            (Merged::Any(earlier), Some(mask)) if !self.presets.is_blended(value, mask, earlier) => {
                Merged::Any(self.target.blend(param, mask, regs, earlier))
            }
            _ => Merged::Any(regs.clone()),
        };
    }

    fn merge_boolean(&mut self, entry: usize, mut input: Input) {
        if !self.refinements.masks {
            // With nothing known of either side, only the general form is left.
            self.merged[entry] = self.merged[entry].regs(self.target).map_or(Merged::Undefined, Merged::Any);
            if let Input::Constant(on) = input {
                input = Input::Lanes(self.target.constant_mask(on));
            }
        }
        self.merged[entry] = self.merged[entry].with_boolean(self.target, input, &self.active.mask);
    }

    /// Starts the block that `edges` lead to, giving each conditional one a block of its own if there are several.
    fn join_edges(&mut self, edges: &[Edge]) -> BlockId {
        let current = self.current();
        if let [Edge { from, kind: EdgeKind::Jump, .. }] = edges
            && *from == current
            && !S::HAS_LOGICAL_VALUES
        {
            return current;
        }
        let split = |edge: &Edge| {
            if edge.kind == EdgeKind::Jump || edges.len() == 1 {
                return edge.from;
            }
            let block = self.add_block(Graph::Linear);
            self.target.program().add_edge(Graph::Linear, edge.from, block);
            block
        };
        let predecessors: Vec<BlockId> = edges.iter().map(split).collect();
        let join = self.add_block(Graph::Logical);
        for from in predecessors {
            self.target.program().add_edge(Graph::Linear, from, join);
        }
        join
    }

    fn end(&mut self, at: Value) {
        let open = self.open.pop().expect("a construct is open");
        self.target.close();
        let join = self.join_edges(&open.edges);
        for arrival in &open.arrivals {
            self.add_logical_edge(arrival.from, join);
        }
        for (position, entry) in open.carried.clone().enumerate() {
            self.merged[entry] = Merged::join(self.target, join, open.edges.iter().map(|edge| &edge.merged[position]));
        }
        self.active = self.active_after(&open, join);
        self.bind_params(at, &open, join);
        self.merged.truncate(open.first_merged);
        if S::HAS_LOGICAL_VALUES {
            self.activate();
        }
        self.skip_if_worthwhile(at);
    }

    fn active_after(&mut self, open: &Open, join: BlockId) -> Active {
        if self.body[open.marker].op == Op::If || !self.flow.leaks(open.marker) {
            return open.after.clone();
        }
        if self.flow.is_divergent(open.marker) {
            return Active { mask: self.merged[open.first_merged].regs(self.target), may_be_empty: true };
        }
        let may_be_empty = open.edges.iter().any(|edge| edge.active.may_be_empty);
        let as_merged = |edge: &Edge| edge.active.mask.clone().map_or(Merged::Constant(true), Merged::Any);
        let masks: Vec<Merged> = open.edges.iter().map(as_merged).collect();
        let joined = Merged::join(self.target, join, masks.iter());
        Active { mask: if joined == Merged::Constant(true) { None } else { joined.regs(self.target) }, may_be_empty }
    }

    fn bind_params(&mut self, end: Value, open: &Open, join: BlockId) {
        // A phi at a loop's exit gives the spiller a place outside the loop to store the value.
        let program = self.target.program();
        let leaves_loop =
            open.arrivals.iter().any(|arrival| program[arrival.from].loop_depth > program[join].loop_depth);
        for (position, param) in self.body.params(end).enumerate() {
            let regs = if self.flow.is_divergent(open.marker) && !self.is_logical(&open.arrivals[0].arguments[position])
            {
                let entry = open.first_merged + 1 + position;
                self.close_preset(entry, param);
                self.merged[entry].regs(self.target).expect("a break reaches the block's end")
            } else {
                let inputs: Vec<_> =
                    open.arrivals.iter().map(|arrival| Some(arrival.arguments[position].clone())).collect();
                phis(self.target, join, &inputs, if leaves_loop { Need::Always } else { Need::WhereInputsDiffer })
            };
            self.target.bind(param, regs);
        }
    }
}

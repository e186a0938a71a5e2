//! The shape of a function's control flow, worked out once however often it is inlined.
//!
//! A block with one way in is built where it is branched to. Any other, and every merge block and continue target, is
//! a *join*: it follows an IR block that its immediate dominator opens, so a branch to it is a break. A header counts
//! as branching to its merge block and continue target, which puts those where lanes must reconverge.

use std::ops::Range;

use smallvec::SmallVec;
use spirv::{LoopControl, Op as Spv};
use wavesmith_ir::{LoopHint, Ty};

use crate::binary::{Id, Instruction, first, split};
use crate::error::{Result, invalid, require};
use crate::module::Role;
use crate::reader::Reader;

pub(crate) const NO_BLOCK: u32 = u32::MAX;

#[derive(Clone)]
pub(crate) struct Node {
    /// Its position in reverse postorder, in which a construct's blocks are consecutive.
    pub order: u32,
    pub dominator: u32,
    /// The outermost join that it opens.
    pub first_join: u32,
    /// For a join, the next one inward that its dominator opens.
    pub next_join: u32,
    pub is_join: bool,
    /// Whether a merge instruction names it.
    is_declared: bool,
    last_predecessor: u32,
    /// For a loop's header, the merge block.
    pub loop_merge: u32,
    pub hint: LoopHint,
    /// The last block that branches back to it.
    pub latch: u32,
    /// The words in each literal of its switch.
    pub literal_words: u8,
    /// A range of [`Graph::edges`]: first those that its merge instruction declares, then the real ones.
    edges: Range<u32>,
    declared_edges: u8,
}

impl Node {
    const NEW: Node = Node {
        order: NO_BLOCK,
        dominator: NO_BLOCK,
        first_join: NO_BLOCK,
        next_join: NO_BLOCK,
        is_join: false,
        is_declared: false,
        last_predecessor: NO_BLOCK,
        loop_merge: NO_BLOCK,
        hint: LoopHint::None,
        latch: NO_BLOCK,
        literal_words: 1,
        edges: 0..0,
        declared_edges: 0,
    };
}

/// A node for each block of the module.
#[derive(Default)]
pub(crate) struct Graph {
    nodes: Vec<Node>,
    edges: Vec<u32>,
}

impl std::ops::Index<u32> for Graph {
    type Output = Node;

    #[inline]
    fn index(&self, block: u32) -> &Node {
        &self.nodes[block as usize]
    }
}

impl std::ops::IndexMut<u32> for Graph {
    #[inline]
    fn index_mut(&mut self, block: u32) -> &mut Node {
        &mut self.nodes[block as usize]
    }
}

impl Graph {
    /// The position of the first block whose instructions are inside the IR block that ends at `join`.
    pub fn join_start(&self, join: u32) -> u32 {
        let opener = &self[self[join].dominator];
        // Only a loop's merge block is opened ahead of its opener's instructions.
        opener.order + u32::from(opener.loop_merge != join)
    }

    pub fn new(blocks: usize) -> Graph {
        Graph { nodes: vec![Node::NEW; blocks], edges: Vec::with_capacity(blocks * 2) }
    }

    /// The targets of a block's terminator, in the order that it names them.
    pub fn successors(&self, block: u32) -> &[u32] {
        let node = &self[block];
        &self.edges[node.edges.start as usize + usize::from(node.declared_edges)..node.edges.end as usize]
    }

    fn reverse_postorder(&mut self, entry: u32, capacity: usize) -> Vec<u32> {
        let mut order = Vec::with_capacity(capacity);
        let mut path = SmallVec::<[(u32, Range<u32>); 16]>::new();
        self[entry].order = 0;
        path.push((entry, self[entry].edges.clone()));
        while let Some((block, edges)) = path.last_mut() {
            match edges.next().map(|edge| self.edges[edge as usize]) {
                Some(target) if self[target].order == NO_BLOCK => {
                    self[target].order = 0;
                    path.push((target, self[target].edges.clone()));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        for (position, &block) in order.iter().enumerate() {
            self[block].order = position as u32;
        }
        order
    }

    /// Notes an edge that goes forward, and returns the steps that it took.
    fn reach(&mut self, from: u32, to: u32, is_declared: bool) -> usize {
        let (mut common, mut other, mut steps) = (from, self[to].dominator, 0);
        // If a declared header fails to dominate, its join will not be open when that branch is built.
        if self[to].is_declared {
            return 0;
        }
        while other != NO_BLOCK && common != other {
            if self[common].order < self[other].order {
                std::mem::swap(&mut common, &mut other);
            }
            common = self[common].dominator;
            steps += 1;
        }
        let node = &mut self[to];
        node.is_join |= is_declared || ![NO_BLOCK, from].contains(&node.last_predecessor);
        (node.dominator, node.last_predecessor, node.is_declared) = (common, from, is_declared);
        steps
    }
}

impl Reader<'_> {
    /// Fills in the nodes of a function's blocks, and returns those that can be reached, in reverse postorder.
    pub fn analyse_flow(&mut self, function: u32) -> Result<Vec<u32>> {
        let blocks = self.module.functions[function as usize].blocks.clone();
        for block in blocks.clone() {
            self.list_edges(block, function)?;
        }
        let order = self.flow.graph.reverse_postorder(blocks.start, blocks.len());
        for &block in &order {
            let graph = &mut self.flow.graph;
            self.at = self.module.blocks[block as usize].terminator;
            let Node { edges, declared_edges, dominator, is_join, .. } = graph[block].clone();
            if is_join {
                graph[block].next_join = std::mem::replace(&mut graph[dominator].first_join, block);
            }
            let mut steps = 0;
            for (position, edge) in edges.enumerate() {
                let (target, is_declared) = (graph.edges[edge as usize], position < declared_edges.into());
                if graph[target].order > graph[block].order {
                    steps += graph.reach(block, target, is_declared);
                } else if !is_declared {
                    require!(graph[target].loop_merge != NO_BLOCK, "a branch goes back to a block that heads no loop");
                    graph[target].latch = block;
                }
            }
            self.charge(steps)?;
        }
        Ok(order)
    }

    fn list_edges(&mut self, block: u32, function: u32) -> Result<()> {
        let module = self.module;
        let parts = module.blocks[block as usize];
        let mut node = Node::NEW;
        node.edges.start = self.flow.graph.edges.len() as u32;
        if parts.merge != 0 {
            self.at = parts.merge;
            let merge = module.instruction(parts.merge)?;
            let target = self.add_edge(first::<1>(merge.operands)?[0], function)?;
            node.declared_edges = 1;
            if merge.op == Spv::LoopMerge {
                let [_, continue_target, control] = first(merge.operands)?;
                self.add_edge(continue_target, function)?;
                (node.loop_merge, node.hint, node.declared_edges) = (target, loop_hint(control), 2);
            }
        }
        self.at = parts.terminator;
        let terminator = module.instruction(parts.terminator)?;
        match terminator.op {
            Spv::Branch => _ = self.add_edge(first::<1>(terminator.operands)?[0], function)?,
            Spv::BranchConditional => {
                let [_, if_true, if_false] = first(terminator.operands)?;
                self.add_edge(if_true, function)?;
                self.add_edge(if_false, function)?;
            }
            Spv::Switch => {
                let ([selector, default], cases) = split(terminator.operands)?;
                self.add_edge(default, function)?;
                node.literal_words = self.literal_words(selector, cases, function)?;
                for case in cases.chunks(usize::from(node.literal_words) + 1) {
                    self.add_edge(case[case.len() - 1], function)?;
                }
            }
            _ => {}
        }
        node.edges.end = self.flow.graph.edges.len() as u32;
        self.flow.graph[block] = node;
        Ok(())
    }

    fn add_edge(&mut self, label: Id, function: u32) -> Result<u32> {
        match self.module.role(label) {
            Role::Label(block) if self.module.functions[function as usize].blocks.contains(&block) => {
                self.flow.graph.edges.push(block);
                Ok(block)
            }
            _ => Err(invalid!("%{label} is not a label of this function")),
        }
    }

    /// The width of a switch's literals is that of its selector, which has not been read yet. Nearly always only one
    /// width puts a label after each literal.
    fn literal_words(&mut self, selector: Id, cases: &[u32], function: u32) -> Result<u8> {
        let module = self.module;
        let is_label = |id: Id| matches!(module.role(id), Role::Label(_));
        let fits = |words: usize| cases.chunks(words + 1).all(|case| case.get(words).copied().is_some_and(is_label));
        match (fits(1), fits(2)) {
            (false, false) => Err(invalid!("a case of a switch has no label")),
            (true, true) if !cases.is_empty() => {
                let function = &module.functions[function as usize];
                self.charge((function.end - function.parameters) as usize / 4)?;
                let defined_type = |inst: Instruction| match *inst.operands {
                    [ty, id, ..] if id == selector => self.ty(ty).ok(),
                    _ => None,
                };
                let local = module.instructions(function.parameters..function.end).find_map(defined_type);
                let ty = local.map_or_else(|| self.type_of(selector), Ok)?;
                Ok(if self.types[ty].scalar == Ty::I64 { 2 } else { 1 })
            }
            (true, _) => Ok(1),
            (false, true) => Ok(2),
        }
    }
}

fn loop_hint(control: u32) -> LoopHint {
    let control = LoopControl::from_bits_retain(control);
    if control.contains(LoopControl::DONT_UNROLL) {
        LoopHint::DontUnroll
    } else if control.contains(LoopControl::UNROLL) {
        LoopHint::Unroll
    } else {
        LoopHint::None
    }
}

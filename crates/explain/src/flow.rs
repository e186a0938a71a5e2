//! The basic blocks of structured IR, for drawing.

use wavesmith_ir::{Body, Class, Flow, Op, Value, ValueMap};

pub struct Node {
    pub first: Value,
    pub last: Value,
    /// The instructions that are not only structure.
    pub size: usize,
    /// The loops around it.
    pub depth: usize,
    pub is_header: bool,
    /// If it ends in a branch, whether lanes may part there.
    pub diverges: Option<bool>,
    /// Where a branch's condition holds, then where it doesn't. One past the last node is the kernel's end.
    pub successors: Vec<usize>,
}

pub fn nodes(body: &Body, flow: &Flow) -> Vec<Node> {
    let (mut nodes, mut node_of) = (Vec::<Node>::new(), ValueMap::new(body, 0));
    let (mut depth, mut has_ended) = (0, true);
    for (at, inst) in body.iter().filter(|(_, inst)| inst.op.class() != Class::Floating && inst.op != Op::Param) {
        depth += usize::from(inst.op == Op::Loop);
        if has_ended || matches!(inst.op, Op::Loop | Op::End) {
            let is_header = inst.op == Op::Loop;
            nodes.push(Node { first: at, last: at, size: 0, depth, is_header, diverges: None, successors: Vec::new() });
        }
        node_of[at] = nodes.len() - 1;
        let node = &mut nodes[node_of[at]];
        node.last = at;
        node.size += usize::from(inst.op.class() != Class::Control);
        has_ended = matches!(inst.op, Op::If | Op::Break | Op::Continue);
        depth -= usize::from(inst.op == Op::Continue);
    }
    for (index, node) in nodes.iter_mut().enumerate() {
        let inst = &body[node.last];
        node.diverges = (inst.op == Op::If).then(|| flow.is_divergent(node.last));
        node.successors = match inst.op {
            Op::If => vec![index + 1, node_of[inst.partner()]],
            Op::Break => vec![node_of[body[inst.partner()].partner()]],
            Op::Continue => vec![node_of[inst.partner()]],
            _ => vec![index + 1],
        };
    }
    without_empty(nodes)
}

/// Leads edges past the nodes that only go on to a later one.
fn without_empty(mut nodes: Vec<Node>) -> Vec<Node> {
    let skipped = |index: usize, node: &Node| match node.successors[..] {
        [next] if node.size == 0 && !node.is_header && next > index => Some(next),
        _ => None,
    };
    let mut remaining = nodes.iter().enumerate().filter(|(index, node)| skipped(*index, node).is_none()).count();
    let mut numbers = vec![remaining; nodes.len() + 1];
    for (index, node) in nodes.iter().enumerate().rev() {
        remaining -= usize::from(skipped(index, node).is_none());
        numbers[index] = skipped(index, node).map_or(remaining, |next| numbers[next]);
    }
    let mut indices = 0..;
    nodes.retain(|node| indices.next().is_some_and(|index| skipped(index, node).is_none()));
    nodes.iter_mut().flat_map(|node| &mut node.successors).for_each(|successor| *successor = numbers[*successor]);
    nodes
}

//! The tree of constructs, with searches towards its root that take logarithmic time.

use wavesmith_ir::{Body, Op, Value, ValueMap};

struct Node {
    marker: Value,
    closer: Value,
    depth: u32,
    parent: u32,
    /// An ancestor, chosen as in a skew-binary list so that any other is a few jumps away.
    jump: u32,
    /// The innermost loop that is this construct or lies around it.
    innermost_loop: Value,
}

pub struct Nest {
    /// The first stands for the whole body.
    nodes: Vec<Node>,
    /// A marker lies outside its construct, and a closer inside.
    around: ValueMap<u32>,
}

impl Nest {
    pub fn new(body: &Body) -> Nest {
        let none = Value::NONE;
        let mut nodes = vec![Node { marker: none, closer: none, depth: 0, parent: 0, jump: 0, innermost_loop: none }];
        let mut around = Vec::with_capacity(body.len());
        let mut current = 0;
        for (at, inst) in body.iter() {
            around.push(current);
            match inst.op {
                Op::Block | Op::If | Op::Loop => {
                    let parent = &nodes[current as usize];
                    let far = &nodes[parent.jump as usize];
                    let even = parent.depth - far.depth == far.depth - nodes[far.jump as usize].depth;
                    nodes.push(Node {
                        marker: at,
                        closer: inst.partner(),
                        depth: parent.depth + 1,
                        parent: current,
                        jump: if even { far.jump } else { current },
                        innermost_loop: if inst.op == Op::Loop { at } else { parent.innermost_loop },
                    });
                    current = nodes.len() as u32 - 1;
                }
                Op::End | Op::Continue => current = nodes[current as usize].parent,
                _ => {}
            }
        }
        Nest { nodes, around: ValueMap(around) }
    }

    fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    fn outermost_closed_node(&self, inner: Value, later: Value) -> Option<&Node> {
        let closed = |index: u32| Some(self.node(index)).filter(|node| node.closer < later);
        let mut node = closed(self.around[inner])?;
        while let Some(parent) = closed(node.parent) {
            node = closed(node.jump).unwrap_or(parent);
        }
        Some(node)
    }

    /// The outermost construct around `inner` that ends before `later`.
    pub fn outermost_closed(&self, inner: Value, later: Value) -> Option<Value> {
        self.outermost_closed_node(inner, later).map(|node| node.marker)
    }

    /// The innermost loop around both an instruction and one that is no earlier.
    pub fn loop_around_both(&self, earlier: Value, later: Value) -> Option<Value> {
        let common = self.outermost_closed_node(earlier, later).map_or(self.around[earlier], |node| node.parent);
        Some(self.node(common).innermost_loop).filter(|&marker| marker != Value::NONE)
    }
}

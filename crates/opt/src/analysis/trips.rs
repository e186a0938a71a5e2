//! Counts a loop's rounds by evaluating its exit conditions.

use smallvec::SmallVec;
use wavesmith_ir::{Body, Class, Op, Value, eval};

/// The most instructions that one exit condition may depend on.
const MAX_SLICE: usize = 48;
/// The most exits of one loop that are looked at.
const MAX_EXITS: usize = 8;

/// The `if`s that stand directly in a loop. Each is tested in every round, and leaves the loop when it holds.
pub fn exits(body: &Body, marker: Value) -> impl Iterator<Item = Value> {
    let after = move |&at: &Value| {
        let last = if matches!(body[at].op, Op::Block | Op::If | Op::Loop) { body[at].partner() } else { at };
        (last < body[marker].partner()).then(|| last.next())
    };
    std::iter::successors(Some(marker.next()), after).filter(|&at| body[at].op == Op::If).take(MAX_EXITS)
}

/// The most times that a loop takes its back edge, if that is known and at most `limit`.
///
/// `outside` gives the bits of constants, and of those values from before the loop that are known.
pub fn trip_count(
    body: &Body,
    marker: Value,
    limit: u32,
    mut outside: impl FnMut(Value) -> Option<u64>,
) -> Option<u32> {
    let mut best = None;
    for exit in exits(body, marker) {
        let slice = Slice::of(body, marker, body[exit].condition(), &mut outside);
        best = slice.and_then(|slice| slice.first_true(body, best.unwrap_or(limit))).or(best);
    }
    best
}

/// The constant by which `value` grows in each round.
pub fn step(body: &Body, marker: Value, value: Value) -> Option<u64> {
    let split = |value: Value| match body[value].op {
        Op::Add => body.constant(body[value].right()).map(|constant| (body[value].left(), constant)),
        _ => None,
    };
    let param = split(value).map_or(value, |(base, _)| base);
    if body[param].op != Op::Param || body.owner(param) != marker {
        return None;
    }
    split(body.incoming(param).last()?).filter(|&(base, _)| base == param).map(|(_, step)| step)
}

struct Node {
    value: Value,
    bits: Option<u64>,
    role: Role,
}

#[derive(Clone, Copy)]
enum Role {
    Fixed,
    /// With the node that gives its next value.
    Param(usize),
    /// With the nodes of its operands.
    Computed([usize; 3]),
}

/// A condition and all that it depends on, in the body's order.
struct Slice {
    nodes: SmallVec<[Node; 8]>,
    condition: usize,
}

impl Slice {
    fn of(
        body: &Body,
        marker: Value,
        condition: Value,
        outside: &mut impl FnMut(Value) -> Option<u64>,
    ) -> Option<Slice> {
        let is_outside = |value: Value| value < marker || body[value].op.class() == Class::Floating;
        let is_param = |value: Value| body[value].op == Op::Param && body.owner(value) == marker;
        let is_computed = |value: Value| {
            let op = body[value].op;
            !is_outside(value) && op.class() == Class::Pure && !matches!(op, Op::Builtin | Op::Length)
        };
        let edges =
            |param: Value| [marker, body[marker].partner()].map(|edge| body.uses(&body[edge])[body[param].position()]);

        let mut values = SmallVec::<[Value; 8]>::from_slice(&[condition]);
        let mut visited = 0;
        while let Some(&value) = values.get(visited) {
            visited += 1;
            let inputs = match value {
                _ if is_param(value) => &[edges(value)[1]],
                _ if is_computed(value) => body[value].operands(),
                _ => &[],
            };
            for &input in inputs {
                if !values.contains(&input) {
                    values.push(input);
                }
            }
            if values.len() > MAX_SLICE {
                return None;
            }
        }
        values.sort_unstable();

        let position = |value: Value| values.partition_point(|&other| other < value);
        let node = |&value: &Value| {
            let (bits, role) = if is_param(value) {
                let [first, next] = edges(value);
                (outside(first), Role::Param(position(next)))
            } else if is_computed(value) {
                let operands = body[value].operands();
                (None, Role::Computed([0, 1, 2].map(|n| position(operands[n.min(operands.len() - 1)]))))
            } else {
                (if is_outside(value) { outside(value) } else { None }, Role::Fixed)
            };
            Node { value, bits, role }
        };
        Some(Slice { nodes: values.iter().map(node).collect(), condition: position(condition) })
    }

    /// The first round, counting from 0, in which the condition is sure to hold.
    fn first_true(mut self, body: &Body, limit: u32) -> Option<u32> {
        let mut next = SmallVec::<[(usize, Option<u64>); 4]>::new();
        // A part of an `or` may be unknown in every round but the last.
        let may_become_known = body[self.nodes[self.condition].value].op == Op::Or;
        for round in 0..=limit {
            for index in 0..self.nodes.len() {
                if let Role::Computed(operands) = self.nodes[index].role {
                    let operands = operands.map(|operand| self.nodes[operand].bits);
                    self.nodes[index].bits = evaluate(body, self.nodes[index].value, operands);
                }
            }
            match self.nodes[self.condition].bits {
                Some(1) => return Some(round),
                None if !may_become_known => return None,
                _ => {}
            }
            next.extend(self.nodes.iter().enumerate().filter_map(|(index, node)| match node.role {
                Role::Param(from) if self.nodes[from].bits != node.bits => Some((index, self.nodes[from].bits)),
                _ => None,
            }));
            if next.is_empty() {
                return None;
            }
            for (index, bits) in next.drain(..) {
                self.nodes[index].bits = bits;
            }
        }
        None
    }
}

/// An instruction's result, if the operands that are known decide it.
fn evaluate(body: &Body, value: Value, operands: [Option<u64>; 3]) -> Option<u64> {
    let inst = &body[value];
    match (inst.op, operands) {
        (_, [Some(a), Some(b), Some(c)]) => {
            Some(eval(inst.op, inst.aux, inst.ty, body.ty(inst.operands()[0]), [a, b, c]))
        }
        (Op::Select, [Some(condition), a, b]) => [b, a][condition as usize],
        (Op::And, _) if operands.contains(&Some(0)) => Some(0),
        (Op::Or, _) if operands.contains(&Some(inst.ty.mask())) => Some(inst.ty.mask()),
        _ => None,
    }
}

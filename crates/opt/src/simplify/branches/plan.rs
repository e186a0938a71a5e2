//! Decides what becomes of each break, `if` and block.

use wavesmith_ir::{Body, Class, Flags, Function, Inst, Op, Space, Value, ValueMap};

use super::BranchPolicy;
use super::threading::{Reach, following, next_break};

/// The most work, selects included, that is done on both sides of an `if` instead of branching.
const MAX_SPECULATED: u32 = 16;
/// The most breaks that one is threaded through, since each is followed when it is written.
const MAX_THREADED: u8 = 24;
/// The cost of what must not run unless control reaches it.
const PINNED: u32 = u32::MAX;

/// Two values for each control instruction, which keeps the table small:
///
/// | On a | First | Second |
/// |---|---|---|
/// | `Break` | The break that takes over from it | The block that it leaves in the end |
/// | `Block` | Its first break | The construct directly around its last break |
/// | `If` | Itself for a select, or the block for an inversion | The end of an inverted sequence |
/// | Closer | The construct around the one that it closes | |
#[derive(Clone, Copy)]
struct Note(Value, Value);

pub struct Plan {
    notes: ValueMap<Note>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    Keep,
    /// The `if` and the rest of its sequence both run, and selects choose what their one break passes.
    Select,
    /// The `if` and the rest of its sequence change places, so that control falls out of `block`.
    Invert {
        block: Value,
        sequence_end: Value,
    },
}

/// The rest of a sequence: the cost of running all of it, and if that is finite, the one block that it leaves.
#[derive(Clone, Copy)]
struct Tail {
    cost: u32,
    target: Value,
    passed: u32,
}

const PINNED_TAIL: Tail = Tail { cost: PINNED, target: Value::NONE, passed: 0 };

impl Plan {
    pub fn new(function: &Function, policy: &BranchPolicy) -> Plan {
        let body = &function.body;
        let mut plan = Plan { notes: ValueMap::new(body, Note(Value::NONE, Value::NONE)) };
        let cost = |inst: &Inst| speculation_cost(function, policy, inst);
        plan.thread_breaks(body, cost);
        plan.choose_selects(body, cost);
        plan.place_blocks(body);
        plan
    }

    /// Whether any break is threaded, any `if` replaced or any block narrowed.
    pub fn changes_control(&self, body: &Body) -> bool {
        body.iter().any(|(at, inst)| match inst.op {
            Op::Break => self.next_break(at).is_some(),
            Op::If => self.treatment(at) != Treatment::Keep || body.constant(inst.condition()).is_some(),
            Op::Block => !following(body, at).is_some_and(|first| {
                matches!(body[first].op, Op::Block | Op::If | Op::Loop) && self.first_break(at) < body[first].partner()
            }),
            _ => false,
        })
    }

    /// The break that takes over from a threaded one.
    pub fn next_break(&self, branch: Value) -> Option<Value> {
        Some(self.notes[branch].0).filter(|&next| next != Value::NONE)
    }

    /// The block that a break leaves in the end.
    fn target(&self, branch: Value) -> Value {
        self.notes[branch].1
    }

    /// The first break that leaves a block after threading, or `NONE`, which is later than any value.
    pub fn first_break(&self, block: Value) -> Value {
        self.notes[block].0
    }

    /// The construct directly around a block's last break.
    fn last_break_in(&mut self, block: Value) -> &mut Value {
        &mut self.notes[block].1
    }

    pub fn treatment(&self, test: Value) -> Treatment {
        match self.notes[test] {
            Note(Value::NONE, _) => Treatment::Keep,
            Note(block, _) if block == test => Treatment::Select,
            Note(block, sequence_end) => Treatment::Invert { block, sequence_end },
        }
    }

    fn thread_breaks(&mut self, body: &Body, cost: impl Fn(&Inst) -> u32) {
        let mut loops = Vec::new();
        let mut last_pinned = Value(0);
        for (at, inst) in body.iter() {
            match inst.op {
                Op::Loop => loops.push(at),
                Op::Continue => (_, last_pinned) = (loops.pop(), at),
                // A loop's exits stay with the block around it, which takes only what the loop computes.
                Op::Break if loops.last().is_some_and(|&inner| inner > inst.partner()) => self.notes[at].1 = at,
                Op::End if body[inst.partner()].op == Op::Block => {
                    // A condition that costs little is better computed than branched on.
                    let reach = if last_pinned > inst.partner() { Reach::ThroughTest } else { Reach::Adjacent };
                    for branch in body.breaks(inst.partner()) {
                        if self.notes[branch].1 != branch {
                            self.notes[branch].0 = next_break(body, branch, reach).unwrap_or(Value::NONE);
                        }
                    }
                }
                _ if cost(inst) == PINNED => last_pinned = at,
                _ => {}
            }
        }
    }

    fn choose_selects(&mut self, body: &Body, cost: impl Fn(&Inst) -> u32) {
        let mut tail = PINNED_TAIL;
        let mut after_constructs = Vec::new();
        let mut threaded = ValueMap::new(body, 0);
        for (at, inst) in body.iter().rev() {
            match inst.op {
                Op::Break => {
                    match self.next_break(at) {
                        Some(next) if threaded[next] < MAX_THREADED => threaded[at] = threaded[next] + 1,
                        _ => self.notes[at].0 = Value::NONE,
                    }
                    let target = self.next_break(at).map_or(inst.partner(), |next| self.target(next));
                    self.notes[at].1 = target;
                    let passed = body.params(body[target].partner()).take(MAX_SPECULATED as usize + 1).len();
                    tail = Tail { cost: 0, target, passed: passed as u32 };
                }
                Op::End => after_constructs.push(std::mem::replace(&mut tail, PINNED_TAIL)),
                Op::Loop | Op::Continue => tail = PINNED_TAIL,
                Op::If => {
                    let rest = after_constructs.pop().unwrap_or(PINNED_TAIL);
                    let cost = tail.cost.saturating_add(rest.cost).saturating_add(tail.passed);
                    if cost <= MAX_SPECULATED && tail.target == rest.target {
                        self.notes[at].0 = at;
                        tail.cost = cost;
                    } else {
                        tail = PINNED_TAIL;
                    }
                }
                Op::Block => {
                    let rest = after_constructs.pop().unwrap_or(PINNED_TAIL);
                    if tail.target == at {
                        tail = Tail { cost: tail.cost.saturating_add(rest.cost), ..rest };
                    }
                }
                _ => tail.cost = tail.cost.saturating_add(cost(inst)),
            }
        }
    }

    /// Finds each block's first break, and inverts the `if`s around its last one.
    fn place_blocks(&mut self, body: &Body) {
        let mut current = Value::NONE;
        let mut next = Value(0);
        let mut reachable = true;
        while let Some(inst) = body.insts.get(next.index()) {
            let at = next;
            next = at.next();
            match inst.op {
                Op::Block | Op::If | Op::Loop if !reachable => next = inst.partner().next(),
                // While a construct is open, the note on its closer names the construct around it.
                Op::Block | Op::If | Op::Loop => self.notes[inst.partner()].0 = std::mem::replace(&mut current, at),
                Op::Break if reachable => {
                    let target = self.target(at);
                    self.notes[target].0 = self.first_break(target).min(at);
                    *self.last_break_in(target) = current;
                    reachable = false;
                }
                Op::End | Op::Continue => {
                    let marker = inst.partner();
                    current = self.notes[at].0;
                    reachable = match body[marker].op {
                        Op::If => true,
                        Op::Block => self.first_break(marker) != Value::NONE,
                        _ => false,
                    };
                    if reachable && body[marker].op == Op::Block {
                        self.invert_towards_last_break(body, marker);
                    }
                }
                _ => {}
            }
        }
    }

    fn invert_towards_last_break(&mut self, body: &Body, block: Value) {
        let parent = |plan: &Plan, construct: Value| plan.notes[body[construct].partner()].0;
        let innermost = *self.last_break_in(block);
        let mut construct = innermost;
        while construct != block {
            let is_clear = match body[construct].op {
                Op::If => !matches!(self.treatment(construct), Treatment::Invert { .. }),
                Op::Block => self.first_break(construct) == Value::NONE,
                _ => false,
            };
            if !is_clear {
                return;
            }
            construct = parent(self, construct);
        }
        construct = innermost;
        while construct != block {
            let around = parent(self, construct);
            if body[construct].op == Op::If && self.treatment(construct) == Treatment::Keep {
                self.notes[construct] = Note(block, body[around].partner());
            }
            construct = around;
        }
    }
}

/// What it costs to run an instruction in lanes that don't need it.
fn speculation_cost(function: &Function, policy: &BranchPolicy, inst: &Inst) -> u32 {
    let body = &function.body;
    match inst.op {
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem if body.constant(inst.right()).is_none() => MAX_SPECULATED,
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::FDiv | Op::Sqrt | Op::Rsqrt => 6,
        Op::Builtin | Op::Bitcast | Op::Copy => 0,
        // A load from a fixed place is one scalar load. Any other may be a gather, or guarded for a reason.
        Op::Load if body.constant(inst.offset()).is_some() && !inst.flags.has(Flags::VOLATILE) => {
            let Some(region) = body.region_of(inst).map(|region| &function.regions[region]) else { return PINNED };
            let start = inst.displacement().wrapping_add(body[inst.offset()].bits() as u32);
            let is_inside = u64::from(start) + u64::from(inst.ty.bytes()) <= region.size.into();
            match region.space {
                Space::Buffer { .. } if policy.checked_bounds => 3,
                Space::Push | Space::Constant(_) if is_inside => 1,
                _ => PINNED,
            }
        }
        _ => match inst.op.class() {
            Class::Floating | Class::Control => 0,
            Class::Pure => 1,
            Class::Pinned | Class::Effect => PINNED,
        },
    }
}

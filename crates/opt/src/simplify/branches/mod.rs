//! Simplifies control flow, towards the shapes that cost a SIMD machine least.
//!
//! - A break that only leads to another goes to that one's block.
//! - An `if` whose two sides are cheap and free of effects becomes selects.
//! - `block { if c { A; break } B; break outer }` becomes `if !c { B; break outer } A`, which gives loops the form
//!   `block { loop { ...; if c { break }; ...; continue } }`.
//! - A block starts just before its first break, so what comes earlier stays visible after it.
//! - A condition is known inside its `if` and after it.
//! - A loop that treats its first round specially is rotated so that it needn't.
//!
//! [`plan`] decides, and this file follows each path through the old body to write the new one.

mod conditions;
mod first_round;
mod plan;
mod threading;

use wavesmith_ir::{Body, Builder, Label, Op, Rewriter, Ty, Value, Values};

use self::conditions::Conditions;
use self::plan::{Plan, Treatment};
use crate::Analysed;

/// What [`branches`] may assume about the target.
#[derive(Clone, Copy, Debug)]
pub struct BranchPolicy {
    /// A load from a buffer can't fault, so it may run where the kernel would have skipped it.
    pub checked_bounds: bool,
}

/// Threads, inverts and removes branches.
pub fn branches(function: &mut Analysed, builder: &mut Builder, policy: &BranchPolicy) -> bool {
    if !function.body.insts.iter().any(|inst| matches!(inst.op, Op::If | Op::Block)) {
        return false;
    }
    let plan = Plan::new(function, policy);
    let body = &function.body;
    let has_work = plan.changes_control(body) || conditions::any_known(body);
    if has_work {
        rewrite(&mut function.edit().body, builder, plan);
    }
    first_round::rotate_loops(function, builder) | has_work
}

fn rewrite(body: &mut Body, builder: &mut Builder, plan: Plan) {
    let rewriter = Rewriter::new(body, builder);
    let mut writer = Writer { rewriter, plan, frames: Vec::new(), arms: Vec::new(), conditions: Conditions::default() };
    let mut next = Some(Value(0));
    while let Some(at) = next.and_then(|next| writer.rewriter.seek(next)) {
        next = writer.step(at);
    }
    builder.finish(body);
}

/// An old construct that control is inside.
#[derive(Clone, Copy)]
struct Frame {
    marker: Value,
    kind: Kind,
    /// How much was known about conditions when the new construct opened.
    known_before: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A block that has needed no new block so far.
    Pending,
    Block(Label),
    Loop,
    /// With the new condition.
    If(Value),
    /// The rest of an `if`'s sequence, in a new `if` on the opposite of this condition.
    Inverted(Value),
    /// The first side of a select on this condition.
    Taken(Value),
    /// The second side. What the first passes is the last of the writer's `arms`.
    NotTaken(Value),
}

struct Writer<'a> {
    rewriter: Rewriter<'a>,
    plan: Plan,
    frames: Vec<Frame>,
    arms: Vec<Values>,
    conditions: Conditions,
}

impl Writer<'_> {
    /// Writes one instruction, and returns where to go on. It never meets an `End`: the break before deals with that.
    fn step(&mut self, at: Value) -> Option<Value> {
        let inst = self.rewriter.old[at];
        match inst.op {
            Op::Block => self.enter(at, Kind::Pending),
            Op::If => return Some(self.test(at)),
            Op::Break => return self.leave(at),
            Op::Loop => {
                self.open_blocks(inst.partner(), Value::NONE);
                self.enter(at, Kind::Loop);
                self.rewriter.copy(at);
            }
            Op::Continue => {
                let next = self.arguments(at);
                return self.close(&next);
            }
            _ => {
                let mut inst = self.rewriter.mapped(at);
                if conditions::reads_booleans(&inst) {
                    inst.operands_mut().iter_mut().for_each(|operand| *operand = self.refined(*operand));
                }
                let value = self.rewriter.new.push(inst);
                self.rewriter.set(at, value);
            }
        }
        Some(at.next())
    }

    /// A constant in place of a new boolean whose value is known here.
    fn refined(&mut self, value: Value) -> Value {
        let new = &mut *self.rewriter.new;
        let known = if new.ty(value) == Ty::Bool { self.conditions.get(new.body(), value) } else { None };
        known.map_or(value, |holds| new.bool(holds))
    }

    fn arguments(&mut self, branch: Value) -> Values {
        let mut arguments = self.rewriter.arguments(branch);
        arguments.iter_mut().for_each(|argument| *argument = self.refined(*argument));
        arguments
    }

    fn enter(&mut self, marker: Value, kind: Kind) {
        self.frames.push(Frame { marker, kind, known_before: self.conditions.mark() });
    }

    fn learn(&mut self, condition: Value, holds: bool) {
        self.conditions.learn(self.rewriter.new.body(), condition, holds);
    }

    /// Opens the pending blocks, but for `except`, that a construct reaching to `end` may break out of.
    fn open_blocks(&mut self, mut end: Value, except: Value) {
        let mut outermost = self.frames.len();
        let mut needed = Values::new();
        for (index, frame) in self.frames.iter().enumerate().rev().take_while(|(_, frame)| frame.kind == Kind::Pending)
        {
            if frame.marker != except && self.plan.first_break(frame.marker) < end {
                (outermost, end) = (index, self.rewriter.old[frame.marker].partner());
                needed.push(frame.marker);
            }
        }
        for frame in &mut self.frames[outermost..] {
            if needed.last() == Some(&frame.marker) {
                needed.pop();
                frame.kind = Kind::Block(self.rewriter.new.begin_block());
                frame.known_before = self.conditions.mark();
            }
        }
    }

    fn test(&mut self, at: Value) -> Value {
        let inst = self.rewriter.old[at];
        let (inside, after) = (at.next(), inst.partner().next());
        let condition = self.rewriter.get(inst.condition());
        if let Some(holds) = self.conditions.get(self.rewriter.new.body(), condition) {
            return if holds { inside } else { after };
        }
        let (kind, holds) = match self.plan.treatment(at) {
            Treatment::Select => (Kind::Taken(condition), true),
            Treatment::Keep => {
                self.open_blocks(inst.partner(), Value::NONE);
                self.rewriter.new.begin_if(condition);
                (Kind::If(condition), true)
            }
            Treatment::Invert { block, sequence_end } => {
                let opposite = self.rewriter.new.not(condition);
                // The builder may know the opposite of a comparison that it doesn't know itself.
                if let Some(fails) = self.rewriter.new.known(opposite) {
                    return if fails == 0 { inside } else { after };
                }
                self.open_blocks(sequence_end, block);
                self.rewriter.new.begin_if(opposite);
                (Kind::Inverted(condition), false)
            }
        };
        self.enter(at, kind);
        self.learn(condition, holds);
        if holds { inside } else { after }
    }

    fn leave(&mut self, mut branch: Value) -> Option<Value> {
        let old = self.rewriter.old;
        let mut arguments = self.arguments(branch);
        while let Some(next) = self.plan.next_break(branch) {
            self.rewriter.set_params(old[old[branch].partner()].partner(), &arguments);
            (branch, arguments) = (next, self.arguments(next));
        }
        let target = old[branch].partner();
        loop {
            let frame = self.frames.last_mut()?;
            match frame.kind {
                Kind::Pending if frame.marker == target => {
                    self.frames.pop();
                    self.rewriter.set_params(old[target].partner(), &arguments);
                    return Some(old[target].partner().next());
                }
                Kind::Pending => {}
                Kind::Taken(condition) => {
                    frame.kind = Kind::NotTaken(condition);
                    let after = old[frame.marker].partner().next();
                    self.conditions.forget_since(frame.known_before);
                    self.learn(condition, false);
                    self.arms.push(arguments);
                    return Some(after);
                }
                Kind::NotTaken(condition) => {
                    self.conditions.forget_since(frame.known_before);
                    self.rewriter.new.origin = old.origins[frame.marker.index()];
                    for (argument, taken) in arguments.iter_mut().zip(self.arms.pop()?) {
                        *argument = self.rewriter.new.select(condition, taken, *argument);
                    }
                }
                _ => break,
            }
            self.frames.pop();
        }
        let position = self.frames.partition_point(|frame| frame.marker < target);
        let Kind::Block(label) = self.frames[position].kind else { unreachable!("a block opens before its breaks") };
        self.rewriter.new.break_to(label, &arguments);
        self.close(&[])
    }

    /// Closes constructs until control can go on. `next` is for the back edge, if the innermost is a loop.
    fn close(&mut self, next: &[Value]) -> Option<Value> {
        loop {
            let Frame { marker, kind, known_before } = self.frames.pop()?;
            let closer = self.rewriter.old[marker].partner();
            if kind != Kind::Pending {
                self.conditions.forget_since(known_before);
            }
            match kind {
                Kind::If(condition) | Kind::Inverted(condition) => {
                    let holds = kind == Kind::Inverted(condition);
                    self.rewriter.new.end_if();
                    self.learn(condition, holds);
                    return Some(if holds { marker.next() } else { closer.next() });
                }
                Kind::Block(_) => {
                    let results = self.rewriter.new.end_block();
                    if self.rewriter.new.is_reachable() {
                        self.rewriter.set_params(closer, &results);
                        return Some(closer.next());
                    }
                }
                Kind::Loop => self.rewriter.new.end_loop(next),
                Kind::Pending | Kind::Taken(_) | Kind::NotTaken(_) => {}
            }
        }
    }
}

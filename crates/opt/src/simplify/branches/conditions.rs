//! What is known about booleans from the `if`s that control has entered or passed.

use rustc_hash::FxHashMap;
use wavesmith_ir::{Body, Inst, Op, Ty, Value};

/// How far a condition is taken apart into the operands of `and` and `or`.
const MAX_DEPTH: u32 = 3;

/// A comparison and its operands, or `Copy` and any other boolean twice. A boolean and its complement have the same
/// one, so learning either decides both.
pub type Question = (Op, Value, Value);

/// The question behind a boolean, and the answer for which the boolean is true.
pub fn question(body: &Body, value: Value) -> (Question, bool) {
    let inst = &body[value];
    let itself = ((Op::Copy, value, value), true);
    let &[a, b] = inst.operands() else { return itself };
    match inst.op {
        Op::Eq | Op::FEq | Op::ULt | Op::SLt => ((inst.op, a, b), true),
        Op::Ne => ((Op::Eq, a, b), false),
        Op::FNe => ((Op::FEq, a, b), false),
        Op::ULe => ((Op::ULt, b, a), false),
        Op::SLe => ((Op::SLt, b, a), false),
        Op::Xor if body.constant(b) == Some(1) => ((Op::Copy, a, a), false),
        _ => itself,
    }
}

/// Whether an instruction is one that a known boolean operand would fold.
pub fn reads_booleans(inst: &Inst) -> bool {
    inst.op == Op::Select || inst.ty == Ty::Bool && matches!(inst.op, Op::And | Op::Or | Op::Xor)
}

/// Whether any boolean is used where an `if` has already decided it.
pub fn any_known(body: &Body) -> bool {
    let mut conditions = Conditions::default();
    let mut marks = Vec::new();
    for inst in &body.insts {
        if inst.op == Op::If || inst.op.has_list() || reads_booleans(inst) {
            let is_variable = |value: Value| body.ty(value) == Ty::Bool && body[value].op != Op::Const;
            if body.uses(inst).iter().any(|&used| is_variable(used) && conditions.get(body, used).is_some()) {
                return true;
            }
        }
        match inst.op {
            Op::Block | Op::Loop => marks.push(conditions.mark()),
            Op::If => {
                marks.push(conditions.mark());
                conditions.learn(body, inst.condition(), true);
            }
            Op::End | Op::Continue => {
                conditions.forget_since(marks.pop().unwrap_or(0));
                if body[inst.partner()].op == Op::If {
                    conditions.learn(body, body[inst.partner()].condition(), false);
                }
            }
            _ => {}
        }
    }
    false
}

/// Answers are forgotten in the reverse of the order they were learnt.
#[derive(Default)]
pub struct Conditions {
    answers: FxHashMap<Question, bool>,
    learnt: Vec<Question>,
}

impl Conditions {
    pub fn get(&self, body: &Body, value: Value) -> Option<bool> {
        if let Some(bits) = body.constant(value) {
            return Some(bits != 0);
        }
        let (question, when) = question(body, value);
        self.answers.get(&question).map(|&answer| answer == when)
    }

    pub fn learn(&mut self, body: &Body, value: Value, holds: bool) {
        self.learn_parts(body, value, holds, MAX_DEPTH);
    }

    fn learn_parts(&mut self, body: &Body, value: Value, holds: bool, depth: u32) {
        let (question, when) = question(body, value);
        if self.answers.contains_key(&question) {
            return;
        }
        let answer = holds == when;
        self.answers.insert(question, answer);
        self.learnt.push(question);
        if let (Op::Copy, whole, _) = question
            && depth > 0
            && body[whole].op == if answer { Op::And } else { Op::Or }
        {
            for &part in body[whole].operands() {
                self.learn_parts(body, part, answer, depth - 1);
            }
        }
    }

    pub fn mark(&self) -> usize {
        self.learnt.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for question in self.learnt.drain(mark..) {
            self.answers.remove(&question);
        }
    }
}

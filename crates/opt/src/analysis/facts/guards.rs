//! What the conditions that lead to a place say of values there.

use smallvec::SmallVec;
use wavesmith_ir::{Body, Builtin, Class, Inst, Op, Ty, Value};

use super::transfer::transfer;
use super::walk::Walk;
use super::{Fact, Int};

/// How many parts of one condition are looked at.
const CONDITION_PARTS: usize = 16;
/// How many of the latest guards are searched for one that orders two values.
const ORDERING_GUARDS: usize = 16;
/// How many instructions are evaluated again for one value.
const REVISITS: u32 = 24;

/// A fact that a condition has replaced.
pub(super) struct Guard {
    /// The marker after which the condition is known.
    since: Value,
    pub value: Value,
    replaced: Fact,
}

/// An integer comparison that holds.
#[derive(Clone, Copy)]
pub(super) struct Relation {
    pub op: Op,
    pub left: Value,
    pub right: Value,
}

impl Relation {
    /// What it means that `condition` is `holds`, if it is an integer comparison.
    pub fn of(condition: &Inst, holds: bool) -> Option<Relation> {
        let opposite = match condition.op {
            Op::Eq => Op::Ne,
            Op::Ne => Op::Eq,
            Op::ULt => Op::ULe,
            Op::ULe => Op::ULt,
            Op::SLt => Op::SLe,
            Op::SLe => Op::SLt,
            _ => return None,
        };
        let [left, right] = condition.sides();
        Some(if holds {
            Relation { op: condition.op, left, right }
        } else {
            Relation { op: opposite, left: right, right: left }
        })
    }
}

/// Calls `visit` with the booleans whose values follow from `condition` being `holds`, itself included.
pub(super) fn implied(body: &Body, condition: Value, holds: bool, mut visit: impl FnMut(Value, bool)) {
    let mut pending = SmallVec::<[(Value, bool); 8]>::from_slice(&[(condition, holds)]);
    for _ in 0..CONDITION_PARTS {
        let Some((part, holds)) = pending.pop() else { return };
        visit(part, holds);
        let inst = &body[part];
        match (inst.op, holds) {
            (Op::And, true) | (Op::Or, false) => pending.extend(inst.sides().map(|side| (side, holds))),
            (Op::Xor, _) if body.constant(inst.right()) == Some(1) => pending.push((inst.left(), !holds)),
            _ => {}
        }
    }
}

impl Walk<'_> {
    pub fn assume(&mut self, since: Value, condition: Value, holds: bool) {
        let body = self.body;
        implied(body, condition, holds, |part, holds| {
            self.refine(since, part, Int::exactly(1, holds.into()));
            if let Some(Relation { op, left, right }) = Relation::of(&body[part], holds)
                && let Some(known) = Int::given(op, self.current(left), self.current(right))
            {
                self.refine_with_source(since, left, known.0);
                self.refine_with_source(since, right, known.1);
            }
        });
    }

    fn refine(&mut self, since: Value, value: Value, int: Int) -> bool {
        let is_news = *self.current(value) != int && self.body[value].op != Op::Const && !self.steers_a_scan(value);
        if is_news {
            let fact = self.intern(int);
            let replaced = std::mem::replace(&mut self.facts.entries[value].current, fact);
            self.guards.push(Guard { since, value, replaced });
        }
        is_news
    }

    /// Whether `value` is the lane's number, or one operation on it and a constant, in a kernel with an expanded scan.
    /// Such a scan passes partial results through inactive lanes, where guards don't hold, so they must not refine it.
    fn steers_a_scan(&self, value: Value) -> bool {
        let is_lane = |inst: &Inst| inst.op == Op::Builtin && inst.builtin() == Builtin::Lane;
        let inst = &self.body[value];
        let is_step = matches!(*inst.operands(), [a, b] if is_lane(&self.body[a]) && self.body[b].op == Op::Const);
        (is_lane(inst) || is_step)
            && *self.has_scans.get_or_init(|| self.body.insts.iter().any(|inst| inst.op == Op::Active))
    }

    /// Refines `value`, and its operand if the operation can be undone.
    fn refine_with_source(&mut self, since: Value, value: Value, int: Int) {
        if !self.refine(since, value, int) {
            return;
        }
        let inst = &self.body[value];
        let (source, undone) = match inst.op {
            Op::Add if self.body[inst.right()].op == Op::Const => {
                (inst.left(), transfer(Op::Sub, int.width, &int, self.current(inst.right())))
            }
            Op::Shl | Op::Mul
                if inst.ty == Ty::I32
                    && let Some(factor @ 1..) = self.body.constant_factor(inst)
                    && self.current(inst.left()).max <= u64::from(u32::MAX) / factor =>
            {
                (inst.left(), Int::between(int.width, 0, int.max / factor))
            }
            Op::Zext | Op::Sext => (inst.input(), transfer(Op::Trunc, self.body.ty(inst.input()).bits(), &int, &int)),
            _ => return,
        };
        if let Some(both) = undone.meet(self.current(source)) {
            self.refine(since, source, both);
        }
    }

    pub fn forget_guards_from(&mut self, marker: Value) {
        while let Some(guard) = self.guards.pop_if(|guard| guard.since >= marker) {
            self.facts.entries[guard.value].current = guard.replaced;
        }
    }

    /// Improves on `known` for `a - b` under a guard that `b` is at most `a`, which ranges alone can't express.
    pub fn ordered_difference(&self, sub: &Inst, known: &Int) -> Option<Int> {
        let [a, b] = sub.sides();
        let conditions = self.guards.iter().rev().take(ORDERING_GUARDS).map(|guard| guard.value);
        let mut relations =
            conditions.filter_map(|value| Relation::of(&self.body[value], self.current(value).min == 1));
        let Relation { op, .. } = relations.find(|relation| (relation.left, relation.right) == (b, a))?;
        let (a, b) = (self.current(a), self.current(b));
        let most = match op {
            Op::ULt | Op::ULe => a.max.checked_sub(b.min)?,
            Op::SLt | Op::SLe => u64::try_from(i128::from(a.signed_max) - i128::from(b.signed_min)).ok()?,
            _ => return None,
        };
        known.meet(&Int::between(known.width, matches!(op, Op::ULt | Op::SLt).into(), most))
    }

    /// What is known of an access's offset plus its displacement.
    pub fn offset(&mut self, access: &Inst) -> Fact {
        let (offset, displacement) = (access.offset(), Int::exactly(32, access.displacement().into()));
        let displaced =
            |int: &Int| if displacement.max == 0 { *int } else { transfer(Op::Add, 32, int, &displacement) };
        let mut whole = displaced(self.current(offset));
        let size = self.body.region_of(access).map_or(0, |region| self.function.regions[region].size);
        let bytes = u64::from(self.body.accessed_bytes(access));
        let is_worth_improving = |whole: &Int| size != 0 && whole.max + bytes > size.into() && !self.guards.is_empty();
        if is_worth_improving(&whole) {
            // Value numbering and hoisting often leave an offset outside the guard that bounds it.
            let revisited = self.revisit(offset, Value::NONE, &mut { REVISITS });
            whole = displaced(&revisited);
            if is_worth_improving(&whole) {
                whole = displaced(&self.through_guarded_sums(offset, revisited));
            }
        }
        if whole == *self.current(offset) { self.facts.entries[offset].current } else { self.intern(whole) }
    }

    /// Evaluates an integer from its operands under the present guards. The walk has not reached `unseen` or what
    /// follows it.
    pub fn revisit(&self, value: Value, unseen: Value, fuel: &mut u32) -> Int {
        let inst = &self.body[value];
        let known = match inst.op {
            Op::Const => return Int::exactly(inst.ty.bits(), inst.bits()),
            _ if value < unseen => *self.current(value),
            Op::Builtin => self.builtin(inst.builtin()),
            _ => Int::any(inst.ty.bits()),
        };
        let is_arithmetic = inst.op.class() == Class::Pure
            && matches!(inst.op.arity(), 1 | 2)
            && inst.ty != Ty::Bool
            && self.body.ty(inst.operands()[0]).is_int();
        if !is_arithmetic || *fuel == 0 {
            return known;
        }
        *fuel -= 1;
        let a = self.revisit(inst.operands()[0], unseen, fuel);
        let b = inst.operands().get(1).map_or(a, |&b| self.revisit(b, unseen, fuel));
        let again = transfer(inst.op, known.width, &a, &b).meet(&known).unwrap_or(known);
        if inst.op == Op::Sub && value < unseen {
            self.ordered_difference(inst, &again).unwrap_or(again)
        } else {
            again
        }
    }
}

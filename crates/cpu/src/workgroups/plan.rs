//! Plans fission: cuts a kernel into a skeleton, which runs once for a workgroup, and stretches, which run once for
//! each wave.
//!
//! The skeleton is the constructs that hold barriers. The plan fails unless the whole workgroup takes one path through
//! it: conditions in the skeleton must be uniform, and all invocations must leave a stretch for the same place. Any
//! may return instead, and a slot then keeps it out of later stretches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use smallvec::SmallVec;
use wavesmith_ir::{Body, Class, Op, Scope, Space, Value, ValueMap};
use wavesmith_opt::{Analysed, Uniformity};

use super::cells::{self, CELL_BYTES};
use super::tiling::Tiling;

/// The most that recomputing a value may cost. It also bounds the recursion that does so.
const MAX_RECOMPUTE_COST: u8 = 48;
const MAX_SLOT_BYTES: u64 = 1 << 30;
const NO_SLOT: u32 = u32::MAX;

/// Stands for the blocks after which the kernel does nothing more.
pub(super) const RETURN: Value = Value::NONE;

/// Where a value is computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    /// In its stretch. Others get it from a slot.
    Stretch,
    Skeleton,
    /// A parameter of the skeleton that differs among invocations. Branches write its slot.
    Slot,
    /// In each stretch that needs it, at this cost.
    Recomputed(u8),
}

/// Instructions with no barrier among them, and then a barrier or a marker of the skeleton.
pub(super) struct Stretch {
    pub range: Range<Value>,
    /// The blocks of the skeleton that breaks inside it leave.
    pub exits: SmallVec<[Value; 2]>,
    /// Whether control can reach the end of the range.
    pub falls_through: bool,
    /// Whether it holds anything whose home is the stretch.
    pub has_work: bool,
    /// The skeleton's marker at the end of the range, if any.
    pub marker: Option<Value>,
    /// Whether some invocations may return in it while others go on.
    pub thins_out: bool,
    has_divergent_exit: bool,
}

impl Stretch {
    fn starting_at(start: Value) -> Stretch {
        Stretch {
            range: start..start,
            exits: SmallVec::new(),
            falls_through: true,
            has_work: false,
            marker: None,
            thins_out: false,
            has_divergent_exit: false,
        }
    }

    /// The number of places to which the stretch may lead.
    pub fn ways_out(&self) -> usize {
        self.exits.len() + usize::from(self.falls_through)
    }

    /// Whether an invocation may have left it for somewhere else in the kernel.
    fn has_onward_exit(&self) -> bool {
        self.exits.iter().any(|&exit| exit != RETURN)
    }
}

/// The lane slot that says which invocations have not returned.
#[derive(Clone, Copy)]
pub(super) struct Survivors {
    pub slot: u32,
    /// The start of the first stretch that thins out, if every invocation runs it exactly once. The slot is then set
    /// there, and no earlier stretch needs it.
    pub since: Option<Value>,
}

pub(super) struct Plan {
    pub stretches: Vec<Stretch>,
    pub uniformity: ValueMap<Uniformity>,
    pub homes: ValueMap<Home>,
    /// Each value's offset among the slots of its uniformity.
    slots: ValueMap<u32>,
    /// The bytes of slots for the group, for each wave and for each lane. The group's first cell holds the number of
    /// the exit that a stretch took.
    pub slot_bytes: [u32; 3],
    pub survivors: Option<Survivors>,
    is_final: ValueMap<bool>,
}

impl Plan {
    pub fn new(function: &Analysed, tiling: &Tiling) -> Option<Plan> {
        let body = &function.body;
        let mut plan = Plan {
            stretches: Vec::new(),
            uniformity: function.uniformity_given(contested_loads(function), |builtin| tiling.uniformity(builtin)),
            homes: ValueMap::new(body, Home::Stretch),
            slots: ValueMap::new(body, NO_SLOT),
            slot_bytes: [CELL_BYTES, 0, 0],
            survivors: None,
            is_final: ValueMap::new(body, false),
        };
        plan.cut(body)?;
        plan.survivors = plan.find_survivors(body);
        plan.assign_slots(body);
        let bytes = u64::from(plan.slot_bytes.iter().sum::<u32>()) * u64::from(tiling.footprint());
        (bytes <= MAX_SLOT_BYTES).then_some(plan)
    }

    pub fn slot(&self, value: Value) -> Option<u32> {
        Some(self.slots[value]).filter(|&slot| slot != NO_SLOT)
    }

    /// The block that a break leaves, or [`RETURN`].
    pub fn target(&self, body: &Body, branch: Value) -> Value {
        let block = body[branch].partner();
        if self.is_final[block] { RETURN } else { block }
    }

    /// The parameters that a branch sets, each with its argument. None for any other instruction.
    pub fn transfers<'a>(&self, body: &'a Body, branch: Value) -> impl Iterator<Item = (Value, Value)> + use<'a> {
        let inst = &body[branch];
        let (owner, arguments) = match inst.op {
            Op::Loop => (branch, body.uses(inst)),
            Op::Continue => (inst.partner(), body.uses(inst)),
            Op::Break if !self.is_final[inst.partner()] => (body[inst.partner()].partner(), body.uses(inst)),
            _ => (branch, &[][..]),
        };
        (owner.0 + 1..).map(Value).zip(arguments.iter().copied())
    }

    fn cut(&mut self, body: &Body) -> Option<()> {
        let end = Value(body.len() as u32);
        let mut barriers = body.values().filter(|&at| body[at].op == Op::Barrier).peekable();
        let mut stretch = Stretch::starting_at(Value(0));
        let mut loop_depth = 0;
        let mut at = Value(0);
        while at < end {
            let inst = &body[at];
            let next_barrier = barriers.peek().copied().unwrap_or(Value::NONE);
            let is_uniform_if = inst.op == Op::If && self.uniformity[inst.condition()] == Uniformity::Group;
            let in_skeleton = match inst.op {
                Op::If if next_barrier < inst.partner() && !is_uniform_if => return None,
                Op::Block | Op::If | Op::Loop if next_barrier < inst.partner() => true,
                Op::If => {
                    is_uniform_if
                        && (stretch.exits.is_empty() || stretch.thins_out && !stretch.has_onward_exit())
                        && (loop_depth > 0 || next_barrier < end)
                }
                Op::Break => stretch.exits.is_empty(),
                op => matches!(op, Op::Barrier | Op::End | Op::Continue),
            };
            if !in_skeleton {
                at = self.add_to_stretch(body, &mut stretch, at);
                continue;
            }
            stretch.marker = (inst.op != Op::Barrier).then_some(at);
            self.close(stretch, at)?;
            match inst.op {
                Op::Barrier => drop(barriers.next()),
                Op::Block => self.is_final[at] = self.nothing_follows(body, at),
                Op::Loop => loop_depth += 1,
                Op::Continue => loop_depth -= 1,
                _ => {}
            }
            for param in body.params(at) {
                self.homes[param] =
                    if self.uniformity[param] == Uniformity::Group { Home::Skeleton } else { Home::Slot };
                at = param;
            }
            at = at.next();
            stretch = Stretch::starting_at(at);
        }
        self.close(stretch, end)
    }

    fn close(&mut self, mut stretch: Stretch, end: Value) -> Option<()> {
        stretch.range.end = end;
        let ways_on = stretch.ways_out() - usize::from(stretch.exits.contains(&RETURN));
        stretch.thins_out &= ways_on > 0;
        let parts_ways = stretch.has_divergent_exit && ways_on > 1;
        self.stretches.push(stretch);
        (!parts_ways).then_some(())
    }

    fn find_survivors(&mut self, body: &Body) -> Option<Survivors> {
        let first = self.stretches.iter().position(|stretch| stretch.thins_out)?;
        let leads_straight_on = |stretch: &Stretch| {
            !stretch.has_onward_exit() && stretch.marker.is_none_or(|marker| body[marker].op == Op::Block)
        };
        let since = self.stretches[..first].iter().all(leads_straight_on).then_some(self.stretches[first].range.start);
        let slot = self.slot_bytes[Uniformity::Lane as usize];
        self.slot_bytes[Uniformity::Lane as usize] += CELL_BYTES;
        Some(Survivors { slot, since })
    }

    fn nothing_follows(&self, body: &Body, block: Value) -> bool {
        let mut after = body.insts[body[block].partner().index() + 1..].iter();
        let next = after.find(|inst| inst.op != Op::Param && inst.op.class() != Class::Floating);
        next.is_none_or(|inst| inst.op == Op::Break && self.is_final[inst.partner()])
    }

    /// Adds an instruction or a whole construct, and returns what follows it.
    fn add_to_stretch(&mut self, body: &Body, stretch: &mut Stretch, at: Value) -> Value {
        let inst = &body[at];
        let last = if matches!(inst.op, Op::Block | Op::If | Op::Loop) { inst.partner() } else { at };
        for branch in (at.0..=last.0).map(Value).filter(|&v| body[v].op == Op::Break && body[v].partner() < at) {
            let target = self.target(body, branch);
            if !stretch.exits.contains(&target) {
                stretch.exits.push(target);
            }
            let is_divergent = self.uniformity[branch] != Uniformity::Group;
            stretch.thins_out |= is_divergent && target == RETURN;
            stretch.has_divergent_exit |= is_divergent && target != RETURN;
        }
        stretch.falls_through &= !matches!(inst.op, Op::Loop | Op::Break);
        self.homes[at] = self.home(body, stretch, at);
        stretch.has_work |= self.homes[at] == Home::Stretch;
        last.next()
    }

    fn home(&self, body: &Body, stretch: &Stretch, at: Value) -> Home {
        let inst = &body[at];
        let class = inst.op.class();
        // The skeleton computes its values ahead of the waves, so a load there must be certain to run.
        let may_run_early = class == Class::Pure || inst.op == Op::Load && stretch.exits.is_empty();
        let is_ready = |&operand: &Value| self.is_shared(body, operand) || operand < stretch.range.start;
        if class == Class::Floating
            || may_run_early && self.uniformity[at] == Uniformity::Group && inst.operands().iter().all(is_ready)
        {
            return Home::Skeleton;
        }
        // Integer arithmetic counts as cheap, since an address that went through a slot would lose its stride.
        let own = match inst.op {
            _ if class != Class::Pure || self.uniformity[at] == Uniformity::Group => return Home::Stretch,
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem if body.constant(inst.right()).is_none() => return Home::Stretch,
            _ if inst.ty.is_float() => MAX_RECOMPUTE_COST / 2,
            _ => 1,
        };
        let cost = inst.operands().iter().try_fold(own, |cost: u8, &operand| match self.homes[operand] {
            Home::Recomputed(more) => Some(cost + more),
            _ => (self.uniformity[operand] != Uniformity::Lane).then_some(cost),
        });
        cost.filter(|&cost| cost <= MAX_RECOMPUTE_COST).map_or(Home::Stretch, Home::Recomputed)
    }

    /// Whether one new value stands for `value` in the skeleton and in every stretch.
    pub fn is_shared(&self, body: &Body, value: Value) -> bool {
        self.homes[value] == Home::Skeleton || body[value].op.class() == Class::Floating
    }

    fn assign_slots(&mut self, body: &Body) {
        let mut needs_slot = ValueMap(self.homes.0.iter().map(|&home| home == Home::Slot).collect());
        let mut last_use = ValueMap::new(body, Value(0));
        let mut loops: Vec<Value> = Vec::new();
        for stretch in &self.stretches {
            let mut read = |value: Value, user: Value, from_outside: bool| {
                // A value that a loop reads must last all its rounds.
                let entered = loops.get(loops.partition_point(|&marker| marker < value));
                last_use[value] = entered.map_or(user, |&marker| body[marker].partner());
                let is_local = self.homes[value] == Home::Stretch && !self.is_shared(body, value);
                needs_slot[value] |= is_local && (from_outside || value < stretch.range.start);
            };
            let range = || (stretch.range.start.0..stretch.range.end.0).map(Value);
            for at in range() {
                let is_recomputed = matches!(self.homes[at], Home::Recomputed(_));
                body.uses(&body[at]).iter().for_each(|&used| read(used, at, is_recomputed));
            }
            if let Some(marker) = stretch.marker {
                body[marker].operands().iter().for_each(|&condition| read(condition, marker, true));
                for (param, argument) in self.transfers(body, marker) {
                    read(argument, marker, self.homes[param] == Home::Skeleton);
                }
            }
            for exit in range().filter(|&at| body[at].op == Op::Break && body[at].partner() < stretch.range.start) {
                self.transfers(body, exit).for_each(|(param, _)| needs_slot[param] = true);
            }
            match stretch.marker.map(|marker| (marker, body[marker].op)) {
                Some((marker, Op::Loop)) => loops.push(marker),
                Some((_, Op::Continue)) => drop(loops.pop()),
                _ => {}
            }
        }

        // A loop parameter's next value takes over its slot if it can, which spares a round of copying.
        let mut heir_of = ValueMap::new(body, Value::NONE);
        for back_edge in self.stretches.iter().filter_map(|s| s.marker).filter(|&at| body[at].op == Op::Continue) {
            for (param, next) in self.transfers(body, back_edge) {
                let is_computed_inside = next > param && self.homes[next] == Home::Stretch;
                if is_computed_inside && self.uniformity[next] == Uniformity::Lane && last_use[param] <= next {
                    heir_of[next] = param;
                }
            }
        }
        // One-cell lane slots are used again, which keeps an unrolled kernel's slots in the cache.
        let mut reusable = BinaryHeap::new();
        for value in body.values().filter(|&value| needs_slot[value]) {
            if heir_of[value] != Value::NONE {
                self.slots[value] = self.slots[heir_of[value]];
                continue;
            }
            let (uniformity, bytes) = (self.uniformity[value], cells::bytes_for(body.ty(value)));
            let shares = uniformity == Uniformity::Lane && bytes == CELL_BYTES && self.homes[value] == Home::Stretch;
            self.slots[value] = match reusable.peek() {
                Some(&Reverse((free_after, slot))) if shares && free_after < value => {
                    reusable.pop();
                    slot
                }
                _ => {
                    self.slot_bytes[uniformity as usize] += bytes;
                    self.slot_bytes[uniformity as usize] - bytes
                }
            };
            reusable.extend(shares.then_some(Reverse((last_use[value], self.slots[value]))));
        }
    }
}

/// Marks as not uniform the loads from memory that may be written between the same two barriers. Any other load
/// gives the same value wherever in its stretch it runs.
fn contested_loads(function: &Analysed) -> ValueMap<Uniformity> {
    let body = &function.body;
    let mut uniformity = ValueMap::new(body, Uniformity::Group);
    let aliases = function.aliases();
    let memory = |at: Value| aliases.memory(body, &body[at]).index();
    let mut last_written = vec![Value::NONE; aliases.memory_count()];
    let mut start = Value(0);
    for end in body.values().filter(|&at| body[at].op == Op::Barrier).chain([Value(body.len() as u32)]) {
        let interval = || (start.0..end.0).map(Value);
        let mut fenced = false;
        for at in interval() {
            fenced |= body[at].op == Op::Fence && body[at].scope() == Scope::Device;
            if body[at].op.is_access() && body[at].op != Op::Load {
                last_written[memory(at)] = end;
            }
        }
        for load in interval().filter(|&at| body[at].op == Op::Load) {
            let space = function.space_of(&body[load]);
            let others_write = fenced && matches!(space, None | Some(Space::Buffer { .. }));
            if last_written[memory(load)] == end || others_write {
                uniformity[load] = Uniformity::Wave;
            }
        }
        start = end;
    }
    uniformity
}

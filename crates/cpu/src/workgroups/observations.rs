//! What a kernel can observe of the way that it is run.

use wavesmith_ir::{Body, Builtin, Op, Scope, Space, Value};
use wavesmith_opt::Analysed;

use super::polling::polling_reads;

#[derive(Default)]
pub(crate) struct Observations {
    pub has_barrier: bool,
    pub has_workgroup_memory: bool,
    /// Whether there is an atomic on memory that other threads can reach.
    pub has_locked_atomics: bool,
    /// Whether the kernel can tell which invocations share a subgroup.
    pub sees_subgroups: bool,
    /// The reads with which a loop may wait for another invocation, in order.
    pub polls: Vec<Value>,
    pub uses_local_id: bool,
    pub uses_group_x: bool,
    /// Whether the group's x or the local x serves for anything but the global x.
    pub splits_global_x: bool,
    pub private_bytes: u32,
}

impl Observations {
    pub fn new(function: &Analysed) -> Observations {
        let body = &function.body;
        let width = function.workgroup_size[0];
        let mut observed = Observations { polls: polling_reads(function), ..Observations::default() };
        for (at, inst) in body.iter() {
            match inst.op {
                Op::Barrier => observed.has_barrier = true,
                Op::Fence => observed.sees_subgroups |= inst.scope() == Scope::Subgroup,
                Op::Builtin => match inst.builtin() {
                    Builtin::Lane | Builtin::Subgroup => observed.sees_subgroups = true,
                    Builtin::LocalX | Builtin::LocalY | Builtin::LocalZ => observed.uses_local_id = true,
                    Builtin::GroupX => observed.uses_group_x = true,
                    Builtin::LocalIndex => observed.splits_global_x = true,
                    _ => {}
                },
                Op::Region => {
                    let region = &function.regions[inst.region_index()];
                    observed.has_workgroup_memory |= region.space == Space::Workgroup;
                    if region.space == Space::Private {
                        observed.private_bytes = observed.private_bytes.saturating_add(region.size);
                    }
                }
                Op::Atomic | Op::CompareExchange => {
                    observed.has_locked_atomics |= function.space_of(inst) != Some(&Space::Workgroup);
                }
                Op::All => {}
                op => observed.sees_subgroups |= op.is_subgroup(),
            }
            if !observed.splits_global_x && width > 1 {
                let is_part = |&used: &Value| {
                    is_builtin(body, used, Builtin::LocalX)
                        || is_builtin(body, used, Builtin::GroupX)
                        || is_group_start(body, used, width)
                };
                observed.splits_global_x = body.uses(inst).iter().any(is_part)
                    && !is_group_start(body, at, width)
                    && !is_global_x(body, at, width);
            }
        }
        observed
    }

    /// Whether waves must be the subgroups that the kernel expects.
    pub fn fixes_waves(&self) -> bool {
        self.sees_subgroups || !self.polls.is_empty()
    }

    /// Whether invocations may run in any order and any company.
    pub fn is_independent(&self) -> bool {
        !self.fixes_waves() && !self.has_barrier && !self.has_workgroup_memory
    }
}

pub(super) fn is_builtin(body: &Body, value: Value, builtin: Builtin) -> bool {
    body[value].op == Op::Builtin && body[value].builtin() == builtin
}

/// Whether `value` is the group's x times the workgroup's `width`.
fn is_group_start(body: &Body, value: Value, width: u32) -> bool {
    let inst = &body[value];
    body.constant_factor(inst) == Some(width.into()) && is_builtin(body, inst.left(), Builtin::GroupX)
}

pub(super) fn is_global_x(body: &Body, value: Value, width: u32) -> bool {
    let inst = &body[value];
    let &[a, b] = inst.operands() else { return false };
    let is_sum = |start, local| is_builtin(body, local, Builtin::LocalX) && is_group_start(body, start, width);
    (inst.op == Op::Add || inst.op == Op::Or && width.is_power_of_two()) && (is_sum(a, b) || is_sum(b, a))
}
